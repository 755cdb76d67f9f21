//! What the code shows of a provider's schema. The engine holds a plain traversal to it, even inside `try` and `can`.

use super::waits::has_literal_key;
use crate::model::{Module, Repetition, Symbol, Usage, may_fail_unseen};
use crate::syntax::{Kind, Node};

/// Whether a resource or a data source is known to have an attribute: the code sets it, or reads it where it must exist.
pub fn has_attribute(module: &Module<'_>, block: Symbol<'_>, name: &str) -> bool {
    let needs_it = |read: Node<'_>| {
        let step = read.next_step().and_then(|step| match step.kind() {
            Kind::Index => step.next_step(),
            _ => step.splat_attribute().or(Some(step)),
        });
        !may_fail_unseen(read) && step.is_some_and(|step| step.step_name().as_deref() == Some(name))
    };
    let mut reads = module.own_references(block).iter();
    name == "id"
        || block.ty == "terraform_data" && matches!(name, "input" | "output" | "triggers_replace")
        || module.argument(block, name).is_some()
        || reads.any(|read| read.usage == Usage::Value && needs_it(read.node))
}

/// Whether code is a resource or a data source, or one instance of it. A step after it is checked before it is evaluated.
fn is_whole_object(code: Node<'_>) -> bool {
    let block = code
        .target()
        .filter(|_| code.kind() == Kind::Index)
        .unwrap_or(code);
    Symbol::named_by(code)
        .or(Symbol::named_by(block))
        .is_some_and(|symbol| symbol.kind.has_attributes())
}

/// Whether the engine would take a step that follows such code as it takes one that follows a value.
pub fn takes_step(module: &Module<'_>, object: Node<'_>, step: Node<'_>) -> bool {
    let Some((block, start)) = Symbol::starting_at(object.traversal_root()) else {
        return true;
    };
    let is_repeated = object == start && !matches!(module.repetition(block), Repetition::Single);
    match step.kind() {
        _ if !is_whole_object(object) => true,
        Kind::Attribute if !is_repeated => {
            !may_fail_unseen(step) || has_attribute(module, block, step.name())
        }
        Kind::Attribute => false,
        Kind::Index => {
            is_repeated
                && (!may_fail_unseen(step)
                    || step.next_step().is_none_or(|next| {
                        next.step_name()
                            .is_some_and(|name| has_attribute(module, block, &name))
                    }))
        }
        _ => true,
    }
}

/// The step at which the engine rejects a reference whose steps are all written out: an attribute in brackets, or one that
/// a built-in resource lacks. A computed key puts that check off.
pub fn rejected_step<'a>(
    module: &Module<'_>,
    block: Symbol<'_>,
    reference: Node<'a>,
) -> Option<Node<'a>> {
    let is_written_key = |step: &Node<'a>| step.kind() == Kind::Index && has_literal_key(*step);
    // Parentheses end the reference.
    let next_step = |code: Node<'a>| code.next_step().filter(|step| step.child(0) == Some(code));
    let instance = match module.repetition(block) {
        Repetition::Single if block.kind.has_attributes() => reference,
        _ => next_step(reference)
            .filter(is_written_key)
            .filter(|_| module.repeater(block).is_some())?,
    };
    let step = next_step(instance)?;
    let is_missing = step.kind() == Kind::Attribute
        && block.ty == "terraform_data"
        && !has_attribute(module, block, step.name());
    (is_written_key(&step) || is_missing).then_some(step)
}
