//! The folder that Terragrunt runs the engine in: a copy of the source, with the unit's own and generated files over it.

use std::collections::BTreeSet;
use std::iter;

use globset::Glob;

use super::Unit;
use crate::eval::Cause;
use crate::model::path;
use crate::model::spelling::UNKNOWN;
use crate::syntax::{Location, Node, Span};

impl Unit<'_> {
    /// Whether a folder of the workspace is in the copy. That starts at the `//` of the source, or else at the module.
    pub fn copies(&self, folder: &str) -> bool {
        let Some(source) = self.sources.first() else {
            return true;
        };
        let start = source
            .split_once("//")
            .map_or(self.root.clone(), |(start, _)| {
                path::join(self.folder, start)
            });
        let is_excluded = self.filter_of("exclude_from_copy", folder).is_some()
            || self
                .filter_of("exclude_from_copy", &path::child(folder, "main.tf"))
                .is_some();
        !is_excluded
            && start.is_none_or(|start| {
                path::is_within(folder, &start) && !is_hidden(&path::relative(&start, folder))
            })
    }

    /// How many directories lie between the start of the copy and its module.
    pub fn depth_in_copy(&self) -> usize {
        let inside = self
            .sources
            .first()
            .and_then(|source| source.split_once("//"));
        inside.map_or(0, |(_, inside)| {
            inside
                .split('/')
                .filter(|part| !matches!(*part, "" | "."))
                .count()
        })
    }

    /// Whether the unit lays files of its own, or generated ones, over a folder below its module.
    pub fn overlays(&self, folder: &str) -> bool {
        let Some(inside) = self.inside_module(folder) else {
            return false;
        };
        let mut generated = self.generated.iter().filter_map(|own| own.path.as_deref());
        generated.any(|file| path::folder(file) == inside)
            || self.root.as_deref() != Some(self.folder)
                && path::join(self.folder, &inside)
                    .is_some_and(|own| self.workspace.has_module(&own))
    }

    /// Where it puts a file of this name beside its module's, in the place of the module's own, or leaves that out.
    pub fn own_version_of(&self, name: &str) -> Option<Location> {
        let generated = self
            .generated
            .iter()
            .find(|own| own.path.as_deref() == Some(name));
        let is_copied = self.root.as_deref() != Some(self.folder);
        let copied = self
            .workspace
            .file(&path::child(self.folder, name))
            .filter(|_| is_copied);
        generated
            .map(|own| own.at.clone())
            .or(copied.map(|file| file.locate(Span::at(0))))
            .or_else(|| {
                self.filter_of(
                    "exclude_from_copy",
                    &path::child(self.root.as_deref()?, name),
                )
            })
    }

    /// The file that the engine finds where its module names one.
    pub fn data_file(&self, file: String) -> Result<String, Cause> {
        let Some(name) = self.inside_module(&file) else {
            return Ok(file);
        };
        if is_hidden(&name)
            || self.is_in_copy(&file).is_none()
            || self
                .generated
                .iter()
                .any(|own| own.path.as_ref().is_none_or(|path| *path == name))
        {
            return Err(left_to_terragrunt(&file));
        }
        let own = path::child(self.folder, &name);
        Ok(if self.workspace.contains(&own) {
            own
        } else {
            file
        })
    }

    /// Every file that the engine finds below a folder, relative to it.
    pub fn data_folder(&self, folder: &str) -> Result<Vec<String>, Cause> {
        let mut files = BTreeSet::from_iter(self.workspace.data_folder(folder));
        let inside = self.inside_module(folder);
        if let Some(inside) = &inside {
            files.extend(
                self.workspace
                    .data_folder(&path::join(self.folder, inside).unwrap_or_default()),
            );
        }
        // A unit with no source runs in place or in a copy, by the version of Terragrunt.
        let may_copy_hidden = self.sources.is_empty() || self.mentions("include_in_copy");
        let is_in_doubt = |file: &String| {
            is_hidden(file) && !file.starts_with(".git") && !file.starts_with(".terra")
        };
        if self.mentions("exclude_from_copy") || may_copy_hidden && files.iter().any(is_in_doubt) {
            return Err(left_to_terragrunt(folder));
        }
        files.retain(|file| !is_hidden(file));
        if let Some(inside) = inside.and_then(|inside| path::join("", &inside)) {
            for generated in &self.generated {
                match &generated.path {
                    Some(file) if !path::is_within(file, &inside) => {}
                    Some(file) if !generated.may_be_disabled => {
                        _ = files.insert(path::relative(&inside, file))
                    }
                    _ => return Err(left_to_terragrunt(folder)),
                }
            }
        }
        Ok(files.into_iter().collect())
    }

    /// Whether a file of it or of its module is copied. `None` if a filter may have a say.
    pub(super) fn is_in_copy(&self, file: &str) -> Option<bool> {
        if is_hidden(path::file_name(file)) && !self.sources.is_empty() {
            return self
                .filter_of("include_in_copy", file)
                .is_none()
                .then_some(false);
        }
        self.filter_of("exclude_from_copy", file)
            .is_none()
            .then_some(true)
    }

    /// The list of patterns with this name, if one of them may match some end of a path.
    fn filter_of(&self, list: &str, file: &str) -> Option<Location> {
        let ends = || iter::successors(Some(file), |rest| Some(rest.split_once('/')?.1));
        let may_match = |pattern: &String| match Glob::new(pattern) {
            Ok(glob) if !pattern.contains(UNKNOWN) => {
                let matcher = glob.compile_matcher();
                ends().any(|end| matcher.is_match(end))
            }
            _ => true,
        };
        let settings = self.files().flat_map(|own| own.root().blocks("terraform"));
        let mut lists = settings.filter_map(|block| block.get(list));
        lists
            .find(|code| self.reader(code.file()).words(*code).iter().any(may_match))
            .map(Node::location)
    }

    fn inside_module(&self, file: &str) -> Option<String> {
        let root = self.root.as_deref()?;
        path::is_within(file, root).then(|| path::relative(root, file))
    }

    fn mentions(&self, word: &str) -> bool {
        self.files().any(|file| file.mention(word).is_some())
    }
}

fn is_hidden(relative: &str) -> bool {
    relative != "." && relative.split('/').any(|name| name.starts_with('.'))
}

fn left_to_terragrunt(path: &str) -> Cause {
    Cause::Outside(format!("what Terragrunt makes of {}", path::display(path)))
}
