//! The values of resources, data sources and module calls: their instances, attributes and outputs.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::evaluator::{CallKey, Evaluator, Instance};
use super::expansion::Member;
use super::references::Handle;
use crate::eval::{
    self, Cause, Data, EvalResult, Family, Invalid, Marks, Origin, Term, Trust, Type, Unknown,
    Value,
};
use crate::model::{
    self, InstanceKey, META_ARGUMENTS, Repetition, Symbol, SymbolKind, Usage, attributes,
};
use crate::syntax::{Kind, Node};

impl<'a> Evaluator<'a> {
    pub(super) fn block_instances(&self, instance: Instance, symbol: Symbol<'a>) -> Value {
        let expansion = self.expansion(instance, symbol);
        let repetition = self.module(instance).repetition(symbol);
        let handle = |member: &Member<'a>| self.instance_value(instance, symbol, member);
        let is_typed = self
            .project
            .callee(self.module(instance), symbol)
            .is_some_and(|callee| callee.has_typed_outputs());
        let family = match repetition {
            Repetition::Count(_) if is_typed => Some(Family::List),
            Repetition::ForEach(_) if is_typed => Some(Family::Map),
            Repetition::Count(_) => Some(Family::Tuple),
            Repetition::ForEach(_) => Some(Family::Object),
            // It is null while `enabled` is false.
            Repetition::Single => None,
        };
        let value = match (&expansion.unknown, repetition) {
            (Some(cause), _) => {
                let cause = if symbol.kind == SymbolKind::Data
                    && (self.symbolic.is_some() || !self.is_made_to_wait(instance, symbol))
                {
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
            (None, Some(_)) => value,
            (Some(_), Some(_)) => self.as_typed_calls(
                instance,
                symbol,
                self.possible_instances(instance, symbol, value),
            ),
            (_, None) => self.as_typed_calls(instance, symbol, value),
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
            && !self.project.overridden_outputs(callee).is_empty()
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

    /// Whether a data source waits for a resource whatever the values are that it reads.
    fn is_made_to_wait(&self, instance: Instance, data: Symbol<'a>) -> bool {
        let mut code = self
            .module(instance)
            .definitions(data)
            .iter()
            .flat_map(|block| block.descendants());
        self.is_below_depends_on(instance)
            || code.any(|item| match item.kind() {
                // Naming a resource is as good as `depends_on`, even for an attribute that is known.
                Kind::Argument => item.name() == "depends_on" || names_a_resource(item),
                Kind::Block => {
                    item.name().ends_with("condition") && self.follows_a_resource(instance, data)
                }
                _ => false,
            })
    }

    /// With a condition, a data source waits for all that lies behind its locals and inputs.
    fn follows_a_resource(&self, instance: Instance, data: Symbol<'a>) -> bool {
        let (mut pending, mut seen) = (vec![(instance, data)], BTreeSet::new());
        while let Some((instance, user)) = pending.pop() {
            let module = self.module(instance);
            if user.kind.has_state() {
                return true;
            }
            if !seen.insert((module.folder, user)) {
                continue;
            }
            pending.extend(
                module
                    .references_in(user)
                    .iter()
                    .map(|(used, _)| (instance, *used)),
            );
            if user.kind == SymbolKind::Variable
                && let Some((caller, call, _)) = self.caller(instance)
            {
                let passed = self.module(caller).references_in(call).iter();
                pending.extend(
                    passed
                        .filter(|(_, read)| read.node.top_item_name() == user.name)
                        .map(|(used, _)| (caller, *used)),
                );
            }
        }
        false
    }

    /// A data source is read while planning, unless it has to wait for something that is applied.
    pub(super) fn data_attribute(&self, handle: &Handle<'a>, name: &str) -> Value {
        let subject = format!("{}.{name}", handle.symbol);
        let blocks = self.module(handle.instance).definitions(handle.symbol);
        let mut arguments = blocks
            .iter()
            .flat_map(|block| block.descendants())
            .filter(|it| it.kind() == Kind::Argument);
        let is_applied = |code| {
            self.evaluate(handle.instance, code, &handle.bindings)
                .is_ok_and(|value| {
                    matches!(value.cause(), Some(Cause::Apply(_)))
                        || value
                            .all_marks()
                            .origins()
                            .iter()
                            .any(|origin| origin.trust == Trust::Argument)
                })
        };
        let waits = self.is_made_to_wait(handle.instance, handle.symbol)
            || arguments.any(|argument| match argument.name() {
                _ if model::is_static(argument.value()) => false,
                // With a condition, it waits for all that it reads. `self` is left out.
                _ if argument.ancestors().any(|it| it.is_block("lifecycle")) => {
                    let mut read =
                        model::free_variables(argument.value()).filter_map(Symbol::starting_at);
                    read.any(|(_, code)| is_applied(code))
                }
                _ => is_applied(argument.value()),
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
    pub(super) fn resource_attribute(&self, handle: &Handle<'a>, name: &str) -> Value {
        let subject = format!("{}.{name}", handle.symbol);
        let written = self.argument(handle.instance, handle.symbol, name, &handle.bindings);
        let value = written
            .and_then(Result::ok)
            .filter(|value| !value.is_null() && !META_ARGUMENTS.contains(&name));
        match value {
            // The object keeps the value that it was first given.
            Some(value) if self.module(handle.instance).ignores(handle.symbol, name) => {
                let cause = value
                    .cause()
                    .cloned()
                    .max(Some(Cause::Outside(subject.clone())));
                Value::unknown(cause.unwrap_or(Cause::Outside(subject))).marked(&value.all_marks())
            }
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

fn names_a_resource(argument: Node<'_>) -> bool {
    let roots = argument
        .descendants()
        .filter(|root| model::binder_of(*root).is_none());
    !model::is_static(argument.value())
        && roots
            .filter_map(Symbol::starting_at)
            .any(|(symbol, _)| symbol.kind == SymbolKind::Resource)
}
