//! Turns down the pairs whose likeness says too little: they may be two different things that only look alike.

use super::counted_lists::CountedLists;
use super::differences::{
    certainly_differ, differs_in_all_it_says, is_between_inputs, may_be_namesakes, may_be_replaced,
    must_be_replaced, reads_other_data, reads_other_entry, reads_other_inputs,
    reads_other_variable, tells_apart,
};
use super::homes::has_other_provider;
use super::namesakes::Namesakes;
use super::pairing::{Leftovers, Likeness, Placed, is_another_object, reads};
use super::secrets::is_generated;
use super::stray_marks::StrayMarks;
use super::{elements, parents, placement, signature, words};
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::replay::{self, Replay};
use crate::analysis::comparison::{Revisions, arguments};
use crate::model::{Address, InstanceKey, Project, Step, implied_provider};
use crate::syntax::{Kind, Node};

pub(super) struct Judge<'j, 'o, 'n, 'i> {
    revisions: Revisions<'j, 'o, 'n>,
    leftovers: &'j Leftovers<'i>,
    replay: &'j Replay,
    old_lists: CountedLists,
    new_lists: CountedLists,
    namesakes: Namesakes,
    marks: StrayMarks,
}

impl<'j, 'o, 'n, 'i> Judge<'j, 'o, 'n, 'i> {
    pub fn new(
        revisions: Revisions<'j, 'o, 'n>,
        leftovers: &'j Leftovers<'i>,
        replay: &'j Replay,
    ) -> Self {
        Self {
            revisions,
            leftovers,
            replay,
            old_lists: CountedLists::default(),
            new_lists: CountedLists::default(),
            namesakes: Namesakes::of(revisions, leftovers),
            marks: StrayMarks::of(revisions, leftovers),
        }
    }
    pub fn believes(&self, likeness: Likeness, old: &Placed<'_>, to: &Address) -> bool {
        let Some(new) = self.leftovers.created_at(to) else {
            return true;
        };
        match likeness {
            // The import may be of another object, so this is left to a warning.
            _ if self.replay.imports_another(&old.object.address, to) => false,
            _ if self.may_be_other_variant(old.object, new) => false,

            Likeness::OnlyInstance => !self.differs_only_by_key(old, new),
            _ if runs_other_commands(self.revisions, old.object, new) => false,
            _ if words::follows_a_value(old.object, new) => false,
            _ if words::follows_what_it_reads(self.revisions, old.object, new) => false,
            _ if must_be_replaced(old.object, new) || has_other_provider(old.object, new) => false,
            _ if self.is_in_other_call(old, to) && self.calls_differ(&old.address, to) => false,
            _ if self.calls_serve_others(&old.address, to) => false,
            _ if self.has_only_a_name_of_its_module(old, new) => false,
            Likeness::Name => {
                let may_be_scoped = is_between_calls(&old.address, to)
                    || has_other_key(&old.address, to) && !is_keyed_by_name(old, new)
                    || old.object.folder != new.folder
                    || new.kind != ObjectKind::Resource
                    || signature::has_only_prefix(new)
                    || signature::has_unknown_name(new) && new.address.has_known_keys()
                    || signature::has_written_namesake(self.revisions.new, new);
                !(self.is_name_shared(old, new)
                    || may_be_scoped
                        && (certainly_differ(old.object, new)
                            || reads_other_variable(old.object, new))
                    || changes_key(&old.address, to)
                        && reads_other_entry(old.object, new)
                        && !is_keyed_by_name(old, new)
                    || reads_other_data(old.object, new)
                    || may_be_namesakes(old.object, new)
                        && !words::have_same_words(&old.address, to))
            }
            Likeness::Code => {
                !self.repeats_over_something_else(old.object, new)
                    && !self.call_goes_elsewhere(old, to)
                    && !self.has_likelier_partner(old, to)
                    && !self.is_in_other_call(old, to)
                    && !self.differs_only_by_key(old, new)
                    && !certainly_differ(old.object, new)
                    && !reads_other_inputs(old.object, new)
            }
            Likeness::Readers => {
                !self.repeats_over_something_else(old.object, new)
                    && !self.differs_only_by_key(old, new)
                    && !certainly_differ(old.object, new)
                    && !differs_in_all_it_says(old.object, new)
                    && !self.marks.lead_elsewhere(&old.address, to)
                    && !may_be_replaced(old.object, new)
            }
            Likeness::AllInstances | Likeness::Values
                if signature::of_name(new).is_some() && !self.is_name_shared(old, new) =>
            {
                true
            }
            Likeness::AllInstances | Likeness::Values => {
                !self.repeats_over_something_else(old.object, new)
                    && !self.differs_only_by_key(old, new)
                    && !self.call_goes_elsewhere(old, to)
                    && !self.has_likelier_partner(old, to)
                    && (!self.is_in_other_call(old, to) || self.is_call_alike(&old.address, to))
                    && !(is_between_calls(&old.address, to)
                        && old.object.folder == new.folder
                        && old.object.symbol() != new.symbol()
                        && self.replay.declares(&call_of(&old.address)))
            }
        }
    }

    /// Whether the old object and the one at an address are for different elements of what their blocks repeat over.
    pub fn stands_for_another_element(&self, old: &Placed<'_>, to: &Address) -> bool {
        self.leftovers
            .created_at(to)
            .is_some_and(|new| self.differs_only_by_key(old, new))
    }

    fn has_likelier_partner(&self, old: &Placed<'_>, to: &Address) -> bool {
        self.namesakes.outweigh(&old.address, to) || self.marks.lead_elsewhere(&old.address, to)
    }

    /// With one password for each user, nothing but the key tells whose it is.
    fn differs_only_by_key(&self, old: &Placed<'_>, new: &Object) -> bool {
        let shared = placement::shared_calls(&old.address, &new.address);
        let call_key =
            |address: &Address| innermost_key(&address.0[shared..address.0.len() - 1]).cloned();
        if call_key(&old.address)
            .zip(call_key(&new.address))
            .is_some_and(|(before, after)| before != after)
        {
            return true;
        }
        if let Some((before, after)) =
            innermost_key(&old.address.0[shared..]).zip(innermost_key(&new.address.0[shared..]))
            && before != after
            && (old.address.last_key() != Some(before) || new.address.last_key() != Some(after))
        {
            return true;
        }
        let ours = innermost_repeated(&old.address, shared, &self.leftovers.lost);
        let theirs = innermost_repeated(&new.address, shared, &self.leftovers.created);

        if let Some(((before, old_holder), (after, new_holder))) = ours.zip(theirs) {
            match (before, after) {
                (InstanceKey::Index(index), InstanceKey::Key(key)) => {
                    let elements = self.old_lists.elements(
                        self.revisions.old,
                        old_holder.unwrap_or(old.object),
                        *index,
                    );
                    let counted = old_holder.unwrap_or(old.object);
                    let by_field =
                        elements::key_field(self.revisions.new, new_holder.unwrap_or(new)).map(
                            |field| {
                                self.old_lists
                                    .field(self.revisions.old, counted, *index, field)
                            },
                        );
                    return by_field.is_some_and(|texts| texts.iter().any(|text| text != key))
                        || !elements::goes_with_key(&elements, key, new);
                }
                (InstanceKey::Key(key), InstanceKey::Index(index)) => {
                    let elements = self.new_lists.elements(
                        self.revisions.new,
                        new_holder.unwrap_or(new),
                        *index,
                    );
                    return !elements::goes_with_key(&elements, key, old.object);
                }
                _ => {}
            }
        }
        match (old.address.last_key(), new.address.last_key()) {
            (Some(InstanceKey::Key(before)), Some(InstanceKey::Key(after))) => {
                before != after
                    && (self.is_made_up(new)
                        || !reads(self.revisions.new, new, "each")
                        || self.has_equal_sibling(new))
            }
            (Some(InstanceKey::Index(_)), Some(InstanceKey::Index(_))) => {
                let before = self.old_lists.own_element(self.revisions.old, old.object);
                let after = self.new_lists.own_element(self.revisions.new, new);
                !reads(self.revisions.new, new, "count")
                    && !before.is_empty()
                    && !after.is_empty()
                    && before != after
            }
            _ => false,
        }
    }

    /// Whether an instance of the same block that stays has the same values.
    fn has_equal_sibling(&self, new: &Object) -> bool {
        let mut staying = self.leftovers.kept.iter().map(|(_, kept)| *kept);
        staying.any(|kept| {
            kept.address.without_last_key() == new.address.without_last_key()
                && signature::of_values(kept) == signature::of_values(new)
        })
    }

    /// Whether two blocks have unknown instances that may stand for other things.
    fn repeats_over_something_else(&self, old: &Object, new: &Object) -> bool {
        let (before, after) = (&old.existence, &new.existence);
        // Other code may give the same number of instances for other elements.
        if old.address.last_key() == Some(&InstanceKey::AnyIndex)
            && new.address.last_key() == Some(&InstanceKey::AnyIndex)
        {
            return !before.is_same(after) || !arguments::differences(old, new).is_empty();
        }
        if (&old.folder, old.symbol()) == (&new.folder, new.symbol())
            || before.is_certain()
            || after.is_certain()
            || before.is_same(after)
        {
            return false;
        }
        let is_same_code = old.folder == new.folder
            && repeater_text(self.revisions.old, old) == repeater_text(self.revisions.new, new);
        !is_same_code && parents::repeats_over_what_stays(self.revisions, old)
    }

    /// A name that an object which stays has too does not tell which one this is.
    fn is_name_shared(&self, old: &Placed<'_>, new: &Object) -> bool {
        let name = signature::of_name(new);
        let is_namesake = |one: &Object, other: &Object| {
            one.address != other.address
                && (one.address.without_last_key() == other.address.without_last_key()
                    || is_between_calls(&old.address, &new.address)
                        && one.address.without_keys() == other.address.without_keys()
                    || certainly_differ(old.object, new))
                && signature::of_name(other) == name
        };
        self.leftovers
            .kept
            .iter()
            .any(|(before, after)| is_namesake(old.object, before) || is_namesake(new, after))
    }

    /// A name that a module gives to every caller's object does not tell that two calls are one.
    fn has_only_a_name_of_its_module(&self, old: &Placed<'_>, new: &Object) -> bool {
        self.is_in_other_call(old, &new.address)
            && signature::has_fixed_name(self.revisions.old, old.object)
            && (self.differs_only_by_key(old, new)
                || !self.is_call_alike(&old.address, &new.address))
    }

    /// Whether a block has become one of several that unknown conditions choose between.
    fn may_be_other_variant(&self, old: &Object, new: &Object) -> bool {
        let mut others = self.leftovers.created.iter().map(|other| other.object);
        !new.existence
            .conditions
            .is_subset(&old.existence.conditions)
            && others.any(|other| {
                other.folder == new.folder
                    && other.symbol() != new.symbol()
                    && signature::class(other) == signature::class(new)
                    && !other.existence.is_certain()
                    && !other.existence.is_same(&new.existence)
                    && !is_another_object(old, other)
            })
    }

    /// Whether an address is that of an object's own block, in another call of its module. All calls share the code.
    /// A call that gains or loses a wrapper is no other call.
    fn is_in_other_call(&self, old: &Placed<'_>, to: &Address) -> bool {
        let (before, after) = (call_of(&old.address).0, call_of(to).0);
        let is_nested = before.starts_with(&after) || after.starts_with(&before);
        !is_nested
            && self.replay.folders_along(to).last() == Some(&old.object.folder.as_str())
            && old.address.0.last().map(|step| &step.name) == to.0.last().map(|step| &step.name)
    }

    /// Whether an object's arguments say nothing of what it is for, or a call holds such an object.
    fn is_made_up(&self, object: &Object) -> bool {
        let mut inside = self
            .leftovers
            .created
            .iter()
            .filter(|new| new.address.0.starts_with(&object.address.0));
        is_generated(object)
            || object.kind == ObjectKind::LocalCall
                && object.settings.len() <= 1
                && inside.any(|new| is_generated(new.object))
    }

    /// Whether the call around an object has the name of a new call that the address is not in.
    fn call_goes_elsewhere(&self, old: &Placed<'_>, to: &Address) -> bool {
        let call = self
            .leftovers
            .lost
            .iter()
            .find(|lost| lost.address == call_of(&old.address));
        let Some(name) = call.and_then(|call| signature::of_name(call.object)) else {
            return false;
        };
        let mut namesakes = self
            .leftovers
            .created
            .iter()
            .filter(|new| signature::of_name(new.object) == Some(name));
        is_between_calls(&old.address, to) && namesakes.any(|call| call.address != call_of(to))
    }

    /// Whether two calls are given other values, or serve other objects. What they hold may still look alike.
    fn calls_differ(&self, from: &Address, to: &Address) -> bool {
        let old = self
            .leftovers
            .lost
            .iter()
            .find(|lost| lost.address == call_of(from));
        let Some((old, new)) = old.zip(self.leftovers.created_at(&call_of(to))) else {
            return false;
        };
        // An argument that only one of them has may spell out a default.
        let mut differences = arguments::differences(old.object, new).into_iter();
        let is_in_both = |name: &String| {
            old.object.settings.contains_key(name) && new.settings.contains_key(name)
        };
        differences.any(|(name, difference)| is_in_both(&name) && tells_apart(&name, &difference))
    }

    /// Whether two calls, of any modules, name one of their objects after their own labels or inputs, such as `alice` and `bob`.
    fn calls_serve_others(&self, from: &Address, to: &Address) -> bool {
        let calls = (call_of(from), call_of(to));
        let keeps_key = matches!(calls.0.last_key(), Some(InstanceKey::Key(_)))
            && calls.0.last_key() == calls.1.last_key();
        is_between_calls(from, to)
            && !keeps_key
            && self.leftovers.lost.iter().any(|lost| {
                let twin = replay::apply(&calls, &lost.address)
                    .and_then(|moved| self.leftovers.created_at(&moved));
                twin.is_some_and(|twin| {
                    (is_another_object(lost.object, twin)
                        || signature::names_differ(lost.object, twin))
                        && (words::follows_a_value(lost.object, twin)
                            || self.calls_differ(from, to))
                })
            })
    }

    /// Whether the call that holds one address goes, the other comes, and no object in them differs.
    fn is_call_alike(&self, from: &Address, to: &Address) -> bool {
        let calls = (call_of(from), call_of(to));
        let mut inside = self
            .leftovers
            .lost
            .iter()
            .filter(|lost| lost.object.kind != ObjectKind::LocalCall);
        self.leftovers
            .lost
            .iter()
            .any(|lost| lost.address == calls.0)
            && self.leftovers.created_at(&calls.1).is_some()
            && inside.all(|lost| {
                let twin = replay::apply(&calls, &lost.address)
                    .and_then(|moved| self.leftovers.created_at(&moved));
                twin.is_none_or(|twin| !certainly_differ(lost.object, twin))
            })
    }
}

/// A resource that is only there for its provisioners would not run the new ones after a move.
pub(super) fn runs_other_commands(
    revisions: Revisions<'_, '_, '_>,
    old: &Object,
    new: &Object,
) -> bool {
    matches!(
        implied_provider(new.symbol().ty),
        "null" | "terraform" | "random"
    ) && (provisioner_text(revisions.old, old) != provisioner_text(revisions.new, new)
        || arguments::differences(old, new)
            .iter()
            .any(|(name, difference)| {
                name == "provisioner" && (difference.is_certain() || is_between_inputs(difference))
            }))
}

/// The words that a block's provisioners spell out.
fn provisioner_text<'a>(project: &'a Project<'a>, object: &Object) -> Vec<&'a str> {
    let blocks = project
        .module(&object.folder)
        .map_or(&[][..], |module| module.definitions(object.symbol()));
    let nodes = blocks
        .iter()
        .flat_map(|block| block.blocks("provisioner"))
        .flat_map(Node::descendants);
    let texts = nodes.filter(|node| matches!(node.kind(), Kind::String | Kind::Text));
    texts
        .flat_map(|node| node.text().trim_matches('"').split_whitespace())
        .collect()
}

fn repeater_text<'a>(project: &'a Project<'a>, object: &Object) -> Option<&'a str> {
    let module = project.module(&object.folder)?;
    Some(module.repeater(module.resolve(object.symbol())?)?.text())
}

/// The last key of an address after some steps, with the object that has it if that is among some.
fn innermost_repeated<'a, 'i>(
    address: &'a Address,
    skipped: usize,
    objects: &[Placed<'i>],
) -> Option<(&'a InstanceKey, Option<&'i Object>)> {
    let depth = (skipped..address.0.len()).rfind(|depth| address.0[*depth].key.is_some())?;
    let found = objects.binary_search_by(|own| own.address.0[..].cmp(&address.0[..=depth]));
    Some((
        address.0[depth].key.as_ref()?,
        found.ok().map(|at| objects[at].object),
    ))
}

fn innermost_key(steps: &[Step]) -> Option<&InstanceKey> {
    let mut keys = steps.iter().rev().filter_map(|step| step.key.as_ref());
    keys.find(|key| matches!(key, InstanceKey::Key(_)))
}

fn has_other_key(from: &Address, to: &Address) -> bool {
    matches!((from.last_key(), to.last_key()), (before, Some(after @ InstanceKey::Key(_))) if before != Some(after))
}

/// Whether an instance stays in its block, and its name becomes its key.
fn is_keyed_by_name(old: &Placed<'_>, new: &Object) -> bool {
    old.address.without_last_key() == new.address.without_last_key()
        && matches!((old.address.last_key(), new.address.last_key()), (Some(InstanceKey::Index(_)), Some(InstanceKey::Key(key))) if signature::is_named(new, key))
}

/// Whether an instance, or the call around it, gains, loses or changes a key that is a string.
fn changes_key(from: &Address, to: &Address) -> bool {
    innermost_key(&from.0) != innermost_key(&to.0)
}

fn call_of(address: &Address) -> Address {
    Address(address.0[..address.0.len() - 1].to_vec())
}

/// A name such as `replica` may hold only among the objects of one call.
fn is_between_calls(from: &Address, to: &Address) -> bool {
    from.0.len() > 1 && to.0.len() > 1 && call_of(from) != call_of(to)
}

/// Whether two addresses are the first or only instance of one block, which at most gains or loses `count`.
pub(super) fn only_switches_count(from: &Address, to: &Address) -> bool {
    let is_first = |end: &Address| matches!(end.last_key(), None | Some(InstanceKey::Index(0)));
    from.without_last_key() == to.without_last_key() && is_first(from) && is_first(to)
}
