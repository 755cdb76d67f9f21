//! Tests the moves of generated secrets. All passwords look alike, so only what reads one tells whose it is.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::differences::certainly_differ;
use super::{Declaration, Inferred, View, signature, words};
use crate::analysis::comparison::arguments;
use crate::analysis::comparison::changes::Matching;
use crate::analysis::comparison::inventory::{Inventory, Object};
use crate::analysis::comparison::lister::Lister;
use crate::analysis::comparison::replay::Replay;
use crate::model::{Address, InstanceKey, Project, Symbol, Usage, implied_provider};

/// Whether an object's arguments say nothing of what it is for.
pub(super) fn is_generated(object: &Object) -> bool {
    matches!(implied_provider(object.symbol().ty), "random" | "tls")
}

/// The blocks of secrets whose inferred moves give no reader the value that it had. `written` holds no inferred move.
pub(super) fn handed_to_others(
    lister: &Lister<'_, '_, '_>,
    written: &Replay,
    view: &View,
) -> Vec<Declaration> {
    let doubtful = view.inferred.iter().filter(|inferred| {
        is_other_owner_possible(inferred) && holds_read_secret(lister.revisions.old, inferred)
    });
    let mut blocks = BTreeSet::from_iter(doubtful.map(|inferred| &inferred.block));

    if blocks.is_empty() {
        return Vec::new();
    }
    // Outputs and provisioners read secrets too, and only a proof lists those.
    let lister = Lister {
        takes_defaults: lister.takes_defaults,
        ..Lister::new(lister.revisions, lister.pair, lister.affected)
    };
    let (old, new) = (
        lister.old(&Arc::new(view.replay.clone())),
        lister.new_objects(),
    );
    let with_moves = difference_counts(&old, &new, &view.replay, written);
    let kept = Matching::of(&old, &new, &view.replay).kept;
    let changes_owner = |Inferred {
                             addresses: (from, to),
                             ..
                         }: &Inferred| {
        kept.iter().any(|(old, new)| {
            old.address == new.address && words::changes_like(old, new, (from, to))
        })
    };
    blocks.retain(|block| {
        if view
            .inferred
            .iter()
            .filter(|inferred| inferred.block == **block)
            .any(changes_owner)
        {
            return true;
        }
        let mut without = written.clone();
        for inferred in view
            .inferred
            .iter()
            .filter(|inferred| inferred.block != **block)
        {
            for (from, to) in inferred.moves() {
                without.infer(from.clone(), to.clone());
            }
        }
        if moves_a_named_object(lister.revisions.old, view, &without) {
            return false;
        }
        let without = Arc::new(without);
        let counts = difference_counts(&lister.old(&without), &new, &without, written);
        counts
            .iter()
            .all(|(reader, count)| with_moves.get(reader).is_none_or(|now| now >= count))
    });
    blocks.into_iter().cloned().collect()
}

/// A block that only gains or loses `count` is still the same secret.
fn is_other_owner_possible(inferred: &Inferred) -> bool {
    let (from, to) = &inferred.addresses;
    let has_key = |address: &Address| matches!(address.last_key(), Some(InstanceKey::Key(_)));
    inferred.holds_secret
        && (from.without_last_key() != to.without_last_key() || has_key(from) || has_key(to))
}

fn holds_read_secret<'a>(project: &'a Project<'a>, inferred: &Inferred) -> bool {
    let is_secret =
        |(_, name): &&Declaration| name.starts_with("random_") || name.starts_with("tls_");
    let mut blocks = inferred
        .keeps
        .iter()
        .filter(is_secret)
        .chain([&inferred.block]);
    blocks.any(|block| is_read(project, block))
}

fn is_read<'a>(project: &'a Project<'a>, (folder, name): &Declaration) -> bool {
    let Some((module, symbol)) = project.module(folder).zip(Symbol::parse(name)) else {
        return true;
    };
    let references = module.own_references(symbol);
    references
        .iter()
        .any(|reference| reference.usage == Usage::Value)
}

/// The name of another object in a call tells whose the call is.
fn moves_a_named_object<'a>(project: &'a Project<'a>, view: &View, without: &Replay) -> bool {
    let is_own_name = |object: &Object| {
        signature::of_name(object).is_some()
            && !signature::has_fixed_name(project, object)
            && !view.old.objects.iter().any(|other| {
                other.address != object.address
                    && other.symbol() == object.symbol()
                    && signature::share_name(object, other)
            })
    };
    view.old.objects.iter().any(|object| {
        view.replay.final_address(&object.address) != without.final_address(&object.address)
            && is_own_name(object)
    })
}

/// How many differences each object has that is the same one in both revisions, whatever becomes of the secrets.
fn difference_counts(
    old: &Inventory,
    new: &Inventory,
    replay: &Replay,
    written: &Replay,
) -> BTreeMap<Address, usize> {
    let mut counts = BTreeMap::new();
    for (old, new) in Matching::of(old, new, replay).kept {
        let is_same = match signature::of_name(old).zip(signature::of_name(new)) {
            Some((before, after)) => before == after,
            None => {
                written.final_address(&old.address) == new.address || old.symbol() == new.symbol()
            }
        };
        if is_same {
            // A reader that is given another user with the secret says nothing for the move.
            let count = if certainly_differ(old, new) {
                usize::MAX
            } else {
                arguments::differences(old, new).len()
            };
            counts.insert(new.address.clone(), count);
        }
    }
    counts
}
