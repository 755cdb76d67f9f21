//! Compares what waits for what in two revisions: waits that are lost, data sources that are delayed, and new cycles.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::Matching;
use super::deployments::Pair;
use super::inventory::{Inventory, ObjectKind};
use super::{Action, Change, DeploymentComparison, NewAddress, Note, NoteKind, Revisions};
use crate::analysis::waits::{Edges, Graph, Spread, Vertex};
use crate::model::{Address, Step, SymbolKind};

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
    // A block that has no objects here may have some in a test.
    for block in old.declarations.iter().filter(|block| !is_read(block)) {
        let successor = order.address_after(block, revisions.new_addresses);
        if successor != *block && order.old.has_objects_at(block) {
            order
                .successors
                .entry(block.clone())
                .or_default()
                .insert(successor);
        }
    }
    if let Some(cycle) = order.new_cycle(&old.declarations, &innermost(&new.declarations)) {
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
    let mut gone = Vec::new();
    let mut known = BTreeSet::new();
    for earlier in order.old.all_reads() {
        let address = order.address_after(&earlier, revisions.new_addresses);
        if order.new.find(&address).is_none() {
            gone.push(earlier);
        } else if is_read(&earlier) && old.declarations.contains(&earlier) {
            out.notes.extend(order.new_timing(&earlier, &address));
        } else {
            out.notes.extend(order.delay(&earlier, &address));
        }
        known.insert(address);
    }
    for address in new
        .declarations
        .difference(&known)
        .filter(|address| is_read(address))
    {
        // It is one of those of its type that are gone, so a note must hold for each.
        let candidates = gone
            .iter()
            .filter(|earlier| kind_of(earlier) == kind_of(address));
        let notes: Option<Vec<Note>> = candidates
            .map(|earlier| order.new_timing(earlier, address))
            .collect();
        out.notes.extend(notes.unwrap_or_default().pop());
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

fn kind_of(address: &Address) -> Option<(SymbolKind, &str)> {
    let symbol = address.0.last()?.symbol()?;
    Some((symbol.kind, symbol.ty))
}

fn is_read(address: &Address) -> bool {
    kind_of(address).is_some_and(|(kind, _)| kind.is_read())
}

struct Order<'o, 'n> {
    old: Graph<'o>,
    new: Graph<'n>,
    /// For each affected block of the base, the blocks that its objects end up in.
    successors: BTreeMap<Address, BTreeSet<Address>>,
}

impl<'n> Order<'_, 'n> {
    fn successors_of(&self, block: &Address) -> BTreeSet<Address> {
        self.successors
            .get(block)
            .cloned()
            .unwrap_or_else(|| BTreeSet::from([block.clone()]))
    }

    /// Where a fix says that a declaration ends up.
    fn address_after(&self, block: &Address, changes: &[NewAddress]) -> Address {
        let mut folders = self.old.folders_along(block).into_iter();
        let mut steps = Vec::new();
        for step in &block.0 {
            let folder = folders.next();
            match changes
                .iter()
                .find(|change| Some(&*change.folder) == folder && change.from == *step)
            {
                Some(change) => steps.extend(change.to.0.iter().cloned()),
                None => steps.push(step.clone()),
            }
        }
        Address(steps)
    }

    fn new_cycle(
        &mut self,
        olds: &BTreeSet<Address>,
        news: &BTreeSet<Address>,
    ) -> Option<Vec<Vertex<'n>>> {
        for edges in [Edges::Possible, Edges::Certain] {
            let cycle = self.new.cycle(news, edges)?;
            if self.old.cycle(olds, edges).is_none() {
                return Some(cycle);
            }
        }
        None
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
            let mut nodes: Vec<_> = targets
                .iter()
                .filter_map(|target| self.new.find(target))
                .map(|node| node.like(awaited))
                .collect();
            let spans_instances = self.old.spans_instances(awaited);
            let instances = Vec::from_iter(nodes.iter().map(|node| node.one_instance()));
            if !spans_instances {
                nodes.extend(&instances);
            }
            if nodes.is_empty()
                || nodes
                    .iter()
                    .any(|node| *node == new || nearest.contains(node))
            {
                continue;
            }
            let all = all.get_or_insert_with(|| self.new.all_awaited(new));
            if !nodes.iter().any(|node| all.contains(node)) {
                let part = if instances.iter().any(|node| all.contains(node)) {
                    "all instances of "
                } else {
                    ""
                };
                let text = format!(
                    "{successor} no longer waits for {part}{}",
                    self.new.address(nodes[0])
                );
                return Some(Note::new(NoteKind::Order, text, self.new.place(new)));
            }
        }
        None
    }

    /// A data source is read only after the changes to the resources that delay it.
    fn delay(&mut self, earlier: &Address, address: &Address) -> Option<Note> {
        let new = self.new.find(address)?;
        let delaying = self.new.delaying(new);
        if delaying.is_empty() {
            return None;
        }
        let old = self.old.find(earlier)?;
        let known: BTreeMap<Address, Spread> = self
            .old
            .delaying(old)
            .into_iter()
            .map(|node| (self.old.address(node), self.old.spread(old, node)))
            .collect();
        for node in delaying {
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
            let old_spread = |source: &&Address| known.get(*source).copied();
            let is_known = if self.new.spread(new, node) == Spread::Instances {
                sources
                    .iter()
                    .all(|source| old_spread(source) > Some(Spread::None))
            } else if address.0.len() > 1 && call_of(&awaited).starts_with(call_of(address)) {
                // Merged calls stay apart: each instance's data source waits for that instance alone.
                sources.is_empty() || sources.iter().any(|source| old_spread(source).is_some())
            } else {
                sources.iter().all(|source| old_spread(source).is_some())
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
