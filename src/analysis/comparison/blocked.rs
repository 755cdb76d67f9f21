//! The moves that the engine leaves out, because the state has something at their target.
//!
//! A move into an address runs before any move out of it, so what leaves still stands in the way. A whole resource is
//! blocked by any instance at its target, and a module instance by any resource or data source of the target's own.

use rustc_hash::FxHashMap;

use super::inventory::{Inventory, Object, ObjectKind};
use super::replay::{Hop, Replay};
use crate::model::Address;

/// What the engine moves in one piece.
#[derive(PartialEq, Eq, Hash)]
enum Piece {
    Resource(Address),
    ModuleInstance(Address),
}

#[derive(Clone, Copy)]
pub(super) enum Blocked {
    Certainly,
    Possibly,
}

/// By the old address of each object whose move is blocked.
pub(super) fn blocked_moves<'i>(
    old: &'i Inventory,
    replay: &Replay,
) -> FxHashMap<&'i Address, Blocked> {
    let objects = old
        .objects
        .iter()
        .filter(|object| matches!(object.kind, ObjectKind::Resource | ObjectKind::RemoteCall));
    let journeys: Vec<(&Object, Vec<Hop>)> = objects
        .map(|object| (object, replay.hops(&object.address)))
        .collect();
    let mut blockers = FxHashMap::default();
    if journeys.iter().all(|(_, hops)| hops.is_empty()) {
        return blockers;
    }

    let mut occupants = FxHashMap::default();
    for holder in &old.data_holders {
        occupants.insert(Piece::ModuleInstance(holder.clone()), Blocked::Possibly);
    }
    for (object, hops) in &journeys {
        let blocked = if object.existence.is_certain() && object.kind == ObjectKind::Resource {
            Blocked::Certainly
        } else {
            Blocked::Possibly
        };
        occupants.insert(Piece::Resource(object.address.without_last_key()), blocked);
        occupants.insert(module_of(object, &object.address), blocked);
        for hop in hops.iter().filter(|hop| hop.depth < hop.to.0.len()) {
            occupants.insert(Piece::Resource(hop.to.without_last_key()), blocked);
        }
    }
    for (object, hops) in &journeys {
        for hop in hops {
            let target = if hop.depth < hop.to.0.len() || object.kind == ObjectKind::RemoteCall {
                module_of(object, &hop.to)
            } else if hop.is_whole {
                Piece::Resource(hop.to.without_last_key())
            } else {
                continue;
            };
            if let Some(occupant) = occupants.get(&target) {
                blockers.insert(&object.address, *occupant);
            }
        }
    }
    blockers
}

/// The module instance that holds an object. A call that is not installed stands for its own.
fn module_of(object: &Object, address: &Address) -> Piece {
    let depth = address.0.len() - usize::from(object.kind == ObjectKind::Resource);
    Piece::ModuleInstance(Address(address.0[..depth].to_vec()))
}
