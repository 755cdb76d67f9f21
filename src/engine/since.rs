//! The findings that one change is answerable for.

use std::collections::{BTreeMap, BTreeSet};

use super::diff::{Diff, lines_of};
use super::passes::{check_where, untried_findings};
use super::{Job, Outcome, check};
use crate::change::{Finding, Fix, Refusal, RefusalCode, StateEffect};
use crate::codemod::RuleSet;
use crate::model::{Address, Baseline, InstanceKey, Role, Settings, Sources, path};

/// `diff` leads from the `earlier` files to those of `now`.
pub fn baseline(earlier: Sources, diff: &Diff, now: &Sources) -> Baseline {
    let mut folders = BTreeMap::new();
    for file in diff
        .paths()
        .filter(|file| Role::of(file) == Role::Configuration)
    {
        for linked in now
            .storage()
            .aliases(file)
            .iter()
            .map(String::as_str)
            .chain([file])
        {
            let folder = path::folder(linked).to_owned();
            folders.insert(folder.clone(), folder);
        }
    }
    // A module whose whole folder was renamed is compared with what the old folder held.
    for (file, change) in &diff.files {
        let new = path::folder(file);
        let old = path::folder(change.old_path.as_deref().unwrap_or(file));
        if Role::of(file) == Role::Configuration
            && new != old
            && !earlier.has_module(new)
            && !now.has_module(old)
        {
            folders.insert(new.to_owned(), old.to_owned());
        }
    }
    Baseline {
        sources: earlier,
        folders,
    }
}

/// The findings that are new since the job's baseline, or that lie in or would rewrite a line that `diff` adds.
pub fn check_since(job: &Job, rules: &RuleSet, diff: &Diff) -> Outcome {
    let Some(baseline) = &job.settings.baseline else {
        return check(job, rules);
    };
    let earlier = Job {
        sources: baseline.sources.clone(),
        settings: Settings {
            baseline: None,
            ..job.settings.clone()
        },
        paths: job.paths.clone(),
    };
    let then = untried_findings(&earlier, rules);
    let known: BTreeSet<_> = then
        .iter()
        .map(|finding| identity(finding, finding.at.path()))
        .collect();
    let mut now = check_where(job, rules, |finding| {
        touches_added_line(finding, diff)
            || !known.contains(&identity(finding, old_path(finding, diff)))
    });
    now.errors
        .retain(|error| diff.files.contains_key(error.at.path()));
    let deployed: BTreeMap<_, _> = then.iter().flat_map(moves_of).collect();
    for finding in &mut now.findings {
        if let Some(refusal) = stale_move(finding, &deployed) {
            finding.outcome = Err(refusal);
        }
    }
    now
}

fn touches_added_line(finding: &Finding, diff: &Diff) -> bool {
    let edits = fix_of(finding).into_iter().flat_map(|fix| &fix.edits);
    let mut places = edits.map(|edit| &edit.at).chain([&finding.at]);
    places.any(|at| diff.adds(at.path(), &lines_of(at)))
}

/// The path that a finding's file had before the change.
fn old_path<'d>(finding: &'d Finding, diff: &'d Diff) -> &'d str {
    let path = finding.at.path();
    diff.files
        .get(path)
        .and_then(|file| file.old_path.as_deref())
        .unwrap_or(path)
}

/// Messages may name lines, which shift.
fn identity<'f>(finding: &'f Finding, path: &'f str) -> (&'f str, &'f str, String) {
    (
        &finding.codemod,
        path,
        finding
            .message
            .replace(|letter: char| letter.is_ascii_digit(), ""),
    )
}

/// The fix of a finding, or the one that only waits for an assumption.
fn fix_of(finding: &Finding) -> Option<&Fix> {
    match &finding.outcome {
        Ok(fix) => Some(fix),
        Err(refusal) => refusal.ready.as_deref(),
    }
}

/// Each move's source, with its module or script, and its target.
fn moves_of(finding: &Finding) -> Vec<((&str, &Address), &Address)> {
    let mut moves = Vec::new();
    for change in fix_of(finding).into_iter().flat_map(|fix| &fix.state) {
        if let StateEffect::Move { from, to } = &change.effect {
            let holder = if change.script_for.is_some() {
                &change.path
            } else {
                &change.folder
            };
            moves.push(((holder.as_str(), from), to));
        }
    }
    moves
}

/// The states hold the baseline. If the change also reorders a list, moves read from it would swap objects.
fn stale_move(
    finding: &Finding,
    deployed: &BTreeMap<(&str, &Address), &Address>,
) -> Option<Refusal> {
    for ((holder, from), to) in moves_of(finding) {
        if let Some(old) = deployed.get(&(holder, from))
            && last_key(old) != last_key(to)
        {
            let reason =
                format!("{from} is deployed as {old}, and this change puts {to} at that index");
            let remedy = "convert the block in a change of its own first, after which the order no longer matters";
            return Some(Refusal::new(RefusalCode::StateDisagrees, reason, remedy));
        }
    }
    None
}

fn last_key(address: &Address) -> Option<&InstanceKey> {
    address.0.last()?.key.as_ref()
}
