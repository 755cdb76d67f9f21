//! A pair holds only if it is the sole one possible. An object of the same class that is left without a partner
//! may be the true successor after an edit, and the likeness of the pair mere chance.

use std::collections::{BTreeMap, BTreeSet};

use super::pairing::{Leftovers, Placed, is_another_object};
use super::{Declaration, Inferred, signature};
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::arguments;
use crate::analysis::comparison::inventory::Object;
use crate::model::{Address, InstanceKey, Project};

/// The blocks whose inferred moves have a rival among the objects that are left over after all moves.
pub(super) fn contested(
    revisions: Revisions<'_, '_, '_>,
    inferred: &[Inferred],
    leftovers: &Leftovers<'_>,
) -> Vec<Declaration> {
    let pairs: BTreeMap<&Address, (&Object, &Object)> = leftovers
        .kept
        .iter()
        .map(|&(old, new)| (&old.address, (old, new)))
        .collect();
    let (lost, created) = (by_class(&leftovers.lost), by_class(&leftovers.created));
    let mut blocks = Vec::new();
    for own in inferred {
        let Some(&(old, new)) = pairs.get(&own.paired) else {
            continue;
        };
        let class = signature::class(old);
        let mut lost = lost.get(&class).into_iter().flatten();
        let mut created = created.get(&class).into_iter().flatten();
        if created.any(|other| is_rival(revisions.old, old, new, other))
            || lost.any(|other| is_rival(revisions.new, new, old, other))
        {
            blocks.push(own.block.clone());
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
    // Among the instances of one block, the keys decide.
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
    let (in_partner, in_other) = (
        differing_arguments(own, partner),
        differing_arguments(own, other),
    );
    let name = signature::of_name(own);
    if name.is_some() && name == signature::of_name(partner) {
        return !in_partner.is_subset(&in_other);
    }
    let mut only_in_other = in_other.difference(&in_partner);
    !is_another_object(own, other)
        && !only_in_other.any(|(argument, _)| points_at_object(project, own, argument))
}

/// Whether an argument reads a resource or a call, and so tells what the object belongs to.
fn points_at_object<'a>(project: &'a Project<'a>, object: &Object, argument: &str) -> bool {
    let Some(module) = project.module(&object.folder) else {
        return false;
    };
    let references = module
        .resolve(object.symbol())
        .map_or(&[][..], |user| module.references_in(user));
    references.iter().any(|(used, reference)| {
        used.kind.has_state() && reference.node.top_item_name() == argument
    })
}

/// Each argument that differs, with the way to the part of it that does.
fn differing_arguments(one: &Object, other: &Object) -> BTreeSet<(String, String)> {
    let differences = arguments::differences(one, other).into_iter();
    differences
        .map(|(name, difference)| (name, format!("{:?}", difference.path)))
        .collect()
}
