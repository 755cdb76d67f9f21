//! Functions on strings, but for formatting and patterns.

use unicode_segmentation::UnicodeSegmentation;

use super::Parameter::{Number, Text, Texts};
use super::arguments::{Arguments, string, string_list};
use super::{Function, Returns, function};
use crate::eval::value::{Computed, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    function("chomp", &[Text], Returns::String, |call| {
        string(call.text(0)?.trim_end_matches(['\r', '\n']))
    }),
    function("endswith", &[Text, Text], Returns::Bool, |call| {
        Ok(call.text(0)?.ends_with(call.text(1)?).into())
    }),
    function("indent", &[Number, Text], Returns::String, indent),
    function("join", &[Text, Texts], Returns::String, join).rest(Texts),
    function("lower", &[Text], Returns::String, |call| {
        recase(call.text(0)?, char::to_lowercase)
    }),
    function("split", &[Text, Text], Returns::Strings, split),
    function("startswith", &[Text, Text], Returns::Bool, |call| {
        Ok(call.text(0)?.starts_with(call.text(1)?).into())
    }),
    function("strcontains", &[Text, Text], Returns::Bool, |call| {
        Ok(call.text(0)?.contains(call.text(1)?).into())
    }),
    function("strrev", &[Text], Returns::String, |call| {
        string(call.text(0)?.graphemes(true).rev().collect::<String>())
    }),
    function("substr", &[Text, Number, Number], Returns::String, substr),
    function("title", &[Text], Returns::String, title),
    function("trim", &[Text, Text], Returns::String, trim),
    function("trimprefix", &[Text, Text], Returns::String, trimprefix),
    function("trimspace", &[Text], Returns::String, |call| {
        string(call.text(0)?.trim())
    }),
    function("trimsuffix", &[Text, Text], Returns::String, trimsuffix),
    function("upper", &[Text], Returns::String, |call| {
        recase(call.text(0)?, char::to_uppercase)
    }),
];

fn indent(call: &Arguments<'_, '_>) -> Computed {
    let (width, text) = (call.count(0)?, call.text(1)?);
    call.budget()
        .reserve_text(width.saturating_mul(text.matches('\n').count() + 1))?;
    string(text.replace('\n', &format!("\n{}", " ".repeat(width))))
}

fn join(call: &Arguments<'_, '_>) -> Computed {
    let separator = call.text(0)?;
    let pieces = (1..call.values.len())
        .map(|at| call.texts(at))
        .collect::<Computed<Vec<_>>>()?
        .concat();
    call.budget()
        .reserve_text(separator.len().saturating_mul(pieces.len()))?;
    string(pieces.join(separator))
}

/// Terraform maps one character to one, by the Unicode tables that it was built with.
fn change_case<I: ExactSizeIterator<Item = char>>(
    character: char,
    change: fn(char) -> I,
) -> Computed<char> {
    let mut changed = change(character);
    match (changed.len(), changed.next()) {
        _ if character == 'ß' => Ok(character),
        (1, Some(only)) if only == character || character.max(only) < '\u{530}' => Ok(only),
        _ => Err(unsupported("the case of this letter")),
    }
}

fn recase<I: ExactSizeIterator<Item = char>>(text: &str, change: fn(char) -> I) -> Computed {
    string(
        text.chars()
            .map(|character| change_case(character, change))
            .collect::<Computed<String>>()?,
    )
}

fn title(call: &Arguments<'_, '_>) -> Computed {
    let mut titled = String::new();
    let mut starts_word = true;
    for character in call.text(0)?.chars() {
        if starts_word && ('\u{1C4}'..='\u{1F3}').contains(&character) {
            return Err(unsupported("the case of this letter"));
        }
        titled.push(if starts_word {
            change_case(character, char::to_uppercase)?
        } else {
            character
        });
        let is_symbol =
            character.is_ascii() && !character.is_ascii_alphanumeric() && character != '_';
        starts_word = is_symbol || character.is_whitespace();
    }
    string(titled)
}

fn split(call: &Arguments<'_, '_>) -> Computed {
    let (separator, text) = (call.text(0)?, call.text(1)?);
    call.budget()
        .reserve_items(text.matches(separator).count())?;
    Ok(if separator.is_empty() {
        string_list(text.split_inclusive(|_| true))
    } else {
        string_list(text.split(separator))
    })
}

fn substr(call: &Arguments<'_, '_>) -> Computed {
    let (text, offset, length) = (call.text(0)?, call.integer(1)?, call.integer(2)?);
    let start = match usize::try_from(offset) {
        Ok(start) => start,
        Err(_) => text
            .graphemes(true)
            .count()
            .saturating_sub(offset.unsigned_abs() as usize),
    };
    // After a negative offset Terraform reads a length of zero as the whole rest.
    let length = usize::try_from(length)
        .ok()
        .filter(|length| *length > 0 || offset >= 0);
    string(
        text.graphemes(true)
            .skip(start)
            .take(length.unwrap_or(usize::MAX))
            .collect::<String>(),
    )
}

fn trim(call: &Arguments<'_, '_>) -> Computed {
    let unwanted: std::collections::BTreeSet<char> = call.text(1)?.chars().collect();
    string(
        call.text(0)?
            .trim_matches(|character| unwanted.contains(&character)),
    )
}

fn trimprefix(call: &Arguments<'_, '_>) -> Computed {
    let text = call.text(0)?;
    string(text.strip_prefix(call.text(1)?).unwrap_or(text))
}

fn trimsuffix(call: &Arguments<'_, '_>) -> Computed {
    let text = call.text(0)?;
    string(text.strip_suffix(call.text(1)?).unwrap_or(text))
}
