//! Keeps one comment with the verdicts on a pull request, and rewrites it on each push.

use serde_json::{Value as Json, json};

use super::http::{ATTEMPTS, back_off};
use super::{Failure, FailureKind, Service, Target};
use crate::report::review::is_verdict_comment;

impl Target {
    /// True if the pull request did not say this yet. A change that reaches no deployment gets no new comment.
    pub fn post_verdict(&self, text: &str, is_worth_a_comment: bool) -> Result<bool, Failure> {
        let mut attempt = 1;
        loop {
            // A request that failed may still have taken effect, so each attempt looks first.
            match self.try_verdict(text, is_worth_a_comment) {
                Err(failure) if failure.kind == FailureKind::Unavailable && attempt < ATTEMPTS => {
                    back_off(attempt)
                }
                result => return result,
            }
            attempt += 1;
        }
    }

    fn try_verdict(&self, text: &str, is_worth_a_comment: bool) -> Result<bool, Failure> {
        let (client, request) = (self.client.at(&self.repository), &self.request);
        let (list, one) = match self.service {
            Service::Github => (
                format!("issues/{request}/comments"),
                "issues/comments".to_owned(),
            ),
            Service::Gitlab => (
                format!("merge_requests/{request}/notes"),
                format!("merge_requests/{request}/notes"),
            ),
        };
        let mut comments = client.list(&list)?;
        comments.retain(|comment| comment["body"].as_str().is_some_and(is_verdict_comment));
        let body = json!({ "body": text });
        match comments.iter().find(|comment| self.has_written(comment)) {
            Some(own) if own["body"] == text => return Ok(false),
            Some(own) => client.rewrite(
                self.service,
                &format!("{one}/{}", own["id"].as_u64().unwrap_or_default()),
                &body,
            )?,
            None if is_worth_a_comment => client.post(&list, &body)?,
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Anyone can write the marker, and could change a comment of their own again afterwards. A GitHub App
    /// cannot ask who it is, so there the comment must be a bot's.
    fn has_written(&self, comment: &Json) -> bool {
        let author = match self.service {
            Service::Github => &comment["user"],
            Service::Gitlab => &comment["author"],
        };
        if author["id"].is_null() {
            return true;
        }
        match self.client.at(&self.api).object("user") {
            Ok(user) if !user["id"].is_null() => user["id"] == author["id"],
            _ => author["type"] != "User",
        }
    }
}
