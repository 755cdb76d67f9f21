//! A `for_each` that is written as `{ for x in LIST : KEY => x }`, where only KEY has to change.

use super::plan::{Plan, holds_only_strings};
use crate::analysis::Context;
use crate::analysis::keys::Order;
use crate::change::layout::code_of;
use crate::change::{Draft, layout, names};
use crate::model::Binder;
use crate::syntax::{ForExpr, Node, Precedence, SourceFile};

pub struct Comprehension<'a> {
    node: Node<'a>,
    parts: ForExpr<'a>,
    /// The old key as a string, in terms of the loop's variables.
    old_key: String,
}

impl<'a> Comprehension<'a> {
    pub fn of(cx: &Context<'a>, draft: &mut Draft<'a>, plan: &Plan<'a>) -> Option<Self> {
        let node = plan.domain.node;
        let parts = node.as_loop()?;
        if plan.domain.order != Order::EachMap
            || parts.groups
            || !Binder::of_value(node)?.is_named_by(parts.value)
        {
            return None;
        }
        let variables: Vec<&str> = parts
            .key_name
            .into_iter()
            .chain([parts.value_name])
            .map(Node::name)
            .collect();
        let in_new_key = names::used_in(SourceFile::expression(&plan.key).root());
        if variables.iter().any(|name| in_new_key.contains(*name)) {
            return None;
        }
        let code = code_of(parts.key?.unwrapped());
        let all_keys = format!(
            "[for {} in {} : {code}]",
            variables.join(", "),
            code_of(parts.collection)
        );
        let is_string = holds_only_strings(cx, &all_keys)
            .and_then(|proof| draft.rely_if_granted(cx, proof))
            .is_some();
        let old_key = if is_string {
            code
        } else {
            format!("tostring({code})")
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
        if names::bound_in(key).contains("each") {
            return None;
        }
        if let Some(position) = Binder::of_key(self.node)
            && position.uses().any(|variable| key.encloses(variable))
        {
            return None;
        }
        Some(layout::substitute(
            &self.old_key,
            &[(self.parts.value_name.name(), "each.value")],
        ))
    }

    pub fn with_new_key(&self, plan: &Plan<'a>) -> String {
        let key = layout::fit(
            &plan.key_of(self.parts.value_name.name(), &self.old_key),
            Precedence::Or,
        );
        let code = layout::rewrite(&code_of(self.node), |node| {
            is_outermost_key(node).then(|| key.clone())
        });
        without_idle_position(code)
    }
}

/// Drops a loop's first variable if nothing reads it any more.
fn without_idle_position(mut code: String) -> String {
    let parsed = SourceFile::expression(&code);
    if let Some(parts) = parsed.root().as_loop()
        && let Some(position) = Binder::of_key(parsed.root())
        && position.uses().next().is_none()
    {
        code.replace_range(
            position.name.span().start..parts.value_name.span().start,
            "",
        );
    }
    code
}

fn is_outermost_key(node: Node<'_>) -> bool {
    node.file()
        .root()
        .as_loop()
        .is_some_and(|parts| parts.key == Some(node))
}
