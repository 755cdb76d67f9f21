//! Checks the source's keys against states, and takes from them the keys that the source cannot tell.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::evidence::{KeyEvidence, KeyMap, check_unique};
use super::problem::Keyed;
use super::state_keys::StateKeys;
use super::{Domain, KeyProblem, StateDifference, probe, stored_address};
use crate::analysis::dependencies::repeats_over_a_wait;
use crate::analysis::repetition::Source;
use crate::analysis::{Context, same_instances};
use crate::eval::Marks;
use crate::instance::{CallKey, Instance};
use crate::model::{Address, InstanceKey, MoveStyle, State, Symbol};
use crate::syntax::Node;

/// A block in one place of a root, which that root's states may hold.
struct StoredBlock<'s, 'a> {
    cx: &'s Context<'a>,
    block: Symbol<'a>,
    domain: Domain<'a>,
    key: Node<'s>,
    root: &'s str,
    /// The module instance, from the root.
    address: &'s Address,
    /// Where the text around a key is evaluated.
    instance: Instance,
}

pub(super) fn consult<'a>(
    cx: &Context<'a>,
    block: Symbol<'a>,
    domain: Domain<'a>,
    key: Node<'_>,
    evidence: Vec<KeyEvidence>,
) -> Keyed<'a, Vec<KeyEvidence>> {
    // The deployments of a root may each be the one that wrote any of its states.
    let mut places: BTreeMap<(&str, Address), Vec<KeyEvidence>> = BTreeMap::new();
    let mut settled = Vec::new();
    for found in evidence {
        if block.kind.has_state()
            && has_any(cx, &found)
            && let Some(deployment) = cx.evaluator.deployment(found.instance)
            && let Ok(address) = cx.evaluator.address(found.instance)
        {
            places
                .entry((deployment.root, address))
                .or_default()
                .push(found);
        } else {
            settled.push(found);
        }
    }
    for ((root, address), evidence) in places {
        let instance = match &evidence[..] {
            [only] => only.instance,
            _ => cx.evaluator.generic(cx.module),
        };
        let stored = StoredBlock {
            cx,
            block,
            domain,
            key,
            root,
            address: &address,
            instance,
        };
        settled.extend(stored.consult(states_of(cx, root), evidence)?);
    }
    Ok(settled)
}

/// Refuses if a state holds the block in an instance of its module that the source does not have.
pub(super) fn check_all_covered<'a>(
    cx: &Context<'a>,
    block: Symbol<'a>,
    evidence: &[KeyEvidence],
) -> Keyed<'a, ()> {
    let stored = cx.project.stored_instances(cx.module, block);
    let (mut covered, mut open_roots) = (BTreeSet::new(), BTreeSet::new());
    for found in evidence.iter().filter(|_| !stored.is_empty()) {
        let Some(deployment) = cx.evaluator.deployment(found.instance) else {
            return Ok(());
        };
        match cx.evaluator.address(found.instance) {
            Ok(at) => {
                let own = at.join(&Address::of(block, None));
                let earlier = stored_address::earlier(cx.project, deployment.root, &own);
                covered.extend(
                    earlier
                        .into_iter()
                        .chain([own])
                        .map(|address| (deployment.root, address)),
                );
            }
            Err(CallKey::Unknown(_)) => _ = open_roots.insert(deployment.root),
            Err(_) => {}
        }
    }
    for (root, state, address) in stored {
        if !open_roots.contains(root) && !covered.contains(&(root, address.without_last_key())) {
            return Err(KeyProblem::OnlyInState {
                state: state.label.clone(),
                address,
            }
            .into());
        }
    }
    Ok(())
}

/// Whether the root that some evidence belongs to has a state.
pub(super) fn has_any(cx: &Context<'_>, evidence: &KeyEvidence) -> bool {
    cx.evaluator
        .deployment(evidence.instance)
        .is_some_and(|deployment| !states_of(cx, deployment.root).is_empty())
}

fn states_of<'a>(cx: &Context<'a>, root: &str) -> &'a [Result<Arc<State>, String>] {
    match cx
        .project
        .module(root)
        .and_then(|module| cx.project.root(module))
    {
        Some(root) => &root.states,
        None => &[],
    }
}

impl<'a> StoredBlock<'_, 'a> {
    fn consult(
        &self,
        states: &'a [Result<Arc<State>, String>],
        mut evidence: Vec<KeyEvidence>,
    ) -> Keyed<'a, Vec<KeyEvidence>> {
        let mut stored = Vec::new();
        for state in states {
            match state {
                Ok(state) => stored.extend(self.read(state)),
                Err(error) => return Err(KeyProblem::UnreadableState(error.clone()).into()),
            }
        }
        if let Some(secret) = stored.iter().find(|state_keys| state_keys.has_secret) {
            return Err(KeyProblem::SensitiveInState(secret.state.label.clone()).into());
        }
        let without_values = evidence
            .iter()
            .filter_map(KeyEvidence::missing_keys)
            .count();
        let mut supplied = Vec::new();
        // A local state beside those that are named may be an older one of the same deployment.
        let has_named = stored.iter().any(|state_keys| !state_keys.state.is_local);
        let mut covered = 0;
        for state_keys in &stored {
            let own = self.check(state_keys, &mut evidence)?;
            covered += usize::from(own.is_some() && !(has_named && state_keys.state.is_local));
            supplied.extend(own);
        }
        for keys in supplied.iter().flat_map(|found| &found.keys) {
            check_unique(keys)?;
        }
        // A state that holds instances and tells nothing of them leaves its deployment unexplained.
        let is_explained = stored.len() == states.len() && stored.iter().all(StateKeys::tells_all);
        if is_explained
            && covered >= without_values
            && stored.iter().any(|state_keys| !state_keys.keys.is_empty())
        {
            evidence.retain(|found| found.keys.is_ok());
        }
        evidence.extend(supplied);
        Ok(evidence)
    }

    /// What a state tells of the block. Where its attributes do not, those of a block over the same elements may.
    fn read(&self, state: &'a State) -> Option<StateKeys<'a>> {
        let mut own = self.read_block(state, self.block)?;
        for (other, _) in self.cx.module.declarations() {
            if other != self.block
                && other.kind.has_state()
                && self.has_same_elements(other)
                && let Some(theirs) = self.read_block(state, other)
            {
                own.learn_from(&theirs);
            }
        }
        Some(own)
    }

    fn read_block(&self, state: &'a State, block: Symbol<'a>) -> Option<StateKeys<'a>> {
        let probes = probe::find(self.cx, self.instance, block, self.domain, self.key);
        let address = self.address.join(&Address::of(block, None));
        let stored = stored_address::find(self.cx.project, self.root, state, address)?;
        Some(StateKeys::of(state, &stored, block, &probes))
    }

    fn has_same_elements(&self, other: Symbol<'a>) -> bool {
        let Some(source) = Source::of(self.cx.module, other) else {
            return false;
        };
        // The same code is the same sort of collection, so this rests on nothing new.
        let domain = Domain::of(self.cx, source.basis, true).add_to(&mut Marks::default());
        domain.is_same(self.cx.module, self.domain)
    }

    /// Confirms the evidence that agrees with a state. Returns evidence of the state's own if it has keys that no other has.
    fn check(
        &self,
        stored: &StateKeys<'a>,
        evidence: &mut [KeyEvidence],
    ) -> Keyed<'a, Option<KeyEvidence>> {
        let mut candidates: Vec<&mut KeyEvidence> = evidence
            .iter_mut()
            .filter(|found| self.could_have_written(found, stored.state))
            .collect();
        let told = stored.told();
        let mut surplus = None;
        for found in &mut candidates {
            let Ok(keys) = found.keys.clone() else {
                continue;
            };
            if !self.agrees(stored, found.instance, &keys) {
                continue;
            }
            if let Some((old, new)) = stored.collision(&keys) {
                return Err(KeyProblem::StateCollision {
                    state: stored.state.label.clone(),
                    old,
                    new,
                }
                .into());
            }
            stored.confirm(found);
            // The state may have more instances than the source, if a longer list is passed when it is deployed.
            if told
                .keys()
                .all(|old| keys.contains_key(old) || matches!(old, InstanceKey::Key(_)))
            {
                return Ok(None);
            }
            surplus = Some(stored.evidence(
                found.instance,
                told.clone().into_iter().chain(keys).collect(),
            ));
        }
        if surplus.is_some() && !repeats_over_a_wait(self.cx.project, self.cx.module, self.block) {
            return Ok(surplus);
        }

        let (without_values, with_values): (Vec<_>, Vec<_>) =
            candidates.iter().partition(|found| found.keys.is_err());
        if let Some(first) = without_values.first() {
            // A script is for one deployment, so it must be clear whose state this is.
            let is_clear =
                without_values.len() == 1 || self.cx.project.settings.moves != MoveStyle::Script;
            return Ok(
                (stored.tells_all() && is_clear).then(|| stored.evidence(first.instance, told))
            );
        }
        match with_values.first() {
            Some(found) if let Ok(keys) = &found.keys => Err(KeyProblem::StateDisagrees {
                state: stored.state.label.clone(),
                places: found.places(),
                difference: stored.difference(keys).unwrap_or(StateDifference::Order),
            }
            .into()),
            _ => Ok(None),
        }
    }

    fn could_have_written(&self, evidence: &KeyEvidence, state: &State) -> bool {
        let Some(deployment) = self.cx.evaluator.deployment(evidence.instance) else {
            return true;
        };
        // A unit with a source runs in a copy of the module.
        if state.is_local
            && deployment
                .unit()
                .is_some_and(|unit| unit.folder != deployment.root)
        {
            return false;
        }
        let workspaces = deployment.workspace.as_ref().zip(state.workspace.as_ref());
        workspaces.is_none_or(|(ours, theirs)| ours == theirs)
    }

    fn agrees(&self, stored: &StateKeys<'a>, instance: Instance, keys: &KeyMap) -> bool {
        if stored.difference(keys).is_some() {
            return false;
        }
        stored.tells_all()
            || !stored.instances.is_some_and(|instances| {
                same_instances::contradicts(self.cx, instance, self.block, instances)
            })
    }
}
