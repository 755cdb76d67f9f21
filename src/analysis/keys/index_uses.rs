//! What a block does with its `count.index` or `each`.

use super::{Domain, Order};
use crate::analysis::flow::{Carrier, Place, Search, Start};
use crate::analysis::is_same_value;
use crate::analysis::repetition::{indexed_by, picked_from};
use crate::model::{Module, Repetition, Symbol, builtin_uses};
use crate::syntax::Node;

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

pub struct IndexUse<'a> {
    /// `count.index`, `each.key` or `each.value`.
    pub node: Node<'a>,
    /// The code around it that has the meaning.
    pub whole: Node<'a>,
    pub meaning: Meaning<'a>,
}

pub fn index_uses<'a>(
    module: &Module<'a>,
    block: Symbol<'a>,
    domain: Domain<'a>,
) -> Vec<IndexUse<'a>> {
    let object = if domain.is_for_each() {
        "each"
    } else {
        "count"
    };
    let mut uses = Vec::new();
    for node in builtin_uses(module.definitions(block), object)
        .into_iter()
        .filter_map(Node::next_step)
    {
        let (meaning, whole) = classify(module, domain, node).unwrap_or((Meaning::Position, node));
        uses.push(IndexUse {
            node,
            whole,
            meaning,
        });
    }
    uses
}

/// `None` for a plain position.
fn classify<'a>(
    module: &Module<'a>,
    domain: Domain<'a>,
    node: Node<'a>,
) -> Option<(Meaning<'a>, Node<'a>)> {
    if domain.is_for_each() && node.step_name().as_deref() == Some("value") {
        return Some((Meaning::Item, node));
    }
    let (list, whole) = picked_from(node)?;
    let is_keys = domain.order == Order::Keys;
    if domain.is_listed_by(module, list) {
        return Some(match indexed_by(whole, "lookup") {
            Some((map, entry)) if is_keys && is_same_value(module, map, domain.node) => {
                (Meaning::MapValue, entry)
            }
            _ => (Meaning::Item, whole),
        });
    }
    let values = Domain {
        order: Order::Values,
        ..domain
    };
    if is_keys && values.is_listed_by(module, list) {
        return Some((Meaning::MapValue, whole));
    }
    let block = module.resolve(Symbol::named_by(list.unwrapped().splat_source())?)?;
    match module.repetition(block) {
        Repetition::Single => None,
        Repetition::Count(_) | Repetition::ForEach(_) => Some((Meaning::Partner(block), whole)),
    }
}

/// A search from each place where a block takes its element.
pub(super) fn from_items<'a>(
    module: &'a Module<'a>,
    block: Symbol<'a>,
    domain: Domain<'a>,
    field: &str,
) -> Search<'a> {
    let mut starts = Vec::new();
    for found in index_uses(module, block, domain) {
        if found.meaning == Meaning::Item {
            starts.push(Start {
                module,
                place: Place::Code(found.whole),
                carrier: Carrier::keyless(&[]),
            });
        }
    }
    Search::new(field, starts)
}
