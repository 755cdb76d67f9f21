//! Finds the objects whose move would make the plan worse than it is without one.

use std::collections::BTreeSet;

use super::doubts::is_label;
use super::pairing::Leftovers;
use super::{Declaration, declaration_of};
use crate::analysis::comparison::arguments;
use crate::analysis::comparison::inventory::Object;
use crate::analysis::comparison::replay::Replay;
use crate::model::{Address, Module, Project, Symbol, Usage};
use crate::syntax::Node;

/// Their blocks in the old revision.
pub(super) fn harmed_blocks<'a>(
    project: &'a Project<'a>,
    leftovers: &Leftovers<'_>,
    replay: &Replay,
) -> BTreeSet<Declaration> {
    let is_inferred = |old: &Object, to: &Address| {
        old.address != *to && replay.written_address(&old.address) != *to
    };
    let mut blocks = BTreeSet::new();
    for &(old, new) in &leftovers.kept {
        // A move to the target of an import would turn the import off.
        if is_inferred(old, &new.address)
            && (replay.imports(&new.address) || may_be_replaced_badly(project, old, new))
        {
            blocks.insert(declaration_of(old));
        }
    }
    for lost in &leftovers.lost {
        let module = replay
            .folders_along(&lost.address)
            .last()
            .and_then(|folder| project.module(folder));
        if is_inferred(lost.object, &lost.address)
            && let Some((module, block)) =
                module.zip(lost.address.0.last().and_then(|step| step.symbol()))
            && is_protected(module, block)
        {
            blocks.insert(declaration_of(lost.object));
        }
    }
    blocks
}

/// An update may replace a protected object, which fails the plan, or fire the `replace_triggered_by` of another.
fn may_be_replaced_badly<'a>(project: &'a Project<'a>, old: &Object, new: &Object) -> bool {
    let Some(module) = project.module(&new.folder) else {
        return false;
    };
    let (block, differences) = (new.symbol(), arguments::differences(old, new));
    let is_trigger = module
        .own_references(block)
        .iter()
        .any(|reference| reference.usage == Usage::ReplaceTrigger);
    let may_be_dropped = !new
        .existence
        .conditions
        .is_subset(&old.existence.conditions)
        && !old.existence.is_certain();
    is_trigger && !differences.is_empty()
        || is_protected(module, block)
            && (may_be_dropped
                || lifecycle_setting(module, block, "replace_triggered_by").is_some()
                || differences.iter().any(|(name, _)| !is_label(name)))
}

fn is_protected(module: &Module<'_>, block: Symbol<'_>) -> bool {
    lifecycle_setting(module, block, "prevent_destroy").is_some_and(|value| value.text() != "false")
}

fn lifecycle_setting<'a>(module: &Module<'a>, block: Symbol<'_>, name: &str) -> Option<Node<'a>> {
    let lifecycles = module
        .definitions(block)
        .iter()
        .flat_map(|own| own.blocks("lifecycle"));
    lifecycles
        .filter_map(|lifecycle| lifecycle.get(name))
        .last()
}
