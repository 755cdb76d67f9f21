//! Compares the lengths of collections and the counts of blocks, whatever the module is given.

use std::collections::BTreeMap;

use super::budget::search_budget;
use super::{Context, is_same_code};
use crate::eval::{Budget, Family, Value};
use crate::model::{Module, Repetition, Symbol, binder_of, is_builtin_field};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

/// A number in one form, so that `length(keys(m))`, `length(m)` and the length of a block with that count are equal.
#[derive(Clone, Copy)]
pub(super) enum Length<'a> {
    /// The number of elements in this collection.
    Of(Node<'a>),
    /// Any other number.
    Number(Node<'a>),
}

impl<'a> Length<'a> {
    pub fn of_number(module: &Module<'a>, number: Node<'a>) -> Self {
        Self::Number(number).simplified(module)
    }

    pub fn of_collection(module: &Module<'a>, collection: Node<'a>) -> Self {
        Self::Of(collection).simplified(module)
    }

    pub fn equals(self, other: Self) -> bool {
        match (self, other) {
            (Self::Of(a), Self::Of(b)) | (Self::Number(a), Self::Number(b)) => is_same_code(a, b),
            _ => false,
        }
    }

    fn simplified(mut self, module: &Module<'a>) -> Self {
        let budget = search_budget();
        while budget.spend(1).is_ok()
            && let Some(simpler) = self.simpler(module)
        {
            self = simpler;
        }
        self
    }

    fn simpler(self, module: &Module<'a>) -> Option<Self> {
        match self {
            Self::Number(code) if module.follow_locals(code) != code => {
                Some(Self::Number(module.follow_locals(code)))
            }
            Self::Of(code) if module.follow_locals(code) != code => {
                Some(Self::Of(module.follow_locals(code)))
            }
            Self::Number(code) => {
                let [collection] = code.call("length")?;
                Some(Self::Of(collection))
            }
            Self::Of(code) => match code.call("keys").or(code.call("values")) {
                Some([map]) => Some(Self::Of(map)),
                None => count_of(module, Symbol::named_by(code.splat_source())?).map(Self::Number),
            },
        }
    }
}

/// The `count` of a block, if both engines read the same one.
fn count_of<'a>(module: &Module<'a>, block: Symbol<'a>) -> Option<Node<'a>> {
    match module.repetition(block) {
        Repetition::Count(count) if !module.is_contested(block, "count") => Some(count),
        _ => None,
    }
}

/// Whether an index is a position in a list, unless the list is empty.
pub fn is_in_bounds<'a>(cx: &Context<'a>, list: Node<'a>, index: Node<'a>) -> bool {
    let (module, index) = (cx.module, index.unwrapped());
    let known_length = || {
        // A test may override the output that gives the list.
        let tested = cx
            .evaluator
            .test_instances(module)
            .into_iter()
            .map(|(_, instance)| cx.value_in(instance, list));
        let shortest = tested
            .filter_map(|list| list.items().map(<[Value]>::len))
            .min();
        Some(
            cx.generic_value(list)
                .items()?
                .len()
                .min(shortest.unwrap_or(usize::MAX)),
        )
    };
    if index.kind() == Kind::Number {
        return index
            .index_literal()
            .is_some_and(|position| position == 0 || known_length() > Some(position));
    }
    let length = Length::of_collection(module, list);
    if let Expr::Binary {
        op: BinaryOp::Modulo,
        left,
        right,
    } = index.expr()
    {
        // A smaller divisor may be 0, which leaves the index as it is.
        return limit_of(cx, left.unwrapped()).is_some()
            && Length::of_number(module, right).equals(length);
    }
    let Some(limit) = limit_of(cx, index) else {
        return false;
    };
    if is_at_most(module, limit, length, &search_budget()) {
        return true;
    }
    known_size(cx, limit).is_some_and(|limit| known_length() >= Some(limit))
}

fn known_size<'a>(cx: &Context<'a>, length: Length<'a>) -> Option<usize> {
    match length {
        Length::Number(number) => cx.generic_value(number).as_index(),
        Length::Of(collection) => {
            let value = cx.generic_value(collection);
            value
                .items()
                .map(<[Value]>::len)
                .or(value.entries().map(BTreeMap::len))
        }
    }
}

/// What an index that counts from zero stays below.
fn limit_of<'a>(cx: &Context<'a>, index: Node<'a>) -> Option<Length<'a>> {
    if is_builtin_field(index, "count", "index") {
        let (owner, _) = Symbol::enclosing(index)?;
        return Some(Length::of_number(cx.module, count_of(cx.module, owner)?));
    }
    if index.kind() != Kind::Variable {
        return None;
    }
    let binder = binder_of(index)?;
    let parts = binder.owner.as_loop()?;
    if let Some([limit]) = parts.collection.unwrapped().call("range")
        && limit.unwrapped().call::<1>("length").is_some()
    {
        return Some(Length::of_number(cx.module, limit));
    }
    let is_position = parts.key_name == Some(binder.name)
        && cx
            .generic_value(parts.collection)
            .family()
            .is_some_and(Family::is_sequence);
    is_position.then(|| Length::of_collection(cx.module, parts.collection))
}

fn is_at_most<'a>(
    module: &Module<'a>,
    number: Length<'a>,
    limit: Length<'a>,
    budget: &Budget,
) -> bool {
    if number.equals(limit) {
        return true;
    }
    let Length::Number(code) = number else {
        return false;
    };
    let fits = |part| {
        budget.descend(|| is_at_most(module, Length::of_number(module, part), limit, budget))
            == Ok(true)
    };
    match code.expr() {
        Expr::Conditional { yes, no, .. } => fits(yes) && fits(no),
        Expr::Call {
            name: "min",
            mut arguments,
            expands_last: false,
        } => arguments.any(fits),
        _ => code.index_literal() == Some(0),
    }
}
