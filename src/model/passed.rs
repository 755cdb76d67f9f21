//! Values that reach a root module by a way that no fix can edit.

use std::sync::Arc;

use super::VariableFlag;
use super::spelling::UNKNOWN;
use super::terragrunt::Generated;
use crate::eval::{self, Cause, EvalResult, Value};
use crate::syntax::{Location, Node, SourceFile};

#[derive(Clone, Debug)]
pub struct Passed {
    /// Such as `live/root.hcl:4` or `TF_CLI_ARGS`.
    pub place: String,
    /// The code that passes them, if there is any.
    pub at: Option<Location>,
    pub values: PassedValues,
}

#[derive(Clone, Debug)]
pub enum PassedValues {
    /// As `-var` takes it. `None` if the text cannot be told.
    One { name: String, text: Option<String> },
    /// A var file that is generated.
    File(Arc<SourceFile>),
    /// It may set any variable.
    Unknown,
}

/// One source of a Terragrunt unit's values, other than its `inputs`.
#[derive(Debug)]
pub(super) enum Supply<'a> {
    File(&'a Arc<SourceFile>),
    Passed(Passed),
    NullInputs,
}

impl Supply<'_> {
    pub fn unknown(at: Location) -> Self {
        Self::Passed(Passed::at(at, PassedValues::Unknown))
    }
}

impl Passed {
    pub(super) fn at(at: Location, values: PassedValues) -> Self {
        Self {
            place: at.to_string(),
            at: Some(at),
            values,
        }
    }

    /// Whether it is known to set a variable.
    pub fn sets(&self, variable: &str) -> bool {
        match &self.values {
            PassedValues::One { name, .. } => name == variable,
            PassedValues::File(file) => file.root().argument(variable).is_some(),
            PassedValues::Unknown => false,
        }
    }

    pub fn may_set(&self, variable: &str) -> bool {
        matches!(self.values, PassedValues::Unknown) || self.sets(variable)
    }

    /// Stands for a value of it that cannot be told.
    pub fn unknown(&self) -> Value {
        Value::unknown(Cause::Outside(format!("what {} passes", self.place)))
    }

    /// The value of some code in its generated file.
    pub fn value_of(&self, code: Node<'_>) -> EvalResult {
        if code.text().contains(Generated::PLACEHOLDER) {
            return Ok(self.unknown());
        }
        eval::constant(code)
    }
}

impl VariableFlag {
    /// The `-var` and `-var-file` flags among an engine's arguments. `None` if it cannot be told which there are.
    pub(super) fn all_in(words: &[String]) -> Option<Vec<Self>> {
        let mut flags = Vec::new();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (option, attached) = word
                .split_once('=')
                .map_or((word, None), |(option, value)| (option, Some(value)));
            match option.trim_start_matches('-') {
                _ if option.contains(UNKNOWN) => return None,
                "var" => {
                    let (name, text) = attached.or_else(|| words.next())?.split_once('=')?;
                    if name.contains(UNKNOWN) {
                        return None;
                    }
                    flags.push(Self::Value {
                        name: name.to_owned(),
                        text: text.to_owned(),
                    });
                }
                "var-file" => flags.push(Self::File(attached.or_else(|| words.next())?.to_owned())),
                _ => {}
            }
        }
        Some(flags)
    }
}
