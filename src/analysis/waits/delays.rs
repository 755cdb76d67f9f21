//! What puts off the reading of a data source until the apply.

use std::collections::BTreeSet;
use std::iter;

use super::{Graph, MAX_FRAMES, Vertex};
use crate::analysis::repetition::is_at_most_one;
use crate::model::{Address, Engine, Repetition, SymbolKind, Usage};
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    None,
    /// A call that has one instance or none.
    Toggle,
    Instances,
}

impl<'a> Graph<'a> {
    /// The resources whose pending changes put off the reading of a data source, or of those in a remote call: those that it refers to itself,
    /// and those that its own `depends_on` or that of a call above it leads to. With a condition, all that it waits for.
    pub fn delaying(&mut self, data: Vertex<'a>) -> BTreeSet<Vertex<'a>> {
        if data.symbol.kind == SymbolKind::Ephemeral {
            return self.delaying_ephemeral(data);
        }
        let definitions = self.frames[data.frame].module.definitions(data.symbol);
        let lifecycles = definitions
            .iter()
            .flat_map(|block| block.blocks("lifecycle"));
        let has_condition = lifecycles
            .flat_map(Node::items)
            .any(|item| item.name().ends_with("condition"));
        let mut found = if has_condition {
            self.all_awaited(data)
        } else {
            self.behind_depends_on(data)
        };
        let direct = self.used_by(data.frame, data.symbol, |_| data.symbol.kind.is_read());
        found.extend(
            direct
                .into_iter()
                .filter(|used| used.symbol.kind == SymbolKind::Resource),
        );
        found.retain(|vertex| self.has_objects(*vertex));
        found
    }

    /// Only OpenTofu puts one off, and only for a resource that it names itself.
    fn delaying_ephemeral(&mut self, ephemeral: Vertex<'a>) -> BTreeSet<Vertex<'a>> {
        if self.project.settings.engine == Some(Engine::Terraform) {
            return BTreeSet::new();
        }
        let named = self
            .used_by(ephemeral.frame, ephemeral.symbol, |_| true)
            .into_iter();
        named
            .filter(|used| used.symbol.kind == SymbolKind::Resource)
            .collect()
    }

    /// A resource in a data source's own `depends_on` counts alone. All else counts with all that it waits for.
    fn behind_depends_on(&mut self, data: Vertex<'a>) -> BTreeSet<Vertex<'a>> {
        let owners: Vec<_> =
            iter::successors(Some(data), |inner| self.call_of(inner.frame)).collect();
        let (mut alone, mut followed) = (Vec::new(), Vec::new());
        for owner in owners {
            for listed in self.used_by(owner.frame, owner.symbol, |reference| {
                reference.usage != Usage::Value
            }) {
                match listed.symbol.kind {
                    SymbolKind::Data if owner.symbol.kind.is_read() => {}
                    SymbolKind::Resource if owner.symbol.kind.is_read() => alone.push(listed),
                    _ => followed.push(listed),
                }
            }
        }
        let mut found = self.search(followed.clone(), |_, _| false);
        found.extend(alone.into_iter().chain(followed));
        found
    }

    /// The data sources, and the remote calls, which may hold some. Those in the modules past a limit are left out.
    pub fn all_reads(&mut self) -> Vec<Address> {
        let (mut pending, mut found) = (vec![0], Vec::new());
        while let Some(frame) = pending.pop()
            && self.frames.len() < MAX_FRAMES
        {
            for symbol in self.frames[frame].module.symbols() {
                if symbol.kind.is_read() || symbol.kind == SymbolKind::Module {
                    match self.child(frame, symbol) {
                        Some(child) => pending.push(child),
                        None => found.push(self.address(Vertex::new(frame, symbol))),
                    }
                }
            }
        }
        found
    }

    /// Over which instances of the calls around both a data source waits for a resource. The engine keeps them apart only within one module.
    pub fn spread(&self, data: Vertex<'a>, resource: Vertex<'a>) -> Spread {
        if data.frame == resource.frame && data.symbol.kind.is_read() {
            return Spread::None;
        }
        let (ours, theirs) = (
            &self.frames[data.frame].calls,
            &self.frames[resource.frame].calls,
        );
        let shared = iter::zip(ours, theirs).take_while(|(ours, theirs)| ours.1 == theirs.1);
        let spreads = shared.map(|((caller, call), _)| match caller.repetition(*call) {
            Repetition::Single => Spread::None,
            Repetition::Count(count) if is_at_most_one(caller, count) => Spread::Toggle,
            Repetition::Count(_) | Repetition::ForEach(_) => Spread::Instances,
        });
        spreads.max().unwrap_or(Spread::None)
    }
}
