//! `--state`: reads each state, and finds the one root that they belong to.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::error::{Error, Result};
use super::options::Options;
use super::scope::Scope;
use crate::change::or_list;
use crate::engine::Job;
use crate::model::{Project, State, path};

pub(super) fn load(
    scope: &Scope,
    options: &Options,
    job: &Job,
) -> Result<Vec<(String, Arc<State>)>> {
    if options.states.is_empty() {
        return Ok(Vec::new());
    }
    let roots = roots(&Project::new(&job.sources, &job.settings), scope);
    let [root] = &roots[..] else {
        return Err(Error::new(match &roots[..] {
            [] => "--state needs PATH to hold one root module, and it holds none".to_owned(),
            _ => format!(
                "--state needs PATH to hold one root module; name the one that the state belongs to: {}",
                or_list(roots.iter().map(|root| path::display(root)))
            ),
        }));
    };
    let workspace = if let [only] = &options.workspaces[..] {
        Some(only.as_str())
    } else {
        None
    };
    let read = |file: &Path| {
        let (label, bytes) = if file == "-" {
            ("the state on standard input".to_owned(), piped()?)
        } else {
            let bytes =
                fs::read(scope.origin.base().join(file)).map_err(Error::io("read", file))?;
            (file.display().to_string(), bytes)
        };
        Ok((
            root.clone(),
            Arc::new(State::parse(&label, &bytes, workspace)?),
        ))
    };
    options.states.iter().map(|file| read(file)).collect()
}

/// A failed `state pull` prints nothing, and must not pass for a state that confirms nothing.
fn piped() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin()
        .read_to_end(&mut bytes)
        .map_err(Error::io("read", Path::new("standard input")))?;
    if bytes.trim_ascii().is_empty() {
        return Err(Error::new("--state - found nothing on standard input"));
    }
    Ok(bytes)
}

/// The root modules in a scope, or else those that call the modules in it.
pub(super) fn roots<'a>(project: &'a Project<'a>, scope: &Scope) -> Vec<String> {
    let holds = |path: &String, folder: &str| match project.sources.contains(path) {
        true => project.owner(path) == Some(folder),
        false => path == folder || scope.is_recursive && path::is_within(folder, path),
    };
    let folders = project
        .folders()
        .filter(|folder| scope.paths.iter().any(|path| holds(path, folder)));
    let mut modules: Vec<_> = folders
        .filter_map(|folder| project.module(folder))
        .collect();
    if modules.iter().all(|module| project.root(module).is_none()) {
        modules = modules
            .iter()
            .flat_map(|module| project.ancestry(module))
            .map(|(caller, _)| caller)
            .collect();
    }
    modules.retain(|module| project.root(module).is_some());
    let folders: BTreeSet<&str> = modules.iter().map(|module| module.folder).collect();
    folders.into_iter().map(str::to_owned).collect()
}
