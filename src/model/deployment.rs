//! Deployments: each way in which a root module is given its values, and the states beside it.

use std::sync::Arc;

use super::backend::backend;
use super::module::Module;
use super::passed::Supply;
use super::project::Project;
use super::role::is_auto_loaded;
use super::settings::VariableFlag;
use super::state::State;
use super::symbol::{Symbol, SymbolKind};
use super::terragrunt::Unit;
use super::var_files::{is_sample, stem};
use super::{Passed, path};
use crate::model::TestRun;
use crate::syntax::{Node, SourceFile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeploymentKind {
    /// What a plain `terraform plan` would load.
    Bare,
    /// The bare one with `--var` and `--var-file`.
    Flags,
    VarFile,
    Terragrunt,
    Declared,
    /// A `run` block, which has no lasting state.
    Test,
}

/// One source of variable values.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Terragrunt(&'a Unit<'a>),
    /// Those of a unit's inputs that are null, which rank as a var file.
    NullInputs(&'a Unit<'a>),
    Passed(&'a Passed),
    /// A `variables` block of a test.
    Test(Node<'a>),
    Environment,
    File(&'a Arc<SourceFile>),
    Flag {
        name: &'a str,
        text: &'a str,
    },
}

/// A root module with one set of values, and so one state.
#[derive(Clone, Debug)]
pub struct Deployment<'a> {
    /// Unique in its root.
    pub name: String,
    pub root: &'a str,
    pub kind: DeploymentKind,
    /// A later one wins.
    pub inputs: Vec<Input<'a>>,
    pub workspace: Option<String>,
    pub test_run: Option<TestRun<'a>>,
}

impl<'a> Deployment<'a> {
    pub fn unit(&self) -> Option<&'a Unit<'a>> {
        self.inputs.iter().find_map(|input| match input {
            Input::Terragrunt(unit) => Some(*unit),
            _ => None,
        })
    }
}

pub struct Root<'a> {
    pub deployments: Vec<Deployment<'a>>,
    /// With the var files that belong to no module and fit this one. They can only speak against a fix.
    pub possible: Vec<Deployment<'a>>,
    /// Var files that are there to be copied.
    pub samples: Vec<&'a Arc<SourceFile>>,
    /// An error tells why a state cannot be read.
    pub states: Vec<Result<Arc<State>, String>>,
}

impl<'a> Root<'a> {
    /// Its deployments, with those that are only possible.
    pub fn all(&self) -> impl Iterator<Item = &Deployment<'a>> {
        self.deployments.iter().chain(&self.possible)
    }
}

impl<'a> Project<'a> {
    /// How a module is deployed. `None` if it is only ever called.
    pub fn root(&'a self, module: &'a Module<'a>) -> Option<&'a Root<'a>> {
        let find = || {
            let callers = self.callers(module);
            (callers.calls.is_empty() || self.is_deployed(module)).then(|| self.discover(module))
        };
        self.entry(module).root.get_or_init(find).as_ref()
    }

    /// The values that each test run gives a module.
    pub fn test_deployments(
        &'a self,
        module: &'a Module<'a>,
    ) -> &'a [(TestRun<'a>, Deployment<'a>)] {
        self.entry(module).test_deployments.get_or_init(|| {
            let mut found = Vec::new();
            for run in self.runs_of(module) {
                let file = run.block.file();
                let owner = self.module_of(file.path()).unwrap_or(module);
                let mut files = self.auto_loaded(owner);
                let beside_test = |own: &&Arc<SourceFile>| {
                    path::folder(own.path()) == path::folder(file.path())
                        && is_auto_loaded(own.path())
                };
                if path::folder(file.path()) != owner.folder {
                    let mut own: Vec<_> = self
                        .own_var_files(owner)
                        .into_iter()
                        .filter(beside_test)
                        .collect();
                    own.sort_by_key(|file| file.path().contains(".auto.tfvars"));
                    files.extend(own);
                }
                let blocks = file
                    .root()
                    .blocks("variables")
                    .chain(run.block.blocks("variables"));
                let deployment = Deployment {
                    name: run.block.label(0).unwrap_or_default().to_owned(),
                    root: owner.folder,
                    kind: DeploymentKind::Test,
                    inputs: files
                        .into_iter()
                        .map(Input::File)
                        .chain(blocks.map(Input::Test))
                        .collect(),
                    workspace: Some("default".to_owned()),
                    test_run: Some(run),
                };
                found.push((run, deployment));
            }
            found
        })
    }

    /// Whether something shows that a module is a root, whoever calls it.
    pub fn is_deployed(&'a self, module: &Module<'a>) -> bool {
        self.has_own_deployment(module) || self.units(module).next().is_some()
    }

    fn has_own_deployment(&'a self, module: &Module<'a>) -> bool {
        backend(module).is_some()
            || self.local_states(module).next().is_some()
            || !self.auto_loaded(module).is_empty()
            || self.has_named_var_file(module)
            || self
                .settings
                .deployments
                .iter()
                .any(|declared| declared.root == module.folder)
    }

    fn has_named_var_file(&self, module: &Module<'a>) -> bool {
        let mut files = self
            .own_var_files(module)
            .into_iter()
            .filter(|file| !is_sample(module, file));
        files.any(|file| {
            file.root()
                .arguments()
                .any(|argument| module.variable(argument.name()).is_some())
        })
    }

    /// Whether a module is deployed from its own folder, which a module for others to call is not.
    pub(super) fn is_plainly_a_root(&'a self, module: &Module<'a>) -> bool {
        self.callers(module).calls.is_empty()
            && (self.has_own_deployment(module)
                || self
                    .own_var_files(module)
                    .iter()
                    .any(|file| !is_sample(module, file))
                || self.unit_in(module.folder).is_some())
    }

    fn discover(&'a self, module: &'a Module<'a>) -> Root<'a> {
        let is_auto = |file: &SourceFile| {
            path::folder(file.path()) == module.folder && is_auto_loaded(file.path())
        };
        let others = self
            .own_var_files(module)
            .into_iter()
            .filter(|file| !is_auto(file));
        let (samples, var_files): (Vec<_>, Vec<_>) =
            others.partition(|file| is_sample(module, file));
        let mut deployments = self.declared(module);
        let mut possible = Vec::new();
        if deployments.is_empty() {
            deployments = self.found(module, var_files);
            possible = self.with_stray_files(module, &deployments);
        } else if !self.settings.variables.is_empty() {
            deployments.push(self.bare(module));
        }
        let given = self
            .settings
            .states
            .iter()
            .filter(|(root, _)| root == module.folder)
            .map(|(_, state)| Ok(Arc::clone(state)));
        let local = self.local_states(module).map(|(file, workspace)| {
            let parsed = self
                .sources
                .peek(file, |bytes| State::parse_local(file, bytes, workspace));
            parsed
                .map_err(|error| format!("{file} cannot be read: {error}"))?
                .map(Arc::new)
        });
        let states = State::distinct(given.chain(local));
        Root {
            deployments: self.in_workspaces(module, deployments),
            possible: self.in_workspaces(module, possible),
            samples,
            states,
        }
    }

    pub(super) fn deployment(
        &'a self,
        module: &Module<'a>,
        name: String,
        kind: DeploymentKind,
        more: Vec<Input<'a>>,
    ) -> Deployment<'a> {
        let automatic = self.auto_loaded(module).into_iter().map(Input::File);
        let inputs = [Input::Environment]
            .into_iter()
            .chain(automatic)
            .chain(self.cli_inputs(module.folder))
            .chain(more)
            .collect();
        Deployment {
            name,
            root: module.folder,
            kind,
            inputs,
            workspace: None,
            test_run: None,
        }
    }

    fn of_unit(&'a self, module: &Module<'a>, unit: &'a Unit<'a>) -> Deployment<'a> {
        let input = |supply: &'a Supply<'a>| match supply {
            Supply::File(file) => Input::File(file),
            Supply::Passed(passed) => Input::Passed(passed),
            Supply::NullInputs => Input::NullInputs(unit),
        };
        let supplies = unit.supplies();
        let mut inputs = vec![Input::Terragrunt(unit), Input::Environment];
        inputs.extend(
            supplies
                .environment
                .iter()
                .chain(&supplies.files)
                .map(input),
        );
        inputs.extend(self.cli_inputs(unit.folder));
        inputs.extend(supplies.flags.iter().map(input));
        Deployment {
            name: if unit.folder.is_empty() {
                "terragrunt"
            } else {
                unit.folder
            }
            .to_owned(),
            root: module.folder,
            kind: DeploymentKind::Terragrunt,
            inputs,
            workspace: None,
            test_run: None,
        }
    }

    fn bare(&'a self, module: &Module<'a>) -> Deployment<'a> {
        let flags: Vec<Input<'a>> = (self.settings.variables.iter())
            .filter_map(|flag| match flag {
                VariableFlag::Value { name, text } => Some(Input::Flag { name, text }),
                VariableFlag::File(path) => self.sources.file(path).map(Input::File),
            })
            .collect();
        let kind = if flags.is_empty() {
            DeploymentKind::Bare
        } else {
            DeploymentKind::Flags
        };
        let last_file = flags.iter().rev().find_map(|flag| {
            if let Input::File(file) = flag {
                Some(stem(file.path()))
            } else {
                None
            }
        });
        self.deployment(
            module,
            last_file.unwrap_or("default").to_owned(),
            kind,
            flags,
        )
    }

    fn declared(&'a self, module: &Module<'a>) -> Vec<Deployment<'a>> {
        let blocks = self
            .settings
            .deployments
            .iter()
            .filter(|declared| declared.root == module.folder);
        blocks
            .map(|declared| {
                let files = declared
                    .var_files
                    .iter()
                    .filter_map(|path| self.sources.file(path))
                    .map(Input::File);
                let deployment = self.deployment(
                    module,
                    declared.name.clone(),
                    DeploymentKind::Declared,
                    files.collect(),
                );
                Deployment {
                    workspace: declared.workspace.clone(),
                    ..deployment
                }
            })
            .collect()
    }

    fn found(
        &'a self,
        module: &'a Module<'a>,
        mut var_files: Vec<&'a Arc<SourceFile>>,
    ) -> Vec<Deployment<'a>> {
        let bare = self.bare(module);
        let is_flag = |file: &Arc<SourceFile>| {
            bare.inputs
                .iter()
                .any(|it| matches!(it, Input::File(own) if Arc::ptr_eq(own, file)))
        };
        let is_variable = |name| {
            module
                .declaration(Symbol::untyped(SymbolKind::Variable, name))
                .is_some()
        };
        // A backend's settings are often kept in a `.tfvars` file too.
        let is_for_backend = |file: &'a Arc<SourceFile>| {
            let (declared, foreign): (Vec<_>, Vec<_>) = file
                .root()
                .arguments()
                .partition(|it| is_variable(it.name()));
            let is_all_backend = declared.iter().all(|it| it.name() == "region")
                && path::relative(module.folder, file.path()).contains("backend");
            !foreign.is_empty() && (declared.is_empty() || is_all_backend)
        };
        let is_of_a_unit = |file: &Arc<SourceFile>| {
            self.units(module)
                .flat_map(Unit::var_files)
                .any(|own| own.path() == file.path())
        };
        var_files.retain(|file| !is_flag(file) && !is_for_backend(file) && !is_of_a_unit(file));
        let mut others: Vec<Deployment<'a>> = (var_files.iter())
            .map(|file| {
                let own = stem(file.path());
                let clashes = own == bare.name
                    || var_files
                        .iter()
                        .filter(|other| stem(other.path()) == own)
                        .count()
                        > 1;
                let name = if clashes {
                    path::relative(module.folder, file.path())
                } else {
                    own.to_owned()
                };
                self.deployment(
                    module,
                    name,
                    DeploymentKind::VarFile,
                    vec![Input::File(file)],
                )
            })
            .collect();
        others.extend(self.units(module).map(|unit| self.of_unit(module, unit)));
        // A unit's inputs may be computed, and it cannot be deployed without a required variable.
        let may_give = |other: &Deployment<'a>, name| {
            other.kind == DeploymentKind::Terragrunt || self.gives(other, name)
        };
        let is_unplannable = bare.kind == DeploymentKind::Bare
            && !others.is_empty()
            && module
                .blocks("variable")
                .filter(|block| block.argument("default").is_none())
                .filter_map(|block| block.label(0))
                .any(|name| {
                    !self.gives(&bare, name) && others.iter().all(|other| may_give(other, name))
                });
        (!is_unplannable)
            .then_some(bare)
            .into_iter()
            .chain(others)
            .collect()
    }

    /// Whether a deployment plainly sets a variable.
    pub fn gives(&self, deployment: &Deployment<'a>, variable: &str) -> bool {
        deployment.inputs.iter().any(|input| match input {
            Input::Environment => self.settings.environment.contains_key(variable),
            Input::File(file) => file.root().argument(variable).is_some(),
            Input::Flag { name, .. } => *name == variable,
            Input::Passed(passed) => passed.sets(variable),
            Input::Test(block) => block.argument(variable).is_some(),
            Input::Terragrunt(unit) | Input::NullInputs(unit) => unit
                .input(variable)
                .is_some_and(|input| input.node.is_some()),
        })
    }
}
