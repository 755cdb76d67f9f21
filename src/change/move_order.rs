//! The engine puts the moves of all modules in one order. A called module's moves count for every key of its call,
//! so they can close a loop that no object goes round.

use std::iter;

use super::moves::{Endpoint, on_cycles, waits_among};
use crate::model::{Address, Module, Move, Project, Step, SymbolKind};

/// Comparing each with each takes too long for more.
const MAX_INNER_MOVES: usize = 2_000;

/// An endpoint as the outermost module sees it.
struct End {
    endpoint: Endpoint,
    /// How many calls lead to the module that writes it.
    depth: usize,
}

struct Statement {
    from: End,
    to: End,
}

/// The positions of those of a module's moves that form a loop with the moves of the modules below it.
pub(super) fn in_loops<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    own: &[Move<'a>],
) -> Vec<usize> {
    let inner = inner_statements(project, module, own);
    if inner.is_empty() {
        return Vec::new();
    }
    let all: Vec<Statement> = own
        .iter()
        .map(|it| Statement::new(&[], it))
        .chain(inner)
        .collect();
    let mut waits = waits_among(own);
    for (index, statement) in all.iter().enumerate().skip(own.len()) {
        for (other, earlier) in all[..index].iter().enumerate() {
            waits.extend(statement.waits_for(earlier).then_some((index, other)));
            waits.extend(earlier.waits_for(statement).then_some((other, index)));
        }
    }
    let mut found: Vec<usize> = on_cycles(waits)
        .into_iter()
        .map(|(index, _)| index)
        .collect();
    found.retain(|index| *index < own.len());
    found.sort_unstable();
    found.dedup();
    found
}

/// The moves in and below the calls that some moves name.
fn inner_statements<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    own: &[Move<'a>],
) -> Vec<Statement> {
    let ends = own.iter().flat_map(|it| [&it.from, &it.to]);
    let mut calls: Vec<_> = ends
        .filter_map(|end| module.resolve(end.0.first()?.symbol()?))
        .collect();
    calls.sort_unstable();
    calls.dedup();
    let mut pending: Vec<_> = calls
        .into_iter()
        .map(|call| (Vec::new(), module, call))
        .collect();
    let (mut statements, mut visits) = (Vec::new(), 0..MAX_INNER_MOVES);
    while let Some((mut path, caller, call)) = pending.pop()
        && statements.len() < MAX_INNER_MOVES
    {
        if let Some(callee) = project.callee(caller, call)
            && visits.next().is_some()
        {
            path.push(Step::new(call, None));
            statements.extend(
                Move::all_in(callee)
                    .iter()
                    .map(|it| Statement::new(&path, it)),
            );
            pending.extend(
                callee
                    .symbols()
                    .into_iter()
                    .filter(|own| own.kind == SymbolKind::Module)
                    .map(|call| (path.clone(), callee, call)),
            );
        }
    }
    statements
}

impl Statement {
    fn new(calls: &[Step], written: &Move<'_>) -> Self {
        let (from, to) = written.endpoints();
        let [from, to] = [from, to].map(|end| End {
            endpoint: Endpoint {
                address: Address(calls.to_vec()).join(&end.address),
                ..end
            },
            depth: calls.len(),
        });
        Self { from, to }
    }

    fn waits_for(&self, other: &Self) -> bool {
        let is_nested = self.from.lies_in(&other.to)
            || self.to.lies_in(&other.to)
            || other.from.lies_in(&self.from)
            || other.to.lies_in(&self.from);
        self.from.takes_over_from(&other.to)
            || is_nested && !(self.from.depth < other.from.depth && self.only_rekeys_calls())
    }

    fn only_rekeys_calls(&self) -> bool {
        let (from, to) = (&self.from.endpoint, &self.to.endpoint);
        self.from.is_call()
            && !from.is_whole
            && from.address.without_keys() == to.address.without_keys()
    }
}

impl End {
    fn steps(&self) -> &[Step] {
        &self.endpoint.address.0
    }

    fn is_call(&self) -> bool {
        self.steps().last().is_some_and(Step::is_module)
    }

    fn takes_any_key(&self, position: usize) -> bool {
        position < self.depth || self.endpoint.is_whole && position + 1 == self.steps().len()
    }

    fn starts_like(&self, other: &Self) -> bool {
        let mut pairs = iter::zip(self.steps(), other.steps()).enumerate();
        pairs.all(|(position, (ours, theirs))| {
            ours.name == theirs.name
                && (ours.key == theirs.key
                    || self.takes_any_key(position)
                    || other.takes_any_key(position))
        })
    }

    fn takes_over_from(&self, other: &Self) -> bool {
        self.steps().len() == other.steps().len()
            && (self.is_call() || self.endpoint.is_whole == other.endpoint.is_whole)
            && self.starts_like(other)
    }

    fn lies_in(&self, outer: &Self) -> bool {
        let (own, theirs) = (self.steps().len(), outer.steps().len());
        (own > theirs || own == theirs && outer.endpoint.is_whole && !self.endpoint.is_whole)
            && self.starts_like(outer)
    }
}
