//! What the differences between two objects say about whether they are one.

use std::collections::BTreeSet;
use std::iter;

use super::words::{words, words_in_order};
use crate::analysis::comparison::arguments;
use crate::analysis::comparison::inventory::Object;
use crate::analysis::comparison::values::{Difference, How};
use crate::eval::{Cause, PathStep, Type};
use crate::model::implied_provider;

/// The last words of the texts that say how an object is set up, and not which one it is or where it lies.
const SETTINGS: [&str; 11] = [
    "ami",
    "content",
    "cpu",
    "description",
    "interval",
    "memory",
    "runtime",
    "size",
    "sku",
    "timeout",
    "version",
];

/// The parts of an object in which everything does so.
const SETUPS: [&str; 3] = ["egress", "ingress", "spec"];

/// A number is a setting too, unless its argument has one of these words.
const NUMBERED_SCOPES: [&str; 10] = [
    "account", "group", "id", "ids", "number", "org", "port", "project", "shard", "zone",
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
    let label = &words(&old.address.to_string()) ^ &words(&new.address.to_string());
    let mut differences = arguments::differences(old, new).into_iter();
    differences.any(|(argument, difference)| {
        let is_plain = causes(&difference).is_none()
            || difference.is_certain() && !is_between_objects(&difference);
        is_plain && !is_setting(&argument, &difference, &label)
    })
}

/// A switch that the label spells out, such as `private`, is none.
fn is_setting(argument: &str, difference: &Difference, label: &BTreeSet<String>) -> bool {
    let keys = difference.path.iter().filter_map(|step| match step {
        PathStep::Key(key) => Some(key.as_str()),
        _ => None,
    });
    let fields = Vec::from_iter(iter::once(argument).chain(keys));
    if fields
        .iter()
        .any(|field| is_label(field) || SETUPS.contains(field))
    {
        return true;
    }
    let spelled = Vec::from_iter(fields.into_iter().flat_map(words_in_order));
    let mut values = [&difference.old, &difference.new].into_iter().flatten();
    if values.all(|value| value.is_null() || matches!(value.ty(), Type::Number | Type::Bool)) {
        return spelled
            .iter()
            .all(|word| !NUMBERED_SCOPES.contains(&word.as_str()) && !label.contains(word));
    }
    match Vec::from_iter(spelled.iter().map(String::as_str))[..] {
        [.., "instance" | "machine" | "node", "type" | "class"] => true,
        [.., last] => SETTINGS.contains(&last),
        [] => false,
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
