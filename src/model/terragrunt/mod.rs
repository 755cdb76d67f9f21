//! Terragrunt units: which module each deploys, and which files make up its configuration.

mod commands;
mod copy;
mod dependencies;
mod functions;
mod generate;
mod inputs;
mod reader;
mod scope;
mod second_readers;
mod variables;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

pub(super) use commands::CommandLine;
pub(super) use generate::Generated;
use inputs::InputPart;
pub(super) use inputs::{input_parts, private_local};
use reader::{CHECKOUT, Reader};
use variables::Supplies;

use super::spelling::UNKNOWN;
use super::{Role, Sources, path};
use crate::syntax::{Location, Node, SourceFile, Span};

pub struct Unit<'a> {
    pub folder: &'a str,
    /// The folder of the module that it deploys, if that is in the workspace.
    pub root: Option<String>,
    /// What its `source` may be. Empty if it has none.
    pub(super) sources: Vec<String>,
    pub(super) generated: Vec<Generated>,
    workspace: &'a Sources,
    /// The files that are merged into its own, then its own. A later one wins.
    layers: Vec<Layer<'a>>,
    /// The files that it includes only to read them.
    unmerged: Vec<&'a Arc<SourceFile>>,
    /// An `include` whose file cannot be found.
    lost_include: Option<Location>,
    inputs: OnceLock<Vec<Vec<InputPart<'a>>>>,
    supplies: OnceLock<Supplies<'a>>,
}

struct Layer<'a> {
    file: &'a Arc<SourceFile>,
    merge: Merge,
}

/// How the later files are laid over an included one.
#[derive(Clone, Copy, PartialEq)]
enum Merge {
    Shallow,
    Deep,
}

impl<'a> Unit<'a> {
    pub(super) fn read(workspace: &'a Sources, own: &'a Arc<SourceFile>) -> Self {
        let mut unit = Self {
            folder: path::folder(own.path()),
            root: None,
            sources: Vec::new(),
            generated: Vec::new(),
            workspace,
            layers: Vec::new(),
            unmerged: Vec::new(),
            lost_include: None,
            inputs: OnceLock::new(),
            supplies: OnceLock::new(),
        };
        unit.add_includes(&Reader::new(workspace, own, None));
        unit.layers.push(Layer {
            file: own,
            merge: Merge::Shallow,
        });
        unit.sources = unit.find_sources();
        unit.root = unit.find_root();
        if !unit.has_other_source() {
            unit.generated = unit.find_generated();
        }
        unit
    }

    fn add_includes(&mut self, reader: &Reader<'a>) {
        for include in reader.root().blocks("include") {
            let strategy = include
                .get("merge_strategy")
                .map_or("shallow".into(), |code| reader.value(code));
            match (reader.scope.included_by(include), strategy.as_str()) {
                (file, Some("no_merge")) => self.unmerged.extend(file),
                (Some(file), Some("shallow")) => self.layers.push(Layer {
                    file,
                    merge: Merge::Shallow,
                }),
                (Some(file), Some("deep")) => self.layers.push(Layer {
                    file,
                    merge: Merge::Deep,
                }),
                _ => self.lost_include = Some(include.heading()),
            }
        }
        // A stack writes this file, to be merged with the unit's own.
        if let Some(file) = self
            .workspace
            .hcl_file(&path::child(self.folder, "terragrunt.autoinclude.hcl"))
        {
            self.lost_include = Some(file.locate(Span::at(0)));
        }
    }

    fn find_sources(&self) -> Vec<String> {
        for Layer { file, .. } in self.layers.iter().rev() {
            if let Some(source) = source_in(file) {
                let is_certain = self.lost_include.is_none() || Arc::ptr_eq(file, self.own_file());
                let mut sources = self.reader(file).sources(source);
                sources.extend((!is_certain).then(|| UNKNOWN.to_string()));
                return sources;
            }
            if file.error().is_some()
                && ["source", "include"]
                    .iter()
                    .any(|word| file.mention(word).is_some())
            {
                let line = file
                    .text()
                    .lines()
                    .find(|line| line.trim_start().starts_with("source"));
                let quoted = line
                    .and_then(|line| line.split_once('"')?.1.rsplit_once('"'))
                    .map(|(text, _)| text);
                return vec![match quoted.map(|text| text.rsplit_once('}').ok_or(text)) {
                    Some(Err(literal)) => literal.to_owned(),
                    Some(Ok((_, end))) => format!("{UNKNOWN}{end}"),
                    None => UNKNOWN.to_string(),
                }];
            }
        }
        if self.lost_include.is_some() && !self.workspace.has_module(self.folder) {
            return vec![UNKNOWN.to_string()];
        }
        Vec::new()
    }

    fn find_root(&self) -> Option<String> {
        let folder = match &self.sources[..] {
            [] => self.folder.to_owned(),
            [source] => path::join(self.folder, source.split('?').next()?)?,
            _ => return None,
        };
        let linked = self.workspace.storage().resolve(&folder);
        [Some(folder), linked]
            .into_iter()
            .flatten()
            .find(|folder| self.workspace.has_module(folder))
    }

    /// A block takes the place of an included one with its label.
    fn find_generated(&self) -> Vec<Generated> {
        let mut by_label = BTreeMap::new();
        for layer in &self.layers {
            by_label.extend(Generated::all_in(&self.reader(layer.file)));
        }
        by_label.into_values().flatten().collect()
    }

    fn reader(&self, file: &'a Arc<SourceFile>) -> Reader<'a> {
        let is_own = Arc::ptr_eq(file, self.own_file());
        Reader::new(self.workspace, file, (!is_own).then_some(self.folder))
    }

    pub fn own_file(&self) -> &'a Arc<SourceFile> {
        self.layers[self.layers.len() - 1].file
    }

    /// The files that are merged into its own, then its own.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &'a Arc<SourceFile>> {
        self.layers.iter().map(|layer| layer.file)
    }

    pub fn includes(&self, path: &str) -> bool {
        path != self.own_file().path()
            && self
                .files()
                .chain(self.unmerged.iter().copied())
                .any(|file| file.path() == path)
    }

    /// Whether some code stands in one of its files.
    pub fn holds(&self, code: Node<'_>) -> bool {
        self.files().any(|file| file.root().encloses(code))
    }

    /// Whether it has a `source` that names no module of the workspace.
    pub fn has_other_source(&self) -> bool {
        self.root.is_none() && !self.sources.is_empty()
    }

    pub(super) fn place_of_source(&self) -> Location {
        let own = self.own_file();
        source_in(own).map_or(own.locate(Span::at(0)), Node::location)
    }

    pub(super) fn lost_include(&self) -> Option<&Location> {
        self.lost_include.as_ref()
    }

    /// The configuration that it copies or generates beside its module, each file with its place. `None` cannot be told.
    pub fn added_code(&self) -> Vec<(Option<Arc<SourceFile>>, Location)> {
        let mut found = Vec::new();
        for generated in self
            .generated
            .iter()
            .filter(|own| own.may_be(Role::Configuration))
        {
            match generated.code() {
                Some(files) => found.extend(
                    files
                        .into_iter()
                        .map(|file| (Some(file), generated.at.clone())),
                ),
                None => found.push((None, generated.at.clone())),
            }
        }
        if self.root.as_deref() != Some(self.folder) {
            for file in self
                .workspace
                .configuration_in(self.folder)
                .filter_map(|path| self.workspace.file(path))
            {
                found.push((Some(Arc::clone(file)), file.locate(Span::at(0))));
            }
        }
        found
    }

    /// Whether it says where the state is kept.
    pub(super) fn sets_backend(&self) -> bool {
        self.lost_include.is_some()
            || self.files().any(|file| {
                file.mention("remote_state")
                    .or(file.mention("backend"))
                    .is_some()
            })
    }

    /// Whether its code may read a file other than its own, as `read_terragrunt_config` and `file` do.
    pub fn may_read(&self, file: &str) -> bool {
        if self.files().any(|own| own.path() == file) {
            return false;
        }
        // Terragrunt reads this one unasked, as `values`.
        if file == path::child(self.folder, "terragrunt.values.hcl") {
            return true;
        }
        let name = path::file_name(file);
        let is_above = path::is_within(self.folder, path::folder(file));
        let search = format!("find_in_parent_folders(\"{name}\"");
        if !is_above && self.files().any(|own| own.text().contains(&search)) {
            return false;
        }
        // A path may be computed, but its extension is written somewhere on the way.
        let ending = format!("{}\"", name.rfind('.').map_or(name, |dot| &name[dot..]));
        let paths = self.workspace.below("").map(|(path, _)| path);
        let above = paths.filter(|path| {
            path.ends_with(".hcl") && path::is_within(self.folder, path::folder(path))
        });
        let mut readers = self
            .files()
            .chain(above.filter_map(|path| self.workspace.hcl_file(path)));
        readers.any(|reader| reader.text().contains(&ending))
    }

    /// The files that a path in its code may name, from the workspace. One that starts with an unknown part stays as it is.
    pub(super) fn paths_named_by(&self, code: Node<'a>) -> Vec<String> {
        let mut paths = Vec::new();
        for written in self.reader(code.file()).spellings(code) {
            match written.strip_prefix(CHECKOUT) {
                _ if written.contains(UNKNOWN) => paths.push(written),
                Some(rest) => paths.extend(path::join("", rest.trim_start_matches('/'))),
                None => {
                    let folders = [self.folder, path::folder(code.file().path())];
                    paths.extend(
                        folders
                            .iter()
                            .filter_map(|folder| path::join(folder, &written)),
                    );
                }
            }
        }
        paths
    }
}

impl fmt::Debug for Unit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.folder)
    }
}

fn source_in(file: &Arc<SourceFile>) -> Option<Node<'_>> {
    file.root()
        .blocks("terraform")
        .find_map(|block| block.get("source"))
}

/// What a `source` may be in a file that belongs to no unit.
pub(super) fn spellings_in<'a>(workspace: &'a Sources, source: Node<'a>) -> Vec<String> {
    Reader::new(workspace, source.file(), None).sources(source)
}
