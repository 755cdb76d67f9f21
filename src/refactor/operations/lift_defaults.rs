//! `lift_defaults`: moves the fallback that every reader gives an optional attribute into its type.

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::eval::{self, Type};
use crate::model::{Feature, Symbol, SymbolKind};
use crate::refactor::reads::{Hop, Reads};
use crate::refactor::{Operation, Request, Target};
use crate::syntax::{BinaryOp, Expr, Kind, Node, Span};

pub const OPERATION: Operation = Operation {
    name: "lift_defaults",
    target: Target::Block,
    required: &[],
    optional: &[],
    holes: &[],
    run,
};

const DEFAULTS: Feature = Feature::since("defaults in `optional`", [1, 3, 0], [1, 6, 0]);

/// An `optional(TYPE)` that has no default yet.
struct Optional<'a> {
    name: String,
    ty: Node<'a>,
    path: Vec<Hop>,
}

/// An expression that gives the attribute, or `default` if that is null.
struct Fallback<'a> {
    whole: Node<'a>,
    value: Node<'a>,
    default: Node<'a>,
}

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let variable = request.symbol()?;
    let is_plain =
        variable.kind == SymbolKind::Variable && cx.module.definitions(variable).len() == 1;
    let mut optionals = Vec::new();
    request
        .target
        .get("type")
        .filter(|_| is_plain)
        .into_iter()
        .for_each(|ty| collect(ty, &[], &mut optionals));
    // One attribute that cannot be lifted does not hold up the others. The next pass reports it.
    let mut obstacle = None;
    for optional in &optionals {
        if let Err(refusal) = lift(cx, draft, variable, optional) {
            obstacle.get_or_insert((optional.ty, refusal));
        }
    }
    match obstacle {
        _ if !draft.is_idle() => draft.requires(cx.module, &DEFAULTS),
        Some((ty, refusal)) => {
            draft.at = ty.parent().unwrap_or(ty).location();
            Err(refusal)
        }
        None => Ok(()),
    }
}

/// Sets are left out: a default could make two of their elements equal, or change their order.
fn collect<'a>(ty: Node<'a>, path: &[Hop], found: &mut Vec<Optional<'a>>) {
    let Some(inner) = ty.child(1).filter(|_| ty.kind() == Kind::Call) else {
        return;
    };
    match ty.name() {
        "list" => collect(inner, &[path, &[Hop::Item]].concat(), found),
        "map" => collect(inner, &[path, &[Hop::Entry]].concat(), found),
        "optional" => collect(inner, path, found),
        "object" => {
            for entry in inner.children() {
                let Some(name) = entry.key().map(String::from) else {
                    continue;
                };
                let path = [path, &[Hop::Field(name.clone())]].concat();
                collect(entry.value(), &path, found);
                found.extend(entry.value().call("optional").map(|[ty]| Optional {
                    name,
                    ty,
                    path,
                }));
            }
        }
        _ => {}
    }
}

fn lift<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    variable: Symbol<'a>,
    optional: &Optional<'a>,
) -> Result<(), Refusal> {
    let reads = Reads::of(cx, variable, &optional.path)?;
    let mut fallbacks: Vec<Fallback<'a>> = reads
        .of_field
        .iter()
        .filter_map(|it| fallback(it.node))
        .collect();
    fallbacks.retain(|it| is_literal(it.default));
    let Some(first) = fallbacks.first() else {
        return Ok(());
    };
    let refuse = |code, problem: &str, node, label| {
        let reason = format!("a default for `{}` {problem}", optional.name);
        Err(
            Refusal::new(code, reason, "move the default by hand if that is intended")
                .at(node, label),
        )
    };
    if let Some(escape) = reads.escapes.first() {
        return refuse(
            RefusalCode::ValueEscapes,
            "would show where the whole object is read",
            *escape,
            "read whole",
        );
    }
    let mut all = reads.of_field.iter().map(|read| read.node);
    if let Some(bare) = all.find(|read| !fallbacks.iter().any(|it| it.whole.encloses(*read))) {
        return refuse(
            RefusalCode::NotEquivalent,
            "would change a read that sees null today",
            bare,
            "may be null",
        );
    }
    if let Some(other) = fallbacks
        .iter()
        .find(|it| !it.default.same_code(first.default))
    {
        return refuse(
            RefusalCode::NotEquivalent,
            "cannot be both of its fallbacks",
            other.default,
            "another fallback",
        );
    }
    let ty = eval::parse_type(optional.ty).unwrap_or_default();
    if let Some(call) = fallbacks
        .iter()
        .find(|it| it.whole.kind() == Kind::Call && ty == Type::String)
    {
        let problem = "replaces only null, and coalesce() also replaces the empty string";
        return refuse(
            RefusalCode::NotEquivalent,
            problem,
            call.whole,
            "also replaces \"\"",
        );
    }
    if !keeps_type(&ty, first.default) {
        return refuse(
            RefusalCode::NotEquivalent,
            "could have another type than its fallback gives",
            first.default,
            "the fallback",
        );
    }
    let default = format!(", {}", first.default.bare().code());
    draft.splice_in(optional.ty, Span::at(optional.ty.span().end), &default);
    for Fallback { whole, value, .. } in fallbacks.iter().rev() {
        let place = Some(whole.dressed())
            .filter(|it| it.kind() == Kind::Parentheses)
            .unwrap_or(*whole);
        draft.replace(place, &draft.code(value.bare()));
    }
    draft.writes(cx.module, variable);
    Ok(())
}

/// The fallback whose null test, or `coalesce`, is applied to this read.
fn fallback(read: Node<'_>) -> Option<Fallback<'_>> {
    let consumer = read.consumer()?;
    if let Some([value, default]) = consumer.call("coalesce") {
        return (value == read.dressed()).then_some(Fallback {
            whole: consumer,
            value,
            default,
        });
    }
    let Expr::Binary { op, left, right } = consumer.expr() else {
        return None;
    };
    let whole = consumer
        .consumer()
        .filter(|_| left.kind() == Kind::Null || right.kind() == Kind::Null)?;
    let Expr::Conditional { condition, yes, no } = whole.expr() else {
        return None;
    };
    let (value, default) = match op {
        BinaryOp::NotEqual => (yes, no),
        BinaryOp::Equal => (no, yes),
        _ => return None,
    };
    (condition == consumer.dressed() && value.same_code(read)).then_some(Fallback {
        whole,
        value,
        default,
    })
}

/// A type's defaults can use no names and no functions.
fn is_literal(default: Node<'_>) -> bool {
    default.bare().kind() != Kind::Null
        && default
            .descendants()
            .all(|node| !matches!(node.kind(), Kind::Variable | Kind::Call | Kind::Heredoc))
}

/// Whether the fallback's result has the attribute's own type, and no nested default would apply to it.
fn keeps_type(ty: &Type, default: Node<'_>) -> bool {
    let plain = ty.without_optional();
    let result = eval::constant(default)
        .ok()
        .and_then(|value| eval::unify(&[plain.clone(), value.ty()]));
    let is_empty = ty.element().is_some() && default.bare().child(0).is_none();
    !ty.has_any() && (is_empty || *ty == plain) && result == Some(plain)
}
