//! What the user has said about a workspace, in flags and in its configuration file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use super::assumption::Assumption;
use super::baseline::Baseline;
use super::state::State;
use super::version::Version;
use super::{CliArguments, Committed};

/// A program that runs the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Engine {
    /// HashiCorp's `terraform`.
    Terraform,
    /// `tofu`.
    OpenTofu,
}

impl Engine {
    pub(crate) const NAMES: [(&str, Self); 2] =
        [("terraform", Self::Terraform), ("opentofu", Self::OpenTofu)];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMES
            .iter()
            .find(|entry| entry.0 == name)
            .map(|entry| entry.1)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Terraform => "Terraform",
            Self::OpenTofu => "OpenTofu",
        })
    }
}

/// Where changes of address are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MoveStyle {
    /// `moved` blocks in `moved.tf`.
    #[default]
    File,
    /// `moved` blocks at the end of the file that holds the finding.
    Inline,
    /// One `state mv` script for each deployment.
    Script,
}

impl MoveStyle {
    pub(crate) const NAMES: [(&str, Self); 3] = [
        ("file", Self::File),
        ("inline", Self::Inline),
        ("script", Self::Script),
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub enum VariableFlag {
    Value { name: String, text: String },
    File(String),
}

/// A `deployment` block. Its paths are relative to the workspace.
#[derive(Clone, Debug)]
pub struct DeclaredDeployment {
    pub name: String,
    pub root: String,
    pub var_files: Vec<String>,
    pub workspace: Option<String>,
}

/// What other code may call the workspace, in a `source` with a git address.
#[derive(Clone, Debug, Default)]
pub struct Repository {
    pub folder_name: String,
    /// The addresses of git's remotes.
    pub remotes: Vec<String>,
}

impl Repository {
    /// Only the last part of an address counts, since a fork or a mirror keeps it.
    pub(super) fn is_called(&self, name: &str) -> bool {
        let last_part = |address: &str| {
            let last = address
                .trim_end_matches('/')
                .rsplit(['/', ':'])
                .next()
                .unwrap_or_default();
            last.trim_end_matches(".git").to_lowercase()
        };
        let mut addresses = self.remotes.iter().chain([&self.folder_name]);
        addresses.any(|address| last_part(address) == last_part(name))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// With none, a fix must be right for both.
    pub engine: Option<Engine>,
    /// Exact versions that stand in for `required_version`.
    pub engine_versions: BTreeMap<Engine, Version>,
    pub assumptions: BTreeSet<Assumption>,
    pub moves: MoveStyle,
    /// `--var` and `--var-file`, in the order given.
    pub variables: Vec<VariableFlag>,
    /// `TF_VAR_*`, by variable name.
    pub environment: BTreeMap<String, String>,
    pub cli_arguments: CliArguments,
    pub workspaces: Vec<String>,
    /// `--state`, each with the folder of its root.
    pub states: Vec<(String, Arc<State>)>,
    pub deployments: Vec<DeclaredDeployment>,
    pub published: Vec<String>,
    pub repository: Repository,

    /// What `--base` names.
    pub baseline: Option<Arc<Baseline>>,
    pub committed: Option<Arc<Committed>>,
}

impl Settings {
    /// What the states are taken to hold: the base, or else the last commit.
    pub fn deployed(&self) -> Option<&Baseline> {
        self.baseline
            .as_deref()
            .or_else(|| self.committed.as_ref()?.baseline())
    }
}
