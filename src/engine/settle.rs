//! Tries fixes out, and turns those with an unsound result into refusals. `check`, `review` and `fix` all go through here.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::admission;
use super::admission::Admitted;
use super::trial::{Extent, Trial};
use crate::change::{Finding, Fix};
use crate::codemod::RuleSet;
use crate::model::Project;

/// The fixes of one pass, with their result. `None` if no fix is left that changes anything.
pub(super) fn next_pass<'a>(
    project: &'a Project<'a>,
    rules: &RuleSet,
    findings: &mut [Finding],
    extent: Extent,
) -> Option<(Admitted, Trial)> {
    loop {
        let candidates = admission::ready(rules, findings);
        if candidates.is_empty() {
            return None;
        }
        if let Some((admitted, trial)) = settle(project, findings, &candidates, extent) {
            return if trial.files.is_empty() {
                None
            } else {
                Some((admitted, trial))
            };
        }
    }
}

/// Tries every fix, so that each one that is left would be applied by `fix`.
pub(super) fn try_all<'a>(project: &'a Project<'a>, findings: &mut [Finding]) {
    let mut untried = admission::fixable(findings);
    while !untried.is_empty() {
        let (sound, _) = settle(project, findings, &untried, Extent::Whole).unzip();
        let sound: FxHashSet<usize> = sound
            .into_iter()
            .flatten()
            .map(|(index, _)| index)
            .collect();
        untried.retain(|index| findings[*index].outcome.is_ok() && !sound.contains(index));
    }
}

/// Tries as many of some findings' fixes as go together. Gives those that are sound, with their result,
/// or else refuses at least one and gives `None`.
fn settle<'a>(
    project: &'a Project<'a>,
    findings: &mut [Finding],
    candidates: &[usize],
    extent: Extent,
) -> Option<(Admitted, Trial)> {
    let admitted = admission::admit(findings, candidates);
    let trial = Trial::of(project, &distinct(&admitted), extent);
    if trial.is_sound() {
        return Some((admitted, trial));
    }

    let mut suspects = admitted.clone();
    suspects.retain(|(_, fix)| trial.may_blame(project, fix));
    if suspects.is_empty() {
        suspects = admitted;
    }
    let mut first_sound = None;
    let mut has_refused = false;
    for (index, fix) in suspects {
        let alone = Trial::of(project, &[&fix], extent);
        match alone.refusal() {
            Some(refusal) => {
                findings[index].outcome = Err(refusal);
                has_refused = true;
            }
            None => {
                first_sound.get_or_insert((vec![(index, fix)], alone));
            }
        }
    }
    // If they clash only with one another, they go one at a time.
    if has_refused { None } else { first_sound }
}

/// The fixes of some findings, each once.
fn distinct(admitted: &Admitted) -> Vec<&Fix> {
    let mut seen = FxHashSet::default();
    let mut fixes = Vec::new();
    for (_, fix) in admitted {
        if seen.insert(Arc::as_ptr(fix)) {
            fixes.push(&**fix);
        }
    }
    fixes
}
