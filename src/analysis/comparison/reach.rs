//! The roots that a change can reach.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Listing, Revisions, affected, unit_code};
use crate::analysis::waits;
use crate::model::{Project, Role, VariableFlag, path};

/// A step up in a path, with the directories that follow it.
static UPWARDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?:\.\.\\?/)+((?:[\w.-]+\\?/)*)([\w.-]+\x22)?|[/\x22']\.\.[\x22'$]|(?m:[:-] \.\.\s*$)|dirname\(|abspath\((?:path\.(?:root|module)|\x22\./?\x22)\)[^}]|path\.cwd[^}]|(?:replace|trimsuffix|split|regex)\(.*(?:path\.(?:module|root|cwd)|abspath\()").ok()
});

/// A call in a template that reads a file.
static TEMPLATE_READ: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)[$%]\{[^}]*file[a-z0-9]*\(").ok());

/// The kinds of file that give no path to code that reads them.
const BINARY: [&str; 6] = [".gz", ".jar", ".jpg", ".pdf", ".png", ".zip"];

/// The kinds that give one only as templates.
const PROGRAMS_AND_PAGES: [&str; 4] = [".js", ".md", ".py", ".svg"];

pub(super) struct Reach {
    /// The directories of all the roots that may be reached, in either revision.
    pub roots: BTreeSet<String>,
    /// Those that run a module whose code changed.
    pub by_code: BTreeSet<String>,
    /// Those that run a module whose waits may have changed.
    pub rewired: BTreeSet<String>,
}

impl Reach {
    pub fn of(revisions: Revisions<'_, '_, '_>, listing: Listing) -> Self {
        let Revisions {
            old, new, changed, ..
        } = revisions;
        let mut edited = BTreeSet::new();
        let mut others = Vec::new();
        for file in changed {
            match new.sources.role(file) {
                Role::Configuration => _ = edited.insert(path::folder(file).to_owned()),
                Role::VarFile | Role::Terragrunt | Role::Script | Role::Other => {
                    others.push(file.as_str())
                }
                Role::Test | Role::State => {}
            }
        }
        if listing == Listing::Affected {
            edited.retain(|folder| {
                !old.module(folder)
                    .zip(new.module(folder))
                    .is_some_and(|(old, new)| affected::has_same_code(old, new))
            });
        }
        let by_code = &with_callers(old, &edited) | &with_callers(new, &edited);
        let possible = possible_callers(new, &by_code);
        let mut readers = &possible_readers(old, &others) | &possible_readers(new, &others);
        readers.extend(
            changed
                .iter()
                .flat_map(|file| new.readers_of_code(file))
                .map(str::to_owned),
        );
        if !edited.is_empty() {
            let units = new
                .all_units()
                .iter()
                .filter(|unit| changed.iter().any(|file| unit_code::is_copied(unit, file)));
            readers.extend(units.filter_map(|unit| unit.root.clone()));
        }
        readers.extend(possible);
        let roots = &(&with_callers(old, &readers) | &with_callers(new, &readers)) | &by_code;
        edited.retain(|folder| {
            !old.module(folder)
                .zip(new.module(folder))
                .is_some_and(|(old, new)| waits::are_unchanged(old, new))
        });
        Self {
            roots,
            by_code,
            rewired: &with_callers(old, &edited) | &with_callers(new, &edited),
        }
    }
}

/// Some modules, and those that call them at any height.
pub(super) fn with_callers<'a>(
    project: &'a Project<'a>,
    folders: &BTreeSet<String>,
) -> BTreeSet<String> {
    project.load_callers(folders.iter().map(String::as_str));
    let mut found = folders.clone();
    for module in folders.iter().filter_map(|folder| project.module(folder)) {
        found.extend(
            project
                .ancestry(module)
                .iter()
                .map(|(caller, _)| caller.folder.to_owned()),
        );
    }
    found
}

/// The modules that may call one of some, at any height, by a source that is computed.
fn possible_callers<'a>(project: &'a Project<'a>, folders: &BTreeSet<String>) -> BTreeSet<String> {
    let (mut found, mut pending) = (BTreeSet::new(), folders.clone());
    while let Some(folder) = pending.pop_first() {
        for caller in project
            .module(&folder)
            .map(|module| project.possible_callers_of(module))
            .unwrap_or_default()
        {
            if found.insert(caller.to_owned()) {
                pending.extend(with_callers(project, &BTreeSet::from([caller.to_owned()])));
            }
        }
    }
    found
}

/// The modules that may take values from some files which are not configuration.
fn possible_readers<'a>(project: &'a Project<'a>, files: &[&str]) -> BTreeSet<String> {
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
