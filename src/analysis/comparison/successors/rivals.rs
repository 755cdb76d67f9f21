//! A pair holds only if it is the sole one possible. An object of the same class that is left without a partner
//! may be the true successor after an edit, and the likeness of the pair mere chance.

use std::collections::{BTreeMap, BTreeSet};

use super::doubts::is_between_objects;
use super::pairing::{Leftovers, Placed, is_another_object};
use super::{Declaration, View, declaration_of, signature};
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::arguments;
use crate::analysis::comparison::inventory::Object;
use crate::analysis::comparison::values::Difference;
use crate::model::{InstanceKey, Project, Symbol};

/// The objects that are left over after all moves, by their class.
pub(super) struct Rivals<'i> {
    lost: BTreeMap<String, Vec<&'i Object>>,
    created: BTreeMap<String, Vec<&'i Object>>,
}

impl<'i> Rivals<'i> {
    pub fn of(leftovers: &Leftovers<'i>) -> Self {
        Self {
            lost: by_class(&leftovers.lost),
            created: by_class(&leftovers.created),
        }
    }

    pub fn contest(&self, revisions: Revisions<'_, '_, '_>, old: &Object, new: &Object) -> bool {
        let class = signature::class(old);
        let mut lost = self.lost.get(&class).into_iter().flatten();
        let mut created = self.created.get(&class).into_iter().flatten();
        created.any(|other| is_rival(revisions.old, old, new, other))
            || lost.any(|other| is_rival(revisions.new, new, old, other))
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

fn by_class<'i>(objects: &[Placed<'i>]) -> BTreeMap<String, Vec<&'i Object>> {
    let mut classes: BTreeMap<String, Vec<&'i Object>> = BTreeMap::new();
    for Placed { object, .. } in objects {
        let class = signature::class(object);
        classes.entry(class).or_default().push(object);
    }
    classes
}

/// Whether `other` could be the counterpart of `own` in the place of its `partner`.
fn is_rival<'a>(project: &'a Project<'a>, own: &Object, partner: &Object, other: &Object) -> bool {
    let block = partner.address.without_last_key();
    // Among the instances of one block, the most similar key has won already.
    if block == own.address.without_last_key() || block == other.address.without_last_key() {
        return false;
    }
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
    let has_other_parent = in_other
        .iter()
        .any(|found| is_in_parent(project, own, found) && !in_partner.contains(&place(found)));
    !is_another_object(own, other) && !has_other_parent
}

/// Whether what differs is the resource or the call that an object belongs to.
fn is_in_parent<'a>(
    project: &'a Project<'a>,
    object: &Object,
    (argument, difference): &(String, Difference),
) -> bool {
    let Some(module) = project.module(&object.folder) else {
        return false;
    };
    let code = module.argument(object.symbol(), argument);
    let read = code.and_then(|code| Symbol::starting_at(code.traversal_root()));
    is_between_objects(difference) || read.is_some_and(|(symbol, _)| symbol.kind.has_state())
}

/// The argument that differs, and the way to the part of it that does.
fn place((argument, difference): &(String, Difference)) -> String {
    format!("{argument} {:?}", difference.path)
}
