//! Rewrites a fix to lie in one file, with its state blocks beside the code that they are for.

use std::collections::BTreeSet;

use super::finding::{Edit, Fix};
use crate::model::{self, Sources, path};
use crate::syntax::{Location, Node, Span};

impl Fix {
    /// The forms of this fix that edit nothing but the file of `at`, the better placed first.
    pub fn in_one_file(&self, sources: &Sources, at: &Location) -> Vec<Fix> {
        let file = &at.file;
        if !self.additions.is_empty() || self.edits.iter().any(|edit| edit.at.path() != file.path())
        {
            return Vec::new();
        }
        if self.state.is_empty() {
            return vec![self.clone()];
        }
        let is_read_by_both = file
            .path()
            .strip_suffix(".tf")
            .is_some_and(|it| !sources.contains(&format!("{it}.tofu")));
        let is_own = |it: &super::StateChange| {
            it.script_for.is_none() && it.folder == path::folder(file.path())
        };
        let is_linked = !sources.storage().aliases(file.path()).is_empty();
        if !is_read_by_both
            || is_linked
            || model::is_override(file.path())
            || !self.state.iter().all(is_own)
        {
            return Vec::new();
        }
        let mut seen = BTreeSet::new();
        let blocks: Vec<String> = self
            .state
            .iter()
            .map(|it| it.text())
            .filter(|it| seen.insert(it.clone()))
            .collect();
        let blocks = blocks.join("\n\n");
        let Some(block) = file
            .root()
            .items()
            .find(|block| block.span().contains(at.span))
        else {
            return Vec::new();
        };
        let below = end_of(block).map(|offset| (offset, format!("\n\n{blocks}")));
        let above = start_of(block).map(|offset| (offset, format!("{blocks}\n\n")));
        let places = if self.edits.is_empty() {
            [above, below]
        } else {
            [below, above]
        };
        let is_free = |(offset, _): &(usize, String)| {
            !self
                .edits
                .iter()
                .any(|it| it.span().overlaps(Span::at(*offset)))
        };
        let with_blocks = |(offset, text)| {
            let mut fix = Fix {
                state: Vec::new(),
                ..self.clone()
            };
            fix.edits.push(Edit {
                at: file.locate(Span::at(offset)),
                text,
            });
            fix.edits.sort_by_key(Edit::span);
            fix
        };
        places
            .into_iter()
            .flatten()
            .filter(is_free)
            .map(with_blocks)
            .collect()
    }
}

/// The end of a block's last line, unless a comment opens there.
fn end_of(block: Node<'_>) -> Option<usize> {
    let (file, end) = (block.file(), block.span().end);
    Some(file.line_end(end)).filter(|line_end| !file.text()[end..*line_end].contains("/*"))
}

/// The start of the line comments above a block. `None` if a comment of the other kind ends there.
fn start_of(block: Node<'_>) -> Option<usize> {
    let (file, start) = (block.file(), block.span().start);
    let above = file.text()[..file.line_start(start)]
        .split_inclusive('\n')
        .rev();
    let comments = above.take_while(|line| line.trim_start().starts_with(['#', '/']));
    let top = file.line_start(start) - comments.map(str::len).sum::<usize>();
    let previous_line = file.line_start(top.saturating_sub(1));
    (!file.text()[previous_line..start].contains("*/")).then_some(top)
}
