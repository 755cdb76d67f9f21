//! `regex`, `regexall` and `replace`.

use std::cell::RefCell;
use std::rc::Rc;

use regex::Captures;
use rustc_hash::FxHashMap;

use super::Parameter::Text;
use super::arguments::{Arguments, list, string};
use super::re2::Pattern;
use super::{Function, Returns, function};
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Budget, Data, Family, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("regex", &[Text, Text], Returns::Anything, regex),
    function(
        "regexall",
        &[Text, Text],
        Returns::Shaped(|_| Family::List.into()),
        regexall,
    ),
    function("replace", &[Text, Text, Text], Returns::String, replace),
];

const MAX_COMPILED: usize = 64;

thread_local! {
    /// A loop uses one pattern many times, and compiling costs far more than matching.
    static COMPILED: RefCell<FxHashMap<String, Rc<Pattern>>> = RefCell::default();
}

/// Pays the same whether or not the pattern is at hand, so that no answer depends on earlier work.
fn prepare(source: &str, text: &str, budget: &Budget) -> Computed<Rc<Pattern>> {
    budget.spend((source.len() + 8).saturating_mul(1 + text.len() / 256))?;
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(pattern) = compiled.get(source) {
            return Ok(Rc::clone(pattern));
        }
        if compiled.len() == MAX_COMPILED {
            compiled.clear();
        }
        let pattern = Rc::new(Pattern::compile(source)?);
        compiled.insert(source.to_owned(), Rc::clone(&pattern));
        Ok(pattern)
    })
}

/// One match as a string, a tuple or an object, as the pattern's groups decide.
fn result(pattern: &Pattern, group: impl Fn(usize) -> Value) -> Computed {
    let names: Vec<String> = pattern.groups.iter().flatten().cloned().collect();
    match (pattern.groups.len(), names.len()) {
        (0, _) => Ok(group(0)),
        (count, 0) => Ok(Value::tuple((1..=count).map(group))),
        (count, named) if count == named => {
            Ok(Value::object(names.into_iter().zip((1..).map(group))))
        }
        _ => Err(invalid("the pattern mixes named and unnamed groups")),
    }
}

fn captured(found: &Captures<'_>, group: usize) -> Value {
    found.get(group).map_or_else(
        || Data::Null(Type::String).into(),
        |part| part.as_str().into(),
    )
}

fn regex(call: &Arguments<'_, '_>) -> Computed {
    let text = call.text(1)?;
    let pattern = prepare(call.text(0)?, text, call.budget())?;
    let found = pattern
        .regex
        .captures(text)
        .ok_or_else(|| invalid("the pattern does not match"))?;
    call.budget()
        .reserve_text(found[0].len().saturating_mul(pattern.groups.len()))?;
    result(&pattern, |group| captured(&found, group))
}

fn regexall(call: &Arguments<'_, '_>) -> Computed {
    let text = call.text(1)?;
    let pattern = prepare(call.text(0)?, text, call.budget())?;
    let element = result(&pattern, |_| "".into())?.ty();
    let results = pattern.regex.captures_iter(text).map(|found| {
        call.budget().reserve_items(1 + pattern.groups.len())?;
        call.budget()
            .reserve_text(found[0].len().saturating_mul(pattern.groups.len()))?;
        result(&pattern, |group| captured(&found, group))
    });
    Ok(list(element, results.collect::<Computed<Vec<_>>>()?))
}

fn replace(call: &Arguments<'_, '_>) -> Computed {
    let (text, wanted, replacement) = (call.text(0)?, call.text(1)?, call.text(2)?);
    let Some(source) = wanted
        .strip_prefix('/')
        .and_then(|rest| rest.strip_suffix('/'))
    else {
        call.budget().reserve_text(
            text.matches(wanted)
                .count()
                .saturating_mul(replacement.len()),
        )?;
        return string(text.replace(wanted, replacement));
    };
    let pattern = prepare(source, text, call.budget())?;
    let pieces = pieces(replacement, &pattern)?;
    let (mut output, mut copied) = (String::new(), 0);
    for found in pattern.regex.captures_iter(text) {
        let whole = found.get_match();
        call.budget()
            .append(&mut output, &text[copied..whole.start()])?;
        for piece in &pieces {
            let piece = match piece {
                Piece::Text(text) => text,
                Piece::Group(group) => found.get(*group).map_or("", |part| part.as_str()),
            };
            call.budget().append(&mut output, piece)?;
        }
        copied = whole.end();
    }
    string(output + &text[copied..])
}

enum Piece<'t> {
    Text(&'t str),
    Group(usize),
}

/// Reads `$1`, `${name}` and `$$` in a replacement. A group that does not exist stands for nothing.
fn pieces<'t>(mut rest: &'t str, pattern: &Pattern) -> Computed<Vec<Piece<'t>>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once('$') {
        pieces.push(Piece::Text(before));
        let braced = after.strip_prefix('{');
        let start = braced.unwrap_or(after);
        let end =
            start.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '_');
        if end.starts_with(|next: char| !next.is_ascii()) {
            return Err(unsupported("a group name that may go beyond ASCII"));
        }
        let name = &start[..start.len() - end.len()];
        match if braced.is_some() {
            end.strip_prefix('}')
        } else {
            Some(end)
        } {
            Some(end) if !name.is_empty() => {
                pieces.extend(group_named(name, pattern).map(Piece::Group));
                rest = end;
            }
            _ => {
                pieces.push(Piece::Text("$"));
                rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

fn group_named(name: &str, pattern: &Pattern) -> Option<usize> {
    let number = name
        .parse::<u16>()
        .ok()
        .filter(|number| number.to_string() == name)
        .map(usize::from);
    number.or_else(|| {
        Some(
            pattern
                .groups
                .iter()
                .position(|own| own.as_deref() == Some(name))?
                + 1,
        )
    })
}
