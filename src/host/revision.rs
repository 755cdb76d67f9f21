//! A workspace seen through git: compared with an earlier commit, and confined to the files that are tracked.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::config;
use super::error::{Error, Result};
use super::git::{Git, Revisions};
use super::options::Options;
use super::scope::{Scope, relative};
use super::workspace::Workspace;
use crate::engine::{self, Diff};
use crate::model::{Role, Sources, Storage, VariableFlag, path};

/// The change from the merge base to the files on disk.
pub struct Comparison {
    pub revisions: Revisions,
    pub diff: Diff,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Untracked {
    AreNew,
    AreLeftOut,
}

impl Workspace {
    /// Opens the code of a pull request, whose author can ask for any path with `file()`, a link or a setting.
    /// A CI job holds secrets in its variables, in `.git` and beside the code, so only tracked files are read,
    /// and those that the flags name.
    pub fn open_untrusted(scope: Scope, options: &Options, git: &Git) -> Result<Self> {
        let tracked: BTreeSet<String> = git.tracked()?.into_iter().collect();
        let root = scope.root.clone();
        let check = |file: &Path| {
            let real = file
                .canonicalize()
                .map_or("..".to_owned(), |real| relative(&root, &real));
            let is_folder =
                || file.is_dir() && tracked.iter().any(|own| path::is_within(own, &real));
            let name = relative(&root, file).escape_debug().to_string();
            let problem = format!(
                "a review reads only files that git tracks here, and {name} leads to another"
            );
            if tracked.contains(&real) || is_folder() {
                Ok(real)
            } else {
                Err(Error::new(problem))
            }
        };
        for file in tracked
            .iter()
            .filter(|file| path::file_name(file) == config::FILE_NAME)
        {
            check(&root.join(file))?;
        }
        let mut workspace = Self::open(
            scope,
            &Options {
                environment: Default::default(),
                ..options.clone()
            },
        )?;
        for named in &workspace.preferences.codemods {
            let real = check(named)?;
            // A codemod may `use` the files beside it.
            let folder = if named.is_dir() {
                real
            } else {
                check(named.parent().unwrap_or(&root))?
            };
            let mut own = tracked
                .iter()
                .filter(|it| it.ends_with(".hcl") && path::is_within(it, &folder));
            own.try_for_each(|file| check(&root.join(file)).map(drop))?;
        }
        let flags = workspace.job.settings.variables.iter();
        let named = flags.filter_map(|it| {
            if let VariableFlag::File(file) = it {
                Some(file.clone())
            } else {
                None
            }
        });
        workspace.job.sources =
            only_tracked(&workspace.job.sources, tracked.clone(), named.collect());
        Ok(workspace)
    }

    /// Makes the merge base of `base` and HEAD the job's baseline.
    pub fn compare(&mut self, git: &Git, base: &str, untracked: Untracked) -> Result<Comparison> {
        let (revisions, now) = (git.revisions(base)?, &self.job.sources);
        let mut diff = git.diff_since(&revisions.merge_base)?;
        let new = if untracked == Untracked::AreNew {
            git.untracked()?
        } else {
            Vec::new()
        };
        for file in new
            .into_iter()
            .filter(|file| !matches!(now.role(file), Role::Other | Role::State))
        {
            let lines = now
                .file(&file)
                .map_or(0, |file| file.text().lines().count());
            diff.add_file(file, lines);
        }
        let earlier = files_at(git, &revisions.merge_base, &diff, now);
        self.job.settings.baseline = Some(Arc::new(engine::baseline(earlier, &diff, now)));
        Ok(Comparison { revisions, diff })
    }
}

/// The files at `commit`, given the diff from there to `now`. Git is asked only for those that differ.
fn files_at(git: &Git, commit: &str, diff: &Diff, now: &Sources) -> Sources {
    let old_paths = diff
        .files
        .values()
        .filter_map(|file| file.old_path.as_ref())
        .chain(&diff.deleted);
    let changed: BTreeSet<String> = old_paths.cloned().collect();
    let kept = now
        .below("")
        .map(|(path, _)| path)
        .filter(|path| !diff.files.contains_key(*path));
    let paths: Vec<String> = kept
        .map(str::to_owned)
        .chain(changed.iter().cloned())
        .collect();
    let storage = Earlier {
        git: git.clone(),
        commit: commit.to_owned(),
        changed,
        now: now.clone(),
    };
    with_roles_of(now, Sources::new(Arc::new(storage), paths))
}

struct Earlier {
    git: Git,
    commit: String,
    changed: BTreeSet<String>,
    now: Sources,
}

impl Storage for Earlier {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let real = self
            .resolve(path)
            .filter(|real| self.changed.contains(real));
        match real.as_ref().or(self.changed.get(path)) {
            Some(path) => self
                .git
                .file_at(&self.commit, path)
                .map_err(io::Error::other),
            None => self.now.storage().read(path),
        }
    }

    fn resolve(&self, path: &str) -> Option<String> {
        self.now.storage().resolve(path)
    }
}

fn only_tracked(all: &Sources, tracked: BTreeSet<String>, named: BTreeSet<String>) -> Sources {
    let storage = Tracked {
        tracked,
        named,
        all: all.clone(),
    };
    // A link that leads elsewhere stays in the list, so that what it may hide stops a fix.
    let paths = all
        .below("")
        .map(|(path, _)| path)
        .filter(|it| storage.tracked.contains(*it) || storage.allows(it));
    let paths: Vec<String> = paths.map(str::to_owned).collect();
    with_roles_of(all, Sources::new(Arc::new(storage), paths))
}

struct Tracked {
    tracked: BTreeSet<String>,
    named: BTreeSet<String>,
    all: Sources,
}

impl Tracked {
    fn allows(&self, path: &str) -> bool {
        self.named.contains(path)
            || self
                .resolve(path)
                .is_some_and(|real| self.tracked.contains(&real))
    }
}

impl Storage for Tracked {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        if !self.allows(path) {
            return Err(io::Error::other(
                "a review reads only files that git tracks in this repository",
            ));
        }
        self.all.storage().read(path)
    }

    fn protection(&self, path: &str) -> Option<&'static str> {
        self.all.storage().protection(path)
    }

    fn resolve(&self, path: &str) -> Option<String> {
        self.all.storage().resolve(path)
    }

    fn aliases(&self, path: &str) -> Vec<String> {
        self.all.storage().aliases(path)
    }
}

/// Keeps the var files that were declared as such, whatever their names.
fn with_roles_of(original: &Sources, mut view: Sources) -> Sources {
    for (path, role) in original.below("") {
        if role == Role::VarFile && view.contains(path) {
            view.declare_var_file(path);
        }
    }
    view
}
