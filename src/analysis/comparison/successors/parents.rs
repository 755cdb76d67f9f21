//! What an object reads. Where another object takes that place, it belongs to something else.

use std::collections::BTreeSet;
use std::iter;
use std::mem::discriminant;

use super::differences::{
    causes, certainly_differ, is_between_data, is_between_inputs, is_between_objects,
};
use super::pairing::Leftovers;
use super::readers::{other_objects_read, through_locals};
use super::signature;
use crate::analysis::comparison::inventory::Object;
use crate::analysis::comparison::{Revisions, arguments};
use crate::model::{Module, Project, Symbol, SymbolKind, free_variables};
use crate::syntax::Node;

/// Whether the new object reads something in the place of what the old one read, which stays.
pub(super) fn has_other_parent(
    revisions: Revisions<'_, '_, '_>,
    leftovers: &Leftovers<'_>,
    old: &Object,
    new: &Object,
) -> bool {
    let has_name = signature::share_name(old, new);
    let has_same_keys = old.existence.is_same(&new.existence);
    let differences = arguments::differences(old, new);
    if differences.is_empty() && (has_name || has_same_keys) {
        // Then only what triggers it, or switches it on, can tell.
        return !has_name
            && old.symbol() != new.symbol()
            && ["lifecycle", "count", "for_each", "depends_on"]
                .iter()
                .any(|item| has_other_setting(revisions, old, new, item));
    }
    let is_lost = |block: &String| {
        leftovers
            .lost
            .iter()
            .any(|lost| lost.object.symbol().to_string() == *block)
            && leftovers
                .kept
                .iter()
                .all(|(kept, _)| kept.symbol().to_string() != *block)
    };
    let reads_other_input = differences
        .iter()
        .any(|(_, difference)| difference.is_certain() || is_between_inputs(difference));
    let variables_count =
        reads_other_input || !has_name && (!has_same_keys || signature::names_differ(old, new));
    let reads_other_part = differences
        .iter()
        .any(|(_, difference)| causes(difference).is_some_and(|(before, after)| before == after));
    let swapped = swapped_sources(revisions, old, new);
    other_objects_read(old, new).any(|block| !is_lost(&block))
        || swapped.iter().any(|kind| match kind {
            SymbolKind::Variable => variables_count,
            SymbolKind::Local => has_name && (reads_other_input || reads_other_part),
            _ => true,
        })
}

/// The kinds of declaration that stay in a module, and of which the new block reads one in the place of another.
fn swapped_sources(
    revisions: Revisions<'_, '_, '_>,
    old: &Object,
    new: &Object,
) -> BTreeSet<SymbolKind> {
    let mut kinds = BTreeSet::new();
    if old.folder != new.folder {
        return kinds;
    }
    let before = staying_sources(revisions.old, old, Some(revisions.new));
    // Where a value is certainly another, the new parent may itself be new.
    let has_other_value = certainly_differ(old, new)
        || arguments::differences(old, new)
            .iter()
            .any(|(_, difference)| is_between_objects(difference) || is_between_data(difference));
    let after = staying_sources(
        revisions.new,
        new,
        (!has_other_value).then_some(revisions.old),
    );
    let differs_only_in_kind = matches!(&arguments::differences(old, new)[..], [(_, only)] if causes(only).is_some_and(|(before, after)| discriminant(before) != discriminant(after)));
    for gone in before.difference(&after) {
        let replaces_it = |other: &Source| {
            (other.kind, &other.ty) == (gone.kind, &gone.ty)
                && if other.name == gone.name {
                    other.key.is_some() && gone.key.is_some()
                        || [other, gone]
                            .iter()
                            .all(|own| own.index.is_some() && own.key.is_none())
                } else {
                    after.iter().all(|own| own.name != gone.name)
                }
        };
        let is_of_other_kind = |other: &Source| {
            let is_parent = |kind| {
                matches!(
                    kind,
                    SymbolKind::Variable | SymbolKind::Data | SymbolKind::Resource
                )
            };
            other.kind != gone.kind
                && is_parent(other.kind)
                && is_parent(gone.kind)
                && after.iter().all(|own| !own.is_in(gone))
                && before.iter().all(|own| !own.is_in(other))
        };
        if differs_only_in_kind && after.difference(&before).any(is_of_other_kind) {
            kinds.insert(SymbolKind::Resource);
        } else if after.difference(&before).any(replaces_it) {
            kinds.insert(gone.kind);
        }
    }
    kinds
}

/// A declaration that a block reads, with the key or the output that it names there.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    kind: SymbolKind,
    ty: String,
    name: String,
    key: Option<String>,
    index: Option<usize>,
}

impl Source {
    /// Whether both are parts of one declaration.
    fn is_in(&self, other: &Self) -> bool {
        (self.kind, &self.ty, &self.name) == (other.kind, &other.ty, &other.name)
    }
}

/// Whether all the variables stay that decide which instances an old block has.
pub(super) fn repeats_over_what_stays(revisions: Revisions<'_, '_, '_>, old: &Object) -> bool {
    let Some((module, counterpart)) = revisions
        .old
        .module(&old.folder)
        .zip(revisions.new.module(&old.folder))
    else {
        return false;
    };
    let Some(code) = module
        .resolve(old.symbol())
        .and_then(|block| module.repeater(block))
    else {
        return false;
    };
    let read = free_variables(code)
        .filter_map(Symbol::starting_at)
        .map(|(symbol, _)| symbol);
    let mut inputs = read.flat_map(|symbol| match symbol.kind {
        SymbolKind::Local => through_locals(revisions.old, &old.folder, symbol, sources_of),
        _ => BTreeSet::from([symbol]),
    });
    inputs
        .all(|input| input.kind != SymbolKind::Variable || counterpart.declaration(input).is_some())
}

pub(super) fn sources_of<'a>(module: &'a Module<'a>, user: Symbol<'a>) -> Vec<Symbol<'a>> {
    module
        .references_in(user)
        .iter()
        .map(|(used, _)| *used)
        .collect()
}

/// Those that another revision has too, if one is given.
fn staying_sources<'a>(
    project: &'a Project<'a>,
    object: &Object,
    other: Option<&Project<'_>>,
) -> BTreeSet<Source> {
    let mut sources = BTreeSet::new();
    let Some(module) = project.module(&object.folder) else {
        return sources;
    };
    let read = through_locals(project, &object.folder, object.symbol(), sources_of);
    let locals = read
        .iter()
        .copied()
        .filter(|used| used.kind == SymbolKind::Local);
    for (used, reference) in locals
        .chain(module.resolve(object.symbol()))
        .flat_map(|user| module.references_in(user))
    {
        if other.is_none_or(|other| {
            other
                .module(&object.folder)
                .is_some_and(|own| own.declaration(*used).is_some())
        }) {
            sources.insert(Source {
                kind: used.kind,
                ty: used.ty.to_owned(),
                name: used.name.to_owned(),
                key: part_read(*used, reference.node),
                index: reference
                    .node
                    .next_step()
                    .and_then(|step| step.child(1)?.index_literal()),
            });
        }
    }
    sources
}

/// Whether one item of two blocks reads different things, all of which both revisions have.
fn has_other_setting(
    revisions: Revisions<'_, '_, '_>,
    old: &Object,
    new: &Object,
    item: &str,
) -> bool {
    let (before, after) = (
        read_in(revisions.old, old, item, revisions.new),
        read_in(revisions.new, new, item, revisions.old),
    );
    old.folder == new.folder
        && !before.is_empty()
        && !after.is_empty()
        && before.is_disjoint(&after)
}

fn read_in<'a>(
    project: &'a Project<'a>,
    object: &Object,
    item: &str,
    other: &Project<'_>,
) -> BTreeSet<String> {
    let Some((module, counterpart)) = project
        .module(&object.folder)
        .zip(other.module(&object.folder))
    else {
        return BTreeSet::new();
    };
    let references = module
        .resolve(object.symbol())
        .into_iter()
        .flat_map(|block| module.references_in(block));
    references
        .filter(|(used, reference)| {
            reference.node.top_item_name() == item && counterpart.declaration(*used).is_some()
        })
        .map(|(used, reference)| format!("{used} {:?}", part_read(*used, reference.node)))
        .collect()
}

/// The part of a declaration that a reference names. The index of a resource may change with a move, so only a key counts.
fn part_read(used: Symbol<'_>, reference: Node<'_>) -> Option<String> {
    let steps = iter::successors(reference.next_step(), |step| step.next_step());
    if used.kind == SymbolKind::Resource {
        return reference.next_step()?.child(1)?.string().map(Into::into);
    }
    let last = steps.last().unwrap_or(reference);
    let looked_up = last
        .consumer()
        .filter(|call| call.name() == "lookup")
        .and_then(|call| call.child(2));
    let part = last
        .text()
        .get(reference.text().len()..)
        .unwrap_or_default()
        .to_owned()
        + looked_up.map_or("", Node::text);
    (!part.is_empty()).then_some(part)
}
