//! Takes one attribute or element out of a value.

use super::convert::convert;
use super::scope::Scope;
use super::types::{Family, Type};
use super::unknown::{Inputs, Shape, Unknown};
use super::value::{Data, EvalResult, Invalid, Value};

/// `value.name`.
pub fn get_attribute(value: &Value, name: &str, scope: &dyn Scope<'_>) -> EvalResult {
    let found = match &value.data {
        Data::Object(entries) | Data::Map(_, entries) => {
            entries.get(name).cloned().ok_or_else(no_such_key)?
        }
        Data::Unknown(unknown) => match unknown.instance {
            Some(instance) => scope.attribute(instance, name)?,
            None => Value::unknown_of(unknown.cause.clone(), attribute_type(unknown, name)?),
        },
        _ => return Err(Invalid(format!("{} has no attributes", noun(value)))),
    };
    Ok(found.marked(&value.marks))
}

fn attribute_type(unknown: &Unknown, name: &str) -> Result<Type, Invalid> {
    match (&unknown.ty, unknown.family) {
        (Type::Object(fields), _) => fields
            .get(name)
            .map(|field| field.ty.clone())
            .ok_or_else(no_such_key),
        (_, Some(family)) if !family.is_mapping() => {
            Err(Invalid(format!("{} has no attributes", family.noun())))
        }
        (ty, _) => Ok(ty.element().cloned().unwrap_or_default()),
    }
}

/// `value[key]`.
pub(super) fn get_index(value: &Value, key: &Value, scope: &dyn Scope<'_>) -> EvalResult {
    if key.is_null() {
        return Err(Invalid("an index cannot be null".to_owned()));
    }
    let family = if value.instance().is_some() {
        Some(Family::Object)
    } else {
        value.family()
    };
    if value.is_null() || family.is_some_and(|family| !family.is_mapping() && !family.is_sequence())
    {
        return Err(Invalid(format!("{} cannot be indexed", noun(value))));
    }
    let is_sequence = family.is_some_and(Family::is_sequence);
    let key = convert(
        key,
        if is_sequence {
            &Type::Number
        } else {
            &Type::String
        },
    )?;
    let found = match (&key.data, &value.data) {
        (Data::Unknown(unknown), _) => match scope.budget().weigh([value]) {
            Ok(()) => Inputs::of([value]).unknown(unknown.cause.clone(), element_shape(value)),
            Err(limit) => Value::unknown(limit),
        },
        (Data::String(name), _) => get_attribute(value, name, scope)?,
        (_, Data::Unknown(unknown)) => {
            let ty = match &unknown.ty {
                Type::Tuple(elements) => key
                    .as_index()
                    .and_then(|at| elements.get(at))
                    .ok_or_else(no_such_key)?,
                other => other.element().unwrap_or(&Type::Any),
            };
            Value::unknown_of(unknown.cause.clone(), ty.clone())
        }
        _ => key
            .as_index()
            .and_then(|at| value.items()?.get(at))
            .cloned()
            .ok_or_else(no_such_key)?,
    };
    // Indexing an object drops the key's sensitivity, and indexing anything else keeps it.
    let key_marks = if family == Some(Family::Object) {
        key.marks.provenance()
    } else {
        key.marks
    };
    Ok(found.marked(&value.marks).marked(&key_marks))
}

/// What holds for every element of a collection.
pub(super) fn element_shape(value: &Value) -> Shape {
    match &value.data {
        Data::Tuple(_) | Data::Object(_) => Shape::common(value.parts().map(Shape::of)),
        _ => Shape::common(value.ty().parts().cloned().map(Shape::from)),
    }
}

/// Keys may be secrets, so it names none.
pub(super) fn no_such_key() -> Invalid {
    Invalid("there is no such attribute or element".to_owned())
}

pub(super) fn noun(value: &Value) -> &'static str {
    if value.is_null() {
        "null"
    } else {
        value.family().map_or("this value", Family::noun)
    }
}
