//! Where a value holds the objects that are being followed, and what gives their keys.

use std::rc::Rc;

use crate::model::{Binder, Repetition};
use crate::syntax::{Kind, Node};

/// One step from a value to the values inside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Any element of a list or a tuple.
    Element,
    /// Any entry of a map.
    Entry,
    Attribute(String),
}

/// What a value holds of the objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Carrier<'a> {
    /// From the value to the objects. It is empty if the value is one of them.
    pub path: Vec<Step>,
    pub key: Key<'a>,
    /// The object literal that the first step goes into, if that is known.
    pub(super) literal: Option<Node<'a>>,
    /// The objects went into code that is not understood, and may now be anywhere in the value.
    pub(super) is_blind: bool,
}

/// What gives the key that an object has in its map.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    /// Nothing does.
    Lost,
    /// The path ends in the map itself, which has the objects under their keys and nothing else.
    Own,
    /// The value is the result of this call of `values` on the map.
    Values(Node<'a>),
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

impl Step {
    /// The step from all the instances of a block to one of them, if it has several.
    pub fn to_instance(repetition: Repetition<'_>) -> Option<Self> {
        match repetition {
            Repetition::Single => None,
            Repetition::Count(_) => Some(Self::Element),
            Repetition::ForEach(_) => Some(Self::Entry),
        }
    }
}

impl<'a> Carrier<'a> {
    fn new(path: Vec<Step>, key: Key<'a>) -> Self {
        Self {
            path,
            key,
            literal: None,
            is_blind: false,
        }
    }

    /// Objects at the end of a path, whose keys do not matter.
    pub fn keyless(path: &[Step]) -> Self {
        Self::new(path.to_vec(), Key::Lost)
    }

    /// One of the objects.
    pub fn object(key: Key<'a>) -> Self {
        Self::new(Vec::new(), key)
    }

    /// The map of the objects, at the end of a path.
    pub fn map_at(path: &[Step]) -> Self {
        Self::new([path, &[Step::Entry]].concat(), Key::Own)
    }

    pub(super) fn values_of_map(call: Node<'a>) -> Self {
        Self::new(vec![Step::Element], Key::Values(call))
    }

    pub(super) fn blind() -> Self {
        Self {
            is_blind: true,
            ..Self::keyless(&[])
        }
    }

    pub fn is_object(&self) -> bool {
        self.path.is_empty() && !self.is_blind
    }

    pub fn is_map(&self) -> bool {
        self.key == Key::Own && self.path.len() == 1
    }

    pub fn is_list(&self) -> bool {
        self.path.first() == Some(&Step::Element)
    }

    /// Whether both hold the objects in the same way, wherever they were put together.
    pub fn is_like(&self, other: &Self) -> bool {
        self.path == other.path && self.key == other.key && self.is_blind == other.is_blind
    }

    /// The same value among others, whose keys may mean something else.
    pub(super) fn without_keys(&self) -> Self {
        Self {
            key: Key::Lost,
            ..self.clone()
        }
    }

    /// The same value where the code for its key is out of scope.
    pub(super) fn detached(&self) -> Self {
        if self.key == Key::Own {
            self.clone()
        } else {
            self.without_keys()
        }
    }

    /// A collection that has this value one step inside it.
    pub(super) fn inside(&self, step: Step) -> Self {
        if self.is_blind {
            return self.clone();
        }
        Self::new([&[step], &self.path[..]].concat(), self.detached().key)
    }

    /// What one element carries, where `key` gives its key or its index. `None` for one of the objects.
    pub fn element(&self, key: Key<'a>) -> Option<Self> {
        if self.is_blind {
            return Some(self.clone());
        }
        let (first, rest) = self.path.split_first()?;
        let key = match &self.key {
            Key::Own if rest.is_empty() => key,
            // The other attributes of an object are no such maps.
            Key::Own if !matches!(first, Step::Attribute(_)) => Key::Own,
            Key::Values(call) if key != Key::Lost => Key::Position(*call, key.into()),
            _ => Key::Lost,
        };
        Some(Self::new(rest.to_vec(), key))
    }

    /// What the attribute at the first step carries.
    pub(super) fn attribute(&self) -> Self {
        Self::new(self.path[1..].to_vec(), self.key.clone())
    }

    /// Whether code is null, or is an empty literal that could not be one of the objects.
    pub fn is_vacant(&self, code: Node<'_>) -> bool {
        code.unwrapped().kind() == Kind::Null || is_nothing(code) && !self.is_object()
    }
}

/// `null`, `[]` or `{}`, which hold no attribute at all.
pub(super) fn is_nothing(code: Node<'_>) -> bool {
    let code = code.unwrapped();
    matches!(code.kind(), Kind::Null | Kind::Tuple | Kind::Object) && code.child(0).is_none()
}

/// The code for the key in a [`Key::Picked`].
pub fn picked_key(step: Node<'_>) -> Option<Node<'_>> {
    match step.kind() {
        Kind::Entry => step.child(0),
        Kind::Call => step.child(2),
        _ => step.child(1),
    }
}

/// Whether code reads this field of a loop variable.
pub fn reads_field_of<'a>(code: Node<'a>, variable: Binder<'a>, field: &str) -> bool {
    code.unwrapped().step_name().as_deref() == Some(field)
        && code
            .unwrapped()
            .target()
            .is_some_and(|target| variable.is_named_by(target))
}
