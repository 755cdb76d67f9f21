//! Arithmetic that agrees with Terraform's binary floats.
//!
//! A decimal here stands for the 512-bit float nearest to it, which Terraform prints as that decimal.
//! Functions such as `length` and `pow` give floats of only 64 or 53 bits, so a result is known only if
//! it is the same at every precision that its operands may have.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, One, Signed, ToPrimitive, Zero};

use super::value::{Computed, Stop, invalid, unsupported};
use crate::syntax::BinaryOp;

const PRECISION: u64 = 512;
/// Well within the 154 digits that 512 bits tell apart.
const MAX_DIGITS: u64 = 100;
const MAX_SCALE: u64 = 50;

/// What is known of the precision of two operands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Precision {
    /// One is a literal, so the result has 512 bits.
    Full,
    Uncertain,
}

fn inexact() -> Stop {
    unsupported("a number that has no short exact form")
}

pub(super) fn parse(text: &str) -> Computed<BigDecimal> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) = unsigned
        .split_once(['e', 'E', 'p', 'P'])
        .unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let are_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let power = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    if matches!(unsigned, "Inf" | "inf") {
        return Err(inexact());
    }
    if whole.len() + fraction.len() == 0
        || power.is_empty()
        || ![whole, fraction, power].into_iter().all(are_digits)
    {
        return Err(invalid("a number is required"));
    }
    if text.len() > 200 || unsigned.contains(['p', 'P']) {
        return Err(inexact());
    }
    let exponent: i16 = exponent.parse().map_err(|_| inexact())?;
    let digits: BigInt = [whole, fraction].concat().parse().map_err(|_| inexact())?;
    let number = checked(BigDecimal::new(
        digits,
        fraction.len() as i64 - i64::from(exponent),
    ))?;
    if text.starts_with('-') {
        negate(&number)
    } else {
        Ok(number)
    }
}

/// The number, if it is short enough for Terraform to print it the same way.
pub(super) fn checked(number: BigDecimal) -> Computed<BigDecimal> {
    let fits = number.digits() <= MAX_DIGITS
        && number.fractional_digit_count().unsigned_abs() <= MAX_SCALE;
    if fits { Ok(number) } else { Err(inexact()) }
}

pub(super) fn negate(number: &BigDecimal) -> Computed<BigDecimal> {
    if number.is_zero() {
        Err(unsupported("negative zero"))
    } else {
        Ok(-number)
    }
}

/// Whether a binary float holds the number without rounding.
pub(super) fn is_binary(number: &BigDecimal) -> bool {
    let (digits, scale) = number.as_bigint_and_scale();
    scale <= 0 || (digits.as_ref() % BigInt::from(5).pow(scale as u32)).is_zero()
}

/// Whether even a 53-bit float holds the number exactly, and prints it in full.
pub(super) fn is_small_binary(number: &BigDecimal) -> bool {
    if number.is_integer() {
        return number
            .to_i64()
            .is_some_and(|whole| whole.unsigned_abs() <= 1 << 53);
    }
    is_binary(number) && number.normalized().digits() <= 15
}

/// `op` is one of the five arithmetic operators.
pub(super) fn calculate(
    op: BinaryOp,
    a: &BigDecimal,
    b: &BigDecimal,
    precision: Precision,
) -> Computed<BigDecimal> {
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => quotient(a, b)?,
        _ if b.is_zero() => return Ok(a.clone()),
        _ if [a, b]
            .into_iter()
            .all(|n| n.is_integer() && is_small_binary(n)) =>
        {
            return Ok(a % b);
        }
        _ => return Err(inexact()),
    };
    if result.is_zero()
        && matches!(op, BinaryOp::Multiply | BinaryOp::Divide)
        && (a.is_negative() || b.is_negative())
    {
        return negate(&result);
    }
    let are_binary = is_binary(a) && is_binary(b);
    if are_binary && is_small_binary(&result) {
        return checked(result);
    }
    // Only a 512-bit float stands for a decimal that is not binary.
    if are_binary && precision == Precision::Uncertain {
        return Err(inexact());
    }
    let result = checked(result.normalized())?;
    let computed = Ratio::of(a)
        .rounded()
        .apply(op, &Ratio::of(b).rounded())
        .rounded();
    if computed.equals(&Ratio::of(&result).rounded()) {
        Ok(result)
    } else {
        Err(inexact())
    }
}

fn quotient(a: &BigDecimal, b: &BigDecimal) -> Computed<BigDecimal> {
    if b.is_zero() {
        return Err(if a.is_zero() {
            invalid("zero cannot be divided by zero")
        } else {
            unsupported("infinity")
        });
    }
    let Ratio { above, below } = Ratio::of(a).apply(BinaryOp::Divide, &Ratio::of(b));
    let scaled = above * BigInt::from(10).pow(MAX_SCALE as u32);
    if !(&scaled % &below).is_zero() {
        return Err(inexact());
    }
    Ok(BigDecimal::new(scaled / below, MAX_SCALE as i64).normalized())
}

/// An exact fraction.
struct Ratio {
    above: BigInt,
    below: BigInt,
}

impl Ratio {
    fn of(number: &BigDecimal) -> Self {
        let (digits, scale) = number.as_bigint_and_exponent();
        let power = BigInt::from(10).pow(scale.unsigned_abs() as u32);
        if scale < 0 {
            Self {
                above: digits * power,
                below: BigInt::one(),
            }
        } else {
            Self {
                above: digits,
                below: power,
            }
        }
    }

    fn apply(&self, op: BinaryOp, other: &Self) -> Self {
        let (left, right) = (&self.above * &other.below, &other.above * &self.below);
        let below = &self.below * &other.below;
        match op {
            BinaryOp::Add => Self {
                above: left + right,
                below,
            },
            BinaryOp::Subtract => Self {
                above: left - right,
                below,
            },
            BinaryOp::Multiply => Self {
                above: &self.above * &other.above,
                below,
            },
            _ => Self {
                above: left,
                below: right,
            },
        }
    }

    fn equals(&self, other: &Self) -> bool {
        &self.above * &other.below == &other.above * &self.below
    }

    /// The nearest 512-bit float, with ties going to the even one.
    fn rounded(self) -> Self {
        if self.above.is_zero() {
            return self;
        }
        let shift = PRECISION + 2 + self.below.bits();
        let (scaled, below) = (self.above.abs() << shift, self.below.abs());
        let (whole, is_exact) = (&scaled / &below, (&scaled % &below).is_zero());
        let dropped = whole.bits() - PRECISION;
        let is_tie = is_exact && whole.trailing_zeros() == Some(dropped - 1);
        let rounds_up = whole.bit(dropped - 1) && (!is_tie || whole.bit(dropped));
        let mantissa = (whole >> dropped) + u8::from(rounds_up);
        Self {
            above: (mantissa << dropped) * self.above.signum() * self.below.signum(),
            below: BigInt::one() << shift,
        }
    }
}

/// Whether two estimates are so far apart that no rounding on the way could swap them.
pub(super) fn are_apart(a: f64, b: f64) -> bool {
    (a - b).abs() > 1e-11 * a.abs().max(b.abs())
}
