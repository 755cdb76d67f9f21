//! Facts about what code is worth.

use crate::analysis::Context;
use crate::eval::{self, Family, Type, Value};
use crate::model::{Symbol, block_name};
use crate::refactor::{Fact, Question, Term};
use crate::syntax::{Expr, Kind, Node, SourceFile};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "value",
        parameters: &["x"],
        answer: "The value that all deployments share. It cannot be written or printed.",
        ask: |question| shared_value(question.cx, &question.arguments[0]),
    },
    Fact {
        name: "has",
        parameters: &["x", "key"],
        answer: "Whether a block has that argument or nested block, or a map has that key.",
        ask: has,
    },
    Fact {
        name: "has_type",
        parameters: &["x", "type"],
        answer: "Whether the value fits a type, such as `\"map(string)\"`, with no element converted. The bare words \
                 `\"list\"`, `\"tuple\"`, `\"set\"`, `\"map\"` and `\"object\"` ask for exactly that kind of collection.",
        ask: has_type,
    },
    Fact {
        name: "proven",
        parameters: &["condition"],
        answer: "The condition, but false where it is unknown or rests on an assumption that the user has not made.",
        ask: proven,
    },
];

fn proven<'a>(question: &mut Question<'_, 'a>) -> Option<Term<'a>> {
    match &question.arguments[0] {
        Term::Value(value)
            if value.as_bool() == Some(true) && question.cx.is_granted(&value.marks) =>
        {
            Some(value.clone().into())
        }
        _ => Some(false.into()),
    }
}

fn shared_value<'a>(cx: &Context<'a>, term: &Term<'a>) -> Option<Term<'a>> {
    match term {
        Term::Value(_) => Some(term.clone()),
        Term::Pieces(pieces) => {
            let mut items = Vec::new();
            for &piece in pieces {
                let Term::Value(item) = shared_value(cx, &Term::Code(piece))? else {
                    return None;
                };
                items.push(item);
            }
            Some(Value::tuple(items).into())
        }
        Term::Code(code) if code.value().kind().is_expression() => {
            cx.agreed(code.value(), known).map(Term::proven)
        }
        Term::Code(_) | Term::Written(_) => None,
    }
}

fn known(value: &Value) -> Option<Value> {
    value.cause().is_none().then(|| value.clone())
}

fn has<'a>(question: &mut Question<'_, 'a>) -> Option<Term<'a>> {
    let (cx, holder, key) = (question.cx, question.code(0)?, question.text(1)?);
    if holder.kind() == Kind::Block {
        let blocks = match Symbol::declared_by(holder) {
            Some(symbol) => cx.module.definitions(symbol),
            None => &[holder],
        };
        let mut items = blocks.iter().flat_map(|block| block.items());
        return Some(items.any(|item| block_name(item) == key).into());
    }
    if let Some(answer) = is_written_in(cx, holder.value(), &key, 0) {
        return Some(answer.into());
    }
    cx.agreed(holder.value(), |map| map.has_key(&key))
        .map(Term::proven)
}

/// What the code alone tells, which may be more than its value does: one argument of `merge` is enough.
fn is_written_in<'a>(cx: &Context<'a>, map: Node<'a>, key: &str, depth: usize) -> Option<bool> {
    let map = cx.module.follow_locals(map);
    match map.expr() {
        _ if map.kind() == Kind::Object && map.entry(key).is_some() => Some(true),
        _ if map.kind() == Kind::Object => map
            .children()
            .all(|entry| entry.key().is_some())
            .then_some(false),
        Expr::Call {
            name: "merge",
            mut arguments,
            expands_last: false,
        } if depth < 8 => arguments
            .any(|part| is_written_in(cx, part, key, depth + 1) == Some(true))
            .then_some(true),
        _ => None,
    }
}

fn has_type<'a>(question: &mut Question<'_, 'a>) -> Option<Term<'a>> {
    let (cx, code, written) = (question.cx, question.code(0)?.value(), question.text(1)?);
    if may_pick_null(cx, code, 0) {
        return None;
    }
    if let Some(wanted) = family_named(&written) {
        return cx
            .agreed(code, |value| is_of_family(value, wanted))
            .map(Term::proven);
    }
    let wanted = eval::parse_type(SourceFile::expression(written).root()).ok()?;
    cx.agreed(code, |value| is_of_type(value, &wanted))
        .map(Term::proven)
}

fn family_named(word: &str) -> Option<Family> {
    match word {
        "list" => Some(Family::List),
        "tuple" => Some(Family::Tuple),
        "set" => Some(Family::Set),
        "map" => Some(Family::Map),
        "object" => Some(Family::Object),
        _ => None,
    }
}

fn is_of_family(value: &Value, wanted: Family) -> Option<bool> {
    if value.is_null() {
        return Some(false);
    }
    match value.family()? {
        Family::Sequence if wanted.is_sequence() => None,
        Family::Mapping if wanted.is_mapping() => None,
        family => Some(family == wanted),
    }
}

fn is_of_type(value: &Value, wanted: &Type) -> Option<bool> {
    if value.is_null() {
        Some(false)
    } else {
        fits(&value.ty(), wanted)
    }
}

/// A conditional has the type of its other branch, even where it picks null.
fn may_pick_null<'a>(cx: &Context<'a>, code: Node<'a>, depth: usize) -> bool {
    let code = cx.module.follow_locals(code);
    match code.expr() {
        Expr::Conditional { yes, no, .. } => {
            depth >= 8
                || [yes, no]
                    .into_iter()
                    .any(|branch| may_pick_null(cx, branch, depth + 1))
        }
        _ => depth > 0 && code.kind() == Kind::Null,
    }
}

/// `None` where too little of the type is known.
fn fits(ty: &Type, wanted: &Type) -> Option<bool> {
    let mut answers = Vec::new();
    match (ty, wanted) {
        (_, Type::Any) => return Some(true),
        (Type::Any, _) => return None,
        (Type::List(own), Type::List(element))
        | (Type::Set(own), Type::Set(element))
        | (Type::Map(own), Type::Map(element)) => return fits(own, element),
        (Type::Tuple(own), Type::List(element)) => {
            for own in own.iter() {
                answers.push(fits(own, element));
            }
        }
        (Type::Object(own), Type::Map(element)) => {
            for own in own.values() {
                answers.push(fits(&own.ty, element));
            }
        }
        (Type::Tuple(own), Type::Tuple(parts)) if own.len() == parts.len() => {
            for (own, part) in own.iter().zip(parts.iter()) {
                answers.push(fits(own, part));
            }
        }
        (Type::Object(own), Type::Object(fields)) => {
            for (name, field) in fields.iter() {
                answers.push(match own.get(name) {
                    Some(own) => fits(&own.ty, &field.ty),
                    None => Some(field.optional),
                });
            }
        }
        _ => return Some(ty == wanted),
    }
    if answers.contains(&Some(false)) {
        Some(false)
    } else if answers.contains(&None) {
        None
    } else {
        Some(true)
    }
}
