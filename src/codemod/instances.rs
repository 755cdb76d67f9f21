//! Compares instance keys before and after an edit that feeds `count`, `for_each` or `enabled`.

use std::collections::BTreeSet;

use crate::analysis::{Context, feeds};
use crate::change::{self, Draft, Edit, Refusal, RefusalCode};
use crate::eval::Marks;
use crate::instance::{Evaluator, Instance};
use crate::model::{Assumption, InstanceKey, Module, Project, Symbol};
use crate::syntax::{Kind, Node};

pub(super) fn compare<'a>(cx: &Context<'a>, draft: &mut Draft<'a>) -> Result<(), Refusal> {
    let preview = draft.preview();
    let edited = preview
        .edits
        .iter()
        .filter_map(|edit| item_around(cx, edit))
        .collect();
    let fed = feeds::repetitions_fed_by(cx, edited);
    if fed.is_empty() {
        return Ok(());
    }
    let mut sources = cx.project.sources.clone();
    change::apply(cx.project.sources, [&preview])
        .into_iter()
        .for_each(|it| sources.write(sources.parse(&it.path, it.new_text())));
    let project = Project::new(&sources, cx.project.settings);
    let evaluator = Evaluator::new(&project);
    for (module, symbol) in fed {
        let Some((changed, own)) = project
            .module(module.folder)
            .and_then(|it| Some((it, it.resolve(symbol)?)))
        else {
            continue;
        };
        match (
            keys(&cx.evaluator, module, symbol),
            keys(&evaluator, changed, own),
        ) {
            (Some((old, before)), Some((new, after)))
                if old.iter().collect::<BTreeSet<_>>() == new.iter().collect()
                    && (old == new || old.len() == 1 || new.len() == 1) =>
            {
                draft.relies_on(&before);
                draft.relies_on(&after);
            }
            (Some(_), Some(_)) => {
                let refusal = Refusal::new(
                    RefusalCode::NotEquivalent,
                    format!("the edit would change the instances of {symbol}"),
                    "make this change by hand, with `moved` blocks",
                );
                return Err(module
                    .declaration(symbol)
                    .into_iter()
                    .fold(refusal, |it, block| {
                        it.at(block.labels().last().unwrap_or(block), "fed by the edit")
                    }));
            }
            _ => draft.assume(
                Assumption::SameInstances,
                format!("the edit feeds the instance keys of {symbol}, which cannot be compared"),
            ),
        }
    }
    Ok(())
}

/// What decides the addresses of a block in one module instance: its keys, and whether it is enabled.
type Keys = (Vec<Option<InstanceKey>>, Option<bool>);

/// One entry if the keys are the same for any inputs, and else one for each module instance.
fn keys<'a>(
    evaluator: &Evaluator<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
) -> Option<(Vec<Keys>, Marks)> {
    let enabled = module
        .definitions(symbol)
        .iter()
        .flat_map(|block| block.blocks("lifecycle"))
        .find_map(|it| it.get("enabled"));
    let read = |instances: &[Instance]| {
        let mut marks = Marks::default();
        let keys = instances.iter().map(|&instance| {
            let expansion = evaluator.expansion(instance, symbol);
            let switch = enabled
                .map(|node| evaluator.evaluate(instance, node, &[]).ok())
                .map_or(Some(true.into()), |value| value)?;
            [&expansion.marks, &switch.marks]
                .into_iter()
                .for_each(|own| marks.add(own));
            let keys = expansion
                .members
                .iter()
                .map(|member| member.key.clone())
                .collect();
            (expansion.unknown.is_none() && switch.as_bool().is_some())
                .then(|| (keys, switch.as_bool()))
        });
        Some((keys.collect::<Option<_>>()?, marks))
    };
    read(&[evaluator.generic(module)]).or_else(|| read(&evaluator.instances(module).ok()?))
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
