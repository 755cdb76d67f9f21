//! What reads an object, and what it reads. Where other objects take their places, it belongs to something else.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::doubts::causes;
use super::doubts::{certainly_differ, is_between_data, is_between_inputs, is_between_objects};
use super::pairing::{Leftovers, Placed};
use super::signature;
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::arguments;
use crate::analysis::comparison::inventory::Object;
use crate::eval::{Cause, Value};
use crate::model::free_variables;
use crate::model::{Address, Module, Project, Symbol, SymbolKind};
use crate::syntax::Node;
use std::iter;

pub(super) struct Neighbours<'r, 'o, 'n, 'i> {
    revisions: Revisions<'r, 'o, 'n>,
    leftovers: &'r Leftovers<'i>,
    /// What has been found out about the readers of two blocks.
    have_other_readers: RefCell<BTreeMap<(Address, Address), bool>>,
}

impl<'r, 'o, 'n, 'i> Neighbours<'r, 'o, 'n, 'i> {
    pub fn new(revisions: Revisions<'r, 'o, 'n>, leftovers: &'r Leftovers<'i>) -> Self {
        Self {
            revisions,
            leftovers,
            have_other_readers: RefCell::default(),
        }
    }

    /// Whether something reads only the old object and something else only the new one, or a reader turns to another.
    pub fn has_other_readers(&self, old: &Object, new: &Object) -> bool {
        let blocks = (
            old.address.without_last_key(),
            new.address.without_last_key(),
        );
        *self
            .have_other_readers
            .borrow_mut()
            .entry(blocks)
            .or_insert_with(|| self.compare_readers(old, new))
    }

    fn compare_readers(&self, old: &Object, new: &Object) -> bool {
        let before = Readers::of(self.revisions.old, old);
        let after = Readers::of(self.revisions.new, new);
        let mut loses = before.has_any(&self.leftovers.lost);
        let mut gains = after.has_any(&self.leftovers.created);
        for (was, is) in &self.leftovers.kept {
            let (did_read, does_read) = (before.has(was), after.has(is));
            if did_read
                && other_objects_read(was, is).any(|block| block == old.symbol().to_string())
            {
                return true;
            }
            let (had_value, has_value) = (before.holds_value(was), after.holds_value(is));
            loses |= did_read && !does_read || had_value && !has_value;
            gains |= does_read && !did_read || has_value && !had_value;
        }
        if old.folder == new.folder {
            let stays = |name: &&String| {
                Symbol::parse(name).is_some_and(|output| {
                    output.kind == SymbolKind::Output && self.is_in_both(&old.folder, output)
                })
            };
            loses |= before
                .names
                .difference(&after.names)
                .any(|name| stays(&name));
            gains |= after
                .names
                .difference(&before.names)
                .any(|name| stays(&name));
        }
        loses && gains
    }

    fn is_in_both(&self, folder: &str, symbol: Symbol<'_>) -> bool {
        self.revisions
            .old
            .module(folder)
            .is_some_and(|module| module.declaration(symbol).is_some())
            && self
                .revisions
                .new
                .module(folder)
                .is_some_and(|module| module.declaration(symbol).is_some())
    }

    /// Whether the new object reads something in the place of what the old one read, which stays.
    pub fn has_other_parent(&self, old: &Object, new: &Object) -> bool {
        let has_name = signature::share_name(old, new);
        let has_same_keys = old.existence.is_same(&new.existence);
        let differences = arguments::differences(old, new);
        if differences.is_empty() && (has_name || has_same_keys) {
            // Then only what triggers it, or switches it on, can tell.
            return !has_name
                && old.symbol() != new.symbol()
                && ["lifecycle", "count", "for_each", "depends_on"]
                    .iter()
                    .any(|item| has_other_setting(self.revisions, old, new, item));
        }
        let is_lost = |block: &String| {
            self.leftovers
                .lost
                .iter()
                .any(|lost| lost.object.symbol().to_string() == *block)
                && self
                    .leftovers
                    .kept
                    .iter()
                    .all(|(kept, _)| kept.symbol().to_string() != *block)
        };
        let reads_other_input = differences
            .iter()
            .any(|(_, difference)| difference.is_certain() || is_between_inputs(difference));
        let variables_count =
            reads_other_input || !has_name && (!has_same_keys || signature::names_differ(old, new));
        let reads_other_part = differences.iter().any(|(_, difference)| {
            causes(difference).is_some_and(|(before, after)| before == after)
        });
        let swapped = swapped_sources(self.revisions, old, new);
        other_objects_read(old, new).any(|block| !is_lost(&block))
            || swapped.iter().any(|kind| match kind {
                SymbolKind::Variable => variables_count,
                SymbolKind::Local => has_name && (reads_other_input || reads_other_part),
                _ => true,
            })
    }
}

/// The blocks that an old object reads, where the new one reads the same attribute of another object.
fn other_objects_read(old: &Object, new: &Object) -> impl Iterator<Item = String> {
    let differences = arguments::differences(old, new).into_iter();
    differences.filter_map(|(_, difference)| {
        let (block, attribute) = attribute_behind(difference.old.as_ref()?)?;
        let (other, other_attribute) = attribute_behind(difference.new.as_ref()?)?;
        (attribute == other_attribute && (block.ty == other.ty || attribute == "id"))
            .then(|| block.to_string())
    })
}

/// The resource and the attribute that an unknown waits for.
fn attribute_behind(value: &Value) -> Option<(Symbol<'_>, &str)> {
    let Some(Cause::Apply(subject)) = value.cause() else {
        return None;
    };
    let (block, attribute) = subject.rsplit_once('.')?;
    Some((Symbol::parse(block)?, attribute))
}

fn holds_attribute_of(value: &Value, block: Symbol<'_>) -> bool {
    attribute_behind(value).is_some_and(|(own, _)| own == block)
        || value.parts().any(|part| holds_attribute_of(part, block))
}

/// What reads an object: by its code in the object's own module, and by its values anywhere.
struct Readers<'o> {
    object: &'o Object,
    names: BTreeSet<String>,
}

impl<'o> Readers<'o> {
    fn of<'a>(project: &'a Project<'a>, object: &'o Object) -> Self {
        let found = through_locals(project, &object.folder, object.symbol(), |module, used| {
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
            || self.holds_value(other)
    }

    fn holds_value(&self, other: &Object) -> bool {
        other
            .settings
            .values()
            .any(|setting| holds_attribute_of(&setting.value, self.object.symbol()))
    }

    fn has_any(&self, objects: &[Placed<'_>]) -> bool {
        objects.iter().any(|placed| self.has(placed.object))
    }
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
    for gone in before.difference(&after) {
        let replaces_it = |other: &Source| {
            (other.kind, &other.ty) == (gone.kind, &gone.ty)
                && if other.name == gone.name {
                    other.key.is_some() && gone.key.is_some()
                } else {
                    after.iter().all(|own| own.name != gone.name)
                }
        };
        if after.difference(&before).any(replaces_it) {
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

fn sources_of<'a>(module: &'a Module<'a>, user: Symbol<'a>) -> Vec<Symbol<'a>> {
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

/// The declarations one step from another, or from a local among them.
fn through_locals<'a>(
    project: &'a Project<'a>,
    folder: &str,
    start: Symbol<'_>,
    step: impl Fn(&'a Module<'a>, Symbol<'a>) -> Vec<Symbol<'a>>,
) -> BTreeSet<Symbol<'a>> {
    let mut found = BTreeSet::new();
    let Some(module) = project.module(folder) else {
        return found;
    };
    let mut pending = Vec::from_iter(module.resolve(start));
    while let Some(next) = pending.pop() {
        for symbol in step(module, next) {
            if found.insert(symbol) && symbol.kind == SymbolKind::Local {
                pending.push(symbol);
            }
        }
    }

    found
}
