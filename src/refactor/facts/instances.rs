//! Facts about the instances of a block.

use crate::change::layout;
use crate::eval::{Family, Value};
use crate::model::{Repetition, Symbol, binder_of, free_variables};
use crate::refactor::operations::rekey::Source;
use crate::refactor::{Context, Fact, Term};
use crate::syntax::{Expr, Kind, Node, SourceFile};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "is_length",
        parameters: &["x"],
        answer: "Whether `x` is the length of a collection, through locals, switches and the counts of other blocks.",
        ask: |cx, _, terms| {
            Ok(Term::of(
                terms[0]
                    .node()
                    .map(|node| Source::of_length(cx.module, node).is_some()),
            ))
        },
    },
    Fact {
        name: "counts_at_most_one",
        parameters: &["block"],
        answer: "Whether a block has a `count` that is 0 or 1 for any inputs.",
        ask: |cx, _, terms| {
            let block = terms[0].node().and_then(Symbol::declared_by);
            let is_toggle = |block| matches!(cx.module.repetition(block), Repetition::Count(count) if cx.module.is_at_most_one(count));
            Ok(Term::of(block.map(is_toggle)))
        },
    },
    Fact {
        name: "is_own_index",
        parameters: &["x"],
        answer: "Whether `x` is, for any inputs, the index of the current instance of the counted block that it stands in.",
        ask: |cx, _, terms| {
            Ok(Term::of(
                terms[0]
                    .node()
                    .map(|node| is_own_index(cx, node).unwrap_or(false)),
            ))
        },
    },
    Fact {
        name: "is_own_instance",
        parameters: &["x"],
        answer: "Whether `x` is, for any inputs, the current instance of the resource that it stands in.",
        ask: |cx, _, terms| {
            Ok(Term::of(terms[0].node().map(|node| {
                is_own_instance(cx, node.bare()).unwrap_or(false)
            })))
        },
    },
];

fn is_own_instance<'a>(cx: &Context<'a>, code: Node<'a>) -> Option<bool> {
    let owner = Symbol::declared_by(code.top_block()?)?;
    let is_owner = |node: Node<'a>| {
        let is_whole_splat =
            matches!(node.bare().expr(), Expr::Splat { each, .. } if each.target().is_none());
        Symbol::named_by(
            node.bare()
                .target()
                .filter(|_| is_whole_splat)
                .unwrap_or(node),
        ) == Some(owner)
    };
    if Symbol::named_by(code) == Some(owner) {
        return Some(matches!(cx.module.repetition(owner), Repetition::Single));
    }
    let picked = code
        .call("element")
        .or_else(|| code.call("lookup"))
        .map(|[all, key]| (all, key));
    let (all, key) = picked.or_else(|| Some((code.target()?, code.child(1)?)))?;
    if !is_owner(all) {
        return None;
    }
    let is = |object, field| is_builtin_field(key, object, field);
    Some(match cx.module.repetition(owner) {
        Repetition::Single => false,
        Repetition::Count(_) => is_own_index(cx, key)?,
        Repetition::ForEach(collection) => {
            is("each", "key")
                || is("each", "value") && cx.generic_value(collection).family() == Some(Family::Set)
                || is_loop_key(cx.module.follow_locals(collection), key).unwrap_or(false)
                || is_every_key(cx, collection, key).unwrap_or(false)
        }
    })
}

fn is_own_index<'a>(cx: &Context<'a>, index: Node<'a>) -> Option<bool> {
    let Repetition::Count(count) = cx
        .module
        .repetition(Symbol::declared_by(index.top_block()?)?)
    else {
        return None;
    };
    Some(
        is_builtin_field(index, "count", "index")
            || index.index_literal() == Some(0) && cx.module.is_at_most_one(count),
    )
}

fn is_builtin_field(code: Node<'_>, object: &str, field: &str) -> bool {
    let root = code
        .bare()
        .target()
        .filter(|root| root.text() == object && binder_of(*root).is_none());
    root.is_some() && code.bare().step_name().is_some_and(|name| name == field)
}

/// Whether `key` repeats the key of `{ for x in list : x.name => x }`, as `each.value.name` does.
fn is_loop_key(collection: Node<'_>, key: Node<'_>) -> Option<bool> {
    let parts = collection
        .as_loop()
        .filter(|it| !it.groups && it.value.bare().text() == it.value_name.name())?;
    let own = layout::substitute(
        &parts.key?.bare().code(),
        &[(parts.value_name.name(), "each.value")],
    );
    let is_closed = free_variables(key).all(|name| binder_of(name).is_none());
    Some(is_closed && SourceFile::expression(own).root().same_code(key.bare()))
}

/// Whether `key` gives each instance's own key, in a collection that no input changes.
fn is_every_key<'a>(cx: &Context<'a>, collection: Node<'a>, key: Node<'a>) -> Option<bool> {
    let (all, generic) = (
        cx.generic_value(collection),
        cx.evaluator.generic(cx.module),
    );
    let members: Vec<(&str, &Value)> = match all.entries() {
        Some(entries) => entries
            .iter()
            .map(|(name, value)| (name.as_str(), value))
            .collect(),
        None => all
            .items()?
            .iter()
            .map(|item| Some((item.as_str()?, item)))
            .collect::<Option<_>>()?,
    };
    let is_own = |(name, value): &(&str, &Value)| {
        let each = Value::object([
            ("key".to_owned(), (*name).into()),
            ("value".to_owned(), (*value).clone()),
        ]);
        let picked = cx.evaluator.evaluate(generic, key, &[("each", each)]);
        picked.is_ok_and(|it| it.to_text().as_deref() == Some(name))
    };
    let is_closed = free_variables(key).all(|name| binder_of(name).is_none());
    Some(key.kind() != Kind::Name && is_closed && !members.is_empty() && members.iter().all(is_own))
}
