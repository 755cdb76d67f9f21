//! Turns down the pairs whose likeness says too little: they may be two different things that only look alike.

use super::pairing::{Leftovers, Likeness, Placed, reads};
use super::signature;
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::replay::{self, Replay};
use crate::analysis::comparison::values::How;
use crate::analysis::comparison::{Revisions, changes};
use crate::analysis::dependencies::user_of;
use crate::analysis::{Context, Values};
use crate::eval::Marks;
use crate::eval::{Cause, Value};
use crate::model::{Address, InstanceKey, Project, implied_provider};
use crate::model::{Symbol, SymbolKind};

pub(super) struct Judge<'j, 'o, 'n, 'i> {
    pub revisions: Revisions<'j, 'o, 'n>,
    pub leftovers: &'j Leftovers<'i>,
    pub replay: &'j Replay,
}

impl Judge<'_, '_, '_, '_> {
    pub fn believes(&self, likeness: Likeness, old: &Placed<'_>, to: &Address) -> bool {
        let Some(new) = self.created_at(to) else {
            return true;
        };
        match likeness {
            // The import may be of another object, so this is left to a warning.
            _ if self.replay.imports(to) => false,
            Likeness::OnlyInstance => !self.differs_only_by_key(old, new),
            _ if must_be_replaced(old.object, new) => false,
            Likeness::Name => true,
            Likeness::Code => {
                !self.is_in_other_call(old, to)
                    && !self.differs_only_by_key(old, new)
                    && !certainly_differ(old.object, new)
                    && !reads_other_inputs(old.object, new)
                    && !self.serves_another_object(old.object, new)
            }
            Likeness::Readers => {
                !self.differs_only_by_key(old, new)
                    && !certainly_differ(old.object, new)
                    && !self.serves_another_object(old.object, new)
            }
            Likeness::AllInstances | Likeness::Values if signature::of_name(new).is_some() => true,
            Likeness::AllInstances | Likeness::Values => {
                !self.differs_only_by_key(old, new)
                    && !self.serves_another_object(old.object, new)
                    && (!self.is_in_other_call(old, to) || self.is_call_alike(&old.address, to))
            }
        }
    }

    fn created_at(&self, address: &Address) -> Option<&Object> {
        let created = &self.leftovers.created;
        let position = created
            .binary_search_by(|new| new.address.cmp(address))
            .ok()?;
        Some(created[position].object)
    }

    /// With one password for each user, nothing but the key tells whose it is.
    fn differs_only_by_key(&self, old: &Placed<'_>, new: &Object) -> bool {
        match (old.address.last_key(), new.address.last_key()) {
            (Some(InstanceKey::Key(before)), Some(InstanceKey::Key(after))) => {
                before != after
                    && (!reads(self.revisions.new, new, "each") || self.has_equal_sibling(new))
            }
            (Some(InstanceKey::Index(index)), Some(InstanceKey::Index(_))) => {
                let before = counted_element(self.revisions.old, old.object, *index);
                let after = counted_element(self.revisions.new, new, *index);
                !reads(self.revisions.new, new, "count")
                    && before
                        .zip(after)
                        .is_some_and(|(before, after)| before != after)
            }
            (Some(InstanceKey::Index(index)), Some(InstanceKey::Key(key))) => {
                !reads(self.revisions.new, new, "each")
                    && self.counted_another_element(old.object, *index, key)
            }
            _ => false,
        }
    }

    /// Whether an instance of the same block that stays has the same values.
    fn has_equal_sibling(&self, new: &Object) -> bool {
        let mut staying = self.leftovers.kept.iter().map(|(_, kept)| *kept);
        staying.any(|kept| {
            kept.address.without_last_key() == new.address.without_last_key()
                && signature::of_values(kept) == signature::of_values(new)
        })
    }

    /// Whether the list that an old block counted had a string at an index that has nothing to do with a key.
    fn counted_another_element(&self, old: &Object, index: usize, key: &str) -> bool {
        let elements = counted_element(self.revisions.old, old, index).unwrap_or_default();
        elements
            .iter()
            .any(|element| !element.contains(key) && !key.contains(element))
    }

    /// Whether all that read the old block goes, and all that reads the new one is something else.
    fn serves_another_object(&self, old: &Object, new: &Object) -> bool {
        let Revisions {
            old: before,
            new: after,
            ..
        } = self.revisions;
        let (Some(olds), Some(news)) = (
            readers_among(before, after, old, &self.leftovers.lost),
            readers_among(after, before, new, &self.leftovers.created),
        ) else {
            return false;
        };
        // Its arguments say nothing of what it is for.
        let is_made_up = matches!(implied_provider(new.symbol().ty), "random" | "tls");
        let are_apart = |old: &&Object, new: &&Object| match signature::of_name(old)
            .zip(signature::of_name(new))
        {
            Some((old, new)) => old != new,
            None => is_made_up && certainly_differ(old, new),
        };
        (&old.folder, old.symbol()) != (&new.folder, new.symbol())
            && (is_made_up || !olds.is_empty() && !news.is_empty())
            && olds
                .iter()
                .all(|old| news.iter().all(|new| are_apart(old, new)))
    }

    /// Whether an address is that of an object's own block, in another call of its module. All calls share the code.
    fn is_in_other_call(&self, old: &Placed<'_>, to: &Address) -> bool {
        call_of(&old.address) != call_of(to)
            && self.replay.folders_along(to).last() == Some(&old.object.folder.as_str())
            && old.address.0.last().map(|step| &step.name) == to.0.last().map(|step| &step.name)
    }

    /// Whether the call that holds one address goes, the other comes, and no object in them differs.
    fn is_call_alike(&self, from: &Address, to: &Address) -> bool {
        let calls = (call_of(from), call_of(to));
        let mut inside = self
            .leftovers
            .lost
            .iter()
            .filter(|lost| lost.object.kind != ObjectKind::LocalCall);
        self.leftovers
            .lost
            .iter()
            .any(|lost| lost.address == calls.0)
            && self.created_at(&calls.1).is_some()
            && inside.all(|lost| {
                let twin =
                    replay::apply(&calls, &lost.address).and_then(|moved| self.created_at(&moved));
                twin.is_none_or(|twin| !certainly_differ(lost.object, twin))
            })
    }
}

fn call_of(address: &Address) -> Address {
    Address(address.0[..address.0.len() - 1].to_vec())
}

/// Labels and descriptions change often, and tell no object from another.
fn certainly_differ(old: &Object, new: &Object) -> bool {
    let mut differences = changes::differences(old, new).into_iter();
    differences.any(|(name, difference)| {
        difference.is_certain() && !matches!(name.as_str(), "tags" | "labels" | "description")
    })
}

/// Whether an argument differs that is known to replace the object, so that a move would not keep it.
fn must_be_replaced(old: &Object, new: &Object) -> bool {
    let provider = implied_provider(new.symbol().ty);
    changes::differences(old, new)
        .iter()
        .any(|(name, difference)| {
            let replaces = matches!(provider, "null" | "random")
                || provider == "terraform" && name == "triggers_replace";
            replaces
                && matches!(difference.how, How::Value | How::Type)
                && old.settings.contains_key(name)
                && !name.starts_with("lifecycle")
                && name != "provisioner"
        })
}

/// In another module, the same code may read variables that are given other values.
fn reads_other_inputs(old: &Object, new: &Object) -> bool {
    let is_input = |value: &Option<Value>| {
        value
            .as_ref()
            .is_some_and(|own| matches!(own.cause(), Some(Cause::NoValue(_))))
    };
    old.folder != new.folder
        && changes::differences(old, new)
            .iter()
            .any(|(_, difference)| is_input(&difference.old) && is_input(&difference.new))
}

/// The objects whose blocks read that of another, also through locals. `None` if nothing reads it, or some code
/// does that the other revision has too.
fn readers_among<'a, 'i>(
    project: &'a Project<'a>,
    other: &Project<'_>,
    object: &Object,
    among: &[Placed<'i>],
) -> Option<Vec<&'i Object>> {
    let module = project.module(&object.folder)?;
    let mut users: Vec<Symbol<'a>> = vec![module.resolve(object.symbol())?];
    let (mut readers, mut next) = (Vec::new(), 0);
    while let Some(&used) = users.get(next) {
        next += 1;
        for reference in module.own_references(used) {
            match user_of(reference.node)? {
                user if users.contains(&user) => {}
                user if user.kind == SymbolKind::Local => users.push(user),
                user if user.kind == SymbolKind::Output => {
                    if other
                        .module(&object.folder)
                        .is_none_or(|module| module.declaration(user).is_some())
                    {
                        return None;
                    }
                }
                user => readers.push(
                    among
                        .iter()
                        .find(|own| {
                            own.object.folder == object.folder && own.object.symbol() == user
                        })?
                        .object,
                ),
            }
        }
    }
    (!module.own_references(object.symbol()).is_empty()).then_some(readers)
}

/// The string at an index of the list that an object's block counts, in each instance of its module that has one.
fn counted_element<'a>(
    project: &'a Project<'a>,
    object: &Object,
    index: usize,
) -> Option<Vec<String>> {
    let module = project.module(&object.folder)?;
    let [list] = module
        .follow_locals(module.repeater(object.symbol())?)
        .call("length")?;
    let element = |values: &Values<'_, '_>| {
        let items = values.of(list).items()?.to_vec();
        Some(items.get(index).and_then(Value::as_str).map(str::to_owned))
    };
    // It only speaks against a move, so what it rests on does not matter.
    let elements = Context::new(project, module)
        .answers(module, element)?
        .add_to(&mut Marks::default());
    Some(elements.into_iter().flatten().collect())
}
