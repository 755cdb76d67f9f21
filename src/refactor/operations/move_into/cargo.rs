//! What moves: the named blocks, and the locals that nothing else uses.

use super::destination::Destination;
use crate::analysis::Context;
use crate::change::{Refusal, RefusalCode};
use crate::model::{Address, Move, Reference, Symbol, SymbolKind};
use crate::refactor::addresses;
use crate::syntax::{Kind, Node};

pub struct Cargo<'a> {
    /// In the order of the source.
    pub items: Vec<(Symbol<'a>, Node<'a>)>,
}

impl<'a> Cargo<'a> {
    pub fn gather(
        cx: &Context<'a>,
        symbols: &[Symbol<'a>],
        to: &Destination<'_, 'a>,
    ) -> Result<Self, Refusal> {
        let mut cargo = Self { items: Vec::new() };
        for &symbol in symbols {
            if matches!(
                symbol.kind,
                SymbolKind::Variable | SymbolKind::Output | SymbolKind::Provider
            ) {
                let remedy = "name resources, data sources, module calls and locals; the rest is wired for them";
                return Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    format!("{symbol} belongs to this module"),
                    remedy,
                ));
            }
            if symbol == to.call {
                return Err(Refusal::new(
                    RefusalCode::Cycle,
                    format!("{symbol} cannot go into itself"),
                    "leave it out",
                ));
            }
            if !cargo.has(symbol) {
                cargo.items.push((symbol, admit(cx, symbol, to)?));
            }
        }
        if cargo.blocks().next().is_none() {
            return Err(Refusal::new(
                RefusalCode::NeedsDecision,
                "there is no block to move",
                "name one with the locals",
            ));
        }
        while let Some(local) = cargo.private_local(cx, to) {
            cargo.items.push(local);
        }
        cargo
            .items
            .sort_by_key(|(_, node)| (node.file().path(), node.span()));
        Ok(cargo)
    }

    fn private_local(
        &self,
        cx: &Context<'a>,
        to: &Destination<'_, 'a>,
    ) -> Option<(Symbol<'a>, Node<'a>)> {
        let used = self
            .symbols()
            .flat_map(|symbol| cx.dependencies().uses(symbol))
            .map(|(used, _)| *used);
        let is_private = |local| {
            cx.references(local)
                .is_ok_and(|uses| uses.iter().all(|it| self.holds(it)))
        };
        let mut locals = used
            .filter(|used| used.kind == SymbolKind::Local && !self.has(*used) && is_private(*used));
        locals.find_map(|local| Some((local, admit(cx, local, to).ok()?)))
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'a>> {
        self.items.iter().map(|(symbol, _)| *symbol)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Node<'a>> {
        self.items
            .iter()
            .map(|(_, node)| *node)
            .filter(|node| node.kind() == Kind::Block)
    }

    pub fn has(&self, symbol: Symbol<'_>) -> bool {
        self.symbols().any(|own| own == symbol)
    }

    /// Whether a reference stands in code that moves.
    pub fn holds(&self, reference: &Reference<'_>) -> bool {
        self.items
            .iter()
            .any(|(_, node)| node.encloses(reference.node))
    }
}

fn admit<'a>(
    cx: &Context<'a>,
    symbol: Symbol<'a>,
    to: &Destination<'_, 'a>,
) -> Result<Node<'a>, Refusal> {
    let node = addresses::sole_definition(cx.module, symbol)?;
    let Some(module) = to.module() else {
        return Ok(node);
    };
    let (inside, outside) = (
        Address::of(to.call, None).join(&Address::of(symbol, None)),
        symbol.to_string(),
    );
    let is_reverse = |it: &Move<'_>| {
        it.from == inside && it.to.0.first().is_some_and(|step| step.name == outside)
    };
    if let Some(earlier) = Move::all_in(cx.module)
        .into_iter()
        .find(is_reverse)
        .and_then(|it| it.block)
    {
        let reason = format!(
            "{symbol} was moved out of {}, so moving it back would form a loop",
            to.call
        );
        let remedy = "delete that `moved` block once every state has applied it";
        return Err(
            Refusal::new(RefusalCode::Cycle, reason, remedy).at(earlier, "earlier `moved` block")
        );
    }
    addresses::check_free(cx, module, symbol, &[]).map_err(|refusal| Refusal {
        reason: format!("in {}, {}", to.folder, refusal.reason),
        remedy: format!("give it another name first: tfrefit rename {symbol} NEW"),
        ..refusal
    })?;
    Ok(node)
}
