//! Pairs the objects that would be destroyed with those that would be created. Each pair makes more
//! terms equal, so it goes round until no pair is left to find.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::doubts::Judge;
use super::neighbours::has_objects;
use super::review::Review;
use super::switched::switched;
use super::{Declaration, Inferred, View, declaration_of, placement, secrets, signature, warnings};
use crate::analysis::comparison::affected::Affected;
use crate::analysis::comparison::changes::Matching;
use crate::analysis::comparison::deployments::Pair;
use crate::analysis::comparison::inventory::{Inventory, Object, ObjectKind};
use crate::analysis::comparison::lister::Lister;
use crate::analysis::comparison::replay::{Moves, Replay};
use crate::analysis::comparison::values::{Difference, How};
use crate::analysis::comparison::{Revisions, arguments, changes};
use crate::eval::{Digest, Digester, Marks, Nothing, PathStep, Value};
use crate::model::{Address, InstanceKey, Project, Step, attributes, builtin_uses};

/// Chains of blocks that only what they read tells apart are seldom longer.
const MAX_ROUNDS: usize = 64;

/// `None` if nothing is affected, or if a file that does not parse could hide a block.
pub(super) fn view<'o, 'n>(
    revisions: Revisions<'_, 'o, 'n>,
    pair: &Pair<'o, 'n>,
    affected: &Affected,
    placed: &BTreeMap<String, Moves>,
    handled: &BTreeSet<Declaration>,
    mut barred: BTreeSet<Declaration>,
    takes_defaults: bool,
) -> Option<View> {
    if affected.is_nothing() || !pair.unreadable_files(revisions).is_empty() {
        return None;
    }
    let lister = Lister {
        takes_defaults,
        is_for_pairing: true,
        ..Lister::new(revisions, pair, affected)
    };
    let written = Replay::of(revisions, pair, placed);

    loop {
        let view = pair_up(&lister, written.clone(), handled, &barred)?;
        let mut mistaken = secrets::handed_to_others(&lister, &written, &view);
        mistaken.extend(view.doubtful.iter().cloned());
        if mistaken.is_empty() {
            return Some(view);
        }
        barred.extend(mistaken);
    }
}

/// The objects of the `barred` blocks get no move.
fn pair_up(
    lister: &Lister<'_, '_, '_>,
    mut replay: Replay,
    handled: &BTreeSet<Declaration>,
    barred: &BTreeSet<Declaration>,
) -> Option<View> {
    let revisions = lister.revisions;
    let new = lister.new_objects();
    let mut inferred = Vec::new();
    for round in 1.. {
        let old = lister.old(&Arc::new(replay.clone()));
        if old.cut_off.is_some() || new.cut_off.is_some() {
            break;
        }
        let leftovers = Leftovers::of(&old, &new, &replay, handled);
        let found = if round < MAX_ROUNDS {
            leftovers.next_moves(revisions, &replay, barred)
        } else {
            Vec::new()
        };
        if found.is_empty() {
            let warnings = warnings::of(revisions, &leftovers, &replay);
            let doubtful =
                Review::new(revisions, &lister.pair.root, &leftovers, &replay).doubtful(&inferred);
            return Some(View {
                root: lister.pair.root.clone(),
                doubtful,
                old,
                new,
                replay,
                inferred,
                warnings,
            });
        }
        for own in found {
            for (from, to) in own.moves() {
                replay.infer(from.clone(), to.clone());
            }
            inferred.push(own);
        }
    }
    None
}

/// An object, with the address that it has once the moves so far are made.
#[derive(Clone)]
pub(super) struct Placed<'i> {
    pub object: &'i Object,
    pub address: Address,
}

/// What shows that a new object is an old one.
#[derive(Clone, Copy)]
pub(super) enum Likeness {
    /// Two blocks have the same keys, and the same values under each.
    AllInstances,
    Values,
    /// The name that the object has outside Terraform.
    Name,
    Code,
    /// All the code that read one block now reads another in its place.
    Readers,
    /// A block has one instance before and after.
    OnlyInstance,
}

impl Likeness {
    const SUREST_FIRST: [Self; 6] = [
        Self::AllInstances,
        Self::Values,
        Self::Name,
        Self::Code,
        Self::Readers,
        Self::OnlyInstance,
    ];
}

/// The objects that nothing takes care of yet.
pub(super) struct Leftovers<'i> {
    pub lost: Vec<Placed<'i>>,
    pub created: Vec<Placed<'i>>,
    pub kept: Vec<(&'i Object, &'i Object)>,
    /// For each revision, the blocks that only it declares, and that have no instance.
    pub switched_off: [Vec<&'i Address>; 2],
    /// The root's outputs that both revisions have.
    pub outputs: Vec<(&'i Object, &'i Object)>,
    /// The addresses that a `removed` block names.
    pub removed: Vec<Address>,
}

/// The instances of one block in one instance of its module.
pub(super) type Group<'g, 'i> = &'g [Placed<'i>];

/// Old objects, each with the address that it is to have.
pub(super) type Pairs<'g, 'i> = Vec<(&'g Placed<'i>, Address, Marks)>;

impl<'i> Leftovers<'i> {
    pub fn of(
        old: &'i Inventory,
        new: &'i Inventory,
        replay: &Replay,
        handled: &BTreeSet<Declaration>,
    ) -> Self {
        let matching = Matching::of(old, new, replay);
        let unlisted: Vec<&Object> = new
            .objects
            .iter()
            .filter(|object| changes::stands_for_others(object))
            .collect();
        let (mut lost, mut removed) = (Vec::new(), Vec::new());
        let mut overlapped = BTreeSet::new();
        for (object, address) in matching.lost {
            let is_moved = address != object.address;
            let is_covered = unlisted.iter().any(|cover| {
                changes::may_overlap(&address, &cover.address)
                    && (cover.kind != ObjectKind::LocalCall
                        || is_moved
                        || cover.address.0.len() >= address.0.len())
                    && (is_moved
                        || cover.kind != ObjectKind::RemoteCall
                        || cover.address.0.len() == address.0.len() && object.kind == cover.kind)
            }) || new
                .failures
                .iter()
                .any(|failure| changes::covers(&failure.address, &address));
            let overlapping = matching.created.iter().filter(|new| {
                // A move turns the implied one off.
                !address.has_known_keys()
                    && changes::may_overlap(&address, &new.address)
                    && (!is_moved || new.address.last_key().is_some())
            });
            let overlapping: Vec<&Address> = overlapping.map(|new| &new.address).collect();
            // A move to a block that is not declared is a fault of its own.
            let is_astray = replay.written_address(&object.address) != object.address
                && !replay.declares(&address)
                && address.0.last() != object.address.0.last();
            let is_handled = replay.removal(&address).is_some()
                || replay.is_removed_by(&object.folder, object.symbol())
                || handled.contains(&declaration_of(object))
                || changes::stands_for_others(object) && replay.splits(&object.address);
            if replay.removal(&address).is_some() {
                removed.push(address.clone());
            }
            if !is_covered && overlapping.is_empty() && !is_astray && !is_handled {
                lost.push(Placed { object, address });
            }
            overlapped.extend(overlapping);
        }
        let mut created: Vec<Placed<'i>> = matching
            .created
            .iter()
            .map(|object| Placed {
                object,
                address: object.address.clone(),
            })
            .collect();
        created.retain(|new| !overlapped.contains(&new.address));
        lost.sort_by(|a, b| a.address.cmp(&b.address));
        created.sort_by(|a, b| a.address.cmp(&b.address));
        let outputs = old.outputs.iter().filter_map(|was| {
            Some((
                was,
                new.outputs.iter().find(|is| is.address == was.address)?,
            ))
        });
        Self {
            lost,
            created,
            kept: matching.kept,
            outputs: outputs.collect(),
            switched_off: [switched_off(old, new), switched_off(new, old)],
            removed,
        }
    }

    pub fn created_at(&self, address: &Address) -> Option<&'i Object> {
        let position = self
            .created
            .binary_search_by(|new| new.address.cmp(address))
            .ok()?;
        Some(self.created[position].object)
    }

    pub fn groups(objects: &[Placed<'i>]) -> Vec<Vec<Placed<'i>>> {
        let mut groups: BTreeMap<Address, Vec<Placed<'i>>> = BTreeMap::new();
        for placed in objects {
            groups
                .entry(placed.address.without_last_key())
                .or_default()
                .push(placed.clone());
        }
        groups.into_values().collect()
    }

    /// The moves for the surest kind of evidence that pairs anything. Calls go first, since their objects go along.
    fn next_moves(
        &self,
        revisions: Revisions<'_, '_, '_>,
        replay: &Replay,
        barred: &BTreeSet<Declaration>,
    ) -> Vec<Inferred> {
        if self.lost.is_empty() || self.created.is_empty() {
            return Vec::new();
        }
        let (olds, news) = (Self::groups(&self.lost), Self::groups(&self.created));
        let (olds, news): (Vec<Group<'_, 'i>>, Vec<Group<'_, 'i>>) = (
            olds.iter().map(Vec::as_slice).collect(),
            news.iter().map(Vec::as_slice).collect(),
        );
        let (lost, created): (Vec<Group<'_, 'i>>, Vec<Group<'_, 'i>>) = (
            self.lost.chunks(1).collect(),
            self.created.chunks(1).collect(),
        );
        let renames = self.renames();
        let by_keys_and_values = |group: Group<'_, 'i>| {
            let all: Option<Vec<_>> = group
                .iter()
                .map(|own| {
                    Some((
                        own.address.last_key().cloned(),
                        signature::of_values(own.object)?,
                    ))
                })
                .collect();
            Some(Digest::of_bytes(format!("{:?}", all?).as_bytes()))
        };
        let by_values = |group: Group<'_, 'i>| signature::of_values(group[0].object);
        let by_name = |group: Group<'_, 'i>| signature::of_name(group[0].object);
        let old_code = |group: Group<'_, 'i>| {
            with_sole_key(
                group,
                signature::of_code(revisions.old, group[0].object, &renames)?,
            )
        };
        let new_code = |group: Group<'_, 'i>| {
            with_sole_key(
                group,
                signature::of_code(revisions.new, group[0].object, &BTreeMap::new())?,
            )
        };

        let old_readers = |group: Group<'_, 'i>| {
            let object = group[0].object;
            let is_gone = revisions
                .new
                .module(&object.folder)?
                .declaration(object.symbol())
                .is_none();
            with_sole_key(
                group,
                signature::of_readers(revisions.old, object, &renames).filter(|_| is_gone)?,
            )
        };
        let new_readers = |group: Group<'_, 'i>| {
            with_sole_key(
                group,
                signature::of_readers(revisions.new, group[0].object, &BTreeMap::new())?,
            )
        };
        let judge = Judge::new(revisions, self, replay);
        for likeness in Likeness::SUREST_FIRST {
            let pairs = match likeness {
                Likeness::AllInstances => {
                    sole_matches(&olds, &news, by_keys_and_values, by_keys_and_values)
                }
                Likeness::Values => sole_matches(&lost, &created, by_values, by_values),
                Likeness::Name => sole_matches(&lost, &created, by_name, by_name),
                Likeness::Code => sole_matches(&olds, &news, old_code, new_code),
                Likeness::Readers => sole_matches(&olds, &news, old_readers, new_readers),
                Likeness::OnlyInstance => switched(revisions, &olds, &news),
            };

            let (mut pairs, mut doubted): (Pairs<'_, '_>, Pairs<'_, '_>) =
                pairs.into_iter().partition(|(old, to, _)| {
                    !barred.contains(&declaration_of(old.object))
                        && !placement::forms(&old.address, to).is_empty()
                        && judge.believes(likeness, old, to)
                });
            doubted.retain(|(old, to, _)| judge.stands_for_another_element(old, to));
            let outermost_call = pairs
                .iter()
                .filter(|(old, ..)| old.object.kind == ObjectKind::LocalCall)
                .map(|(old, ..)| old.address.0.len())
                .min();
            pairs.retain(|(old, ..)| {
                outermost_call.is_none_or(|depth| old.address.0.len() <= depth)
            });
            let moves = placement::fewest_moves(revisions, &pairs, &doubted, self, replay);
            if !moves.is_empty() {
                return moves;
            }
        }
        Vec::new()
    }

    /// The new name of each block that has one, in its own module.
    fn renames(&self) -> BTreeMap<Declaration, String> {
        let renamed = self
            .kept
            .iter()
            .filter(|(old, new)| old.symbol() != new.symbol());
        renamed
            .map(|(old, new)| (declaration_of(old), new.symbol().to_string()))
            .collect()
    }
}

/// The same code says nothing of two instances with different keys, which it may take its values from.
fn with_sole_key(group: Group<'_, '_>, code: Digest) -> Option<Digest> {
    match (group, group[0].address.last_key()) {
        ([_], Some(InstanceKey::Key(key))) => Digester::new(&Nothing::default(), key)
            .digest(Some(code))
            .finish(),
        _ => Some(code),
    }
}

fn switched_off<'i>(own: &'i Inventory, other: &'i Inventory) -> Vec<&'i Address> {
    let filled = BTreeSet::from_iter(
        own.objects
            .iter()
            .map(|object| object.address.without_keys()),
    );

    own.declarations
        .difference(&other.declarations)
        .filter(|block| has_objects(block) && !filled.contains(block))
        .collect()
}

/// Pairs the groups whose signature no other group has: in the same instance of a module, or else anywhere.
fn sole_matches<'g, 'i>(
    olds: &[Group<'g, 'i>],
    news: &[Group<'g, 'i>],
    of_old: impl Fn(Group<'g, 'i>) -> Option<Digest>,
    of_new: impl Fn(Group<'g, 'i>) -> Option<Digest>,
) -> Pairs<'g, 'i> {
    let mut by_signature: BTreeMap<Digest, [Vec<Group<'g, 'i>>; 2]> = BTreeMap::new();
    for &old in olds {
        if let Some(signature) = of_old(old) {
            by_signature.entry(signature).or_default()[0].push(old);
        }
    }
    for &new in news {
        if let Some(signature) = of_new(new) {
            by_signature.entry(signature).or_default()[1].push(new);
        }
    }
    let mut pairs = Vec::new();
    for [olds, news] in by_signature.into_values() {
        let mut by_module: BTreeMap<&[Step], [Vec<Group<'g, 'i>>; 2]> = BTreeMap::new();
        let is_sole = olds.len() == 1 && news.len() == 1;
        for (side, groups) in [olds, news].into_iter().enumerate() {
            for group in groups {
                let steps = &group[0].address.0;
                by_module
                    .entry(if is_sole {
                        &[]
                    } else {
                        &steps[..steps.len() - 1]
                    })
                    .or_default()[side]
                    .push(group);
            }
        }
        for [olds, news] in by_module.into_values() {
            if let ([old], [new]) = (&olds[..], &news[..]) {
                pairs.extend(instance_pairs(old, new));
            }
        }
    }
    pairs.sort_by(|a, b| a.0.address.cmp(&b.0.address));
    pairs
}

/// One instance becomes the other. Of several, each keeps its key.
fn instance_pairs<'g, 'i>(olds: Group<'g, 'i>, news: Group<'g, 'i>) -> Pairs<'g, 'i> {
    let mut pairs = Vec::new();
    for old in olds {
        let new = match news {
            [only] if olds.len() == 1 => Some(only),
            _ => news
                .binary_search_by(|new| new.address.last_key().cmp(&old.address.last_key()))
                .ok()
                .map(|at| &news[at]),
        };
        let Some(new) = new else {
            continue;
        };
        if is_another_object(old.object, new.object) {
            return Vec::new();
        }
        let mut marks = old.object.marks();
        marks.add(&new.object.marks());
        pairs.push((old, new.address.clone(), marks));
    }
    pairs
}

/// Whether its name or its provider is certainly not the same.
pub(super) fn is_another_object(old: &Object, new: &Object) -> bool {
    let mut differences = arguments::differences(old, new).into_iter();
    differences.any(|(name, difference)| {
        difference.how == How::Value
            && (name == "provider"
                || is_region(&name, &difference)
                || attributes::names_object(new.symbol(), &name))
    })
}

/// No move takes an object to another region.
fn is_region(argument: &str, difference: &Difference) -> bool {
    let is_given = |value: &Option<Value>| {
        value
            .iter()
            .flat_map(Value::pieces)
            .any(|piece| piece.as_str().is_some())
    };
    let name = match difference.path.last() {
        Some(PathStep::Key(key)) if argument == "input" => key,
        _ => argument,
    };
    matches!(name, "region" | "location") && is_given(&difference.old) && is_given(&difference.new)
}

/// Whether an object's block reads `count` or `each`, other than in a condition.
pub(super) fn reads<'a>(project: &'a Project<'a>, object: &Object, builtin: &str) -> bool {
    project.module(&object.folder).is_none_or(|module| {
        builtin_uses(module.definitions(object.symbol()), builtin)
            .iter()
            .any(|code| code.top_item_name() != "lifecycle")
    })
}
