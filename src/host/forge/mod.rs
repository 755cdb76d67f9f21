//! Posts a review to GitHub or GitLab, leaving out what the pull request already has.

mod http;
mod target;
mod verdict;

use http::{ATTEMPTS, Client, back_off};
pub use http::{Failure, FailureKind};
use serde_json::Value as Json;
pub use target::{Destination, Service, Target};

use crate::report::review::{Posted, Review, github, gitlab, posted_in};

impl Target {
    /// Gives the number of remarks that were new. `head` is the commit that was analysed.
    pub fn post(&self, review: &Review<'_>, head: &str) -> Result<usize, Failure> {
        let (mut attempt, mut new) = (1, None);
        loop {
            // A request that failed may still have taken effect, so each attempt looks first.
            let posted = self.posted()?;
            let new = *new.get_or_insert(review.round(&posted).len());
            let sent = match self.service {
                _ if review.round(&posted).is_empty() => Ok(()),
                Service::Github => post_review(&self.client, review, &posted, head),
                Service::Gitlab => post_threads(&self.client, review, &posted, head),
            };
            match sent {
                Err(failure) if failure.kind == FailureKind::Unavailable && attempt < ATTEMPTS => {
                    back_off(attempt)
                }
                sent => return sent.map(|()| new),
            }
            attempt += 1;
        }
    }

    fn posted(&self) -> Result<Posted, Failure> {
        let comments = match self.service {
            Service::Github => {
                [self.client.list("comments")?, self.client.list("reviews")?].concat()
            }
            Service::Gitlab => self.client.list("discussions")?,
        };
        let notes = comments.iter().flat_map(|it| {
            it["notes"]
                .as_array()
                .map_or(std::slice::from_ref(it), Vec::as_slice)
        });
        Ok(posted_in(notes.filter_map(|note| note["body"].as_str())))
    }
}

fn post_review(
    client: &Client,
    review: &Review<'_>,
    posted: &Posted,
    head: &str,
) -> Result<(), Failure> {
    let round = review.round(posted);
    match client.post("reviews", &github::review(&round, head)) {
        // GitHub's diff can differ from git's, as for a very large file.
        Err(failure) if failure.kind == FailureKind::Rejected && !round.comments.is_empty() => {
            client.post("reviews", &github::review(&round.without_comments(), head))
        }
        sent => sent,
    }
}

fn post_threads(
    client: &Client,
    review: &Review<'_>,
    posted: &Posted,
    head: &str,
) -> Result<(), Failure> {
    let version = version_of(client, head)?;
    let mut round = review.round(posted);
    for remark in std::mem::take(&mut round.comments) {
        match gitlab::thread(&round, remark, &version)
            .map(|thread| client.post("discussions", &thread))
        {
            Some(Ok(())) => round.comments.push(remark),
            Some(Err(failure)) if failure.kind != FailureKind::Rejected => return Err(failure),
            _ => round.summarised.push(remark),
        }
    }
    gitlab::summary(&round).map_or(Ok(()), |summary| client.post("discussions", &summary))
}

/// The version of the merge request that ends in the commit analysed. A newer push may have followed it.
fn version_of(client: &Client, head: &str) -> Result<gitlab::Version, Failure> {
    let read = |version: &Json| {
        let sha = |name: &str| {
            version[format!("{name}_commit_sha")]
                .as_str()
                .map(str::to_owned)
        };
        Some(gitlab::Version {
            base: sha("base")?,
            start: sha("start")?,
            head: sha("head")?,
        })
    };
    client.list("versions")?.iter().filter_map(read).find(|version| version.head == head).ok_or_else(|| Failure {
        kind: FailureKind::Other,
        message: format!(
            "HEAD ({head}) was never the merge request's last commit: push it, or in a merged results pipeline \
             run `git checkout $CI_MERGE_REQUEST_SOURCE_BRANCH_SHA` first"
        ),
    })
}
