//! Which deployments to plan, and with which arguments.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::change::{or_list, suggest};
use crate::engine::ChangedFile;
use crate::host::error::{Error, Result};
use crate::host::states;
use crate::host::workspace::Workspace;
use crate::model::{
    Deployment, DeploymentKind, Engine, Input, Module, Project, VariableFlag, is_auto_loaded, path,
};

/// One run of `plan`.
#[derive(Clone)]
pub struct Target {
    pub root: String,
    pub name: String,
    pub workspace: Option<String>,
    pub(super) folder: PathBuf,
    pub(super) arguments: Vec<String>,
    pub(super) engine: Option<Engine>,
    pub(super) is_terragrunt: bool,
}

pub struct Targets {
    pub planned: Vec<Target>,
    /// Modules that nothing calls and that show no sign of being deployed, such as examples.
    pub skipped: Vec<String>,
}

impl Target {
    /// `live (prod)`
    pub fn label(&self) -> String {
        let workspace = self
            .workspace
            .as_ref()
            .filter(|workspace| !self.name.ends_with(*workspace));
        let workspace = workspace
            .map(|name| format!(", workspace {name}"))
            .unwrap_or_default();
        format!("{} ({}{workspace})", path::display(&self.root), self.name)
    }
}

impl Targets {
    /// The deployments in the workspace's scope. With `names`, only those.
    pub fn in_scope(workspace: &Workspace, names: &[String]) -> Result<Self> {
        let project = Project::new(&workspace.job.sources, &workspace.job.settings);
        Self::of(
            workspace,
            &project,
            &states::roots(&project, &workspace.scope),
            names,
        )
    }

    /// The deployments that run any of the changed files.
    pub fn reached_by(
        workspace: &Workspace,
        changes: &[ChangedFile],
        names: &[String],
    ) -> Result<Self> {
        let project = Project::new(&workspace.job.sources, &workspace.job.settings);
        let modules = changes
            .iter()
            .filter_map(|change| project.module(project.owner(change.new.path())?));
        let upwards = modules.flat_map(|it| project.with_outer_modules(it));
        let roots: BTreeSet<&str> = upwards
            .filter(|it| project.root(it).is_some())
            .map(|it| it.folder)
            .collect();
        Self::of(
            workspace,
            &project,
            &roots.into_iter().map(str::to_owned).collect::<Vec<_>>(),
            names,
        )
    }

    fn of<'a>(
        workspace: &Workspace,
        project: &'a Project<'a>,
        roots: &[String],
        names: &[String],
    ) -> Result<Self> {
        let is_live = |module: &&Module<'a>| {
            project.is_deployed(module)
                || workspace
                    .scope
                    .root
                    .join(module.folder)
                    .join(".terraform")
                    .is_dir()
        };
        let (mut live, mut idle): (Vec<_>, Vec<_>) = roots
            .iter()
            .filter_map(|it| project.module(it))
            .partition(is_live);
        if live.is_empty() {
            live = std::mem::take(&mut idle);
        }
        let all: Vec<_> = live
            .iter()
            .filter_map(|module| project.root(module))
            .collect();
        let known = || {
            all.iter()
                .flat_map(|root| &root.deployments)
                .map(|it| &it.name)
                .collect::<BTreeSet<_>>()
        };
        if all.is_empty() {
            return Err(Error::new("found no root module to plan"));
        } else if let Some(wrong) = names.iter().find(|name| !known().contains(name)) {
            let hint = suggest(wrong, known());
            return Err(Error::new(format!(
                "no deployment is named `{wrong}`, only {}{hint}",
                or_list(known())
            )));
        }
        let is_wanted = |deployment: &&Deployment<'a>| match names {
            [] => project.settings.variables.is_empty() || deployment.kind == DeploymentKind::Flags,
            _ => names.contains(&deployment.name),
        };
        let deployments = all
            .iter()
            .flat_map(|root| &root.deployments)
            .filter(is_wanted);
        Ok(Self {
            planned: deployments
                .flat_map(|deployment| targets(workspace, deployment))
                .collect(),
            skipped: idle
                .iter()
                .map(|module| path::display(module.folder).to_owned())
                .collect(),
        })
    }
}

/// One for each workspace that the deployment lives in.
fn targets(workspace: &Workspace, deployment: &Deployment<'_>) -> Vec<Target> {
    let folder = workspace.scope.root.join(deployment.root);
    let named = &workspace.job.settings.workspaces;
    let has_namesake = named.contains(&deployment.name)
        || named.is_empty()
            && folder
                .join("terraform.tfstate.d")
                .join(&deployment.name)
                .is_dir();
    let workspaces = match &deployment.workspace {
        Some(own) => vec![Some(own.clone())],
        None if has_namesake && deployment.kind != DeploymentKind::Bare => {
            vec![Some(deployment.name.clone())]
        }
        None if named.is_empty() => vec![None],
        None => named.iter().cloned().map(Some).collect(),
    };
    let target = Target {
        root: deployment.root.to_owned(),
        name: deployment.name.clone(),
        workspace: None,
        arguments: arguments(workspace, deployment),
        engine: workspace.job.settings.engine,
        is_terragrunt: deployment.kind == DeploymentKind::Terragrunt,
        folder,
    };
    workspaces
        .into_iter()
        .map(|workspace| Target {
            workspace,
            ..target.clone()
        })
        .collect()
}

/// The deployment's own var files, then the user's flags.
fn arguments(workspace: &Workspace, deployment: &Deployment<'_>) -> Vec<String> {
    let var_file = |file: &str| format!("-var-file={}", path::relative(deployment.root, file));
    let is_automatic = |file: &str| is_auto_loaded(file) && path::folder(file) == deployment.root;
    let own = deployment.inputs.iter().filter_map(|input| match input {
        Input::File(file)
            if deployment.kind != DeploymentKind::Flags && !is_automatic(file.path()) =>
        {
            Some(var_file(file.path()))
        }
        _ => None,
    });
    let flags = workspace
        .job
        .settings
        .variables
        .iter()
        .map(|flag| match flag {
            VariableFlag::Value { name, text } => format!("-var={name}={text}"),
            VariableFlag::File(file) => var_file(file),
        });
    own.chain(flags).collect()
}
