//! A `for_each` that is written as `{ for x in LIST : KEY => x }`, where only KEY has to change.

use super::domain::Order;
use super::plan::Plan;
use crate::analysis::{Context, Proven};
use crate::change::layout;
use crate::change::layout::code_of;
use crate::eval::{Type, Value};
use crate::model::Binder;
use crate::syntax::{ForExpr, Kind, Node, Precedence, SourceFile};

pub struct Comprehension<'a> {
    node: Node<'a>,
    parts: ForExpr<'a>,
    /// The old key as a string, in terms of the loop's variables.
    old_key: String,
}

impl<'a> Comprehension<'a> {
    pub fn of(cx: &Context<'a>, plan: &Plan<'a>) -> Option<Self> {
        let node = Some(plan.domain.node).filter(|_| plan.domain.order == Order::EachMap)?;
        let parts = node.as_loop().filter(|parts| !parts.groups)?;
        let is_bound = |name: &str| {
            parts
                .key_name
                .into_iter()
                .chain([parts.value_name])
                .any(|it| it.name() == name)
        };
        let new_key = SourceFile::expression(&plan.key);
        let is_captured = new_key
            .root()
            .descendants()
            .any(|it| it.kind() == Kind::Variable && is_bound(it.name()));
        if is_captured || parts.value.bare().text() != parts.value_name.name() {
            return None;
        }
        let old_key = code_of(parts.key?.bare());
        let old_key = if gives_strings(cx, parts, &old_key) {
            old_key
        } else {
            format!("tostring({old_key})")
        };
        Some(Self {
            node,
            parts,
            old_key,
        })
    }

    /// The old key in the block's body, unless it takes the element's position to tell it.
    pub fn old_each_key(&self) -> Option<String> {
        let key = self.parts.key?;
        let mut positions = self.parts.key_name.into_iter().flat_map(|name| {
            Binder {
                owner: self.node,
                name,
            }
            .uses()
        });
        (!positions.any(|it| key.encloses(it))).then(|| {
            layout::substitute(
                &self.old_key,
                &[(self.parts.value_name.name(), "each.value")],
            )
        })
    }

    pub fn with_new_key(&self, plan: &Plan<'a>) -> String {
        let key = layout::fit(
            &plan.key_of(self.parts.value_name.name(), &self.old_key),
            Precedence::Or,
        );
        let is_key = |node: Node<'_>| {
            let owner = node.parent().filter(|owner| owner.parent().is_none());
            owner
                .and_then(Node::as_loop)
                .is_some_and(|parts| parts.key == Some(node))
        };
        without_idle_position(layout::rewrite(&code_of(self.node), |node| {
            is_key(node).then(|| key.clone())
        }))
    }
}

fn gives_strings<'a>(cx: &Context<'a>, parts: ForExpr<'a>, key: &str) -> bool {
    let names: Vec<&str> = parts
        .key_name
        .into_iter()
        .chain([parts.value_name])
        .map(Node::name)
        .collect();
    let keys = SourceFile::expression(format!(
        "[for {} in {} : {key}]",
        names.join(", "),
        code_of(parts.collection)
    ));
    let are_strings = |keys: &Value| Some(keys.items()?.iter().all(|it| it.ty() == Type::String));
    cx.agreed(keys.root(), are_strings)
        .and_then(Proven::without_assumptions)
        == Some(true)
}

/// Drops a loop's first variable if nothing reads it any more.
fn without_idle_position(mut code: String) -> String {
    let parsed = SourceFile::expression(&code);
    let owner = parsed.root();
    if let Some(parts) = owner.as_loop()
        && let Some(name) = parts
            .key_name
            .filter(|name| Binder { owner, name: *name }.uses().next().is_none())
    {
        code.replace_range(name.span().start..parts.value_name.span().start, "");
    }
    code
}
