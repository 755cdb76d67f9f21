//! The findings that one change is answerable for.

use std::collections::{BTreeMap, BTreeSet};

use super::diff::{Diff, lines_of};
use super::{Job, Outcome, check};
use crate::change::{Finding, Fix, Refusal, RefusalCode, StateEffect};
use crate::codemod::RuleSet;
use crate::model::{Address, Baseline, Role, Settings, Sources, path};
use crate::syntax::Location;

/// `diff` leads from the `earlier` files to those of `now`.
pub fn baseline(earlier: Sources, diff: &Diff, now: &Sources) -> Baseline {
    let has_module = |sources: &Sources, folder: &str| {
        sources
            .below(folder)
            .any(|(file, role)| role == Role::Configuration && path::folder(file) == folder)
    };
    let changed = diff
        .paths()
        .filter(|file| Role::of(file) == Role::Configuration);
    let linked = changed.flat_map(|file| {
        now.storage()
            .aliases(file)
            .into_iter()
            .chain([file.to_owned()])
    });
    let mut folders: BTreeMap<String, String> = linked
        .map(|file| path::folder(&file).to_owned())
        .map(|folder| (folder.clone(), folder))
        .collect();
    for (file, change) in diff
        .files
        .iter()
        .filter(|(file, _)| Role::of(file) == Role::Configuration)
    {
        let (new, old) = (
            path::folder(file),
            path::folder(change.old_path.as_deref().unwrap_or(file)),
        );
        if new != old && !has_module(&earlier, new) && !has_module(now, old) {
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
    let settings = Settings {
        baseline: None,
        ..job.settings.clone()
    };
    let earlier = Job {
        sources: baseline.sources.clone(),
        settings,
        paths: job.paths.clone(),
    };
    let (mut now, then) = rayon::join(|| check(job, rules), || check(&earlier, rules));
    let known: BTreeSet<_> = then
        .findings
        .iter()
        .map(|it| identity(it, it.at.path()))
        .collect();
    let is_written = |at: &Location| diff.adds(at.path(), &lines_of(at));
    now.findings.retain(|finding| {
        let old_path = diff
            .files
            .get(finding.at.path())
            .and_then(|file| file.old_path.as_deref());
        is_written(&finding.at)
            || fix_of(finding).is_some_and(|fix| fix.edits.iter().any(|edit| is_written(&edit.at)))
            || !known.contains(&identity(finding, old_path.unwrap_or(finding.at.path())))
    });
    now.errors
        .retain(|error| diff.files.contains_key(error.at.path()));
    let deployed: BTreeMap<_, _> = then.findings.iter().flat_map(moves_of).collect();
    let stale: Vec<_> = now
        .findings
        .iter()
        .map(|finding| stale_move(finding, &deployed))
        .collect();
    for (finding, refusal) in now.findings.iter_mut().zip(stale) {
        refusal
            .into_iter()
            .for_each(|refusal| finding.outcome = Err(refusal));
    }
    now
}

/// Messages may name lines, which shift.
fn identity<'f>(finding: &'f Finding, path: &'f str) -> (&'f str, &'f str, String) {
    (
        &finding.codemod,
        path,
        finding.message.replace(|it: char| it.is_ascii_digit(), ""),
    )
}

fn fix_of(finding: &Finding) -> Option<&Fix> {
    finding
        .outcome
        .as_ref()
        .map_or_else(|refusal| refusal.ready.as_deref(), |fix| Some(fix))
}

/// Each move's source, with its module or script, and its target.
fn moves_of(finding: &Finding) -> impl Iterator<Item = ((&str, &Address), &Address)> {
    fix_of(finding)
        .into_iter()
        .flat_map(|fix| &fix.state)
        .filter_map(|change| match &change.effect {
            StateEffect::Move { from, to } => Some((
                (
                    if change.script_for.is_some() {
                        &*change.path
                    } else {
                        &*change.folder
                    },
                    from,
                ),
                to,
            )),
            _ => None,
        })
}

/// The states hold the baseline. If the change also reorders a list, moves read from it would swap objects.
fn stale_move(
    finding: &Finding,
    deployed: &BTreeMap<(&str, &Address), &Address>,
) -> Option<Refusal> {
    let key = |address: &Address| address.0.last().and_then(|step| step.key.clone());
    moves_of(finding).find_map(|(source, to)| {
        let old = deployed.get(&source).filter(|old| key(old) != key(to))?;
        let reason = format!("{} is deployed as {old}, and this change puts {to} at that index", source.1);
        let remedy =
            "convert the block in a change of its own first, after which the order no longer matters";
        Some(Refusal::new(RefusalCode::StateDisagrees, reason, remedy))
    })
}
