//! Checks the source's keys against states, and takes from them the keys that the source cannot tell.

use std::collections::{BTreeMap, BTreeSet};

use super::domain::Domain;
use super::probe::{self, Probe};
use super::witness::{self, Witness};
use crate::change::{Move, Refusal, RefusalCode, or_list};
use crate::eval::{Marks, Trust};
use crate::model::{Address, InstanceKey, Instances, State, Step, Symbol};
use crate::refactor::Context;
use crate::syntax::{Node, quote};

/// What one state holds of one block.
struct Record<'s> {
    state: &'s State,
    /// The key of each instance, where an attribute tells it.
    keys: BTreeMap<InstanceKey, Option<String>>,
    predates_count: bool,
    /// The attributes of a resource's instances.
    instances: Option<&'s Instances>,
}

pub fn consult<'a>(
    cx: &Context<'a>,
    symbol: Symbol<'a>,
    domain: Domain<'a>,
    key: Node<'_>,
    witnesses: Vec<Witness>,
) -> Result<Vec<Witness>, Refusal> {
    // The deployments of a root may each be the one that wrote any of its states.
    let mut places: BTreeMap<(&str, Address), Vec<Witness>> = BTreeMap::new();
    let mut settled = Vec::new();
    for witness in witnesses {
        let deployment = cx
            .evaluator
            .deployment(witness.instance)
            .filter(|it| !states_of(cx, it.root).is_empty() && symbol.kind.has_state());
        match deployment.zip(cx.evaluator.address(witness.instance).ok()) {
            Some((deployment, at)) => places.entry((deployment.root, at)).or_default().push(witness),
            None => settled.push(witness),
        }
    }
    for ((root, at), mut witnesses) in places {
        let probes = probe::probes(cx, cx.evaluator.generic(cx.module), symbol, domain, key);
        let probes = if let [only] = &witnesses[..] {
            probe::probes(cx, only.instance, symbol, domain, key)
        } else {
            probes
        };
        let unreadable = |error: &String| {
            Refusal::new(
                RefusalCode::UnreadableFile,
                error.clone(),
                "pass a readable state with --state, or move that file away",
            )
        };
        let states = states_of(cx, root)
            .iter()
            .map(|state| state.as_deref().map_err(unreadable))
            .collect::<Result<Vec<_>, _>>()?;
        let records: Vec<Record<'_>> =
            states.iter().filter_map(|state| Record::of(cx, state, &at, symbol, &probes)).collect();
        let valueless = witnesses.iter().filter(|it| it.keys.is_err() && it.dormant.is_none()).count();
        let mut supplied = Vec::new();
        for record in &records {
            supplied.extend(record.weigh(cx, symbol, &mut witnesses)?);
        }
        supplied
            .iter()
            .filter_map(|it| it.keys.as_ref().ok())
            .try_for_each(|keys| witness::check_unique(keys, &witness::describe(key)))?;
        // A state that holds instances and tells nothing of them leaves its deployment unexplained.
        let is_explained = records.len() == states.len() && records.iter().all(Record::tells_all);
        if is_explained && supplied.len() >= valueless && records.iter().any(|record| !record.keys.is_empty())
        {
            witnesses.retain(|witness| witness.keys.is_ok());
        }
        settled.extend(witnesses.into_iter().chain(supplied));
    }
    Ok(settled)
}

/// Whether the root that a witness belongs to has a state.
pub fn has_any(cx: &Context<'_>, witness: &Witness) -> bool {
    cx.evaluator
        .deployment(witness.instance)
        .is_some_and(|deployment| !states_of(cx, deployment.root).is_empty())
}

fn states_of<'a>(cx: &Context<'a>, root: &str) -> &'a [Result<std::sync::Arc<State>, String>] {
    cx.project.module(root).and_then(|module| cx.project.root(module)).map_or(&[], |root| &root.states)
}

impl<'s> Record<'s> {
    /// `None` if earlier moves have yet to bring instances to the block.
    fn of<'a>(
        cx: &Context<'a>,
        state: &'s State,
        at: &Address,
        symbol: Symbol<'a>,
        probes: &[Probe],
    ) -> Option<Self> {
        let name = symbol.to_string();
        let holds = |address: &Address| {
            let mut resource = at.join(address);
            let key = resource.0.last_mut().and_then(|step| step.key.take());
            state.instances(&resource).is_some_and(|all| key.is_none() || all.contains_key(&key))
                || state
                    .resources()
                    .any(|(own, _)| own.0.starts_with(&at.join(address).0) && address.0[0].is_module())
        };
        if Move::all_in(cx.module)
            .iter()
            .any(|it| it.to.0[0].name == name && it.from.0[0].name != name && holds(&it.from))
        {
            return None;
        }
        let own = state.resources().filter(|(address, _)| {
            address.0.starts_with(&at.0) && address.0.get(at.0.len()).is_some_and(|step| step.name == name)
        });
        let olds: BTreeSet<Option<InstanceKey>> = own
            .flat_map(|(address, instances)| match &address.0[at.0.len()] {
                step if step.is_module() => vec![step.key.clone()],
                _ => instances.keys().cloned().collect(),
            })
            .collect();
        let read = |old: &Option<InstanceKey>, probe: &Probe| {
            let (call_key, own_key) =
                if probe.inner.0.is_empty() { (None, old) } else { (old.clone(), &None) };
            let resource = at.join(&Address(vec![Step::new(symbol, call_key)])).join(&probe.inner);
            probe.read(state.instances(&resource)?.get(own_key)?)
        };
        let key = |old: &Option<InstanceKey>| {
            (old.clone().unwrap_or(InstanceKey::Index(0)), probes.iter().find_map(|probe| read(old, probe)))
        };
        Some(Self {
            state,
            keys: olds.iter().map(key).collect(),
            predates_count: olds.contains(&None),
            instances: state.instances(&at.join(&Address::of(symbol, None))),
        })
    }

    fn tells_all(&self) -> bool {
        self.keys.values().all(Option::is_some)
    }

    /// The first instance on which this and the source differ. A provider may change a name's case.
    fn difference(&self, keys: &BTreeMap<InstanceKey, String>) -> Option<(&InstanceKey, Option<&String>)> {
        let differs = |(old, told): &(&InstanceKey, &Option<String>)| match (keys.get(old), told) {
            (Some(key), Some(told)) => !key.eq_ignore_ascii_case(told),
            (key, told) => key.is_none() && told.is_none() && matches!(old, InstanceKey::Index(_)),
        };
        self.keys.iter().find(differs).map(|(old, told)| (old, told.as_ref()))
    }

    /// Confirms the witnesses that agree. Returns one of its own if it knows keys that none of them does.
    fn weigh<'a>(
        &self,
        cx: &Context<'a>,
        symbol: Symbol<'a>,
        witnesses: &mut [Witness],
    ) -> Result<Option<Witness>, Refusal> {
        let could_have_written = |witness: &&mut Witness| {
            let workspace = cx.evaluator.deployment(witness.instance).and_then(|it| it.workspace.as_ref());
            workspace.zip(self.state.workspace.as_ref()).is_none_or(|(a, b)| a == b)
        };
        let mut candidates: Vec<&mut Witness> = witnesses.iter_mut().filter(could_have_written).collect();
        let told: BTreeMap<InstanceKey, String> =
            self.keys.iter().filter_map(|(old, key)| Some((old.clone(), key.clone()?))).collect();
        let own = |like: &Witness, keys| Witness {
            instance: like.instance,
            keys: Ok(keys),
            marks: Marks::default(),
            dormant: None,
            state: Some(self.state.label.clone()),
            predates_count: self.predates_count,
        };
        let (mut is_matched, mut surplus) = (false, None);
        for witness in &mut candidates {
            let is_shuffled =
                || self.instances.is_some_and(|all| probe::is_shuffled(cx, witness.instance, symbol, all));
            let agrees = |keys: &_| self.difference(keys).is_none() && (self.tells_all() || !is_shuffled());
            let Some(keys) = witness.keys.clone().ok().filter(agrees) else {
                continue;
            };
            is_matched = true;
            witness.predates_count |= self.predates_count;
            witness.dormant = witness.dormant.take().filter(|_| self.keys.is_empty());
            if self.tells_all() && !told.is_empty() {
                witness.marks = witness.marks.confirmed(&[Trust::Default, Trust::Argument]);
                witness.state = Some(self.state.label.clone());
            }
            // The state has more instances than the source: a longer list is passed when it is deployed.
            let is_longer =
                told.keys().any(|old| !keys.contains_key(old) && matches!(old, InstanceKey::Index(_)));
            surplus = is_longer.then(|| own(witness, told.clone().into_iter().chain(keys).collect()));
            if !is_longer {
                break;
            }
        }
        let valueless: Vec<&Witness> =
            candidates.iter().map(|it| &**it).filter(|it| it.keys.is_err()).collect();
        let known = candidates.iter().find_map(|it| Some((&**it, it.keys.as_ref().ok()?)));
        match (valueless.first(), known) {
            _ if is_matched => Ok(surplus),
            (Some(first), _) => {
                // A script is for one deployment, so it must be clear whose state this is.
                let is_clear =
                    valueless.len() == 1 || cx.project.settings.moves != crate::model::MoveStyle::Script;
                Ok((self.tells_all() && is_clear).then(|| own(first, told)))
            }
            (None, Some((witness, keys))) => Err(self.disagreement(symbol, witness, keys)),
            (None, None) => Ok(None),
        }
    }

    fn disagreement(
        &self,
        symbol: Symbol<'_>,
        witness: &Witness,
        keys: &BTreeMap<InstanceKey, String>,
    ) -> Refusal {
        let (label, places) = (&self.state.label, or_list(witness.places()));
        let reason = match self.difference(keys) {
            Some((old, Some(told))) => format!(
                "{label} holds {} at {symbol}{old}, but {places} gives {}",
                quote(told),
                quote(keys.get(old).map_or("", String::as_str))
            ),
            None => format!("{label} holds the instances of {symbol} in another order than {places} gives"),
            Some((_, None)) => format!(
                "{label} holds {} instances of {symbol}, but {places} gives {}",
                self.keys.len(),
                keys.len()
            ),
        };
        Refusal::new(
            RefusalCode::StateDisagrees,
            reason,
            "put the list back as it was applied, or pass the deployed values with --var or --var-file",
        )
    }
}
