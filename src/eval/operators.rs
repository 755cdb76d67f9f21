//! Unary and binary operators, on values.

use std::cmp::Ordering;

use super::convert::convert;
use super::number::{self, Precision};
use super::types::Type;
use super::unknown::Inputs;
use super::value::{Computed, Data, EvalResult, Invalid, Value, unsupported};
use crate::syntax::{BinaryOp, UnaryOp};

pub fn unary(op: UnaryOp, v: &Value) -> EvalResult {
    let operand = required(
        v,
        if op == UnaryOp::Not {
            &Type::Bool
        } else {
            &Type::Number
        },
    )?;
    let result = match &operand.data {
        Data::Bool(value) => (!value).into(),
        Data::Number(value) => match number::negate(value) {
            Ok(negated) => negated.into(),
            Err(stop) => stop.or_unknown(|cause| Value::unknown_of(cause, Type::Number))?,
        },
        Data::Unknown(unknown) => Value::unknown_of(unknown.cause.clone(), operand.ty()),
        _ => return Ok(operand),
    };
    Ok(result.marked(&operand.marks))
}

pub fn binary(op: BinaryOp, l: &Value, r: &Value) -> EvalResult {
    binary_at(op, l, r, Precision::Uncertain)
}

pub(super) fn binary_at(
    op: BinaryOp,
    left: &Value,
    right: &Value,
    precision: Precision,
) -> EvalResult {
    let inputs = Inputs::of([left, right]);
    let result = match op {
        BinaryOp::Equal | BinaryOp::NotEqual => {
            equals(left, right).map(|same| (same == (op == BinaryOp::Equal)).into())
        }
        BinaryOp::And | BinaryOp::Or => logic(op == BinaryOp::Or, left, right),
        _ => numeric(
            op,
            &required(left, &Type::Number)?,
            &required(right, &Type::Number)?,
            precision,
        ),
    };
    match result {
        Ok(value) => Ok(value.marked(&inputs.marks)),
        Err(stop) => stop.or_unknown(|cause| inputs.unknown(cause, result_type(op))),
    }
}

pub(super) fn result_type(op: BinaryOp) -> Type {
    use BinaryOp::{Add, Divide, Modulo, Multiply, Subtract};
    if matches!(op, Add | Subtract | Multiply | Divide | Modulo) {
        Type::Number
    } else {
        Type::Bool
    }
}

/// The value as a primitive type, where null will not do.
pub(super) fn required(value: &Value, ty: &Type) -> EvalResult {
    if value.is_null() {
        return Err(Invalid(format!("a {ty} is required, but null was found")));
    }
    Ok(convert(value, ty)?)
}

/// Stops at the hardest unknown in the values.
pub(super) fn all_known<'v>(values: impl IntoIterator<Item = &'v Value>) -> Computed<()> {
    values
        .into_iter()
        .filter_map(Value::cause)
        .max()
        .map_or(Ok(()), |cause| Err(cause.clone().into()))
}

pub(super) fn equals(left: &Value, right: &Value) -> Computed<bool> {
    let is_present = |value: &Value| {
        !value.is_null() && (value.as_unknown().is_none() || value.instance().is_some())
    };
    if (left.is_null() && is_present(right)) || (right.is_null() && is_present(left)) {
        return Ok(false);
    }
    all_known([left, right])?;
    Ok(left == right && (left.is_null() || left.ty() == right.ty()))
}

/// `decisive` is the operand that settles the result alone: true for `||`.
fn logic(decisive: bool, left: &Value, right: &Value) -> Computed {
    let (left, right) = (convert(left, &Type::Bool)?, convert(right, &Type::Bool)?);
    if left.as_bool() == Some(decisive) {
        return Ok(decisive.into());
    }
    if left.is_null() || right.is_null() {
        return Err(unsupported("null in a logical operation"));
    }
    if right.as_bool() == Some(decisive) {
        return Ok(decisive.into());
    }
    all_known([&left, &right])?;
    Ok((!decisive).into())
}

fn numeric(op: BinaryOp, left: &Value, right: &Value, precision: Precision) -> Computed {
    all_known([left, right])?;
    let (a, b) = left
        .as_number()
        .zip(right.as_number())
        .ok_or_else(|| unsupported("these operands"))?;
    match compare(op, a.cmp(b)) {
        Some(holds) => Ok(holds.into()),
        None => number::calculate(op, a, b, precision).map(Value::from),
    }
}

/// Whether a comparison holds for operands in this order. `None` for other operators.
pub(super) fn compare(op: BinaryOp, order: Ordering) -> Option<bool> {
    Some(match op {
        BinaryOp::Equal => order.is_eq(),
        BinaryOp::NotEqual => order.is_ne(),
        BinaryOp::Less => order.is_lt(),
        BinaryOp::LessOrEqual => order.is_le(),
        BinaryOp::Greater => order.is_gt(),
        BinaryOp::GreaterOrEqual => order.is_ge(),
        _ => return None,
    })
}
