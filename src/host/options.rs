//! What a user says about one run, over and above `.tfrefit.hcl`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::model::{Engine, MoveStyle};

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
    /// `TF_VAR_*`, by variable name.
    pub environment: BTreeMap<String, String>,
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

/// The `TF_VAR_*` of this process.
pub fn environment() -> BTreeMap<String, String> {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        Some((
            name.to_str()?.strip_prefix("TF_VAR_")?.to_owned(),
            value.into_string().ok()?,
        ))
    });
    variables.collect()
}
