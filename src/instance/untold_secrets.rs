//! The secrets of instances that cannot be told. They have no attributes to carry the mark, so the code that reads them tells.

use std::cell::RefCell;

use super::CallKey;
use super::evaluator::{Evaluator, Instance};
use super::references::Handle;
use crate::eval::Cause;
use crate::model::{Symbol, SymbolKind, attributes};
use crate::syntax::{Kind, Node};

/// The instances of one module seldom differ in what they keep secret.
const MAX_ASKED: usize = 50;

impl<'a> Evaluator<'a> {
    /// Whether a reference to a repeated block goes on to a sensitive attribute or output, at once or in the code around it.
    pub(super) fn reads_secret_of_instances(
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
        if reference
            .consumer()
            .is_some_and(|call| matches!(call.name(), "length" | "keys"))
        {
            return false;
        }
        self.note_passed_on(instance, block);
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

    fn note_passed_on(&self, instance: Instance, block: Symbol<'a>) {
        let mut passed_on = self.passed_on.borrow_mut();
        let known = passed_on.entry(block.to_string()).or_default();
        if known.len() < MAX_ASKED && !known.contains(&(instance, block)) {
            known.push((instance, block));
        }
    }

    /// The same for instances that have come a longer way, of which only the cause tells.
    pub(super) fn hides_secret(&self, cause: &Cause, name: &str) -> bool {
        let Cause::Apply(block) = cause else {
            return false;
        };
        let known = self
            .passed_on
            .borrow()
            .get(block)
            .cloned()
            .unwrap_or_default();
        known
            .into_iter()
            .any(|(instance, block)| self.gives_secret(instance, block, name))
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
fn attribute_of_instances(block: Node<'_>) -> Option<&str> {
    let step = block.next_step()?;
    let direct = Some(step).filter(|step| step.kind() == Kind::Attribute);
    let read = direct
        .or(step.splat_attribute())
        .or_else(|| step.next_step())?;
    (read.kind() == Kind::Attribute).then(|| read.name())
}
