//! A block that kept its name, while its instances may have got other keys.

use super::instances::{self, Block, Pairing};
use super::versions::Versions;
use super::{report, undecided};
use crate::change::{Draft, Move, Refusal};
use crate::model::{Address, InstanceKey, Repetition, Step, Symbol, SymbolKind};
use crate::syntax::Kind;

impl<'a> Versions<'a> {
    pub(super) fn kept_name(
        &self,
        draft: &mut Draft<'a>,
        symbol: Symbol<'a>,
    ) -> Result<(), Refusal> {
        let (old, new) = (
            self.base.module.repetition(symbol),
            self.head.module.repetition(symbol),
        );
        let (change, pairing) = match (old, new) {
            (Repetition::ForEach(_), Repetition::ForEach(_)) => {
                let [old, new] = [&self.base, &self.head].map(|cx| Block { cx, symbol });
                let changed =
                    instances::pair_changed_keys(old, new).filter(|it| !it.keys.is_empty());
                let Some(pairing) = changed else {
                    return Ok(());
                };
                (format!("instances of {symbol} got new keys"), Some(pairing))
            }
            _ if !self.is_switched(symbol, symbol) => return Ok(()),
            (Repetition::ForEach(_), _) | (_, Repetition::ForEach(_)) => {
                (switch(symbol, old, new), self.pair(symbol, symbol))
            }
            _ if self.moves_by_itself(symbol) => return Ok(()),
            _ if self.reads_index(symbol) => (switch(symbol, old, new), self.pair(symbol, symbol)),
            _ => (
                switch(symbol, old, new),
                Some(Pairing::of(first(old), first(new))),
            ),
        };
        let Some(written) = self
            .instance_moves(symbol)
            .filter(|it| it.is_empty() || pairing.is_some())
        else {
            return Ok(());
        };
        if let Repetition::Count(node) | Repetition::ForEach(node) = new {
            draft.at = node.parent().unwrap_or(node).location();
        }
        report(draft, change);
        let mut pairing = pairing.ok_or_else(|| {
            let reason =
                "the files do not tell for certain which new instance each old one becomes";
            undecided(
                reason,
                format!("write a moved block for each instance of {symbol} in the state"),
            )
        })?;
        if !written.is_empty() {
            check_written(draft, symbol, &pairing, &written)?;
            let is_written =
                |from: &Option<InstanceKey>| written.iter().any(|it| it.from.0[0].key == *from);
            pairing.keys.retain(|from, _| !is_written(from));
            report(draft, format!("some instances of {symbol} got new keys"));
        }
        if !pairing.keys.is_empty() {
            self.write(draft, symbol, symbol, &pairing);
        }
        Ok(())
    }

    /// Terraform moves a resource to and from `[0]` unasked, unless a `moved` block names it.
    fn moves_by_itself(&self, symbol: Symbol<'a>) -> bool {
        let names = |address: &Address| address.0.first().and_then(Step::symbol) == Some(symbol);
        symbol.kind == SymbolKind::Resource
            && !Move::all_in(self.head.module)
                .iter()
                .any(|it| names(&it.from) || names(&it.to))
    }

    fn reads_index(&self, symbol: Symbol<'a>) -> bool {
        let blocks = [&self.base, &self.head]
            .into_iter()
            .flat_map(|cx| cx.module.definitions(symbol));
        blocks
            .flat_map(|it| it.descendants())
            .any(|it| it.kind() == Kind::Variable && it.name() == "count")
    }
}

/// Refuses a move that takes an instance to the place of another.
fn check_written(
    draft: &mut Draft<'_>,
    symbol: Symbol<'_>,
    pairing: &Pairing,
    written: &[Move<'_>],
) -> Result<(), Refusal> {
    let address = |key: &Option<InstanceKey>| Address::of(symbol, key.clone());
    for Move { from, to, block } in written {
        let Some(right) = pairing
            .keys
            .get(&from.0[0].key)
            .map(address)
            .filter(|right| right != to)
        else {
            continue;
        };
        if pairing.keys.values().any(|other| address(other) == *to) && !pairing.marks.is_assumed() {
            draft.message = Some(format!(
                "{from} is moved to {to}, but has the arguments of {right}"
            ));
            draft.at = block
                .and_then(|it| it.get("to"))
                .map_or(draft.at.clone(), |it| it.location());
            let reason =
                "the plan will change or replace the object, to make it the other instance";
            return Err(undecided(
                reason,
                format!("move it to {right}, unless the state is in another order"),
            ));
        }
    }
    Ok(())
}

fn first(repetition: Repetition<'_>) -> Option<InstanceKey> {
    matches!(repetition, Repetition::Count(_)).then_some(InstanceKey::Index(0))
}

fn switch(symbol: Symbol<'_>, old: Repetition<'_>, new: Repetition<'_>) -> String {
    format!("{symbol} went from {} to {}", style(old), style(new))
}

fn style(repetition: Repetition<'_>) -> &'static str {
    match repetition {
        Repetition::Single => "a single instance",
        Repetition::Count(_) => "count",
        Repetition::ForEach(_) => "for_each",
    }
}
