//! The callers that a module may have beside those whose calls can be followed.

use std::fmt;

use super::source_address::Folders;
use super::spelling::UNKNOWN;
use super::{Assumption, Module, Project, Role, Symbol, path};
use crate::syntax::{Kind, Location, Node, Span};

/// Callers in these folders show how a module is used, and are not its real users.
const SHOWCASES: [&str; 4] = ["examples", "test", "tests", "wrappers"];

/// The blocks of Terraform, Stacks and Terragrunt whose `source` is a module.
const CALLS: [&str; 5] = ["module", "component", "terraform", "unit", "stack"];

/// Why a module may have a caller whose values are not known. It displays as a description of the module.
#[derive(Clone, Debug)]
pub enum UnseenCaller {
    Published,
    /// A source that may name it, in a call that cannot be followed.
    Source(Location),
    /// A file or a folder whose content is not known.
    Unreadable(String),
}

pub(super) struct PossibleCall<'a> {
    callees: Folders,
    caller: UnseenCaller,
    /// The folder of the module that makes the call, if one does.
    from: Option<&'a str>,
}

impl<'a> Project<'a> {
    /// `None` if the workspace shows every call of a module.
    pub fn unseen_caller(&'a self, module: &Module<'a>) -> Option<&'a UnseenCaller> {
        let find = || {
            if self.is_published(module) {
                return Some(UnseenCaller::Published);
            }
            let calls = self
                .possible_calls
                .get_or_init(|| self.find_possible_calls());
            let call = calls.iter().find(|call| self.may_reach(call, module));
            call.map(|call| call.caller.clone())
                .or_else(|| self.contested_call(module))
        };
        self.entry(module).unseen_caller.get_or_init(find).as_ref()
    }

    /// The same, less a possible caller that the user has ruled out.
    pub fn has_unseen_caller(&'a self, module: &Module<'a>) -> bool {
        match self.unseen_caller(module) {
            Some(UnseenCaller::Published) => true,
            Some(_) => !self.settings.assumptions.contains(&Assumption::Callers),
            None => false,
        }
    }

    fn may_reach(&'a self, call: &PossibleCall<'a>, module: &Module<'a>) -> bool {
        if !call.callees.hold(module.folder) || call.from == Some(module.folder) {
            return false;
        }
        if !call.callees.is_vague() {
            return true;
        }
        // What cannot be read in a module's own folder may also be its var files or its tests.
        if let UnseenCaller::Unreadable(path) = &call.caller
            && !self.sources.contains(path)
            && self.owner(path) == Some(module.folder)
        {
            return true;
        }
        !self.is_plainly_a_root(module) && !self.is_above(module, call.from)
    }

    /// Whether a module leads to another by its calls, and so cannot be called from there.
    fn is_above(&'a self, module: &Module<'a>, other: Option<&str>) -> bool {
        let Some(other) = other.and_then(|folder| self.module(folder)) else {
            return false;
        };
        self.ancestry(other)
            .iter()
            .any(|(caller, _)| caller.folder == module.folder)
    }

    /// A call whose `.tofu` form names this module, while its `.tf` form names another.
    fn contested_call(&'a self, module: &Module<'a>) -> Option<UnseenCaller> {
        self.callers(module)
            .contested
            .clone()
            .map(UnseenCaller::Source)
    }

    fn find_possible_calls(&'a self) -> Vec<PossibleCall<'a>> {
        let mut search = Search {
            project: self,
            found: Vec::new(),
        };
        for (folder, file) in self.module_files() {
            search.in_module_file(folder, file);
        }
        search.in_units();
        for (file, role) in self.sources.below("") {
            if role == Role::Other && may_hold_calls(file) {
                search.in_other_file(file);
            }
        }
        for folder in &self.settings.unreadable_folders {
            search.add_unreadable(folder, None);
        }
        search.found
    }

    /// Whether a module is meant for callers outside the workspace.
    fn is_published(&'a self, module: &Module<'a>) -> bool {
        for folder in path::upwards(module.folder) {
            if is_showcase_of(module.folder, folder) {
                continue;
            }
            if self
                .settings
                .published
                .iter()
                .any(|published| published == folder)
            {
                return true;
            }
            if self
                .module(folder)
                .is_some_and(|outer| self.has_only_showcases(outer))
                && (folder == module.folder || !self.is_deployed(module))
            {
                return true;
            }
        }
        false
    }

    fn has_only_showcases(&'a self, module: &Module<'a>) -> bool {
        let calls = &self.callers(module).calls;
        !calls.is_empty()
            && calls
                .iter()
                .all(|call| is_showcase_of(call.caller.folder, module.folder))
            && !self.is_deployed(module)
    }
}

struct Search<'a> {
    project: &'a Project<'a>,
    found: Vec<PossibleCall<'a>>,
}

impl<'a> Search<'a> {
    /// The file is parsed only if its text has a source that is computed, or that may lead here.
    fn in_module_file(&mut self, folder: &'a str, path: &'a str) {
        let project = self.project;
        let Some(written) = project.sources.written_sources(path) else {
            if project.sources.role(path) == Role::Configuration {
                self.add_unreadable(path, Some(folder));
            }
            return;
        };
        let may_lead_here = |source: &&String| {
            Folders::named_by(source, folder, &project.settings.repository).is_some()
        };
        let sources: Vec<&String> = written.others.iter().filter(may_lead_here).collect();
        if sources.is_empty() {
            return;
        }
        let (Some(module), Some(file)) = (project.module(folder), project.sources.file(path))
        else {
            return;
        };
        if let Some(error) = file.error() {
            for source in sources
                .into_iter()
                .filter(|_| file.mention("module").is_some())
            {
                self.add(
                    source,
                    folder,
                    file.locate(Span::at(error.span.start)),
                    Some(folder),
                );
            }
        }
        for call in file.root().blocks("module").filter_map(Symbol::declared_by) {
            if project.callee(module, call).is_none()
                && let Some(source) = module.argument(call, "source")
            {
                for spelling in module.spellings(source) {
                    self.add(&spelling, folder, source.location(), Some(folder));
                }
            }
        }
    }

    fn in_units(&mut self) {
        for unit in self.project.all_units() {
            if unit.root.is_some() || self.is_included(unit.own_file().path()) {
                continue;
            }
            for source in &unit.sources {
                self.add(source, unit.folder, unit.place_of_source(), None);
            }
        }
    }

    fn is_included(&self, path: &str) -> bool {
        self.project
            .all_units()
            .iter()
            .any(|unit| unit.includes(path))
    }

    /// A Stacks component, a Terragrunt stack, or whatever else names a module in the same way.
    fn in_other_file(&mut self, path: &'a str) {
        let sources = self.project.sources;
        let is_of_a_stack = [".tfcomponent.", ".tfstack.", ".stack."]
            .iter()
            .any(|part| path.contains(part));
        let Some(written) = sources.written_sources(path) else {
            if is_of_a_stack {
                self.add_unreadable(path, None);
            }
            return;
        };
        if written.local.is_empty() && written.others.is_empty() || self.is_included(path) {
            return;
        }
        let Some(file) = sources.hcl_file(path) else {
            return;
        };
        let folder = path::folder(path);
        if file.error().is_some() || file.is_json() {
            for source in written.local.iter().chain(&written.others) {
                if is_of_a_stack || !source.contains(UNKNOWN) {
                    self.add(source, folder, file.locate(Span::at(0)), None);
                }
            }
            return;
        }
        let is_call = |node: &Node<'a>| node.kind() == Kind::Block && CALLS.contains(&node.name());
        for source in file
            .root()
            .descendants()
            .filter(is_call)
            .filter_map(|call| call.get("source"))
        {
            for spelling in super::terragrunt::spellings_in(sources, source) {
                if is_of_a_stack || spelling != UNKNOWN.to_string() {
                    self.add(&spelling, folder, source.location(), None);
                }
            }
        }
    }

    fn add(&mut self, source: &str, base: &str, at: Location, from: Option<&'a str>) {
        if let Some(callees) = Folders::named_by(source, base, &self.project.settings.repository) {
            self.found.push(PossibleCall {
                callees,
                caller: UnseenCaller::Source(at),
                from,
            });
        }
    }

    fn add_unreadable(&mut self, path: &str, from: Option<&'a str>) {
        self.found.push(PossibleCall {
            callees: Folders::Like {
                start: String::new(),
                end: String::new(),
            },
            caller: UnseenCaller::Unreadable(path.to_owned()),
            from,
        });
    }
}

fn may_hold_calls(path: &str) -> bool {
    let name = path::file_name(path);
    !name.starts_with('.')
        && [
            ".hcl",
            ".hcl.json",
            ".tm",
            ".tfcomponent.json",
            ".tfstack.json",
        ]
        .iter()
        .any(|ending| name.ends_with(ending))
}

fn is_showcase_of(folder: &str, module: &str) -> bool {
    path::relative(module, folder)
        .split('/')
        .any(|part| SHOWCASES.contains(&part))
}

impl fmt::Display for UnseenCaller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Published => {
                f.write_str("a published module, whose other callers cannot be seen")
            }
            Self::Source(at) => write!(
                f,
                "a module that {at} may also call, in a way that cannot be followed"
            ),
            Self::Unreadable(path) => write!(
                f,
                "a module that may also be called from {}, which cannot be read",
                path::display(path)
            ),
        }
    }
}
