//! The findings that one change is answerable for.

use std::collections::{BTreeMap, BTreeSet};

use super::diff::{Diff, lines_of};
use super::passes::{check_where, untried_findings};
use super::{Job, Outcome, check};
use crate::change::{Finding, Fix};
use crate::codemod::RuleSet;
use crate::model::{Baseline, Role, Settings, Sources, path};

/// `diff` leads from the `earlier` files to those of `now`. `changed` has the paths that differ and that it leaves out.
pub fn baseline(
    earlier: Sources,
    diff: &Diff,
    mut changed: BTreeSet<String>,
    now: &Sources,
) -> Baseline {
    changed.extend(diff.paths().map(str::to_owned));
    Baseline {
        renamed: renamed_modules(&earlier, diff, now),
        sources: earlier,
        changed,
    }
}

/// A directory is renamed if at least half of its files went along. One file may be mere boilerplate.
fn renamed_modules(earlier: &Sources, diff: &Diff, now: &Sources) -> BTreeMap<String, String> {
    let mut files_moved: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for (file, change) in &diff.files {
        let new = path::folder(file);
        let old = path::folder(change.old_path.as_deref().unwrap_or(file));
        if Role::of(file) == Role::Configuration
            && new != old
            && !earlier.has_module(new)
            && !now.has_module(old)
        {
            *files_moved.entry((new, old)).or_default() += 1;
        }
    }
    let mut renamed = BTreeMap::new();
    for ((new, old), count) in files_moved {
        if 2 * count >= earlier.configuration_in(old).count() {
            renamed.insert(new.to_owned(), old.to_owned());
        }
    }
    renamed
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
            committed: None,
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
