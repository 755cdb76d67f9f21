//! What an operation is, and what a rule hands to it.

use super::Memo;
use super::parameter::{Parameter, ParameterKind};
use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::eval;
use crate::eval::Value;
use crate::model::{Symbol, Version};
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
    /// What it does, in a line of Markdown for the book.
    pub doc: &'static str,
    pub target: Target,
    pub parameters: &'static [Parameter],
    /// Holes that the rule leaves unfilled for the operation, such as `_item`.
    pub holes: &'static [&'static str],
    pub rewrites: Rewrites,
    /// Leaves the draft idle, and returns `Ok`, where there is nothing to do.
    pub run: for<'a> fn(&Context<'a>, &mut Draft<'a>, &Request<'_, 'a>) -> Result<(), Refusal>,
}

/// What a rule has to mind when it runs an operation.
#[derive(Clone, Copy, PartialEq)]
pub enum Rewrites {
    /// Nothing: the operation proves its own edits.
    Proved,
    /// It writes the rule's code where a value was, which may change the keys of instances.
    Values,
    /// It changes the labels of a declaration and its overrides at once, so the rule does not run on those alone.
    Labels,
    /// Its moves depend on the base. So the rule also runs on a block in an unchanged file, if the change reaches that block.
    State,
}

impl Operation {
    /// The parameter that a rule gives as `name = ...`.
    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters
            .iter()
            .find(|parameter| parameter.is_argument() && parameter.name == name)
    }

    pub fn takes(&self, kind: ParameterKind) -> bool {
        self.parameters
            .iter()
            .any(|parameter| parameter.kind == kind)
    }
}

pub struct Argument<'a> {
    pub name: String,
    /// With the rule's holes and parameters filled in.
    pub code: String,
    /// The user's code, if the argument is nothing but a hole.
    pub capture: Option<Node<'a>>,
}

impl Argument<'_> {
    fn constant(&self) -> Option<Value> {
        eval::constant(SourceFile::expression(&self.code).root()).ok()
    }

    pub fn text(&self) -> Option<String> {
        self.constant()?.as_str().map(str::to_owned)
    }

    pub fn flag(&self) -> Option<bool> {
        self.constant()?.as_bool()
    }

    pub fn number(&self) -> Option<usize> {
        self.constant()?.as_index()
    }

    pub fn version(&self) -> Option<Version> {
        Version::parse(&self.text()?)
    }

    /// The elements of a tuple, or else the argument alone, as code.
    pub fn list(&self) -> Vec<String> {
        let parsed = SourceFile::expression(&self.code);
        match parsed.root().kind() {
            Kind::Tuple => parsed
                .root()
                .children()
                .map(|element| element.text().to_owned())
                .collect(),
            _ => vec![self.code.clone()],
        }
    }
}

/// One use of an operation on one match. Each argument fits its parameter.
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

    /// The elements of an argument as code, or none if it is not given.
    pub fn list(&self, name: &str) -> Vec<String> {
        self.argument(name).map(Argument::list).unwrap_or_default()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.argument(name)?.text()
    }

    /// The value of a required parameter that takes text. The rule was checked to give one.
    pub fn required_text(&self, name: &str) -> String {
        self.text(name).unwrap_or_default()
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
