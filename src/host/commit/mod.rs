//! Changes several files as one. The new texts are staged beside their targets under a journal, then renamed
//! into place, so that a run that dies leaves whole files and enough for the next run to finish or undo.

mod journal;
mod lock;
mod transaction;

use std::io;
use std::path::Path;

use journal::{DONE, Entry, Journal, OPEN};
pub use lock::Lock;
use transaction::Transaction;

use super::error::{Error, Result};

/// One file's part in a change. `None` is a file that does not exist.
pub(super) struct Write<'a> {
    /// Relative to the workspace, and through no symbolic link.
    pub path: String,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
    pub is_script: bool,
}

/// What became of an interrupted change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    Finished,
    Undone,
}

/// Asked ahead of every operation on the disk, so that tests can fail or stop each one.
type Gate<'a> = &'a dyn Fn() -> io::Result<()>;

pub(super) fn write(lock: &Lock, writes: &[Write<'_>]) -> Result<()> {
    write_through(lock, writes, &|| Ok(()))
}

fn write_through(lock: &Lock, writes: &[Write<'_>], gate: Gate<'_>) -> Result<()> {
    let digest = |text: Option<&str>| text.map(|text| journal::digest(text.as_bytes()));
    let entry = |it: &Write<'_>| Entry {
        path: it.path.clone(),
        old: digest(it.old),
        new: digest(it.new),
    };
    let journal = Journal::new(writes.iter().map(entry).collect());
    let transaction = Transaction {
        root: &lock.root,
        journal,
        gate,
    };
    transaction.begin()?;
    if let Err(error) = transaction
        .stage(writes)
        .and_then(|()| transaction.replace_all())
    {
        let sequel = match transaction.undo() {
            Ok(()) => "nothing was changed".to_owned(),
            Err(second) => format!("the next run will finish or undo the change ({second})"),
        };
        return Err(Error::new(format!("{error}; {sequel}")));
    }
    transaction.close()
}

/// Finishes or undoes the change of a run that died, if there was one.
pub fn recover(lock: &Lock) -> Result<Option<Recovery>> {
    recover_through(lock, &|| Ok(()))
}

fn recover_through(lock: &Lock, gate: Gate<'_>) -> Result<Option<Recovery>> {
    let root = &lock.root;
    if let Some(journal) = Journal::read(root, DONE)? {
        return Transaction {
            root,
            journal,
            gate,
        }
        .sweep(DONE)
        .map(|()| Some(Recovery::Finished));
    }
    let Some(journal) = Journal::read(root, OPEN)? else {
        return Ok(None);
    };
    Transaction {
        root,
        journal,
        gate,
    }
    .resume()
    .map(Some)
}

/// Whether a run died in the middle of a change, as opposed to being there now.
pub fn is_interrupted(root: &Path) -> bool {
    [OPEN, DONE].iter().any(|name| root.join(name).exists()) && !Lock::is_held(root)
}

pub(super) fn changed_meanwhile(path: &str) -> Error {
    Error::new(format!(
        "{path} changed on disk during the run, so run again"
    ))
}

#[cfg(test)]
mod tests;
