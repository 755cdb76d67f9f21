//! `rekey`: turns `count` into `for_each`, or gives a `for_each` new keys.
//!
//! A [`Plan`] holds one block's keys with their evidence. Blocks that are coupled by index are planned
//! one by one and then converted together: their bodies, their readers, and their moves.

mod body;
mod choice;
mod comprehension;
mod domain;
mod edits;
mod placement;
mod plan;
mod probe;
mod read;
mod readers;
mod record;

mod states;
mod witness;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::body::Meaning;
use self::domain::{Domain, Order};
use self::edits::Edits;
use self::plan::Plan;
use self::readers::Readers;
use crate::analysis::Context;
use crate::analysis::repetition::{Basis, Source, picked_from};
use crate::change::{Draft, Refusal, RefusalCode, and_list, layout};
use crate::model::{Feature, Repetition, Symbol, SymbolKind, free_variables};
use crate::refactor::{Operation, Request, Target};
use crate::syntax::{Kind, Node, SourceFile};

pub const OPERATION: Operation = Operation {
    name: "rekey",
    target: Target::Block,
    required: &[],
    optional: &["keys"],
    holes: &["_item", "_index", "_key"],
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let symbol = request.symbol()?;
    let repetition = ["count", "for_each"]
        .into_iter()
        .find_map(|name| cx.module.argument(symbol, name));
    // An override or a twin file repeats the block, and a coupled block may have taken it along.
    if repetition.is_some_and(|value| !request.target.encloses(value))
        || request.memo.is_covered(symbol)
    {
        return Ok(());
    }
    let keys = request.list("keys");
    if keys.is_empty() && only_counts_another(cx, symbol) {
        return Ok(());
    }
    draft.message = Some(headline(cx, &[symbol]));
    let leader = Rc::new(choice::plan(cx, symbol, &keys)?);
    // What is wrong with the block's own moves comes first, since no partner can help with that.
    placement::place(cx, &mut draft.clone(), &leader)?;
    let mut group = coupled(cx, &leader, |other| {
        let block = cx
            .module
            .argument(other, "count")
            .and_then(Node::top_block)
            .filter(|block| (request.also_matches)(*block));
        block
            .filter(|_| !request.memo.is_covered(other))
            .and_then(|_| choice::plan(cx, other, &keys).ok())
    });
    loop {
        let mut attempt = draft.clone();
        match convert(cx, &mut attempt, &group) {
            Ok(()) => break *draft = attempt,
            Err((culprit, refusal)) if culprit == symbol => return Err(*refusal),
            Err((culprit, _)) => group.retain(|plan| plan.symbol != culprit),
        }
    }
    let symbols: Vec<Symbol<'a>> = group.iter().map(|plan| plan.symbol).collect();
    // A block whose finding is silenced leaves the others to findings of their own.
    if symbols.len() > 1 && (request.also_matches)(request.target) {
        symbols
            .iter()
            .filter(|other| **other != symbol)
            .for_each(|other| request.memo.cover(*other));
    }
    draft.message = Some(headline(cx, &symbols));
    Ok(())
}

/// Whether a block has as many instances as one with `for_each`, but in an order of its own. The other
/// block's keys would then name the wrong things.
fn only_counts_another<'a>(cx: &Context<'a>, symbol: Symbol<'a>) -> bool {
    let Some(Basis::Length(node)) = Source::of(cx.module, symbol).map(|source| source.basis) else {
        return false;
    };
    let other = Symbol::named_by(cx.module.follow_locals(node));
    let meanings = || {
        body::index_uses(
            cx,
            symbol,
            Domain {
                order: Order::Keys,
                node,
            },
        )
        .into_iter()
        .map(|found| found.meaning)
    };
    other.is_some_and(|other| matches!(cx.module.repetition(other), Repetition::ForEach(_)))
        && meanings().next().is_some()
        && meanings().all(|meaning| !matches!(meaning, Meaning::Item | Meaning::MapValue))
}

/// The `rekey` command. The key sees `item`, and `index` or `key`.
pub fn rekey<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    symbols: &[Symbol<'a>],
    key: &str,
) -> Result<(), Refusal> {
    let mut group: Vec<Rc<Plan<'a>>> = Vec::new();
    for &symbol in symbols {
        let position = if let Repetition::ForEach(_) = cx.module.repetition(symbol) {
            ("key", "_key")
        } else {
            ("index", "_index")
        };
        let key = layout::substitute(key.trim(), &[("item", "_item"), position]);
        check_key(&key, position.0)?;
        let plan = choice::plan(cx, symbol, &[key])?;
        let is_kept =
            |(old, new): (&_, &String)| *old == crate::model::InstanceKey::Key(new.clone());
        let is_done = plan.domain.is_for_each()
            && plan
                .witnesses
                .iter()
                .all(|it| it.keys.iter().flatten().all(is_kept));
        if !is_done && group.iter().all(|other| other.symbol != symbol) {
            group.push(Rc::new(plan));
        }
    }
    if let Some(plan) = group
        .iter()
        .find(|plan| copied_symbols(plan).any(|it| symbols.contains(&it)))
    {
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
    convert(cx, draft, &group).map_err(|(_, refusal)| *refusal)
}

fn check_key(key: &str, position: &str) -> Result<(), Refusal> {
    let parsed = SourceFile::expression(key);
    let is_stray = |name: &Node<'_>| {
        matches!(name.name(), "count" | "each" | "self")
            || !name.name().starts_with('_') && name.next_step().is_none()
    };
    let problem = match (parsed.error(), free_variables(parsed.root()).find(is_stray)) {
        (Some(error), _) => format!("the key is not an expression: {}", error.message),
        (_, Some(name)) => format!("the key uses `{}`, which means nothing there", name.name()),
        _ => return Ok(()),
    };
    Err(Refusal::new(
        RefusalCode::NoKeyField,
        problem,
        format!("write it with `item` and `{position}`, as in --key item.name"),
    ))
}

/// Refuses a key that reads something which waits for the block.
fn check_acyclic<'a>(cx: &Context<'a>, plan: &Plan<'a>) -> Result<(), Refusal> {
    let key = SourceFile::expression(&plan.key);
    let mut read = free_variables(key.root())
        .filter_map(|root| cx.module.resolve(Symbol::starting_at(root)?.0));
    let waits = |other: &Symbol<'a>| {
        *other == plan.symbol || cx.dependencies().reach([*other]).contains(&plan.symbol)
    };
    read.find(waits).map_or(Ok(()), |other| {
        let reason = format!("the key reads {other}, which depends on {}", plan.symbol);
        Err(Refusal::new(
            RefusalCode::Cycle,
            reason,
            "choose a key that does not depend on the block",
        ))
    })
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

/// What the code that a plan copies to other places refers to. None of that may be converted in the same fix.
fn copied_symbols<'a>(plan: &Plan<'a>) -> impl Iterator<Item = Symbol<'a>> {
    plan.source
        .nodes()
        .flat_map(free_variables)
        .filter_map(Symbol::starting_at)
        .map(|(symbol, _)| symbol)
}

/// The blocks that are paired with the leader by index, directly or not, and get the same keys.
fn coupled<'a>(
    cx: &Context<'a>,
    leader: &Rc<Plan<'a>>,
    plan: impl Fn(Symbol<'a>) -> Option<Plan<'a>>,
) -> Vec<Rc<Plan<'a>>> {
    let (mut group, mut seen, mut next) = (
        vec![Rc::clone(leader)],
        FxHashSet::from_iter([leader.symbol]),
        0,
    );
    let (mut members, mut copied) = (seen.clone(), FxHashSet::from_iter(copied_symbols(leader)));
    while let Some(member) = group
        .get(next)
        .filter(|_| !leader.domain.is_for_each())
        .cloned()
    {
        next += 1;
        let read = body::index_uses(cx, member.symbol, member.domain)
            .into_iter()
            .filter_map(|found| match found.meaning {
                Meaning::Partner(block) => Some(block),
                _ => None,
            });
        let readers = cx
            .module
            .own_references(member.symbol)
            .iter()
            .filter_map(|it| paired_reader(cx, it.node, member.symbol));
        let neighbours: Vec<Symbol<'a>> = read
            .chain(member.source.leader.map(|leader| leader.block))
            .chain(readers)
            .collect();
        for other in neighbours
            .into_iter()
            .filter(|other| seen.insert(*other))
            .filter_map(&plan)
        {
            let is_tangled = copied.contains(&other.symbol)
                || copied_symbols(&other).any(|it| members.contains(&it));
            if other.is_keyed_like(cx.module, leader) && !is_tangled {
                copied.extend(copied_symbols(&other));
                members.insert(other.symbol);
                group.push(Rc::new(other));
            }
        }
    }
    group.sort_by_key(|plan| {
        cx.module
            .declaration(plan.symbol)
            .map(|block| (block.file().path(), block.span()))
    });
    group
}

/// The block around a reference, if it reads the instance at its own index or counts the instances.
fn paired_reader<'a>(
    cx: &Context<'a>,
    reference: Node<'a>,
    block: Symbol<'a>,
) -> Option<Symbol<'a>> {
    let reader = Symbol::declared_by(reference.top_block()?)?;
    let all = reference
        .next_step()
        .filter(|step| step.modern_kind() == Kind::Splat)
        .unwrap_or(reference);
    let index = all
        .next_step()
        .or(all.consumer())
        .and_then(|whole| whole.children().last())
        .map(Node::bare);
    let is_paired =
        index.is_some_and(|index| index.code() == "count.index" && picked_from(index).is_some());
    (is_paired
        || Source::of(cx.module, reader)?
            .leader
            .is_some_and(|leader| leader.block == block))
    .then_some(reader)
}

/// The error names the block that could not be converted.
fn convert<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    group: &[Rc<Plan<'a>>],
) -> Result<(), (Symbol<'a>, Box<Refusal>)> {
    let mut edits = Edits::default();
    let mut for_eaches = Vec::new();
    let members: FxHashMap<Symbol<'a>, &Plan<'a>> =
        group.iter().map(|plan| (plan.symbol, &**plan)).collect();
    for plan in group {
        let partners = |block| {
            members
                .get(&block)
                .is_some_and(|other| other.is_keyed_like(cx.module, plan))
        };
        let mut step = || {
            check_acyclic(cx, plan)?;
            draft.requires(
                cx.module,
                if plan.symbol.kind == SymbolKind::Module {
                    &Feature::MODULE_FOR_EACH
                } else {
                    &Feature::FOR_EACH
                },
            )?;
            for_eaches.push(body::convert(cx, draft, plan, &partners, &mut edits)?);
            let mut readers = Readers {
                cx,
                plan: Rc::clone(plan),
                members: &members,
                is_partner: &partners,
                edits: &mut edits,
            };
            cx.references(plan.symbol)?
                .into_iter()
                .try_for_each(|reference| readers.rewrite(reference))?;
            draft.writes(cx.module, plan.symbol);
            placement::place(cx, draft, plan)
        };
        step().map_err(|refusal| (plan.symbol, Box::new(refusal)))?;
    }
    edits.make(draft);
    group
        .iter()
        .zip(for_eaches)
        .for_each(|(plan, code)| body::write_for_each(cx, draft, plan.symbol, &code));
    Ok(())
}
