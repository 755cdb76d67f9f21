//! What the code shows of a provider's schema. The engine holds a plain traversal to it, even inside `try` and `can`.

use crate::model::{Module, Symbol, Usage, may_fail};
use crate::syntax::{Kind, Node};

/// Whether a resource or a data source is known to have an attribute: the code sets it, or reads it where it must exist.
pub fn has_attribute(module: &Module<'_>, block: Symbol<'_>, name: &str) -> bool {
    let needs_it = |read: Node<'_>| {
        let step = read.next_step().and_then(|step| match step.kind() {
            Kind::Index => step.next_step(),
            _ => step.splat_attribute().or(Some(step)),
        });
        !may_fail(read) && step.is_some_and(|step| step.step_name().as_deref() == Some(name))
    };
    let mut reads = module.own_references(block).iter();
    name == "id"
        || block.ty == "terraform_data" && matches!(name, "input" | "output" | "triggers_replace")
        || module.argument(block, name).is_some()
        || reads.any(|read| read.usage == Usage::Value && needs_it(read.node))
}
