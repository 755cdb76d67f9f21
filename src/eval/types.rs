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

/// A default is a constant, so it equals itself. `Arc` then skips comparing a type that is shared.
impl Eq for Type {}
impl Eq for Field {}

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

    /// The narrowest family that holds both.
    pub(super) fn join(self, other: Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self),
            _ if self.is_sequence() && other.is_sequence() => Some(Self::Sequence),
            _ if self.is_mapping() && other.is_mapping() => Some(Self::Mapping),
            _ => None,
        }
    }

    /// Such as "a string", for messages.
    pub fn noun(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Number => "a number",
            Self::Bool => "a bool",
            Self::List | Self::Sequence => "a list",
            Self::Tuple => "a tuple",
            Self::Set => "a set",
            Self::Map | Self::Mapping => "a map",
            Self::Object => "an object",
        }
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

    pub fn list(element: Type) -> Self {
        Self::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Self {
        Self::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Self {
        Self::Map(Arc::new(element))
    }

    /// An object type whose attributes are all required.
    pub fn object(attributes: impl IntoIterator<Item = (String, Type)>) -> Self {
        let field = |(name, ty)| {
            (
                name,
                Field {
                    ty,
                    optional: false,
                    default: None,
                },
            )
        };
        Self::Object(Arc::new(attributes.into_iter().map(field).collect()))
    }

    /// The types directly inside this one.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Type> {
        let elements = if let Self::Tuple(elements) = self {
            &elements[..]
        } else {
            &[]
        };
        let fields = if let Self::Object(fields) = self {
            Some(fields)
        } else {
            None
        };
        let attributes = fields
            .into_iter()
            .flat_map(|fields| fields.values().map(|field| &field.ty));
        self.element().into_iter().chain(elements).chain(attributes)
    }

    pub fn has_any(&self) -> bool {
        match self {
            Self::Any => true,
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.has_any(),
            Self::Tuple(elements) => elements.iter().any(Self::has_any),
            Self::Object(fields) => fields.values().any(|field| field.ty.has_any()),
            Self::String | Self::Number | Self::Bool => false,
        }
    }

    fn has_optional(&self) -> bool {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.has_optional(),
            Self::Tuple(elements) => elements.iter().any(Self::has_optional),
            Self::Object(fields) => fields
                .values()
                .any(|field| field.optional || field.ty.has_optional()),
            Self::Any | Self::String | Self::Number | Self::Bool => false,
        }
    }

    /// The type of a value that meets this constraint, in which no attribute is optional.
    pub fn without_optional(&self) -> Self {
        match self {
            _ if !self.has_optional() => self.clone(),
            Self::List(element) => Self::list(element.without_optional()),
            Self::Set(element) => Self::set(element.without_optional()),
            Self::Map(element) => Self::map(element.without_optional()),
            Self::Tuple(elements) => {
                Self::Tuple(elements.iter().map(Self::without_optional).collect())
            }
            Self::Object(fields) => Self::object(
                fields
                    .iter()
                    .map(|(name, field)| (name.clone(), field.ty.without_optional())),
            ),
            _ => self.clone(),
        }
    }

    /// The element type of a list, a set or a map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }
}
