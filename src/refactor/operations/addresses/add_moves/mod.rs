//! `add_moves`: writes the `moved` blocks that a change by hand left out. It compares a block with the
//! baseline that `--base` names, and does nothing without one.

mod same_name;
mod successors;
mod versions;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use crate::analysis::compare::{Pairing, Revision};
use crate::analysis::{Context, Proven, compare};
use crate::change::{Draft, Refusal, RefusalCode, and_list, or_list};
use crate::model::{Address, Symbol, path};
use crate::refactor::{Operation, Request, Rewrites, Target};
use successors::{are_alike, code, stateful};
use versions::{BlockChanges, Versions};

pub const OPERATION: Operation = Operation {
    name: "add_moves",
    doc: "Writes the `moved` blocks that a change by hand left out. It needs `--base`.",
    target: Target::Block,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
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
        .is_some_and(|baseline| baseline.folders.contains_key(cx.module.folder));
    if !is_changed || !symbol.kind.has_state() || cx.module.declaration(symbol) != Some(block) {
        return Ok(());
    }
    draft.at = block.heading();
    let Some(versions) = Versions::of(cx.project, cx.module) else {
        return arrived(cx, draft, symbol);
    };
    if versions.base.module.declaration(symbol).is_some() {
        return versions.kept_name(draft, symbol);
    }
    let changes = versions.changes();
    if let Some((&old, _)) = changes.renamed.iter().find(|(_, new)| **new == symbol) {
        report(draft, format!("{old} was renamed to {symbol}"));
        versions.write(
            draft,
            old,
            symbol,
            Proven::certain(Pairing::from([(None, None)])),
        );
        return Ok(());
    }
    if changes.added.contains(&symbol) {
        versions.replaced(draft, symbol, &changes)?;
    }
    if draft.is_idle() && changes.added.contains(&symbol) {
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
        changes: &BlockChanges<'a>,
    ) -> Result<(), Refusal> {
        let (base, head) = (self.base.module, self.head.module);
        let mut news = changes.added.clone();
        news.retain(|other| are_alike(head, *other, head, new));
        let mut doubtful = Vec::new();
        let mut successions = Vec::new();
        for &old in &changes.removed {
            if are_alike(base, old, head, new) {
                match self.sole_successor(old, &news) {
                    Some((successor, pairing)) if successor == new => {
                        successions.push((old, pairing))
                    }
                    Some(_) => {}
                    None => doubtful.push(old),
                }
            }
        }

        let olds: Vec<Symbol<'a>> = successions.iter().map(|(old, _)| *old).collect();
        let mut taken = BTreeSet::new();
        let is_contested = successions.iter().any(|(_, pairing)| {
            pairing.rules_out(|pairing| !pairing.values().all(|key| taken.insert(key.clone())))
        });
        // One warning covers all the new blocks of a type.
        let gives_warning = news.first() == Some(&new) && !doubtful.is_empty();
        if is_contested || gives_warning {
            report(
                draft,
                format!("{} went away", and_list([doubtful, olds].concat())),
            );
            let reason = format!(
                "{} may be a new name, but the code does not settle that",
                or_list(&news)
            );
            return Err(undecided(
                reason,
                "if this is a rename, write a moved block from the old address to the new",
            ));
        }
        report(draft, format!("{} became {new}", and_list(olds)));
        for (old, pairing) in successions {
            self.write(draft, old, new, pairing);
        }
        Ok(())
    }

    /// The only one of some new blocks whose instances pair up with those of an old one.
    fn sole_successor(
        &self,
        old: Symbol<'a>,
        news: &[Symbol<'a>],
    ) -> Option<(Symbol<'a>, Proven<Pairing>)> {
        let mut found = Vec::new();
        for &new in news {
            if self.is_switched(old, new)
                && let Some(pairing) = self.pair(old, new)
            {
                found.push((new, pairing));
            }
        }
        if found.len() == 1 { found.pop() } else { None }
    }

    fn is_switched(&self, old: Symbol<'a>, new: Symbol<'a>) -> bool {
        discriminant(&self.base.module.repetition(old))
            != discriminant(&self.head.module.repetition(new))
    }

    fn pair(&self, old: Symbol<'a>, new: Symbol<'a>) -> Option<Proven<Pairing>> {
        compare::pair(revision(&self.base, old), revision(&self.head, new))
    }

    fn write(
        &self,
        draft: &mut Draft<'a>,
        old: Symbol<'a>,
        new: Symbol<'a>,
        pairing: Proven<Pairing>,
    ) {
        draft.writes(self.head.module, new);
        for origin in pairing.marks().origins() {
            draft.cites(&origin.place);
        }
        for (from, to) in draft.rely_on(pairing) {
            draft.moves(
                self.head.module,
                Address::of(old, from),
                Address::of(new, to),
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
    let no_renames = BTreeMap::new();
    let own_code = code(module, new, &no_renames);
    for neighbour in callers
        .chain(callees)
        .filter_map(|other| Versions::of(project, other))
    {
        let base = neighbour.base.module;
        for old in neighbour.changes().removed {
            if are_alike(base, old, module, new)
                && (old.name == new.name || code(base, old, &no_renames) == own_code)
            {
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
    }
    Ok(())
}

fn revision<'c, 'a>(cx: &'c Context<'a>, block: Symbol<'a>) -> Revision<'c, 'a> {
    Revision {
        cx,
        module: cx.module,
        block,
    }
}

fn report(draft: &mut Draft<'_>, change: String) {
    draft.message = Some(format!(
        "{change} with no moved block, so the plan will destroy what is deployed"
    ));
}

fn undecided(reason: impl Into<String>, remedy: impl Into<String>) -> Refusal {
    Refusal::new(RefusalCode::NeedsDecision, reason, remedy)
}
