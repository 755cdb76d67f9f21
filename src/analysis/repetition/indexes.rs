//! Which instance an index or a key picks.

use rustc_hash::FxHashSet;

use crate::analysis::Context;
use crate::analysis::lengths::Length;
use crate::analysis::sameness::spelling_with;
use crate::eval::Family;
use crate::model::{
    Binder, InstanceKey, Module, Repetition, Symbol, binder_of, free_variables, is_builtin_field,
};
use crate::syntax::{Expr, Kind, Node};

/// The block whose `each` or `count` some code can read, with its repetition.
pub fn repeated_owner<'a>(
    module: &Module<'a>,
    code: Node<'a>,
) -> Option<(Symbol<'a>, Repetition<'a>)> {
    let (owner, _) = Symbol::enclosing(code)?;
    match module.repetition(owner) {
        repetition @ (Repetition::Count(own) | Repetition::ForEach(own)) if !own.encloses(code) => {
            Some((owner, repetition))
        }
        _ => None,
    }
}

/// The collection, and the whole of `collection[key]` or `function(collection, key)`.
pub fn indexed_by<'a>(key: Node<'a>, function: &str) -> Option<(Node<'a>, Node<'a>)> {
    let whole = key.consumer()?;
    let [collection, own] = match whole.expr() {
        Expr::Index { target, key } => [target, key],
        _ => whole.call(function)?,
    };
    (own == key.with_wrappers()).then_some((collection, whole))
}

/// The list, and the whole of `list[index]` or `element(list, index)`.
pub fn picked_from(index: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    indexed_by(index, "element")
}

/// Whether a count is 0 or 1 for any inputs, through locals, conditions and the counts of other blocks.
pub fn is_at_most_one<'a>(module: &Module<'a>, count: Node<'a>) -> bool {
    let mut pending = vec![count];
    let mut seen = FxHashSet::default();
    while let Some(count) = pending.pop() {
        let Length::Number(number) = Length::of_number(module, count) else {
            return false;
        };
        match number.expr() {
            Expr::Conditional { yes, no, .. } => {
                if seen.insert(number) {
                    pending.extend([yes, no]);
                }
            }
            _ if matches!(number.index_literal(), Some(0 | 1)) => {}
            _ => return false,
        }
    }
    true
}

/// Whether a step is `[0]`, or is `[count.index]` in a block that has one instance at most.
pub fn is_first_index<'a>(module: &Module<'a>, step: Node<'a>) -> bool {
    let Expr::Index { key, .. } = step.expr() else {
        return false;
    };
    match repeated_owner(module, key) {
        Some((_, Repetition::Count(count))) if is_builtin_field(key, "count", "index") => {
            is_at_most_one(module, count)
        }
        _ => key.index_literal() == Some(0),
    }
}

/// Whether code is the index of the current instance of the counted block that it stands in.
pub fn is_own_index<'a>(module: &Module<'a>, index: Node<'a>) -> bool {
    let Some((_, Repetition::Count(count))) = repeated_owner(module, index) else {
        return false;
    };
    is_builtin_field(index, "count", "index")
        || index.index_literal() == Some(0) && is_at_most_one(module, count)
}

/// Whether code is the current instance of the resource that it stands in, for any inputs.
pub fn is_own_instance<'a>(cx: &Context<'a>, code: Node<'a>) -> bool {
    let code = code.unwrapped();
    let Some(owner) = code.top_block().and_then(Symbol::declared_by) else {
        return false;
    };
    let repetition = cx.module.repetition(owner);
    if Symbol::named_by(code) == Some(owner) {
        return matches!(repetition, Repetition::Single);
    }
    let Some([all, key]) = collection_and_key(code) else {
        return false;
    };
    if Symbol::named_by(without_whole_splat(all)) != Some(owner) {
        return false;
    }
    match repetition {
        Repetition::Single => false,
        Repetition::Count(_) => is_own_index(cx.module, key),
        Repetition::ForEach(collection) => is_own_key(cx, owner, collection, key),
    }
}

fn collection_and_key(code: Node<'_>) -> Option<[Node<'_>; 2]> {
    if let Some(arguments) = code.call("element").or(code.call("lookup")) {
        return Some(arguments);
    }
    Some([code.target()?, code.child(1)?])
}

/// The list in `list[*]`.
fn without_whole_splat(code: Node<'_>) -> Node<'_> {
    match code.unwrapped().expr() {
        Expr::Splat { source, each } if each.target().is_none() => source,
        _ => code,
    }
}

fn is_own_key<'a>(
    cx: &Context<'a>,
    block: Symbol<'a>,
    collection: Node<'a>,
    key: Node<'a>,
) -> bool {
    if is_builtin_field(key, "each", "key") {
        return true;
    }
    if is_builtin_field(key, "each", "value")
        && cx.generic_value(collection).family() == Some(Family::Set)
    {
        return true;
    }
    if key.kind() == Kind::Name || free_variables(key).any(|name| binder_of(name).is_some()) {
        return false;
    }
    repeats_loop_key(cx.module.follow_locals(collection), key) || gives_every_key(cx, block, key)
}

/// Whether `key` repeats the key of `{ for x in list : x.name => x }`, as `each.value.name` does.
fn repeats_loop_key(collection: Node<'_>, key: Node<'_>) -> bool {
    let (Some(parts), Some(element)) = (collection.as_loop(), Binder::of_value(collection)) else {
        return false;
    };
    let Some(loop_key) = parts.key else {
        return false;
    };
    let in_block =
        key.spelling(&|part| is_builtin_field(part, "each", "value").then(|| "element".to_owned()));
    !parts.groups
        && element.is_named_by(parts.value)
        && spelling_with(loop_key, &[(Some(element), "element")]) == in_block
}

/// Whether `key` gives each instance's own key, in a block whose instances no input changes.
fn gives_every_key<'a>(cx: &Context<'a>, block: Symbol<'a>, key: Node<'a>) -> bool {
    let generic = cx.evaluator.generic(cx.module);
    let expansion = cx.evaluator.expansion(generic, block);
    for member in &expansion.members {
        let Ok(picked) = cx.evaluator.evaluate(generic, key, &member.bindings) else {
            return false;
        };
        if picked.to_text().map(InstanceKey::Key) != member.key {
            return false;
        }
    }
    !expansion.members.is_empty()
}
