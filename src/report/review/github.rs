//! The body of GitHub's "create a review" request.

use serde_json::{Value as Json, json};

use super::{Remark, Round};
use crate::engine::{Diff, Suggestion};

pub fn takes(suggestion: &Suggestion, diff: &Diff) -> bool {
    super::fits(suggestion, diff)
}

/// `commit` is the one that was analysed.
pub fn review(round: &Round<'_>, commit: &str) -> Json {
    let comments: Vec<Json> = round
        .comments
        .iter()
        .filter_map(|remark| comment(remark))
        .collect();
    json!({ "commit_id": commit, "event": "COMMENT", "body": round.summary(), "comments": comments })
}

fn comment(remark: &Remark) -> Option<Json> {
    let (first, last) = remark.anchor.clone()?.into_inner();
    let mut comment = json!({ "path": remark.path, "line": last, "side": "RIGHT", "body": remark.body("suggestion") });
    // GitHub rejects a range of one line.
    if first < last {
        comment["start_line"] = first.into();
        comment["start_side"] = "RIGHT".into();
    }
    Some(comment)
}
