//! The workspace on disk as the model's [`Storage`]. It remembers what it read, for the commit to check.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::SystemTime;

use super::exclusions::Exclusions;
use super::gitignore::GitIgnore;
use super::sparse::Sparse;
use crate::model::{Role, Storage, path};
use crate::syntax::MAX_FILE_BYTES;

/// Text that stands in for a file, and is then the only thing that may be edited.
#[derive(Clone)]
pub struct Buffer {
    pub path: String,
    pub bytes: Vec<u8>,
}

#[derive(PartialEq)]
struct Stamp(u64, Option<SystemTime>);

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self(metadata.len(), metadata.modified().ok())
    }
}

pub(super) struct Disk {
    root: PathBuf,
    /// `None` leads outside the workspace.
    links: BTreeMap<String, Option<String>>,
    exclusions: Exclusions,
    gitignore: GitIgnore,
    sparse: Option<Sparse>,
    buffer: Option<Buffer>,
    read_only: RwLock<BTreeSet<String>>,
    reads: Mutex<Vec<(String, Stamp)>>,
}

impl Disk {
    pub fn new(
        root: &Path,
        links: Vec<(String, Option<String>)>,
        exclusions: Exclusions,
        gitignore: GitIgnore,
        sparse: Option<Sparse>,
        buffer: Option<Buffer>,
    ) -> Self {
        let (root, links) = (root.to_owned(), links.into_iter().collect());
        Self {
            root,
            links,
            exclusions,
            gitignore,
            sparse,
            buffer,
            read_only: RwLock::default(),
            reads: Mutex::default(),
        }
    }

    /// Protects a file from now on if it or its folder is read-only, and says whether that is news.
    pub fn note_if_read_only(&self, path: &str) -> bool {
        let real = self
            .root
            .join(self.resolve(path).as_deref().unwrap_or(path));
        let is_read_only =
            |path: &Path| path.metadata().is_ok_and(|it| it.permissions().readonly());
        // Windows sets the same flag on folders for other reasons.
        (is_read_only(&real) || cfg!(unix) && real.parent().is_some_and(is_read_only))
            && self
                .read_only
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(path.to_owned())
    }

    /// A file that is no longer as it was when it was read.
    pub fn changed_input(&self) -> Option<String> {
        let reads = self.reads.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |path: &str, stamp: &Stamp| {
            self.root
                .join(path)
                .metadata()
                .is_ok_and(|now| Stamp::of(&now) == *stamp)
        };
        reads
            .iter()
            .find(|(path, stamp)| !is_same(path, stamp))
            .map(|(path, _)| path.clone())
    }

    fn own_protection(&self, path: &str) -> Option<&'static str> {
        if self.exclusions.covers(path) {
            Some("it is excluded")
        } else if self
            .sparse
            .as_ref()
            .is_some_and(|sparse| sparse.covers(path))
        {
            Some("it is not checked out")
        } else if self.gitignore.protects(path) {
            Some("git ignores it")
        } else {
            None
        }
    }
}

impl Storage for Disk {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        if let Some(buffer) = self.buffer.as_ref().filter(|buffer| buffer.path == path) {
            return Ok(buffer.bytes.clone());
        }
        let mut path = path.to_owned();
        if let Some(sparse) = self.sparse.as_ref().filter(|sparse| sparse.covers(&path)) {
            path = self.resolve(&path).ok_or(io::ErrorKind::NotFound)?;
            if let Some(from_git) = sparse.read(&path) {
                return from_git;
            }
        }
        let path = path.as_str();
        let mut file = File::open(self.root.join(path))?;
        let metadata = file.metadata()?;
        let size = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
        if size > MAX_FILE_BYTES && Role::of(path) != Role::State {
            return Err(io::Error::other(format!(
                "it is larger than {} MiB",
                MAX_FILE_BYTES >> 20
            )));
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size.saturating_add(1))?;
        // Through `take`, so that the standard library does not ask for the size again.
        file.by_ref().take(u64::MAX).read_to_end(&mut bytes)?;
        if metadata.is_file() {
            let mut reads = self.reads.lock().unwrap_or_else(PoisonError::into_inner);
            reads.push((path.to_owned(), Stamp::of(&metadata)));
        }
        Ok(bytes)
    }

    fn protection(&self, path: &str) -> Option<&'static str> {
        if self
            .buffer
            .as_ref()
            .is_some_and(|buffer| buffer.path != path)
        {
            return Some("`fix -` edits only its input");
        }
        let Some(real) = self.resolve(path) else {
            return Some("it lies outside the workspace");
        };
        if self
            .read_only
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(path)
        {
            return Some("it is read-only");
        }
        self.own_protection(path)
            .or_else(|| (real != path).then(|| self.own_protection(&real))?)
    }

    fn resolve(&self, path: &str) -> Option<String> {
        if path::is_within(path, "..") {
            return None;
        }
        if self.links.is_empty() {
            return Some(path.to_owned());
        }
        // Each link's target is free of links, so one step for each part is enough.
        path.split('/').try_fold(String::new(), |folder, name| {
            let next = path::child(&folder, name);
            self.links.get(&next).cloned().unwrap_or(Some(next))
        })
    }

    fn aliases(&self, path: &str) -> Vec<String> {
        let Some(real) = self.resolve(path) else {
            return Vec::new();
        };
        let links = self
            .links
            .iter()
            .filter(|(_, target)| target.as_ref() == Some(&real));
        links
            .map(|(link, _)| link)
            .chain([&real])
            .filter(|other| *other != path)
            .cloned()
            .collect()
    }
}
