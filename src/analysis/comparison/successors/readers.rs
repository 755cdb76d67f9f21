//! What reads an object, which may be all that tells whose it is.

use std::collections::BTreeSet;

use super::pairing::Placed;
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::inventory::Object;
use crate::analysis::dependencies::user_of;
use crate::model::{Module, Project, Symbol, SymbolKind};
use crate::syntax::Kind;

/// The objects whose blocks read that of another, also through locals. `None` if nothing reads it, or some code
/// does that stays. `other` is the module of its counterpart in the other revision.
pub(super) fn among<'a, 'i>(
    project: &'a Project<'a>,
    object: &Object,
    other: Option<&Module<'_>>,
    objects: &[Placed<'i>],
) -> Option<Vec<&'i Object>> {
    let module = project.module(&object.folder)?;
    let mut users: Vec<Symbol<'a>> = vec![module.resolve(object.symbol())?];
    let (mut readers, mut next) = (Vec::new(), 0);
    let mut has_shared_output = false;
    while let Some(&used) = users.get(next) {
        next += 1;
        for reference in module.own_references(used) {
            match user_of(reference.node)? {
                user if users.contains(&user) => {}
                user if user.kind == SymbolKind::Local => users.push(user),
                user if user.kind == SymbolKind::Output => {
                    has_shared_output |= other?.declaration(user).is_some()
                }
                user => {
                    let is_user = |own: &&Placed<'i>| {
                        own.object.folder == object.folder && own.object.symbol() == user
                    };
                    readers.push(objects.iter().find(is_user)?.object);
                }
            }
        }
    }
    // Two modules may both call an output `password`.
    let output_stays = has_shared_output && (readers.is_empty() || other?.folder == module.folder);
    (!output_stays && !module.own_references(object.symbol()).is_empty()).then_some(readers)
}

/// Whether two objects of one module serve other arguments, or other entries of maps.
pub(super) fn fill_other_places(
    revisions: Revisions<'_, '_, '_>,
    old: &Object,
    new: &Object,
) -> bool {
    let olds = staying_arguments(revisions.old, old, revisions.new);
    let news = staying_arguments(revisions.new, new, revisions.old);
    old.folder == new.folder && !olds.is_empty() && !news.is_empty() && olds.is_disjoint(&news)
        || fill_other_entries(revisions, old, new)
}

/// The arguments that read an object, in the blocks that the other revision has too.
fn staying_arguments<'a>(
    project: &'a Project<'a>,
    object: &Object,
    other: &Project<'_>,
) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    if let (Some(module), Some(counterpart)) =
        (project.module(&object.folder), other.module(&object.folder))
    {
        for reference in module.own_references(object.symbol()) {
            if let Some(user) =
                user_of(reference.node).filter(|user| counterpart.declaration(*user).is_some())
            {
                found.insert(format!("{user} {}", reference.node.top_item_name()));
            }
        }
    }
    found
}

/// Whether two objects are read only in entries of maps, and under other keys or beside another `name`.
fn fill_other_entries(revisions: Revisions<'_, '_, '_>, old: &Object, new: &Object) -> bool {
    let keys = entry_keys(revisions.old, old).zip(entry_keys(revisions.new, new));
    keys.is_some_and(|(olds, news)| !olds.is_empty() && !news.is_empty() && olds.is_disjoint(&news))
}

fn entry_keys<'a>(project: &'a Project<'a>, object: &Object) -> Option<BTreeSet<String>> {
    let references = project
        .module(&object.folder)?
        .own_references(object.symbol());
    references
        .iter()
        .map(|reference| {
            let entry = reference.node.enclosing(Kind::Entry)?;
            let owner = entry
                .parent()?
                .entry("name")
                .and_then(|name| name.value().string());
            Some(format!("{} {}", owner.unwrap_or_default(), entry.key()?))
        })
        .collect()
}
