//! Keeps the order of operations. A whole call waits, or is waited for, where that adds no loop and
//! delays no data source. Elsewhere the waiting goes through a variable or an output.

use rustc_hash::FxHashSet;

use super::Transfer;
use crate::analysis::dependencies::{may_read_data, own_provider, user_of};
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{Symbol, SymbolKind, Usage};
use crate::syntax::{Kind, Node};

pub struct Waits<'t, 'c, 'a> {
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

impl<'t, 'c, 'a> Waits<'t, 'c, 'a> {
    pub fn new(transfer: &'t Transfer<'c, 'a>) -> Result<Self, Refusal> {
        let call = transfer
            .to
            .existing
            .as_ref()
            .map(|existing| existing.symbol);
        call.map_or(Ok(()), |call| check_no_loop(transfer, call))?;
        let upstream = transfer
            .cx
            .dependencies()
            .reach(transfer.cargo.symbols().chain(call));
        Ok(Self {
            transfer,
            upstream,
            lists: Vec::new(),
            of_call: Vec::new(),
        })
    }

    /// What a moved block lists in place of `awaited`, unless that takes a variable.
    pub fn inside(&mut self, awaited: Symbol<'a>) -> Option<Vec<String>> {
        let Transfer { cx, cargo, to } = self.transfer;
        if let Some(existing) = &to.existing {
            let blocks = existing
                .module
                .declarations()
                .map(|(symbol, _)| symbol)
                .filter(|it| it.kind.has_state());
            return (awaited == existing.symbol).then(|| blocks.map(|it| it.to_string()).collect());
        }
        let graph = cx.dependencies();
        let lists_it = |user| {
            graph
                .uses(user)
                .iter()
                .any(|(used, it)| *used == awaited && it.usage != Usage::Value)
        };
        let waits_anyway = |user: Symbol<'a>| match user.kind {
            SymbolKind::Resource => graph.reach([user]).contains(&awaited),
            SymbolKind::Local => cx
                .module
                .own_references(user)
                .iter()
                .all(|it| cargo.holds(it)),
            _ => lists_it(user),
        };
        let is_shared = cargo.symbols().all(waits_anyway)
            && !cargo
                .symbols()
                .any(|it| graph.reach([awaited]).contains(&it));
        if is_shared && !self.of_call.contains(&awaited.to_string()) {
            self.of_call.push(awaited.to_string());
        }
        is_shared.then(Vec::new)
    }

    pub fn may_wait_for_call(&self, user: Symbol<'a>) -> bool {
        let is_all =
            self.transfer.to.existing.is_none() && self.transfer.cargo.blocks().count() == 1;
        !self.upstream.contains(&user)
            && (is_all || matches!(user.kind, SymbolKind::Resource | SymbolKind::Output))
    }

    /// Changes the element of a `depends_on` that holds a reference.
    pub fn replace(&mut self, reference: Node<'a>, instead: Vec<String>) {
        let is_element = |node: &Node<'a>| {
            node.parent()
                .is_some_and(|parent| parent.kind() == Kind::Tuple)
        };
        let element = [reference]
            .into_iter()
            .chain(reference.ancestors())
            .find(is_element)
            .unwrap_or(reference);
        if let Some(block) = reference.enclosing(Kind::Block) {
            self.list_of(block).replaced.push((element, instead));
        }
    }

    /// A data source waits for a resource that it names itself, but not for one behind a variable or an output.
    pub fn keep_implied(&mut self, user: Symbol<'a>, used: Symbol<'a>, passed: String) {
        let is_implied = user.kind == SymbolKind::Data && used.kind == SymbolKind::Resource;
        if let Some(block) = self
            .transfer
            .cx
            .module
            .declaration(user)
            .filter(|_| is_implied)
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
        self.lists.iter().try_for_each(|list| list.write(draft))?;
        Ok(self.of_call)
    }
}

impl<'a> List<'a> {
    fn write(&self, draft: &mut Draft<'a>) -> Result<(), Refusal> {
        let argument = self.block.argument("depends_on");
        let elements: Vec<Node<'a>> = argument
            .into_iter()
            .flat_map(|it| it.value().children())
            .collect();
        let instead = |element: &Node<'a>| {
            let replaced = self.replaced.iter().find(|(old, _)| old == element);
            replaced.map_or_else(|| vec![element.code().into_owned()], |(_, new)| new.clone())
        };
        let mut seen = FxHashSet::default();
        let all: Vec<String> = elements
            .iter()
            .flat_map(instead)
            .chain(self.added.clone())
            .filter(|it| seen.insert(it.clone()))
            .collect();
        let is_one_for_one =
            self.added.is_empty() && self.replaced.iter().all(|(_, new)| new.len() == 1);
        if is_one_for_one && (all.len() == elements.len() || self.block.is_json()) {
            self.replaced
                .iter()
                .for_each(|(old, new)| draft.splice_in(*old, old.span(), &new[0]));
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
        match argument {
            Some(argument) if all.is_empty() => draft.remove(argument),
            Some(argument) if argument.text().contains('\n') => {
                draft.replace(argument.value(), &format!("[\n{},\n]", all.join(",\n")))
            }
            Some(argument) => draft.replace(argument.value(), &format!("[{}]", all.join(", "))),
            None => draft.add_items(self.block, &format!("\ndepends_on = [{}]", all.join(", "))),
        }
        Ok(())
    }
}

/// Values pass through a module one by one. But all of it waits for its call's `depends_on`, and
/// whatever names the call as a whole waits for all of it.
fn check_no_loop<'a>(transfer: &Transfer<'_, 'a>, call: Symbol<'a>) -> Result<(), Refusal> {
    let (Transfer { cx, cargo, .. }, graph) = (transfer, transfer.cx.dependencies());
    let refuse = |reason: String, place| {
        Err(Refusal::new(
            RefusalCode::Cycle,
            reason,
            "move the blocks into a new module",
        )
        .at(place, "here"))
    };
    for (awaited, reference) in graph
        .uses(call)
        .iter()
        .filter(|(used, it)| used.kind != SymbolKind::Provider && it.usage != Usage::Value)
    {
        let before = graph.reach([*awaited]);
        if let Some(moved) = cargo
            .symbols()
            .find(|it| it == awaited || before.contains(it))
        {
            return refuse(
                format!("all of {call} waits for {moved}, which would then wait for itself"),
                reference.node,
            );
        }
        let waits_already = |it| {
            graph
                .uses(it)
                .iter()
                .any(|(used, how)| used == awaited && how.usage != Usage::Value)
        };
        if let Some(moved) = cargo
            .symbols()
            .find(|it| may_read_data(cx.project, cx.module, *it) && !waits_already(*it))
        {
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
        if let Some(moved) = cargo
            .symbols()
            .find(|it| own_provider(cx.project, cx.module, *it).is_some())
        {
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
    let upstream = graph.reach(cargo.symbols());
    for reference in cx
        .module
        .own_references(call)
        .iter()
        .filter(|it| it.node.next_step().is_none())
    {
        let is_in_loop = |user: &Symbol<'a>| {
            if cargo.has(*user) {
                reference.usage == Usage::Value
            } else {
                upstream.contains(user)
            }
        };
        if let Some(user) = user_of(reference.node).filter(is_in_loop) {
            return refuse(
                format!("{user} waits for all of {call}, and the moved blocks need it"),
                reference.node,
            );
        }
    }
    Ok(())
}
