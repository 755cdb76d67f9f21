//! In an apply, `a.b[0]` and `a.b["x"]` wait for that instance alone. Any other use of a resource waits for all of them.

use crate::analysis::Context;
use crate::analysis::repetition::is_at_most_one;
use crate::model::{Module, Repetition, Symbol, SymbolKind};
use crate::syntax::{Expr, Kind, Node};

/// Whether a block is a resource that may have more than one instance.
pub fn has_several_instances<'a>(module: &Module<'a>, block: Symbol<'_>) -> bool {
    let resource = module
        .resolve(block)
        .filter(|block| block.kind == SymbolKind::Resource);
    resource.is_some_and(|resource| match module.repetition(resource) {
        Repetition::Single => false,
        Repetition::Count(count) => !is_at_most_one(module, count),
        Repetition::ForEach(_) => true,
    })
}

/// Whether an object may wait for some code. None does for the outputs of a module that nothing calls.
pub fn is_awaited<'a>(cx: &Context<'a>, code: Node<'a>) -> bool {
    let is_in_output =
        |code: Node<'a>| Symbol::user_of(code).is_some_and(|user| user.kind == SymbolKind::Output);
    let only_gives_outputs = match Symbol::user_of(code) {
        Some(local) if local.kind == SymbolKind::Local => cx
            .module
            .own_references(local)
            .iter()
            .all(|read| is_in_output(read.node)),
        _ => is_in_output(code),
    };
    !only_gives_outputs
        || !cx.project.callers(cx.module).calls.is_empty()
        || cx.project.has_unseen_caller(cx.module)
}

/// Whether a step picks by a key that is written out.
pub fn has_literal_key(step: Node<'_>) -> bool {
    matches!(step.expr(), Expr::Index { key, .. } if matches!(key.kind(), Kind::Number | Kind::String))
}

/// The step with a literal key that continues a reference. Parentheses end the reference.
pub fn instance_step(reference: Node<'_>) -> Option<Node<'_>> {
    reference
        .parent()
        .filter(|step| step.target() == Some(reference) && has_literal_key(*step))
}

/// Whether some code, put in front of a step, would wait for one instance where by itself it waits for several.
pub fn narrows_wait<'a>(module: &Module<'a>, code: Node<'_>, step: Node<'_>) -> bool {
    has_literal_key(step)
        && Symbol::named_by(code).is_some_and(|block| has_several_instances(module, block))
}
