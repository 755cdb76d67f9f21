//! Compares what waits for what in two revisions: waits that are lost, data sources that are delayed, and new cycles.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::Matching;
use super::deployments::Pair;
use super::inventory::{Inventory, ObjectKind};
use super::{Action, Change, DeploymentComparison, Note, NoteKind, Revisions};
use crate::analysis::waits::Graph;
use crate::model::{Address, Step};

pub(super) fn compare<'o, 'n>(
    revisions: Revisions<'_, 'o, 'n>,
    pair: &Pair<'o, 'n>,
    matching: &Matching<'_>,
    (old, new): (&Inventory, &Inventory),
    out: &mut DeploymentComparison,
) {
    let (Some(old_root), Some(new_root)) = (pair.old, pair.new) else {
        return;
    };
    let mut order = Order {
        old: Graph::new(revisions.old, old_root.module),
        new: Graph::new(revisions.new, new_root.module),
        successors: BTreeMap::new(),
    };
    for (object, _) in &matching.lost {
        order
            .successors
            .entry(object.address.without_keys())
            .or_default();
    }
    for (old, new) in &matching.kept {
        if matches!(old.kind, ObjectKind::Resource | ObjectKind::RemoteCall) {
            order
                .successors
                .entry(old.address.without_keys())
                .or_default()
                .insert(new.address.without_keys());
        }
    }
    if let Some(cycle) = order.new.cycle(&innermost(&new.declarations))
        && order.old.cycle(&old.declarations).is_none()
    {
        let names = Vec::from_iter(
            cycle
                .iter()
                .map(|node| order.new.address(*node).to_string()),
        );
        let text = format!("these would wait for one another: {}", names.join(", "));
        let at = order.new.place(cycle[0]);
        out.changes.extend(at.clone().map(|at| {
            Change::new(
                Action::Undecided,
                order.new.address(cycle[0]),
                at,
                "the new code does not plan: it has a cycle",
            )
        }));
        out.notes.push(Note::new(NoteKind::Order, text, at));
        return;
    }
    for (block, successors) in order.successors.clone() {
        for successor in &successors {
            out.notes.extend(order.lost_wait(&block, successor));
        }
    }
    let olds: Vec<&Address> = old
        .declarations
        .iter()
        .filter(|address| is_data_source(address))
        .collect();
    for address in new
        .declarations
        .iter()
        .filter(|address| is_data_source(address))
    {
        let ty = address
            .0
            .last()
            .and_then(Step::symbol)
            .map(|symbol| symbol.ty);
        let mut earlier: Vec<&Address> = olds
            .iter()
            .copied()
            .filter(|old| {
                *old == address
                    || !new.declarations.contains(*old)
                        && old.0.last().and_then(Step::symbol).map(|symbol| symbol.ty) == ty
            })
            .collect();
        if earlier.contains(&address) {
            earlier = vec![address];
        }
        let mut certain = earlier.clone();
        certain.retain(|earlier| order.went_with_its_call(earlier, address));
        if certain.is_empty() {
            // It is one of them, so a note must hold for each.
            let notes: Option<Vec<Note>> = earlier
                .into_iter()
                .map(|earlier| order.new_timing(earlier, address))
                .collect();
            out.notes.extend(notes.unwrap_or_default().pop());
        } else {
            out.notes.extend(
                certain
                    .into_iter()
                    .find_map(|earlier| order.new_timing(earlier, address)),
            );
        }
    }
}

/// A new cycle through a call also goes through something affected inside it, so the rest of its module need not be searched.
fn innermost(declarations: &BTreeSet<Address>) -> BTreeSet<Address> {
    let mut innermost = declarations.clone();
    for address in declarations {
        innermost.remove(&Address(address.0[..address.0.len() - 1].to_vec()));
    }
    innermost
}

fn call_of(address: &Address) -> &[Step] {
    &address.0[..address.0.len() - 1]
}

fn is_data_source(address: &Address) -> bool {
    address
        .0
        .last()
        .is_some_and(|step| step.name.starts_with("data."))
}

struct Order<'o, 'n> {
    old: Graph<'o>,
    new: Graph<'n>,
    /// For each affected block of the base, the blocks that its objects end up in.
    successors: BTreeMap<Address, BTreeSet<Address>>,
}

impl Order<'_, '_> {
    fn successors_of(&self, block: &Address) -> BTreeSet<Address> {
        self.successors
            .get(block)
            .cloned()
            .unwrap_or_else(|| BTreeSet::from([block.clone()]))
    }

    /// Whether a data source has its old name, in a call that got the objects of its old call.
    fn went_with_its_call(&self, earlier: &Address, address: &Address) -> bool {
        let (before, after) = (call_of(earlier), call_of(address));
        earlier.0.last() == address.0.last()
            && !before.is_empty()
            && !after.is_empty()
            && self.successors.iter().any(|(block, successors)| {
                block.0.starts_with(before)
                    && successors
                        .iter()
                        .any(|successor| successor.0.starts_with(after))
            })
    }

    fn new_timing(&mut self, earlier: &Address, address: &Address) -> Option<Note> {
        self.delay(earlier, address)
            .or_else(|| self.lost_delay(earlier, address))
            .or_else(|| self.lost_wait(earlier, address))
    }

    /// Only the nearest waits are checked. Those behind them are checked for the blocks in between.
    fn lost_wait(&mut self, block: &Address, successor: &Address) -> Option<Note> {
        let (old, new) = (self.old.find(block)?, self.new.find(successor)?);
        let nearest = self.new.nearest_objects(vec![new]);
        let mut all = None;
        for awaited in self.old.nearest_objects(vec![old]) {
            let targets = self.successors_of(&self.old.address(awaited));
            let nodes: Vec<_> = targets
                .iter()
                .filter_map(|target| self.new.find(target))
                .map(|node| node.like(awaited))
                .collect();
            if nodes.is_empty()
                || nodes
                    .iter()
                    .any(|node| *node == new || nearest.contains(node))
            {
                continue;
            }
            let all = all.get_or_insert_with(|| self.new.all_awaited(new));
            if !nodes.iter().any(|node| all.contains(node)) {
                let text = format!(
                    "{successor} no longer waits for {}",
                    self.new.address(nodes[0])
                );
                return Some(Note::new(NoteKind::Order, text, self.new.place(new)));
            }
        }
        None
    }

    /// A data source is read only after the changes to the resources that delay it.
    fn delay(&mut self, earlier: &Address, address: &Address) -> Option<Note> {
        let (old, new) = (self.old.find(earlier)?, self.new.find(address)?);
        let known: BTreeMap<Address, bool> = self
            .old
            .delaying(old)
            .into_iter()
            .map(|node| {
                (
                    self.old.address(node),
                    self.old.waits_across_instances(old, node),
                )
            })
            .collect();
        for node in self.new.delaying(new) {
            let awaited = self.new.address(node);
            let mut sources: Vec<&Address> = self
                .successors
                .iter()
                .filter(|(_, targets)| targets.contains(&awaited))
                .map(|(source, _)| source)
                .collect();
            if sources.is_empty() && self.old.find(&awaited).is_some() {
                sources.push(&awaited);
            }
            let was_across = |source: &&Address| known.get(*source).copied();
            let is_known = if self.new.waits_across_instances(new, node) {
                sources
                    .iter()
                    .all(|source| was_across(source) == Some(true))
            } else if address.0.len() > 1 && call_of(&awaited).starts_with(call_of(address)) {
                // Merged calls stay apart: each instance's data source waits for that instance alone.
                sources.is_empty() || sources.iter().any(|source| was_across(source).is_some())
            } else {
                sources.iter().all(|source| was_across(source).is_some())
            };
            if !is_known {
                return Some(Note::new(
                    NoteKind::Order,
                    format!("{address} is now read only after changes to {awaited} are applied"),
                    self.new.place(new),
                ));
            }
        }
        None
    }

    /// A data source that is no longer put off is read before what it reads is there.
    fn lost_delay(&mut self, earlier: &Address, address: &Address) -> Option<Note> {
        let (old, new) = (self.old.find(earlier)?, self.new.find(address)?);
        let delaying: BTreeSet<Address> = self
            .new
            .delaying(new)
            .into_iter()
            .map(|node| self.new.address(node))
            .collect();
        for node in self.old.delaying(old) {
            let targets = self.successors_of(&self.old.address(node));
            if let Some(target) = targets.first()
                && targets.is_disjoint(&delaying)
                && self.new.find(target).is_some()
            {
                let text =
                    format!("{address} is no longer read after changes to {target} are applied");
                return Some(Note::new(NoteKind::Order, text, self.new.place(new)));
            }
        }
        None
    }
}
