//! The elements that the instances of a block stand for.

use crate::analysis::repetition::{Basis, is_empty_list, is_string_set};
use crate::analysis::{Context, Proven, is_same_value};
use crate::eval::{Family, Marks, Value};
use crate::instance::Instance;
use crate::model::{Module, Symbol};
use crate::syntax::{Node, SourceFile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    List,
    /// A set's elements, in sorted order.
    Set,
    /// A map's keys.
    Keys,
    /// A map's values, in the order of its keys.
    Values,
    /// The numbers below a count.
    Range,
    /// The map of an existing `for_each`.
    EachMap,
    /// The set of an existing `for_each`.
    EachSet,
}

#[derive(Clone, Copy)]
pub struct Domain<'a> {
    pub order: Order,
    pub node: Node<'a>,
}

impl<'a> Domain<'a> {
    /// `keeps_map_keys` is false when the user chooses the keys, so that a map's values are the elements.
    pub fn of(cx: &Context<'a>, basis: Basis<'a>, keeps_map_keys: bool) -> Proven<Self> {
        let mut marks = Marks::default();
        let of_map = if keeps_map_keys {
            Order::Keys
        } else {
            Order::Values
        };
        let (order, node) = match basis {
            Basis::Number(count) => (Order::Range, count),
            Basis::ForEach(node) => match family(cx, node, &mut marks) {
                Some(Family::Set) => (Order::EachSet, node),
                _ => (Order::EachMap, node),
            },
            Basis::Length(node) if let Some([map]) = node.call("keys") => (Order::Keys, map),
            Basis::Length(node) if let Some([map]) = node.call("values") => (of_map, map),
            Basis::Length(node)
                if let Some([set]) = node.call("tolist")
                    && family(cx, set, &mut marks) == Some(Family::Set) =>
            {
                (Order::Set, set)
            }
            Basis::Length(node) => match family(cx, node, &mut marks) {
                Some(Family::Set) => (Order::Set, node),
                Some(family) if family.is_mapping() => (of_map, node),
                _ => (Order::List, node),
            },
        };
        // Code for a list works for any collection that could be indexed by position.
        if matches!(order, Order::List | Order::EachMap) {
            marks = Marks::default();
        }
        Proven::new(
            Self {
                order,
                node: node.unwrapped(),
            },
            marks,
        )
    }

    /// The function that lists the elements in their old order, unless the collection has them so itself.
    pub fn listing_function(self) -> Option<&'static str> {
        match self.order {
            Order::List | Order::EachMap | Order::EachSet => None,
            Order::Set => Some("tolist"),
            Order::Keys => Some("keys"),
            Order::Values => Some("values"),
            Order::Range => Some("range"),
        }
    }

    /// The elements in one instance of the module.
    pub(super) fn elements_in(self, cx: &Context<'a>, instance: Instance) -> Value {
        match self.listing_function() {
            Some(function) => call_in(cx, instance, function, self.node),
            None => cx.value_in(instance, self.node),
        }
    }

    pub fn is_for_each(self) -> bool {
        matches!(self.order, Order::EachMap | Order::EachSet)
    }

    pub fn is_same(self, module: &Module<'a>, other: Self) -> bool {
        self.order == other.order && is_same_value(module, self.node, other.node)
    }

    /// Whether indexing some code gives the element at that index.
    pub fn is_listed_by(self, module: &Module<'a>, code: Node<'a>) -> bool {
        let sorted = module.follow_locals(code).call("sort");
        match self.order {
            Order::List => {
                is_same_value(module, code, self.node)
                    || without_fallback(module, self.node)
                        .is_some_and(|list| is_same_value(module, code, list))
            }
            Order::Set => {
                self.is_passed_to(module, code, "tolist")
                    || self.is_passed_to(module, code, "sort") && is_string_set(module, self.node)
            }
            Order::Keys => {
                self.is_passed_to(module, code, "keys")
                    || sorted.is_some_and(|[inner]| self.is_passed_to(module, inner, "keys"))
            }
            Order::Values => self.is_passed_to(module, code, "values"),
            Order::Range | Order::EachMap | Order::EachSet => false,
        }
    }

    fn is_passed_to(self, module: &Module<'a>, code: Node<'a>, function: &str) -> bool {
        module
            .follow_locals(code)
            .call(function)
            .is_some_and(|[argument]| is_same_value(module, argument, self.node))
    }
}

/// The list in `try(list, [])` or `coalesce(list, [])`. The second converts the elements of a tuple.
fn without_fallback<'a>(module: &Module<'a>, code: Node<'a>) -> Option<Node<'a>> {
    let code = module.follow_locals(code);
    let [list, fallback] = code.call("try").or(code.call("coalesce"))?;
    if code.name() == "coalesce"
        && module.declared_type(Symbol::named_by(list)?).family() != Some(Family::List)
    {
        return None;
    }
    is_empty_list(fallback).then_some(list)
}

/// What sort of collection some code is: for any inputs, or else in the first instance that tells.
fn family<'a>(cx: &Context<'a>, code: Node<'a>, marks: &mut Marks) -> Option<Family> {
    if let Some(family) = cx.generic_value(code).family() {
        return Some(family);
    }
    let mut first = None;
    for &instance in cx.evaluator.instances(cx.module).ok()?.iter() {
        let value = cx.value_in(instance, code);
        marks.add(&value.marks);
        first = first.or(value.family());
    }
    first
}

/// The result of a function on some code of the module.
pub(super) fn call_in(
    cx: &Context<'_>,
    instance: Instance,
    function: &str,
    argument: Node<'_>,
) -> Value {
    let call = SourceFile::expression(format!("{function}({}\n)", argument.code()));
    cx.value_in(instance, call.root())
}
