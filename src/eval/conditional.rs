//! Conditionals and the logical operators: the places where one operand's error may not count.

use std::collections::BTreeMap;

use super::convert::convert;
use super::expression::ExpressionEvaluator;
use super::harmonize::{harmonize_partly, shared_shape};
use super::marks::Marks;
use super::operators::{binary, required, result_type};
use super::types::{Family, Type};
use super::unify::unify;
use super::unknown::{Cause, Inputs, Shape};
use super::value::{Computed, Data, Stop, Value, invalid, unsupported};
use crate::syntax::{BinaryOp, Expr, Kind, Node, UnaryOp};

fn is_bare_null(value: &Value) -> bool {
    matches!(value.data, Data::Null(Type::Any))
}

fn failed_branch() -> Cause {
    Cause::Unsupported("the type of a branch that fails".to_owned())
}

impl<'a> ExpressionEvaluator<'a, '_> {
    pub fn conditional(&mut self, condition: Node<'a>, yes: Node<'a>, no: Node<'a>) -> Computed {
        let condition = required(&self.value(condition)?, &Type::Bool)?;
        let Some(holds) = condition.as_bool() else {
            return self.either_branch(&condition, yes, no);
        };
        let (taken, skipped) = if holds { (yes, no) } else { (no, yes) };
        let chosen = self.value(taken)?;
        let other = self.stand_in(skipped);
        let result = if is_bare_null(&other) {
            chosen
        } else {
            self.budget().weigh([&chosen, &other])?;
            let converted = convert_whether_or_not(&chosen, &other, skipped)
                .map_err(|stop| self.soften(stop, skipped))?;
            match self
                .may_yet_fail(skipped, &other)
                .filter(|_| converted.ty() != chosen.ty())
            {
                Some(cause) => Inputs::of([&chosen]).unknown(
                    cause.for_type(),
                    Shape::common([Shape::of(&chosen), Shape::of(&converted)]),
                ),
                None => converted,
            }
        };
        Ok(result
            .marked(&condition.marks)
            .marked(&other.marks.sensitivity()))
    }

    /// `coalescelist` gives its first argument, but fails if a later one turns out to be no list.
    fn may_yet_fail(&mut self, skipped: Node<'a>, value: &Value) -> Option<Cause> {
        let mut calls = skipped
            .descendants()
            .filter(|node| node.kind() == Kind::Call);
        if value.cause().is_some() || !calls.any(|call| call.name().starts_with("coalesce")) {
            return None;
        }
        self.attempt(skipped, &mut Marks::default()).1
    }

    /// Branches that clash are no certain error while the skipped one may yet fail and lose its type.
    fn soften(&mut self, stop: Stop, skipped: Node<'a>) -> Stop {
        match stop {
            Stop::Invalid(_) => self
                .attempt(skipped, &mut Marks::default())
                .1
                .map_or(stop, |cause| cause.for_type().into()),
            Stop::Unknown(_) => stop,
        }
    }

    fn either_branch(&mut self, condition: &Value, yes: Node<'a>, no: Node<'a>) -> Computed {
        let branches = [(yes, true), (no, false)].map(|(branch, holds)| {
            let first_risk = self.trail.risks.as_ref().map_or(0, Vec::len);
            let value = self.stand_in(branch);
            self.guard_risks(first_risk, condition, holds);
            value
        });
        self.budget().weigh(&branches)?;
        let shape = match &branches {
            // A sensitive null gets no type from the other branch.
            [null, _] | [_, null] if is_bare_null(null) && null.marks.sensitive => Shape::default(),
            [null, other] if is_bare_null(null) => shape_beside_null(no, other),
            [other, null] if is_bare_null(null) => shape_beside_null(yes, other),
            [first, second] => Shape::common([
                shared_shape(&branches),
                shape_beside(first, once_failed(no, second)),
                shape_beside(second, once_failed(yes, first)),
            ]),
        };
        Inputs::of(branches.iter().chain([condition]))
            .blocked(shape)
            .ok_or_else(|| unsupported("this condition"))
    }

    /// The value of an operand whose errors are ignored. If it fails, a value of the type that
    /// Terraform then gives it, which still takes part in conversion.
    pub fn stand_in(&mut self, node: Node<'a>) -> Value {
        self.value(node).unwrap_or_else(|_| {
            let failed = self
                .budget()
                .descend(|| self.failed(node.unwrapped()))
                .ok()
                .flatten();
            failed.unwrap_or_else(|| Value::unknown(failed_branch()))
        })
    }

    fn failed(&mut self, node: Node<'a>) -> Option<Value> {
        let typed = |ty| Some(Data::Null(ty).into());
        let vague = |family: Family| Some(Shape::from(family).unknown(failed_branch()));
        match node.expr() {
            Expr::Variable(_) | Expr::Call { .. } => typed(Type::Any),
            Expr::Unary { op, .. } => typed(if op == UnaryOp::Not {
                Type::Bool
            } else {
                Type::Number
            }),
            Expr::Binary { op, .. } => typed(result_type(op)),
            Expr::Attribute { .. } | Expr::Index { .. } => {
                let has_splat = node
                    .descendants()
                    .any(|part| part.kind() == Kind::SplatElement);
                let root = node.traversal_root();
                let is_plain =
                    matches!(root.kind(), Kind::Variable | Kind::Call) || self.value(root).is_ok();
                (is_plain && !has_splat).then(Value::null)
            }
            Expr::Splat { source, .. } if self.stand_in(source).is_null() => typed(Type::Any),
            Expr::Splat { .. } => vague(Family::Sequence),
            Expr::For(parts) => self.stand_in(parts.collection).is_null().then(Value::null),
            Expr::Conditional { yes, no, .. } => {
                let branches = [self.stand_in(yes), self.stand_in(no)];
                let families = branches
                    .iter()
                    .filter(|branch| !is_bare_null(branch))
                    .map(Value::family);
                vague(
                    families
                        .reduce(|a, b| a?.join(b?))?
                        .filter(|family| !family.is_primitive())?,
                )
            }
            Expr::Other => match node.kind() {
                Kind::Template | Kind::Heredoc => typed(Type::String),
                Kind::Tuple => Some(Value::tuple(
                    node.children().map(|item| self.stand_in(item)),
                )),
                // One key that fails leaves the whole object without a type.
                Kind::Object
                    if node
                        .children()
                        .filter_map(|entry| entry.child(0))
                        .any(|key| self.is_no_key(key)) =>
                {
                    typed(Type::Any)
                }
                Kind::Object => {
                    let entry = |entry: Node<'a>| {
                        Some((entry.key()?.into_owned(), self.stand_in(entry.value())))
                    };
                    let entries = node.children().map(entry).collect::<Option<Vec<_>>>();
                    entries.map(Value::object).or_else(|| vague(Family::Object))
                }
                _ => None,
            },
        }
    }

    fn is_no_key(&mut self, key: Node<'a>) -> bool {
        key.kind().is_expression() && self.value(key).map_or(true, |key| key.is_null())
    }

    pub fn logic(&mut self, op: BinaryOp, left: Node<'a>, right: Node<'a>) -> Computed {
        let decisive = op == BinaryOp::Or;
        let outcomes = (self.value(left), self.value(right));
        let (operand, error, is_left) = match outcomes {
            (Ok(left), Ok(right)) => {
                self.budget().weigh([&left, &right])?;
                return Ok(binary(op, &left, &right)?);
            }
            (Err(_), Err(error)) => return Err(error.into()),
            (Ok(operand), Err(error)) => (operand, error, true),
            (Err(error), Ok(operand)) => (operand, error, false),
        };
        let operand = convert(&operand, &Type::Bool)?;
        match operand.as_bool() {
            Some(value) if value != decisive => Err(error.into()),
            Some(_)
                if is_left
                    && matches!(
                        self.stand_in(right).data,
                        Data::Null(Type::Any | Type::Bool)
                    ) =>
            {
                Ok(operand)
            }
            _ => {
                let cause = operand.cause().cloned();
                let cause =
                    cause.unwrap_or_else(|| Cause::Unsupported("an operand that fails".to_owned()));
                Ok(Value::unknown_of(cause, Type::Bool).marked(&operand.marks))
            }
        }
    }
}

/// The value of a conditional that chooses one branch and skips the other.
pub(super) fn as_branch(chosen: &Value, other: &Value, skipped: Node<'_>) -> Computed {
    if is_bare_null(other) {
        Ok(chosen.clone())
    } else {
        convert_whether_or_not(chosen, other, skipped)
    }
}

/// A skipped branch that rests on an unknown may yet fail, and then it lends the result no type.
fn convert_whether_or_not(chosen: &Value, other: &Value, skipped: Node<'_>) -> Computed {
    let result = convert_beside(chosen, other);
    let Some(cause) = other.cause() else {
        return result;
    };
    let failed = once_failed(skipped, other);
    if failed.ty() == other.ty() {
        return result;
    }
    let alone = if is_bare_null(&failed) {
        Ok(chosen.clone())
    } else {
        convert_beside(chosen, &failed)
    };
    let shape = match (result, alone) {
        (Ok(result), Ok(alone)) if covers(&result.ty(), &alone.ty()) => return Ok(result),
        (Ok(result), Ok(alone)) => Shape::common([Shape::of(&result), Shape::of(&alone)]),
        (Ok(result), Err(_)) => return Ok(result),
        (Err(_), _) => Shape::default(),
    };
    Ok(Inputs::of([chosen]).unknown(cause.for_type(), shape))
}

/// A null takes the type of the other branch, unless that fails.
fn shape_beside_null(branch: Node<'_>, value: &Value) -> Shape {
    Shape::common([Shape::of(value), Shape::of(&once_failed(branch, value))])
}

fn shape_beside(chosen: &Value, failed: Value) -> Shape {
    if is_bare_null(&failed) {
        Shape::of(chosen)
    } else {
        shared_shape(&[chosen.clone(), failed])
    }
}

/// A name or an attribute of a block. A field of either fails where that is null.
fn is_plain_reference(node: Node<'_>) -> bool {
    let most_words = match node.traversal_root().name() {
        "var" | "local" | "each" => 2,
        "data" | "ephemeral" => 4,
        _ => 3,
    };
    node.descendants()
        .all(|part| matches!(part.kind(), Kind::Variable | Kind::Attribute | Kind::Name))
        && node.text().split('.').count() <= most_words
}

/// What is left of a branch's value if all that can fail in it does.
fn once_failed(node: Node<'_>, value: &Value) -> Value {
    let node = node.unwrapped();

    match (node.kind(), &value.data) {
        _ if is_plain_reference(node) || value.cause().is_none() => value.clone(),
        (Kind::Template | Kind::Heredoc | Kind::Unary | Kind::Binary, _) => value.clone(),
        (Kind::Tuple, Data::Tuple(items)) => Value::tuple(
            node.children()
                .zip(items.iter())
                .map(|(node, item)| once_failed(node, item)),
        ),
        (Kind::Object, Data::Object(entries)) => {
            let nodes: BTreeMap<_, _> = node
                .children()
                .filter_map(|entry| Some((entry.key()?, entry.value())))
                .collect();
            Value::object(entries.iter().map(|(key, entry)| {
                (
                    key.clone(),
                    nodes
                        .get(key.as_str())
                        .map_or_else(Value::null, |node| once_failed(*node, entry)),
                )
            }))
        }
        _ => Value::null(),
    }
}

/// Whether `vague` is `exact` but for the parts that it leaves open.
fn covers(vague: &Type, exact: &Type) -> bool {
    *vague == Type::Any
        || (vague.family() == exact.family()
            && vague.parts().zip(exact.parts()).all(|(a, b)| covers(a, b)))
}

/// The chosen branch, in the type that it shares with the other.
fn convert_beside(chosen: &Value, other: &Value) -> Computed {
    if is_bare_null(chosen) {
        // Terraform does not recognise a sensitive null, so it gives it no type.
        if chosen.marks.sensitive {
            return Ok(chosen.clone());
        }
        let null = match other.type_cause() {
            Some(cause) => Shape::of(other).unknown(cause.for_type()),
            None => Data::Null(other.ty()).into(),
        };
        return Ok(null.marked(&chosen.marks));
    }
    if let Some(cause) = chosen.type_cause().max(other.type_cause()) {
        return Ok(harmonize_partly(&[chosen.clone(), other.clone()], cause).swap_remove(0));
    }
    let own = chosen.ty();
    let ty = unify(&[own.clone(), other.ty()])
        .ok_or_else(|| invalid("the branches have no type in common"))?;
    if ty == own {
        return Ok(chosen.clone());
    }
    // Terraform converts in two steps here, which a bare null can tell from one.
    convert(chosen, &ty).map_err(|mismatch| {
        if ty.has_any() {
            unsupported("these branches")
        } else {
            mismatch.into()
        }
    })
}
