//! Runs one refactoring that the user asked for by address.

use super::links;
use super::outcome::{FileError, Job, Outcome};
use super::passes::History;
use super::validation::{Extent, Trial};
use crate::analysis::Context;
use crate::change::{Draft, Finding, Refusal, suggest};
use crate::model::{Module, Project, Symbol, path};
use crate::syntax::Span;

pub struct Command<'c> {
    pub name: &'c str,
    /// The module that the addresses are relative to.
    pub folder: &'c str,
    pub addresses: &'c [String],
}

/// The error is a module or an address that does not exist. A refusal is the outcome's one finding.
pub fn refactor(
    job: &Job,
    command: &Command<'_>,
    step: impl for<'a> Fn(&Context<'a>, &mut Draft<'a>, &[Symbol<'a>]) -> Result<(), Refusal>,
) -> Result<Outcome, String> {
    let project = Project::new(&job.sources, &job.settings);
    let no_module = || {
        format!(
            "{} holds no Terraform files; name the module's folder with --chdir",
            path::display(command.folder)
        )
    };
    let module = project.module(command.folder).ok_or_else(no_module)?;
    let symbols = command
        .addresses
        .iter()
        .map(|address| resolve(module, address))
        .collect::<Result<Vec<_>, _>>()?;
    let first = *symbols.first().ok_or("no address was given")?;
    let block = module
        .declaration(first)
        .or_else(|| Some(module.expected_alias(first)?.1))
        .ok_or_else(no_module)?;
    let head = block.labels().last().or(block.name_node()).unwrap_or(block);
    let cx = Context::new(&project, module);
    let mut draft = Draft::new(
        &project,
        block.file().locate(Span::new(
            block.span().start.min(head.span().start),
            head.span().end,
        )),
    );
    let edited = step(&cx, &mut draft, &symbols);
    let mut history = History::new(&job.sources);
    if edited.is_ok() && draft.is_idle() {
        return Ok(history.outcome(Vec::new()));
    }
    let message = draft
        .message
        .take()
        .unwrap_or_else(|| format!("{} {}", command.name, command.addresses.join(" ")));
    let (codemod, at) = (command.name.to_owned(), draft.at.clone());
    let mut findings = [Finding {
        rule: codemod.clone(),
        codemod,
        at,
        message,
        outcome: edited.and_then(|()| draft.finish(&cx)),
    }];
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

fn resolve<'a>(module: &Module<'a>, address: &str) -> Result<Symbol<'a>, String> {
    let written = Symbol::parse(address);
    let find = |symbol| {
        module
            .resolve(symbol)
            .or_else(|| Some(module.expected_alias(symbol)?.0))
    };
    written.and_then(find).ok_or_else(|| {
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
        format!(
            "{address} is not declared in {}{hint}",
            path::display(module.folder)
        )
    })
}
