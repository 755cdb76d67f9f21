//! What one state holds of one block: its instances, and the key that each one's attributes tell.

use std::collections::BTreeMap;

use super::StateDifference;
use super::evidence::{KeyEvidence, KeyMap};
use super::probe::{Probe, Stored};
use super::stored_address::stored_keys;
use crate::eval::{Marks, Trust};
use crate::instance::Instance;
use crate::model::{Address, InstanceKey, Instances, State, Symbol, attributes};

pub(super) struct StateKeys<'s> {
    pub state: &'s State,
    /// The new key of each instance, where an attribute tells it.
    pub keys: BTreeMap<InstanceKey, Option<String>>,
    predates_count: bool,
    keeps_case: bool,
    /// The state marks a key as sensitive.
    pub has_secret: bool,
    /// The attributes of a resource's instances.
    pub instances: Option<&'s Instances>,
}

impl<'s> StateKeys<'s> {
    /// `address` is where the state has the block.
    pub fn of(state: &'s State, address: &Address, block: Symbol<'_>, probes: &[Probe]) -> Self {
        let olds = stored_keys(state, address);
        let mut keys = BTreeMap::new();
        let mut has_secret = false;
        for old in &olds {
            let mut told = None;
            for stored in probes
                .iter()
                .filter_map(|probe| probe.read(state, address, old))
            {
                match stored {
                    Stored::Key(key) => told = told.or(Some(key)),
                    Stored::Secret => has_secret = true,
                }
            }
            keys.insert(old.clone().unwrap_or(InstanceKey::Index(0)), told);
        }
        Self {
            state,
            keys,
            has_secret,
            predates_count: olds.contains(&None),
            keeps_case: attributes::stores_as_written(block),
            instances: state.instances(address),
        }
    }

    pub fn tells_all(&self) -> bool {
        self.keys.values().all(Option::is_some)
    }

    /// The keys that it does tell.
    pub fn told(&self) -> KeyMap {
        self.keys
            .iter()
            .filter_map(|(old, key)| Some((old.clone(), key.clone()?)))
            .collect()
    }

    /// Takes the keys that no attribute tells from another block that counts the same collection.
    pub fn learn_from(&mut self, other: &Self) {
        self.has_secret |= other.has_secret;
        if !other.tells_all() || !self.keys.keys().eq(other.keys.keys()) {
            return;
        }
        for (own, told) in self.keys.values_mut().zip(other.keys.values()) {
            if own.is_none() {
                own.clone_from(told);
            }
        }
    }

    /// The first instance on which this and the source differ.
    pub fn difference(&self, keys: &KeyMap) -> Option<StateDifference> {
        for (old, held) in &self.keys {
            match (held, keys.get(old)) {
                (Some(held), Some(given))
                    if held != given && (self.keeps_case || !is_spelling_of(held, given, keys)) =>
                {
                    return Some(StateDifference::Key {
                        old: old.clone(),
                        held: held.clone(),
                        given: given.clone(),
                    });
                }
                (None, None) if matches!(old, InstanceKey::Index(_)) => {
                    return Some(StateDifference::Count {
                        held: self.keys.len(),
                        given: keys.len(),
                    });
                }
                _ => {}
            }
        }
        None
    }

    /// An instance that cannot be moved, with its new key, under which the state already holds another one.
    pub fn collision(&self, keys: &KeyMap) -> Option<(InstanceKey, InstanceKey)> {
        for (old, new) in keys {
            let new = InstanceKey::Key(new.clone());
            if self.keys.contains_key(old)
                && self.keys.contains_key(&new)
                && !keys.contains_key(&new)
            {
                return Some((old.clone(), new));
            }
        }
        None
    }

    /// Adds what this state shows to evidence that agrees with it.
    pub fn confirm(&self, evidence: &mut KeyEvidence) {
        evidence.predates_count |= self.predates_count;
        if self.keys.is_empty() {
            return;
        }
        evidence.is_empty_because = None;
        if self.tells_all() {
            evidence.marks = confirmed_by_state(&evidence.marks);
            evidence.state = Some(self.state.label.clone());
        }
    }

    /// Evidence that rests on this state alone.
    pub fn evidence(&self, instance: Instance, keys: KeyMap) -> KeyEvidence {
        KeyEvidence {
            instance,
            keys: Ok(keys),
            deployed_keys: None,
            marks: Marks::default(),
            is_empty_because: None,
            state: Some(self.state.label.clone()),
            predates_count: self.predates_count,
        }
    }
}

/// A state shows what was deployed and what the provider reported. It shows nothing of other callers.
pub(super) fn confirmed_by_state(marks: &Marks) -> Marks {
    marks.confirmed(&[Trust::Default, Trust::Argument])
}

/// A provider may change the case of a name.
fn is_spelling_of(held: &str, given: &str, keys: &KeyMap) -> bool {
    held.eq_ignore_ascii_case(given) && keys.values().all(|other| other != held)
}
