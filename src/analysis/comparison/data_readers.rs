//! The modules that may read a file which is not configuration.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::analysis::{Context, feeds};
use crate::model::{Project, Role, VariableFlag, path};
use crate::syntax::{Kind, Node};

/// A step up in a path, with the directories that follow it.
static UPWARDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?:\.\.\\?/)+((?:[\w.-]+\\?/)*)([\w.-]+\x22)?|[/\x22']\.\.[\x22'$]|(?m:[:-] \.\.\s*$)|dirname\(|abspath\((?:path\.(?:root|module)|\x22\./?\x22)\)[^}]|path\.cwd[^}]|(?:replace|trimsuffix|split|regex)\(.*(?:path\.(?:module|root|cwd)|abspath\()").ok()
});

/// A step up in a path, with the start of its line if that is a `source` or a comment.
static STEP_UP: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?m-u)(^[ \t]*(?:source[ \t]*=|#).*)?\.\.\\?/").ok());

/// The functions that may turn one path into another.
const REWRITING: [&str; 11] = [
    "lower",
    "regex",
    "regexall",
    "replace",
    "split",
    "substr",
    "title",
    "trim",
    "trimprefix",
    "trimsuffix",
    "upper",
];

/// A call in a template that reads a file.
static TEMPLATE_READ: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)[$%]\{[^}]*file[a-z0-9]*\(").ok());

/// The kinds of file that give no path to code that reads them.
const BINARY: [&str; 6] = [".gz", ".jar", ".jpg", ".pdf", ".png", ".zip"];

/// The kinds that give one only as templates.
const PROGRAMS_AND_PAGES: [&str; 4] = [".js", ".md", ".py", ".svg"];

/// The modules that may take values from some files which are not configuration.
pub(super) fn possible_readers<'a>(project: &'a Project<'a>, files: &[&str]) -> BTreeSet<String> {
    if files.is_empty() {
        return BTreeSet::new();
    }
    let mut readers: BTreeSet<&str> = BTreeSet::new();
    let settings = project.settings;
    for &file in files {
        let links = path::upwards(file).flat_map(|outer| project.sources.storage().aliases(outer));
        for way in links.chain([file.to_owned()]) {
            readers.extend(
                path::upwards(path::folder(&way)).filter_map(|folder| project.owner(folder)),
            );
        }
        for declared in &settings.deployments {
            if declared.var_files.iter().any(|own| own == file) {
                readers.insert(&declared.root);
            }
        }
        if settings
            .variables
            .iter()
            .any(|flag| matches!(flag, VariableFlag::File(own) if own == file))
        {
            return project.folders().map(str::to_owned).collect();
        }
        for unit in project.all_units() {
            if let Some(root) = &unit.root
                && (path::is_within(file, unit.folder)
                    || unit
                        .files()
                        .chain(unit.var_files())
                        .any(|own| own.path() == file)
                    || unit.may_read(file))
            {
                readers.insert(root);
            }
        }
    }
    let mut seen = BTreeSet::new();
    let mut data: Vec<&str> = files
        .iter()
        .copied()
        .filter(|file| {
            project.sources.role(file) == Role::Other || project.is_named_by_values(file)
        })
        .collect();
    if !data.is_empty() {
        readers.extend(path_rewriters(project, &data));
    }
    // A file that leads to one of them is as good as changed.
    while !data.is_empty() {
        let mut leading = Vec::new();
        for (path, role) in project.sources.below("") {
            let is_of_kind = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
            let is_data = role == Role::Other && !is_of_kind(&BINARY);
            let gives_paths = |text: &[u8]| {
                !is_of_kind(&PROGRAMS_AND_PAGES)
                    || TEMPLATE_READ
                        .as_ref()
                        .is_none_or(|read| read.is_match(text))
            };
            if (is_data || matches!(role, Role::Configuration | Role::VarFile))
                && project
                    .sources
                    .peek(path, |text| gives_paths(text) && leads_up_to(text, &data))
                    .unwrap_or(true)
            {
                readers.extend(project.owner(path));
                if is_data && seen.insert(path) {
                    leading.push(path);
                }
            }
        }
        data = leading;
    }
    readers.into_iter().map(str::to_owned).collect()
}

/// The modules with a path that leaves their directory, has a name in common with one of some files, and is rewritten.
fn path_rewriters<'a>(project: &'a Project<'a>, files: &[&str]) -> BTreeSet<&'a str> {
    let goes_up = |text: &[u8]| {
        STEP_UP
            .as_ref()
            .is_none_or(|step| step.captures_iter(text).any(|found| found.get(1).is_none()))
    };
    let names = BTreeSet::from_iter(files.iter().flat_map(|file| names_in(file)));
    let mut folders = BTreeSet::new();
    for (path, role) in project.sources.below("") {
        if matches!(role, Role::Configuration | Role::VarFile)
            && project.sources.peek(path, goes_up).unwrap_or(true)
            && let Some(module) = project
                .owner(path)
                .and_then(|folder| project.module(folder))
        {
            let starts = match project.sources.file(path) {
                Some(file) if role == Role::Configuration => upward_paths(file.root(), &names),
                _ => Vec::from_iter(module.blocks("variable")),
            };
            let fed = feeds::code_fed_by(&Context::new(project, module), starts);
            let mut around = fed.into_iter().flat_map(Node::ancestors);
            if around.any(|code| code.kind() == Kind::Call && REWRITING.contains(&code.name())) {
                folders.insert(module.folder);
            }
        }
    }
    folders
}

/// Leaves out those that go straight to a function which reads the file.
fn upward_paths<'a>(file: Node<'a>, names: &BTreeSet<&str>) -> Vec<Node<'a>> {
    let is_upward = |code: &Node<'_>| {
        let call = code.enclosing(Kind::Call);
        matches!(code.kind(), Kind::String | Kind::Text)
            && code.text().contains("../")
            && code.top_item_name() != "source"
            && code.enclosing(Kind::Argument).is_some_and(|argument| {
                names_in(argument.value().text()).any(|name| names.contains(name))
            })
            && call.is_none_or(|call| !call.name().contains("file"))
    };
    file.descendants().filter(is_upward).collect()
}

fn names_in(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '.', '"']).filter(|name| !name.is_empty())
}

/// Whether some code has a path that leaves its directory, and may lead to one of some files.
fn leads_up_to(code: &[u8], files: &[&str]) -> bool {
    for found in UPWARDS
        .iter()
        .flat_map(|pattern| pattern.captures_iter(code))
    {
        let part = |group| {
            found
                .get(group)
                .map(|part| String::from_utf8_lossy(part.as_bytes()))
                .unwrap_or_default()
        };
        // The last name may be only the start of one, or another step up.
        let written = path::clean(&format!(
            "{}{}",
            // JSON may escape a slash.
            part(1).replace('\\', ""),
            part(2).trim_end_matches(['"', '.'])
        ));
        let named = format!(
            "/{}",
            written.trim_start_matches("../").trim_end_matches('.')
        );
        if files
            .iter()
            .any(|file| format!("/{file}/").contains(&named))
        {
            return true;
        }
    }
    false
}
