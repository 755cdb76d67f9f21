//! What the operations that take an argument away share.

use crate::analysis::Context;
use crate::analysis::nested_blocks::{is_meta, nesting, path_to};
use crate::analysis::reads::Reads;
use crate::change::{Refusal, RefusalCode};
use crate::model::Symbol;
use crate::syntax::Node;

/// Refuses to drop an item of a block that other code reads as an attribute, or lists in `ignore_changes`.
pub fn check_unread<'a>(cx: &Context<'a>, block: Node<'a>, name: &str) -> Result<(), Refusal> {
    let nesting = nesting(block);
    let Some((symbol, _)) = Symbol::enclosing(block) else {
        return Ok(());
    };
    if !symbol.kind.has_attributes() || is_meta(&[&nesting[..], &[name]].concat()) {
        return Ok(());
    }
    if nesting.is_empty()
        && let Some(path) = cx.module.ignored_change(symbol, name)
    {
        let reason = format!("`{name}` of {symbol} is still listed in ignore_changes");
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "make this change by hand",
        )
        .at(path, "ignored here"));
    }
    if let Some(read) = Reads::of(cx, cx.module, symbol, &path_to(&nesting), name)?
        .possible
        .first()
    {
        let reason = format!("`{name}` of {symbol} is still read");
        return Err(
            Refusal::new(RefusalCode::NotEquivalent, reason, "change that read first")
                .at(*read, "read here"),
        );
    }
    Ok(())
}
