//! Facts about what code is worth.

use crate::eval::{self, Family, Marks, Type, Value};
use crate::model::{Symbol, block_name};
use crate::refactor::{Context, Fact, Term};
use crate::syntax::{Expr, Kind, Node, SourceFile};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "value",
        parameters: &["x"],
        answer: "The value that all deployments share. It cannot be written or printed.",
        ask: |cx, _, terms| Ok(value(cx, &terms[0]).map_or_else(Term::unknown, Term::Value)),
    },
    Fact {
        name: "has",
        parameters: &["x", "key"],
        answer: "Whether a block has that argument or nested block, or a map has that key.",
        ask: |cx, _, terms| {
            Ok(answer(
                terms[0]
                    .node()
                    .zip(terms[1].text())
                    .and_then(|(node, key)| has(cx, node, &key)),
            ))
        },
    },
    Fact {
        name: "has_type",
        parameters: &["x", "type"],
        answer: "Whether the value fits a type, such as `\"map(string)\"`, with no element converted. The bare words \
                 `\"list\"`, `\"tuple\"`, `\"set\"`, `\"map\"` and `\"object\"` ask for exactly that kind of collection.",
        ask: |cx, _, terms| {
            Ok(answer(
                terms[0]
                    .node()
                    .zip(terms[1].text())
                    .and_then(|(node, ty)| has_type(cx, node, &ty)),
            ))
        },
    },
    Fact {
        name: "proven",
        parameters: &["condition"],
        answer: "The condition, but false where it is unknown or rests on an assumption that the user has not made.",
        ask: |cx, _, terms| {
            Ok(Term::Value(match &terms[0] {
                Term::Value(value)
                    if value.as_bool() == Some(true) && cx.is_granted(&value.marks) =>
                {
                    value.clone()
                }
                _ => false.into(),
            }))
        },
    },
];

fn answer<'a>(known: Option<(bool, Marks)>) -> Term<'a> {
    known.map_or_else(Term::unknown, |(answer, marks)| {
        Term::Value(Value::from(answer).marked(&marks))
    })
}

fn value<'a>(cx: &Context<'a>, term: &Term<'a>) -> Option<Value> {
    match term {
        Term::Value(value) => Some(value.clone()),
        Term::Pieces(pieces) => pieces
            .iter()
            .map(|it| value(cx, &Term::Code(*it)))
            .collect::<Option<Vec<_>>>()
            .map(Value::tuple),
        Term::Code(node) if node.value().kind().is_expression() => {
            let (value, marks) = cx.agreed(node.value(), |value| {
                value.cause().is_none().then(|| value.clone())
            })?;
            Some(value.marked(&marks))
        }
        Term::Code(_) | Term::Written(_) => None,
    }
}

fn has<'a>(cx: &Context<'a>, holder: Node<'a>, key: &str) -> Option<(bool, Marks)> {
    if holder.kind() == Kind::Block {
        let own = [holder];
        let blocks =
            Symbol::declared_by(holder).map_or(&own[..], |symbol| cx.module.definitions(symbol));
        let is_set = blocks
            .iter()
            .flat_map(|block| block.items())
            .any(|item| block_name(item) == key);
        return Some((is_set, Marks::default()));
    }
    is_written_in(cx, holder.value(), key, 0)
        .map(|has| (has, Marks::default()))
        .or_else(|| {
            cx.agreed(holder.value(), |value| {
                match (value.entries(), value.ty()) {
                    (Some(entries), _) => Some(entries.contains_key(key)),
                    (None, Type::Object(fields)) => Some(fields.contains_key(key)),
                    _ => None,
                }
            })
        })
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

fn has_type<'a>(cx: &Context<'a>, code: Node<'a>, written: &str) -> Option<(bool, Marks)> {
    let families = [
        ("list", Family::List),
        ("tuple", Family::Tuple),
        ("set", Family::Set),
        ("map", Family::Map),
        ("object", Family::Object),
    ];
    if may_pick_null(cx, code.value(), 0) {
        return None;
    }
    if let Some(&(_, wanted)) = families.iter().find(|(word, _)| *word == written) {
        return cx.agreed(code.value(), |value| match value.family() {
            _ if value.is_null() => Some(false),
            Some(Family::Sequence) if wanted.is_sequence() => None,
            Some(Family::Mapping) if wanted.is_mapping() => None,
            family => Some(family? == wanted),
        });
    }
    let wanted = eval::parse_type(SourceFile::expression(written).root()).ok()?;
    cx.agreed(code.value(), |value| {
        if value.is_null() {
            Some(false)
        } else {
            fits(&value.ty(), &wanted)
        }
    })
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
    fn all(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
        let answers: Vec<_> = answers.collect();
        if answers.contains(&Some(false)) {
            Some(false)
        } else {
            answers.into_iter().try_fold(true, |_, it| it)
        }
    }
    match (ty, wanted) {
        (_, Type::Any) => Some(true),
        (Type::Any, _) => None,
        (Type::List(own), Type::List(element))
        | (Type::Set(own), Type::Set(element))
        | (Type::Map(own), Type::Map(element)) => fits(own, element),
        (Type::Tuple(own), Type::List(element)) => all(own.iter().map(|own| fits(own, element))),
        (Type::Object(own), Type::Map(element)) => {
            all(own.values().map(|own| fits(&own.ty, element)))
        }
        (Type::Tuple(own), Type::Tuple(parts)) if own.len() == parts.len() => {
            all(own.iter().zip(parts.iter()).map(|(a, b)| fits(a, b)))
        }
        (Type::Object(own), Type::Object(fields)) => all(fields.iter().map(|(name, field)| {
            own.get(name)
                .map_or(Some(field.optional), |own| fits(&own.ty, &field.ty))
        })),
        _ => Some(ty == wanted),
    }
}
