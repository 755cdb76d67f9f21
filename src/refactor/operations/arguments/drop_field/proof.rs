//! What only values can tell: that a field equals its key, and that dropping it changes no other type.

use super::field_search::{Doubt, FieldSearch};
use super::literals::{Conversion, Filing};
use crate::analysis::flow::{Carrier, Step};
use crate::analysis::{Values, Verdict, is_same_code, origins};
use crate::change::{Refusal, RefusalCode};
use crate::eval::Type;
use crate::model::Module;
use crate::syntax::{Kind, Node, quote};

impl<'a> FieldSearch<'_, 'a> {
    /// Refuses unless `value` is a string, and the key.
    pub fn prove(&mut self, filing: Filing<'a>, value: Node<'a>) {
        let field = self.field;
        let verdict = self
            .cx
            .holds(filing.module, |values| equals_key(values, filing, value));
        self.comparisons.push(!matches!(verdict, Verdict::Unknown));
        match verdict {
            Verdict::Proved(proof) => {
                self.repeated_keys
                    .insert(filing.key.parent().and_then(Node::key).map(Into::into));
                self.proofs.push(proof);
            }
            Verdict::Refuted if is_key_itself(filing.key, value) => self.refuse_different(
                filing,
                value,
                &format!("has a `{field}` that is not a string"),
            ),
            Verdict::Refuted => self.refuse_different(
                filing,
                value,
                &format!("has a `{field}` that is not its key"),
            ),
            Verdict::Unknown => {
                let reason = format!(
                    "nothing here tells that this `{field}` is a string and equals its key"
                );
                let remedy = "give the inputs with --var-file, or make this change by hand";
                self.refusals.push(
                    Refusal::new(RefusalCode::NoValues, reason, remedy).at(value, "not known"),
                );
            }
        }
    }

    pub fn refuse_different(&mut self, filing: Filing<'a>, at: Node<'a>, fault: &str) {
        let entry = match filing.key.parent().and_then(Node::key) {
            Some(key) if !self.is_secret => format!("the entry {}", quote(&key)),
            _ => "an entry".to_owned(),
        };
        let reason = format!("{entry} at {} {fault}", at.location());
        let remedy = "if that is a mistake, correct it and run again";
        self.refusals
            .push(Refusal::new(RefusalCode::NameDiffers, reason, remedy).at(at, "this entry"));
    }

    /// Whether an argument of `merge` is sure not to set the field.
    pub fn lacks_field(&mut self, module: &'a Module<'a>, object: Node<'a>) -> bool {
        let Some(proof) = origins::lacks_key(self.cx, module, object, self.field) else {
            return false;
        };
        self.proofs.push(proof);
        true
    }

    /// Terraform converts `parts` to one type here. That must come out the same without the field.
    pub fn unify(
        &mut self,
        module: &'a Module<'a>,
        at: Node<'a>,
        parts: &[Node<'a>],
        carrier: &Carrier<'a>,
    ) {
        let filled: Vec<Node<'a>> = parts
            .iter()
            .copied()
            .filter(|part| !carrier.is_vacant(*part))
            .collect();
        let nulls = parts
            .iter()
            .filter(|part| part.unwrapped().kind() == Kind::Null)
            .count();
        let proof = match filled[..] {
            [_] if nulls > 0 && nulls + 1 == parts.len() => return,
            [only] if carrier.path.len() == 1 && is_uniform(module.follow_locals(only)) => return,
            // Only with the map itself do the other parts lose the field as well.
            [_, _, ..] if !carrier.is_map() => None,
            _ => self
                .cx
                .holds(module, |values| {
                    keeps_types(values, &filled, &carrier.path, self.field)
                })
                .proof(),
        };
        self.doubts.push(Doubt::Unified(at));
        match proof {
            Some(proof) => self.proofs.push(proof),
            None => self.refuse_escape(at, "is converted to one type with others"),
        }
    }
}

fn is_key_itself(key: Node<'_>, value: Node<'_>) -> bool {
    key.kind() != Kind::Name && is_same_code(key, value)
}

/// Whether a field is a plain string that equals its entry's key. `None` where that cannot be told.
fn equals_key<'a>(values: &Values<'_, 'a>, filing: Filing<'a>, field: Node<'a>) -> Option<bool> {
    let name = values.of(field);
    let is_string = match name.ty() {
        _ if filing.conversion == Conversion::ToString => true,
        Type::Any if !name.is_null() => return None,
        ty => ty == Type::String,
    };
    if !is_string || name.marks.sensitive {
        return Some(false);
    }
    if is_key_itself(filing.key, field) {
        return Some(true);
    }
    let key = if filing.key.kind() == Kind::Name {
        filing.key.name().into()
    } else {
        values.of(filing.key)
    };
    if name.cause().is_some() || key.cause().is_some() {
        return None;
    }
    Some(name.to_text() == key.to_text())
}

/// Whether a collection is written so that its elements cannot differ in their attributes.
fn is_uniform(collection: Node<'_>) -> bool {
    let Some(parts) = collection.as_loop() else {
        return matches!(collection.kind(), Kind::Tuple | Kind::Object)
            && collection.children().count() == 1;
    };
    let object = parts.value.unwrapped();
    object.kind() == Kind::Object && object.children().all(|entry| entry.key().is_some())
}

/// Objects with the same attributes are unified one attribute at a time. Others become a map of one
/// type, which is a string because of the field, unless another attribute is a string too.
fn keeps_types<'a>(
    values: &Values<'_, 'a>,
    parts: &[Node<'a>],
    path: &[Step],
    field: &str,
) -> Option<bool> {
    let mut entries = Vec::new();
    for part in parts {
        collect_entry_types(&values.of(*part).ty(), path, &mut entries)?;
    }
    if entries
        .windows(2)
        .all(|pair| have_same_attributes(&pair[0], &pair[1]))
    {
        return Some(true);
    }
    let with_another_string = entries
        .iter()
        .filter(|entry| has_another_string(entry, field))
        .count();
    // The entries of two maps may be unified in pairs, but those of one map are unified all at once.
    let is_one_map = parts.len() == 1 && path.len() == 1;
    Some(with_another_string == entries.len() || is_one_map && with_another_string > 0)
}

/// Adds the types at a path inside a type. `None` if they are not known.
fn collect_entry_types(ty: &Type, path: &[Step], found: &mut Vec<Type>) -> Option<()> {
    match (ty, path) {
        (Type::Any, _) => return None,
        (_, []) => found.push(ty.clone()),
        (Type::Object(fields), [Step::Attribute(name), rest @ ..]) => {
            collect_entry_types(&fields.get(name)?.ty, rest, found)?
        }
        (Type::Object(fields), [_, rest @ ..]) => {
            for field in fields.values() {
                collect_entry_types(&field.ty, rest, found)?;
            }
        }
        (Type::Tuple(elements), [_, rest @ ..]) => {
            for element in elements.iter() {
                collect_entry_types(element, rest, found)?;
            }
        }
        (_, [_, rest @ ..]) => collect_entry_types(ty.element()?, rest, found)?,
    }
    Some(())
}

fn have_same_attributes(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Object(a), Type::Object(b)) => a.keys().eq(b.keys()),
        _ => a == b,
    }
}

fn has_another_string(entry: &Type, field: &str) -> bool {
    match entry {
        Type::Object(fields) => fields
            .iter()
            .any(|(name, other)| name != field && other.ty == Type::String),
        _ => entry.element() == Some(&Type::String),
    }
}
