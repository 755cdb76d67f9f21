//! The objects that would be lost or mixed up, where no move is certain.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use super::counted_lists::CountedLists;
use super::key_code::has_other_key_code;
use super::pairing::{Leftovers, Placed};
use super::{Declaration, Inferred, View, declaration_of, placement, signature};
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::replay::Replay;
use crate::eval::Digest;
use crate::model::{Address, InstanceKey, Symbol};

#[derive(Clone)]
pub struct Warning {
    /// The block of the new revision to show it at: the directory of its module, and its name.
    pub(super) block: (String, String),
    pub(super) declaration: Declaration,
    /// Both are relative to that module, unless they lie in different roots.
    pub old: Address,
    pub new: Address,
    pub kind: WarningKind,
}

#[derive(Clone, PartialEq)]
pub enum WarningKind {
    /// The new block is the likeliest successor of the old one.
    MayBeRenamed,
    /// The block stays, and the files do not tell which instance becomes which.
    NewKeys,
    /// The deployments or callers need different moves.
    Conflict,
    /// The object lands here, though its arguments are those of the new address.
    Misplaced(Address),
    /// The old block was in the root in this directory.
    OtherRoot(String),
}

impl Warning {
    fn new(
        replay: &Replay,
        object: &Object,
        old: &Address,
        new: &Address,
        kind: WarningKind,
    ) -> Option<Self> {
        let folders = replay.folders_along(new);
        let mut depth = placement::shared_calls(old, new).min(folders.len().checked_sub(1)?);
        if let WarningKind::Misplaced(landing) = &kind {
            depth = depth.min(placement::shared_calls(landing, new));
        }
        let relative = |address: &Address| Address(address.0[depth..].to_vec());
        let kind = match kind {
            WarningKind::Misplaced(landing) => WarningKind::Misplaced(relative(&landing)),
            other => other,
        };
        Some(Self {
            block: (folders[depth].to_owned(), new.0[depth].name.clone()),
            declaration: declaration_of(object),
            old: relative(old),
            new: relative(new),
            kind,
        })
    }

    pub(super) fn is_less_exact_than(&self, other: &Self) -> bool {
        self.kind == WarningKind::NewKeys && other.kind != WarningKind::NewKeys
    }
}

pub(super) fn of(
    revisions: Revisions<'_, '_, '_>,
    leftovers: &Leftovers<'_>,
    replay: &Replay,
) -> Vec<Warning> {
    let mut warnings = misplaced(revisions, leftovers, replay);
    let explained: BTreeSet<Declaration> = warnings
        .iter()
        .map(|warning| warning.declaration.clone())
        .collect();
    let candidates = Leftovers::groups(&leftovers.created);
    for group in Leftovers::groups(&leftovers.lost) {
        let old = &group[0];
        if old.object.kind == ObjectKind::LocalCall
            || explained.contains(&declaration_of(old.object))
        {
            continue;
        }
        let scored = candidates
            .iter()
            .filter_map(|new| Some((score(old, &new[0])?, &new[0])));
        let Some((_, new)) = scored.rev().max_by(|a, b| a.0.total_cmp(&b.0)) else {
            continue;
        };
        let kind = if old.address.without_keys() == new.address.without_keys() {
            WarningKind::NewKeys
        } else {
            WarningKind::MayBeRenamed
        };
        warnings.extend(Warning::new(
            replay,
            old.object,
            &old.address,
            &new.address,
            kind,
        ));
    }
    for &(old, new) in &leftovers.kept {
        if new.address.last_key() == Some(&InstanceKey::AnyKey)
            && !old.existence.is_same(&new.existence)
            && !replay.splits(&old.address)
            && has_other_key_code(revisions, old, new)
        {
            warnings.extend(Warning::new(
                replay,
                old,
                &new.address,
                &new.address,
                WarningKind::NewKeys,
            ));
        }
    }
    warnings
}

/// How likely a new block is to be meant as the successor of an old one. `None` if it cannot be.
fn score(old: &Placed<'_>, new: &Placed<'_>) -> Option<f64> {
    let is_call = |placed: &Placed<'_>| placed.object.kind == ObjectKind::RemoteCall;
    let likeness = || signature::likeness(old.object, new.object);
    if new.object.kind == ObjectKind::LocalCall && !is_call(old) {
        return None;
    }
    if old.address.without_keys() == new.address.without_keys() {
        return Some(10.0);
    }
    if signature::class(old.object) == signature::class(new.object) {
        return Some(2.0 + likeness());
    }
    // Nothing tells what a module holds that is not in the workspace.
    let may_be_successor =
        is_call(old) || is_call(new) || is_other_type_of(old.object.symbol(), new.object.symbol());
    may_be_successor.then(likeness)
}

fn is_other_type_of(old: Symbol<'_>, new: Symbol<'_>) -> bool {
    let is_builtin_successor = (old.ty, new.ty) == ("null_resource", "terraform_data");
    is_builtin_successor || old.name == new.name && strsim::sorensen_dice(old.ty, new.ty) > 0.6
}

/// The objects that had some values before the change, each with what is at its address now, and those that have them after it.
#[derive(Default)]
struct Holders<'o> {
    before: Vec<(&'o Object, &'o Object)>,
    after: Vec<&'o Object>,
}

/// The objects that keep an address, while their arguments go to another: a shifted list, swapped labels, crossed moves.
fn misplaced(
    revisions: Revisions<'_, '_, '_>,
    leftovers: &Leftovers<'_>,
    replay: &Replay,
) -> Vec<Warning> {
    let (old_lists, new_lists) = (CountedLists::default(), CountedLists::default());
    let old_element = |object: &Object| old_lists.signature(revisions.old, object);
    let new_element = |object: &Object| new_lists.signature(revisions.new, object);
    // A name or an element still tells an object where an argument depends on the position.
    let signatures: [(Signature<'_>, Signature<'_>); 3] = [
        (&signature::of_values, &signature::of_values),
        (&signature::of_name, &signature::of_name),
        (&old_element, &new_element),
    ];
    let mut warnings: Vec<Warning> = Vec::new();
    for (of_old, of_new) in signatures {
        let known: BTreeSet<Address> = warnings
            .iter()
            .map(|warning| warning.old.without_keys())
            .collect();
        let found = misplaced_by(of_old, of_new, leftovers, replay).into_iter();
        warnings.extend(found.filter(|warning| !known.contains(&warning.old.without_keys())));
    }
    warnings
}

type Signature<'s> = &'s dyn Fn(&Object) -> Option<Digest>;

fn misplaced_by(
    of_old: Signature<'_>,
    of_new: Signature<'_>,
    leftovers: &Leftovers<'_>,
    replay: &Replay,
) -> Vec<Warning> {
    let mut by_values: BTreeMap<Digest, Holders<'_>> = BTreeMap::new();
    for &(old, new) in &leftovers.kept {
        if let (Some(before), Some(after)) = (of_old(old), of_new(new))
            && before != after
            && signature::class(old) == signature::class(new)
        {
            by_values.entry(before).or_default().before.push((old, new));
            by_values.entry(after).or_default().after.push(new);
        }
    }
    let mut warnings = Vec::new();
    for Placed { object, address } in &leftovers.lost {
        if let Some(values) = of_old(object)
            && let Some(holders) = by_values.get(&values)
            && let [new] = holders.after[..]
        {
            warnings.extend(Warning::new(
                replay,
                object,
                address,
                &new.address,
                WarningKind::Misplaced(address.clone()),
            ));
        }
    }
    for Placed { object, .. } in &leftovers.created {
        if let Some(values) = of_new(object) {
            by_values.entry(values).or_default().after.push(object);
        }
    }
    let mut kept = Vec::new();
    for holders in by_values.into_values() {
        if let ([(old, landing)], [new]) = (&holders.before[..], &holders.after[..]) {
            kept.extend(Warning::new(
                replay,
                old,
                &old.address,
                &new.address,
                WarningKind::Misplaced(landing.address.clone()),
            ));
        }
    }
    kept.sort_by(|a, b| a.old.cmp(&b.old));
    kept.extend(warnings);
    kept
}

pub(super) fn of_conflict(view: &View, inferred: &Inferred) -> Option<Warning> {
    let (from, to) = &inferred.addresses;
    let object = view
        .old
        .objects
        .iter()
        .find(|object| inferred.keeps.contains(&declaration_of(object)))?;
    Warning::new(&view.replay, object, from, to, WarningKind::Conflict)
}

/// The objects that one root loses and another gains. No `moved` block can follow those.
pub(super) fn between_roots(views: &[View]) -> Vec<Warning> {
    let leftovers: Vec<Leftovers<'_>> = views.iter().map(View::leftovers).collect();
    let mut lost: BTreeMap<String, Vec<(&View, &Placed<'_>)>> = BTreeMap::new();
    for (view, own) in iter::zip(views, &leftovers) {
        for old in &own.lost {
            for mark in traits_of(old) {
                lost.entry(mark).or_default().push((view, old));
            }
        }
    }
    let mut warnings = Vec::new();
    for (view, own) in iter::zip(views, &leftovers) {
        for new in &own.created {
            // A module that both roots call changes for both.
            let mut olds = traits_of(new)
                .into_iter()
                .flat_map(|mark| lost.get(&mark))
                .flatten();
            if let Some((other, old)) = olds.find(|(other, old)| {
                other.root != view.root
                    && (old.object.folder == other.root || old.object.folder != new.object.folder)
            }) {
                warnings.push(Warning {
                    block: (view.root.clone(), new.address.0[0].name.clone()),
                    declaration: declaration_of(old.object),
                    old: old.address.without_keys(),
                    new: new.address.without_keys(),
                    kind: WarningKind::OtherRoot(other.root.clone()),
                });
            }
        }
    }
    warnings
}

/// What an object in another root would share with this one: its address in the root, its values or its name.
fn traits_of(placed: &Placed<'_>) -> Vec<String> {
    let mut marks = vec![format!(
        "{} {}",
        signature::class(placed.object),
        placed.address.without_keys()
    )];
    if placed.object.settings.len() > 1
        || placed.object.kind == ObjectKind::Resource && !placed.object.settings.is_empty()
    {
        marks.extend(
            [
                signature::of_values(placed.object),
                signature::of_name(placed.object),
            ]
            .into_iter()
            .flatten()
            .map(|digest| format!("{digest:?}")),
        );
    }
    marks
}
