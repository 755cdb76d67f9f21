//! The occasions on which Terraform evaluates a piece of code: once for each instance and each round of
//! the loops around it, unless a condition keeps it away.

use super::context::Context;
use crate::eval::{Bindings, Cause, Family, Value};
use crate::instance::Instance;
use crate::model::{Binder, Module, Repetition, Symbol, block_name, is_override};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

/// Later occasions are left out. They rarely differ in kind, and nested loops multiply.
const MAX_VISITS: usize = 500;

#[derive(Clone)]
pub struct Visit<'a> {
    pub instance: Instance,
    /// Those of `each`, `count` and the loop variables that are known.
    pub bindings: Bindings<'a>,
    /// False under a condition that cannot be told.
    pub is_certain: bool,
}

impl<'a> Visit<'a> {
    /// `None` where the code fails.
    pub fn value(&self, cx: &Context<'a>, node: Node<'a>) -> Option<Value> {
        cx.evaluator
            .evaluate(self.instance, node, &self.bindings)
            .ok()
    }

    fn with(&self, more: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let mut visit = self.clone();
        for (name, value) in more {
            visit.bindings.retain(|(bound, _)| *bound != name);
            visit.bindings.push((name, value));
        }
        visit
    }

    fn only_if(self, cx: &Context<'a>, condition: Node<'a>, wanted: bool) -> Vec<Self> {
        match self.value(cx, condition).and_then(|value| value.as_bool()) {
            Some(actual) => Vec::from_iter((actual == wanted).then_some(self)),
            None => vec![Self {
                is_certain: false,
                ..self
            }],
        }
    }

    fn rounds(self, cx: &Context<'a>, owner: Node<'a>, collection: Node<'a>) -> Vec<Self> {
        let Some(elements) = self.value(cx, collection).as_ref().and_then(elements) else {
            // A loop over `condition ? [1] : []` is a condition.
            let is_guard = collection
                .descendants()
                .any(|it| matches!(it.kind(), Kind::Conditional | Kind::For));
            return vec![Self {
                is_certain: self.is_certain && !is_guard,
                ..self
            }];
        };
        let bind = |(key, value): (Value, Value)| match (owner.as_loop(), Binder::of_dynamic(owner))
        {
            (Some(parts), _) => self.with(
                parts
                    .key_name
                    .map(|it| (it.name(), key))
                    .into_iter()
                    .chain([(parts.value_name.name(), value)]),
            ),
            (None, iterator) => {
                let entry = Value::object([("key".to_owned(), key), ("value".to_owned(), value)]);
                self.with(iterator.map(|it| (it.name.name(), entry)))
            }
        };
        elements.into_iter().take(MAX_VISITS).map(bind).collect()
    }

    /// The visits to `inner` that this one to its parent makes.
    fn enter(
        self,
        cx: &Context<'a>,
        outer: Node<'a>,
        inner: Node<'a>,
        goal: Node<'a>,
    ) -> Vec<Self> {
        let first = outer.child(0).unwrap_or(inner);
        if let Some(parts) = outer.as_loop().filter(|parts| parts.collection != inner) {
            let rounds = self.rounds(cx, outer, parts.collection).into_iter();
            return match parts.condition.filter(|condition| *condition != inner) {
                Some(condition) => rounds
                    .flat_map(|round| round.only_if(cx, condition, true))
                    .collect(),
                None => rounds.collect(),
            };
        }
        match (outer.kind(), outer.expr()) {
            (Kind::Conditional | Kind::IfDirective, _) if inner != first => {
                self.only_if(cx, first, outer.child(1) == Some(inner))
            }
            (
                _,
                Expr::Binary {
                    op: op @ (BinaryOp::And | BinaryOp::Or),
                    right,
                    ..
                },
            ) => {
                // Newer versions drop the errors of either operand if the other one decides.
                self.only_if(
                    cx,
                    if inner == first { right } else { first },
                    op == BinaryOp::And,
                )
            }
            (
                _,
                Expr::Call {
                    name: "try" | "can",
                    ..
                },
            ) => Vec::new(),
            (Kind::Block, _) if outer.name() == "dynamic" => match outer.get("for_each") {
                Some(collection) if !collection.encloses(goal) => {
                    self.rounds(cx, outer, collection)
                }
                _ => vec![self],
            },
            _ => vec![self],
        }
    }
}

fn elements(collection: &Value) -> Option<Vec<(Value, Value)>> {
    let marked = |value: &Value| value.clone().marked(&collection.marks);
    if let Some(entries) = collection.entries() {
        return Some(
            entries
                .iter()
                .map(|(key, value)| (marked(&key.as_str().into()), marked(value)))
                .collect(),
        );
    }
    let key = |index: usize, item| {
        if collection.family() == Some(Family::Set) {
            marked(item)
        } else {
            index.into()
        }
    };
    Some(
        collection
            .items()?
            .iter()
            .enumerate()
            .map(|(index, item)| (key(index, item), marked(item)))
            .collect(),
    )
}

/// The visits to a node in one instance of its module. Code in `try` and `can`, which may fail, has none.
pub fn in_instance<'a>(cx: &Context<'a>, instance: Instance, node: Node<'a>) -> Vec<Visit<'a>> {
    let module = cx.evaluator.module(instance);
    let start = Visit {
        instance,
        bindings: Vec::new(),
        is_certain: true,
    };
    let mut visits = match repeated_owner(module, node)
        .map(|(owner, _)| cx.evaluator.expansion(instance, owner))
    {
        _ if is_overridden(module, node) => Vec::new(),
        Some(expansion) if !expansion.members.is_empty() => expansion
            .members
            .iter()
            .take(MAX_VISITS)
            .map(|member| start.with(member.bindings.clone()))
            .collect(),
        _ => vec![start],
    };
    let path: Vec<Node<'a>> = std::iter::once(node).chain(node.ancestors()).collect();
    for pair in path.windows(2).rev() {
        visits = visits
            .into_iter()
            .flat_map(|it| it.enter(cx, pair[1], pair[0], node))
            .take(MAX_VISITS)
            .collect();
    }
    visits
}

/// The visits that hold for any inputs, or those in each deployment if `subject` waits for an input.
pub fn that_tell<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    subject: Node<'a>,
    is_enough: impl Fn(&Visit<'a>, &Value) -> bool,
) -> Vec<(Visit<'a>, Value)> {
    let valued = |instance| {
        let visits = in_instance(cx, instance, subject).into_iter();
        visits
            .filter_map(|visit| visit.value(cx, subject).map(|value| (visit, value)))
            .collect::<Vec<_>>()
    };
    let generic = valued(cx.evaluator.generic(module));
    let waits = |(visit, value): &(Visit<'a>, Value)| {
        !is_enough(visit, value) && matches!(value.cause(), None | Some(Cause::NoValue(_)))
    };
    let Some(Ok(instances)) = generic
        .iter()
        .any(waits)
        .then(|| cx.evaluator.instances(module))
    else {
        return generic;
    };
    let real = instances
        .iter()
        .filter(|instance| !cx.evaluator.is_hypothetical(**instance));
    let settled = generic.iter().filter(|visit| !waits(visit)).cloned();
    settled
        .chain(real.flat_map(|instance| valued(*instance)))
        .take(MAX_VISITS)
        .collect()
}

/// The block whose `each` or `count` a node can read, with its repetition.
pub fn repeated_owner<'a>(
    module: &Module<'a>,
    node: Node<'a>,
) -> Option<(Symbol<'a>, Repetition<'a>)> {
    let (owner, _) = Symbol::enclosing(node)?;
    match module.repetition(owner) {
        repetition @ (Repetition::Count(code) | Repetition::ForEach(code))
            if !code.encloses(node) =>
        {
            Some((owner, repetition))
        }
        _ => None,
    }
}

/// Whether an override file stands in for the code at a node.
pub fn is_overridden<'a>(module: &Module<'a>, node: Node<'a>) -> bool {
    let Some((owner, declaration)) = Symbol::enclosing(node) else {
        return false;
    };
    let later = module
        .definitions(owner)
        .iter()
        .skip_while(|it| **it != declaration)
        .skip(1);
    let sets = |other: &Node<'a>| {
        let item = declaration
            .items()
            .find(|item| item.encloses(node))
            .map(block_name);
        other.kind() == Kind::Argument || other.items().any(|it| Some(block_name(it)) == item)
    };
    later
        .filter(|other| is_override(other.file().path()))
        .any(sets)
}
