//! Functions on maps and objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Parameter::{Nullable, Present, Text, Texts};
use super::arguments::{
    Arguments, element_type, items, list, sequence, string_list, text, unusable,
};
use super::{Function, Reads, Returns, function};
use crate::eval::access::{element_shape, get_attribute, no_such_key};
use crate::eval::unknown::Shape;
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Data, Family, Type, Value, convert};

pub(super) const FUNCTIONS: &[Function] = &[
    function("keys", &[Present], Returns::Shaped(keys_shape), keys).reads(Reads::OneSpot),
    function(
        "lookup",
        &[Present, Text],
        Returns::Shaped(lookup_shape),
        lookup,
    )
    .rest(Nullable)
    .reads(Reads::OneSpot),
    function("merge", &[], Returns::Shaped(merge_shape), merge)
        .rest(Nullable)
        .reads(Reads::Structure),
    function(
        "transpose",
        &[Present],
        Returns::Shaped(|_| lists_by_key().into()),
        transpose,
    ),
    function("values", &[Present], Returns::Shaped(values_shape), values).reads(Reads::Structure),
    function(
        "zipmap",
        &[Texts, Present],
        Returns::Shaped(zipmap_shape),
        zipmap,
    )
    .reads(Reads::Structure),
];

fn keys_shape(arguments: &[Value]) -> Shape {
    match arguments.first().and_then(Value::family) {
        Some(Family::Map) => Type::list(Type::String).into(),
        _ => values_shape(arguments),
    }
}

fn keys(call: &Arguments<'_, '_>) -> Computed {
    let (source, entries) = (&call.values[0], call.entries(0)?);
    call.budget()
        .spend(entries.keys().map(|key| 2 + key.len() / 32).sum())?;
    let names = entries.keys().map(String::as_str);
    let keys = if matches!(source.data, Data::Map(..)) {
        string_list(names)
    } else {
        Value::tuple(names.map(Value::from))
    };
    Ok(keys.marked(&source.marks))
}

fn values_shape(arguments: &[Value]) -> Shape {
    match arguments.first().and_then(Value::family) {
        Some(Family::Map) => Type::list(element_type(&arguments[0])).into(),
        Some(Family::Object) => Family::Tuple.into(),
        _ => Family::Sequence.into(),
    }
}

fn values(call: &Arguments<'_, '_>) -> Computed {
    let values = call.entries(0)?.values().cloned();
    Ok(match &call.values[0].data {
        Data::Map(element, _) => list(element.clone(), values),
        _ => Value::tuple(values),
    })
}

fn lookup_shape(arguments: &[Value]) -> Shape {
    let [source, key, default @ ..] = arguments else {
        return Shape::default();
    };
    match (source.ty(), key.as_str()) {
        (Type::Map(element), _) => Type::clone(&element).into(),
        (Type::Object(fields), Some(name)) => match fields.get(name) {
            Some(field) => field.ty.clone().into(),
            None => Shape::common(default.iter().map(Shape::of)),
        },
        _ => Shape::common(default.iter().map(Shape::of).chain([element_shape(source)])),
    }
}

fn lookup(call: &Arguments<'_, '_>) -> Computed {
    let (source, key, default) = match call.values {
        [source, key] => (source, key, None),
        [source, key, default] => (source, key, Some(default)),
        _ => return Err(invalid("the number of arguments is wrong")),
    };
    if source.instance().is_some() {
        let found = get_attribute(source, text(key)?, call.scope);
        return Ok(found
            .map_err(|_| unsupported("a lookup in this instance"))?
            .marked(&key.marks));
    }
    let found = call.entries(0)?.get(text(key)?).cloned();
    call.budget().weigh(default)?;
    // A map's default must fit its elements even if it is not used.
    let default = default
        .map(|default| convert(default, &element_type(source)))
        .transpose()?;
    if found.is_none() && element_type(source).has_any() && matches!(source.data, Data::Map(..)) {
        call.budget().weigh([source])?;
        source
            .type_cause()
            .map_or(Ok(()), |cause| Err(cause.clone()))?;
    }
    Ok(found
        .or(default)
        .ok_or_else(no_such_key)?
        .marked(&source.marks)
        .marked(&key.marks))
}

fn merge_shape(arguments: &[Value]) -> Shape {
    let shape = Shape::common(arguments.iter().map(Shape::of));
    match shape.ty {
        Type::Map(_) if !shape.ty.has_any() => shape,
        _ if arguments
            .iter()
            .any(|argument| argument.family() == Some(Family::Object)) =>
        {
            Family::Object.into()
        }
        _ => Family::Mapping.into(),
    }
}

fn merge(call: &Arguments<'_, '_>) -> Computed {
    let mut merged = BTreeMap::new();
    for value in call.values {
        match &value.data {
            Data::Object(entries) | Data::Map(_, entries) => {
                merged.extend(
                    entries
                        .iter()
                        .map(|(key, entry)| (key.clone(), entry.clone())),
                );
            }
            Data::Null(Type::Any | Type::Map(_)) => {}
            Data::Null(Type::Object(_)) if !call.values.iter().all(Value::is_null) => {}
            Data::Null(_) => return Err(unsupported("a merge of this null")),
            _ => return Err(unusable(value, "a map")),
        }
    }
    if call.values.is_empty()
        || call
            .values
            .iter()
            .any(|value| value.family() != Some(Family::Map))
    {
        return Ok(Value::object(merged));
    }
    // Maps of one type give a map, and others an object.
    if let Some(cause) = call
        .values
        .iter()
        .filter_map(Value::type_cause)
        .max()
        .filter(|_| call.values.len() > 1)
    {
        return Err(cause.clone().into());
    }
    let element = element_type(&call.values[0]);
    let is_map = call
        .values
        .iter()
        .all(|value| element_type(value) == element);
    Ok(if is_map {
        Data::Map(element, Arc::new(merged)).into()
    } else {
        Value::object(merged)
    })
}

fn lists_by_key() -> Type {
    Type::map(Type::list(Type::String))
}

fn transpose(call: &Arguments<'_, '_>) -> Computed {
    let source = convert(&call.values[0], &lists_by_key())?;
    let mut keys_by_item: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for (key, group) in source.entries().ok_or_else(|| unusable(&source, "a map"))? {
        let key = Value::from(key.as_str());
        for item in items(group)? {
            keys_by_item
                .entry(text(item)?)
                .or_default()
                .push(key.clone());
        }
    }
    let entries = keys_by_item
        .into_iter()
        .map(|(item, keys)| (item.to_owned(), list(Type::String, keys)));
    Ok(Data::Map(Type::list(Type::String), Arc::new(entries.collect())).into())
}

fn zipmap_shape(arguments: &[Value]) -> Shape {
    match arguments.get(1).and_then(Value::family) {
        Some(Family::List) => Type::map(element_type(&arguments[1])).into(),
        Some(Family::Tuple) => Family::Object.into(),
        _ => Family::Mapping.into(),
    }
}

fn zipmap(call: &Arguments<'_, '_>) -> Computed {
    let (keys, values) = (call.items(0)?, sequence(&call.values[1])?);
    if keys.len() != values.len() {
        return Err(invalid("there must be as many keys as values"));
    }
    let entries = call
        .texts(0)?
        .into_iter()
        .map(str::to_owned)
        .zip(values.iter().cloned());
    let zipped = match &call.values[1].data {
        Data::List(element, _) => Data::Map(element.clone(), Arc::new(entries.collect())).into(),
        _ => Value::object(entries),
    };
    Ok(zipped.marked(&call.values[0].all_marks()))
}
