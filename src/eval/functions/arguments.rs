//! The kinds of parameter, and typed access to a call's arguments.

use std::collections::BTreeMap;

use bigdecimal::{BigDecimal, ToPrimitive};
use unicode_normalization::is_nfc;

use crate::eval::access::noun;
use crate::eval::value::{Computed, Stop, invalid, unsupported};
use crate::eval::{Budget, Data, Scope, Type, Value, convert};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parameter {
    Text,
    Number,
    Texts,
    Bools,
    List,
    Set,
    /// Anything but null.
    Present,
    Nullable,
}

impl Parameter {
    pub fn accept(self, value: &Value) -> Computed {
        if value.is_null() && self != Self::Nullable {
            return Err(invalid("an argument is null"));
        }
        let ty = match self {
            Self::Text => Type::String,
            Self::Number => Type::Number,
            Self::Texts => Type::list(Type::String),
            Self::Bools => Type::list(Type::Bool),
            Self::List => Type::list(Type::Any),
            Self::Set => Type::set(Type::Any),
            Self::Present | Self::Nullable => Type::Any,
        };
        Ok(convert(value, &ty)?)
    }
}

/// Arguments that fit a function's parameters. Reading an unknown one stops the call with its cause.
pub(super) struct Arguments<'c, 'a> {
    pub values: &'c [Value],
    pub scope: &'c dyn Scope<'a>,
}

impl<'c> Arguments<'c, '_> {
    pub fn budget(&self) -> &'c Budget {
        self.scope.budget()
    }

    pub fn text(&self, position: usize) -> Computed<&'c str> {
        text(&self.values[position])
    }

    pub fn texts(&self, position: usize) -> Computed<Vec<&'c str>> {
        self.items(position)?.iter().map(text).collect()
    }

    pub fn number(&self, position: usize) -> Computed<&'c BigDecimal> {
        let value = &self.values[position];
        value.as_number().ok_or_else(|| unusable(value, "a number"))
    }

    pub fn integer(&self, position: usize) -> Computed<i64> {
        let number = self.number(position)?;
        number
            .to_i64()
            .filter(|_| number.is_integer())
            .ok_or_else(|| invalid("a whole number is required"))
    }

    pub fn count(&self, position: usize) -> Computed<usize> {
        usize::try_from(self.integer(position)?).map_err(|_| invalid("a number is negative"))
    }

    pub fn items(&self, position: usize) -> Computed<&'c [Value]> {
        items(&self.values[position])
    }

    pub fn entries(&self, position: usize) -> Computed<&'c BTreeMap<String, Value>> {
        let value = &self.values[position];
        value.entries().ok_or_else(|| unusable(value, "a map"))
    }
}

/// Why a value cannot be read as `wanted`: it is unknown, or it is something else.
pub(super) fn unusable(value: &Value, wanted: &str) -> Stop {
    match value.as_unknown() {
        Some(unknown) => unknown.cause.clone().into(),
        None => invalid(format!(
            "{wanted} is required, but {} was found",
            noun(value)
        )),
    }
}

pub(super) fn text(value: &Value) -> Computed<&str> {
    value.as_str().ok_or_else(|| unusable(value, "a string"))
}

pub(super) fn items(value: &Value) -> Computed<&[Value]> {
    value.items().ok_or_else(|| unusable(value, "a list"))
}

/// The elements of a list or a tuple, where a set will not do.
pub(super) fn sequence(value: &Value) -> Computed<&[Value]> {
    match &value.data {
        Data::Tuple(items) | Data::List(_, items) => Ok(items),
        _ => Err(unusable(value, "a list")),
    }
}

/// The element type of a list, a set or a map, and `Any` for other values.
pub(super) fn element_type(value: &Value) -> Type {
    match &value.data {
        Data::Tuple(_) | Data::Object(_) => Type::Any,
        _ => value.ty().element().cloned().unwrap_or_default(),
    }
}

pub(super) fn list(element: Type, items: impl IntoIterator<Item = Value>) -> Value {
    Data::List(element, items.into_iter().collect()).into()
}

pub(super) fn string_list<'t>(texts: impl IntoIterator<Item = &'t str>) -> Value {
    list(Type::String, texts.into_iter().map(Value::from))
}

pub(super) fn string(text: impl AsRef<str>) -> Computed {
    Ok(text.as_ref().into())
}

/// A key from a decoded document. Terraform composes keys, and which of two that then clash wins is chance.
pub(super) fn attribute_name(key: String) -> Computed<String> {
    if is_nfc(&key) {
        Ok(key)
    } else {
        Err(unsupported("a key that is not in Unicode's composed form"))
    }
}
