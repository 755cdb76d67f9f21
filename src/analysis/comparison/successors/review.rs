//! Looks at the inferred moves again once no more can be found, when it shows what is left without a partner.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::ops::Bound;

use super::counted_lists::CountedLists;
use super::differences::may_differ;
use super::doubts::only_switches_count;
use super::neighbours::Neighbours;
use super::pairing::Leftovers;
use super::parents::has_other_parent;
use super::placement::shared_calls;
use super::readers::Readership;
use super::rivals::Rivals;
use super::{Declaration, Inferred, declaration_of, moved_as, signature, words};
use crate::analysis::comparison::inventory::Object;
use crate::analysis::comparison::replay::Replay;
use crate::analysis::comparison::{Revisions, arguments};
use crate::model::{Address, InstanceKey};

pub(super) struct Review<'r, 'o, 'n, 'i> {
    revisions: Revisions<'r, 'o, 'n>,
    /// By the old address.
    moved: BTreeMap<&'i Address, (&'i Object, &'i Object)>,
    /// The blocks with an object that an inferred move would take to the target of an import, which that turns off.
    imported: BTreeSet<Declaration>,
    rivals: Rivals<'i>,
    leftovers: &'r Leftovers<'i>,
    readers: Readership<'r, 'o, 'n, 'i>,
    lists: CountedLists,
    /// The blocks of both revisions that may have a second instance by `count`.
    numbered: BTreeSet<Address>,
    root: &'r str,
    replay: &'r Replay,
    neighbours: OnceCell<Neighbours<'i>>,
}

impl<'r, 'o, 'n, 'i> Review<'r, 'o, 'n, 'i> {
    pub fn new(
        revisions: Revisions<'r, 'o, 'n>,
        root: &'r str,
        leftovers: &'r Leftovers<'i>,
        replay: &'r Replay,
    ) -> Self {
        let moved = leftovers
            .kept
            .iter()
            .filter(|(old, new)| old.address != new.address);
        let imported = moved.clone().filter(|(old, new)| {
            replay.imports_another(&old.address, &new.address)
                && replay.written_address(&old.address) != new.address
        });
        let kept = leftovers.kept.iter().flat_map(|&(old, new)| [old, new]);
        let unpaired = leftovers.lost.iter().chain(&leftovers.created);
        let numbered = kept
            .chain(unpaired.map(|placed| placed.object))
            .filter(|object| {
                matches!(
                    object.address.last_key(),
                    Some(InstanceKey::Index(1..) | InstanceKey::AnyIndex)
                )
            });
        Self {
            revisions,
            numbered: numbered
                .map(|object| object.address.without_keys())
                .collect(),
            moved: moved
                .map(|&(old, new)| (&old.address, (old, new)))
                .collect(),
            imported: imported.map(|(old, _)| declaration_of(old)).collect(),
            rivals: Rivals::of(revisions, leftovers),
            leftovers,
            readers: Readership::new(revisions, leftovers),
            lists: CountedLists::default(),
            root,
            replay,
            neighbours: OnceCell::new(),
        }
    }

    /// The blocks of those moves that were inferred here, and do not hold.
    pub fn doubtful(&self, inferred: &[Inferred]) -> BTreeSet<Declaration> {
        let mut blocks = BTreeSet::new();
        for own in inferred {
            // The move may be that of a call around the pair.
            let around = self.moved.get(&own.addresses.0);
            if !own.keeps.is_disjoint(&self.imported)
                || self
                    .moved
                    .get(&own.paired)
                    .is_some_and(|(old, new)| self.doubts(old, new))
                || around.is_some_and(|(old, new)| self.has_other_owner(old, new))
            {
                blocks.insert(own.block.clone());
            }
        }
        blocks
    }

    /// Those of some blocks that were paired in their own module, and whose pairs do not hold for this caller.
    pub fn refuted(
        &self,
        paired: &BTreeMap<Declaration, BTreeSet<Declaration>>,
    ) -> BTreeSet<Declaration> {
        let mut blocks = BTreeSet::new();
        for (old, new) in self.moved.values() {
            for block in BTreeSet::from([declaration_of(old), moved_as(old, self.replay)]) {
                if let Some(keeps) = paired.get(&block)
                    && (!keeps.is_disjoint(&self.imported) || self.doubts(old, new))
                {
                    blocks.insert(block);
                }
            }
        }
        blocks
    }

    fn doubts(&self, old: &Object, new: &Object) -> bool {
        let has_telling_address = only_switches_count(&old.address, &new.address)
            || self.keeps_key(old, new)
            || words::share_word(&old.address, &new.address);
        self.rivals
            .contest(self.revisions, old, new, has_telling_address)
            || self.has_other_owner(old, new)
            || self.rests_on_what_changes(old, new)
            || self.is_handover(old, new)
    }

    /// Where the address says nothing, an object is known by its name and its parents. If it has no name, it is known
    /// by its values and its readers too. Any change to those may make it another object.
    fn rests_on_what_changes(&self, old: &Object, new: &Object) -> bool {
        let (outer_old, outer_new) = self.renamed_around(old, new);
        let is_like_before = self.has_own_address(outer_old, outer_new, words::share_word);
        let is_as_before = self.has_own_address(outer_old, outer_new, words::have_same_words);
        !is_like_before && self.neighbours().has_edited_parent(old)
            || !self.has_name(outer_old, outer_new)
                && (!is_like_before && may_differ(old, new)
                    || !is_as_before && self.neighbours().has_changing_reader(outer_old))
    }

    /// Whether one object is switched off and another on, as in a blue-green release, in blocks of which one or both stay.
    fn is_handover(&self, old: &Object, new: &Object) -> bool {
        let (old, new) = self.renamed_around(old, new);
        if old.address.without_keys() == new.address.without_keys() {
            return false;
        }
        let has_key = [old, new]
            .iter()
            .any(|end| matches!(end.address.last_key(), Some(InstanceKey::Key(_))));
        match (
            self.replay.declares(&old.address),
            self.neighbours().is_in_base(new),
        ) {
            (false, false) => false,
            (true, true) => !(has_key && self.has_name(old, new)),
            _ => {
                !(self.has_name(old, new)
                    || has_key && self.has_own_address(old, new, words::share_word))
            }
        }
    }

    /// Whether a pair shares a name or, for calls, holds one that does. A name that the module gives every caller's object does not count.
    fn has_name(&self, old: &Object, new: &Object) -> bool {
        self.with_contents(old, new).any(|(inner, successor)| {
            signature::share_name(inner, successor)
                && (inner.address == old.address
                    || inner.folder != successor.folder
                    || !signature::has_fixed_name(self.revisions.old, inner))
        })
    }

    /// The innermost pair, of a pair and the calls around it, whose last step differs.
    fn renamed_around<'s>(&'s self, old: &'s Object, new: &'s Object) -> (&'s Object, &'s Object) {
        let calls = (1..=old.address.0.len())
            .rev()
            .map(|depth| Address(old.address.0[..depth].to_vec()));
        let mut pairs = calls.filter_map(|call| self.moved.get(&call).copied());
        pairs
            .find(|(old, new)| old.address.0.last() != new.address.0.last())
            .unwrap_or((old, new))
    }

    /// Whether the new address has the key, the element or the words of the old one. A position among several tells nothing.
    fn has_own_address(
        &self,
        old: &Object,
        new: &Object,
        words_agree: fn(&Address, &Address) -> bool,
    ) -> bool {
        let ends = [&old.address, &new.address];
        let shared = shared_calls(ends[0], ends[1]);
        let is_numbered = ends.iter().any(|end| {
            let mut around = (shared..end.0.len()).map(|depth| Address(end.0[..=depth].to_vec()));
            around.any(|block| self.numbered.contains(&block.without_keys()))
        });
        let [from, to] = ends.map(|end| match end.last_key() {
            Some(InstanceKey::Index(_)) => end.without_last_key(),
            _ => end.clone(),
        });
        match ends.map(Address::last_key) {
            // Only the instances whose keys agree are kept.
            [Some(InstanceKey::AnyKey), Some(InstanceKey::AnyKey)] => true,
            [_, Some(InstanceKey::Key(_))] if self.keeps_key(old, new) => true,
            _ => !is_numbered && (from.without_last_key() == to || words_agree(&from, &to)),
        }
    }

    fn neighbours(&self) -> &Neighbours<'i> {
        self.neighbours
            .get_or_init(|| Neighbours::of(self.revisions, self.root, self.leftovers, self.replay))
    }

    /// Even a name may hold only within a parent. What has no name is known by its readers too.
    fn has_other_owner(&self, old: &Object, new: &Object) -> bool {
        // A block that only gains or loses `count` is the same block.
        if only_switches_count(&old.address, &new.address) {
            return false;
        }
        let neighbours = self.neighbours();
        let has_name = signature::share_name(old, new);
        let is_unchanged = arguments::differences(old, new).is_empty();
        has_other_parent(self.revisions, self.leftovers, old, new)
            || !is_unchanged && neighbours.has_other_parent(old, new)
            || neighbours.has_displaced_owner(old)
            || neighbours.follows_a_neighbour(old, new, &self.leftovers.kept)
            || !has_name
                && !self.keeps_key(old, new)
                && (self
                    .with_contents(old, new)
                    .any(|(old, new)| self.readers.has_other_readers(old, new))
                    || neighbours.has_other_readers(old, new))
    }

    /// A pair, and the pairs inside it if it is one of calls.
    fn with_contents<'s>(
        &'s self,
        old: &'s Object,
        new: &'s Object,
    ) -> impl Iterator<Item = (&'s Object, &'s Object)> {
        let later = self
            .moved
            .range::<Address, _>((Bound::Excluded(&old.address), Bound::Unbounded));
        let inside = later.take_while(|(address, _)| address.0.starts_with(&old.address.0));
        iter::once((old, new)).chain(inside.map(|(_, pair)| *pair))
    }

    /// Whether the new key is the element that was counted, or the block stays and keeps its key or only gains or loses `count`.
    fn keeps_key(&self, old: &Object, new: &Object) -> bool {
        match (old.address.last_key(), new.address.last_key()) {
            (Some(InstanceKey::Key(before)), Some(InstanceKey::Key(after))) => {
                before == after && declaration_of(old) == declaration_of(new)
            }
            (Some(InstanceKey::Index(index)), Some(InstanceKey::Key(key))) => self
                .lists
                .element(self.revisions.old, old, *index)
                .contains(key),
            (Some(InstanceKey::Key(_)), _) | (_, Some(InstanceKey::Key(_))) => false,
            _ => old.address.without_last_key() == new.address.without_last_key(),
        }
    }
}
