//! Facts about what code is worth.

use crate::analysis::origins::WrittenKeys;
use crate::analysis::{Context, origins};
use crate::eval::{self, Family, Type, Value};
use crate::model::{Symbol, block_name};
use crate::refactor::{Fact, GuardValue, Question};
use crate::syntax::{Kind, SourceFile};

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

fn proven<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    match &question.arguments[0] {
        GuardValue::Value(value)
            if value.as_bool() == Some(true) && question.cx.is_granted(&value.marks) =>
        {
            Some(value.clone().into())
        }
        _ => Some(false.into()),
    }
}

fn shared_value<'a>(cx: &Context<'a>, term: &GuardValue<'a>) -> Option<GuardValue<'a>> {
    match term {
        GuardValue::Value(_) => Some(term.clone()),
        GuardValue::Pieces(pieces) => {
            let mut items = Vec::new();
            for &piece in pieces {
                let GuardValue::Value(item) = shared_value(cx, &GuardValue::Code(piece))? else {
                    return None;
                };
                items.push(item);
            }
            Some(Value::tuple(items).into())
        }
        GuardValue::Code(code) if code.value().kind().is_expression() => {
            cx.agreed(code.value(), known).map(GuardValue::proven)
        }
        GuardValue::Code(_) | GuardValue::Written(_) => None,
    }
}

fn known(value: &Value) -> Option<Value> {
    value.cause().is_none().then(|| value.clone())
}

fn has<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (cx, holder, key) = (question.cx, question.code(0)?, question.text(1)?);
    if holder.kind() == Kind::Block {
        let blocks = match Symbol::declared_by(holder) {
            Some(symbol) => cx.module.definitions(symbol),
            None => &[holder],
        };
        let mut items = blocks.iter().flat_map(|block| block.items());
        return Some(items.any(|item| block_name(item) == key).into());
    }
    if let Some(answer) = WrittenKeys::of(cx.project, cx.module, holder.value()).contains(&key) {
        return Some(answer.into());
    }
    cx.agreed(holder.value(), |map| map.has_key(&key))
        .map(GuardValue::proven)
}

fn has_type<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (cx, code, written) = (question.cx, question.code(0)?.value(), question.text(1)?);
    if origins::may_pick_null(cx, code) {
        return None;
    }
    if let Some(wanted) = family_named(&written) {
        return cx
            .agreed(code, |value| is_of_family(value, wanted))
            .map(GuardValue::proven);
    }
    let wanted = eval::parse_type(SourceFile::expression(written).root()).ok()?;
    cx.agreed(code, |value| is_of_type(value, &wanted))
        .map(GuardValue::proven)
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
    // A tuple that only a declared type tells of may be null.
    if wanted == Family::Tuple
        && value
            .as_unknown()
            .is_some_and(|unknown| matches!(unknown.ty, Type::Tuple(_)))
    {
        return None;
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
