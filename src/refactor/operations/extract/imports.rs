//! Works out an `import` block for each instance of a new resource. They go to the roots, since
//! Terraform ignores one in a child module and plans a create.

use std::collections::BTreeMap;

use crate::change::{Draft, Refusal, RefusalCode, StateEffect, layout};
use crate::eval::{Cause, Value};
use crate::instance::{CallKey, Instance, Member};
use crate::model::{self, Address, Assumption, Deployment, Feature, Symbol, path};
use crate::refactor::Context;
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
    if cx.project.is_published(cx.module) {
        draft.assume(
            Assumption::Callers,
            "imports reach only the roots in this workspace, and the module is published",
        );
    }
    let id = id_code(cx, parent, import_id);
    let parsed = SourceFile::expression(id.as_str());
    let mut roots: BTreeMap<&str, BTreeMap<&str, Ids>> = BTreeMap::new();
    for &instance in cx
        .evaluator
        .instances(cx.module)
        .map_err(|cause| unknown_instances(&cause))?
        .iter()
    {
        draft.relies_on(&cx.evaluator.existence(instance));
        let Some(deployment) = cx.evaluator.deployment(instance) else {
            continue;
        };
        let ids = deployments_of(cx, &mut roots, deployment)
            .entry(&deployment.name)
            .or_default();
        let at = match cx.evaluator.address(instance) {
            Ok(at) => at,
            Err(CallKey::Unknown(cause)) => return Err(unknown_instances(&cause)),
            Err(_) => continue,
        };
        let expansion = cx.evaluator.expansion(instance, parent);
        expansion
            .unknown
            .iter()
            .try_for_each(|cause| Err(unknown_instances(cause)))?;
        draft.relies_on(&expansion.marks);
        for member in &expansion.members {
            check_set(cx, instance, member, items)?;
            let id = id_of(cx, draft, instance, member, parsed.root())?;
            ids.insert(at.join(&Address::of(new, member.key.clone())), id);
        }
    }
    for (root, deployments) in roots {
        let Some(module) = cx.project.module(root) else {
            continue;
        };
        for (to, id) in agreed_ids(cx, draft, root, &deployments, parsed.root())? {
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
fn deployments_of<'r, 'a>(
    cx: &Context<'a>,
    roots: &'r mut BTreeMap<&'a str, BTreeMap<&'a str, Ids>>,
    deployment: &'a Deployment<'a>,
) -> &'r mut BTreeMap<&'a str, Ids> {
    roots.entry(deployment.root).or_insert_with(|| {
        let root = cx
            .project
            .module(deployment.root)
            .and_then(|module| cx.project.root(module));
        root.into_iter()
            .flat_map(|root| &root.deployments)
            .map(|it| (it.name.as_str(), Ids::new()))
            .collect()
    })
}

/// The id in terms of the parent's own arguments. An attribute that no argument sets stays unknown.
fn id_code<'a>(cx: &Context<'a>, parent: Symbol<'a>, import_id: &str) -> String {
    layout::rewrite(import_id, |node| {
        node.target()
            .filter(|target| target.kind() == Kind::Variable && target.name() == "_parent")?;
        let name = node.step_name()?;
        Some(match cx.module.argument(parent, &name) {
            Some(value) => value.bare().code().into_owned(),
            None => format!("_parent.{name}"),
        })
    })
}

fn id_of<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    instance: Instance,
    member: &Member<'a>,
    id: Node<'_>,
) -> Result<String, Refusal> {
    let value = cx
        .evaluator
        .evaluate(instance, id, &member.bindings)
        .unwrap_or_else(|_| Value::null());
    let marks = value.all_marks();
    if marks.sensitive {
        let remedy = "wrap it in nonsensitive() if it is no secret, or import by hand";
        return Err(Refusal::new(
            RefusalCode::SensitiveKey,
            "the import id is sensitive",
            remedy,
        ));
    }
    draft.relies_on(&marks);
    value.to_text().ok_or_else(|| {
        let by_hand = "write the resource and its import by hand";
        let (code, cause, remedy) = match value.cause() {
            Some(Cause::NoValue(name)) if name.starts_with("_parent.") => (
                RefusalCode::UnknownKey,
                format!(
                    "`{}`, which only the provider knows",
                    &name["_parent.".len()..]
                ),
                by_hand,
            ),
            Some(Cause::NoValue(name)) => (
                RefusalCode::NoValues,
                format!("{name}, which nothing here gives"),
                "pass it with --var or --var-file",
            ),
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
        Refusal::new(code, format!("the import id depends on {cause}"), remedy)
    })
}

/// An argument that is null or empty configures nothing, so there would be nothing to import.
fn check_set<'a>(
    cx: &Context<'a>,
    instance: Instance,
    member: &Member<'a>,
    items: &[Node<'a>],
) -> Result<(), Refusal> {
    let is_unset = |item: &&Node<'a>| {
        let value = cx
            .evaluator
            .evaluate(instance, item.value(), &member.bindings);
        value.is_ok_and(|value| value.is_null() || value.as_str() == Some(""))
    };
    let Some(item) = items
        .iter()
        .filter(|item| item.kind() == Kind::Argument)
        .find(is_unset)
    else {
        return Ok(());
    };
    let reason = format!(
        "`{}` is null or empty for some instance, which then has nothing to import",
        item.name()
    );
    Err(Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "write the resource by hand, with a count of its own",
    )
    .at(item.value(), "unset"))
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

fn unknown_instances(cause: &Cause) -> Refusal {
    let refusal = Refusal::unknown_keys(cause);
    let remedy = "give the values with --var, --var-file or --workspace, or write the resource and its imports by hand";
    Refusal::new(
        refusal.code,
        format!("each instance needs an import, but {}", refusal.reason),
        remedy,
    )
}
