//! What each unknown input, object and data source stands for, when two revisions are compared.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::inputs::takes_text;
use super::references::{Handle, InstanceScope};
use super::{CallKey, Evaluator, Instance, Member};
use crate::eval::{
    self, Bindings, Candidate, Cause, Data, Digest, Digester, Digests, Invalid, Marks, Origin,
    Term, Trust, Type, Value,
};
use crate::model::attributes::Typing;
use crate::model::{
    Address, Assumption, InstanceKey, META_ARGUMENTS, Module, State, Symbol, SymbolKind, Unit,
    attributes, stored_attribute,
};
use crate::syntax::Kind;

/// Makes an evaluator give unknowns terms, and leave unknown what only an assumption would tell.
pub struct Symbolic {
    /// The address that an object has once the moves are made.
    pub final_address: Box<dyn Fn(&Address) -> Address>,
    /// The files that differ between the revisions, apart from configuration and var files.
    pub changed_files: Vec<String>,
    /// Whether a root variable's default counts as its value.
    pub takes_defaults: bool,
    /// Whether variables of one name count as equal, whatever their types. That helps to pair blocks, and proves nothing.
    pub names_suffice: bool,
    /// The state that this revision was applied to.
    pub state: Option<Arc<State>>,
    /// What the state holds for each object's term. Both revisions share it.
    pub stored: StoredObjects,
    pub digests: Digests,
}

pub type StoredObjects = Rc<RefCell<FxHashMap<Digest, Json>>>;

impl<'a> Evaluator<'a> {
    pub fn scope(&self, instance: Instance) -> InstanceScope<'_, 'a> {
        InstanceScope {
            evaluator: self,
            instance,
        }
    }

    /// Gives the unknowns in a value a term that is only a name, if terms are wanted.
    pub(super) fn named(&self, instance: Instance, value: Value, name: &str) -> Value {
        if self.symbolic.is_none() {
            return value;
        }
        value.identified_as(
            Digester::new(&self.scope(instance), "name")
                .text(name)
                .finish(),
        )
    }

    /// A variable that nothing gives for certain. It is the same as another with its name, type and default.
    pub(super) fn open_variable(&self, instance: Instance, variable: Symbol<'a>) -> Value {
        let (module, scope) = (self.module(instance), self.scope(instance));
        let ty = module.declared_type(variable);
        let mut digester = Digester::new(&scope, "variable");
        digester.text(variable.name);
        if self
            .symbolic
            .as_ref()
            .is_some_and(|symbolic| !symbolic.names_suffice)
        {
            digester.text(&format!(
                "{ty} {} {} {}",
                module.is_ephemeral(variable),
                module.is_nullable(variable),
                takes_text(module, variable)
            ));
            if let Some(Ok(default)) = self.argument(instance, variable, "default", &[]) {
                digester.value(&eval::convert(&default, &ty).unwrap_or(default));
            }
        }
        let mut value =
            Value::unknown_of(Cause::NoValue(variable.to_string()), ty.without_optional());
        if module.is_secret(variable) {
            value.marks = Marks::SENSITIVE;
        }
        value.identified_as(digester.finish())
    }

    /// An input that Terragrunt works out from outside the files is the same while all that it may use is.
    pub(super) fn unit_value(
        &self,
        instance: Instance,
        unit: &Unit<'a>,
        variable: Symbol<'a>,
        value: Value,
    ) -> Value {
        let Some(symbolic) = &self.symbolic else {
            return value;
        };
        let scope = self.scope(instance);
        let mut digester = Digester::new(&scope, "input");
        // The input may turn out not to be given, and the default then counts.
        digester.value(&self.open_variable(instance, variable));
        for item in unit.files().flat_map(|file| file.root().items()) {
            let entries = item.value();
            let is_listed = entries.kind() == Kind::Object
                && entries.children().all(|entry| entry.key().is_some());
            let code = if item.name() == "inputs" && is_listed {
                entries.entry(variable.name)
            } else {
                Some(item)
            };
            if let Some(code) = code {
                digester.text(&code.spelling(&|_| None));
            }
        }
        let others = symbolic
            .changed_files
            .iter()
            .filter(|path| unit.may_read(path));
        value.identified_as(
            digester
                .digest(self.digest_of_files(instance, others))
                .finish(),
        )
    }

    /// The value of a block whose instances cannot be told.
    pub(super) fn possible_instances(
        &self,
        instance: Instance,
        symbol: Symbol<'a>,
        unknown: Value,
    ) -> Value {
        let expansion = self.expansion(instance, symbol);
        let mut candidates = Vec::new();
        for member in &expansion.possible {
            let value = self.instance_value(instance, symbol, member);
            let key = match &member.key {
                Some(InstanceKey::Index(index)) => Value::from(*index),
                Some(InstanceKey::Key(key)) => key.as_str().into(),
                Some(InstanceKey::AnyIndex | InstanceKey::AnyKey) => {
                    return unknown
                        .identified_as(self.digest_of_all(instance, symbol, member, &value));
                }
                None => {
                    return unknown.with_term(Term::Choice {
                        condition: member.conditions[0].clone(),
                        yes: value,
                        no: Value::null(),
                    });
                }
            };
            candidates.push(Candidate {
                key,
                value,
                conditions: member.conditions.clone(),
            });
        }
        if expansion.failure.is_some() {
            return self.named(instance, unknown, "a repetition that fails");
        }
        unknown.with_term(Term::Filtered(candidates))
    }

    /// All the instances of a block, given the one that stands for each.
    fn digest_of_all(
        &self,
        instance: Instance,
        symbol: Symbol<'a>,
        member: &Member<'a>,
        each: &Value,
    ) -> Option<Digest> {
        if self.is_stored_whole(instance, symbol) {
            return self.digest_of_address(instance, symbol, member.key.clone());
        }
        Digester::new(&self.scope(instance), "all")
            .values(&member.conditions)
            .value(each)
            .finish()
    }

    /// Whether the instances of a block are objects of their own, which their addresses identify.
    fn is_stored_whole(&self, instance: Instance, symbol: Symbol<'a>) -> bool {
        symbol.kind.has_state() && self.project.callee(self.module(instance), symbol).is_none()
    }

    fn digest_of_address(
        &self,
        instance: Instance,
        symbol: Symbol<'a>,
        key: Option<InstanceKey>,
    ) -> Option<Digest> {
        let address = self.address(instance).ok()?.join(&Address::of(symbol, key));
        let address = (self.symbolic.as_ref()?.final_address)(&address);
        Digester::new(&self.scope(instance), "object")
            .text(&format!("{address:?}"))
            .finish()
    }

    /// The outputs of a local module, or else an unknown that stands for the instance.
    pub(super) fn whole_instance(&self, handle: &Handle<'a>) -> Option<Value> {
        if let Some(known) = handle.whole.borrow().as_ref() {
            return known.clone();
        }
        // Until it is worked out, an instance that needs itself has no value.
        handle.whole.replace(Some(None));
        let whole = match self
            .project
            .callee(self.module(handle.instance), handle.symbol)
        {
            Some(callee) => Some(self.all_outputs(handle, callee)),
            None => self.opaque_instance(handle),
        };
        handle.whole.replace(Some(whole.clone()));
        whole
    }

    fn all_outputs(&self, handle: &Handle<'a>, callee: &'a Module<'a>) -> Value {
        let mut outputs = BTreeMap::new();
        for name in callee
            .blocks_in_force("output")
            .filter_map(|block| block.label(0))
        {
            let value = self
                .output(handle, name)
                .unwrap_or_else(|error| self.failed(handle.instance, error));
            outputs.insert(name.to_owned(), value);
        }
        Value::object(outputs)
    }

    /// Stands for the value of code that fails, where that code may never run.
    pub fn failed(&self, instance: Instance, Invalid(message): Invalid) -> Value {
        let unknown = Value::unknown(Cause::Unsupported(format!("code that fails ({message})")));
        self.named(instance, unknown, &message)
    }

    fn opaque_instance(&self, handle: &Handle<'a>) -> Option<Value> {
        let Handle {
            instance,
            symbol,
            bindings,
            ..
        } = handle;
        let CallKey::Known(key) = &handle.key else {
            return None;
        };
        let scope = self.scope(*instance);
        let unknown = Value::unknown(cause_of_attribute(*symbol, symbol.to_string()));
        let digest = if symbol.kind.has_state() {
            self.digest_of_address(*instance, *symbol, key.clone())
        } else {
            self.digest_of_read(*instance, *symbol, bindings)
        };
        let whole = unknown.clone().identified_as(digest);
        if symbol.kind.has_state() && key.as_ref().is_some_and(|key| !key.is_known()) {
            // The digest is that of all the instances.
            let own = bindings.first()?.1.entries()?;
            return Some(eval::entry_with_term(
                &whole,
                own.get("index").or(own.get("key"))?,
                unknown,
                &scope,
            ));
        }
        self.look_up_in_state(*instance, *symbol, key, digest?);
        Some(whole)
    }

    /// A data source gives the same result wherever it is declared.
    fn digest_of_read(
        &self,
        instance: Instance,
        symbol: Symbol<'a>,
        bindings: &Bindings<'a>,
    ) -> Option<Digest> {
        let scope = self.scope(instance);
        let mut digester = Digester::new(&scope, &format!("{:?} {}", symbol.kind, symbol.ty));
        digester.value(
            &self
                .provider(
                    instance,
                    &self.module(instance).provider_name(symbol),
                    bindings,
                )
                .settings,
        );
        for (name, setting) in self.arguments_of(instance, symbol, bindings) {
            let value = setting
                .value
                .unwrap_or_else(|error| self.failed(instance, error));
            match attributes::typing(symbol) {
                Typing::Converted => digester
                    .text(&name)
                    .value(&attributes::without_types(&value)),
                Typing::Exact | Typing::Unknown => digester.text(&name).value(&value),
            };
        }
        digester.finish()
    }

    fn look_up_in_state(
        &self,
        instance: Instance,
        symbol: Symbol<'a>,
        key: &Option<InstanceKey>,
        digest: Digest,
    ) {
        if let Some(Symbolic {
            state: Some(state),
            stored,
            ..
        }) = &self.symbolic
            && let Ok(module) = self.address(instance)
            && let Some(instances) = state.instances(&module.join(&Address::of(symbol, None)))
            && let Some(attributes) = instances.get(key)
        {
            stored.borrow_mut().insert(digest, attributes.clone());
        }
    }

    /// An attribute of a resource or a data source, or an output of a module that is not installed.
    pub(super) fn symbolic_attribute(&self, handle: &Handle<'a>, name: &str) -> Value {
        if let Some(value) = self.attribute_as_written(handle, name) {
            return value;
        }
        let (symbol, scope) = (handle.symbol, self.scope(handle.instance));
        let ty = if attributes::is_string(symbol, name) {
            Type::String
        } else {
            Type::Any
        };
        let mut unknown =
            Value::unknown_of(cause_of_attribute(symbol, format!("{symbol}.{name}")), ty);
        if symbol.kind != SymbolKind::Module
            && !META_ARGUMENTS.contains(&name)
            && let Some(Ok(written)) =
                self.argument(handle.instance, symbol, name, &handle.bindings)
        {
            unknown.marks.sensitive = written.all_marks().sensitive;
        }
        let Some(whole) = self.whole_instance(handle) else {
            return unknown;
        };
        if let Some(symbolic) = &self.symbolic
            && let Some(Term::Opaque(digest)) = whole.term()
            && let Some(attributes) = symbolic.stored.borrow().get(digest)
            && let Some(value) = stored_attribute(attributes, name).and_then(stored_value)
// The plan shows whether that of `terraform_data` is a list or a set.
&& (symbol.ty != "terraform_data" || value.items().is_none())
        {
            return value.marked(
                &Origin {
                    place: STATE.to_owned(),
                    subject: symbol.to_string(),
                    trust: Trust::Evidence,
                }
                .into(),
            );
        }
        let attribute = eval::entry_with_term(&whole, &name.into(), unknown, &scope);
        let has_known_key = matches!(&handle.key, CallKey::Known(key) if key.as_ref().is_none_or(InstanceKey::is_known));
        match eval::digest_of(&attribute, &scope) {
            Some(digest) if (symbol.ty, name) == ("terraform_data", "id") && has_known_key => {
                attribute.with_term(Term::Generated(digest))
            }
            _ => attribute,
        }
    }

    /// `terraform_data` gives its arguments back as they are. Of other resources, that is an assumption.
    fn attribute_as_written(&self, handle: &Handle<'a>, name: &str) -> Option<Value> {
        let (module, symbol) = (self.module(handle.instance), handle.symbol);
        let is_builtin = symbol.ty == "terraform_data"
            && matches!(name, "input" | "output" | "triggers_replace");
        let is_assumed = self
            .project
            .settings
            .assumptions
            .contains(&Assumption::Arguments)
            && !META_ARGUMENTS.contains(&name);
        let argument = if is_builtin && name == "output" {
            "input"
        } else {
            name
        };
        if symbol.kind != SymbolKind::Resource
            || !(is_builtin || is_assumed)
            || module.ignores(symbol, argument)
        {
            return None;
        }
        let value = self
            .argument(handle.instance, symbol, argument, &handle.bindings)?
            .ok()?;
        match name {
            _ if !is_builtin => value.as_str().is_some().then_some(value),
            // The output loses the mark, and must still not be shown.
            "output"
                if value.all_marks().sensitive
                    || value.all_marks().may_hide_secret && has_unknown_part(&value) =>
            {
                None
            }
            _ => Some(value),
        }
    }
}

/// The place that a value from a state names as its origin.
pub const STATE: &str = "the state";

fn cause_of_attribute(block: Symbol<'_>, subject: String) -> Cause {
    if block.kind == SymbolKind::Data {
        Cause::Outside(subject)
    } else {
        Cause::Apply(subject)
    }
}

/// A state does not hold types, so only primitives and lists of strings are taken from it.
fn stored_value(json: &Json) -> Option<Value> {
    match json {
        Json::String(text) => Some(text.as_str().into()),
        Json::Bool(flag) => Some((*flag).into()),
        Json::Number(number) => Some(usize::try_from(number.as_u64()?).ok()?.into()),
        Json::Array(items) if !items.is_empty() => {
            let texts: Option<Vec<Value>> = items
                .iter()
                .map(|item| Some(item.as_str()?.into()))
                .collect();
            Some(Data::List(Type::String, texts?.into()).into())
        }
        _ => None,
    }
}

fn has_unknown_part(value: &Value) -> bool {
    value.as_unknown().is_some() || value.parts().any(has_unknown_part)
}
