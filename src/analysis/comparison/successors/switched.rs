//! Pairs the instances of a block that stays, and adds, drops or swaps `count` and `for_each`.

use super::pairing::{Group, Pairs, Placed, is_another_object, reads};
use super::signature;
use crate::analysis::comparison::inventory::ObjectKind;
use crate::analysis::comparison::values::How;
use crate::analysis::comparison::{Revisions, arguments};
use crate::model::InstanceKey;

/// Only a block with one instance before and after, or a call's first instance, is paired.
pub(super) fn switched<'g, 'i>(
    revisions: Revisions<'_, '_, '_>,
    olds: &[Group<'g, 'i>],
    news: &[Group<'g, 'i>],
) -> Pairs<'g, 'i> {
    let mut pairs = Vec::new();
    for &group in olds {
        let old = &group[0];
        let Some(instances) = news
            .iter()
            .find(|new| new[0].address.without_last_key() == old.address.without_last_key())
        else {
            continue;
        };
        let new = &instances[0];
        // A call that gains or loses `count` keeps its first instance, as a resource does unasked.
        let ends = [old, new].map(|end| end.address.last_key());
        let is_call = old.object.kind == ObjectKind::LocalCall;
        let is_first_of_call =
            is_call && ends.contains(&None) && ends.contains(&Some(&InstanceKey::Index(0)));
        let distance = |one: &Placed<'_>, other: &Placed<'_>| {
            arguments::differences(one.object, other.object).len()
        };
        let is_closest = || {
            let own = distance(old, new);
            !is_another_object(old.object, new.object)
                && instances[1..]
                    .iter()
                    .all(|other| own == 0 || distance(old, other) > own)
                && group[1..]
                    .iter()
                    .all(|other| own == 0 || distance(other, new) > own)
        };
        if (group.len(), instances.len()) != (1, 1) && !(is_first_of_call && is_closest()) {
            continue;
        }
        let has_closer_twin = || {
            let mut others = news.iter().flat_map(|group| group.iter());
            others.any(|other| {
                signature::class(other.object) == signature::class(old.object)
                    && distance(old, other) < distance(old, new)
            })
        };
        if has_closer_twin() {
            continue;
        }
        let is_unchanged = || {
            arguments::differences(old.object, new.object)
                .iter()
                .all(|(_, difference)| !difference.is_certain() && difference.how != How::Unknown)
        };
        let first = Some(InstanceKey::Index(0));
        let to = match (old.address.last_key(), new.address.last_key()) {
            (None, Some(InstanceKey::Index(0))) | (Some(InstanceKey::Index(0)), None) => {
                new.address.clone()
            }
            (None, Some(InstanceKey::AnyIndex)) if !reads(revisions.new, new.object, "count") => {
                new.address.with_last_key(first)
            }
            (Some(InstanceKey::AnyIndex), None) if !reads(revisions.old, old.object, "count") => {
                new.address.clone()
            }
            (Some(InstanceKey::Key(_)), Some(InstanceKey::Key(_))) => continue,
            _ if is_unchanged() => new.address.clone(),
            _ => continue,
        };
        if signature::class(old.object) == signature::class(new.object) {
            pairs.push((old, to, old.object.existence.marks.clone()));
        }
    }
    pairs
}
