//! Keeps two runs from changing one workspace at once. The system releases the lock when its holder dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

pub struct Lock {
    pub(super) root: PathBuf,
    _held: Option<File>,
}

impl Lock {
    /// Calls `on_wait` first if another run holds the lock. Some network file systems have no locks, and
    /// there the check that the inputs are unchanged has to do.
    pub fn acquire(root: &Path, on_wait: impl FnOnce()) -> Self {
        let held = open(root).ok().filter(|file| match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock().is_ok()
            }
            result => result.is_ok(),
        });
        Self {
            root: root.to_owned(),
            _held: held,
        }
    }

    pub(super) fn is_held(root: &Path) -> bool {
        open(root).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

/// The folder itself is locked, so no file is left behind.
#[cfg(unix)]
fn open(root: &Path) -> io::Result<File> {
    File::open(root)
}

#[cfg(not(unix))]
fn open(root: &Path) -> io::Result<File> {
    let name = super::journal::digest(root.as_os_str().as_encoded_bytes());
    File::create(std::env::temp_dir().join(format!("tfrefit-{name}.lock")))
}
