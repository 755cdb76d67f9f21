//! `rename_argument`: renames an argument or a nested block, together with everything that reads it.

use std::iter::successors;

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::model::{self, Binder, Symbol, SymbolKind, block_name, decides_addresses, first_word};
use crate::refactor::reads::{Hop, Read, Reads};
use crate::refactor::{Operation, Request, Target};
use crate::syntax::{self, Kind, Node, Span};

pub const OPERATION: Operation = Operation {
    name: "rename_argument",
    target: Target::Block,
    required: &["from", "to"],
    optional: &["read_as"],
    holes: &["_value"],
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let from = request.text("from")?.unwrap_or_default();
    let to = request.text("to")?.unwrap_or_default();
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
    let owner = Symbol::enclosing(block).map(|(symbol, _)| symbol);
    let nesting = nesting(block);
    let blocks = owner.map_or(vec![block], |owner| {
        counterparts(cx.module.definitions(owner), &nesting)
    });
    let mut renamed = 0;
    for block in &blocks {
        renamed += rename_items(draft, *block, &from, &to)?;
    }
    // A module call's attributes are its outputs, which have nothing to do with its inputs.
    let has_attributes = |it: &Symbol<'_>| {
        matches!(
            it.kind,
            SymbolKind::Resource | SymbolKind::Data | SymbolKind::Ephemeral
        )
    };
    let is_meta = matches!(
        nesting.first(),
        Some(&("lifecycle" | "provisioner" | "connection"))
    );
    let Some(owner) = owner.filter(|owner| has_attributes(owner) && !is_meta) else {
        return Ok(());
    };
    let outer = nesting
        .iter()
        .flat_map(|name| [Hop::Field((*name).to_owned()), Hop::Item]);
    let path: Vec<Hop> = outer.chain([Hop::Field(from.clone())]).collect();
    let reads = Reads::of(cx, owner, &path)?;
    // Under a new type the object has the new attribute, whether or not the argument is set.
    let is_retyped = block
        .labels()
        .next()
        .is_some_and(|ty| draft.code(ty) != ty.text());
    if let Some(escape) = reads.escapes.first().filter(|_| renamed > 0 || is_retyped) {
        let reason =
            format!("the whole object is read, so `{from}` may be observed under its old name");
        return Err(Refusal::new(
            RefusalCode::ValueEscapes,
            reason,
            "read the attributes one by one there",
        )
        .at(*escape, "read whole"));
    }
    for read in reads.of_field.iter().rev() {
        rename_read(draft, *read, &to, request.code("read_as"))?;
    }
    for ignored in cx.module.ignored_changes(owner) {
        rename_ignored(draft, ignored, &nesting, &from, &to);
    }
    if renamed + reads.of_field.len() > 0 {
        draft.writes(cx.module, owner);
    }
    Ok(())
}

/// The names of the nested blocks that lead from a declaration to this block.
fn nesting(block: Node<'_>) -> Vec<&str> {
    let blocks = std::iter::once(block)
        .chain(block.ancestors())
        .filter(|node| node.kind() == Kind::Block);
    let is_content = |it: &Node<'_>| {
        it.enclosing(Kind::Block)
            .is_some_and(|outer| outer.name() == "dynamic")
    };
    let nested = blocks
        .take_while(|it| Symbol::declared_by(*it).is_none())
        .filter(|it| !is_content(it));
    let mut names: Vec<&str> = nested.map(block_name).collect();
    names.reverse();
    names
}

/// Reads cannot tell blocks of one name apart, so all of them change together.
fn counterparts<'a>(definitions: &[Node<'a>], nesting: &[&str]) -> Vec<Node<'a>> {
    nesting.iter().fold(definitions.to_vec(), |blocks, name| {
        let nested = blocks.iter().flat_map(|block| block.items());
        let named = nested.filter(|item| item.kind() == Kind::Block && block_name(*item) == *name);
        let content = |block: Node<'a>| {
            block
                .blocks("content")
                .next()
                .filter(|_| block.name() == "dynamic")
        };
        named.map(|block| content(block).unwrap_or(block)).collect()
    })
}

/// Returns how many items had the name.
fn rename_items<'a>(
    draft: &mut Draft<'a>,
    block: Node<'a>,
    from: &str,
    to: &str,
) -> Result<usize, Refusal> {
    let named = |name: &str| {
        block
            .items()
            .filter(|item| block_name(*item) == name)
            .collect::<Vec<_>>()
    };
    let items = named(from);
    if let Some(taken) = named(to).first().filter(|_| !items.is_empty()) {
        let reason = format!("both `{from}` and `{to}` are set");
        return Err(
            Refusal::new(RefusalCode::NameTaken, reason, "remove one of them")
                .at(*taken, "set here"),
        );
    }
    for item in &items {
        let is_dynamic = item.is_block("dynamic");
        let name = if is_dynamic {
            item.labels().next()
        } else {
            item.name_node()
        };
        name.into_iter().for_each(|name| draft.rename(name, to));
        // The label also names the iterator.
        if is_dynamic && item.get("iterator").is_none() {
            let uses: Vec<Node<'a>> = Binder::of_dynamic(*item)
                .into_iter()
                .flat_map(Binder::uses)
                .collect();
            if item
                .descendants()
                .any(|node| matches!(node.kind(), Kind::Variable) && node.name() == to)
            {
                draft.add_argument(*item, "iterator", from);
            } else {
                uses.into_iter()
                    .for_each(|variable| draft.rename(variable, to));
            }
        }
    }
    Ok(items.len())
}

fn rename_read<'a>(
    draft: &mut Draft<'a>,
    read: Read<'a>,
    to: &str,
    read_as: Option<&str>,
) -> Result<(), Refusal> {
    match read.name.kind() {
        Kind::String => draft.splice_in(read.name, read.name.span(), &syntax::quote(to)),
        _ => draft.rename(read.name, to),
    }
    let consumer = read.node.consumer();
    let is_taken_apart = read.node.next_step().is_some()
        || consumer.is_some_and(|it| {
            it.as_loop()
                .is_some_and(|it| it.collection == read.node.dressed())
        })
        || consumer
            .is_some_and(|it| it.name() == "lookup" && it.child(1) == Some(read.node.dressed()));
    let Some(read_as) = read_as.filter(|_| !is_taken_apart && !model::is_static(read.node)) else {
        return Ok(());
    };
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
