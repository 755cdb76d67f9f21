//! A `for_each` that is given a list, where only a map or a set plans.

use std::collections::BTreeSet;
use std::iter;

use crate::analysis::{Context, visits};
use crate::change::{Draft, Refusal, RefusalCode, layout, names};
use crate::eval::{self, Family, Type, Value};
use crate::model::{
    Binder, Reference, Repetition, Symbol, SymbolKind, Usage, builtin_uses, may_fail,
};
use crate::syntax::{Kind, Node};

const KEY_FIELDS: [&str; 3] = ["key", "name", "id"];

const LIST_FUNCTIONS: [&str; 11] = [
    "compact", "concat", "distinct", "flatten", "keys", "range", "slice", "sort", "split",
    "tolist", "values",
];

pub fn run<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, block: Node<'a>) -> Result<(), Refusal> {
    let Some(symbol) = Symbol::declared_by(block) else {
        return Ok(());
    };
    let Repetition::ForEach(list) = cx.module.repetition(symbol) else {
        return Ok(());
    };
    if !block.encloses(list)
        || !looks_like_a_list(cx, list)
        || cx.module.is_contested(symbol, "for_each")
        || visits::is_overridden(cx.module, list)
        || !is_rejected(cx, list)
    {
        return Ok(());
    }
    draft.at = list.location();
    draft.message = Some(format!(
        "the for_each of {symbol} is a list, so the plan fails"
    ));
    if cx.may_be_sensitive(list) {
        return Err(Refusal::new(
            RefusalCode::SensitiveKey,
            "the list may be sensitive, and keys are shown in plans",
            "",
        ));
    }
    let mut reads = cx.references(symbol)?;
    reads.retain(|read| {
        read.usage != Usage::History
            || read.node.top_item_name() == "to" && read.node.next_step().is_some()
    });
    let written = Vec::from_iter(reads.iter().filter_map(|read| written_key(read.node)));
    let field = key_field(cx, draft, list, &written)?;
    let by_position = reads
        .iter()
        .find(|read| !suits_keys(read))
        .map(|read| read.node);
    let body = cx.module.definitions(symbol);
    let own_uses = builtin_uses(body, "each")
        .into_iter()
        .map(|each| each.next_step().unwrap_or(each));
    let (elements, others): (Vec<Node<'a>>, Vec<Node<'a>>) =
        own_uses.partition(|step| step.kind() == Kind::Attribute && step.name() == "value");
    if let Some(read) = others
        .into_iter()
        .chain(builtin_uses(body, "count"))
        .chain(by_position)
        .next()
    {
        let reason = "some code may take the keys for positions";
        return Err(Refusal::new(
            RefusalCode::NeedsDecision,
            reason,
            "use count, or choose keys and read the instances by those",
        )
        .at(read, "read here"));
    }

    if let Some(read) = elements
        .into_iter()
        .find(|read| !fits_elements(cx, symbol, list, *read))
    {
        let reason = "the elements may not be what the block takes them for";
        return Err(Refusal::new(
            RefusalCode::NeedsDecision,
            reason,
            "correct that, and run again",
        )
        .at(read, "read here"));
    }

    let code = draft.code(list.unwrapped());
    match field {
        None => draft.replace(list, &format!("toset({code})")),
        Some(field) => {
            let singular = Symbol::named_by(list)
                .and_then(|named| layout::singular(named.name))
                .unwrap_or_default();
            let item = names::first_free(&[&singular, "item"], &names::used_in(list));
            draft.replace(
                list,
                &format!("{{ for {item} in {code} : {item}.{field} => {item} }}"),
            );
        }
    }
    draft.note("if the block is deployed with count, run `tfrefit fix --base REF` for its moves");
    Ok(())
}

/// Spares nearly every `for_each` the cost of a value.
fn looks_like_a_list<'a>(cx: &Context<'a>, code: Node<'a>) -> bool {
    let code = cx.module.follow_locals(code);
    match Symbol::named_by(code) {
        Some(variable) if variable.kind == SymbolKind::Variable => cx
            .module
            .declared_type(variable)
            .family()
            .is_some_and(Family::is_sequence),
        _ => {
            code.kind() == Kind::Tuple
                || code.kind() == Kind::Call && LIST_FUNCTIONS.contains(&code.name())
                || code.as_loop().is_some_and(|parts| parts.key.is_none())
        }
    }
}

/// The field that tells the elements apart in every deployment. `None` if they are strings, which do so themselves.
fn key_field<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    list: Node<'a>,
    written: &[String],
) -> Result<Option<&'static str>, Refusal> {
    let lengths = cx.answers(cx.module, |values| Some(values.of(list).items()?.len()));
    let is_always_empty = lengths
        .is_some_and(|lengths| lengths.rules_out(|all| all.iter().all(|length| *length == 0)));
    if !is_always_empty {
        for field in [None].into_iter().chain(KEY_FIELDS.map(Some)) {
            if let Some(proof) = cx
                .holds(cx.module, |values| {
                    gives_keys(&values.of(list), field, written)
                })
                .proof()
            {
                draft.rely_on(proof);
                return Ok(field);
            }
        }
    }
    Err(Refusal::new(
        RefusalCode::NeedsDecision,
        "nothing here shows that the elements, or their `key`, `name` or `id`, are distinct strings that include the keys which are read",
        "for strings, write toset(LIST); for objects, write { for item in LIST : item.KEY => item }",
    ))
}

fn gives_keys(list: &Value, field: Option<&str>, written: &[String]) -> Option<bool> {
    let mut keys = BTreeSet::new();
    for element in list.items()? {
        let key = match field {
            Some(field) => element.entries()?.get(field)?,
            None => element,
        };
        if key.ty() != Type::String || !keys.insert(key.as_str()?) {
            return Some(false);
        }
    }
    Some(written.iter().all(|key| keys.contains(key.as_str())))
}

fn written_key(reference: Node<'_>) -> Option<String> {
    let step = reference
        .next_step()
        .filter(|step| step.kind() == Kind::Index)?;
    Some(step.child(1)?.string()?.into())
}

/// Whether a read of the block is sure to work on a map, whose order is not the list's.
fn suits_keys(read: &Reference<'_>) -> bool {
    let ignores_order = |list: Node<'_>| {
        list.consumer().is_some_and(|call| {
            call.kind() == Kind::Call && matches!(call.name(), "length" | "sort" | "toset")
        })
    };
    let takes_a_map = |consumer: Node<'_>| match consumer.as_loop() {
        Some(parts) => {
            parts.collection.unwrapped() == read.node
                && Binder::of_key(consumer).is_none()
                && (parts.key.is_some() && !parts.groups || ignores_order(consumer))
        }
        None => consumer.call::<1>("length").is_some(),
    };
    match read.node.next_step() {
        Some(_) => written_key(read.node).is_some(),
        None => {
            matches!(read.usage, Usage::DependsOn | Usage::ReplaceTrigger)
                || read.node.consumer().is_some_and(takes_a_map)
        }
    }
}

/// Whether each element has what an `each.value` reads of it. An object may be taken whole only as an argument.
fn fits_elements<'a>(cx: &Context<'a>, block: Symbol<'a>, list: Node<'a>, read: Node<'a>) -> bool {
    let is_argument = read
        .parent()
        .is_some_and(|parent| parent.kind() == Kind::Argument);
    let input = cx
        .project
        .callee(cx.module, block)
        .filter(|_| is_argument)
        .and_then(|callee| Some(callee.declared_type(callee.variable(read.top_item_name())?)));
    let fits = |element: &Value| match (read.next_step(), &input) {
        (Some(_), _) => {
            let mut steps = iter::successors(read.next_step(), |step| step.next_step());
            steps
                .try_fold(element, |value, step| {
                    value.entries()?.get(&*step.step_name()?)
                })
                .is_some()
        }
        (None, Some(ty)) => eval::convert(element, ty).is_ok(),
        (None, None) => is_argument || element.as_str().is_some(),
    };
    may_fail(read)
        || cx
            .holds(cx.module, |values| {
                Some(values.of(list).items()?.iter().all(fits))
            })
            .proof()
            .is_some()
}

/// The engine knows no type for a `for` over an unknown, and so accepts one in a module that is switched off.
fn is_rejected(cx: &Context<'_>, code: Node<'_>) -> bool {
    let value = cx.generic_value(code);
    value.items().is_some() || value.family() == Some(Family::List)
}
