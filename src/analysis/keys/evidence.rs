//! Works out the new key of every instance from the source, in each instance of the module.

use std::collections::BTreeMap;

use super::domain::call_in;
use super::problem::{Keyed, unknown};
use super::{Domain, KeyFault, KeyProblem, Order};
use crate::analysis::Context;
use crate::analysis::repetition::{OnWhen, Source};
use crate::eval::{self, Cause, Family, Invalid, MAX_RANGE, Marks, Trust, Type, Value};
use crate::instance::Instance;
use crate::model::{InstanceKey, Symbol, attributes};
use crate::syntax::Node;

/// From old key to new.
pub(super) type KeyMap = BTreeMap<InstanceKey, String>;

/// The elements as one module instance has them.
pub(super) struct InstanceCollection {
    pub instance: Instance,
    pub collection: Value,
    /// Set if the block has no instances here, with what that rests on.
    pub is_empty_because: Option<Marks>,
}

/// The keys in one module instance, as the source or a state tells them.
#[derive(Clone)]
pub(super) struct KeyEvidence {
    pub instance: Instance,
    /// The cause is one that a state can lift.
    pub keys: Result<KeyMap, Cause>,
    /// The same by the positions that were deployed, if the list has been edited since.
    pub deployed_keys: Option<KeyMap>,
    pub marks: Marks,
    pub is_empty_because: Option<Marks>,
    /// The state that tells or confirms the keys.
    pub state: Option<String>,
    /// A state holds the instance from before `count` was added.
    pub predates_count: bool,
}

impl KeyEvidence {
    /// Where the keys were read.
    pub fn places(&self) -> Vec<String> {
        let origins = self
            .marks
            .origins()
            .iter()
            .filter(|origin| origin.trust != Trust::Callers);
        origins
            .map(|origin| origin.place.clone())
            .chain(self.state.clone())
            .collect()
    }

    /// Why the keys are not known, if the block may have instances here.
    pub fn missing_keys(&self) -> Option<&Cause> {
        match &self.keys {
            Err(cause) if self.is_empty_because.is_none() => Some(cause),
            _ => None,
        }
    }
}

impl InstanceCollection {
    /// One for each instance of the module. If its callers cannot be told, a collection that is the same for
    /// any inputs still gives one.
    pub fn all<'a>(
        cx: &Context<'a>,
        source: &Source<'a>,
        domain: Domain<'a>,
    ) -> Keyed<'a, Vec<Self>> {
        let generic = cx.evaluator.generic(cx.module);
        let instances = match cx.evaluator.instances(cx.module) {
            Ok(instances) => instances.to_vec(),
            Err(_) if domain.elements_in(cx, generic).as_unknown().is_none() => vec![generic],
            Err(cause) => return Err(unknown(cause)),
        };
        instances
            .into_iter()
            .map(|instance| Self::of(cx, source, domain, instance))
            .collect()
    }

    pub fn of<'a>(
        cx: &Context<'a>,
        source: &Source<'a>,
        domain: Domain<'a>,
        instance: Instance,
    ) -> Keyed<'a, Self> {
        let mut is_empty_because = None;
        let mut late_switch = None;
        if cx.evaluator.is_hypothetical(instance) {
            is_empty_because = Some(cx.evaluator.existence(instance));
        }
        for switch in &source.switches {
            let value = match switch.on_when {
                OnWhen::Evaluates => call_in(cx, instance, "can", switch.condition),
                OnWhen::True | OnWhen::False => cx.value_in(instance, switch.condition),
            };
            if value.marks.sensitive {
                return Err(KeyProblem::SensitiveCondition(switch.condition).into());
            }
            let truth = eval::convert(&value, &Type::Bool)
                .ok()
                .and_then(|value| value.as_bool());
            if let Some(cause @ Cause::Apply(_)) = value.cause() {
                late_switch = Some(cause.clone());
            }
            let is_off = truth == Some(switch.on_when == OnWhen::False);
            if is_off {
                is_empty_because.get_or_insert(value.marks);
            }
        }
        if domain.order == Order::Range
            && cx.value_in(instance, domain.node).as_index() > Some(MAX_RANGE)
        {
            return Err(KeyProblem::CountTooLarge.into());
        }
        // A count is known while both of its branches are 0, and a `for_each` is not.
        let collection = domain.elements_in(cx, instance);
        if let Some(cause) = late_switch
            && is_empty_because.is_none()
            && collection.items().is_some_and(<[Value]>::is_empty)
        {
            return Err(unknown(cause));
        }
        Ok(Self {
            instance,
            collection,
            is_empty_because,
        })
    }

    /// Applies a key, which is code over `_item`, `_index` and `_key`.
    pub fn evidence<'a>(
        &self,
        cx: &Context<'a>,
        domain: Domain<'a>,
        key: Node<'_>,
    ) -> Keyed<'a, KeyEvidence> {
        let mut marks = self.collection.marks.clone();
        let keys = match self.elements(domain) {
            Some(elements) => self.keys(cx, key, elements, &mut marks, true)?,
            None => Err(self.obstacle(domain)?),
        };
        if marks.sensitive
            || keys
                .as_ref()
                .is_ok_and(|keys| self.is_given_as_secret(cx, domain, keys))
        {
            return Err(KeyProblem::SensitiveKey.into());
        }
        if marks.is_late {
            return Err(unknown(Cause::Apply(
                "a try() or can() of a value that is partly unknown".to_owned(),
            )));
        }
        if let Err(cause @ (Cause::Apply(_) | Cause::Unreadable(_))) = keys {
            return Err(unknown(cause));
        }
        Ok(KeyEvidence {
            instance: self.instance,
            keys,
            deployed_keys: None,
            marks,
            is_empty_because: self.is_empty_because.clone(),
            state: None,
            predates_count: false,
        })
    }

    /// Whether a key is the value of an argument that the block's provider is known to keep secret.
    fn is_given_as_secret<'a>(&self, cx: &Context<'a>, domain: Domain<'a>, keys: &KeyMap) -> bool {
        let module = cx.evaluator.module(self.instance);
        let Some(block) = Symbol::user_of(domain.node).and_then(|block| module.resolve(block))
        else {
            return false;
        };
        let mut arguments = attributes::sensitive_ones(block)
            .iter()
            .filter_map(|name| module.argument(block, name));
        arguments.any(|argument| {
            cx.evaluator
                .expansion(self.instance, block)
                .members
                .iter()
                .any(|member| {
                    let value = cx
                        .evaluator
                        .evaluate(self.instance, argument, &member.bindings)
                        .ok();
                    let key = member.key.as_ref().and_then(|old| keys.get(old));
                    key.is_some()
                        && value.as_ref().and_then(Value::as_str) == key.map(String::as_str)
                })
        })
    }

    /// The keys, if all are known. Two elements may have the same one.
    pub fn keys_with_repeats<'a>(
        &self,
        cx: &Context<'a>,
        domain: Domain<'a>,
        key: Node<'_>,
        marks: &mut Marks,
    ) -> Option<KeyMap> {
        self.keys(cx, key, self.elements(domain)?, marks, false)
            .ok()?
            .ok()
    }

    /// Each element under its old key.
    fn elements(&self, domain: Domain<'_>) -> Option<Vec<(InstanceKey, &Value)>> {
        let mut elements = Vec::new();
        match domain.order {
            Order::EachMap => {
                for (key, value) in self.collection.entries()? {
                    elements.push((InstanceKey::Key(key.clone()), value));
                }
            }
            Order::EachSet => {
                for item in self.collection.items()? {
                    elements.push((InstanceKey::Key(item.as_str()?.to_owned()), item));
                }
            }
            _ => {
                for (index, item) in self.collection.items()?.iter().enumerate() {
                    elements.push((InstanceKey::Index(index), item));
                }
            }
        }
        Some(elements)
    }

    fn keys<'a>(
        &self,
        cx: &Context<'a>,
        key: Node<'_>,
        elements: Vec<(InstanceKey, &Value)>,
        marks: &mut Marks,
        must_be_unique: bool,
    ) -> Keyed<'a, Result<KeyMap, Cause>> {
        let mut keys = KeyMap::new();
        let mut hardest_cause = None;
        for (old, item) in elements {
            let position = match &old {
                InstanceKey::Index(index) => ("_index", Value::from(*index)),
                InstanceKey::Key(key) => ("_key", key.as_str().into()),
                InstanceKey::AnyIndex | InstanceKey::AnyKey => continue,
            };
            let bindings = [
                ("_item", item.clone().marked(&self.collection.marks)),
                position,
            ];
            let value = match cx.evaluator.evaluate(self.instance, key, &bindings) {
                Ok(value) => value,
                Err(_) if item.is_null() => return Err(self.unusable(old, KeyFault::Null)),
                Err(Invalid(message)) => return Err(self.unusable(old, KeyFault::Fails(message))),
            };
            marks.add(&value.marks);
            match (value.to_text(), value.as_unknown()) {
                (Some(text), _) => {
                    keys.insert(old, text);
                }
                (_, Some(unknown)) if unknown.family.is_none_or(Family::is_primitive) => {
                    hardest_cause = hardest_cause.max(Some(unknown.cause.clone()))
                }
                _ if value.is_null() => return Err(self.unusable(old, KeyFault::Null)),
                _ => return Err(self.unusable(old, KeyFault::NotPrimitive)),
            }
        }
        // The problem would show the key.
        if must_be_unique && !marks.sensitive {
            check_unique(&keys)?;
        }
        Ok(match hardest_cause {
            Some(cause) => Err(cause),
            None => Ok(keys),
        })
    }

    fn unusable<'a>(&self, old: InstanceKey, fault: KeyFault) -> Box<KeyProblem<'a>> {
        let places = self
            .collection
            .marks
            .origins()
            .iter()
            .map(|origin| origin.place.clone())
            .collect();
        Box::new(KeyProblem::Unusable { old, fault, places })
    }

    /// Why there are no elements to go through.
    fn obstacle<'a>(&self, domain: Domain<'a>) -> Keyed<'a, Cause> {
        if self.collection.is_null() {
            return match self.is_empty_because {
                Some(_) => Ok(Cause::NoValue(domain.node.code().into_owned())),
                None => Err(KeyProblem::NoCollection("null").into()),
            };
        }
        let family = self.collection.family();
        match self.collection.cause() {
            Some(cause) if !family.is_some_and(Family::is_primitive) => Ok(cause.clone()),
            _ => Err(KeyProblem::NoCollection(family.map_or("null", Family::noun)).into()),
        }
    }
}

pub(super) fn check_unique<'a>(keys: &KeyMap) -> Keyed<'a, ()> {
    let mut seen = BTreeMap::new();
    for (old, key) in keys {
        if let Some(first) = seen.insert(key, old) {
            return Err(KeyProblem::Duplicate {
                key: key.clone(),
                instances: [first.clone(), old.clone()],
            }
            .into());
        }
    }
    Ok(())
}
