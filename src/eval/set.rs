//! Builds sets in the order that Terraform walks them.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, Zero};

use super::types::Type;
use super::unknown::{Cause, Inputs};
use super::value::{Data, Value};

/// An unknown element may equal another, so it makes the whole set unknown. The marks of all the
/// elements go on the set, as in Terraform.
pub(super) fn build(element: Type, mut items: Vec<Value>) -> Value {
    let inputs = Inputs::of(&items);
    if let Some(unknown) = inputs.blocked(Type::set(element.clone())) {
        return unknown;
    }
    if element.family().is_none_or(|family| family.is_primitive()) {
        items.sort_by(compare_primitives);
    } else if items.len() > 1 {
        let keyed: Option<Vec<(String, Value)>> = items
            .into_iter()
            .map(|item| Some((sort_key(&item)?, item)))
            .collect();
        let Some(mut keyed) = keyed else {
            return inputs.unknown(
                Cause::Unsupported("the order of this set".to_owned()),
                Type::set(element),
            );
        };
        keyed.sort_by(|a, b| (a.1.is_null(), &a.0).cmp(&(b.1.is_null(), &b.0)));
        items = keyed.into_iter().map(|(_, item)| item).collect();
    }
    items.dedup();
    Value::from(Data::Set(element, items.into())).marked(&inputs.marks)
}

fn compare_primitives(a: &Value, b: &Value) -> Ordering {
    match (&a.data, &b.data) {
        (Data::String(a), Data::String(b)) => a.cmp(b),
        (Data::Number(a), Data::Number(b)) => a.cmp(b),
        (Data::Bool(a), Data::Bool(b)) => a.cmp(b),
        _ => a.is_null().cmp(&b.is_null()),
    }
}

/// Terraform sorts compound elements by the text that it hashes them by.
fn sort_key(value: &Value) -> Option<String> {
    let mut key = String::new();
    write_key(value, &mut key).map(|()| key)
}

fn write_key(value: &Value, key: &mut String) -> Option<()> {
    match &value.data {
        Data::Unknown(_) => return None,
        Data::Null(_) => key.push('~'),
        Data::Bool(value) => key.push(if *value { 'T' } else { 'F' }),
        Data::Number(number) => {
            key.push_str(&value.to_text().filter(|_| is_hashed_in_full(number))?)
        }
        Data::String(text) => write_quoted(text, key)?,
        Data::Map(_, entries) => {
            key.push('{');
            for (name, entry) in entries.iter() {
                write_quoted(name, key)?;
                key.push(':');
                write_key(entry, key)?;
                key.push(';');
            }
            key.push('}');
        }
        Data::List(..) | Data::Set(..) | Data::Tuple(_) | Data::Object(_) => {
            let is_collection = matches!(value.data, Data::List(..) | Data::Set(..));
            key.push(if is_collection { '[' } else { '<' });
            for part in value.parts() {
                write_key(part, key)?;
                key.push(';');
            }
            key.push(if is_collection { ']' } else { '>' });
        }
    }
    Some(())
}

/// The hash keeps ten digits, and gives large and small numbers an exponent.
fn is_hashed_in_full(number: &BigDecimal) -> bool {
    number.is_zero()
        || (number.normalized().digits() <= 10 && (-4..10).contains(&number.order_of_magnitude()))
}

fn write_quoted(text: &str, key: &mut String) -> Option<()> {
    key.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => key.extend(character.escape_default()),
            ' '..='~' => key.push(character),
            _ if character.is_alphanumeric() => key.push(character),
            _ => return None,
        }
    }
    key.push('"');
    Some(())
}
