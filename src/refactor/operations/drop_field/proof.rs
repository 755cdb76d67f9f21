//! What only values can tell: that a field equals its key, and that dropping it changes no other type.

use std::cell::RefCell;

use super::carrier::{Carrier, Key};
use super::flow::{Doubt, Flow};
use super::uses::is_vacant;
use crate::change::{Refusal, RefusalCode};
use crate::eval::{self, Marks, Type, Value};
use crate::model::{Module, Role};
use crate::syntax::{Kind, Node, quote};

/// The key that an entry is filed under.
#[derive(Clone, Copy)]
pub struct Naming<'a> {
    pub module: &'a Module<'a>,
    pub key: Node<'a>,
    /// A type makes a string of the field before anything reads it.
    pub converts: bool,
}

type Lens<'l, 'a> = &'l dyn Fn(Node<'a>) -> Value;

impl<'a> Flow<'_, 'a> {
    /// Whether a claim about the code around `at` holds for any inputs, or else in every instance.
    /// `None` where it cannot be told.
    fn holds(
        &mut self,
        module: &'a Module<'a>,
        at: Node<'a>,
        claim: impl Fn(Lens<'_, 'a>) -> Option<bool>,
    ) -> Option<bool> {
        let cx = self.cx;
        if cx.project.sources.role(at.file().path()) != Role::Configuration {
            return claim(&|node| eval::constant(node).unwrap_or_else(|_| Value::null()));
        }
        let marks = RefCell::new(Marks::default());
        let ask = |instance| {
            claim(&|node| {
                let value = cx.value_in(instance, node);
                marks.borrow_mut().add(&value.marks);
                value
            })
        };
        let answer = ask(cx.evaluator.generic(module)).or_else(|| {
            let answers = cx
                .evaluator
                .instances(module)
                .ok()?
                .iter()
                .map(|it| ask(*it))
                .collect::<Vec<_>>();
            if answers.contains(&Some(false)) {
                Some(false)
            } else {
                answers.into_iter().min()?
            }
        });
        if answer == Some(true) {
            self.marks.add(&marks.borrow());
        }
        answer
    }

    /// Refuses unless `value` is a string, and the key.
    pub fn prove(&mut self, naming: Naming<'a>, value: Node<'a>) {
        let Naming {
            module,
            key,
            converts,
        } = naming;
        let is_same = key.kind() != Kind::Name && key.same_code(value);
        let equals = self.holds(module, value, |value_of| {
            let name = value_of(value);
            let is_string = match name.ty() {
                _ if converts => true,
                Type::Any if !name.is_null() => return None,
                ty => ty == Type::String,
            };
            if is_same || !is_string || name.marks.sensitive {
                return Some(is_string && !name.marks.sensitive);
            }
            let key = if key.kind() == Kind::Name {
                key.name().into()
            } else {
                value_of(key)
            };
            (name.cause().is_none() && key.cause().is_none())
                .then(|| name.to_text() == key.to_text())
        });
        self.proofs.push(equals);
        match equals {
            Some(true) => {}
            Some(false) if is_same => self.differs(
                naming,
                value,
                &format!("has a `{}` that is not a string", self.field),
            ),
            Some(false) => self.differs(
                naming,
                value,
                &format!("has a `{}` that is not its key", self.field),
            ),
            None => {
                let reason = format!(
                    "nothing here tells that this `{}` is a string and equals its key",
                    self.field
                );
                let remedy = "give the inputs with --var-file, or make this change by hand";
                self.refuse(
                    Refusal::new(RefusalCode::NoValues, reason, remedy).at(value, "not known"),
                );
            }
        }
    }

    pub fn differs(&mut self, naming: Naming<'a>, at: Node<'a>, fault: &str) {
        let key = naming
            .key
            .parent()
            .and_then(Node::key)
            .filter(|_| !self.is_sensitive());
        let entry = key.map_or("an entry".to_owned(), |key| {
            format!("the entry {}", quote(&key))
        });
        let reason = format!("{entry} at {} {fault}", at.location());
        let remedy = "if that is a slip, correct it and run again";
        self.refuse(Refusal::new(RefusalCode::NameDiffers, reason, remedy).at(at, "this entry"));
    }

    /// Whether a declaration marks the map, and so whatever is read from it, as sensitive or ephemeral.
    pub fn is_sensitive(&self) -> bool {
        self.holders
            .iter()
            .any(|holder| holder.module.is_secret(holder.symbol))
    }

    /// The name in an attribute or an index, if no input can change it.
    pub fn constant_key(&self, module: &'a Module<'a>, key: Node<'a>) -> Option<String> {
        if key.kind() == Kind::Name {
            return Some(key.name().to_owned());
        }
        self.cx
            .value_in(self.cx.evaluator.generic(module), key)
            .to_text()
    }

    /// Whether an argument of `merge` is sure not to set the field.
    pub fn lacks_field(&mut self, module: &'a Module<'a>, object: Node<'a>) -> bool {
        let (object, field) = (object.bare(), self.field);
        if object.kind() == Kind::Object {
            return object
                .children()
                .all(|member| member.key().is_some_and(|key| key != field));
        }
        let lacks = |value: Value| match (value.entries(), value.ty()) {
            (Some(entries), _) => Some(!entries.contains_key(field)),
            (None, Type::Object(fields)) => Some(!fields.contains_key(field)),
            (None, _) => value.is_null().then_some(true),
        };
        self.holds(module, object, |value_of| lacks(value_of(object))) == Some(true)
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
            .filter(|part| !is_vacant(*part, carrier))
            .collect();
        let nulls = parts
            .iter()
            .filter(|part| part.bare().kind() == Kind::Null)
            .count();
        let holds_entries = matches!(carrier.element(Key::Lost), Some(Carrier::Entry(_)));
        let is_stable = match filled[..] {
            [_] if nulls > 0 && nulls + 1 == parts.len() => return,
            [only] if holds_entries && is_uniform(module.follow_locals(only)) => return,
            // Only with the map itself do the other parts lose the field as well.
            [_, _, ..] if *carrier != Carrier::Map => false,
            _ => {
                let field = self.field;
                let stable = |value_of: Lens<'_, 'a>| {
                    let mut types = Vec::new();
                    let collect =
                        |part: &Node<'a>| entry_types(&value_of(*part).ty(), carrier, &mut types);
                    filled.iter().try_for_each(collect)?;
                    Some(unifies_alike(
                        &types,
                        field,
                        filled.len() == 1 && holds_entries,
                    ))
                };
                self.holds(module, at, stable) == Some(true)
            }
        };
        self.doubts.push(Doubt::Unified(at));
        if !is_stable {
            self.escapes(at, "is converted to one type with others");
        }
    }
}

/// Whether a collection is written so that its elements cannot differ in their attributes.
fn is_uniform(collection: Node<'_>) -> bool {
    let is_plain = |object: Node<'_>| {
        object.kind() == Kind::Object && object.children().all(|it| it.key().is_some())
    };
    match collection.as_loop() {
        Some(parts) => is_plain(parts.value.bare()),
        None => {
            matches!(collection.kind(), Kind::Tuple | Kind::Object)
                && collection.children().count() == 1
        }
    }
}

/// Collects the types of the entries that a value of type `ty` carries. `None` if they are not known.
fn entry_types(ty: &Type, carrier: &Carrier<'_>, found: &mut Vec<Type>) -> Option<()> {
    let Some(element) = carrier.element(Key::Lost) else {
        found.push(ty.clone());
        return (*ty != Type::Any).then_some(());
    };
    let mut visit = |inner: &Type| entry_types(inner, &element, found);
    match (ty, carrier) {
        (Type::Object(fields), Carrier::Attribute(name, _)) => visit(&fields.get(name)?.ty),
        (Type::Object(fields), _) => fields.values().try_for_each(|field| visit(&field.ty)),
        (Type::Tuple(elements), _) => elements.iter().try_for_each(visit),
        _ => visit(ty.element()?),
    }
}

/// Objects with the same attributes are unified one attribute at a time. Others become a map of one
/// type, which is a string because of the field, unless another attribute is a string too.
/// The entries of two maps may be unified in pairs, and those of one map are unified `together`.
fn unifies_alike(entries: &[Type], field: &str, together: bool) -> bool {
    let is_alike = |pair: &[Type]| match pair {
        [Type::Object(a), Type::Object(b)] => a.keys().eq(b.keys()),
        _ => pair[0] == pair[1],
    };
    let has_another_string = |entry: &Type| match entry {
        Type::Object(fields) => fields
            .iter()
            .any(|(name, it)| name != field && it.ty == Type::String),
        _ => entry.element() == Some(&Type::String),
    };
    entries.windows(2).all(is_alike)
        || entries.iter().all(has_another_string)
        || together && entries.iter().any(has_another_string)
}
