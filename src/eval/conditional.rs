//! Conditionals and the logical operators: the places where one operand's error may not count.

use super::convert::convert;
use super::expression::Evaluator;
use super::harmonize::{harmonize_partly, shared_shape};
use super::operators::{binary, required, result_type};
use super::types::Type;
use super::unify::unify;
use super::unknown::{Cause, Inputs, Shape};
use super::value::{Computed, Data, Value, invalid, unsupported};
use crate::syntax::{BinaryOp, Expr, Kind, Node, UnaryOp};

fn is_bare_null(value: &Value) -> bool {
    matches!(value.data, Data::Null(Type::Any))
}

impl<'a> Evaluator<'a, '_> {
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
            convert_beside(&chosen, &other)?
        };
        Ok(result.marked(&condition.marks).marked(&other.marks.sensitivity()))
    }

    fn either_branch(&mut self, condition: &Value, yes: Node<'a>, no: Node<'a>) -> Computed {
        let branches = [self.stand_in(yes), self.stand_in(no)];
        self.budget().weigh(&branches)?;
        let shape = match &branches {
            [null, other] | [other, null] if is_bare_null(null) => Shape::of(other),
            _ => shared_shape(&branches),
        };
        Inputs::of(branches.iter().chain([condition]))
            .blocked(shape)
            .ok_or_else(|| unsupported("this condition"))
    }

    /// The value of an operand whose errors are ignored. If it fails, a value of the type that
    /// Terraform then gives it, which still takes part in conversion.
    fn stand_in(&mut self, node: Node<'a>) -> Value {
        self.value(node).unwrap_or_else(|_| {
            let failed = self.budget().descend(|| self.failed(node.bare())).ok().flatten();
            failed.unwrap_or_else(|| {
                Value::unknown(Cause::Unsupported("the type of a branch that fails".to_owned()))
            })
        })
    }

    fn failed(&mut self, node: Node<'a>) -> Option<Value> {
        let typed = |ty| Some(Data::Null(ty).into());
        match node.expr() {
            Expr::Variable(_) | Expr::Call { .. } => typed(Type::Any),
            Expr::Unary { op, .. } => typed(if op == UnaryOp::Not { Type::Bool } else { Type::Number }),
            Expr::Binary { op, .. } => typed(result_type(op)),
            Expr::Attribute { .. } | Expr::Index { .. } => {
                let has_splat = node.descendants().any(|part| part.kind() == Kind::SplatElement);
                let root = node.traversal_root();
                let is_plain = matches!(root.kind(), Kind::Variable | Kind::Call) || self.value(root).is_ok();
                (is_plain && !has_splat).then(Value::null)
            }
            Expr::Splat { source, .. } => self.stand_in(source).is_null().then(Value::null),
            Expr::For(parts) => self.stand_in(parts.collection).is_null().then(Value::null),
            Expr::Conditional { .. } => None,
            Expr::Other => match node.kind() {
                Kind::Template | Kind::Heredoc => typed(Type::String),
                Kind::Tuple => Some(Value::tuple(node.children().map(|item| self.stand_in(item)))),
                Kind::Object => {
                    let entry =
                        |entry: Node<'a>| Some((entry.key()?.into_owned(), self.stand_in(entry.value())));
                    node.children().map(entry).collect::<Option<Vec<_>>>().map(Value::object)
                }
                _ => None,
            },
        }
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
            Some(_) if is_left && matches!(self.stand_in(right).data, Data::Null(Type::Any | Type::Bool)) => {
                Ok(operand)
            }
            _ => {
                let cause = operand.cause().cloned();
                let cause = cause.unwrap_or_else(|| Cause::Unsupported("an operand that fails".to_owned()));
                Ok(Value::unknown_of(cause, Type::Bool).marked(&operand.marks))
            }
        }
    }
}

/// The chosen branch, in the type that it shares with the other.
fn convert_beside(chosen: &Value, other: &Value) -> Computed {
    if is_bare_null(chosen) {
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
    let ty =
        unify(&[own.clone(), other.ty()]).ok_or_else(|| invalid("the branches have no type in common"))?;
    if ty == own {
        return Ok(chosen.clone());
    }
    // Terraform converts in two steps here, which a bare null can tell from one.
    convert(chosen, &ty)
        .map_err(|mismatch| if ty.has_any() { unsupported("these branches") } else { mismatch.into() })
}
