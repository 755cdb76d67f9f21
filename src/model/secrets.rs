//! Takes what a state marks as sensitive out of its attributes, as soon as it is read.

use serde_json::{Value as Json, json};

const MARKER: &str = "(sensitive value)";

/// Whether a stored value was sensitive.
pub fn is_secret(stored: &Json) -> bool {
    stored.get(MARKER).is_some()
}

fn hide(stored: &mut Json) {
    if !stored.is_null() {
        *stored = json!({ MARKER: true });
    }
}

/// Follows a path of a raw state's `sensitive_attributes`. Where it cannot be followed, all the rest is hidden.
pub(super) fn hide_path(attributes: &mut Json, path: &Json) {
    let mut stored = attributes;
    for (depth, step) in path.as_array().into_iter().flatten().enumerate() {
        // A value of any type is wrapped in an object with its type, and so is an index.
        if depth == 1
            && stored.get("type").is_some()
            && stored
                .as_object()
                .is_some_and(|object| object.len() == 2 && object.contains_key("value"))
        {
            stored = &mut stored["value"];
        }
        match step["value"].get("value").unwrap_or(&step["value"]) {
            Json::String(name) if stored.get(name).is_some() => stored = &mut stored[name],
            Json::String(_) if stored.is_object() => return,
            Json::Number(index)
                if let Some(index) = index.as_u64().map(|index| index as usize)
                    && stored.get(index).is_some() =>
            {
                stored = &mut stored[index]
            }
            _ => break,
        }
    }
    hide(stored);
}

/// `marks` is the `sensitive_values` of `show -json`, which has the shape of the attributes.
pub(super) fn hide_marked(stored: &mut Json, marks: &Json) {
    match (stored, marks) {
        (stored, Json::Bool(true)) => hide(stored),
        (Json::Object(entries), Json::Object(_)) => {
            for (name, entry) in entries {
                hide_marked(entry, &marks[name]);
            }
        }
        (Json::Array(items), Json::Array(marks)) => {
            for (item, marks) in items.iter_mut().zip(marks) {
                hide_marked(item, marks);
            }
        }
        _ => {}
    }
}

/// `terraform_data` copies its `input` to its `output`, and leaves the mark behind.
pub(super) fn hide_copy(attributes: &mut Json) {
    if let Some(input) = attributes
        .get("input")
        .filter(|input| holds_secret(input))
        .cloned()
        && let Some(output) = attributes.get_mut("output")
    {
        *output = input;
    }
}

fn holds_secret(stored: &Json) -> bool {
    match stored {
        Json::Object(entries) => is_secret(stored) || entries.values().any(holds_secret),
        Json::Array(items) => items.iter().any(holds_secret),
        _ => false,
    }
}
