//! `drop_field`: takes a field that always equals its map key out of the map's types and values, in every
//! module that the map reaches, and makes its reads use the key.
//!
//! The map is followed forwards to its reads (`uses`, `calls`) and backwards to its literals (`sources`),
//! from each declaration that holds it (`flow`), until nothing new turns up. Only then is anything edited.

mod calls;
mod carrier;
mod flow;
mod inputs;
mod proof;
mod rewrite;
mod sources;
mod types;
mod uses;

use self::flow::{Flow, Holder};
use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::refactor::facts::maps::repeats_key;
use crate::refactor::facts::nested_maps::nested_map;
use crate::refactor::{Operation, Request, Target};

pub const OPERATION: Operation = Operation {
    name: "drop_field",
    target: Target::Block,
    required: &["name"],
    optional: &[],
    holes: &[],
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (symbol, field) = (request.symbol()?, request.text("name")?.unwrap_or_default());
    if cx.module.declaration(symbol) != Some(request.target) {
        return Ok(());
    }
    // One map is one finding: it belongs to the first of its declarations that the rule matches.
    let outranks = |other: &Holder<'a>| {
        (other.module.folder, other.symbol) < (cx.module.folder, symbol)
            && other
                .module
                .declaration(other.symbol)
                .is_some_and(request.also_matches)
    };
    let is_nested = !repeats_key(cx.project, cx.module, symbol, &field);
    let way = nested_map(cx.project, cx.module, symbol, &field)
        .filter(|_| is_nested)
        .unwrap_or_default();
    let Some(mut flow) =
        Flow::of(cx, &field, symbol, &way, &outranks).filter(|it| !it.is_only_suspected())
    else {
        return Ok(());
    };
    let verdict = flow.verdict();
    let which = if verdict
        .as_ref()
        .is_err_and(|it| it.code == RefusalCode::NameDiffers)
    {
        "some"
    } else {
        "the"
    };
    let steps: String = way.iter().map(ToString::to_string).collect();
    draft.message = Some(format!(
        "{which} entries of {}{steps} repeat their keys as `{field}`",
        flow::describe(symbol)
    ));
    verdict?;
    draft.relies_on(&flow.marks);
    flow.holders
        .iter()
        .for_each(|holder| draft.writes(holder.module, holder.symbol));
    rewrite::apply(&flow, draft)
}
