//! The module that a fact or an operation works in, with the values worked out so far.

use std::cell::{OnceCell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependencies::Dependencies;
use crate::change::{self, MoveFault, Refusal};
use crate::eval::{Cause, Marks, Value};
use crate::instance::{Evaluator, Instance};
use crate::model::{Assumption, Module, Project, Reference, Symbol};
use crate::syntax::Node;

/// One for each module in each pass.
pub struct Context<'a> {
    pub project: &'a Project<'a>,
    pub module: &'a Module<'a>,
    pub evaluator: Evaluator<'a>,
    dependencies: OnceCell<Dependencies<'a>>,
    taken_along: RefCell<FxHashSet<Symbol<'a>>>,
    move_faults: OnceCell<FxHashMap<Node<'a>, (MoveFault, Option<Node<'a>>)>>,
}

impl<'a> Context<'a> {
    pub fn new(project: &'a Project<'a>, module: &'a Module<'a>) -> Self {
        Self {
            project,
            module,
            evaluator: Evaluator::new(project),
            dependencies: OnceCell::new(),
            taken_along: RefCell::default(),
            move_faults: OnceCell::new(),
        }
    }

    /// Every use of one of the module's symbols, or a refusal if an unreadable file may hide one.
    pub fn references(&self, symbol: Symbol<'_>) -> Result<Vec<Reference<'a>>, Refusal> {
        self.project
            .references(self.module, symbol)
            .map_err(Refusal::unreadable)
    }

    pub fn dependencies(&self) -> &Dependencies<'a> {
        self.dependencies
            .get_or_init(|| Dependencies::of(self.project, self.module))
    }

    /// Records that another block's finding covers this one, which is then no finding of its own.
    pub fn take_along(&self, symbol: Symbol<'a>) {
        self.taken_along.borrow_mut().insert(symbol);
    }

    pub fn is_taken_along(&self, symbol: Symbol<'a>) -> bool {
        self.taken_along.borrow().contains(&symbol)
    }

    /// The first fault of one of the module's `moved` blocks, with the block that it clashes with.
    pub fn move_fault(&self, block: Node<'a>) -> Option<&(MoveFault, Option<Node<'a>>)> {
        let by_block = self.move_faults.get_or_init(|| {
            let (moves, faults) = change::move_faults(self.project, &self.evaluator, self.module);
            let entry = |fault: MoveFault| {
                let other = fault.other.and_then(|other| moves[other].block);
                Some((moves[fault.index].block?, (fault, other)))
            };
            faults.into_iter().rev().filter_map(entry).collect()
        });
        by_block.get(&block)
    }

    /// An expression's value in one instance. Code that would fail is unknown.
    pub fn value_in(&self, instance: Instance, node: Node<'_>) -> Value {
        let failed = |_| {
            Value::unknown(Cause::Unsupported(format!(
                "an error at {}",
                node.location()
            )))
        };
        self.evaluator
            .evaluate(instance, node, &[])
            .unwrap_or_else(failed)
    }

    /// What is known of an expression whatever the module is given. It never loads a caller.
    pub fn generic_value(&self, node: Node<'_>) -> Value {
        self.value_in(self.evaluator.generic(self.module), node)
    }

    /// Asks a question of an expression's value: for any inputs first, and else in every instance,
    /// which must all agree. The marks say what the answer rests on.
    pub fn agreed<T: PartialEq>(
        &self,
        node: Node<'_>,
        ask: impl Fn(&Value) -> Option<T>,
    ) -> Option<(T, Marks)> {
        let generic = self.generic_value(node);
        if let Some(answer) = ask(&generic) {
            return Some((answer, generic.all_marks()));
        }
        let (mut agreed, mut marks) = (None, Marks::default());
        for &instance in self.evaluator.instances(self.module).ok()?.iter() {
            let value = self.value_in(instance, node);
            let answer = ask(&value)
                .filter(|answer| agreed.as_ref().is_none_or(|agreed| agreed == answer))?;
            marks.add(&value.all_marks());
            agreed = Some(answer);
        }
        Some((agreed?, marks))
    }

    /// The marks that an expression's value has, for any inputs or in any instance.
    pub fn all_marks(&self, node: Node<'_>) -> Marks {
        let mut marks = self.generic_value(node).all_marks();
        for &instance in self
            .evaluator
            .instances(self.module)
            .iter()
            .flat_map(|all| all.iter())
        {
            marks.add(&self.value_in(instance, node).all_marks());
        }
        marks
    }

    /// Whether the user has made every assumption that a value rests on.
    pub fn is_granted(&self, marks: &Marks) -> bool {
        let mut needed = marks
            .origins()
            .iter()
            .filter_map(|origin| Assumption::behind(origin.trust));
        needed.all(|assumption| self.project.settings.assumptions.contains(&assumption))
    }
}
