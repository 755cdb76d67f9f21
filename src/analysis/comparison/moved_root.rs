//! The paths that may lead elsewhere once a root is in another directory.

use super::deployments::Side;
use super::settings::{reads_a_file, undecided};
use super::{Change, Revisions};
use crate::model::{Role, free_variables, path};
use crate::syntax::{Kind, Node, Span};

/// A file that stays in a root's old directory, and that its code may still name.
pub(super) fn files_left_behind<'n>(
    revisions: Revisions<'_, '_, 'n>,
    old: Side<'_>,
    new: Side<'n>,
) -> Option<Change> {
    let (sources, before) = (revisions.new.sources, old.module.folder);
    if before == new.module.folder || new.unit().is_some() {
        return None;
    }
    for (file, _) in sources.below(before) {
        let inside = path::relative(before, file);
        if sources.role(file) == Role::Other
            && !path::is_within(file, new.module.folder)
            && !sources.contains(&path::child(new.module.folder, &inside))
            && let Some(start) = inside.split('/').next()
            && let Some(code) = new
                .module
                .files
                .iter()
                .find(|code| code.text().contains(start))
        {
            return Some(undecided(
                "file",
                code.locate(Span::at(0)),
                format!("the root has moved, and {file} has not"),
            ));
        }
    }
    None
}

fn reads_a_known_file(code: Node<'_>) -> bool {
    reads_a_file(code)
        && code
            .child(1)
            .is_some_and(|file| free_variables(file).all(|variable| variable.name() == "path"))
        && code.name() != "fileset"
}

/// A path that leaves a root leads elsewhere once the root has another parent. A backend or a provider may follow it.
pub(super) fn path_from_moved_root<'n>(
    revisions: Revisions<'_, '_, 'n>,
    old: Side<'_>,
    new: Side<'n>,
) -> Option<Change> {
    if path::folder(old.module.folder) == path::folder(new.module.folder) {
        return None;
    }
    let modules = revisions.new.descendants(new.module).into_iter();
    let files = modules
        .flat_map(|module| module.files.iter().copied())
        .chain(new.input_files());
    let leaves = |code: &Node<'_>| {
        matches!(code.kind(), Kind::String | Kind::Text)
            && (code.text().contains("../") || code.text().contains("/.."))
            && !code
                .top_block()
                .is_some_and(|block| block.is_block("module") && code.is_in_argument("source"))
            && !code.ancestors().any(reads_a_known_file)
    };
    let found = files
        .filter(|file| Role::of(file.path()) != Role::Terragrunt)
        .flat_map(|file| file.root().descendants())
        .find(leaves)?;
    Some(undecided(
        "path",
        found.location(),
        "the root has moved, so this path may lead to another place",
    ))
}
