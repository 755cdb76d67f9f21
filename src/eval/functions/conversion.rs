//! Functions that change a value's type or its sensitivity, or pick one of their arguments.

use std::sync::Arc;

use super::Parameter::Nullable;
use super::arguments::{Arguments, sequence};
use super::{Function, Reads, Returns, function};
use crate::eval::harmonize::{harmonize_partly, shared_shape};
use crate::eval::unknown::{Inputs, Shape};
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Data, Family, Marks, Type, Unknown, Value, convert, unify};

pub(super) const FUNCTIONS: &[Function] = &[
    function("tostring", &[Nullable], Returns::String, |call| {
        to(call, Type::String)
    })
    .reads(Reads::Structure),
    function("tonumber", &[Nullable], Returns::Number, |call| {
        to(call, Type::Number)
    })
    .reads(Reads::Structure),
    function("tobool", &[Nullable], Returns::Bool, |call| {
        to(call, Type::Bool)
    })
    .reads(Reads::Structure),
    function("tolist", &[Nullable], Returns::Anything, |call| {
        to(call, Type::list(Type::Any))
    })
    .reads(Reads::Structure),
    function("toset", &[Nullable], Returns::Anything, |call| {
        to(call, Type::set(Type::Any))
    })
    .reads(Reads::Structure),
    function("tomap", &[Nullable], Returns::Anything, |call| {
        to(call, Type::map(Type::Any))
    })
    .reads(Reads::Structure),
    function("sensitive", &[Nullable], Returns::Anything, sensitive).reads(Reads::OneSpot),
    function("nonsensitive", &[Nullable], Returns::Anything, nonsensitive).reads(Reads::OneSpot),
    function("issensitive", &[Nullable], Returns::Bool, issensitive).reads(Reads::OneSpot),
    function(
        "coalesce",
        &[Nullable],
        Returns::Shaped(shared_shape),
        coalesce,
    )
    .rest(Nullable)
    .reads(Reads::Structure),
    function(
        "coalescelist",
        &[Nullable],
        Returns::Shaped(coalescelist_shape),
        coalescelist,
    )
    .rest(Nullable)
    .reads(Reads::Structure),
];

fn to(call: &Arguments<'_, '_>, ty: Type) -> Computed {
    Ok(convert(&call.values[0], &ty)?)
}

fn sensitive(call: &Arguments<'_, '_>) -> Computed {
    Ok(call.values[0].clone().marked(&Marks::SENSITIVE))
}

fn nonsensitive(call: &Arguments<'_, '_>) -> Computed {
    let mut value = call.values[0].clone();
    if let Some(unknown) = value.as_unknown()
        && unknown.term.is_some()
        && !value.marks.sensitive
    {
        // It may lose a mark that its provider gave it, and is then no longer the same value.
        value.data = Data::Unknown(Arc::new(Unknown {
            term: None,
            ..unknown.clone()
        }));
    }
    value.marks = value.marks.provenance();
    Ok(value)
}

fn issensitive(call: &Arguments<'_, '_>) -> Computed {
    let value = &call.values[0];
    let answer = match value.as_unknown() {
        Some(unknown) => Value::unknown_of(unknown.cause.clone(), Type::Bool),
        None => value.marks.sensitive.into(),
    };
    Ok(answer.marked(&value.marks.provenance()))
}

fn coalesce(call: &Arguments<'_, '_>) -> Computed {
    let marks = Inputs::of(call.values).marks;
    let converted: Vec<Computed> = match call.values.iter().filter_map(Value::type_cause).max() {
        Some(cause) => harmonize_partly(call.values, cause)
            .into_iter()
            .map(Ok)
            .collect(),
        None => {
            let types: Vec<Type> = call.values.iter().map(Value::ty).collect();
            let ty =
                unify(&types).ok_or_else(|| invalid("the arguments have no type in common"))?;
            let odd = |_| unsupported("these arguments of coalesce");
            call.values
                .iter()
                .map(|value| convert(value, &ty).map_err(odd))
                .collect()
        }
    };
    for candidate in converted {
        let candidate = candidate?;
        if let Some(unknown) = candidate
            .as_unknown()
            .filter(|unknown| unknown.instance.is_none())
        {
            return Err(unknown.cause.clone().into());
        }
        if !candidate.is_null() && candidate.as_str() != Some("") {
            return Ok(candidate.marked(&marks));
        }
    }
    Err(invalid("every argument is null or empty"))
}

fn coalescelist_shape(arguments: &[Value]) -> Shape {
    let shape = Shape::common(arguments.iter().map(Shape::of));
    if shape.family.is_some_and(Family::is_sequence) {
        shape
    } else {
        Family::Sequence.into()
    }
}

fn coalescelist(call: &Arguments<'_, '_>) -> Computed {
    let is_wrong = |value: &Value| {
        value
            .family()
            .map_or(value.is_null(), |family| !family.is_sequence())
    };
    if call.values.iter().any(is_wrong) {
        return Err(invalid("every argument must be a list"));
    }
    for candidate in call.values.iter().filter(|candidate| !candidate.is_null()) {
        if !sequence(candidate)?.is_empty() {
            return Ok(candidate.clone().marked(&Inputs::of(call.values).marks));
        }
    }
    Err(invalid("every argument is null or empty"))
}
