//! Findings in the formats that other tools read.

pub mod annotations;
pub mod code_quality;
pub mod rdjson;
pub mod sarif;
pub mod xml;

use super::MISSING_MOVES;
use super::fingerprint::Fingerprints;
use crate::change::{Finding, Fix};
use crate::engine::Outcome;
use crate::syntax::Location;

/// The rule of a file that cannot be read or parsed.
const UNREADABLE: &str = "unreadable-file";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Severity {
    /// A file cannot be read, or the plan would destroy something.
    Error,
    Warning,
}

impl Severity {
    fn name(self) -> &'static str {
        if self == Self::Error {
            "error"
        } else {
            "warning"
        }
    }
}

/// A finding or an error, as much as these formats can say of it.
struct Entry<'o> {
    rule: &'o str,
    at: &'o Location,
    severity: Severity,
    /// The finding's message, then its refusal or its fix, a line each.
    text: String,
    fix: Option<&'o Fix>,
    fingerprint: String,
}

/// The findings in their order, then the errors.
fn entries(outcome: &Outcome) -> Vec<Entry<'_>> {
    let findings = outcome.findings.iter().map(|finding| {
        let severity = if finding.codemod == MISSING_MOVES {
            Severity::Error
        } else {
            Severity::Warning
        };
        (
            finding.codemod.as_str(),
            &finding.at,
            severity,
            describe(finding),
            finding.outcome.as_deref().ok(),
        )
    });
    let errors = outcome.errors.iter().map(|it| {
        (
            UNREADABLE,
            &it.at,
            Severity::Error,
            it.message.clone(),
            None,
        )
    });
    let mut fingerprints = Fingerprints::default();
    let entry = |(rule, at, severity, text, fix)| Entry {
        rule,
        at,
        severity,
        text,
        fix,
        fingerprint: fingerprints.next(rule, at),
    };
    findings.chain(errors).map(entry).collect()
}

fn describe(
    Finding {
        codemod,
        message,
        outcome,
        ..
    }: &Finding,
) -> String {
    match outcome {
        Ok(_) if codemod == MISSING_MOVES => {
            format!("{message}\nFix: tfrefit fix --only {codemod} --base REF")
        }
        Ok(_) => format!("{message}\nFix: tfrefit fix --only {codemod}"),
        Err(refusal) => {
            let reason = if refusal.reason == *message {
                String::new()
            } else {
                format!(": {}", refusal.reason)
            };
            let next = if refusal.remedy.is_empty() {
                String::new()
            } else {
                format!("\nNext step: {}", refusal.remedy)
            };
            format!("{message}\nNot fixed ({}){reason}{next}", refusal.code)
        }
    }
}

/// Findings for the tests of each format: a fix in two files, one of them new, and a refusal.
#[cfg(test)]
fn sample() -> Outcome {
    use std::collections::BTreeMap;
    use std::sync::Arc;

    use crate::change::{Edit, Refusal, RefusalCode};
    use crate::model::Sources;
    use crate::syntax::Span;

    const PATH: &str = "a b,c/main.tf";
    let text = "locals {\n  a = [\"é😀\", old]\n  b = [\n  ]\n}\n";
    let sources = Sources::in_memory(BTreeMap::from([(PATH.to_owned(), text.to_owned())]));
    let find = |code: &str| {
        let start = text.find(code).unwrap();
        sources
            .file(PATH)
            .unwrap()
            .locate(Span::new(start, start + code.len()))
    };
    let fix = Fix {
        edits: vec![Edit {
            at: find("old"),
            text: "new".to_owned(),
        }],
        additions: vec![("a b,c/more.tf".to_owned(), "locals {}".to_owned())],
        ..Fix::default()
    };
    let refusal = Refusal::new(
        RefusalCode::NoValues,
        "100% <unknown> & \u{1}\n::error::x",
        "pass \"it\"",
    );
    let finding = |codemod: &str, at, outcome| Finding {
        codemod: codemod.into(),
        rule: String::new(),
        at,
        message: "it is old".into(),
        outcome,
    };
    let findings = vec![
        finding("renew", find("old"), Ok(Arc::new(fix))),
        finding("fill", find("[\n  ]"), Err(refusal)),
    ];
    Outcome {
        findings,
        applied: Vec::new(),
        errors: Vec::new(),
        changes: Vec::new(),
        sources,
    }
}
