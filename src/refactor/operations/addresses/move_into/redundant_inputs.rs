//! What a call passed to its module from blocks that are now inside it. The module reads that directly.

use super::destination::Existing;
use super::{Transfer, boundary};
use crate::analysis::{schema, validation, waits};
use crate::change::{Draft, layout, names};
use crate::eval::Type;
use crate::model::{self, Module, Reference, Symbol, SymbolKind, Usage};
use crate::refactor::operations::addresses::checks;
use crate::syntax::{Kind, Node};

/// An argument that reads nothing but moved blocks, with the variable that it sets.
struct RedundantInput<'a> {
    argument: Node<'a>,
    variable: Symbol<'a>,
    declaration: Node<'a>,
    /// The value, converted as the variable converted it.
    code: String,
    reads: Vec<Node<'a>>,
}

/// Removes such arguments with their variables, and returns the arguments.
pub fn remove<'a>(transfer: &Transfer<'_, 'a>, draft: &mut Draft<'a>) -> Vec<Node<'a>> {
    let Some(existing) = &transfer.to.existing else {
        return Vec::new();
    };
    if transfer.cx.project.unseen_caller(existing.module).is_some() {
        return Vec::new();
    }
    let (mut removed, mut locals) = (Vec::new(), String::new());
    for input in existing
        .block
        .arguments()
        .filter_map(|argument| RedundantInput::of(transfer, existing, argument))
    {
        let local = Symbol::untyped(SymbolKind::Local, input.variable.name);
        let code = if input.can_stand_in_place(transfer.cx.module) {
            input.code.clone()
        } else if existing.module.declaration(local).is_none() && !transfer.blocks.has(local) {
            locals += &format!("{} = {}\n", local.name, input.code);
            local.to_string()
        } else {
            continue;
        };
        for read in input.reads {
            draft.replace(read, &code);
        }
        draft.remove(input.declaration);
        draft.remove(input.argument);
        draft.writes(existing.module, input.variable);
        removed.push(input.argument);
    }
    if !locals.is_empty() {
        transfer
            .to
            .add(draft, "locals", &[format!("locals {{\n{locals}}}")]);
    }
    removed
}

impl<'a> RedundantInput<'a> {
    fn of(
        transfer: &Transfer<'_, 'a>,
        existing: &Existing<'a>,
        argument: Node<'a>,
    ) -> Option<Self> {
        let (module, value) = (existing.module, argument.value());
        // A constant has nothing to do with the moved blocks.
        model::free_variables(value).next()?;
        for root in model::free_variables(value) {
            if !transfer.blocks.has(Symbol::starting_at(root)?.0) {
                return None;
            }
        }
        // The module may not require the provider of a function.
        if value.descendants().any(|node| {
            node.kind() == Kind::Call && model::provider_of_function(node.name()).is_some()
        }) {
            return None;
        }
        let variable = module.variable(argument.name())?;
        let declaration = checks::sole_definition(module, variable).ok()?;
        if !declaration
            .items()
            .all(|item| matches!(item.name(), "type" | "description" | "default"))
        {
            return None;
        }
        let mut reads = Vec::new();
        for reference in transfer.cx.project.references(module, variable).ok()? {
            if argument.encloses(reference.node) {
                continue;
            }
            if !can_read_directly(&reference, value)
                || validation::would_check_value(
                    transfer.cx,
                    module,
                    reference.node,
                    transfer.cx.module,
                    value,
                )
            {
                return None;
            }
            reads.push(reference.node);
        }
        let text = layout::without_indentation(value.text());
        let code = match declaration.get("type").map_or("any", Node::text) {
            "any" => text,
            // `tostring` would lose what the engine knows of an unknown string, such as that it is not empty.
            "string"
                if transfer.cx.generic_value(value).ty() == Type::String
                    && value.kind() == Kind::Call =>
            {
                text
            }
            "string" if boundary::gives_string(value) || reads.iter().copied().all(is_in_text) => {
                text
            }
            ty @ ("string" | "number" | "bool") if value.kind() != Kind::Heredoc => {
                format!("to{ty}({text})")
            }
            _ => return None,
        };
        Some(Self {
            argument,
            variable,
            declaration,
            code,
            reads,
        })
    }

    /// A longer value gets a local. So does one that a data source reads, which would otherwise wait for it.
    fn can_stand_in_place(&self, module: &Module<'a>) -> bool {
        let value = self.argument.value();
        let mut users = self.reads.iter().copied().filter_map(Symbol::user_of);
        value.traversal_root().kind() == Kind::Variable
            && (self.code == value.text()
                || matches!(self.reads[..], [read] if read.consumer().is_none_or(|call| call.name() != "templatestring")))
            && !users.any(|user| user.kind.is_read())
            && self
                .reads
                .iter()
                .filter_map(|read| read.next_step())
                .all(|step| {
                    schema::takes_step(module, value, step)
                        && !waits::narrows_wait(module, value, step)
                })
    }
}

/// Whether a template turns a value into a string anyway.
fn is_in_text(read: Node<'_>) -> bool {
    match read.parent() {
        Some(interpolation) if interpolation.kind() == Kind::Interpolation => {
            interpolation.parent().is_some_and(boundary::gives_string)
        }
        _ => false,
    }
}

/// Whether a value, or a local that holds it, can stand in the place of a reference to its variable.
fn can_read_directly(reference: &Reference<'_>, value: Node<'_>) -> bool {
    let at = reference.node;
    reference.usage == Usage::Value
        && Symbol::user_of(at).is_some_and(|user| user.kind != SymbolKind::Variable)
        && names::check_code(value.text(), at).is_ok()
        && names::check_name("local", at).is_ok()
}
