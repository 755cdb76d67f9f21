//! Runs one refactoring that the user asked for by address.

use super::history::History;
use super::links;
use super::outcome::{FileError, Job, Outcome};
use super::trial::{Extent, Trial};
use crate::analysis::Context;
use crate::change::{Draft, Finding, suggest};
use crate::model::{Module, Project, Symbol, path};
use crate::refactor::Refactoring;
use crate::syntax::Node;

pub struct Command<'c> {
    pub refactoring: Refactoring<'c>,
    /// The module that the addresses are relative to.
    pub folder: &'c str,
    pub addresses: &'c [String],
}

/// The error is a module or an address that does not exist. A refusal is the outcome's one finding.
pub fn refactor(job: &Job, command: &Command<'_>) -> Result<Outcome, String> {
    let project = Project::new(&job.sources, &job.settings);
    let Some(module) = project.module(command.folder) else {
        return Err(format!(
            "{} holds no Terraform files; name the module's folder with --chdir",
            path::display(command.folder)
        ));
    };
    let mut history = History::new(&job.sources);
    let Some(finding) = find(&Context::new(&project, module), command)? else {
        return Ok(history.outcome(Vec::new()));
    };
    let mut findings = [finding];
    links::unite(&job.sources, &mut findings);
    let [mut finding] = findings;
    if let Ok(fix) = &finding.outcome {
        let trial = Trial::of(&project, &[fix], Extent::Whole);
        match trial.refusal() {
            Some(refusal) => finding.outcome = Err(refusal),
            None => {
                history.record([finding], trial);
                return Ok(history.outcome(Vec::new()));
            }
        }
    }
    Ok(history.outcome(vec![finding]))
}

/// The command's fix or its refusal. `None` if there is nothing to do.
fn find(cx: &Context<'_>, command: &Command<'_>) -> Result<Option<Finding>, String> {
    let mut symbols = Vec::new();
    let mut first = None;
    for address in command.addresses {
        let (symbol, node) = resolve(cx.module, address)?;
        symbols.push(symbol);
        first.get_or_insert(node);
    }
    let mut draft = Draft::new(cx.project, first.ok_or("no address was given")?.heading());
    draft.keeps_the_plan(true);
    let edited = command.refactoring.run(cx, &mut draft, &symbols);
    if edited.is_ok() && draft.is_idle() {
        return Ok(None);
    }
    let name = command.refactoring.name();
    let message = draft
        .message
        .take()
        .unwrap_or_else(|| format!("{name} {}", command.addresses.join(" ")));
    Ok(Some(Finding {
        codemod: name.to_owned(),
        rule: name.to_owned(),
        at: draft.at.clone(),
        message,
        outcome: edited.and_then(|()| draft.finish(cx)),
    }))
}

/// What an address names, with its declaration.
fn resolve<'a>(module: &Module<'a>, address: &str) -> Result<(Symbol<'a>, Node<'a>), String> {
    let written = Symbol::parse(address);
    if let Some(written) = written
        && let Some(found) = module
            .resolve(written)
            .zip(module.declaration(written))
            .or_else(|| module.expected_alias(written))
    {
        return Ok(found);
    }
    let hidden = written.and_then(|symbol| module.unreadable_mention(symbol.name));
    let hint = match hidden.and_then(|place| FileError::of(&place.file)) {
        Some(error) => format!("; {} does not parse: {}", error.at, error.message),
        None if address.contains('[') => "; leave out the instance key".to_owned(),
        None if address.starts_with("module.") && written.is_none() => {
            "; to reach into a module, name its folder with --chdir".to_owned()
        }
        None => suggest(
            address,
            module.declarations().map(|(symbol, _)| symbol.to_string()),
        ),
    };
    Err(format!(
        "{address} is not declared in {}{hint}",
        path::display(module.folder)
    ))
}
