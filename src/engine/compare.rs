//! What the change since the base does to each deployment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::defects::{Defect, DefectSearch, Touched};
use super::scan::Selection;
use super::trial::Extent;
use super::{ChangedFile, Job};
use crate::analysis::comparison::{Action, Change, Comparison, Listing, Revisions};
use crate::model::{Address, Project, Role, Settings, Sources, path};

/// With no baseline, nothing has changed.
pub fn compare(job: &Job) -> Comparison {
    let project = Project::new(&job.sources, &job.settings);
    match Revisions::since_base(&project) {
        Some(revisions) => compare_revisions(revisions, &job.paths),
        None => Comparison::default(),
    }
}

/// The same for the files that a run has changed.
pub fn compare_run<'f>(
    settings: &Settings,
    after: &Sources,
    changes: impl IntoIterator<Item = &'f ChangedFile>,
) -> Comparison {
    let mut changed = BTreeSet::new();
    let mut before = after.clone();
    for file in changes {
        changed.insert(file.new.path().to_owned());
        match &file.old {
            Some(old) => before.write(Arc::clone(old)),
            None => before.remove(file.new.path()),
        }
    }
    let (old, new) = (
        Project::new(&before, settings),
        Project::new(after, settings),
    );
    compare_revisions(
        Revisions {
            old: &old,
            new: &new,
            changed: &changed,
            renamed: &BTreeMap::new(),
            new_addresses: &[],
        },
        &[],
    )
}

/// Adds what keeps the new code from planning though no value fails, such as a faulty `moved` block.
fn compare_revisions(revisions: Revisions<'_, '_, '_>, paths: &[String]) -> Comparison {
    let mut comparison = revisions.compare(Listing::Reached, |path| {
        Selection(paths).holds(path)
            || paths.iter().any(|own| {
                revisions.new.sources.role(own) == Role::Configuration && path::folder(own) == path
            })
    });
    let search = DefectSearch {
        before: revisions.old,
        after: revisions.new,
        extent: Extent::Whole,
    };
    let edited: BTreeSet<&str> = revisions
        .changed
        .iter()
        .filter(|file| Role::of(file) == Role::Configuration)
        .map(|file| path::folder(file))
        .collect();
    let is_only_code = revisions
        .changed
        .iter()
        .all(|file| Role::of(file) == Role::Configuration);
    let mut known: BTreeMap<String, Vec<Change>> = BTreeMap::new();
    for deployment in &mut comparison.deployments {
        if !deployment.unreadable.is_empty() {
            continue;
        }
        for folder in &deployment.modules {
            let Some(module) = revisions.new.module(folder) else {
                continue;
            };
            if revisions
                .new
                .descendants(module)
                .iter()
                .all(|inner| !edited.contains(inner.folder))
            {
                continue;
            }
            let touched = if is_only_code && !edited.contains(module.folder) {
                Touched::Callee
            } else {
                Touched::Itself
            };
            let defects = known.entry(folder.clone()).or_insert_with(|| {
                search
                    .all_new_in(folder, touched)
                    .into_iter()
                    .map(as_change)
                    .collect()
            });
            deployment.changes.extend(defects.iter().cloned());
        }
        deployment.changes.sort_by_key(|change| change.action);
    }
    comparison
}

fn as_change(Defect { at, message, .. }: Defect) -> Change {
    let mut change = Change::new(
        Action::Undecided,
        Address::default(),
        at,
        format!("the new code is faulty: {message}"),
    );
    change.remedy = Some("correct that, and run again".to_owned());
    change
}
