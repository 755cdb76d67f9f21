//! `add_moves`: writes the `moved` blocks that a change by hand left out, and warns where objects would be
//! lost and no move is certain. It does nothing without the base that `--base` names.

use std::collections::BTreeSet;

use crate::analysis::comparison::successors::{Warning, WarningKind};
use crate::analysis::{Context, Proven};
use crate::change::{Draft, Refusal, RefusalCode, and_list};
use crate::model::{Address, InstanceKey, Move, Step, Symbol, path};
use crate::refactor::{Operation, Request, Rewrites, Target};

pub const OPERATION: Operation = Operation {
    name: "add_moves",
    doc: "Writes the `moved` blocks that a change by hand left out. It needs `--base`.",
    target: Target::Block,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::State,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (symbol, block) = (request.symbol()?, request.target);
    let Some(missing) = cx
        .missing_moves
        .and_then(|all| all.of_block(cx.module, symbol))
    else {
        return Ok(());
    };
    if cx.module.declaration(symbol) != Some(block) {
        return Ok(());
    }
    // A move that is written and has no effect is a fault of its own.
    let written = Vec::from_iter(
        cx.module
            .blocks("moved")
            .filter_map(Move::from_block)
            .map(|own| (own.from, own.to)),
    );
    if missing
        .moves
        .iter()
        .any(|own| own.rules_out(|own| written.contains(own)))
    {
        return Ok(());
    }
    draft.at = block.heading();
    let mut changes = Vec::new();
    if !missing.moves.is_empty() {
        changes.push(write_moves(cx, draft, symbol, &missing.moves));
    }
    changes.extend(describe(&missing.warnings));
    draft.message = Some(changes.join("; "));

    let is_about_keys = missing
        .warnings
        .iter()
        .all(|warning| warning.old.without_keys() == warning.new.without_keys());
    if missing.moves.is_empty()
        && is_about_keys
        && let Some(repeater) = cx.module.repeater(symbol)
    {
        draft.at = repeater.parent().unwrap_or(repeater).location();
    }
    match &missing.warnings[..] {
        [first, ..] if missing.moves.is_empty() => Err(refusal(first)),
        warnings => {
            for warning in warnings {
                draft.note(refusal(warning).reason);
            }
            Ok(())
        }
    }
}

/// Gives the words for what the change did.
fn write_moves<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    block: Symbol<'a>,
    moves: &[Proven<(Address, Address)>],
) -> String {
    let (mut sources, mut targets) = (BTreeSet::new(), BTreeSet::new());
    draft.writes(cx.module, block);
    for proven in moves {
        let (from, to) = draft.rely_on(proven.clone());
        if from.last_key().or(to.last_key()).is_some() {
            for origin in proven.marks().origins() {
                draft.cites(&origin.place);
            }
        }
        // Another finding may need the same implied move, and must then wait for this one.
        if from.without_keys() == to.without_keys()
            && let Some(own) = from.0[0].symbol()
        {
            draft.writes(cx.module, own);
        }
        sources.insert(from.without_keys());
        targets.insert(to.without_keys());
        draft.moves(cx.module, from, to);
    }
    let change = if sources == targets {
        format!("instances of {} got new keys", and_list(targets))
    } else {
        format!("{} became {}", and_list(sources), and_list(targets))
    };
    would_destroy(&change)
}

fn describe(warnings: &[Warning]) -> Vec<String> {
    let mut gone = BTreeSet::new();
    let mut sentences = Vec::new();
    for Warning { old, new, kind, .. } in warnings {
        match kind {
            WarningKind::MayBeRenamed => _ = gone.insert(old.without_keys()),
            WarningKind::NewKeys | WarningKind::Conflict if old.without_keys() == new.without_keys() => {
                sentences.push(would_destroy(&format!("instances of {} got new keys", old.without_keys())));
            }
            WarningKind::NewKeys | WarningKind::Conflict => _ = gone.insert(old.without_keys()),
            WarningKind::Misplaced(landing) if landing == old => sentences.push(format!("the arguments of {old} are now those of {new}")),
            WarningKind::Misplaced(landing) => sentences.push(format!("{old} is moved to {landing}, but has the arguments of {new}")),
            WarningKind::OtherRoot(root) => sentences.push(format!("{old} left the module in {} for another root, so the plan will destroy what is deployed", path::display(root))),
        }
    }
    if !gone.is_empty() {
        sentences.insert(0, would_destroy(&format!("{} went away", and_list(gone))));
    }
    sentences
}

fn would_destroy(change: &str) -> String {
    format!("{change} with no moved block, so the plan will destroy what is deployed")
}

fn refusal(Warning { old, new, kind, .. }: &Warning) -> Refusal {
    let (old_block, new_block) = (old.without_keys(), new.without_keys());
    let (reason, remedy) = match kind {
        WarningKind::MayBeRenamed if old.0.len() != new.0.len() || old.0.last().map(Step::is_module) != new.0.last().map(Step::is_module) => (
            format!("{new_block} may take the place of {old_block}, in another module"),
            "if it was moved there, write a moved block from the old address to the new".to_owned(),
        ),
        WarningKind::MayBeRenamed if matches!(old.last_key(), Some(InstanceKey::Index(_))) => (
            format!("{new_block} may be a new name for {old_block}, but the code does not settle that"),
            "if this is a rename, write a moved block for each instance that stays: one for the whole block keeps every index".to_owned(),
        ),
        WarningKind::MayBeRenamed => (
            format!("{new_block} may be a new name for {old_block}, but the code does not settle that"),
            "if this is a rename, write a moved block from the old address to the new".to_owned(),
        ),
        WarningKind::NewKeys => (
            "the files do not tell for certain which new instance each old one becomes".to_owned(),
            format!("write a moved block for each instance of {old_block} in the state"),
        ),
        WarningKind::Conflict => (
            format!("{old} is {new} in one deployment, but a moved block would not hold in all, or would clash with an earlier one"),
            "move each state on its own, with `terraform state mv`".to_owned(),
        ),
        WarningKind::Misplaced(landing) => (
            "the plan will change or replace the object, to make it the other instance".to_owned(),
            match new.last_key() {
                _ if landing != old => format!("move it to {new}, unless the state is in another order"),
                Some(InstanceKey::Index(_)) => "give the instances keys, in their deployed order: tfrefit fix --base REF --only count-to-for-each".to_owned(),
                _ => format!("give {old} its arguments back, or rename it to a new name with a moved block"),
            },
        ),
        WarningKind::OtherRoot(root) => (
            format!("{new_block} would be created anew, since no moved block can reach into another state"),
            format!("write a removed block with `destroy = false` in {}, and an import block here", path::display(root)),
        ),
    };
    Refusal::new(RefusalCode::NeedsDecision, reason, remedy)
}
