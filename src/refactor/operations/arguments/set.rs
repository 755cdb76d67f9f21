//! `set`: adds or overwrites an argument of a block, or an entry of an object literal.

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{self, block_name, decides_addresses};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{self, Kind, Node, SourceFile};

pub const OPERATION: Operation = Operation {
    name: "set",
    doc: "Adds or overwrites an argument of a block, or an entry of an object literal.",
    target: Target::Block,
    parameters: &[
        Parameter::required("key", ParameterKind::Text),
        Parameter::required("value", ParameterKind::Code),
        Parameter::optional("in", ParameterKind::Code),
    ],
    holes: &[],
    rewrites: Rewrites::Values,
    run,
};

fn run<'a>(
    _: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let key = request.required_text("key");
    let value = request.code("value").unwrap_or_default();
    match request.argument("in") {
        Some(holder) => set_entry(draft, holder.capture.unwrap_or(request.target), &key, value),
        None => set_argument(draft, request.target, &key, value),
    }
}

fn set_entry<'a>(
    draft: &mut Draft<'a>,
    holder: Node<'a>,
    key: &str,
    value: &str,
) -> Result<(), Refusal> {
    let object = holder.unwrapped();
    if object.kind() != Kind::Object {
        let reason = format!("`{key}` can be set only in an object that is written out");
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "wrap the expression in merge()",
        )
        .at(holder, "not an object literal"));
    }
    match object.entry(key) {
        Some(entry) => overwrite(draft, entry.value(), value),
        None => draft.add_argument(object, key, value),
    }
    Ok(())
}

fn set_argument<'a>(
    draft: &mut Draft<'a>,
    block: Node<'a>,
    key: &str,
    value: &str,
) -> Result<(), Refusal> {
    let mistake =
        |reason: String| Refusal::new(RefusalCode::InvalidResult, reason, "correct the codemod");
    if block.kind() != Kind::Block || !syntax::is_identifier(key) {
        return Err(mistake(format!("`{key}` cannot be an argument here")));
    }
    let old = block.get(key);
    if old.is_some_and(|old| is_same(old, value)) {
        return Ok(());
    }
    if decides_addresses(block, key)
        && (old.is_none() || !matches!(key, "count" | "for_each" | "enabled"))
    {
        return Err(mistake(format!(
            "setting `{key}` would change addresses without moving the state"
        )));
    }
    if let Some(nested) = block
        .items()
        .find(|item| item.kind() == Kind::Block && block_name(*item) == key)
    {
        return Err(mistake(format!("`{key}` is a block here")).at(nested, "already set"));
    }
    match old {
        Some(old) => overwrite(draft, old, value),
        // An override holds only what differs. The block that it overrides gets the argument.
        None if model::is_override(block.file().path()) && block.top_block() == Some(block) => {}
        None => draft.add_argument(block, key, value),
    }
    Ok(())
}

fn is_same(old: Node<'_>, value: &str) -> bool {
    old.same_code(SourceFile::expression(value).root())
}

fn overwrite<'a>(draft: &mut Draft<'a>, old: Node<'a>, value: &str) {
    if !is_same(old, value) && !draft.is_replaced(old) {
        draft.replace(old, value);
    }
}
