//! The var files that nothing in the workspace loads, and the deployments that a pipeline may make of them.

use std::sync::Arc;

use super::var_files::{is_sample_path, stem};
use super::{Deployment, DeploymentKind, Input, Module, Project, VariableFlag, path};
use crate::syntax::{Node, SourceFile};

/// The var files that are often passed ahead of an environment's own.
const SHARED_NAMES: [&str; 5] = ["base", "common", "defaults", "global", "shared"];

impl<'a> Project<'a> {
    /// A pipeline may pass a var file from elsewhere, such as `../envs/prod.tfvars`, on top of the others.
    pub(super) fn with_stray_files(
        &'a self,
        module: &Module<'a>,
        found: &[Deployment<'a>],
    ) -> Vec<Deployment<'a>> {
        let mut possible = Vec::new();
        let mut add = |base: &Deployment<'a>, file: &'a Arc<SourceFile>| {
            if !is_sample_path(file.path()) {
                possible.push(Deployment {
                    name: file.path().to_owned(),
                    kind: DeploymentKind::VarFile,
                    inputs: [&base.inputs[..], &[Input::File(file)]].concat(),
                    ..base.clone()
                });
            }
        };
        let mut bases: Vec<&Deployment<'a>> = found
            .iter()
            .filter(|deployment| deployment.unit().is_none())
            .collect();
        if bases.is_empty() {
            bases.extend(found.first());
        }
        let mut fitting = Vec::new();
        for file in self.stray_var_files() {
            let (declared, foreign): (Vec<_>, Vec<_>) = file
                .root()
                .arguments()
                .partition(|it| module.variable(it.name()).is_some());
            let mut links = path::upwards(path::folder(file.path()))
                .flat_map(|folder| self.sources.storage().aliases(folder));
            if declared.len() > foreign.len()
                || links.any(|link| self.owner(&link) == Some(module.folder))
            {
                fitting.push(file); // It is laid over an environment's own file only if it leaves some of that one's variables alone.
                let replaces = |own: &Arc<SourceFile>| {
                    own.root()
                        .arguments()
                        .all(|it| file.root().argument(it.name()).is_some())
                };
                for (position, base) in bases.iter().enumerate() {
                    if position == 0
                        || matches!(base.inputs.last(), Some(Input::File(own)) if !replaces(own))
                    {
                        add(base, file);
                    }
                }
            }
        }
        let files: Vec<&'a Arc<SourceFile>> = found
            .iter()
            .filter(|deployment| deployment.kind == DeploymentKind::VarFile)
            .filter_map(last_file)
            .collect();
        let (mut shared, own): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| is_shared(file));
        shared.extend(fitting.into_iter().filter(|file| is_shared(file)));
        let mut layers: Vec<&[&'a Arc<SourceFile>]> = shared.chunks(1).collect();
        layers.extend((shared.len() > 1).then_some(&shared[..]));
        for layer in layers {
            let base = self.deployment(
                module,
                String::new(),
                DeploymentKind::VarFile,
                layer.iter().copied().map(Input::File).collect(),
            );
            for file in &own {
                add(&base, file);
            }
        }
        for deployment in found {
            if let Some(unit) = deployment
                .unit()
                .filter(|unit| unit.folder != module.folder)
            {
                for file in unit.unused_var_files() {
                    add(deployment, file);
                }
            }
        }
        possible
    }

    /// Where a stray var file that sets some variable of a root also sets another name.
    pub fn stray_setting(&'a self, module: &'a Module<'a>, name: &str) -> Option<Node<'a>> {
        self.root(module)?;
        let mut files = self.stray_var_files();
        files.retain(|file| {
            file.root()
                .arguments()
                .any(|it| module.variable(it.name()).is_some())
        });
        files.iter().find_map(|file| file.root().argument(name))
    }

    /// The var files that no module, unit, flag or `deployment` block has a claim to.
    pub(super) fn stray_var_files(&'a self) -> Vec<&'a Arc<SourceFile>> {
        let settings = self.settings;
        let is_claimed = |file: &str| {
            settings
                .deployments
                .iter()
                .flat_map(|declared| &declared.var_files)
                .any(|own| own == file)
                || settings
                    .variables
                    .iter()
                    .any(|flag| matches!(flag, VariableFlag::File(own) if own == file))
                || self.all_units().iter().any(|unit| {
                    unit.folder == path::folder(file)
                        || unit.var_files().any(|own| own.path() == file)
                })
        };
        let paths = self.stray_var_files.get_or_init(|| {
            let mut files = self.ownerless_var_files.clone();
            files.extend(
                self.owned_var_files()
                    .filter(|file| self.is_foreign_to_owner(file)),
            );
            files.retain(|file| !is_claimed(file));
            files
        });
        self.load(paths)
    }

    /// Whether the module of a var file declares none of its variables. Beside the file, it must declare none at all.
    fn is_foreign_to_owner(&self, path: &str) -> bool {
        let mut beside = self.sources.configuration_in(path::folder(path)).peekable();
        if beside.peek().is_some() {
            // Searching the text spares parsing every module that has a var file.
            return beside.all(|file| {
                self.sources
                    .written_sources(file)
                    .is_some_and(|written| !written.may_have_variables)
            });
        }
        let (Some(owner), Some(file)) = (self.module_of(path), self.sources.file(path)) else {
            return false;
        };

        file.root()
            .arguments()
            .all(|argument| owner.variable(argument.name()).is_none())
    }
}

fn last_file<'a>(deployment: &Deployment<'a>) -> Option<&'a Arc<SourceFile>> {
    match deployment.inputs.last()? {
        Input::File(file) => Some(file),
        _ => None,
    }
}

fn is_shared(file: &SourceFile) -> bool {
    SHARED_NAMES.contains(&stem(file.path()))
}
