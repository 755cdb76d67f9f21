//! `for` expressions and splats.

use std::collections::BTreeMap;

use super::access::{element_shape, noun};
use super::expression::{ExpressionEvaluator, SPLAT_ELEMENT};
use super::operators::required;
use super::types::{Family, Type};
use super::unknown::{Cause, Inputs, Shape};
use super::value::{Computed, Data, EvalResult, Stop, Value, invalid, unsupported};
use crate::syntax::{ForExpr, Node};

/// What a `for` has gathered so far.
#[derive(Default)]
struct Gathered {
    items: Vec<Value>,
    groups: BTreeMap<String, Vec<Value>>,
    /// The collection, the conditions and the keys, which decide the result's layout.
    layout: Inputs,
}

impl<'a> ExpressionEvaluator<'a, '_> {
    /// Runs `body` with the loop's names bound to each element. For an unknown collection it runs once,
    /// on unknowns, and an error does not count since there may be no elements.
    pub fn for_each(
        &mut self,
        parts: ForExpr<'a>,
        collection: &Value,
        mut body: impl FnMut(&mut Self) -> Computed<()>,
    ) -> Computed<()> {
        let mut visit = |key: Value, element: &Value| {
            self.budget().spend(1)?;
            let outer = self.bindings.len();
            self.bindings
                .extend(parts.key_name.map(|name| (name.text(), key)));
            self.bindings
                .push((parts.value_name.text(), element.clone()));
            let result = body(self);
            self.bindings.truncate(outer);
            result
        };
        match &collection.data {
            Data::Tuple(items) | Data::List(_, items) => items
                .iter()
                .enumerate()
                .try_for_each(|(index, item)| visit(index.into(), item)),
            Data::Set(_, items) => items.iter().try_for_each(|item| visit(item.clone(), item)),
            Data::Object(entries) | Data::Map(_, entries) => entries
                .iter()
                .try_for_each(|(key, entry)| visit(key.as_str().into(), entry)),
            Data::Unknown(unknown) if !unknown.family.is_some_and(Family::is_primitive) => {
                let element = element_shape(collection).unknown(unknown.cause.clone());
                let key = match unknown.family {
                    Some(Family::Set) => element.clone(),
                    Some(family) if family.is_mapping() => {
                        Value::unknown_of(unknown.cause.clone(), Type::String)
                    }
                    Some(_) => Value::unknown_of(unknown.cause.clone(), Type::Number),
                    None => Value::unknown(unknown.cause.clone()),
                };
                forgive(visit(key, &element))
            }
            _ => Err(invalid(format!(
                "{} cannot be iterated over",
                noun(collection)
            ))),
        }
    }

    pub fn for_expression(&mut self, parts: ForExpr<'a>) -> Computed {
        let collection = self.value(parts.collection)?;
        let mut gathered = Gathered::default();
        gathered.layout.marks.add(&collection.marks);
        gathered.layout.cause = collection.as_unknown().map(|unknown| unknown.cause.clone());
        let is_empty = collection.as_unknown().is_none() && collection.parts().next().is_none();
        if let Some(condition) = parts.condition.filter(|_| is_empty) {
            self.rehearse(parts, condition, &mut gathered.layout)?;
        }
        self.for_each(parts, &collection, |this| this.gather(parts, &mut gathered))?;
        let Gathered {
            mut items,
            groups,
            layout,
        } = gathered;
        if let Some(cause) = layout.cause {
            items.extend(groups.into_values().flatten());
            self.budget().weigh(&items)?;
            let family = if parts.key.is_some() {
                Family::Object
            } else {
                Family::Tuple
            };
            let mut result = Inputs::of(&items).unknown(cause, family);
            // The elements are only parts of it.
            result.marks.is_wholly_sensitive = false;
            return Ok(result.marked(&layout.marks));
        }
        let entry = |(key, mut group): (String, Vec<Value>)| {
            (
                key,
                if parts.groups {
                    Value::tuple(group)
                } else {
                    group.swap_remove(0)
                },
            )
        };
        let result = if parts.key.is_some() {
            Value::object(groups.into_iter().map(entry))
        } else {
            Value::tuple(items)
        };
        self.admit(result.marked(&layout.marks))
    }

    /// Terraform tries the condition on unknowns first, so it may fail even with no elements.
    fn rehearse(
        &mut self,
        parts: ForExpr<'a>,
        condition: Node<'a>,
        layout: &mut Inputs,
    ) -> Computed<()> {
        let cause = Cause::Unsupported("a condition that fails with no elements".to_owned());
        let doubt = self.doubt.take();
        let tried = self.for_each(parts, &Value::unknown(cause.clone()), |this| {
            match this
                .value(condition)
                .and_then(|value| required(&value, &Type::Bool))
            {
                Ok(value) => layout.marks.add(&value.marks.sensitivity()),
                Err(_) => layout.add_cause(&cause),
            }
            Ok(())
        });
        self.doubt = doubt;
        tried
    }

    fn gather(&mut self, parts: ForExpr<'a>, gathered: &mut Gathered) -> Computed<()> {
        let Some(condition) = parts.condition else {
            return self.keep(parts, gathered);
        };
        let condition = required(&self.value(condition)?, &Type::Bool)?;
        gathered.layout.add(&condition);
        match condition.as_bool() {
            Some(true) => self.keep(parts, gathered),
            Some(false) => Ok(()),
            None => {
                // The element may be left out, so neither its error nor a clash of its key is certain.
                for part in parts.key.into_iter().chain([parts.value]) {
                    gathered.items.extend(self.value(part).ok());
                }
                Ok(())
            }
        }
    }

    fn keep(&mut self, parts: ForExpr<'a>, gathered: &mut Gathered) -> Computed<()> {
        let key = parts
            .key
            .map(|key| required(&self.value(key)?, &Type::String))
            .transpose()?;
        key.iter().for_each(|key| gathered.layout.add(key));
        let value = self.value(parts.value)?;
        let Some(name) = key.as_ref().and_then(Value::as_str) else {
            gathered.items.push(value);
            return Ok(());
        };
        self.budget().reserve_text(name.len())?;
        let group = gathered.groups.entry(name.to_owned()).or_default();
        if !group.is_empty() && !parts.groups {
            return Err(invalid("two elements give the same key"));
        }
        group.push(value);
        Ok(())
    }

    pub fn splat(&mut self, source: &Value, each: Node<'a>) -> Computed {
        let result = match &source.data {
            Data::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                return Err(invalid("a null list cannot be splatted"));
            }
            Data::Null(_) => Value::tuple([]),
            Data::Unknown(unknown) if unknown.instance.is_none() => {
                self.splat_unknown(source, &unknown.cause, each)
            }
            Data::List(element, items) | Data::Set(element, items) if items.is_empty() => {
                self.splat_empty(element, each)?
            }
            Data::List(_, items) | Data::Set(_, items) => {
                let results = self.apply_to_all(each, items)?;
                self.budget().weigh(&results)?;
                let element = results[0].ty();
                if results.iter().any(|result| result.ty() != element) {
                    return Err(unsupported("a splat that gives mixed types"));
                }
                Data::List(element, results.into()).into()
            }
            Data::Tuple(items) => Value::tuple(self.apply_to_all(each, items)?),
            _ => Value::tuple([self.apply(each, source)?]),
        };
        self.admit(result.marked(&source.marks))
    }

    fn apply(&mut self, each: Node<'a>, element: &Value) -> EvalResult {
        self.bindings.push((SPLAT_ELEMENT, element.clone()));
        let outcome = self.value(each);
        self.bindings.pop();
        outcome
    }

    fn apply_to_all(&mut self, each: Node<'a>, items: &[Value]) -> Computed<Vec<Value>> {
        Ok(items
            .iter()
            .map(|item| self.apply(each, item))
            .collect::<Result<_, _>>()?)
    }

    fn splat_unknown(&mut self, source: &Value, cause: &Cause, each: Node<'a>) -> Value {
        let is_list = matches!(source.family(), Some(Family::List | Family::Set));
        let element = if is_list {
            element_shape(source)
        } else {
            Shape::default()
        };
        let sample = self
            .apply(each, &element.unknown(cause.clone()))
            .unwrap_or_else(|_| Value::null());
        let shape = match source.family() {
            _ if is_list => Type::list(sample.ty()).into(),
            None | Some(Family::Sequence) => Family::Sequence.into(),
            Some(_) => Shape::from(Family::Tuple),
        };
        Inputs::of([&sample]).unknown(cause.clone(), shape)
    }

    /// The steps still decide the type of the elements.
    fn splat_empty(&mut self, element: &Type, each: Node<'a>) -> Computed {
        let cause = Cause::Unsupported("the type of an empty splat".to_owned());
        let doubt = self.doubt.take();
        let sample = self.apply(each, &Value::unknown_of(cause.clone(), element.clone()));
        self.doubt = doubt;
        let is_plain = each
            .descendants()
            .all(|step| step.target().is_none() || step.step_name().is_some());
        match sample?.ty() {
            ty if is_plain => Ok(Data::List(ty, [].into()).into()),
            _ => Ok(Shape::from(Family::List).unknown(cause)),
        }
    }
}

/// Drops an error in code that may never run.
pub(super) fn forgive(result: Computed<()>) -> Computed<()> {
    match result {
        Err(Stop::Invalid(_)) => Ok(()),
        other => other,
    }
}
