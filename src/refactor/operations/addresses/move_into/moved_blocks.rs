//! What moves: the named blocks, and the locals that nothing else uses.

use super::destination::Destination;
use crate::analysis::Context;
use crate::analysis::dependencies::is_read_at_init;
use crate::change::{Refusal, RefusalCode};
use crate::model::{Address, Move, Symbol, SymbolKind, free_variables};
use crate::refactor::operations::addresses::checks;
use crate::syntax::{Kind, Node};

pub struct MovedBlocks<'a> {
    /// In the order of the source.
    pub items: Vec<(Symbol<'a>, Node<'a>)>,
}

impl<'a> MovedBlocks<'a> {
    pub fn gather(
        cx: &Context<'a>,
        symbols: &[Symbol<'a>],
        to: &Destination<'_, 'a>,
    ) -> Result<Self, Refusal> {
        let mut blocks = Self { items: Vec::new() };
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
            if !blocks.has(symbol) {
                blocks.items.push((symbol, admit(cx, symbol, to)?));
            }
        }
        if blocks.blocks().next().is_none() {
            return Err(Refusal::new(
                RefusalCode::NeedsDecision,
                "there is no block to move",
                "name one with the locals",
            ));
        }
        while let Some(local) = blocks.private_local(cx, to) {
            blocks.items.push(local);
        }
        blocks
            .items
            .sort_by_key(|(_, node)| (node.file().path(), node.span()));
        Ok(blocks)
    }

    /// A local that only moved code uses, and that can go along.
    fn private_local(
        &self,
        cx: &Context<'a>,
        to: &Destination<'_, 'a>,
    ) -> Option<(Symbol<'a>, Node<'a>)> {
        for used in self
            .symbols()
            .flat_map(|symbol| cx.dependencies().used_by(symbol))
        {
            if used.kind == SymbolKind::Local
                && !self.has(used)
                && let Ok(references) = cx.references(used)
                && references
                    .iter()
                    .all(|reference| self.holds(reference.node))
                && let Ok(node) = admit(cx, used, to)
            {
                return Some((used, node));
            }
        }
        None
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

    /// Whether some code moves.
    pub fn holds(&self, code: Node<'_>) -> bool {
        self.items.iter().any(|(_, node)| node.encloses(code))
    }

    /// Every node of the code that moves.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.items.iter().flat_map(|(_, node)| node.descendants())
    }
}

/// The code of a declaration, if the destination can take it.
fn admit<'a>(
    cx: &Context<'a>,
    symbol: Symbol<'a>,
    to: &Destination<'_, 'a>,
) -> Result<Node<'a>, Refusal> {
    let node = checks::sole_definition(cx.module, symbol)?;
    check_constants(cx, symbol)?;
    check_unread_at_init(cx, symbol)?;
    checks::check_history_follows(cx, symbol)?;
    let Some(module) = to.module() else {
        return Ok(node);
    };
    let inside = Address::of(to.call, None).join(&Address::of(symbol, None));
    for earlier in Move::all_in(cx.module) {
        if earlier.from == inside
            && earlier.to.starts_at(symbol)
            && let Some(block) = earlier.block
        {
            let reason = format!(
                "{symbol} was moved out of {}, so moving it back would form a loop",
                to.call
            );
            let remedy = "delete that `moved` block once every state has applied it";
            return Err(
                Refusal::new(RefusalCode::Cycle, reason, remedy).at(block, "earlier `moved` block")
            );
        }
    }
    if let Err(mut refusal) = checks::check_free(cx, module, symbol, &[]) {
        refusal.reason = format!("in {}, {}", to.folder, refusal.reason);
        refusal.remedy = format!("give it another name first: tfrefit rename {symbol} NEW");
        return Err(refusal);
    }
    Ok(node)
}

/// A new variable has no value during `init`, and a computed source would lead elsewhere from the new module.
fn check_constants<'a>(cx: &Context<'a>, call: Symbol<'a>) -> Result<(), Refusal> {
    if call.kind != SymbolKind::Module {
        return Ok(());
    }
    for argument in cx
        .module
        .definitions(call)
        .iter()
        .flat_map(|block| block.arguments())
    {
        let is_computed = free_variables(argument).next().is_some()
            || argument.name() == "source" && argument.value().string().is_none();
        if is_computed && is_read_at_init(cx.project, cx.module, call, argument.name()) {
            let reason = format!(
                "`init` needs `{}` of {call}, and could not work it out inside another module",
                argument.name()
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "write its value out, and run again",
            )
            .at(argument, "computed here"));
        }
    }
    Ok(())
}

/// An output has no value during `init`.
fn check_unread_at_init<'a>(cx: &Context<'a>, local: Symbol<'a>) -> Result<(), Refusal> {
    if local.kind != SymbolKind::Local || !cx.dependencies().is_needed_at_init(local) {
        return Ok(());
    }
    let reason = format!("`init` needs {local}, and could not read it from another module");
    Err(Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "leave it out",
    ))
}
