//! Turns pairs of objects into the fewest `moved` blocks, each in the innermost module where it holds for every caller.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use super::differences::certainly_differ;
use super::doubts::only_switches_count;
use super::homes::Homes;
use super::pairing::{Leftovers, Pairs, Placed};
use super::{Declaration, Inferred, View, WarningKind, declaration_of, secrets, signature};
use crate::analysis::comparison::inventory::ObjectKind;
use crate::analysis::comparison::replay::{Moves, Replay};
use crate::analysis::comparison::{Revisions, changes, replay};
use crate::instance::Evaluator;
use crate::model::{Address, InstanceKey, Move, Project};

/// Faulty moves may go on for ever.
const MAX_STEPS: usize = 100;

/// The moves that would take one object to an address, the one that covers most first. They are from the root, and
/// have unknown keys only in the calls that both addresses lie in.
pub(super) fn forms(from: &Address, to: &Address) -> Moves {
    let shortest = from.0.len().min(to.0.len());
    let start = shared_calls(from, to);
    let shared_end = iter::zip(from.0.iter().rev(), to.0.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let mut forms = Vec::new();
    for dropped in (0..=shared_end.min(shortest - start - 1)).rev() {
        let [from, to] =
            [from, to].map(|address| Address(address.0[..address.0.len() - dropped].to_vec()));
        if from.last_key() == to.last_key() {
            forms.push((from.without_last_key(), to.without_last_key()));
        }
        // Of a `count` that goes, only the first instance can stay.
        let from =
            if from.last_key() == Some(&InstanceKey::AnyIndex) && from.without_last_key() == to {
                from.with_last_key(Some(InstanceKey::Index(0)))
            } else {
                from
            };
        forms.push((from, to));
    }
    forms.retain(|(from, to)| {
        from != to
            && [from, to]
                .iter()
                .all(|address| Address(address.0[start..].to_vec()).has_known_keys())
    });
    forms.dedup();
    forms
}

/// How many calls both addresses start with.
pub(super) fn shared_calls(from: &Address, to: &Address) -> usize {
    let shared = iter::zip(&from.0, &to.0)
        .take_while(|(a, b)| a == b)
        .count();
    shared.min(from.0.len().min(to.0.len()) - 1)
}

/// No move brings about one of the `doubted` pairs.
pub(super) fn fewest_moves(
    revisions: Revisions<'_, '_, '_>,
    pairs: &Pairs<'_, '_>,
    doubted: &Pairs<'_, '_>,
    leftovers: &Leftovers<'_>,
    replay: &Replay,
) -> Vec<Inferred> {
    let staying: BTreeSet<&Address> = leftovers.kept.iter().map(|(_, new)| &new.address).collect();
    let mut taken = staying.clone();
    taken.extend(leftovers.kept.iter().map(|(old, _)| &old.address));
    taken.extend(leftovers.lost.iter().map(|lost| &lost.address));
    let mut moves: Vec<Inferred> = Vec::new();
    let mut rejected = BTreeSet::new();
    let homes = Homes::of(revisions, leftovers);
    for (old, to, marks) in pairs {
        if moves
            .last()
            .is_some_and(|last| replay::apply(&last.addresses, &old.address).is_some())
        {
            continue;
        }
        for form in forms(&old.address, to) {
            let is_whole = form.0.last_key().or(form.1.last_key()).is_none();
            let covers_more = is_whole || form.0.0.len() < old.address.0.len();
            if rejected.contains(&form) {
                continue;
            }
            let contradicts = covers_more
                && pairs.iter().any(|(other, to, _)| {
                    replay::apply(&form, &other.address).is_some_and(|moved| moved != *to)
                });
            let implies_doubted = covers_more
                && doubted.iter().any(|(other, to, _)| {
                    replay::apply(&form, &other.address).is_some_and(|moved| moved == *to)
                });
            if contradicts
                || implies_doubted
                || homes.misplaces(&form, leftovers)
                || escapes_removal(&form, leftovers, replay)
                || moves
                    .iter()
                    .any(|earlier| covers_more && earlier.addresses.1 == form.1)
                || is_whole && replay.declares(&form.0)
                || has_any_in(&staying, &form.0, is_whole)
                || has_any_in(&taken, &form.1, is_whole)
            {
                rejected.insert(form);
                continue;
            }

            let mut objects = vec![old.object];
            if covers_more || old.object.kind == ObjectKind::LocalCall {
                let covered = leftovers
                    .lost
                    .iter()
                    .filter(|lost| replay::apply(&form, &lost.address).is_some());
                objects.extend(covered.map(|lost| lost.object));
            }
            moves.push(Inferred {
                implied: implied_moves(&form, old, leftovers, replay),
                addresses: form,
                block: declaration_of(old.object),
                paired: old.object.address.clone(),
                holds_secret: objects.iter().copied().any(secrets::is_generated),
                keeps: objects.into_iter().map(declaration_of).collect(),
                marks: marks.clone(),
            });
            break;
        }
    }
    moves
}

/// A `removed` block does not follow a move, so its object would be destroyed at the new address, without its provisioners.
fn escapes_removal(
    addresses: &(Address, Address),
    leftovers: &Leftovers<'_>,
    replay: &Replay,
) -> bool {
    let mut moved = leftovers
        .removed
        .iter()
        .filter_map(|address| replay::apply(addresses, address));
    moved.any(|address| replay.removal(&address).is_none())
}

/// A move that names a block turns off the one that the engine would imply for it, so that is written too.
fn implied_moves(
    (from, to): &(Address, Address),
    paired: &Placed<'_>,
    leftovers: &Leftovers<'_>,
    replay: &Replay,
) -> Moves {
    let named = [from.without_last_key(), to.without_last_key()];
    let siblings = leftovers.kept.iter().map(|(old, new)| (*old, &new.address));
    let siblings = siblings.filter(|(old, address)| {
        old.address != **address && named.contains(&address.without_last_key())
    });
    let own = (*from == paired.address).then_some((paired.object, &paired.address));
    let mut moves = Vec::new();
    for (object, address) in own.into_iter().chain(siblings) {
        if replay.has_implied_move(&object.address) {
            moves.push((
                address.with_last_key(object.address.last_key().cloned()),
                address.clone(),
            ));
        }
    }
    moves
}

/// Whether one of some addresses lies in an instance or, if `is_whole`, in any instance of a block.
fn has_any_in(addresses: &BTreeSet<&Address>, start: &Address, is_whole: bool) -> bool {
    let Some(next) = addresses.range::<&Address, _>(start..).next() else {
        return false;
    };
    let own_start = Address(next.0.iter().take(start.0.len()).cloned().collect());
    own_start == *start || is_whole && own_start.without_last_key() == *start
}

/// Whether a move lies inside a call that runs the same module in both revisions.
pub(super) fn is_inside_one_call(
    revisions: Revisions<'_, '_, '_>,
    replay: &Replay,
    (from, to): &(Address, Address),
    root: &str,
) -> bool {
    shared_calls(from, to) > 0 && holders(revisions, replay, from, root).len() > 1
}

/// The directories of the modules on the way down to an address, as far as the base had the same ones.
fn holders<'r>(
    revisions: Revisions<'_, '_, '_>,
    replay: &'r Replay,
    address: &Address,
    root: &str,
) -> Vec<&'r str> {
    let mut folders = replay.folders_along(address);
    let mut old = revisions.old.module(revisions.old_folder(root));
    for depth in 1..folders.len() {
        let call = old
            .zip(address.0[depth - 1].symbol())
            .and_then(|(module, call)| Some((module, module.resolve(call)?)));
        old = match call {
            Some((module, call)) => revisions.old.callee(module, call),
            // The call has a new name.
            None => revisions.old.module(folders[depth]),
        };
        if old.is_none_or(|old| old.folder != revisions.old_folder(folders[depth])) {
            folders.truncate(depth);
            break;
        }
    }
    folders
}

/// What each view does with each old object, as every module above that object sees it.
#[derive(Default)]
pub(super) struct Outcomes {
    of_objects: BTreeMap<(String, Address), BTreeSet<Outcome>>,
    /// The blocks for which the engine implies a move. Any move that names one turns that off.
    implied: BTreeSet<(String, Address)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Stays,
    Lost,
    /// It is lost, and another block may be meant to take it.
    Undecided,
    MovesTo(Address),
    Leaves,
}

impl Outcomes {
    pub fn of(views: &[View]) -> Self {
        let mut outcomes = Self::default();
        if views.iter().all(|view| view.inferred.is_empty()) {
            return outcomes;
        }
        for View {
            old,
            new,
            replay,
            warnings,
            ..
        } in views
        {
            let declared: BTreeSet<&Address> =
                new.objects.iter().map(|object| &object.address).collect();
            for address in &declared {
                for seen in from_each_module(replay, address) {
                    outcomes
                        .of_objects
                        .entry(seen)
                        .or_default()
                        .insert(Outcome::Stays);
                }
            }
            let renamed = warnings
                .iter()
                .filter(|warning| warning.kind == WarningKind::MayBeRenamed);
            let renamed: BTreeSet<&Declaration> =
                renamed.map(|warning| &warning.declaration).collect();
            for object in &old.objects {
                if replay.has_implied_move(&object.address) {
                    outcomes
                        .implied
                        .extend(from_each_module(replay, &object.address.without_last_key()));
                }
                // A call has no warning of its own.
                let may_be_renamed = renamed.contains(&declaration_of(object))
                    || object.kind == ObjectKind::LocalCall && !renamed.is_empty();
                let has_other_name = || {
                    let own = warnings.iter().filter(|warning| {
                        warning.old.without_keys() == object.address.without_keys()
                    });
                    let mut candidates = own.flat_map(|warning| {
                        new.objects.iter().filter(|new| new.address == warning.new)
                    });
                    candidates.any(|new| {
                        signature::names_differ(object, new) && certainly_differ(object, new)
                    })
                };
                let is_undecided =
                    may_be_renamed && (object.existence.is_certain() || has_other_name());
                let mut next = Some(replay.written_address(&object.address));
                let mut visited = BTreeSet::new();
                while let Some(address) = next.take()
                    && visited.len() < MAX_STEPS
                    && visited.insert(address.clone())
                {
                    next = replay.inferred_step(&address);
                    for (depth, folder) in replay.folders_along(&address).into_iter().enumerate() {
                        let outcome = match &next {
                            Some(to) if to.0.starts_with(&address.0[..depth]) => {
                                Outcome::MovesTo(Address(to.0[depth..].to_vec()))
                            }
                            Some(_) => Outcome::Leaves,
                            None if declared.contains(&address) => Outcome::Stays,
                            None if is_undecided => Outcome::Undecided,
                            None => Outcome::Lost,
                        };
                        outcomes
                            .of_objects
                            .entry((folder.to_owned(), Address(address.0[depth..].to_vec())))
                            .or_default()
                            .insert(outcome);
                    }
                }
            }
        }
        outcomes
    }

    /// The module for a move, with its addresses from there. `None` if the deployments of its root need different moves.
    pub fn innermost_place(
        &self,
        revisions: Revisions<'_, '_, '_>,
        view: &View,
        inferred: &Inferred,
        changed_blocks: &BTreeSet<Declaration>,
    ) -> Option<(String, (Address, Address))> {
        let (from, to) = &inferred.addresses;
        let folders = holders(revisions, &view.replay, from, &view.root);
        for depth in (0..folders.len().min(shared_calls(from, to) + 1)).rev() {
            let inner = (
                Address(from.0[depth..].to_vec()),
                Address(to.0[depth..].to_vec()),
            );
            let folder = folders[depth].to_owned();
            // Other callers keep the objects of a block that only this caller's values have changed.
            let is_own_change =
                depth == 0 || changed_blocks.contains(&(folder.clone(), inner.0.0[0].name.clone()));
            if is_own_change
                && inner.0.has_known_keys()
                && inner.1.has_known_keys()
                && self.agree_with(&folder, &inner)
                && !self.turns_off_implied_move(inferred, &folder, depth)
                && !is_named_by_added_code(revisions.new, &folder, &inner)
                && !is_moved_by_a_possible_caller(revisions.new, &folder, &inner)
                && !is_declared_in_a_test(revisions.new, &folder, &inner.0)
                && !is_target_of_a_caller(revisions.new, &folder, &inner)
                && !is_target_of_a_callee(
                    revisions.new,
                    &view.replay.folders_along(to)[depth..],
                    &inner.1,
                )
            {
                return Some((folder, inner));
            }
        }
        None
    }

    /// Whether an object relies on the implied move of a block that a move names, and that is not written with it.
    fn turns_off_implied_move(&self, inferred: &Inferred, folder: &str, depth: usize) -> bool {
        let (from, to) = &inferred.addresses;
        [from, to]
            .map(Address::without_last_key)
            .into_iter()
            .any(|block| {
                let is_written = inferred.moves().any(|(from, to)| {
                    only_switches_count(from, to) && to.without_last_key() == block
                });
                !is_written
                    && self
                        .implied
                        .contains(&(folder.to_owned(), Address(block.0[depth..].to_vec())))
            })
    }

    fn agree_with(&self, folder: &str, addresses: &(Address, Address)) -> bool {
        let (from, to) = addresses;
        let is_whole = from.last_key().or(to.last_key()).is_none();
        for ((own_folder, address), outcomes) in
            self.of_objects.range((folder.to_owned(), from.clone())..)
        {
            let Some(moved) = replay::apply(addresses, address) else {
                break;
            };
            if own_folder != folder {
                break;
            }
            // A move of all instances is harmless where they are lost anyway.
            let agrees = |outcome: &Outcome| match outcome {
                Outcome::MovesTo(own) => *own == moved,
                Outcome::Lost => is_whole,
                Outcome::Leaves => is_whole && address.0.len() > from.0.len(),
                Outcome::Undecided => is_whole && address.0.len() > from.0.len(),
                Outcome::Stays => false,
            };
            if !outcomes.iter().all(agrees) {
                return false;
            }
        }
        if to.last_key().is_some() && self.has_contested_instance(folder, from)
            || self.may_stay_in_unknown_call(folder, from)
        {
            return false;
        }
        let unknown = match from.last_key() {
            Some(InstanceKey::Index(_)) if from.without_last_key() != *to => InstanceKey::AnyIndex,
            Some(InstanceKey::Key(_)) => InstanceKey::AnyKey,
            _ => return true,
        };
        !self
            .of_objects
            .contains_key(&(folder.to_owned(), from.with_last_key(Some(unknown))))
    }

    /// Whether a deployment keeps an object in a call whose keys are unknown, and may have the one that an address names.
    fn may_stay_in_unknown_call(&self, folder: &str, address: &Address) -> bool {
        let calls = address.0.len() - 1;
        let start = Address(vec![address.0[0].clone()]).without_last_key();
        let later = self.of_objects.range((folder.to_owned(), start)..);
        let mut near = later.take_while(|((own_folder, own), _)| {
            calls > 0 && own_folder == folder && own.0[0].name == address.0[0].name
        });
        near.any(|((_, own), outcomes)| {
            own.0.len() > calls
                && !Address(own.0[..calls].to_vec()).has_known_keys()
                && changes::may_overlap(own, address)
                && outcomes.contains(&Outcome::Stays)
        })
    }

    /// A block's keyed moves stay together, since the key of one caller may be taken in another.
    fn has_contested_instance(&self, folder: &str, instance: &Address) -> bool {
        let block = instance.without_last_key();
        self.of_objects
            .range((folder.to_owned(), block.clone())..)
            .take_while(|((own_folder, address), _)| {
                own_folder == folder && address.0[0].name == block.0[0].name
            })
            .filter(|((_, address), _)| address.without_last_key() == block)
            .any(|(_, outcomes)| {
                outcomes.len() > 1
                    && outcomes
                        .iter()
                        .any(|outcome| matches!(outcome, Outcome::MovesTo(_)))
            })
    }
}

/// Whether a caller moves another object to where a module's own move would lead, which the engine calls ambiguous.
fn is_target_of_a_caller<'a>(
    project: &'a Project<'a>,
    folder: &str,
    (from, to): &(Address, Address),
) -> bool {
    let Some(module) = project.module(folder) else {
        return false;
    };
    for (caller, _) in project.ancestry(module) {
        for written in Move::all_in(caller) {
            let Some(calls) = written.to.0.strip_suffix(&to.0[..]) else {
                continue;
            };
            let holder = project.callee_along(caller, calls);
            if holder.is_some_and(|holder| holder.folder == folder)
                && written.from != Address(calls.to_vec()).join(from)
            {
                return true;
            }
        }
    }
    false
}

/// Whether a caller with a computed source has a move that may name either end.
fn is_moved_by_a_possible_caller<'a>(
    project: &'a Project<'a>,
    folder: &str,
    (from, to): &(Address, Address),
) -> bool {
    let sources = project
        .module(folder)
        .map(|module| project.possible_callers_of(module))
        .unwrap_or_default();
    let callers = sources
        .into_iter()
        .filter_map(|caller| project.module(caller));
    let mut steps = callers
        .flat_map(Move::all_in)
        .flat_map(|own| [own.from, own.to])
        .flat_map(|end| end.0.into_iter().skip(1));
    steps.any(|step| step.name == from.0[0].name || step.name == to.0[0].name)
}

/// The same for a module on the way down. `holders` has the directory that each step of the address lies in.
fn is_target_of_a_callee(project: &Project<'_>, holders: &[&str], to: &Address) -> bool {
    holders.iter().enumerate().skip(1).any(|(depth, folder)| {
        let moves = project.module(folder).map(Move::all_in).unwrap_or_default();
        moves
            .iter()
            .any(|written| Some(&written.to.0[..]) == to.0.get(depth..))
    })
}

/// An address as each module above it sees it, with that module's directory.
fn from_each_module(replay: &Replay, address: &Address) -> Vec<(String, Address)> {
    let folders = replay.folders_along(address).into_iter().enumerate();
    folders
        .map(|(depth, folder)| (folder.to_owned(), Address(address.0[depth..].to_vec())))
        .collect()
}

/// Whether code that is not listed, such as a Terragrunt unit's own, may declare, move or import either end of a move.
fn is_named_by_added_code<'a>(
    project: &'a Project<'a>,
    folder: &str,
    (from, to): &(Address, Address),
) -> bool {
    let Some(module) = project.module(folder) else {
        return false;
    };
    let blocks = [from, to].map(|address| address.0[0].symbol());
    let callers = project
        .ancestry(module)
        .into_iter()
        .map(|(caller, _)| caller);
    callers.chain([module]).any(|module| {
        blocks
            .iter()
            .flatten()
            .any(|block| module.unreadable_mention(block.name).is_some())
    })
}

/// Whether a test has an instance that a module's move would take away, which fails its plan.
fn is_declared_in_a_test<'a>(project: &'a Project<'a>, folder: &str, from: &Address) -> bool {
    let (Some(module), [step]) = (project.module(folder), &from.0[..]) else {
        return false;
    };
    let Some(block) = step.symbol().and_then(|block| module.resolve(block)) else {
        return false;
    };
    let evaluator = Evaluator::new(project);
    let mut instances = evaluator.test_instances(module).into_iter();
    instances.any(|(_, instance)| evaluator.expansion(instance, block).has(step.key.as_ref()))
}
