//! Looks at the inferred moves again once no more can be found, when it shows what is left without a partner.

use std::collections::{BTreeMap, BTreeSet};

use super::counted_lists::CountedLists;
use super::doubts::is_label;
use super::pairing::Leftovers;
use super::rivals::Rivals;
use super::{Declaration, Inferred, declaration_of, neighbours, signature};
use crate::analysis::comparison::inventory::Object;
use crate::analysis::comparison::{Revisions, arguments};
use crate::model::{Address, InstanceKey, Project, SymbolKind};

/// The blocks whose inferred moves do not hold.
pub(super) fn doubtful_blocks(
    revisions: Revisions<'_, '_, '_>,
    inferred: &[Inferred],
    leftovers: &Leftovers<'_>,
) -> BTreeSet<Declaration> {
    let mut moved: BTreeMap<&Address, (&Object, &Object)> = BTreeMap::new();
    let mut protected = BTreeSet::new();
    for &(old, new) in &leftovers.kept {
        if old.address != new.address {
            moved.insert(&old.address, (old, new));
            if may_stop_the_plan(revisions.new, old, new) {
                protected.insert(declaration_of(old));
            }
        }
    }
    let (rivals, lists) = (Rivals::of(leftovers), CountedLists::default());
    let mut readers_seen = BTreeSet::new();
    let mut blocks = BTreeSet::new();
    for own in inferred {
        let mut is_doubtful = !own.keeps.is_disjoint(&protected)
            || moved
                .get(&own.paired)
                .is_some_and(|(old, new)| rivals.contest(revisions, old, new));
        // The move may be that of a call around the pair.
        for (old, new) in [&own.paired, &own.addresses.0]
            .into_iter()
            .filter_map(|address| moved.get(address))
        {
            let blocks = (
                old.address.without_last_key(),
                new.address.without_last_key(),
            );
            is_doubtful |= has_other_parent(revisions, old, new)
                || !signature::share_name(old, new)
                    && !keeps_key(revisions.old, &lists, old, new)
                    && readers_seen.insert(blocks)
                    && neighbours::has_other_readers(revisions, leftovers, old, new);
        }
        if is_doubtful {
            blocks.insert(own.block.clone());
        }
    }
    blocks
}

/// A protected object that has to be replaced fails the plan, and only its provider knows what replaces it.
fn may_stop_the_plan<'a>(project: &'a Project<'a>, old: &Object, new: &Object) -> bool {
    let Some(module) = project.module(&new.folder) else {
        return false;
    };
    let setting = |name| {
        let blocks = module.definitions(new.symbol()).iter();
        blocks
            .flat_map(|block| block.blocks("lifecycle"))
            .filter_map(|lifecycle| lifecycle.get(name))
            .last()
    };
    setting("prevent_destroy").is_some_and(|value| value.text() != "false")
        && (setting("replace_triggered_by").is_some()
            || arguments::differences(old, new)
                .iter()
                .any(|(name, _)| !is_label(name)))
}

/// Whether the new key is the old one or the element that was counted, or the block only gains or loses `count`.
fn keeps_key<'a>(
    project: &'a Project<'a>,
    lists: &CountedLists,
    old: &Object,
    new: &Object,
) -> bool {
    match (old.address.last_key(), new.address.last_key()) {
        (Some(InstanceKey::Key(before)), Some(InstanceKey::Key(after))) => before == after,
        (Some(InstanceKey::Index(index)), Some(InstanceKey::Key(key))) => {
            lists.element(project, old, *index).contains(key)
        }
        (Some(InstanceKey::Key(_)), _) | (_, Some(InstanceKey::Key(_))) => false,
        _ => old.address.without_last_key() == new.address.without_last_key(),
    }
}

/// Even a name may hold only within a parent.
fn has_other_parent(revisions: Revisions<'_, '_, '_>, old: &Object, new: &Object) -> bool {
    let has_name = signature::share_name(old, new);

    if arguments::differences(old, new).is_empty()
        && (has_name || old.existence.is_same(&new.existence))
    {
        return false;
    }
    let swapped = neighbours::swapped_sources(revisions, old, new);
    let variables_count =
        !has_name && (!old.existence.is_same(&new.existence) || signature::names_differ(old, new));
    swapped
        .iter()
        .any(|kind| variables_count || *kind != SymbolKind::Variable)
}
