//! The workspace as it was before a change, which is what its states hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use super::Sources;

pub struct Baseline {
    pub sources: Sources,
    /// Every path whose content differs, under its old and its new name.
    pub changed: BTreeSet<String>,
    /// Each module whose whole directory was renamed, with the directory that it was in.
    pub renamed: BTreeMap<String, String>,
}

impl fmt::Debug for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changed.fmt(f)
    }
}

/// The workspace at git's `HEAD`, which is read only if something asks for it.
pub struct Committed(LazyLock<Option<Baseline>, Box<dyn FnOnce() -> Option<Baseline> + Send>>);

impl Committed {
    pub fn new(read: impl FnOnce() -> Option<Baseline> + Send + 'static) -> Self {
        Self(LazyLock::new(Box::new(read)))
    }

    pub fn baseline(&self) -> Option<&Baseline> {
        self.0.as_ref()
    }
}

impl fmt::Debug for Committed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HEAD")
    }
}
