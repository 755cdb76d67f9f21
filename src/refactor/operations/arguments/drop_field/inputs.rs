//! Everything that gives a value to a variable that holds the map.

use super::field_search::FieldSearch;
use super::literals::Conversion;
use crate::analysis::flow::types::{self, Effect};
use crate::analysis::flow::{Carrier, reads_field_of};
use crate::change::{Refusal, RefusalCode};
use crate::eval::{Cause, Value};
use crate::instance::given_value;
use crate::model::{Binder, Input, Module, Symbol};
use crate::syntax::{BinaryOp, Expr, Node};

impl<'a> FieldSearch<'_, 'a> {
    pub fn trace_variable(
        &mut self,
        module: &'a Module<'a>,
        variable: Symbol<'a>,
        carrier: &Carrier<'a>,
    ) {
        let conversion = self.conversion_by(module, variable, carrier);
        for default in module.own_values(variable) {
            self.trace(module, default, carrier, conversion);
        }
        // A file that cannot be read is reported with the variable's uses.
        let given = self
            .cx
            .project
            .given_values(module, variable)
            .unwrap_or_default();
        for &(giver, value) in &given {
            self.trace(giver, value, carrier, conversion);
            self.share(variable, value, carrier);
        }
        self.check_inputs(module, variable, &given);
        self.check_test_types(module, variable);

        let definitions = module.definitions(variable);
        let mut is_enforced = false;
        for validation in definitions
            .iter()
            .flat_map(|block| block.blocks("validation"))
        {
            if carrier.is_map() && self.enforces_repetition(validation, variable) {
                is_enforced = true;
                self.removals.push(validation);
            }
        }
        if !is_enforced || conversion == Conversion::None || definitions.len() > 1 {
            self.check_evidence(module, variable);
        }
    }

    /// A test file may declare the variable again, with a type that asks for the field.
    fn check_test_types(&mut self, module: &'a Module<'a>, variable: Symbol<'a>) {
        for file in self.cx.project.test_files_of(module) {
            let blocks = file
                .root()
                .blocks("variable")
                .filter(|block| block.label(0) == Some(variable.name));
            for ty in blocks.filter_map(|block| block.get("type")) {
                if let Some(entry) = ty
                    .descendants()
                    .find(|node| node.key().as_deref() == Some(self.field))
                {
                    let reason = format!(
                        "a test declares {variable} too, with `{}` in its type",
                        self.field
                    );
                    let remedy = "give it the type `any` there, and run again";
                    self.refusals.push(
                        Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                            .at(entry, "declared here"),
                    );
                }
            }
        }
    }

    fn conversion_by(
        &self,
        module: &'a Module<'a>,
        variable: Symbol<'a>,
        carrier: &Carrier<'a>,
    ) -> Conversion {
        let effects = types::effects(module, variable, &carrier.path, self.field);
        let makes_string = !effects.is_empty() && effects.iter().all(|(_, effect)| matches!(effect, Effect::Converts { ty, .. } if ty.text() == "string"));
        if makes_string {
            Conversion::ToString
        } else {
            Conversion::None
        }
    }

    /// `alltrue([for k, v in var.map : k == v.name])` proves the repetition for any input, and has
    /// nothing left to check once the field is gone.
    fn enforces_repetition(&self, validation: Node<'a>, variable: Symbol<'a>) -> bool {
        let Some([checks]) = validation
            .get("condition")
            .and_then(|condition| condition.unwrapped().call("alltrue"))
        else {
            return false;
        };
        let (Some(parts), Some(key), Some(entry)) = (
            checks.as_loop(),
            Binder::of_key(checks),
            Binder::of_value(checks),
        ) else {
            return false;
        };
        let Expr::Binary {
            op: BinaryOp::Equal,
            left,
            right,
        } = parts.value.unwrapped().expr()
        else {
            return false;
        };
        let compares = key.is_named_by(left) && reads_field_of(right, entry, self.field)
            || key.is_named_by(right) && reads_field_of(left, entry, self.field);
        compares
            && parts.condition.is_none()
            && Symbol::named_by(parts.collection) == Some(variable)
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
                    self.refusals.push(refusal.at(value, "shared value"));
                }
                Ok(other) if types::discards(other, variable, &carrier.path, self.field) => {}
                Ok(other) => self.hold(other, variable, carrier),
            }
        }
    }

    /// Each deployment must get the value from code that was traced.
    fn check_inputs(
        &mut self,
        module: &'a Module<'a>,
        variable: Symbol<'a>,
        traced: &[(&'a Module<'a>, Node<'a>)],
    ) {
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
                Input::NullInputs(_) | Input::Test(_) => true,
                Input::Environment | Input::Flag { .. } | Input::Passed(_) => false,
                Input::Terragrunt(unit) => {
                    let is_collection = given.value.is_ok_and(|value| {
                        value.as_unknown().is_none() && value.as_str().is_none()
                    });
                    is_collection && traced.iter().any(|(_, code)| unit.holds(*code))
                }
            };
            if !is_traced {
                let reason = format!(
                    "{} gives {variable} a value that cannot be edited",
                    given.place
                );
                let remedy = "write that value in a var file, and run again";
                self.refusals
                    .push(Refusal::new(RefusalCode::UnreadableFile, reason, remedy));
            }
        }
    }

    /// Notes how far a root's value can be trusted to be the deployed one.
    fn check_evidence(&mut self, module: &'a Module<'a>, variable: Symbol<'a>) {
        if self.cx.project.root(module).is_none() {
            return;
        }
        let Some(values) = self.cx.deployed_values(module, variable) else {
            let reason = format!("the deployments that set {variable} cannot be worked out");
            return self.refusals.push(Refusal::new(
                RefusalCode::NoValues,
                reason,
                "make this change by hand",
            ));
        };
        if values.rules_out(|values| values.iter().any(is_missing)) {
            let reason = format!(
                "nothing here gives {variable} a value, so its `{}` may differ from its key",
                self.field
            );
            let remedy = "pass it with --var-file, or list the real deployments in .tfrefit.hcl";
            let mut refusal = Refusal::new(RefusalCode::NoValues, reason, remedy);
            if let Some(name) = module
                .declaration(variable)
                .and_then(|block| block.labels().next())
            {
                refusal = refusal.at(name, "declared here");
            }
            self.refusals.push(refusal);
        }
        self.proofs.push(values.map(drop));
    }
}

fn is_missing(value: &Value) -> bool {
    value
        .as_unknown()
        .is_some_and(|unknown| matches!(unknown.cause, Cause::NoValue(_)))
}
