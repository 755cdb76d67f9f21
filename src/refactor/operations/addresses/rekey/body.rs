//! The block itself: what becomes of its `count.index` or `each`, and its new `for_each`.

use std::collections::BTreeSet;

use super::comprehension::Comprehension;
use super::edits::Edits;
use super::group::Partners;
use super::plan::{Guarding, Plan, elements_code};
use super::refusals;
use crate::analysis::Context;
use crate::analysis::keys::{Domain, IndexUse, Meaning, Order, index_uses};
use crate::analysis::repetition::Leader;
use crate::change::layout::code_of;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::eval::Type;
use crate::model::{self, Module, Symbol};
use crate::refactor::operations::addresses::checks::check_index_can_be_zero;
use crate::syntax::{Node, Precedence};

/// What `each.value` will hold.
#[derive(Clone, Copy, PartialEq)]
enum Carries<'a> {
    Item,
    MapValue,
    Position,
    Instance(Symbol<'a>),
}

/// Plans the edits inside a block, and returns its new `for_each`. The partners are the blocks that get
/// the same keys in the same fix.
pub fn convert<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    plan: &Plan<'a>,
    partners: &Partners<'a>,
    edits: &mut Edits<'a>,
) -> Result<String, Refusal> {
    let mut uses = index_uses(cx.module, plan.symbol, plan.domain);
    // The readers of a partner are rewritten with the partner.
    uses.retain(
        |found| !matches!(found.meaning, Meaning::Partner(block) if partners.contains(&block)),
    );
    for found in &uses {
        check_place(plan, found)?;
    }
    if let Some(code) = convert_in_place(cx, draft, plan, &uses, edits)? {
        return Ok(code);
    }

    let carries = choose_value(plan, &uses, partners);
    if carries == Carries::Position && !matches!(plan.domain.order, Order::Range | Order::EachMap) {
        draft.note(format!(
            "{} still uses each element's position, so removing one changes those after it",
            plan.symbol
        ));
    }
    for found in &uses {
        plan.check_copy_to(found.node)?;
        let (node, code) = new_code(plan, found, carries);
        edits.replace_with_each(node, code)?;
    }
    Ok(for_each(cx, plan, carries))
}

fn choose_value<'a>(
    plan: &Plan<'a>,
    uses: &[IndexUse<'a>],
    partners: &Partners<'a>,
) -> Carries<'a> {
    let needs_position = uses
        .iter()
        .any(|found| matches!(found.meaning, Meaning::Position | Meaning::Partner(_)));
    match plan.source.leader {
        Some(leader)
            if leader.has_same_instances && uses.is_empty() && partners.contains(&leader.block) =>
        {
            Carries::Instance(leader.block)
        }
        _ if needs_position && plan.domain.order != Order::EachSet => Carries::Position,
        _ if plan.domain.order == Order::Keys
            && plan.is_own_key()
            && !matches!(plan.guarding, Guarding::Conditional(_)) =>
        {
            Carries::MapValue
        }
        _ => Carries::Item,
    }
}

/// The code to replace for one use of the old position, and its replacement.
fn new_code<'a>(plan: &Plan<'a>, found: &IndexUse<'a>, carries: Carries<'a>) -> (Node<'a>, String) {
    if is_index_key(plan) && model::runs_on_destroy(found.node) {
        return (found.node, "tonumber(each.key)".to_owned());
    }
    let map = layout::fit(&code_of(plan.domain.node), Precedence::Term);
    let code = match (found.meaning, carries) {
        (Meaning::Item, Carries::Item) | (Meaning::MapValue, Carries::MapValue) => {
            "each.value".to_owned()
        }
        (Meaning::Item, _) if plan.domain.is_for_each() => plan.item_at("each.value"),
        (Meaning::Item, _) if plan.is_own_key() => "each.key".to_owned(),
        (Meaning::MapValue, Carries::Position) if plan.is_own_key() => format!("{map}[each.key]"),
        (Meaning::MapValue, Carries::Item) => format!("{map}[each.value]"),
        _ => return (found.node, "each.value".to_owned()),
    };
    (found.whole, code)
}

/// Whether the new key is the old index as a string.
fn is_index_key(plan: &Plan<'_>) -> bool {
    plan.key == "tostring(_index)"
        || plan.key == "tostring(_item)" && plan.domain.order == Order::Range
}

/// The new `for_each` of a toggle or a comprehension, which needs no loop of its own.
fn convert_in_place<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    plan: &Plan<'a>,
    uses: &[IndexUse<'a>],
    edits: &mut Edits<'a>,
) -> Result<Option<String>, Refusal> {
    if let Some(condition) = plan.toggle(cx.module) {
        for block in cx.module.definitions(plan.symbol) {
            check_index_can_be_zero(cx, *block)?;
        }
        for found in uses {
            edits.replace(found.node, "0".to_owned());
        }
        return Ok(Some(format!(
            "toset({} ? [{}] : [])",
            layout::fit(&condition, Precedence::Or),
            plan.key
        )));
    }
    let Some(comprehension) = Comprehension::of(cx, draft, plan) else {
        return Ok(None);
    };
    for found in uses {
        if found.node.step_name().as_deref() == Some("key") {
            let Some(old_key) = comprehension.old_each_key() else {
                return Ok(None);
            };
            plan.check_copy_to(found.node)?;
            edits.replace(found.node, old_key);
        }
    }
    Ok(Some(comprehension.with_new_key(plan)))
}

fn for_each<'a>(cx: &Context<'a>, plan: &Plan<'a>, carries: Carries<'a>) -> String {
    let collection = code_of(plan.domain.node);
    let code = match (carries, &plan.guarding) {
        (Carries::Instance(block), _) => return block.to_string(),
        (Carries::MapValue, Guarding::Filter(condition)) => filtered(&collection, condition),
        (Carries::MapValue, _) => collection,
        (Carries::Item, Guarding::None) if plan.is_own_key() && plan.domain.order == Order::Set => {
            collection
        }
        (Carries::Item, _) if plan.is_own_key() && !plan.domain.is_for_each() => {
            format!("toset({})", plan.switched(&set_elements(cx, plan.domain)))
        }
        _ => {
            let names = plan.names(BTreeSet::new());
            let value = if carries == Carries::Position {
                &names.position
            } else {
                &names.item
            };
            let key = layout::fit(&plan.key_of(&names.item, &names.position), Precedence::Or);
            format!(
                "{{ {} }}",
                plan.for_loop(
                    &names,
                    carries == Carries::Position,
                    &format!("{key} => {value}")
                )
            )
        }
    };
    // A count of another block's instances also waits for them, and that order must stay.
    match plan.source.leader {
        Some(Leader { block, .. }) if !is_read_in_body(cx.module, plan.symbol, block) => {
            filtered(&code, &format!("length({block}) > 0"))
        }
        _ => code,
    }
}

fn filtered(map: &str, condition: &str) -> String {
    format!("{{ for key, value in {map} : key => value if {condition} }}")
}

/// The code for the elements of a set, which has neither an order nor repeats.
fn set_elements<'a>(cx: &Context<'a>, domain: Domain<'a>) -> String {
    let node = domain.node;
    match domain.order {
        Order::Set => code_of(node),
        Order::List if let Some([list]) = node.call("distinct").or(node.call("reverse")) => {
            code_of(list)
        }
        // `sort` also turns the elements into strings.
        Order::List
            if let Some([list]) = node.call("sort")
                && cx.generic_value(list).ty().element() == Some(&Type::String) =>
        {
            code_of(list)
        }
        _ => elements_code(domain),
    }
}

/// Whether a block refers to another anywhere but in its `count`.
fn is_read_in_body<'a>(module: &Module<'a>, block: Symbol<'a>, other: Symbol<'a>) -> bool {
    let items = module
        .definitions(block)
        .iter()
        .flat_map(|definition| definition.items());
    let mut body = items.filter(|item| item.name() != "count");
    body.any(|item| {
        module
            .own_references(other)
            .iter()
            .any(|reference| item.encloses(reference.node))
    })
}

/// Refuses a use in a place that may see the key and nothing else.
fn check_place(plan: &Plan<'_>, found: &IndexUse<'_>) -> Result<(), Refusal> {
    if model::runs_on_destroy(found.node) && !is_index_key(plan) {
        let reason = format!(
            "a destroy provisioner of {} uses {}, which it could no longer see",
            plan.symbol,
            found.node.code()
        );
        let refusal = Refusal::new(
            RefusalCode::DestroyProvisioner,
            reason,
            "store the value in an argument, read it through self, apply, and run again",
        );
        return Err(refusal.at(found.node, "read at destroy time"));
    }
    if model::trigger_around(found.node).is_some() {
        return Err(refusals::unpaired_trigger(found.whole));
    }
    Ok(())
}

/// Turns the block's `count` into the new `for_each`, in each file that sets it.
pub fn write_for_each<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, symbol: Symbol<'a>, code: &str) {
    for argument in cx
        .module
        .definitions(symbol)
        .iter()
        .flat_map(|block| block.arguments())
    {
        let (Some(name), "count" | "for_each") = (argument.name_node(), argument.name()) else {
            continue;
        };
        draft.rename(name, "for_each");
        let value = argument.value();
        // Where only the function changes, the layout and comments inside the call stay.
        match value.call("length").zip(value.name_node()) {
            Some(([inner], function)) if code == format!("toset({})", code_of(inner)) => {
                draft.rename(function, "toset")
            }
            _ => draft.replace(value, code),
        }
    }
}
