//! `lift_defaults`: moves the fallback that every reader gives an optional attribute into its type.

use crate::analysis::flow::{Step, types};
use crate::analysis::reads::Reads;
use crate::analysis::{Context, Sensitivity};
use crate::change::{Draft, Refusal, RefusalCode};
use crate::eval::{self, Family, Type, Value};
use crate::model::{Feature, Symbol, SymbolKind};
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{BinaryOp, Expr, Kind, Node, Span};

pub const OPERATION: Operation = Operation {
    name: "lift_defaults",
    doc: "Moves the fallback that every reader gives an optional attribute into its type.",
    target: Target::Block,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

const DEFAULTS: Feature = Feature::since("defaults in `optional`", [1, 3, 0], [1, 6, 0]);

/// An `optional(TYPE)` that has no default yet.
struct Optional<'a> {
    name: String,
    ty: Node<'a>,
    path: Vec<Step>,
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
    let Some(ty) = request.target.get("type") else {
        return Ok(());
    };
    if variable.kind != SymbolKind::Variable || cx.module.definitions(variable).len() > 1 {
        return Ok(());
    }
    // One attribute that cannot be lifted does not hold up the others. The next pass reports it.
    let mut obstacle = None;
    let mut fallbacks = Vec::new();
    for optional in optionals_in(ty) {
        match lift(cx, draft, variable, &optional) {
            Ok(own) => fallbacks.extend(own),
            Err(refusal) => _ = obstacle.get_or_insert((optional.ty, refusal)),
        }
    }
    // One fallback may lie inside another, and edits nest outwards.
    fallbacks.sort_by_key(|fallback| fallback.whole.text().len());
    for Fallback { whole, value, .. } in fallbacks {
        let place = if whole.with_wrappers().kind() == Kind::Parentheses {
            whole.with_wrappers()
        } else {
            whole
        };
        draft.replace(place, &draft.code(value.unwrapped()));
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

/// In the order in which they end, so that an attribute comes after those inside it.
fn optionals_in(ty: Node<'_>) -> Vec<Optional<'_>> {
    let mut found = Vec::new();
    for (path, attributes) in types::objects_in(ty) {
        for entry in attributes.children() {
            if let Some(name) = entry.key()
                && let Some([ty]) = entry.value().call("optional")
            {
                found.push(Optional {
                    name: name.into_owned(),
                    ty,
                    path: path.clone(),
                });
            }
        }
    }
    found.sort_by_key(|optional| optional.ty.span().end);
    found
}

/// Writes the default into the type, and gives the fallbacks that it makes needless.
fn lift<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    variable: Symbol<'a>,
    optional: &Optional<'a>,
) -> Result<Vec<Fallback<'a>>, Refusal> {
    let reads = Reads::of(cx, cx.module, variable, &optional.path, &optional.name)?;
    let mut fallbacks: Vec<Fallback<'a>> = reads
        .of_field
        .iter()
        .filter_map(|read| fallback(read.node))
        .collect();
    // In a test's `variables`, the name stands for the test's own value, which gets no default.
    fallbacks.retain(|fallback| {
        is_literal(fallback.default)
            && !fallback
                .value
                .ancestors()
                .any(|outer| outer.is_block("variables"))
    });
    let Some(first) = fallbacks.first() else {
        return Ok(fallbacks);
    };
    optional.check(&reads, &fallbacks)?;
    if cx.sensitivity(first.value) == Sensitivity::Sensitive {
        return Err(optional
            .refusal("would not be sensitive where the null that it replaces is")
            .at(first.value, "sensitive"));
    }
    check_given_maps(cx, variable, optional)?;
    let default = format!(", {}", first.default.unwrapped().code());
    draft.splice_in(optional.ty, Span::at(optional.ty.span().end), &default);
    draft.writes(cx.module, variable);
    Ok(fallbacks)
}

/// A default joins the elements of a map that is given for the object, and they then take one type.
fn check_given_maps<'a>(
    cx: &Context<'a>,
    variable: Symbol<'a>,
    optional: &Optional<'a>,
) -> Result<(), Refusal> {
    let has_any = cx.module.declared_type(variable).has_any();
    let may_convert = |object: &Value| match object.family() {
        // The engine fails where one of them is sensitive.
        Some(Family::Map) => has_any || object.all_marks().sensitive,
        None => has_any && !object.is_null(),
        Some(_) => false,
    };
    let givers = cx.project.given_values(cx.module, variable);
    for (giver, given) in if has_any {
        givers?
    } else {
        givers.unwrap_or_default()
    } {
        if objects_at(&cx.generic_value_in(giver, given), &optional.path)
            .iter()
            .any(may_convert)
        {
            return Err(optional
                .refusal("could convert the other elements of a map")
                .at(given, "may be a map"));
        }
    }
    Ok(())
}

/// The parts of a value at the end of a path.
fn objects_at(value: &Value, path: &[Step]) -> Vec<Value> {
    let parts: Vec<&Value> = match (path.first(), value.cause()) {
        (None, _) => return vec![value.clone()],
        (_, Some(cause)) if value.as_unknown().is_some() => {
            return vec![Value::unknown(cause.clone())];
        }
        (Some(Step::Attribute(name)), _) => {
            Vec::from_iter(value.entries().and_then(|entries| entries.get(name)))
        }
        (Some(Step::Element | Step::Entry), _) => value.parts().collect(),
    };
    parts
        .into_iter()
        .flat_map(|part| objects_at(part, &path[1..]))
        .collect()
}

impl<'a> Optional<'a> {
    /// Refuses unless every read has the same fallback, and a default would give just what that gives.
    fn check(&self, reads: &Reads<'a>, fallbacks: &[Fallback<'a>]) -> Result<(), Refusal> {
        let default = fallbacks[0].default;
        if let Some(escape) = reads.escapes.first() {
            let refusal = self
                .refusal("would show where the whole object is read")
                .at(escape.at, "read whole");
            return Err(Refusal {
                code: RefusalCode::ValueEscapes,
                ..refusal
            });
        }
        for read in &reads.of_field {
            let tested = fallback(read.node).map(|own| own.whole);
            if !fallbacks
                .iter()
                .any(|own| Some(own.whole) == tested || own.value.unwrapped() == read.node)
            {
                return Err(self
                    .refusal("would change a read that sees null today")
                    .at(read.node, "may be null"));
            }
        }
        if let Some(other) = fallbacks
            .iter()
            .find(|other| !other.default.same_code(default))
        {
            return Err(self
                .refusal("cannot be both of its fallbacks")
                .at(other.default, "another fallback"));
        }
        let ty = eval::parse_type(self.ty).unwrap_or_default();
        if ty == Type::String
            && let Some(call) = fallbacks
                .iter()
                .find(|fallback| fallback.whole.kind() == Kind::Call)
        {
            return Err(self
                .refusal("replaces only null, and coalesce() also replaces the empty string")
                .at(call.whole, "also replaces \"\""));
        }
        if !keeps_type(&ty, default) {
            return Err(self
                .refusal("could have another type than its fallback gives")
                .at(default, "the fallback"));
        }
        Ok(())
    }

    fn refusal(&self, problem: &str) -> Refusal {
        let reason = format!("a default for `{}` {problem}", self.name);
        Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "move the default by hand if that is intended",
        )
    }
}

/// The fallback whose null test, or `coalesce`, is applied to this read.
fn fallback(read: Node<'_>) -> Option<Fallback<'_>> {
    let consumer = read.consumer()?;
    if let Some([value, default]) = consumer.call("coalesce") {
        return (value == read.with_wrappers()).then_some(Fallback {
            whole: consumer,
            value,
            default,
        });
    }
    let Expr::Binary { op, left, right } = consumer.expr() else {
        return None;
    };
    if left.kind() != Kind::Null && right.kind() != Kind::Null {
        return None;
    }
    let whole = consumer.consumer()?;
    let Expr::Conditional { condition, yes, no } = whole.expr() else {
        return None;
    };
    let (value, default) = match op {
        BinaryOp::NotEqual => (yes, no),
        BinaryOp::Equal => (no, yes),
        _ => return None,
    };
    (condition == consumer.with_wrappers() && value.same_code(read)).then_some(Fallback {
        whole,
        value,
        default,
    })
}

/// A type's defaults can use no names and no functions.
fn is_literal(default: Node<'_>) -> bool {
    default.unwrapped().kind() != Kind::Null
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
    let is_empty = ty.element().is_some() && default.unwrapped().child(0).is_none();
    !ty.has_any() && (is_empty || *ty == plain) && result == Some(plain)
}
