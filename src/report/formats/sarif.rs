//! `--format sarif`: SARIF 2.1.0, with fixes.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::{Entry, entries};
use crate::change::{self, FileChange, Fix};
use crate::codemod::RuleSet;
use crate::engine::Outcome;
use crate::model::Sources;
use crate::report::json::can_show;
use crate::syntax::{SourceFile, Span};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn log(outcome: &Outcome, codemods: &RuleSet) -> Json {
    let entries = entries(outcome);
    let rules = Vec::from_iter(
        entries
            .iter()
            .map(|entry| entry.rule)
            .collect::<BTreeSet<_>>(),
    );
    let results: Vec<Json> = entries
        .par_iter()
        .map(|entry| result(entry, &rules, &outcome.sources))
        .collect();
    let rules: Vec<Json> = rules.iter().map(|name| rule(name, codemods)).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "tfrefit", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

/// GitHub requires all three texts, and takes no empty one.
fn rule(name: &str, codemods: &RuleSet) -> Json {
    let codemod = codemods
        .codemod(name)
        .map(|codemod| (codemod.description.as_str(), codemod.doc.as_str()));
    let (description, doc) = codemod.unwrap_or(("A file cannot be read or parsed.", ""));
    let description: String = if description.is_empty() {
        name
    } else {
        description
    }
    .chars()
    .take(1024)
    .collect();
    let help = if doc.trim().is_empty() {
        &description
    } else {
        doc
    };
    json!({
        "id": name,
        "shortDescription": { "text": description },
        "fullDescription": { "text": description },
        "help": { "text": help, "markdown": help },
    })
}

fn result(entry: &Entry<'_>, rules: &[&str], sources: &Sources) -> Json {
    let location = json!({ "artifactLocation": artifact(entry.at.path()), "region": region(&entry.at.file, entry.at.span) });
    let mut result = json!({
        "ruleId": entry.rule,
        "ruleIndex": rules.partition_point(|rule| *rule < entry.rule),
        "level": entry.severity.name(),
        "message": { "text": entry.text },
        "locations": [{ "physicalLocation": location }],
        "partialFingerprints": { "tfrefit/v1": entry.fingerprint },
    });
    if let Some(changes) = entry.fix.and_then(|fix| changes(fix, sources)) {
        result["fixes"] = json!([{ "description": { "text": format!("Apply {}", entry.rule) }, "artifactChanges": changes }]);
    }
    result
}

/// The whole fix, or nothing if it would copy a value out of a var file.
fn changes(fix: &Fix, sources: &Sources) -> Option<Vec<Json>> {
    let change = |file: &FileChange| {
        // Last first, so that the regions hold whether or not a reader accounts for earlier replacements.
        let replacements = file.edits.iter().rev().map(|(span, text)| {
            let start =
                || json!({ "startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1 });
            let deleted = file
                .old
                .as_ref()
                .map_or_else(start, |old| region(old, *span));
            let text = can_show(file, *span, text).then_some(text)?;
            Some(json!({ "deletedRegion": deleted, "insertedContent": { "text": text } }))
        });
        Some(
            json!({ "artifactLocation": artifact(&file.path), "replacements": replacements.collect::<Option<Vec<_>>>()? }),
        )
    };
    change::apply(sources, [fix]).iter().map(change).collect()
}

fn region(file: &SourceFile, span: Span) -> Json {
    json!({
        "startLine": file.line(span.start),
        "startColumn": file.column(span.start),
        "endLine": file.line(span.end),
        "endColumn": file.column(span.end),
    })
}

fn artifact(path: &str) -> Json {
    let encode = |byte: u8| {
        let is_plain = byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
        if is_plain {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    json!({ "uri": path.bytes().map(encode).collect::<String>(), "uriBaseId": "%SRCROOT%" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_spans_files_and_counts_characters() {
        let log = log(&super::super::sample(), &RuleSet::default());
        let results = &log["runs"][0]["results"];
        let changes = &results[0]["fixes"][0]["artifactChanges"];
        assert_eq!(changes[0]["artifactLocation"]["uri"], "a%20b%2Cc/main.tf");
        let region = json!({ "startLine": 2, "startColumn": 14, "endLine": 2, "endColumn": 17 });
        assert_eq!(changes[0]["replacements"][0]["deletedRegion"], region);
        assert_eq!(
            changes[1]["replacements"][0]["insertedContent"]["text"],
            "locals {}\n"
        );
        assert_eq!(results[1].get("fixes"), None);
    }
}
