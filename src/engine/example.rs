//! Runs an example of a codemod file as a test.

use std::collections::BTreeSet;

use super::outcome::{Job, Outcome};
use super::passes::fix_within;
use super::trial::Extent;
use crate::change::Finding;
use crate::codemod::{Catalogue, Codemod, Example};
use crate::model::{Assumption, MoveStyle, Settings, Sources};

pub struct ExampleFailure {
    pub problem: String,
    /// Each file that differs: its path, what was expected, and what came out.
    pub files: Vec<(String, String, String)>,
}

impl From<String> for ExampleFailure {
    fn from(problem: String) -> Self {
        Self {
            problem,
            files: Vec::new(),
        }
    }
}

pub fn run_example(
    catalogue: &Catalogue,
    codemod: &Codemod,
    example: &Example,
) -> Result<(), ExampleFailure> {
    let rules = catalogue
        .select_for(codemod, example)
        .map_err(|error| error.to_string())?;
    let settings = Settings {
        engine: if example.engines.len() == 1 {
            example.engines.keys().next().copied()
        } else {
            None
        },
        engine_versions: example.engines.clone(),
        assumptions: example
            .assume
            .iter()
            .map(|name| Assumption::named(name))
            .collect(),
        moves: MoveStyle::Inline,
        ..Settings::default()
    };
    let job = Job {
        sources: Sources::in_memory(example.before.clone()),
        settings,
        paths: Vec::new(),
    };
    let outcome = fix_within(&job, &rules, Extent::Snippet)?;
    if example.reports.is_empty()
        && let Some(error) = outcome.errors.first()
    {
        return Err(format!("{} does not parse: {}", error.at, error.message).into());
    }
    compare_files(example, &outcome)?;
    compare_reports(example, &outcome.findings)?;
    let again = fix_within(
        &Job {
            sources: outcome.sources,
            ..job
        },
        &rules,
        Extent::Snippet,
    )?;
    if again.changes.is_empty() {
        Ok(())
    } else {
        Err("a second run changes the result".to_owned().into())
    }
}

fn compare_files(example: &Example, outcome: &Outcome) -> Result<(), ExampleFailure> {
    let mut actual = example.before.clone();
    actual.extend(
        outcome
            .changes
            .iter()
            .map(|file| (file.new.path().to_owned(), file.new.text().to_owned())),
    );
    let paths: BTreeSet<&String> = actual.keys().chain(example.after.keys()).collect();
    let mut files = Vec::new();
    for path in paths {
        let (expected, found) = (example.after.get(path), actual.get(path));
        if expected != found {
            files.push((
                path.clone(),
                expected.cloned().unwrap_or_default(),
                found.cloned().unwrap_or_default(),
            ));
        }
    }
    let problem = match outcome.findings.first() {
        _ if files.is_empty() => return Ok(()),
        _ if example.before == example.after => {
            "a rule matched, but no change was expected".to_owned()
        }
        Some(finding) => {
            format!(
                "the result is not the expected one, and a fix was refused: {}",
                report(finding)
            )
        }
        None if outcome.changes.is_empty() => "no rule matched".to_owned(),
        None => "the result is not the expected one".to_owned(),
    };
    Err(ExampleFailure { problem, files })
}

fn compare_reports(example: &Example, findings: &[Finding]) -> Result<(), String> {
    let reports: Vec<String> = findings.iter().map(report).collect();
    if let Some(missing) = example
        .reports
        .iter()
        .find(|part| !reports.iter().any(|report| report.contains(*part)))
    {
        let found = if reports.is_empty() {
            "there is none".to_owned()
        } else {
            format!("there is: {}", reports.join("; "))
        };
        return Err(format!("no finding says \"{missing}\"; {found}"));
    }
    for report in &reports {
        if !example.reports.iter().any(|part| report.contains(part)) {
            return Err(format!("a finding is not listed in `reports`: {report}"));
        }
    }
    Ok(())
}

/// All that a finding says.
fn report(finding: &Finding) -> String {
    match &finding.outcome {
        Ok(_) => finding.message.clone(),
        Err(refusal) => {
            format!(
                "[{}] {}: {} ({})",
                refusal.code, finding.message, refusal.reason, refusal.remedy
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_example_passes() {
        let catalogue = Catalogue::shipped().unwrap_or_else(|error| panic!("{error}"));
        let mut failures = Vec::new();
        for codemod in catalogue.all() {
            assert!(
                !codemod.examples.is_empty() && !codemod.doc.is_empty(),
                "{} lacks a doc or an example",
                codemod.name
            );
            for example in &codemod.examples {
                if let Err(failure) =
                    crate::engine::in_pool(Some(1), || run_example(&catalogue, codemod, example))
                {
                    let texts: String = failure
                        .files
                        .iter()
                        .map(|(path, _, actual)| format!("\n--- {path}\n{actual}"))
                        .collect();
                    failures.push(format!(
                        "{} / {}: {}{texts}",
                        codemod.name, example.name, failure.problem
                    ));
                }
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    }
}
