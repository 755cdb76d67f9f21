//! What reads an object. Where other objects take those places, it belongs to something else.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::pairing::{Leftovers, Placed};
use super::parents::sources_of;
use crate::analysis::comparison::inventory::Object;
use crate::analysis::comparison::{Revisions, arguments};
use crate::eval::{Cause, Value};
use crate::model::{Address, Module, Project, Symbol, SymbolKind};

pub(super) struct Readership<'r, 'o, 'n, 'i> {
    revisions: Revisions<'r, 'o, 'n>,
    leftovers: &'r Leftovers<'i>,
    /// What has been found out about the readers of two blocks.
    have_other_readers: RefCell<BTreeMap<(Address, Address), bool>>,
}

impl<'r, 'o, 'n, 'i> Readership<'r, 'o, 'n, 'i> {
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
            if before
                .names
                .difference(&after.names)
                .any(|reader| self.turns_to_another(reader, old))
            {
                return true;
            }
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

    /// Whether a declaration's code now names another block of an object's type, which the base has too.
    fn turns_to_another(&self, reader: &str, old: &Object) -> bool {
        let Some(reader) = Symbol::parse(reader) else {
            return false;
        };
        let before = through_locals(self.revisions.old, &old.folder, reader, sources_of);
        let after = through_locals(self.revisions.new, &old.folder, reader, sources_of);
        after.iter().any(|other| {
            (other.kind, other.ty) == (old.symbol().kind, old.symbol().ty)
                && before.iter().all(|known| known != other)
                && self.is_in_both(&old.folder, *other)
        })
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
}

/// The blocks that an old object reads, where the new one reads the same attribute of another object.
pub(super) fn other_objects_read(old: &Object, new: &Object) -> impl Iterator<Item = String> {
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

/// The declarations one step from another, or from a local among them.
pub(super) fn through_locals<'a>(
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
