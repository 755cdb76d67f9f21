//! What a fact is: a question that a guard can ask about code.

use super::context::Context;
use crate::change::{Draft, Refusal};
use crate::eval::{Cause, Value};
use crate::syntax::Node;

/// What a guard computes with.
#[derive(Clone, Debug)]
pub enum Term<'a> {
    /// A piece of the user's code.
    Code(Node<'a>),
    /// The arguments that `_xs...` captured.
    Pieces(Vec<Node<'a>>),
    /// New code, which `eval` writes as it is.
    Written(String),
    /// May be unknown. The assumptions in its marks attach to the fix.
    Value(Value),
}

pub struct Fact {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// One line of Markdown, for the book.
    pub answer: &'static str,
    /// Gets one term for each parameter. It is unknown, and no refusal, if a term is of the wrong sort.
    pub ask: for<'a> fn(&Context<'a>, &mut Draft<'a>, &[Term<'a>]) -> Result<Term<'a>, Refusal>,
}

impl<'a> Term<'a> {
    pub fn unknown() -> Self {
        Self::Value(Value::unknown(Cause::Unsupported(
            "a fact that cannot be told".to_owned(),
        )))
    }

    /// Unknown for `None`.
    pub fn of(value: Option<impl Into<Value>>) -> Self {
        value.map_or_else(Self::unknown, |value| Self::Value(value.into()))
    }

    pub fn node(&self) -> Option<Node<'a>> {
        if let Self::Code(node) = self {
            Some(*node)
        } else {
            None
        }
    }

    /// A known string, or the value of code that is a literal string.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Value(value) => value.as_str().map(str::to_owned),
            Self::Code(node) => node.string().map(Into::into),
            Self::Pieces(_) | Self::Written(_) => None,
        }
    }
}
