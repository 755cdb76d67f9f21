//! Refuses to drop or to change what other code still reads.

use crate::analysis::nested_blocks::{is_meta, nesting, path_to};
use crate::analysis::reads::Reads;
use crate::analysis::{Context, mocks, templates};
use crate::change::{Refusal, RefusalCode};
use crate::model::Symbol;
use crate::syntax::{Kind, Node, SourceFile};

/// Refuses to drop an item of a block that other code reads as an attribute, or lists in `ignore_changes`.
pub fn check_unread<'a>(cx: &Context<'a>, block: Node<'a>, name: &str) -> Result<(), Refusal> {
    let nesting = nesting(block);
    let Some((symbol, _)) = Symbol::enclosing(block) else {
        return Ok(());
    };
    if !symbol.kind.has_attributes() || is_meta(&[&nesting[..], &[name]].concat()) {
        return Ok(());
    }
    check_not_mocked(cx, symbol, name)?;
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

/// Refuses to edit a template that other code reads without rendering it.
pub fn check_only_rendered(cx: &Context<'_>, template: &SourceFile) -> Result<(), Refusal> {
    let Some(call) = templates::raw_reader(cx, template) else {
        return Ok(());
    };
    let reason = format!(
        "{} is also read as it is, and that value would change",
        template.path()
    );
    Err(Refusal::new(
        RefusalCode::NeedsDecision,
        reason,
        "give each use a file of its own",
    )
    .at(call, "read here"))
}

/// Refuses to take a provider's last blocks from a module that does not require it, while a test mocks it.
pub fn check_mocks_hold<'a>(cx: &Context<'a>, leaving: &[Symbol<'a>]) -> Result<(), Refusal> {
    let Some(mock) = mocks::left_without_provider(cx.project, cx.module, leaving) else {
        return Ok(());
    };
    let provider = mock.label(0).unwrap_or_default();
    let reason = format!(
        "this module would no longer use the provider {provider}, so a test's mock of it would not hold"
    );
    let remedy = format!("add {provider} to required_providers, and run again");
    Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(mock, "mocked here"))
}

/// Refuses to rename or drop an attribute to which a test gives a value.
pub fn check_not_mocked<'a>(
    cx: &Context<'a>,
    block: Symbol<'a>,
    attribute: &str,
) -> Result<(), Refusal> {
    let mut code = mocks::values_for(cx.project, cx.module, block)
        .into_iter()
        .flat_map(Node::descendants);
    let Some(entry) =
        code.find(|node| node.kind() == Kind::Entry && node.key().as_deref() == Some(attribute))
    else {
        return Ok(());
    };
    let reason = format!("a test gives `{attribute}` of {block} a value");
    Err(
        Refusal::new(RefusalCode::NotEquivalent, reason, "change that test first")
            .at(entry, "mocked here"),
    )
}

/// The refusal for a change that would give the instances of a call, taken as one value, another type.
pub fn retyped_instances(call: Symbol<'_>, read: Node<'_>) -> Refusal {
    let reason = format!(
        "the types of its outputs decide the type of all the instances of {call}, and that would change"
    );
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "read the instances one by one there",
    )
    .at(read, "read whole")
}
