//! Selects fixes, applies them to a copy of the files, checks the result and repeats. It knows no
//! operation, and writes nothing.

mod outcome;

pub use outcome::{ChangedFile, FileError, Job, Outcome};
