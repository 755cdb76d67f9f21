//! The outside: finding and committing files, git, the terraform binary and HTTP. Knows no rule.

mod blobs;
mod codemods;
mod commit;
mod config;
mod disk;
mod error;
mod exclusions;
pub mod forge;
mod git;
mod gitignore;
mod options;
mod revision;
mod scope;
mod sparse;
mod states;
mod verify;
mod walk;
mod workspace;

pub use codemods::Library;
pub use commit::{Lock, Recovery, is_interrupted, recover};
pub use config::Preferences;
pub use disk::Buffer;
pub use error::{Error, Result};
pub use git::Git;
pub use options::{Options, Selection, Variable, environment};
pub use revision::{SinceBase, Untracked};
pub use scope::{Origin, Scope};
pub use verify::{Target, Targets};
pub use workspace::Workspace;
