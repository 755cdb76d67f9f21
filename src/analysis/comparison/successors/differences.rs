//! What the differences between two objects say about whether they are one.

use super::words::words;
use crate::analysis::comparison::arguments;
use crate::analysis::comparison::inventory::Object;
use crate::analysis::comparison::values::{Difference, How};
use crate::eval::{Cause, PathStep, Type};
use crate::model::implied_provider;

/// Words of the arguments that say how an object is set up, and not which one it is or where it lies.
const SETTINGS: [&str; 34] = [
    "ami",
    "capacity",
    "class",
    "command",
    "content",
    "cpu",
    "data",
    "description",
    "egress",
    "image",
    "ingress",
    "interval",
    "labels",
    "level",
    "memory",
    "mode",
    "plan",
    "policy",
    "records",
    "retention",
    "rule",
    "runtime",
    "schedule",
    "size",
    "sku",
    "spec",
    "storage",
    "tags",
    "tier",
    "timeout",
    "ttl",
    "value",
    "version",
    "window",
];

/// Words of those that may do so with a number.
const NUMBERED_SCOPES: [&str; 9] = [
    "account", "group", "id", "ids", "number", "org", "project", "shard", "zone",
];

pub(super) fn certainly_differ(old: &Object, new: &Object) -> bool {
    arguments::differences(old, new)
        .iter()
        .any(|(name, difference)| tells_apart(name, difference))
}

pub(super) fn may_differ(old: &Object, new: &Object) -> bool {
    arguments::differences(old, new)
        .iter()
        .any(|(name, _)| !is_label(name))
}

/// Whether two objects of one name may differ in what they are or lie in. Where only one value is unknown, they may.
pub(super) fn may_be_namesakes(old: &Object, new: &Object) -> bool {
    let mut differences = arguments::differences(old, new).into_iter();
    differences.any(|(argument, difference)| {
        let is_plain = causes(&difference).is_none()
            || difference.is_certain() && !is_between_objects(&difference);
        is_plain && !is_setting(&argument, &difference)
    })
}

fn is_setting(argument: &str, difference: &Difference) -> bool {
    let mut found = words(argument);
    for step in &difference.path {
        if let PathStep::Key(key) = step {
            found.extend(words(key));
        }
    }
    let has_any = |list: &[&str]| list.iter().any(|word| found.contains(*word));
    let mut values = [&difference.old, &difference.new].into_iter().flatten();
    let is_figure =
        values.all(|value| value.is_null() || matches!(value.ty(), Type::Number | Type::Bool));
    let is_machine_type = found.contains("type") && has_any(&["instance", "machine", "node"]);
    is_label(argument)
        || is_machine_type
        || (has_any(&SETTINGS) || is_figure)
            && (found.contains("spec") || !has_any(&NUMBERED_SCOPES))
}

/// The argument that differs or, for the `input` of a `terraform_data`, the entry.
pub(super) fn field_name<'d>(argument: &'d str, difference: &'d Difference) -> &'d str {
    match difference.path.last() {
        Some(PathStep::Key(key)) if argument == "input" => key,
        _ => argument,
    }
}

/// Labels and descriptions change often, and tell no object from another.
pub(super) fn tells_apart(name: &str, difference: &Difference) -> bool {
    difference.is_certain() && !is_label(name)
}

/// Whether an object has arguments, and none of them agrees with the other's.
pub(super) fn differs_in_all_it_says(old: &Object, new: &Object) -> bool {
    let differences = arguments::differences(old, new);
    let differs = |name: &String| differences.iter().any(|(own, _)| own == name);
    !differences.is_empty()
        && new
            .settings
            .keys()
            .all(|name| differs(name) || name == "source" || name == "provider")
}

pub(super) fn is_label(argument: &str) -> bool {
    matches!(argument, "tags" | "labels" | "description")
}

/// Whether an argument differs that is known to replace the object, so that a move would not keep it.
pub(super) fn must_be_replaced(old: &Object, new: &Object) -> bool {
    arguments::differences(old, new)
        .iter()
        .any(|(name, difference)| {
            replaces(new, name)
                && matches!(difference.how, How::Value | How::Type)
                && (old.settings.contains_key(name) || name == "triggers_replace")
        })
}

pub(super) fn may_be_replaced(old: &Object, new: &Object) -> bool {
    arguments::differences(old, new)
        .iter()
        .any(|(name, _)| replaces(new, name))
}

/// Whether a change to an argument is known to replace an object.
fn replaces(object: &Object, argument: &str) -> bool {
    match implied_provider(object.symbol().ty) {
        "null" | "random" | "local" => {
            !argument.starts_with("lifecycle") && argument != "provisioner"
        }
        "terraform" => argument == "triggers_replace",
        _ => false,
    }
}

/// In another module, the same code may read other objects, and variables that are given other values.
pub(super) fn reads_other_inputs(old: &Object, new: &Object) -> bool {
    old.folder != new.folder
        && arguments::differences(old, new)
            .iter()
            .any(|(_, difference)| is_between_inputs(difference) || is_between_objects(difference))
}

/// Whether each value is an attribute that some object computes.
pub(super) fn is_between_objects(difference: &Difference) -> bool {
    matches!(causes(difference), Some((Cause::Apply(_), Cause::Apply(_))))
}

/// Whether each value comes from a data source or a file.
pub(super) fn is_between_data(difference: &Difference) -> bool {
    matches!(
        causes(difference),
        Some((Cause::Outside(_), Cause::Outside(_)))
    )
}

pub(super) fn reads_other_variable(old: &Object, new: &Object) -> bool {
    let mut differences = arguments::differences(old, new).into_iter();
    differences.any(|(name, difference)| !is_label(&name) && matches!(causes(&difference), Some((Cause::NoValue(before), Cause::NoValue(after))) if before != after))
}

pub(super) fn reads_other_data(old: &Object, new: &Object) -> bool {
    old.folder != new.folder
        && arguments::differences(old, new)
            .iter()
            .any(|(_, difference)| is_between_data(difference))
}

/// Whether an argument may differ in a way that cannot be told, such as by the entry that it picks.
pub(super) fn reads_other_entry(old: &Object, new: &Object) -> bool {
    let mut differences = arguments::differences(old, new).into_iter();
    differences.any(|(name, difference)| !is_label(&name) && difference.how == How::Unknown)
}

pub(super) fn is_between_inputs(difference: &Difference) -> bool {
    matches!(
        causes(difference),
        Some((Cause::NoValue(_), Cause::NoValue(_)))
    )
}

/// Why the old and the new value are unknown, if both are.
pub(super) fn causes(difference: &Difference) -> Option<(&Cause, &Cause)> {
    difference
        .old
        .as_ref()?
        .cause()
        .zip(difference.new.as_ref()?.cause())
}
