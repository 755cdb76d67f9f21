//! The bodies of GitLab's "create a merge request thread" requests.

use serde_json::{Value as Json, json};

use super::{Remark, Round};
use crate::engine::{Diff, Suggestion};

/// How far a suggestion may reach from its comment. GitLab cuts a longer one short without a word.
pub const REACH: usize = 100;

/// One version of a merge request's diff.
pub struct Version {
    pub base: String,
    pub start: String,
    pub head: String,
}

pub fn takes(suggestion: &Suggestion, diff: &Diff) -> bool {
    // Such a line could run as a quick action, like `/merge`, wherever the fence is misread.
    let is_action = |line: &str| {
        line.strip_prefix('/')
            .is_some_and(|it| it.starts_with(char::is_alphabetic))
    };
    super::fits(suggestion, diff)
        && suggestion.lines.end() - suggestion.lines.start() <= 2 * REACH
        && !suggestion.text.lines().any(is_action)
}

/// A thread for each comment, and one for the summary if anything is left for it.
pub fn threads(round: &Round<'_>, version: &Version) -> Vec<Json> {
    round
        .comments
        .iter()
        .filter_map(|remark| thread(round, remark, version))
        .chain(summary(round))
        .collect()
}

pub fn thread(round: &Round<'_>, remark: &Remark, version: &Version) -> Option<Json> {
    let (first, last) = remark.anchor.clone()?.into_inner();
    let line = first.max(last.saturating_sub(REACH));
    let &(_, old_line) = round.diff.shown(&remark.path, &(line..=line)).first()?;
    let mut position = json!({
        "position_type": "text",
        "base_sha": version.base,
        "start_sha": version.start,
        "head_sha": version.head,
        "old_path": round.diff.files.get(&remark.path)?.old_path.as_ref().unwrap_or(&remark.path),
        "new_path": remark.path,
        "new_line": line,
    });
    if let Some(old_line) = old_line {
        position["old_line"] = old_line.into();
    }
    let info = format!("suggestion:-{}+{}", line - first, last - line);
    Some(json!({ "body": remark.body(&info), "position": position }))
}

pub fn summary(round: &Round<'_>) -> Option<Json> {
    (!round.summarised.is_empty()).then(|| json!({ "body": round.summary() }))
}
