//! What the operations that take an argument away share.

use crate::analysis::Context;
use crate::analysis::reads::Reads;
use crate::change::{Refusal, RefusalCode};
use crate::model::Symbol;

/// Refuses to drop an argument that other code reads as an attribute, or lists in `ignore_changes`.
pub fn check_unread<'a>(cx: &Context<'a>, symbol: Symbol<'a>, name: &str) -> Result<(), Refusal> {
    if !symbol.kind.has_attributes() {
        return Ok(());
    }
    if let Some(path) = cx.module.ignored_change(symbol, name) {
        let reason = format!("`{name}` of {symbol} is still listed in ignore_changes");
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "make this change by hand",
        )
        .at(path, "ignored here"));
    }
    if let Some(read) = Reads::of(cx, cx.module, symbol, &[], name)?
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
