//! How new code is written: parentheses, keys, fresh names, indentation and alignment.

mod code;
mod lines;
mod names;
mod substitute;
mod tidy;

pub use code::{as_template_text, fit, fit_in_place, hcl_as_json, json_as_hcl, negate, object_key, step};
pub use names::{fresh_name, singular};
pub use substitute::{rewrite, substitute};
pub(super) use tidy::tidy;

use crate::syntax::SourceFile;

/// The spaces and tabs that start the line of an offset.
pub fn indentation(file: &SourceFile, offset: usize) -> &str {
    let line = &file.text()[file.line_start(offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
