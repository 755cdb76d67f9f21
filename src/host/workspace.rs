//! One workspace, opened: its files and settings as a job for the engine, and the way back to the disk.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use super::commit::{self, Lock, Write};
use super::config::{self, Config, Preferences};
use super::disk::{Buffer, Disk};
use super::error::{Error, Result};
use super::exclusions::{self, Exclusions};
use super::gitignore::GitIgnore;
use super::options::{Options, Variable};
use super::scope::{Scope, relative};
use super::sparse::Sparse;
use super::walk::{self, Listing};
use super::{git, revision, states};
use crate::engine::{ChangedFile, FileError, Job, Outcome};
use crate::model::{Assumption, Role, Settings, Sources, Storage, VariableFlag, path};
use crate::syntax::{SourceFile, Span};

pub struct Workspace {
    pub scope: Scope,
    pub job: Job,
    pub preferences: Preferences,
    disk: Arc<Disk>,
    /// The folders in scope that could not be listed.
    unlisted: Vec<FileError>,
}

impl Workspace {
    pub fn open(scope: Scope, options: &Options) -> Result<Self> {
        Self::open_with(scope, options, None)
    }

    /// With an editor's text in place of one file.
    pub fn open_with(scope: Scope, options: &Options, buffer: Option<Buffer>) -> Result<Self> {
        let listing = walk::walk(&scope.root, "");
        Self::assemble(scope, options, listing, buffer)
    }

    /// A text that has no place, and so is a module by itself. The configuration still applies.
    pub fn open_alone(scope: Scope, options: &Options, bytes: Vec<u8>) -> Result<Self> {
        let listing = Listing {
            files: config::files_above(&scope),
            ..Listing::default()
        };
        let path = path::child(&scope.paths.concat(), "stdin.tf");
        Self::assemble(
            Scope {
                paths: vec![path.clone()],
                ..scope
            },
            options,
            listing,
            Some(Buffer { path, bytes }),
        )
    }

    fn assemble(
        scope: Scope,
        options: &Options,
        mut listing: Listing,
        buffer: Option<Buffer>,
    ) -> Result<Self> {
        listing
            .files
            .extend(buffer.iter().map(|buffer| buffer.path.clone()));
        let mut config = Config::load(&scope.root, &listing.files, &scope.paths)?;
        let base = relative(&scope.root, scope.origin.base());
        for pattern in &options.exclude {
            // Messages show paths from the workspace's root, so a glob may start there too.
            config.exclude.push(exclusions::glob(&base, pattern)?);
            config.exclude.push(exclusions::glob("", pattern)?);
        }
        let exclusions = Exclusions::new(std::mem::take(&mut config.exclude))?;
        let sparse = Sparse::find(&scope.root, &listing.files);
        if let Some(sparse) = &sparse {
            sparse.add_to(&mut listing);
        }
        let gitignore = GitIgnore::new(&scope.root, &listing.files, &scope.paths);
        let mut unlisted = listing.unreadable_folders;
        let mut unreadable_folders: Vec<String> =
            unlisted.iter().map(|(folder, _)| folder.clone()).collect();
        unreadable_folders.retain(|folder| !gitignore.ignores_folder(folder));
        unlisted.retain(|(folder, _)| {
            !exclusions.covers(&path::child(folder, "*"))
                && scope.paths.iter().any(|path| path::is_within(folder, path))
        });
        let unlisted = unlisted.iter().map(|(folder, cause)| {
            file_error(
                path::display(folder),
                format!("the folder cannot be read: {cause}"),
            )
        });
        let edited = buffer.as_ref().map(|buffer| buffer.path.clone());
        let disk = Arc::new(Disk::new(
            &scope.root,
            listing.links,
            exclusions,
            gitignore,
            sparse,
            buffer,
        ));
        let mut job = Job {
            sources: Sources::new(disk.clone(), listing.files),
            settings: settings(&scope, options, &config)?,
            paths: scope.paths.clone(),
        };
        job.sources.unlisted = unreadable_folders;
        job.sources.passed_over = listing.passed_over;
        let submodules = git::submodule_paths(&scope.root).into_iter();
        let missing: Vec<String> = submodules
            .filter(|folder| job.sources.below(folder).next().is_none())
            .collect();
        job.sources.unlisted.extend(missing);
        declare_var_files(&mut job);
        job.settings.states = states::load(&scope, options, &job)?;
        job.settings.committed = Some(Arc::new(revision::committed(
            &scope.root,
            &job.sources,
            edited,
        )));
        Ok(Self {
            scope,
            job,
            preferences: config.preferences,
            disk,
            unlisted: unlisted.collect(),
        })
    }

    /// A warning for each path that was named and can give no finding, lest silence pass for a clean result.
    pub fn idle_paths(&self) -> impl Iterator<Item = String> {
        let sources = &self.job.sources;
        self.scope
            .paths
            .iter()
            .filter(|_| self.scope.is_recursive)
            .filter_map(move |named| {
                let shown = path::display(named);
                if sources.contains(named) {
                    return self
                        .disk
                        .protection(named)
                        .map(|why| format!("{shown} is skipped, since {why}"));
                }
                let is_empty = sources.below(named).all(|(_, role)| role == Role::Other);
                is_empty.then(|| format!("{shown} holds no Terraform files"))
            })
    }

    /// Runs the engine for a result that is only shown.
    pub fn analyse(&self, run: impl FnOnce(&Job) -> Result<Outcome, String>) -> Result<Outcome> {
        let mut outcome = run(&self.job)?;
        outcome.errors.extend(self.unlisted.iter().cloned());
        Ok(outcome)
    }

    /// Runs the engine for a result that will be written. A read-only file becomes an error, and the run is
    /// repeated without the fixes that need it.
    pub fn prepare(&self, run: impl Fn(&Job) -> Result<Outcome, String>) -> Result<Outcome> {
        let mut errors = Vec::new();
        loop {
            let mut outcome = self.analyse(&run)?;
            let changed = outcome.changes.iter().map(|change| change.new.path());
            let read_only: Vec<&str> = changed
                .filter(|path| self.disk.note_if_read_only(path))
                .collect();
            if read_only.is_empty() {
                outcome.errors.extend(errors);
                return Ok(outcome);
            }
            let message = "the file cannot be written: it or its folder is read-only";
            errors.extend(
                read_only
                    .iter()
                    .map(|path| file_error(path, message.to_owned())),
            );
        }
    }

    /// Writes all the changes or none. Those that hold state go first: moves without their edit only fail a
    /// plan, while an edit without its moves destroys.
    pub fn commit(&self, lock: &Lock, changes: &[ChangedFile]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        match self
            .disk
            .changed_input()
            .or_else(|| self.new_sibling(changes))
        {
            Some(path) => Err(commit::changed_meanwhile(&path)),
            None => commit::write(lock, &self.writes(changes)?),
        }
    }

    /// Takes back a commit.
    pub fn revert(&self, lock: &Lock, changes: &[ChangedFile]) -> Result<()> {
        let writes = self.writes(changes)?.into_iter().rev();
        commit::write(
            lock,
            &writes
                .map(|it| Write {
                    old: it.new,
                    new: it.old,
                    ..it
                })
                .collect::<Vec<_>>(),
        )
    }

    /// One write for each real file, however many links lead to it.
    fn writes<'c>(&self, changes: &'c [ChangedFile]) -> Result<Vec<Write<'c>>> {
        let mut ordered: Vec<&ChangedFile> = changes.iter().collect();
        ordered.sort_by_key(|change| !change.holds_state);
        let (mut writes, mut seen) = (Vec::<Write<'c>>::new(), BTreeSet::new());
        for ChangedFile { old, new, .. } in ordered {
            let cannot = |why: &str| Error::new(format!("cannot write {}: {why}", new.path()));
            if let Some(why) = self.disk.protection(new.path()) {
                return Err(cannot(why));
            }
            let path = self
                .disk
                .resolve(new.path())
                .ok_or_else(|| cannot("it lies outside the workspace"))?;
            if seen.insert(path.clone()) {
                let (old, is_script) = (
                    old.as_ref().map(|old| old.text()),
                    Role::of(&path) == Role::Script,
                );
                writes.push(Write {
                    path,
                    old,
                    new: Some(new.text()),
                    is_script,
                });
            } else if writes
                .iter()
                .any(|other| other.path == path && other.new != Some(new.text()))
            {
                return Err(cannot(
                    "it is linked into modules that need different edits",
                ));
            }
        }
        Ok(writes)
    }

    /// A file that has appeared in a changed module, and may refer to what changes.
    fn new_sibling(&self, changes: &[ChangedFile]) -> Option<String> {
        let folders: BTreeSet<&str> = changes
            .iter()
            .map(|change| path::folder(change.new.path()))
            .collect();
        folders.into_iter().find_map(|folder| {
            let entries = fs::read_dir(self.scope.root.join(folder)).ok()?.flatten();
            let files = entries.filter(|entry| entry.path().is_file());
            files
                .map(|entry| path::child(folder, &entry.file_name().to_string_lossy()))
                .find(|file| {
                    matches!(Role::of(file), Role::Configuration | Role::VarFile)
                        && !self.job.sources.contains(file)
                })
        })
    }
}

fn file_error(path: &str, message: String) -> FileError {
    FileError {
        at: SourceFile::unreadable(path, &message).locate(Span::at(0)),
        message,
    }
}

fn settings(scope: &Scope, options: &Options, config: &Config) -> Result<Settings> {
    let variables = options
        .variables
        .iter()
        .map(|variable| match variable.clone() {
            Variable::Value { name, text } => Ok(VariableFlag::Value { name, text }),
            Variable::File(file) if scope.origin.base().join(&file).is_dir() => {
                Err(Error::new(format!(
                    "--var-file takes a file, and {} is a folder",
                    file.display()
                )))
            }
            Variable::File(file) => Ok(VariableFlag::File(relative(
                &scope.root,
                &scope.origin.find(&file)?,
            ))),
        });
    Ok(Settings {
        engine: options.engine.or(config.preferences.engine),
        moves: options
            .moves
            .or(config.preferences.moves)
            .unwrap_or_default(),
        assumptions: options
            .assumptions
            .iter()
            .map(|name| Assumption::named(name))
            .collect(),
        variables: variables.collect::<Result<_>>()?,
        environment: options.environment.variables.clone(),
        cli_arguments: options.environment.cli_arguments.clone(),
        repository: git::repository(&scope.root),
        workspaces: options.workspaces.clone(),
        deployments: config.deployments.clone(),
        published: config.published.clone(),
        ..Settings::default()
    })
}

fn declare_var_files(
    Job {
        sources, settings, ..
    }: &mut Job,
) {
    for flag in &settings.variables {
        if let VariableFlag::File(file) = flag {
            sources.declare_var_file(file);
        }
    }
    settings
        .deployments
        .iter()
        .flat_map(|it| &it.var_files)
        .for_each(|file| sources.declare_var_file(file));
}
