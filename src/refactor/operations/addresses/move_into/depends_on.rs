//! Keeps the order of operations. A whole call waits, or is waited for, where that adds no loop and
//! delays no data source. Elsewhere the waiting goes through a variable or an output.

use rustc_hash::FxHashSet;

use super::Transfer;
use crate::analysis::dependencies::{may_read_data, own_provider};
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{Symbol, SymbolKind, Usage};
use crate::syntax::{Kind, Node};

pub struct DependsOnEdits<'t, 'c, 'a> {
    transfer: &'t Transfer<'c, 'a>,
    /// All that the module will depend on.
    upstream: FxHashSet<Symbol<'a>>,
    lists: Vec<List<'a>>,
    /// For the `depends_on` of a new call.
    of_call: Vec<String>,
}

/// The changes to one block's `depends_on`.
struct List<'a> {
    block: Node<'a>,
    replaced: Vec<(Node<'a>, Vec<String>)>,
    added: Vec<String>,
}

impl<'t, 'c, 'a> DependsOnEdits<'t, 'c, 'a> {
    pub fn new(transfer: &'t Transfer<'c, 'a>) -> Result<Self, Refusal> {
        let call = transfer
            .to
            .existing
            .as_ref()
            .map(|existing| existing.symbol);
        if let Some(call) = call {
            check_awaited_by_call(transfer, call)?;
            check_waiting_for_call(transfer, call)?;
        }
        let upstream = transfer
            .cx
            .dependencies()
            .reach(transfer.blocks.symbols().chain(call));
        Ok(Self {
            transfer,
            upstream,
            lists: Vec::new(),
            of_call: Vec::new(),
        })
    }

    /// What a moved block lists in place of `awaited`, unless that takes a variable.
    pub fn inside(&mut self, awaited: Symbol<'a>) -> Option<Vec<String>> {
        let Transfer { cx, blocks, to } = self.transfer;
        if let Some(existing) = &to.existing {
            if awaited != existing.symbol {
                return None;
            }
            let blocks = existing
                .module
                .declarations()
                .filter(|(symbol, _)| symbol.kind.has_state());
            return Some(blocks.map(|(symbol, _)| symbol.to_string()).collect());
        }
        // The new call takes over a wait that all the moved blocks have.
        let needed = cx.dependencies().reach([awaited]);
        if blocks
            .symbols()
            .any(|moved| needed.contains(&moved) || !self.waits_anyway(moved, awaited))
        {
            return None;
        }
        if !self.of_call.contains(&awaited.to_string()) {
            self.of_call.push(awaited.to_string());
        }
        Some(Vec::new())
    }

    /// Whether it makes no difference to a moved declaration that the whole call waits for something.
    fn waits_anyway(&self, moved: Symbol<'a>, awaited: Symbol<'a>) -> bool {
        let Transfer { cx, blocks, .. } = self.transfer;
        match moved.kind {
            SymbolKind::Resource => cx.dependencies().reach([moved]).contains(&awaited),
            SymbolKind::Local => cx
                .module
                .own_references(moved)
                .iter()
                .all(|reference| blocks.holds(reference.node)),
            _ => cx.dependencies().lists(moved, awaited),
        }
    }

    pub fn may_wait_for_call(&self, user: Symbol<'a>) -> bool {
        let is_all =
            self.transfer.to.existing.is_none() && self.transfer.blocks.blocks().count() == 1;
        // A test that plans only a part of the module would see the wider wait.
        let cx = self.transfer.cx;
        let mut runs = cx.project.runs_of(cx.module).into_iter();
        let is_run_whole =
            runs.all(|run| run.targets().is_empty() && run.expected_failures().is_empty());
        !self.upstream.contains(&user)
            && (is_all
                || is_run_whole && matches!(user.kind, SymbolKind::Resource | SymbolKind::Output))
    }

    /// Changes the element of a `depends_on` that holds a reference.
    pub fn replace(&mut self, reference: Node<'a>, instead: Vec<String>) {
        let mut elements = reference
            .enclosing(Kind::Tuple)
            .into_iter()
            .flat_map(Node::children);
        let element = elements
            .find(|element| element.encloses(reference))
            .unwrap_or(reference);
        if let Some(block) = reference.enclosing(Kind::Block) {
            self.list_of(block).replaced.push((element, instead));
        }
    }

    /// A data source waits for a resource that it names itself, but not for one behind a variable or an output.
    pub fn keep_implied(&mut self, user: Symbol<'a>, used: Symbol<'a>, passed: String) {
        if user.kind == SymbolKind::Data
            && used.kind == SymbolKind::Resource
            && let Some(block) = self.transfer.cx.module.declaration(user)
        {
            self.list_of(block).added.push(passed);
        }
    }

    fn list_of(&mut self, block: Node<'a>) -> &mut List<'a> {
        let at = self
            .lists
            .iter()
            .position(|list| list.block == block)
            .unwrap_or(self.lists.len());
        if at == self.lists.len() {
            self.lists.push(List {
                block,
                replaced: Vec::new(),
                added: Vec::new(),
            });
        }
        &mut self.lists[at]
    }

    /// Edits the lists, and returns what a new call has to wait for.
    pub fn write(self, draft: &mut Draft<'a>) -> Result<Vec<String>, Refusal> {
        for list in &self.lists {
            list.write(draft)?;
        }
        Ok(self.of_call)
    }
}

impl<'a> List<'a> {
    fn write(&self, draft: &mut Draft<'a>) -> Result<(), Refusal> {
        let old: Vec<Node<'a>> = self
            .block
            .get("depends_on")
            .into_iter()
            .flat_map(Node::children)
            .collect();
        let new = self.new_elements(&old);
        let is_one_for_one =
            self.added.is_empty() && self.replaced.iter().all(|(_, instead)| instead.len() == 1);
        if is_one_for_one && (new.len() == old.len() || self.block.is_json()) {
            for (element, instead) in &self.replaced {
                draft.splice_in(*element, element.span(), &instead[0]);
            }
            return Ok(());
        }
        if self.block.is_json() {
            let reason =
                "a data source in JSON would no longer wait for the resource that it reads";
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "write it in a .tf file, and run again",
            )
            .at(self.block, "this one"));
        }
        draft.set_list(self.block, "depends_on", &new);
        Ok(())
    }

    /// What the block waits for after the changes, each once.
    fn new_elements(&self, old: &[Node<'a>]) -> Vec<String> {
        let mut all = Vec::new();
        for element in old {
            match self
                .replaced
                .iter()
                .find(|(replaced, _)| replaced == element)
            {
                Some((_, instead)) => all.extend_from_slice(instead),
                None => all.push(element.code().into_owned()),
            }
        }
        all.extend_from_slice(&self.added);
        let mut seen = FxHashSet::default();
        all.retain(|element| seen.insert(element.clone()));
        all
    }
}

/// All of a module waits for its call's `depends_on`, and so will the moved blocks.
fn check_awaited_by_call<'a>(transfer: &Transfer<'_, 'a>, call: Symbol<'a>) -> Result<(), Refusal> {
    let Transfer { cx, blocks, .. } = transfer;
    let graph = cx.dependencies();
    for &(awaited, reference) in graph.uses(call) {
        if awaited.kind == SymbolKind::Provider || reference.usage == Usage::Value {
            continue;
        }
        if let Some(moved) = blocks
            .symbols()
            .find(|moved| graph.leads_to(awaited, *moved))
        {
            return Err(cycle(
                format!("all of {call} waits for {moved}, which would then wait for itself"),
                reference.node,
            ));
        }
        for moved in blocks.symbols() {
            if may_read_data(cx.project, cx.module, moved) && !graph.lists(moved, awaited) {
                let reason = format!(
                    "all of {call} waits for {awaited}, so {moved} would read its data later than it does now"
                );
                return Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "leave it out, or move it into a new module",
                )
                .at(reference.node, "here"));
            }
            if own_provider(cx.project, cx.module, moved).is_some() {
                let reason = format!(
                    "{moved} configures a provider of its own, so it cannot be under a depends_on"
                );
                return Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "move it into a new module",
                )
                .at(reference.node, "here"));
            }
        }
    }
    Ok(())
}

/// Values pass through a module one by one, but whatever names the call as a whole waits for all of it.
fn check_waiting_for_call<'a>(
    transfer: &Transfer<'_, 'a>,
    call: Symbol<'a>,
) -> Result<(), Refusal> {
    let Transfer { cx, blocks, .. } = transfer;
    let upstream = cx.dependencies().reach(blocks.symbols());
    for reference in cx.module.own_references(call) {
        let (None, Some(user)) = (reference.node.next_step(), Symbol::user_of(reference.node))
        else {
            continue;
        };
        if reference.usage != Usage::Value
            && !blocks.has(user)
            && !upstream.contains(&user)
            && may_read_data(cx.project, cx.module, user)
            && let Some(moved) = blocks
                .symbols()
                .find(|moved| moved.kind.has_state() && !cx.dependencies().lists(user, *moved))
        {
            let reason = format!(
                "{user} waits for all of {call}, so it would read its data only after changes to {moved}"
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "move the blocks into a new module",
            )
            .at(reference.node, "here"));
        }
        let is_in_loop = if blocks.has(user) {
            reference.usage == Usage::Value
        } else {
            upstream.contains(&user)
        };
        if is_in_loop {
            return Err(cycle(
                format!("{user} waits for all of {call}, and the moved blocks need it"),
                reference.node,
            ));
        }
    }
    Ok(())
}

fn cycle(reason: String, place: Node<'_>) -> Refusal {
    Refusal::new(
        RefusalCode::Cycle,
        reason,
        "move the blocks into a new module",
    )
    .at(place, "here")
}
