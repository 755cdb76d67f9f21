//! Finds the repetitions around some code whose every key is also a key of another block.

use super::lengths::Length;
use super::sameness::spelling_with;
use super::{Context, Proven, Verdict, is_same_code, is_same_value, repetition};
use crate::eval::{Family, Marks};
use crate::instance::Expansion;
use crate::model::{Binder, Module, Repetition, Symbol, lookup};
use crate::syntax::Node;

/// A repetition whose keys pair up with the instances of a block.
pub struct Partner {
    /// The code for the key, such as `each.key`.
    pub key: String,
    pub proof: Proven<()>,
}

/// The partners of `block` among the block and the loops around `at`.
pub fn around<'a>(cx: &Context<'a>, block: Symbol<'a>, at: Node<'a>) -> Vec<Partner> {
    let module = cx.module;
    let own = repetition::repeated_owner(module, at).map(|(_, repetition)| repetition);
    let loops = at.ancestors().filter_map(|owner| loop_key(owner, at));
    let mut candidates = Vec::new();
    match module.repetition(block) {
        Repetition::Single => {}
        Repetition::ForEach(theirs) => {
            if let Some(Repetition::ForEach(ours)) = own
                && lookup("each", at).is_none()
            {
                candidates.push(("each.key".to_owned(), has_keys_of(cx, ours, theirs)));
            }
            for (key, collection) in loops {
                candidates.push((key, has_keys_of(cx, collection, theirs)));
            }
        }
        Repetition::Count(count) => {
            let theirs = Length::of_number(module, count);
            if let Some(Repetition::Count(ours)) = own
                && lookup("count", at).is_none()
                && Length::of_number(module, ours).equals(theirs)
            {
                candidates.push(("count.index".to_owned(), Some(Proven::certain(()))));
            }
            for (key, list) in loops {
                if Length::of_collection(module, list).equals(theirs) && may_be_list(cx, list) {
                    candidates.push((key, Some(Proven::certain(()))));
                }
            }
        }
    }
    candidates
        .into_iter()
        .filter_map(|(key, proof)| Some(Partner { key, proof: proof? }))
        .collect()
}

/// Only a list gives a loop positions for keys. Any other key fails as an index, and picks no wrong instance.
fn may_be_list<'a>(cx: &Context<'a>, collection: Node<'a>) -> bool {
    let is_list = cx.holds(cx.module, |values| {
        Some(values.outline_of(collection).family()?.is_sequence())
    });
    !matches!(is_list, Verdict::Refuted)
}

/// The code for the key of a loop around `at`, with the loop's collection.
fn loop_key<'a>(owner: Node<'a>, at: Node<'a>) -> Option<(String, Node<'a>)> {
    let (binder, step, collection) = match owner.as_loop() {
        Some(parts) => (Binder::of_key(owner)?, "", parts.collection),
        None if owner.is_block("dynamic") => {
            (Binder::of_dynamic(owner)?, ".key", owner.get("for_each")?)
        }
        None => return None,
    };
    let name = binder.name.name();
    (lookup(name, at) == Some(binder)).then(|| (format!("{name}{step}"), collection))
}

/// Proves that each key of `ours` is one of `theirs`: by the code, or else by the values in every deployment.
fn has_keys_of<'a>(cx: &Context<'a>, ours: Node<'a>, theirs: Node<'a>) -> Option<Proven<()>> {
    let their_sources = key_sources(cx, theirs, Keeps::All);
    for ours in key_sources(cx, ours, Keeps::Some) {
        for &theirs in &their_sources {
            if is_same_code(ours, theirs) || derive_alike(cx.module, ours, theirs) {
                return Some(Proven::certain(()));
            }
        }
    }
    let mut marks = Marks::default();
    let pairs = cx
        .answers(cx.module, |values| {
            count_pairs(&values.for_each(ours), &values.for_each(theirs))
        })?
        .add_to(&mut marks);
    pairs
        .iter()
        .any(|count| *count > 0)
        .then(|| Proven::new((), marks))
}

/// How many keys `ours` has, if each of them is known to be one of `theirs`.
fn count_pairs(ours: &Expansion<'_>, theirs: &Expansion<'_>) -> Option<usize> {
    if ours.unknown.is_some() || theirs.unknown.is_some() {
        return None;
    }
    ours.members
        .iter()
        .all(|member| theirs.has(member.key.as_ref()))
        .then_some(ours.members.len())
}

/// Whether both make their keys from the same collection in the same way, and `theirs` leaves none out.
fn derive_alike<'a>(module: &Module<'a>, ours: Node<'a>, theirs: Node<'a>) -> bool {
    let (Some((our_list, our_key)), Some((their_list, their_key))) =
        (derivation(ours), derivation(theirs))
    else {
        return false;
    };
    let is_filtered = theirs
        .as_loop()
        .is_some_and(|parts| parts.condition.is_some());
    !is_filtered && is_same_value(module, our_list, their_list) && our_key == their_key
}

/// The collection that some code goes through, and how it makes a key of each element.
fn derivation(code: Node<'_>) -> Option<(Node<'_>, String)> {
    if let Some([list]) = code.call("toset") {
        return Some((list, "element".to_owned()));
    }
    let parts = code.as_loop()?;
    let names = [
        (Binder::of_value(code), "element"),
        (Binder::of_key(code), "key"),
    ];
    Some((parts.collection, spelling_with(parts.key?, &names)))
}

/// How many of its source's keys a collection has to keep.
#[derive(Clone, Copy, PartialEq)]
enum Keeps {
    All,
    Some,
}

/// A collection, the one that it takes its keys from, and so on.
fn key_sources<'a>(cx: &Context<'a>, collection: Node<'a>, keeps: Keeps) -> Vec<Node<'a>> {
    let mut sources = Vec::new();
    let mut next = Some(collection);
    while let Some(code) = next.map(|code| cx.module.follow_locals(code))
        && !sources.contains(&code)
    {
        sources.push(code);
        next = key_source(cx, code, keeps);
    }
    sources
}

fn key_source<'a>(cx: &Context<'a>, code: Node<'a>, keeps: Keeps) -> Option<Node<'a>> {
    if let Some(block) = Symbol::named_by(code)
        && let Repetition::ForEach(collection) = cx.module.repetition(block)
    {
        return Some(collection);
    }
    if let Some([list]) = code.call("toset") {
        let [map] = cx.module.follow_locals(list).call("keys")?;
        return Some(map);
    }
    if let Some([map]) = code.call("tomap") {
        return Some(map);
    }
    let parts = code.as_loop()?;
    let key = parts.key?;
    if keeps == Keeps::All && parts.condition.is_some() {
        return None;
    }
    let is_old_key = Binder::of_key(code).is_some_and(|binder| binder.is_named_by(key));
    let is_set_element = Binder::of_value(code)?.is_named_by(key)
        && cx.generic_value(parts.collection).family() == Some(Family::Set);
    (is_old_key || is_set_element).then_some(parts.collection)
}
