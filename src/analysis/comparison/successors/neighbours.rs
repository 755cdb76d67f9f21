//! What reads a block and what it reads, across modules. A neighbour is followed through its own move.

use std::collections::{BTreeMap, BTreeSet};

use super::differences::{certainly_differ, is_label, must_be_replaced};
use super::homes::identity;
use super::pairing::{Leftovers, Placed};
use super::signature;
use super::words::{changes_like, follows_a_value};
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::replay::Replay;
use crate::analysis::comparison::{Revisions, arguments};
use crate::analysis::waits::Graph;
use crate::eval::Digest;
use crate::model::{Address, Project, Step, Symbol, SymbolKind};

/// Addresses without keys.
type Blocks = BTreeSet<Address>;

pub(super) struct Neighbours<'i> {
    /// The nearest resources, data sources and remote calls that each block reads.
    old: BTreeMap<Address, Blocks>,
    new: BTreeMap<Address, Blocks>,
    /// Where each old block ends up. One that goes has no entry.
    successors: BTreeMap<Address, Blocks>,
    /// The new blocks, and what they read, that the base has too.
    already_there: Blocks,
    /// The old blocks with an instance whose address another object takes over.
    taken_over: Blocks,
    /// The old blocks with an object or an output that stays and may change.
    changing: Blocks,
    /// Those of them with an object that certainly changes, and has no name that stays.
    edited: Blocks,
    /// The objects that go and those that come, by their blocks.
    leftovers: [BTreeMap<Address, Vec<&'i Object>>; 2],
}

impl<'i> Neighbours<'i> {
    pub fn of(
        revisions: Revisions<'_, '_, '_>,
        root: &str,
        leftovers: &Leftovers<'i>,
        replay: &Replay,
    ) -> Self {
        let (mut olds, mut news): (Vec<&Object>, Vec<&Object>) =
            leftovers.kept.iter().copied().unzip();
        olds.extend(leftovers.lost.iter().map(|lost| lost.object));
        news.extend(leftovers.created.iter().map(|new| new.object));
        let old = sources(revisions.old, revisions.old_folder(root), &olds);
        let new = sources(revisions.new, root, &news);

        let mut successors: BTreeMap<Address, Blocks> = BTreeMap::new();
        for (was, is) in &leftovers.kept {
            let own = successors.entry(was.address.without_keys()).or_default();
            own.insert(is.address.without_keys());
        }
        if let Some(module) = revisions.new.module(root) {
            let mut graph = Graph::new(revisions.new, module);
            for block in old.keys().chain(old.values().flatten()) {
                let moved = replay.final_address(block).without_keys();
                if !successors.contains_key(block) && graph.find(&moved).is_some() {
                    successors.insert(block.clone(), Blocks::from([moved]));
                }
            }
        }
        let mut already_there: Blocks = new.keys().chain(new.values().flatten()).cloned().collect();
        let mut base = revisions
            .old
            .module(revisions.old_folder(root))
            .map(|module| Graph::new(revisions.old, module));
        already_there.retain(|block| base.as_mut().is_some_and(|base| base.find(block).is_some()));

        let (mut changing, mut edited) = (Blocks::new(), Blocks::new());
        for (was, is) in leftovers.kept.iter().chain(&leftovers.outputs) {
            for (name, difference) in arguments::differences(was, is) {
                if was.kind != ObjectKind::LocalCall && !is_label(&name) {
                    changing.insert(was.address.without_keys());
                    if difference.is_certain() && !signature::share_name(was, is) {
                        edited.insert(was.address.without_keys());
                    }
                }
            }
        }

        Self {
            old,
            new,
            successors,
            changing,
            edited,
            already_there,
            taken_over: taken_over(leftovers),
            leftovers: [&leftovers.lost, &leftovers.created].map(|objects| by_block(objects)),
        }
    }

    /// Whether the old block read something, and the new one reads another of that type in its place.
    pub fn has_other_parent(&self, old: &Object, new: &Object) -> bool {
        let blocks = (old.address.without_keys(), new.address.without_keys());
        let (Some(before), Some(after)) = (self.old.get(&blocks.0), self.new.get(&blocks.1)) else {
            return false;
        };
        let joined = after - &self.successors_of(before);
        before.iter().any(|parent| {
            let mut others = joined.iter().filter(|other| class(other) == class(parent));
            match self.successors.get(parent) {
                Some(now) => now.is_disjoint(after) && others.next().is_some(),
                None => others.any(|other| {
                    self.already_there.contains(other) || self.are_unrelated(parent, other)
                }),
            }
        })
    }

    /// Whether an object belongs to one that is no longer at its address: its parent or, if it has no name, its reader.
    pub fn has_displaced_owner(&self, old: &Object) -> bool {
        let block = old.address.without_keys();
        let parents = self.old.get(&block);
        parents.is_some_and(|parents| !parents.is_disjoint(&self.taken_over))
            || signature::of_name(old).is_none()
                && !readers(&self.old, &block).is_disjoint(&self.taken_over)
    }

    pub fn is_in_base(&self, new: &Object) -> bool {
        self.already_there.contains(&new.address.without_keys())
    }

    pub fn has_edited_parent(&self, old: &Object) -> bool {
        let parents = self.old.get(&old.address.without_keys());
        parents.is_some_and(|parents| !parents.is_disjoint(&self.edited))
    }

    pub fn has_changing_reader(&self, old: &Object) -> bool {
        !readers(&self.old, &old.address.without_keys()).is_disjoint(&self.changing)
    }

    /// Whether an object that stays changes as a pair's address does, and is its parent or, if it has no name, its reader.
    pub fn follows_a_neighbour(
        &self,
        old: &Object,
        new: &Object,
        kept: &[(&Object, &Object)],
    ) -> bool {
        let block = old.address.without_keys();
        let reads = |reader: &Address, source: &Address| {
            self.old
                .get(reader)
                .is_some_and(|sources| sources.contains(source))
        };
        let has_name = signature::share_name(old, new);
        kept.iter().any(|(was, is)| {
            let other = was.address.without_keys();
            was.address == is.address
                && has_objects(&other)
                && (reads(&block, &other) || !has_name && reads(&other, &block))
                && changes_like(was, is, (&old.address, &new.address))
        })
    }

    /// Whether a block that goes is plainly not one that comes.
    fn are_unrelated(&self, lost: &Address, created: &Address) -> bool {
        let Some((before, after)) = self.leftovers[0]
            .get(lost)
            .zip(self.leftovers[1].get(created))
        else {
            return false;
        };
        let (old_names, new_names) = (names(before), names(after));
        if !old_names.is_empty() && !new_names.is_empty() {
            return old_names.is_disjoint(&new_names);
        }
        let differ = |old: &Object, new: &Object| {
            follows_a_value(old, new) || must_be_replaced(old, new) || certainly_differ(old, new)
        };
        before
            .iter()
            .all(|old| after.iter().all(|new| differ(old, new)))
    }

    /// Whether something reads only the old block and something else only the new one, or an object turns away from both.
    pub fn has_other_readers(&self, old: &Object, new: &Object) -> bool {
        let (old, new) = (old.address.without_keys(), new.address.without_keys());
        let (mut before, mut after) = (readers(&self.old, &old), readers(&self.new, &new));
        // A reference to a name that its revision lacks belongs to a rename that is half done.
        if !self.new.contains_key(&old) {
            after.extend(readers(&self.new, &old));
        }
        if !self.old.contains_key(&new) {
            before.extend(readers(&self.old, &new));
        }
        let is_unread = self.successors_of(&before).is_disjoint(&after);
        let mut loses = false;
        for reader in &before {
            match self.successors.get(reader) {
                Some(now) if !now.is_disjoint(&after) => {}
                Some(now) if self.turns_to_another(reader, now, &old) => return true,
                Some(_) if is_unread && has_objects(reader) => return true,
                Some(_) => loses = true,
                None => loses |= has_objects(reader),
            }
        }
        let staying: Blocks = self.successors.values().flatten().cloned().collect();
        let gained = &after - &self.successors_of(&before);
        loses
            && gained
                .iter()
                .any(|reader| has_objects(reader) || staying.contains(reader))
    }

    /// Whether a reader now reads a block of the same type as the one that it has lost.
    fn turns_to_another(&self, reader: &Address, now: &Blocks, lost: &Address) -> bool {
        let known = self.successors_of(&self.old[reader]);
        let mut sources = now.iter().filter_map(|own| self.new.get(own)).flatten();
        sources.any(|source| class(source) == class(lost) && !known.contains(source))
    }

    fn successors_of(&self, blocks: &Blocks) -> Blocks {
        let found = blocks.iter().filter_map(|block| self.successors.get(block));
        found.flatten().cloned().collect()
    }
}

fn by_block<'i>(objects: &[Placed<'i>]) -> BTreeMap<Address, Vec<&'i Object>> {
    let mut blocks: BTreeMap<Address, Vec<&Object>> = BTreeMap::new();
    for Placed { object, .. } in objects {
        blocks
            .entry(object.address.without_keys())
            .or_default()
            .push(object);
    }
    blocks
}

/// Where an object gets the name or the values that another had, as in a list that shifts.
fn taken_over(leftovers: &Leftovers<'_>) -> Blocks {
    let kept = leftovers.kept.iter().map(|(old, _)| *old);
    let olds = kept.chain(leftovers.lost.iter().map(|lost| lost.object));
    let known = BTreeSet::from_iter(olds.filter_map(identity));
    let shifted = leftovers.kept.iter().filter(|(old, new)| {
        old.address == new.address
            && identity(new).is_some_and(|now| identity(old) != Some(now) && known.contains(&now))
    });
    shifted.map(|(old, _)| old.address.without_keys()).collect()
}

fn names(objects: &[&Object]) -> BTreeSet<Digest> {
    let named = objects
        .iter()
        .filter(|object| !signature::has_unknown_name(object));
    named
        .filter_map(|object| signature::of_name(object))
        .collect()
}

/// For the blocks of some objects, the data sources, and the root's outputs.
fn sources<'a>(
    project: &'a Project<'a>,
    root: &str,
    objects: &[&Object],
) -> BTreeMap<Address, Blocks> {
    let Some(module) = project.module(root) else {
        return BTreeMap::new();
    };
    let mut graph = Graph::new(project, module);
    let mut blocks = Blocks::from_iter(graph.all_reads());
    blocks.extend(objects.iter().map(|object| object.address.without_keys()));
    let outputs = module.blocks("output").filter_map(Symbol::declared_by);
    blocks.extend(outputs.map(|output| Address::of(output, None)));
    blocks
        .into_iter()
        .map(|block| (block.clone(), graph.nearest_sources(&block)))
        .collect()
}

/// Those that read a block or something in it. A call counts only if nothing listed inside it does.
fn readers(sources: &BTreeMap<Address, Blocks>, block: &Address) -> Blocks {
    let mut readers = Blocks::new();
    for (reader, read) in sources {
        if !reader.0.starts_with(&block.0)
            && read.iter().any(|source| source.0.starts_with(&block.0))
        {
            readers.retain(|outer| !reader.0.starts_with(&outer.0));
            readers.insert(reader.clone());
        }
    }
    readers
}

fn class(block: &Address) -> Option<(SymbolKind, &str)> {
    let symbol = block.0.last().and_then(Step::symbol)?;
    Some((symbol.kind, symbol.ty))
}

/// An output or a data source that comes or goes may only have been renamed.
pub(super) fn has_objects(block: &Address) -> bool {
    class(block).is_some_and(|(kind, _)| kind.has_state())
}
