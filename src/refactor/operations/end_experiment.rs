//! `end_experiment`: takes an experiment out of a `terraform` block, once the language has its feature.

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{Feature, Version};
use crate::refactor::{Operation, Request, Target};
use crate::syntax::{Kind, Node};

pub const OPERATION: Operation = Operation {
    name: "end_experiment",
    target: Target::Block,
    required: &["name", "concluded"],
    optional: &["dropped_function", "advice"],
    holes: &[],
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (block, name) = (request.target, request.text("name")?.unwrap_or_default());
    let Some(argument) = block.argument("experiments") else {
        return Ok(());
    };
    let is_it = |item: &Node<'_>| item.text().trim_matches('"') == name;
    let Some(experiment) = argument.value().children().find(is_it) else {
        return Ok(());
    };
    let concluded = request
        .text("concluded")?
        .as_deref()
        .and_then(Version::parse)
        .ok_or_else(|| {
            Refusal::new(
                RefusalCode::InvalidResult,
                "the codemod's `concluded` is not a version",
                "correct the codemod",
            )
        })?;
    draft.at = experiment.location();
    draft.message = Some(format!(
        "The experiment `{name}` ended in Terraform {concluded}, and later versions reject it."
    ));
    draft.requires(
        cx.module,
        &Feature::since("modules without this experiment", concluded.0, [1, 6, 0]),
    )?;
    check_calls(cx, request)?;

    draft.reserves(block);
    draft.remove(
        match (argument.value().children().count(), block.items().count()) {
            (1, 1) if !block.is_json() => block,
            (1, _) => argument,
            _ => experiment,
        },
    );
    Ok(())
}

/// A function that only the experiment had is gone with it.
fn check_calls<'a>(cx: &Context<'a>, request: &Request<'_, 'a>) -> Result<(), Refusal> {
    let Some(function) = request.text("dropped_function")? else {
        return Ok(());
    };
    let mut nodes = cx
        .module
        .files
        .iter()
        .flat_map(|file| file.root().descendants());
    let Some(call) = nodes.find(|node| node.kind() == Kind::Call && node.name() == function) else {
        return Ok(());
    };
    let remedy = request
        .text("advice")?
        .unwrap_or_else(|| "replace that call, and run again".to_owned());
    let reason = format!("the module calls {function}(), which ended with the experiment");
    Err(Refusal::new(RefusalCode::NeedsDecision, reason, remedy).at(call, "called here"))
}
