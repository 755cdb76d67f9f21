//! Gives each unknown that an expression makes its term, where the scope asks for that.

use std::collections::BTreeMap;

use super::access::get_index;
use super::expression::ExpressionEvaluator;
use super::unknown::Shape;
use super::{
    Candidate, Cause, Digest, Digester, EvalResult, Scope, Term, Type, Value, conditional, convert,
    digest_of, template,
};
use crate::syntax::{BinaryOp, Expr, ForExpr, Kind, Node, UnaryOp};

/// Text of more pieces is opaque, so that a string which doubles in each local stays small.
const MAX_PIECES: usize = 64;

/// What a [`ExpressionEvaluator`] keeps for terms.
#[derive(Default)]
pub(super) struct Trail<'a> {
    /// The values of the parts of the expressions that are being evaluated.
    pub operands: Vec<(Node<'a>, EvalResult)>,
    /// While the argument of `try` or `can` is described: each unknown result on the way, which may be an error.
    pub risks: Option<Vec<Option<Digest>>>,
}

impl<'a> ExpressionEvaluator<'a, '_> {
    /// Evaluates an expression, and gives the new unknowns in its value their terms.
    pub fn identified_value(&mut self, node: Node<'a>) -> EvalResult {
        let first_operand = self.trail.operands.len();
        let first_risk = self.trail.risks.as_ref().map_or(0, Vec::len);
        let mut result = self.plain_value(node);
        if let Ok(value) = &result
            && value.holds_instance()
            && Self::may_alter_instances(node, value)
        {
            result = Ok(without_instances(value));
        }
        // The steps of a traversal have identified their own results.
        let is_operation = node.target().is_none() && node.kind() != Kind::Variable;
        if let Ok(value) = &result
            && is_operation
            && value.lacks_term()
        {
            let doubt = self.doubt.take();
            let risks = self.trail.risks.take();
            let value = self.identify(node, value.clone());
            (self.doubt, self.trail.risks) = (doubt, risks);
            self.note_risk(&value, first_risk);
            result = Ok(value);
        } else if let Ok(value) = &result
            && matches!(node.kind(), Kind::Call | Kind::Conditional)
            && value.cause().is_some()
        {
            self.note_risk(value, first_risk);
        }
        self.trail.operands.truncate(first_operand);
        self.trail.operands.push((node, result.clone()));
        result
    }

    /// Whether an operation may give instances a common type, or spread a mark in one over all of it.
    fn may_alter_instances(node: Node<'a>, result: &Value) -> bool {
        match node.expr() {
            Expr::Conditional { yes, no, .. } => {
                [yes, no]
                    .iter()
                    .all(|branch| branch.unwrapped().kind() != Kind::Null)
                    && !(have_one_schema(result)
                        && [yes, no]
                            .iter()
                            .any(|branch| matches!(branch.code().as_ref(), "[]" | "{}")))
            }
            Expr::Call { .. } => !matches!(
                node.name(),
                "concat" | "element" | "flatten" | "merge" | "try" | "values"
            ),
            _ => false,
        }
    }

    /// Records a result that may be an error. It covers the risks since `first` that have no digest, which
    /// are those inside its loops.
    fn note_risk(&mut self, result: &Value, first: usize) {
        if let Some(risks) = &mut self.trail.risks {
            let inner = risks.split_off(first);
            risks.extend(inner.into_iter().filter(Option::is_some));
            risks.push(digest_of(result, self.scope));
        }
    }

    /// The risks since `first` count only while a condition holds, or only while it does not.
    pub fn guard_risks(&mut self, first: usize, condition: &Value, holds: bool) {
        for risk in self.trail.risks.iter_mut().flatten().skip(first) {
            let guard = if holds {
                condition.clone()
            } else {
                condition.negated()
            };
            *risk = Digester::new(self.scope, "when")
                .value(&guard)
                .digest(*risk)
                .finish();
        }
    }

    /// The value of a part of the expression at hand.
    pub fn operand(&mut self, node: Node<'a>) -> EvalResult {
        let known = self
            .trail
            .operands
            .iter()
            .rfind(|(own, _)| own.unwrapped() == node.unwrapped());
        match known {
            Some((_, result)) => result.clone(),
            None => self.value(node),
        }
    }

    fn identify(&mut self, node: Node<'a>, result: Value) -> Value {
        if result.as_unknown().is_some()
            && let Some(normal) = self.normal_form(node, &result)
        {
            return normal.marked(&result.marks);
        }
        let digest = self.describe(node);
        result.identified_as(digest)
    }

    fn normal_form(&mut self, node: Node<'a>, result: &Value) -> Option<Value> {
        match node.expr() {
            Expr::Unary {
                op: UnaryOp::Not,
                operand,
            } => {
                let operand = convert(&self.operand(operand).ok()?, &Type::Bool).ok()?;
                Some(operand.negated())
            }
            Expr::Binary {
                op: op @ (BinaryOp::Equal | BinaryOp::NotEqual),
                left,
                right,
            } => {
                let mut sides = [
                    digest_of(&self.operand(left).ok()?, self.scope),
                    digest_of(&self.operand(right).ok()?, self.scope),
                ];
                sides.sort();
                let digest = Digester::new(self.scope, "equal")
                    .digest(sides[0])
                    .digest(sides[1])
                    .finish()?;
                let equal = result.clone().with_term(Term::Opaque(digest));
                Some(if op == BinaryOp::Equal {
                    equal
                } else {
                    equal.negated()
                })
            }
            Expr::Conditional { condition, yes, no } => {
                let term = self.choice(node, condition, yes, no)?;
                Some(result.clone().with_term(term))
            }
            Expr::For(parts) if !result.marks.sensitive => {
                let candidates = self.candidates(parts)?;
                Some(result.clone().with_term(Term::Filtered(candidates)))
            }
            Expr::Call { .. } => {
                let [map, key] = node.call("lookup")?;
                let (map, key) = (self.operand(map).ok()?, self.operand(key).ok()?);
                // The conditions of an entry would not count as ways to fail here.
                let is_filtered = matches!(map.term(), Some(Term::Filtered(_)));
                (!is_filtered).then(|| self.identify_entry(&map, &key, result.clone()))
            }
            _ if matches!(node.kind(), Kind::Template | Kind::Heredoc)
                && node.wrapped().is_none() =>
            {
                self.joined(node, result)
            }
            _ => None,
        }
    }

    fn choice(
        &mut self,
        node: Node<'a>,
        condition: Node<'a>,
        yes: Node<'a>,
        no: Node<'a>,
    ) -> Option<Term> {
        let condition = convert(&self.operand(condition).ok()?, &Type::Bool).ok()?;
        condition.as_unknown()?;
        let (first, second) = (self.operand(yes).ok()?, self.operand(no).ok()?);
        let mut yes = conditional::as_branch(&first, &second, no).ok()?;
        let mut no = conditional::as_branch(&second, &first, node.child(1)?).ok()?;
        if yes.lacks_term() || no.lacks_term() {
            let whole = self.describe(node)?;
            yes = yes.identified_as(Some(whole.part(0)));
            no = no.identified_as(Some(whole.part(1)));
        }
        Some(match condition.term() {
            Some(Term::Not(opposite)) => Term::Choice {
                condition: opposite.clone(),
                yes: no,
                no: yes,
            },
            _ => Term::Choice { condition, yes, no },
        })
    }

    /// The entries of `{ for ... if ... }`, where only the condition is unknown.
    fn candidates(&mut self, parts: ForExpr<'a>) -> Option<Vec<Candidate>> {
        let (key, condition) = (parts.key?, parts.condition?);
        let collection = self.operand(parts.collection).ok()?;
        if parts.groups || collection.as_unknown().is_some() {
            return None;
        }
        let mut by_key = BTreeMap::new();
        let mut are_all_known = true;
        self.for_each(parts, &collection, |this| {
            let condition = convert(&this.value(condition)?, &Type::Bool)?;
            if condition.as_bool() == Some(false) {
                return Ok(());
            }
            let key = convert(&this.value(key)?, &Type::String)?;
            let conditions = Vec::from_iter(condition.as_unknown().is_some().then_some(condition));
            let candidate = Candidate {
                key: key.clone(),
                value: this.value(parts.value)?,
                conditions,
            };
            are_all_known &=
                key.as_str().is_some() && by_key.insert(key.to_text(), candidate).is_none();
            Ok(())
        })
        .ok()?;
        are_all_known.then(|| by_key.into_values().collect())
    }

    /// A template without directives, as the strings that it joins.
    fn joined(&mut self, template: Node<'a>, result: &Value) -> Option<Value> {
        let literals = template::literals(template);
        let mut pieces: Vec<Value> = Vec::new();
        for part in template.children() {
            let value = match part.kind() {
                Kind::Text => literals.get(&part.span())?.as_str().into(),
                Kind::Interpolation => self.operand(part.child(0)?).ok()?,
                _ => return None,
            };
            for piece in value.pieces() {
                let Some(mut text) = piece.to_text() else {
                    pieces.push(piece.data.into());
                    continue;
                };
                if let Some(earlier) = pieces.pop_if(|last| last.as_unknown().is_none()) {
                    text.insert_str(0, earlier.as_str()?);
                }
                if !text.is_empty() {
                    pieces.push(text.as_str().into());
                }
            }
        }
        match &pieces[..] {
            [only] => convert(only, &Type::String).ok(),
            _ if pieces.len() > MAX_PIECES => None,
            _ => Some(result.clone().with_term(Term::Text(pieces))),
        }
    }

    /// `container[key]` or `container.key`, given the value that it has without a term.
    pub fn identify_entry(&mut self, container: &Value, key: &Value, entry: Value) -> Value {
        if self.scope.digests().is_none() || entry.as_unknown().is_none() || !entry.lacks_term() {
            return entry;
        }
        if let Some(Term::Filtered(candidates)) = container.term()
            && let Some(found) = candidates
                .iter()
                .find(|candidate| candidate.key.to_text() == key.to_text())
        {
            for condition in &found.conditions {
                self.note_own_risk(condition);
            }
            return found
                .value
                .clone()
                .marked(&container.marks)
                .marked(&key.marks);
        }
        let entry = entry_with_term(container, key, entry, self.scope);
        self.note_own_risk(&entry);
        entry
    }

    /// The result of a splat, whose steps may have left unknowns without a term.
    pub fn identify_splat(
        &mut self,
        source: &Value,
        splat: Node<'a>,
        result: Value,
        first_risk: usize,
    ) -> Value {
        if self.scope.digests().is_none() || !result.lacks_term() {
            return result;
        }
        let (doubt, risks) = (self.doubt.take(), self.trail.risks.take());
        let steps = self.describe_steps(splat);
        (self.doubt, self.trail.risks) = (doubt, risks);
        let result = result.identified_as(
            Digester::new(self.scope, "splat")
                .value(source)
                .digest(steps)
                .finish(),
        );
        self.note_risk(&result, first_risk);
        result
    }

    fn note_own_risk(&mut self, result: &Value) {
        if let Some(risks) = &mut self.trail.risks {
            risks.push(digest_of(result, self.scope));
        }
    }
}

/// Makes an unknown stand for the entry of a container under some key.
pub fn entry_with_term(
    container: &Value,
    key: &Value,
    entry: Value,
    scope: &dyn Scope<'_>,
) -> Value {
    if container.entries().is_some()
        && let Ok(key) = convert(key, &Type::String)
    {
        return entry.with_term(Term::Picked {
            map: container.clone(),
            key,
        });
    }
    if let Some(Term::Picked { map, key: outer }) = container.term()
        && key.as_str().is_some()
    {
        // Only this attribute of each entry counts, so that a change to another one is no change here.
        let mut narrowed = BTreeMap::new();
        for (own_key, value) in map.entries().into_iter().flatten() {
            if let Ok(mut attribute) = get_index(value, key, scope) {
                if attribute.lacks_term() {
                    attribute = entry_with_term(value, key, attribute, scope);
                }
                narrowed.insert(own_key.clone(), attribute);
            }
        }
        return entry.with_term(Term::Picked {
            map: Value::object(narrowed),
            key: outer.clone(),
        });
    }
    let digest = Digester::new(scope, "entry")
        .digest(digest_of(container, scope))
        .digest(digest_of(key, scope))
        .finish();
    entry.identified_as(digest)
}

/// Whether a collection has one instance at most, or those of a resource whose type no value changes.
fn have_one_schema(instances: &Value) -> bool {
    let has_fixed_type = |part: &Value| matches!(part.cause(), Some(Cause::Apply(block)) if !block.starts_with("module.") && !block.starts_with("terraform_data."));
    instances.parts().count() <= 1 || instances.parts().all(has_fixed_type)
}

fn without_instances(value: &Value) -> Value {
    match value.as_unknown() {
        Some(unknown) if unknown.instance.is_some() => Shape::of(value)
            .unknown(unknown.cause.clone())
            .marked(&value.marks),
        _ => value.with_parts(without_instances),
    }
}
