//! What reads an object, which may be all that tells whose it is.

use super::pairing::Placed;
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::inventory::Object;
use crate::model::{Module, Project, Symbol, SymbolKind};
use std::collections::BTreeSet;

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
            match Symbol::user_of(reference.node)? {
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

/// Whether two blocks of one module are each read by blocks that both revisions have, and never by the same one.
pub(super) fn stay_apart(revisions: Revisions<'_, '_, '_>, old: &Object, new: &Object) -> bool {
    let olds = staying_readers(revisions.old, old, revisions.new);
    let news = staying_readers(revisions.new, new, revisions.old);
    old.folder == new.folder && !olds.is_empty() && !news.is_empty() && olds.is_disjoint(&news)
}

fn staying_readers<'a>(
    project: &'a Project<'a>,
    object: &Object,
    other: &Project<'_>,
) -> BTreeSet<String> {
    let (Some(module), Some(counterpart)) =
        (project.module(&object.folder), other.module(&object.folder))
    else {
        return BTreeSet::new();
    };
    let references = module.own_references(object.symbol()).iter();
    references
        .filter_map(|reference| Symbol::user_of(reference.node))
        .filter(|user| user.kind != SymbolKind::Local && counterpart.declaration(*user).is_some())
        .map(|user| user.to_string())
        .collect()
}
