//! `block_to_argument`: turns nested blocks into an argument that holds an object, or a list of them.

use crate::analysis::Context;
use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::model::{Binder, Symbol, block_name, decides_addresses};
use crate::refactor::unread::check_unread;
use crate::refactor::{Operation, Request, Target};
use crate::syntax::{self, Dialect, Kind, Node, SourceFile, Span, TokenKind};

pub const OPERATION: Operation = Operation {
    name: "block_to_argument",
    target: Target::Block,
    required: &["name"],
    optional: &["list"],
    holes: &[],
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (holder, name) = (request.target, request.text("name")?.unwrap_or_default());
    let is_named = |item: &Node<'_>| item.kind() == Kind::Block && block_name(*item) == name;
    let blocks: Vec<Node<'a>> = holder.items().filter(is_named).collect();
    // JSON spells a block as it does an object.
    if blocks.is_empty() || holder.is_json() {
        return Ok(());
    }
    if let Some(taken) = holder.argument(&name) {
        let reason = format!("`{name}` is both a block and an argument");
        return Err(
            Refusal::new(RefusalCode::NameTaken, reason, "merge the two by hand")
                .at(taken, "set here"),
        );
    }
    if let Some(block) = blocks.iter().find(|block| is_structural(**block)) {
        let reason = format!("no object can stand for a `{name}` block");
        return Err(
            Refusal::new(RefusalCode::InvalidResult, reason, "correct the codemod")
                .at(*block, "here"),
        );
    }
    draft.reserves(holder.body());
    match request.code("list") {
        Some("true") => write_list(draft, &name, &blocks),
        None | Some("false") => write_object(cx, draft, &name, &blocks),
        Some(_) => {
            let reason = "the codemod's `list` is neither true nor false";
            Err(Refusal::new(
                RefusalCode::InvalidResult,
                reason,
                "correct the codemod",
            ))
        }
    }
}

fn is_structural(block: Node<'_>) -> bool {
    decides_addresses(block, "enabled") || block.label(0).is_some() && !block.is_block("dynamic")
}

fn write_object<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    name: &str,
    blocks: &[Node<'a>],
) -> Result<(), Refusal> {
    let block = blocks[0];
    if let Some(more) = blocks
        .get(1)
        .copied()
        .or(Some(block).filter(|it| it.is_block("dynamic")))
    {
        return Err(refuse(
            format!("`{name}` becomes one object, but there may be several"),
            more,
        ));
    }
    check_reads(cx, block)?;
    let object = object(draft, block)?;
    draft.splice(block.file(), block.span(), format!("{name} = {object}"));
    Ok(())
}

/// A block is read as a list, which an object is not. Only a map in the style of Terraform 0.11 is read by name.
fn check_reads<'a>(cx: &Context<'a>, block: Node<'a>) -> Result<(), Refusal> {
    let Some((owner, declaration)) = Symbol::enclosing(block) else {
        return Ok(());
    };
    let outermost = declaration
        .items()
        .find(|item| item.encloses(block))
        .unwrap_or(block);
    let Err(refusal) = check_unread(cx, owner, block_name(outermost)) else {
        return Ok(());
    };
    let reads = Reads::of(cx, cx.module, owner, &[], block.name())?.possible;
    let is_map = outermost == block
        && reads.into_iter().all(is_read_by_name)
        && cx.module.ignored_change(owner, block.name()).is_none();
    if is_map { Ok(()) } else { Err(refusal) }
}

fn is_read_by_name(value: Node<'_>) -> bool {
    let name = value.next_step().and_then(Node::step_name);
    name.is_some_and(|name| name.parse::<usize>().is_err())
}

fn write_list<'a>(draft: &mut Draft<'a>, name: &str, blocks: &[Node<'a>]) -> Result<(), Refusal> {
    let is_dynamic = |block: &Node<'_>| block.is_block("dynamic");
    if let [only] = *blocks {
        let list = if is_dynamic(&only) {
            repeated(draft, only)?
        } else {
            format!("[{}]", object(draft, only)?)
        };
        draft.splice(only.file(), only.span(), format!("{name} = {list}"));
        return Ok(());
    }
    let mut lists = Vec::new();
    for run in blocks.chunk_by(|a, b| !is_dynamic(a) && !is_dynamic(b)) {
        let mut lines = String::new();
        for &block in run {
            let code = if is_dynamic(&block) {
                repeated(draft, block)?
            } else {
                object(draft, block)?
            };
            // Rewritten in place first, so that the cut brings its comments along.
            draft.splice(block.file(), block.span(), code + ",");
            lines += &draft.cut(block);
            lines.push('\n');
        }
        lists.push(if is_dynamic(&run[0]) {
            lines
        } else {
            format!("[\n{lines}],\n")
        });
    }
    let value = match &lists[..] {
        [only] => only.trim_end_matches([',', '\n']).to_owned(),
        _ => format!("concat(\n{})", lists.concat()),
    };
    draft.exchange(blocks[0], &format!("{name} = {value}\n"));
    Ok(())
}

fn object(draft: &Draft<'_>, block: Node<'_>) -> Result<String, Refusal> {
    let code = draft.text(block.file(), block.body().span());
    if SourceFile::expression(code.as_str()).error().is_none() {
        return Ok(code);
    }
    let inner = block
        .items()
        .find(|item| item.kind() == Kind::Block && !draft.is_replaced(*item));
    let inner = inner.unwrap_or(block);
    Err(refuse(
        format!("an object cannot hold the block `{}`", block_name(inner)),
        inner,
    ))
}

/// A `dynamic` block as a `for` expression.
fn repeated<'a>(draft: &mut Draft<'a>, block: Node<'a>) -> Result<String, Refusal> {
    let parts = block
        .get("for_each")
        .zip(block.blocks("content").next())
        .zip(Binder::of_dynamic(block));
    let Some(((collection, content), iterator)) = parts else {
        return Err(refuse(
            "a `dynamic` block needs `for_each` and `content`".to_owned(),
            block,
        ));
    };
    // A `dynamic` block inside may have become a loop already.
    let written = draft.code(content);
    let words =
        || syntax::lex(&written, Dialect::Hcl).filter(|token| token.kind == TokenKind::Identifier);
    let is_named = |name: &str| {
        words().any(|word| {
            let is_step = written[..word.start].ends_with('.');
            word.text == name && !is_step && !written[word.end()..].trim_start().starts_with("= ")
        })
    };
    let is_taken = |name: &str| name != iterator.name.name() && is_named(name);
    let (key, value) = (
        layout::fresh_name(["key"], is_taken),
        layout::fresh_name(["item"], is_taken),
    );
    let mut names = value.clone();
    for variable in iterator.uses() {
        let step = variable
            .next_step()
            .filter(|step| !draft.is_replaced(*step));
        let (step, name) = match step.and_then(|step| Some((step, step.step_name()?))) {
            Some((step, field)) if field == "value" => (step, &value),
            Some((step, field)) if field == "key" => {
                names = format!("{key}, {value}");
                (step, &key)
            }
            _ => {
                return Err(refuse(
                    "this use of the iterator cannot be rewritten".to_owned(),
                    variable,
                ));
            }
        };
        draft.splice(
            step.file(),
            Span::new(variable.span().start, step.span().end),
            name,
        );
    }
    let code = format!(
        "for {names} in {} : {}",
        draft.code(collection),
        object(draft, content)?
    );
    let comments = comments_around(block, &[collection, content.body()]);
    Ok(if comments.is_empty() {
        format!("[{code}]")
    } else {
        format!("[\n{comments}{code}\n]")
    })
}

/// The comments of a block that lie outside these parts of it, a line each.
fn comments_around(block: Node<'_>, parts: &[Node<'_>]) -> String {
    let is_inside = |start| {
        parts
            .iter()
            .any(|part| part.span().range().contains(&start))
    };
    let outside =
        syntax::comments(block.text()).filter(|it| !is_inside(block.span().start + it.start));
    outside.flat_map(|comment| [comment.text, "\n"]).collect()
}

fn refuse(reason: String, node: Node<'_>) -> Refusal {
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "make this change by hand",
    )
    .at(node, "here")
}
