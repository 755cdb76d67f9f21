//! The engine validates each body before it plans, also one that has no instances. It then knows the constant locals, the
//! files and the workspace, and nothing of variables, resources or calls.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::references::InstanceScope;
use crate::eval::{self, Budget, Cause, EvalResult, Invalid, Marks, Scope, Value};
use crate::model::{self, Module, Project, Symbol, SymbolKind, merged_items};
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
    let evaluator = Evaluator::new(project);
    let mut errors = Vec::new();
    for workspace in workspaces(project, module) {
        let validation = Validation::new(&evaluator, module, workspace);
        for symbol in module.symbols() {
            let definitions = module.definitions(symbol);
            let items = match symbol.kind {
                SymbolKind::Variable => continue,
                SymbolKind::Local => Vec::from_iter(definitions.last().copied()),
                _ => merged_items(definitions),
            };
            for item in items {
                validation.check(symbol, item, &mut errors);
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

struct Validation<'e, 'a> {
    module: &'a Module<'a>,
    workspace: &'a str,
    /// Gives the paths and the files.
    surroundings: InstanceScope<'e, 'a>,
    /// The locals so far, and a variable while its own rules are checked.
    known: RefCell<FxHashMap<Symbol<'a>, Value>>,
}

impl<'e, 'a> Validation<'e, 'a> {
    fn new(evaluator: &'e Evaluator<'a>, module: &'a Module<'a>, workspace: &'a str) -> Self {
        Self {
            module,
            workspace,
            surroundings: evaluator.scope(evaluator.generic(module)),
            known: RefCell::default(),
        }
    }

    fn check(&self, owner: Symbol<'a>, item: Node<'a>, errors: &mut Vec<ValidationError<'a>>) {
        if item.kind() == Kind::Block {
            if !self.is_empty_dynamic(item) {
                item.items()
                    .for_each(|inner| self.check(owner, inner, errors));
            }
        } else if !model::is_static(item.value())
            && let Err(Invalid(message)) = self.check_argument(owner, item)
        {
            errors.push(ValidationError {
                argument: item,
                workspace: self.workspace,
                message,
            });
        }
    }

    fn check_argument(&self, owner: Symbol<'a>, argument: Node<'a>) -> Result<(), Invalid> {
        let code = argument.value().unwrapped();
        let value = eval::evaluate(code, self, &[])?;
        if let Some(callee) = self
            .surroundings
            .evaluator
            .project
            .callee(self.module, owner)
        {
            return self.check_input(callee, argument.name(), &value);
        }
        if owner.kind == SymbolKind::Output
            && argument.name() == "condition"
            && value.as_bool() == Some(false)
        {
            return Err(Invalid("its precondition does not hold".to_owned()));
        }
        if owner.kind == SymbolKind::Output
            && argument.name() == "value"
            && eval::convert(&value, &self.module.declared_type(owner)).is_err()
        {
            return Err(Invalid("its value does not fit its type".to_owned()));
        }
        let is_of_provider = owner.kind.has_attributes() && owner.ty != "terraform_data";
        if value.is_null()
            && is_of_provider
            && self.module.repeater(owner).is_some()
            && self.picks_an_instance(code)
        {
            return Err(Invalid(
                "its provider is given null, which it may not take".to_owned(),
            ));
        }
        Ok(())
    }

    /// A call's argument meets the type and the rules of its variable.
    fn check_input(
        &self,
        callee: &'a Module<'a>,
        name: &str,
        value: &Value,
    ) -> Result<(), Invalid> {
        let Some(variable) = callee
            .variable(name)
            .filter(|_| value.as_unknown().is_none())
        else {
            return Ok(());
        };
        if value.is_null()
            && callee
                .argument(variable, "nullable")
                .and_then(model::constant_bool)
                == Some(false)
        {
            let default = callee.argument(variable, "default");
            return default
                .map(drop)
                .ok_or_else(|| Invalid(format!("{variable} takes no null")));
        }
        let value = eval::convert(value, &callee.declared_type(variable))
            .map_err(|_| Invalid(format!("the value does not fit {variable}")))?;
        let inside = Self::new(self.surroundings.evaluator, callee, self.workspace);
        inside.known.borrow_mut().insert(variable, value);
        for rule in callee
            .definitions(variable)
            .iter()
            .flat_map(|block| block.blocks("validation"))
        {
            if let Some(condition) = rule.get("condition")
                && eval::evaluate(condition, &inside, &[])?.as_bool() == Some(false)
            {
                return Err(Invalid(format!("a rule of {variable} does not hold")));
            }
        }
        Ok(())
    }

    /// Whether some code, or a local that it reads, has `try` or `one`, and names a resource or a call.
    fn picks_an_instance(&self, code: Node<'a>) -> bool {
        let (mut pending, mut seen) = (vec![code], BTreeSet::new());
        let mut picks = false;
        while let Some(code) = pending.pop() {
            picks |= code
                .descendants()
                .any(|call| call.kind() == Kind::Call && matches!(call.name(), "try" | "one"));
            for (symbol, _) in model::free_variables(code).filter_map(Symbol::starting_at) {
                if seen.insert(symbol) && symbol.kind == SymbolKind::Local {
                    pending.extend(self.module.declaration(symbol).map(Node::value));
                }
            }
        }
        picks
            && seen
                .iter()
                .any(|symbol| symbol.kind.has_attributes() || symbol.kind == SymbolKind::Module)
    }

    fn is_empty_dynamic(&self, block: Node<'a>) -> bool {
        let collection = block.get("for_each").filter(|_| block.is_block("dynamic"));
        collection.is_some_and(|code| {
            eval::evaluate(code, self, &[])
                .is_ok_and(|own| own.as_unknown().is_none() && own.parts().next().is_none())
        })
    }

    fn value_of(&self, symbol: Symbol<'a>) -> Option<Value> {
        if let Some(known) = self.known.borrow().get(&symbol) {
            return Some(known.clone());
        }
        let local = self
            .module
            .definitions(symbol)
            .last()
            .filter(|_| symbol.kind == SymbolKind::Local)?;
        // A local that reads itself, or fails, is an error of its own.
        self.known.borrow_mut().insert(symbol, unknown());
        let value = eval::evaluate(local.value(), self, &[]).ok()?;
        self.known.borrow_mut().insert(symbol, value.clone());
        Some(value)
    }
}

impl<'a> Scope<'a> for Validation<'_, 'a> {
    fn reference(&self, root: Node<'a>) -> (Node<'a>, EvalResult) {
        match (Symbol::starting_at(root), root.next_step()) {
            _ if model::binder_of(root).is_some() => (root, Ok(unknown())),
            (Some((symbol, node)), _) => (node, Ok(self.value_of(symbol).unwrap_or_else(unknown))),
            (_, Some(step)) if root.name() == "terraform" && step.name() == "workspace" => {
                (step, Ok(self.workspace.into()))
            }
            _ if root.name() == "path" => self.surroundings.reference(root),
            _ => (root, Ok(unknown())),
        }
    }

    fn read_file(&self, path: &str) -> Result<Option<(Vec<u8>, Marks)>, Cause> {
        self.surroundings.read_file(path)
    }

    fn list_files(&self, folder: &str) -> Result<Vec<String>, Cause> {
        self.surroundings.list_files(folder)
    }

    fn may_lack_files(&self) -> bool {
        self.surroundings.may_lack_files()
    }

    fn budget(&self) -> &Budget {
        self.surroundings.budget()
    }
}

fn unknown() -> Value {
    Value::unknown(Cause::Outside("validation".to_owned()))
}
