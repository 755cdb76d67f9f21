//! Refuses a reader in which a copy of the collection's code could give another value than the block's own.

use super::plan::Plan;
use crate::analysis::Context;
use crate::change::{Refusal, RefusalCode};
use crate::eval::{self, Value};
use crate::model::{Engine, Module, Symbol, SymbolKind, TestRun, free_variables, implied_provider};
use crate::syntax::{Kind, Node};

/// A reader runs later than the block, when some step of the apply may have written the files.
pub fn check_files_stay<'a>(cx: &Context<'a>, plan: &Plan<'a>) -> Result<(), Refusal> {
    let mut code = plan.source.nodes().flat_map(Node::descendants);
    let Some(call) = code.find(|code| code.kind() == Kind::Call && code.name().contains("file"))
    else {
        return Ok(());
    };
    let callers = cx
        .project
        .ancestry(cx.module)
        .into_iter()
        .map(|(caller, _)| caller);
    let mut modules = callers
        .chain([cx.module])
        .flat_map(|top| cx.project.descendants(top));
    let Some(writer) = modules.find_map(writer_of_files) else {
        return Ok(());
    };
    let reason = format!(
        "the collection would be copied, and a later {}() may find other files",
        call.name()
    );
    let remedy = "put the collection in a local, and run again";
    Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
        .at(call, "called here")
        .at(writer, "may write files"))
}

fn writer_of_files<'a>(module: &'a Module<'a>) -> Option<Node<'a>> {
    module.blocks("resource").find(|block| {
        block
            .blocks("provisioner")
            .any(|own| own.label(0) == Some("local-exec"))
            || block
                .label(0)
                .is_some_and(|ty| matches!(implied_provider(ty), "local" | "archive"))
    })
}

/// In OpenTofu, an assertion sees a variable as its run gives it, before the declared type applies.
pub fn check_conversion_in_test<'a>(
    cx: &Context<'a>,
    plan: &Plan<'a>,
    at: Node<'a>,
) -> Result<(), Refusal> {
    let Some(run) = TestRun::around(at) else {
        return Ok(());
    };
    if cx.project.settings.engine == Some(Engine::Terraform) {
        return Ok(());
    }
    let read = plan
        .source
        .nodes()
        .flat_map(free_variables)
        .filter_map(Symbol::starting_at);
    for (variable, _) in read.filter(|(symbol, _)| symbol.kind == SymbolKind::Variable) {
        if let Some(argument) = run
            .given_variables()
            .find(|own| own.name() == variable.name)
            && let Ok(given) = eval::constant(argument.value())
            && let Ok(converted) = eval::convert(&given, &cx.module.declared_type(variable))
            && !reads_alike(&given, &converted)
        {
            let reason = "a test would read the collection, which OpenTofu does not convert to its type there";
            let remedy = "write the value as its type makes it, with a set in sorted order, or pass --engine terraform";
            return Err(
                Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(argument, "set here")
            );
        }
    }
    Ok(())
}

/// OpenTofu does fill in the optional attributes.
fn reads_alike(given: &Value, converted: &Value) -> bool {
    if let Some((ours, theirs)) = given.entries().zip(converted.entries()) {
        return ours
            .iter()
            .all(|(name, own)| theirs.get(name).is_none_or(|entry| reads_alike(own, entry)));
    }
    given.to_text() == converted.to_text()
        && given.parts().count() == converted.parts().count()
        && given
            .parts()
            .zip(converted.parts())
            .all(|(own, part)| reads_alike(own, part))
}
