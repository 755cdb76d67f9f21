//! Variables: the way into a called module, and everything that gives a variable its value.

use super::carrier::{Carrier, Key, picked_key};
use super::flow::{Flow, Holder};
use super::uses::is_variable;
use crate::change::{Refusal, RefusalCode};
use crate::eval::Cause;
use crate::instance::given_value;
use crate::model::{Input, Module, Symbol, SymbolKind, TestRun};
use crate::refactor::facts::maps::given_values;
use crate::syntax::{BinaryOp, Expr, Kind, Node};

impl<'a> Flow<'_, 'a> {
    /// Follows an argument of a module call into the variable that takes it.
    pub fn follow_input(
        &mut self,
        caller: &'a Module<'a>,
        call: Symbol<'a>,
        argument: Node<'a>,
        carrier: Carrier<'a>,
    ) {
        let variable = Symbol::untyped(SymbolKind::Variable, argument.name());
        let callee = self
            .cx
            .project
            .callee(caller, call)
            .filter(|it| it.declaration(variable).is_some());
        let Some(callee) = callee.filter(|_| !caller.is_contested(call, "source")) else {
            return self.escapes(
                argument.value(),
                &format!("is passed to {call}, whose code cannot be read here"),
            );
        };
        if self.is_discarded(callee, variable, &carrier) {
            return;
        }
        if self.is_traceable(&carrier) {
            return self.hold(callee, variable, carrier);
        }
        let given = given_values(self.cx.project, callee, variable).unwrap_or_default();
        let carrier = match carrier {
            Carrier::Entry(key) if given.len() == 1 => Carrier::Entry(
                self.passed_key(callee, argument, &key)
                    .map_or(Key::Lost, Key::Variable),
            ),
            other => other.mixed(),
        };
        if let Carrier::Entry(_) = carrier {
            // The type will no longer ask for the field, so the other callers need not give it.
            let literals = given
                .into_iter()
                .map(|(_, value)| value)
                .chain(callee.own_values(variable));
            let literals = literals.map(Node::bare).filter(|it| {
                it.kind() == Kind::Object && self.cx.project.readers_of(*it).is_empty()
            });
            self.removals
                .extend(literals.filter_map(|object| object.entry(self.field)));
        }
        self.hold(callee, variable, carrier);
    }

    /// The variable to which the only call of a module passes an entry's key, beside the entry.
    fn passed_key(
        &self,
        callee: &'a Module<'a>,
        entry: Node<'a>,
        key: &Key<'a>,
    ) -> Option<&'a str> {
        let project = self.cx.project;
        let is_key = |code: Node<'a>| {
            let (target, step) = (code.bare().target(), code.bare().step_name());
            let is_field = step.as_deref() == Some(self.field)
                && target.is_some_and(|it| it.same_code(entry.value()));
            is_field
                || match key {
                    Key::Iterator(each) => {
                        step.as_deref() == Some("key")
                            && target.is_some_and(|it| it.same_code(*each))
                    }
                    Key::Picked(step) => picked_key(*step)
                        .is_some_and(|it| it.kind() == Kind::String && it.same_code(code)),
                    Key::Variable(name) => {
                        Symbol::named_by(code) == Some(Symbol::untyped(SymbolKind::Variable, name))
                    }
                    Key::Lost | Key::Loop(_) | Key::Position(..) => false,
                }
        };
        let is_plain = |variable: &Symbol<'a>| {
            let is_unset = |flag| callee.argument(*variable, flag).is_none();
            callee
                .argument(*variable, "type")
                .is_none_or(|ty| matches!(ty.text(), "string" | "any"))
                && is_unset("sensitive")
                && is_unset("ephemeral")
                && given_values(project, callee, *variable).is_ok_and(|given| given.len() == 1)
        };
        let is_private = project.callers(callee).calls.len() == 1 && project.root(callee).is_none();
        let siblings = entry
            .parent()?
            .arguments()
            .filter(|it| is_private && is_key(it.value()));
        let mut variables = siblings
            .filter_map(|it| callee.resolve(Symbol::untyped(SymbolKind::Variable, it.name())));
        variables.find(is_plain).map(|variable| variable.name)
    }

    /// A test may hand a variable's value to a run of another module.
    pub fn follow_into_other_runs(&mut self, holder: &Holder<'a>) {
        let others = holder
            .module
            .test_runs()
            .filter(|run| !run.runs_own_module());
        let code = others
            .flat_map(TestRun::variables)
            .flat_map(Node::descendants);
        for (_, node) in code
            .filter_map(Symbol::starting_at)
            .filter(|(it, _)| *it == holder.symbol)
        {
            self.follow(holder.module, node, holder.carrier.clone());
        }
    }

    pub fn trace_variable(
        &mut self,
        module: &'a Module<'a>,
        variable: Symbol<'a>,
        carrier: &Carrier<'a>,
    ) {
        let converts = self.converts_field(module, variable, carrier);
        module
            .own_values(variable)
            .into_iter()
            .for_each(|default| self.trace_as(module, default, carrier, converts));
        // A file that cannot be read is reported with the variable's uses.
        for (giver, value) in given_values(self.cx.project, module, variable).unwrap_or_default() {
            self.trace_as(giver, value, carrier, converts);
            self.share(variable, value, carrier);
        }
        self.check_inputs(module, variable);
        let blocks = module
            .definitions(variable)
            .iter()
            .flat_map(|block| block.blocks("validation"));
        let enforcers: Vec<Node<'a>> = blocks
            .filter(|it| *carrier == Carrier::Map && self.enforces_repetition(*it, variable))
            .collect();
        if enforcers.is_empty() || !converts || module.definitions(variable).len() > 1 {
            self.check_evidence(module, variable);
        }
        self.removals.extend(enforcers);
    }

    /// `alltrue([for k, v in var.map : k == v.name])` proves the repetition for any input, and has
    /// nothing left to check once the field is gone.
    fn enforces_repetition(&self, validation: Node<'a>, variable: Symbol<'a>) -> bool {
        let all = validation
            .get("condition")
            .and_then(|it| it.bare().call("alltrue"));
        let Some(parts) = all.and_then(|[checks]| checks.as_loop()) else {
            return false;
        };
        let Expr::Binary {
            op: BinaryOp::Equal,
            left,
            right,
        } = parts.value.bare().expr()
        else {
            return false;
        };
        let compares = |key, field| {
            parts.key_name.is_some_and(|name| is_variable(key, name))
                && self.is_field_of(field, parts.value_name)
        };
        Symbol::named_by(parts.collection) == Some(variable)
            && parts.condition.is_none()
            && (compares(left, right) || compares(right, left))
    }

    /// One var file, Terragrunt file or test file may set the same variable of several modules.
    fn share(&mut self, variable: Symbol<'a>, value: Node<'a>, carrier: &Carrier<'a>) {
        for other in self.cx.project.readers_of(value) {
            match other {
                Err(place) => {
                    let reason = format!(
                        "{place} may also pass this value to a module that cannot be read here"
                    );
                    let refusal = Refusal::new(
                        RefusalCode::NotEquivalent,
                        reason,
                        "make this change by hand",
                    );
                    self.refuse(refusal.at(value, "shared value"));
                }
                Ok(other) if self.is_discarded(other, variable, carrier) => {}
                Ok(other) => self.hold(other, variable, carrier.clone()),
            }
        }
    }

    /// Each deployment must get the value from code that was traced.
    fn check_inputs(&mut self, module: &'a Module<'a>, variable: Symbol<'a>) {
        let Some(root) = self.cx.project.root(module) else {
            return;
        };
        for &input in root
            .deployments
            .iter()
            .flat_map(|deployment| &deployment.inputs)
        {
            let Some(given) = given_value(self.cx.project, module, input, variable) else {
                continue;
            };
            let is_traced = match input {
                Input::File(_) => true,
                Input::Environment | Input::Flag { .. } => false,
                Input::Terragrunt(unit) => {
                    let settings =
                        given_values(self.cx.project, module, variable).unwrap_or_default();
                    given
                        .value
                        .is_ok_and(|value| value.as_unknown().is_none() && value.as_str().is_none())
                        && settings
                            .iter()
                            .any(|(_, it)| unit.files.iter().any(|file| file.root().encloses(*it)))
                }
            };
            if !is_traced {
                let reason = format!(
                    "{} gives {variable} a value that cannot be edited",
                    given.place
                );
                let remedy = "write that value in a var file, and run again";
                self.refuse(Refusal::new(RefusalCode::UnreadableFile, reason, remedy));
            }
        }
    }

    /// Notes how far a root's value can be trusted to be the deployed one.
    fn check_evidence(&mut self, module: &'a Module<'a>, variable: Symbol<'a>) {
        if self.cx.project.root(module).is_none() {
            return;
        }
        let (evaluator, field) = (&self.cx.evaluator, self.field);
        let Ok(instances) = evaluator.instances(module) else {
            let reason = format!("the deployments that set {variable} cannot be worked out");
            return self.refuse(Refusal::new(
                RefusalCode::NoValues,
                reason,
                "make this change by hand",
            ));
        };
        for &instance in instances
            .iter()
            .filter(|it| evaluator.caller(**it).is_none())
        {
            let Ok(value) = evaluator.value_of(instance, variable) else {
                continue;
            };
            self.marks.add(&value.marks);
            if let Some(Cause::NoValue(_)) = value.as_unknown().map(|unknown| &unknown.cause) {
                let reason = format!(
                    "nothing here gives {variable} a value, so its `{field}` may differ from its key"
                );
                let remedy =
                    "pass it with --var-file, or list the real deployments in .tfrefit.hcl";
                let refusal = Refusal::new(RefusalCode::NoValues, reason, remedy);
                let declaration = module
                    .declaration(variable)
                    .and_then(|block| block.labels().next());
                self.refuse(
                    declaration
                        .into_iter()
                        .fold(refusal, |it, name| it.at(name, "declared here")),
                );
            }
        }
    }
}
