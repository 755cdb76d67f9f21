//! The module that is being looked at, and the questions that its values answer.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::Proven;
use super::comparison::successors::MissingMoves;
use super::dependencies::Dependencies;
use crate::eval::{self, Cause, Marks, Origin, Trust, Value};
use crate::instance::{Evaluator, Expansion, Instance};
use crate::model::{
    Assumption, InstanceKey, Module, Project, Reference, Role, Symbol, free_variables,
};
use crate::syntax::{Location, Node};

/// There is one for each module in each pass. It keeps the values that have been worked out so far.
pub struct Context<'a> {
    pub project: &'a Project<'a>,
    pub module: &'a Module<'a>,
    /// What the change since the base would lose, where a rule asks for that.
    pub missing_moves: Option<&'a MissingMoves>,
    pub(super) evaluator: Evaluator<'a>,
    dependencies: OnceCell<Dependencies<'a>>,
}

/// Whether a claim about values is true.
pub enum Verdict {
    Proved(Proven<()>),
    /// It is false for some deployment or caller.
    Refuted,
    Unknown,
}

/// Whether a value, or a part of it, is sensitive.
#[derive(PartialEq)]
pub enum Sensitivity {
    Sensitive,
    /// It is not sensitive here, but a caller elsewhere decides this input of a published module.
    UpToCallers(String),
    Plain,
}

/// The values in one instance of a module. It remembers what each value that it gives out rests on.
pub struct Values<'c, 'a> {
    cx: &'c Context<'a>,
    instance: Instance,
    marks: RefCell<Marks>,
}

impl<'a> Values<'_, 'a> {
    /// The value of an expression. Code that would fail is unknown.
    pub fn of(&self, code: Node<'_>) -> Value {
        let value = self.evaluate(code);
        self.marks.borrow_mut().add(&value.all_marks());
        value
    }

    /// The value of a collection, for a question about its kind, length or keys but not its elements.
    pub fn outline_of(&self, code: Node<'_>) -> Value {
        let value = self.evaluate(code);
        self.marks.borrow_mut().add(&value.marks);
        value
    }

    /// Var files, tests and Terragrunt files do not see the module's names.
    fn evaluate(&self, code: Node<'_>) -> Value {
        if code.file().holds_values() || Role::of(code.file().path()) == Role::Test {
            return eval::constant(code).unwrap_or_else(|_| Value::null());
        }
        self.cx.value_in(self.instance, code)
    }

    /// The instances that `for_each` would make of a collection.
    pub(super) fn for_each(&self, collection: Node<'_>) -> Expansion<'a> {
        let expansion = Expansion::of_for_each(&self.cx.value_in(self.instance, collection));
        self.marks.borrow_mut().add(&expansion.marks);
        expansion
    }

    /// The instances of a block.
    pub fn expansion(&self, block: Symbol<'a>) -> Rc<Expansion<'a>> {
        let expansion = self.cx.evaluator.expansion(self.instance, block);
        self.marks.borrow_mut().add(&expansion.marks);
        expansion
    }
}

impl<'a> Context<'a> {
    pub fn new(project: &'a Project<'a>, module: &'a Module<'a>) -> Self {
        Self {
            project,
            module,
            missing_moves: None,
            evaluator: Evaluator::new(project),
            dependencies: OnceCell::new(),
        }
    }

    /// Starts on a new finding, so that one runaway expression does not starve the others.
    pub fn refill_budget(&self) {
        self.evaluator.refill_budget();
    }

    /// Every use of one of the module's symbols. The error is where an unreadable file may hide one.
    pub fn references(&self, symbol: Symbol<'_>) -> Result<Vec<Reference<'a>>, Location> {
        self.project.references(self.module, symbol)
    }

    pub fn dependencies(&self) -> &Dependencies<'a> {
        self.dependencies
            .get_or_init(|| Dependencies::of(self.project, self.module))
    }

    /// An expression's value in one instance. Code that would fail is unknown.
    pub(super) fn value_in(&self, instance: Instance, code: Node<'_>) -> Value {
        match self.evaluator.evaluate(instance, code, &[]) {
            Ok(value) => value,
            Err(_) => Value::unknown(Cause::Unsupported(format!(
                "an error at {}",
                code.location()
            ))),
        }
    }

    /// What is known of an expression whatever the module is given.
    pub fn generic_value(&self, code: Node<'_>) -> Value {
        self.generic_value_in(self.module, code)
    }

    /// The same for code in another module. Of a value that rests on an assumption, only the type is given.
    pub fn generic_value_in(&self, module: &'a Module<'a>, code: Node<'_>) -> Value {
        let value = self.value_in(self.evaluator.generic(module), code);
        if !value.marks.is_assumed() || value.as_unknown().is_some() {
            return value;
        }
        let cause = Cause::Outside(code.text().to_owned());
        Value::unknown_of(cause, value.ty()).marked(&value.all_marks())
    }

    /// Whether a block has an instance with this key whatever the module is given.
    pub fn always_has_instance(&self, block: Symbol<'a>, key: &InstanceKey) -> bool {
        let expansion = self
            .evaluator
            .expansion(self.evaluator.generic(self.module), block);
        expansion.has(Some(key)) && !expansion.marks.is_assumed()
    }

    /// Whether a block is switched off whatever the module is given.
    pub fn never_has_instances(&self, block: Symbol<'a>) -> bool {
        let expansion = self
            .evaluator
            .expansion(self.evaluator.generic(self.module), block);
        expansion.unknown.is_none() && expansion.members.is_empty() && !expansion.marks.is_assumed()
    }

    /// Asks a question for any inputs. If that gives no answer, asks it in every instance of the module.
    ///
    /// That includes the instances that would exist only with other values, so an answer does not rest on
    /// which ones exist.
    fn ask<T>(
        &self,
        module: &'a Module<'a>,
        question: impl Fn(&Values<'_, 'a>) -> Option<T>,
    ) -> Proven<Vec<Option<T>>> {
        let mut values = Values {
            cx: self,
            instance: self.evaluator.generic(module),
            marks: RefCell::default(),
        };
        let mut answers = vec![question(&values)];
        if answers[0].is_none()
            && let Ok(instances) = self.evaluator.instances(module)
            && !instances.is_empty()
        {
            answers.clear();
            values.marks.take();
            for &instance in instances.iter() {
                values.instance = instance;
                answers.push(question(&values));
            }
            // A test can only speak against a claim, so what its values rest on does not matter.
            for (_, instance) in self.evaluator.test_instances(module) {
                let tested = Values {
                    cx: self,
                    instance,
                    marks: RefCell::default(),
                };
                answers.extend(question(&tested).map(Some));
            }
        }
        Proven::new(answers, values.marks.take())
    }

    /// Whether a claim is true for any inputs, or else in every instance. The claim is `None` where it cannot be told.
    pub fn holds(
        &self,
        module: &'a Module<'a>,
        claim: impl Fn(&Values<'_, 'a>) -> Option<bool>,
    ) -> Verdict {
        let mut marks = Marks::default();
        let answers = self.ask(module, claim).add_to(&mut marks);
        if answers.contains(&Some(false)) {
            Verdict::Refuted
        } else if answers.contains(&None) {
            Verdict::Unknown
        } else {
            Verdict::Proved(Proven::new((), marks))
        }
    }

    /// The one answer for any inputs, or else the answer of each instance, if all of them have one.
    pub fn answers<T>(
        &self,
        module: &'a Module<'a>,
        question: impl Fn(&Values<'_, 'a>) -> Option<T>,
    ) -> Option<Proven<Vec<T>>> {
        let mut marks = Marks::default();
        let answers = self.ask(module, question).add_to(&mut marks);
        let answers: Option<Vec<T>> = answers.into_iter().collect();
        Some(Proven::new(answers?, marks))
    }

    /// The answer to a question about an expression's value, if every instance gives the same one.
    pub fn agreed<T: PartialEq>(
        &self,
        code: Node<'_>,
        question: impl Fn(&Value) -> Option<T>,
    ) -> Option<Proven<T>> {
        let mut marks = Marks::default();
        let mut answers = self
            .answers(self.module, |values| question(&values.of(code)))?
            .add_to(&mut marks);
        answers.dedup();
        if answers.len() > 1 {
            return None;
        }
        Some(Proven::new(answers.pop()?, marks))
    }

    /// Whether some deployment or test cannot tell a condition while it plans: it fails, is null or waits for apply.
    pub fn may_be_undecided(&self, condition: Node<'_>) -> bool {
        let deployed = self.evaluator.instances(self.module).unwrap_or_default();
        let tested = self
            .evaluator
            .test_instances(self.module)
            .into_iter()
            .map(|(_, instance)| instance);
        deployed.iter().copied().chain(tested).any(|instance| {
            match self.evaluator.evaluate(instance, condition, &[]) {
                Ok(value) => value.is_null() || matches!(value.cause(), Some(Cause::Apply(_))),
                Err(_) => true,
            }
        })
    }

    pub fn sensitivity(&self, code: Node<'_>) -> Sensitivity {
        self.sensitivity_in(self.module, code)
    }

    /// The same for code in another module.
    pub fn sensitivity_in(&self, module: &'a Module<'a>, code: Node<'_>) -> Sensitivity {
        let marks = self.marks_everywhere(module, code);
        if marks.sensitive {
            return Sensitivity::Sensitive;
        }
        match marks
            .origins()
            .iter()
            .find(|origin| origin.trust == Trust::Callers)
        {
            Some(input) => Sensitivity::UpToCallers(input.subject.clone()),
            None => Sensitivity::Plain,
        }
    }

    /// Also where the secret would come out of instances that cannot be told.
    pub fn may_be_sensitive(&self, code: Node<'_>) -> bool {
        let marks = self.marks_everywhere(self.module, code);
        marks.sensitive || marks.may_hide_secret
    }

    fn marks_everywhere(&self, module: &'a Module<'a>, code: Node<'_>) -> Marks {
        let mut marks = self.generic_value_in(module, code).all_marks();
        for &instance in self.evaluator.instances(module).unwrap_or_default().iter() {
            marks.add(&self.marks_in(instance, code));
        }
        for (_, instance) in self.evaluator.test_instances(module) {
            marks.sensitive |= self.marks_in(instance, code).sensitive;
        }
        marks
    }

    /// The marks of code in each instance of its block. A key that is not known may hide those of what it picks.
    fn marks_in(&self, instance: Instance, code: Node<'_>) -> Marks {
        let mut marks = self.value_in(instance, code).all_marks();
        let owner = Symbol::enclosing(code)
            .and_then(|(owner, _)| self.evaluator.module(instance).resolve(owner));
        if let Some(owner) = owner
            && free_variables(code).any(|root| matches!(root.name(), "each" | "count"))
        {
            for member in &self.evaluator.expansion(instance, owner).members {
                if let Ok(value) = self.evaluator.evaluate(instance, code, &member.bindings) {
                    marks.add(&value.all_marks());
                }
            }
        }
        marks
    }

    /// The value of a root's variable in each deployment. `None` if the deployments cannot be worked out.
    pub fn deployed_values(
        &self,
        root: &'a Module<'a>,
        variable: Symbol<'a>,
    ) -> Option<Proven<Vec<Value>>> {
        let mut values = Vec::new();
        let mut marks = Marks::default();
        for &instance in self.evaluator.instances(root).ok()?.iter() {
            if self.evaluator.caller(instance).is_none()
                && let Ok(value) = self.evaluator.value_of(instance, variable)
            {
                marks.add(&value.marks);
                values.push(value);
            }
        }
        Some(Proven::new(values, marks))
    }

    /// That the workspace has all who set a variable or read an output. Where a caller may be unseen, that is an assumption.
    pub fn has_all_callers(&self, module: &'a Module<'a>, symbol: Symbol<'a>) -> Proven<()> {
        match module.declaration(symbol) {
            Some(declaration) if self.project.unseen_caller(module).is_some() => {
                let origin = Origin {
                    place: declaration.location().to_string(),
                    subject: symbol.to_string(),
                    trust: Trust::Callers,
                };
                Proven::new((), origin.into())
            }
            _ => Proven::certain(()),
        }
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

impl Verdict {
    pub fn proof(self) -> Option<Proven<()>> {
        match self {
            Self::Proved(proof) => Some(proof),
            Self::Refuted | Self::Unknown => None,
        }
    }
}
