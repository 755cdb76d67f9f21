//! Puts the moves in the block's module where all its instances agree, and else in the callers.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::KeyEvidence;
use super::problem::{Keyed, unknown};
use super::state_keys::confirmed_by_state;
use super::{KeyProblem, Keys, Party, stored_address};
use crate::analysis::{Context, Proven};
use crate::eval::Marks;
use crate::instance::{CallKey, Instance};
use crate::model::{Address, Deployment, InstanceKey, Module, MoveStyle, Symbol};

/// The moves that take a block's instances to their new keys.
#[derive(Default)]
pub struct Placement<'a> {
    pub moves: Vec<(MoveHolder<'a>, Address, Address)>,
    /// Where the keys were read.
    pub places: BTreeSet<String>,
    /// The states whose attributes are the only evidence for some keys.
    pub sole_states: BTreeSet<String>,
}

/// Where a move is written. Its addresses are relative to that.
#[derive(Clone, Copy)]
pub enum MoveHolder<'a> {
    Module(&'a Module<'a>),
    Script(&'a Deployment<'a>),
}

impl<'a> Keys<'a> {
    pub fn placement(
        &self,
        cx: &Context<'a>,
    ) -> Result<Proven<Placement<'a>>, Box<KeyProblem<'a>>> {
        // Where there are no instances, moves are not needed. They are still written if they come for free.
        let has_empty = self
            .evidence
            .iter()
            .any(|found| found.is_empty_because.is_some());
        if has_empty && let Ok(placement) = self.place(cx, is_free) {
            return Ok(placement);
        }
        self.place(cx, |found| found.is_empty_because.is_none())
    }

    fn place(
        &self,
        cx: &Context<'a>,
        counts: fn(&KeyEvidence) -> bool,
    ) -> Keyed<'a, Proven<Placement<'a>>> {
        let has_state = self.evidence.iter().any(|found| found.state.is_some());
        let marks = if has_state {
            confirmed_by_state(&self.domain_marks)
        } else {
            self.domain_marks.clone()
        };
        let mut placer = Placer {
            cx,
            block: self.block,
            marks,
            placement: Placement::default(),
        };
        let mut views = Vec::new();
        for evidence in &self.evidence {
            if counts(evidence) {
                placer.count(evidence);
                views.push(View {
                    evidence,
                    from: evidence.instance,
                    calls: Address::default(),
                });
            } else if let Some(marks) = &evidence.is_empty_because {
                placer.marks.add(marks);
            }
        }
        if placer.placement.places.is_empty() {
            placer
                .placement
                .places
                .insert(self.domain.node.location().to_string());
        }
        match cx.project.settings.moves {
            _ if !self.block.kind.has_state() => {}
            MoveStyle::Script => placer.in_scripts(views)?,
            MoveStyle::File | MoveStyle::Inline => placer.in_modules(views)?,
        }
        Ok(Proven::new(placer.placement, placer.marks))
    }
}

/// Whether using some evidence takes no more assumptions than leaving it out.
fn is_free(evidence: &KeyEvidence) -> bool {
    match &evidence.is_empty_because {
        Some(emptiness) => {
            evidence.keys.is_ok() && (!evidence.marks.is_assumed() || emptiness.is_assumed())
        }
        None => true,
    }
}

/// Some evidence, seen from its own module instance or from one of those that call it.
#[derive(Clone)]
struct View<'e> {
    evidence: &'e KeyEvidence,
    from: Instance,
    /// The module calls from there down to the block.
    calls: Address,
}

/// From the module calls and the old key to the new key. No old key stands for the instance from before
/// `count` was added.
type Moves = BTreeMap<(Address, Option<InstanceKey>), InstanceKey>;

struct Placer<'p, 'a> {
    cx: &'p Context<'a>,
    block: Symbol<'a>,
    marks: Marks,
    placement: Placement<'a>,
}

impl<'a> Placer<'_, 'a> {
    fn count(&mut self, evidence: &KeyEvidence) {
        self.marks.add(&evidence.marks);
        self.placement.places.extend(evidence.places());
        if evidence.marks.origins().is_empty() {
            self.placement.sole_states.extend(evidence.state.clone());
        }
    }

    /// All the views are from instances of one module.
    fn in_modules(&mut self, views: Vec<View<'_>>) -> Keyed<'a, ()> {
        let evaluator = &self.cx.evaluator;
        let Some(first) = views.first() else {
            return Ok(());
        };
        let disagreement = match self.merge(&views) {
            Ok(moves) => return self.add(MoveHolder::Module(evaluator.module(first.from)), &moves),
            Err(problem) => problem,
        };
        let mut callers: BTreeMap<&str, Vec<View<'_>>> = BTreeMap::new();
        for view in views {
            if evaluator.caller(view.from).is_none() {
                return Err(disagreement);
            }
            if let Some(outer) = self.lift(view)? {
                callers
                    .entry(evaluator.module(outer.from).folder)
                    .or_default()
                    .push(outer);
            }
        }
        for views in callers.into_values() {
            self.in_modules(views)?;
        }
        Ok(())
    }

    fn in_scripts(&mut self, views: Vec<View<'_>>) -> Keyed<'a, ()> {
        let mut deployments = BTreeMap::new();
        for view in views {
            let deployment = self
                .cx
                .evaluator
                .deployment(view.from)
                .ok_or(KeyProblem::UnknownCallers)?;
            let (_, from_root) = deployments
                .entry((deployment.root, &deployment.name))
                .or_insert((deployment, Vec::new()));
            from_root.extend(self.lift_to_root(view)?);
        }
        for (deployment, views) in deployments.into_values() {
            let moves = self.merge(&views)?;
            let first = self.placement.moves.len();
            self.add(MoveHolder::Script(deployment), &moves)?;
            self.add_under_earlier_addresses(deployment, first);
        }
        Ok(())
    }

    /// A script runs before the plan, so the state may not have applied the `moved` blocks that lead to the block.
    fn add_under_earlier_addresses(&mut self, deployment: &Deployment<'a>, first: usize) {
        let mut known = BTreeMap::new();
        let own = self.placement.moves[first..].to_vec();
        for (holder, from, to) in own {
            let earlier = known
                .entry(from.without_last_key())
                .or_insert_with_key(|block| {
                    stored_address::earlier(self.cx.project, deployment.root, block)
                });
            for block in earlier {
                let keyed = |address: &Address| block.with_last_key(address.last_key().cloned());
                self.placement
                    .moves
                    .push((holder, keyed(&from), keyed(&to)));
            }
        }
    }

    /// The same evidence from its caller, unless the call has no instance for it.
    fn lift<'e>(&mut self, view: View<'e>) -> Keyed<'a, Option<View<'e>>> {
        self.marks.add(&self.cx.evaluator.existence(view.from));
        match self.cx.evaluator.caller(view.from) {
            Some((from, call, CallKey::Known(key))) => Ok(Some(View {
                from,
                calls: Address::of(call, key).join(&view.calls),
                ..view
            })),
            Some((.., CallKey::Unknown(cause))) => Err(unknown(cause)),
            Some((.., CallKey::Possible)) | None => Ok(None),
        }
    }

    fn lift_to_root<'e>(&mut self, mut view: View<'e>) -> Keyed<'a, Option<View<'e>>> {
        while self.cx.evaluator.caller(view.from).is_some() {
            let Some(outer) = self.lift(view)? else {
                return Ok(None);
            };
            view = outer;
        }
        Ok(Some(view))
    }

    /// The moves of all the views, if no two disagree.
    fn merge(&self, views: &[View<'_>]) -> Keyed<'a, Moves> {
        let mut moves = Moves::new();
        let mut targets = BTreeMap::new();
        let mut sources = BTreeMap::new();
        for View {
            evidence, calls, ..
        } in views
        {
            let keys = evidence
                .deployed_keys
                .as_ref()
                .or(evidence.keys.as_ref().ok());
            for (old, key) in keys.into_iter().flatten() {
                let new = InstanceKey::Key(key.clone());
                let (first, other) = *targets.entry((calls, old)).or_insert((key, *evidence));
                if first != key {
                    return Err(KeyProblem::TwoKeys {
                        old: old.clone(),
                        keys: [first.clone(), key.clone()],
                        parties: [self.party(other), self.party(evidence)],
                    }
                    .into());
                }
                let (first, other) = *sources.entry((calls, key)).or_insert((old, *evidence));
                if first != old {
                    return Err(KeyProblem::TwoSources {
                        new,
                        olds: [first.clone(), old.clone()],
                        parties: [self.party(other), self.party(evidence)],
                    }
                    .into());
                }
                moves.insert((calls.clone(), Some(old.clone())), new);
            }
            if evidence.predates_count {
                moves.insert((calls.clone(), None), InstanceKey::Index(0));
            }
        }
        Ok(moves)
    }

    fn party(&self, evidence: &KeyEvidence) -> Party<'a> {
        Party {
            deployment: self.cx.evaluator.deployment(evidence.instance),
            places: evidence.places(),
            has_state: evidence.state.is_some(),
        }
    }

    fn add(&mut self, holder: MoveHolder<'a>, moves: &Moves) -> Keyed<'a, ()> {
        for ((calls, old), new) in moves {
            let from = calls.join(&Address::of(self.block, old.clone()));
            let to = calls.join(&Address::of(self.block, Some(new.clone())));
            if from == to {
                continue;
            }
            if old.is_some() && moves.contains_key(&(calls.clone(), Some(new.clone()))) {
                return Err(KeyProblem::OldAndNew(to).into());
            }
            self.placement.moves.push((holder, from, to));
        }
        Ok(())
    }
}
