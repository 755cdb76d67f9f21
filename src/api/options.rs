//! The library's counterparts of the command line's flags.

use std::path::PathBuf;

use crate::host::{self, Variable};
use crate::model::{Engine, MoveStyle};

/// What is known about a workspace beyond its files. Each method is the flag of the same name.
#[derive(Clone, Default)]
#[must_use]
pub struct Options(pub(super) host::Options);

impl Options {
    /// Takes `TF_VAR_*` and `TF_CLI_ARGS` of this process into account, as the command line always does.
    pub fn environment(mut self) -> Self {
        self.0.environment = host::environment();
        self
    }

    /// Sets a root variable, as `-var` would.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.variables.push(Variable::Value {
            name: name.into(),
            text: value.into(),
        });
        self
    }

    /// Loads root variables, as `-var-file` would.
    pub fn var_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.variables.push(Variable::File(path.into()));
        self
    }

    /// Takes keys from a state, raw or as `show -json` prints it.
    pub fn state(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.states.push(path.into());
        self
    }

    /// Names a Terraform workspace that is deployed.
    pub fn workspace(mut self, name: impl Into<String>) -> Self {
        self.0.workspaces.push(name.into());
        self
    }

    /// Vouches for something that the files cannot prove, such as `defaults` or `callers`.
    pub fn assume(mut self, name: impl Into<String>) -> Self {
        self.0.assumptions.push(name.into());
        self
    }

    /// Names the one program that runs this code. Otherwise a fix must be right for both.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.0.engine = Some(engine);
        self
    }

    /// Says where changes of address are written.
    pub fn moves(mut self, style: MoveStyle) -> Self {
        self.0.moves = Some(style);
        self
    }

    /// Has the files that match a glob read, but neither reported on nor edited.
    pub fn exclude(mut self, glob: impl Into<String>) -> Self {
        self.0.exclude.push(glob.into());
        self
    }
}

/// Which codemods run. The default is those that the configuration has on.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Selection(pub(super) host::Selection);

impl Selection {
    /// Runs this codemod, even if it is opt-in, and none but those named this way.
    pub fn only(mut self, name: impl Into<String>) -> Self {
        self.0.only.push(name.into());
        self
    }

    /// Leaves this codemod out.
    pub fn skip(mut self, name: impl Into<String>) -> Self {
        self.0.skip.push(name.into());
        self
    }

    /// Loads a codemod file, or a folder of them.
    pub fn codemods(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.codemods.push(path.into());
        self
    }

    /// Gives a codemod's parameter a value.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.params.push((name.into(), value.into()));
        self
    }
}
