//! Values, any part of which may be unknown.

use std::collections::BTreeMap;
use std::sync::Arc;

use bigdecimal::{BigDecimal, ToPrimitive};
use unicode_normalization::UnicodeNormalization;

use super::marks::Marks;
use super::types::{Family, Field, Type};
use super::unknown::{Cause, Unknown};

pub type Items = Arc<[Value]>;
pub type Entries = Arc<BTreeMap<String, Value>>;

/// Terraform would certainly fail here. The message never holds a value.
#[derive(Clone, Debug)]
pub struct Invalid(pub String);

pub type EvalResult = Result<Value, Invalid>;

/// Why a computation ended without a value.
#[derive(Debug)]
pub(super) enum Stop {
    Invalid(Invalid),
    Unknown(Cause),
}

pub(super) type Computed<T = Value> = Result<T, Stop>;

impl From<Invalid> for Stop {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid)
    }
}

impl From<Cause> for Stop {
    fn from(cause: Cause) -> Self {
        Self::Unknown(cause)
    }
}

impl Stop {
    /// An error stays one, and anything else becomes the value that `unknown` makes of its cause.
    pub fn or_unknown(self, unknown: impl FnOnce(Cause) -> Value) -> EvalResult {
        match self {
            Self::Invalid(invalid) => Err(invalid),
            Self::Unknown(cause) => Ok(unknown(cause)),
        }
    }
}

pub(super) fn invalid(message: impl Into<String>) -> Stop {
    Stop::Invalid(Invalid(message.into()))
}

pub(super) fn unsupported(what: impl Into<String>) -> Stop {
    Stop::Unknown(Cause::Unsupported(what.into()))
}

#[derive(Clone, Debug)]
pub struct Value {
    pub data: Data,
    pub marks: Marks,
}

/// The `Type` of a list, a set or a map is that of its elements.
#[derive(Clone, Debug)]
pub enum Data {
    Unknown(Arc<Unknown>),
    Null(Type),
    Bool(bool),
    Number(Arc<BigDecimal>),
    /// In Unicode's composed form, as Terraform keeps it.
    String(Arc<str>),
    Tuple(Items),
    List(Type, Items),
    /// In Terraform's order, without repeats. A set whose order cannot be told is `Unknown` instead.
    Set(Type, Items),
    Object(Entries),
    Map(Type, Entries),
}

impl Value {
    pub fn null() -> Self {
        Data::Null(Type::Any).into()
    }

    pub fn unknown(cause: Cause) -> Self {
        Self::unknown_of(cause, Type::Any)
    }

    pub fn unknown_of(cause: Cause, ty: Type) -> Self {
        Unknown {
            cause,
            family: ty.family(),
            ty,
            instance: None,
            term: None,
        }
        .into()
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        Data::Tuple(items.into_iter().collect()).into()
    }

    pub fn object(entries: impl IntoIterator<Item = (String, Value)>) -> Self {
        Data::Object(Arc::new(entries.into_iter().collect())).into()
    }

    pub fn marked(mut self, marks: &Marks) -> Self {
        self.marks.add(marks);
        self
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    pub fn as_unknown(&self) -> Option<&Unknown> {
        if let Data::Unknown(unknown) = &self.data {
            Some(unknown)
        } else {
            None
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data {
            Some(value)
        } else {
            None
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Data::String(text) = &self.data {
            Some(text)
        } else {
            None
        }
    }

    /// A whole number that is not negative.
    pub fn as_index(&self) -> Option<usize> {
        match &self.data {
            Data::Number(number) if number.is_integer() => number.to_usize(),
            _ => None,
        }
    }

    /// What a known string, number or bool converts to as a string.
    pub fn to_text(&self) -> Option<String> {
        match &self.data {
            Data::String(text) => Some(text.to_string()),
            Data::Bool(value) => Some(value.to_string()),
            Data::Number(number) => Some(number.normalized().to_plain_string()),
            _ => None,
        }
    }

    /// The elements of a tuple, a list or a set, without the collection's own marks.
    pub fn items(&self) -> Option<&[Value]> {
        match &self.data {
            Data::Tuple(items) | Data::List(_, items) | Data::Set(_, items) => Some(items),
            _ => None,
        }
    }

    /// The entries of an object or a map, without the collection's own marks.
    pub fn entries(&self) -> Option<&BTreeMap<String, Value>> {
        match &self.data {
            Data::Object(entries) | Data::Map(_, entries) => Some(entries),
            _ => None,
        }
    }

    /// The keys of a known map, or the attributes of an object whose type is known.
    pub fn keys(&self) -> Option<Vec<String>> {
        match (self.entries(), self.ty()) {
            (Some(entries), _) => Some(entries.keys().cloned().collect()),
            (None, Type::Object(fields)) => Some(fields.keys().cloned().collect()),
            (None, _) => None,
        }
    }

    /// Whether `key` is one of the [`keys`](Self::keys), if those are known.
    pub fn has_key(&self, key: &str) -> Option<bool> {
        match self.entries() {
            Some(entries) => Some(entries.contains_key(key)),
            None => Some(self.keys()?.iter().any(|own| own == key)),
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Value> {
        self.items()
            .into_iter()
            .flatten()
            .chain(self.entries().into_iter().flat_map(BTreeMap::values))
    }

    /// The same collection with other elements. Any other value stays as it is.
    pub fn with_parts(&self, mut change: impl FnMut(&Value) -> Value) -> Self {
        let data = match &self.data {
            Data::Tuple(items) => Data::Tuple(items.iter().map(change).collect()),
            Data::List(ty, items) => Data::List(ty.clone(), items.iter().map(change).collect()),
            Data::Set(ty, items) => Data::Set(ty.clone(), items.iter().map(change).collect()),
            Data::Object(entries) | Data::Map(_, entries) => {
                let entries = Arc::new(
                    entries
                        .iter()
                        .map(|(key, entry)| (key.clone(), change(entry)))
                        .collect(),
                );
                match &self.data {
                    Data::Map(ty, _) => Data::Map(ty.clone(), entries),
                    _ => Data::Object(entries),
                }
            }
            other => other.clone(),
        };
        Self {
            data,
            marks: self.marks.clone(),
        }
    }

    /// Each key of a known collection with its element, as a loop sees them.
    pub fn elements(&self) -> Option<Vec<(Value, Value)>> {
        let marked = |value: &Value| value.clone().marked(&self.marks);
        let mut elements = Vec::new();
        if let Some(entries) = self.entries() {
            for (key, value) in entries {
                elements.push((marked(&key.as_str().into()), marked(value)));
            }
            return Some(elements);
        }
        let is_set = self.family() == Some(Family::Set);
        for (index, item) in self.items()?.iter().enumerate() {
            let key = if is_set { marked(item) } else { index.into() };
            elements.push((key, marked(item)));
        }
        Some(elements)
    }

    /// The hardest reason why this value or a part of it is unknown.
    pub fn cause(&self) -> Option<&Cause> {
        self.as_unknown()
            .map(|unknown| &unknown.cause)
            .or_else(|| self.parts().filter_map(Self::cause).max())
    }

    /// Why the type of this value, or of a part of it, cannot be told.
    pub(super) fn type_cause(&self) -> Option<&Cause> {
        match self.as_unknown() {
            Some(unknown) => unknown.ty.has_any().then_some(&unknown.cause),
            None => self.parts().filter_map(Self::type_cause).max(),
        }
    }

    pub(super) fn instance(&self) -> Option<usize> {
        self.as_unknown()?.instance
    }

    pub(super) fn as_number(&self) -> Option<&BigDecimal> {
        if let Data::Number(number) = &self.data {
            Some(number)
        } else {
            None
        }
    }

    /// The marks on this value and on all its parts.
    pub fn all_marks(&self) -> Marks {
        let mut marks = self.marks.clone();
        self.parts()
            .for_each(|part| marks.add_of_part(&part.all_marks()));
        marks
    }

    /// Whether it is, or has in it, a whole instance of a block.
    pub fn holds_instance(&self) -> bool {
        self.as_unknown()
            .is_some_and(|unknown| unknown.instance.is_some())
            || self.parts().any(Value::holds_instance)
    }

    pub fn ty(&self) -> Type {
        match &self.data {
            Data::Unknown(unknown) => unknown.ty.clone(),
            Data::Null(ty) => ty.clone(),
            Data::Bool(_) => Type::Bool,
            Data::Number(_) => Type::Number,
            Data::String(_) => Type::String,
            Data::Tuple(items) => Type::Tuple(items.iter().map(Self::ty).collect()),
            Data::List(element, _) => Type::List(Arc::new(element.clone())),
            Data::Set(element, _) => Type::Set(Arc::new(element.clone())),
            Data::Map(element, _) => Type::Map(Arc::new(element.clone())),
            Data::Object(entries) => {
                let field = |value: &Value| Field {
                    ty: value.ty(),
                    optional: false,
                    default: None,
                };
                Type::Object(Arc::new(
                    entries
                        .iter()
                        .map(|(name, value)| (name.clone(), field(value)))
                        .collect(),
                ))
            }
        }
    }

    pub fn family(&self) -> Option<Family> {
        match &self.data {
            Data::Unknown(unknown) => unknown.family,
            Data::Tuple(_) => Some(Family::Tuple),
            Data::Object(_) => Some(Family::Object),
            _ => self.ty().family(),
        }
    }
}

/// The same known data of the same type, whatever the marks. An unknown equals nothing.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::Null(_), Data::Null(_)) => true,
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Number(a), Data::Number(b)) => a == b,
            (Data::String(a), Data::String(b)) => a == b,
            (Data::Tuple(a), Data::Tuple(b)) => a == b,
            (Data::Object(a), Data::Object(b)) => a == b,
            (Data::List(s, a), Data::List(t, b)) | (Data::Set(s, a), Data::Set(t, b)) => {
                s == t && a == b
            }
            (Data::Map(s, a), Data::Map(t, b)) => s == t && a == b,
            _ => false,
        }
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self {
            data,
            marks: Marks::default(),
        }
    }
}

impl From<Unknown> for Value {
    fn from(unknown: Unknown) -> Self {
        Data::Unknown(Arc::new(unknown)).into()
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Data::Bool(value).into()
    }
}

impl From<BigDecimal> for Value {
    fn from(number: BigDecimal) -> Self {
        Data::Number(Arc::new(number)).into()
    }
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        Data::Number(Arc::new(BigDecimal::from(number as u64))).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Data::String(if text.is_ascii() {
            text.into()
        } else {
            text.nfc().collect::<String>().into()
        })
        .into()
    }
}
