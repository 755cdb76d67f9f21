//! `end_experiment`: takes an experiment out of a `terraform` block, once the language has its feature.

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{Feature, first_word};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::{Argument, Operation, Request, Rewrites, Target};
use crate::syntax::Kind;

pub const OPERATION: Operation = Operation {
    name: "end_experiment",
    doc: "Takes an experiment that has ended out of a `terraform` block.",
    target: Target::Block,
    parameters: &[
        Parameter::required("name", ParameterKind::Text),
        Parameter::required("concluded", ParameterKind::Version),
        Parameter::optional("dropped_function", ParameterKind::Text),
        Parameter::optional("advice", ParameterKind::Text),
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
    let (block, name) = (request.target, request.required_text("name"));
    let Some(argument) = block.argument("experiments") else {
        return Ok(());
    };
    let Some(experiment) = argument
        .value()
        .children()
        .find(|item| first_word(*item) == name)
    else {
        return Ok(());
    };
    let Some(concluded) = request.argument("concluded").and_then(Argument::version) else {
        return Ok(());
    };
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
    let Some(function) = request.text("dropped_function") else {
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
        .text("advice")
        .unwrap_or_else(|| "replace that call, and run again".to_owned());
    let reason = format!("the module calls {function}(), which ended with the experiment");
    Err(Refusal::new(RefusalCode::NeedsDecision, reason, remedy).at(call, "called here"))
}
