//! Where one attribute of a resource or a data source is read.

use super::context::Context;
use crate::change::{Refusal, RefusalCode};
use crate::model::{Repetition, Symbol, SymbolKind};
use crate::syntax::{Expr, Kind, Node};

/// Refuses to drop an argument that other code reads as an attribute, or lists in `ignore_changes`.
pub fn check_unread<'a>(cx: &Context<'a>, symbol: Symbol<'a>, name: &str) -> Result<(), Refusal> {
    if !matches!(symbol.kind, SymbolKind::Resource | SymbolKind::Data | SymbolKind::Ephemeral) {
        return Ok(());
    }
    let is_repeated = !matches!(cx.module.repetition(symbol), Repetition::Single);
    let outside = cx.references(symbol)?.into_iter().filter_map(|it| attribute_step(it.node, is_repeated));
    let own = cx.module.definitions(symbol).iter().flat_map(|block| block.descendants());
    let inside = own.filter(|node| node.kind() == Kind::Variable).filter_map(|root| match root.name() {
        "self" => root.next_step(),
        _ => root.enclosing(Kind::Argument).filter(|it| it.name() == "ignore_changes").map(|_| root),
    });
    let is_read = |step: &Node<'_>| step.step_name().map_or(step.name() == name, |own| own == name);
    outside.chain(inside).find(is_read).map_or(Ok(()), |read| {
        let reason = format!("`{name}` of {symbol} is still read");
        Err(Refusal::new(RefusalCode::NotEquivalent, reason, "change that read first").at(read, "read here"))
    })
}

/// The step that picks an attribute from a block's name, past an instance key or a splat.
fn attribute_step(block: Node<'_>, is_repeated: bool) -> Option<Node<'_>> {
    let step = block.next_step()?;
    match step.expr() {
        Expr::Splat { each, .. } => each.traversal_root().next_step(),
        _ if is_repeated => step.next_step(),
        _ => Some(step),
    }
}
