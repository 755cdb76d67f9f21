//! What the search has found in one module or one deployment.

use std::collections::{BTreeMap, BTreeSet};

use super::homes::Homes;
use super::pairing::Leftovers;
use super::{Declaration, Warning, WarningKind, declaration_of, differences, moved_as};
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::changes::Matching;
use crate::analysis::comparison::inventory::{Inventory, Object};
use crate::analysis::comparison::replay::{Moves, Replay};
use crate::eval::{Cause, Marks, Origin, Trust};
use crate::model::{Address, InstanceKey, Step};

/// One module or one deployment, with its objects paired as far as they can be.
pub(super) struct View {
    pub root: String,
    pub old: Inventory,
    pub new: Inventory,
    /// Its inferred moves included.
    pub replay: Replay,
    /// From the root, in the order in which they were found.
    pub inferred: Vec<Inferred>,
    /// The blocks whose inferred moves do not hold.
    pub doubtful: BTreeSet<Declaration>,
    pub warnings: Vec<Warning>,
}

pub(super) struct Inferred {
    pub addresses: (Address, Address),
    /// The moves that the engine implies until this one names their block. They are written with it.
    pub implied: Moves,
    /// The block that was paired.
    pub block: Declaration,
    /// The old address of the object whose likeness gave the move.
    pub paired: Address,
    pub holds_secret: bool,
    /// The blocks whose objects it moves.
    pub keeps: BTreeSet<Declaration>,
    pub marks: Marks,
}

impl Inferred {
    pub fn moves(&self) -> impl Iterator<Item = &(Address, Address)> {
        self.implied.iter().chain([&self.addresses])
    }
}

impl View {
    pub fn leftovers(&self) -> Leftovers<'_> {
        Leftovers::of(&self.old, &self.new, &self.replay, &BTreeSet::new())
    }

    /// The blocks of which a move takes an object to the place of another.
    pub fn misplaced_blocks(&self, revisions: Revisions<'_, '_, '_>) -> BTreeSet<Declaration> {
        let homes = Homes::of(revisions, &self.leftovers());
        let misplaced = self
            .warnings
            .iter()
            .filter(|warning| matches!(warning.kind, WarningKind::Misplaced(_)));
        let mut blocks: BTreeSet<Declaration> = misplaced
            .map(|warning| warning.declaration.clone())
            .collect();
        let matching = Matching::of(&self.old, &self.new, &self.replay);
        // A move of a whole block that keeps none of its known keys is that of another block.
        let keeping: BTreeSet<Declaration> = matching
            .kept
            .iter()
            .map(|(old, _)| declaration_of(old))
            .collect();
        for (old, address) in &matching.lost {
            let has_other_key = |new: &&Object| {
                new.address.without_last_key() == address.without_last_key()
                    && matches!(new.address.last_key(), Some(InstanceKey::Key(_)))
            };
            if *address != old.address
                && matches!(address.last_key(), Some(InstanceKey::Key(_)))
                && !keeping.contains(&declaration_of(old))
                && matching.created.iter().any(has_other_key)
            {
                blocks.insert(declaration_of(old));
            }
        }
        for (old, new) in matching.kept {
            if old.address != new.address
                && (differences::certainly_differ(old, new)
                    || differences::must_be_replaced(old, new)
                    || homes.is_other_instance(old, new))
            {
                blocks.extend([declaration_of(old), moved_as(old, &self.replay)]);
            }
        }
        blocks
    }

    /// By root and resource type: an input without which it is open whether such an object exists.
    pub fn undecided_types(&self) -> BTreeMap<(String, String), Origin> {
        let mut inputs = BTreeMap::new();
        for object in self.old.objects.iter().chain(&self.new.objects) {
            if let Some((Cause::NoValue(input), at)) = &object.existence.doubt {
                let origin = Origin {
                    place: at.to_string(),
                    subject: input.clone(),
                    trust: Trust::Default,
                };
                inputs.insert((self.root.clone(), object.symbol().ty.to_owned()), origin);
            }
        }
        inputs
    }

    /// A default that switches a rival off leaves no mark on the pair itself.
    pub fn mark_defaults(&mut self, undecided: &BTreeMap<(String, String), Origin>) {
        for inferred in &mut self.inferred {
            if !inferred.marks.is_assumed()
                && let Some(block) = inferred.paired.0.last().and_then(Step::symbol)
                && let Some(origin) = undecided.get(&(self.root.clone(), block.ty.to_owned()))
            {
                inferred.marks.add(&origin.clone().into());
            }
        }
    }

    /// The calls around an object that a move takes out of the reach of its `removed` block.
    pub fn calls_moved_from_a_removal(&self) -> BTreeSet<Declaration> {
        let mut calls = BTreeSet::new();
        for Object { address, .. } in &self.old.objects {
            if self.replay.removal(address).is_some()
                && self
                    .replay
                    .removal(&self.replay.final_address(address))
                    .is_none()
            {
                let around = self
                    .old
                    .objects
                    .iter()
                    .filter(|call| address.0.starts_with(&call.address.0));
                calls.extend(around.map(declaration_of));
            }
        }
        calls
    }

    pub fn has_unknown_keys(&self) -> bool {
        self.old
            .objects
            .iter()
            .any(|object| !object.existence.is_certain())
            || self
                .new
                .objects
                .iter()
                .any(|object| !object.existence.is_certain())
    }
}
