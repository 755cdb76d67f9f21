//! The entries that code takes for granted. A read that newly needs one may stop the plan.

use super::{Place, Walk};
use crate::analysis::comparison::inventory::Check;
use crate::eval::{self, Digester, Term, Value};
use crate::model::{self, Symbol};
use crate::syntax::{Expr, Kind, Node};

impl<'a> Walk<'_, 'a> {
    pub(super) fn required_entries(&mut self, place: &Place<'a>, definitions: &[Node<'a>]) {
        let scope = self.evaluator.scope(place.instance);
        for step in definitions.iter().flat_map(|block| block.descendants()) {
            if step.kind() == Kind::Index
                && let Expr::Index { target, key } = step.expr()
                && Symbol::named_by(target).is_some()
                && !is_guarded(step)
                && let Ok(container) = self.evaluator.evaluate(place.instance, target, &[])
                && let Ok(key) = self.evaluator.evaluate(place.instance, key, &[])
            {
                for condition in conditions(&container, &key, &scope) {
                    if !place
                        .existence
                        .conditions
                        .contains(&eval::digest_of(&condition, &scope))
                    {
                        self.found.checks.push(Check {
                            address: place.address.clone(),
                            at: step.location(),
                            condition: eval::detached(&condition, &scope),
                            existence: place.existence.clone(),
                        });
                    }
                }
            }
        }
    }
}

/// The unknowns that decide whether a collection has a key.
fn conditions(container: &Value, key: &Value, scope: &dyn eval::Scope<'_>) -> Vec<Value> {
    if let Some(Term::Filtered(candidates)) = container.term() {
        let found = candidates
            .iter()
            .filter(|candidate| candidate.key.to_text() == key.to_text());
        return found
            .flat_map(|candidate| candidate.conditions.clone())
            .collect();
    }
    let (Some(entries), Some(cause), Some(_)) = (container.entries(), key.cause(), key.term())
    else {
        return Vec::new();
    };
    let mut digester = Digester::new(scope, "has key");
    for name in entries.keys() {
        digester.text(name);
    }
    vec![Value::unknown(cause.clone()).identified_as(digester.value(key).finish())]
}

fn is_guarded(step: Node<'_>) -> bool {
    let may_skip = |outer: Node<'_>| {
        outer.as_loop().is_some()
            || outer.is_block("dynamic")
            || outer.kind() == Kind::Conditional
                && outer.child(0).is_some_and(|test| !test.encloses(step))
    };
    model::may_fail(step) || step.ancestors().any(may_skip)
}
