//! `rename_argument`: renames an argument or a nested block, together with everything that reads it.

use std::iter::successors;

use crate::analysis::nested_blocks::{counterparts, is_meta, items_named, nesting, path_to};
use crate::analysis::reads::{Read, Reads};
use crate::analysis::{Context, Sensitivity};
use crate::change::{Draft, Refusal, RefusalCode, layout, names};
use crate::model::{self, Binder, Symbol, decides_addresses, first_word};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::unread::check_not_mocked;
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{self, Kind, Node, Span};

pub const OPERATION: Operation = Operation {
    name: "rename_argument",
    doc: "Renames an argument or a nested block, with everything that reads it.",
    target: Target::Block,
    parameters: &[
        Parameter::required("from", ParameterKind::Text),
        Parameter::required("to", ParameterKind::Text),
        Parameter::optional("read_as", ParameterKind::Code),
    ],
    holes: &["_value"],
    rewrites: Rewrites::Proved,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let from = request.required_text("from");
    let to = request.required_text("to");
    let block = request.target;
    if from == to {
        return Ok(());
    }
    if !syntax::is_identifier(&to)
        || decides_addresses(block, &from)
        || decides_addresses(block, &to)
    {
        let reason = format!("`{from}` cannot be renamed to `{to}`");
        return Err(Refusal::new(
            RefusalCode::InvalidResult,
            reason,
            "correct the codemod",
        ));
    }
    let Some((owner, _)) = Symbol::enclosing(block) else {
        return rename_items(draft, block, &from, &to).map(drop);
    };
    let nesting = nesting(block);
    let blocks = counterparts(cx.module, block);
    // All the blocks of one name change together, so the rule may have been here for another of them.
    let mut names = blocks
        .iter()
        .flat_map(|block| items_named(*block, &from))
        .filter_map(|item| item.labels().next().or(item.name_node()));
    if names.any(|name| draft.code(name).trim_matches('"') == to) {
        return Ok(());
    }
    let mut renamed = 0;
    for block in blocks {
        renamed += rename_items(draft, block, &from, &to)?;
    }
    if !owner.kind.has_attributes() || is_meta(&nesting) {
        return Ok(());
    }

    check_not_mocked(cx, owner, &from)?;
    let reads = Reads::of(cx, cx.module, owner, &path_to(&nesting), &from)?;
    // Under a new type the object has the new attribute, whether or not the argument is set.
    let is_retyped = block
        .labels()
        .next()
        .is_some_and(|ty| draft.code(ty) != ty.text());
    let read_as = request.code("read_as");
    if renamed > 0 || is_retyped || !reads.possible.is_empty() {
        check_unobserved(&reads, &from, is_retyped || read_as.is_some())?;
    }
    for read in reads.of_field.iter().rev() {
        rename_read(cx, draft, *read, &to, read_as)?;
    }
    for ignored in cx.module.ignored_changes(owner) {
        rename_ignored(draft, ignored, &nesting, &from, &to);
    }
    if renamed + reads.of_field.len() > 0 {
        draft.writes(cx.module, owner);
    }
    Ok(())
}

/// Refuses if whole objects are read, or if they are converted to one type and the attribute gets another.
fn check_unobserved(reads: &Reads<'_>, from: &str, changes_type: bool) -> Result<(), Refusal> {
    let at = match (reads.escapes.first(), reads.conversions.first()) {
        (Some(escape), _) => escape.at,
        (None, Some(conversion)) if changes_type => *conversion,
        _ => return Ok(()),
    };
    let reason =
        format!("the whole object is read, so `{from}` may be observed under its old name");
    Err(Refusal::new(
        RefusalCode::ValueEscapes,
        reason,
        "read the attributes one by one there",
    )
    .at(at, "read whole"))
}

/// Returns how many items had the name.
fn rename_items<'a>(
    draft: &mut Draft<'a>,
    block: Node<'a>,
    from: &str,
    to: &str,
) -> Result<usize, Refusal> {
    let items = items_named(block, from);
    if !items.is_empty()
        && let Some(taken) = items_named(block, to).first()
    {
        let reason = format!("both `{from}` and `{to}` are set");
        return Err(
            Refusal::new(RefusalCode::NameTaken, reason, "remove one of them")
                .at(*taken, "set here"),
        );
    }
    for &item in &items {
        if item.is_block("dynamic") {
            rename_dynamic(draft, item, from, to);
        } else if let Some(name) = item.name_node() {
            draft.rename(name, to);
        }
    }
    Ok(items.len())
}

/// The label of a `dynamic` block also names its iterator, unless it has an `iterator`.
fn rename_dynamic<'a>(draft: &mut Draft<'a>, block: Node<'a>, from: &str, to: &str) {
    let (Some(label), Some(iterator)) = (block.labels().next(), Binder::of_dynamic(block)) else {
        return;
    };
    if iterator.name != label {
        draft.rename(label, to);
    } else if names::used_in(block).contains(to) {
        draft.rename(label, to);
        draft.add_argument(block, "iterator", from);
    } else {
        draft.rename_binder(iterator, to);
    }
}

fn rename_read<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    read: Read<'a>,
    to: &str,
    read_as: Option<&str>,
) -> Result<(), Refusal> {
    match read.name.kind() {
        Kind::String => draft.splice_in(read.name, read.name.span(), &syntax::quote(to)),
        _ => draft.rename(read.name, to),
    }
    let Some(read_as) = read_as else {
        return Ok(());
    };
    // A sensitive key marks what it picks from a map, and not from an object.
    let key = read
        .node
        .next_step()
        .filter(|step| step.kind() == Kind::Index)
        .and_then(|index| index.child(1));
    let has_secret_key = key
        .zip(cx.project.module_of(read.node.file().path()))
        .is_some_and(|(key, module)| cx.sensitivity_in(module, key) == Sensitivity::Sensitive);
    if read.is_taken_apart() && !has_secret_key || model::is_static(read.node) {
        return Ok(());
    }
    if read.node.traversal_root().kind() == Kind::SplatElement {
        let reason = format!("`{to}` has another type, and a splat leaves no place to convert it");
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "write the splat as a for expression",
        )
        .at(read.node, "read here"));
    }
    draft.replace(
        read.node,
        &layout::substitute(read_as, &[("_value", &draft.code(read.node))]),
    );
    Ok(())
}

/// Renames the argument in one path of `ignore_changes`.
fn rename_ignored<'a>(
    draft: &mut Draft<'a>,
    path: Node<'a>,
    nesting: &[&str],
    from: &str,
    to: &str,
) {
    let root = path.traversal_root();
    if root.kind() == Kind::String {
        if nesting.is_empty() && first_word(root) == from {
            let start = root.span().start + 1;
            draft.splice(root.file(), Span::new(start, start + from.len()), to);
        }
        return;
    }
    let mut names = vec![root];
    names.extend(successors(root.next_step(), |step| step.next_step()).filter_map(Node::name_node));
    let wanted = nesting.iter().copied().chain([from]);
    if let Some(name) = names.get(nesting.len())
        && names[..=nesting.len()]
            .iter()
            .copied()
            .map(Node::name)
            .eq(wanted)
    {
        draft.rename(*name, to);
    }
}
