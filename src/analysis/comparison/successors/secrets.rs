//! Tests the moves of generated secrets. All passwords look alike, so only what reads one tells whose it is.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Declaration, Inferred, View};
use crate::analysis::comparison::changes::{self, Matching};
use crate::analysis::comparison::inventory::{Inventory, Object, ObjectKind};
use crate::analysis::comparison::lister::Lister;
use crate::analysis::comparison::replay::Replay;
use crate::model::{Address, InstanceKey, Project, Symbol, Usage, implied_provider};

/// Whether an object's arguments say nothing of what it is for.
pub(super) fn is_generated(object: &Object) -> bool {
    matches!(implied_provider(object.symbol().ty), "random" | "tls")
}

/// The blocks of secrets whose inferred move gives no reader the value that it had. `written` holds no inferred move.
pub(super) fn handed_to_others(
    lister: &Lister<'_, '_, '_>,
    written: &Replay,
    view: &View,
) -> Vec<Declaration> {
    let mut blocks = Vec::new();
    for (position, tested) in view.inferred.iter().enumerate() {
        if !is_other_owner_possible(tested) || !is_read(lister.revisions.old, &tested.block) {
            continue;
        }
        let mut without = written.clone();
        for (other, inferred) in view.inferred.iter().enumerate() {
            if other != position {
                without.infer(inferred.addresses.0.clone(), inferred.addresses.1.clone());
            }
        }
        if moves_only_secrets(view, &without) && !serves_a_reader(lister, view, without) {
            blocks.push(tested.block.clone());
        }
    }
    blocks
}

/// A block that only gains or loses `count` is still the same secret.
fn is_other_owner_possible(inferred: &Inferred) -> bool {
    let (from, to) = &inferred.addresses;
    let has_key = |address: &Address| matches!(address.last_key(), Some(InstanceKey::Key(_)));
    inferred.holds_secret
        && (from.without_last_key() != to.without_last_key() || has_key(from) || has_key(to))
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

fn moves_only_secrets(view: &View, without: &Replay) -> bool {
    view.old.objects.iter().all(|object| {
        object.kind == ObjectKind::LocalCall
            || is_generated(object)
            || view.replay.final_address(&object.address) == without.final_address(&object.address)
    })
}

/// Whether some object that stays would differ more without the move.
fn serves_a_reader(lister: &Lister<'_, '_, '_>, view: &View, without: Replay) -> bool {
    let without = Arc::new(without);
    let before = difference_counts(&lister.old(&without), &view.new, &without);
    let after = difference_counts(&view.old, &view.new, &view.replay);
    before
        .iter()
        .any(|(address, count)| after.get(address).is_some_and(|now| now < count))
}

fn difference_counts(
    old: &Inventory,
    new: &Inventory,
    replay: &Replay,
) -> BTreeMap<Address, usize> {
    let kept = Matching::of(old, new, replay).kept;
    kept.into_iter()
        .map(|(old, new)| (new.address.clone(), changes::differences(old, new).len()))
        .collect()
}
