//! `jsonencode` and `jsondecode`.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Parameter::{Nullable, Text};
use super::arguments::{Arguments, attribute_name, string};
use super::{Function, Returns, function};
use crate::eval::size::check_nesting;
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Budget, Data, Value, number};
use crate::syntax::escape_json;

pub(super) const FUNCTIONS: &[Function] = &[
    function("jsondecode", &[Text], Returns::Anything, jsondecode),
    function("jsonencode", &[Nullable], Returns::String, |call| {
        string(to_json(&call.values[0])?)
    }),
];

pub(super) fn to_json(value: &Value) -> Computed<String> {
    let mut json = String::new();
    write(value, &mut json).map(|()| json)
}

fn write(value: &Value, json: &mut String) -> Computed<()> {
    match &value.data {
        Data::Unknown(unknown) => return Err(unknown.cause.clone().into()),
        Data::Null(_) => json.push_str("null"),
        Data::Bool(_) | Data::Number(_) => json.extend(value.to_text()),
        Data::String(text) => write_string(text, json),
        Data::Tuple(items) | Data::List(_, items) | Data::Set(_, items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.extend((index > 0).then_some(','));
                write(item, json)?;
            }
            json.push(']');
        }
        Data::Object(entries) | Data::Map(_, entries) => {
            json.push('{');
            for (index, (key, entry)) in entries.iter().enumerate() {
                json.extend((index > 0).then_some(','));
                write_string(key, json);
                json.push(':');
                write(entry, json)?;
            }
            json.push('}');
        }
    }
    Ok(())
}

/// Terraform also escapes what is unsafe in HTML.
fn write_string(text: &str, json: &mut String) {
    json.push('"');
    for character in escape_json(text).chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                json.push_str(&format!("\\u{:04x}", character as u32))
            }
            _ => json.push(character),
        }
    }
    json.push('"');
}

fn jsondecode(call: &Arguments<'_, '_>) -> Computed {
    let is_space = |character| matches!(character, ' ' | '\t' | '\r' | '\n');
    let text = call.text(0)?.trim_start_matches(is_space);
    let malformed = || invalid("the string is not JSON");
    let document = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(text));
    let document = document.map_err(|_| malformed())?.get();
    match text[document.len()..]
        .trim_start_matches(is_space)
        .chars()
        .next()
    {
        None => decode(document, 0, call.budget()),
        // Terraform overlooks whatever follows a stray closing bracket.
        Some(']' | '}') => Err(unsupported("JSON with a stray bracket")),
        Some(_) => Err(malformed()),
    }
}

/// Reads well-formed JSON a level at a time, since only the raw text has all of a number's digits.
fn decode(json: &str, depth: usize, budget: &Budget) -> Computed {
    check_nesting(depth)?;
    budget.reserve_text(json.len())?;
    budget.reserve_items(1)?;
    let odd = |_| unsupported("an escape in this JSON");
    match json.as_bytes().first() {
        Some(b'n') => Ok(Value::null()),
        Some(b't' | b'f') => Ok((json == "true").into()),
        Some(b'"') => string(serde_json::from_str::<String>(json).map_err(odd)?),
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json).map_err(odd)?;
            let items = items
                .iter()
                .map(|item| decode(item.get(), depth + 1, budget));
            Ok(Value::tuple(items.collect::<Computed<Vec<_>>>()?))
        }
        Some(b'{') => {
            let members = serde_json::Deserializer::from_str(json)
                .deserialize_map(Members)
                .map_err(odd)?;
            let mut attributes = BTreeMap::<String, Value>::new();
            for (key, member) in members {
                let value = decode(member.get(), depth + 1, budget)?;
                if attributes
                    .get(&key)
                    .is_some_and(|earlier| earlier.ty() != value.ty())
                {
                    return Err(unsupported("JSON that repeats a key with another type"));
                }
                attributes.insert(attribute_name(key)?, value);
            }
            Ok(Value::object(attributes))
        }
        _ => Ok(number::parse(json)?.into()),
    }
}

/// Collects an object's members, repeats included.
struct Members;

impl<'t> Visitor<'t> for Members {
    type Value = Vec<(String, &'t RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| object.next_entry().transpose()).collect()
    }
}
