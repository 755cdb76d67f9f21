//! Judges a module's `moved` blocks against what is declared, for the faults that `terraform validate` lets through.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::finding::suggest;
use super::move_order;
use super::moves::{Endpoint, MoveFault, MoveFaultKind, conflicts};
use crate::instance::{Evaluator, Instance};
use crate::model::{Address, InstanceKey, Module, Move, Project, Repetition, Step, Symbol, Usage};
use crate::syntax::Node;

/// The moves that the called modules make where a module's own reach into them, as it would write them.
fn inner_moves<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    own: &[Move<'a>],
) -> Vec<Move<'a>> {
    let addresses = own.iter().flat_map(|it| [&it.from.0, &it.to.0]);
    let paths: BTreeSet<&[Step]> = addresses
        .flat_map(|steps| (1..steps.len()).map(|length| &steps[..length]))
        .collect();

    let mut moves = Vec::new();
    for path in paths {
        let (at, inner) = (Address(path.to_vec()), project.callee_along(module, path));
        let theirs = inner.into_iter().flat_map(Move::all_in);
        moves.extend(theirs.map(|it| Move {
            from: at.join(&it.from),
            to: at.join(&it.to),
            ..it
        }));
    }
    moves
}

/// Every fault in a module's `moved` blocks, with the moves that the faults point into.
pub fn move_faults<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
) -> (Vec<Move<'a>>, Vec<MoveFault>) {
    let own = Move::all_in(module);
    let mut moves = inner_moves(project, module, &own);
    let first_own = moves.len();
    moves.extend(own);
    let mut faults = conflicts(&moves);
    faults.retain(|fault| fault.index >= first_own);
    for index in move_order::in_loops(project, module, &moves[first_own..]) {
        let index = first_own + index;
        if !faults
            .iter()
            .any(|fault| fault.index == index && fault.kind == MoveFaultKind::Cycle)
        {
            faults.push(MoveFault::of_loop(&moves, index, None));
        }
    }
    let judge = Judge {
        project,
        evaluator: Evaluator::new(project),
        module,
    };
    let sources: FxHashSet<Endpoint> = moves.iter().map(|it| it.endpoints().0).collect();
    for (index, (from, to)) in moves
        .iter()
        .map(Move::endpoints)
        .enumerate()
        .skip(first_own)
    {
        let mut report = |kind, message| {
            faults.push(MoveFault {
                kind,
                index,
                other: None,
                message,
            })
        };
        let (source, target) = (&from.address, &to.address);
        if let Presence::Declared = judge.presence(module, &from.address.0, from.is_whole) {
            report(
                MoveFaultKind::SourceDeclared,
                format!("{source} is moved away, but is still declared"),
            );
        }
        if sources.contains(&to) || to.containers().any(|it| sources.contains(&it)) {
            continue;
        }
        if let Some((before, after)) = judge.rejected_types(source, target) {
            report(
                MoveFaultKind::WrongType,
                format!("{target} cannot take the object, since no {before} can become a {after}"),
            );
        }
        let fate = "so the object is moved there and then destroyed";
        match judge.presence(module, &to.address.0, to.is_whole) {
            Presence::Declared | Presence::Uncertain => {}
            _ if judge.moves_on(module, &to) => {}
            Presence::Missing(holder, step) => {
                let hint = judge.nearest(holder, step);
                report(
                    MoveFaultKind::TargetUndeclared,
                    format!("{target} is not declared, {fate}{hint}"),
                )
            }
            Presence::WrongKey(why) => report(
                MoveFaultKind::WrongKeyKind,
                format!("{target} cannot exist, since {why}, {fate}"),
            ),
        }
    }
    (moves, faults)
}

/// Their resources take no object of another type, apart from a `null_resource` that becomes a `terraform_data`.
const PROVIDERS_WITHOUT_MOVES: [&str; 3] =
    ["hashicorp/local", "hashicorp/null", "hashicorp/random"];

enum Presence<'s, 'a> {
    Declared,
    Uncertain,
    /// A module lacks this step.
    Missing(&'a Module<'a>, &'s Step),
    WrongKey(String),
}

struct Judge<'a> {
    project: &'a Project<'a>,
    evaluator: Evaluator<'a>,
    /// The module whose moves are judged.
    module: &'a Module<'a>,
}

impl<'a> Judge<'a> {
    fn presence<'s>(
        &self,
        module: &'a Module<'a>,
        steps: &'s [Step],
        is_whole: bool,
    ) -> Presence<'s, 'a> {
        let Some((step, inner)) = steps.split_first() else {
            return Presence::Declared;
        };
        let Some(symbol) = step.symbol().and_then(|symbol| module.resolve(symbol)) else {
            let is_hidden = step
                .symbol()
                .is_some_and(|symbol| module.unreadable_mention(symbol.name).is_some());
            return if is_hidden {
                Presence::Uncertain
            } else {
                Presence::Missing(module, step)
            };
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
        let expansion = self
            .evaluator
            .expansion(self.evaluator.generic(module), symbol);
        match expansion.unknown {
            None if expansion.has(step.key.as_ref()) => Presence::Declared,
            // A block that is switched off for now may come back.
            None if !expansion.members.is_empty() => Presence::Missing(module, step),
            Some(_) if self.is_deployed(module, symbol, step) => Presence::Declared,
            _ => Presence::Uncertain,
        }
    }

    /// Whether a deployment certainly has an instance that the judged module's own moves name. One that
    /// none has may still come from a value that is passed at run time.
    fn is_deployed(&self, module: &'a Module<'a>, symbol: Symbol<'a>, step: &Step) -> bool {
        let has_it = |&instance: &Instance| {
            let expansion = self.evaluator.expansion(instance, symbol);
            expansion.has(step.key.as_ref())
                && !expansion.marks.is_assumed()
                && !self.evaluator.is_hypothetical(instance)
        };
        module.folder == self.module.folder
            && self
                .evaluator
                .instances(module)
                .is_ok_and(|all| all.iter().any(has_it))
    }

    /// The two types of a move that its target is known to reject. For most types, only the provider knows.
    fn rejected_types<'s>(&self, from: &'s Address, to: &'s Address) -> Option<(&'s str, &'s str)> {
        let (last, calls) = to.0.split_last()?;
        let (old, new) = (from.0.last()?.symbol()?, last.symbol()?);
        let holder = self.project.callee_along(self.module, calls)?;
        let provider =
            holder.provider_source(holder.provider_name(holder.resolve(new)?).local_name());
        let is_rejected = match new.ty {
            "terraform_data" => old.ty != "null_resource",
            _ => PROVIDERS_WITHOUT_MOVES.contains(&provider.as_str()),
        };
        (old.kind.has_state() && old.kind == new.kind && old.ty != new.ty && is_rejected)
            .then_some((old.ty, new.ty))
    }

    /// A "did you mean" for a step that a module lacks.
    fn nearest(&self, module: &'a Module<'a>, step: &Step) -> String {
        let Some(symbol) = step.symbol().and_then(|symbol| module.resolve(symbol)) else {
            return suggest(
                &step.name,
                module.declarations().map(|(symbol, _)| symbol.to_string()),
            );
        };
        let expansion = self
            .evaluator
            .expansion(self.evaluator.generic(module), symbol);
        let keys = expansion
            .members
            .iter()
            .filter_map(|it| it.key.as_ref())
            .filter(|_| !expansion.marks.sensitive);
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
            let Some((inner, symbol)) = holder.zip(step.symbol()) else {
                break;
            };
            let seen_from_there = Endpoint {
                address: Address(steps[depth..].to_vec()),
                is_whole: target.is_whole,
            };
            if inner.own_references(symbol).iter().any(|it| {
                it.usage == Usage::History
                    && source_of(it.node).is_some_and(|from| from.overlaps(&seen_from_there))
            }) {
                return true;
            }
            holder = inner
                .resolve(symbol)
                .and_then(|call| self.project.callee(inner, call));
        }
        let mut outer = self
            .project
            .ancestry(module)
            .into_iter()
            .flat_map(|(caller, _)| Move::all_in(caller));
        outer.any(|it| {
            it.from
                .0
                .iter()
                .skip(1)
                .any(|step| steps.first().is_some_and(|first| first.name == step.name))
        })
    }
}

/// The `from` of the `moved` or `removed` block that holds a node.
fn source_of(node: Node<'_>) -> Option<Endpoint> {
    let block = node.top_block()?;
    let removed = || {
        Some(Endpoint {
            address: Address::from_node(block.get("from")?)?,
            is_whole: true,
        })
    };
    Move::from_block(block)
        .map(|it| it.endpoints().0)
        .or_else(removed)
}
