//! The block itself: what its `count.index` or `each` stood for, and its new `for_each`.

use super::comprehension::Comprehension;
use super::domain::{Domain, Order};
use super::edits::Edits;
use super::plan::{Guarding, Plan};
use super::readers;
use crate::analysis::repetition::{Leader, indexed_by, picked_from};
use crate::analysis::{Context, is_same_value};
use crate::change::layout::code_of;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::eval::Type;
use crate::model::{self, Symbol, builtin_uses};
use crate::syntax::{Kind, Node, Precedence};

/// What the code around an old position gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning<'a> {
    /// The element.
    Item,
    /// The map's value, where the elements are its keys.
    MapValue,
    /// The instance of a block at the same position.
    Partner(Symbol<'a>),
    /// The old index or key itself.
    Position,
}

pub struct Use<'a> {
    /// `count.index`, `each.key` or `each.value`.
    pub node: Node<'a>,
    pub whole: Node<'a>,
    pub meaning: Meaning<'a>,
}

/// What `each.value` will hold.
#[derive(Clone, Copy, PartialEq)]
enum Carries<'a> {
    Item,
    MapValue,
    Position,
    Instance(Symbol<'a>),
}

pub fn index_uses<'a>(cx: &Context<'a>, symbol: Symbol<'a>, domain: Domain<'a>) -> Vec<Use<'a>> {
    let object = if domain.is_for_each() {
        "each"
    } else {
        "count"
    };
    let roots = builtin_uses(cx.module.definitions(symbol), object).into_iter();
    roots
        .filter_map(Node::next_step)
        .map(|node| classify(cx, domain, node))
        .collect()
}

fn classify<'a>(cx: &Context<'a>, domain: Domain<'a>, node: Node<'a>) -> Use<'a> {
    let plain = |meaning| Use {
        node,
        whole: node,
        meaning,
    };
    if domain.is_for_each() && node.step_name().is_some_and(|name| name == "value") {
        return plain(Meaning::Item);
    }
    let Some((list, whole)) = picked_from(node) else {
        return plain(Meaning::Position);
    };
    let block = Symbol::named_by(list.bare().splat_source());
    let values = Domain {
        order: Order::Values,
        ..domain
    };
    let meaning = match block.and_then(|block| cx.module.resolve(block)) {
        _ if domain.is_listed_by(cx.module, list) => Meaning::Item,
        _ if domain.order == Order::Keys && values.is_listed_by(cx.module, list) => {
            Meaning::MapValue
        }
        Some(block) if !matches!(cx.module.repetition(block), model::Repetition::Single) => {
            Meaning::Partner(block)
        }
        _ => return plain(Meaning::Position),
    };
    let looked_up = indexed_by(whole, "lookup").filter(|(map, _)| {
        meaning == Meaning::Item
            && domain.order == Order::Keys
            && is_same_value(cx.module, *map, domain.node)
    });
    match looked_up {
        Some((_, whole)) => Use {
            node,
            whole,
            meaning: Meaning::MapValue,
        },
        None => Use {
            node,
            whole,
            meaning,
        },
    }
}

/// The field that is read from an element, and the code that reads it.
pub fn field_read(item: Node<'_>) -> Option<(String, Node<'_>)> {
    if let Some(step) = item.next_step() {
        return Some((step.step_name()?.into_owned(), step));
    }
    let call = item
        .consumer()
        .filter(|call| call.kind() == Kind::Call && call.name() == "lookup")?;
    let field = call
        .child(2)
        .filter(|_| call.child(1) == Some(item.dressed()))?
        .string()?;
    Some((field.into_owned(), call))
}

/// Plans the edits inside a block, and returns its new `for_each`. `is_member` tells which blocks get
/// the same keys in the same fix.
pub fn convert<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    plan: &Plan<'a>,
    is_member: &dyn Fn(Symbol<'a>) -> bool,
    edits: &mut Edits<'a>,
) -> Result<String, Refusal> {
    let mut uses = index_uses(cx, plan.symbol, plan.domain);
    // The readers of a partner are rewritten with the partner.
    uses.retain(|it| !matches!(it.meaning, Meaning::Partner(block) if is_member(block)));
    let is_index_key = plan.key == "tostring(_index)"
        || plan.key == "tostring(_item)" && plan.domain.order == Order::Range;
    for found in &uses {
        check_place(plan, found, is_index_key)?;
    }
    if let Some(code) = convert_in_place(cx, plan, &uses, edits)? {
        return Ok(code);
    }
    let needs_position = uses
        .iter()
        .any(|it| matches!(it.meaning, Meaning::Position | Meaning::Partner(_)));
    let carries = match plan.source.leader {
        Some(Leader {
            block,
            has_same_instances: true,
        }) if uses.is_empty() && is_member(block) => Carries::Instance(block),
        _ if needs_position && plan.domain.order != Order::EachSet => Carries::Position,
        _ if plan.domain.order == Order::Keys
            && plan.is_own_key()
            && !matches!(plan.guarding, Guarding::Conditional(_)) =>
        {
            Carries::MapValue
        }
        _ => Carries::Item,
    };
    if carries == Carries::Position && !matches!(plan.domain.order, Order::Range | Order::EachMap) {
        draft.note(format!(
            "{} still uses each element's position, so removing one changes those after it",
            plan.symbol
        ));
    }
    for found in &uses {
        let (node, code) = match (found.meaning, carries) {
            _ if is_index_key && model::runs_on_destroy(found.node) => {
                (found.node, "tonumber(each.key)".to_owned())
            }
            (Meaning::Item, Carries::Item) | (Meaning::MapValue, Carries::MapValue) => {
                (found.whole, "each.value".to_owned())
            }
            (Meaning::Item, _) if plan.is_own_key() && !plan.domain.is_for_each() => {
                (found.whole, "each.key".to_owned())
            }
            (Meaning::Item, _) if plan.domain.is_for_each() => {
                (found.whole, plan.domain.item("each.value"))
            }
            (Meaning::MapValue, Carries::Position) if plan.is_own_key() => (
                found.whole,
                Domain {
                    order: Order::EachMap,
                    ..plan.domain
                }
                .item("each.key"),
            ),
            (Meaning::MapValue, Carries::Item) => (
                found.whole,
                Domain {
                    order: Order::EachMap,
                    ..plan.domain
                }
                .item("each.value"),
            ),
            _ => (found.node, "each.value".to_owned()),
        };
        readers::check_unshadowed(plan, found.node)?;
        edits.replace_with_each(node, code)?;
    }
    Ok(for_each(cx, plan, carries))
}

/// The new `for_each` of a toggle or a comprehension, which needs no loop of its own.
fn convert_in_place<'a>(
    cx: &Context<'a>,
    plan: &Plan<'a>,
    uses: &[Use<'a>],
    edits: &mut Edits<'a>,
) -> Result<Option<String>, Refusal> {
    if let Some(condition) = plan.toggle(cx.module) {
        uses.iter()
            .for_each(|found| edits.replace(found.node, "0".to_owned()));
        return Ok(Some(format!(
            "toset({} ? [{}] : [])",
            layout::fit(&condition, Precedence::Or),
            plan.key
        )));
    }
    let Some(comprehension) = Comprehension::of(cx, plan) else {
        return Ok(None);
    };
    for found in uses
        .iter()
        .filter(|it| it.node.step_name().is_some_and(|name| name == "key"))
    {
        let Some(old_key) = comprehension.old_each_key() else {
            return Ok(None);
        };
        readers::check_unshadowed(plan, found.node)?;
        edits.replace(found.node, old_key);
    }
    Ok(Some(comprehension.with_new_key(plan)))
}

fn for_each<'a>(cx: &Context<'a>, plan: &Plan<'a>, carries: Carries<'a>) -> String {
    let names = plan.names(|_| false);
    let collection = code_of(plan.domain.node);
    let is_unswitched = matches!(plan.guarding, Guarding::None);
    // A set has neither an order nor repeats.
    let holds_strings = |list| cx.generic_value(list).ty().element() == Some(&Type::String);
    let node = plan.domain.node;
    let unordered = node
        .call("distinct")
        .or(node.call("reverse"))
        .or(node.call("sort").filter(|[it]| holds_strings(*it)));
    let code = match (carries, &plan.guarding) {
        (Carries::Instance(block), _) => return block.to_string(),
        (Carries::MapValue, Guarding::Filter(condition)) => {
            format!("{{ for key, value in {collection} : key => value if {condition} }}")
        }
        (Carries::MapValue, _) => collection,
        (Carries::Item, _)
            if plan.is_own_key() && plan.domain.order == Order::Set && is_unswitched =>
        {
            collection
        }
        (Carries::Item, _) if plan.is_own_key() && !plan.domain.is_for_each() => {
            let elements = match plan.domain.order {
                Order::Set => collection,
                Order::List => unordered.map_or(collection, |[list]| code_of(list)),
                _ => plan.domain.code(),
            };
            format!("toset({})", plan.switched(&elements))
        }
        _ => {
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
    let is_read = |block| {
        let blocks = cx.module.definitions(plan.symbol);
        let in_body = |node: Node<'a>| {
            blocks.iter().any(|own| {
                own.encloses(node) && !own.argument("count").is_some_and(|it| it.encloses(node))
            })
        };
        cx.module
            .own_references(block)
            .iter()
            .any(|reference| in_body(reference.node))
    };
    match plan.source.leader {
        Some(Leader { block, .. }) if !is_read(block) => {
            format!("{{ for key, value in {code} : key => value if length({block}) > 0 }}")
        }
        _ => code,
    }
}

/// Refuses a use in a place that may see the key and nothing else.
fn check_place(plan: &Plan<'_>, found: &Use<'_>, is_index_key: bool) -> Result<(), Refusal> {
    if model::runs_on_destroy(found.node) && !is_index_key {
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
    if found
        .node
        .enclosing(Kind::Argument)
        .is_some_and(|argument| argument.name() == "replace_triggered_by")
    {
        return Err(readers::unpaired_trigger(found.whole));
    }
    Ok(())
}

/// Turns the block's `count` into the new `for_each`, in each file that sets it.
pub fn write_for_each<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, symbol: Symbol<'a>, code: &str) {
    let blocks = cx.module.definitions(symbol).iter();
    for argument in blocks
        .flat_map(|block| block.arguments())
        .filter(|it| matches!(it.name(), "count" | "for_each"))
    {
        let value = argument.value();
        argument
            .name_node()
            .into_iter()
            .for_each(|name| draft.rename(name, "for_each"));
        // Where only the function changes, the layout and comments inside the call stay.
        match value.call("length").zip(value.name_node()) {
            Some(([inner], name)) if code == format!("toset({})", code_of(inner)) => {
                draft.rename(name, "toset")
            }
            _ => draft.replace(value, code),
        }
    }
}
