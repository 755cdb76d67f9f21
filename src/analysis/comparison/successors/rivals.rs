//! A pair holds only if it is the sole one possible. An object of the same class that is left without a partner
//! may be the true successor after an edit, and the likeness of the pair mere chance.

use std::collections::{BTreeMap, BTreeSet};

use super::doubts::is_between_objects;
use super::pairing::{Leftovers, Placed, is_another_object};
use super::{Declaration, View, declaration_of, signature};
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::arguments;
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::values::Difference;
use crate::model::{Address, InstanceKey, Project, Symbol, free_variables};
use crate::syntax::Kind;

/// The objects that are left over after all moves, and the blocks that may gain or lose some, by their class.
pub(super) struct Rivals<'i> {
    lost: BTreeMap<String, Vec<&'i Object>>,
    created: BTreeMap<String, Vec<&'i Object>>,
    /// The blocks among them that stay. They contest only a pair that has no name.
    resized: BTreeSet<&'i Address>,
}

impl<'i> Rivals<'i> {
    pub fn of(leftovers: &Leftovers<'i>) -> Self {
        let resized = leftovers.kept.iter().filter(|(old, new)| {
            old.address == new.address && !old.existence.is_same(&new.existence)
        });
        let object = |placed: &Placed<'i>| placed.object;
        Self {
            resized: resized.clone().map(|(_, new)| &new.address).collect(),
            lost: by_class(
                leftovers
                    .lost
                    .iter()
                    .map(object)
                    .chain(resized.clone().map(|(old, _)| *old)),
            ),
            created: by_class(
                leftovers
                    .created
                    .iter()
                    .map(object)
                    .chain(resized.map(|(_, new)| *new)),
            ),
        }
    }

    /// A label or a key that tells which instance an object becomes rules out the others of that block.
    pub fn contest(
        &self,
        revisions: Revisions<'_, '_, '_>,
        old: &Object,
        new: &Object,
        has_telling_address: bool,
    ) -> bool {
        let has_name = signature::share_name(old, new);
        let is_same_block = old.address.without_last_key() == new.address.without_last_key();
        let is_settled = has_name || has_telling_address;
        if is_settled && is_same_block {
            return false;
        }
        let has_same_key = old.address.last_key() == new.address.last_key();
        let class = signature::class(old);
        let contests = |all: &BTreeMap<String, Vec<&Object>>,
                        own: &Object,
                        partner: &Object,
                        is_rival: &dyn Fn(&Object) -> bool| {
            let is_sibling = |other: &Object| {
                other.address.without_last_key() == partner.address.without_last_key()
            };
            let mut alike = all.get(&class).into_iter().flatten().filter(|other| {
                other.address != partner.address
                    && !(has_name && self.resized.contains(&other.address))
            });
            // A call may hold, or be written out as, an object of any type. One of a class that both comes and goes is explained.
            let mut unlike = all
                .iter()
                .filter(|(other, _)| {
                    **other != class
                        && !(self.lost.contains_key(*other) && self.created.contains_key(*other))
                })
                .flat_map(|(_, objects)| objects);
            alike.any(|other| {
                !((is_settled || has_same_key) && is_sibling(other)) && is_rival(other)
            }) || !is_settled
                && unlike.any(|other| {
                    other.address.0.len() <= own.address.0.len()
                        && (other.kind == ObjectKind::RemoteCall
                            || own.kind != ObjectKind::Resource
                            || other.symbol().name == own.symbol().name
                                && other.symbol().ty == "terraform_data")
                        && !(own.kind == other.kind && signature::names_differ(own, other))
                })
        };
        contests(&self.created, old, new, &|other| {
            is_rival((revisions.old, revisions.new), old, new, other)
        }) || contests(&self.lost, new, old, &|other| {
            is_rival((revisions.new, revisions.old), new, old, other)
        })
    }
}

/// The blocks without a name that a move keeps in one root, while another root gains or loses one that is like either end.
pub(super) fn in_other_roots(views: &[View]) -> BTreeSet<Declaration> {
    let leftovers: Vec<Leftovers<'_>> = views.iter().map(View::leftovers).collect();
    let traits = |object: &Object| {
        [
            format!("{:?}", signature::of_values(object)),
            object.symbol().to_string(),
        ]
    };
    let mut folders: BTreeMap<(bool, String), BTreeSet<&String>> = BTreeMap::new();
    for (view, own) in views.iter().zip(&leftovers) {
        for (is_new, objects) in [(true, &own.created), (false, &own.lost)] {
            for Placed { object, .. } in objects {
                // A label such as `this` says nothing outside a root.
                for mark in traits(object)
                    .into_iter()
                    .take(if object.folder == view.root { 2 } else { 1 })
                {
                    folders
                        .entry((is_new, mark))
                        .or_default()
                        .insert(&object.folder);
                }
            }
        }
    }
    let is_elsewhere = |is_new, object: &Object| {
        let mut found = traits(object)
            .into_iter()
            .filter_map(|mark| folders.get(&(is_new, mark)))
            .flatten();
        found.any(|folder| **folder != object.folder)
    };
    let mut blocks = BTreeSet::new();
    for (old, new) in leftovers.iter().flat_map(|own| &own.kept) {
        if old.symbol() != new.symbol()
            && signature::of_name(old).is_none()
            && (is_elsewhere(true, old) || is_elsewhere(false, new))
        {
            blocks.insert(declaration_of(old));
        }
    }
    blocks
}

fn by_class<'i>(objects: impl Iterator<Item = &'i Object>) -> BTreeMap<String, Vec<&'i Object>> {
    let mut classes: BTreeMap<String, Vec<&'i Object>> = BTreeMap::new();
    for object in objects {
        classes
            .entry(signature::class(object))
            .or_default()
            .push(object);
    }
    classes
}

/// Whether `other` could be the counterpart of `own` in the place of its `partner`.
fn is_rival<'a, 'b>(
    projects: (&'a Project<'a>, &'b Project<'b>),
    own: &Object,
    partner: &Object,
    other: &Object,
) -> bool {
    if let (Some(key @ InstanceKey::Key(_)), Some(InstanceKey::Key(_))) =
        (own.address.last_key(), other.address.last_key())
        && partner.address.last_key() == Some(key)
        && other.address.last_key() != Some(key)
    {
        return false;
    }
    let in_partner = BTreeSet::from_iter(arguments::differences(own, partner).iter().map(place));
    let in_other = arguments::differences(own, other);
    if signature::share_name(own, partner) {
        return !in_partner.is_subset(&in_other.iter().map(place).collect());
    }
    let has_other_parent = in_other.iter().any(|found| {
        is_in_parent(projects, own, other, found) && !in_partner.contains(&place(found))
    });
    !is_another_object(own, other) && !has_other_parent
}

/// Whether what differs is the resource or the call that an object belongs to, which the other does not read.
fn is_in_parent<'a, 'b>(
    (ours, theirs): (&'a Project<'a>, &'b Project<'b>),
    own: &Object,
    other: &Object,
    (argument, difference): &(String, Difference),
) -> bool {
    let code = ours
        .module(&own.folder)
        .and_then(|module| module.argument(own.symbol(), argument));
    let parent = code
        .and_then(|code| Symbol::starting_at(code.traversal_root()))
        .filter(|(symbol, _)| symbol.kind.has_state());
    let Some((parent, start)) = parent else {
        return is_between_objects(difference);
    };
    let has_key = start
        .next_step()
        .is_some_and(|step| step.kind() == Kind::Index);
    let other_code = theirs
        .module(&other.folder)
        .and_then(|module| module.argument(other.symbol(), argument));
    let mut read = other_code
        .into_iter()
        .flat_map(free_variables)
        .filter_map(Symbol::starting_at);
    has_key || own.folder != other.folder || read.all(|(symbol, _)| symbol != parent)
}

/// The argument that differs, and the way to the part of it that does.
fn place((argument, difference): &(String, Difference)) -> String {
    format!("{argument} {:?}", difference.path)
}
