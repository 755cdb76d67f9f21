//! The tests that plan only a part of a module, where it matters which call a block is in.

use super::Transfer;
use crate::change::{Refusal, RefusalCode};

/// Refuses if a run targets the call, or expects a failure that holds it back, and the blocks have no part in that yet.
pub(super) fn check(Transfer { cx, blocks, to }: &Transfer<'_, '_>) -> Result<(), Refusal> {
    let Some(call) = cx.module.resolve(to.call) else {
        return Ok(());
    };
    let graph = cx.dependencies();
    for run in cx.project.runs_of(cx.module) {
        let targets = run.targets();
        let is_targeted = |block| targets.iter().any(|target| graph.leads_to(*target, block));
        let failing = if run.has_assertions() {
            run.expected_failures()
        } else {
            Vec::new()
        };
        let is_held_back = |block| failing.iter().any(|failed| graph.leads_to(block, *failed));
        let mut moved = blocks.symbols().filter(|block| block.kind.has_attributes());
        if moved.any(|block| {
            is_targeted(call) && !is_targeted(block) || is_held_back(call) && !is_held_back(block)
        }) {
            let reason = format!(
                "a test plans only a part of the module, and would treat the blocks as it treats {call}"
            );
            let refusal = Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "move them by hand, with that test",
            );
            return Err(refusal.at(run.block, "this run"));
        }
    }
    Ok(())
}
