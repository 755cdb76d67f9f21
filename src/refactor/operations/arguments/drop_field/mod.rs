//! `drop_field`: takes a field that always equals its map key out of the map's types and values, in every
//! module that the map reaches, and makes its reads use the key.
//!
//! The map is traced backwards to its literals and followed forwards to its reads, from each declaration
//! that holds it, until nothing new turns up. Only then is anything edited.

mod field_search;
mod inputs;
mod literals;
mod proof;
mod rewrite;
mod verdict;

use field_search::FieldSearch;

use crate::analysis::flow::Step;
use crate::analysis::{Context, keyed_maps};
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::model::{Symbol, SymbolKind};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::{Operation, Request, Rewrites, Target};

pub const OPERATION: Operation = Operation {
    name: "drop_field",
    doc: "Drops a field that always equals its entry's key from a map, and makes its reads use the key.",
    target: Target::Block,
    parameters: &[Parameter::required("name", ParameterKind::Text)],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let symbol = request.symbol()?;
    let field = request.required_text("name");
    if cx.module.declaration(symbol) != Some(request.target) {
        return Ok(());
    }
    let path = keyed_maps::find(cx.project, cx.module, symbol, &field).unwrap_or_default();
    let mut found = FieldSearch::new(cx, request.also_matches, symbol, &field, &path);
    let Some(uses) = found.run() else {
        return Ok(());
    };
    if found.is_only_suspected() || found.is_coincidence() {
        return Ok(());
    }

    let verdict = found.verdict(&uses);
    let which = match &verdict {
        Err(refusal) if refusal.code == RefusalCode::NameDiffers => "some",
        _ => "the",
    };
    draft.message = Some(format!(
        "{which} entries of {} repeat their keys as `{field}`",
        describe(symbol, &path)
    ));
    verdict?;

    for proof in found.proofs.drain(..) {
        draft.rely_on(proof);
    }
    for holder in &uses.holders {
        draft.writes(holder.module, holder.symbol);
    }
    rewrite::apply(&found, &uses, draft)
}

/// The map as a message names it.
fn describe(symbol: Symbol<'_>, path: &[Step]) -> String {
    let mut text = match symbol.kind {
        SymbolKind::Variable | SymbolKind::Local | SymbolKind::Output => symbol.to_string(),
        _ => format!("the for_each of {symbol}"),
    };
    for step in path {
        match step {
            Step::Attribute(name) => text += &layout::step(name),
            Step::Element | Step::Entry => text += "[*]",
        }
    }
    text
}
