//! Finds the moves of a call or a whole block that would take one of its objects to the place of another.

use std::collections::BTreeSet;

use super::counted_lists::CountedLists;
use super::differences::{certainly_differ, must_be_replaced};
use super::doubts::{only_switches_count, runs_other_commands};
use super::pairing::{Leftovers, is_another_object};
use super::signature;
use super::words::follows_a_value;
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::{Revisions, arguments, replay};
use crate::eval::Digest;
use crate::model::Address;

/// The names and the values of the objects that would be created.
pub(super) struct Homes<'r, 'o, 'n> {
    revisions: Revisions<'r, 'o, 'n>,
    homes: BTreeSet<Digest>,
    /// The same of those that would be destroyed.
    lost: BTreeSet<Digest>,
    lists: [CountedLists; 2],
}

impl<'r, 'o, 'n> Homes<'r, 'o, 'n> {
    pub fn of(revisions: Revisions<'r, 'o, 'n>, leftovers: &Leftovers<'_>) -> Self {
        let homes = leftovers
            .created
            .iter()
            .filter_map(|new| identity(new.object))
            .collect();
        let lost = leftovers
            .lost
            .iter()
            .filter_map(|old| identity(old.object))
            .collect();
        Self {
            revisions,
            homes,
            lost,
            lists: Default::default(),
        }
    }

    /// Whether a move would take an object along to the place of one that is plainly another, or to a key that is not there.
    pub fn misplaces(&self, addresses: &(Address, Address), leftovers: &Leftovers<'_>) -> bool {
        let (from, to) = addresses;
        let is_whole = from.last_key().or(to.last_key()).is_none();
        if !is_whole && !from.0.last().is_some_and(|step| step.is_module()) {
            return false;
        }
        leftovers.lost.iter().any(|lost| {
            let Some(moved) = replay::apply(addresses, &lost.address) else {
                return false;
            };
            match leftovers.created_at(&moved) {
                // A call that only gains or loses `count` is the same call, unless an object's name has gone elsewhere.
                Some(new) if only_switches_count(from, to) => {
                    signature::names_differ(lost.object, new)
                        && identity(lost.object).is_some_and(|own| self.homes.contains(&own))
                }
                None if only_switches_count(from, to) => false,
                Some(new) if self.is_other_instance(lost.object, new) => true,
                Some(new) => {
                    lost.object.kind == ObjectKind::Resource && self.are_apart(lost.object, new)
                }
                None => moved.0.len() == to.0.len() && may_go_elsewhere(lost.object, to, leftovers),
            }
        })
    }

    /// Whether two instances at one position are for other elements, or would replace one another.
    pub fn is_other_instance(&self, old: &Object, new: &Object) -> bool {
        if self.lists[0].position(self.revisions.old, old).is_none() {
            return false;
        }
        let before = self.lists[0].own_element(self.revisions.old, old);
        let after = self.lists[1].own_element(self.revisions.new, new);
        let has_same_name = signature::share_name(old, new);
        must_be_replaced(old, new)
            || !has_same_name && !before.is_empty() && !after.is_empty() && before != after
    }

    fn are_apart(&self, old: &Object, new: &Object) -> bool {
        let has_other_name = signature::names_differ(old, new) && certainly_differ(old, new);
        let has_other_home = identity(old)
            .is_some_and(|own| identity(new) != Some(own) && self.homes.contains(&own));
        // Equal values elsewhere may be chance, unless the place is another old object's too.
        let is_taken = identity(new).is_some_and(|theirs| self.lost.contains(&theirs));
        let has_other_home = has_other_home && (signature::of_name(old).is_some() || is_taken);
        has_other_name
            || has_other_home
            || follows_a_value(old, new)
            || is_another_object(old, new)
            || has_other_provider(old, new)
            || signature::of_name(old).is_none() && must_be_replaced(old, new)
            || runs_other_commands(self.revisions, old, new)
    }
}

/// Whether another new block has an instance of an object's class and key.
fn may_go_elsewhere(old: &Object, block: &Address, leftovers: &Leftovers<'_>) -> bool {
    leftovers.created.iter().any(|new| {
        new.address.without_last_key() != *block
            && signature::class(new.object) == signature::class(old)
            && [None, old.address.last_key()].contains(&new.address.last_key())
    })
}

pub(super) fn identity(object: &Object) -> Option<Digest> {
    signature::of_name(object).or_else(|| signature::of_values(object))
}

pub(super) fn has_other_provider(old: &Object, new: &Object) -> bool {
    let mut differences = arguments::differences(old, new).into_iter();
    differences.any(|(name, _)| name == "provider")
}
