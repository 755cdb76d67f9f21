//! What an operation is, and what a rule hands to it.

use super::Memo;
use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::eval;
use crate::model::Symbol;
use crate::syntax::{Kind, Node, SourceFile};

/// What a rule must match for an operation to apply. A mismatch is an error when the codemod loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A block, or a local.
    Block,
    Expression,
    /// The root of a file, which may not parse: `inside = "file"`.
    File,
}

pub struct Operation {
    pub name: &'static str,
    pub target: Target,
    pub required: &'static [&'static str],
    /// `*` allows arguments of any name, `body` a nested block, and `label` a label.
    pub optional: &'static [&'static str],
    /// Holes that the rule leaves unfilled for the operation, such as `_item`.
    pub holes: &'static [&'static str],
    /// Leaves the draft idle, and returns `Ok`, where there is nothing to do.
    pub run: for<'a> fn(&Context<'a>, &mut Draft<'a>, &Request<'_, 'a>) -> Result<(), Refusal>,
}

pub struct Argument<'a> {
    pub name: String,
    /// With the rule's holes and parameters filled in.
    pub code: String,
    /// The user's code, if the argument is nothing but a hole.
    pub capture: Option<Node<'a>>,
}

/// One use of an operation on one match.
pub struct Request<'r, 'a> {
    pub target: Node<'a>,
    pub label: Option<String>,
    pub arguments: Vec<Argument<'a>>,
    /// The items of the nested `body` block, filled in.
    pub body: Option<String>,
    /// Whether the same rule would act on another block, in any module, for changes that take several.
    pub also_matches: &'r dyn Fn(Node<'a>) -> bool,
    pub memo: &'r Memo<'a>,
}

impl<'a> Request<'_, 'a> {
    pub fn argument(&self, name: &str) -> Option<&Argument<'a>> {
        self.arguments.iter().find(|argument| argument.name == name)
    }

    pub fn code(&self, name: &str) -> Option<&str> {
        self.argument(name).map(|argument| argument.code.as_str())
    }

    /// The elements of an argument that is a tuple, or else the argument alone, as code.
    pub fn list(&self, name: &str) -> Vec<String> {
        let Some(parsed) = self.code(name).map(SourceFile::expression) else {
            return Vec::new();
        };
        match parsed.root().kind() {
            Kind::Tuple => parsed
                .root()
                .children()
                .map(|element| element.text().to_owned())
                .collect(),
            _ => vec![parsed.text().to_owned()],
        }
    }

    /// An argument that must be a constant string, if it is given.
    pub fn text(&self, name: &str) -> Result<Option<String>, Refusal> {
        let Some(code) = self.code(name) else {
            return Ok(None);
        };
        let value = eval::constant(SourceFile::expression(code).root()).ok();
        let reason = || format!("the codemod's `{name}` is not a constant string");
        let text = value.and_then(|value| value.as_str().map(str::to_owned));
        text.map(Some).ok_or_else(|| {
            Refusal::new(RefusalCode::InvalidResult, reason(), "correct the codemod")
        })
    }

    /// What the matched block or local declares.
    pub fn symbol(&self) -> Result<Symbol<'a>, Refusal> {
        Symbol::declared_by(self.target).ok_or_else(|| {
            let reason = "this operation needs a block that declares a name";
            Refusal::new(
                RefusalCode::InvalidResult,
                reason,
                "correct the codemod's `inside`",
            )
        })
    }
}
