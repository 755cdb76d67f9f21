//! `rename`: another name for a declaration, in every place that uses it, with a move for its state.

mod interface;
mod test_files;

use crate::analysis::Context;
use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{self, Address, Feature, MoveStyle, Reference, Symbol, SymbolKind, Usage};
use crate::refactor::{Operation, Request, Target, addresses};
use crate::syntax::{Kind, Node, Span};

pub const OPERATION: Operation = Operation {
    name: "rename",
    target: Target::Block,
    required: &[],
    optional: &["name", "type"],
    holes: &[],
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let old = request.symbol()?;
    let (name, ty) = (request.text("name")?, request.text("type")?);
    let new = Symbol {
        name: name.as_deref().unwrap_or(old.name),
        ty: ty.as_deref().unwrap_or(old.ty),
        ..old
    };
    // Overrides and twins change with the declaration. Pipelines and other states know a root's
    // variables and outputs by name, so only the command renames those.
    if new == old
        || cx.module.declaration(old) != Some(request.target)
        || interface::is_of_root(cx, old)
    {
        return Ok(());
    }
    rename(cx, draft, old, new)
}

pub fn rename<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    if new == old {
        return Ok(());
    }
    check_kind(old, new)?;
    addresses::check_free(cx, cx.module, new, &[old])?;
    let references = cx.references(old)?;
    interface::check(cx, draft, old, new, &references)?;
    for &definition in cx.module.definitions(old) {
        relabel(draft, definition, old, new)?;
    }
    for reference in &references {
        update(draft, reference, old, new)?;
    }
    if old.kind == SymbolKind::Output {
        update_callers(cx, draft, old, new)?;
    }
    test_files::update(cx, draft, old, new)?;
    draft.writes(cx.module, old);
    draft.writes(cx.module, new);
    if old.kind.has_state() {
        move_state(cx, draft, old, new)
    } else {
        Ok(())
    }
}

fn check_kind(old: Symbol<'_>, new: Symbol<'_>) -> Result<(), Refusal> {
    let has_own_type = matches!(
        old.kind,
        SymbolKind::Resource | SymbolKind::Data | SymbolKind::Ephemeral
    );
    if old.kind == new.kind && (old.ty == new.ty || has_own_type) {
        return Ok(());
    }
    let remedy = format!(
        "change only the last part, as in {}",
        Symbol {
            name: new.name,
            ..old
        }
    );
    Err(Refusal::new(
        RefusalCode::InvalidName,
        format!("{old} and {new} are not of one kind"),
        remedy,
    ))
}

fn relabel<'a>(
    draft: &mut Draft<'a>,
    definition: Node<'a>,
    old: Symbol<'_>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    let name = match old.kind {
        SymbolKind::Local => definition.name_node(),
        SymbolKind::Provider => definition.get("alias"),
        _ => definition.labels().last(),
    };
    name.into_iter()
        .for_each(|name| draft.rename(name, new.name));
    let Some(ty) = definition.labels().next().filter(|_| old.ty != new.ty) else {
        return Ok(());
    };
    let shares_label = |other: &Node<'_>| {
        other
            .labels()
            .next()
            .is_some_and(|it| it.span() == ty.span())
    };
    if definition.is_json()
        && definition
            .file()
            .root()
            .items()
            .filter(shares_label)
            .count()
            > 1
    {
        let reason = format!("{old} shares the JSON key of its type with other blocks");
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "give it a file of its own",
        )
        .at(ty, "shared"));
    }
    draft.rename(ty, new.ty);
    Ok(())
}

fn update<'a>(
    draft: &mut Draft<'a>,
    reference: &Reference<'a>,
    old: Symbol<'_>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    let Reference {
        node, name, usage, ..
    } = *reference;
    match usage {
        Usage::History => return Ok(()),
        Usage::Value
        | Usage::DependsOn
        | Usage::ReplaceTrigger
        | Usage::ImportTarget
        | Usage::TestTarget
        | Usage::Provider
        | Usage::Quoted
        | Usage::Setting => draft.splice(node.file(), name, new.name),
    }
    if old.ty == new.ty {
        return Ok(());
    }
    if let Some(binder) = model::lookup(new.ty, node).filter(|_| node.kind() != Kind::String) {
        let reason = format!("a loop variable hides the type {}", new.ty);
        return Err(
            Refusal::new(RefusalCode::NameTaken, reason, "rename it").at(binder.name, "bound here")
        );
    }
    let before = Span::new(node.span().start, name.start);
    if let Some(at) = node.file().text()[before.range()].rfind(old.ty) {
        draft.splice(
            node.file(),
            Span::new(before.start + at, before.start + at + old.ty.len()),
            new.ty,
        );
    }
    Ok(())
}

/// Renames the reads of an output in the module's callers and tests.
fn update_callers<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    let reads = Reads::of_output(cx, cx.module, old.name)?;
    if let Some(escape) = reads.escapes.first() {
        let reason = format!(
            "{} is used whole, so the names of its outputs are part of a value",
            escape.reference.code()
        );
        let remedy = "read its outputs by name there, and run again";
        return Err(Refusal::new(RefusalCode::ValueEscapes, reason, remedy)
            .at(escape.reference, "used whole"));
    }
    for read in reads.of_field {
        draft.rename(read.name, new.name);
    }
    Ok(())
}

fn move_state<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    if old.ty != new.ty {
        if cx.project.settings.moves == MoveStyle::Script {
            let reason = "`state mv` cannot change the type of a resource";
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "leave out --moves script",
            ));
        }
        draft.requires(cx.module, &Feature::MOVED_TYPE)?;
    }
    if old.kind == SymbolKind::Module {
        draft.note(addresses::INIT_AGAIN);
    }
    addresses::spell_out_implied_move(cx.project, draft, cx.module, old);
    draft.moves(cx.module, Address::of(old, None), Address::of(new, None));
    Ok(())
}
