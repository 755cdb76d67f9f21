//! Why a command could not do its work.

use std::path::Path;
use std::{fmt, io};

use crate::syntax::{Location, Node};

/// Why a workspace or a codemod could not be loaded, or a change could not be made.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) at: Option<Location>,
    pub(crate) message: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            at: None,
            message: message.into(),
        }
    }

    pub(crate) fn at(node: Node<'_>, message: impl Into<String>) -> Self {
        Self {
            at: Some(node.location()),
            message: message.into(),
        }
    }

    /// `cannot read PATH: CAUSE`, for `map_err`.
    pub(crate) fn io<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Self + 'a {
        move |cause| Self::new(format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// A repository may point to any file of the machine, so no line is shown of one that lies outside a directory.
    pub(crate) fn unquoted_outside(self, folder: &Path, file: &Path) -> Self {
        let real = file.canonicalize().ok().zip(folder.canonicalize().ok());
        match &self.at {
            Some(at) if real.is_none_or(|(file, folder)| !file.starts_with(folder)) => {
                Self::new(format!("{at}: {}", self.message))
            }
            _ => self,
        }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.at.iter().try_for_each(|at| write!(f, "{at}: "))?;
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
