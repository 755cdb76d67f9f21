//! `try` and `can`, which must tell a sure success from one that an unknown may yet turn into an error.

use super::expression::ExpressionEvaluator;
use super::marks::Marks;
use super::types::Type;
use super::unknown::{Cause, Inputs, Shape};
use super::value::{Computed, EvalResult, Value, invalid};
use crate::syntax::{Kind, Node};

impl<'a> ExpressionEvaluator<'a, '_> {
    /// An instance is sure to exist, so it is no reason for doubt.
    pub fn note_doubt(&mut self, value: &Value) {
        let Some(doubt) = &mut self.doubt else { return };
        doubt.marks.add(&value.marks.provenance());
        if let Some(unknown) = value
            .as_unknown()
            .filter(|unknown| unknown.instance.is_none())
        {
            doubt.add_cause(&unknown.cause);
        }
    }

    /// The conversion that gave a partly known value may fail once the rest is known.
    pub fn note_partial(&mut self, value: &Value) {
        match self.budget().weigh([value]) {
            Ok(()) => self.note_parts(value),
            Err(limit) => self.note_doubt(&Value::unknown(limit)),
        }
    }

    fn note_parts(&mut self, value: &Value) {
        if value.as_unknown().is_some() {
            self.note_doubt(value);
        }
        value.parts().for_each(|part| self.note_parts(part));
    }

    /// The outcome, with why it may yet fail. The origins of all that was read go into `origins`,
    /// since they decide whether it fails.
    pub fn attempt(&mut self, node: Node<'a>, origins: &mut Marks) -> (EvalResult, Option<Cause>) {
        let outer = self.doubt.replace(Inputs::default());
        let outcome = self.value(node);
        let doubt = std::mem::replace(&mut self.doubt, outer).unwrap_or_default();
        origins.add(&doubt.marks);
        origins.is_late |= outcome.as_ref().is_ok_and(waits_for_apply);
        (outcome, doubt.cause)
    }

    pub fn can(&mut self, node: Node<'a>) -> Computed {
        let mut origins = Marks::default();
        let answer = match self.attempt(node, &mut origins) {
            (Err(_), _) => false.into(),
            (Ok(_), None) => true.into(),
            (Ok(_), Some(cause)) => Value::unknown_of(cause, Type::Bool),
        };
        Ok(answer.marked(&origins))
    }

    pub fn try_each(&mut self, nodes: &[Node<'a>]) -> Computed {
        let mut origins = Marks::default();
        let mut candidates = Vec::new();
        let mut hardest = None;
        for node in nodes {
            let (Ok(value), doubt) = self.attempt(*node, &mut origins) else {
                continue;
            };
            candidates.push(value);
            if doubt.is_none() || node.kind() == Kind::Variable {
                break;
            }
            hardest = hardest.max(doubt);
        }
        let Some(cause) = hardest else {
            return Ok(candidates
                .pop()
                .ok_or_else(|| invalid("no argument of try succeeds"))?
                .marked(&origins));
        };
        self.budget().weigh(&candidates)?;
        let shape = Shape::common(candidates.iter().map(Shape::of));
        let mut result = Inputs::of(&candidates)
            .unknown(cause, shape)
            .marked(&origins);
        result.marks.is_wholly_sensitive =
            candidates.iter().all(|own| own.marks.is_wholly_sensitive);
        Ok(result)
    }
}

/// `try` and `can` give an unknown result if any part of the value is unknown.
fn waits_for_apply(value: &Value) -> bool {
    match value.as_unknown() {
        // An instance has that cause whatever it is of, and a data source is usually read while planning.
        Some(unknown) => {
            matches!(&unknown.cause, Cause::Apply(subject) if unknown.instance.is_none() || !subject.starts_with("data."))
        }
        None => value.marks.is_late || value.parts().any(waits_for_apply),
    }
}
