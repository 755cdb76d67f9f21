//! Gives several values one type where some of their types are not known, keeping the parts that no
//! conversion could change.

use std::sync::Arc;

use super::convert::convert;
use super::types::{Family, Type};
use super::unify::unify;
use super::unknown::{Cause, Inputs, Shape};
use super::value::{Data, Value};

/// `cause` is why some of the types are not known. Wherever the shared type has an `any`, each result
/// has an unknown, so that no known value carries a type that may be wrong.
pub(super) fn harmonize_partly(values: &[Value], cause: &Cause) -> Vec<Value> {
    harmonize_exactly(values)
        .or_else(|| by_position(values, cause))
        .or_else(|| by_element(values, cause))
        .unwrap_or_else(|| blur(values, cause))
}

fn harmonize_exactly(values: &[Value]) -> Option<Vec<Value>> {
    if values.iter().any(|value| value.type_cause().is_some()) {
        return None;
    }
    let ty = unify(&values.iter().map(Value::ty).collect::<Vec<_>>())?;
    let converted: Vec<Value> = values
        .iter()
        .map(|value| convert(value, &ty).ok())
        .collect::<Option<_>>()?;
    converted
        .iter()
        .all(|value| value.ty() == ty)
        .then_some(converted)
}

/// Tuples of one length, or objects with the same attributes.
fn by_position(values: &[Value], cause: &Cause) -> Option<Vec<Value>> {
    let first = values.first()?;
    let same_layout = |other: &Value| match (&first.data, &other.data) {
        (Data::Tuple(a), Data::Tuple(b)) => a.len() == b.len(),
        (Data::Object(a), Data::Object(b)) => a.keys().eq(b.keys()),
        _ => false,
    };
    if !values.iter().all(same_layout) {
        return None;
    }
    let mut rows: Vec<_> = values.iter().map(Value::parts).collect();
    let column = |_| {
        let column: Vec<Value> = rows
            .iter_mut()
            .filter_map(Iterator::next)
            .cloned()
            .collect();
        harmonize_partly(&column, cause).into_iter()
    };
    let mut columns: Vec<_> = first.parts().map(column).collect();
    let rebuild = |value: &Value| {
        let parts = columns.iter_mut().filter_map(Iterator::next);
        let rebuilt = match value.entries() {
            Some(entries) => Value::object(entries.keys().cloned().zip(parts)),
            None => Value::tuple(parts),
        };
        rebuilt.marked(&value.marks)
    };
    Some(values.iter().map(rebuild).collect())
}

/// Tuples of several lengths, which become lists, or objects that differ, which become maps.
fn by_element(values: &[Value], cause: &Cause) -> Option<Vec<Value>> {
    let all = |wanted: fn(&Data) -> bool| values.iter().all(|value| wanted(&value.data));
    if !all(|data| matches!(data, Data::Tuple(_) | Data::List(..)))
        && !all(|data| matches!(data, Data::Object(_) | Data::Map(..)))
    {
        return None;
    }
    // An empty list or map has an element type too, which takes part as a null.
    let stand_in = |value: &Value| match &value.data {
        Data::List(element, _) | Data::Map(element, _) if value.parts().next().is_none() => {
            Some(Data::Null(element.clone()).into())
        }
        _ => None,
    };
    let parts: Vec<Value> = values
        .iter()
        .flat_map(Value::parts)
        .cloned()
        .chain(values.iter().filter_map(stand_in))
        .collect();
    let mut parts = harmonize_partly(&parts, cause).into_iter();
    let element = parts.as_slice().first()?.ty();
    let rebuild = |value: &Value| {
        let own = parts.by_ref().take(value.parts().count());
        let rebuilt: Value = match value.entries() {
            Some(entries) => Data::Map(
                element.clone(),
                Arc::new(entries.keys().cloned().zip(own).collect()),
            )
            .into(),
            None => Data::List(element.clone(), own.collect()).into(),
        };
        let is_vague = element.has_any() && rebuilt.parts().next().is_none();
        if is_vague {
            Shape::of(&rebuilt).unknown(cause.for_type())
        } else {
            rebuilt
        }
        .marked(&value.marks)
    };
    Some(values.iter().map(rebuild).collect())
}

fn blur(values: &[Value], cause: &Cause) -> Vec<Value> {
    let shape = shared_shape(values);
    let are_instances = values
        .iter()
        .all(|value| value.instance().is_some() || value.is_null());
    let blurred = |value: &Value| {
        if are_instances && !value.is_null() {
            return value.clone();
        }
        let converted = Some(&shape.ty)
            .filter(|ty| !ty.has_any())
            .and_then(|ty| convert(value, ty).ok());
        converted.unwrap_or_else(|| Inputs::of([value]).unknown(cause.for_type(), shape.clone()))
    };
    values.iter().map(blurred).collect()
}

/// What the shared type must be, if there is one.
pub(super) fn shared_shape(values: &[Value]) -> Shape {
    let types: Vec<Type> = values.iter().map(Value::ty).collect();
    if !types.iter().any(Type::has_any) {
        return unify(&types).map(Shape::from).unwrap_or_default();
    }
    let families: Vec<Option<Family>> = values.iter().map(Value::family).collect();
    let known = || families.iter().flatten();
    if known().any(|family| family.is_primitive()) && !known().all(|family| family.is_primitive()) {
        return Shape::default();
    }
    // Nothing is more general than these.
    let tops = [
        Type::String,
        Type::list(Type::String),
        Type::map(Type::String),
    ];
    if let Some(top) = tops.into_iter().find(|top| types.contains(top)) {
        return top.into();
    }
    if let Some(family) = [Family::List, Family::Map]
        .into_iter()
        .find(|family| families.contains(&Some(*family)))
    {
        return family.into();
    }
    let widen = |family: Option<Family>| match family {
        Some(Family::Tuple) => Family::Sequence.into(),
        Some(Family::Object) => Family::Mapping.into(),
        other => other.map(Shape::from).unwrap_or_default(),
    };
    Shape::common(families.into_iter().map(widen))
}
