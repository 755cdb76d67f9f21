//! Compares instance keys before and after an edit that feeds `count`, `for_each` or `enabled`.

use crate::analysis::same_instances::{Revision, has_same_instances};
use crate::analysis::{Context, Verdict, feeds};
use crate::change::{self, Draft, Edit, Refusal, RefusalCode};
use crate::model::{Assumption, Module, Project, Symbol, SymbolKind};
use crate::syntax::{Kind, Node};

pub(super) fn compare<'a>(cx: &Context<'a>, draft: &mut Draft<'a>) -> Result<(), Refusal> {
    let preview = draft.preview();
    let edited: Vec<Node<'a>> = preview
        .edits
        .iter()
        .filter_map(|edit| item_around(cx, edit))
        .collect();
    if let Some(local) = edited.iter().find(|item| feeds_a_source(cx, **item)) {
        let reason = "the edit feeds the `source` or the `version` of a module call";
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "make this change by hand",
        )
        .at(*local, "read by init"));
    }
    let fed = feeds::repetitions_fed_by(cx, edited);
    if fed.is_empty() {
        return Ok(());
    }

    let mut sources = cx.project.sources.clone();
    for change in change::apply(cx.project.sources, [&preview]) {
        sources.write(sources.parse(&change.path, change.new_text()));
    }
    let project = Project::new(&sources, cx.project.settings);
    let Some(own_module) = project.module(cx.module.folder) else {
        return Ok(());
    };
    let after = Context::new(&project, own_module);
    for (module, block) in fed {
        let Some(changed) = project.module(module.folder) else {
            continue;
        };
        let Some(changed_block) = changed.resolve(block) else {
            continue;
        };
        let old = Revision { cx, module, block };
        let new = Revision {
            cx: &after,
            module: changed,
            block: changed_block,
        };
        match has_same_instances(old, new) {
            Verdict::Proved(proof) => draft.rely_on(proof),
            Verdict::Refuted => return Err(changed_instances(module, block)),
            Verdict::Unknown => draft.assume(
                Assumption::SameInstances,
                format!("the edit feeds the instance keys of {block}, which cannot be compared"),
            ),
        }
    }
    Ok(())
}

fn feeds_a_source<'a>(cx: &Context<'a>, item: Node<'a>) -> bool {
    Symbol::enclosing(item).is_some_and(|(symbol, _)| {
        (symbol.kind == SymbolKind::Local || item.name() == "default")
            && cx.dependencies().is_needed_at_init(symbol)
    })
}

fn changed_instances(module: &Module<'_>, block: Symbol<'_>) -> Refusal {
    let reason = format!("the edit would change the instances of {block}");
    let refusal = Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "make this change by hand, with `moved` blocks",
    );
    match module
        .declaration(block)
        .and_then(|declaration| declaration.labels().last())
    {
        Some(label) => refusal.at(label, "fed by the edit"),
        None => refusal,
    }
}

/// The innermost argument or block that holds an edit.
fn item_around<'a>(cx: &Context<'a>, edit: &Edit) -> Option<Node<'a>> {
    let file = cx.project.sources.file(edit.at.path())?;
    let mut nodes = file
        .item_at(edit.span().start)
        .unwrap_or(file.root())
        .descendants();
    nodes.rfind(|node| {
        matches!(node.kind(), Kind::Argument | Kind::Block) && node.span().contains(edit.span())
    })
}
