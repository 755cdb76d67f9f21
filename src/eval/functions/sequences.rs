//! Functions on lists and tuples.

use std::collections::BTreeMap;

use bigdecimal::{BigDecimal, Signed, Zero};
use unicode_segmentation::UnicodeSegmentation;

use super::Parameter::{Bools, List, Nullable, Number, Present, Texts};
use super::arguments::{Arguments, element_type, items, list, sequence, string_list, unusable};
use super::{Function, Reads, Returns, function};
use crate::eval::access::element_shape;
use crate::eval::harmonize::{harmonize_partly, shared_shape};
use crate::eval::number::{self, Precision};
use crate::eval::operators::equals;
use crate::eval::unknown::{Inputs, Shape};
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Data, Family, Marks, Type, Value, convert, to_code, unify};
use crate::syntax::BinaryOp;

pub(super) const FUNCTIONS: &[Function] = &[
    function("alltrue", &[Bools], Returns::Bool, |call| {
        Ok(call.items(0)?.iter().all(is_true).into())
    }),
    function("anytrue", &[Bools], Returns::Bool, |call| {
        Ok(call.items(0)?.iter().any(is_true).into())
    }),
    function(
        "chunklist",
        &[List, Number],
        Returns::Shaped(chunks_shape),
        chunklist,
    )
    .reads(Reads::Structure),
    function("compact", &[Texts], Returns::Strings, compact),
    function("concat", &[Present], Returns::Shaped(concat_shape), concat)
        .rest(Present)
        .reads(Reads::Structure),
    function("contains", &[Present, Nullable], Returns::Bool, contains),
    function("distinct", &[List], Returns::Shaped(list_shape), distinct),
    function(
        "element",
        &[Present, Number],
        Returns::Shaped(one_element),
        element,
    )
    .reads(Reads::OneSpot),
    function(
        "flatten",
        &[Present],
        Returns::Shaped(|_| Family::Tuple.into()),
        flatten,
    )
    .reads(Reads::Structure),
    function("index", &[Present, Present], Returns::Number, index),
    function("length", &[Present], Returns::Number, length).reads(Reads::OneSpot),
    function(
        "matchkeys",
        &[List, List, List],
        Returns::Shaped(list_shape),
        matchkeys,
    ),
    function("one", &[Present], Returns::Shaped(one_shape), one).reads(Reads::Structure),
    function(
        "range",
        &[Number],
        Returns::Shaped(|_| Type::list(Type::Number).into()),
        range,
    )
    .rest(Number),
    function("reverse", &[Present], Returns::Shaped(same_kind), reverse).reads(Reads::Structure),
    function(
        "slice",
        &[Present, Number, Number],
        Returns::Shaped(same_kind),
        slice,
    )
    .reads(Reads::Structure),
    function("sort", &[Texts], Returns::Strings, sort),
];

/// Terraform's `range` stops here.
pub const MAX_RANGE: usize = 1024;

fn is_true(value: &Value) -> bool {
    value.as_bool() == Some(true)
}

fn list_shape(arguments: &[Value]) -> Shape {
    Type::list(arguments.first().map(element_type).unwrap_or_default()).into()
}

fn chunks_shape(arguments: &[Value]) -> Shape {
    Type::list(list_shape(arguments).ty).into()
}

fn one_element(arguments: &[Value]) -> Shape {
    arguments.first().map(element_shape).unwrap_or_default()
}

/// An empty tuple gives a null of no type.
fn one_shape(arguments: &[Value]) -> Shape {
    arguments
        .first()
        .map(element_type)
        .unwrap_or_default()
        .into()
}

fn same_kind(arguments: &[Value]) -> Shape {
    match arguments.first().and_then(Value::family) {
        Some(Family::List | Family::Set) => list_shape(arguments),
        Some(Family::Tuple) => Family::Tuple.into(),
        _ => Family::Sequence.into(),
    }
}

/// Elements of `source` in a tuple if it is one, and otherwise in a list.
fn like(source: &Value, items: Vec<Value>) -> Computed {
    match (&source.data, source.type_cause()) {
        (Data::Tuple(_), _) => Ok(Value::tuple(items)),
        (_, Some(cause)) if items.is_empty() => Err(cause.clone().into()),
        _ => Ok(list(element_type(source), items)),
    }
}

fn length(call: &Arguments<'_, '_>) -> Computed {
    let value = &call.values[0];
    let length = match &value.data {
        Data::String(text) => {
            call.budget().spend(text.len() / 4)?;
            text.graphemes(true).count()
        }
        Data::Object(entries) | Data::Map(_, entries) => entries.len(),
        _ => items(value)?.len(),
    };
    Ok(Value::from(length).marked(&value.marks))
}

fn element(call: &Arguments<'_, '_>) -> Computed {
    let (items, index) = (sequence(&call.values[0])?, call.integer(1)?);
    let index = index
        .checked_rem_euclid(items.len() as i64)
        .ok_or_else(|| invalid("the list is empty"))?;
    Ok(items[index as usize]
        .clone()
        .marked(&call.values[0].marks)
        .marked(&call.values[1].marks))
}

fn chunklist(call: &Arguments<'_, '_>) -> Computed {
    let (items, element) = (call.items(0)?, element_type(&call.values[0]));
    let size = Some(call.count(1)?)
        .filter(|size| *size > 0)
        .unwrap_or(usize::MAX);
    let chunks = items
        .chunks(size)
        .map(|chunk| list(element.clone(), chunk.iter().cloned()));
    Ok(list(Type::list(element.clone()), chunks))
}

fn compact(call: &Arguments<'_, '_>) -> Computed {
    let is_kept = |item: &&Value| item.as_str().is_some_and(|text| !text.is_empty());
    Ok(list(
        Type::String,
        call.items(0)?.iter().filter(is_kept).cloned(),
    ))
}

fn concat_shape(arguments: &[Value]) -> Shape {
    if arguments
        .iter()
        .any(|argument| argument.family() == Some(Family::Tuple))
    {
        return Family::Tuple.into();
    }
    // Lists that have no type in common give a tuple.
    let are_typed = arguments
        .iter()
        .all(|argument| argument.family() == Some(Family::List) && !argument.ty().has_any());
    Some(shared_shape(arguments))
        .filter(|shape| are_typed && shape.family.is_some())
        .unwrap_or(Family::Sequence.into())
}

fn concat(call: &Arguments<'_, '_>) -> Computed {
    let joined = |lists: &[Value]| {
        Ok(lists
            .iter()
            .map(sequence)
            .collect::<Computed<Vec<_>>>()?
            .concat())
    };
    let all: Computed<Vec<Value>> = joined(call.values);
    if !call
        .values
        .iter()
        .all(|value| matches!(value.data, Data::List(..)))
    {
        return all.map(Value::tuple);
    }
    if let Some(cause) = call.values.iter().filter_map(Value::type_cause).max() {
        let types: Vec<Type> = call.values.iter().map(Value::ty).collect();
        if types.iter().any(|ty| *ty != types[0]) {
            return Err(cause.clone().into());
        }
        let items = harmonize_partly(&all?, cause);
        return Ok(list(
            items.first().map(Value::ty).unwrap_or_default(),
            items,
        ));
    }
    let Some(ty) = unify(&call.values.iter().map(Value::ty).collect::<Vec<_>>()) else {
        return all.map(Value::tuple);
    };
    let lists = call
        .values
        .iter()
        .map(|value| convert(value, &ty))
        .collect::<Result<Vec<_>, _>>()?;
    let items = joined(&lists)?;
    let element = ty.element().cloned().unwrap_or_default();
    if element.has_any() && items.iter().any(|item| item.ty() != element) {
        return Err(unsupported("lists of mixed types"));
    }
    Ok(list(element, items))
}

fn position(items: &[Value], wanted: &Value) -> Option<usize> {
    items
        .iter()
        .position(|item| item == wanted && matches!(equals(item, wanted), Ok(true)))
}

fn contains(call: &Arguments<'_, '_>) -> Computed {
    let items = call.items(0)?;
    if call.values[1].is_null() {
        return Err(unsupported("a search for null"));
    }
    Ok(position(items, &call.values[1]).is_some().into())
}

fn index(call: &Arguments<'_, '_>) -> Computed {
    let found = position(sequence(&call.values[0])?, &call.values[1]);
    found
        .map(Value::from)
        .ok_or_else(|| invalid("the element is not in the list"))
}

/// Known values of one type are equal if their code is.
fn by_code(items: &[Value]) -> BTreeMap<Option<String>, usize> {
    items
        .iter()
        .enumerate()
        .rev()
        .map(|(index, item)| (to_code(item), index))
        .collect()
}

fn distinct(call: &Arguments<'_, '_>) -> Computed {
    let items = call.items(0)?;
    let mut firsts: Vec<usize> = by_code(items).into_values().collect();
    firsts.sort_unstable();
    like(
        &call.values[0],
        firsts
            .into_iter()
            .map(|index| items[index].clone())
            .collect(),
    )
}

fn matchkeys(call: &Arguments<'_, '_>) -> Computed {
    let ty = unify(&[call.values[1].ty(), call.values[2].ty()])
        .ok_or_else(|| invalid("the keys differ in type"))?;
    let (keys, wanted) = (
        convert(&call.values[1], &ty)?,
        convert(&call.values[2], &ty)?,
    );
    let (values, keys, wanted) = (call.items(0)?, items(&keys)?, by_code(items(&wanted)?));
    if values.len() != keys.len() {
        return Err(invalid("there must be as many keys as values"));
    }
    let matching = values
        .iter()
        .zip(keys)
        .filter(|(_, key)| wanted.contains_key(&to_code(key)));
    like(
        &call.values[0],
        matching.map(|(value, _)| value.clone()).collect(),
    )
}

fn flatten(call: &Arguments<'_, '_>) -> Computed {
    let (mut leaves, mut marks) = (Vec::new(), Marks::default());
    gather_leaves(call.items(0)?, &mut leaves, &mut marks)?;
    Ok(Value::tuple(leaves).marked(&marks))
}

fn gather_leaves(items: &[Value], leaves: &mut Vec<Value>, marks: &mut Marks) -> Computed<()> {
    for item in items {
        let is_leaf = item
            .family()
            .is_some_and(|family| family.is_primitive() || family.is_mapping());
        if is_leaf || item.is_null() || item.instance().is_some() {
            leaves.push(item.clone());
            continue;
        }
        marks.add(&item.marks);
        gather_leaves(
            item.items().ok_or_else(|| unusable(item, "a list"))?,
            leaves,
            marks,
        )?;
    }
    Ok(())
}

fn one(call: &Arguments<'_, '_>) -> Computed {
    match call.items(0)? {
        [] => Ok(Data::Null(element_type(&call.values[0])).into()),
        [only] => Ok(only.clone().marked(&Inputs::of([only]).marks)),
        _ => Err(invalid("there is more than one element")),
    }
}

fn range(call: &Arguments<'_, '_>) -> Computed {
    let numbers = (0..call.values.len())
        .map(|at| call.number(at).cloned())
        .collect::<Computed<Vec<_>>>()?;
    let towards =
        |start: &BigDecimal, end: &BigDecimal| BigDecimal::from(if end < start { -1 } else { 1 });
    let (mut next, end, step) = match &numbers[..] {
        [end] => (BigDecimal::zero(), end, towards(&BigDecimal::zero(), end)),
        [start, end] => (start.clone(), end, towards(start, end)),
        [start, end, step] => (start.clone(), end, step.clone()),
        _ => return Err(invalid("the number of arguments is wrong")),
    };
    if step.is_zero() {
        return Err(unsupported("a range with a step of zero"));
    }
    if if step.is_negative() {
        *end > next
    } else {
        *end < next
    } {
        return Err(invalid("the step leads away from the end"));
    }
    let mut items = Vec::new();
    while if step.is_negative() {
        next > *end
    } else {
        next < *end
    } {
        if items.len() == MAX_RANGE {
            return Err(invalid(format!("there are more than {MAX_RANGE} values")));
        }
        call.budget().reserve_items(1)?;
        let after = number::calculate(BinaryOp::Add, &next, &step, Precision::Uncertain)?;
        items.push(std::mem::replace(&mut next, after).into());
    }
    Ok(list(Type::Number, items))
}

fn reverse(call: &Arguments<'_, '_>) -> Computed {
    like(
        &call.values[0],
        call.items(0)?.iter().rev().cloned().collect(),
    )
}

fn slice(call: &Arguments<'_, '_>) -> Computed {
    let part = sequence(&call.values[0])?.get(call.count(1)?..call.count(2)?);
    like(
        &call.values[0],
        part.ok_or_else(|| invalid("the indexes are out of range"))?
            .to_vec(),
    )
}

fn sort(call: &Arguments<'_, '_>) -> Computed {
    let mut texts = call.texts(0)?;
    texts.sort_unstable();
    Ok(string_list(texts))
}
