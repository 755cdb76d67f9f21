//! Functions on timestamps.

use std::sync::LazyLock;

use bigdecimal::BigDecimal;
use regex::Regex;

use super::Parameter::Text;
use super::arguments::{Arguments, string};
use super::timestamp::{NANOSECONDS, Timestamp};
use super::{Function, Returns, fixed_pattern, function};
use crate::eval::value::{Computed, invalid, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    function("formatdate", &[Text, Text], Returns::String, formatdate),
    function("timeadd", &[Text, Text], Returns::String, timeadd),
    function("timecmp", &[Text, Text], Returns::Number, timecmp),
];

const MONTHS: &str =
    "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";

static DURATION_TERM: LazyLock<Regex> =
    LazyLock::new(|| fixed_pattern(r"^([0-9]*)(?:\.([0-9]*))?([^0-9.]+)"));

fn timecmp(call: &Arguments<'_, '_>) -> Computed {
    let (a, b) = (
        Timestamp::parse(call.text(0)?)?,
        Timestamp::parse(call.text(1)?)?,
    );
    Ok(BigDecimal::from(a.instant().cmp(&b.instant()) as i8).into())
}

fn timeadd(call: &Arguments<'_, '_>) -> Computed {
    let later = Timestamp::parse(call.text(0)?)?.plus(duration(call.text(1)?)?);
    string(
        later
            .ok_or_else(|| unsupported("a date this far away"))?
            .to_string(),
    )
}

/// In nanoseconds.
fn duration(text: &str) -> Computed<i128> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Ok(0);
    }
    let mut total = 0;
    loop {
        let term = DURATION_TERM
            .captures(rest)
            .ok_or_else(|| invalid("the string is not a duration"))?;
        total += duration_term(
            &term[1],
            term.get(2).map_or("", |digits| digits.as_str()),
            &term[3],
        )?;
        if total > i128::from(i64::MAX) {
            return Err(unsupported("a duration this long"));
        }
        rest = &rest[term[0].len()..];
        if rest.is_empty() {
            return Ok(if text.starts_with('-') { -total } else { total });
        }
    }
}

fn duration_term(whole: &str, fraction: &str, unit: &str) -> Computed<i128> {
    let unit = match unit {
        _ if whole.is_empty() && fraction.is_empty() => {
            return Err(invalid("the string is not a duration"));
        }
        "ns" => 1,
        "us" | "\u{B5}s" | "\u{3BC}s" => 1_000,
        "ms" => 1_000_000,
        "s" => NANOSECONDS,
        "m" => 60 * NANOSECONDS,
        "h" => 3600 * NANOSECONDS,
        _ => return Err(invalid("the duration has a unit that does not exist")),
    };
    let scale = 10_i128
        .checked_pow(fraction.len() as u32)
        .filter(|scale| unit % scale == 0);
    let digits = [whole, fraction].concat().parse::<i64>().ok();
    let (digits, scale) = digits
        .zip(scale)
        .ok_or_else(|| unsupported("a duration with so many digits"))?;
    Ok(i128::from(digits) * (unit / scale))
}

fn formatdate(call: &Arguments<'_, '_>) -> Computed {
    let (mut rest, time) = (call.text(0)?, Timestamp::parse(call.text(1)?)?);
    call.budget().spend(rest.len())?;
    let mut output = String::new();
    while let Some(first) = rest.chars().next() {
        if first == '\'' {
            rest = quoted(&rest[1..], &mut output)?;
        } else if first.is_ascii_alphabetic() {
            let after = rest.trim_start_matches(first);
            output.push_str(&field(&rest[..rest.len() - after.len()], &time)?);
            rest = after;
        } else {
            output.push(first);
            rest = &rest[first.len_utf8()..];
        }
    }
    string(output)
}

/// Copies the literal text that follows an opening quote, and returns what comes after it.
fn quoted<'t>(mut rest: &'t str, output: &mut String) -> Computed<&'t str> {
    if let Some(after) = rest.strip_prefix('\'') {
        output.push('\'');
        return Ok(after);
    }
    loop {
        let (piece, after) = rest
            .split_once('\'')
            .ok_or_else(|| unsupported("a quote that is not closed"))?;
        output.push_str(piece);
        let Some(after) = after.strip_prefix('\'') else {
            return Ok(after);
        };
        output.push('\'');
        rest = after;
    }
}

fn field(verb: &str, time: &Timestamp) -> Computed<String> {
    let padded = |number: i64| format!("{number:00$}", verb.len());
    let name = |names: &str, index: i64| {
        let name = names.split(' ').nth(index as usize).unwrap_or_default();
        name.chars()
            .take(if verb.len() == 3 { 3 } else { name.len() })
            .collect()
    };
    Ok(match verb {
        "YYYY" => padded(time.year),
        "YY" => padded(time.year % 100),
        "MMMM" | "MMM" => name(MONTHS, time.month - 1),
        "MM" | "M" => padded(time.month),
        "DD" | "D" => padded(time.day),
        "EEEE" | "EEE" => name(WEEKDAYS, time.weekday()),
        "hh" | "h" => padded(time.hour),
        "HH" | "H" => padded((time.hour + 11) % 12 + 1),
        "AA" => if time.hour < 12 { "AM" } else { "PM" }.to_owned(),
        "aa" => if time.hour < 12 { "am" } else { "pm" }.to_owned(),
        "mm" | "m" => padded(time.minute),
        "ss" | "s" => padded(time.second),
        "Z" if time.offset == 0 => "Z".to_owned(),
        "ZZZ" if time.offset == 0 => "UTC".to_owned(),
        "Z" | "ZZZZZ" => time.zone(":"),
        "ZZZ" | "ZZZZ" => time.zone(""),
        _ => return Err(invalid("the format has a verb that does not exist")),
    })
}
