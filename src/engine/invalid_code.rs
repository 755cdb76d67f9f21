//! What the engine rejects in a module's own code, whatever calls it and whatever it calls.

use super::defects::{Defect, DefectKind};
use super::load_errors;
use crate::analysis::schema;
use crate::instance::validation_errors;
use crate::model::{Module, Project, Symbol, Usage, free_variables};
use crate::syntax::Kind;

pub(super) fn of<'a>(project: &'a Project<'a>, module: &'a Module<'a>) -> Vec<Defect> {
    let mut defects = load_errors::of(module);
    defects.extend(computed_templates(module));
    defects.extend(rejected_references(module));
    defects.extend(constant_conditions(module));
    defects.extend(failures_of_unused_code(project, module));
    defects
}

fn rejected_references(module: &Module<'_>) -> Vec<Defect> {
    let mut defects = Vec::new();
    for (&block, references) in module.reference_index() {
        for reference in references.iter().filter(|own| own.usage == Usage::Value) {
            if let Some(step) = schema::rejected_step(module, block, reference.node) {
                let message = format!(
                    "the engine would reject what is read of {block}, once no key of it is computed"
                );
                defects.push(Defect {
                    kind: DefectKind::RejectedStep,
                    ..Defect::at(step, message)
                });
            }
        }
    }
    defects
}

fn failures_of_unused_code<'a>(project: &'a Project<'a>, module: &'a Module<'a>) -> Vec<Defect> {
    let mut defects = Vec::new();
    for error in validation_errors(project, module) {
        let block = Symbol::user_of(error.argument)
            .map(|block| block.to_string())
            .unwrap_or_default();
        let mut message = format!("{block} would fail validation: {}", error.message);
        if error.workspace != "default" {
            message += &format!(", in the workspace {}", error.workspace);
        }
        defects.push(Defect {
            kind: DefectKind::UnusedCode,
            ..Defect::at(error.argument, message)
        });
    }
    defects
}

/// Terraform's `templatestring` takes only a reference.
fn computed_templates(module: &Module<'_>) -> Vec<Defect> {
    let mut defects = Vec::new();
    for file in module
        .files
        .iter()
        .filter(|file| file.text().contains("templatestring"))
    {
        for call in file.root().descendants() {
            if let Some([template, _]) = call.call("templatestring")
                && template.traversal_root().kind() != Kind::Variable
            {
                defects.push(Defect::at(
                    template,
                    "templatestring would not be given a reference".to_owned(),
                ));
            }
        }
    }
    defects
}

/// The engine rejects a condition that refers to nothing.
fn constant_conditions(module: &Module<'_>) -> Vec<Defect> {
    let mut defects = Vec::new();
    for file in module
        .files
        .iter()
        .filter(|file| file.text().contains("error_message"))
    {
        for block in file
            .root()
            .descendants()
            .filter(|node| node.kind() == Kind::Block)
        {
            if matches!(block.name(), "precondition" | "postcondition" | "assert")
                && let Some(condition) = block.get("condition")
                && free_variables(condition).next().is_none()
            {
                defects.push(Defect::at(
                    condition,
                    "a condition would refer to nothing".to_owned(),
                ));
            }
        }
    }
    defects
}
