//! Whether the value of an attribute is compared with `null`, which the engine may answer before it knows the value.

use super::flow::Search;
use super::reads::{Reads, start};
use super::templates::Rendering;
use super::{Context, templates};
use crate::model::{Symbol, path};
use crate::syntax::{Kind, Node};
use rustc_hash::FxHashSet;

impl<'a> Reads<'a> {
    /// Whether the attribute's value is compared with `null` anywhere on its way.
    pub fn is_compared_with_null(&self, cx: &Context<'a>) -> bool {
        let (mut pending, mut seen) = (self.possible.clone(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            let Some(module) = cx
                .project
                .module(path::folder(value.file().path()))
                .filter(|_| seen.insert(value))
            else {
                continue;
            };
            let uses = Search::new("", vec![start(module, value, &[])]).run(cx);
            for user in uses.all_code().filter_map(Node::consumer) {
                match user.kind() {
                    _ if tests_for_null(user) => {
                        return true;
                    }
                    Kind::Call if matches!(user.name(), "one" | "element") => pending.push(user),
                    _ => {}
                }
            }
            pending.extend(value.next_step());
            let calls = uses
                .all_code()
                .flat_map(Node::ancestors)
                .filter(|outer| outer.kind() == Kind::Call && outer.name() == "templatefile");
            for call in calls {
                let has_test = |rendering: &Rendering<'a>| {
                    rendering.file.root().descendants().any(tests_for_null)
                };
                if templates::renderings(cx, module, call).rules_out(|all| all.iter().any(has_test))
                {
                    return true;
                }
            }
            // These resources give their arguments back.
            for holder in uses.all_code().filter_map(Symbol::user_of) {
                if matches!(holder.ty, "null_resource" | "terraform_data") {
                    let reads = module
                        .own_references(holder)
                        .iter()
                        .filter_map(|read| read.node.next_step());
                    pending.extend(reads.filter(|step| step.step_name().as_deref() != Some("id")));
                }
            }
        }
        false
    }
}

fn tests_for_null(code: Node<'_>) -> bool {
    code.kind() == Kind::Binary
        && code
            .children()
            .any(|side| side.unwrapped().kind() == Kind::Null)
}
