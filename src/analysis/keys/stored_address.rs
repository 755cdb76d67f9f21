//! Where a state holds a block, while some moves wait to be applied.

use std::collections::BTreeSet;

use crate::model::{Address, InstanceKey, Module, Move, Project, State};

/// Ends a circle of moves that makes an address ever longer.
const MAX_ADDRESSES: usize = 1_000;

/// The address that a state has for a block. `None` if moves have yet to bring it instances from several places,
/// or single ones.
pub(super) fn find<'a>(
    project: &'a Project<'a>,
    root: &str,
    state: &State,
    block: Address,
) -> Option<Address> {
    let mut earlier = earlier(project, root, &block);
    for address in earlier.iter().chain([&block]) {
        for (from, to) in moves_along(project, root, address) {
            let brings_a_part = is_in_block(&to, address)
                && !is_in_block(&from, address)
                && undo(&from, &to, address).is_none();
            if brings_a_part && holds(state, &from) {
                return None;
            }
        }
    }
    earlier.retain(|address| holds(state, address));
    (earlier.len() <= 1).then(|| earlier.pop().unwrap_or(block))
}

/// The addresses that all of a block had before the moves, the latest first.
pub fn earlier<'a>(project: &'a Project<'a>, root: &str, block: &Address) -> Vec<Address> {
    let mut addresses = vec![block.clone()];
    let mut next = 0;
    while let Some(address) = addresses.get(next).cloned() {
        next += 1;
        for (from, to) in moves_along(project, root, &address) {
            if let Some(before) = undo(&from, &to, &address)
                && !addresses.contains(&before)
                && addresses.len() < MAX_ADDRESSES
            {
                addresses.push(before);
            }
        }
    }
    addresses.split_off(1)
}

/// The moves of each module on the way to an address, from the root.
fn moves_along<'a>(
    project: &'a Project<'a>,
    root: &str,
    address: &Address,
) -> Vec<(Address, Address)> {
    let mut moves = Vec::new();
    let mut holder: Option<&Module<'a>> = project.module(root);
    for (depth, step) in address.0.iter().enumerate() {
        let Some(module) = holder else {
            break;
        };
        let at = Address(address.0[..depth].to_vec());
        moves.extend(
            Move::all_in(module)
                .iter()
                .map(|found| (at.join(&found.from), at.join(&found.to))),
        );
        holder = step.symbol().and_then(|call| project.callee(module, call));
    }
    moves
}

/// Where a block was before a move of all of it, or of a call above it.
fn undo(from: &Address, to: &Address, block: &Address) -> Option<Address> {
    let is_whole = from.last_key().is_none() && to.last_key().is_none();
    let (start, rest) = block.0.split_at_checked(to.0.len())?;
    let (start, rest) = (Address(start.to_vec()), Address(rest.to_vec()));
    if is_whole && start.without_last_key() == *to {
        return Some(from.with_last_key(start.last_key().cloned()).join(&rest));
    }
    (start == *to && !rest.0.is_empty()).then(|| from.join(&rest))
}

fn is_in_block(address: &Address, block: &Address) -> bool {
    Address(address.0.iter().take(block.0.len()).cloned().collect()).without_last_key() == *block
}

/// Whether a state holds anything at an address.
fn holds(state: &State, address: &Address) -> bool {
    let keys = stored_keys(state, address);
    match address.last_key() {
        Some(key) => keys.contains(&Some(key.clone())),
        None => !keys.is_empty(),
    }
}

/// The keys that a state has for a resource or a module call.
pub(super) fn stored_keys(state: &State, block: &Address) -> BTreeSet<Option<InstanceKey>> {
    let mut keys = BTreeSet::new();
    let Some((own, at)) = block.0.split_last() else {
        return keys;
    };
    for (address, instances) in state.resources() {
        match address.0.strip_prefix(at) {
            Some([step, ..]) if step.name == own.name && step.is_module() => {
                keys.insert(step.key.clone());
            }
            Some([step, ..]) if step.name == own.name => keys.extend(instances.keys().cloned()),
            _ => {}
        }
    }
    keys
}
