//! Checks the source's keys against states, and takes from them the keys that the source cannot tell.

use std::collections::BTreeMap;

use super::domain::Domain;
use super::record::Record;
use super::witness::{self, Witness};
use super::{choice, probe};
use crate::analysis::Context;
use crate::analysis::repetition::Source;
use crate::change::{Refusal, RefusalCode, or_list};
use crate::eval::{Marks, Trust};
use crate::model::{Address, InstanceKey, State, Symbol};
use crate::syntax::{Node, quote};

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
            Some((deployment, at)) => places
                .entry((deployment.root, at))
                .or_default()
                .push(witness),
            None => settled.push(witness),
        }
    }
    for ((root, at), mut witnesses) in places {
        let instance = if let [only] = &witnesses[..] {
            only.instance
        } else {
            cx.evaluator.generic(cx.module)
        };
        let record = |state, block| {
            Record::of(
                cx,
                state,
                &at,
                block,
                &probe::probes(cx, instance, block, domain, key),
            )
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
        let mut records: Vec<Record<'_>> = states
            .iter()
            .filter_map(|state| record(*state, symbol))
            .collect();
        for own in records.iter_mut().filter(|it| !it.tells_all()) {
            let state = own.state;
            counting(cx, domain)
                .filter_map(|other| record(state, other))
                .for_each(|other| own.learn_from(&other));
        }
        let valueless = witnesses
            .iter()
            .filter(|it| it.keys.is_err() && it.dormant.is_none())
            .count();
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
        if is_explained
            && supplied.len() >= valueless
            && records.iter().any(|record| !record.keys.is_empty())
        {
            witnesses.retain(|witness| witness.keys.is_ok());
        }
        settled.extend(witnesses.into_iter().chain(supplied));
    }
    Ok(settled)
}

/// The blocks that have one instance for each of the same elements.
fn counting<'a>(cx: &Context<'a>, domain: Domain<'a>) -> impl Iterator<Item = Symbol<'a>> {
    let module = cx.module;
    let counts = move |block: &Symbol<'a>| {
        let source = Source::of(module, *block);
        source.is_some_and(|it| {
            Domain::of(it.basis, true, |node| choice::family(cx, node)).is_same(module, domain)
        })
    };
    module
        .declarations()
        .map(|(block, _)| block)
        .filter(|block| block.kind.has_state())
        .filter(counts)
}

/// Whether the root that a witness belongs to has a state.
pub fn has_any(cx: &Context<'_>, witness: &Witness) -> bool {
    cx.evaluator
        .deployment(witness.instance)
        .is_some_and(|deployment| !states_of(cx, deployment.root).is_empty())
}

fn states_of<'a>(cx: &Context<'a>, root: &str) -> &'a [Result<std::sync::Arc<State>, String>] {
    cx.project
        .module(root)
        .and_then(|module| cx.project.root(module))
        .map_or(&[], |root| &root.states)
}

impl Record<'_> {
    /// Confirms the witnesses that agree. Returns one of its own if it knows keys that none of them does.
    fn weigh<'a>(
        &self,
        cx: &Context<'a>,
        symbol: Symbol<'a>,
        witnesses: &mut [Witness],
    ) -> Result<Option<Witness>, Refusal> {
        let could_have_written = |witness: &&mut Witness| {
            let workspace = cx
                .evaluator
                .deployment(witness.instance)
                .and_then(|it| it.workspace.as_ref());
            workspace
                .zip(self.state.workspace.as_ref())
                .is_none_or(|(a, b)| a == b)
        };
        let mut candidates: Vec<&mut Witness> =
            witnesses.iter_mut().filter(could_have_written).collect();
        let told: BTreeMap<InstanceKey, String> = self
            .keys
            .iter()
            .filter_map(|(old, key)| Some((old.clone(), key.clone()?)))
            .collect();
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
            let is_shuffled = || {
                self.instances
                    .is_some_and(|all| probe::is_shuffled(cx, witness.instance, symbol, all))
            };
            let agrees =
                |keys: &_| self.difference(keys).is_none() && (self.tells_all() || !is_shuffled());
            let Some(keys) = witness.keys.clone().ok().filter(agrees) else {
                continue;
            };
            if let Some((old, new)) = self.collision(&keys) {
                let reason = format!(
                    "{} already holds {symbol}{new}, so {symbol}{old} would be destroyed and not moved",
                    self.state.label
                );
                let remedy = "apply the code as it is, or take the stray instance out with `terraform state rm`";
                return Err(Refusal::new(RefusalCode::NameTaken, reason, remedy));
            }
            is_matched = true;
            witness.predates_count |= self.predates_count;
            witness.dormant = witness.dormant.take().filter(|_| self.keys.is_empty());
            if self.tells_all() && !told.is_empty() {
                witness.marks = witness.marks.confirmed(&[Trust::Default, Trust::Argument]);
                witness.state = Some(self.state.label.clone());
            }
            // The state has more instances than the source: a longer list is passed when it is deployed.
            let is_longer = told
                .keys()
                .any(|old| !keys.contains_key(old) && matches!(old, InstanceKey::Index(_)));
            surplus =
                is_longer.then(|| own(witness, told.clone().into_iter().chain(keys).collect()));
            if !is_longer {
                break;
            }
        }
        let valueless: Vec<&Witness> = candidates
            .iter()
            .map(|it| &**it)
            .filter(|it| it.keys.is_err())
            .collect();
        let known = candidates
            .iter()
            .find_map(|it| Some((&**it, it.keys.as_ref().ok()?)));
        match (valueless.first(), known) {
            _ if is_matched => Ok(surplus),
            (Some(first), _) => {
                // A script is for one deployment, so it must be clear whose state this is.
                let is_clear = valueless.len() == 1
                    || cx.project.settings.moves != crate::model::MoveStyle::Script;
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
            None => format!(
                "{label} holds the instances of {symbol} in another order than {places} gives"
            ),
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
