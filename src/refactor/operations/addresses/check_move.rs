//! `check_move`: reports what is wrong with a `moved` block. It never edits, since moves are history.

use crate::analysis::Context;
use crate::change::{Draft, MoveFaultKind, Refusal, RefusalCode};
use crate::refactor::memo::FaultyMove;
use crate::refactor::{Operation, Request, Rewrites, Target};

pub const OPERATION: Operation = Operation {
    name: "check_move",
    doc: "Reports what is wrong with a `moved` block.",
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
    let block = request.target;
    let Some(FaultyMove { fault, other }) = request.memo.move_fault(cx, block) else {
        return Ok(());
    };
    // A folder of nothing but moves holds snippets, to be copied into the module that they are about.
    if fault.kind == MoveFaultKind::TargetUndeclared && cx.module.declarations().next().is_none() {
        return Ok(());
    }
    let (side, reason, remedy) = match fault.kind {
        MoveFaultKind::Cycle => (
            "from",
            "a plan fails with \"Cyclic dependency in move statements\"",
            "delete the move that every state has already applied",
        ),
        MoveFaultKind::TwoTargets => (
            "to",
            "a plan fails with \"Ambiguous move statements\"",
            "keep the move that says where the object went, and delete the other",
        ),
        MoveFaultKind::TwoSources => (
            "from",
            "a plan fails with \"Ambiguous move statements\"",
            "if these are successive names of one object, chain the moves; otherwise give each its own target",
        ),
        MoveFaultKind::SourceDeclared => (
            "from",
            "a plan fails with \"Moved object still exists\"",
            "delete or rename the old declaration; or delete the move, if both objects are wanted",
        ),
        MoveFaultKind::TargetUndeclared => (
            "to",
            "a state that still holds the source loses its object",
            "correct `to`; or delete the move, if the object is meant to go",
        ),
        MoveFaultKind::WrongType => (
            "to",
            "the plan of a state that still holds the source fails",
            "delete the move, so that the object is replaced; or use a removed block and an import block",
        ),
        MoveFaultKind::WrongKeyKind => (
            "to",
            "a state that still holds the source loses its object",
            "give `to` a key of the kind that its block has",
        ),
    };
    draft.at = block.get(side).unwrap_or(block).location();
    draft.message = Some(fault.message.clone());
    let code = if fault.kind == MoveFaultKind::Cycle {
        RefusalCode::Cycle
    } else {
        RefusalCode::NeedsDecision
    };
    let refusal = Refusal::new(code, reason, remedy);
    Err(match other {
        Some(other) => refusal.at(*other, "the other move"),
        None => refusal,
    })
}
