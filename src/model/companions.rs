//! Code that runs with a module, or names its blocks, and that no fix can follow or edit.

use std::sync::Arc;

use super::role::{is_for_backend, is_of_unknown_kind};
use super::terragrunt::{CommandLine, Generated};
use super::{Project, Role, Symbol, Unit, free_variables, path, reference};
use crate::syntax::{Kind, Location, Node, SourceFile, Span};

/// The top-level blocks that are understood.
const KNOWN_BLOCKS: [&str; 16] = [
    "action",
    "atlas",
    "check",
    "data",
    "ephemeral",
    "import",
    "language",
    "locals",
    "module",
    "moved",
    "output",
    "provider",
    "removed",
    "resource",
    "terraform",
    "variable",
];

pub(super) enum Companion {
    /// Configuration that Terragrunt copies or writes beside the module's. Generated code has the place of its block.
    Code {
        file: Arc<SourceFile>,
        at: Option<Location>,
    },
    /// A file or a block in which any word may be a name.
    Words(Location),
    Command(CommandLine),
    /// Code whose text cannot be told.
    Unknown(Location),
}

impl Companion {
    /// Where it may use or declare a name.
    pub fn mention(&self, name: &str) -> Option<Location> {
        match self {
            Self::Code { file, at } => {
                let span = declaration(file, name).or_else(|| first_use(file, name))?;
                Some(at.clone().unwrap_or(file.locate(span)))
            }
            Self::Words(at) => Some(at.file.locate(at.file.mention_within(name, at.span)?)),
            Self::Command(line) => line.mentions(name).then(|| line.at.clone()),
            Self::Unknown(at) => Some(at.clone()),
        }
    }

    /// Where it may override a declaration, or take the place of its file.
    pub fn redefinition(&self, name: &str) -> Option<Location> {
        let Self::Code { file, at } = self else {
            return None;
        };
        Some(at.clone().unwrap_or(file.locate(Span::at(0))))
            .filter(|_| declaration(file, name).is_some())
    }

    /// Where it may say that a provider is not HashiCorp's.
    pub fn foreign_requirement(&self, provider: &str) -> Option<Location> {
        let Self::Code { file, at } = self else {
            return None;
        };
        let lists = file
            .root()
            .blocks("terraform")
            .flat_map(|settings| settings.blocks("required_providers"));
        let source = lists
            .filter_map(|list| list.get(provider)?.entry("source"))
            .last()?;
        let is_foreign = !source
            .value()
            .text()
            .contains(&format!("hashicorp/{provider}\""));
        is_foreign.then(|| at.clone().unwrap_or(source.location()))
    }

    fn generated(generated: &Generated) -> Vec<Self> {
        let at = &generated.at;
        match generated.code() {
            Some(files) => files
                .into_iter()
                .map(|file| Self::Code {
                    file,
                    at: Some(at.clone()),
                })
                .collect(),
            None => vec![Self::Unknown(at.clone())],
        }
    }

    /// The blocks of a file that are of no known kind.
    pub fn unknown_blocks(file: &Arc<SourceFile>) -> impl Iterator<Item = Self> {
        let items = file.root().items();
        let unknown =
            items.filter(|item| !KNOWN_BLOCKS.contains(&item.name()) && item.name() != "//");
        unknown
            .filter(|item| item.kind() == Kind::Block || item.is_json())
            .map(|item| Self::Words(item.location()))
    }
}

fn declaration(file: &Arc<SourceFile>, name: &str) -> Option<Span> {
    if file.error().is_some() {
        return file.mention(name);
    }
    let locals = file.root().blocks("locals").flat_map(Node::arguments);
    let mut declarations = file.root().items().chain(locals);
    declarations
        .find(|node| Symbol::declared_by(*node).is_some_and(|symbol| symbol.name == name))
        .map(|node| node.heading().span)
}

fn first_use(file: &Arc<SourceFile>, name: &str) -> Option<Span> {
    let mut found = None;
    for block in file.root().items() {
        reference::collect("", block, &mut |symbol, reference| {
            if symbol.name == name {
                found.get_or_insert(reference.name);
            }
        });
    }
    // It may also reach into a called module, or read an attribute by name.
    let step = file
        .root()
        .descendants()
        .find(|node| node.step_name().as_deref() == Some(name));
    found.or(step.map(Node::span))
}

impl<'a> Project<'a> {
    pub(super) fn companions(
        &self,
        folder: &str,
        others: &[&str],
        tests: &[&'a Arc<SourceFile>],
    ) -> Vec<Companion> {
        let mut found = Vec::new();
        for file in others.iter().filter_map(|path| self.sources.hcl_file(path)) {
            if is_for_backend(file.path()) && !is_of_unknown_kind(file.path()) {
                // OpenTofu evaluates variables and locals there.
                let reads = free_variables(file.root()).filter_map(Symbol::starting_at);
                found.extend(reads.map(|(_, read)| Companion::Words(read.location())));
            } else {
                found.push(Companion::Words(file.root().location()));
            }
        }
        for file in tests.iter().flat_map(|test| self.mock_files(folder, test)) {
            if self.owner(file.path()) != Some(folder) {
                found.push(Companion::Words(file.root().location()));
            }
        }
        found.extend(self.tests_from_elsewhere(folder));
        found.extend(self.tests_of_subfolder(folder));
        for unit in self.all_units() {
            match unit.root.as_deref() {
                Some(root) if root == folder => self.add_unit_code(unit, root, &mut found),
                // The unit's own files are not all of their module.
                Some(_) if unit.folder == folder => {
                    found.push(Companion::Unknown(unit.place_of_source()))
                }
                // The unit's subfolders are copied over the module's.
                Some(root) if path::is_within(folder, root) => {
                    let inside = path::relative(root, folder);
                    if unit.folder != root {
                        found.extend(self.code_in(&path::child(unit.folder, &inside)));
                    }
                    let is_inside = |own: &&Generated| {
                        own.path.as_ref().is_some_and(|file| {
                            path::folder(file) == inside && Role::of(file) == Role::Configuration
                        })
                    };
                    found.extend(
                        unit.generated
                            .iter()
                            .filter(is_inside)
                            .flat_map(Companion::generated),
                    );
                }
                None if unit.folder == folder && unit.has_other_source() => {
                    found.push(Companion::Unknown(unit.place_of_source()))
                }
                _ => {}
            }
        }
        found
    }

    /// Where a unit has a file that takes the place of one of its module's, whether or not that exists yet.
    pub fn replacement_of(&self, file: &str) -> Option<Location> {
        let mut units = self
            .all_units()
            .iter()
            .filter(|unit| unit.root.as_deref() == Some(path::folder(file)));
        units.find_map(|unit| unit.own_version_of(path::file_name(file)))
    }

    fn add_unit_code(&self, unit: &Unit<'a>, root: &str, found: &mut Vec<Companion>) {
        if unit.folder != root {
            found.extend(self.code_in(unit.folder));
        }
        // What a replaced file declares is not there for this unit.
        for own in self.sources.configuration_in(root) {
            if let Some(at) = unit.own_version_of(path::file_name(own))
                && let Some(file) = self.sources.file(own)
            {
                found.push(Companion::Code {
                    file: Arc::clone(file),
                    at: Some(at),
                });
            }
        }
        found.extend(
            unit.arguments_with_addresses()
                .into_iter()
                .map(Companion::Words),
        );
        found.extend(unit.command_lines().into_iter().map(Companion::Command));
        found.extend(
            unit.lost_include()
                .cloned()
                .or(unit.hook_that_handles(".tf"))
                .map(Companion::Unknown),
        );
        let configuration = unit
            .generated
            .iter()
            .filter(|own| own.may_be(Role::Configuration));
        found.extend(configuration.flat_map(Companion::generated));
    }

    fn code_in(&self, folder: &str) -> Vec<Companion> {
        let files = self
            .sources
            .configuration_in(folder)
            .filter_map(|path| self.sources.file(path));
        files
            .map(|file| Companion::Code {
                file: Arc::clone(file),
                at: None,
            })
            .collect()
    }

    /// The engine runs the tests in `tests` with the module above, even if that folder has configuration of its own.
    /// `-test-directory` does the same for a folder below it.
    fn tests_of_subfolder(&self, folder: &str) -> Vec<Companion> {
        let subfolder = path::child(folder, "tests");
        let mut found = Vec::new();
        for (test, _) in self
            .sources
            .below(&subfolder)
            .filter(|(_, role)| *role == Role::Test)
        {
            let own = path::folder(test);
            let written = self
                .sources
                .configuration_in(own)
                .filter_map(|file| self.sources.written_sources(file));
            let mut callees = written
                .flat_map(|written| &written.local)
                .filter_map(|source| self.source_folder(own, source));
            let is_harness = callees.any(|callee| callee == folder || own != subfolder);
            if self.sources.has_module(own)
                && !is_harness
                && let Some(file) = self.sources.file(test)
            {
                found.push(Companion::Words(file.root().location()));
            }
        }
        found
    }
}
