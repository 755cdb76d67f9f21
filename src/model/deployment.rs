//! Deployments: each way in which a root module is given its values, and the states beside it.

use super::Passed;
use super::passed::Supply;
use super::role::decrypted_path;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::module::Module;
use super::path;
use super::project::Project;
use super::role::is_auto_loaded;
use super::settings::VariableFlag;
use super::state::State;
use super::symbol::{Symbol, SymbolKind};
use super::terragrunt::Unit;
use crate::model::TestRun;
use crate::syntax::{Node, SourceFile};

const SAMPLE_WORDS: [&str; 4] = ["sample", "example", "template", "fixture"];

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
                files.extend(self.own_var_files(owner).into_iter().filter(beside_test));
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

    /// Every var file that may set a module's variables, whether or not it is a deployment.
    pub fn var_files(&'a self, module: &'a Module<'a>) -> Vec<&'a Arc<SourceFile>> {
        let tested = self
            .test_deployments(module)
            .iter()
            .map(|(_, deployment)| deployment);
        let deployments = self
            .root(module)
            .into_iter()
            .flat_map(Root::all)
            .chain(tested);
        let inputs = deployments.flat_map(|it| &it.inputs);
        let mut files = self.own_var_files(module);
        files.extend(inputs.filter_map(|input| {
            if let Input::File(file) = input {
                Some(*file)
            } else {
                None
            }
        }));
        files.sort_by_key(|file| file.path());
        files.dedup_by_key(|file| file.path());
        files
    }

    /// The var files in a module's folder, and in its subfolders that hold neither a module nor a unit.
    pub fn own_var_files(&self, module: &Module<'a>) -> Vec<&'a Arc<SourceFile>> {
        let in_a_unit = |file: &str| {
            let mut folders =
                path::upwards(path::folder(file)).take_while(|folder| *folder != module.folder);
            folders.any(|folder| self.unit_in(folder).is_some())
        };
        let is_decrypted =
            |file: &str| decrypted_path(file).is_some_and(|plain| self.sources.contains(plain));
        let mut paths = self.entry(module).var_files.clone();
        paths.retain(|file| !in_a_unit(file) && !is_decrypted(file));
        self.load(&paths)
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

    fn deployment(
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

    /// `terraform.tfvars`, its JSON form, then `*.auto.tfvars[.json]` by name.
    fn auto_loaded(&self, module: &Module<'a>) -> Vec<&'a Arc<SourceFile>> {
        let mut files = self.own_var_files(module);
        files.retain(|file| {
            path::folder(file.path()) == module.folder && is_auto_loaded(file.path())
        });
        files.sort_by_key(|file| file.path().contains(".auto.tfvars"));
        files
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

    /// Each local state file with its workspace. One that is left over from before a backend tells nothing.
    fn local_states(&self, module: &Module<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
        let states = &self.entry(module).states;
        let is_stale = !states.is_empty() && self.keeps_state_elsewhere(module);
        states
            .iter()
            .filter(move |_| !is_stale)
            .filter_map(|&file| {
                let folder = path::folder(file);
                let is_named =
                    path::folder(folder) == path::child(module.folder, "terraform.tfstate.d");
                let workspace = if is_named {
                    path::file_name(folder)
                } else {
                    "default"
                };
                (is_named || folder == module.folder).then_some((file, workspace))
            })
    }

    fn keeps_state_elsewhere(&self, module: &Module<'a>) -> bool {
        let is_default = |backend: Node<'_>| {
            let path = backend.get("path").and_then(Node::string);
            backend.label(0) == Some("local")
                && backend.get("workspace_dir").is_none()
                && path.is_some_and(|path| path.trim_start_matches("./") == "terraform.tfstate")
        };
        backend(module).is_some_and(|backend| !is_default(backend))
            || self
                .unit_in(module.folder)
                .is_some_and(|unit| unit.sets_backend() || !unit.sources.is_empty())
    }

    /// Repeats the deployments for each named workspace, if the code looks at the workspace.
    fn in_workspaces(
        &'a self,
        module: &'a Module<'a>,
        deployments: Vec<Deployment<'a>>,
    ) -> Vec<Deployment<'a>> {
        let local = self.local_states(module).map(|(_, workspace)| workspace);
        let workspaces: BTreeSet<&str> = self
            .settings
            .workspaces
            .iter()
            .map(String::as_str)
            .chain(local)
            .collect();
        if workspaces.is_empty() || !self.reads_workspace(module, &mut BTreeSet::new()) {
            return deployments;
        }
        let is_alone = deployments.len() == 1;
        // `prod.tfvars` goes with the workspace `prod`, and with those that nothing else goes with.
        let is_paired = |deployment: &Deployment<'a>| {
            deployment.kind == DeploymentKind::VarFile && workspaces.contains(&*deployment.name)
        };
        let mut unclaimed = BTreeSet::new();
        if deployments.iter().all(is_paired) {
            unclaimed.clone_from(&workspaces);
            unclaimed.retain(|workspace| {
                deployments
                    .iter()
                    .all(|deployment| deployment.name != *workspace)
            });
        }
        let mut repeated = Vec::new();
        for deployment in deployments {
            if deployment.workspace.is_some() {
                repeated.push(deployment);
                continue;
            }
            let is_paired = is_paired(&deployment);
            for workspace in workspaces.iter().filter(|workspace| {
                !is_paired || **workspace == deployment.name || unclaimed.contains(*workspace)
            }) {
                let name = if is_alone || is_paired && **workspace == deployment.name {
                    (*workspace).to_owned()
                } else {
                    format!("{}-{workspace}", deployment.name)
                };
                repeated.push(Deployment {
                    name,
                    workspace: Some((*workspace).to_owned()),
                    ..deployment.clone()
                });
            }
        }
        repeated
    }

    fn reads_workspace(&'a self, module: &'a Module<'a>, seen: &mut BTreeSet<&'a str>) -> bool {
        let reads = |file: &&Arc<SourceFile>| {
            ["terraform.workspace", "tofu.workspace"]
                .iter()
                .any(|it| file.text().contains(it))
        };
        let mut callees = module
            .blocks("module")
            .filter_map(|block| self.callee(module, Symbol::declared_by(block)?));
        seen.insert(module.folder)
            && (module.files.iter().any(reads)
                || callees.any(|callee| self.reads_workspace(callee, seen)))
    }
}

/// The block that says where a module keeps its state. An override comes last.
pub(super) fn backend<'a>(module: &Module<'a>) -> Option<Node<'a>> {
    let items = module.blocks("terraform").flat_map(Node::items);
    items
        .filter(|item| matches!(item.name(), "backend" | "cloud" | "state_store"))
        .last()
}

fn is_sample(module: &Module<'_>, file: &SourceFile) -> bool {
    is_sample_path(&path::relative(module.folder, file.path()))
}

pub(super) fn is_sample_path(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_domain = ["example.com", "example.org", "example.net"]
        .iter()
        .any(|domain| path.contains(domain));
    let mut words = path.split(|letter: char| !letter.is_alphabetic());
    path.split('/').any(|part| part == "tests")
        || !is_domain && words.any(|word| SAMPLE_WORDS.contains(&word.trim_end_matches('s')))
}

fn stem(file: &str) -> &str {
    let name = path::file_name(decrypted_path(file).unwrap_or(file)).trim_end_matches(".json");
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
