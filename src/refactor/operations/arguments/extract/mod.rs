//! `extract`: moves arguments or nested blocks of a resource into a new resource, and imports that.

mod imports;

use crate::analysis::Context;
use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::model::{Repetition, Symbol, SymbolKind, block_name};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::unread::check_unread;
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{self, Dialect, Kind, Node, SourceFile, Span};

pub const OPERATION: Operation = Operation {
    name: "extract",
    doc: "Moves arguments or nested blocks of a resource into a new resource, and imports that.",
    target: Target::Block,
    parameters: &[
        Parameter::required("label", ParameterKind::Label),
        Parameter::required("take", ParameterKind::Text),
        Parameter::required("import_id", ParameterKind::Code),
        Parameter::optional("as", ParameterKind::Text),
        Parameter::optional("body", ParameterKind::Body),
        Parameter::optional("attributes", ParameterKind::Code),
    ],
    holes: &["_parent"],
    rewrites: Rewrites::Proved,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (parent, block) = (request.symbol()?, request.target);
    let take = request.required_text("take");
    let items: Vec<Node<'a>> = block
        .items()
        .filter(|item| block_name(*item) == take)
        .collect();
    let Some(first) = items.first() else {
        return Ok(());
    };
    let new = Symbol {
        ty: request.label.as_deref().unwrap_or_default(),
        ..parent
    };
    let rename = request.text("as");
    draft.at = first.child(0).unwrap_or(*first).location();
    check_blocks(cx, parent, new, &items, rename.is_some())?;
    check_unread(cx, block, &take)?;
    check_not_ignored(block)?;
    imports::record(
        cx,
        draft,
        parent,
        new,
        &items,
        request.code("import_id").unwrap_or_default(),
    )?;
    for attribute in request.list("attributes") {
        redirect_reads(cx, draft, parent, new, attribute.trim_matches('"'))?;
    }
    let mut lines = meta_arguments(draft, block);
    if let Some(body) = &request.body {
        lines.push(fill_parent(body, &instance_of(cx, parent)));
    }
    for item in &items {
        let gap = if is_set_apart(*item) { "\n" } else { "" };
        lines.push(format!(
            "{gap}{}",
            take_item(draft, *item, rename.as_deref())
        ));
    }
    if let Some(lifecycle) = block.blocks("lifecycle").next()
        && let Some(enabled) = lifecycle.argument("enabled")
    {
        lines.push(format!("\nlifecycle {{\n{}\n}}", draft.code(enabled)));
    }
    lines.retain(|line| !line.is_empty());
    let body = lines.join("\n");
    draft.add_after(
        last_companion(block, parent),
        &format!("resource \"{}\" \"{}\" {{\n{body}\n}}", new.ty, new.name),
    );
    draft.writes(cx.module, new);
    // New blocks go in at one point, and neighbouring items share blank lines.
    draft.reserves(block.body());
    Ok(())
}

fn check_blocks<'a>(
    cx: &Context<'a>,
    parent: Symbol<'a>,
    new: Symbol<'_>,
    items: &[Node<'a>],
    is_renamed: bool,
) -> Result<(), Refusal> {
    let by_hand = |reason: String| {
        Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            format!("write {new} by hand"),
        )
    };
    if parent.kind != SymbolKind::Resource {
        let reason = "only a resource can be split";
        return Err(Refusal::new(
            RefusalCode::InvalidResult,
            reason,
            "correct the codemod's `inside`",
        ));
    }
    if let Some(taken) = cx.module.declaration(new) {
        let remedy = "keep the setting in one of the two blocks, or rename that one";
        return Err(Refusal::new(
            RefusalCode::NameTaken,
            format!("{new} is already declared"),
            remedy,
        )
        .at(taken, "declared here"));
    }
    if let [_, other, ..] = cx.module.definitions(parent) {
        return Err(
            by_hand(format!("{parent} is defined in more than one file"))
                .at(*other, "also defined here"),
        );
    }
    if let Some(dynamic) = items.iter().find(|item| item.is_block("dynamic")) {
        let reason =
            format!("a dynamic block may yield nothing, and {new} would exist all the same");
        return Err(by_hand(reason).at(*dynamic, "dynamic"));
    }
    match items {
        [first, ..] if first.file().is_json() => {
            Err(by_hand(format!("{parent} is written in JSON")))
        }
        [_, second, ..] if !is_renamed => Err(by_hand(format!(
            "{new} has room for one `{}` block",
            second.name()
        ))
        .at(*second, "a second one")),
        _ => Ok(()),
    }
}

fn check_not_ignored(block: Node<'_>) -> Result<(), Refusal> {
    for lifecycle in block.blocks("lifecycle") {
        if let Some(ignored) = lifecycle.get("ignore_changes")
            && ignored.name() == "all"
        {
            let reason =
                "all changes to this resource are ignored, and the new one would undo them";
            return Err(
                Refusal::new(RefusalCode::NotEquivalent, reason, "split it by hand")
                    .at(ignored, "ignored here"),
            );
        }
    }
    Ok(())
}

/// Makes the reads of a computed attribute name the new resource, which now computes it.
fn redirect_reads<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    parent: Symbol<'a>,
    new: Symbol<'_>,
    attribute: &str,
) -> Result<(), Refusal> {
    for read in Reads::of(cx, cx.module, parent, &[], attribute)?.possible {
        let mut root = read.traversal_root();
        if root.kind() == Kind::SplatElement
            && let Some(splat) = root
                .ancestors()
                .find(|outer| outer.modern_kind() == Kind::Splat)
        {
            root = splat.traversal_root();
        }
        match Symbol::starting_at(root) {
            Some((symbol, reference)) if symbol == parent => {
                draft.splice_in(reference, reference.span(), &new.to_string())
            }
            _ => {
                let reason =
                    format!("`{attribute}` moves to {new}, and is still read through another name");
                return Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    format!("read it from {parent} directly"),
                )
                .at(read, "read here"));
            }
        }
    }
    Ok(())
}

/// The arguments that give the new resource the same instances and the same provider.
fn meta_arguments(draft: &Draft<'_>, block: Node<'_>) -> Vec<String> {
    let shared = block
        .arguments()
        .filter(|it| matches!(it.name(), "count" | "for_each" | "provider"));
    shared.map(|argument| draft.code(argument)).collect()
}

/// Whether a blank line parts an item from the one before it.
fn is_set_apart(item: Node<'_>) -> bool {
    let Some(previous) = item.previous_sibling() else {
        return false;
    };
    let between = &item.file().text()[previous.span().end..item.span().start];
    let mut whole_lines = between.split_inclusive('\n').skip(1);
    whole_lines.any(|line| line.ends_with('\n') && line.trim().is_empty())
}

/// The last of the blocks that follow the parent and were split from it, so that they keep their order.
fn last_companion<'a>(block: Node<'a>, parent: Symbol<'_>) -> Node<'a> {
    let mut last = block;
    for later in block.later_siblings() {
        match Symbol::declared_by(later) {
            Some(symbol) if symbol.name == parent.name && symbol.ty.starts_with(parent.ty) => {
                last = later
            }
            _ => break,
        }
    }
    last
}

fn instance_of<'a>(cx: &Context<'a>, parent: Symbol<'a>) -> String {
    match cx.module.repetition(parent) {
        Repetition::Single => parent.to_string(),
        Repetition::Count(_) => format!("{parent}[count.index]"),
        Repetition::ForEach(_) => format!("{parent}[each.key]"),
    }
}

fn fill_parent(body: &str, instance: &str) -> String {
    let parsed = SourceFile::parse("<body>", body.trim(), Dialect::Hcl);
    let mut filled = parsed.text().to_owned();
    for argument in parsed
        .root()
        .descendants()
        .rev()
        .filter(|node| node.kind() == Kind::Argument)
    {
        let value = argument.value();
        filled.replace_range(
            value.span().range(),
            &layout::substitute(value.text(), &[("_parent", instance)]),
        );
    }
    filled
}

/// Cuts an item out with its comments. A block that gets no new name gives up its braces.
fn take_item<'a>(draft: &mut Draft<'a>, item: Node<'a>, rename: Option<&str>) -> String {
    match (rename, item.name_node()) {
        (Some(rename), Some(name)) => draft.rename(name, rename),
        _ if item.kind() == Kind::Block => {
            let body = item.body().span();
            draft.splice(
                item.file(),
                Span::new(item.span().start, body.start + 1),
                "",
            );
            draft.splice(item.file(), Span::new(body.end - 1, body.end), "");
        }
        _ => {}
    }
    let code = draft.cut(item);
    if item.kind() == Kind::Block && rename.is_none() {
        without_gap_after_comments(&code)
    } else {
        code
    }
}

/// The line that opened the block is empty now, and would part the comments above it from their code.
fn without_gap_after_comments(code: &str) -> String {
    let first = syntax::lex(code, Dialect::Hcl)
        .find(|token| !token.is_trivia())
        .map_or(0, |token| token.start);
    let comments = code[..first].lines().filter(|line| !line.trim().is_empty());
    comments
        .map(|line| format!("{}\n", line.trim_end()))
        .collect::<String>()
        + &code[first..]
}
