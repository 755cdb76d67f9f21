//! What one state holds of one block: its instances, and the key that each one's attributes tell.

use std::collections::{BTreeMap, BTreeSet};

use super::probe::Probe;
use crate::analysis::Context;
use crate::change::Move;
use crate::model::{Address, InstanceKey, Instances, State, Step, Symbol};

pub struct Record<'s> {
    pub state: &'s State,
    /// The key of each instance, where an attribute tells it.
    pub keys: BTreeMap<InstanceKey, Option<String>>,
    pub predates_count: bool,
    /// The attributes of a resource's instances.
    pub instances: Option<&'s Instances>,
}

impl<'s> Record<'s> {
    /// `at` is the module instance. `None` if earlier moves have yet to bring single instances to the block.
    pub fn of<'a>(
        cx: &Context<'a>,
        state: &'s State,
        at: &Address,
        symbol: Symbol<'a>,
        probes: &[Probe],
    ) -> Option<Self> {
        let name = stored_name(&Move::all_in(cx.module), state, at, symbol.to_string())?;
        let block = |key| {
            at.join(&Address(vec![Step {
                name: name.clone(),
                key,
            }]))
        };
        let own = state.resources().filter(|(address, _)| {
            address.0.starts_with(&at.0)
                && address
                    .0
                    .get(at.0.len())
                    .is_some_and(|step| step.name == name)
        });
        let olds: BTreeSet<Option<InstanceKey>> = own
            .flat_map(|(address, instances)| match &address.0[at.0.len()] {
                step if step.is_module() => vec![step.key.clone()],
                _ => instances.keys().cloned().collect(),
            })
            .collect();
        let read = |old: &Option<InstanceKey>, probe: &Probe| {
            let (call_key, own_key) = if probe.inner.0.is_empty() {
                (None, old)
            } else {
                (old.clone(), &None)
            };
            probe.read(
                state
                    .instances(&block(call_key).join(&probe.inner))?
                    .get(own_key)?,
            )
        };
        let key = |old: &Option<InstanceKey>| {
            (
                old.clone().unwrap_or(InstanceKey::Index(0)),
                probes.iter().find_map(|probe| read(old, probe)),
            )
        };
        Some(Self {
            state,
            keys: olds.iter().map(key).collect(),
            predates_count: olds.contains(&None),
            instances: state.instances(&block(None)),
        })
    }

    pub fn tells_all(&self) -> bool {
        self.keys.values().all(Option::is_some)
    }

    /// Takes the keys that no attribute tells from another block that counts the same collection.
    pub fn learn_from(&mut self, other: &Self) {
        if other.tells_all() && self.keys.keys().eq(other.keys.keys()) {
            for (own, told) in self.keys.values_mut().zip(other.keys.values()) {
                *own = own.take().or_else(|| told.clone());
            }
        }
    }

    /// The first instance on which this and the source differ. A provider may change a name's case.
    pub fn difference(
        &self,
        keys: &BTreeMap<InstanceKey, String>,
    ) -> Option<(&InstanceKey, Option<&String>)> {
        let is_spelling_of = |told: &String, key: &String| {
            told == key
                || told.eq_ignore_ascii_case(key) && keys.values().all(|other| other != told)
        };
        let differs = |(old, told): &(&InstanceKey, &Option<String>)| match (keys.get(old), told) {
            (Some(key), Some(told)) => !is_spelling_of(told, key),
            (key, told) => key.is_none() && told.is_none() && matches!(old, InstanceKey::Index(_)),
        };
        self.keys
            .iter()
            .find(differs)
            .map(|(old, told)| (old, told.as_ref()))
    }

    /// An instance that cannot be moved, since the state already holds another one under its new key.
    pub fn collision<'k>(
        &self,
        keys: &'k BTreeMap<InstanceKey, String>,
    ) -> Option<(&'k InstanceKey, InstanceKey)> {
        let mut moves = keys
            .iter()
            .map(|(old, new)| (old, InstanceKey::Key(new.clone())));
        moves.find(|(old, new)| {
            self.keys.contains_key(old) && self.keys.contains_key(new) && !keys.contains_key(new)
        })
    }
}

/// The name that a state has for a block, which is an older one while a rename waits to be applied.
fn stored_name(moves: &[Move<'_>], state: &State, at: &Address, name: String) -> Option<String> {
    let holds = |address: &Address| {
        let mut resource = at.join(address);
        let key = resource.0.last_mut().and_then(|step| step.key.take());
        state
            .instances(&resource)
            .is_some_and(|all| key.is_none() || all.contains_key(&key))
            || state
                .resources()
                .any(|(own, _)| own.0.starts_with(&at.join(address).0) && address.0[0].is_module())
    };
    let mut pending = moves
        .iter()
        .filter(|it| it.to.0[0].name == name && it.from.0[0].name != name && holds(&it.from));
    match (
        pending.next().map(|it| (&it.from.0[..], &it.to.0[..])),
        pending.next(),
    ) {
        (None, _) => Some(name),
        (Some(([from], [to])), None) if from.key.is_none() && to.key.is_none() => {
            Some(from.name.clone())
        }
        _ => None,
    }
}
