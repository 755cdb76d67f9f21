//! `add_moves`: writes the `moved` blocks that a change by hand left out. It compares a block with the
//! baseline that `--base` names, and does nothing without one.

mod instances;
mod same_name;
mod successors;
mod versions;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode, or_list};
use crate::model::{Address, Symbol, path};
use crate::refactor::{Operation, Request, Target};
use crate::syntax::Span;
use instances::{Block, Pairing};
use successors::{are_alike, code, stateful};
use versions::{Turnover, Versions};

pub const OPERATION: Operation = Operation {
    name: "add_moves",
    target: Target::Block,
    required: &[],
    optional: &[],
    holes: &[],
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (symbol, block) = (request.symbol()?, request.target);
    let is_changed = cx
        .project
        .settings
        .baseline
        .as_ref()
        .is_some_and(|it| it.folders.contains_key(cx.module.folder));
    if !is_changed || !symbol.kind.has_state() || cx.module.declaration(symbol) != Some(block) {
        return Ok(());
    }
    if let Some(label) = block.labels().last().filter(|_| !block.is_json()) {
        draft.at = block
            .file()
            .locate(Span::new(block.span().start, label.span().end));
    }
    let Some(versions) = Versions::of(cx.project, cx.module) else {
        return arrived(cx, draft, symbol);
    };
    if versions.base.module.declaration(symbol).is_some() {
        return versions.kept_name(draft, symbol);
    }
    let turnover = versions.turnover();
    if let Some((&old, _)) = turnover.renamed.iter().find(|(_, new)| **new == symbol) {
        report(draft, format!("{old} was renamed to {symbol}"));
        versions.write(draft, old, symbol, &Pairing::of(None, None));
        return Ok(());
    }
    if turnover.added.contains(&symbol) {
        versions.replaced(draft, symbol, &turnover)?;
    }
    if draft.is_idle() && turnover.added.contains(&symbol) {
        arrived(cx, draft, symbol)
    } else {
        Ok(())
    }
}

impl<'a> Versions<'a> {
    /// A new block whose code is that of no removed one. Its instances may still be theirs.
    fn replaced(
        &self,
        draft: &mut Draft<'a>,
        new: Symbol<'a>,
        turnover: &Turnover<'a>,
    ) -> Result<(), Refusal> {
        let (base, head) = (self.base.module, self.head.module);
        let olds = turnover
            .removed
            .iter()
            .copied()
            .filter(|old| are_alike(base, *old, head, new));
        let is_alike = |other: &Symbol<'a>| are_alike(head, *other, head, new);
        let news: Vec<Symbol<'a>> = turnover.added.iter().copied().filter(is_alike).collect();
        let (mut doubtful, mut successions) = (Vec::new(), Vec::new());
        for old in olds {
            let switched = news.iter().filter(|new| self.is_switched(old, **new));
            let mut pairings = switched.filter_map(|&new| Some((new, self.pair(old, new)?)));
            match (pairings.next(), pairings.next()) {
                (Some((successor, pairing)), None) => {
                    successions.extend((successor == new).then_some((old, pairing)))
                }
                _ => doubtful.push(old),
            }
        }
        let mut taken = BTreeSet::new();
        let is_distinct = successions
            .iter()
            .flat_map(|(_, it)| it.keys.values())
            .all(|key| taken.insert(key));
        // One warning covers all the new blocks of a type.
        let is_speaker = news.first() == Some(&new) && !doubtful.is_empty();
        if is_distinct && !is_speaker {
            report(
                draft,
                format!(
                    "{} became {new}",
                    all_of(successions.iter().map(|(old, _)| *old))
                ),
            );
            successions
                .iter()
                .for_each(|(old, pairing)| self.write(draft, *old, new, pairing));
            return Ok(());
        }
        doubtful.extend(successions.iter().map(|(old, _)| *old));
        report(draft, format!("{} went away", all_of(doubtful.into_iter())));
        let reason = format!(
            "{} may be a new name, but the code does not settle that",
            or_list(&news)
        );
        Err(undecided(
            reason,
            "if this is a rename, write a moved block from the old address to the new",
        ))
    }

    fn is_switched(&self, old: Symbol<'a>, new: Symbol<'a>) -> bool {
        discriminant(&self.base.module.repetition(old))
            != discriminant(&self.head.module.repetition(new))
    }

    fn pair(&self, old: Symbol<'a>, new: Symbol<'a>) -> Option<Pairing> {
        instances::pair(
            Block {
                cx: &self.base,
                symbol: old,
            },
            Block {
                cx: &self.head,
                symbol: new,
            },
        )
    }

    fn write(&self, draft: &mut Draft<'a>, old: Symbol<'a>, new: Symbol<'a>, pairing: &Pairing) {
        draft.writes(self.head.module, new);
        draft.relies_on(&pairing.marks);
        pairing
            .marks
            .origins()
            .iter()
            .for_each(|origin| draft.cites(&origin.place));
        for (from, to) in &pairing.keys {
            draft.moves(
                self.head.module,
                Address::of(old, from.clone()),
                Address::of(new, to.clone()),
            );
        }
    }
}

/// A block that may have come from a module that calls this one, or that this one calls.
fn arrived<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, new: Symbol<'a>) -> Result<(), Refusal> {
    let Context {
        project, module, ..
    } = *cx;
    let callees = stateful(module)
        .into_iter()
        .filter_map(|call| project.callee(module, call));
    let callers = project.callers(module).calls.iter().map(|call| call.caller);
    let own_code = code(module, new, &BTreeMap::new());
    for neighbour in callers
        .chain(callees)
        .filter_map(|other| Versions::of(project, other))
    {
        let base = neighbour.base.module;
        let is_same = |old: &Symbol<'a>| {
            are_alike(base, *old, module, new)
                && (old.name == new.name || code(base, *old, &BTreeMap::new()) == own_code)
        };
        if let Some(old) = neighbour.turnover().removed.into_iter().find(is_same) {
            report(
                draft,
                format!(
                    "{old} left the module in {}",
                    path::display(neighbour.head.module.folder)
                ),
            );
            let reason = format!("{new} may take its place, in another module");
            return Err(undecided(
                reason,
                "if it was moved here, write a moved block in the calling module",
            ));
        }
    }
    Ok(())
}

fn report(draft: &mut Draft<'_>, change: String) {
    draft.message = Some(format!(
        "{change} with no moved block, so the plan will destroy what is deployed"
    ));
}

fn all_of<'s>(symbols: impl Iterator<Item = Symbol<'s>>) -> String {
    or_list(symbols).replace(" or ", " and ")
}

fn undecided(reason: impl Into<String>, remedy: impl Into<String>) -> Refusal {
    Refusal::new(RefusalCode::NeedsDecision, reason, remedy)
}
