//! Every file of a workspace, parsed on first use, with the changes made so far laid over them.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{io, thread};

use super::path;
use super::role::Role;
use super::written_sources::WrittenSources;
use crate::syntax;
use crate::syntax::{Dialect, SourceFile};

/// Where a workspace's bytes come from.
pub trait Storage: Send + Sync {
    fn read(&self, path: &str) -> io::Result<Vec<u8>>;

    /// Why a file must not be edited, such as "it is excluded".
    fn protection(&self, _path: &str) -> Option<&'static str> {
        None
    }

    /// Where a path leads once symbolic links are followed. `None` if that is outside the workspace.
    fn resolve(&self, path: &str) -> Option<String> {
        Some(path.to_owned())
    }

    /// The other paths that name the same file as this one.
    fn aliases(&self, _path: &str) -> Vec<String> {
        Vec::new()
    }
}

impl Storage for BTreeMap<String, String> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.get(path)
            .map(|text| text.clone().into_bytes())
            .ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

struct Slot {
    role: Role,
    file: OnceLock<Arc<SourceFile>>,
    /// The same bytes read as HCL, for the files of any name that Terragrunt includes.
    as_hcl: OnceLock<Arc<SourceFile>>,
    written_sources: OnceLock<Option<WrittenSources>>,
}

impl Slot {
    fn new(role: Role) -> Arc<Self> {
        Arc::new(Self {
            role,
            file: OnceLock::new(),
            as_hcl: OnceLock::new(),
            written_sources: OnceLock::new(),
        })
    }
}

/// A clone shares every file, so none is parsed twice.
#[derive(Clone)]
pub struct Sources {
    storage: Arc<dyn Storage>,
    slots: BTreeMap<String, Arc<Slot>>,
    /// The folders whose files are not known: those that cannot be read, and submodules that are not checked out.
    pub unlisted: Vec<String>,
    /// What only `fileset` sees: linked folders, and the entries of git and the engines. A folder ends in a slash.
    pub passed_over: Vec<String>,
}

impl Sources {
    pub fn new(storage: Arc<dyn Storage>, paths: impl IntoIterator<Item = String>) -> Self {
        let slots = paths
            .into_iter()
            .map(|path| (Slot::new(Role::of(&path)), path));
        Self {
            storage,
            slots: slots.map(|(slot, path)| (path, slot)).collect(),
            unlisted: Vec::new(),
            passed_over: Vec::new(),
        }
    }

    pub fn in_memory(files: BTreeMap<String, String>) -> Self {
        let paths: Vec<String> = files.keys().cloned().collect();
        Self::new(Arc::new(files), paths)
    }

    /// Another revision, which lacks some of these files and has others. The rest is shared, so
    /// `storage` must give the same bytes for it.
    pub fn revised<'p>(
        &self,
        storage: Arc<dyn Storage>,
        lacking: impl IntoIterator<Item = &'p String>,
        own: impl IntoIterator<Item = &'p String>,
    ) -> Self {
        let mut slots = self.slots.clone();
        for path in lacking {
            slots.remove(path);
        }
        for path in own {
            slots.insert(path.clone(), Slot::new(self.role(path)));
        }
        Self {
            storage,
            slots,
            unlisted: self.unlisted.clone(),
            passed_over: self.passed_over.clone(),
        }
    }

    pub fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    /// Reads a file as a var file, whatever its name.
    pub fn declare_var_file(&mut self, path: &str) {
        self.slots.insert(path.to_owned(), Slot::new(Role::VarFile));
    }

    /// Puts a file in place of the one at its path, or adds it.
    pub fn write(&mut self, file: Arc<SourceFile>) {
        let slot = Slot::new(self.role(file.path()));
        let slot = self.slots.entry(file.path().to_owned()).insert_entry(slot);
        let _ = slot.get().file.set(file);
    }

    pub fn remove(&mut self, path: &str) {
        self.slots.remove(path);
    }

    pub fn role(&self, path: &str) -> Role {
        self.slots
            .get(path)
            .map_or_else(|| Role::of(path), |slot| slot.role)
    }

    /// Parses text as the file at `path` would be.
    pub fn parse(&self, path: &str, text: String) -> Arc<SourceFile> {
        SourceFile::parse(path, text, self.role(path).dialect(path))
    }

    pub fn contains(&self, path: &str) -> bool {
        self.slots.contains_key(path)
    }

    /// Whether a file may be there although it is not listed.
    pub fn is_unlisted(&self, path: &str) -> bool {
        self.unlisted
            .iter()
            .any(|folder| path::is_within(path, folder))
            || self.is_behind_link(path)
    }

    /// Whether a link on the way leads to a file that is listed under another path.
    pub fn is_behind_link(&self, path: &str) -> bool {
        self.storage()
            .resolve(path)
            .is_some_and(|real| real != path && self.contains(&real))
    }

    pub fn file(&self, path: &str) -> Option<&Arc<SourceFile>> {
        let slot = self.slots.get(path)?;
        Some(
            slot.file
                .get_or_init(|| self.load(path, slot.role.dialect(path))),
        )
    }

    pub fn hcl_file(&self, path: &str) -> Option<&Arc<SourceFile>> {
        let slot = self.slots.get(path)?;
        if slot.role != Role::Other {
            return self.file(path);
        }
        let dialect = Role::VarFile.dialect(path);
        Some(slot.as_hcl.get_or_init(|| match slot.file.get() {
            Some(edited) if edited.is_exact() => SourceFile::parse(path, edited.text(), dialect),
            _ => self.load(path, dialect),
        }))
    }

    fn load(&self, path: &str, dialect: Dialect) -> Arc<SourceFile> {
        match self.storage.read(path) {
            Ok(_) if super::role::decrypted_path(path).is_some() => SourceFile::encrypted(path),
            Ok(bytes) => SourceFile::decode(path, bytes, dialect),
            Err(error) => SourceFile::unreadable(path, format!("the file cannot be read: {error}")),
        }
    }

    /// Shows a file's current bytes to `look` without parsing them.
    pub fn peek<T>(&self, path: &str, look: impl FnOnce(&[u8]) -> T) -> io::Result<T> {
        match self.slots.get(path).and_then(|slot| slot.file.get()) {
            Some(file) if file.is_exact() => Ok(look(file.text().as_bytes())),
            _ => self.storage.read(path).map(|bytes| look(&bytes)),
        }
    }

    /// `None` if the file's content is not known.
    pub(super) fn written_sources(&self, path: &str) -> Option<&WrittenSources> {
        let search =
            |bytes: &[u8]| (!syntax::is_encrypted(bytes)).then(|| WrittenSources::in_bytes(bytes));
        let slot = self.slots.get(path)?;
        slot.written_sources
            .get_or_init(|| self.peek(path, search).ok()?)
            .as_ref()
    }

    /// Searches the configuration for module sources ahead of need, while some other work waits for a program.
    pub fn search_during<T>(&self, work: impl FnOnce() -> T) -> T {
        let is_done = AtomicBool::new(false);
        let search = || {
            let files = self
                .below("")
                .filter(|(_, role)| *role == Role::Configuration);
            for (file, _) in files.take_while(|_| !is_done.load(Ordering::Relaxed)) {
                self.written_sources(file);
            }
        };
        thread::scope(|scope| {
            let _ = thread::Builder::new().spawn_scoped(scope, search);
            let result = work();
            is_done.store(true, Ordering::Relaxed);
            result
        })
    }

    /// Whether a folder has configuration files of its own.
    pub fn has_module(&self, folder: &str) -> bool {
        self.configuration_in(folder).next().is_some()
    }

    pub fn configuration_in<'s>(&'s self, folder: &'s str) -> impl Iterator<Item = &'s str> {
        self.below(folder)
            .filter(move |(file, role)| {
                *role == Role::Configuration && path::folder(file) == folder
            })
            .map(|(file, _)| file)
    }

    /// Every file at or below a folder, in order.
    pub fn below<'s>(&'s self, folder: &str) -> impl Iterator<Item = (&'s str, Role)> + use<'s> {
        let prefix = path::child(folder, "");
        let files = self
            .slots
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        files
            .take_while(move |(path, _)| path.starts_with(&prefix))
            .map(|(path, slot)| (path.as_str(), slot.role))
    }
}
