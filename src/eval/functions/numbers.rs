//! Functions on numbers.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};

use super::Parameter::{Number, Present};
use super::arguments::{Arguments, unusable};
use super::{Function, Returns, function};
use crate::eval::number::{self, Precision};
use crate::eval::operators::required;
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Type, Value};
use crate::syntax::BinaryOp;

pub(super) const FUNCTIONS: &[Function] = &[
    function("abs", &[Number], Returns::Number, |call| {
        Ok(call.number(0)?.abs().into())
    }),
    function("ceil", &[Number], Returns::Number, |call| {
        round(call, RoundingMode::Ceiling)
    }),
    function("floor", &[Number], Returns::Number, |call| {
        round(call, RoundingMode::Floor)
    }),
    function("log", &[Number, Number], Returns::Number, log),
    function("max", &[Number], Returns::Number, |call| {
        Ok(extreme(numbers(call).max()))
    })
    .rest(Number),
    function("min", &[Number], Returns::Number, |call| {
        Ok(extreme(numbers(call).min()))
    })
    .rest(Number),
    function("parseint", &[Present, Number], Returns::Number, parseint),
    function("pow", &[Number, Number], Returns::Number, pow),
    function("signum", &[Number], Returns::Number, |call| {
        Ok(BigDecimal::from(call.integer(0)?.signum()).into())
    }),
    function("sum", &[Present], Returns::Number, sum),
];

fn numbers<'c>(call: &Arguments<'c, '_>) -> impl Iterator<Item = &'c BigDecimal> {
    call.values.iter().filter_map(Value::as_number)
}

fn extreme(number: Option<&BigDecimal>) -> Value {
    number.cloned().unwrap_or_default().into()
}

fn round(call: &Arguments<'_, '_>, mode: RoundingMode) -> Computed {
    Ok(call.number(0)?.with_scale_round(0, mode).into())
}

/// Terraform divides two rounded logarithms, which gives exact results only for small powers of two.
fn log(call: &Arguments<'_, '_>) -> Computed {
    match (call.values[0].as_index(), call.values[1].as_index()) {
        (Some(1), Some(2..)) => Ok(0_usize.into()),
        (Some(number @ ..=0x1000_0000), Some(2)) if number.is_power_of_two() => {
            Ok((number.ilog2() as usize).into())
        }
        _ => Err(unsupported("this logarithm")),
    }
}

fn pow(call: &Arguments<'_, '_>) -> Computed {
    let base = Some(call.number(0)?)
        .filter(|base| base.is_integer())
        .and_then(ToPrimitive::to_i64);
    let exponent = call.values[1]
        .as_index()
        .and_then(|exponent| u32::try_from(exponent).ok());
    let power = base
        .zip(exponent)
        .and_then(|(base, exponent)| base.checked_pow(exponent))
        .map(BigDecimal::from);
    power
        .filter(number::is_small_binary)
        .map(Value::from)
        .ok_or_else(|| unsupported("this power"))
}

fn parseint(call: &Arguments<'_, '_>) -> Computed {
    let (text, base) = (call.text(0)?, call.integer(1)?);
    if !(2..=62).contains(&base) {
        return Err(invalid("the base must be from 2 to 62"));
    }
    if base > 36 || text.len() > 200 {
        return Err(unsupported("this use of parseint"));
    }
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let parsed = BigInt::parse_bytes(text.as_bytes(), base as u32)
        .filter(|_| digits.chars().all(|digit| digit.is_digit(base as u32)));
    Ok(number::checked(
        parsed
            .ok_or_else(|| invalid("the string is not a whole number"))?
            .into(),
    )?
    .into())
}

fn sum(call: &Arguments<'_, '_>) -> Computed {
    let mut total = None;
    for item in call.items(0)? {
        let item = required(item, &Type::Number)?;
        let term = item
            .as_number()
            .ok_or_else(|| unusable(&item, "a number"))?;
        total = Some(match total {
            Some(total) => number::calculate(BinaryOp::Add, &total, term, Precision::Uncertain)?,
            None => term.clone(),
        });
    }
    total
        .map(Value::from)
        .ok_or_else(|| invalid("the list is empty"))
}
