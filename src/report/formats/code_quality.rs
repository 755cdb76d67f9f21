//! `--format gitlab`: a Code Quality report.

use serde_json::{Value as Json, json};

use super::{Severity, entries};
use crate::engine::{Outcome, lines_of};

pub fn report(outcome: &Outcome) -> Json {
    let issues = entries(outcome).into_iter().map(|entry| {
        let (begin, end) = lines_of(entry.at).into_inner();
        json!({
            "check_name": entry.rule,
            "description": entry.text.replace(".\n", "\n").replace('\n', ". "),
            "fingerprint": entry.fingerprint,
            "severity": if entry.severity == Severity::Error { "critical" } else { "minor" },
            "location": { "path": entry.at.path(), "lines": { "begin": begin, "end": end } },
        })
    });
    issues.collect()
}
