//! Template files, which are found through the `templatefile` calls that name them.

use std::sync::Arc;

use super::context::Context;
use super::visits::{self, Visit};
use crate::change::Refusal;
use crate::eval::Value;
use crate::model::{Module, Role, path};
use crate::syntax::{Dialect, Kind, Node, SourceFile};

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
    code: Node<'a>,
) -> Vec<(&'a Arc<SourceFile>, Visit<'a>)> {
    let is_anchored = is_anchored(module, code, 0);
    // Any other path starts where Terraform runs, which only a deployment tells.
    let tells =
        |visit: &Visit<'a>| is_anchored || cx.evaluator.deployment(visit.instance).is_some();
    let is_constant = code
        .descendants()
        .all(|node| node.kind() != Kind::Variable || node.name() == "path");
    let found = visits::that_tell(cx, module, code, |visit, value| {
        tells(visit) && value.as_str().is_some()
    });
    let locate = |(visit, value): (Visit<'a>, Value)| {
        let root = cx
            .evaluator
            .deployment(visit.instance)
            .map_or(module.folder, |it| it.root);
        let path = cx
            .project
            .sources
            .storage()
            .resolve(&path::join(root, value.as_str()?)?)?;
        let file = cx
            .project
            .sources
            .file(&path)
            .filter(|it| matches!(it.dialect(), Dialect::Template))?;
        (tells(&visit) && (visit.is_certain || is_constant)).then_some((file, visit))
    };
    found.into_iter().filter_map(locate).collect()
}

fn is_anchored<'a>(module: &Module<'a>, code: Node<'a>, depth: usize) -> bool {
    let attributes = code
        .descendants()
        .filter(|node| node.kind() == Kind::Attribute);
    attributes.into_iter().any(|node| {
        let source = module.follow_locals(node);
        node.text() == "path.module"
            || source != node && depth < 8 && is_anchored(module, source, depth + 1)
    })
}

pub fn renderings<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    call: Node<'a>,
) -> Vec<Rendering<'a>> {
    let Some([path, variables]) = call.bare().call("templatefile") else {
        return Vec::new();
    };
    let found = named_by(cx, module, path).into_iter();
    found
        .map(|(file, visit)| Rendering {
            module,
            call: call.bare(),
            variables,
            file,
            visit,
        })
        .collect()
}

/// The files that a call renders, each once.
pub fn files<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    call: Node<'a>,
) -> Vec<&'a Arc<SourceFile>> {
    let mut files: Vec<_> = renderings(cx, module, call)
        .iter()
        .map(|it| it.file)
        .collect();
    files.sort_by_key(|file| file.path());
    files.dedup_by_key(|file| file.path());
    files
}

/// Every `templatefile` call in this module, and in the others whose text has the template's name.
pub fn calls_near<'a>(
    cx: &Context<'a>,
    template: &SourceFile,
) -> Result<Vec<(&'a Module<'a>, Node<'a>)>, Refusal> {
    let (sources, name) = (cx.project.sources, path::file_name(template.path()));
    let has_name = |file: &str| {
        sources
            .peek(file, |it| String::from_utf8_lossy(it).contains(name))
            .unwrap_or(false)
    };
    let configuration = sources
        .below("")
        .filter(|(_, role)| *role == Role::Configuration);
    let mut folders: Vec<&str> = configuration
        .filter(|(file, _)| has_name(file))
        .map(|(file, _)| path::folder(file))
        .collect();
    folders.push(cx.module.folder);
    folders.sort_unstable();
    folders.dedup();
    let mut calls = Vec::new();
    for module in folders
        .into_iter()
        .filter_map(|folder| cx.project.module(folder))
    {
        module
            .unreadable_mention(name)
            .map_or(Ok(()), |place| Err(Refusal::unreadable(place)))?;
        let nodes = module
            .files
            .iter()
            .flat_map(|file| file.root().descendants());
        calls.extend(
            nodes
                .filter(|node| node.call::<2>("templatefile").is_some())
                .map(|call| (module, call)),
        );
    }
    Ok(calls)
}
