//! Works out an `import` block for each instance of a new resource. They go to the roots, since
//! Terraform ignores one in a child module and plans a create.

use std::collections::BTreeMap;

use crate::analysis::Context;
use crate::analysis::visits::Visit;
use crate::change::{Draft, Refusal, RefusalCode, StateEffect, layout};
use crate::eval::{Cause, Value};
use crate::model::{self, Address, Feature, Symbol, path};
use crate::syntax::{Kind, Node, SourceFile, quote};

const COMPUTED_ID: Feature =
    Feature::since("expressions in an import's `id`", [1, 6, 0], [1, 6, 0]);

/// The id of each address in one deployment.
type Ids = BTreeMap<Address, String>;

pub(super) fn record<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    parent: Symbol<'a>,
    new: Symbol<'_>,
    items: &[Node<'a>],
    import_id: &str,
) -> Result<(), Refusal> {
    draft.assume_callers(
        cx.module,
        "imports reach only the roots that are seen, and this is",
    );
    let id = SourceFile::expression(layout::rewrite(import_id, |node| {
        parent_argument(cx, parent, node)
    }));
    let mut roots: BTreeMap<&str, BTreeMap<&str, Ids>> = BTreeMap::new();
    for module in draft.rely_on(cx.deployed(cx.module).map_err(unknown_instances)?) {
        let root = module.deployment.root;
        let deployments = roots
            .entry(root)
            .or_insert_with(|| deployments_of(cx, root));
        let ids = deployments.entry(&module.deployment.name).or_default();
        for instance in draft.rely_on(module.instances_of(cx, parent).map_err(unknown_instances)?) {
            check_set(cx, &instance.visit, items)?;
            let address = module.address.join(&Address::of(new, instance.key));
            ids.insert(address, id_of(cx, draft, &instance.visit, id.root())?);
        }
    }
    for (root, deployments) in roots {
        let Some(module) = cx.project.module(root) else {
            continue;
        };
        for (to, id) in agreed_ids(cx, draft, root, &deployments, id.root())? {
            draft.affects_state(
                module,
                StateEffect::Import {
                    to,
                    id,
                    provider: None,
                },
            );
        }
    }
    draft.note("an import fails where its object does not exist: delete the import blocks once every state has applied them");
    Ok(())
}

/// A root's deployments all read its imports, so those that never reach the module count too.
fn deployments_of<'a>(cx: &Context<'a>, root: &str) -> BTreeMap<&'a str, Ids> {
    let mut deployments = BTreeMap::new();
    if let Some(module) = cx.project.module(root)
        && let Some(root) = cx.project.root(module)
    {
        for deployment in &root.deployments {
            deployments.insert(deployment.name.as_str(), Ids::new());
        }
    }
    deployments
}

/// The argument that `_parent.NAME` stands for. An attribute that no argument sets stays unknown.
fn parent_argument<'a>(cx: &Context<'a>, parent: Symbol<'a>, code: Node<'_>) -> Option<String> {
    if code.target()?.text() != "_parent" {
        return None;
    }
    let name = code.step_name()?;
    match cx.module.argument(parent, &name) {
        Some(value) => Some(value.unwrapped().code().into_owned()),
        None => Some(format!("_parent.{name}")),
    }
}

fn id_of<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    visit: &Visit<'a>,
    id: Node<'_>,
) -> Result<String, Refusal> {
    let value = match visit.value(cx, id) {
        Some(value) => draft.rely_on(value),
        None => Value::null(),
    };
    if value.all_marks().sensitive {
        let remedy = "wrap it in nonsensitive() if it is no secret, or import by hand";
        return Err(Refusal::new(
            RefusalCode::SensitiveKey,
            "the import id is sensitive",
            remedy,
        ));
    }
    value.to_text().ok_or_else(|| unknown_id(value.cause()))
}

fn unknown_id(cause: Option<&Cause>) -> Refusal {
    let by_hand = "write the resource and its import by hand";
    let (code, source, remedy) = match cause {
        Some(Cause::NoValue(name)) => match name.strip_prefix("_parent.") {
            Some(attribute) => (
                RefusalCode::UnknownKey,
                format!("`{attribute}`, which only the provider knows"),
                by_hand,
            ),
            None => (
                RefusalCode::NoValues,
                format!("{name}, which nothing here gives"),
                "pass it with --var or --var-file",
            ),
        },
        Some(Cause::Workspace) => (
            RefusalCode::NoValues,
            "terraform.workspace".to_owned(),
            "name each one with --workspace NAME",
        ),
        Some(Cause::Apply(source)) => (
            RefusalCode::UnknownKey,
            format!("{source}, which is known only after apply"),
            by_hand,
        ),
        Some(
            Cause::Outside(source)
            | Cause::Unsupported(source)
            | Cause::Limit(source)
            | Cause::Unreadable(source),
        ) => (
            RefusalCode::NoValues,
            format!("{source}, which cannot be evaluated here"),
            by_hand,
        ),
        None => (
            RefusalCode::NotEquivalent,
            "a value that is null or no string".to_owned(),
            by_hand,
        ),
    };
    Refusal::new(code, format!("the import id depends on {source}"), remedy)
}

/// An argument that is null or empty configures nothing, so there would be nothing to import.
fn check_set<'a>(cx: &Context<'a>, visit: &Visit<'a>, items: &[Node<'a>]) -> Result<(), Refusal> {
    for item in items {
        if item.kind() == Kind::Argument
            && let Some(value) = visit.value(cx, item.value())
            && value.rules_out(|value| value.is_null() || value.as_str() == Some(""))
        {
            let reason = format!(
                "`{}` is null or empty for some instance, which then has nothing to import",
                item.name()
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "write the resource by hand, with a count of its own",
            )
            .at(item.value(), "unset"));
        }
    }
    Ok(())
}

/// The imports of one root, with each id as code. Where only the ids differ, the root computes them.
fn agreed_ids<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    root: &str,
    deployments: &BTreeMap<&str, Ids>,
    id: Node<'_>,
) -> Result<Ids, Refusal> {
    let Some((name, first)) = deployments.first_key_value() else {
        return Ok(Ids::new());
    };
    let Some((other, _)) = deployments.iter().find(|(_, ids)| *ids != first) else {
        return Ok(first
            .iter()
            .map(|(to, id)| (to.clone(), quote(id)))
            .collect());
    };
    let is_computable = root == cx.module.folder
        && deployments.values().all(|ids| ids.keys().eq(first.keys()))
        && !model::free_variables(id).any(|variable| matches!(variable.name(), "count" | "each"));
    if is_computable {
        draft.requires(cx.module, &COMPUTED_ID)?;
        return Ok(first
            .keys()
            .map(|to| (to.clone(), id.text().to_owned()))
            .collect());
    }
    let reason = format!(
        "the deployments {name} and {other} need different imports in {}",
        path::child(root, "imports.tf")
    );
    let remedy = "write the resource by hand, with an import block that uses for_each";
    Err(Refusal::new(
        RefusalCode::DeploymentsDisagree,
        reason,
        remedy,
    ))
}

fn unknown_instances(cause: Cause) -> Refusal {
    let refusal = Refusal::unknown_keys(&cause);
    let remedy = "give the values with --var, --var-file or --workspace, or write the resource and its imports by hand";
    Refusal::new(
        refusal.code,
        format!("each instance needs an import, but {}", refusal.reason),
        remedy,
    )
}
