//! `check`, and the passes of `fix`.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::admission::Admitted;
use super::history::History;
use super::outcome::{Job, Outcome};
use super::scan::{Scan, Selection};
use super::trial::Extent;
use super::{admission, links, settle};
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::successors::MissingMoves;
use crate::change::{Finding, Refusal, RefusalCode};
use crate::codemod::{RuleSet, Scanner};
use crate::model::{Baseline, Project};

/// Every finding, with each fix tried out as `fix` would try it.
pub fn check(job: &Job, rules: &RuleSet) -> Outcome {
    check_where(job, rules, |_| true)
}

/// The same for only some of the findings.
pub(super) fn check_where(
    job: &Job,
    rules: &RuleSet,
    is_wanted: impl Fn(&Finding) -> bool,
) -> Outcome {
    let project = Project::new(&job.sources, &job.settings);
    let scanner = Scanner::new(rules);
    let missing_moves = missing_moves(&project, &scanner);
    let mut found = scan(&project, &scanner, &job.paths, None, missing_moves.as_ref());
    let (mut findings, others): (Vec<Finding>, Vec<Finding>) =
        found.findings.drain(..).partition(is_wanted);
    settle::try_all(&project, &mut findings);
    let errors = found.errors(findings.iter().chain(&others));
    Outcome {
        errors,
        ..History::new(&job.sources).outcome(findings)
    }
}

/// The findings as the rules give them, with no fix tried.
pub(super) fn untried_findings(job: &Job, rules: &RuleSet) -> Vec<Finding> {
    let project = Project::new(&job.sources, &job.settings);
    scan(&project, &Scanner::new(rules), &job.paths, None, None).findings
}

/// The error names rules that never come to rest.
pub fn fix(job: &Job, rules: &RuleSet) -> Result<Outcome, String> {
    fix_within(job, rules, Extent::Whole)
}

/// One pass alone, for a rule that matches what it writes. A match inside another is refused.
pub fn fix_once(job: &Job, rules: &RuleSet) -> Outcome {
    let project = Project::new(&job.sources, &job.settings);
    let mut found = scan(&project, &Scanner::new(rules), &job.paths, None, None);
    let errors = found.errors(&found.findings);
    let mut history = History::new(&job.sources);
    let mut applied = FxHashSet::default();
    if let Some((admitted, trial)) =
        settle::next_pass(&project, rules, &mut found.findings, Extent::Whole)
    {
        applied.extend(admitted.iter().map(|(index, _)| *index));
        history.record(with_fixes(&found.findings, admitted), trial);
    }
    let mut left = Vec::new();
    for (index, mut finding) in found.findings.into_iter().enumerate() {
        if applied.contains(&index) {
            continue;
        }
        if finding.outcome.is_ok() {
            finding.outcome = Err(Refusal::new(
                RefusalCode::NeedsDecision,
                "it lies inside another match",
                "change it by hand",
            ));
        }
        left.push(finding);
    }
    Outcome {
        errors,
        ..history.outcome(left)
    }
}

pub(super) fn fix_within(job: &Job, rules: &RuleSet, extent: Extent) -> Result<Outcome, String> {
    let scanner = Scanner::new(rules);
    let mut history = History::new(&job.sources);
    // The modules that may have more to fix. When they have not, one look at all of them makes sure.
    let mut unsettled: Option<BTreeSet<String>> = None;
    loop {
        let sources = history.sources.clone();
        let project = Project::new(&sources, &job.settings);
        let missing_moves = missing_moves(&project, &scanner);
        let mut found = match &job.settings.baseline {
            Some(baseline) => scan_change(
                &project,
                &scanner,
                &job.paths,
                baseline,
                missing_moves.as_ref(),
            ),
            None => scan(&project, &scanner, &job.paths, unsettled.as_ref(), None),
        };
        match settle::next_pass(&project, rules, &mut found.findings, extent) {
            Some((admitted, trial)) => {
                let fixable = admission::fixable(&found.findings);
                let places = fixable.iter().map(|index| found.findings[*index].at.path());
                let paths = places.chain(trial.files.iter().map(|file| file.path()));
                unsettled = Some(
                    paths
                        .filter_map(|path| project.owner(path))
                        .map(str::to_owned)
                        .collect(),
                );
                history.record(with_fixes(&found.findings, admitted), trial);
                history.check_progress(fixable.len())?;
            }
            None if unsettled.is_some() && job.settings.baseline.is_none() => unsettled = None,
            None => {
                let errors = found.errors(&found.findings);
                return Ok(Outcome {
                    errors,
                    ..history.outcome(found.findings)
                });
            }
        }
    }
}

/// The admitted findings, each with the fix that was applied for it.
fn with_fixes(findings: &[Finding], admitted: Admitted) -> Vec<Finding> {
    admitted
        .into_iter()
        .map(|(index, fix)| Finding {
            outcome: Ok(fix),
            ..findings[index].clone()
        })
        .collect()
}

/// Runs the rules on the modules under some paths, or on `only` some of those.
fn scan<'a>(
    project: &'a Project<'a>,
    scanner: &Scanner<'_>,
    paths: &[String],
    only: Option<&BTreeSet<String>>,
    missing_moves: Option<&'a MissingMoves>,
) -> Scan {
    let selection = Selection(paths);
    let mut folders = selection.folders(project);
    if let Some(only) = only {
        folders.retain(|folder| only.contains(*folder));
    }
    let mut found = Scan::of(project, scanner, &selection, &folders, missing_moves);
    links::unite(project.sources, &mut found.findings);
    found
}

fn missing_moves<'a>(project: &'a Project<'a>, scanner: &Scanner<'_>) -> Option<MissingMoves> {
    if !scanner.follows_the_base() {
        return None;
    }
    Revisions::since_base(project).map(MissingMoves::of)
}

/// Runs the rules on the files that have changed since the base. In other files, only the blocks whose objects
/// the change puts at risk get findings, and only about their state.
fn scan_change<'a>(
    project: &'a Project<'a>,
    scanner: &Scanner<'_>,
    paths: &[String],
    baseline: &Baseline,
    missing_moves: Option<&'a MissingMoves>,
) -> Scan {
    let at_risk = missing_moves
        .map(|missing| missing.blocks(project))
        .unwrap_or_default();
    let mut files = baseline.changed.clone();
    files.extend(at_risk.iter().map(|block| block.file().path().to_owned()));
    files.retain(|file| Selection(paths).holds(file) && project.sources.contains(file));
    if files.is_empty() {
        return Scan::default();
    }
    let mut found = scan(
        project,
        scanner,
        &Vec::from_iter(files),
        None,
        missing_moves,
    );
    found.findings.retain(|Finding { at, outcome, .. }| {
        let is_at_risk = at_risk
            .iter()
            .any(|block| block.file().path() == at.path() && block.span().overlaps(at.span));
        baseline.changed.contains(at.path())
            || is_at_risk && !outcome.as_ref().is_ok_and(|fix| fix.state.is_empty())
    });
    found
}
