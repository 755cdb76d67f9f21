//! Lists a workspace's files in parallel. It enters no linked folder, so it cannot loop.

use std::path::Path;
use std::{fs, io};

use rayon::prelude::*;

use super::scope::relative;
use crate::model::path;

const SKIPPED: [&str; 3] = [".git", ".terraform", ".terragrunt-cache"];

#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<String>,
    /// Each symbolic link with where it leads. `None` is outside the workspace.
    pub links: Vec<(String, Option<String>)>,
    /// What is there and is not listed: the tools' own entries, and linked folders. A folder ends in a slash.
    pub passed_over: Vec<String>,
    pub unreadable_folders: Vec<(String, io::Error)>,
}

pub(super) fn walk(root: &Path, folder: &str) -> Listing {
    let (mut listing, mut folders) = (Listing::default(), Vec::new());
    if let Err(error) = listing.read(root, folder, &mut folders) {
        listing.unreadable_folders.push((folder.to_owned(), error));
    }
    let below: Vec<Listing> = folders
        .par_iter()
        .map(|folder| walk(root, folder))
        .collect();
    for other in below {
        listing.files.extend(other.files);
        listing.links.extend(other.links);
        listing.passed_over.extend(other.passed_over);
        listing.unreadable_folders.extend(other.unreadable_folders);
    }
    listing
}

impl Listing {
    fn read(&mut self, root: &Path, folder: &str, folders: &mut Vec<String>) -> io::Result<()> {
        for entry in fs::read_dir(root.join(folder))? {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let name = name.to_string_lossy();
            let path = path::child(folder, &name);
            if SKIPPED.contains(&&*name) || kind.is_dir() && is_data_dir(&entry.path()) {
                self.passed_over
                    .push(if kind.is_file() { path } else { path + "/" });
            } else if kind.is_dir() {
                folders.push(path);
            } else if kind.is_file() {
                self.files.push(path);
            } else if kind.is_symlink() {
                self.add_link(root, path);
            }
        }
        Ok(())
    }

    /// A broken link counts as a file, so that reading it reports the fault.
    fn add_link(&mut self, root: &Path, path: String) {
        let Ok(target) = root.join(&path).canonicalize() else {
            return self.files.push(path);
        };
        if target.is_file() {
            self.files.push(path.clone());
        } else {
            self.passed_over.push(format!("{path}/"));
        }
        self.links.push((
            path,
            target.starts_with(root).then(|| relative(root, &target)),
        ));
    }
}

/// `TF_DATA_DIR` gives `.terraform` any other name. This list of the installed modules tells it all the same.
fn is_data_dir(folder: &Path) -> bool {
    let manifest = fs::read_to_string(folder.join("modules/modules.json"));
    manifest.is_ok_and(|text| text.starts_with(r#"{"Modules":["#))
}
