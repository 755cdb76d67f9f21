//! What a fact is: a question that a guard can ask about code.

use crate::analysis::{Context, Proven};
use crate::change::{Draft, Refusal};
use crate::eval::{Cause, Value};
use crate::syntax::Node;

/// What a guard computes with.
#[derive(Clone, Debug)]
pub enum GuardValue<'a> {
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
    /// Gives `None` where the answer is unknown, as it is when an argument is of the wrong sort.
    pub ask: for<'a> fn(&mut Question<'_, 'a>) -> Option<GuardValue<'a>>,
}

/// One call of a fact in a guard.
pub struct Question<'q, 'a> {
    pub cx: &'q Context<'a>,
    pub draft: &'q mut Draft<'a>,
    /// One for each parameter.
    pub arguments: &'q [GuardValue<'a>],
    /// Set by a fact that finds the user's code to be wrong.
    pub refusal: Option<Refusal>,
}

impl<'a> Question<'_, 'a> {
    /// An argument that is a piece of the user's code.
    pub fn code(&self, position: usize) -> Option<Node<'a>> {
        self.arguments[position].node()
    }

    /// An argument that is a string.
    pub fn text(&self, position: usize) -> Option<String> {
        self.arguments[position].text()
    }
}

impl<'a> GuardValue<'a> {
    pub fn unknown() -> Self {
        Self::Value(Value::unknown(Cause::Unsupported(
            "a fact that cannot be told".to_owned(),
        )))
    }

    /// An answer whose assumptions attach to the fix, if a guard comes to depend on it.
    pub fn proven(answer: Proven<impl Into<Value>>) -> Self {
        Self::Value(answer.into_marked_value())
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

impl<T: Into<Value>> From<T> for GuardValue<'_> {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}
