//! Moves, old and new, and the faults that they have among themselves.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Address, Module, Move, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveFaultKind {
    TwoTargets,
    TwoSources,
    Cycle,
    SourceDeclared,
    TargetUndeclared,
    WrongKeyKind,
    WrongType,
}

#[derive(Clone, Debug)]
pub struct MoveFault {
    pub kind: MoveFaultKind,
    /// The position of the move at fault, and of the other party.
    pub index: usize,
    pub other: Option<usize>,
    pub message: String,
}

impl MoveFault {
    pub(super) fn of_loop(moves: &[Move<'_>], index: usize, other: Option<usize>) -> Self {
        let Move { from, to, .. } = &moves[index];
        Self {
            kind: MoveFaultKind::Cycle,
            index,
            other,
            message: format!("moving {from} to {to} forms a loop of moves"),
        }
    }
}

/// One side of a move. Without a key on either side, a move takes all instances along.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Endpoint {
    pub address: Address,
    pub is_whole: bool,
}

impl Endpoint {
    /// The endpoints that this one lies inside.
    pub(super) fn containers(&self) -> impl Iterator<Item = Endpoint> {
        let steps = &self.address.0;
        let all = (1..=steps.len()).flat_map(move |length| {
            let instance = Endpoint {
                address: Address(steps[..length].to_vec()),
                is_whole: false,
            };
            let mut whole = Endpoint {
                is_whole: true,
                ..instance.clone()
            };
            whole.address.0[length - 1].key = None;
            [Some(whole), Some(instance).filter(|_| length < steps.len())]
        });
        all.flatten().filter(move |container| container != self)
    }

    pub(super) fn overlaps(&self, other: &Endpoint) -> bool {
        self == other
            || self.containers().any(|it| it == *other)
            || other.containers().any(|it| it == *self)
    }
}

impl<'a> Move<'a> {
    /// The moves of a module that are chained to any of these, and so could clash with them.
    pub(super) fn linked_to(module: &Module<'a>, moves: &[Move<'_>]) -> Vec<Self> {
        let heads = |it: &Move<'_>| {
            [&it.from, &it.to].map(|address| address.0.first().map(|step| step.name.clone()))
        };
        let mut pending: Vec<String> = moves.iter().flat_map(heads).flatten().collect();
        let (mut names, mut blocks, mut linked) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        while let Some(name) = pending
            .pop()
            .filter(|_| module.blocks("moved").next().is_some())
        {
            let Some(symbol) = Symbol::parse(&name).filter(|_| names.insert(name.clone())) else {
                continue;
            };
            let mentions = module
                .own_references(symbol)
                .iter()
                .filter_map(|it| it.node.top_block());
            for found in mentions
                .filter(|it| it.name() == "moved" && blocks.insert(*it))
                .filter_map(Self::from_block)
            {
                pending.extend(heads(&found).into_iter().flatten());
                linked.push(found);
            }
        }
        linked
    }

    pub(super) fn endpoints(&self) -> (Endpoint, Endpoint) {
        let is_whole = [&self.from, &self.to]
            .iter()
            .all(|it| it.0.last().is_none_or(|step| step.key.is_none()));
        (
            Endpoint {
                address: self.from.clone(),
                is_whole,
            },
            Endpoint {
                address: self.to.clone(),
                is_whole,
            },
        )
    }
}

/// The endpoints of some moves, and the first move that has each.
struct Endpoints {
    all: Vec<(Endpoint, Endpoint)>,
    by_source: FxHashMap<Endpoint, usize>,
    by_target: FxHashMap<Endpoint, usize>,
}

impl Endpoints {
    fn of(moves: &[Move<'_>]) -> Self {
        let all: Vec<_> = moves.iter().map(Move::endpoints).collect();
        let (mut by_source, mut by_target) = (FxHashMap::default(), FxHashMap::default());
        for (index, (from, to)) in all.iter().enumerate() {
            by_source.entry(from.clone()).or_insert(index);
            by_target.entry(to.clone()).or_insert(index);
        }
        Self {
            all,
            by_source,
            by_target,
        }
    }

    fn waits(&self) -> Vec<(usize, usize)> {
        let mut waits = Vec::new();
        for (index, (from, to)) in self.all.iter().enumerate() {
            waits.extend(self.by_target.get(from).map(|&earlier| (index, earlier)));
            for container in from.containers().chain(to.containers()) {
                let earlier = self
                    .by_target
                    .get(&container)
                    .map(|&earlier| (index, earlier));
                let later = self.by_source.get(&container).map(|&later| (later, index));
                waits.extend(
                    earlier
                        .into_iter()
                        .chain(later)
                        .filter(|pair| pair.0 != pair.1),
                );
            }
        }
        waits
    }
}

/// The faults that moves have among themselves, whatever is declared.
pub(super) fn conflicts(moves: &[Move<'_>]) -> Vec<MoveFault> {
    let endpoints = Endpoints::of(moves);
    let mut faults = Vec::new();
    for (index, (from, to)) in endpoints.all.iter().enumerate() {
        let (source, target) = (&from.address, &to.address);
        let other = endpoints.by_source[from];
        if endpoints.all[other].1 != *to {
            let message = format!(
                "{source} is moved both to {} and to {target}",
                moves[other].to
            );
            faults.push(MoveFault {
                kind: MoveFaultKind::TwoTargets,
                index,
                other: Some(other),
                message,
            });
        }
        let other = endpoints.by_target[to];
        if endpoints.all[other].0 != *from {
            let message = format!(
                "both {} and {source} are moved to {target}",
                moves[other].from
            );
            faults.push(MoveFault {
                kind: MoveFaultKind::TwoSources,
                index,
                other: Some(other),
                message,
            });
        }
    }
    let mut reported = FxHashSet::default();
    for (index, other) in on_cycles(endpoints.waits())
        .into_iter()
        .filter(|(index, _)| reported.insert(*index))
    {
        faults.push(MoveFault::of_loop(
            moves,
            index,
            Some(other).filter(|it| *it != index),
        ));
    }
    faults
}

/// Each pair is a move and one that Terraform runs before it.
pub(super) fn waits_among(moves: &[Move<'_>]) -> Vec<(usize, usize)> {
    Endpoints::of(moves).waits()
}

/// Drops the edges that start or end a path until only those of cycles are left.
pub(super) fn on_cycles(mut edges: Vec<(usize, usize)>) -> Vec<(usize, usize)> {
    loop {
        let (starts, ends): (FxHashSet<usize>, FxHashSet<usize>) = edges.iter().copied().unzip();
        let before = edges.len();
        edges.retain(|(start, end)| ends.contains(start) && starts.contains(end));
        if edges.len() == before {
            return edges;
        }
    }
}
