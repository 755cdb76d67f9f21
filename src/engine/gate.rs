//! Holds the fixes that claim to keep the plan to the comparison of the code before and after them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::trial::Fault;
use crate::analysis::comparison::{
    Action, Change, Comparison, DeploymentComparison, Listing, NoteKind, Revisions,
};
use crate::change::{Fix, StateEffect};
use crate::model::{Assumption, Project, Symbol, path};
use crate::syntax::{Kind, Location, Node, SourceFile};

/// A fix that removes a root's variable or output has been allowed to change that much.
pub(super) fn applies_to(fix: &Fix) -> bool {
    fix.keeps_the_plan
        && fix
            .assumptions
            .iter()
            .all(|assumed| assumed.assumption != Assumption::RootInterface)
}

/// What some fixes change apart from addresses, by the directory of each module that may be the cause.
/// Where the comparison is undecided, the proof that a fix's operation gave stands.
pub(super) fn faults<'a, 'b>(
    before: &'a Project<'a>,
    after: &'b Project<'b>,
    files: &[Arc<SourceFile>],
    fixes: &[&Fix],
) -> BTreeMap<String, Fault> {
    let changed: BTreeSet<String> = files.iter().map(|file| file.path().to_owned()).collect();
    let new_addresses = Vec::from_iter(
        fixes
            .iter()
            .flat_map(|fix| fix.new_addresses.iter().cloned()),
    );
    let revisions = Revisions {
        old: before,
        new: after,
        changed: &changed,
        renamed: &BTreeMap::new(),
        new_addresses: &new_addresses,
    };
    let exempt = exempt_blocks(fixes);
    let mut faults = BTreeMap::new();
    for deployment in revisions.compare(Listing::Affected, |_| true).deployments {
        let mut harmful = harmful_changes(&deployment, &exempt);
        if !harmful.is_empty()
            && let Some(added) = added_since_base(before, after, &changed, &deployment, &exempt)
        {
            harmful = added;
        }
        let has_reader = changed.iter().any(|file| {
            let mut readers = after.readers_of_code(file);
            readers
                .any(|folder| deployment.modules.contains(folder) && path::is_within(file, folder))
        });
        if has_reader {
            harmful.extend(undecided_reads(&deployment, &changed));
        }
        let note = deployment
            .notes
            .iter()
            .find(|note| note.kind == NoteKind::Order);
        // An output's change is often only the echo of a resource's.
        let cause = harmful
            .iter()
            .min_by_key(|change| change.address.to_string().starts_with("output."));
        let Some(mut fault) = cause.map(describe).or(note.map(|note| note.text.clone())) else {
            continue;
        };
        if deployment.name != "default" {
            fault += &format!(", in the deployment {}", deployment.name);
        }
        let fault = Fault {
            text: fault,
            remedy: match cause {
                None => Fault::OF_ORDER,
                Some(_) if has_reader => Fault::OF_A_READER,
                Some(_) => Fault::OF_THE_FIX,
            },
        };
        for folder in changed.iter().filter_map(|path| after.owner(path)) {
            if deployment.modules.contains(folder) {
                faults.entry(folder.to_owned()).or_insert(fault.clone());
            }
        }
        faults.entry(deployment.root).or_insert(fault);
    }
    faults
}

/// What an import or a removal does depends on the provider, so the blocks that such a fix touches are not compared.
fn exempt_blocks(fixes: &[&Fix]) -> BTreeSet<String> {
    let mut blocks = BTreeSet::new();
    for fix in fixes {
        let mut splits = false;
        for change in &fix.state {
            match &change.effect {
                StateEffect::Move { .. } => {}
                StateEffect::Forget { from } => {
                    blocks.extend(from.0.last().map(|step| step.name.clone()))
                }
                StateEffect::Import { .. } => splits = true,
            }
        }
        if splits {
            blocks.extend(fix.writes.iter().map(|claim| claim.name.clone()));
            let edited = fix
                .edits
                .iter()
                .filter_map(|edit| Symbol::declared_by(edit.at.file.item_at(edit.span().start)?));
            blocks.extend(edited.map(|symbol| symbol.to_string()));
        }
    }
    blocks
}

/// A change that happens only if its object exists counts too, where it is clear which object that is.
fn harmful_changes(deployment: &DeploymentComparison, exempt: &BTreeSet<String>) -> Vec<Change> {
    let mut harmful = Vec::new();
    for change in &deployment.changes {
        let is_harmful = match change.action {
            Action::Move => false,
            Action::Undecided => change.breaks_the_plan,
            Action::Update => true,
            Action::Destroy | Action::Forget | Action::Create | Action::Import => {
                change.address.has_known_keys()
            }
        };
        if is_harmful
            && change
                .address
                .0
                .iter()
                .all(|step| !exempt.contains(&step.name))
        {
            harmful.push(change.clone());
        }
    }
    harmful
}

/// No operation's proof covers what a function reads from an edited file that it names.
fn undecided_reads(deployment: &DeploymentComparison, edited: &BTreeSet<String>) -> Vec<Change> {
    let reads_a_file = |at: &Location| {
        let mut code = at
            .file
            .item_at(at.span.start)
            .into_iter()
            .flat_map(Node::descendants);
        code.any(|node| {
            node.kind() == Kind::Call
                && node.name().starts_with("file")
                && edited
                    .iter()
                    .any(|file| node.text().contains(path::file_name(file)))
        })
    };
    let undecided = deployment
        .changes
        .iter()
        .filter(|change| change.action == Action::Undecided && change.argument.is_some());
    undecided
        .filter(|change| reads_a_file(&change.at))
        .cloned()
        .collect()
}

/// The states hold the base, if there is one. Then only an object that the change alone would have left as it is counts.
fn added_since_base<'a, 'b>(
    before: &'a Project<'a>,
    after: &'b Project<'b>,
    fixed: &BTreeSet<String>,
    deployment: &DeploymentComparison,
    exempt: &BTreeSet<String>,
) -> Option<Vec<Change>> {
    let Revisions {
        old,
        changed,
        renamed,
        ..
    } = Revisions::since_base(before)?;
    let changed = changed | fixed;
    let own_changes = |comparison: Comparison| {
        let mut all = comparison.deployments.into_iter();
        all.find(|own| (&own.root, &own.name) == (&deployment.root, &deployment.name))
    };
    let is_wanted = |path: &str| path == deployment.root;
    let unfixed = own_changes(
        Revisions {
            old,
            new: before,
            changed: &changed,
            renamed,
            new_addresses: &[],
        }
        .compare(Listing::Affected, is_wanted),
    )?;
    let fixed = own_changes(
        Revisions {
            old,
            new: after,
            changed: &changed,
            renamed,
            new_addresses: &[],
        }
        .compare(Listing::Affected, is_wanted),
    )?;
    let known: Vec<&Change> = unfixed
        .changes
        .iter()
        .filter(|change| change.action != Action::Move)
        .collect();
    let mut added = harmful_changes(&fixed, exempt);
    added.retain(|change| match &change.old_address {
        Some(address) => known
            .iter()
            .all(|earlier| earlier.old_address.as_ref() != Some(address)),
        None => known
            .iter()
            .all(|earlier| earlier.address.without_keys() != change.address.without_keys()),
    });
    Some(added)
}

fn describe(change: &Change) -> String {
    let address = &change.address;
    match (change.action, &change.argument) {
        (Action::Undecided, Some(argument)) if !change.breaks_the_plan => {
            format!("`{argument}` of {address} may change")
        }
        (Action::Undecided, _) => format!("{address} would fail; {}", change.reason),
        (Action::Update, Some(argument)) => format!("`{argument}` of {address} would change"),
        (action, _) => format!("the plan would {} {address}", action.name()),
    }
}

#[cfg(test)]
mod tests;
