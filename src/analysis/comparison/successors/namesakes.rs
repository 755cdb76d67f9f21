//! Values may pass from one block or key to the next. Where they may have, a more similar address outweighs them.

use std::collections::BTreeSet;

use super::counted_lists::CountedLists;
use super::pairing::{Leftovers, Placed};
use super::signature;
use super::words::last_word;
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::eval::Digest;
use crate::model::{Address, InstanceKey, Project};

pub(super) struct Namesakes {
    lost: Vec<Entry>,
    created: Vec<Entry>,
}

struct Entry {
    address: Address,
    /// A resource's type. All calls share one.
    class: String,
    /// The letters and digits of its labels, its keys and the element that it is counted for.
    text: String,
    /// Its last key or label, unless that only tells a position.
    word: Option<String>,
    /// Whether the other revision has an object with its values.
    has_twin: bool,
}

impl Namesakes {
    pub fn of(revisions: Revisions<'_, '_, '_>, leftovers: &Leftovers<'_>) -> Self {
        Self {
            lost: entries(revisions.old, &leftovers.lost, &leftovers.created),
            created: entries(revisions.new, &leftovers.created, &leftovers.lost),
        }
    }

    /// Whether some other object has an address that is more like that of one of a pair.
    pub fn outweigh(&self, from: &Address, to: &Address) -> bool {
        let Some((old, new)) = find(&self.lost, from).zip(find(&self.created, to)) else {
            return false;
        };
        has_better_match(old, new, &self.created) || has_better_match(new, old, &self.lost)
    }
}

fn has_better_match(own: &Entry, partner: &Entry, candidates: &[Entry]) -> bool {
    let others = || candidates.iter().filter(|other| other.class == own.class);
    let similarity = |other: &Entry| {
        let label = |entry: &Entry| entry.address.0.last().map(|step| step.name.clone());
        (
            strsim::sorensen_dice(&own.text, &other.text),
            label(own) == label(other),
        )
    };
    let has_own_word = |other: &Entry| own.word.is_some() && own.word == other.word;
    others().any(|other| !other.has_twin)
        && others().any(|other| similarity(other) > similarity(partner))
        || !has_own_word(partner) && others().any(has_own_word)
}

fn find<'e>(entries: &'e [Entry], address: &Address) -> Option<&'e Entry> {
    let position = entries
        .binary_search_by(|entry| entry.address.cmp(address))
        .ok()?;
    Some(&entries[position])
}

fn entries<'a>(project: &'a Project<'a>, own: &[Placed<'_>], others: &[Placed<'_>]) -> Vec<Entry> {
    let lists = CountedLists::default();
    let values: BTreeSet<Option<Digest>> = others
        .iter()
        .map(|other| signature::of_values(other.object))
        .collect();
    let entry = |Placed { object, address }: &Placed<'_>| Entry {
        address: address.clone(),
        class: if object.kind == ObjectKind::Resource {
            signature::class(object)
        } else {
            String::new()
        },
        text: text_of(project, &lists, object, address),
        word: last_word(address)
            .filter(|_| lists.position(project, object).is_none())
            .map(str::to_owned),
        has_twin: values.contains(&signature::of_values(object)),
    };
    own.iter().map(entry).collect()
}

fn text_of<'a>(
    project: &'a Project<'a>,
    lists: &CountedLists,
    object: &Object,
    address: &Address,
) -> String {
    let mut text = String::new();
    for step in &address.0 {
        text.extend(step.symbol().map(|symbol| symbol.name));
        if let Some(InstanceKey::Key(key)) = &step.key {
            text += key;
        }
    }
    text.extend(lists.own_element(project, object));
    text.retain(char::is_alphanumeric);
    text.to_lowercase()
}
