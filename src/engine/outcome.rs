//! What goes into a run, and what comes out.

use std::sync::Arc;

use crate::change::Finding;
use crate::model::{Settings, Sources};
use crate::syntax::{Location, SourceFile};

/// One workspace, and the part of it to act on.
#[derive(Clone)]
pub struct Job {
    pub sources: Sources,
    pub settings: Settings,
    /// Files and folders, relative to the workspace. The empty path is all of it.
    pub paths: Vec<String>,
}

/// A file that cannot be read or parsed, and that no fix repaired.
#[derive(Clone, Debug)]
pub struct FileError {
    pub at: Location,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// `None` for a new file.
    pub old: Option<Arc<SourceFile>>,
    pub new: Arc<SourceFile>,
    /// It gains moves, imports or a script, so it must reach the disk ahead of the others.
    pub holds_state: bool,
}

pub struct Outcome {
    /// What is left, in order of place. Each points into `sources`.
    pub findings: Vec<Finding>,
    /// What was fixed, pass by pass. Each points into the text that its own pass read.
    pub applied: Vec<Finding>,
    pub errors: Vec<FileError>,
    /// From the first text to the last, for each file that differs.
    pub changes: Vec<ChangedFile>,
    /// The files as they are after the run.
    pub sources: Sources,
}

impl FileError {
    pub(super) fn of(file: &Arc<SourceFile>) -> Option<Self> {
        file.error().map(|error| Self {
            at: file.locate(error.span),
            message: error.message.clone(),
        })
    }
}
