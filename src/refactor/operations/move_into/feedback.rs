//! What a call passed to its module from blocks that are now inside it. The module reads that directly.

use super::destination::Existing;
use super::{Transfer, crossing};
use crate::analysis::dependencies::user_of;
use crate::change::{Draft, layout};
use crate::model::{self, Reference, Symbol, SymbolKind, Usage};
use crate::refactor::addresses;
use crate::syntax::{Kind, Node};

/// An argument that reads nothing but moved blocks, with the variable that it sets.
struct Feedback<'a> {
    argument: Node<'a>,
    variable: Symbol<'a>,
    declaration: Node<'a>,
    /// The value, converted as the variable converted it.
    code: String,
    reads: Vec<Node<'a>>,
}

/// Removes such arguments with their variables, and returns the arguments.
pub fn remove<'a>(transfer: &Transfer<'_, 'a>, draft: &mut Draft<'a>) -> Vec<Node<'a>> {
    let Some(existing) = transfer
        .to
        .existing
        .as_ref()
        .filter(|it| !transfer.cx.project.is_published(it.module))
    else {
        return Vec::new();
    };
    let (mut removed, mut locals) = (Vec::new(), String::new());
    for feedback in existing
        .block
        .arguments()
        .filter_map(|it| Feedback::of(transfer, existing, it))
    {
        let local = Symbol::untyped(SymbolKind::Local, feedback.variable.name);
        let code = if feedback.can_stand_in_place() {
            feedback.code.clone()
        } else if existing.module.declaration(local).is_none() && !transfer.cargo.has(local) {
            locals += &format!("{} = {}\n", local.name, feedback.code);
            local.to_string()
        } else {
            continue;
        };
        feedback
            .reads
            .iter()
            .for_each(|read| draft.replace(*read, &code));
        draft.remove(feedback.declaration);
        draft.remove(feedback.argument);
        draft.writes(existing.module, feedback.variable);
        removed.push(feedback.argument);
    }
    if !locals.is_empty() {
        transfer
            .to
            .add(draft, "locals", &[format!("locals {{\n{locals}}}")]);
    }
    removed
}

impl<'a> Feedback<'a> {
    fn of(
        transfer: &Transfer<'_, 'a>,
        existing: &Existing<'a>,
        argument: Node<'a>,
    ) -> Option<Self> {
        let (cx, module, value) = (transfer.cx, existing.module, argument.value());
        let is_moved =
            |root| Symbol::starting_at(root).is_some_and(|(it, _)| transfer.cargo.has(it));
        let roots: Vec<Node<'a>> = model::free_variables(value).collect();
        (!roots.is_empty() && roots.iter().copied().all(is_moved)).then_some(())?;
        let variable = module.resolve(Symbol::untyped(SymbolKind::Variable, argument.name()))?;
        let is_plain = |it: &Node<'_>| {
            it.items()
                .all(|it| matches!(it.name(), "type" | "description" | "default"))
        };
        let declaration = addresses::sole_definition(module, variable)
            .ok()
            .filter(is_plain)?;
        let mut references = cx.project.references(module, variable).ok()?;
        references.retain(|it| !argument.encloses(it.node));
        let is_read = |it: &Reference<'a>| {
            let is_hidden = |name| model::lookup(name, it.node).is_some();
            it.usage == Usage::Value
                && user_of(it.node).is_some_and(|user| user.kind != SymbolKind::Variable)
                && !roots
                    .iter()
                    .map(|root| root.name())
                    .chain(["local"])
                    .any(is_hidden)
        };
        references.iter().all(is_read).then_some(())?;
        let reads: Vec<Node<'a>> = references.iter().map(|it| it.node).collect();
        let text = layout::without_indentation(value.text());
        let code = match declaration.get("type").map_or("any", Node::text) {
            "any" => text,
            "string" if crossing::gives_string(value) || reads.iter().copied().all(is_in_text) => {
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
    fn can_stand_in_place(&self) -> bool {
        let value = self.argument.value();
        let is_data =
            |read: &Node<'a>| user_of(*read).is_some_and(|user| user.kind == SymbolKind::Data);
        value.traversal_root().kind() == Kind::Variable
            && (self.code == value.text() || self.reads.len() == 1)
            && !self.reads.iter().any(is_data)
    }
}

/// Whether a template turns a value into a string anyway.
fn is_in_text(read: Node<'_>) -> bool {
    read.parent()
        .filter(|it| it.kind() == Kind::Interpolation)
        .and_then(Node::parent)
        .is_some_and(crossing::gives_string)
}
