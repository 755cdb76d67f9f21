//! The positions that the elements of a counted list had when it was deployed, if it has been edited since.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::{InstanceCollection, KeyEvidence, KeyMap};
use super::problem::Keyed;
use super::{Domain, KeyProblem, Order};
use crate::analysis::Context;
use crate::analysis::repetition::Source;
use crate::eval::Marks;
use crate::instance::Instance;
use crate::model::{Address, Baseline, Module, Move, Symbol};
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
    for found in evidence.iter_mut().filter(|found| needs_positions(found)) {
        let (Ok(keys), Some((old_keys, marks))) =
            (&found.keys, earlier.get(&whereabouts(cx, found.instance)))
        else {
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
        if cx.project.settings.baseline.is_none() {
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
    let Baseline {
        changed, renamed, ..
    } = cx.project.settings.deployed()?;
    if changed.is_empty() {
        return None;
    }
    let project = cx.project.earlier()?;
    let module = project.module(
        renamed
            .get(cx.module.folder)
            .map_or(cx.module.folder, String::as_str),
    )?;
    let old = Context::new(project, module);
    let source = Source::of(module, old_name(cx.module, module, block)?)?;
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

/// The block in the earlier module, which a `moved` block may have renamed since.
fn old_name<'a>(
    module: &Module<'a>,
    earlier: &Module<'a>,
    block: Symbol<'a>,
) -> Option<Symbol<'a>> {
    let sources = Move::all_in(module)
        .into_iter()
        .filter(|found| found.to == Address::of(block, None));
    earlier.resolve(block).or_else(|| {
        sources
            .filter_map(|found| earlier.resolve(found.from.0[0].symbol()?))
            .next()
    })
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
