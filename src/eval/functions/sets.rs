//! Functions on sets.

use std::collections::BTreeSet;

use super::Parameter::{Present, Set};
use super::arguments::{Arguments, element_type, items, list, unusable};
use super::{Function, Reads, Returns, function};
use crate::eval::unknown::Shape;
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Family, Type, Value, convert, set, to_code, unify};

pub(super) const FUNCTIONS: &[Function] = &[
    function(
        "setintersection",
        &[Set],
        Returns::Shaped(set_shape),
        |call| filter(call, true),
    )
    .rest(Set),
    function(
        "setproduct",
        &[Present, Present],
        Returns::Shaped(product_shape),
        setproduct,
    )
    .rest(Present)
    .reads(Reads::Structure),
    function(
        "setsubtract",
        &[Set, Set],
        Returns::Shaped(set_shape),
        |call| filter(call, false),
    ),
    function("setunion", &[Set], Returns::Shaped(set_shape), setunion).rest(Set),
];

fn set_shape(arguments: &[Value]) -> Shape {
    let elements: Vec<Type> = arguments.iter().map(element_type).collect();
    let element = match unify(&elements) {
        Some(element) if element == Type::String || !elements.iter().any(Type::has_any) => element,
        _ => Type::Any,
    };
    Type::set(element).into()
}

/// The element type that the sets share, and the elements of each in that type.
fn unified(call: &Arguments<'_, '_>) -> Computed<(Type, Vec<Vec<Value>>)> {
    let has_type = |set: &&Value| element_type(set) != Type::Any || set.parts().next().is_some();
    let types: Vec<Type> = call
        .values
        .iter()
        .filter(has_type)
        .map(element_type)
        .collect();
    let element = if types.is_empty() {
        Some(Type::Any)
    } else {
        unify(&types)
    };
    let element = element.ok_or_else(|| invalid("the sets have no element type in common"))?;
    if element.has_any() && types.iter().any(|ty| *ty != element) {
        return Err(unsupported("sets of mixed types"));
    }
    let ty = Type::set(element.clone());
    let sets = call
        .values
        .iter()
        .map(|set| Ok(items(&convert(set, &ty)?)?.to_vec()));
    Ok((element, sets.collect::<Computed<_>>()?))
}

fn setunion(call: &Arguments<'_, '_>) -> Computed {
    let (element, sets) = unified(call)?;
    Ok(set::build(element, sets.concat()))
}

/// Keeps the elements of the first set that are in all the others, or in none.
fn filter(call: &Arguments<'_, '_>, keeps_shared: bool) -> Computed {
    let (element, mut sets) = unified(call)?;
    let mut kept = sets.swap_remove(0);
    for other in sets {
        let members: BTreeSet<Option<String>> = other.iter().map(to_code).collect();
        kept.retain(|item| members.contains(&to_code(item)) == keeps_shared);
    }
    Ok(set::build(element, kept))
}

fn product_shape(arguments: &[Value]) -> Shape {
    let row = Type::Tuple(arguments.iter().map(element_type).collect());
    if arguments
        .iter()
        .any(|argument| argument.family() == Some(Family::Set))
    {
        return Type::set(row).into();
    }
    let are_lists = arguments
        .iter()
        .all(|argument| argument.family().is_some_and(Family::is_sequence));
    if are_lists && !arguments.is_empty() {
        Type::list(row).into()
    } else {
        Shape::default()
    }
}

fn setproduct(call: &Arguments<'_, '_>) -> Computed {
    let factor = |value: &Value| {
        value
            .items()
            .ok_or_else(|| unusable(value, "a list or a set"))?;
        convert(value, &Type::list(Type::Any)).map_err(|_| unsupported("a product of mixed types"))
    };
    let lists = call
        .values
        .iter()
        .map(factor)
        .collect::<Computed<Vec<_>>>()?;
    let factors = lists.iter().map(items).collect::<Computed<Vec<_>>>()?;
    let count = factors
        .iter()
        .fold(1, |count: usize, factor| count.saturating_mul(factor.len()));
    call.budget()
        .reserve_items(count.saturating_mul(factors.len() + 1))?;
    if let Some(cause) = lists
        .iter()
        .filter_map(Value::type_cause)
        .max()
        .filter(|_| count == 0)
    {
        return Err(cause.clone().into());
    }
    let row = |number: usize| {
        let mut stride = count;
        Value::tuple(factors.iter().map(|factor| {
            stride /= factor.len();
            factor[number / stride % factor.len()].clone()
        }))
    };
    let (element, rows) = (
        Type::Tuple(lists.iter().map(element_type).collect()),
        (0..count).map(row).collect::<Vec<_>>(),
    );
    if call
        .values
        .iter()
        .all(|value| value.family() != Some(Family::Set))
    {
        return Ok(list(element, rows));
    }
    call.budget().weigh(&rows)?;
    Ok(set::build(element, rows))
}
