//! A call with a computed source is not followed, so a change may lie behind it.

use std::collections::BTreeSet;

use super::{Action, Change, Revisions};
use crate::model::{Address, Role, Symbol, path};

pub(super) fn doubts(revisions: Revisions<'_, '_, '_>, modules: &BTreeSet<String>) -> Vec<Change> {
    let project = revisions.new;
    let edited = revisions
        .changed
        .iter()
        .filter(|file| Role::of(file) == Role::Configuration);
    let edited: BTreeSet<&str> = edited.map(|file| path::folder(file)).collect();
    let mut changes = Vec::new();
    for module in modules.iter().filter_map(|folder| project.module(folder)) {
        for call in module.blocks("module").filter_map(Symbol::declared_by) {
            let Some(source) = module.argument(call, "source").filter(|source| {
                source.string().is_none() && project.callee(module, call).is_none()
            }) else {
                continue;
            };
            let may_lead_to = |folder: &str| {
                project.module(folder).is_some_and(|inner| {
                    project
                        .with_outer_modules(inner)
                        .into_iter()
                        .any(|callee| project.possible_callers_of(callee).contains(&module.folder))
                })
            };
            if !revisions.changed_data_files().is_empty()
                || edited.iter().any(|folder| may_lead_to(folder))
            {
                let reason =
                    "its source is computed, and the change may reach the module that it names";
                let mut change = Change::new(
                    Action::Undecided,
                    Address::of(call, None),
                    source.location(),
                    reason,
                );
                change.remedy = Some("write the source out, or compare the plans".to_owned());
                changes.push(change);
            }
        }
    }
    changes
}
