//! The instances that a block may have when its `count`, `for_each` or `enabled` is unknown.

use std::collections::BTreeMap;

use super::expansion::any_element;
use super::{Evaluator, Expansion, Instance, Member};
use crate::eval::{self, Candidate, Digester, Family, Invalid, Scope, Term, Type, Unknown, Value};
use crate::model::{InstanceKey, Repetition};

impl<'a> Evaluator<'a> {
    /// Each instance whose key is known, with the conditions under which it exists. Where the keys are not
    /// known, one instance stands for all.
    pub(super) fn possible_members(
        &self,
        instance: Instance,
        repetition: Repetition<'a>,
        value: &Value,
    ) -> Result<Vec<Member<'a>>, Invalid> {
        let scope = self.scope(instance);
        let value = match repetition {
            Repetition::Single => eval::convert(value, &Type::Bool)?,
            Repetition::Count(_) => eval::convert(value, &Type::Number)?,
            Repetition::ForEach(_) => value.clone(),
        };
        let is_list = value.family().is_some_and(Family::is_sequence);
        if value.as_unknown().is_none() || is_list {
            return Err(Invalid("its value gives no instances".to_owned()));
        }
        if value.marks.is_wholly_sensitive && !matches!(repetition, Repetition::Count(_)) {
            return Err(Invalid("its value is sensitive".to_owned()));
        }
        if let Repetition::Single = repetition {
            return Ok(vec![Member {
                key: None,
                bindings: Vec::new(),
                conditions: vec![value],
            }]);
        }
        let may_have_secret_keys =
            value.marks.sensitive && matches!(repetition, Repetition::ForEach(_));
        if !may_have_secret_keys && let Some(members) = members_by_case(repetition, &value, &scope)
        {
            return Ok(members);
        }

        let outer_unknowns = self
            .address(instance)
            .unwrap_or_default()
            .0
            .iter()
            .flat_map(|step| &step.key)
            .filter(|key| !key.is_known())
            .count();
        let (key, element) = any_entry(&value, &format!("instance {outer_unknowns}"), &scope);
        let (key, name, fields) = match repetition {
            Repetition::Count(_) => (
                InstanceKey::AnyIndex,
                "count",
                vec![("index".to_owned(), typed(&key, Type::Number))],
            ),
            _ => (
                InstanceKey::AnyKey,
                "each",
                vec![
                    ("key".to_owned(), typed(&key, Type::String)),
                    ("value".to_owned(), element),
                ],
            ),
        };
        Ok(vec![Member {
            key: Some(key),
            bindings: vec![(name, Value::object(fields))],
            conditions: vec![at_depth(value, outer_unknowns, &scope)],
        }])
    }
}

/// Nested repetitions over `a` and `b` give other addresses than those over `b` and `a`.
fn at_depth(collection: Value, depth: usize, scope: &dyn Scope<'_>) -> Value {
    match Digester::new(scope, &format!("depth {depth}"))
        .value(&collection)
        .finish()
    {
        Some(digest) => collection.with_term(Term::Opaque(digest)),
        None => collection,
    }
}

fn typed(unknown: &Value, ty: Type) -> Value {
    match unknown.as_unknown() {
        Some(own) => Unknown {
            family: ty.family(),
            ty,
            ..own.clone()
        }
        .into(),
        None => unknown.clone(),
    }
}

/// A key and an element that stand for each entry of an unknown collection. `name` tells nested loops over
/// the same collection apart.
pub(super) fn any_entry(collection: &Value, name: &str, scope: &dyn Scope<'_>) -> (Value, Value) {
    let (key, element) = any_element(collection, name);
    let key = key.identified_as(
        Digester::new(scope, "key")
            .text(name)
            .value(collection)
            .finish(),
    );
    if collection.family() == Some(Family::Set) {
        return (key.clone(), key);
    }
    let element = eval::entry_with_term(collection, &key, element, scope);
    (key, element)
}

/// The instances, if conditions choose among collections that are known.
fn members_by_case<'a>(
    repetition: Repetition<'a>,
    value: &Value,
    scope: &dyn Scope<'_>,
) -> Option<Vec<Member<'a>>> {
    let members_of = |value: &Value| {
        scope
            .budget()
            .descend(|| members_by_case(repetition, value, scope))
            .ok()?
    };
    match value.term() {
        None => {
            let expansion = Expansion::of(repetition, value);
            expansion.unknown.is_none().then_some(expansion.members)
        }
        Some(Term::Choice { condition, yes, no }) => {
            either(condition, members_of(yes)?, members_of(no)?, scope)
        }
        Some(Term::Converted(inner, ty))
            if let Some(Term::Choice { condition, yes, no }) = inner.term() =>
        {
            let (yes, no) = (eval::convert(yes, ty).ok()?, eval::convert(no, ty).ok()?);
            either(condition, members_of(&yes)?, members_of(&no)?, scope)
        }
        Some(Term::Picked { map, key }) if matches!(repetition, Repetition::ForEach(_)) => {
            members_of_picked(value, map, key, scope)
        }
        Some(Term::Filtered(candidates)) => {
            let mut members = Vec::new();
            for Candidate {
                key,
                value,
                conditions,
            } in candidates
            {
                let member =
                    members_of(&Value::object([(key.as_str()?.to_owned(), value.clone())]))?
                        .pop()?;
                members.push(Member {
                    conditions: conditions.clone(),
                    ..member
                });
            }
            Some(members)
        }
        Some(_) => None,
    }
}

/// The instances of `for_each = table[key]`: those of all its rows, each with what the rows say of it.
fn members_of_picked<'a>(
    picked: &Value,
    table: &Value,
    key: &Value,
    scope: &dyn Scope<'_>,
) -> Option<Vec<Member<'a>>> {
    let (rows, cause) = (table.entries()?, picked.cause()?);
    let mut columns: BTreeMap<InstanceKey, BTreeMap<String, Value>> = BTreeMap::new();
    for (name, row) in rows {
        let expansion = Expansion::of_for_each(row);
        if expansion.unknown.is_some() || expansion.marks.sensitive {
            return None;
        }
        for Member { key, bindings, .. } in expansion.members {
            let value = bindings.first()?.1.entries()?.get("value")?.clone();
            columns.entry(key?).or_default().insert(name.clone(), value);
        }
    }
    let pick = |column: BTreeMap<String, Value>, ty: Type| {
        let column = Value::object(column);
        let entry = Value::unknown_of(cause.clone(), ty).marked(&column.all_marks());
        eval::entry_with_term(&column, key, entry, scope)
    };
    let mut members = Vec::new();
    for (own_key, column) in columns {
        let InstanceKey::Key(name) = &own_key else {
            return None;
        };
        let mut conditions = Vec::new();
        if column.len() < rows.len() {
            let is_present = rows
                .keys()
                .map(|row| (row.clone(), column.contains_key(row).into()));
            conditions.push(pick(is_present.collect(), Type::Bool));
        }
        let first = column.values().next()?;
        let is_shared = column.values().all(|value| {
            value == first && value.ty() == first.ty() && !value.all_marks().sensitive
        });
        let value = if is_shared {
            first.clone()
        } else {
            pick(column, Type::Any)
        };
        let each = Value::object([
            ("key".to_owned(), name.as_str().into()),
            ("value".to_owned(), value),
        ]);
        members.push(Member {
            key: Some(own_key),
            bindings: vec![("each", each.marked(&picked.marks))],
            conditions,
        });
    }
    Some(members)
}

/// The instances of both branches. One that both have must be the same in both.
fn either<'a>(
    condition: &Value,
    yes: Vec<Member<'a>>,
    no: Vec<Member<'a>>,
    scope: &dyn Scope<'_>,
) -> Option<Vec<Member<'a>>> {
    let digest = |member: &Member<'a>| {
        Digester::new(scope, "member")
            .values(&member.conditions)
            .values(member.bindings.iter().map(|(_, value)| value))
            .finish()
    };
    let mut others: BTreeMap<_, _> = no
        .into_iter()
        .map(|member| (member.key.clone(), member))
        .collect();
    let mut members = Vec::new();
    for mut member in yes {
        match others.remove(&member.key) {
            Some(twin) if digest(&twin)? != digest(&member)? => return None,
            Some(_) => {}
            None => member.conditions.push(condition.clone()),
        }
        members.push(member);
    }
    for mut member in others.into_values() {
        member.conditions.push(condition.negated());
        members.push(member);
    }
    members.sort_by(|a, b| a.key.cmp(&b.key));
    Some(members)
}
