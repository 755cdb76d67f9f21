//! The positions that the elements of a counted list had when it was deployed, if it has been edited since.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::{InstanceCollection, KeyEvidence, KeyMap};
use super::problem::Keyed;
use super::{Domain, KeyProblem, Order};
use crate::analysis::Context;
use crate::analysis::repetition::Source;
use crate::eval::Marks;
use crate::instance::Instance;
use crate::model::Project;
use crate::model::{Address, Module, Move, Symbol};
use crate::syntax::Node;

/// Names a module instance in both revisions. It is `None` for any inputs.
type Whereabouts = Option<(String, String, Address)>;

/// With a base, the moves start from its positions. Without one, a list whose positions differ from the last
/// commit's may be deployed in either order.
pub(super) fn follow_edits<'a>(
    cx: &Context<'a>,
    block: Symbol<'a>,
    domain: Domain<'a>,
    key: Node<'_>,
    evidence: &mut [KeyEvidence],
) -> Keyed<'a, ()> {
    let needs_positions = |found: &KeyEvidence| {
        found.state.is_none() && found.keys.as_ref().is_ok_and(|keys| !keys.is_empty())
    };
    if domain.is_for_each() || !block.kind.has_state() || !evidence.iter().any(needs_positions) {
        return Ok(());
    }
    let Some(earlier) = earlier_keys(cx, block, domain, key) else {
        return Ok(());
    };
    // An instance may have got another address since, or its deployment another name.
    let present: BTreeSet<Whereabouts> = evidence
        .iter()
        .map(|found| whereabouts(cx, found.instance))
        .collect();
    let gone: Vec<&(KeyMap, Marks)> = earlier
        .iter()
        .filter(|(place, _)| !present.contains(place))
        .map(|(_, old)| old)
        .collect();
    for found in evidence.iter_mut().filter(|found| needs_positions(found)) {
        let Ok(keys) = &found.keys else {
            continue;
        };
        let unshifted = gone
            .iter()
            .find(|(old_keys, _)| old_keys == keys)
            .or(gone.first());
        let partner = earlier.get(&whereabouts(cx, found.instance));
        let is_clear = partner.is_some() || gone.len() == 1;
        let Some((old_keys, marks)) = partner.or(unshifted.copied()) else {
            continue;
        };
        // A value that was only a default says nothing against one that is given now.
        if marks.is_assumed() && !found.marks.is_assumed() {
            continue;
        }
        let deployed = deployed_keys(old_keys, keys);
        let Some((index, key)) = keys
            .iter()
            .find(|(index, key)| deployed.get(index) != Some(key))
        else {
            continue;
        };
        if cx.project.settings.baseline.is_none() || !is_clear {
            return Err(KeyProblem::EditedList {
                index: index.clone(),
                key: key.clone(),
                places: found.places(),
            }
            .into());
        }
        found.deployed_keys = Some(deployed);
    }
    Ok(())
}

fn earlier_keys<'a>(
    cx: &Context<'a>,
    block: Symbol<'a>,
    domain: Domain<'a>,
    key: Node<'_>,
) -> Option<BTreeMap<Whereabouts, (KeyMap, Marks)>> {
    if cx.project.settings.deployed()?.changed.is_empty() {
        return None;
    }
    let project = cx.project.earlier()?;
    let (module, block) = earlier_block(cx, project, block)?;
    let old = Context::new(project, module);
    let source = Source::of(module, block)?;
    let old_domain =
        Domain::of(&old, source.basis, domain.order == Order::Keys).add_to(&mut Marks::default());
    let mut all = BTreeMap::new();
    for collection in InstanceCollection::all(&old, &source, old_domain).ok()? {
        let mut marks = collection.collection.marks.clone();
        if collection.is_empty_because.is_none()
            && !old_domain.is_for_each()
            && let Some(keys) = collection.keys_with_repeats(&old, old_domain, key, &mut marks)
        {
            all.insert(whereabouts(&old, collection.instance), (keys, marks));
        }
    }
    Some(all)
}

/// The block in the earlier workspace. A `moved` block may have renamed it since, or brought it from a caller.
fn earlier_block<'a>(
    cx: &Context<'a>,
    earlier: &'a Project<'a>,
    block: Symbol<'a>,
) -> Option<(&'a Module<'a>, Symbol<'a>)> {
    let renamed = &cx.project.settings.deployed()?.renamed;
    let find = |folder: &str, symbol: Symbol<'_>| {
        let module = earlier.module(renamed.get(folder).map_or(folder, String::as_str))?;
        Some((module, module.resolve(symbol)?))
    };

    let own = Address::of(block, None);
    let mut holders = vec![(cx.module, own.clone())];
    for call in &cx.project.callers(cx.module).calls {
        holders.push((call.caller, Address::of(call.symbol, None).join(&own)));
    }
    for (module, address) in holders {
        for found in Move::all_in(module)
            .iter()
            .filter(|found| found.to == address)
        {
            if let [from] = &found.from.0[..]
                && let Some(old) = find(module.folder, from.symbol()?)
            {
                return Some(old);
            }
        }
    }
    find(cx.module.folder, block)
}

fn whereabouts(cx: &Context<'_>, instance: Instance) -> Whereabouts {
    let deployment = cx.evaluator.deployment(instance)?;
    Some((
        deployment.root.to_owned(),
        deployment.name.clone(),
        cx.evaluator.address(instance).ok()?,
    ))
}

/// Each element that stays moves from its old position. A new element takes over the object at its position,
/// as it would with `count`, if that object's element is gone.
fn deployed_keys(old: &KeyMap, new: &KeyMap) -> KeyMap {
    let mut unplaced: BTreeSet<&String> = new.values().collect();
    let mut deployed = KeyMap::new();
    let in_place = old
        .iter()
        .filter(|(index, key)| new.get(index) == Some(key));
    for (index, key) in in_place.chain(old).chain(new) {
        if !deployed.contains_key(index) && unplaced.remove(key) {
            deployed.insert(index.clone(), key.clone());
        }
    }
    deployed
}
