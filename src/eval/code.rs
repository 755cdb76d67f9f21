//! Writes a value as HCL.

use super::value::{Data, Value};
use crate::syntax::{is_identifier, quote};

/// A known value as a literal on one line. A list or a set is written as a tuple, and a map as an
/// object. Marks are ignored, so the caller must keep sensitive values out.
pub fn to_code(value: &Value) -> Option<String> {
    Some(match &value.data {
        Data::Unknown(_) => return None,
        Data::Null(_) => "null".to_owned(),
        Data::Bool(_) | Data::Number(_) => value.to_text()?,
        Data::String(text) => quote(text),
        Data::Tuple(items) | Data::List(_, items) | Data::Set(_, items) => {
            format!(
                "[{}]",
                items
                    .iter()
                    .map(to_code)
                    .collect::<Option<Vec<_>>>()?
                    .join(", ")
            )
        }
        Data::Object(entries) | Data::Map(_, entries) if entries.is_empty() => "{}".to_owned(),
        Data::Object(entries) | Data::Map(_, entries) => {
            let entry = |(key, value): (&String, _)| {
                Some(format!("{} = {}", key_code(key), to_code(value)?))
            };
            format!(
                "{{ {} }}",
                entries
                    .iter()
                    .map(entry)
                    .collect::<Option<Vec<_>>>()?
                    .join(", ")
            )
        }
    })
}

/// A bare `for` would start a loop.
pub(super) fn key_code(key: &str) -> String {
    if is_identifier(key) && key != "for" {
        key.to_owned()
    } else {
        quote(key)
    }
}
