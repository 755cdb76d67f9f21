//! `drop_count`: removes a `count` of one, or turns a toggle into OpenTofu's `enabled`.

use crate::analysis::repetition::{OnWhen, Switch};
use crate::analysis::{Context, Sensitivity, Verdict, repetition};
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::model::{Address, Assumption, Feature, InstanceKey, Reference, Usage, builtin_uses};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::unread::retyped_instances;
use crate::refactor::{Operation, Request, Rewrites, Target, conditions};
use crate::syntax::{Expr, Kind, Node, Precedence, SourceFile, Span, UnaryOp};

pub const OPERATION: Operation = Operation {
    name: "drop_count",
    doc: "Removes a `count` that is always 1, or turns a toggle into OpenTofu's `enabled`.",
    target: Target::Block,
    parameters: &[Parameter::optional("enabled", ParameterKind::Code)],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (symbol, block) = (request.symbol()?, request.target);
    let Some(argument) = block.argument("count") else {
        return Ok(());
    };
    let definitions = cx.module.definitions(symbol);
    if let Some(other) = definitions
        .iter()
        .filter_map(|it| it.argument("count"))
        .find(|it| *it != argument)
    {
        let reason = format!("more than one file sets the count of {symbol}");
        return Err(
            Refusal::new(RefusalCode::NotEquivalent, reason, "keep one of them")
                .at(other, "also set here"),
        );
    }
    if let Some(read) = cx.project.typed_read_of_all_instances(cx.module, symbol) {
        return Err(retyped_instances(symbol, read));
    }
    let enabled = request.code("enabled");
    if enabled.is_some() && crate::model::is_override(block.file().path()) {
        let reason = format!(
            "an override file sets the count of {symbol}, and OpenTofu ignores `enabled` there"
        );
        let remedy = "move the count to the block that it overrides, and run again";
        return Err(
            Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(argument, "set here")
        );
    }
    match enabled {
        Some(enabled) => {
            check_toggle(cx, draft, argument.value(), enabled)?;
            super::checks::check_index_can_be_zero(cx, block)?;
        }
        None => check_one(cx, draft, argument.value())?,
    }
    for index in builtin_uses(definitions, "count")
        .into_iter()
        .filter_map(Node::next_step)
    {
        let is_text = index
            .parent()
            .is_some_and(|it| it.kind() == Kind::Interpolation)
            && index.with_wrappers() == index;
        draft.replace(index, if is_text { "\"0\"" } else { "0" });
    }
    for reference in cx.references(symbol)?.into_iter().rev() {
        if enabled.is_none() && reference.usage == Usage::Value {
            super::checks::check_has_outputs(cx, symbol, reference.node)?;
        }
        unindex(cx, draft, reference, enabled.is_some());
    }
    match enabled {
        Some(enabled) => swap_for_enabled(draft, block, argument, &simplified(enabled)),
        None => draft.remove(argument),
    }
    if symbol.kind.has_state() {
        draft.moves(
            cx.module,
            Address::of(symbol, Some(InstanceKey::Index(0))),
            Address::of(symbol, None),
        );
    }
    draft.writes(cx.module, symbol);
    Ok(())
}

fn check_one<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, count: Node<'a>) -> Result<(), Refusal> {
    let Verdict::Proved(proof) =
        cx.holds(cx.module, |values| Some(values.of(count).as_index()? == 1))
    else {
        let remedy = "keep the count, or give drop_count the condition as `enabled`";
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            "the count is not always 1",
            remedy,
        )
        .at(count, "the count"));
    };
    draft.rely_on(proof);
    Ok(())
}

fn check_toggle<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    count: Node<'a>,
    enabled: &str,
) -> Result<(), Refusal> {
    draft.requires(cx.module, &Feature::ENABLED)?;
    if !repetition::toggle(cx.module, count).is_some_and(|switch| is_condition_of(switch, enabled))
    {
        let reason = "the count is not 1 exactly when `enabled` holds, and 0 otherwise";
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "write it as CONDITION ? 1 : 0",
        )
        .at(count, "the count"));
    }
    match cx.sensitivity(count) {
        Sensitivity::Sensitive => {
            let reason = "the condition is sensitive, which `count` accepts and `enabled` does not";
            let remedy = "wrap the condition in nonsensitive() if its outcome is no secret";
            return Err(
                Refusal::new(RefusalCode::SensitiveKey, reason, remedy).at(count, "sensitive")
            );
        }
        Sensitivity::UpToCallers(input) => draft.assume(
            Assumption::Callers,
            format!("a caller elsewhere may pass a sensitive {input}"),
        ),
        Sensitivity::Plain => {}
    }
    Ok(())
}

fn is_condition_of(switch: Switch<'_>, enabled: &str) -> bool {
    let enabled = SourceFile::expression(enabled);
    let is_negation = matches!(enabled.root().unwrapped().expr(), Expr::Unary { op: UnaryOp::Not, operand } if operand.same_code(switch.condition));
    switch.on_when == OnWhen::False && is_negation
        || SourceFile::expression(conditions::of_switch(switch))
            .root()
            .same_code(enabled.root())
}

/// Without `count` the block is one object, or null, and `BLOCK[*]` is the list that it was.
fn unindex<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    reference: Reference<'a>,
    may_be_null: bool,
) {
    let node = reference.node;
    let step = node.next_step();
    match reference.usage {
        Usage::Value => match step {
            Some(index)
                if repetition::is_first_index(cx.module, index)
                    && !(may_be_null && failure_is_caught(index)) =>
            {
                draft.remove_step(index)
            }
            Some(splat) if splat.modern_kind() == Kind::Splat => {}
            _ => draft.replace(node, &format!("{}[*]", node.code())),
        },
        Usage::DependsOn | Usage::ReplaceTrigger | Usage::ImportTarget | Usage::TestTarget => {
            if let Some(index) = step
                && index.modern_kind() == Kind::Index
            {
                draft.remove_step(index);
            }
        }
        Usage::Quoted => {
            let start = reference.name.end;
            let rest = &node.file().text()[start..node.span().end];
            let key = ["[0]", ".0"]
                .into_iter()
                .find(|key| rest.starts_with(key))
                .unwrap_or_default();
            draft.splice(node.file(), Span::new(start, start + key.len()), "");
        }
        Usage::History | Usage::Provider | Usage::Setting => {}
    }
}

/// `BLOCK[0]` fails while the block is off, and `BLOCK` is null. `try` and `can` tell the two apart, and so
/// does a conditional, which takes the type of a branch that does not fail.
fn failure_is_caught(index: Node<'_>) -> bool {
    match index.next_step() {
        Some(step) => step.modern_kind() == Kind::Splat,
        None => crate::model::may_fail_unseen(index),
    }
}

/// `a != b` for `!(a == b)`.
fn simplified(condition: &str) -> String {
    let code = match SourceFile::expression(condition).root().expr() {
        Expr::Unary {
            op: UnaryOp::Not,
            operand,
        } => layout::negate(operand.unwrapped().text()),
        _ => condition.to_owned(),
    };
    layout::fit(code.trim_end(), Precedence::Conditional)
}

fn swap_for_enabled<'a>(draft: &mut Draft<'a>, block: Node<'a>, count: Node<'a>, enabled: &str) {
    let lifecycle = format!("lifecycle {{\nenabled = {enabled}\n}}");
    if let Some(lifecycle) = block.blocks("lifecycle").next() {
        draft.remove(count);
        draft.add_argument(lifecycle, "enabled", enabled);
    } else if block.file().is_json() {
        let property = format!(
            "\"lifecycle\": {{ \"enabled\": {} }}",
            layout::hcl_as_json(enabled)
        );
        draft.splice(block.file(), count.span(), property);
    } else if block.items().count() == 1 {
        draft.unfold(block);
        draft.splice(block.file(), count.span(), lifecycle);
    } else {
        draft.remove(count);
        draft.add_items(block, &format!("\n{lifecycle}"));
    }
}
