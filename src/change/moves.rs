//! Validates `moved` blocks, old and new, for the faults that `terraform validate` lets through.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::finding::suggest;
use crate::instance::{Evaluator, Instance};
use crate::model::{Address, InstanceKey, Module, Project, Repetition, Step, Symbol, Usage};
use crate::syntax::Node;

#[derive(Clone, Debug)]
pub struct Move<'a> {
    pub from: Address,
    pub to: Address,
    /// `None` for a move that is not written yet.
    pub block: Option<Node<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveFaultKind {
    TwoTargets,
    TwoSources,
    Cycle,
    SourceDeclared,
    TargetUndeclared,
    WrongKeyKind,
}

#[derive(Clone, Debug)]
pub struct MoveFault {
    pub kind: MoveFaultKind,
    /// The position of the move at fault, and of the other party.
    pub index: usize,
    pub other: Option<usize>,
    pub message: String,
}

/// One side of a move. Without a key on either side, a move takes all instances along.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Endpoint {
    address: Address,
    is_whole: bool,
}

impl Endpoint {
    /// The endpoints that this one lies inside.
    fn containers(&self) -> impl Iterator<Item = Endpoint> {
        let steps = &self.address.0;
        let all = (1..=steps.len()).flat_map(move |length| {
            let instance = Endpoint { address: Address(steps[..length].to_vec()), is_whole: false };
            let mut whole = Endpoint { is_whole: true, ..instance.clone() };
            whole.address.0[length - 1].key = None;
            [Some(whole), Some(instance).filter(|_| length < steps.len())]
        });
        all.flatten().filter(move |container| container != self)
    }

    fn overlaps(&self, other: &Endpoint) -> bool {
        self == other || self.containers().any(|it| it == *other) || other.containers().any(|it| it == *self)
    }
}

impl<'a> Move<'a> {
    pub fn all_in(module: &Module<'a>) -> Vec<Self> {
        module.blocks("moved").filter_map(Self::from_block).collect()
    }

    /// The moves of a module that are chained to any of these, and so could clash with them.
    pub(super) fn linked_to(module: &Module<'a>, moves: &[Move<'_>]) -> Vec<Self> {
        let heads =
            |it: &Move<'_>| [&it.from, &it.to].map(|address| address.0.first().map(|step| step.name.clone()));
        let mut pending: Vec<String> = moves.iter().flat_map(heads).flatten().collect();
        let (mut names, mut blocks, mut linked) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
        while let Some(name) = pending.pop().filter(|_| module.blocks("moved").next().is_some()) {
            let Some(symbol) = Symbol::parse(&name).filter(|_| names.insert(name.clone())) else { continue };
            let mentions = module.own_references(symbol).iter().filter_map(|it| it.node.top_block());
            for found in
                mentions.filter(|it| it.name() == "moved" && blocks.insert(*it)).filter_map(Self::from_block)
            {
                pending.extend(heads(&found).into_iter().flatten());
                linked.push(found);
            }
        }
        linked
    }

    fn from_block(block: Node<'a>) -> Option<Self> {
        let address = |name| Address::from_node(block.get(name)?);
        Some(Self { from: address("from")?, to: address("to")?, block: Some(block) })
    }

    fn endpoints(&self) -> (Endpoint, Endpoint) {
        let is_whole =
            [&self.from, &self.to].iter().all(|it| it.0.last().is_none_or(|step| step.key.is_none()));
        (Endpoint { address: self.from.clone(), is_whole }, Endpoint { address: self.to.clone(), is_whole })
    }
}

/// The faults that moves have among themselves, whatever is declared.
pub(super) fn conflicts(moves: &[Move<'_>]) -> Vec<MoveFault> {
    let endpoints: Vec<_> = moves.iter().map(Move::endpoints).collect();
    let (mut by_source, mut by_target) = (FxHashMap::default(), FxHashMap::default());
    let mut faults = Vec::new();
    for (index, (from, to)) in endpoints.iter().enumerate() {
        let (source, target) = (&from.address, &to.address);
        let other = *by_source.entry(from).or_insert(index);
        if endpoints[other].1 != *to {
            let message = format!("{source} is moved both to {} and to {target}", moves[other].to);
            faults.push(MoveFault { kind: MoveFaultKind::TwoTargets, index, other: Some(other), message });
        }
        let other = *by_target.entry(to).or_insert(index);
        if endpoints[other].0 != *from {
            let message = format!("both {} and {source} are moved to {target}", moves[other].from);
            faults.push(MoveFault { kind: MoveFaultKind::TwoSources, index, other: Some(other), message });
        }
    }
    // Each pair is a move and one that Terraform runs before it.
    let mut waits = Vec::new();
    for (index, (from, to)) in endpoints.iter().enumerate() {
        waits.extend(by_target.get(from).map(|&earlier| (index, earlier)));
        for container in from.containers().chain(to.containers()) {
            waits.extend(
                by_target.get(&container).map(|&earlier| (index, earlier)).filter(|pair| pair.0 != pair.1),
            );
            waits.extend(
                by_source.get(&container).map(|&later| (later, index)).filter(|pair| pair.0 != pair.1),
            );
        }
    }
    let mut reported = FxHashSet::default();
    for (index, other) in on_cycles(waits).into_iter().filter(|(index, _)| reported.insert(*index)) {
        let message = format!("moving {} to {} forms a loop of moves", moves[index].from, moves[index].to);
        faults.push(MoveFault {
            kind: MoveFaultKind::Cycle,
            index,
            other: Some(other).filter(|it| *it != index),
            message,
        });
    }
    faults
}

/// Drops the edges that start or end a path until only those of cycles are left.
fn on_cycles(mut edges: Vec<(usize, usize)>) -> Vec<(usize, usize)> {
    loop {
        let (starts, ends): (FxHashSet<usize>, FxHashSet<usize>) = edges.iter().copied().unzip();
        let before = edges.len();
        edges.retain(|(start, end)| ends.contains(start) && starts.contains(end));
        if edges.len() == before {
            return edges;
        }
    }
}

/// The moves that the called modules make where a module's own reach into them, as it would write them.
fn inner_moves<'a>(project: &'a Project<'a>, module: &'a Module<'a>, own: &[Move<'a>]) -> Vec<Move<'a>> {
    let addresses = own.iter().flat_map(|it| [&it.from.0, &it.to.0]);
    let paths: BTreeSet<&[Step]> =
        addresses.flat_map(|steps| (1..steps.len()).map(|length| &steps[..length])).collect();
    let enter = |outer: &'a Module<'a>, call: &Step| project.callee(outer, outer.resolve(call.symbol()?)?);
    let mut moves = Vec::new();
    for path in paths {
        let (at, inner) = (Address(path.to_vec()), path.iter().try_fold(module, enter));
        let theirs = inner.into_iter().flat_map(Move::all_in);
        moves.extend(theirs.map(|it| Move { from: at.join(&it.from), to: at.join(&it.to), ..it }));
    }
    moves
}

/// Every fault in a module's `moved` blocks, with the moves that the faults point into.
pub fn move_faults<'a>(
    project: &'a Project<'a>,
    evaluator: &Evaluator<'a>,
    module: &'a Module<'a>,
) -> (Vec<Move<'a>>, Vec<MoveFault>) {
    let own = Move::all_in(module);
    let mut moves = inner_moves(project, module, &own);
    let first_own = moves.len();
    moves.extend(own);
    let mut faults = conflicts(&moves);
    faults.retain(|fault| fault.index >= first_own);
    let judge = Judge { project, evaluator, module };
    let sources: FxHashSet<Endpoint> = moves.iter().map(|it| it.endpoints().0).collect();
    for (index, (from, to)) in moves.iter().map(Move::endpoints).enumerate().skip(first_own) {
        let mut report = |kind, message| faults.push(MoveFault { kind, index, other: None, message });
        let (source, target) = (&from.address, &to.address);
        if let Presence::Declared = judge.presence(module, &from.address.0, from.is_whole) {
            report(MoveFaultKind::SourceDeclared, format!("{source} is moved away, but is still declared"));
        }
        if sources.contains(&to) || to.containers().any(|it| sources.contains(&it)) {
            continue;
        }
        let fate = "so the object is moved there and then destroyed";
        match judge.presence(module, &to.address.0, to.is_whole) {
            Presence::Declared | Presence::Uncertain => {}
            _ if judge.moves_on(module, &to) => {}
            Presence::Missing(holder, step) => {
                let hint = judge.nearest(holder, step);
                report(MoveFaultKind::TargetUndeclared, format!("{target} is not declared, {fate}{hint}"))
            }
            Presence::WrongKey(why) => {
                report(MoveFaultKind::WrongKeyKind, format!("{target} cannot exist, since {why}, {fate}"))
            }
        }
    }
    (moves, faults)
}

enum Presence<'s, 'a> {
    Declared,
    Uncertain,
    /// A module lacks this step.
    Missing(&'a Module<'a>, &'s Step),
    WrongKey(String),
}

struct Judge<'e, 'a> {
    project: &'a Project<'a>,
    evaluator: &'e Evaluator<'a>,
    /// The module whose moves are judged.
    module: &'a Module<'a>,
}

impl<'a> Judge<'_, 'a> {
    fn presence<'s>(&self, module: &'a Module<'a>, steps: &'s [Step], is_whole: bool) -> Presence<'s, 'a> {
        let Some((step, inner)) = steps.split_first() else { return Presence::Declared };
        let Some(symbol) = step.symbol().and_then(|symbol| module.resolve(symbol)) else {
            let is_hidden =
                step.symbol().is_some_and(|symbol| module.unreadable_mention(symbol.name).is_some());
            return if is_hidden { Presence::Uncertain } else { Presence::Missing(module, step) };
        };
        if inner.is_empty() && is_whole {
            return Presence::Declared;
        }
        match (module.repetition(symbol), &step.key) {
            (Repetition::Single, None) | (Repetition::Count(_), Some(InstanceKey::Index(_))) => {}
            (Repetition::ForEach(_), Some(InstanceKey::Key(_))) => {}
            (Repetition::Single, _) => {
                return Presence::WrongKey(format!("{symbol} has neither count nor for_each"));
            }
            (Repetition::Count(_), _) => {
                return Presence::WrongKey(format!("{symbol} has count and takes a number"));
            }
            (Repetition::ForEach(_), _) => {
                return Presence::WrongKey(format!("{symbol} has for_each and takes a string"));
            }
        }
        let below = match self.project.callee(module, symbol) {
            _ if inner.is_empty() => Presence::Declared,
            Some(callee) => self.presence(callee, inner, is_whole),
            None => Presence::Uncertain,
        };
        if !matches!(below, Presence::Declared) {
            return below;
        }
        let expansion = self.evaluator.expansion(self.evaluator.generic(module), symbol);
        match expansion.unknown {
            None if expansion.has(step.key.as_ref()) => Presence::Declared,
            // A block that is switched off for now may come back.
            None if !expansion.members.is_empty() => Presence::Missing(module, step),
            Some(_) if self.is_deployed(module, symbol, step) => Presence::Declared,
            _ => Presence::Uncertain,
        }
    }

    /// Whether a deployment certainly has an instance that the judged module's own moves name.
    fn is_deployed(&self, module: &'a Module<'a>, symbol: Symbol<'a>, step: &Step) -> bool {
        let has_it = |&instance: &Instance| {
            let expansion = self.evaluator.expansion(instance, symbol);
            expansion.has(step.key.as_ref())
                && !expansion.marks.is_assumed()
                && !self.evaluator.is_hypothetical(instance)
        };
        module.folder == self.module.folder
            && self.evaluator.instances(module).is_ok_and(|all| all.iter().any(has_it))
    }

    /// A "did you mean" for a step that a module lacks.
    fn nearest(&self, module: &'a Module<'a>, step: &Step) -> String {
        let Some(symbol) = step.symbol().and_then(|symbol| module.resolve(symbol)) else {
            return suggest(&step.name, module.declarations().map(|(symbol, _)| symbol.to_string()));
        };
        let expansion = self.evaluator.expansion(self.evaluator.generic(module), symbol);
        let keys =
            expansion.members.iter().filter_map(|it| it.key.as_ref()).filter(|_| !expansion.marks.sensitive);
        step.key
            .as_ref()
            .map(|key| suggest(&key.to_string(), keys.map(InstanceKey::to_string)))
            .unwrap_or_default()
    }

    /// Whether a later `moved` or `removed` block takes over from a target: here, in a module on its path,
    /// or in a caller.
    fn moves_on(&self, module: &'a Module<'a>, target: &Endpoint) -> bool {
        let steps = &target.address.0;
        let mut holder = Some(module);
        for (depth, step) in steps.iter().enumerate() {
            let Some((inner, symbol)) = holder.zip(step.symbol()) else { break };
            let seen_from_there =
                Endpoint { address: Address(steps[depth..].to_vec()), is_whole: target.is_whole };
            if inner.own_references(symbol).iter().any(|it| {
                it.usage == Usage::History
                    && source_of(it.node).is_some_and(|from| from.overlaps(&seen_from_there))
            }) {
                return true;
            }
            holder = inner.resolve(symbol).and_then(|call| self.project.callee(inner, call));
        }
        let mut outer =
            self.project.ancestry(module).into_iter().flat_map(|(caller, _)| Move::all_in(caller));
        outer.any(|it| {
            it.from.0.iter().skip(1).any(|step| steps.first().is_some_and(|first| first.name == step.name))
        })
    }
}

/// The `from` of the `moved` or `removed` block that holds a node.
fn source_of(node: Node<'_>) -> Option<Endpoint> {
    let block = node.top_block()?;
    let removed = || Some(Endpoint { address: Address::from_node(block.get("from")?)?, is_whole: true });
    Move::from_block(block).map(|it| it.endpoints().0).or_else(removed)
}
