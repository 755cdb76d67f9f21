//! Finds the blocks that are coupled by index, and converts them together.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::body;
use super::edits::Edits;
use super::plan::Plan;
use super::readers::{Readers, index_into};
use crate::analysis::Context;
use crate::analysis::keys::{Meaning, MoveHolder, index_uses};
use crate::analysis::repetition::Source;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{Feature, MoveStyle, Symbol, free_variables, is_builtin_field};
use crate::refactor::unread::retyped_instances;
use crate::syntax::{Kind, Node, SourceFile};

/// The blocks that get the same keys as one of a group.
pub type Partners<'a> = FxHashSet<Symbol<'a>>;

/// The blocks that are paired with the leader by index, directly or not, and get the same keys.
pub fn coupled<'a>(
    cx: &Context<'a>,
    leader: Plan<'a>,
    plan: impl Fn(Symbol<'a>) -> Option<Plan<'a>>,
) -> Vec<Rc<Plan<'a>>> {
    let leader = Rc::new(leader);
    let mut group = vec![Rc::clone(&leader)];
    if leader.domain.is_for_each() {
        return group;
    }
    let mut seen = FxHashSet::from_iter([leader.symbol]);
    let mut members = seen.clone();
    let mut copied = FxHashSet::from_iter(copied_symbols(&leader));
    let mut pending = VecDeque::from(neighbours(cx, &leader));
    while let Some(symbol) = pending.pop_front() {
        if seen.insert(symbol)
            && let Some(other) = plan(symbol)
            && other.is_keyed_like(cx.module, &leader)
            && !copied.contains(&symbol)
            && !copied_symbols(&other).any(|used| members.contains(&used))
        {
            copied.extend(copied_symbols(&other));
            members.insert(symbol);
            pending.extend(neighbours(cx, &other));
            group.push(Rc::new(other));
        }
    }
    group.sort_by_key(|plan| {
        cx.module
            .declaration(plan.symbol)
            .map(|block| (block.file().path(), block.span()))
    });
    group
}

/// What the code that a plan copies to other places refers to. None of that may be converted in the same fix.
pub fn copied_symbols<'a>(plan: &Plan<'a>) -> impl Iterator<Item = Symbol<'a>> {
    plan.source
        .nodes()
        .flat_map(free_variables)
        .filter_map(Symbol::starting_at)
        .map(|(symbol, _)| symbol)
}

/// The blocks that one reads at its own index or counts, and those that do so with it.
fn neighbours<'a>(cx: &Context<'a>, plan: &Plan<'a>) -> Vec<Symbol<'a>> {
    let mut found = Vec::new();
    for index in index_uses(cx.module, plan.symbol, plan.domain) {
        if let Meaning::Partner(block) = index.meaning {
            found.push(block);
        }
    }
    found.extend(plan.source.leader.map(|leader| leader.block));
    for reference in cx.module.own_references(plan.symbol) {
        found.extend(paired_reader(cx, reference.node, plan.symbol));
    }
    found
}

/// The block around a reference, if it reads the instance at its own index or counts the instances.
fn paired_reader<'a>(
    cx: &Context<'a>,
    reference: Node<'a>,
    block: Symbol<'a>,
) -> Option<Symbol<'a>> {
    let reader = Symbol::declared_by(reference.top_block()?)?;
    let all = match reference.next_step() {
        Some(splat) if splat.modern_kind() == Kind::Splat => splat,
        _ => reference,
    };
    let is_paired =
        index_into(all).is_some_and(|(_, index)| is_builtin_field(index, "count", "index"));
    (is_paired || Source::of(cx.module, reader)?.leader?.block == block).then_some(reader)
}

/// The error names the block that could not be converted.
pub fn convert<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    group: &[Rc<Plan<'a>>],
) -> Result<(), (Symbol<'a>, Box<Refusal>)> {
    let members = group.iter().map(|plan| plan.symbol).collect();
    let mut edits = Edits::default();
    let mut for_eaches = Vec::new();
    let mut partners = Partners::default();
    for plan in group {
        // Being keyed alike goes both ways, so the partners of one block serve for each of them.
        if !partners.contains(&plan.symbol) {
            partners = group
                .iter()
                .filter(|other| other.is_keyed_like(cx.module, plan))
                .map(|other| other.symbol)
                .collect();
        }
        match convert_one(cx, draft, plan, &members, &partners, &mut edits) {
            Ok(code) => for_eaches.push((plan.symbol, code)),
            Err(refusal) => return Err((plan.symbol, Box::new(refusal))),
        }
    }
    edits.make(draft);
    for (symbol, code) in for_eaches {
        body::write_for_each(cx, draft, symbol, &code);
    }
    Ok(())
}

/// Plans the edits for one block, records its moves, and returns its new `for_each`.
fn convert_one<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    plan: &Rc<Plan<'a>>,
    members: &FxHashSet<Symbol<'a>>,
    partners: &Partners<'a>,
    edits: &mut Edits<'a>,
) -> Result<String, Refusal> {
    check_acyclic(cx, plan)?;
    // `tolist` finds no type in an empty list, and a map has no such conversion at all.
    if (plan.domain.is_for_each() || plan.keys.may_be_empty())
        && let Some(read) = cx
            .project
            .typed_read_of_all_instances(cx.module, plan.symbol)
    {
        return Err(retyped_instances(plan.symbol, read));
    }
    draft.requires(cx.module, &Feature::for_each_on(plan.symbol))?;
    let for_each = body::convert(cx, draft, plan, partners, edits)?;
    let mut readers = Readers {
        cx,
        draft,
        plan: Rc::clone(plan),
        members,
        partners,
        edits,
    };
    for reference in cx.references(plan.symbol)? {
        readers.rewrite(reference)?;
    }
    draft.writes(cx.module, plan.symbol);
    record_moves(cx, draft, plan)?;
    Ok(for_each)
}

/// Refuses a key that reads something which waits for the block.
fn check_acyclic<'a>(cx: &Context<'a>, plan: &Plan<'a>) -> Result<(), Refusal> {
    let key = SourceFile::expression(&plan.key);
    for (read, _) in free_variables(key.root()).filter_map(Symbol::starting_at) {
        if let Some(read) = cx.module.resolve(read)
            && cx.dependencies().leads_to(read, plan.symbol)
        {
            let reason = format!("the key reads {read}, which depends on {}", plan.symbol);
            return Err(Refusal::new(
                RefusalCode::Cycle,
                reason,
                "choose a key that does not depend on the block",
            ));
        }
    }
    Ok(())
}

fn record_moves<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    plan: &Plan<'a>,
) -> Result<(), Refusal> {
    let placement = draft.rely_on(plan.placement(cx)?);
    for place in placement.places {
        draft.cites(place);
    }
    for state in placement.sole_states {
        draft.note(format!("keys were read from attributes in {state}, which a provider may have normalised: run `tfrefit verify`"));
    }
    if plan.symbol.kind.has_state() && cx.project.settings.moves == MoveStyle::Script {
        draft.scripts_reach_all_callers(cx.module);
    }
    for (holder, from, to) in placement.moves {
        match holder {
            MoveHolder::Module(module) => draft.moves(module, from, to),
            MoveHolder::Script(deployment) => draft.moves_in(deployment, from, to),
        }
    }
    Ok(())
}
