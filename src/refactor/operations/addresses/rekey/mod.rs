//! `rekey`: turns `count` into `for_each`, or gives a `for_each` new keys.
//!
//! A [`Plan`] holds one block's keys with their evidence. Blocks that are coupled by index are planned
//! one by one and then converted together: their bodies, their readers, and their moves.

mod body;
mod choice;
mod comprehension;
mod copies;
mod edits;
mod group;
mod plan;
mod read;
mod readers;
mod refusals;

use std::rc::Rc;

use self::plan::Plan;
use crate::analysis::Context;
use crate::analysis::keys::{Domain, Meaning, Order, index_uses};
use crate::analysis::repetition::{Basis, Source};
use crate::change::{Draft, Refusal, RefusalCode, and_list, layout};
use crate::model::{InstanceKey, Repetition, Symbol, SymbolKind, free_variables};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::SourceFile;

pub const OPERATION: Operation = Operation {
    name: "rekey",
    doc: "Turns `count` into `for_each`, or changes the keys. The first usable one of `keys` counts.",
    target: Target::Block,
    parameters: &[Parameter::optional("keys", ParameterKind::Code)],
    holes: &["_item", "_index", "_key"],
    rewrites: Rewrites::State,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let symbol = request.symbol()?;
    let keys = request.list("keys");
    // The finding belongs to the file whose repetition is in force, unless a coupled block's covers it.
    let is_elsewhere = matches!(cx.module.repetition(symbol), Repetition::Count(code) | Repetition::ForEach(code) if !request.target.encloses(code));
    if is_elsewhere
        || request.memo.is_covered(symbol)
        || keys.is_empty() && only_counts_another(cx, symbol)
    {
        return Ok(());
    }
    draft.message = Some(headline(cx, &[symbol]));
    let leader = choice::plan(cx, symbol, &keys)?;
    // What is wrong with the block's own moves comes first, since no partner can help with that.
    leader.placement(cx).map(drop)?;

    let mut plans = group::coupled(cx, leader, |other| plan_partner(cx, request, other, &keys));
    loop {
        let mut attempt = draft.clone();
        match group::convert(cx, &mut attempt, &plans) {
            Ok(()) => {
                *draft = attempt;
                break;
            }
            Err((culprit, refusal)) if culprit == symbol => return Err(*refusal),
            Err((culprit, _)) => plans.retain(|plan| plan.symbol != culprit),
        }
    }
    let symbols: Vec<Symbol<'a>> = plans.iter().map(|plan| plan.symbol).collect();
    // A block whose finding is silenced leaves the others to findings of their own.
    if symbols.len() > 1 && (request.also_matches)(request.target) {
        for &other in &symbols {
            if other != symbol {
                request.memo.cover(other);
            }
        }
    }
    draft.message = Some(headline(cx, &symbols));
    Ok(())
}

/// The plan for a coupled block, if the rule would convert that too.
fn plan_partner<'a>(
    cx: &Context<'a>,
    request: &Request<'_, 'a>,
    symbol: Symbol<'a>,
    keys: &[String],
) -> Option<Plan<'a>> {
    let block = cx.module.argument(symbol, "count")?.top_block()?;
    // An action has no state, and gets new keys only for the sake of the resource that triggers it.
    let is_wanted = symbol.kind == SymbolKind::Action || (request.also_matches)(block);
    if !is_wanted || request.memo.is_covered(symbol) {
        return None;
    }
    choice::plan(cx, symbol, keys).ok()
}

/// Whether a block has as many instances as one with `for_each`, but in an order of its own. The other
/// block's keys would then name the wrong things.
fn only_counts_another<'a>(cx: &Context<'a>, symbol: Symbol<'a>) -> bool {
    let Some(Source {
        basis: Basis::Length(node),
        ..
    }) = Source::of(cx.module, symbol)
    else {
        return false;
    };
    let Some(other) = Symbol::named_by(cx.module.follow_locals(node)) else {
        return false;
    };
    let uses = index_uses(
        cx.module,
        symbol,
        Domain {
            order: Order::Keys,
            node,
        },
    );
    matches!(cx.module.repetition(other), Repetition::ForEach(_))
        && !uses.is_empty()
        && uses
            .iter()
            .all(|found| !matches!(found.meaning, Meaning::Item | Meaning::MapValue))
}

/// The `rekey` command. The key sees `item`, and `index` or `key`.
pub fn command<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    symbols: &[Symbol<'a>],
    key: &str,
) -> Result<(), Refusal> {
    let mut plans: Vec<Rc<Plan<'a>>> = Vec::new();
    for &symbol in symbols {
        let position = match cx.module.repetition(symbol) {
            Repetition::ForEach(_) => ("key", "_key"),
            Repetition::Single | Repetition::Count(_) => ("index", "_index"),
        };
        let key = layout::substitute(key.trim(), &[("item", "_item"), position]);
        check_key(&key, position.0)?;
        let plan = choice::plan(cx, symbol, &[key])?;
        if !is_done(cx, &plan) && plans.iter().all(|other| other.symbol != symbol) {
            plans.push(Rc::new(plan));
        }
    }
    for plan in &plans {
        if group::copied_symbols(plan).any(|used| symbols.contains(&used)) {
            let reason = format!(
                "the instances of {} come from another block of this command",
                plan.symbol
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "rekey them one after the other",
            ));
        }
    }
    group::convert(cx, draft, &plans).map_err(|(_, refusal)| *refusal)
}

/// Whether the evidence shows that a block has these keys already.
fn is_done<'a>(cx: &Context<'a>, plan: &Plan<'a>) -> bool {
    let mut pairs = plan.keys.pairs().peekable();
    plan.key == "_key"
        || plan.domain.is_for_each()
            && pairs.peek().is_some()
            && pairs.all(|(old, new)| *old == InstanceKey::Key(new.clone()))
            && plan
                .placement(cx)
                .is_ok_and(|placement| cx.is_granted(placement.marks()))
}

/// Refuses a key with a name that is neither one of its holes nor the start of a reference.
fn check_key(key: &str, position: &str) -> Result<(), Refusal> {
    for variable in free_variables(SourceFile::expression(key).root()) {
        let name = variable.name();
        if matches!(name, "count" | "each" | "self")
            || !name.starts_with('_') && variable.next_step().is_none()
        {
            return Err(Refusal::new(
                RefusalCode::NoKeyField,
                format!("the key uses `{name}`, which means nothing there"),
                format!("write it with `item` and `{position}`, as in --key item.name"),
            ));
        }
    }
    Ok(())
}

fn headline<'a>(cx: &Context<'a>, symbols: &[Symbol<'a>]) -> String {
    let is_counted = symbols
        .iter()
        .all(|symbol| matches!(cx.module.repetition(*symbol), Repetition::Count(_)));
    let verb = if symbols.len() == 1 { "is" } else { "are" };
    format!(
        "{} {verb} {}",
        and_list(symbols),
        if is_counted {
            "addressed by position"
        } else {
            "given new keys"
        }
    )
}
