//! The parameters of an operation, and the check of what a rule gives them.

use super::Argument;
use crate::change::or_list;
use crate::syntax::quote;

pub struct Parameter {
    pub name: &'static str,
    pub kind: ParameterKind,
    pub need: Need,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Required,
    Optional,
    /// At least one of the parameters with this need must be given.
    OneOf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParameterKind {
    /// A constant string.
    Text,
    Flag,
    Number,
    Version,
    /// One of these strings, or a list of them.
    Words(&'static [&'static str]),
    /// Any expression, which is written as it is.
    Code,
    /// A piece of the user's code.
    Hole,
    /// The label of the operation's block.
    Label,
    /// A nested block, whose items are written as they are.
    Body,
    /// Stands for arguments of any name, which take code.
    AnyName,
}

impl Parameter {
    pub const fn required(name: &'static str, kind: ParameterKind) -> Self {
        Self {
            name,
            kind,
            need: Need::Required,
        }
    }

    pub const fn optional(name: &'static str, kind: ParameterKind) -> Self {
        Self {
            name,
            kind,
            need: Need::Optional,
        }
    }

    pub const fn one_of(name: &'static str, kind: ParameterKind) -> Self {
        Self {
            name,
            kind,
            need: Need::OneOf,
        }
    }

    /// Whether a rule gives it as `name = ...`.
    pub fn is_argument(&self) -> bool {
        !matches!(
            self.kind,
            ParameterKind::Label | ParameterKind::Body | ParameterKind::AnyName
        )
    }

    /// Checks an argument whose holes are filled in. The error completes a sentence that starts with its name.
    pub fn check(&self, argument: &Argument<'_>) -> Result<(), String> {
        let fits = match self.kind {
            ParameterKind::Text => argument.text().is_some(),
            ParameterKind::Flag => argument.flag().is_some(),
            ParameterKind::Number => argument.number().is_some(),
            ParameterKind::Version => argument.version().is_some(),
            ParameterKind::Words(known) => argument
                .list()
                .iter()
                .all(|word| known.contains(&word.trim_matches('"'))),
            ParameterKind::Hole => argument.capture.is_some(),
            ParameterKind::Code
            | ParameterKind::Label
            | ParameterKind::Body
            | ParameterKind::AnyName => true,
        };
        if fits {
            Ok(())
        } else {
            Err(format!("`{}` takes {}", self.name, self.kind.describe()))
        }
    }
}

impl ParameterKind {
    /// What it takes, for messages and the book.
    pub fn describe(self) -> String {
        let text = match self {
            Self::Text => "a constant string",
            Self::Flag => "`true` or `false`",
            Self::Number => "a whole number",
            Self::Version => "a version in quotes",
            Self::Words(known) => {
                return format!(
                    "a list of {}",
                    or_list(known.iter().map(|word| quote(word)))
                );
            }
            Self::Code | Self::AnyName => "code",
            Self::Hole => "a hole",
            Self::Label => "the block's label",
            Self::Body => "a block",
        };
        text.to_owned()
    }
}
