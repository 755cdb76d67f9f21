//! Template files, which are found through the `templatefile` calls that name them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Proven;
use super::context::Context;
use super::visits::{self, Visit};
use crate::eval::{Marks, Value};
use crate::model::{Module, Role, free_variables, path, provider_of_function};
use crate::syntax::{Dialect, Kind, Location, Node, SourceFile};

/// A `templatefile` call, and one occasion on which it renders a file.
#[derive(Clone)]
pub struct Rendering<'a> {
    pub module: &'a Module<'a>,
    pub call: Node<'a>,
    pub variables: Node<'a>,
    pub file: &'a Arc<SourceFile>,
    pub visit: Visit<'a>,
}

/// The templates that a path names, each with an occasion on which it does.
pub fn named_by<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    path: Node<'a>,
) -> Proven<Vec<(&'a Arc<SourceFile>, Visit<'a>)>> {
    let is_constant = free_variables(path).all(|variable| variable.name() == "path");
    let is_located = |visit: &Visit<'a>, value: &Value| {
        value.as_str().is_some() && visit.working_directory(cx).is_some()
    };
    let mut marks = Marks::default();
    let mut found = Vec::new();
    for (visit, value) in visits::values(cx, module, path, is_located).add_to(&mut marks) {
        if (visit.is_certain || is_constant)
            && let Some(file) = template_at(cx, &visit, &value)
        {
            found.push((file, visit));
        }
    }
    Proven::new(found, marks)
}

/// A path starts in the directory that Terraform runs in.
fn template_at<'a>(
    cx: &Context<'a>,
    visit: &Visit<'a>,
    path: &Value,
) -> Option<&'a Arc<SourceFile>> {
    let sources = cx.project.sources;
    let written = path::join(visit.working_directory(cx)?, path.as_str()?)?;
    let file = sources.file(&sources.storage().resolve(&written)?)?;
    matches!(file.dialect(), Dialect::Template).then_some(file)
}

/// The occasions on which a `templatefile` call renders a file of the workspace.
pub fn renderings<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    call: Node<'a>,
) -> Proven<Vec<Rendering<'a>>> {
    let call = call.unwrapped();
    let Some([path, variables]) = call.call("templatefile") else {
        return Proven::certain(Vec::new());
    };
    let mut marks = Marks::default();
    let mut found = Vec::new();
    for (file, visit) in named_by(cx, module, path).add_to(&mut marks) {
        found.push(Rendering {
            module,
            call,
            variables,
            file,
            visit,
        });
    }
    Proven::new(found, marks)
}

/// The providers whose functions a call runs, itself or in its template. A path that cannot be told may name
/// any template of the module.
pub fn providers_called<'a>(cx: &Context<'a>, call: Node<'a>) -> Vec<&'a str> {
    if call.kind() != Kind::Call {
        return Vec::new();
    }
    let mut calls = vec![call];
    if call.name() == "templatefile" {
        let rendered = renderings(cx, cx.module, call).add_to(&mut Marks::default());
        let is_told = !rendered.is_empty();
        let mut files: Vec<&'a Arc<SourceFile>> =
            rendered.iter().map(|rendering| rendering.file).collect();
        if !is_told {
            let sources = cx.project.sources;
            let has_call = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains("provider::");
            let near = sources.below(cx.module.folder).filter(|(file, role)| {
                *role == Role::Other && sources.peek(file, has_call).unwrap_or(false)
            });
            files.extend(near.filter_map(|(file, _)| sources.file(file)));
        }
        calls.extend(
            files
                .into_iter()
                .flat_map(|file| file.root().descendants())
                .filter(|code| code.kind() == Kind::Call),
        );
    }
    calls
        .iter()
        .filter_map(|call| provider_of_function(call.name()))
        .collect()
}

/// The files that a call renders and that do not parse, each once. Such a file is broken whoever renders it.
pub fn broken_files<'a>(cx: &Context<'a>, call: Node<'a>) -> Vec<&'a Arc<SourceFile>> {
    let mut files = BTreeMap::new();
    for rendering in renderings(cx, cx.module, call).add_to(&mut Marks::default()) {
        if rendering.file.error().is_some() {
            files.insert(rendering.file.path(), rendering.file);
        }
    }
    files.into_values().collect()
}

/// Every `templatefile` call in this module, and in the others whose text has the template's name.
/// The error is where a file that cannot be read has that name.
pub fn calls_near<'a>(
    cx: &Context<'a>,
    template: &SourceFile,
) -> Result<Vec<(&'a Module<'a>, Node<'a>)>, Location> {
    let sources = cx.project.sources;
    let name = path::file_name(template.path());
    let has_name = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(name);
    let mut folders = BTreeSet::from([cx.module.folder]);
    for (file, role) in sources.below("") {
        if role == Role::Configuration && sources.peek(file, has_name).unwrap_or(false) {
            folders.insert(path::folder(file));
        }
    }
    let mut calls = Vec::new();
    for module in folders
        .into_iter()
        .filter_map(|folder| cx.project.module(folder))
    {
        if let Some(place) = module.unreadable_mention(name) {
            return Err(place);
        }
        for node in module
            .files
            .iter()
            .flat_map(|file| file.root().descendants())
        {
            if node.call::<2>("templatefile").is_some() {
                calls.push((module, node));
            }
        }
    }
    Ok(calls)
}

/// A call that takes a template's bytes as they are, so that editing the template changes its value.
pub fn raw_reader<'a>(cx: &Context<'a>, template: &SourceFile) -> Option<Node<'a>> {
    let name = path::file_name(template.path());
    let mut nodes = cx
        .module
        .files
        .iter()
        .flat_map(|file| file.root().descendants());
    nodes.find(|node| {
        node.kind() == Kind::Call
            && matches!(node.name(), "file" | "filebase64")
            && node.text().contains(name)
    })
}
