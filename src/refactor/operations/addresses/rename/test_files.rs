//! The names in test files that stand for a module's own, though they are no references to them.

use std::sync::Arc;

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{
    Module, Reference, Symbol, SymbolKind, TestRun, free_variables, is_auto_loaded,
};
use crate::syntax::{Kind, Node, SourceFile, Span};

pub fn update<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    match old.kind {
        SymbolKind::Provider => {
            for file in cx.project.test_files_of(cx.module) {
                check_own_alias(cx, file, old, new)?;
                rename_provider(cx, draft, file, old, new);
            }
        }
        SymbolKind::Output => rename_overridden_outputs(cx, draft, old, new),
        SymbolKind::Variable => {
            for file in cx.project.test_files_of(cx.module) {
                check_uncaptured(cx, file, old, new)?;
                rename_file_variable(cx, draft, file, old, new)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// A test's provider stands in for the module's of the same alias.
fn rename_provider<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    file: &'a Arc<SourceFile>,
    old: Symbol<'_>,
    new: Symbol<'_>,
) {
    for alias in aliases(file, old) {
        draft.rename(alias, new.name);
    }
    let written = format!("{}.{}", old.ty, old.name);
    for run in TestRun::all_in(file) {
        let Some(providers) = run.block.get("providers") else {
            continue;
        };
        // The keys belong to the module that is run.
        let skipped = usize::from(other_module(cx, run).is_some());
        for entry in providers.children() {
            for side in entry.children().skip(skipped) {
                if side.text().trim_matches('"') == written {
                    let end = side.span().start + side.text().trim_end_matches('"').len();
                    draft.splice(file, Span::new(end - old.name.len(), end), new.name);
                }
            }
        }
    }
}

/// The `alias` of each block of a test that configures or mocks a provider's alias.
fn aliases<'a>(file: &'a Arc<SourceFile>, provider: Symbol<'_>) -> Vec<Node<'a>> {
    let blocks = file
        .root()
        .blocks("provider")
        .chain(file.root().blocks("mock_provider"));
    blocks
        .filter(|block| block.label(0) == Some(provider.ty))
        .filter_map(|block| block.get("alias"))
        .filter(|alias| alias.string().as_deref() == Some(provider.name))
        .collect()
}

/// A run with no `providers` takes the test's providers by their names.
fn check_own_alias<'a>(
    cx: &Context<'a>,
    file: &'a Arc<SourceFile>,
    old: Symbol<'_>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    if let Some(&alias) = aliases(file, new).first() {
        let reason = format!("a test already has {new}");
        return Err(
            Refusal::new(RefusalCode::NameTaken, reason, "choose another name")
                .at(alias, "declared here"),
        );
    }
    let Some(&alias) = aliases(file, old).first() else {
        return Ok(());
    };
    for run in TestRun::all_in(file).filter(|run| run.block.get("providers").is_none()) {
        if let Some(other) = other_module(cx, run)
            && [old, new].iter().any(|name| {
                other.declaration(*name).is_some() || other.expected_alias(*name).is_some()
            })
        {
            let reason = format!("a test gives {old} to another module too");
            let remedy = "list the `providers` of that run, and run again";
            return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                .at(alias, "declared here")
                .at(run.block, "runs the other module"));
        }
    }
    Ok(())
}

/// A value that a test gives to all its runs would reach another module under the new name.
fn check_uncaptured<'a>(
    cx: &Context<'a>,
    file: &'a Arc<SourceFile>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    let is_for_all_runs = |setting: &Reference<'a>| {
        let holder = setting.node.file();
        is_auto_loaded(holder.path())
            || holder.path() == file.path() && TestRun::around(setting.node).is_none()
    };
    let is_declared = file
        .root()
        .blocks("variable")
        .any(|block| block.label(0) == Some(old.name));
    for run in TestRun::all_in(file).filter(|run| !run.sets(new.name)) {
        if let Some(declaration) = other_module(cx, run).and_then(|other| other.declaration(new))
            && (is_declared
                || cx
                    .project
                    .settings_of(cx.module, old.name)?
                    .iter()
                    .any(is_for_all_runs))
        {
            let reason = format!("a test would give its value to {new} of another module too");
            return Err(
                Refusal::new(RefusalCode::NameTaken, reason, "choose another name")
                    .at(declaration, "declared here"),
            );
        }
    }
    Ok(())
}

fn other_module<'a>(cx: &Context<'a>, run: TestRun<'a>) -> Option<&'a Module<'a>> {
    cx.project
        .module_run_by(run)
        .filter(|module| module.folder != cx.module.folder)
}

/// `override_module` gives a call's outputs by name.
fn rename_overridden_outputs<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'_>,
    new: Symbol<'_>,
) {
    for key in cx
        .project
        .overrides_of_output(cx.module, old.name)
        .iter()
        .filter_map(|entry| entry.child(0))
    {
        draft.rename(key, new.name);
    }
}

/// A file's own `variables` reach every module that it runs.
fn rename_file_variable<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    file: &'a Arc<SourceFile>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    let mut names = Vec::new();
    for block in file.root().blocks("variables") {
        names.extend(block.argument(old.name).and_then(Node::name_node));
    }
    for block in file.root().blocks("variable") {
        if block.label(0) == Some(old.name) {
            names.extend(block.labels().next());
        }
    }
    let Some(&first) = names.first() else {
        return Ok(());
    };

    for run in TestRun::all_in(file) {
        let passes_it_on = run
            .variables()
            .flat_map(free_variables)
            .filter_map(Symbol::starting_at)
            .any(|(read, _)| read == old);
        if (!run.sets(old.name) || passes_it_on && run.runs_own_module())
            && runs_another_with(cx, run, old)
        {
            let reason = format!("a test sets {old} for another module too");
            let remedy = "set it in each `run` block, and run again";
            return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                .at(first, "set here")
                .at(run.block, "runs the other module"));
        }
    }

    for name in names {
        draft.rename(name, new.name);
    }
    for (symbol, read) in free_variables(file.root()).filter_map(Symbol::starting_at) {
        let is_in_variables = read.enclosing(Kind::Block).map(Node::name) == Some("variables");
        let is_theirs = !is_in_variables
            && TestRun::around(read).is_some_and(|run| runs_another_with(cx, run, old));
        if symbol == old
            && !is_theirs
            && let Some(name) = read.child(1)
        {
            draft.rename(name, new.name);
        }
    }
    Ok(())
}

/// Whether a run is of another module that has a variable of the same name.
fn runs_another_with<'a>(cx: &Context<'a>, run: TestRun<'a>, variable: Symbol<'a>) -> bool {
    other_module(cx, run).is_some_and(|module| module.declaration(variable).is_some())
}
