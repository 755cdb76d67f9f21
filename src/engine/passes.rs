//! `check`, and the passes of `fix`.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::admission::admit;
use super::analysis::{Analysis, Selection};
use super::links;
use super::outcome::{ChangedFile, Job, Outcome};
use super::validation::{Extent, Trial};
use crate::change::{Finding, Fix, Refusal, RefusalCode};
use crate::codemod::{RuleSet, Scanner};
use crate::model::{Project, Sources};

/// How many passes in a row may leave neither fewer findings nor less text than any before them.
const MAX_IDLE_PASSES: usize = 100;

pub fn check(job: &Job, rules: &RuleSet) -> Outcome {
    let project = Project::new(&job.sources, &job.settings);
    let analysis = analyse(&project, &Scanner::new(rules), &job.paths, None);
    let errors = analysis.errors();
    Outcome {
        findings: analysis.findings,
        applied: Vec::new(),
        errors,
        changes: Vec::new(),
        sources: job.sources.clone(),
    }
}

/// The error names rules that never come to rest.
pub fn fix(job: &Job, rules: &RuleSet) -> Result<Outcome, String> {
    fix_within(job, rules, Extent::Whole)
}

/// One pass alone, for a rule that matches what it writes. A match inside another is refused.
pub fn fix_once(job: &Job, rules: &RuleSet) -> Outcome {
    let project = Project::new(&job.sources, &job.settings);
    let mut analysis = analyse(&project, &Scanner::new(rules), &job.paths, None);
    let (errors, mut history) = (analysis.errors(), History::new(&job.sources));
    let mut admitted = Vec::new();
    if let Some((indexes, trial)) = settle(&project, rules, &mut analysis.findings, Extent::Whole) {
        history.record(
            indexes
                .iter()
                .map(|&index| analysis.findings[index].clone()),
            trial,
        );
        admitted = indexes;
    }
    let left = analysis
        .findings
        .into_iter()
        .enumerate()
        .filter(|(index, _)| admitted.binary_search(index).is_err());
    let overlap = || {
        Refusal::new(
            RefusalCode::NeedsDecision,
            "it lies inside another match",
            "change it by hand",
        )
    };
    let left = left.map(|(_, finding)| Finding {
        outcome: finding.outcome.and_then(|_| Err(overlap())),
        ..finding
    });
    Outcome {
        errors,
        ..history.outcome(left.collect())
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
        let mut analysis = analyse(&project, &scanner, &job.paths, unsettled.as_ref());
        match settle(&project, rules, &mut analysis.findings, extent) {
            Some((admitted, trial)) => {
                let fixable = analysis
                    .findings
                    .iter()
                    .filter(|finding| finding.outcome.is_ok());
                let paths = fixable
                    .clone()
                    .map(|it| it.at.path())
                    .chain(trial.files.iter().map(|file| file.path()));
                unsettled = Some(
                    paths
                        .filter_map(|path| project.owner(path))
                        .map(str::to_owned)
                        .collect(),
                );
                history.record(
                    admitted
                        .into_iter()
                        .map(|index| analysis.findings[index].clone()),
                    trial,
                );
                history.check_progress(fixable.count())?;
            }
            None if unsettled.is_some() => unsettled = None,
            None => {
                let errors = analysis.errors();
                return Ok(Outcome {
                    errors,
                    ..history.outcome(analysis.findings)
                });
            }
        }
    }
}

fn analyse<'a>(
    project: &'a Project<'a>,
    scanner: &Scanner<'_>,
    paths: &[String],
    only: Option<&BTreeSet<String>>,
) -> Analysis {
    let selection = Selection(paths);
    let mut folders = selection.folders(project);
    folders.retain(|folder| only.is_none_or(|only| only.contains(*folder)));
    let mut analysis = Analysis::of(project, scanner, &selection, &folders);
    links::unite(project.sources, &mut analysis.findings);
    analysis
}

/// The fixes of some findings, each once.
fn distinct<'f>(findings: &'f [Finding], indexes: &[usize]) -> Vec<&'f Fix> {
    let mut seen = FxHashSet::default();
    let fixes = indexes
        .iter()
        .filter_map(|&index| findings[index].outcome.as_ref().ok());
    fixes
        .filter(|fix| seen.insert(Arc::as_ptr(fix)))
        .map(|fix| &**fix)
        .collect()
}

/// Admits fixes whose result is sound. One that is unsound by itself becomes a refusal.
fn settle<'a>(
    project: &'a Project<'a>,
    rules: &RuleSet,
    findings: &mut [Finding],
    extent: Extent,
) -> Option<(Vec<usize>, Trial)> {
    let mut admitted = admit(rules, findings);
    while !admitted.is_empty() {
        let trial = Trial::of(project, &distinct(findings, &admitted), extent);
        if trial.faults.is_empty() {
            return (!trial.files.is_empty()).then_some((admitted, trial));
        }
        let is_suspect = |index: &usize| {
            let mut paths = findings[*index].outcome.iter().flat_map(|fix| fix.paths());
            paths.any(|path| {
                project.owner(path).is_none_or(|folder| {
                    trial.faults.contains_key(folder) || !project.sources.contains(path)
                })
            })
        };
        let suspects: Vec<usize> = admitted.iter().copied().filter(is_suspect).collect();
        let alone = |&index: &usize| {
            Some((
                index,
                Trial::of(project, &distinct(findings, &[index]), extent).refusal()?,
            ))
        };
        let unsound: Vec<_> = suspects.iter().filter_map(alone).collect();
        if unsound.is_empty() {
            // They clash only with one another, so they go one at a time.
            admitted = vec![suspects.first().copied().filter(|_| admitted.len() > 1)?];
            continue;
        }
        unsound
            .into_iter()
            .for_each(|(index, refusal)| findings[index].outcome = Err(refusal));
        admitted = admit(rules, findings);
    }
    None
}

/// All that the passes have done so far.
pub(super) struct History<'s> {
    first: &'s Sources,
    pub sources: Sources,
    applied: Vec<Finding>,
    changed: BTreeMap<String, ChangedFile>,
    /// After each pass: a digest of the changed files, and how many fixes had been applied.
    states: Vec<(u64, usize)>,
    /// The fewest findings and the least growth of any pass, and the last pass that improved on either.
    best: (usize, isize, usize),
}

impl<'s> History<'s> {
    pub fn new(first: &'s Sources) -> Self {
        let (applied, changed, states) = Default::default();
        Self {
            first,
            sources: first.clone(),
            applied,
            changed,
            states,
            best: (usize::MAX, isize::MAX, 0),
        }
    }

    pub fn record(&mut self, findings: impl IntoIterator<Item = Finding>, trial: Trial) {
        let start = self.applied.len();
        self.applied.extend(findings);
        let fixes = self.applied[start..]
            .iter()
            .filter_map(|finding| finding.outcome.as_ref().ok());
        let with_state: BTreeSet<&str> = fixes
            .flat_map(|fix| &fix.state)
            .map(|change| change.path.as_str())
            .collect();
        for new in trial.files {
            let path = new.path().to_owned();
            let holds_state = with_state.contains(path.as_str())
                || self.changed.get(&path).is_some_and(|it| it.holds_state);
            self.changed.insert(
                path.clone(),
                ChangedFile {
                    old: self.first.file(&path).cloned(),
                    new,
                    holds_state,
                },
            );
        }
        self.sources = trial.sources;
    }

    fn check_progress(&mut self, fixable: usize) -> Result<(), String> {
        let code = || self.changed.values().filter(|file| !file.holds_state);
        let old_size: usize = code()
            .filter_map(|file| file.old.as_ref())
            .map(|old| old.text().len())
            .sum();
        let growth = code()
            .map(|file| file.new.text().len() as isize)
            .sum::<isize>()
            - old_size as isize;
        let digest = FxBuildHasher.hash_one(Vec::from_iter(
            self.changed.values().map(|file| file.new.text()),
        ));
        let pass = self.states.len();
        if fixable < self.best.0 || growth < self.best.1 {
            self.best = (self.best.0.min(fixable), self.best.1.min(growth), pass);
        }
        let (since, fault) = match self.states.iter().find(|(earlier, _)| *earlier == digest) {
            Some((_, applied)) => (*applied, "undo each other"),
            None if pass > self.best.2 + MAX_IDLE_PASSES
                || pass > 2 && growth > (8 * old_size + (1 << 20)) as isize =>
            {
                (self.states[pass - 2].1, "keep matching their own results")
            }
            None => {
                self.states.push((digest, self.applied.len()));
                return Ok(());
            }
        };
        let culprits: BTreeSet<String> = self.applied[since..]
            .iter()
            .map(|it| format!("{} (rule \"{}\")", it.codemod, it.rule))
            .collect();
        let place = self
            .applied
            .last()
            .map(|finding| finding.at.to_string())
            .unwrap_or_default();
        Err(format!(
            "these rules {fault} at {place}, so nothing was written: {}",
            Vec::from_iter(culprits).join(", ")
        ))
    }

    pub fn outcome(self, findings: Vec<Finding>) -> Outcome {
        let changes = self.changed.into_values().filter(|file| {
            file.old
                .as_ref()
                .is_none_or(|old| old.text() != file.new.text())
        });
        Outcome {
            findings,
            applied: self.applied,
            errors: Vec::new(),
            changes: changes.collect(),
            sources: self.sources,
        }
    }
}
