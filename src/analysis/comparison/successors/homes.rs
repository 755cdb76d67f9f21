//! Finds the moves of a call that would take one of its objects to the place of another.

use std::collections::BTreeSet;

use super::pairing::Leftovers;
use super::signature;
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::replay;
use crate::eval::Digest;
use crate::model::Address;

/// The names and the values of the objects that would be created.
pub(super) struct Homes(BTreeSet<Digest>);

impl Homes {
    pub fn of(leftovers: &Leftovers<'_>) -> Self {
        Self(
            leftovers
                .created
                .iter()
                .filter_map(|new| identity(new.object))
                .collect(),
        )
    }

    /// Whether an object inside a call would land on one of another identity, while its own is created elsewhere.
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
                    identity(lost.object)
                        .is_some_and(|own| identity(new) != Some(own) && self.0.contains(&own))
                })
            })
    }
}

fn identity(object: &Object) -> Option<Digest> {
    signature::of_name(object).or_else(|| signature::of_values(object))
}
