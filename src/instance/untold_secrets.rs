//! The secrets of instances that cannot be told. They have no attributes to carry the mark, so the code that reads them tells.

use std::cell::RefCell;

use super::CallKey;
use super::evaluator::{Evaluator, Instance};
use super::references::Handle;
use crate::eval::{Marks, Value};
use crate::model::{Symbol, SymbolKind, attributes};
use crate::syntax::{Kind, Node};

impl<'a> Evaluator<'a> {
    /// Adds the marks that the value of a reference to a block cannot carry by itself.
    pub(super) fn mark_untold_secrets(
        &self,
        instance: Instance,
        block: Symbol<'_>,
        reference: Node<'_>,
        value: &mut Value,
    ) {
        let is_untold = value
            .as_unknown()
            .is_some_and(|unknown| unknown.instance.is_none());
        if is_untold && self.reads_secret_of_instances(instance, block, reference) {
            value.marks.add(&Marks::SENSITIVE);
        }
        value.marks.may_hide_secret |= match self.symbolic {
            None => is_untold && self.passes_on_secrets(instance, block, reference),
            // What comes of a whole resource or call has the marks of its parts, which are worked out only on demand.
            Some(_) => {
                (block.kind.has_attributes() || block.kind == SymbolKind::Module)
                    && (is_untold || attribute_of_instances(reference).is_none())
            }
        };
    }
    /// Whether a reference to a repeated block goes on to a sensitive attribute or output, at once or in the code around it.
    fn reads_secret_of_instances(
        &self,
        instance: Instance,
        block: Symbol<'_>,
        reference: Node<'_>,
    ) -> bool {
        let module = self.module(instance);
        let named = attribute_of_instances(reference);
        let Some(block) = module
            .resolve(block)
            .filter(|block| self.symbolic.is_none() && module.repeater(*block).is_some())
        else {
            return named.is_some_and(|name| attributes::is_sensitive(block, name));
        };
        if let Some(name) = named {
            return self.gives_secret(instance, block, name);
        }
        if is_only_counted(reference) {
            return false;
        }
        let Some(argument) = reference.enclosing(Kind::Argument) else {
            return false;
        };
        let mut around = vec![argument];
        around.extend(
            argument
                .enclosing(Kind::Block)
                .filter(|_| argument.name() == "for_each"),
        );
        for local in Symbol::declared_by(argument)
            .and_then(|local| module.resolve(local))
            .into_iter()
        {
            around.extend(
                module
                    .own_references(local)
                    .iter()
                    .filter_map(|read| read.node.enclosing(Kind::Argument)),
            );
        }
        let mut steps = around.into_iter().flat_map(Node::descendants);
        steps.any(|step| {
            step.kind() == Kind::Attribute && self.gives_secret(instance, block, step.name())
        })
    }

    /// Whether a reference takes the instances of a repeated block whole, and any attribute or output of theirs is sensitive.
    fn passes_on_secrets(
        &self,
        instance: Instance,
        block: Symbol<'_>,
        reference: Node<'_>,
    ) -> bool {
        let module = self.module(instance);
        let Some(block) = module
            .resolve(block)
            .filter(|block| module.repeater(*block).is_some())
        else {
            return false;
        };
        if attribute_of_instances(reference).is_some() || is_only_counted(reference) {
            return false;
        }
        let names: Vec<&str> = match self.project.callee(module, block) {
            Some(callee) => callee
                .blocks("output")
                .filter_map(|output| output.label(0))
                .collect(),
            None => module
                .definitions(block)
                .iter()
                .flat_map(|own| own.arguments())
                .map(Node::name)
                .collect(),
        };
        !attributes::sensitive_ones(block).is_empty()
            || names
                .into_iter()
                .any(|name| self.gives_secret(instance, block, name))
    }

    fn gives_secret(&self, instance: Instance, block: Symbol<'a>, name: &str) -> bool {
        let question = (instance, block, name.to_owned());
        if let Some(known) = self.secrets.borrow().get(&question) {
            return *known;
        }
        // A block that reads itself meets this answer.
        self.secrets.borrow_mut().insert(question.clone(), false);
        let is_secret = self.find_secret(instance, block, name);
        self.secrets.borrow_mut().insert(question, is_secret);
        is_secret
    }

    /// Asks an instance that stands for each of them.
    fn find_secret(&self, instance: Instance, block: Symbol<'a>, name: &str) -> bool {
        let expansion = self.expansion(instance, block);
        let value = if block.kind == SymbolKind::Module {
            let any = Handle {
                instance,
                symbol: block,
                key: expansion
                    .unknown
                    .clone()
                    .map_or(CallKey::Possible, CallKey::Unknown),
                bindings: expansion.any.clone(),
                whole: RefCell::default(),
            };
            Some(self.output(&any, name))
        } else {
            self.argument(instance, block, name, &expansion.any)
        };
        attributes::is_sensitive(block, name)
            || value.is_some_and(|value| value.is_ok_and(|value| value.all_marks().sensitive))
    }
}

/// The name in `BLOCK[key].NAME` or `BLOCK[*].NAME`, or in `BLOCK.NAME` under `enabled`.
pub(super) fn attribute_of_instances(block: Node<'_>) -> Option<&str> {
    let step = block.next_step()?;
    let direct = Some(step).filter(|step| step.kind() == Kind::Attribute);
    let read = direct
        .or(step.splat_attribute())
        .or_else(|| step.next_step())?;
    (read.kind() == Kind::Attribute).then(|| read.name())
}

fn is_only_counted(block: Node<'_>) -> bool {
    block
        .consumer()
        .is_some_and(|call| matches!(call.name(), "length" | "keys"))
}
