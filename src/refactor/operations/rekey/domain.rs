//! The elements that the instances stand for, and the code that lists or picks them.

use crate::analysis::is_same_value;
use crate::analysis::repetition::{Basis, is_empty_list, is_string_set};
use crate::change::layout;
use crate::change::layout::code_of;
use crate::eval::Family;
use crate::model::{Module, Symbol};
use crate::syntax::{Node, Precedence};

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
    /// `family` tells what sort of collection some code is. `keeps_map_keys` is false when the user
    /// chooses the keys, so that a map's values are the items.
    pub fn of(
        basis: Basis<'a>,
        keeps_map_keys: bool,
        family: impl Fn(Node<'a>) -> Option<Family>,
    ) -> Self {
        let is_map = |node| family(node).is_some_and(Family::is_mapping);
        let of_map = if keeps_map_keys {
            Order::Keys
        } else {
            Order::Values
        };
        let (order, node) = match basis {
            Basis::Number(count) => (Order::Range, count),
            Basis::ForEach(node) if family(node) == Some(Family::Set) => (Order::EachSet, node),
            Basis::ForEach(node) => (Order::EachMap, node),
            Basis::Length(node) => {
                match (node.call("keys"), node.call("values"), node.call("tolist")) {
                    (Some([map]), ..) => (Order::Keys, map),
                    (_, Some([map]), _) => (of_map, map),
                    (.., Some([set])) if family(set) == Some(Family::Set) => (Order::Set, set),
                    _ if is_map(node) => (of_map, node),
                    _ if family(node) == Some(Family::Set) => (Order::Set, node),
                    _ => (Order::List, node),
                }
            }
        };
        Self {
            order,
            node: node.bare(),
        }
    }

    pub fn is_for_each(self) -> bool {
        matches!(self.order, Order::EachMap | Order::EachSet)
    }

    pub fn is_same(self, module: &Module<'a>, other: Self) -> bool {
        self.order == other.order && is_same_value(module, self.node, other.node)
    }

    /// What a `for` goes through to meet the elements in their old order.
    pub fn code(self) -> String {
        let code = code_of(self.node);
        match self.order {
            Order::List | Order::EachMap | Order::EachSet => code,
            Order::Set => format!("tolist({code})"),
            Order::Keys => format!("keys({code})"),
            Order::Values => format!("values({code})"),
            Order::Range => format!("range({code})"),
        }
    }

    /// The element at an old index or key.
    pub fn item(self, old: &str) -> String {
        match self.order {
            Order::Range | Order::EachSet => old.to_owned(),
            _ => format!("{}[{old}]", layout::fit(&self.code(), Precedence::Term)),
        }
    }

    /// Whether indexing some code gives the element at that index.
    pub fn is_listed_by(self, module: &Module<'a>, code: Node<'a>) -> bool {
        let wraps = |code: Node<'a>, function: &str| {
            module
                .follow_locals(code)
                .call(function)
                .is_some_and(|[inner]| is_same_value(module, inner, self.node))
        };
        match self.order {
            Order::List => {
                let inner = without_fallback(module, self.node);
                is_same_value(module, code, self.node)
                    || inner.is_some_and(|list| is_same_value(module, code, list))
            }
            Order::Set => {
                wraps(code, "tolist") || wraps(code, "sort") && is_string_set(module, self.node)
            }
            Order::Keys => {
                wraps(code, "keys")
                    || module
                        .follow_locals(code)
                        .call("sort")
                        .is_some_and(|[inner]| wraps(inner, "keys"))
            }
            Order::Values => wraps(code, "values"),
            Order::Range | Order::EachMap | Order::EachSet => false,
        }
    }

    /// A name for one element that is free where `is_taken` says.
    pub fn item_name(self, is_taken: impl Fn(&str) -> bool) -> String {
        let names = self
            .node
            .descendants()
            .filter(|node| node.kind() == crate::syntax::Kind::Name);
        let own = self
            .node
            .step_name()
            .and_then(|name| layout::singular(&name));
        let singular = own.or_else(|| {
            names
                .filter(|name| name.parent().is_some_and(|it| it.target().is_some()))
                .find_map(|name| layout::singular(name.name()))
        });
        let wishes: &[&str] = match self.order {
            Order::Range => &["index", "i"],
            Order::Keys => &["key", "k"],
            _ => &[singular.as_deref().unwrap_or("item"), "item"],
        };
        layout::fresh_name(wishes.iter().copied(), is_taken)
    }
}

/// The list in `try(list, [])` or `coalesce(list, [])`. The second converts the elements of a tuple.
fn without_fallback<'a>(module: &Module<'a>, code: Node<'a>) -> Option<Node<'a>> {
    let code = module.follow_locals(code);
    let is_typed = |[list, _]: &[Node<'a>; 2]| {
        let ty = Symbol::named_by(*list).and_then(|variable| module.argument(variable, "type"));
        ty.is_some_and(|ty| ty.call::<1>("list").is_some())
    };
    let [list, fallback] = code
        .call("try")
        .or_else(|| code.call("coalesce").filter(is_typed))?;
    is_empty_list(fallback).then_some(list)
}
