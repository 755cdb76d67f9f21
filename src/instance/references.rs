//! What each kind of reference is worth in a module instance.

use std::cell::RefCell;
use std::rc::Rc;

use super::evaluator::{CallKey, Evaluator, Instance};
use super::expansion::{Member, any_element};
use super::inputs;
use crate::eval::Term;
use crate::eval::{
    self, Bindings, Budget, Cause, Data, Digest, Digests, EvalResult, Family, Invalid, Marks,
    Origin, Scope, Trust, Type, Unknown, Value,
};
use crate::model::Unit;
use crate::model::Usage;
use crate::model::{
    self, Binder, InstanceKey, META_ARGUMENTS, Repetition, Symbol, SymbolKind, attributes, path,
};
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
        // Instances that cannot be told have no attributes to carry the mark.
        if let Ok(value) = &mut result
            && value
                .as_unknown()
                .is_some_and(|unknown| unknown.instance.is_none())
            && attribute_of_instances(node)
                .is_some_and(|name| attributes::is_sensitive(written, name))
        {
            value.marks.add(&Marks::SENSITIVE);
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
                let root = self.working_directory(instance);
                let module = root.map(|root| self.module_path(instance, root));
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
                        ),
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
                );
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

    fn block_instances(&self, instance: Instance, symbol: Symbol<'a>) -> Value {
        let expansion = self.expansion(instance, symbol);
        let repetition = self.module(instance).repetition(symbol);
        let handle = |member: &Member<'a>| self.instance_value(instance, symbol, member);
        let family = match repetition {
            Repetition::Count(_) => Some(Family::Tuple),
            Repetition::ForEach(_) => Some(Family::Object),
            // It is null while `enabled` is false.
            Repetition::Single => None,
        };
        let value = match (&expansion.unknown, repetition) {
            (Some(cause), _) => {
                let cause = if symbol.kind == SymbolKind::Data {
                    cause.clone()
                } else {
                    Cause::Apply(symbol.to_string())
                };
                Unknown {
                    cause,
                    ty: Type::Any,
                    family,
                    instance: None,
                    term: None,
                }
                .into()
            }
            (None, Repetition::Count(_)) => Value::tuple(expansion.members.iter().map(handle)),
            (None, Repetition::ForEach(_)) => Value::object(expansion.members.iter().filter_map(
                |member| match &member.key {
                    Some(InstanceKey::Key(key)) => Some((key.clone(), handle(member))),
                    _ => None,
                },
            )),
            (None, Repetition::Single) => {
                expansion.members.first().map_or_else(Value::null, handle)
            }
        };
        let value = match (&self.symbolic, &expansion.unknown) {
            (None, _) => value,
            (Some(_), Some(_)) => self.as_typed_calls(
                instance,
                symbol,
                self.possible_instances(instance, symbol, value),
            ),
            (Some(_), None) => self.as_typed_calls(instance, symbol, value),
        };
        value.marked(&expansion.marks.provenance())
    }

    /// One instance of a block, as `self` is.
    pub fn instance_value(
        &self,
        instance: Instance,
        symbol: Symbol<'a>,
        member: &Member<'a>,
    ) -> Value {
        let mut handles = self.handles.borrow_mut();
        handles.push(Rc::new(Handle {
            instance,
            symbol,
            key: CallKey::Known(member.key.clone()),
            bindings: member.bindings.clone(),
            whole: RefCell::default(),
        }));
        Value::from(Unknown {
            cause: Cause::Apply(symbol.to_string()),
            ty: Type::Any,
            family: Some(Family::Object),
            instance: Some(handles.len() - 1),
            term: None,
        })
    }

    /// The instances of a call are a list or a map if each output of its module declares an exact type.
    fn as_typed_calls(&self, instance: Instance, call: Symbol<'a>, instances: Value) -> Value {
        let Some(callee) = self
            .project
            .callee(self.module(instance), call)
            .filter(|callee| callee.has_typed_outputs())
        else {
            return instances;
        };
        let outputs = callee.blocks("output").filter_map(Symbol::declared_by);
        let fields: Vec<(String, Type)> = outputs
            .map(|output| (output.name.to_owned(), callee.declared_type(output)))
            .collect();

        match instances.data {
            Data::Tuple(items) => Data::List(Type::object(fields), items).into(),
            Data::Object(entries) => Data::Map(Type::object(fields), entries).into(),
            Data::Unknown(_)
                if !matches!(self.module(instance).repetition(call), Repetition::Single) =>
            {
                instances
                    .clone()
                    .with_term(Term::Converted(instances, Type::list(Type::object(fields))))
            }
            _ => instances,
        }
    }

    pub(super) fn output(&self, handle: &Handle<'a>, name: &str) -> EvalResult {
        let callee = self
            .project
            .callee(self.module(handle.instance), handle.symbol);
        let output = callee.and_then(|callee| {
            Some((
                callee,
                callee.resolve(Symbol::untyped(SymbolKind::Output, name))?,
            ))
        });
        // Nothing tells whether a remote module's output is known before apply.
        let Some((callee, output)) = output else {
            let mut possible = self
                .project
                .possible_callees(self.module(handle.instance), handle.symbol)
                .into_iter();
            let is_secret = possible.any(|callee| {
                callee
                    .output(name)
                    .is_some_and(|output| callee.is_secret(output))
            });
            let marks = if is_secret {
                Marks::SENSITIVE
            } else {
                Marks::default()
            };
            return match (&self.symbolic, callee) {
                (None, _) => Ok(
                    Value::unknown(Cause::Apply(format!("{}.{name}", handle.symbol)))
                        .marked(&marks),
                ),
                (Some(_), None) => Ok(self.symbolic_attribute(handle, name).marked(&marks)),
                (Some(_), Some(_)) => {
                    Err(Invalid(format!("{} has no output `{name}`", handle.symbol)))
                }
            };
        };
        if let Some(value) = self.overridden_output(handle, name) {
            return value;
        }
        let mut uses = self
            .module(handle.instance)
            .own_references(handle.symbol)
            .iter();
        if self.symbolic.is_none()
            && self.deployment(handle.instance).is_none()
            && uses.any(|reference| reference.usage == Usage::TestTarget)
            && !self.project.overrides_of_output(callee, name).is_empty()
        {
            return Ok(Value::unknown(Cause::Outside("an override".to_owned())));
        }
        let child = self.child(
            handle.instance,
            handle.symbol,
            callee,
            handle.key.clone(),
            &handle.bindings,
        );
        let value = self
            .budget
            .descend(|| self.value_of(child, output))
            .unwrap_or_else(|cause| Ok(Value::unknown(cause)))?;
        let ty = callee
            .argument(output, "type")
            .and_then(|ty| eval::parse_type(ty).ok());
        let value = ty
            .and_then(|ty| eval::convert(&value, &ty).ok())
            .unwrap_or(value);
        Ok(if callee.is_secret(output) {
            value.marked(&Marks::SENSITIVE)
        } else {
            value
        })
    }

    /// Whether a call on the way to an instance has `depends_on`, which all its data sources wait for.
    fn is_below_depends_on(&self, instance: Instance) -> bool {
        let mut calls =
            std::iter::successors(self.caller(instance), |(caller, ..)| self.caller(*caller));
        calls.any(|(caller, call, _)| self.module(caller).argument(call, "depends_on").is_some())
    }

    /// A data source is read while planning, unless it has to wait for something that is applied.
    fn data_attribute(&self, handle: &Handle<'a>, name: &str) -> Value {
        let subject = format!("{}.{name}", handle.symbol);
        let blocks = self.module(handle.instance).definitions(handle.symbol);
        let mut arguments = blocks
            .iter()
            .flat_map(|block| block.descendants())
            .filter(|it| it.kind() == Kind::Argument);
        let waits = self.is_below_depends_on(handle.instance)
            || arguments.any(|argument| match argument.name() {
                "depends_on" => true,
                // Naming a resource is as good as `depends_on`, even for an attribute that is known.
                _ if names_a_resource(argument) => true,
                _ if model::is_static(argument.value())
                    || argument.ancestors().any(|it| it.is_block("lifecycle")) =>
                {
                    false
                }
                _ => self
                    .evaluate(handle.instance, argument.value(), &handle.bindings)
                    .is_ok_and(|value| {
                        matches!(value.cause(), Some(Cause::Apply(_)))
                            || value
                                .all_marks()
                                .origins()
                                .iter()
                                .any(|origin| origin.trust == Trust::Argument)
                    }),
            });
        let value = Value::unknown(if waits {
            Cause::Apply(subject)
        } else {
            Cause::Outside(subject)
        });
        let written = self
            .argument(handle.instance, handle.symbol, name, &handle.bindings)
            .and_then(Result::ok);
        if attributes::may_hold_secrets(handle.symbol)
            || written.is_some_and(|value| value.all_marks().sensitive)
        {
            value.marked(&Marks::SENSITIVE)
        } else {
            value
        }
    }

    /// Only the attributes that the configuration sets are known before apply.
    fn resource_attribute(&self, handle: &Handle<'a>, name: &str) -> Value {
        let subject = format!("{}.{name}", handle.symbol);
        let written = self.argument(handle.instance, handle.symbol, name, &handle.bindings);
        let value = written
            .and_then(Result::ok)
            .filter(|value| !value.is_null() && !META_ARGUMENTS.contains(&name));
        match value {
            Some(value) if handle.symbol.ty == "terraform_data" => value,
            Some(value) if matches!(value.data, Data::String(_)) => {
                let place = self
                    .module(handle.instance)
                    .argument(handle.symbol, name)
                    .map(|it| it.location().to_string());
                value.marked(
                    &Origin {
                        place: place.unwrap_or_default(),
                        subject,
                        trust: Trust::Argument,
                    }
                    .into(),
                )
            }
            Some(value) => {
                let cause = value
                    .cause()
                    .cloned()
                    .into_iter()
                    .chain([Cause::Outside(subject.clone())])
                    .max();
                Value::unknown(cause.unwrap_or(Cause::Outside(subject))).marked(&value.all_marks())
            }
            None => Value::unknown(Cause::Apply(subject)),
        }
    }
}

/// The name in `BLOCK[key].NAME` or `BLOCK[*].NAME`.
fn attribute_of_instances(block: Node<'_>) -> Option<&str> {
    let step = block.next_step()?;
    let read = step.splat_attribute().or_else(|| step.next_step())?;
    (read.kind() == Kind::Attribute).then(|| read.name())
}

fn names_a_resource(argument: Node<'_>) -> bool {
    let roots = argument
        .descendants()
        .filter(|root| model::binder_of(*root).is_none());
    !model::is_static(argument.value())
        && roots
            .filter_map(Symbol::starting_at)
            .any(|(symbol, _)| symbol.kind == SymbolKind::Resource)
}
