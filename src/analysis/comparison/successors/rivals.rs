//! A pair holds only if it is the sole one possible. An object of the same class that is left without a partner
//! may be the true successor after an edit, and the likeness of the pair mere chance.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::differences::{causes, certainly_differ, is_between_objects};
use super::pairing::{Leftovers, Placed, is_another_object};
use super::{Declaration, View, declaration_of, signature, words};
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::values::Difference;
use crate::analysis::comparison::{Revisions, arguments};
use crate::eval::{Cause, Value};
use crate::model::{InstanceKey, Project, Symbol, free_variables};
use crate::syntax::Kind;

/// The objects that could be the counterpart of another, in each revision.
pub(super) struct Rivals<'i> {
    old: Candidates<'i>,
    new: Candidates<'i>,
}

struct Candidates<'i> {
    /// By class: those that are left over after all moves.
    unpaired: BTreeMap<String, Vec<&'i Object>>,
    /// Those that are kept, in a block that may gain or lose instances.
    resized: Vec<&'i Object>,
}

/// One object of a pair, and what shows that the other is its partner.
struct End<'p> {
    own: &'p Object,
    partner: &'p Object,
    has_name: bool,
    /// A label or a key tells which instance of its block the partner is.
    knows_instance: bool,
    is_edited: bool,
}

impl<'i> Rivals<'i> {
    pub fn of(revisions: Revisions<'_, '_, '_>, leftovers: &Leftovers<'i>) -> Self {
        // Pairing takes a file to be unchanged, though it may give keys.
        let has_edited_data = LazyCell::new(|| !revisions.changed_data_files().is_empty());
        let may_take_keys_from_a_file = |object: &Object| {
            object.address.last_key() == Some(&InstanceKey::AnyKey)
                && matches!(&object.existence.doubt, Some((Cause::Outside(source), _)) if source.contains("file"))
                && *has_edited_data
        };
        let resized = leftovers.kept.iter().filter(|(old, new)| {
            !old.existence.is_same(&new.existence) || may_take_keys_from_a_file(new)
        });
        let (olds, news) = resized.copied().unzip();
        Self {
            old: Candidates {
                unpaired: by_class(&leftovers.lost),
                resized: olds,
            },
            new: Candidates {
                unpaired: by_class(&leftovers.created),
                resized: news,
            },
        }
    }

    pub fn contest(
        &self,
        revisions: Revisions<'_, '_, '_>,
        old: &Object,
        new: &Object,
        has_telling_address: bool,
    ) -> bool {
        let has_name = signature::share_name(old, new);
        let is_settled = has_name || has_telling_address;
        if is_settled && old.address.without_last_key() == new.address.without_last_key() {
            return false;
        }
        let knows_instance = is_settled || old.address.last_key() == new.address.last_key();
        let is_edited = certainly_differ(old, new);
        // An object that keeps its label and its values yields only to another whose label has the same words.
        let is_carried_over = has_telling_address
            && old.address.0.last() == new.address.0.last()
            && arguments::differences(old, new).is_empty();
        let may_contest = |own: &Object, other: &Object| {
            !is_carried_over
                || !other.address.has_known_keys() && other.symbol().name == own.symbol().name
                || words::share_word(&own.address, &other.address)
        };
        let [before, after] = [(old, new), (new, old)].map(|(own, partner)| End {
            own,
            partner,
            has_name,
            knows_instance,
            is_edited,
        });
        self.new.of_class(&before).any(|other| {
            may_contest(old, other) && is_rival((revisions.old, revisions.new), old, new, other)
        }) || self.old.of_class(&after).any(|other| {
            may_contest(new, other) && is_rival((revisions.new, revisions.old), new, old, other)
        }) || self.new.has_other_form(&before, &self.old)
            || self.old.has_other_form(&after, &self.new)
    }
}

impl<'i> Candidates<'i> {
    fn of_class(&self, end: &End<'_>) -> impl Iterator<Item = &'i Object> {
        let class = signature::class(end.own);
        let unpaired = self.unpaired.get(&class).into_iter().flatten().copied();
        let resized = self
            .resized_beside(end)
            .filter(move |other| signature::class(other) == class);
        let block = end.partner.address.without_last_key();
        unpaired
            .chain(resized)
            .filter(move |other| !(end.knows_instance && other.address.without_last_key() == block))
    }

    fn resized_beside(&self, end: &End<'_>) -> impl Iterator<Item = &'i Object> {
        self.resized.iter().copied().filter(|other| {
            (!end.has_name || end.is_edited)
                && declaration_of(other) != declaration_of(end.partner)
                && [&end.own.folder, &end.partner.folder].contains(&&other.folder)
        })
    }

    /// A call may hold, or be written out as, an object of any type. A class that both comes and goes is explained.
    fn has_other_form(&self, end: &End<'_>, counterparts: &Self) -> bool {
        let End { own, has_name, .. } = *end;
        let unexplained = self
            .unpaired
            .iter()
            .filter(|(class, _)| !counterparts.unpaired.contains_key(*class));
        let remote = self
            .resized_beside(end)
            .filter(|other| other.kind == ObjectKind::RemoteCall);
        let mut others = unexplained
            .flat_map(|(_, objects)| objects)
            .copied()
            .chain(remote);
        !has_name
            && others.any(|other| {
                let may_be_it = other.kind == ObjectKind::RemoteCall
                    || own.kind != ObjectKind::Resource
                        && other.address.0.len() <= own.address.0.len()
                    || other.symbol().name == own.symbol().name
                        && other.symbol().ty == "terraform_data";
                may_be_it
                    && signature::class(other) != signature::class(own)
                    && !(own.kind == other.kind && signature::names_differ(own, other))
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
        if old.address.without_keys() != new.address.without_keys()
            && (signature::of_name(old).is_none() || certainly_differ(old, new))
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
    let may_be_closer = !other.address.has_known_keys() && certainly_differ(own, partner);
    if signature::share_name(own, partner) && !may_be_closer {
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
    if shares_unknown(difference) {
        return false;
    }
    let code = ours
        .module(&own.folder)
        .and_then(|module| module.argument(own.symbol(), argument));
    let parent = code
        .and_then(|code| Symbol::starting_at(code.traversal_root()))
        .filter(|(symbol, _)| symbol.kind.has_state());
    let Some((parent, start)) = parent else {
        return is_between_objects(difference)
            && causes(difference).is_some_and(|(ours, theirs)| ours != theirs);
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

/// Whether both values are made from one unknown, as an id and a template around it are.
fn shares_unknown(difference: &Difference) -> bool {
    let [ours, theirs] = [&difference.old, &difference.new].map(|value| {
        let pieces = value
            .iter()
            .flat_map(Value::pieces)
            .filter(|piece| piece.cause().is_some());
        BTreeSet::from_iter(pieces.filter_map(|piece| signature::loose_digest(&piece)))
    });
    !ours.is_disjoint(&theirs)
}

/// The argument that differs, and the way to the part of it that does.
fn place((argument, difference): &(String, Difference)) -> String {
    format!("{argument} {:?}", difference.path)
}
