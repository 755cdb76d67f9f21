//! Compares instance keys before and after an edit that feeds `count`, `for_each` or `enabled`.

use std::collections::BTreeSet;

use crate::analysis::Context;
use crate::change::{self, Draft, Refusal, RefusalCode};
use crate::eval::Marks;
use crate::instance::{Evaluator, Instance};
use crate::model::{Assumption, InstanceKey, Module, Project, Symbol, SymbolKind, Usage};
use crate::syntax::{Kind, Node};

pub(super) fn compare<'a>(cx: &Context<'a>, draft: &mut Draft<'a>) -> Result<(), Refusal> {
    let preview = draft.preview();
    let mut flow = Flow {
        project: cx.project,
        seen: BTreeSet::new(),
        fed: Vec::new(),
    };
    for edit in &preview.edits {
        let module = cx
            .project
            .owner(edit.at.path())
            .and_then(|folder| cx.project.module(folder));
        let file = cx.project.sources.file(edit.at.path());
        let Some((module, file)) = module.zip(file) else {
            continue;
        };
        let mut nodes = file
            .item_at(edit.span().start)
            .unwrap_or(file.root())
            .descendants();
        let around = nodes.rfind(|it| {
            matches!(it.kind(), Kind::Argument | Kind::Block) && it.span().contains(edit.span())
        });
        around
            .into_iter()
            .for_each(|item| flow.follow(module, item));
    }
    if flow.fed.is_empty() {
        return Ok(());
    }
    let mut sources = cx.project.sources.clone();
    change::apply(cx.project.sources, [&preview])
        .into_iter()
        .for_each(|it| sources.write(sources.parse(&it.path, it.new_text())));
    let project = Project::new(&sources, cx.project.settings);
    let evaluator = Evaluator::new(&project);
    for (module, symbol) in flow.fed {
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

/// Follows a value from where it is edited to the repetitions that depend on it.
struct Flow<'a> {
    project: &'a Project<'a>,
    seen: BTreeSet<(&'a str, Symbol<'a>, &'a str)>,
    fed: Vec<(&'a Module<'a>, Symbol<'a>)>,
}

impl<'a> Flow<'a> {
    fn follow(&mut self, module: &'a Module<'a>, node: Node<'a>) {
        let Some((symbol, declaration)) = Symbol::enclosing(node) else {
            return;
        };
        let item = declaration
            .items()
            .find(|item| item.encloses(node))
            .map_or("", Node::name);
        if !self.seen.insert((module.folder, symbol, item)) {
            return;
        }
        let is_switch = || {
            std::iter::once(node)
                .chain(node.ancestors())
                .any(|it| it.name() == "enabled" && it.kind() == Kind::Argument)
        };
        match (symbol.kind, item) {
            (
                SymbolKind::Variable | SymbolKind::Output,
                "description" | "validation" | "precondition",
            ) => {}
            (SymbolKind::Local | SymbolKind::Variable | SymbolKind::Output, _) => {
                self.follow_uses(module, symbol, None)
            }
            (_, "count" | "for_each") => self.fed.push((module, symbol)),
            (_, "lifecycle") => self.fed.extend(is_switch().then_some((module, symbol))),
            (SymbolKind::Module, input) => {
                let Some(callee) = self.project.callee(module, symbol) else {
                    return;
                };
                let variables = callee
                    .declarations()
                    .map(|(it, _)| it)
                    .filter(|it| it.kind == SymbolKind::Variable);
                let is_added = |name| input.is_empty() && declaration.argument(name).is_none();
                variables
                    .filter(|it| it.name == input || is_added(it.name))
                    .for_each(|it| self.follow_uses(callee, it, None));
            }
            (SymbolKind::Resource, attribute) => self.follow_uses(module, symbol, Some(attribute)),
            _ => self.follow_uses(module, symbol, None),
        }
    }

    fn follow_uses(&mut self, module: &'a Module<'a>, symbol: Symbol<'a>, attribute: Option<&str>) {
        for reference in self.project.references(module, symbol).unwrap_or_default() {
            let whole = std::iter::successors(Some(reference.node), |node| node.next_step())
                .last()
                .unwrap_or(reference.node);
            let is_read = attribute.is_none_or(|name| {
                whole
                    .descendants()
                    .any(|step| step.step_name().is_some_and(|it| it == name))
            });
            if let Some(user) = self.project.module(reference.folder)
                && matches!(
                    reference.usage,
                    Usage::Value | Usage::OutputRead | Usage::WholeCall
                )
                && is_read
            {
                self.follow(user, reference.node);
            }
        }
    }
}
