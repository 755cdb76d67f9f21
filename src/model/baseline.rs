//! The workspace as it was before a change, which is what its states hold.

use std::collections::BTreeMap;
use std::fmt;

use super::sources::Sources;

pub struct Baseline {
    pub sources: Sources,
    /// Each folder whose configuration has changed, with the folder that it was in.
    pub folders: BTreeMap<String, String>,
}

impl fmt::Debug for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folders.fmt(f)
    }
}
