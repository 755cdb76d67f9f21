//! The record of a change in progress, and the names of the files that it keeps beside each target.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::host::Git;
use crate::host::error::{Error, Result};
use crate::model::path;

/// The journal's name while the change may be partial.
pub(super) const OPEN: &str = ".tfrefit-journal";
/// Its name once every file is in place, and only backups are left to delete.
pub(super) const DONE: &str = ".tfrefit-journal-done";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    version: u64,
    /// In the order in which they are replaced.
    pub files: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub path: String,
    /// The SHA-256 of the content. `None` where there is no file.
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Terraform loads neither of the two extra names.
pub(super) struct Places {
    pub target: PathBuf,
    pub staged: PathBuf,
    pub backup: PathBuf,
}

impl Journal {
    pub fn new(files: Vec<Entry>) -> Self {
        Self {
            version: VERSION,
            files,
        }
    }

    /// `None` if there is none. One that is cut short is empty, since nothing is staged until it is whole.
    pub fn read(root: &Path, name: &str) -> Result<Option<Self>> {
        let file = root.join(name);
        let bytes = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result.map_err(Error::io("read", &file))?,
        };
        // A journal is never committed, so one that came with a clone was written by someone else.
        if Git::open(root, "")
            .and_then(|git| git.tracked())
            .is_ok_and(|tracked| tracked.iter().any(|path| path == name))
        {
            return Err(Error::new(format!(
                "git tracks {name}, so it is not followed; remove it with `git rm {name}`"
            )));
        }
        match serde_json::from_slice::<Self>(&bytes) {
            Err(error) if error.is_eof() => Ok(Some(Self::new(Vec::new()))),
            Ok(it)
                if it.version == VERSION && it.files.iter().all(|entry| entry.is_inside(root)) =>
            {
                Ok(Some(it))
            }
            _ => Err(Error::new(format!(
                "{} records an interrupted change that this version cannot follow; run the version that \
                 wrote it, or review the working tree and delete the file",
                file.display()
            ))),
        }
    }
}

impl Entry {
    pub fn places(&self, root: &Path) -> Places {
        let target = root.join(&self.path);
        let beside =
            |suffix| target.with_file_name(format!(".{}.{suffix}", path::file_name(&self.path)));
        Places {
            staged: beside("tfrefit-new"),
            backup: beside("tfrefit-old"),
            target,
        }
    }

    pub fn is_inside(&self, root: &Path) -> bool {
        let target = root.join(&self.path);
        let folder = target
            .ancestors()
            .skip(1)
            .find_map(|folder| folder.canonicalize().ok());
        let is_of_git = |path: &Path| path.iter().any(|part| part.eq_ignore_ascii_case(".git"));
        path::join("", &self.path).is_some()
            && !self.path.split(['/', '\\']).any(|part| part == "..")
            && !is_of_git(Path::new(&self.path))
            && folder.is_some_and(|folder| {
                folder
                    .strip_prefix(root)
                    .is_ok_and(|inside| !is_of_git(inside))
            })
    }
}

pub(super) fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// `None` if there is no such file.
pub(super) fn digest_of(file: &Path) -> Option<String> {
    fs::read(file).ok().map(|bytes| digest(&bytes))
}
