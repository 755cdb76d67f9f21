//! Values may pass from one block or key to the next. Where they may have, a more similar address outweighs them.

use std::collections::BTreeSet;
use std::iter;

use super::counted_lists::CountedLists;
use super::differences::is_label;
use super::pairing::{Leftovers, Placed};
use super::signature;
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::{Revisions, arguments};
use crate::eval::{Cause, Digest, Value};
use crate::model::{Address, InstanceKey, Project};
use crate::syntax::{Kind, Location, Node};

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
    let has_own_word = |other: &Entry| {
        last_word(&own.address).is_some() && last_word(&own.address) == last_word(&other.address)
    };
    others().any(|other| !other.has_twin)
        && others().any(|other| similarity(other) > similarity(partner))
        || !has_own_word(partner) && others().any(has_own_word)
}

/// The key of an instance, or the label of a block that has none.
fn last_word(address: &Address) -> Option<&str> {
    match address.last_key() {
        Some(InstanceKey::Key(key)) => Some(key),
        Some(_) => None,
        None => Some(address.0.last()?.symbol()?.name),
    }
}

/// Whether the last key or label in which two addresses differ has, in one of them, all the words of the other's.
pub(super) fn share_word(old: &Address, new: &Address) -> bool {
    let shortest = old.0.len().min(new.0.len());
    let shared = iter::zip(old.0.iter().rev(), new.0.iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    let [old, new] = [old, new].map(|address| {
        let own = Address(address.0[..address.0.len() - shared.min(shortest - 1)].to_vec());
        last_word(&own).map(words)
    });
    old.zip(new)
        .is_some_and(|(old, new)| old.is_subset(&new) || new.is_subset(&old))
}

/// Whether a value changes as the address does, such as `staging` to `prod`. The address then tells two things apart.
pub(super) fn follows_a_value(old: &Object, new: &Object) -> bool {
    let [before, after] = [old, new].map(|object| words(&object.address.to_string()));
    let (gone, come) = (&before - &after, &after - &before);

    let mut differences = arguments::differences(old, new).into_iter();
    differences.any(|(name, difference)| {
        let (was, is) = (
            words_given(old, &name, &difference.old),
            words_given(new, &name, &difference.new),
        );
        !is_label(&name) && !(&was - &is).is_disjoint(&gone) && !(&is - &was).is_disjoint(&come)
    })
}

/// The words in the known pieces of a value. If it has none, those that the argument's code spells out, and the
/// label of the data source that it comes from.
fn words_given(object: &Object, argument: &str, value: &Option<Value>) -> BTreeSet<String> {
    let pieces = value.iter().flat_map(Value::pieces);
    let mut known: BTreeSet<String> = pieces
        .flat_map(|piece| words(&piece.to_text().unwrap_or_default()))
        .collect();
    known.extend(
        value
            .iter()
            .filter_map(Value::entries)
            .flatten()
            .flat_map(|(key, _)| words(key)),
    );
    let is_opaque = known.is_empty()
        && value
            .as_ref()
            .is_some_and(|value| value.as_unknown().is_some());
    let Some(Location { file, span }) = object
        .settings
        .get(argument)
        .map(|setting| &setting.at)
        .filter(|_| is_opaque)
    else {
        return known;
    };
    let code = file
        .item_at(span.start)
        .into_iter()
        .flat_map(Node::descendants);
    let literals = code.filter(|code| {
        matches!(code.kind(), Kind::String | Kind::Text)
            && span.range().contains(&code.span().start)
    });
    let mut spelled: BTreeSet<String> =
        literals.flat_map(|literal| words(literal.text())).collect();
    if let Some(Cause::Outside(source)) = value.as_ref().and_then(Value::cause) {
        spelled.extend(words(source));
    }
    spelled
}

pub(super) fn words(text: &str) -> BTreeSet<String> {
    words_in_order(text).collect()
}

/// `appProd2` is three words.
pub(super) fn words_in_order(text: &str) -> impl Iterator<Item = String> {
    let mut spaced = String::new();
    for letter in text.chars() {
        let starts_word = spaced.chars().next_back().is_some_and(|last| {
            last.is_lowercase() && letter.is_uppercase() || last.is_numeric() != letter.is_numeric()
        });
        spaced.extend(starts_word.then_some(' '));
        spaced.push(if letter.is_alphanumeric() {
            letter
        } else {
            ' '
        });
    }
    Vec::from_iter(spaced.split_whitespace().map(str::to_lowercase)).into_iter()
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
    if let Some(InstanceKey::Index(index)) = address.last_key() {
        text.extend(lists.element(project, object, *index));
    }
    text.retain(char::is_alphanumeric);
    text.to_lowercase()
}
