//! Finds the moves of a call that would take one of its objects to the place of another.

use std::collections::BTreeSet;

use super::doubts::runs_other_commands;
use super::pairing::Leftovers;
use super::signature;
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::replay;
use crate::analysis::comparison::values::How;
use crate::analysis::comparison::{Revisions, changes};
use crate::eval::Digest;
use crate::model::Address;

/// The names and the values of the objects that would be created.
pub(super) struct Homes<'r, 'o, 'n> {
    revisions: Revisions<'r, 'o, 'n>,
    homes: BTreeSet<Digest>,
}

impl<'r, 'o, 'n> Homes<'r, 'o, 'n> {
    pub fn of(revisions: Revisions<'r, 'o, 'n>, leftovers: &Leftovers<'_>) -> Self {
        let homes = leftovers
            .created
            .iter()
            .filter_map(|new| identity(new.object))
            .collect();
        Self { revisions, homes }
    }

    /// Whether an object inside a call would land on one that is plainly another, or while its like is created elsewhere.
    pub fn misplaces(&self, addresses: &(Address, Address), leftovers: &Leftovers<'_>) -> bool {
        if !addresses.0.0.last().is_some_and(|step| step.is_module()) {
            return false;
        }
        leftovers
            .lost
            .iter()
            .filter(|lost| lost.object.kind == ObjectKind::Resource)
            .any(|lost| {
                let landing = replay::apply(addresses, &lost.address)
                    .and_then(|moved| leftovers.created_at(&moved));
                landing.is_some_and(|new| {
                    let has_other_home = identity(lost.object)
                        .is_some_and(|own| identity(new) != Some(own) && self.homes.contains(&own));
                    has_other_home
                        || has_other_provider(lost.object, new)
                        || runs_other_commands(self.revisions, lost.object, new)
                })
            })
    }
}

fn identity(object: &Object) -> Option<Digest> {
    signature::of_name(object).or_else(|| signature::of_values(object))
}

fn has_other_provider(old: &Object, new: &Object) -> bool {
    let mut differences = changes::differences(old, new).into_iter();
    differences.any(|(name, difference)| name == "provider" && difference.how == How::Value)
}
