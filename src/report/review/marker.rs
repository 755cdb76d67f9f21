//! The hidden last line of a comment, by which a later run knows what has been said.

use std::collections::BTreeSet;

use crate::report::fingerprint;

const OPEN: &str = "<!-- tfrefit ";
const CLOSE: &str = " -->";

/// The keys of the remarks that a pull request already has.
pub type Posted = BTreeSet<String>;

pub(super) fn key<'p>(parts: impl IntoIterator<Item = &'p str>) -> String {
    fingerprint::digest(parts)[..12].to_owned()
}

pub(super) fn marked<'k>(body: &str, keys: impl IntoIterator<Item = &'k str>) -> String {
    format!("{body}\n\n{OPEN}{}{CLOSE}", Vec::from_iter(keys).join(" "))
}

/// Only the last line counts, since quoted code could hold a marker too.
pub fn posted_in<'b>(bodies: impl IntoIterator<Item = &'b str>) -> Posted {
    let keys = |body: &'b str| {
        body.trim_end()
            .lines()
            .next_back()?
            .strip_prefix(OPEN)?
            .strip_suffix(CLOSE)
    };
    bodies
        .into_iter()
        .filter_map(keys)
        .flat_map(|keys| keys.split(' '))
        .map(str::to_owned)
        .collect()
}
