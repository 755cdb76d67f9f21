//! The occasions on which Terraform evaluates a piece of code: once for each instance and each round of
//! the loops around it, unless a condition keeps it away.

use super::{Context, Proven, repetition};
use crate::eval::{Bindings, Cause, Marks, Value};
use crate::instance::Instance;
use crate::model::{Binder, Module, Symbol, block_name, is_override};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

/// Later occasions are left out. They rarely differ in kind, and nested loops multiply.
const MAX_VISITS: usize = 500;

/// One occasion on which some code is evaluated.
#[derive(Clone)]
pub struct Visit<'a> {
    instance: Instance,
    /// Those of `each`, `count` and the loop variables that are known.
    bindings: Bindings<'a>,
    /// False under a condition that cannot be told, and in a module that is switched off.
    pub is_certain: bool,
}

impl<'a> Visit<'a> {
    pub(super) fn to(instance: Instance) -> Self {
        Self {
            instance,
            bindings: Vec::new(),
            is_certain: true,
        }
    }

    /// The value of some code on this occasion. `None` where the code fails.
    pub fn value(&self, cx: &Context<'a>, code: Node<'_>) -> Option<Proven<Value>> {
        self.evaluate(cx, code).map(Proven::from)
    }

    pub(super) fn evaluate(&self, cx: &Context<'a>, code: Node<'_>) -> Option<Value> {
        cx.evaluator
            .evaluate(self.instance, code, &self.bindings)
            .ok()
    }

    /// The directory that Terraform runs in, if that is known.
    pub(super) fn working_directory(&self, cx: &Context<'a>) -> Option<&'a str> {
        cx.evaluator.working_directory(self.instance)
    }

    pub(super) fn with(&self, more: &[(&'a str, Value)]) -> Self {
        let mut visit = self.clone();
        for (name, value) in more {
            visit.bindings.retain(|(bound, _)| bound != name);
            visit.bindings.push((name, value.clone()));
        }
        visit
    }

    fn uncertain(self) -> Self {
        Self {
            is_certain: false,
            ..self
        }
    }

    fn only_if(self, cx: &Context<'a>, condition: Node<'a>, wanted: bool) -> Vec<Self> {
        match self
            .evaluate(cx, condition)
            .and_then(|value| value.as_bool())
        {
            Some(actual) if actual == wanted => vec![self],
            Some(_) => Vec::new(),
            None => vec![self.uncertain()],
        }
    }

    /// One visit for each round of a `for` or a `dynamic` block.
    fn rounds(self, cx: &Context<'a>, owner: Node<'a>, collection: Node<'a>) -> Vec<Self> {
        let Some(elements) = self
            .evaluate(cx, collection)
            .as_ref()
            .and_then(Value::elements)
        else {
            // A loop over `condition ? [1] : []` is a condition.
            let is_guard = collection
                .descendants()
                .any(|node| matches!(node.kind(), Kind::Conditional | Kind::For));
            return vec![if is_guard { self.uncertain() } else { self }];
        };
        let mut rounds = Vec::new();
        for (key, value) in elements.into_iter().take(MAX_VISITS) {
            rounds.push(self.with(&loop_bindings(owner, key, value)));
        }
        rounds
    }

    /// The visits to `inner` that this visit to its parent `outer` makes, on the way down to `goal`.
    fn enter(
        self,
        cx: &Context<'a>,
        outer: Node<'a>,
        inner: Node<'a>,
        goal: Node<'a>,
    ) -> Vec<Self> {
        if let Some(parts) = outer.as_loop()
            && parts.collection != inner
        {
            let rounds = self.rounds(cx, outer, parts.collection);
            return match parts.condition {
                Some(condition) if condition != inner => rounds
                    .into_iter()
                    .flat_map(|round| round.only_if(cx, condition, true))
                    .collect(),
                _ => rounds,
            };
        }
        let first = outer.child(0).unwrap_or(inner);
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
                let other = if inner == first { right } else { first };
                self.only_if(cx, other, op == BinaryOp::And)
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

/// What the names of a loop stand for in one round.
fn loop_bindings(owner: Node<'_>, key: Value, value: Value) -> Bindings<'_> {
    let mut bindings = Vec::new();
    if let Some(parts) = owner.as_loop() {
        if let Some(name) = parts.key_name {
            bindings.push((name.name(), key));
        }
        bindings.push((parts.value_name.name(), value));
    } else if let Some(iterator) = Binder::of_dynamic(owner) {
        let entry = Value::object([("key".to_owned(), key), ("value".to_owned(), value)]);
        bindings.push((iterator.name.name(), entry));
    }
    bindings
}

/// The visits to some code of the context's module, whatever that is given.
pub fn for_any_inputs<'a>(cx: &Context<'a>, code: Node<'a>) -> Vec<Visit<'a>> {
    in_instance(cx, cx.evaluator.generic(cx.module), code)
}

/// The visits to some code in one instance of its module. Code in `try` and `can`, which may fail, has none.
fn in_instance<'a>(cx: &Context<'a>, instance: Instance, code: Node<'a>) -> Vec<Visit<'a>> {
    let module = cx.evaluator.module(instance);
    if is_overridden(module, code) {
        return Vec::new();
    }
    let start = Visit {
        is_certain: !cx.evaluator.is_hypothetical(instance),
        ..Visit::to(instance)
    };
    let mut visits = Vec::new();
    if let Some((owner, _)) = repetition::repeated_owner(module, code) {
        for member in cx
            .evaluator
            .expansion(instance, owner)
            .members
            .iter()
            .take(MAX_VISITS)
        {
            visits.push(start.with(&member.bindings));
        }
    }
    if visits.is_empty() {
        visits.push(start);
    }
    let path: Vec<Node<'a>> = std::iter::once(code).chain(code.ancestors()).collect();
    for pair in path.windows(2).rev() {
        let (inner, outer) = (pair[0], pair[1]);
        visits = visits
            .into_iter()
            .flat_map(|visit| visit.enter(cx, outer, inner, code))
            .take(MAX_VISITS)
            .collect();
    }
    visits
}

/// The values that some code has, visit by visit: for any inputs, and in each deployment too if it waits
/// for an input. `is_enough` says whether a value for any inputs already answers the question.
pub fn values<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    code: Node<'a>,
    is_enough: impl Fn(&Visit<'a>, &Value) -> bool,
) -> Proven<Vec<(Visit<'a>, Value)>> {
    let (waiting, mut found): (Vec<_>, Vec<_>) = values_in(cx, cx.evaluator.generic(module), code)
        .into_iter()
        .partition(|(visit, value)| {
            !is_enough(visit, value) && matches!(value.cause(), None | Some(Cause::NoValue(_)))
        });
    if !waiting.is_empty() {
        match cx.evaluator.instances(module) {
            Ok(instances) => {
                let deployed = instances
                    .iter()
                    .flat_map(|instance| values_in(cx, *instance, code));
                found.extend(deployed.take(MAX_VISITS));
            }
            Err(_) => found.extend(waiting),
        }
    }
    let mut marks = Marks::default();
    for (_, value) in &found {
        marks.add(&value.marks);
    }
    Proven::new(found, marks)
}

fn values_in<'a>(cx: &Context<'a>, instance: Instance, code: Node<'a>) -> Vec<(Visit<'a>, Value)> {
    let mut found = Vec::new();
    for visit in in_instance(cx, instance, code) {
        if let Some(value) = visit.evaluate(cx, code) {
            found.push((visit, value));
        }
    }
    found
}

/// Whether an override file stands in for some code.
pub fn is_overridden<'a>(module: &Module<'a>, code: Node<'a>) -> bool {
    let Some((owner, declaration)) = Symbol::enclosing(code) else {
        return false;
    };
    let later = module
        .definitions(owner)
        .iter()
        .skip_while(|other| **other != declaration)
        .skip(1);
    for other in later.filter(|other| is_override(other.file().path())) {
        let name = declaration
            .items()
            .find(|item| item.encloses(code))
            .map(block_name);
        if other.kind() == Kind::Argument
            || other.items().any(|item| Some(block_name(item)) == name)
        {
            return true;
        }
    }
    false
}
