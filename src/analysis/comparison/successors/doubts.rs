//! Turns down the pairs whose likeness says too little: they may be two different things that only look alike.

use super::pairing::{Leftovers, Likeness, Placed, reads};
use super::signature;
use crate::analysis::comparison::inventory::{Object, ObjectKind};
use crate::analysis::comparison::replay::{self, Replay};
use crate::analysis::comparison::{Revisions, changes};
use crate::model::{Address, InstanceKey};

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
            Likeness::Name | Likeness::OnlyInstance => true,
            Likeness::Code => !self.is_in_other_call(old, to) && !certainly_differ(old.object, new),
            Likeness::AllInstances | Likeness::Values if signature::of_name(new).is_some() => true,
            Likeness::AllInstances | Likeness::Values => {
                !self.differs_only_by_key(old, new)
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
                before != after && !reads(self.revisions.new, new, "each")
            }
            _ => false,
        }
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

fn certainly_differ(old: &Object, new: &Object) -> bool {
    changes::differences(old, new)
        .iter()
        .any(|(_, difference)| difference.is_certain())
}
