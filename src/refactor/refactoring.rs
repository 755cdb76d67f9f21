//! The refactorings that a user asks for by address.

use super::operations::addresses::{merge, move_into, rekey, rename};
use crate::analysis::Context;
use crate::change::{Draft, Refusal};
use crate::model::Symbol;

/// Each holds the arguments as the user wrote them.
#[derive(Clone, Copy)]
pub enum Refactoring<'t> {
    /// `to` is an address, or only its last part.
    Rename {
        to: &'t str,
    },
    /// The key sees `item`, and `index` or `key`.
    Rekey {
        key: &'t str,
    },
    Merge {
        into: &'t str,
    },
    /// `source` is the folder of a new module.
    Move {
        to: &'t str,
        source: Option<&'t str>,
    },
}

impl Refactoring<'_> {
    /// The name of its command.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rename { .. } => "rename",
            Self::Rekey { .. } => "rekey",
            Self::Merge { .. } => "merge",
            Self::Move { .. } => "move",
        }
    }

    /// Edits a draft for some declarations of the context's module. There must be at least one.
    pub fn run<'a>(
        self,
        cx: &Context<'a>,
        draft: &mut Draft<'a>,
        symbols: &[Symbol<'a>],
    ) -> Result<(), Refusal> {
        match self {
            Self::Rename { to } => rename::command(cx, draft, symbols[0], to),
            Self::Rekey { key } => rekey::command(cx, draft, symbols, key),
            Self::Merge { into } => merge::command(cx, draft, symbols, into),
            Self::Move { to, source } => move_into::command(cx, draft, symbols, to, source),
        }
    }
}
