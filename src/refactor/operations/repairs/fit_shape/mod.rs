//! `fit_attribute`, `fit_for_each` and `fit_inputs`: code that takes a collection or its elements for something that they are not.

mod attribute;
mod elements;
mod for_each;
mod grouping;
mod inputs;

use crate::eval::{Data, Family, Value};
use crate::refactor::{Operation, Rewrites, Target};

pub const ATTRIBUTE: Operation = Operation {
    name: "fit_attribute",
    doc: "Repairs a read of an attribute that the element of a `for_each` does not have.",
    target: Target::Expression,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
    run: |cx, draft, request| attribute::run(cx, draft, request.target),
};

pub const FOR_EACH: Operation = Operation {
    name: "fit_for_each",
    doc: "Repairs a `for_each` that is given a list.",
    target: Target::Block,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
    run: |cx, draft, request| for_each::run(cx, draft, request.target),
};

pub const INPUTS: Operation = Operation {
    name: "fit_inputs",
    doc: "Repairs a collection that a module call passes in another shape than its variable takes.",
    target: Target::Block,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
    run: |cx, draft, request| inputs::run(cx, draft, request.target),
};

/// A value's type as a person would write it: a tuple of like elements is a list.
fn shape(value: &Value) -> String {
    match &value.data {
        _ if value.marks.sensitive => value
            .family()
            .map_or("any", Family::noun)
            .trim_start_matches("an ")
            .trim_start_matches("a ")
            .to_owned(),
        Data::Tuple(items) => {
            let mut shapes: Vec<String> = items.iter().map(shape).collect();
            shapes.dedup();
            match &shapes[..] {
                [only] => format!("list({only})"),
                _ => "list(any)".to_owned(),
            }
        }
        Data::Unknown(unknown)
            if unknown.family == Some(Family::Tuple) && unknown.ty.family().is_none() =>
        {
            "list(any)".to_owned()
        }
        _ => value.ty().to_string(),
    }
}
