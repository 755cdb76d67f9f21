//! `remove`: deletes a block or a local that nothing needs. Objects in the state are left standing.

use crate::analysis::Context;
use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode, StateEffect};
use crate::model::{
    Address, Assumption, Role, Symbol, SymbolKind, UnseenCaller, Usage, block_name,
    decides_addresses,
};
use crate::refactor::unread::{check_mocks_hold, retyped_instances};
use crate::refactor::{Operation, Request, Rewrites, Target, check_unread};
use crate::syntax::{Kind, Node};

pub const OPERATION: Operation = Operation {
    name: "remove",
    doc: "Deletes a block or a local that nothing needs. Objects in the state are left standing.",
    target: Target::Block,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let Some(symbol) = Symbol::declared_by(request.target) else {
        return remove_plain(cx, draft, request.target);
    };
    let Some(locals) = emptied_locals(cx, request) else {
        release(cx, draft, symbol)?;
        for definition in cx.module.definitions(symbol) {
            draft.remove(*definition);
        }
        return Ok(());
    };
    for local in locals.arguments().filter_map(Symbol::declared_by) {
        release(cx, draft, local)?;
    }
    draft.remove(locals);
    Ok(())
}

/// Removes a block that declares no name.
fn remove_plain<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    target: Node<'a>,
) -> Result<(), Refusal> {
    let dynamic = target
        .enclosing(Kind::Block)
        .filter(|outer| outer.name() == "dynamic");
    let block = dynamic.unwrap_or(target);
    if block
        .arguments()
        .any(|argument| decides_addresses(block, argument.name()))
    {
        let reason = "this block has a say in what the state holds";
        return Err(Refusal::new(
            RefusalCode::InvalidResult,
            reason,
            "remove it by hand",
        ));
    }
    if let Some(expected) = expectation_of(cx, block) {
        let reason = "a test expects this condition to fail";
        return Err(
            Refusal::new(RefusalCode::NotEquivalent, reason, "change that test first")
                .at(expected, "named here"),
        );
    }

    /// Where a test's `expect_failures` names the block that some code is a condition of.
    fn expectation_of<'a>(cx: &Context<'a>, code: Node<'a>) -> Option<Node<'a>> {
        let holder = code.top_block()?;
        let is_condition = |node: Node<'_>| {
            matches!(
                node.name(),
                "assert" | "validation" | "precondition" | "postcondition"
            )
        };
        if !code.descendants().any(is_condition) {
            return None;
        }
        let runs = cx.project.runs_of(cx.module).into_iter();
        let lists = runs.filter_map(|run| run.block.get("expect_failures"));
        lists.flat_map(Node::descendants).find(|name| {
            name.kind() == Kind::Name
                && holder
                    .labels()
                    .last()
                    .is_some_and(|label| label.name() == name.text())
        })
    }
    if let Some(holder) = block.enclosing(Kind::Block) {
        check_unread(cx, holder, block_name(block))?;
    }
    draft.remove(block);
    Ok(())
}

/// The matched local's `locals` block, if the rule would leave nothing in it.
fn emptied_locals<'a>(cx: &Context<'a>, request: &Request<'_, 'a>) -> Option<Node<'a>> {
    let block = request
        .target
        .enclosing(Kind::Block)
        .filter(|block| block.name() == "locals")?;
    let goes = |local: Node<'a>| {
        Symbol::declared_by(local).is_some_and(|symbol| {
            cx.module.definitions(symbol).len() == 1 && cx.module.own_references(symbol).is_empty()
        }) && (local == request.target || (request.also_matches)(local))
    };
    (!block.file().is_json() && block.arguments().all(goes)).then_some(block)
}

/// Checks that nothing needs a symbol, and takes away what exists only for its sake.
fn release<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, symbol: Symbol<'a>) -> Result<(), Refusal> {
    let definitions = cx.module.definitions(symbol);
    for reference in cx.references(symbol)? {
        match reference.usage {
            _ if definitions.iter().any(|own| own.encloses(reference.node)) => {}
            Usage::History => {}
            Usage::Setting
                if cx
                    .project
                    .also_set_by(cx.module, symbol, reference.node)
                    .is_some() => {}
            Usage::Setting
                if is_declared_by_a_test(cx, symbol) && reference.node.file().holds_values() => {}
            Usage::Setting => remove_setting(cx, draft, reference.node),
            Usage::Value
            | Usage::DependsOn
            | Usage::ReplaceTrigger
            | Usage::ImportTarget
            | Usage::TestTarget
            | Usage::Provider
            | Usage::Quoted => return Err(still_referenced(symbol, reference.node)),
        }
    }
    if symbol.kind == SymbolKind::Output
        && let Some(read) = Reads::of_output(cx, cx.module, symbol.name)?
            .observers()
            .first()
    {
        return Err(still_referenced(symbol, *read));
    }
    if matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Output) {
        let caller = cx.project.unseen_caller(cx.module);
        draft.assume_callers(cx.module, format!("{symbol} is part of the interface of"));
        if cx.project.root(cx.module).is_some() && !matches!(caller, Some(UnseenCaller::Published))
        {
            draft.assume(
                Assumption::RootInterface,
                format!("a pipeline or another state may depend on {symbol} of this root"),
            );
        }
    }
    check_calls_keep_their_type(cx, symbol)?;
    check_holds_no_provider(cx, symbol)?;
    check_mocks_hold(cx, &[symbol])?;
    if symbol.kind.has_state() {
        draft.affects_state(
            cx.module,
            StateEffect::Forget {
                from: Address::of(symbol, None),
            },
        );
    }
    draft.writes(cx.module, symbol);
    Ok(())
}

/// The engine needs an object's provider even to forget it.
fn check_holds_no_provider<'a>(cx: &Context<'a>, call: Symbol<'a>) -> Result<(), Refusal> {
    let Some(callee) = cx.project.callee(cx.module, call) else {
        return Ok(());
    };
    for module in cx.project.descendants(callee) {
        if let Some(provider) = module.blocks("provider").next() {
            let reason = format!(
                "{call} configures a provider, which the engine needs to forget its objects"
            );
            let remedy = "configure the provider in the root, apply, and run again";
            return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                .at(provider, "configured here"));
        }
    }
    Ok(())
}

fn is_declared_by_a_test(cx: &Context<'_>, variable: Symbol<'_>) -> bool {
    let mut declared = cx
        .module
        .tests
        .iter()
        .flat_map(|file| file.root().blocks("variable"));
    declared.any(|block| block.label(0) == Some(variable.name))
}

/// Without its last untyped output, the instances of a module make a list or a map.
fn check_calls_keep_their_type<'a>(cx: &Context<'a>, symbol: Symbol<'a>) -> Result<(), Refusal> {
    let mut outputs = cx.module.blocks("output").filter_map(Symbol::declared_by);
    if symbol.kind != SymbolKind::Output
        || cx.module.has_typed_outputs()
        || !outputs.all(|output| output == symbol || !cx.module.declared_type(output).has_any())
    {
        return Ok(());
    }
    for call in &cx.project.callers(cx.module).calls {
        if let Some(read) = cx.project.read_of_all_instances(call.caller, call.symbol) {
            return Err(retyped_instances(call.symbol, read));
        }
    }
    Ok(())
}

fn still_referenced(symbol: Symbol<'_>, at: Node<'_>) -> Refusal {
    let reason = format!("{symbol} is still referenced");
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "remove that reference first",
    )
    .at(at, "referenced here")
}

/// Tests and Terragrunt share their values between modules, and ignore those that a module does not declare.
fn remove_setting<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, setting: Node<'a>) {
    if matches!(
        cx.project.sources.role(setting.file().path()),
        Role::Configuration | Role::VarFile
    ) {
        draft.remove(setting);
    }
}
