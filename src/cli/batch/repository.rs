//! One repository of a batch: fixed in one go, or a commit at a time.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::flags::{BatchFlags, Entry};
use crate::change::or_list;
use crate::cli::change::{Change, Delivery};
use crate::cli::flags::Format;
use crate::cli::session::Session;
use crate::codemod::RuleSet;
use crate::engine::{self, ChangedFile, Outcome};
use crate::host::{Error, Git, Options, Result, Scope, Selection, Workspace};
use crate::report::migration::{self, Commit, Migration};
use crate::report::{comparison, json, patch, text};

/// How often the codemods take turns before they are held to undo one another.
const MOST_ROUNDS: usize = 8;

/// What is done in every repository.
pub struct Task<'t> {
    pub session: &'t Session,
    pub flags: &'t BatchFlags,
    pub options: Options,
    pub selection: Selection,
    pub delivery: &'t Delivery,
    pub base: Option<&'t str>,
}

/// All that outlives the work on one repository.
#[derive(Default)]
pub(super) struct Done {
    pub migration: Migration,
    pub error: Option<Error>,
    /// The usual report, unless the repository is one of a fleet.
    pub text: String,
    pub patch: String,
    pub documents: Vec<Json>,
}

impl Done {
    pub fn crashed(entry: &Entry) -> Self {
        let error = Error::new(
            "tfrefit crashed here, which is a bug: please report it, and look at `git status`",
        );
        Self {
            migration: Migration::new(entry.name.clone()),
            ..Self::default()
        }
        .failed(error)
    }

    fn failed(mut self, error: Error) -> Self {
        self.migration.failure = Some(error.to_string());
        Self {
            error: Some(error),
            ..self
        }
    }
}

struct Work<'w> {
    task: &'w Task<'w>,
    is_fleet: bool,
    done: Done,
    /// From the first text to the last.
    changes: BTreeMap<String, ChangedFile>,
}

impl Task<'_> {
    pub(super) fn migrate(&self, entry: &Entry, is_fleet: bool) -> Done {
        let done = Done {
            migration: Migration::new(entry.name.clone()),
            ..Done::default()
        };
        let mut work = Work {
            task: self,
            is_fleet,
            done,
            changes: BTreeMap::new(),
        };
        let result = entry.scope.clone().and_then(|it| {
            if self.flags.commit {
                work.commit(&it)
            } else {
                work.fix(&it)
            }
        });
        let Work {
            mut done, changes, ..
        } = work;
        if self.flags.wants_report() {
            done.migration.add_patch(changes.values());
        }
        result.err().into_iter().fold(done, Done::failed)
    }

    fn open(&self, scope: &Scope, options: &Options) -> Result<(Change<'_>, RuleSet)> {
        let mut change = Change::open(self.session, scope.clone(), options, self.delivery)?;
        let rules = change.rules(&self.selection, self.base)?;
        Ok((change, rules))
    }

    /// The repository, once it is known that commits can be made in it.
    fn ready_git(&self, scope: &Scope) -> Result<Git> {
        let git = Git::open(&scope.root, "--commit")?;
        let mut dirty = git.untracked()?;
        dirty.retain(|file| {
            !self
                .flags
                .owns(&self.session.origin, &scope.root.join(file))
        });
        dirty.splice(..0, git.uncommitted()?);
        if !dirty.is_empty() {
            let files = or_list(&dirty).replace(" or ", " and ");
            return Err(Error::new(format!(
                "--commit refuses a dirty tree: commit, stash or ignore {files}"
            )));
        }
        git.check_identity()?;
        self.new_branch(&git)
            .map_or(Ok(()), |name| git.check_new_branch(name))?;
        Ok(git)
    }

    fn new_branch(&self, git: &Git) -> Option<&str> {
        self.flags
            .branch
            .as_deref()
            .filter(|name| git.branch().as_deref() != Some(name))
    }
}

impl Work<'_> {
    fn fix(&mut self, scope: &Scope) -> Result<()> {
        let (change, rules) = self.task.open(scope, &self.task.options)?;
        let outcome = make(&change, &rules)?;
        if self.task.delivery.diff {
            let folder = if self.is_fleet {
                scope.folder()
            } else {
                String::new()
            };
            let (storage, palette) = (
                change.workspace.job.sources.storage(),
                self.task.session.console.out,
            );
            self.done.patch = patch::below(&folder, storage, &outcome.changes, palette);
        }
        self.record(&change.workspace, &outcome);
        Ok(())
    }

    /// A run of all the codemods, in memory, tells in which order they have work to do.
    fn commit(&mut self, scope: &Scope) -> Result<()> {
        let git = self.task.ready_git(scope)?;
        let mut options = self.task.options.clone();
        options.exclude.extend(
            git.submodules()?
                .iter()
                .map(|folder| format!("/{}", globset::escape(folder))),
        );
        for _ in 0..MOST_ROUNDS {
            let (change, rules) = self.task.open(scope, &options)?;
            let plan = change.workspace.prepare(|job| engine::fix(job, &rules))?;
            if plan.changes.is_empty() {
                self.record(&change.workspace, &plan);
                return Ok(());
            }
            let last_turns: BTreeMap<String, usize> = plan
                .applied
                .iter()
                .map(|it| it.codemod.clone())
                .zip(0..)
                .collect();
            let order: BTreeMap<usize, String> = last_turns
                .into_iter()
                .map(|(name, turn)| (turn, name))
                .collect();
            drop((change, plan));
            order
                .values()
                .try_for_each(|codemod| self.commit_one(&git, scope, &options, codemod))?;
        }
        Err(Error::new(
            "the codemods do not come to rest when they run in turn: commit fewer at once with --only",
        ))
    }

    fn commit_one(
        &mut self,
        git: &Git,
        scope: &Scope,
        options: &Options,
        codemod: &str,
    ) -> Result<()> {
        let (change, rules) = self.task.open(scope, options)?;
        let rules = rules.only(codemod);
        let outcome = Outcome {
            findings: Vec::new(),
            errors: Vec::new(),
            ..make(&change, &rules)?
        };
        if outcome.changes.is_empty() {
            return Ok(());
        }
        let description = rules.codemod(codemod).map_or("", |it| &it.description);
        let new = outcome.changes.iter().filter(|file| file.old.is_none());
        let new: Vec<String> = new.map(|file| file.new.path().to_owned()).collect();
        let committed = self
            .task
            .new_branch(git)
            .map_or(Ok(()), |name| git.start_branch(name));
        let id = match committed.and_then(|()| {
            git.commit(
                &new,
                &migration::commit_message(codemod, description, &outcome),
            )
        }) {
            Ok(id) => id,
            Err(problem) => {
                change.revert(&outcome)?;
                return Err(Error::new(format!(
                    "{problem}; the fixes of {codemod} were taken back"
                )));
            }
        };
        self.done.migration.commits.push(Commit {
            id,
            codemod: codemod.to_owned(),
        });
        self.done.migration.branch = git.branch();
        self.record(&change.workspace, &outcome);
        Ok(())
    }

    fn record(&mut self, workspace: &Workspace, outcome: &Outcome) {
        let (delivery, console) = (self.task.delivery, self.task.session.console);
        self.done.migration.add(outcome);
        for file in &outcome.changes {
            let known = self
                .changes
                .entry(file.new.path().to_owned())
                .or_insert_with(|| file.clone());
            known.new = file.new.clone();
        }
        if self.task.flags.wants_report() && !outcome.changes.is_empty() {
            let comparison = engine::compare_run(
                &workspace.job.settings,
                &outcome.sources,
                self.changes.values(),
            );
            self.done.migration.verdict = Some(comparison::markdown(
                &comparison,
                migration::markdown::LONGEST_LIST,
            ));
        }
        match delivery.format {
            Format::Json => self.done.documents.push(json::outcome(
                &workspace.job.sources,
                outcome,
                delivery.effect(),
            )),
            Format::Text if self.is_fleet => {}
            Format::Text => {
                let palette = if delivery.diff {
                    console.err
                } else {
                    console.out
                };
                self.done.text += &text::outcome(outcome, delivery.effect(), palette);
            }
        }
    }
}

fn make(change: &Change<'_>, rules: &RuleSet) -> Result<Outcome> {
    let outcome = change.make(|job| engine::fix(job, rules))?;
    outcome.ok_or_else(|| {
        Error::new("--verify found more than moves in the plan, so the files were put back")
    })
}
