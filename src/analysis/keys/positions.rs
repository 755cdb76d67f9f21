//! The positions that the elements of a counted list had when it was deployed, if it has been edited since.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::{InstanceCollection, KeyEvidence, KeyMap};
use super::problem::Keyed;
use super::{Domain, KeyProblem, Order, stored_address};
use crate::analysis::Context;
use crate::analysis::repetition::{Basis, Source, lists_picked_from};
use crate::eval::Marks;
use crate::instance::Instance;
use crate::model::{Address, InstanceKey, Module, Project, Symbol};
use crate::syntax::Node;

/// Names a module instance in the earlier revision: its root, its deployment and its address. `None` is for any inputs.
type Whereabouts = Option<(String, String, Address)>;

/// The keys by position in each instance of a module, with what they rest on.
type EarlierKeys = BTreeMap<Whereabouts, (KeyMap, Marks)>;

/// What an instance of a block was in the earlier revision.
struct Predecessor<'a> {
    module: &'a Module<'a>,
    block: Symbol<'a>,
    whereabouts: Whereabouts,
}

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
    let has_changes = cx
        .project
        .settings
        .deployed()
        .is_some_and(|baseline| !baseline.changed.is_empty());
    if !has_changes {
        return Ok(());
    }
    let Some(project) = cx.project.earlier() else {
        return Ok(());
    };
    let predecessors: Vec<_> = evidence
        .iter()
        .map(|found| predecessor(cx, project, found.instance, block))
        .collect();
    let present: BTreeSet<&Whereabouts> = predecessors
        .iter()
        .flatten()
        .map(|old| &old.whereabouts)
        .collect();
    let mut known = BTreeMap::new();
    for (found, old) in evidence
        .iter_mut()
        .zip(&predecessors)
        .filter(|(found, _)| needs_positions(found))
    {
        let (Ok(keys), Some(old)) = (&found.keys, old) else {
            continue;
        };
        found.predates_count |= old.module.repeater(old.block).is_none();
        let earlier: &EarlierKeys = known
            .entry((old.module.folder, old.block))
            .or_insert_with(|| earlier_keys(project, old, domain, key).unwrap_or_default());
        if let Some(edit) = edit_of(earlier, old, &present, keys, &found.marks) {
            if cx.project.settings.baseline.is_none() || !edit.is_clear {
                return Err(KeyProblem::EditedList {
                    index: edit.index,
                    key: edit.key,
                    places: found.places(),
                }
                .into());
            }
            found.deployed_keys = Some(edit.deployed);
        }
    }
    Ok(())
}

/// A list whose elements are not where they were.
struct Edit {
    deployed: KeyMap,
    /// The first element that has moved.
    index: InstanceKey,
    key: String,
    /// False if the list may be one of several.
    is_clear: bool,
}

fn edit_of(
    earlier: &EarlierKeys,
    old: &Predecessor<'_>,
    present: &BTreeSet<&Whereabouts>,
    keys: &KeyMap,
    marks: &Marks,
) -> Option<Edit> {
    let ((old_keys, old_marks), is_clear) = match earlier.get(&old.whereabouts) {
        Some(partner) => (partner, true),
        None => {
            // Its deployment may have got another name since.
            let gone: Vec<_> = earlier
                .iter()
                .filter(|(place, _)| !present.contains(place))
                .map(|(_, old)| old)
                .collect();
            (
                *gone
                    .iter()
                    .find(|(old_keys, _)| old_keys == keys)
                    .or(gone.first())?,
                gone.len() == 1,
            )
        }
    };
    // A value that was only a default says nothing against one that is given now.
    if old_marks.is_assumed() && !marks.is_assumed() {
        return None;
    }
    let deployed = deployed_keys(old_keys, keys);
    let (index, key) = keys
        .iter()
        .find(|(index, key)| deployed.get(index) != Some(key))?;
    Some(Edit {
        deployed,
        index: index.clone(),
        key: key.clone(),
        is_clear,
    })
}

fn earlier_keys<'a>(
    project: &'a Project<'a>,
    &Predecessor { module, block, .. }: &Predecessor<'a>,
    domain: Domain<'a>,
    key: Node<'_>,
) -> Option<EarlierKeys> {
    let old = Context::new(project, module);
    let source = Source::of(module, block)?;
    let basis = match (
        source.basis,
        &lists_picked_from(module.definitions(block))[..],
    ) {
        // A count that was a plain number still picked from a list.
        (Basis::Number(_), [list, ..]) if domain.order != Order::Range => Basis::Length(*list),
        (basis, _) => basis,
    };
    let old_domain =
        Domain::of(&old, basis, domain.order == Order::Keys).add_to(&mut Marks::default());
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

/// A `moved` block may have given it another address since, and its call another source.
fn predecessor<'a>(
    cx: &Context<'a>,
    earlier: &'a Project<'a>,
    instance: Instance,
    block: Symbol<'a>,
) -> Option<Predecessor<'a>> {
    let renamed = &cx.project.settings.deployed()?.renamed;
    let old_module =
        |folder: &str| earlier.module(renamed.get(folder).map_or(folder, String::as_str));
    let find = |start: &str, address: &Address| {
        let (own, calls) = address.0.split_last()?;
        let mut module = old_module(start)?;
        for call in calls {
            module = earlier.callee(module, call.symbol()?)?;
        }
        Some((
            module,
            module.resolve(own.symbol()?)?,
            Address(calls.to_vec()),
        ))
    };
    let search = |start: &str, at: &Address| {
        let now = at.join(&Address::of(block, None));
        let addresses = stored_address::earlier(cx.project, start, &now);
        addresses
            .iter()
            .chain([&now])
            .find_map(|address| find(start, address))
    };

    let place = whereabouts(cx, instance);
    if let Some((root, name, at)) = &place
        && let Some((module, block, at)) = search(root, at)
    {
        let whereabouts = Some((old_module(root)?.folder.to_owned(), name.clone(), at));
        return Some(Predecessor {
            module,
            block,
            whereabouts,
        });
    }
    let (module, block, _) = search(cx.module.folder, &Address::default())?;
    Some(Predecessor {
        module,
        block,
        whereabouts: place,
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
