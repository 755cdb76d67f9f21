//! Looks at the inferred moves again once no more can be found, when it shows what is left without a partner.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::ops::Bound;

use super::counted_lists::CountedLists;
use super::doubts::only_switches_count;
use super::neighbours::Neighbours;
use super::pairing::Leftovers;
use super::parents::has_other_parent;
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
            replay.imports(&new.address) && replay.written_address(&old.address) != new.address
        });
        Self {
            revisions,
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
    }

    /// Even a name may hold only within a parent. What has no name is known by its readers too.
    fn has_other_owner(&self, old: &Object, new: &Object) -> bool {
        // A block that only gains or loses `count` is the same block.
        if only_switches_count(&old.address, &new.address) {
            return false;
        }
        let neighbours = self
            .neighbours
            .get_or_init(|| Neighbours::of(self.revisions, self.root, self.leftovers, self.replay));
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
