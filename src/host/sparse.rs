//! The files that git tracks and a sparse checkout leaves out. They are read from git, and never edited.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::Git;
use super::blobs::Blobs;
use super::walk::Listing;
use crate::model::path;

pub(super) struct Sparse {
    files: BTreeSet<String>,
    /// Those of the files that are symbolic links.
    links: BTreeSet<String>,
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
        let skipped = git.skipped().ok()?;
        let links = skipped
            .iter()
            .filter(|(_, is_link)| *is_link)
            .map(|(file, _)| file.clone())
            .collect();
        let mut files: BTreeSet<String> = skipped.into_iter().map(|(file, _)| file).collect();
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
            links,
            folders,
            blobs: Blobs::of_index(git),
        })
    }

    pub fn add_to(&self, listing: &mut Listing) {
        listing.files.extend(self.files.iter().cloned());
        for link in self.links.intersection(&self.files) {
            if let Ok(target) = self.blobs.read(link) {
                listing.links.push((
                    link.clone(),
                    path::join(path::folder(link), &String::from_utf8_lossy(&target)),
                ));
            }
        }
    }

    /// Whether a file is left out, or would be if it were added.
    pub fn covers(&self, file: &str) -> bool {
        self.files.contains(file) || self.folders.contains(path::folder(file))
    }

    pub fn read(&self, file: &str) -> Option<io::Result<Vec<u8>>> {
        self.files.contains(file).then(|| self.blobs.read(file))
    }
}
