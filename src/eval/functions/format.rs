//! `format` and `formatlist`.

use std::sync::LazyLock;

use bigdecimal::{BigDecimal, RoundingMode, Signed, Zero};
use regex::{Captures, Regex};
use unicode_segmentation::UnicodeSegmentation;

use super::Parameter::{Nullable, Text};
use super::arguments::{Arguments, list, string, text, unusable};
use super::json::to_json;
use super::{Function, Reads, Returns, fixed_pattern, function};
use crate::eval::number::is_binary;
use crate::eval::operators::required;
use crate::eval::unknown::Inputs;
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Budget, Data, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("format", &[Text], Returns::String, |call| {
        format(call.text(0)?, &call.values[1..], call.budget())
    })
    .rest(Nullable),
    function("formatlist", &[Text], Returns::Strings, formatlist)
        .rest(Nullable)
        .reads(Reads::Structure),
];

static VERB: LazyLock<Regex> = LazyLock::new(|| {
    fixed_pattern(r"^%([-+#0 ]*)([1-9][0-9]*)?(?:\.([0-9]*))?(?:\[([1-9][0-9]*)\])?([a-zA-Z])")
});

/// Further out, a decimal's digits may not be those of the float that it stands for.
const MAX_DECIMALS: usize = 40;

/// One `%` sequence.
struct Verb<'t> {
    flags: &'t str,
    width: usize,
    precision: Option<usize>,
    /// From 1.
    argument: Option<usize>,
    letter: &'t str,
}

fn format(template: &str, arguments: &[Value], budget: &Budget) -> Computed {
    let mut output = String::new();
    let (mut rest, mut previous, mut highest) = (template, 0, 0);
    while let Some(start) = rest.find('%') {
        budget.append(&mut output, &rest[..start])?;
        rest = &rest[start..];
        if let Some(after) = rest.strip_prefix("%%") {
            output.push('%');
            rest = after;
            continue;
        }
        let parts = VERB
            .captures(rest)
            .ok_or_else(|| invalid("the format has a malformed verb"))?;
        let verb = Verb::read(&parts)?;
        previous = verb.argument.unwrap_or(previous + 1);
        highest = highest.max(previous);
        let argument = arguments
            .get(previous - 1)
            .ok_or_else(|| invalid("there are too few arguments"))?;
        budget.weigh([argument])?;
        budget.append(&mut output, &verb.apply(argument)?)?;
        rest = &rest[parts[0].len()..];
    }
    if highest < arguments.len() {
        return Err(invalid("there are too many arguments"));
    }
    budget.append(&mut output, rest)?;
    string(output)
}

fn formatlist(call: &Arguments<'_, '_>) -> Computed {
    let (template, arguments) = (call.text(0)?, &call.values[1..]);
    let may_be_list = |value: &&Value| {
        value.instance().is_none()
            && !value
                .family()
                .is_some_and(|f| f.is_primitive() || f.is_mapping())
    };
    if let Some(unknown) = arguments
        .iter()
        .filter(may_be_list)
        .find_map(Value::as_unknown)
    {
        return Err(unknown.cause.clone().into());
    }
    let mut lengths = arguments
        .iter()
        .filter_map(Value::items)
        .map(<[Value]>::len);
    let count = lengths.next().unwrap_or(1);
    if lengths.any(|length| length != count) {
        return Err(invalid("the lists differ in length"));
    }
    let line = |index: usize| {
        call.budget().spend(arguments.len())?;
        let row: Vec<Value> = arguments
            .iter()
            .map(|value| value.items().map_or(value, |items| &items[index]).clone())
            .collect();
        call.budget().weigh(&row)?;
        Inputs::of(&row)
            .blocked(Type::String)
            .map_or_else(|| format(template, &row, call.budget()), Ok)
    };
    let lines = (0..count).map(line).collect::<Computed<Vec<_>>>()?;
    Ok(list(Type::String, lines).marked(&Inputs::of(arguments).marks))
}

impl<'t> Verb<'t> {
    fn read(parts: &Captures<'t>) -> Computed<Self> {
        let part = |group| parts.get(group).map(|found| found.as_str());
        let count = |group| {
            let parse = |digits: &str| {
                if digits.is_empty() {
                    Ok(0)
                } else {
                    digits.parse::<u16>()
                }
            };
            let count = part(group)
                .map(parse)
                .transpose()
                .map_err(|_| unsupported("a verb this wide"))?;
            Computed::Ok(count.map(usize::from))
        };
        Ok(Self {
            flags: part(1).unwrap_or_default(),
            width: count(2)?.unwrap_or(0),
            precision: count(3)?,
            argument: count(4)?,
            letter: part(5).unwrap_or_default(),
        })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, value: &Value) -> Computed<String> {
        match self.letter {
            "v" => Ok(self.pad(match &value.data {
                Data::String(text) if !self.has('#') => text.to_string(),
                Data::Number(number) if !self.has('#') => shortest(number),
                _ => to_json(value)?,
            })),
            "t" => to_json(&required(value, &Type::Bool)?),
            "s" | "q" => self.text(text(&required(value, &Type::String)?)?),
            "b" | "d" | "o" | "x" | "X" => self.integer(&number(value)?),
            "e" | "E" | "f" | "g" | "G" => self.fraction(&number(value)?),
            _ => Err(invalid("the format has a verb that does not exist")),
        }
    }

    fn text(&self, text: &str) -> Computed<String> {
        let limit = self
            .precision
            .filter(|precision| *precision > 0)
            .unwrap_or(usize::MAX);
        let kept: String = text.graphemes(true).take(limit).collect();
        Ok(self.pad(if self.letter == "q" {
            to_json(&kept.as_str().into())?
        } else {
            kept
        }))
    }

    fn pad(&self, text: String) -> String {
        if self.width == 0 {
            return text;
        }
        let missing = self.width.saturating_sub(text.graphemes(true).count());
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        if self.has('-') {
            text + &padding
        } else {
            padding + &text
        }
    }

    fn integer(&self, number: &BigDecimal) -> Computed<String> {
        if !number.is_integer() {
            return Err(invalid("a whole number is required"));
        }
        if number.is_zero() && self.precision == Some(0) {
            return Ok(String::new());
        }
        let (radix, prefix) = match self.letter {
            "b" => (2, "0b"),
            "o" => (8, "0"),
            "x" => (16, "0x"),
            "X" => (16, "0X"),
            _ => (10, ""),
        };
        let digits = number
            .abs()
            .with_scale(0)
            .into_bigint_and_scale()
            .0
            .to_str_radix(radix);
        let digits = if self.letter == "X" {
            digits.to_uppercase()
        } else {
            digits
        };
        let digits = format!("{digits:0>0$}", self.precision.unwrap_or(0));
        let lead = [self.sign(number), if self.has('#') { prefix } else { "" }].concat();
        Ok(if self.has('0') && self.precision.is_none() {
            self.fill_zeros(&lead, &digits)
        } else {
            self.fill_spaces(&lead, &digits)
        })
    }

    fn fraction(&self, number: &BigDecimal) -> Computed<String> {
        let (size, decimals) = (number.abs(), self.precision.unwrap_or(6));
        // Which of these two flags wins depends on the version of Go.
        if decimals > MAX_DECIMALS
            || (self.has('-') && self.has('0'))
            || (self.has('+') && self.has(' '))
        {
            return Err(unsupported("this verb of format"));
        }
        let digits = match self.letter {
            "f" => round(&size, decimals as i64)?.to_plain_string(),
            "e" | "E" => scientific(
                &round(&size, decimals as i64 - size.order_of_magnitude())?,
                decimals,
            ),
            _ if self.precision.is_none() => shortest(&size),
            _ => return Err(unsupported("this verb of format")),
        };
        let digits = if matches!(self.letter, "E" | "G") {
            digits.to_uppercase()
        } else {
            digits
        };
        let sign = self.sign(number);
        Ok(if self.has('0') {
            self.fill_zeros(sign, &digits)
        } else {
            self.fill_spaces(sign, &digits)
        })
    }

    fn sign(&self, number: &BigDecimal) -> &'static str {
        match number.is_negative() {
            true => "-",
            false if self.has('+') => "+",
            false if self.has(' ') => " ",
            false => "",
        }
    }

    fn fill_zeros(&self, lead: &str, digits: &str) -> String {
        if self.has('-') {
            return self.fill_spaces(lead, digits);
        }
        format!("{lead}{digits:0>0$}", self.width.saturating_sub(lead.len()))
    }

    fn fill_spaces(&self, lead: &str, digits: &str) -> String {
        let (text, width) = ([lead, digits].concat(), self.width);
        if self.has('-') {
            format!("{text:<width$}")
        } else {
            format!("{text:>width$}")
        }
    }
}

fn number(value: &Value) -> Computed<BigDecimal> {
    let value = required(value, &Type::Number)?;
    value
        .as_number()
        .cloned()
        .ok_or_else(|| unusable(&value, "a number"))
}

/// A decimal such as 0.15 is no tie to Terraform, whose float lies a little to one side of it.
fn round(number: &BigDecimal, decimals: i64) -> Computed<BigDecimal> {
    let rounded = |mode| number.with_scale_round(decimals, mode);
    if !is_binary(number) && rounded(RoundingMode::HalfUp) != rounded(RoundingMode::HalfDown) {
        return Err(unsupported("the rounding of this number"));
    }
    Ok(rounded(RoundingMode::HalfEven))
}

fn shortest(number: &BigDecimal) -> String {
    let number = number.normalized();
    if number.is_zero() || (-4..6).contains(&number.order_of_magnitude()) {
        return number.to_plain_string();
    }
    scientific(&number, number.digits() as usize - 1)
}

/// The number must have no more significant digits than fit.
fn scientific(number: &BigDecimal, decimals: usize) -> String {
    let exponent = number.order_of_magnitude();
    let (digits, scale) = number.as_bigint_and_exponent();
    let mantissa = BigDecimal::new(digits, scale + exponent).with_scale(decimals as i64);
    format!("{}e{exponent:+03}", mantissa.to_plain_string())
}
