//! A value that cannot be told, with the reason and whatever is known of its type.

use std::sync::Arc;

use super::Term;
use super::marks::Marks;
use super::types::{Family, Type};
use super::value::Value;

/// Why a value is unknown. When two meet, the later variant wins, since it is the harder to lift.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// An input that nothing here gives, such as `var.zones`.
    NoValue(String),
    /// `terraform.workspace`, while no workspace is named.
    Workspace,
    /// Known when Terraform plans, but not from these files: a data source, or a file outside the workspace.
    Outside(String),
    /// A function or a construct that is not computed here, or code that cannot be read.
    Unsupported(String),
    /// One of the evaluator's limits was reached.
    Limit(String),
    /// A file that does not parse may set it, at this place.
    Unreadable(String),
    /// Known only after apply, such as `random_pet.a.id`.
    Apply(String),
}

#[derive(Clone, Debug)]
pub struct Unknown {
    pub cause: Cause,
    /// `Any` where the exact type is not known either.
    pub ty: Type,
    /// May be known where the type is not: a `for` in brackets gives a tuple of some length.
    pub family: Option<Family>,
    /// Set on an instance of a resource or a module, whose attributes [`Scope`](super::Scope) works out on demand.
    pub instance: Option<usize>,
    /// What it stands for, where the scope keeps track of that.
    pub term: Option<Arc<Term>>,
}

impl Cause {
    /// The cause for a result that needs only the type of an unknown. Terraform has the provider's
    /// schema, so for it that result does not wait for apply.
    pub(super) fn for_type(&self) -> Self {
        match self {
            Self::Apply(subject) => Self::Unsupported(format!("the type of {subject}")),
            other => other.clone(),
        }
    }
}

/// What is known of a value's type. `Any` stands for a part that is not known.
#[derive(Clone, Debug, Default)]
pub(super) struct Shape {
    pub ty: Type,
    pub family: Option<Family>,
}

impl Shape {
    pub fn of(value: &Value) -> Self {
        Self {
            ty: value.ty(),
            family: value.family(),
        }
    }

    /// What holds for whichever of the shapes is picked, with no conversion.
    pub fn common(shapes: impl IntoIterator<Item = Self>) -> Self {
        let either = |a: Self, b: Self| Self {
            family: a.family.zip(b.family).and_then(|(a, b)| a.join(b)),
            ty: if a.ty == b.ty { a.ty } else { Type::Any },
        };
        shapes.into_iter().reduce(either).unwrap_or_default()
    }

    pub fn unknown(self, cause: Cause) -> Value {
        Unknown {
            cause,
            ty: self.ty,
            family: self.family,
            instance: None,
            term: None,
        }
        .into()
    }
}

impl From<Type> for Shape {
    fn from(ty: Type) -> Self {
        Self {
            family: ty.family(),
            ty,
        }
    }
}

impl From<Family> for Shape {
    fn from(family: Family) -> Self {
        let ty = match family {
            Family::String => Type::String,
            Family::Number => Type::Number,
            Family::Bool => Type::Bool,
            Family::List => Type::list(Type::Any),
            Family::Set => Type::set(Type::Any),
            Family::Map => Type::map(Type::Any),
            Family::Tuple | Family::Sequence | Family::Object | Family::Mapping => Type::Any,
        };
        Self {
            ty,
            family: Some(family),
        }
    }
}

/// The causes and marks of everything that feeds one result.
#[derive(Default)]
pub(super) struct Inputs {
    pub cause: Option<Cause>,
    pub marks: Marks,
}

impl Inputs {
    pub fn of<'v>(values: impl IntoIterator<Item = &'v Value>) -> Self {
        let mut inputs = Self::default();
        values.into_iter().for_each(|value| inputs.add(value));
        inputs
    }

    pub fn add(&mut self, value: &Value) {
        self.marks.add(&value.all_marks());
        if let Some(cause) = value.cause() {
            self.add_cause(cause);
        }
    }

    pub fn add_cause(&mut self, cause: &Cause) {
        if self.cause.as_ref() < Some(cause) {
            self.cause = Some(cause.clone());
        }
    }

    /// An unknown that rests on these inputs and on `cause`.
    pub fn unknown(&self, cause: Cause, shape: impl Into<Shape>) -> Value {
        let cause = self
            .cause
            .clone()
            .filter(|own| *own > cause)
            .unwrap_or(cause);
        shape.into().unknown(cause).marked(&self.marks)
    }

    /// The result, if one of the inputs is unknown.
    pub fn blocked(&self, shape: impl Into<Shape>) -> Option<Value> {
        Some(
            shape
                .into()
                .unknown(self.cause.clone()?)
                .marked(&self.marks),
        )
    }
}
