//! Where a root keeps its states, and in which workspaces.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::deployment::{Deployment, DeploymentKind};
use super::module::Module;
use super::path;
use super::project::Project;
use super::symbol::Symbol;
use crate::syntax::{Node, SourceFile};

impl<'a> Project<'a> {
    /// Each local state file with its workspace. One that is left over from before a backend tells nothing.
    pub(super) fn local_states(
        &self,
        module: &Module<'a>,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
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
    pub(super) fn in_workspaces(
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
