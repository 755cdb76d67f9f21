//! `inline`: replaces a data source by expressions for its attributes, in place or through a local.

use crate::analysis::Context;
use crate::analysis::reads::{Read, Reads};
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::model::{self, Reference, Repetition, Role, Symbol, SymbolKind, Usage};
use crate::refactor::{Operation, Request, Target};
use crate::syntax::{self, Kind, Node, SourceFile, Span};

pub const OPERATION: Operation = Operation {
    name: "inline",
    target: Target::Block,
    required: &[],
    optional: &["*"],
    holes: &[],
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
    draft.writes(cx.module, symbol);
    if references.is_empty() {
        draft.remove(block);
        return Ok(());
    }
    let is_read = |name: &str| {
        reads
            .iter()
            .any(|read| read.node.step_name().is_some_and(|it| it == name))
    };
    let given: Vec<_> = request
        .arguments
        .iter()
        .filter(|argument| is_read(&argument.name))
        .collect();
    let value = match given[..] {
        [only] => only.code.clone(),
        _ => {
            let entries = given
                .iter()
                .map(|it| format!("{} = {}\n", it.name, it.code.trim_end()));
            format!("{{\n{}}}", entries.collect::<String>())
        }
    };
    if let ([reference], [read]) = (&references[..], &reads[..])
        && read.node.target() == Some(reference.node)
        && fits_in_place(cx, &value, block, read.node)
    {
        draft.replace(read.node, &value);
        draft.remove(block);
        return Ok(());
    }
    if let Some(binder) = references
        .iter()
        .find_map(|it| model::lookup("local", it.node))
    {
        let reason = "the fix writes `local`, which a loop variable hides here";
        return Err(
            Refusal::new(RefusalCode::NameTaken, reason, "rename it").at(binder.name, "bound here")
        );
    }
    let local = local_name(
        cx,
        symbol,
        given.first().map_or("value", |argument| &argument.name),
    );
    draft.writes(cx.module, Symbol::untyped(SymbolKind::Local, &local));
    if given.len() == 1 {
        reads.iter().for_each(|read| drop_step(draft, read.node));
    }
    references
        .iter()
        .for_each(|it| draft.splice_in(it.node, it.node.span(), &format!("local.{local}")));
    let value = repeated(draft, &value, cx.module.repetition(symbol));
    let comments = stray_comments(block, &value);
    draft.splice(
        block.file(),
        block.span(),
        format!("locals {{\n{comments}{local} = {}\n}}", value.trim_end()),
    );
    Ok(())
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
    let refuse = |reason: String, node, label| {
        Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "remove that first, or make the change by hand",
        )
        .at(node, label))
    };
    if let Some(other) = cx
        .module
        .definitions(symbol)
        .iter()
        .find(|other| **other != block)
    {
        return refuse(
            format!("{symbol} is defined in more than one file"),
            *other,
            "also defined here",
        );
    }
    if block.file().is_json() || block.top_block() != Some(block) {
        return refuse(
            format!("a local cannot take the place of {symbol} here"),
            block,
            "in JSON or a check",
        );
    }
    match block
        .items()
        .find(|item| matches!(item.name(), "depends_on" | "provider" | "lifecycle"))
    {
        Some(item) => refuse(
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
    let parsed = SourceFile::expression(value);
    let is_captured =
        model::free_variables(parsed.root()).any(|it| model::lookup(it.name(), read).is_some());
    !value.contains('\n')
        && !is_captured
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
    let is_taken = |name: &str| {
        cx.module
            .declaration(Symbol::untyped(SymbolKind::Local, name))
            .is_some()
            || cx.module.unreadable_mention(name).is_some()
    };
    layout::fresh_name(
        [symbol.name, &format!("{}_{attribute}", symbol.name)],
        is_taken,
    )
}

/// The local holds the attribute itself, so the step that picked it goes, and a splat that has no other.
fn drop_step<'a>(draft: &mut Draft<'a>, step: Node<'a>) {
    let Some(target) = step.target() else { return };
    let splat = step
        .parent()
        .filter(|it| target.kind() == Kind::SplatElement && it.child(1) == Some(step));
    // A splat also wraps a lone value in a list, and only a counted block is sure to be one already.
    let source = splat.and_then(Node::target).filter(|source| {
        Symbol::named_by(*source).is_some() && source.next_step() == splat
            || source.name() == "values"
    });
    draft.splice(
        step.file(),
        Span::new(source.unwrap_or(target).span().end, step.span().end),
        "",
    );
}

/// The value for every instance: a tuple for `count`, and an object for `for_each`.
fn repeated(draft: &Draft<'_>, value: &str, repetition: Repetition<'_>) -> String {
    let parsed = SourceFile::expression(value);
    let is_variable = |node: &Node<'_>| {
        node.kind() == Kind::Variable || node.parent().is_some_and(|it| it.as_loop().is_some())
    };
    let is_taken = |name: &str| {
        parsed
            .root()
            .descendants()
            .filter(is_variable)
            .any(|node| node.name() == name)
    };
    let fresh = |wishes: [&str; 2]| layout::fresh_name(wishes, is_taken);
    let (index, key, item) = (
        fresh(["index", "i"]),
        fresh(["key", "k"]),
        fresh(["value", "v"]),
    );
    let body = layout::rewrite(value, |node| {
        let root = node
            .target()
            .filter(|root| root.kind() == Kind::Variable && model::binder_of(*root).is_none())?;
        match (root.name(), &*node.step_name()?) {
            ("count", "index") => Some(index.clone()),
            ("each", "key") => Some(key.clone()),
            ("each", "value") => Some(item.clone()),
            _ => None,
        }
    });
    let gap = if body.contains('\n') { "\n" } else { "" };
    match repetition {
        Repetition::Single => body,
        Repetition::Count(count) => {
            format!(
                "[{gap}for {index} in range({}) : {body}{gap}]",
                draft.code(count.bare())
            )
        }
        Repetition::ForEach(all) => {
            format!(
                "{{{gap}for {key}, {item} in {} : {key} => {body}{gap}}}",
                draft.code(all.bare())
            )
        }
    }
}

/// The block's comments that the new value does not carry, each on a line.
fn stray_comments(block: Node<'_>, value: &str) -> String {
    let mut carried: Vec<&str> = syntax::comments(value)
        .map(|comment| comment.text)
        .collect();
    let is_stray = |text: &&str| {
        carried
            .iter()
            .position(|it| it == text)
            .map(|at| carried.remove(at))
            .is_none()
    };
    syntax::comments(block.text())
        .map(|it| it.text)
        .filter(is_stray)
        .map(|text| format!("{text}\n"))
        .collect()
}
