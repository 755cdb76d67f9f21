//! `rename`: another name for a declaration, in every place that uses it, with a move for its state.

mod interface;
mod test_files;

use super::checks;
use crate::analysis::reads::Reads;
use crate::analysis::{Context, mocks};
use crate::change::{Draft, Refusal, RefusalCode, names};
use crate::model::{
    Address, Feature, MoveStyle, Reference, Symbol, SymbolKind, Usage, implied_provider,
};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{Kind, Node, Span};

pub const OPERATION: Operation = Operation {
    name: "rename",
    doc: "Gives a declaration another name or type, in every place that uses it, and moves its state.",
    target: Target::Block,
    parameters: &[
        Parameter::one_of("name", ParameterKind::Text),
        Parameter::one_of("type", ParameterKind::Text),
    ],
    holes: &[],
    rewrites: Rewrites::Labels,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let old = request.symbol()?;
    let (name, ty) = (request.text("name"), request.text("type"));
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

/// The `rename` command.
pub fn command<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'a>,
    to: &str,
) -> Result<(), Refusal> {
    if let Some(call) = checks::outer_call(to) {
        draft.message = Some(format!("rename {old} to {to}"));
        let remedy = format!("run tfrefit move {old} --to {call}");
        return Err(Refusal::new(
            RefusalCode::InvalidName,
            format!("{to} is in another module"),
            remedy,
        ));
    }
    let new = checks::new_address(to, old);
    draft.message = Some(format!("rename {old} to {new}"));
    // Another type has other arguments, which only a codemod's author can answer for.
    if old.kind == new.kind && old.ty != new.ty {
        let reason = format!("nothing shows that {} means the same as {}", new.ty, old.ty);
        let remedy =
            "keep the type, or change it with a codemod such as null-resource-to-terraform-data";
        return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy));
    }
    rename(cx, draft, old, new)
}

fn rename<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    if new == old {
        return Ok(());
    }
    check_kind(old, new)?;
    checks::check_free(cx, cx.module, new, &[old])?;
    checks::check_history_follows(cx, old)?;
    check_no_removal_needs(cx, old)?;
    let references = cx.references(old)?;
    interface::check(cx, draft, old, new, &references)?;
    if old.ty != new.ty
        && let Some(mock) = mocks::of_block(cx.project, cx.module, old)
            .or_else(|| mocks::of_type(cx.project, cx.module, new.ty))
    {
        let reason = format!(
            "a test mocks a provider, and {old} would leave or enter the reach of that mock"
        );
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "take that mock out, and run again",
        )
        .at(mock, "mocked here"));
    }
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
    draft.gives_address(cx.module, old, Address::of(new, None));
    if old.kind.has_state() {
        move_state(cx, draft, old, new)
    } else {
        Ok(())
    }
}

fn check_kind(old: Symbol<'_>, new: Symbol<'_>) -> Result<(), Refusal> {
    if old.kind == new.kind && (old.ty == new.ty || old.kind.has_attributes()) {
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

/// A state finds the provider of an object that has left the code by its old alias.
fn check_no_removal_needs<'a>(cx: &Context<'a>, alias: Symbol<'a>) -> Result<(), Refusal> {
    if alias.kind != SymbolKind::Provider || cx.module.declaration(alias).is_none() {
        return Ok(());
    }
    for module in cx.project.descendants(cx.module) {
        for removed in module.blocks("removed") {
            let steps = removed
                .get("from")
                .and_then(Address::steps_of)
                .unwrap_or_default();
            if steps.last().is_some_and(|(block, ..)| {
                block.kind == SymbolKind::Module
                    || module.provider_source(implied_provider(block.ty))
                        == cx.module.provider_source(alias.ty)
            }) {
                let reason = format!(
                    "a state may hold an object under {alias} that a removed block has yet to let go"
                );
                let remedy = "apply everywhere, delete that block, and run again";
                return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                    .at(removed, "this block"));
            }
        }
    }
    Ok(())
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
    if let Some(name) = name {
        draft.rename(name, new.name);
    }
    if old.ty != new.ty
        && let Some(ty) = definition.labels().next()
    {
        if is_shared_key(ty) {
            let reason = format!("{old} shares the JSON key of its type with other blocks");
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "give it a file of its own",
            )
            .at(ty, "shared"));
        }
        draft.rename(ty, new.ty);
    }
    Ok(())
}

/// In JSON, one key may be the first label of several blocks.
fn is_shared_key(label: Node<'_>) -> bool {
    let first_labels = label
        .file()
        .root()
        .items()
        .filter_map(|block| block.labels().next());
    label.is_json()
        && first_labels
            .filter(|other| other.span() == label.span())
            .count()
            > 1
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
    if node.kind() != Kind::String {
        names::check_name(new.ty, node)?;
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
        checks::note_changed_calls(cx, draft, &[old]);
    }
    checks::spell_out_implied_move(cx, draft, old);
    draft.moves(cx.module, Address::of(old, None), Address::of(new, None));
    Ok(())
}
