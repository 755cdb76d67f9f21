//! Terraform's types, and type constraints with their optional attributes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::value::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    #[default]
    Any,
    String,
    Number,
    Bool,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<BTreeMap<String, Field>>),
}

/// One attribute of an object type.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub ty: Type,
    pub optional: bool,
    pub default: Option<Value>,
}

/// A type without its element types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    String,
    Number,
    Bool,
    List,
    Tuple,
    /// A list or a tuple.
    Sequence,
    Set,
    Map,
    Object,
    /// A map or an object.
    Mapping,
}

impl Family {
    pub fn is_sequence(self) -> bool {
        matches!(self, Self::List | Self::Tuple | Self::Sequence)
    }

    pub fn is_mapping(self) -> bool {
        matches!(self, Self::Map | Self::Object | Self::Mapping)
    }

    pub fn is_primitive(self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }
}

impl Type {
    pub fn family(&self) -> Option<Family> {
        Some(match self {
            Self::Any => return None,
            Self::String => Family::String,
            Self::Number => Family::Number,
            Self::Bool => Family::Bool,
            Self::List(_) => Family::List,
            Self::Set(_) => Family::Set,
            Self::Map(_) => Family::Map,
            Self::Tuple(_) => Family::Tuple,
            Self::Object(_) => Family::Object,
        })
    }

    /// The element type of a list, a set or a map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }
}
