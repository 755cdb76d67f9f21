//! The code that gives what one reference gave: an instance, or all of them in their old order.

use std::rc::Rc;

use super::domain::Order;
use super::plan::{Names, Plan};
use crate::change::{Draft, layout};
use crate::model;
use crate::syntax::{Kind, Node, Precedence};

/// One reference, with the steps that its splat takes from each instance.
#[derive(Clone)]
pub struct Read<'a> {
    pub plan: Rc<Plan<'a>>,
    pub block: Node<'a>,
    pub steps: Option<Node<'a>>,
}

impl<'a> Read<'a> {
    fn steps(&self, draft: &Draft<'a>) -> String {
        self.steps
            .map(|steps| draft.code(steps)[steps.traversal_root().text().len()..].to_owned())
            .unwrap_or_default()
    }

    pub fn instance(&self, draft: &Draft<'a>, key: &str) -> String {
        format!("{}[{key}]{}", self.block.code(), self.steps(draft))
    }

    /// `block[index]` or `element(block, index)`, which wraps around.
    pub fn picked(&self, draft: &Draft<'a>, whole: Node<'a>, index: Node<'a>) -> String {
        let domain = self.plan.domain;
        // Looking an element up by its own position only gives that element again.
        if let Some([list, element]) = index.bare().call("index")
            && self.plan.is_own_key()
            && domain.order == Order::List
            && list.same_code(domain.node)
            && !model::may_fail(whole)
        {
            return self.instance(draft, &draft.code(element));
        }
        let index = draft.code(index.bare());
        let key = match whole.kind() {
            Kind::Call => {
                let item = format!("element({}, {index})", domain.code());
                let position = if domain.order == Order::Range {
                    item.clone()
                } else {
                    format!(
                        "{} % length({})",
                        layout::fit(&index, Precedence::Product),
                        domain.code()
                    )
                };
                self.plan.key_of(&item, &position)
            }
            _ => self.plan.key_of(&domain.item(&index), &index),
        };
        self.instance(draft, &key)
    }

    fn names(&self) -> Names {
        let is_used = |name: &str| {
            self.steps
                .into_iter()
                .flat_map(Node::descendants)
                .any(|it| it.kind() == Kind::Variable && it.name() == name)
        };
        self.plan.names(|name| {
            is_used(name)
                || model::lookup(name, self.block).is_some()
                || name == self.block.traversal_root().name()
        })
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
