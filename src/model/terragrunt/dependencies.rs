//! What Terragrunt files read of the outputs of other units.

use std::collections::BTreeSet;

use super::Unit;
use crate::model::terragrunt::Arc;
use crate::model::{Module, Project, Role, path};
use crate::syntax::{Kind, Node, SourceFile};

/// One `dependency.NAME.outputs`, or the `mock_outputs` that stand in for it.
pub struct DependencyOutputs<'a> {
    pub code: Node<'a>,
    /// It may also be those of another module, as when units share the file that it stands in.
    pub is_ambiguous: bool,
}

impl<'a> Project<'a> {
    /// The code in Terragrunt files that may stand for the outputs of a module.
    pub fn dependency_outputs(&self, module: &Module<'a>) -> Vec<DependencyOutputs<'a>> {
        let mut found = Vec::new();
        if self.units(module).next().is_none() {
            return found;
        }
        for file in self.terragrunt_files_with("dependency") {
            if file.error().is_some() {
                found.push(DependencyOutputs {
                    code: file.root(),
                    is_ambiguous: true,
                });
            }

            for (code, label) in file.root().descendants().filter_map(outputs_of_dependency) {
                let roots = self.roots_of_dependency(code, label);
                if roots.contains(&None) || roots.contains(&Some(module.folder)) {
                    let is_ambiguous = roots.len() > 1 || roots.contains(&None);
                    found.push(DependencyOutputs { code, is_ambiguous });
                }
            }
        }
        found
    }

    pub(super) fn terragrunt_files_with(
        &self,
        text: &'static str,
    ) -> impl Iterator<Item = &'a Arc<SourceFile>> {
        let sources = self.sources;
        let paths = sources.below("").filter(|(path, role)| {
            *role == Role::Terragrunt || *role == Role::Other && path.ends_with(".hcl")
        });
        paths
            .filter_map(|(path, _)| sources.hcl_file(path))
            .filter(move |file| file.text().contains(text))
    }

    /// The module behind a label in each unit that holds some code. `None` is one that cannot be told.
    fn roots_of_dependency(&self, code: Node<'a>, label: Option<&str>) -> BTreeSet<Option<&str>> {
        let mut roots = BTreeSet::new();
        for unit in self.all_units().iter().filter(|unit| unit.holds(code)) {
            let folder = label.and_then(|label| unit.folder_of_dependency(label));
            let other = self
                .all_units()
                .iter()
                .find(|other| Some(other.folder) == folder.as_deref());
            // No module has this path.
            roots.insert(other.map(|other| other.root.as_deref().unwrap_or("..")));
        }
        if roots.is_empty() {
            roots.insert(None);
        }
        roots
    }
}

impl Unit<'_> {
    fn folder_of_dependency(&self, label: &str) -> Option<String> {
        let mut blocks = self
            .layers
            .iter()
            .rev()
            .flat_map(|layer| layer.file.root().blocks("dependency"));
        let code = blocks.find_map(|block| {
            block
                .get("config_path")
                .filter(|_| block.label(0) == Some(label))
        })?;
        let reader = self.reader(code.file());
        let named = reader
            .scope
            .locate(self.folder, reader.ask(|scope| scope.value(code)).as_str()?)?;
        let is_file = self.workspace.contains(&named);
        Some(if is_file {
            path::folder(&named).to_owned()
        } else {
            named
        })
    }
}

/// The code that stands for some dependency's outputs, with its label if that is one of the unit's own.
fn outputs_of_dependency(node: Node<'_>) -> Option<(Node<'_>, Option<&str>)> {
    if node.is_block("dependency") {
        return Some((node.get("mock_outputs")?, node.label(0)));
    }
    if node.name() != "dependency" || !matches!(node.kind(), Kind::Variable | Kind::Attribute) {
        return None;
    }
    let Some(one) = node.next_step() else {
        return Some((node, None));
    };
    let label = Some(one.name()).filter(|label| node.kind() == Kind::Variable && !label.is_empty());
    match one.next_step() {
        Some(step) if step.step_name().is_some_and(|name| name != "outputs") => None,
        Some(step) if step.step_name().is_some() => Some((step, label)),
        // All of the dependency is passed on.
        _ => Some((node, label)),
    }
}
