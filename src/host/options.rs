//! What a user says about one run, over and above `.tfrefit.hcl`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::model::{CliArguments, Engine, MoveStyle};

#[derive(Clone, Debug)]
pub enum Variable {
    Value { name: String, text: String },
    File(PathBuf),
}

/// Paths are as the user wrote them.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A later one wins.
    pub variables: Vec<Variable>,
    pub environment: Environment,
    /// `-` is standard input.
    pub states: Vec<PathBuf>,
    pub workspaces: Vec<String>,
    pub assumptions: Vec<String>,
    pub engine: Option<Engine>,
    pub moves: Option<MoveStyle>,
    pub exclude: Vec<String>,
}

/// Which codemods run.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub only: Vec<String>,
    pub skip: Vec<String>,
    /// Files and folders of the user's own codemods.
    pub codemods: Vec<PathBuf>,
    pub params: Vec<(String, String)>,
}

/// The variables of the process that give Terraform's variables their values.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// `TF_VAR_*`, by variable name.
    pub variables: BTreeMap<String, String>,
    pub cli_arguments: CliArguments,
}

pub fn environment() -> Environment {
    let mut all = BTreeMap::new();
    for (name, value) in std::env::vars_os() {
        if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
            all.insert(name, value);
        }
    }
    let variables = all.iter().filter_map(|(name, value)| {
        Some((name.strip_prefix("TF_VAR_")?.to_owned(), value.clone()))
    });
    Environment {
        variables: variables.collect(),
        cli_arguments: CliArguments::new(&all),
    }
}
