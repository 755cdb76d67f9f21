//! `block_to_argument`: turns nested blocks into an argument that holds an object, or a list of them.

use crate::analysis::Context;
use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode, names};
use crate::model::{Binder, Symbol, block_name, decides_addresses};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::unread::check_unread;
use crate::refactor::{Argument, Operation, Request, Rewrites, Target};
use crate::syntax::{self, Dialect, Kind, Node, SourceFile, Span};

pub const OPERATION: Operation = Operation {
    name: "block_to_argument",
    doc: "Turns nested blocks into an argument that holds an object, or a list of them.",
    target: Target::Block,
    parameters: &[
        Parameter::required("name", ParameterKind::Text),
        Parameter::optional("list", ParameterKind::Flag),
    ],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (holder, name) = (request.target, request.required_text("name"));
    let blocks: Vec<Node<'a>> = holder
        .items()
        .filter(|item| item.kind() == Kind::Block && block_name(*item) == name)
        .collect();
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
        let reason =
            format!("`{name}` is a block of Terraform's own, which no argument can stand for");
        return Err(
            Refusal::new(RefusalCode::InvalidResult, reason, "correct the codemod")
                .at(*block, "here"),
        );
    }
    draft.reserves(holder.body());
    let is_list = request
        .argument("list")
        .and_then(Argument::flag)
        .unwrap_or(false);
    if is_list {
        write_list(draft, &name, &blocks)
    } else {
        write_object(cx, draft, &name, &blocks)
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
    if blocks.len() > 1 || block.is_block("dynamic") {
        return Err(refuse(
            format!("`{name}` becomes one object, but there may be several"),
            blocks.get(1).copied().unwrap_or(block),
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
    let Err(refusal) = check_unread(
        cx,
        cx.module.declaration(owner).unwrap_or(outermost),
        block_name(outermost),
    ) else {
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
    if let [only] = *blocks {
        let list = if only.is_block("dynamic") {
            repeated(draft, only)?
        } else {
            format!("[{}]", object(draft, only)?)
        };
        draft.splice(only.file(), only.span(), format!("{name} = {list}"));
        return Ok(());
    }
    let mut lists = Vec::new();
    for run in blocks.chunk_by(|a, b| !a.is_block("dynamic") && !b.is_block("dynamic")) {
        let is_dynamic = run[0].is_block("dynamic");
        let mut lines = String::new();
        for &block in run {
            let code = if is_dynamic {
                repeated(draft, block)?
            } else {
                object(draft, block)?
            };
            // Rewritten in place first, so that the cut brings its comments along.
            draft.splice(block.file(), block.span(), code + ",");
            lines += &draft.cut(block);
            lines.push('\n');
        }
        lists.push(if is_dynamic {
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
    let (Some(collection), Some(content), Some(iterator)) = (
        block.get("for_each"),
        block.blocks("content").next(),
        Binder::of_dynamic(block),
    ) else {
        return Err(refuse(
            "a `dynamic` block needs `for_each` and `content`".to_owned(),
            block,
        ));
    };
    // A `dynamic` block inside may have become a loop already.
    let written = SourceFile::parse("<content>", draft.code(content), Dialect::Hcl);
    let mut taken = names::used_in(written.root());
    taken.remove(iterator.name.name());
    let (key, value) = (
        names::first_free(&["key"], &taken),
        names::first_free(&["item"], &taken),
    );
    let mut variables = value.clone();
    for variable in iterator.uses() {
        let step = variable.next_step().unwrap_or(variable);
        let name = match step.step_name().as_deref() {
            Some("value") if !draft.is_replaced(step) => &value,
            Some("key") if !draft.is_replaced(step) => {
                variables = format!("{key}, {value}");
                &key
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
        "for {variables} in {} : {}",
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
    let mut lines = String::new();
    for comment in syntax::comments(block.text()) {
        let start = block.span().start + comment.start;
        if !parts
            .iter()
            .any(|part| part.span().range().contains(&start))
        {
            lines.extend([comment.text, "\n"]);
        }
    }
    lines
}

fn refuse(reason: String, node: Node<'_>) -> Refusal {
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "make this change by hand",
    )
    .at(node, "here")
}
