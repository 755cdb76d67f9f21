//! `each.value.NAME`, or the same on a `dynamic` block's iterator, where the element has no such attribute.

use super::elements::{Elements, Reach};
use super::{grouping, shape};
use crate::change::{Draft, Refusal, RefusalCode, or_list, suggest};
use crate::eval::{Family, Type, Value};
use crate::model::{self, Repetition};
use crate::refactor::{Context, visits};
use crate::syntax::{Kind, Node, Span};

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
    let Some(read) = Some(step)
        .filter(|_| !model::may_fail(step))
        .and_then(|step| Read::at(cx, step))
    else {
        return Ok(());
    };
    let elements = Elements::of(cx, read.collection, Reach::Types);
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
    let typed = |value: &Value| match value.cause().filter(|_| value.family().is_none()) {
        Some(cause) if is_over_set || elements.are_identifiers() => {
            Value::unknown_of(cause.clone(), Type::String)
        }
        _ => value.clone(),
    };
    let tells = |visit: &visits::Visit<'_>, value: &Value| {
        has(&typed(value), &read.name).is_some_and(|has| has || visit.is_certain)
    };
    let mut seen = visits::that_tell(cx, cx.module, read.element, tells);
    seen.iter_mut().for_each(|(_, value)| *value = typed(value));
    let lacking = seen
        .iter()
        .find(|(visit, value)| visit.is_certain && has(value, &read.name) == Some(false));
    let is_untold = seen
        .iter()
        .any(|(visit, value)| visit.is_certain && value.family().is_none());
    if lacking.is_none() && is_untold && elements.include_identifier(&read.name) {
        return Err(read.on_mixed(draft, &"".into()));
    }
    lacking.map_or(Ok(()), |(_, value)| {
        let is_mixed = seen
            .iter()
            .any(|(_, other)| has(other, &read.name) == Some(true));
        if is_mixed {
            Err(read.on_mixed(draft, value))
        } else {
            read.repair(cx, draft, value)
        }
    })
}

fn noun(value: &Value) -> &'static str {
    value.family().map_or("a value", Family::noun)
}

/// Whether a value has an attribute, where that can be told.
fn has(value: &Value, name: &str) -> Option<bool> {
    if let Some(entries) = value.entries() {
        return Some(entries.contains_key(name));
    }
    match (value.family().filter(|_| !value.is_null())?, value.ty()) {
        (_, Type::Object(fields)) => Some(fields.contains_key(name)),
        // The keys of a map are data, which each deployment is free to give.
        (family, _) => Some(family.is_mapping()),
    }
}

impl<'a> Read<'a> {
    fn at(cx: &Context<'a>, step: Node<'a>) -> Option<Self> {
        let element = step.target()?.bare();
        let iterator = element
            .target()
            .filter(|it| it.kind() == Kind::Variable && element.kind() == Kind::Attribute)?;
        let (block, collection) = match (model::binder_of(iterator), iterator.name()) {
            (Some(binder), _) => (binder.owner, binder.owner.get("for_each")?),
            (None, "each") => match visits::repeated_owner(cx.module, step)? {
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
        let binder = model::binder_of(self.element.traversal_root());
        let is_same = move |node: &Node<'a>| {
            node.kind() == Kind::Attribute
                && node.same_code(self.element)
                && model::binder_of(node.traversal_root()) == binder
        };
        self.block.descendants().filter(is_same)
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
        let value = cx
            .generic_value(iterator)
            .entries()
            .and_then(|entries| entries.get("value").cloned());
        match self
            .element
            .name_node()
            .filter(|_| value.is_some_and(|it| has(&it, &self.name) == Some(true)))
        {
            Some(word) => {
                draft.rename(word, "value");
                Ok(())
            }
            None => {
                let (key, iterator, name) = (self.element.text(), iterator.text(), &self.name);
                let remedy = format!(
                    "for the key itself:\n    {key}\nor for the element's attribute:\n    {iterator}.value.{name}"
                );
                Err(self.refusal("a key has no attributes".to_owned(), remedy))
            }
        }
    }

    fn on_primitive(
        &self,
        cx: &Context<'a>,
        draft: &mut Draft<'a>,
        value: &Value,
    ) -> Result<(), Refusal> {
        let is_only_read = |element: Node<'a>| match element.next_step() {
            Some(step) => {
                step.step_name().is_some_and(|name| name == self.name) && step.next_step().is_none()
            }
            None => true,
        };
        let is_set = cx
            .agreed(self.collection, |it| {
                Some(it.ty() == Type::set(Type::String))
            })
            .is_some_and(|it| it.0);
        let elements = Elements::of(cx, self.collection, Reach::Sources);
        if !self.uses().all(is_only_read) || !elements.are_attribute(&self.name, is_set) {
            return Err(self.mismatch(value));
        }
        draft.splice_in(
            self.step,
            Span::new(
                self.step.target().unwrap_or(self.element).span().end,
                self.step.span().end,
            ),
            "",
        );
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
        let known: Vec<String> = match value.ty() {
            _ if value.marks.sensitive => Vec::new(),
            Type::Object(fields) => fields.keys().cloned().collect(),
            _ => value
                .entries()
                .into_iter()
                .flat_map(|entries| entries.keys().cloned())
                .collect(),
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
