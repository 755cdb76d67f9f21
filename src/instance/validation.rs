//! The engine validates each body before it plans, also one that has no instances. It then knows the constant locals and
//! the workspace, and nothing of variables, resources or calls.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::eval::{self, Budget, Cause, EvalResult, Invalid, Scope, Value};
use crate::model::{self, Module, Project, Symbol, SymbolKind};
use crate::syntax::{Kind, Node};

/// An argument that fails even while its block or its module is switched off.
pub struct ValidationError<'a> {
    pub argument: Node<'a>,
    pub workspace: &'a str,
    pub message: String,
}

pub fn validation_errors<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
) -> Vec<ValidationError<'a>> {
    let mut errors = Vec::new();
    for workspace in workspaces(project, module) {
        let validation = Validation {
            module,
            workspace,
            locals: RefCell::default(),
            budget: Budget::default(),
        };
        for symbol in module.symbols() {
            // Only the last of several definitions is sure to count.
            if let Some(&definition) = module.definitions(symbol).last()
                && symbol.kind != SymbolKind::Variable
            {
                validation.check(definition, &mut errors);
            }
        }
    }
    errors
}

fn workspaces<'a>(project: &'a Project<'a>, module: &Module<'a>) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::from(["default"]);
    if module
        .files
        .iter()
        .any(|file| file.text().contains("terraform.workspace"))
    {
        let settings = project.settings;
        names.extend(settings.workspaces.iter().map(String::as_str));
        names.extend(
            settings
                .deployments
                .iter()
                .filter_map(|own| own.workspace.as_deref()),
        );
    }
    names
}

struct Validation<'a> {
    module: &'a Module<'a>,
    workspace: &'a str,
    locals: RefCell<FxHashMap<Symbol<'a>, Value>>,
    budget: Budget,
}

impl<'a> Validation<'a> {
    fn check(&self, item: Node<'a>, errors: &mut Vec<ValidationError<'a>>) {
        if item.kind() == Kind::Block {
            if !self.is_empty_dynamic(item) {
                item.items().for_each(|inner| self.check(inner, errors));
            }
        } else if !model::is_static(item.value())
            && let Err(Invalid(message)) = eval::evaluate(item.value(), self, &[])
        {
            errors.push(ValidationError {
                argument: item,
                workspace: self.workspace,
                message,
            });
        }
    }

    fn is_empty_dynamic(&self, block: Node<'a>) -> bool {
        let collection = block.get("for_each").filter(|_| block.is_block("dynamic"));
        collection.is_some_and(|code| {
            eval::evaluate(code, self, &[])
                .is_ok_and(|own| own.as_unknown().is_none() && own.parts().next().is_none())
        })
    }

    fn local(&self, local: Symbol<'a>) -> Option<Value> {
        if let Some(known) = self.locals.borrow().get(&local) {
            return Some(known.clone());
        }
        // A local that reads itself, or fails, is an error of its own.
        self.locals.borrow_mut().insert(local, unknown());
        let value =
            eval::evaluate(self.module.definitions(local).last()?.value(), self, &[]).ok()?;
        self.locals.borrow_mut().insert(local, value.clone());
        Some(value)
    }
}

impl<'a> Scope<'a> for Validation<'a> {
    fn reference(&self, root: Node<'a>) -> (Node<'a>, EvalResult) {
        if model::binder_of(root).is_some() {
            return (root, Ok(unknown()));
        }
        match (Symbol::starting_at(root), root.next_step()) {
            (Some((local, node)), _) if local.kind == SymbolKind::Local => {
                (node, Ok(self.local(local).unwrap_or_else(unknown)))
            }
            (_, Some(step)) if root.name() == "terraform" && step.name() == "workspace" => {
                (step, Ok(self.workspace.into()))
            }
            _ => (root, Ok(unknown())),
        }
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }
}

fn unknown() -> Value {
    Value::unknown(Cause::Outside("validation".to_owned()))
}
