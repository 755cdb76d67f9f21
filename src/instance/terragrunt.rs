//! The values that a Terragrunt unit passes to its module.

use std::cell::RefCell;
use std::sync::Arc;

use super::inputs::{Given, unreadable};
use crate::eval::{self, Budget, Cause, EvalResult, Scope, Value};
use crate::model::{Sources, Unit};
use crate::syntax::{Node, SourceFile};

pub fn unit_input<'a>(sources: &'a Sources, unit: &'a Unit<'a>, name: &str) -> Option<Given<'a>> {
    let place = unit.files.last()?.path().to_owned();
    let unknown = Given {
        value: Ok(Value::unknown(Cause::Outside(format!(
            "the inputs of {place}"
        )))),
        place,
        node: None,
    };
    let found = unit.files.iter().rev().find_map(|file| {
        unreadable(file, name).or_else(|| {
            let inputs = file.root().get("inputs")?;
            let node = inputs.entry(name).map(Node::value);
            let all = eval::evaluate(
                node.unwrap_or(inputs),
                &UnitScope::new(file, Some((sources, unit))),
                &[],
            );
            let value = match (all, node) {
                (Ok(all), None) if all.as_unknown().is_none() => {
                    Ok(all.entries()?.get(name)?.clone())
                }
                (value, _) => value,
            };
            let place = node.unwrap_or(inputs).location().to_string();
            Some(Given { value, place, node })
                .filter(|given| !given.value.as_ref().is_ok_and(Value::is_null))
        })
    });
    if unit.is_complete {
        found
    } else {
        Some(unknown)
    }
}

/// A Terragrunt file sees its own locals, and the files that it reads. Everything else comes from outside.
pub struct UnitScope<'a> {
    file: &'a Arc<SourceFile>,
    /// What paths are resolved against. A file that is only read has paths of its own, which are not followed.
    unit: Option<(&'a Sources, &'a Unit<'a>)>,
    budget: Budget,
    locals: RefCell<Vec<(&'a str, EvalResult)>>,
}

impl<'a> UnitScope<'a> {
    pub fn new(file: &'a Arc<SourceFile>, unit: Option<(&'a Sources, &'a Unit<'a>)>) -> Self {
        Self {
            file,
            unit,
            budget: Budget::default(),
            locals: RefCell::default(),
        }
    }

    fn local(&self, name: &'a str) -> Option<EvalResult> {
        let code = self
            .file
            .root()
            .blocks("locals")
            .find_map(|block| block.get(name))?;
        if let Some((_, known)) = self.locals.borrow().iter().find(|(own, _)| *own == name) {
            return Some(known.clone());
        }
        let read = code
            .call("read_terragrunt_config")
            .and_then(|[path]| self.configuration(path));
        let value = read.map_or_else(|| eval::evaluate(code, self, &[]), Ok);
        self.locals.borrow_mut().push((name, value.clone()));
        Some(value)
    }

    fn included(&self, name: &str) -> Option<EvalResult> {
        let include = self
            .file
            .root()
            .blocks("include")
            .find(|block| block.label(0) == Some(name))?;
        self.configuration(include.get("path")?).map(Ok)
    }

    /// The `locals` and `inputs` of another file, unless that includes yet another.
    fn configuration(&self, path: Node<'a>) -> Option<Value> {
        let (sources, unit) = self.unit?;
        let file = unit
            .file_at(sources, path)
            .filter(|file| file.root().blocks("include").next().is_none())?;
        let scope = UnitScope::new(file, None);
        let or_unknown = |value: EvalResult| {
            value.unwrap_or_else(|_| Value::unknown(Cause::Outside(file.path().to_owned())))
        };
        let names = file
            .root()
            .blocks("locals")
            .flat_map(Node::arguments)
            .map(Node::name);
        let locals =
            names.filter_map(|name| Some((name.to_owned(), or_unknown(scope.local(name)?))));
        let inputs = file
            .root()
            .get("inputs")
            .map(|code| or_unknown(eval::evaluate(code, &scope, &[])));
        let parts = [("locals", Some(Value::object(locals))), ("inputs", inputs)];
        Some(Value::object(
            parts
                .into_iter()
                .filter_map(|(name, value)| Some((name.to_owned(), value?))),
        ))
    }
}

impl<'a> Scope<'a> for UnitScope<'a> {
    fn reference(&self, root: Node<'a>) -> (Node<'a>, EvalResult) {
        let known = root.next_step().and_then(|step| match root.name() {
            "local" => Some((step, self.local(step.name())?)),
            "include" => Some((step, self.included(step.name())?)),
            _ => None,
        });
        known.unwrap_or_else(|| {
            (
                root,
                Ok(Value::unknown(Cause::Outside(format!(
                    "Terragrunt's `{}`",
                    root.name()
                )))),
            )
        })
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }
}
