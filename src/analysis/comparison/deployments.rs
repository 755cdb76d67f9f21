//! Which deployment of the old revision is which of the new one.

use std::collections::BTreeSet;
use std::iter;
use std::sync::Arc;

use super::result::Unreadable;
use super::{Revisions, affected};
use crate::model::{
    Assumption, Deployment, DeploymentKind, Input, Module, Project, State, Unit, is_auto_loaded,
};
use crate::syntax::SourceFile;

/// The name under which a published module is compared for all that may call it.
pub(super) const ANY_CALLER: &str = "any caller";

/// A root in one revision, with the values that it is given. Without a deployment, any values.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub module: &'a Module<'a>,
    pub deployment: Option<&'a Deployment<'a>>,
}

/// One deployment in the revisions that have it.
pub(super) struct Pair<'o, 'n> {
    pub root: String,
    pub name: String,
    pub old: Option<Side<'o>>,
    pub new: Option<Side<'n>>,
}

/// The deployments of some roots.
pub(super) fn pairs<'o, 'n>(
    revisions: Revisions<'_, 'o, 'n>,
    roots: &BTreeSet<String>,
) -> Vec<Pair<'o, 'n>> {
    let mut olds = sides(revisions.old, roots);
    let mut news = sides(revisions.new, roots);
    let mut pairs = Vec::new();
    let mut matched = BTreeSet::new();
    for is_same in [has_same_name, has_same_inputs] {
        news.retain(|new| {
            let found = olds
                .iter()
                .position(|old| is_same_root(revisions, old, new) && is_same(old, new));
            matched.extend(found);
            pairs.extend(found.map(|at| Pair::new(Some(olds[at]), Some(*new))));
            found.is_none()
        });
    }
    olds = olds
        .into_iter()
        .enumerate()
        .filter(|(at, _)| !matched.contains(at))
        .map(|(_, old)| old)
        .collect();
    for old in olds {
        if let Some(at) = news
            .iter()
            .position(|new| is_same_root(revisions, &old, new) && has_renamed_inputs(&old, new))
        {
            pairs.push(Pair::new(Some(old), Some(news.remove(at))));
        } else if comes_or_goes(revisions.old, old, revisions.new) {
            pairs.push(Pair::new(Some(old), None));
        } else if let Some(module) = revisions.new.module(old.module.folder)
            && revisions.new.root(module).is_some()
        {
            // The plain plan now lacks a value, which a pipeline may pass.
            let new = Side {
                module,
                deployment: None,
            };
            pairs.push(Pair {
                name: old.name().to_owned(),
                ..Pair::new(Some(old), Some(new))
            });
        }
    }
    for new in news {
        if comes_or_goes(revisions.new, new, revisions.old) {
            pairs.push(Pair::new(None, Some(new)));
        }
    }
    if !revisions
        .new
        .settings
        .assumptions
        .contains(&Assumption::Callers)
    {
        for root in roots {
            if let Some(pair) = Pair::for_any_inputs(revisions, root)
                && pair
                    .new
                    .is_some_and(|new| revisions.new.has_unseen_caller(new.module))
            {
                pairs.push(pair);
            }
        }
    }
    pairs
}

fn sides<'a>(project: &'a Project<'a>, roots: &BTreeSet<String>) -> Vec<Side<'a>> {
    let mut sides = Vec::new();
    for module in roots.iter().filter_map(|root| project.module(root)) {
        for deployment in project
            .root(module)
            .into_iter()
            .flat_map(|root| &root.deployments)
        {
            sides.push(Side {
                module,
                deployment: Some(deployment),
            });
        }
    }
    sides
}

/// A Terragrunt unit stays the same deployment when it gets another source.
fn is_same_root(revisions: Revisions<'_, '_, '_>, old: &Side<'_>, new: &Side<'_>) -> bool {
    match (old.unit(), new.unit()) {
        (Some(old), Some(new)) => old.folder == new.folder,
        _ => old.module.folder == revisions.old_folder(new.module.folder),
    }
}

fn has_same_name(old: &Side<'_>, new: &Side<'_>) -> bool {
    old.name() == new.name()
}

/// A deployment has other names once the code reads the workspace, or its var file gets a namesake.
fn has_same_inputs(old: &Side<'_>, new: &Side<'_>) -> bool {
    let workspaces = old
        .deployment
        .and_then(|own| own.workspace.as_ref())
        .zip(new.deployment.and_then(|own| own.workspace.as_ref()));
    let named_files = |side: &Side<'_>| {
        Vec::from_iter(
            side.input_files()
                .iter()
                .map(|file| file.path().to_owned())
                .filter(|path| !is_auto_loaded(path)),
        )
    };
    workspaces.is_none_or(|(old, new)| old == new) && named_files(old) == named_files(new)
}

/// The same values, in var files of other names.
fn has_renamed_inputs(old: &Side<'_>, new: &Side<'_>) -> bool {
    let workspaces = (
        old.deployment.map(|own| &own.workspace),
        new.deployment.map(|own| &own.workspace),
    );
    let (olds, news) = (old.input_files(), new.input_files());
    workspaces.0 == workspaces.1
        && !olds.is_empty()
        && olds.len() == news.len()
        && iter::zip(olds, news).all(|(old, new)| affected::is_same_file(old, new))
}

/// Whether a deployment that only one revision has is a real one. A module that gains or loses its
/// callers is not, unless its files show that it is deployed. Neither is the plain plan of a root that has others.
fn comes_or_goes<'a, 'b>(project: &'a Project<'a>, side: Side<'a>, other: &'b Project<'b>) -> bool {
    if let Some(unit) = side.unit() {
        return other.unit_in(unit.folder).is_none();
    }
    if side
        .deployment
        .is_some_and(|deployment| deployment.kind != DeploymentKind::Bare)
    {
        return true;
    }
    let needs_a_caller = side
        .module
        .blocks("variable")
        .any(|variable| variable.get("default").is_none())
        && side.module.blocks("provider").next().is_none()
        && !project.is_deployed(side.module);
    match other.module(side.module.folder) {
        Some(counterpart) => project.is_deployed(side.module) && other.root(counterpart).is_none(),
        None => !needs_a_caller,
    }
}

impl Revisions<'_, '_, '_> {
    pub(super) fn old_folder<'f>(&'f self, folder: &'f str) -> &'f str {
        self.renamed.get(folder).map_or(folder, String::as_str)
    }
}

impl<'a> Side<'a> {
    fn name(&self) -> &str {
        self.deployment
            .map_or(ANY_CALLER, |deployment| &deployment.name)
    }

    pub fn unit(&self) -> Option<&'a Unit<'a>> {
        self.deployment?.unit()
    }

    /// The var files and Terragrunt files that give its values.
    pub fn input_files(&self) -> Vec<&'a Arc<SourceFile>> {
        let mut files = Vec::new();
        for input in self
            .deployment
            .into_iter()
            .flat_map(|deployment| &deployment.inputs)
        {
            match input {
                Input::File(file) => files.push(*file),
                Input::Terragrunt(unit) => files.extend(unit.files()),
                Input::Environment
                | Input::Flag { .. }
                | Input::NullInputs(_)
                | Input::Passed(_)
                | Input::Test(_) => {}
            }
        }
        files
    }

    fn files(&self, project: &'a Project<'a>) -> Vec<&'a Arc<SourceFile>> {
        let mut files = self.input_files();
        for module in project.descendants(self.module) {
            files.extend(module.files.iter().filter(|file| module.is_in_force(file)));
        }
        files
    }
}

impl<'o, 'n> Pair<'o, 'n> {
    fn new(old: Option<Side<'o>>, new: Option<Side<'n>>) -> Self {
        let (root, name) = match (&old, &new) {
            (_, Some(new)) => (new.module.folder, new.name()),
            (Some(old), None) => (old.module.folder, old.name()),
            (None, None) => ("", ""),
        };
        Self {
            root: root.to_owned(),
            name: name.to_owned(),
            old,
            new,
        }
    }

    /// A module that both revisions have, whatever it is given.
    pub fn for_any_inputs(revisions: Revisions<'_, 'o, 'n>, folder: &str) -> Option<Self> {
        let old = Side {
            module: revisions.old.module(revisions.old_folder(folder))?,
            deployment: None,
        };
        let new = Side {
            module: revisions.new.module(folder)?,
            deployment: None,
        };
        Some(Self::new(Some(old), Some(new)))
    }

    /// The directory of its root in each revision.
    pub fn folders(&self) -> BTreeSet<String> {
        BTreeSet::from_iter(
            self.old
                .map(|old| old.module.folder.to_owned())
                .into_iter()
                .chain([self.root.clone()]),
        )
    }

    pub fn module_folders(&self, revisions: Revisions<'_, 'o, 'n>) -> BTreeSet<String> {
        let modules = self
            .new
            .into_iter()
            .flat_map(|new| revisions.new.descendants(new.module));
        modules.map(|module| module.folder.to_owned()).collect()
    }

    /// The directories of its modules, and the files that give its values.
    pub fn paths(&self, revisions: Revisions<'_, 'o, 'n>) -> BTreeSet<String> {
        let mut paths = &self.folders() | &self.module_folders(revisions);
        let files = self
            .new
            .iter()
            .flat_map(Side::input_files)
            .map(|file| file.path().to_owned());
        paths.extend(
            files.chain(
                self.old
                    .iter()
                    .flat_map(Side::input_files)
                    .map(|file| file.path().to_owned()),
            ),
        );
        paths
    }

    /// Whether the files that give its values have changed in more than layout.
    pub fn has_new_inputs(&self, revisions: Revisions<'_, '_, '_>) -> bool {
        let (Some(old), Some(new)) = (self.old, self.new) else {
            return true;
        };
        let (olds, news) = (old.input_files(), new.input_files());
        olds.len() != news.len()
            || iter::zip(olds, news).any(|(old, new)| !affected::is_same_file(old, new))
            || new
                .unit()
                .is_some_and(|unit| !revisions.changed_var_files_of(unit).is_empty())
            || old.unit().zip(new.unit()).is_some_and(|(old, new)| {
                old.files()
                    .map(|file| file.path())
                    .ne(new.files().map(|file| file.path()))
            })
    }

    /// Whether Terraform and OpenTofu may see different changes. Settings that did not change make no difference.
    pub fn depends_on_the_engine(&self, revisions: Revisions<'_, 'o, 'n>) -> bool {
        let matters = |file: &Arc<SourceFile>| {
            revisions.changed.contains(file.path())
                || file.root().items().any(|item| !item.is_block("terraform"))
        };
        let has_own_code = |module: &Module<'_>| module.files_of_one_engine().any(matters);
        self.old.is_some_and(|old| {
            revisions
                .old
                .descendants(old.module)
                .into_iter()
                .any(has_own_code)
        }) || self.new.is_some_and(|new| {
            revisions
                .new
                .descendants(new.module)
                .into_iter()
                .any(has_own_code)
        })
    }

    pub fn unreadable_files(&self, revisions: Revisions<'_, 'o, 'n>) -> Vec<Unreadable> {
        let olds = self
            .old
            .into_iter()
            .flat_map(|old| old.files(revisions.old))
            .map(|file| (Arc::clone(file), true));
        let news = self
            .new
            .into_iter()
            .flat_map(|new| new.files(revisions.new))
            .map(|file| (Arc::clone(file), false));
        let broken = olds.chain(news).filter(|(file, _)| {
            file.error().is_some()
                && (!file.is_encrypted() || revisions.changed.contains(file.path()))
        });
        broken
            .map(|(file, is_in_base)| Unreadable { file, is_in_base })
            .collect()
    }

    /// Its state, if it is clear which one that is.
    pub fn state(&self, revisions: Revisions<'_, 'o, 'n>) -> Option<Arc<State>> {
        let Side { module, deployment } = self.old?;
        let root = revisions.old.root(module)?;
        let fits = |deployment: &Deployment<'_>, state: &State| {
            deployment
                .workspace
                .as_ref()
                .zip(state.workspace.as_ref())
                .is_none_or(|(ours, theirs)| ours == theirs)
        };
        let deployment = deployment?;
        let states: Vec<&Arc<State>> = root
            .states
            .iter()
            .flatten()
            .filter(|state| fits(deployment, state))
            .collect();
        let [state] = states[..] else {
            return None;
        };
        let owners = root.deployments.iter().filter(|other| fits(other, state));
        (owners.count() == 1).then(|| Arc::clone(state))
    }
}
