//! The code that gives what one reference gave: an instance, or all of them in their old order.

use std::rc::Rc;

use super::plan::{Names, Plan, elements_code};
use crate::analysis::keys::Order;
use crate::change::{Draft, layout, names};
use crate::model;
use crate::syntax::{BinaryOp, Expr, Kind, Node, Precedence, SourceFile};

/// One reference, with the steps that its splat takes from each instance.
#[derive(Clone)]
pub struct Read<'a> {
    pub plan: Rc<Plan<'a>>,
    pub block: Node<'a>,
    pub steps: Option<Node<'a>>,
    /// Whether an object waits through it for a whole block. A bare literal key would make that one instance or one output.
    pub keeps_wait: bool,
}

impl<'a> Read<'a> {
    fn steps(&self, draft: &Draft<'a>) -> String {
        match self.steps {
            Some(steps) => draft.code(steps)[steps.traversal_root().text().len()..].to_owned(),
            None => String::new(),
        }
    }

    pub fn instance(&self, draft: &Draft<'a>, key: &str) -> String {
        let (block, steps) = (self.block.code(), self.steps(draft));
        if self.keeps_wait && SourceFile::expression(key).root().kind() == Kind::String {
            return format!("{block}[({key})]{steps}");
        }
        format!("{block}[{key}]{steps}")
    }

    /// The new key for `block[index]` or `element(block, index)`, which wraps around.
    pub fn picked_key(
        &self,
        draft: &Draft<'a>,
        whole: Node<'a>,
        index: Node<'a>,
        conversion: Option<&str>,
    ) -> String {
        let domain = self.plan.domain;
        // Looking an element up by its own position only gives that element again.
        if let Some([list, element]) = index.unwrapped().call("index")
            && self.plan.is_own_key()
            && domain.order == Order::List
            && list.same_code(domain.node)
            && !model::may_fail(whole)
        {
            return draft.code(element).to_string();
        }
        let may_be_negative = may_be_negative(index);
        let index = draft.code(index.unwrapped());
        let index = conversion.map_or(index.clone(), |function| format!("{function}({index})"));
        match whole.kind() {
            Kind::Call => {
                let elements = elements_code(domain);
                let item = format!("element({elements}, {index})");
                let position = if domain.order == Order::Range {
                    item.clone()
                } else if may_be_negative {
                    format!("element(range(length({elements})), {index})")
                } else {
                    format!(
                        "{} % length({elements})",
                        layout::fit(&index, Precedence::Product)
                    )
                };
                self.plan.key_of(&item, &position)
            }
            _ => self.plan.key_of(&self.plan.item_at(&index), &index),
        }
    }

    fn names(&self) -> Names {
        let mut taken = names::bound_at(self.block);
        for code in [self.block].into_iter().chain(self.steps) {
            taken.extend(names::used_in(code));
        }
        self.plan.names(taken)
    }

    /// The instances in their old order.
    pub fn sequence(&self, draft: &Draft<'a>) -> String {
        if self.plan.keeps_order() {
            let steps = self.steps(draft);
            return format!(
                "values({}){}{steps}",
                self.block.code(),
                if steps.is_empty() { "" } else { "[*]" }
            );
        }
        let names = self.names();
        format!(
            "[{}]",
            self.plan.for_loop(
                &names,
                false,
                &self.instance(draft, &self.plan.key_of(&names.item, &names.position))
            )
        )
    }

    /// The old keys as a tuple, which is what `keys` gave.
    pub fn old_keys(&self) -> String {
        let names = self.names();
        format!("[{}]", self.plan.for_loop(&names, true, &names.position))
    }

    /// The instances under their old keys.
    pub fn mapping(&self, draft: &Draft<'a>) -> String {
        let names = self.names();
        let instance = self.instance(draft, &self.plan.key_of(&names.item, &names.position));
        format!(
            "{{ {} }}",
            self.plan
                .for_loop(&names, true, &format!("{} => {instance}", names.position))
        )
    }
}

/// `element` counts a negative index from the end, and `%` does not.
fn may_be_negative(index: Node<'_>) -> bool {
    let index = index.unwrapped();
    match index.expr() {
        Expr::Binary {
            op: BinaryOp::Add | BinaryOp::Multiply | BinaryOp::Modulo,
            left,
            right,
        } => may_be_negative(left) || may_be_negative(right),
        _ => index.index_literal().is_none() && !model::is_builtin_field(index, "count", "index"),
    }
}
