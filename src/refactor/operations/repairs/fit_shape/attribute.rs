//! `each.value.NAME`, or the same on a `dynamic` block's iterator, where the element has no such attribute.

use super::elements::Elements;
use super::{grouping, shape};
use crate::analysis::origins::Reach;
use crate::analysis::visits::Visit;
use crate::analysis::{Context, Proven, Verdict, is_same_code, repetition, visits};
use crate::change::{Draft, Refusal, RefusalCode, or_list, suggest};
use crate::eval::{Family, Type, Value};
use crate::model::{self, Repetition};
use crate::syntax::{Kind, Node};

/// One read of an element's attribute.
struct Read<'a> {
    step: Node<'a>,
    name: String,
    /// `each.value` or `each.key`.
    element: Node<'a>,
    collection: Node<'a>,
    /// The block that is repeated.
    block: Node<'a>,
}

pub fn run<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, step: Node<'a>) -> Result<(), Refusal> {
    if model::may_fail(step) {
        return Ok(());
    }
    let Some(read) = Read::at(cx, step) else {
        return Ok(());
    };
    let elements = Elements::of(cx, read.collection, Reach::UntilTyped);
    // Terraform repeats a resource over no set but one of strings.
    let is_over_set = !read.block.is_block("dynamic")
        && cx
            .module
            .follow_locals(read.collection)
            .call::<1>("toset")
            .is_some();
    let is_suspect =
        is_over_set || read.element.name() == "key" || elements.may_lack(&[&read.name]);
    if !is_suspect || has(&cx.generic_value(read.element), &read.name) == Some(true) {
        return Ok(());
    }

    let seen = draft.rely_on(read.elements(cx, is_over_set || elements.are_identifiers()));
    let mut certain = seen
        .iter()
        .filter(|(visit, _)| visit.is_certain)
        .map(|(_, value)| value);
    let Some(lacking) = certain
        .clone()
        .find(|value| has(value, &read.name) == Some(false))
    else {
        if certain.any(|value| value.family().is_none()) && elements.include_identifier(&read.name)
        {
            return Err(read.on_mixed(draft, &"".into()));
        }
        return Ok(());
    };
    if seen
        .iter()
        .any(|(_, other)| has(other, &read.name) == Some(true))
    {
        return Err(read.on_mixed(draft, lacking));
    }
    read.repair(cx, draft, lacking)
}

/// A value, which is a string if its kind cannot be told and the code shows that all are strings.
fn typed(value: &Value, are_strings: bool) -> Value {
    match value.cause() {
        Some(cause) if are_strings && value.family().is_none() => {
            Value::unknown_of(cause.clone(), Type::String)
        }
        _ => value.clone(),
    }
}

fn noun(value: &Value) -> &'static str {
    value.family().map_or("a value", Family::noun)
}

/// Whether a value has an attribute, where that can be told.
fn has(value: &Value, name: &str) -> Option<bool> {
    if value.is_null() {
        return None;
    }
    match value.has_key(name) {
        Some(answer) => Some(answer),
        // The keys of a map are data, which each deployment is free to give.
        None => Some(value.family()?.is_mapping()),
    }
}

impl<'a> Read<'a> {
    fn at(cx: &Context<'a>, step: Node<'a>) -> Option<Self> {
        let element = step.target()?.unwrapped();
        let iterator = element.target()?;
        if iterator.kind() != Kind::Variable || element.kind() != Kind::Attribute {
            return None;
        }
        let (block, collection) = match (model::binder_of(iterator), iterator.name()) {
            (Some(binder), _) => (binder.owner, binder.owner.get("for_each")?),
            (None, "each") => match repetition::repeated_owner(cx.module, step)? {
                (_, Repetition::ForEach(collection)) => (step.top_block()?, collection),
                _ => return None,
            },
            (None, _) => return None,
        };
        // A string of digits indexes a list.
        let name = step
            .step_name()
            .filter(|name| name.parse::<usize>().is_err())?
            .into_owned();
        Some(Self {
            step,
            name,
            element,
            collection,
            block,
        })
    }

    /// Every place where the block uses this element.
    fn uses(&self) -> impl Iterator<Item = Node<'a>> {
        self.block
            .descendants()
            .filter(|node| node.kind() == Kind::Attribute && is_same_code(*node, self.element))
    }

    /// The element on each visit to the read.
    fn elements(&self, cx: &Context<'a>, are_strings: bool) -> Proven<Vec<(Visit<'a>, Value)>> {
        let is_enough = |visit: &Visit<'a>, value: &Value| {
            has(&typed(value, are_strings), &self.name).is_some_and(|has| has || visit.is_certain)
        };
        let seen = visits::values(cx, cx.module, self.element, is_enough);
        seen.map(|seen| {
            seen.into_iter()
                .map(|(visit, value)| (visit, typed(&value, are_strings)))
                .collect()
        })
    }

    fn refusal(&self, reason: String, remedy: String) -> Refusal {
        Refusal::new(RefusalCode::NeedsDecision, reason, remedy)
            .at(self.collection, "the elements come from here")
    }

    fn on_mixed(&self, draft: &mut Draft<'a>, value: &Value) -> Refusal {
        let (element, name, step) = (self.element.text(), &self.name, self.step.text());
        draft.message = Some(format!(
            "`{element}` is sometimes {} with no attribute `{name}`.",
            noun(value)
        ));
        let remedy = format!(
            "give every element `{name}`, or fall back on another value:\n    try({step}, null)"
        );
        self.refusal("the elements differ in shape".to_owned(), remedy)
    }

    fn repair(
        &self,
        cx: &Context<'a>,
        draft: &mut Draft<'a>,
        value: &Value,
    ) -> Result<(), Refusal> {
        let (element, name) = (self.element.text(), &self.name);
        draft.message = Some(format!(
            "`{element}` is {} here, which has no attribute `{name}`.",
            noun(value)
        ));
        match value.family() {
            _ if self.element.name() == "key" => self.key_for_value(cx, draft),
            Some(family) if family.is_primitive() => self.on_primitive(cx, draft, value),
            Some(family) if family.is_sequence() => self.on_list(cx, draft, value),
            _ => Err(self.mismatch(value)),
        }
    }

    fn key_for_value(&self, cx: &Context<'a>, draft: &mut Draft<'a>) -> Result<(), Refusal> {
        let iterator = self.element.traversal_root();
        if let Some(fields) = cx.generic_value(iterator).entries()
            && let Some(value) = fields.get("value")
            && has(value, &self.name) == Some(true)
            && let Some(word) = self.element.name_node()
        {
            draft.rename(word, "value");
            return Ok(());
        }
        let (key, iterator, name) = (self.element.text(), iterator.text(), &self.name);
        let remedy = format!(
            "for the key itself:\n    {key}\nor for the element's attribute:\n    {iterator}.value.{name}"
        );
        Err(self.refusal("a key has no attributes".to_owned(), remedy))
    }

    fn on_primitive(
        &self,
        cx: &Context<'a>,
        draft: &mut Draft<'a>,
        value: &Value,
    ) -> Result<(), Refusal> {
        for step in self.uses().filter_map(Node::next_step) {
            if step.step_name().as_deref() != Some(&self.name) || step.next_step().is_some() {
                return Err(self.mismatch(value));
            }
        }
        let elements = Elements::of(cx, self.collection, Reach::Workspace);
        if !elements.are_attribute(&self.name, false) {
            // The elements of a set of strings are most likely names.
            let is_set = cx.holds(cx.module, |values| {
                Some(values.outline_of(self.collection).ty() == Type::set(Type::String))
            });
            match is_set {
                Verdict::Proved(proof) if elements.are_attribute(&self.name, true) => {
                    draft.rely_on(proof)
                }
                _ => return Err(self.mismatch(value)),
            }
        }
        draft.remove_step(self.step);
        Ok(())
    }

    fn on_list(
        &self,
        cx: &Context<'a>,
        draft: &mut Draft<'a>,
        value: &Value,
    ) -> Result<(), Refusal> {
        let Some(source) = grouping::source(cx, self.collection) else {
            return Err(self.mismatch(value));
        };
        let is_attribute = |element: Node<'a>| {
            element
                .next_step()
                .is_some_and(|step| step.kind() == Kind::Attribute)
        };
        if self.uses().all(is_attribute) && grouping::remove(cx, draft, self.collection, source) {
            return Ok(());
        }
        let all = format!("{}[*].{}", self.element.text(), self.name);
        Err(grouping::refusal(
            source,
            self.shapes(value),
            &format!("or keep the groups, and read all their members:\n    {all}"),
        ))
    }

    /// The shape that an element has, beside the one that the block needs.
    fn shapes(&self, value: &Value) -> String {
        let mut names: Vec<_> = self
            .uses()
            .filter_map(|element| element.next_step()?.step_name())
            .collect();
        names.sort();
        names.dedup();
        let needed = Type::object(names.into_iter().map(|name| (name.into_owned(), Type::Any)));
        format!(
            "each element is {}, but the block needs {needed}",
            shape(value)
        )
    }

    fn mismatch(&self, value: &Value) -> Refusal {
        let (element, name) = (self.element.text(), &self.name);
        let known = if value.marks.sensitive {
            Vec::new()
        } else {
            value.keys().unwrap_or_default()
        };
        let instead = match value.family() {
            Some(family) if family.is_primitive() => {
                format!("if the element itself is meant:\n    {element}")
            }
            Some(family) if !family.is_mapping() => {
                format!("for that attribute of all its members:\n    {element}[*].{name}")
            }
            _ if known.is_empty() => {
                format!(
                    "fall back on another value:\n    try({}, null)",
                    self.step.text()
                )
            }
            _ => format!(
                "read {}",
                or_list(known.iter().map(|known| format!("`{known}`")))
            ),
        };
        let remedy = format!(
            "{instead}\nor make each element an object that has it:\n    {{ {name} = VALUE, ... }}"
        );
        self.refusal(self.shapes(value) + &suggest(name, &known), remedy)
    }
}
