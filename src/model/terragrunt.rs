//! Terragrunt units: which module each deploys, and which files give its inputs.

use std::sync::Arc;

use super::path;
use super::sources::Sources;
use crate::syntax::{Expr, Kind, Node, SourceFile};

#[derive(Debug)]
pub struct Unit<'a> {
    pub folder: &'a str,
    /// The folder of the module that it deploys.
    pub root: String,
    /// The files that it includes, then its own. A later one wins.
    pub files: Vec<&'a Arc<SourceFile>>,
    /// False if inputs may also come from something that is not followed.
    pub is_complete: bool,
}

impl<'a> Unit<'a> {
    /// `None` if its source is not a folder of the workspace.
    pub(super) fn read(sources: &'a Sources, own_path: &'a str) -> Option<Self> {
        let own = sources.file(own_path)?;
        let folder = path::folder(own_path);
        let mut unit = Self {
            folder,
            root: folder.to_owned(),
            files: Vec::new(),
            is_complete: true,
        };
        for include in own.root().blocks("include") {
            let file = include
                .get("path")
                .and_then(|path| sources.hcl_file(&unit.path(sources, path)?));
            unit.is_complete &= file.is_some() && include.argument("merge_strategy").is_none();
            unit.files.extend(file);
        }
        unit.files.push(own);
        let settings: Vec<Node<'a>> = unit
            .files
            .iter()
            .flat_map(|file| file.root().blocks("terraform"))
            .collect();
        unit.is_complete &= !settings
            .iter()
            .flat_map(|block| block.blocks("extra_arguments"))
            .any(passes_variables);
        if let Some(source) = settings.iter().rev().find_map(|block| block.get("source")) {
            unit.root = unit.path(sources, source)?;
        } else if own.error().is_some() {
            let quoted = own
                .text()
                .lines()
                .find(|line| line.trim_start().starts_with("source"))?
                .split('"')
                .nth(1)?;
            unit.root = path::join(folder, quoted)?;
        }
        Some(unit)
    }

    /// Whether some code stands in one of its files.
    pub fn holds(&self, code: Node<'_>) -> bool {
        self.files.iter().any(|file| file.root().encloses(code))
    }

    /// Whether its code may read a file other than its own, as `read_terragrunt_config` and `file` do.
    pub fn may_read(&self, sources: &Sources, file: &str) -> bool {
        if self.files.iter().any(|own| own.path() == file) {
            return false;
        }
        let name = path::file_name(file);
        let is_above = path::is_within(self.folder, path::folder(file));
        if !is_above
            && self.files.iter().any(|own| {
                own.text()
                    .contains(&format!("find_in_parent_folders(\"{name}\""))
            })
        {
            return false;
        }
        // A path may be computed, but its extension is written somewhere on the way.
        let ending = format!("{}\"", name.rfind('.').map_or(name, |dot| &name[dot..]));
        let mut above = sources.below("").map(|(path, _)| path).filter(|path| {
            path.ends_with(".hcl") && path::is_within(self.folder, path::folder(path))
        });
        self.files.iter().any(|own| own.text().contains(&ending))
            || above.any(|path| {
                sources
                    .hcl_file(path)
                    .is_some_and(|other| other.text().contains(&ending))
            })
    }

    /// The file that a call of `read_terragrunt_config` or an `include` block names, if it can be read.
    pub fn file_at(&self, sources: &'a Sources, path: Node<'_>) -> Option<&'a Arc<SourceFile>> {
        sources
            .hcl_file(&self.path(sources, path)?)
            .filter(|file| file.error().is_none())
    }

    /// A path that may use Terragrunt's functions for folders.
    fn path(&self, sources: &Sources, expression: Node<'_>) -> Option<String> {
        path::join(self.folder, &self.path_text(sources, expression, 0)?)
    }

    /// The text of a path, with each folder written relative to the unit.
    fn path_text(&self, sources: &Sources, node: Node<'_>, depth: usize) -> Option<String> {
        let node = node.unwrapped();
        let part = |inner| self.path_text(sources, inner, depth + 1);
        let from_unit = |target: &str| path::relative(self.folder, target);
        let including = path::folder(node.file().path());
        match (node.kind(), node.expr()) {
            _ if depth > 16 => None,
            (Kind::String, _) => node.string().map(Into::into),
            (Kind::Text, _) => Some(node.template_text()),
            (Kind::Template | Kind::Interpolation, _) => node.children().map(part).collect(),
            (_, Expr::Attribute { target, name }) if target.text() == "local" => part(
                node.file()
                    .root()
                    .blocks("locals")
                    .find_map(|block| block.get(name))?,
            ),
            (
                _,
                Expr::Call {
                    name,
                    mut arguments,
                    ..
                },
            ) => match name {
                "get_terragrunt_dir" | "get_original_terragrunt_dir" => Some(".".to_owned()),
                "get_repo_root" | "get_path_to_repo_root" => Some(from_unit("")),
                "get_parent_terragrunt_dir" | "path_relative_from_include" => Some(from_unit(
                    self.files
                        .first()
                        .map_or(including, |file| path::folder(file.path())),
                )),
                "dirname" => Some(format!("{}/..", part(arguments.next()?)?)),
                "find_in_parent_folders" => {
                    let name = arguments
                        .next()
                        .map_or(Some("terragrunt.hcl".to_owned()), part)?;
                    let mut candidates = path::upwards(self.folder)
                        .skip(1)
                        .map(|folder| path::child(folder, &name));
                    candidates
                        .find(|it| sources.contains(it) || sources.below(it).next().is_some())
                        .map(|it| from_unit(&it))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

fn passes_variables(block: Node<'_>) -> bool {
    block.text().contains("var_files")
        || block.text().contains("-var")
        || block.text().contains("TF_VAR_")
}
