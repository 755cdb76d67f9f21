//! Tells what a YAML scalar stands for, by Terraform's own blend of YAML 1.1 and 1.2.

use std::sync::LazyLock;

use bigdecimal::BigDecimal;
use regex::Regex;
use yaml_rust2::parser::Tag;
use yaml_rust2::scanner::TScalarStyle;

use crate::eval::functions::fixed_pattern;
use crate::eval::functions::timestamp::Timestamp;
use crate::eval::value::{Computed, unsupported};
use crate::eval::{Value, number};

static DECIMAL: LazyLock<Regex> =
    LazyLock::new(|| fixed_pattern(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$"));
static PREFIXED: LazyLock<Regex> = LazyLock::new(|| fixed_pattern(r"^0(o[0-7]+|x[0-9a-fA-F]+)$"));
static NO_DECIMAL_FORM: LazyLock<Regex> = LazyLock::new(|| {
    fixed_pattern(r"^([-+]?\.(inf|Inf|INF|nan|NaN|NAN)|\.[0-9]+[pP][-+]?[0-9]+)$")
});
static DATE: LazyLock<Regex> =
    LazyLock::new(|| fixed_pattern(r"^([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})($|[Tt ] *[0-9]+:)"));

pub(super) fn resolve(text: &str, style: TScalarStyle, tag: Option<&Tag>) -> Computed {
    match tag {
        Some(tag) if tag.handle == "tag:yaml.org,2002:" && tag.suffix == "str" => Ok(text.into()),
        Some(_) => Err(unsupported("this YAML tag")),
        None if style == TScalarStyle::Plain => plain(text),
        None => Ok(text.into()),
    }
}

fn plain(text: &str) -> Computed {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Ok(Value::null()),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Ok(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Ok(false.into())
        }
        _ if DECIMAL.is_match(text) => Ok(number::parse(text)?.into()),
        _ if PREFIXED.is_match(text) => {
            let whole =
                u64::from_str_radix(&text[2..], if text.starts_with("0o") { 8 } else { 16 });
            Ok(BigDecimal::from(whole.map_err(|_| unsupported("this YAML number"))?).into())
        }
        _ if NO_DECIMAL_FORM.is_match(text) => Err(unsupported("this YAML number")),
        _ => {
            Ok(timestamp(text)?
                .map_or_else(|| text.into(), |time| time.to_string().as_str().into()))
        }
    }
}

fn timestamp(text: &str) -> Computed<Option<Timestamp>> {
    let Some(date) = DATE.captures(text) else {
        return Ok(None);
    };
    if !date[4].is_empty() {
        return Timestamp::parse(text)
            .map(Some)
            .map_err(|_| unsupported("this YAML timestamp"));
    }
    let [year, month, day] = [1, 2, 3].map(|group| date[group].parse().unwrap_or(0));
    Ok(Timestamp::midnight(year, month, day))
}
