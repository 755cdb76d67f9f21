//! Converts a value to a type, as Terraform does for a variable or a function's parameter.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::harmonize::harmonize_partly;
use super::types::{Family, Field, Type};
use super::unify::{converts, element_for, filled, unify};
use super::unknown::{Cause, Inputs};
use super::value::{Data, Invalid, Stop, Value};
use super::{Term, Unknown, number, set};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathStep {
    Key(String),
    Index(usize),
}

/// Where a value fails to fit a type, and how.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub path: Vec<PathStep>,
    /// What is required at the end of the path.
    pub expected: Type,
    /// Never holds a value.
    pub problem: String,
}

impl Mismatch {
    fn new(expected: &Type, problem: impl Into<String>) -> Self {
        Self {
            path: Vec::new(),
            expected: expected.clone(),
            problem: problem.into(),
        }
    }

    fn found(value: &Value, expected: &Type) -> Self {
        Self::new(
            expected,
            format!("{} was found", value.family().map_or("null", Family::noun)),
        )
    }

    fn under(mut self, step: PathStep) -> Self {
        self.path.insert(0, step);
        self
    }
}

impl From<Mismatch> for Invalid {
    fn from(mismatch: Mismatch) -> Self {
        let expected = mismatch
            .expected
            .family()
            .map_or("another type", Family::noun);
        Self(format!("{expected} is required, but {}", mismatch.problem))
    }
}

impl From<Mismatch> for Stop {
    fn from(mismatch: Mismatch) -> Self {
        Self::Invalid(mismatch.into())
    }
}

type Converted<T = Value> = Result<T, Mismatch>;

/// Fills in the defaults of optional attributes, drops extra attributes and settles each `any`.
pub fn convert(value: &Value, ty: &Type) -> Result<Value, Mismatch> {
    let converted = match (&value.data, ty) {
        (_, Type::Any)
        | (Data::String(_), Type::String)
        | (Data::Number(_), Type::Number)
        | (Data::Bool(_), Type::Bool) => return Ok(value.clone()),
        (Data::Unknown(unknown), _) => convert_unknown(value, unknown, ty),
        (Data::Null(own), _) if converts(own, ty) => Data::Null(filled(own, ty)).into(),
        (Data::Number(_) | Data::Bool(_), Type::String) => {
            value.to_text().unwrap_or_default().as_str().into()
        }
        (Data::String(text), Type::Number) => match number::parse(text) {
            Ok(number) => number.into(),
            Err(Stop::Unknown(cause)) => Value::unknown_of(cause, Type::Number),
            Err(Stop::Invalid(_)) => return Err(Mismatch::found(value, ty)),
        },
        (Data::String(text), Type::Bool) if matches!(&**text, "true" | "1") => true.into(),
        (Data::String(text), Type::Bool) if matches!(&**text, "false" | "0") => false.into(),
        (
            Data::Tuple(_) | Data::List(..) | Data::Set(..),
            Type::List(element) | Type::Set(element),
        )
        | (Data::Object(_) | Data::Map(..), Type::Map(element)) => {
            to_collection(value, ty, element)?
        }
        (Data::Tuple(items), Type::Tuple(elements)) => to_tuple(items, ty, elements)?,
        (Data::Object(entries) | Data::Map(_, entries), Type::Object(fields)) => {
            to_object(entries, ty, fields)?
        }
        _ => return Err(Mismatch::found(value, ty)),
    };
    Ok(converted.marked(&value.marks))
}

fn convert_unknown(value: &Value, unknown: &Unknown, ty: &Type) -> Value {
    let is_usable = !unknown.ty.has_any() && converts(&unknown.ty, ty);
    let result_type = if is_usable {
        filled(&unknown.ty, ty)
    } else {
        ty.without_optional()
    };
    let converted = Value::unknown_of(unknown.cause.clone(), result_type);
    match value.term() {
        None if unknown.instance.is_none() => converted,
        Some(_) if is_usable && unknown.ty == converted.ty() && *ty == ty.without_optional() => {
            value.clone()
        }
        Some(Term::Converted(_, earlier)) if earlier == ty => value.clone(),
        _ => converted.with_term(Term::Converted(value.data.clone().into(), ty.clone())),
    }
}

fn to_tuple(items: &[Value], ty: &Type, elements: &[Type]) -> Converted {
    if items.len() != elements.len() {
        return Err(Mismatch::new(
            ty,
            format!("a tuple of length {} was found", items.len()),
        ));
    }
    let element = |(index, (item, ty))| {
        convert(item, ty).map_err(|error| error.under(PathStep::Index(index)))
    };
    Ok(Value::tuple(
        items
            .iter()
            .zip(elements)
            .enumerate()
            .map(element)
            .collect::<Converted<Vec<_>>>()?,
    ))
}

fn to_object(
    entries: &BTreeMap<String, Value>,
    ty: &Type,
    fields: &BTreeMap<String, Field>,
) -> Converted {
    let mut attributes = Vec::with_capacity(fields.len());
    for (name, field) in fields {
        let given = match (entries.get(name), &field.default) {
            (Some(given), Some(default)) => given.or_default(default),
            (Some(given), None) | (None, Some(given)) => given.clone(),
            (None, None) if field.optional => Value::null(),
            (None, None) => {
                return Err(Mismatch::new(
                    ty,
                    format!("the attribute {name:?} is required"),
                ));
            }
        };
        let converted =
            convert(&given, &field.ty).map_err(|error| error.under(PathStep::Key(name.clone())))?;
        attributes.push((name.clone(), converted));
    }
    Ok(Value::object(attributes))
}

/// `ty` is a list, a set or a map of `wanted`.
fn to_collection(value: &Value, ty: &Type, wanted: &Type) -> Converted {
    let own = match &value.data {
        Data::List(own, _) | Data::Set(own, _) | Data::Map(own, _) => Some(own),
        _ => None,
    };
    if let Some(own) =
        own.filter(|own| *wanted == Type::Any || (*own == wanted && !wanted.has_any()))
    {
        let is_same = value.family() == ty.family();
        return Ok(if is_same {
            value.clone()
        } else {
            assemble(value, ty, own.clone(), value.parts().cloned().collect())
        });
    }
    if value.parts().next().is_none() {
        return match own {
            Some(own) if !converts(own, wanted) => {
                Err(Mismatch::new(ty, "its elements have another type"))
            }
            _ => Ok(assemble(value, ty, wanted.without_optional(), Vec::new())),
        };
    }
    let parts = convert_parts(value, value.parts(), wanted)?;
    if !wanted.has_any() {
        return Ok(assemble(value, ty, wanted.without_optional(), parts));
    }
    if let Some(cause) = parts.iter().filter_map(Value::type_cause).max() {
        let parts = harmonize_partly(&parts, cause);
        let element = parts.first().map(Value::ty).unwrap_or_default();
        return Ok(assemble(value, ty, element, parts));
    }
    settle_any(value, ty, wanted, parts)
}

fn convert_parts<'v>(
    whole: &Value,
    parts: impl Iterator<Item = &'v Value>,
    ty: &Type,
) -> Converted<Vec<Value>> {
    let step = |index: usize| match whole
        .entries()
        .and_then(|entries| entries.keys().nth(index))
    {
        Some(key) => PathStep::Key(key.clone()),
        None => PathStep::Index(index),
    };
    parts
        .enumerate()
        .map(|(index, part)| convert(part, ty).map_err(|error| error.under(step(index))))
        .collect()
}

/// Gives one type to elements that each fit `wanted`, which has an `any` in it.
fn settle_any(value: &Value, ty: &Type, wanted: &Type, mut parts: Vec<Value>) -> Converted {
    let differ = || Mismatch::new(ty, "its elements have no type in common");
    let mut looks_again = !matches!(ty, Type::Set(_));
    if *wanted == Type::Any {
        let element = element_for(&value.ty(), wanted).ok_or_else(differ)?;
        parts = convert_parts(value, parts.iter(), &element)?;
        // Terraform takes a second look at the elements of a map only if they are collections or objects.
        if matches!(ty, Type::Map(_)) && matches!(element, Type::Any | Type::Tuple(_)) {
            looks_again = false;
        }
    }
    if looks_again {
        let element = unify(&parts.iter().map(Value::ty).collect::<Vec<_>>()).ok_or_else(differ)?;
        parts = convert_parts(value, parts.iter(), &element)?;
    }
    let mut types: Vec<Type> = parts
        .iter()
        .map(Value::ty)
        .filter(|ty| *ty != Type::Any)
        .collect();
    types.dedup();
    if types.len() > 1 {
        let cause = Cause::Unsupported("a collection of mixed types".to_owned());
        return Ok(Inputs::of(&parts).unknown(cause, ty.without_optional()));
    }
    let element = types.pop().unwrap_or_default();
    for part in parts.iter_mut().filter(|part| part.is_null()) {
        part.data = Data::Null(element.clone());
    }
    Ok(assemble(value, ty, element, parts))
}

/// A collection of the family of `ty`, with the keys of `source` if it is a map.
fn assemble(source: &Value, ty: &Type, element: Type, parts: Vec<Value>) -> Value {
    match (ty, source.entries()) {
        (Type::Set(_), _) => set::build(element, parts),
        (_, Some(entries)) => Data::Map(
            element,
            Arc::new(entries.keys().cloned().zip(parts).collect()),
        )
        .into(),
        (_, None) => Data::List(element, parts.into()).into(),
    }
}
