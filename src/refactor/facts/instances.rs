//! Facts about the instances of a block.

use crate::eval::{self, Family};
use crate::model::{Repetition, Symbol, binder_of};
use crate::refactor::operations::rekey::Source;
use crate::refactor::{Context, Fact, Term};
use crate::syntax::{Expr, Node};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "is_length",
        parameters: &["x"],
        answer: "Whether `x` is the length of a collection, through locals, switches and the counts of other blocks.",
        ask: |cx, _, terms| {
            Ok(Term::of(terms[0].node().map(|node| Source::of_length(cx.module, node).is_some())))
        },
    },
    Fact {
        name: "is_own_instance",
        parameters: &["x"],
        answer: "Whether `x` is, for any inputs, the current instance of the resource that it stands in.",
        ask: |cx, _, terms| {
            Ok(Term::of(terms[0].node().map(|node| is_own_instance(cx, node.bare()).unwrap_or(false))))
        },
    },
];

fn is_own_instance<'a>(cx: &Context<'a>, code: Node<'a>) -> Option<bool> {
    let owner = Symbol::declared_by(code.top_block()?)?;
    let is_owner = |node: Node<'a>| {
        let is_whole_splat =
            matches!(node.bare().expr(), Expr::Splat { each, .. } if each.target().is_none());
        Symbol::named_by(node.bare().target().filter(|_| is_whole_splat).unwrap_or(node)) == Some(owner)
    };
    if Symbol::named_by(code) == Some(owner) {
        return Some(matches!(cx.module.repetition(owner), Repetition::Single));
    }
    let picked = code.call("element").or_else(|| code.call("lookup")).map(|[all, key]| (all, key));
    let (all, key) = picked.or_else(|| Some((code.target()?, code.child(1)?)))?;
    if !is_owner(all) {
        return None;
    }
    let is = |object: &str, field: &str| {
        let root = key.bare().target().filter(|root| root.text() == object && binder_of(*root).is_none());
        root.is_some() && key.bare().step_name().is_some_and(|name| name == field)
    };
    Some(match cx.module.repetition(owner) {
        Repetition::Single => false,
        Repetition::Count(count) => {
            is("count", "index") || key.index_literal() == Some(0) && is_at_most_one(cx, count, 0)
        }
        Repetition::ForEach(collection) => {
            is("each", "key")
                || is("each", "value") && cx.generic_value(collection).family() == Some(Family::Set)
        }
    })
}

fn is_at_most_one<'a>(cx: &Context<'a>, count: Node<'a>, depth: usize) -> bool {
    let count = cx.module.follow_locals(count);
    match count.expr() {
        Expr::Conditional { yes, no, .. } => {
            depth < 8 && [yes, no].iter().all(|it| is_at_most_one(cx, *it, depth + 1))
        }
        _ => eval::constant(count).is_ok_and(|value| value.as_index().is_some_and(|number| number <= 1)),
    }
}
