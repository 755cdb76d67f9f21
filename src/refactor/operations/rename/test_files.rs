//! The names in test files that stand for a module's own, though they are no references to them.

use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{self, Address, Module, Symbol, SymbolKind, Usage, path};
use crate::refactor::Context;
use crate::syntax::{Kind, Node, Span};

pub fn update<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    let own = cx.module.tests.iter().map(|file| file.root());
    match old.kind {
        SymbolKind::Provider => own.for_each(|file| providers(draft, file, old, new)),
        SymbolKind::Output => overridden_outputs(cx, draft, old, new),
        SymbolKind::Variable => {
            for file in own.chain(
                cx.project
                    .callers(cx.module)
                    .test_runs
                    .iter()
                    .map(|run| run.file().root()),
            ) {
                file_variables(cx, draft, file, old, new)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// A test's provider stands in for the module's of the same alias.
fn providers<'a>(draft: &mut Draft<'a>, file: Node<'a>, old: Symbol<'_>, new: Symbol<'_>) {
    let blocks = file.blocks("provider").chain(file.blocks("mock_provider"));
    for alias in blocks
        .filter(|block| block.label(0) == Some(old.ty))
        .filter_map(|block| block.get("alias"))
    {
        if alias.string().is_some_and(|name| name == old.name) {
            draft.rename(alias, new.name);
        }
    }
    let written = format!("{}.{}", old.ty, old.name);
    for run in file.blocks("run") {
        // The keys belong to the module that is run.
        let first = usize::from(run.blocks("module").next().is_some());
        let sides = run
            .get("providers")
            .into_iter()
            .flat_map(Node::children)
            .flat_map(|it| it.children().skip(first));
        for side in sides.filter(|side| side.text().trim_matches('"') == written) {
            let end = side.span().start + side.text().trim_end_matches('"').len();
            draft.splice(side.file(), Span::new(end - old.name.len(), end), new.name);
        }
    }
}

/// `override_module` gives a call's outputs by name.
fn overridden_outputs<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'_>,
    new: Symbol<'_>,
) {
    for call in &cx.project.callers(cx.module).calls {
        let uses = cx
            .project
            .references(call.caller, call.symbol)
            .unwrap_or_default();
        for target in uses.iter().filter(|it| it.usage == Usage::TestTarget) {
            let block = target
                .node
                .enclosing(Kind::Block)
                .filter(|block| block.name() == "override_module");
            let last = block.and_then(|it| Address::steps_of(it.get("target")?)?.pop());
            let outputs = block.filter(|_| last.is_some_and(|(_, node, _)| node == target.node));
            let key = outputs.and_then(|it| it.get("outputs")?.entry(old.name)?.child(0));
            key.into_iter().for_each(|key| draft.rename(key, new.name));
        }
    }
}

/// A file's own `variables` reach every module that it runs.
fn file_variables<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    file: Node<'a>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    let is_other = |module: &&Module<'_>| module.folder != cx.module.folder;
    let sharer = file.blocks("run").find(|run| {
        let has_own = run
            .blocks("variables")
            .any(|block| block.argument(old.name).is_some());
        !has_own
            && module_of(cx, *run)
                .filter(is_other)
                .is_some_and(|module| module.declaration(old).is_some())
    });
    let settings = file
        .blocks("variables")
        .filter_map(|block| block.argument(old.name)?.name_node());
    let declared = file
        .blocks("variable")
        .filter_map(|block| block.labels().next());
    let names: Vec<Node<'a>> = settings
        .chain(declared.filter(|label| label.name() == old.name))
        .collect();
    if let Some((name, run)) = names.first().zip(sharer) {
        let reason = format!("a test sets {old} for another module too");
        let refusal = Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "set it in each `run` block, and run again",
        );
        return Err(refusal
            .at(*name, "set here")
            .at(run, "runs the other module"));
    }
    names.iter().for_each(|name| draft.rename(*name, new.name));
    let reads = model::free_variables(file)
        .filter(|_| !names.is_empty())
        .filter_map(Symbol::starting_at);
    for (_, node) in reads.filter(|(symbol, _)| *symbol == old) {
        let run = node.top_block().filter(|block| block.name() == "run");
        let is_theirs = run
            .and_then(|run| module_of(cx, run))
            .filter(is_other)
            .is_some_and(|it| it.declaration(old).is_some())
            && node
                .enclosing(Kind::Block)
                .is_some_and(|block| block.name() != "variables");
        node.child(1)
            .filter(|_| !is_theirs)
            .into_iter()
            .for_each(|name| draft.rename(name, new.name));
    }
    Ok(())
}

fn module_of<'a>(cx: &Context<'a>, run: Node<'a>) -> Option<&'a Module<'a>> {
    let owner = cx.project.owner(run.file().path())?;
    match run.blocks("module").find_map(|block| block.get("source")) {
        Some(source) => cx.project.module(&path::join(owner, &source.string()?)?),
        None => cx.project.module(owner),
    }
}
