//! The entries and instances that code takes for granted. A read that newly needs one may stop the plan.

use super::{Place, Walk};
use crate::analysis::comparison::inventory::{Check, Existence};
use crate::eval::{self, Bindings, Digester, Term, Type, Value};
use crate::model::{self, Symbol, SymbolKind};
use crate::syntax::{Expr, Kind, Node};

impl<'a> Walk<'_, 'a> {
    pub(super) fn required_entries(
        &mut self,
        place: &Place<'a>,
        code: &[Node<'a>],
        bindings: &Bindings<'a>,
    ) {
        if self.is_for_pairing {
            return;
        }
        let scope = self.evaluator.scope(place.instance);
        for read in code.iter().flat_map(|block| block.descendants()) {
            if !takes_an_entry(read) || is_caught_or_repeated(read) {
                continue;
            }
            for condition in self.conditions(place, read, bindings).unwrap_or_default() {
                if let Some(existence) = self.when_read(place, read, bindings)
                    && !existence
                        .conditions
                        .contains(&eval::digest_of(&condition, &scope))
                {
                    self.found.checks.push(Check {
                        address: place.address.clone(),
                        at: read.location(),
                        condition: eval::detached(&condition, &scope),
                        existence,
                    });
                }
            }
        }
    }

    /// The unknowns that decide whether a read finds its entry.
    fn conditions(
        &self,
        place: &Place<'a>,
        read: Node<'a>,
        bindings: &Bindings<'a>,
    ) -> Option<Vec<Value>> {
        let value_of = |code| self.evaluator.evaluate(place.instance, code, bindings).ok();
        let (container, key) = match read.expr() {
            Expr::Index { target, key } => (value_of(target)?, value_of(key)?),
            Expr::Attribute { target, .. } => (value_of(target)?, read.name().into()),
            _ => (value_of(read.child(1)?)?, value_of(read.child(2)?)?),
        };
        if let Some(Term::Filtered(candidates)) = container.term() {
            let found = candidates
                .iter()
                .find(|candidate| candidate.key.to_text() == key.to_text());
            return Some(found?.conditions.clone());
        }
        let is_picked = matches!(container.term(), Some(Term::Picked { .. }));
        if !is_picked && (container.entries().is_none() || key.as_unknown().is_none()) {
            return None;
        }
        let entry = value_of(read)?;
        let Term::Picked { map, key } = entry.term()? else {
            return None;
        };
        let scope = self.evaluator.scope(place.instance);
        let mut digester = Digester::new(&scope, "has key");
        for name in map.entries()?.keys() {
            digester.text(name);
        }
        let condition = Value::unknown(key.cause()?.clone());
        Some(vec![condition.identified_as(digester.value(key).finish())])
    }

    /// The conditions of the object and of the branches around a read. `None` if one of those is never taken.
    fn when_read(
        &self,
        place: &Place<'a>,
        read: Node<'a>,
        bindings: &Bindings<'a>,
    ) -> Option<Existence> {
        let mut existence = place.existence.clone();
        for outer in read.ancestors() {
            let Expr::Conditional { condition, yes, .. } = outer.expr() else {
                continue;
            };
            if condition.encloses(read) {
                continue;
            }
            let value = self
                .evaluator
                .evaluate(place.instance, condition, bindings)
                .ok()?;
            let value = eval::convert(&value, &Type::Bool).ok()?;
            match value.as_bool() {
                Some(holds) if holds == yes.encloses(read) => {}
                Some(_) => return None,
                None => {
                    let guard = if yes.encloses(read) {
                        value
                    } else {
                        value.negated()
                    };
                    existence.conditions.insert(eval::digest_of(
                        &guard,
                        &self.evaluator.scope(place.instance),
                    ));
                }
            }
        }
        Some(existence)
    }
}

/// An index, a `lookup` with no default, or an attribute of a value.
fn takes_an_entry(code: Node<'_>) -> bool {
    match code.expr() {
        Expr::Index { .. } => true,
        Expr::Attribute { target, .. } => {
            target.kind() != Kind::Variable
                && Symbol::named_by(target).is_none_or(|symbol| {
                    matches!(symbol.kind, SymbolKind::Local | SymbolKind::Variable)
                })
        }
        _ => code.call::<2>("lookup").is_some(),
    }
}

fn is_caught_or_repeated(read: Node<'_>) -> bool {
    let repeats = |outer: Node<'_>| {
        outer
            .as_loop()
            .is_some_and(|parts| !parts.collection.encloses(read))
            || outer.is_block("content")
    };
    model::may_fail(read)
        || read.traversal_root().kind() == Kind::SplatElement
        || read.ancestors().any(repeats)
}
