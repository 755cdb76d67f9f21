//! `inline`: replaces a data source by expressions for its attributes, in place or through a local.

use std::collections::BTreeSet;

use crate::analysis::reads::{Read, Reads};
use crate::analysis::{Context, Sensitivity};
use crate::change::{Draft, Refusal, RefusalCode, layout, names};
use crate::model::{
    Reference, Repetition, Role, Symbol, SymbolKind, Usage, free_variables, is_builtin_field,
};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::unread::{check_mocks_hold, check_not_mocked};
use crate::refactor::{Argument, Operation, Request, Rewrites, Target};
use crate::syntax::{self, Kind, Node, SourceFile};

pub const OPERATION: Operation = Operation {
    name: "inline",
    doc: "Replaces a data source by an expression for each attribute that is read.",
    target: Target::Block,
    parameters: &[Parameter::optional("ATTRIBUTE", ParameterKind::AnyName)],
    holes: &[],
    rewrites: Rewrites::Values,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (symbol, block) = (request.symbol()?, request.target);
    check_block(cx, symbol, block)?;
    let references = value_references(cx, symbol)?;
    let reads = attribute_reads(cx, symbol, request)?;
    check_mocks_hold(cx, &[symbol])?;
    for name in reads.iter().filter_map(|read| read.node.step_name()) {
        check_not_mocked(cx, symbol, &name)?;
    }
    draft.writes(cx.module, symbol);
    if references.is_empty() {
        draft.remove(block);
        return Ok(());
    }
    let read_names: Vec<_> = reads
        .iter()
        .filter_map(|read| read.node.step_name())
        .collect();
    let given: Vec<_> = request
        .arguments
        .iter()
        .filter(|argument| read_names.contains(&argument.name.as_str().into()))
        .collect();
    let value = value_of(&given);
    check_reads_no_built_file(cx, symbol, block, &value)?;
    if let ([reference], [read]) = (&references[..], &reads[..])
        && read.node.target() == Some(reference.node)
        && fits_in_place(cx, &value, block, read.node)
    {
        draft.replace(read.node, &value);
        draft.remove(block);
        return Ok(());
    }
    for reference in &references {
        names::check_name("local", reference.node)?;
    }
    let local = local_name(
        cx,
        symbol,
        given.first().map_or("value", |argument| &argument.name),
    );
    draft.writes(cx.module, Symbol::untyped(SymbolKind::Local, &local));
    if given.len() == 1 {
        for read in &reads {
            drop_step(draft, read.node, cx.module.repeater(symbol).is_some());
        }
    }
    for Reference { node, .. } in references {
        draft.splice_in(node, node.span(), &format!("local.{local}"));
    }
    let value = repeated(draft, &value, cx.module.repetition(symbol));
    let comments = stray_comments(block, &value);
    draft.splice(
        block.file(),
        block.span(),
        format!("locals {{\n{comments}{local} = {}\n}}", value.trim_end()),
    );
    Ok(())
}

/// The code for the only attribute that is read, or else an object of them all.
fn value_of(attributes: &[&Argument<'_>]) -> String {
    if let [only] = attributes {
        return only.code.clone();
    }
    let mut entries = String::new();
    for attribute in attributes {
        entries += &format!("{} = {}\n", attribute.name, attribute.code.trim_end());
    }
    format!("{{\n{entries}}}")
}

/// A data source waits for a resource that it names, and a function does not.
fn check_reads_no_built_file<'a>(
    cx: &Context<'a>,
    symbol: Symbol<'a>,
    block: Node<'a>,
    value: &str,
) -> Result<(), Refusal> {
    let code = SourceFile::expression(value);
    let mut calls = code
        .root()
        .descendants()
        .filter(|node| node.kind() == Kind::Call);
    let reads_from_resource = |call: Node<'_>| {
        let mut used =
            free_variables(call.child(1).unwrap_or(call)).filter_map(Symbol::starting_at);
        call.name().contains("file")
            && used.any(|(used, _)| {
                used.kind == SymbolKind::Resource && cx.module.declaration(used).is_some()
            })
    };
    if calls.any(reads_from_resource) {
        return obstacle(
            format!(
                "{symbol} waits for the resource that makes its file, and a function would not"
            ),
            block,
            "waits",
        );
    }
    Ok(())
}

fn obstacle(reason: String, node: Node<'_>, label: &str) -> Result<(), Refusal> {
    Err(Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "remove that first, or make the change by hand",
    )
    .at(node, label))
}

fn check_block<'a>(cx: &Context<'a>, symbol: Symbol<'a>, block: Node<'a>) -> Result<(), Refusal> {
    if symbol.kind != SymbolKind::Data {
        let reason = "only a data source can be inlined";
        return Err(Refusal::new(
            RefusalCode::InvalidResult,
            reason,
            "correct the codemod's `inside`",
        ));
    }
    if let Some(other) = cx
        .module
        .definitions(symbol)
        .iter()
        .find(|other| **other != block)
    {
        return obstacle(
            format!("{symbol} is defined in more than one file"),
            *other,
            "also defined here",
        );
    }
    if block.file().is_json() || block.top_block() != Some(block) {
        return obstacle(
            format!("a local cannot take the place of {symbol} here"),
            block,
            "in JSON or a check",
        );
    }
    if let Repetition::Count(count) = cx.module.repetition(symbol)
        && cx.sensitivity(count) == Sensitivity::Sensitive
    {
        return obstacle(
            format!("the count of {symbol} is sensitive, and would make its values so"),
            count,
            "sensitive",
        );
    }
    match block
        .items()
        .find(|item| matches!(item.name(), "depends_on" | "provider" | "lifecycle"))
    {
        Some(item) => obstacle(
            format!("an expression cannot have `{}`", item.name()),
            item,
            "set here",
        ),
        None => Ok(()),
    }
}

fn value_references<'a>(
    cx: &Context<'a>,
    symbol: Symbol<'a>,
) -> Result<Vec<Reference<'a>>, Refusal> {
    let mut references = cx.references(symbol)?;
    references.retain(|reference| reference.usage != Usage::History);
    let Some(other) = references
        .iter()
        .find(|reference| reference.usage != Usage::Value)
    else {
        return Ok(references);
    };
    let reason = format!("{symbol} is named where an expression cannot stand");
    Err(Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "remove that reference first",
    )
    .at(other.node, "named here"))
}

/// Every read of an attribute, provided that the rule gives an expression for each.
fn attribute_reads<'a>(
    cx: &Context<'a>,
    symbol: Symbol<'a>,
    request: &Request<'_, 'a>,
) -> Result<Vec<Read<'a>>, Refusal> {
    // No attribute has an empty name, so all of them count as others.
    let reads = Reads::of(cx, cx.module, symbol, &[], "")?;
    if let Some(whole) = reads
        .escapes
        .first()
        .map(|escape| escape.at)
        .or(reads.detours.first().copied())
    {
        let reason = format!("the whole object {symbol} is read");
        return Err(Refusal::new(
            RefusalCode::ValueEscapes,
            reason,
            "read its attributes one by one there",
        )
        .at(whole, "read whole"));
    }
    for read in &reads.of_others {
        if read
            .node
            .step_name()
            .is_none_or(|name| request.argument(&name).is_none())
        {
            let reason = format!(
                "`{}` of {symbol} is still read, and has no replacement",
                read.name.text().trim_matches('"')
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "rewrite that read first",
            )
            .at(read.node, "read here"));
        }
    }
    Ok(reads.of_others)
}

/// Whether the expression is short enough to stand at its only read, and means the same there.
fn fits_in_place(cx: &Context<'_>, value: &str, block: Node<'_>, read: Node<'_>) -> bool {
    !value.contains('\n')
        && names::check_code(value, read).is_ok()
        && read
            .enclosing(Kind::Argument)
            .is_none_or(|argument| argument.name() != "condition")
        && syntax::comments(block.text()).next().is_none()
        && !block.file().text()[..block.span().start]
            .lines()
            .next_back()
            .is_some_and(is_comment_line)
        && cx.project.sources.role(read.file().path()) == Role::Configuration
}

fn is_comment_line(line: &str) -> bool {
    line.trim_start().starts_with(['#', '/']) || line.trim_end().ends_with("*/")
}

fn local_name<'a>(cx: &Context<'a>, symbol: Symbol<'a>, attribute: &str) -> String {
    let wishes = [symbol.name, &format!("{}_{attribute}", symbol.name)];
    let mut taken = BTreeSet::new();
    for local in cx.module.blocks("locals").flat_map(Node::arguments) {
        taken.insert(local.name().to_owned());
    }
    for wish in wishes {
        if cx.module.unreadable_mention(wish).is_some() {
            taken.insert(wish.to_owned());
        }
    }
    names::first_free(&wishes, &taken)
}

/// The local holds the attribute itself, so the step that picked it goes, and a splat that has no other.
fn drop_step<'a>(draft: &mut Draft<'a>, step: Node<'a>, is_repeated: bool) {
    // A splat also wraps a lone value in a list, and only a counted block is sure to be one already.
    if let Some(splat) = step.parent()
        && splat.splat_attribute() == Some(step)
        && let source = splat.splat_source()
        && (is_repeated && Symbol::named_by(source).is_some() || source.name() == "values")
    {
        draft.remove_step(splat);
    } else {
        draft.remove_step(step);
    }
}

/// The value for every instance: a tuple for `count`, and an object for `for_each`.
fn repeated(draft: &Draft<'_>, value: &str, repetition: Repetition<'_>) -> String {
    let taken = names::used_in(SourceFile::expression(value).root());
    let [index, key, item] = [["index", "i"], ["key", "k"], ["value", "v"]]
        .map(|wishes| names::first_free(&wishes, &taken));
    let variables = [
        ("count", "index", &index),
        ("each", "key", &key),
        ("each", "value", &item),
    ];
    let body = layout::rewrite(value, |node| {
        let (.., name) = variables
            .iter()
            .find(|(object, field, _)| is_builtin_field(node, object, field))?;
        Some((*name).clone())
    });
    let gap = if body.contains('\n') { "\n" } else { "" };
    match repetition {
        Repetition::Single => body,
        Repetition::Count(count) => {
            format!(
                "[{gap}for {index} in range({}) : {body}{gap}]",
                draft.code(count.unwrapped())
            )
        }
        Repetition::ForEach(all) => {
            format!(
                "{{{gap}for {key}, {item} in {} : {key} => {body}{gap}}}",
                draft.code(all.unwrapped())
            )
        }
    }
}

/// The block's comments that the new value does not carry, each on a line.
fn stray_comments(block: Node<'_>, value: &str) -> String {
    let mut carried: Vec<&str> = syntax::comments(value)
        .map(|comment| comment.text)
        .collect();
    let mut lines = String::new();
    for comment in syntax::comments(block.text()) {
        match carried.iter().position(|text| *text == comment.text) {
            Some(position) => {
                carried.remove(position);
            }
            None => lines.extend([comment.text, "\n"]),
        }
    }
    lines
}
