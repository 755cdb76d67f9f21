//! The roots that a change can reach.

use std::collections::BTreeSet;

use super::data_readers::possible_readers;
use super::{Listing, Revisions, affected, unit_code};
use crate::analysis::waits;
use crate::model::{Project, Role, path};

pub(super) struct Reach {
    /// The directories of all the roots that may be reached, in either revision.
    pub roots: BTreeSet<String>,
    /// Those that run a module whose code changed.
    pub by_code: BTreeSet<String>,
    /// Those that run a module whose waits may have changed.
    pub rewired: BTreeSet<String>,
}

impl Reach {
    pub fn of(revisions: Revisions<'_, '_, '_>, listing: Listing) -> Self {
        let Revisions {
            old, new, changed, ..
        } = revisions;
        let mut edited = BTreeSet::new();
        let mut others = Vec::new();
        for file in changed {
            match new.sources.role(file) {
                Role::Configuration => _ = edited.insert(path::folder(file).to_owned()),
                Role::VarFile | Role::Terragrunt | Role::Script | Role::Other => {
                    others.push(file.as_str())
                }
                Role::Test | Role::State => {}
            }
        }
        if listing == Listing::Affected {
            edited.retain(|folder| {
                !old.module(folder)
                    .zip(new.module(folder))
                    .is_some_and(|(old, new)| affected::has_same_code(old, new))
            });
        }
        let by_code = &with_callers(old, &edited) | &with_callers(new, &edited);
        let possible = possible_callers(new, &by_code);
        let mut readers = &possible_readers(old, &others) | &possible_readers(new, &others);
        readers.extend(
            changed
                .iter()
                .flat_map(|file| new.readers_of_code(file))
                .map(str::to_owned),
        );
        if !edited.is_empty() {
            let units = new
                .all_units()
                .iter()
                .filter(|unit| changed.iter().any(|file| unit_code::is_copied(unit, file)));
            readers.extend(units.filter_map(|unit| unit.root.clone()));
        }
        readers.extend(possible);
        let roots = &(&with_callers(old, &readers) | &with_callers(new, &readers)) | &by_code;
        edited.retain(|folder| {
            !old.module(folder)
                .zip(new.module(folder))
                .is_some_and(|(old, new)| waits::are_unchanged(old, new))
        });
        Self {
            roots,
            by_code,
            rewired: &with_callers(old, &edited) | &with_callers(new, &edited),
        }
    }
}

/// Some modules, and those that call them at any height.
pub(super) fn with_callers<'a>(
    project: &'a Project<'a>,
    folders: &BTreeSet<String>,
) -> BTreeSet<String> {
    project.load_callers(folders.iter().map(String::as_str));
    let mut found = folders.clone();
    for module in folders.iter().filter_map(|folder| project.module(folder)) {
        found.extend(
            project
                .ancestry(module)
                .iter()
                .map(|(caller, _)| caller.folder.to_owned()),
        );
    }
    found
}

/// The modules that may call one of some, at any height, by a source that is computed.
fn possible_callers<'a>(project: &'a Project<'a>, folders: &BTreeSet<String>) -> BTreeSet<String> {
    let (mut found, mut pending) = (BTreeSet::new(), folders.clone());
    while let Some(folder) = pending.pop_first() {
        for caller in project
            .module(&folder)
            .map(|module| project.possible_callers_of(module))
            .unwrap_or_default()
        {
            if found.insert(caller.to_owned()) {
                pending.extend(with_callers(project, &BTreeSet::from([caller.to_owned()])));
            }
        }
    }
    found
}
