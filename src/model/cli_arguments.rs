//! The variables that `TF_CLI_ARGS` passes to every plan.

use std::collections::BTreeMap;

use super::passed::{Passed, PassedValues};
use super::{Input, Project, VariableFlag, path};

/// The flags in the order that the engine takes them.
#[derive(Clone, Debug)]
pub struct CliArguments {
    flags: Vec<CliFlag>,
    /// Stands for flags or a var file that cannot be read.
    unknown: Passed,
}

#[derive(Clone, Debug)]
enum CliFlag {
    Value(Passed),
    /// Relative to the root module.
    File(String),
    Unknown,
}

impl CliArguments {
    pub const NAMES: [&str; 3] = ["TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply", "TF_CLI_ARGS"];

    /// The flags for one command come first, so the general ones win.
    pub fn new(environment: &BTreeMap<String, String>) -> Self {
        let [plan, apply, general] =
            Self::NAMES.map(|name| environment.get(name).map_or("", String::as_str));
        let [plan, apply, general] =
            [plan, apply, general].map(|text| VariableFlag::all_in(&shlex::split(text)?));
        // Without a saved plan, apply takes values of its own.
        let own = match (plan, apply) {
            (Some(plan), Some(apply)) if apply.is_empty() || plan == apply => Some(plan),
            (Some(plan), Some(apply)) if plan.is_empty() => Some(apply),
            _ => None,
        };
        let flags = match own.zip(general) {
            Some((own, general)) => own.into_iter().chain(general).map(CliFlag::from).collect(),
            None => vec![CliFlag::Unknown],
        };
        Self {
            flags,
            unknown: passed(PassedValues::Unknown),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.flags.is_empty()
    }
}

impl Default for CliArguments {
    fn default() -> Self {
        Self::new(&BTreeMap::new())
    }
}

impl From<VariableFlag> for CliFlag {
    fn from(flag: VariableFlag) -> Self {
        match flag {
            VariableFlag::Value { name, text } => Self::Value(passed(PassedValues::One {
                name,
                text: Some(text),
            })),
            VariableFlag::File(path) => Self::File(path),
        }
    }
}

impl<'a> Project<'a> {
    /// What they give a root that runs in a folder.
    pub(super) fn cli_inputs(&self, folder: &str) -> Vec<Input<'a>> {
        let arguments = &self.settings.cli_arguments;
        let unknown = Input::Passed(&arguments.unknown);
        let mut inputs = Vec::new();
        for flag in &arguments.flags {
            inputs.push(match flag {
                CliFlag::Value(passed) => Input::Passed(passed),
                CliFlag::File(written) => {
                    let file =
                        path::join(folder, written).and_then(|path| self.sources.hcl_file(&path));
                    file.map_or(unknown, Input::File)
                }
                CliFlag::Unknown => unknown,
            });
        }
        inputs
    }
}

fn passed(values: PassedValues) -> Passed {
    Passed {
        place: "TF_CLI_ARGS".to_owned(),
        at: None,
        values,
    }
}
