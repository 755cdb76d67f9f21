//! The one command that applies a fix which cannot be a suggestion.

use std::collections::BTreeSet;

use crate::change::Finding;
use crate::report::MISSING_MOVES;
use crate::report::markdown::fenced;

/// A flag of the review that `tfrefit fix` needs too.
pub struct Flag {
    words: String,
    /// Set if it makes sense only with this codemod.
    codemod: Option<String>,
}

impl Flag {
    pub fn new(name: &str, value: &str) -> Self {
        Self {
            words: format!("{name} {}", shell_word(value)),
            codemod: None,
        }
    }

    pub fn only_for(self, codemod: &str) -> Self {
        Self {
            codemod: Some(codemod.to_owned()),
            ..self
        }
    }

    pub fn for_missing_moves(name: &str, value: &str) -> Self {
        Self::new(name, value).only_for(MISSING_MOVES)
    }
}

/// In Markdown.
pub(super) fn to_apply(findings: &[&Finding], flags: &[Flag]) -> String {
    let codemods: BTreeSet<&str> = findings
        .iter()
        .map(|finding| finding.codemod.as_str())
        .collect();
    let needed = flags.iter().filter(|flag| {
        flag.codemod
            .as_deref()
            .is_none_or(|own| codemods.contains(own))
    });
    let flags: String = needed.map(|flag| format!(" {}", flag.words)).collect();
    let path = findings[0].at.path();
    let path = shell_word(&format!(
        "{}{path}",
        if path.starts_with('-') { "./" } else { "" }
    ));
    let command = format!(
        "tfrefit fix --only {}{flags} {path}",
        shell_word(&Vec::from_iter(codemods).join(","))
    );
    format!(
        "To apply it, run this in the repository's root:\n\n{}",
        fenced("sh", &command)
    )
}

fn shell_word(word: &str) -> String {
    if !word.is_empty()
        && word
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "-_./,=".contains(it))
    {
        return word.to_owned();
    }
    format!(
        "'{}'",
        word.replace(char::is_control, "?").replace('\'', r"'\''")
    )
}
