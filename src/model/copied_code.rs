//! The configuration files whose text a Terragrunt unit or a test reads. They run as a part of another module, or not at all.

use std::sync::Arc;

use super::spelling::UNKNOWN;
use super::{Project, Role, path};
use crate::syntax::{Kind, Location, Node, SourceFile};

const ENDINGS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

/// A call that reads a configuration file.
pub(super) struct CodeRead {
    /// From the workspace. It may start with [`UNKNOWN`].
    path: String,
    /// The path is that of a folder, and then stands for its files.
    is_listing: bool,
    at: Location,
}

impl CodeRead {
    fn new(path: String, argument: Node<'_>) -> Option<Self> {
        let at = argument.location();
        let Some([_, pattern]) = argument.parent()?.call("fileset") else {
            return Some(Self {
                path,
                is_listing: false,
                at,
            });
        };
        let pattern = pattern.string()?;
        let lists_code =
            (pattern.ends_with('*') || pattern.ends_with(".tf")) && !path.contains(UNKNOWN);
        let fixed = pattern.split(['*', '?', '[', '{']).next()?;
        lists_code.then(|| Self {
            path: format!("{}{UNKNOWN}.tf", path::child(&path, fixed)),
            is_listing: true,
            at,
        })
    }
}

impl<'a> Project<'a> {
    /// Where a unit or a test reads the text of a configuration file.
    pub fn copier_of(&'a self, file: &str) -> Option<Location> {
        let reads = self.code_reads.get_or_init(|| {
            let mut reads = self.reads_of_units();
            reads.extend(self.reads_of_tests());
            reads.retain(|read| ENDINGS.iter().any(|ending| read.path.ends_with(ending)));
            reads
        });
        let names_file = |read: &&CodeRead| match read.path.rsplit_once(UNKNOWN) {
            Some((start, end)) => {
                format!("/{file}").ends_with(end) && (!read.is_listing || file.starts_with(start))
            }
            None => read.path == file,
        };
        reads.iter().find(names_file).map(|read| read.at.clone())
    }

    fn reads_of_units(&'a self) -> Vec<CodeRead> {
        let mut reads = Vec::new();
        for unit in self.all_units() {
            for argument in unit.files().flat_map(paths_read_in) {
                for path in unit.paths_named_by(argument) {
                    reads.extend(CodeRead::new(path, argument));
                }
            }
        }
        reads
    }

    fn reads_of_tests(&'a self) -> Vec<CodeRead> {
        let mut reads = Vec::new();
        for (test, _) in self
            .sources
            .below("")
            .filter(|(_, role)| *role == Role::Test)
        {
            let Some((file, folder)) = self.sources.file(test).zip(self.owner(test)) else {
                continue;
            };
            for argument in paths_read_in(file) {
                let end = argument.text().rsplit('}').next().unwrap_or_default();
                reads.extend(
                    path::join(folder, end.trim_matches(['"', '/']))
                        .and_then(|path| CodeRead::new(path, argument)),
                );
            }
        }
        reads
    }
}

/// The first argument of each call that reads files, where a file may name configuration at all.
fn paths_read_in(file: &Arc<SourceFile>) -> Vec<Node<'_>> {
    if !file.text().contains("fileset(")
        && !ENDINGS
            .iter()
            .any(|ending| file.text().contains(&format!("{ending}\"")))
    {
        return Vec::new();
    }
    let calls = file
        .root()
        .descendants()
        .filter(|node| node.kind() == Kind::Call);
    calls
        .filter(|call| call.name().contains("file") && call.name() != "fileexists")
        .filter_map(|call| call.child(1))
        .collect()
}
