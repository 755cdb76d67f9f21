//! Matches the old objects with the new ones, and lists what is not the same.

use std::iter;

use rustc_hash::FxHashMap;

use super::arguments::{differences, may_be_null_output};
use super::blocked::{self, Blocked};
use super::failures::{failures, new_checks};
use super::inventory::{Inventory, Object, ObjectKind};
use super::replay::Replay;
use super::result::{IS_MOVED, IS_NEW};
use super::{Action, Change, DeploymentComparison, wording};
use crate::model::{Address, InstanceKey};

/// The objects of both revisions, once the moves are made.
#[derive(Default)]
pub(super) struct Matching<'i> {
    pub kept: Vec<(&'i Object, &'i Object)>,
    /// Each with the address that it has after the moves.
    pub lost: Vec<(&'i Object, Address)>,
    pub created: Vec<&'i Object>,
    /// The old objects that are kept unless an object which may exist blocks their move.
    pub may_be_blocked: Vec<&'i Object>,
}

impl<'i> Matching<'i> {
    pub fn of(old: &'i Inventory, new: &'i Inventory, replay: &Replay) -> Self {
        let mut free: FxHashMap<&Address, &Object> = new
            .objects
            .iter()
            .map(|object| (&object.address, object))
            .collect();
        let mut moved: Vec<(&Object, Address)> = old
            .objects
            .iter()
            .map(|object| (object, replay.final_address(&object.address)))
            .collect();
        // An object cannot move to an address that another has kept.
        moved.sort_by_key(|(object, address)| object.address != *address);
        let blockers = blocked::blocked_moves(old, replay);
        let mut matching = Self::default();
        for (object, address) in moved {
            match blockers.get(&object.address) {
                Some(Blocked::Certainly) => {
                    matching.lost.push((object, address));
                    continue;
                }
                Some(Blocked::Possibly) => matching.may_be_blocked.push(object),
                None => {}
            }
            match free.get(&address) {
                Some(&successor)
                    if (object.kind == ObjectKind::RemoteCall)
                        == (successor.kind == ObjectKind::RemoteCall) =>
                {
                    free.remove(&address);
                    matching.kept.push((object, successor));
                }
                _ => matching.lost.push((object, address)),
            }
        }
        matching.created = new
            .objects
            .iter()
            .filter(|object| free.contains_key(&object.address))
            .collect();
        matching
    }
}

/// Whether two addresses may be of one object, or one may lie inside the other.
pub(super) fn may_overlap(a: &Address, b: &Address) -> bool {
    iter::zip(&a.0, &b.0).all(|(a, b)| {
        a.name == b.name
            && match (&a.key, &b.key) {
                (Some(a), Some(b)) => a.may_equal(b),
                // The move that is implied for index 0.
                (Some(InstanceKey::AnyIndex), None) => !a.is_module(),
                (a, b) => a == b,
            }
    })
}

pub(super) fn between<'i>(
    old: &'i Inventory,
    new: &'i Inventory,
    replay: &Replay,
    out: &mut DeploymentComparison,
) -> Matching<'i> {
    for (inventory, is_in_base) in [(new, false), (old, true)] {
        if let Some((cause, at)) = &inventory.cut_off {
            let change = Change::new(
                Action::Undecided,
                Address::default(),
                at.clone(),
                format!("the comparison {}", wording::doubt(cause)),
            );
            out.changes.push(Change {
                is_in_base,
                cause: Some(cause.clone()),
                ..change
            });
            return Matching::default();
        }
    }
    let matching = Matching::of(old, new, replay);
    let unlisted = Unlisted::of(old, new, replay);
    for &(old, new) in &matching.kept {
        out.changes.extend(kept(old, new, replay));
    }
    for (object, address) in &matching.lost {
        out.changes
            .extend(lost(object, address, replay, &unlisted, &matching));
    }
    for object in &matching.created {
        out.changes
            .extend(created(object, replay, &unlisted, &matching));
    }
    for object in &matching.may_be_blocked {
        let reason = "its move fails if the target has objects already";
        out.changes.push(Change {
            is_in_base: true,
            ..Change::new(
                Action::Undecided,
                object.address.clone(),
                object.at.clone(),
                reason,
            )
        });
    }
    failures(old, new, replay, out);
    new_checks(old, new, out);
    matching
}

/// The addresses that stand for objects which are not listed one by one.
struct Unlisted<'i> {
    /// After the moves.
    old: Vec<Address>,
    new: Vec<&'i Address>,
    /// Whether a move takes some of the old ones to addresses that cannot be told.
    are_split: bool,
}

impl<'i> Unlisted<'i> {
    fn of(old: &Inventory, new: &'i Inventory, replay: &Replay) -> Self {
        let olds = unlisted_in(old);
        Self {
            are_split: olds.iter().any(|address| replay.splits(address)),
            old: olds
                .iter()
                .map(|address| replay.final_address(address))
                .collect(),
            new: unlisted_in(new),
        }
    }
}

fn unlisted_in(inventory: &Inventory) -> Vec<&Address> {
    let objects = inventory
        .objects
        .iter()
        .filter(|object| stands_for_others(object))
        .map(|object| &object.address);
    objects
        .chain(inventory.failures.iter().map(|failure| &failure.address))
        .collect()
}

pub(super) fn stands_for_others(object: &Object) -> bool {
    object.kind == ObjectKind::RemoteCall || !object.address.has_known_keys()
}

fn kept(old: &Object, new: &Object, replay: &Replay) -> Vec<Change> {
    let change = |action, reason: &str| Change {
        old_address: Some(old.address.clone()),
        ..Change::new(action, new.address.clone(), new.at.clone(), reason)
    };
    let mut changes = Vec::new();
    if old.address != new.address
        && matches!(new.kind, ObjectKind::Resource | ObjectKind::RemoteCall)
    {
        changes.push(change(Action::Move, IS_MOVED));
    }
    if old.symbol().ty != new.symbol().ty && new.kind == ObjectKind::Resource {
        changes.push(change(
            Action::Undecided,
            "it moves to another type, and what that does is up to the provider",
        ));
        return changes;
    }
    if new.kind == ObjectKind::Resource && replay.removal(&new.address).is_some() {
        changes.push(change(
            Action::Undecided,
            "the new code does not plan: a removed block names it, and it is still declared",
        ));
    }
    if new.kind == ObjectKind::RemoteCall && replay.has_implied_move(&old.address) {
        changes.push(change(Action::Undecided, "OpenTofu moves a call unasked only if its module has resources of its own and no moves"));
    }
    if stands_for_others(old) && replay.splits(&old.address) {
        changes.push(change(Action::Undecided, wording::split(old)));
    }
    if !old.existence.is_same(&new.existence) {
        let mut change = change(
            Action::Undecided,
            match (old.existence.is_certain(), new.existence.is_certain()) {
                (true, _) => "it may be destroyed",
                (_, true) => "it may be created",
                _ => "it may not have the same instances",
            },
        );
        wording::add_existence(
            &mut change,
            if new.existence.is_certain() { old } else { new },
            new.existence.is_certain(),
        );
        changes.push(change);
    }
    for (name, difference) in differences(old, new) {
        changes.push(wording::update(old, new, &name, &difference));
    }
    changes
}

fn lost(
    object: &Object,
    address: &Address,
    replay: &Replay,
    unlisted: &Unlisted<'_>,
    matching: &Matching<'_>,
) -> Option<Change> {
    let is_moved = *address != object.address;
    let (action, reason) = match (object.kind, replay.removal(address)) {
        (ObjectKind::Provider, _) if !is_default_provider(object) => return None,
        (ObjectKind::Provider | ObjectKind::Other, _) => {
            (Action::Undecided, "the block is gone".to_owned())
        }
        _ if may_be_null_output(object) => (
            Action::Undecided,
            "it is gone, unless it was null".to_owned(),
        ),
        _ if stands_for_others(object) && replay.splits(&object.address) => {
            (Action::Undecided, wording::split(object).to_owned())
        }
        _ if let Some(cover) = unlisted.new.iter().find(|cover| covers(cover, address)) => (
            Action::Undecided,
            format!("it is destroyed unless {cover} includes it"),
        ),
        _ if stands_for_others(object)
            && matching
                .created
                .iter()
                .any(|new| may_overlap(address, &new.address)) =>
        {
            (
                Action::Undecided,
                "its objects are destroyed unless they have the new addresses".to_owned(),
            )
        }
        (_, Some(false)) => (
            Action::Forget,
            "a removed block leaves it standing".to_owned(),
        ),
        (_, Some(true)) => (Action::Destroy, "a removed block destroys it".to_owned()),
        _ if is_moved => (
            Action::Destroy,
            format!("it moves to {address}, which is not declared or is taken"),
        ),
        _ if replay.declares(address) => (Action::Destroy, "its key is gone".to_owned()),
        _ => (Action::Destroy, "it is no longer declared".to_owned()),
    };
    let mut change = Change {
        old_address: Some(object.address.clone()),
        is_in_base: true,
        ..Change::new(action, object.address.clone(), object.at.clone(), reason)
    };
    wording::add_existence(&mut change, object, true);
    if change.cause.is_none() && action == Action::Undecided {
        let cover = matching
            .created
            .iter()
            .find(|new| covers(&new.address, address));
        change.cause = cover
            .and_then(|new| new.existence.doubt.clone())
            .map(|(cause, _)| cause);
    }
    Some(change)
}

/// Whether some unlisted objects may include the one at an address. A block that fails has no key of its own.
pub(super) fn covers(unlisted: &Address, address: &Address) -> bool {
    let is_whole_block = unlisted.last_key().is_none()
        && unlisted.0.len() <= address.0.len()
        && *unlisted == Address(address.0[..unlisted.0.len()].to_vec()).without_last_key();
    may_overlap(address, unlisted) || is_whole_block
}

fn is_default_provider(provider: &Object) -> bool {
    matches!(&provider.address.0[..], [only] if only.name.matches('.').count() == 1)
        && !provider.settings.is_empty()
}

fn created(
    object: &Object,
    replay: &Replay,
    unlisted: &Unlisted<'_>,
    matching: &Matching<'_>,
) -> Option<Change> {
    let is_covered = unlisted
        .old
        .iter()
        .any(|cover| covers(cover, &object.address) || may_overlap(cover, &object.address))
        || stands_for_others(object)
            && matching
                .lost
                .iter()
                .any(|(_, address)| may_overlap(address, &object.address));
    let (action, reason) = match object.kind {
        ObjectKind::Provider if !is_default_provider(object) => return None,
        ObjectKind::Provider | ObjectKind::Other => (Action::Undecided, "the block is new"),
        _ if may_be_null_output(object) => (Action::Undecided, "it is new, unless it is null"),
        _ if is_covered || unlisted.are_split && replay.may_move_to(&object.address) => (
            Action::Undecided,
            "it is created unless one of the old objects ends up there",
        ),
        _ if replay.imports(&object.address) => (Action::Import, "an import block names it"),
        _ => (Action::Create, IS_NEW),
    };
    let mut change = Change::new(action, object.address.clone(), object.at.clone(), reason);
    wording::add_existence(&mut change, object, false);
    Some(change)
}
