//! A block that kept its name, while its instances may have got other keys.

use std::collections::BTreeSet;

use super::versions::Versions;
use super::{report, revision, undecided};
use crate::analysis::compare::Pairing;
use crate::analysis::{Proven, compare};
use crate::change::{Draft, Refusal};
use crate::model::{Address, InstanceKey, Move, Repetition, Symbol, SymbolKind, builtin_uses};

impl<'a> Versions<'a> {
    pub(super) fn kept_name(
        &self,
        draft: &mut Draft<'a>,
        symbol: Symbol<'a>,
    ) -> Result<(), Refusal> {
        let Some((change, pairing)) = self.change_of_keys(symbol) else {
            return Ok(());
        };
        let Some(written) = self.instance_moves(symbol) else {
            return Ok(());
        };
        if pairing.is_none() && !written.is_empty() {
            return Ok(());
        }
        if let Repetition::Count(node) | Repetition::ForEach(node) =
            self.head.module.repetition(symbol)
        {
            draft.at = node.parent().unwrap_or(node).location();
        }
        report(draft, change);
        let Some(pairing) = pairing else {
            let reason =
                "the files do not tell for certain which new instance each old one becomes";
            return Err(undecided(
                reason,
                format!("write a moved block for each instance of {symbol} in the state"),
            ));
        };
        if !written.is_empty() {
            if let Some(certain) = pairing.clone().without_assumptions() {
                check_written(draft, symbol, &certain, &written)?;
            }
            report(draft, format!("some instances of {symbol} got new keys"));
        }
        let missing = pairing.map(|pairing| without_written(pairing, &written));
        if !missing.rules_out(Pairing::is_empty) {
            self.write(draft, symbol, symbol, missing);
        }
        Ok(())
    }

    /// How the keys of a block changed, with the pairing if that can be told. `None` if no move is needed.
    fn change_of_keys(&self, symbol: Symbol<'a>) -> Option<(String, Option<Proven<Pairing>>)> {
        let (old, new) = (
            self.base.module.repetition(symbol),
            self.head.module.repetition(symbol),
        );
        let pairing = match (old, new) {
            (Repetition::ForEach(_), Repetition::ForEach(_)) => {
                let pairing = compare::pair_changed_keys(
                    revision(&self.base, symbol),
                    revision(&self.head, symbol),
                )?;
                return Some((format!("instances of {symbol} got new keys"), Some(pairing)));
            }
            _ if !self.is_switched(symbol, symbol) => return None,
            (Repetition::ForEach(_), _) | (_, Repetition::ForEach(_)) => self.pair(symbol, symbol),
            _ if self.moves_by_itself(symbol) => return None,
            _ if self.reads_index(symbol) => self.pair(symbol, symbol),
            _ => Some(Proven::certain(Pairing::from([(first(old), first(new))]))),
        };
        Some((
            format!("{symbol} went from {} to {}", style(old), style(new)),
            pairing,
        ))
    }

    /// Terraform moves a resource to and from `[0]` unasked, unless a `moved` block names it.
    fn moves_by_itself(&self, symbol: Symbol<'a>) -> bool {
        let moves = Move::all_in(self.head.module);
        let mut addresses = moves.iter().flat_map(|found| [&found.from, &found.to]);
        symbol.kind == SymbolKind::Resource && !addresses.any(|address| address.starts_at(symbol))
    }

    fn reads_index(&self, symbol: Symbol<'a>) -> bool {
        let blocks = [
            self.base.module.definitions(symbol),
            self.head.module.definitions(symbol),
        ]
        .concat();
        !builtin_uses(&blocks, "count").is_empty()
    }
}

/// Refuses a move that takes an instance to the place of another.
fn check_written(
    draft: &mut Draft<'_>,
    symbol: Symbol<'_>,
    pairing: &Pairing,
    written: &[Move<'_>],
) -> Result<(), Refusal> {
    let successors: BTreeSet<Address> = pairing
        .values()
        .map(|key| Address::of(symbol, key.clone()))
        .collect();
    for Move { from, to, block } in written {
        let Some(key) = pairing.get(&from.0[0].key) else {
            continue;
        };
        let right = Address::of(symbol, key.clone());
        if right == *to || !successors.contains(to) {
            continue;
        }
        draft.message = Some(format!(
            "{from} is moved to {to}, but has the arguments of {right}"
        ));
        if let Some(target) = block.and_then(|block| block.get("to")) {
            draft.at = target.location();
        }
        let reason = "the plan will change or replace the object, to make it the other instance";
        return Err(undecided(
            reason,
            format!("move it to {right}, unless the state is in another order"),
        ));
    }
    Ok(())
}

fn without_written(mut pairing: Pairing, written: &[Move<'_>]) -> Pairing {
    for found in written {
        pairing.remove(&found.from.0[0].key);
    }
    pairing
}

fn first(repetition: Repetition<'_>) -> Option<InstanceKey> {
    matches!(repetition, Repetition::Count(_)).then_some(InstanceKey::Index(0))
}

fn style(repetition: Repetition<'_>) -> &'static str {
    match repetition {
        Repetition::Single => "a single instance",
        Repetition::Count(_) => "count",
        Repetition::ForEach(_) => "for_each",
    }
}
