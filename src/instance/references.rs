//! What each kind of reference is worth in a module instance.

use std::cell::RefCell;
use std::rc::Rc;

use super::evaluator::{CallKey, Evaluator, Instance};
use super::expansion::any_element;
use super::inputs;
use crate::eval::{
    Bindings, Budget, Cause, Digest, Digests, EvalResult, Family, Marks, Origin, Scope, Trust,
    Type, Value,
};
use crate::model::{self, Binder, Symbol, SymbolKind, Unit, attributes, path};
use crate::syntax::{Kind, Node};

/// An instance of a resource, a data source or a module call, whose attributes are found on demand.
/// Working them all out at once would see cycles that Terraform does not.
pub(super) struct Handle<'a> {
    pub instance: Instance,
    pub symbol: Symbol<'a>,
    pub key: CallKey,
    pub bindings: Bindings<'a>,
    /// All of it as one value, once that has been asked for.
    pub whole: RefCell<Option<Option<Value>>>,
}

pub struct InstanceScope<'e, 'a> {
    pub(super) evaluator: &'e Evaluator<'a>,
    pub(super) instance: Instance,
}

impl<'n, 'a: 'n> Scope<'n> for InstanceScope<'_, 'a> {
    fn reference(&self, root: Node<'n>) -> (Node<'n>, EvalResult) {
        let Self {
            evaluator,
            instance,
        } = *self;
        if let Some(binder) = model::binder_of(root) {
            return (root, evaluator.loop_variable(instance, binder));
        }
        let Some((written, node)) = Symbol::starting_at(root) else {
            return (root, Ok(evaluator.builtin(instance, root)));
        };
        let declared = evaluator.module(instance).resolve(written);
        let undeclared = || {
            let name = written.to_string();
            Ok(evaluator.named(
                instance,
                Value::unknown(Cause::NoValue(name.clone())).marked(&inputs::marks_set_elsewhere(
                    evaluator.module(instance),
                    written,
                )),
                &name,
            ))
        };
        let mut result =
            declared.map_or_else(undeclared, |symbol| evaluator.value_of(instance, symbol));
        if let Ok(value) = &mut result {
            evaluator.mark_untold_secrets(instance, written, node, value);
        }
        (node, result)
    }

    fn attribute(&self, handle: usize, name: &str) -> EvalResult {
        let handle = Rc::clone(&self.evaluator.handles.borrow()[handle]);
        let mut value = match handle.symbol.kind {
            SymbolKind::Module => return self.evaluator.output(&handle, name),
            _ if self.evaluator.symbolic.is_some() => {
                self.evaluator.symbolic_attribute(&handle, name)
            }
            SymbolKind::Data => self.evaluator.data_attribute(&handle, name),
            _ => self.evaluator.resource_attribute(&handle, name),
        };
        if attributes::is_sensitive(handle.symbol, name) {
            value.marks.add(&Marks::SENSITIVE);
        }
        Ok(value)
    }

    fn read_file(&self, written: &str) -> Result<Option<(Vec<u8>, Marks)>, Cause> {
        let mut file = self.locate(written, "a file")?;
        if let Some(unit) = self.unit()? {
            file = unit.data_file(file)?;
        }
        self.evaluator.project.sources.data_file(&file).map(Some)
    }

    fn list_files(&self, written: &str) -> Result<Vec<String>, Cause> {
        let folder = self.locate(written, "a folder")?;
        match self.unit()? {
            Some(unit) => unit.data_folder(&folder),
            None => Ok(self.evaluator.project.sources.data_folder(&folder)),
        }
    }

    fn budget(&self) -> &Budget {
        &self.evaluator.budget
    }

    fn digests(&self) -> Option<&Digests> {
        Some(&self.evaluator.symbolic.as_ref()?.digests)
    }

    fn whole_instance(&self, handle: usize) -> Option<Value> {
        let handle = Rc::clone(&self.evaluator.handles.borrow()[handle]);
        self.evaluator.whole_instance(&handle)
    }

    fn directory(&self) -> String {
        self.evaluator.frame(self.instance).top.to_owned()
    }

    fn changed_files(&self, start: &str, end: &str) -> Option<Digest> {
        let files = self.evaluator.changed_files_like(self.instance, start, end);
        self.evaluator.digest_of_files(self.instance, files)
    }
}

impl<'a> InstanceScope<'_, 'a> {
    /// The unit whose files lie over the module's. For any inputs it could be any of them.
    fn unit(&self) -> Result<Option<&'a Unit<'a>>, Cause> {
        let (project, frame) = (self.evaluator.project, self.evaluator.frame(self.instance));
        match frame.deployment {
            Some(deployment) => Ok(deployment.unit()),
            None if project
                .module(frame.top)
                .is_some_and(|top| project.units(top).next().is_some()) =>
            {
                Err(Cause::NoValue("path.root".to_owned()))
            }
            None => Ok(None),
        }
    }
    /// A path as the workspace has it. Terraform follows a relative one from the directory that it runs in.
    fn locate(&self, written: &str, noun: &str) -> Result<String, Cause> {
        let Some(root) = self.evaluator.working_directory(self.instance) else {
            return Err(Cause::NoValue("path.root".to_owned()));
        };
        let own = format!("{}/", self.evaluator.module_path(self.instance, root));
        if own != "./"
            && !format!("{}/", written.trim_start_matches("./")).starts_with(&own)
            && self.evaluator.may_have_other_root(self.instance)
        {
            return Err(Cause::Outside(format!(
                "{noun} of the calling root, which may be one that is not seen"
            )));
        }
        let storage = self.evaluator.project.sources.storage();
        path::join(root, written)
            .and_then(|joined| storage.resolve(&joined))
            .ok_or_else(|| Cause::Outside(format!("{noun} outside the workspace")))
    }
}

impl<'a> Evaluator<'a> {
    /// The value of a variable, a local, or all the instances of a block.
    pub fn value_of(&self, instance: Instance, symbol: Symbol<'a>) -> EvalResult {
        let frame = self.frame(instance);
        if let Some(known) = frame.values.borrow().get(&symbol) {
            let cycle = || {
                Ok(Value::unknown(Cause::Unsupported(format!(
                    "a cycle through {symbol}"
                ))))
            };
            return known.clone().unwrap_or_else(cycle);
        }
        frame.values.borrow_mut().insert(symbol, None);
        let value = match symbol.kind {
            SymbolKind::Variable => self.variable(instance, symbol),
            SymbolKind::Local | SymbolKind::Output => self
                .argument(instance, symbol, "value", &[])
                .unwrap_or_else(|| Ok(Value::null())),
            _ => Ok(self.block_instances(instance, symbol)),
        };
        frame
            .values
            .borrow_mut()
            .insert(symbol, Some(value.clone()));
        value
    }

    /// The value of an argument that a declaration sets. A collection written out there names it as its origin.
    pub(super) fn argument(
        &self,
        instance: Instance,
        symbol: Symbol<'a>,
        name: &str,
        bindings: &[(&'a str, Value)],
    ) -> Option<EvalResult> {
        let module = self.module(instance);
        if let Some(place) = module.unreadable_override(symbol.name) {
            return Some(Ok(Value::unknown(Cause::Unreadable(place.to_string()))));
        }
        if module.is_contested(symbol, name) {
            return Some(Ok(Value::unknown(Cause::Unsupported(format!(
                "either the .tf or the .tofu version of {symbol} (--engine picks one)"
            )))));
        }
        let node = module.argument(symbol, name)?;
        Some(self.evaluate(instance, node, bindings).map(|value| {
            let is_written_out = matches!(node.kind(), Kind::Tuple | Kind::Object)
                || value.marks.origins().is_empty();
            let origin = || Origin {
                place: node.location().to_string(),
                subject: symbol.to_string(),
                trust: Trust::Evidence,
            };
            if is_written_out && !value.family().is_some_and(Family::is_primitive) {
                value.marked(&origin().into())
            } else {
                value
            }
        }))
    }

    fn loop_variable(&self, instance: Instance, binder: Binder<'_>) -> EvalResult {
        let parts = binder.owner.as_loop();
        let Some(collection) = parts
            .map(|parts| parts.collection)
            .or_else(|| binder.owner.get("for_each"))
        else {
            return Ok(Value::unknown(Cause::NoValue(
                binder.name.name().to_owned(),
            )));
        };
        let frame = self.frame(instance);
        let own_file = frame
            .module
            .files
            .iter()
            .find(|file| std::sync::Arc::ptr_eq(file, collection.file()));
        let place = own_file.map(|file| (file.path(), collection.span().start));
        let known = place.and_then(|place| frame.loops.borrow().get(&place).cloned());
        let (key, value) = match known {
            Some(element) => element,
            None => any_element(
                &self.evaluate(instance, collection, &[])?,
                binder.name.name(),
            ),
        };
        frame
            .loops
            .borrow_mut()
            .extend(place.map(|place| (place, (key.clone(), value.clone()))));
        Ok(match parts {
            Some(parts) if parts.key_name == Some(binder.name) => key,
            Some(_) => value,
            None => Value::object([("key".to_owned(), key), ("value".to_owned(), value)]),
        })
    }

    fn builtin(&self, instance: Instance, root: Node<'_>) -> Value {
        let frame = self.frame(instance);
        let text = |known: Option<&str>, cause, name: &str| match known {
            Some(text) => Value::from(text),
            None => self.named(instance, Value::unknown_of(cause, Type::String), name),
        };
        let object = |entries: &[(&str, Value)]| {
            Value::object(
                entries
                    .iter()
                    .map(|(name, it)| ((*name).to_owned(), it.clone())),
            )
        };
        match root.name() {
            "path" => {
                let directory = self.working_directory(instance);
                let module = directory.map(|directory| self.module_path(instance, directory));
                object(&[
                    (
                        "module",
                        text(
                            module.as_deref(),
                            Cause::NoValue("path.module".to_owned()),
                            &format!(
                                "path.module {}",
                                path::relative(frame.top, frame.module.folder)
                            ),
                        )
                        .marked(&self.marks_of_path(instance, root)),
                    ),
                    ("root", ".".into()),
                    (
                        "cwd",
                        text(
                            None,
                            Cause::Outside("path.cwd".to_owned()),
                            &format!("path.cwd {}", frame.top),
                        ),
                    ),
                ])
            }
            "terraform" | "tofu" => {
                let workspace = text(
                    frame.deployment.and_then(|it| it.workspace.as_deref()),
                    Cause::Workspace,
                    "terraform.workspace",
                )
                .marked(&self.marks_of_caller(
                    instance,
                    "terraform.workspace",
                    root,
                ));
                let applying =
                    Value::unknown_of(Cause::Apply("terraform.applying".to_owned()), Type::Bool);
                object(&[
                    ("env", workspace.clone()),
                    ("workspace", workspace),
                    (
                        "applying",
                        self.named(instance, applying, "terraform.applying"),
                    ),
                ])
            }
            "self" => Value::unknown(Cause::Apply("self".to_owned())),
            name => {
                let owner =
                    Symbol::enclosing(root).and_then(|(symbol, _)| frame.module.resolve(symbol));
                let any = owner
                    .map(|owner| self.expansion(instance, owner).any.clone())
                    .unwrap_or_default();
                let bound = any.into_iter().find(|(bound, _)| *bound == name);
                bound.map_or_else(
                    || Value::unknown(Cause::NoValue(name.to_owned())),
                    |(_, value)| value,
                )
            }
        }
    }

    /// The engine joins the sources as they are written, which need not give the shortest way from the root.
    fn module_path(&self, instance: Instance, root: &str) -> String {
        let folder = self.module(instance).folder;
        let mut sources = Vec::new();
        for (caller, call, _) in
            std::iter::successors(self.caller(instance), |(caller, ..)| self.caller(*caller))
        {
            sources.extend(
                self.module(caller)
                    .argument(call, "source")
                    .and_then(Node::string),
            );
        }
        sources.reverse();
        let written = path::clean(&sources.join("/"));
        if path::join(root, &written).as_deref() == Some(folder) {
            written
        } else {
            path::relative(root, folder)
        }
    }
}
