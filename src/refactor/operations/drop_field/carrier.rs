//! Where a value holds the map's entries, and how their keys can be written.

use std::rc::Rc;

use crate::refactor::facts::nested_maps::Level;
use crate::syntax::{Kind, Node};

/// What an expression holds of the map.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Carrier<'a> {
    /// Entries under their own keys, and nothing else.
    Map,
    Entry(Key<'a>),
    /// The result of this call of `values` on the map.
    Values(Node<'a>),
    /// A list, some of whose elements carry entries.
    List(Rc<Self>),
    /// The same for a map whose keys tell nothing.
    Mapping(Rc<Self>),
    /// An object, one attribute of which carries entries.
    Attribute(String, Rc<Self>),
}

/// The code that gives an entry's key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    /// There is none, so the field must not be read.
    Lost,
    /// `.key` of this variable, which is `each` or the iterator of a `dynamic` block.
    Iterator(Node<'a>),
    /// The first variable of this `for`, which may have yet to get one.
    Loop(Node<'a>),
    /// The key in this index, attribute, `lookup`, `element` or entry of a literal.
    Picked(Node<'a>),
    /// The key at a position in the result of this call of `values`.
    Position(Node<'a>, Rc<Self>),
    /// Another variable of the module, to which its caller passes the key.
    Variable(&'a str),
}

impl<'a> Carrier<'a> {
    pub const KEYLESS: Self = Self::Entry(Key::Lost);

    /// A value with the map at the end of a way.
    pub fn around(way: &[Level]) -> Self {
        way.iter()
            .rev()
            .fold(Self::Map, |inner, level| match level {
                Level::Attribute(name) => Self::attribute(name, &inner),
                Level::Values => Self::mapping(&inner),
                Level::Elements => Self::list(&inner),
            })
    }

    pub fn list(element: &Self) -> Self {
        Self::List(element.detached().into())
    }

    pub fn mapping(element: &Self) -> Self {
        Self::Mapping(element.detached().into())
    }

    pub fn attribute(name: &str, value: &Self) -> Self {
        Self::Attribute(name.to_owned(), value.detached().into())
    }

    /// The same value where the code for its key is out of scope.
    pub fn detached(&self) -> Self {
        match self {
            Self::Entry(_) => Self::KEYLESS,
            Self::Values(_) => Self::List(Self::KEYLESS.into()),
            _ => self.clone(),
        }
    }

    /// The same value among others of which nothing is proved.
    pub fn mixed(&self) -> Self {
        match self {
            Self::Map => Self::Mapping(Self::KEYLESS.into()),
            Self::Entry(_) | Self::Values(_) => self.detached(),
            Self::List(inner) => Self::List(inner.mixed().into()),
            Self::Mapping(inner) => Self::Mapping(inner.mixed().into()),
            Self::Attribute(name, inner) => Self::Attribute(name.clone(), inner.mixed().into()),
        }
    }

    /// What one element carries, where `key` gives its key or its index. `None` for an entry.
    pub fn element(&self, key: Key<'a>) -> Option<Self> {
        Some(match self {
            Self::Entry(_) => return None,
            Self::Map => Self::Entry(key),
            Self::Values(_) if key == Key::Lost => Self::KEYLESS,
            Self::Values(call) => Self::Entry(Key::Position(*call, key.into())),
            Self::List(inner) | Self::Mapping(inner) => Self::clone(inner),
            Self::Attribute(_, inner) => inner.mixed(),
        })
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::Values(_) | Self::List(_))
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::List(inner) | Self::Mapping(inner) | Self::Attribute(_, inner) => {
                1 + inner.depth()
            }
            _ => 0,
        }
    }
}

/// The code for the key in a [`Key::Picked`].
pub fn picked_key(step: Node<'_>) -> Option<Node<'_>> {
    match step.kind() {
        Kind::Entry => step.child(0),
        Kind::Call => step.child(2),
        _ => step.child(1),
    }
}
