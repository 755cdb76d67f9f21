//! What a change does to each deployment, told from the two revisions of the code alone.
//!
//! Each revision's objects are listed with their values, in which unknowns have terms. The moves are
//! replayed on the old objects, and what is left to differ is the change.

mod affected;
mod arguments;
mod blocked;
mod changes;
mod computed_sources;
mod data_readers;
mod deployments;
mod failures;
mod inventory;
mod lister;
mod moved_root;
mod order;
mod provider_versions;
mod reach;
mod replay;
mod result;
mod settings;
pub mod successors;
mod unit_code;
mod unit_settings;
mod values;
mod walk;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use affected::Affected;
use deployments::Pair;
use lister::Lister;
use rayon::prelude::*;
use reach::Reach;
use replay::Replay;
pub use result::{
    Action, Change, Comparison, DeploymentComparison, Note, NoteKind, Sameness, Unreadable,
};

use crate::model::{
    Address, Baseline, Engine, LOCK_FILE, Module, Project, Role, Settings, State, Step, Symbol,
    Unit, path,
};

/// A workspace before and after a change.
#[derive(Clone, Copy)]
pub struct Revisions<'r, 'o, 'n> {
    pub old: &'o Project<'o>,
    pub new: &'n Project<'n>,
    /// Every path whose content differs.
    pub changed: &'r BTreeSet<String>,
    /// The directories that were renamed, each with its old name.
    pub renamed: &'r BTreeMap<String, String>,
    /// Known only for a fix.
    pub new_addresses: &'r [NewAddress],
}

/// A declaration of a module, and the block that a fix makes of it.
#[derive(Clone, Debug)]
pub struct NewAddress {
    pub folder: String,
    pub from: Step,
    /// From the module, without keys.
    pub to: Address,
}

/// Whether the deployments whose code changed only in its layout are listed too.
#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Reached,
    Affected,
}

impl<'a> Revisions<'a, 'a, 'a> {
    /// The workspace at its baseline and now, if it has a baseline.
    pub fn since_base(project: &'a Project<'a>) -> Option<Self> {
        let Baseline {
            changed, renamed, ..
        } = project.settings.baseline.as_deref()?;
        Some(Self {
            old: project.earlier()?,
            new: project,
            changed,
            renamed,
            new_addresses: &[],
        })
    }
}

impl<'o, 'n> Revisions<'_, 'o, 'n> {
    /// Compares each deployment that the change can reach, if one of its directories or var files is wanted.
    pub fn compare(self, listing: Listing, is_wanted: impl Fn(&str) -> bool) -> Comparison {
        let reach = Reach::of(self, listing);
        let mut pairs = deployments::pairs(self, &reach.roots);
        pairs.retain(|pair| pair.paths(self).iter().any(|path| is_wanted(path)));
        let mut deployments: Vec<DeploymentComparison> = pairs
            .par_iter()
            .filter_map(|pair| self.compare_if_reached(pair, &reach))
            .collect();
        deployments.extend(
            unit_settings::units_with_other_sources(self)
                .into_iter()
                .filter(|unit| is_wanted(&unit.root)),
        );
        deployments.sort_by(|a, b| (&a.root, &a.name).cmp(&(&b.root, &b.name)));
        Comparison { deployments }
    }

    fn compare_if_reached(
        self,
        pair: &Pair<'o, 'n>,
        reach: &Reach,
    ) -> Option<DeploymentComparison> {
        let mut compared = match self.new.settings.engine {
            None if pair.depends_on_the_engine(self) => self.compare_for_both_engines(pair, reach),
            _ => self.compare_pair(pair, reach),
        };
        let folders = pair.module_folders(self);
        compared
            .changes
            .extend(computed_sources::doubts(self, &folders));
        if folders
            .iter()
            .any(|folder| self.changes_what_is_secret(folder))
        {
            for change in &mut compared.changes {
                (change.old_value, change.new_value) = (None, None);
            }
        }
        compared.changes.sort_by_key(|change| change.action);
        let is_certainly_reached = reach.by_code.contains(&pair.root) || pair.has_new_inputs(self);
        (is_certainly_reached || !compared.changes.is_empty()).then_some(compared)
    }

    /// With `.tofu` files, Terraform and OpenTofu read different code.
    fn compare_for_both_engines(self, pair: &Pair<'o, 'n>, reach: &Reach) -> DeploymentComparison {
        let mut all = DeploymentComparison::new(&pair.root, &pair.name);
        for engine in [Engine::Terraform, Engine::OpenTofu] {
            let settings = Settings {
                engine: Some(engine),
                ..self.new.settings.clone()
            };
            let (old, new) = (
                Project::new(self.old.sources, &settings),
                Project::new(self.new.sources, &settings),
            );
            let revisions = Revisions {
                old: &old,
                new: &new,
                changed: self.changed,
                renamed: self.renamed,
                new_addresses: self.new_addresses,
            };
            for own in deployments::pairs(revisions, &pair.folders()) {
                if (&own.root, &own.name) == (&pair.root, &pair.name) {
                    all.add(revisions.compare_pair(&own, reach));
                }
            }
        }
        all
    }

    fn compare_pair(self, pair: &Pair<'o, 'n>, reach: &Reach) -> DeploymentComparison {
        let without_state = self.compare_objects(pair, reach, None);
        match pair.state(self) {
            Some(state)
                if without_state.sameness() == Sameness::Undecided
                    && without_state.unreadable.is_empty() =>
            {
                self.compare_objects(pair, reach, Some(state))
            }
            _ => without_state,
        }
    }

    fn compare_objects(
        self,
        pair: &Pair<'o, 'n>,
        reach: &Reach,
        state: Option<Arc<State>>,
    ) -> DeploymentComparison {
        let mut compared = DeploymentComparison::new(&pair.root, &pair.name);
        compared.modules = pair.module_folders(self);
        compared.unreadable = pair.unreadable_files(self);
        if !compared.unreadable.is_empty() {
            return compared;
        }
        compared.changes = settings::changes(self, pair);

        let affected = Affected::in_deployment(self, pair);
        compared
            .changes
            .extend(unit_code::change(self, pair, &affected));
        if !affected.is_nothing() {
            let replay = Arc::new(Replay::of(self, pair, &BTreeMap::new()));
            let lister = Lister {
                state,
                ..Lister::new(self, pair, &affected)
            };
            let (old, new) = (lister.old(&replay), lister.new_objects());
            let matched = changes::between(&old, &new, &replay, &mut compared);
            if reach.rewired.contains(&pair.root) || pair.folders().len() > 1 {
                order::compare(self, pair, &matched, (&old, &new), &mut compared);
            }
            if replay.has_script() {
                compared.notes.push(Note::new(
                    NoteKind::Other,
                    "the moves in its script count as made".to_owned(),
                    None,
                ));
            }
        }
        wording::add_remedies(pair, &mut compared.changes);
        compared.changes.sort_by_key(|change| change.action);
        compared
    }

    /// The changed var files that a unit may read with a function.
    fn changed_var_files_of(self, unit: &Unit<'_>) -> Vec<String> {
        let var_files = self
            .changed
            .iter()
            .filter(|file| Role::of(file) == Role::VarFile);
        var_files
            .filter(|file| unit.may_read(file))
            .cloned()
            .collect()
    }

    /// The changed files that code or a provider may read as data.
    fn changed_data_files(self) -> Vec<String> {
        let is_data = |path: &&String| match self.new.sources.role(path) {
            Role::Other if !matches!(path::file_name(path), LOCK_FILE | ".tfrefit.hcl") => true,
            _ => {
                self.new.readers_of_code(path).next().is_some() || self.new.is_named_by_values(path)
            }
        };
        let mut files = Vec::new();
        for file in self.changed.iter().filter(is_data) {
            files.push(file.clone());
            for folder in path::upwards(path::folder(file)) {
                for link in self.new.sources.storage().aliases(folder) {
                    files.push(path::child(&link, &path::relative(folder, file)));
                }
            }
        }
        files
    }

    /// Whether a variable gains or loses its mark, under any name. The other revision may then hold a secret with no mark.
    fn changes_what_is_secret(self, folder: &str) -> bool {
        let Some((old, new)) = self.old.module(folder).zip(self.new.module(folder)) else {
            return false;
        };
        let (before, after) = (secrecy_of_variables(old), secrecy_of_variables(new));
        let mut gone = before.difference(&after);
        gone.any(|(_, was_secret)| {
            after
                .difference(&before)
                .any(|(_, is_secret)| is_secret != was_secret)
        })
    }
}

fn secrecy_of_variables(module: &Module<'_>) -> BTreeSet<(String, bool)> {
    let variables = module.blocks("variable").filter_map(Symbol::declared_by);
    variables
        .map(|variable| (variable.name.to_owned(), module.is_secret(variable)))
        .collect()
}
