//! Works out the new key of every instance, in every module instance of every deployment.

use std::collections::BTreeMap;

use super::domain::{Domain, Order};
use crate::analysis::Context;
use crate::analysis::repetition::{OnWhen, Source};
use crate::change::{Refusal, RefusalCode, or_list};
use crate::eval::{Cause, Family, MAX_RANGE, Marks, Trust, Value};
use crate::instance::{Evaluator, Instance};
use crate::model::InstanceKey;
use crate::refactor::conditions;
use crate::syntax::{Node, SourceFile, quote};

/// The collection as one module instance has it.
pub struct Sighting {
    pub instance: Instance,
    pub collection: Value,
    /// Set if the block has no instances here, with what that rests on.
    pub dormant: Option<Marks>,
}

/// The keys in one module instance, as the source or a state tells them.
#[derive(Clone)]
pub struct Witness {
    pub instance: Instance,
    /// From old key to new. The cause is one that a state can lift.
    pub keys: Result<BTreeMap<InstanceKey, String>, Cause>,
    pub marks: Marks,
    pub dormant: Option<Marks>,
    /// The state that tells or confirms the keys.
    pub state: Option<String>,
    /// A state holds the instance from before `count` was added.
    pub predates_count: bool,
}

impl Witness {
    /// Where the keys were read.
    pub fn places(&self) -> impl Iterator<Item = &str> {
        let origins = self
            .marks
            .origins()
            .iter()
            .filter(|origin| origin.trust != Trust::Callers);
        origins
            .map(|origin| origin.place.as_str())
            .chain(self.state.as_deref())
    }
}

/// One sighting for each module instance. If the module's callers cannot be told, a collection that is
/// the same for any inputs still gives one.
pub fn sightings<'a>(
    cx: &Context<'a>,
    source: &Source<'a>,
    domain: Domain<'a>,
) -> Result<Vec<Sighting>, Refusal> {
    let generic = cx.evaluator.generic(cx.module);
    let code = SourceFile::expression(domain.code());
    let collection = |instance| match domain.order {
        Order::List | Order::EachMap | Order::EachSet => cx.value_in(instance, domain.node),
        _ => cx.value_in(instance, code.root()),
    };
    let instances = match cx.evaluator.instances(cx.module) {
        Ok(instances) => instances.to_vec(),
        Err(_) if collection(generic).as_unknown().is_none() => vec![generic],
        Err(cause) => return Err(Refusal::unknown_keys(&cause)),
    };
    let sighting = |instance| {
        let mut dormant = cx
            .evaluator
            .is_hypothetical(instance)
            .then(|| cx.evaluator.existence(instance));
        for switch in &source.switches {
            let value = if switch.on_when == OnWhen::Evaluates {
                cx.value_in(
                    instance,
                    SourceFile::expression(conditions::of_switch(*switch)).root(),
                )
            } else {
                cx.value_in(instance, switch.condition)
            };
            if value.marks.sensitive {
                return Err(sensitive("the condition of the count is sensitive")
                    .at(switch.condition, "sensitive"));
            }
            let state = crate::eval::convert(&value, &crate::eval::Type::Bool)
                .ok()
                .and_then(|value| value.as_bool());
            dormant =
                dormant.or((state == Some(switch.on_when == OnWhen::False)).then_some(value.marks));
        }
        if domain.order == Order::Range
            && cx
                .value_in(instance, domain.node)
                .as_index()
                .is_some_and(|count| count > MAX_RANGE)
        {
            let reason = format!("range() stops at {MAX_RANGE} numbers, and the count is larger");
            return Err(Refusal::new(
                RefusalCode::LimitReached,
                reason,
                "keep count for this block",
            ));
        }
        Ok(Sighting {
            instance,
            collection: collection(instance),
            dormant,
        })
    };
    instances.into_iter().map(sighting).collect()
}

impl Sighting {
    /// Each element with its old key.
    pub fn elements(&self, domain: Domain<'_>) -> Option<Vec<(InstanceKey, Value)>> {
        let own = |value: &Value| value.clone().marked(&self.collection.marks);
        let items = self.collection.items();
        match domain.order {
            Order::EachMap => Some(
                self.collection
                    .entries()?
                    .iter()
                    .map(|(key, it)| (InstanceKey::Key(key.clone()), own(it)))
                    .collect(),
            ),
            Order::EachSet => items?
                .iter()
                .map(|item| Some((InstanceKey::Key(item.as_str()?.to_owned()), own(item))))
                .collect(),
            _ => Some(
                items?
                    .iter()
                    .enumerate()
                    .map(|(index, item)| (InstanceKey::Index(index), own(item)))
                    .collect(),
            ),
        }
    }

    /// Applies a key, which is code over `_item`, `_index` and `_key`.
    pub fn witness(
        &self,
        evaluator: &Evaluator<'_>,
        domain: Domain<'_>,
        key: Node<'_>,
    ) -> Result<Witness, Refusal> {
        let mut marks = self.collection.marks.clone();
        let keys = match self.elements(domain) {
            Some(elements) => self.keys(evaluator, key, elements, &mut marks)?,
            None => Err(self.obstacle(domain)?),
        };
        if marks.sensitive {
            return Err(sensitive(&format!("{} is sensitive", describe(key))));
        }
        if let Err(cause @ (Cause::Apply(_) | Cause::Unreadable(_))) = &keys {
            return Err(Refusal::unknown_keys(cause));
        }
        Ok(Witness {
            instance: self.instance,
            keys,
            marks,
            dormant: self.dormant.clone(),
            state: None,
            predates_count: false,
        })
    }

    fn keys(
        &self,
        evaluator: &Evaluator<'_>,
        key: Node<'_>,
        elements: Vec<(InstanceKey, Value)>,
        marks: &mut Marks,
    ) -> Result<Result<BTreeMap<InstanceKey, String>, Cause>, Refusal> {
        let (mut keys, mut unknown) = (BTreeMap::new(), None);
        let subject = describe(key);
        for (old, item) in elements {
            let position = match &old {
                InstanceKey::Index(index) => ("_index", Value::from(*index)),
                InstanceKey::Key(key) => ("_key", key.as_str().into()),
            };
            let unusable = |code, problem: &str| {
                let places = or_list(
                    self.collection
                        .marks
                        .origins()
                        .iter()
                        .map(|origin| &origin.place),
                );
                let place = if places.is_empty() {
                    String::new()
                } else {
                    format!(" (see {places})")
                };
                Refusal::new(
                    code,
                    format!("for the instance {old}, {subject} {problem}{place}"),
                    "",
                )
            };
            let is_null = item.is_null();
            let value = evaluator.evaluate(self.instance, key, &[("_item", item), position]);
            let value = value.map_err(|error| {
                unusable(
                    RefusalCode::NullKey,
                    &if is_null {
                        "is null".to_owned()
                    } else {
                        format!("has no value: {}", error.0)
                    },
                )
            })?;
            marks.add(&value.marks);
            match (value.to_text(), value.as_unknown()) {
                (Some(text), _) => drop(keys.insert(old, text)),
                (_, Some(own)) if own.family.is_none_or(Family::is_primitive) => {
                    unknown = unknown.max(Some(own.cause.clone()))
                }
                _ if value.is_null() => return Err(unusable(RefusalCode::NullKey, "is null")),
                _ => {
                    return Err(unusable(
                        RefusalCode::NoKeyField,
                        "is neither a string nor a number",
                    ));
                }
            }
        }
        if !marks.sensitive {
            check_unique(&keys, &subject)?;
        }
        Ok(unknown.map_or(Ok(keys), Err))
    }

    /// Why there are no elements to go through.
    fn obstacle(&self, domain: Domain<'_>) -> Result<Cause, Refusal> {
        let is_primitive = self.collection.family().is_some_and(Family::is_primitive)
            && !self.collection.is_null();
        match self.collection.cause() {
            Some(cause) if !is_primitive => Ok(cause.clone()),
            None if self.dormant.is_some() && self.collection.is_null() => {
                Ok(Cause::NoValue(domain.code()))
            }
            _ => {
                let found = self
                    .collection
                    .family()
                    .filter(|_| !self.collection.is_null())
                    .map_or("null", Family::noun);
                let reason = format!("{} is {found}, where a list was expected", domain.code());
                Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "give it a collection, or keep count",
                )
                .at(domain.node, "counted here"))
            }
        }
    }
}

pub fn check_unique(keys: &BTreeMap<InstanceKey, String>, subject: &str) -> Result<(), Refusal> {
    let mut seen = BTreeMap::new();
    let repeat = keys
        .iter()
        .find_map(|(old, new)| Some((seen.insert(new, old)?, old, new)));
    repeat.map_or(Ok(()), |(first, second, key)| {
        let reason = format!(
            "{subject} would be the duplicate key {} of the instances {first} and {second}",
            quote(key)
        );
        Err(Refusal::new(RefusalCode::DuplicateKey, reason, ""))
    })
}

/// A key as the user would write it for `rekey`.
pub fn describe(key: Node<'_>) -> String {
    match key.text() {
        "_item" => "the element".to_owned(),
        code => format!(
            "`{}`",
            crate::change::layout::substitute(
                code,
                &[("_item", "item"), ("_index", "index"), ("_key", "key")]
            )
        ),
    }
}

fn sensitive(what: &str) -> Refusal {
    Refusal::new(
        RefusalCode::SensitiveKey,
        format!("{what}, and for_each rejects that"),
        "if it is no secret, wrap it in nonsensitive()",
    )
}
