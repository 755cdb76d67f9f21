//! Finds the calls that cannot be followed, each with the directories that it may name.

use std::sync::{Arc, OnceLock};

use super::source_address::{Folders, is_local};
use super::spelling::UNKNOWN;
use super::terragrunt::Generated;
use super::written_sources::WrittenSources;
use super::{Module, Project, Role, Symbol, Unit, UnseenCaller, path};
use crate::syntax::{Kind, Location, Node, SourceFile, Span};

/// The blocks of Terraform, Stacks and Terragrunt whose `source` is a module.
const CALLS: [&str; 5] = ["module", "component", "terraform", "unit", "stack"];

pub(super) struct PossibleCall<'a> {
    pub callees: Folders,
    pub caller: UnseenCaller,
    /// The folder of the module that makes the call, if one does.
    pub from: Option<&'a str>,
}

/// What the workspace has of calls that cannot be followed.
pub(super) struct PossibleCalls<'a> {
    leads: Vec<Lead<'a>>,
    found: Vec<PossibleCall<'a>>,
}

/// A file whose text has a source that may name some folders. It is parsed once one of those is asked about.
struct Lead<'a> {
    folder: &'a str,
    path: &'a str,
    named: Vec<Folders>,
    calls: OnceLock<Vec<PossibleCall<'a>>>,
}

impl<'a> Project<'a> {
    pub(super) fn possible_calls_of<'m>(
        &'a self,
        module: &'m Module<'a>,
    ) -> impl Iterator<Item = &'a PossibleCall<'a>> + use<'a, 'm> {
        let all = self
            .possible_calls
            .get_or_init(|| self.find_possible_calls());
        let leads = all
            .leads
            .iter()
            .filter(|lead| lead.named.iter().any(|named| named.hold(module.folder)));
        let followed = leads.flat_map(|lead| {
            lead.calls.get_or_init(|| {
                let mut search = Search::new(self);
                search.follow(lead);
                search.found
            })
        });
        followed
            .chain(&all.found)
            .filter(|call| self.may_reach(call, module))
    }

    fn find_possible_calls(&'a self) -> PossibleCalls<'a> {
        let mut search = Search::new(self);
        let leads = self
            .module_files()
            .filter_map(|(folder, file)| search.lead_in(folder, file))
            .collect();
        search.in_units();
        for (file, role) in self.sources.below("") {
            if role == Role::Other && may_hold_calls(file) {
                search.in_other_file(file);
            }
        }
        for folder in &self.sources.unlisted {
            search.add_unreadable(folder, None);
        }
        PossibleCalls {
            leads,
            found: search.found,
        }
    }
}

struct Search<'a> {
    project: &'a Project<'a>,
    found: Vec<PossibleCall<'a>>,
}

impl<'a> Search<'a> {
    fn new(project: &'a Project<'a>) -> Self {
        Self {
            project,
            found: Vec::new(),
        }
    }

    /// Looks in a file's text for a source that is computed, or that may lead here.
    fn lead_in(&mut self, folder: &'a str, path: &'a str) -> Option<Lead<'a>> {
        let project = self.project;
        let Some(written) = project.sources.written_sources(path) else {
            if project.sources.role(path) == Role::Configuration {
                self.add_unreadable(path, Some(folder));
            }
            return None;
        };
        let named: Vec<Folders> = written
            .unfollowed(folder)
            .filter_map(|source| self.named_by(source, folder))
            .collect();
        (written.may_have_calls && !named.is_empty()).then(|| Lead {
            folder,
            path,
            named,
            calls: OnceLock::new(),
        })
    }

    fn named_by(&self, source: &str, base: &str) -> Option<Folders> {
        Folders::named_by(source, base, &self.project.settings.repository)
    }

    fn follow(&mut self, &Lead { folder, path, .. }: &Lead<'a>) {
        let project = self.project;
        let Some((file, written)) = project
            .sources
            .file(path)
            .zip(project.sources.written_sources(path))
        else {
            return;
        };
        if let Some(error) = file.error()
            && file.mention("module").is_some()
        {
            for source in written.unfollowed(folder) {
                self.add(
                    source,
                    folder,
                    file.locate(Span::at(error.span.start)),
                    Some(folder),
                );
            }
        }
        for call in file.root().blocks("module").filter_map(Symbol::declared_by) {
            if let Some(module) = project.module(folder)
                && project.callee(module, call).is_none()
                && let Some(source) = module.argument(call, "source")
            {
                for spelling in project.possible_sources(module, source) {
                    self.add(&spelling, folder, source.location(), Some(folder));
                }
            }
        }
    }

    fn in_units(&mut self) {
        let project = self.project;
        for unit in project.all_units() {
            let own = unit.own_file();
            self.in_code_of(unit);
            // Through a link, the unit has other parent folders.
            let is_linked = path::upwards(unit.folder)
                .any(|outer| !project.sources.storage().aliases(outer).is_empty());
            if is_linked {
                self.add_unit(unit, own.locate(Span::at(0)));
            }
            let is_scaffold =
                own.error().is_some() && own.path().split('/').any(|part| part.starts_with('.'));
            if unit.root.is_none() && !is_scaffold && !self.is_included(own.path()) {
                for source in &unit.sources {
                    self.add(source, unit.folder, unit.place_of_source(), None);
                }
            }
        }
    }

    /// The calls in what a unit generates or copies, whose paths start in its module.
    fn in_code_of(&mut self, unit: &Unit<'a>) {
        let base = unit.root.as_deref().unwrap_or(unit.folder);
        for generated in unit
            .generated
            .iter()
            .filter(|own| own.may_be(Role::Configuration))
        {
            for file in generated.code().unwrap_or_default() {
                self.add_calls_in(&file, base, &generated.at);
            }
        }
        if base != unit.folder {
            let sources = self.project.sources;
            for file in sources
                .configuration_in(unit.folder)
                .filter_map(|path| sources.file(path))
            {
                self.add_calls_in(file, base, &file.locate(Span::at(0)));
            }
        }
    }

    fn add_calls_in(&mut self, file: &Arc<SourceFile>, base: &str, at: &Location) {
        for source in file
            .root()
            .blocks("module")
            .filter_map(|call| call.get("source"))
        {
            let written = source.string().unwrap_or(Generated::PLACEHOLDER.into());
            self.add(
                &written.replace(Generated::PLACEHOLDER, &UNKNOWN.to_string()),
                base,
                at.clone(),
                None,
            );
        }
    }

    /// The unit may also run in another place or with another file, and so with other values.
    fn add_unit(&mut self, unit: &Unit<'a>, at: Location) {
        if let Some(root) = &unit.root {
            self.found.push(PossibleCall {
                callees: Folders::Exactly(root.clone()),
                caller: UnseenCaller::Source(at),
                from: None,
            });
        }
    }

    fn is_included(&self, path: &str) -> bool {
        self.project
            .all_units()
            .iter()
            .any(|unit| unit.includes(path))
    }

    /// A Stacks component, a Terragrunt stack, a template, or whatever else names a module in the same way.
    fn in_other_file(&mut self, path: &'a str) {
        let (sources, folder) = (self.project.sources, path::folder(path));
        let is_of_a_stack = [".tfcomponent.", ".tfstack.", ".stack."]
            .iter()
            .any(|part| path.contains(part));
        let Some(written) = sources.written_sources(path) else {
            if is_of_a_stack {
                self.add_unreadable(path, None);
            }
            return;
        };
        let unit = self.project.unit_in(folder);
        if written.local.is_empty() && written.others.is_empty() && unit.is_none()
            || self.is_included(path)
        {
            return;
        }
        let Some(file) = sources.hcl_file(path) else {
            return;
        };
        // `--config` runs another file in the place of `terragrunt.hcl`.
        if let Some(unit) = unit
            && file.root().get("inputs").is_some()
            && !unit
                .files()
                .any(|own| own.text().contains(path::file_name(path)))
        {
            self.add_unit(unit, file.locate(Span::at(0)));
        }
        for (source, at) in self.sources_in(file, written) {
            if !is_of_a_stack && source == UNKNOWN.to_string() {
                continue;
            }
            // Generated code may be written to any folder.
            if is_template(path) && is_local(&source) {
                self.add(&format!("{UNKNOWN}/{source}"), folder, at, None);
                continue;
            }
            let named = Folders::named_by(&source, folder, &self.project.settings.repository);
            for unit in self
                .project
                .all_units()
                .iter()
                .filter(|unit| named.as_ref().is_some_and(|named| named.hold(unit.folder)))
            {
                self.add_unit(unit, at.clone());
            }
            self.add(&source, folder, at, None);
        }
    }

    fn sources_in(
        &self,
        file: &'a Arc<SourceFile>,
        written: &WrittenSources,
    ) -> Vec<(String, Location)> {
        if file.error().is_some() || file.is_json() {
            let sources = written.local.iter().chain(&written.others);
            return sources
                .map(|source| (source.clone(), file.locate(Span::at(0))))
                .collect();
        }
        let is_call = |node: &Node<'a>| node.kind() == Kind::Block && CALLS.contains(&node.name());
        let mut found = Vec::new();
        for source in file
            .root()
            .descendants()
            .filter(is_call)
            .filter_map(|call| call.get("source"))
        {
            let spellings = super::terragrunt::spellings_in(self.project.sources, source);
            found.extend(
                spellings
                    .into_iter()
                    .map(|spelling| (spelling, source.location())),
            );
        }
        found
    }

    fn add(&mut self, source: &str, base: &str, at: Location, from: Option<&'a str>) {
        if let Some(callees) = self.named_by(source, base) {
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
    let endings = [".hcl", ".hcl.json", ".tfcomponent.json", ".tfstack.json"];
    !name.starts_with('.')
        && (is_template(name) || endings.iter().any(|ending| name.ends_with(ending)))
}

/// Whether a file is one from which Terramate or a template engine writes configuration.
fn is_template(path: &str) -> bool {
    let endings = [
        ".tm",
        ".tm.hcl",
        ".tf.j2",
        ".tf.jinja",
        ".tf.jinja2",
        ".tf.tpl",
        ".tf.tmpl",
        ".tf.tftpl",
        ".tf.erb",
    ];
    endings.iter().any(|ending| path.ends_with(ending))
}
