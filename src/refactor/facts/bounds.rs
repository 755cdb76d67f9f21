//! Whether an index stays inside its list, whatever the module is given.

use crate::model::{self, Repetition, Symbol};
use crate::refactor::{Context, Fact, Term};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

pub const FACTS: &[Fact] = &[Fact {
    name: "in_bounds",
    parameters: &["list", "index"],
    answer: "Whether `index` is a position in `list` for any inputs, unless the list is empty.",
    ask: |cx, _, terms| {
        let nodes = terms[0].node().zip(terms[1].node());
        Ok(Term::of(nodes.and_then(|(list, index)| {
            in_bounds(cx, list.bare(), index.bare()).then_some(true)
        })))
    },
}];

/// Counts and locals may refer to one another in a cycle.
const MAX_DEPTH: usize = 8;

fn in_bounds<'a>(cx: &Context<'a>, list: Node<'a>, index: Node<'a>) -> bool {
    if index.kind() == Kind::Number {
        return index
            .index_literal()
            .is_some_and(|at| at == 0 || known_length(cx, list) > Some(at));
    }
    if let Expr::Binary {
        op: BinaryOp::Modulo,
        left,
        right,
    } = index.expr()
    {
        return limit_of(cx, left.bare()).is_some()
            && is_at_most_length(cx, right, list, MAX_DEPTH);
    }
    match limit_of(cx, index) {
        Some(Limit::Number(limit)) => {
            is_at_most_length(cx, limit, list, MAX_DEPTH)
                || cx
                    .generic_value(limit)
                    .as_index()
                    .is_some_and(|it| known_length(cx, list) >= Some(it))
        }
        Some(Limit::LengthOf(other)) => {
            has_same_length(cx, other, list)
                && cx
                    .generic_value(other)
                    .family()
                    .is_some_and(|it| it.is_sequence())
        }
        None => false,
    }
}

/// What an index that counts from zero stays below.
enum Limit<'a> {
    Number(Node<'a>),
    LengthOf(Node<'a>),
}

fn limit_of<'a>(cx: &Context<'a>, index: Node<'a>) -> Option<Limit<'a>> {
    let root = index.traversal_root();
    let Some(binder) = model::binder_of(root).filter(|_| root.kind() == Kind::Variable) else {
        let (owner, _) = Symbol::enclosing(index).filter(|_| index.text() == "count.index")?;
        let Repetition::Count(count) = cx.module.repetition(owner) else {
            return None;
        };
        return (!cx.module.is_contested(owner, "count")).then_some(Limit::Number(count));
    };
    let parts = binder.owner.as_loop().filter(|_| root == index)?;
    match parts.collection.bare().call("range") {
        Some([limit]) if limit.bare().call::<1>("length").is_some() => Some(Limit::Number(limit)),
        _ => (parts.key_name == Some(binder.name)).then_some(Limit::LengthOf(parts.collection)),
    }
}

fn is_at_most_length<'a>(cx: &Context<'a>, number: Node<'a>, list: Node<'a>, depth: usize) -> bool {
    let number = cx.module.follow_locals(number);
    let holds = |part| depth > 0 && is_at_most_length(cx, part, list, depth - 1);
    if count_of(cx, list).is_some_and(|count| is_same(cx, count, number)) {
        return true;
    }
    match number.expr() {
        Expr::Conditional { yes, no, .. } => holds(yes) && holds(no),
        Expr::Call {
            name: "min",
            mut arguments,
            expands_last: false,
        } => arguments.any(holds),
        _ => match number.call("length") {
            Some([other]) => {
                has_same_length(cx, other, list) || count_of(cx, other).is_some_and(holds)
            }
            None => number.index_literal() == Some(0),
        },
    }
}

fn has_same_length<'a>(cx: &Context<'a>, a: Node<'a>, b: Node<'a>) -> bool {
    let (a, b) = (unlisted(cx, a), unlisted(cx, b));
    is_same(cx, a, b) || counted(cx, a).is_some_and(|block| counted(cx, b) == Some(block))
}

/// The map behind `keys` or `values`, which is just as long.
fn unlisted<'a>(cx: &Context<'a>, list: Node<'a>) -> Node<'a> {
    let list = cx.module.follow_locals(list);
    list.call("keys")
        .or(list.call("values"))
        .map_or(list, |[map]| map)
}

/// The counted block that a list is, or is a splat of.
fn counted<'a>(cx: &Context<'a>, list: Node<'a>) -> Option<Symbol<'a>> {
    let list = cx.module.follow_locals(list);
    let source = list.splat_source();
    Symbol::named_by(source).filter(|symbol| {
        matches!(cx.module.repetition(*symbol), Repetition::Count(_))
            && !cx.module.is_contested(*symbol, "count")
    })
}

fn count_of<'a>(cx: &Context<'a>, list: Node<'a>) -> Option<Node<'a>> {
    cx.module.argument(counted(cx, list)?, "count")
}

/// Whether two pieces of code in different places have the same value.
fn is_same<'a>(cx: &Context<'a>, a: Node<'a>, b: Node<'a>) -> bool {
    let (a, b) = (cx.module.follow_locals(a), cx.module.follow_locals(b));
    let binders = |code| model::free_variables(code).map(model::binder_of);
    a.same_code(b) && binders(a).eq(binders(b))
}

fn known_length<'a>(cx: &Context<'a>, list: Node<'a>) -> Option<usize> {
    cx.generic_value(list).items().map(<[_]>::len)
}
