//! The names in test files that stand for a module's own, though they are no references to them.

use std::sync::Arc;

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{Symbol, SymbolKind, TestRun, free_variables};
use crate::syntax::{Kind, Node, SourceFile, Span};

pub fn update<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'a>,
    new: Symbol<'_>,
) -> Result<(), Refusal> {
    match old.kind {
        SymbolKind::Provider => {
            for file in &cx.module.tests {
                rename_provider(draft, file, old, new);
            }
        }
        SymbolKind::Output => rename_overridden_outputs(cx, draft, old, new),
        SymbolKind::Variable => {
            for file in cx.project.test_files_of(cx.module) {
                rename_file_variable(cx, draft, file, old, new)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// A test's provider stands in for the module's of the same alias.
fn rename_provider<'a>(
    draft: &mut Draft<'a>,
    file: &'a Arc<SourceFile>,
    old: Symbol<'_>,
    new: Symbol<'_>,
) {
    let root = file.root();
    for block in root.blocks("provider").chain(root.blocks("mock_provider")) {
        if block.label(0) == Some(old.ty)
            && let Some(alias) = block.get("alias")
            && alias.string().as_deref() == Some(old.name)
        {
            draft.rename(alias, new.name);
        }
    }

    let written = format!("{}.{}", old.ty, old.name);
    for run in TestRun::all_in(file) {
        let Some(providers) = run.block.get("providers") else {
            continue;
        };
        // The keys belong to the module that is run.
        let skipped = if run.runs_own_module() { 0 } else { 1 };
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
        if !run.sets(old.name) && runs_another_with(cx, run, old) {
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
    let Some(module) = cx.project.module_run_by(run) else {
        return false;
    };
    module.folder != cx.module.folder && module.declaration(variable).is_some()
}
