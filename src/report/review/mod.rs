//! A review of one change: a remark for each finding, and the requests that post them.

mod command;
pub mod github;
pub mod gitlab;
mod marker;
mod remark;

use std::collections::BTreeSet;

pub use command::Flag;
pub use marker::{Posted, posted_in};
pub use remark::Remark;
use remark::Writer;

use super::excerpt::may_suggest_secret;
use super::markdown::fenced;
use super::{comparison, count};
use crate::analysis::comparison::Comparison;
use crate::engine::{Diff, Outcome, Suggestion};

/// In bytes, and short of GitHub's 65,536 characters by room for the marker. GitLab takes more.
const LONGEST_BODY: usize = 60_000;
/// More would bury the discussion, and meet the services' limits on new content.
const MOST_COMMENTS: usize = 30;
/// What the marker of a summary may spend on one remark.
const KEY_LENGTH: usize = 13;
const VERDICT_KEY: &str = "verdict";

pub struct Review<'r> {
    remarks: Vec<Remark>,
    diff: &'r Diff,
}

/// What is still to be said.
pub struct Round<'r> {
    /// Each has an anchor.
    pub comments: Vec<&'r Remark>,
    pub summarised: Vec<&'r Remark>,
    diff: &'r Diff,
    /// Stands for the whole review, so that remarks which fit nowhere do not trickle out over later runs.
    key: String,
}

/// Whether a suggestion can be a comment on this diff.
fn fits(suggestion: &Suggestion, diff: &Diff) -> bool {
    diff.holds(suggestion.file.path(), &suggestion.lines)
        && !may_suggest_secret(suggestion)
        && fenced("", &suggestion.text).len() < LONGEST_BODY / 2
}

impl<'r> Review<'r> {
    pub fn new(
        outcome: &Outcome,
        suggestions: &[Suggestion],
        diff: &'r Diff,
        flags: &[Flag],
    ) -> Self {
        let mut remarks = Writer {
            outcome,
            diff,
            flags,
        }
        .remarks(suggestions);
        remarks.sort_by_key(|remark| !remark.is_urgent);
        Self { remarks, diff }
    }

    pub fn round(&self, posted: &Posted) -> Round<'_> {
        let keys: BTreeSet<&str> = self
            .remarks
            .iter()
            .map(|remark| remark.key.as_str())
            .collect();
        let key = marker::key(keys.into_iter().chain(["review"]));
        let is_new = |remark: &&Remark| !posted.contains(&key) && !posted.contains(&remark.key);
        let (mut comments, mut summarised) = (Vec::new(), Vec::new());
        for remark in self.remarks.iter().filter(is_new) {
            if remark.anchor.is_some() && comments.len() < MOST_COMMENTS {
                comments.push(remark);
            } else {
                summarised.push(remark);
            }
        }
        Round {
            comments,
            summarised,
            diff: self.diff,
            key,
        }
    }
}

impl Round<'_> {
    pub fn len(&self) -> usize {
        self.comments.len() + self.summarised.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// For a service that has rejected an anchor, and does not say which.
    pub fn without_comments(mut self) -> Self {
        self.summarised.splice(..0, self.comments.drain(..));
        self
    }

    /// Remarks in full while there is room, then their headlines, then their number.
    fn summary(&self) -> String {
        let mut text = match (self.comments.len(), self.summarised.len()) {
            (0, 0) => return "**tfrefit** found nothing to fix in this change.".to_owned(),
            (all, 0) => format!("**tfrefit** has {} on this change.", count(all, "comment")),
            (0, all) => format!("**tfrefit** has {} on this change.", count(all, "remark")),
            (some, more) => {
                format!(
                    "**tfrefit** has {} on this change, and {more} more here.",
                    count(some, "comment")
                )
            }
        };
        let (mut keys, mut hidden) = (vec![self.key.as_str()], 0);
        for remark in &self.summarised {
            let used = text.len() + keys.len() * KEY_LENGTH;
            let full = format!("\n\n---\n\n{}\n\n{}", remark.place, remark.in_full);
            let brief = format!("\n\n{}: {}", remark.place, remark.headline);
            let entry = if used + full.len() < LONGEST_BODY * 2 / 3 {
                full
            } else {
                brief
            };
            if used + entry.len() < LONGEST_BODY {
                text += &entry;
                keys.push(&remark.key);
            } else {
                hidden += 1;
            }
        }
        if hidden > 0 {
            text += &format!(
                "\n\nThere is no room for {hidden} more. `tfrefit check --base` lists them all."
            );
        }
        marker::marked(&text, keys)
    }
}

/// The comment that gives each deployment's verdict, and that each push rewrites.
pub fn verdict_comment(comparison: &Comparison, head: &str) -> String {
    let commit = head.get(..10).unwrap_or(head);
    let text = format!(
        "### What this change does\n\n{}\n\nCompared by tfrefit at {commit}, from the code alone.",
        comparison::markdown(comparison, LONGEST_BODY / 2)
    );
    marker::marked(&text, [VERDICT_KEY])
}

pub fn is_verdict_comment(body: &str) -> bool {
    posted_in([body]).contains(VERDICT_KEY)
}

/// The same in a few lines, for a review that is printed and so cannot be rewritten.
pub fn short_verdict(comparison: &Comparison) -> String {
    comparison::markdown(comparison, 4_000)
}
