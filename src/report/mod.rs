//! Turns results into text, patches and JSON, as pure functions. It analyses nothing.

pub mod comparison;
mod excerpt;
mod fingerprint;
pub mod formats;
pub mod json;
mod markdown;
pub mod migration;
pub mod patch;
pub mod plan;
pub mod reference;
pub mod review;
pub mod text;

/// The codemod whose findings mean that a plan would destroy something.
const MISSING_MOVES: &str = "missing-moves";

/// Whether text carries terminal colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Palette {
    Plain,
    Colored,
}

impl Palette {
    pub fn paint(self, style: anstyle::Style, text: &str) -> String {
        match self {
            Self::Plain => text.to_owned(),
            Self::Colored => format!("{style}{text}{style:#}"),
        }
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
