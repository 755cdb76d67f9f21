//! The public library: a thin front on the layers, so that they stay free to change.

mod options;
mod report;

use std::path::Path;
use std::sync::Arc;

pub use options::{Options, Selection};
pub use report::{FileChange, Finding, Fix, Refusal, Report};

use crate::codemod::RuleSet;
use crate::engine::{self, in_pool};
use crate::host::{self, Error, Origin};

/// The files of one workspace with its `.tfrefit.hcl`, and the part of it to act on.
///
/// A file is read when it is first needed, and then kept. Open the workspace again to see later changes.
#[derive(Clone)]
pub struct Workspace(Arc<host::Workspace>);

/// Codemods that are loaded and ready to run.
pub struct Codemods(RuleSet);

impl Workspace {
    /// Opens the workspace that holds a file or a folder: the enclosing git repository, else the current
    /// folder if it holds the path, else the path's folder. Only findings at or below the path are acted on.
    ///
    /// # Errors
    ///
    /// If the path, the configuration or a file that the options name cannot be read.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        let scope = Origin::new(None)?.scope(&[path.as_ref().to_owned()])?;
        in_pool(None, || host::Workspace::open(scope, &options.0))
            .map(|opened| Self(Arc::new(opened)))
    }

    /// The folder that every path in a [`Report`] is relative to.
    pub fn root(&self) -> &Path {
        &self.0.scope.root
    }

    /// Loads the shipped codemods and those of the configuration, and selects among them.
    ///
    /// # Errors
    ///
    /// If a codemod does not load, a name is unknown or a parameter is missing.
    pub fn codemods(&self, selection: &Selection) -> Result<Codemods, Error> {
        in_pool(None, || self.0.rules(&selection.0)).map(Codemods)
    }

    /// Reports findings, each with its fix or its refusal. Each fix is right when applied alone.
    ///
    /// # Errors
    ///
    /// If the analysis cannot run at all. A file that does not parse is among [`Report::errors`] instead.
    pub fn check(&self, codemods: &Codemods) -> Result<Report, Error> {
        let outcome = in_pool(None, || {
            self.0.analyse(|job| Ok(engine::check(job, &codemods.0)))
        })?;
        Ok(Report::new(Arc::clone(&self.0), outcome))
    }

    /// Applies fixes in memory until none is left. [`Report::write`] puts the result on disk.
    ///
    /// # Errors
    ///
    /// If the codemods undo each other.
    pub fn fix(&self, codemods: &Codemods) -> Result<Report, Error> {
        let outcome = in_pool(None, || self.0.prepare(|job| engine::fix(job, &codemods.0)))?;
        Ok(Report::new(Arc::clone(&self.0), outcome))
    }
}

impl Codemods {
    /// Their names, in the order in which they run.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.names()
    }
}
