//! A `for_each` that is given a list, where only a map or a set plans.

use std::collections::BTreeSet;

use crate::analysis::{Context, visits};
use crate::change::{Draft, Refusal, RefusalCode, layout, names};
use crate::eval::{Family, Type, Value};
use crate::model::{Repetition, Symbol, SymbolKind, Usage, builtin_uses};
use crate::syntax::{Kind, Node};

const KEY_FIELDS: [&str; 3] = ["name", "key", "id"];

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
        || !cx
            .generic_value(list)
            .family()
            .is_some_and(Family::is_sequence)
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
    let field = key_field(cx, draft, list)?;
    if let Some(read) = read_by_position(cx, symbol, field.is_none())? {
        let reason = "some code may take the keys for positions";
        return Err(Refusal::new(
            RefusalCode::NeedsDecision,
            reason,
            "use count, or choose keys and read the instances by those",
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
) -> Result<Option<&'static str>, Refusal> {
    let lengths = cx.answers(cx.module, |values| Some(values.of(list).items()?.len()));
    let is_always_empty = lengths
        .is_some_and(|lengths| lengths.rules_out(|all| all.iter().all(|length| *length == 0)));
    if !is_always_empty {
        for field in [None].into_iter().chain(KEY_FIELDS.map(Some)) {
            if let Some(proof) = cx
                .holds(cx.module, |values| has_unique_keys(&values.of(list), field))
                .proof()
            {
                draft.rely_on(proof);
                return Ok(field);
            }
        }
    }
    Err(Refusal::new(
        RefusalCode::NeedsDecision,
        "nothing here shows that the elements, or their `name`, `key` or `id`, are distinct strings",
        "for strings, write toset(LIST); for objects, write { for item in LIST : item.KEY => item }",
    ))
}

fn has_unique_keys(list: &Value, field: Option<&str>) -> Option<bool> {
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
    Some(true)
}

/// An `each.key` that may be meant as an index, or a read of the block by a number or a splat.
fn read_by_position<'a>(
    cx: &Context<'a>,
    block: Symbol<'a>,
    has_strings: bool,
) -> Result<Option<Node<'a>>, Refusal> {
    let mut own = builtin_uses(cx.module.definitions(block), "each")
        .into_iter()
        .filter_map(Node::next_step);
    let is_whole_argument = |key: &Node<'a>| {
        key.parent()
            .is_some_and(|parent| parent.kind() == Kind::Argument)
    };
    if let Some(key) =
        own.find(|step| step.name() == "key" && !(has_strings && is_whole_argument(step)))
    {
        return Ok(Some(key));
    }
    let references = cx
        .references(block)?
        .into_iter()
        .filter(|reference| reference.usage != Usage::History);
    let mut steps = references.filter_map(|reference| reference.node.next_step());
    Ok(steps.find(|step| {
        step.kind() != Kind::Index || step.child(1).is_none_or(|key| key.string().is_none())
    }))
}
