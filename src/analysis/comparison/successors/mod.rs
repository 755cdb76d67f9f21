//! Finds the objects that a change would lose for want of a move, and the moves that would keep them.
//!
//! Each changed module is looked at for any inputs first, from the innermost out. Then come the deployments,
//! and last the deployments with their defaults. Each stage takes the moves of those before it as written.

mod counted_lists;
mod differences;
mod doubts;
mod elements;
mod homes;
mod key_code;
mod namesakes;
mod neighbours;
mod pairing;
mod parents;
mod placement;
mod readers;
mod review;
mod rivals;
mod secrets;
mod signature;
mod stray_marks;
mod switched;
mod view;
mod warnings;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use review::Review;
use view::{Inferred, View};
pub use warnings::{Warning, WarningKind};

use super::affected::Affected;
use super::changes::Matching;
use super::deployments::{ANY_CALLER, Pair};
use super::inventory::Object;
use super::reach::Reach;
use super::replay::{Moves, Replay};
use super::{Listing, Revisions, deployments};
use crate::analysis::Proven;
use crate::model::{Address, Assumption, Module, Project, Symbol};
use crate::syntax::Node;

/// What is missing, by the directory and the name of the block in the new revision that it is about.
#[derive(Default)]
pub struct MissingMoves(BTreeMap<(String, String), BlockMoves>);

#[derive(Default)]
pub struct BlockMoves {
    /// Relative to the block's module.
    pub moves: Vec<Proven<(Address, Address)>>,
    pub warnings: Vec<Warning>,
}

/// A block of the old revision: the directory of its module, and its name there.
type Declaration = (String, String);

struct Search<'r, 'o, 'n> {
    revisions: Revisions<'r, 'o, 'n>,
    /// The moves that have been placed, by the directory of their module.
    placed: BTreeMap<String, Moves>,
    /// The blocks that a module's own change affects, whoever calls it.
    changed_blocks: BTreeSet<Declaration>,
    /// The blocks that each move for any inputs keeps.
    kept_for_any_inputs: Vec<BTreeSet<Declaration>>,
    /// Each block that a placed move has paired, with the blocks that the move keeps.
    paired: BTreeMap<Declaration, BTreeSet<Declaration>>,
    /// Those of them for which a caller or another root shows another successor. Nothing pairs them.
    refuted: BTreeSet<Declaration>,
    /// Those whose moves the values of a deployment speak against. Only the deployments, with their defaults, may pair them.
    contradicted: BTreeSet<Declaration>,
    found: MissingMoves,
    warnings: Vec<Warning>,
}

impl MissingMoves {
    pub fn of(revisions: Revisions<'_, '_, '_>) -> Self {
        let reach = Reach::of(revisions, Listing::Affected);
        let deployments = deployments::pairs(revisions, &reach.roots);
        let run = |contradicted, refuted| {
            Search::run(
                revisions,
                &reach.by_code,
                &deployments,
                contradicted,
                refuted,
            )
        };
        let (mut contradicted, mut refuted) = (BTreeSet::new(), BTreeSet::new());
        // A block that is left unpaired may be the rival of another.
        let search = loop {
            let search = run(contradicted.clone(), refuted.clone());
            if search.contradicted == contradicted && search.refuted == refuted {
                break search;
            }
            // What speaks against a pair that was just contradicted may not hold for the next one.
            refuted.extend(&search.refuted - &(&search.contradicted - &contradicted));
            contradicted = search.contradicted;
        };
        let mut found = search.found;
        for warning in search.warnings {
            let own = found.0.entry(warning.block.clone()).or_default();
            if own.warnings.iter().all(|known| {
                known.old.without_keys() != warning.old.without_keys()
                    || known.is_less_exact_than(&warning)
            }) {
                own.warnings
                    .retain(|known| known.old.without_keys() != warning.old.without_keys());
                own.warnings.push(warning);
            }
        }
        found
    }

    pub fn of_block(&self, module: &Module<'_>, block: Symbol<'_>) -> Option<&BlockMoves> {
        self.0.get(&(module.folder.to_owned(), block.to_string()))
    }

    /// The blocks that have something missing.
    pub fn blocks<'a>(&self, project: &'a Project<'a>) -> Vec<Node<'a>> {
        self.0
            .keys()
            .filter_map(|(folder, name)| project.module(folder)?.declaration(Symbol::parse(name)?))
            .collect()
    }
}

impl<'r, 'o, 'n> Search<'r, 'o, 'n> {
    fn run(
        revisions: Revisions<'r, 'o, 'n>,
        folders: &BTreeSet<String>,
        deployments: &[Pair<'o, 'n>],
        contradicted: BTreeSet<Declaration>,
        refuted: BTreeSet<Declaration>,
    ) -> Self {
        let mut search = Self {
            revisions,
            placed: BTreeMap::new(),
            changed_blocks: BTreeSet::new(),
            kept_for_any_inputs: Vec::new(),
            paired: BTreeMap::new(),
            refuted,
            contradicted,
            found: MissingMoves::default(),
            warnings: Vec::new(),
        };
        search.in_modules(folders, deployments);
        search.in_deployments(deployments);
        search
    }
    fn in_modules(&mut self, folders: &BTreeSet<String>, deployments: &[Pair<'o, 'n>]) {
        let revisions = self.revisions;
        let modules: Vec<Pair<'o, 'n>> = folders
            .iter()
            .filter_map(|folder| Pair::for_any_inputs(revisions, folder))
            .collect();
        let handled = self.handled_by_callers(modules.iter().chain(deployments));
        // A module has more descendants than any that it calls.
        let mut levels: BTreeMap<usize, Vec<&Pair<'o, 'n>>> = BTreeMap::new();
        for pair in &modules {
            levels
                .entry(pair.module_folders(revisions).len())
                .or_default()
                .push(pair);
        }
        for pairs in levels.into_values() {
            let views: Vec<View> = pairs
                .par_iter()
                .filter_map(|pair| {
                    let affected = Affected::in_deployment(revisions, pair);
                    pairing::view(
                        revisions,
                        pair,
                        &affected,
                        &self.placed,
                        &handled,
                        &self.contradicted | &self.refuted,
                        false,
                    )
                })
                .collect();
            self.review_placed(&views);
            for mut view in views {
                let own_blocks = view
                    .old
                    .objects
                    .iter()
                    .map(|object| (view.root.clone(), object.address.0[0].name.clone()));
                self.changed_blocks.extend(own_blocks);
                // What happens inside one call depends on the other callers too.
                view.inferred.retain(|inferred| {
                    !placement::is_inside_one_call(
                        revisions,
                        &view.replay,
                        &inferred.addresses,
                        &view.root,
                    )
                });
                view.warnings.retain(|warning| warning.block.0 == view.root);
                self.kept_for_any_inputs
                    .extend(view.inferred.iter().map(|inferred| inferred.keeps.clone()));
                self.place(vec![view]);
            }
        }
    }

    /// Holds the moves of the modules below to what their callers show.
    fn review_placed(&mut self, views: &[View]) {
        if self.paired.is_empty() {
            return;
        }
        for view in views {
            let calls = view.calls_moved_from_a_removal();
            let movers = self
                .paired
                .iter()
                .filter(|(_, keeps)| !keeps.is_disjoint(&calls));
            self.refuted.extend(movers.map(|(block, _)| block.clone()));
            let leftovers = view.leftovers();
            self.refuted.extend(
                Review::new(self.revisions, &view.root, &leftovers, &view.replay)
                    .refuted(&self.paired),
            );
        }
    }

    /// The blocks that a new move in a caller or in a script takes care of.
    fn handled_by_callers<'p>(
        &self,
        pairs: impl Iterator<Item = &'p Pair<'o, 'n>>,
    ) -> BTreeSet<Declaration>
    where
        'o: 'p,
        'n: 'p,
    {
        let mut handled = BTreeSet::new();
        for pair in pairs {
            let Some(root) = pair.old else {
                continue;
            };
            let replay = Replay::of(self.revisions, pair, &BTreeMap::new());
            for source in replay.new_sources() {
                let Some((last, calls)) = source.0.split_last() else {
                    continue;
                };
                let holder = self.revisions.old.callee_along(root.module, calls);
                if let Some(holder) = holder
                    && (!calls.is_empty() || replay.has_script())
                {
                    handled.insert((holder.folder.to_owned(), last.name.clone()));
                }
            }
        }
        handled
    }

    fn in_deployments(&mut self, pairs: &[Pair<'o, 'n>]) {
        let revisions = self.revisions;
        let mut pairs: Vec<&Pair<'o, 'n>> = pairs.iter().collect();
        pairs.retain(|pair| pair.name != ANY_CALLER);
        let is_granted = revisions
            .new
            .settings
            .assumptions
            .contains(&Assumption::Defaults);
        let mut undecided = BTreeMap::new();
        for takes_defaults in [is_granted, true] {
            let mut views = self.deployment_views(&pairs, takes_defaults);
            for view in &mut views {
                if takes_defaults {
                    view.mark_defaults(&undecided);
                } else {
                    undecided.extend(view.undecided_types());
                }
            }
            self.review_placed(&views);
            for misplaced in views
                .iter()
                .flat_map(|view| view.misplaced_blocks(revisions))
            {
                let moves = self
                    .kept_for_any_inputs
                    .iter()
                    .filter(|keeps| keeps.contains(&misplaced));
                self.contradicted.extend(moves.flatten().cloned());
            }
            if takes_defaults == is_granted {
                self.drop_answered_warnings(&views);
            }
            let has_doubts = views.iter().any(View::has_unknown_keys);
            let elsewhere = warnings::between_roots(&views);
            self.refuted.extend(rivals::in_other_roots(&views));
            self.place(views);
            self.warnings.extend(elsewhere);
            // Defaults may speak against a move too.
            if is_granted
                || !has_doubts
                    && self.kept_for_any_inputs.is_empty()
                    && self.contradicted.is_empty()
            {
                break;
            }
        }
    }

    /// An object that seems misplaced for any inputs is not, if it has its own values in every deployment.
    fn drop_answered_warnings(&mut self, views: &[View]) {
        let mut answered = BTreeSet::new();
        for view in views {
            let kept = Matching::of(&view.old, &view.new, &view.replay).kept;
            answered.extend(kept.iter().map(|(old, _)| declaration_of(old)));
        }
        for warning in views.iter().flat_map(|view| &view.warnings) {
            answered.remove(&warning.declaration);
        }
        self.warnings.retain(|warning| {
            !matches!(warning.kind, WarningKind::Misplaced(_))
                || !answered.contains(&warning.declaration)
        });
    }

    /// A move out of a block that stays holds for each deployment of its root, so those are then listed whole.
    fn deployment_views(&self, pairs: &[&Pair<'o, 'n>], takes_defaults: bool) -> Vec<View> {
        let barred = if takes_defaults {
            self.refuted.clone()
        } else {
            &self.contradicted | &self.refuted
        };
        let view = |pair: &Pair<'o, 'n>, affected: &Affected| {
            pairing::view(
                self.revisions,
                pair,
                affected,
                &self.placed,
                &BTreeSet::new(),
                barred.clone(),
                takes_defaults,
            )
        };
        let mut views: Vec<View> = pairs
            .par_iter()
            .filter_map(|pair| view(pair, &Affected::in_deployment(self.revisions, pair)))
            .collect();
        let mut shared = BTreeSet::new();
        for View {
            root,
            inferred,
            replay,
            ..
        } in &views
        {
            if inferred.iter().any(|own| replay.declares(&own.addresses.0))
                && pairs.iter().filter(|pair| pair.root == *root).count() > 1
            {
                shared.insert(root.clone());
            }
        }
        views.retain(|view| !shared.contains(&view.root));
        let whole = pairs.par_iter().filter(|pair| shared.contains(&pair.root));
        views.par_extend(whole.filter_map(|pair| view(pair, &Affected::All)));
        views
    }

    /// A move that is placed answers the warnings of the earlier stages about the same block.
    fn place(&mut self, views: Vec<View>) {
        let outcomes = placement::Outcomes::of(&views);
        let mut placeable = Vec::new();
        let mut conflicts = Vec::new();
        for view in &views {
            for inferred in &view.inferred {
                match outcomes.innermost_place(self.revisions, view, inferred, &self.changed_blocks)
                {
                    Some(place) => placeable.push((inferred, place)),
                    None => conflicts.extend(warnings::of_conflict(view, inferred)),
                }
            }
        }
        // Some of a block's moves could stand in the way of the right ones for the rest.
        placeable.retain(|(inferred, _)| {
            conflicts
                .iter()
                .all(|conflict: &Warning| !inferred.keeps.contains(&conflict.declaration))
        });
        let mut known: BTreeSet<(String, (Address, Address))> = BTreeSet::new();
        for (inferred, (folder, addresses)) in placeable {
            self.warnings
                .retain(|warning| !inferred.keeps.contains(&warning.declaration));
            self.paired
                .entry(inferred.block.clone())
                .or_default()
                .extend(inferred.keeps.iter().cloned());
            let depth = inferred.addresses.0.0.len() - addresses.0.0.len();
            let own = self
                .found
                .0
                .entry((folder.clone(), addresses.1.0[0].name.clone()))
                .or_default();
            if known.contains(&(folder.clone(), addresses)) {
                continue;
            }
            for (from, to) in inferred.moves() {
                let inner = (
                    Address(from.0[depth..].to_vec()),
                    Address(to.0[depth..].to_vec()),
                );
                if known.insert((folder.clone(), inner.clone())) {
                    self.placed
                        .entry(folder.clone())
                        .or_default()
                        .push(inner.clone());
                }
                if own
                    .moves
                    .iter()
                    .all(|written| !written.rules_out(|written| *written == inner))
                {
                    own.moves.push(Proven::new(inner, inferred.marks.clone()));
                }
            }
        }
        self.warnings.extend(conflicts);
        self.warnings
            .extend(views.into_iter().flat_map(|view| view.warnings));
    }
}

fn declaration_of(object: &Object) -> Declaration {
    (object.folder.clone(), object.symbol().to_string())
}

/// The block whose moves take an object along. Its call may have another source now.
fn moved_as(old: &Object, replay: &Replay) -> Declaration {
    let folders = replay.folders_along(&old.address);
    let folder = folders
        .get(old.address.0.len() - 1)
        .copied()
        .unwrap_or(&old.folder);
    (folder.to_owned(), old.symbol().to_string())
}
