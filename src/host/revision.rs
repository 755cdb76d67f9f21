//! A workspace seen through git: compared with an earlier commit, and confined to the files that are tracked.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::blobs::Blobs;
use super::config;
use super::error::{Error, Result};
use super::git::{Git, Revisions};
use super::options::Options;
use super::scope::{Scope, relative};
use super::workspace::Workspace;
use crate::engine::{self, Diff};
use crate::model::{Baseline, Committed, Role, Sources, Storage, VariableFlag, path};

/// The change from the merge base to the files on disk.
pub struct SinceBase {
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
    pub fn set_base(&mut self, git: &Git, base: &str, untracked: Untracked) -> Result<SinceBase> {
        let now = &self.job.sources;
        let untracked = || match untracked {
            Untracked::AreNew => git.untracked(),
            Untracked::AreLeftOut => Ok(Vec::new()),
        };
        let changes = || {
            let revisions = git.revisions(base)?;
            Ok::<_, String>((git.diff_since(&revisions.merge_base)?, revisions))
        };
        let (changes, new) = now.search_during(|| rayon::join(changes, untracked));
        let (mut diff, revisions) = changes?;
        let mut unlisted = BTreeSet::new();
        let is_named = |file: &str| {
            self.job
                .settings
                .variables
                .iter()
                .any(|flag| matches!(flag, VariableFlag::File(own) if own == file))
        };
        for file in new? {
            match now.role(&file) {
                Role::State => {}
                // A flag gives both revisions the same values.
                _ if is_named(&file) => {}
                Role::Other => _ = unlisted.insert(file),
                _ => {
                    let lines = now
                        .file(&file)
                        .map_or(0, |file| file.text().lines().count());
                    diff.add_file(file, lines);
                }
            }
        }
        let baseline = baseline_at(git, &revisions.merge_base, &diff, unlisted, now)?;
        self.job.settings.baseline = Some(Arc::new(baseline));
        Ok(SinceBase { revisions, diff })
    }
}

/// The workspace at `commit`, given the diff from there to `now` and the other files that are `new`. Git is asked only for those that differ.
fn baseline_at(
    git: &Git,
    commit: &str,
    diff: &Diff,
    new: BTreeSet<String>,
    now: &Sources,
) -> Result<Baseline> {
    let old_paths = diff
        .files
        .values()
        .filter_map(|file| file.old_path.as_ref())
        .chain(&diff.deleted);
    let mut in_git: BTreeSet<String> = old_paths.cloned().collect();
    // Git has no files of a submodule, so those cannot be read in the base.
    for submodule in git.changed_submodules(commit)? {
        in_git.extend(now.below(&submodule).map(|(path, _)| path.to_owned()));
    }
    let mut own = in_git.clone();
    own.extend(in_git.iter().flat_map(|path| now.storage().aliases(path)));
    let lacking: BTreeSet<String> = diff.files.keys().cloned().chain(new).collect();
    let storage = Earlier {
        blobs: Blobs::new(git.clone(), commit.to_owned()),
        added: &lacking - &own,
        in_git,
        diff: diff.clone(),
        now: now.clone(),
    };
    Ok(engine::baseline(
        now.revised(Arc::new(storage), &lacking, &own),
        diff,
        &own | &lacking,
        now,
    ))
}

/// The workspace at `HEAD`, for when no base is named. An editor's `buffer` may differ from its file.
pub(super) fn committed(root: &Path, now: &Sources, buffer: Option<String>) -> Committed {
    let (root, now) = (root.to_owned(), now.clone());
    Committed::new(move || {
        let git = Git::open(&root, "").ok()?;
        let mut diff = git.diff_since("HEAD").ok()?;
        if let Some(path) = buffer
            && !diff.files.contains_key(&path)
        {
            diff.deleted.push(path);
        }
        let mut new = BTreeSet::from_iter(git.untracked().ok()?);
        new.retain(|file| matches!(now.role(file), Role::Configuration | Role::VarFile));
        baseline_at(&git, "HEAD", &diff, new, &now).ok()
    })
}

struct Earlier {
    blobs: Blobs,
    /// The files that differ from those of `now`.
    in_git: BTreeSet<String>,
    /// Those that only `now` has.
    added: BTreeSet<String>,
    diff: Diff,
    now: Sources,
}

impl Earlier {
    /// Whether git gives a file CRLF line ends when it checks it out. Its diff then shows no change in those.
    fn is_checked_out_with_crlf(&self, path: &str) -> bool {
        let Ok(text) = self.now.storage().read(path) else {
            return false;
        };
        let lines = text.windows(2).filter(|pair| pair == b"\r\n").count();
        let is_mixed = text.iter().filter(|byte| **byte == b'\n').count() > lines;
        lines > 0 && !is_mixed && self.diff.keeps_a_line(path, lines)
    }
}

impl Storage for Earlier {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let real = self.resolve(path).unwrap_or_else(|| path.to_owned());
        let ways = [real.as_str(), path];
        let is_added = |way: &&str| path::upwards(way).any(|outer| self.added.contains(outer));
        if !self.in_git.contains(path) && ways.iter().any(is_added) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let Some(path) = ways.iter().find_map(|way| self.in_git.get(*way)) else {
            return self.now.storage().read(path);
        };
        let bytes = self.blobs.read(path)?;
        if bytes.contains(&b'\r') || !self.is_checked_out_with_crlf(path) {
            return Ok(bytes);
        }
        Ok(Vec::from_iter(bytes.split(|byte| *byte == b'\n')).join(&b"\r\n"[..]))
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
    view.unlisted.clone_from(&original.unlisted);
    view.passed_over.clone_from(&original.passed_over);
    for (path, role) in original.below("") {
        if role == Role::VarFile && view.contains(path) {
            view.declare_var_file(path);
        }
    }
    view
}
