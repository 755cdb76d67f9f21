//! The instances that a module has while the tests run.

use std::collections::BTreeSet;

use super::references::Handle;
use super::{CallKey, Evaluator, Instance};
use crate::eval;
use crate::eval::{Cause, EvalResult, Value};
use crate::model::{Address, Module, TestRun};
use crate::syntax::Kind;

/// Later ones are left out.
const MAX_TEST_INSTANCES: usize = 1_000;

impl<'a> Evaluator<'a> {
    /// Each instance that is known to exist, with its run.
    pub fn test_instances(&self, module: &'a Module<'a>) -> Vec<(TestRun<'a>, Instance)> {
        self.test_instances_from(module, &mut BTreeSet::new())
    }

    /// What a test puts in the place of an output of a call.
    pub(super) fn overridden_output(&self, call: &Handle<'a>, name: &str) -> Option<EvalResult> {
        let run = self.deployment(call.instance)?.test_run?;
        let key = match &call.key {
            CallKey::Known(key) => key.clone(),
            CallKey::Unknown(_) | CallKey::Possible => None,
        };
        let address = self
            .address(call.instance)
            .ok()?
            .join(&Address::of(call.symbol, key));
        let outputs = run.override_of(&address)?.get("outputs");
        if outputs.is_some_and(|outputs| outputs.unwrapped().kind() != Kind::Object) {
            return Some(Ok(Value::unknown(Cause::Outside("an override".to_owned()))));
        }
        // An output that it leaves out is null.
        let entry = outputs.and_then(|outputs| outputs.entry(name));
        Some(entry.map_or(Ok(Value::null()), |entry| eval::constant(entry.value())))
    }

    /// `on_the_way` has the modules below, so that a circle of calls ends.
    fn test_instances_from(
        &self,
        module: &'a Module<'a>,
        on_the_way: &mut BTreeSet<&'a str>,
    ) -> Vec<(TestRun<'a>, Instance)> {
        if let Some(known) = self.tested.borrow().get(module.folder) {
            return known.clone();
        }
        let mut found = Vec::new();
        if !on_the_way.insert(module.folder) {
            return found;
        }
        for (run, deployment) in self.project.test_deployments(module) {
            found.push((*run, self.root(module, deployment)));
        }
        for call in &self.project.callers(module).calls {
            for (run, caller) in self.test_instances_from(call.caller, on_the_way) {
                let expansion = self.expansion(caller, call.symbol);
                let members = expansion
                    .members
                    .iter()
                    .take(MAX_TEST_INSTANCES.saturating_sub(found.len()));
                found
                    .extend(members.filter_map(|member| {
                        Some((run, self.enter(caller, call.symbol, member)?))
                    }));
            }
        }
        self.tested
            .borrow_mut()
            .insert(module.folder, found.clone());
        found
    }
}
