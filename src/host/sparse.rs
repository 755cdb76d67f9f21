//! The files that git tracks and a sparse checkout leaves out. They are read from git, and never edited.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::Git;
use super::blobs::Blobs;
use crate::model::path;

pub(super) struct Sparse {
    files: BTreeSet<String>,
    /// The folders that have files in git and none on disk.
    folders: BTreeSet<String>,
    blobs: Blobs,
}

impl Sparse {
    /// `None` if nothing is left out.
    pub fn find(root: &Path, on_disk: &[String]) -> Option<Self> {
        // In a linked worktree, `.git` is a file and the patterns lie elsewhere.
        let git_folder = root.join(".git");
        if !git_folder.is_file() && !git_folder.join("info/sparse-checkout").exists() {
            return None;
        }
        let git = Git::open(root, "").ok()?;
        let mut files = BTreeSet::from_iter(git.skipped().ok()?);
        let mut folders: BTreeSet<String> = files
            .iter()
            .map(|file| path::folder(file).to_owned())
            .collect();
        for file in on_disk {
            files.remove(file);
            folders.remove(path::folder(file));
        }
        (!files.is_empty()).then(|| Self {
            files,
            folders,
            blobs: Blobs::of_index(git),
        })
    }

    pub fn files(&self) -> &BTreeSet<String> {
        &self.files
    }

    /// Whether a file is left out, or would be if it were added.
    pub fn covers(&self, file: &str) -> bool {
        self.files.contains(file) || self.folders.contains(path::folder(file))
    }

    pub fn read(&self, file: &str) -> Option<io::Result<Vec<u8>>> {
        self.files.contains(file).then(|| self.blobs.read(file))
    }
}
