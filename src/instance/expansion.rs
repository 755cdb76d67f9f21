//! The instances that `count`, `for_each` and `enabled` give a block, and what each of them sees.

use std::rc::Rc;

use super::evaluator::{Evaluator, Instance};
use crate::eval::{self, Bindings, Cause, Data, Family, Invalid, Marks, Type, Unknown, Value};
use crate::model::{InstanceKey, Repetition, Symbol};

pub struct Member<'a> {
    pub key: Option<InstanceKey>,
    /// `count` or `each`.
    pub bindings: Bindings<'a>,
    /// The unknowns that decide whether it exists.
    pub conditions: Vec<Value>,
}

#[derive(Default)]
pub struct Expansion<'a> {
    pub members: Vec<Member<'a>>,
    /// Why the members cannot be told. There are then none.
    pub unknown: Option<Cause>,
    /// The members that it may have then. Only an evaluator with terms finds these.
    pub possible: Vec<Member<'a>>,
    /// Why Terraform would reject the repetition, where that is known.
    pub failure: Option<Invalid>,
    /// Bindings that hold for any member.
    pub any: Bindings<'a>,
    /// What the keys rest on.
    pub marks: Marks,
}

impl<'a> Evaluator<'a> {
    pub fn expansion(&self, instance: Instance, symbol: Symbol<'a>) -> Rc<Expansion<'a>> {
        let frame = self.frame(instance);
        if let Some(known) = frame.expansions.borrow().get(&symbol) {
            return Rc::clone(known);
        }
        let cycle = Some(Cause::Unsupported(format!("a cycle through {symbol}")));
        frame.expansions.borrow_mut().insert(
            symbol,
            Rc::new(Expansion {
                unknown: cycle,
                ..Expansion::default()
            }),
        );
        let value = match frame.module.repeater(symbol) {
            Some(code) => self.evaluate(instance, code, &[]),
            None => Ok(true.into()),
        };
        let repetition = frame.module.repetition(symbol);
        let mut expansion = match &value {
            Ok(value) => Expansion::of(repetition, value),
            Err(_) => Expansion::of(
                repetition,
                &Value::unknown(Cause::Unsupported(format!(
                    "an error in the repetition of {symbol}"
                ))),
            ),
        };
        if self.symbolic.is_some() && expansion.unknown.is_some() {
            match value.and_then(|value| self.possible_members(instance, repetition, &value)) {
                Ok(members) => expansion.possible = members,
                Err(error) => expansion.failure = Some(error),
            }
        }
        if matches!(repetition, Repetition::ForEach(_))
            && expansion.unknown.is_none()
            && expansion.marks.sensitive
        {
            expansion.failure = Some(Invalid("its keys are sensitive".to_owned()));
        }
        let expansion = Rc::new(expansion);
        frame
            .expansions
            .borrow_mut()
            .insert(symbol, Rc::clone(&expansion));
        expansion
    }
}

impl Expansion<'_> {
    pub(super) fn of(repetition: Repetition<'_>, value: &Value) -> Self {
        match repetition {
            Repetition::Single => Self::of_enabled(value),
            Repetition::Count(_) => Self::of_count(value),
            Repetition::ForEach(_) => Self::of_for_each(value),
        }
    }

    pub fn has(&self, key: Option<&InstanceKey>) -> bool {
        self.members
            .binary_search_by(|member| member.key.as_ref().cmp(&key))
            .is_ok()
    }

    /// One instance without a key, or none.
    fn of_enabled(condition: &Value) -> Self {
        let mut expansion = Self {
            marks: condition.marks.clone(),
            ..Self::default()
        };
        match eval::convert(condition, &Type::Bool)
            .ok()
            .and_then(|value| value.as_bool())
        {
            Some(true) => expansion.members.push(Member {
                key: None,
                bindings: Vec::new(),
                conditions: Vec::new(),
            }),
            Some(false) => {}
            None => expansion.unknown = Some(cause_of(condition)),
        }
        expansion
    }

    pub fn of_count(count: &Value) -> Self {
        let bind = |index: Value| vec![("count", Value::object([("index".to_owned(), index)]))];
        let number = eval::convert(count, &Type::Number)
            .ok()
            .and_then(|number| number.as_index());
        let unknown = match number {
            Some(number) if number <= Evaluator::MAX_INSTANCES => None,
            Some(_) => Some(Cause::Limit(format!(
                "{} instances of a block",
                Evaluator::MAX_INSTANCES
            ))),
            None => Some(cause_of(count)),
        };
        let indexes = 0..number.filter(|_| unknown.is_none()).unwrap_or(0);
        let members = indexes.map(|index| Member {
            key: Some(InstanceKey::Index(index)),
            bindings: bind(index.into()),
            conditions: Vec::new(),
        });
        let any = bind(Value::unknown_of(
            unknown
                .clone()
                .unwrap_or(Cause::NoValue("count.index".into())),
            Type::Number,
        ));
        Self {
            members: members.collect(),
            unknown,
            any,
            marks: count.marks.clone(),
            ..Self::default()
        }
    }

    pub fn of_for_each(collection: &Value) -> Self {
        let bind = |key: Value, value: Value| {
            let each = Value::object([("key".to_owned(), key), ("value".to_owned(), value)]);
            vec![("each", each.marked(&collection.marks))]
        };
        let mut marks = collection.marks.clone();
        let entries: Option<Vec<(String, &Value)>> = match &collection.data {
            Data::Set(_, items) => {
                marks = collection.all_marks();
                items
                    .iter()
                    .map(|item| Some((item.as_str()?.to_owned(), item)))
                    .collect()
            }
            _ => collection.entries().map(|entries| {
                entries
                    .iter()
                    .map(|(key, value)| (key.clone(), value))
                    .collect()
            }),
        };
        let unknown = entries.is_none().then(|| cause_of(collection));
        let members = entries.into_iter().flatten().map(|(key, value)| Member {
            bindings: bind(key.as_str().into(), value.clone()),
            key: Some(InstanceKey::Key(key)),
            conditions: Vec::new(),
        });
        let (key, value) = any_element(collection, "each.value");
        let key = Value::unknown_of(cause_of(&key), Type::String);
        Self {
            members: members.collect(),
            unknown,
            any: bind(key, value),
            marks,
            ..Self::default()
        }
    }
}

fn cause_of(value: &Value) -> Cause {
    value
        .cause()
        .cloned()
        .unwrap_or_else(|| Cause::Unsupported("a repetition of the wrong type".to_owned()))
}

/// An unknown key and value that have the types which all of a collection's have.
pub(super) fn any_element(collection: &Value, name: &str) -> (Value, Value) {
    let cause = collection
        .cause()
        .cloned()
        .unwrap_or_else(|| Cause::NoValue(name.to_owned()));
    let ty = collection.ty();
    let parts: Vec<&Value> = collection
        .items()
        .into_iter()
        .flatten()
        .chain(collection.entries().into_iter().flat_map(|it| it.values()))
        .collect();
    fn shared<T: PartialEq>(mut all: impl Iterator<Item = T>) -> Option<T> {
        all.next().filter(|first| all.all(|other| other == *first))
    }
    let element = ty
        .element()
        .cloned()
        .or_else(|| shared(parts.iter().map(|part| part.ty())))
        .unwrap_or_default();
    let family = element
        .family()
        .or_else(|| shared(parts.iter().map(|part| part.family()))?);
    let key = match collection.family() {
        Some(family) if family.is_sequence() => Type::Number,
        Some(family) if family.is_mapping() => Type::String,
        Some(Family::Set) => element.clone(),
        _ => Type::Any,
    };
    let value = Value::from(Unknown {
        cause: cause.clone(),
        ty: element,
        family,
        instance: None,
        term: None,
    });
    (
        Value::unknown_of(cause, key).marked(&collection.marks),
        value.marked(&collection.all_marks()),
    )
}
