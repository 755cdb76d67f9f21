//! What reads an object, and what it reads. Where other objects take their places, it belongs to something else.

use std::collections::BTreeSet;

use super::pairing::{Leftovers, Placed};
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::inventory::Object;
use crate::model::{Module, Project, Symbol, SymbolKind};

/// Whether something reads only the old object, and something else only the new one.
pub(super) fn has_other_readers(
    revisions: Revisions<'_, '_, '_>,
    leftovers: &Leftovers<'_>,
    old: &Object,
    new: &Object,
) -> bool {
    let (before, after) = (
        Readers::of(revisions.old, old),
        Readers::of(revisions.new, new),
    );
    let (mut loses, mut gains) = (
        before.has_any(&leftovers.lost),
        after.has_any(&leftovers.created),
    );
    for (old, new) in &leftovers.kept {
        let (did_read, does_read) = (before.has(old), after.has(new));
        loses |= did_read && !does_read;
        gains |= does_read && !did_read;
    }
    loses && gains
}

/// The resources and calls that read an object in its own instance of its module.
struct Readers<'o> {
    object: &'o Object,
    names: BTreeSet<String>,
}

impl<'o> Readers<'o> {
    fn of<'a>(project: &'a Project<'a>, object: &'o Object) -> Self {
        let found = through_locals(project, object, |module, used| {
            let references = module.own_references(used).iter();
            references
                .filter_map(|reference| Symbol::user_of(reference.node))
                .collect()
        });
        Self {
            object,
            names: found.iter().map(Symbol::to_string).collect(),
        }
    }

    /// Whether an object is one of them, or lies in one.
    fn has(&self, other: &Object) -> bool {
        let calls = &self.object.address.0[..self.object.address.0.len() - 1];
        let rest = other.address.0.strip_prefix(calls).unwrap_or_default();
        rest.first()
            .is_some_and(|step| self.names.contains(&step.name))
    }

    fn has_any(&self, objects: &[Placed<'_>]) -> bool {
        objects.iter().any(|placed| self.has(placed.object))
    }
}

/// The kinds of declaration that stay in a module, and of which the new block reads one in the place of another.
pub(super) fn swapped_sources(
    revisions: Revisions<'_, '_, '_>,
    old: &Object,
    new: &Object,
) -> BTreeSet<SymbolKind> {
    let mut kinds = BTreeSet::new();
    if old.folder != new.folder {
        return kinds;
    }
    let before = staying_sources(revisions.old, old, revisions.new);
    let after = staying_sources(revisions.new, new, revisions.old);
    for (kind, ty, _) in before.difference(&after) {
        if after
            .difference(&before)
            .any(|other| (other.0, &other.1) == (*kind, ty))
        {
            kinds.insert(*kind);
        }
    }
    kinds
}

/// The kind, the type and the name of each.
fn staying_sources<'a>(
    project: &'a Project<'a>,
    object: &Object,
    other: &Project<'_>,
) -> BTreeSet<(SymbolKind, String, String)> {
    let mut sources = through_locals(project, object, |module, user| {
        module
            .references_in(user)
            .iter()
            .map(|(used, _)| *used)
            .collect()
    });
    let counterpart = other.module(&object.folder);
    sources
        .retain(|source| counterpart.is_some_and(|module| module.declaration(*source).is_some()));
    sources
        .iter()
        .map(|source| (source.kind, source.ty.to_owned(), source.name.to_owned()))
        .collect()
}

/// The declarations one step from an object's block, where a local is no step.
fn through_locals<'a>(
    project: &'a Project<'a>,
    object: &Object,
    step: impl Fn(&'a Module<'a>, Symbol<'a>) -> Vec<Symbol<'a>>,
) -> BTreeSet<Symbol<'a>> {
    let mut found = BTreeSet::new();
    let Some(module) = project.module(&object.folder) else {
        return found;
    };
    let mut pending = Vec::from_iter(module.resolve(object.symbol()));
    while let Some(next) = pending.pop() {
        for symbol in step(module, next) {
            if found.insert(symbol) && symbol.kind == SymbolKind::Local {
                pending.push(symbol);
            }
        }
    }
    found.retain(|symbol| symbol.kind != SymbolKind::Local);
    found
}
