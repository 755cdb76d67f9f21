//! The library's view of a run's outcome.

use std::fmt;
use std::sync::Arc;

use crate::change::{self, RefusalCode, StateEffect};
use crate::engine::{ChangedFile, Outcome};
use crate::host::{self, Error, Lock};
use crate::report::text::{self, Effect};
use crate::report::{Palette, patch};

/// What a check or a fix found. It displays as the command line prints it.
pub struct Report {
    workspace: Arc<host::Workspace>,
    outcome: Outcome,
}

/// One place that a codemod has something to say about.
#[derive(Clone, Copy, Debug)]
pub struct Finding<'r>(&'r change::Finding);

/// The edits and moves that settle a finding. They apply whole or not at all.
#[derive(Clone, Copy, Debug)]
pub struct Fix<'r>(&'r change::Fix);

/// Why a finding is not fixed.
#[derive(Clone, Copy, Debug)]
pub struct Refusal<'r>(&'r change::Refusal);

/// A file that a fix changes or creates.
#[derive(Clone, Copy, Debug)]
pub struct FileChange<'r>(&'r ChangedFile);

impl Report {
    pub(super) fn new(workspace: Arc<host::Workspace>, outcome: Outcome) -> Self {
        Self { workspace, outcome }
    }

    /// The findings that are not fixed, in order of place. After a fix, these are the refused ones.
    pub fn findings(&self) -> impl ExactSizeIterator<Item = Finding<'_>> {
        self.outcome.findings.iter().map(Finding)
    }

    /// The findings that a fix settled.
    pub fn applied(&self) -> impl ExactSizeIterator<Item = Finding<'_>> {
        self.outcome.applied.iter().map(Finding)
    }

    /// The files that cannot be read, parsed or written. Nothing that they may refer to is changed.
    pub fn errors(&self) -> impl ExactSizeIterator<Item = Error> {
        self.outcome.errors.iter().map(|it| Error {
            at: Some(it.at.clone()),
            message: it.message.clone(),
        })
    }

    /// The files that a fix changes. A check has none.
    pub fn changes(&self) -> impl ExactSizeIterator<Item = FileChange<'_>> {
        self.outcome.changes.iter().map(FileChange)
    }

    /// The changes as a patch that `git apply` takes.
    pub fn patch(&self) -> String {
        patch::patch(
            self.workspace.job.sources.storage(),
            &self.outcome.changes,
            Palette::Plain,
        )
    }

    /// Writes all the changes or none. It waits for any other run, and first settles an interrupted one.
    ///
    /// # Errors
    ///
    /// If a file has changed since it was read, or cannot be written.
    pub fn write(&self) -> Result<(), Error> {
        let lock = Lock::acquire(&self.workspace.scope.root, || {});
        host::recover(&lock)?;
        self.workspace.commit(&lock, &self.outcome.changes)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::outcome(&self.outcome, Effect::Shown, Palette::Plain))
    }
}

impl<'r> Finding<'r> {
    /// The codemod's name.
    pub fn codemod(self) -> &'r str {
        &self.0.codemod
    }

    /// Relative to the workspace, with forward slashes.
    pub fn path(self) -> &'r str {
        self.0.at.path()
    }

    /// From 1.
    pub fn line(self) -> usize {
        self.0.at.line()
    }

    /// From 1, in characters.
    pub fn column(self) -> usize {
        self.0.at.column()
    }

    /// What was found.
    pub fn message(self) -> &'r str {
        &self.0.message
    }

    /// Its fix, unless it is refused.
    pub fn fix(self) -> Option<Fix<'r>> {
        self.0.outcome.as_deref().ok().map(Fix)
    }

    /// Why it is refused, if it is.
    pub fn refusal(self) -> Option<Refusal<'r>> {
        self.0.outcome.as_ref().err().map(Refusal)
    }
}

impl<'r> Fix<'r> {
    /// Every file that it changes or creates.
    pub fn paths(self) -> impl Iterator<Item = &'r str> {
        self.0.paths().into_iter()
    }

    /// The old and the new address of each move.
    pub fn moves(self) -> impl Iterator<Item = (String, String)> {
        self.0
            .state
            .iter()
            .filter_map(|change| match &change.effect {
                StateEffect::Move { from, to } => Some((from.to_string(), to.to_string())),
                _ => None,
            })
    }

    /// The places that its keys came from, such as `prod.tfvars:4`.
    pub fn evidence(self) -> impl Iterator<Item = &'r str> {
        self.0.evidence.iter().map(String::as_str)
    }

    /// The names of the assumptions that it rests on.
    pub fn assumptions(self) -> impl Iterator<Item = &'r str> {
        self.0
            .assumptions
            .iter()
            .map(|assumed| assumed.assumption.name())
    }

    /// What else the user should know.
    pub fn notes(self) -> impl Iterator<Item = &'r str> {
        self.0.notes.iter().map(String::as_str)
    }
}

impl<'r> Refusal<'r> {
    /// The kind of obstacle.
    pub fn code(self) -> RefusalCode {
        self.0.code
    }

    /// The obstacle in this case.
    pub fn reason(self) -> &'r str {
        &self.0.reason
    }

    /// The next step, as a command where there is one.
    pub fn remedy(self) -> &'r str {
        &self.0.remedy
    }
}

impl<'r> FileChange<'r> {
    /// Relative to the workspace, with forward slashes.
    pub fn path(self) -> &'r str {
        self.0.new.path()
    }

    /// The text before. A new file has none.
    pub fn before(self) -> Option<&'r str> {
        self.0.old.as_ref().map(|file| file.text())
    }

    /// The text after.
    pub fn after(self) -> &'r str {
        self.0.new.text()
    }
}
