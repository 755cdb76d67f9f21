//! The steps of a commit, each of which can be repeated after a crash.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write as _};
use std::path::Path;

use super::journal::{DONE, Entry, Journal, OPEN, Places, digest_of};
use super::{Gate, Recovery, Write, changed_meanwhile};
use crate::host::error::{Error, Result};
use crate::model::path;

pub(super) struct Transaction<'a> {
    pub root: &'a Path,
    pub journal: Journal,
    pub gate: Gate<'a>,
}

impl Transaction<'_> {
    fn step<T>(&self, path: &str, operation: impl FnOnce() -> io::Result<T>) -> Result<T> {
        (self.gate)()
            .and_then(|()| operation())
            .map_err(Error::io("write", Path::new(path)))
    }

    pub fn begin(&self) -> Result<()> {
        if let Some(entry) = self
            .journal
            .files
            .iter()
            .find(|entry| !entry.is_inside(self.root))
        {
            return Err(Error::new(format!(
                "cannot write {}: it lies outside the workspace",
                entry.path
            )));
        }
        let place = self.root.join(OPEN);
        let mut file = self.step(OPEN, || File::create_new(&place))?;
        let written = self.step(OPEN, || {
            file.write_all(&serde_json::to_vec(&self.journal)?)?;
            file.sync_all()
        });
        written.inspect_err(|_| drop(fs::remove_file(&place)))
    }

    pub fn stage(&self, writes: &[Write<'_>]) -> Result<()> {
        for (entry, write) in self.journal.files.iter().zip(writes) {
            let Places {
                target,
                staged,
                backup,
            } = entry.places(self.root);
            self.check_unchanged(entry)?;
            let old = target.metadata().ok();
            if let Some(text) = write.new {
                self.step(&entry.path, || {
                    fs::create_dir_all(self.root.join(path::folder(&entry.path)))
                })?;
                let mut file = self.step(&entry.path, || {
                    create(&staged, old.as_ref(), write.is_script)
                })?;
                self.step(&entry.path, || {
                    file.write_all(text.as_bytes())
                        .and_then(|()| file.sync_all())
                })?;
            }
            if old.is_some() {
                self.step(&entry.path, || {
                    remove(&backup)?;
                    fs::hard_link(&target, &backup)
                        .or_else(|_| fs::copy(&target, &backup).map(drop))
                })?;
            }
        }
        Ok(())
    }

    fn check_unchanged(&self, entry: &Entry) -> Result<()> {
        let is_unchanged = digest_of(&self.root.join(&entry.path)) == entry.old;
        if is_unchanged {
            Ok(())
        } else {
            Err(changed_meanwhile(&entry.path))
        }
    }

    pub fn replace_all(&self) -> Result<()> {
        self.journal
            .files
            .iter()
            .try_for_each(|entry| self.replace(entry))
    }

    fn replace(&self, entry: &Entry) -> Result<()> {
        let Places { target, staged, .. } = entry.places(self.root);
        self.check_unchanged(entry)?;
        self.step(&entry.path, || {
            if entry.new.is_some() {
                fs::rename(staged, target)
            } else {
                remove(&target)
            }
        })
    }

    /// Told by the files beside the target, since the user may have edited the target since.
    fn is_replaced(&self, entry: &Entry) -> bool {
        let Places {
            target,
            staged,
            backup,
        } = entry.places(self.root);
        match (&entry.old, &entry.new) {
            (_, None) => backup.exists() && !target.exists(),
            (Some(_), _) => backup.exists() && !staged.exists(),
            (None, _) => !staged.exists() && digest_of(&target) == entry.new,
        }
    }

    /// Goes on from wherever a run died: forwards if that loses nobody's edit, and otherwise back.
    pub fn resume(&self) -> Result<Recovery> {
        let (done, pending): (Vec<&Entry>, Vec<&Entry>) = self
            .journal
            .files
            .iter()
            .partition(|entry| self.is_replaced(entry) || self.was_created(entry));
        let is_ready = |entry: &&Entry| {
            digest_of(&entry.places(self.root).staged) == entry.new
                && self.check_unchanged(entry).is_ok()
        };
        if !done.is_empty() && pending.iter().all(is_ready) {
            pending.iter().try_for_each(|entry| self.replace(entry))?;
            return self.close().map(|()| Recovery::Finished);
        }
        self.undo().map(|()| Recovery::Undone)
    }

    /// Whether a new file is in place and has been edited since. That it was staged shows in the next entry.
    fn was_created(&self, entry: &Entry) -> bool {
        let Places { target, staged, .. } = entry.places(self.root);
        let is_all_staged = self
            .journal
            .files
            .last()
            .is_some_and(|last| last.places(self.root).backup.exists());
        entry.old.is_none() && is_all_staged && target.exists() && !staged.exists()
    }

    pub fn undo(&self) -> Result<()> {
        let is_done = |entry: &&Entry| self.is_replaced(entry) || self.was_created(entry);
        let done: Vec<&Entry> = self.journal.files.iter().rev().filter(is_done).collect();
        if let Some(edited) = done
            .iter()
            .find(|entry| digest_of(&self.root.join(&entry.path)) != entry.new)
        {
            return Err(Error::new(format!(
                "an interrupted change can be neither finished nor undone, since {} and another of its files \
                 were edited afterwards; settle each file that {OPEN} lists from the .tfrefit-old and \
                 .tfrefit-new copies beside it, then delete those and {OPEN}",
                edited.path
            )));
        }
        for entry in done {
            let Places { target, backup, .. } = entry.places(self.root);
            let restore = || {
                if entry.old.is_some() {
                    fs::rename(backup, target)
                } else {
                    remove(&target)
                }
            };
            self.step(&entry.path, restore)?;
        }
        self.sweep(OPEN)
    }

    pub fn close(&self) -> Result<()> {
        self.step(OPEN, || {
            fs::rename(self.root.join(OPEN), self.root.join(DONE))
        })?;
        self.sweep(DONE)
    }

    /// Backups go first: one without its staged file would say that the target was replaced.
    pub fn sweep(&self, journal: &str) -> Result<()> {
        for entry in self.journal.files.iter().rev() {
            let Places { staged, backup, .. } = entry.places(self.root);
            self.step(&entry.path, || remove(&backup))?;
            self.step(&entry.path, || remove(&staged))?;
            // Only an empty folder can be removed, and that is one that this change made or emptied.
            let folders =
                path::upwards(path::folder(&entry.path)).filter(|folder| !folder.is_empty());
            folders.for_each(|folder| drop(fs::remove_dir(self.root.join(folder))));
        }
        self.step(journal, || remove(&self.root.join(journal)))
    }
}

fn remove(file: &Path) -> io::Result<()> {
    fs::remove_file(file).or_else(|error| {
        if error.kind() == io::ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// An empty file with the mode and the owner of the one that it will replace.
#[cfg(unix)]
fn create(staged: &Path, old: Option<&Metadata>, is_script: bool) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
    remove(staged)?;
    let mode = old.map_or(if is_script { 0o777 } else { 0o666 }, |_| 0o600);
    let file = OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(staged)?;
    if let Some(old) = old {
        // Only root may give a file away, and the owner may still be able to keep its group.
        let _ = fchown(&file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(&file, None, Some(old.gid())));
        file.set_permissions(old.permissions())?;
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create(staged: &Path, _old: Option<&Metadata>, _is_script: bool) -> io::Result<File> {
    remove(staged)?;
    OpenOptions::new().write(true).create_new(true).open(staged)
}
