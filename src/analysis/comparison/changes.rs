//! Matches the old objects with the new ones, and lists what is not the same.

use super::blocked;
use std::collections::BTreeSet;
use std::iter;

use rustc_hash::FxHashMap;

use super::inventory::{
    Check, Existence, Failure, Inventory, Object, ObjectKind, Setting, SettingRole,
};
use super::replay::Replay;
use super::result::{IS_MOVED, IS_NEW};
use super::values::{Difference, How};
use super::{Action, Change, DeploymentComparison, Note, NoteKind, values, wording};
use crate::eval::{Digest, PathStep, Value};
use crate::instance::ProviderUse;
use crate::model::attributes::Typing;
use crate::model::{Address, InstanceKey, attributes};

/// The objects of both revisions, once the moves are made.
#[derive(Default)]
pub(super) struct Matching<'i> {
    pub kept: Vec<(&'i Object, &'i Object)>,
    /// Each with the address that it has after the moves.
    pub lost: Vec<(&'i Object, Address)>,
    pub created: Vec<&'i Object>,
    /// The old objects that are kept unless an object which may exist blocks their move.
    pub may_be_blocked: Vec<&'i Object>,
}

impl<'i> Matching<'i> {
    pub fn of(old: &'i Inventory, new: &'i Inventory, replay: &Replay) -> Self {
        let mut free: FxHashMap<&Address, &Object> = new
            .objects
            .iter()
            .map(|object| (&object.address, object))
            .collect();
        let mut moved: Vec<(&Object, Address)> = old
            .objects
            .iter()
            .map(|object| (object, replay.final_address(&object.address)))
            .collect();
        // An object cannot move to an address that another has kept.
        moved.sort_by_key(|(object, address)| object.address != *address);
        let blockers = blocked::blockers(old, replay);
        let mut matching = Self::default();
        for (object, address) in moved {
            match blockers.get(&object.address) {
                Some(blocker)
                    if blocker.existence.is_certain() && blocker.kind == ObjectKind::Resource =>
                {
                    matching.lost.push((object, address));
                    continue;
                }
                Some(_) => matching.may_be_blocked.push(object),
                None => {}
            }
            match free.get(&address) {
                Some(&successor)
                    if (object.kind == ObjectKind::RemoteCall)
                        == (successor.kind == ObjectKind::RemoteCall) =>
                {
                    free.remove(&address);
                    matching.kept.push((object, successor));
                }
                _ => matching.lost.push((object, address)),
            }
        }
        matching.created = new
            .objects
            .iter()
            .filter(|object| free.contains_key(&object.address))
            .collect();
        matching
    }
}

/// Whether two addresses may be of one object, or one may lie inside the other.
pub(super) fn may_overlap(a: &Address, b: &Address) -> bool {
    iter::zip(&a.0, &b.0).all(|(a, b)| {
        a.name == b.name
            && match (&a.key, &b.key) {
                (Some(a), Some(b)) => a.may_equal(b),
                // The move that is implied for index 0.
                (Some(InstanceKey::AnyIndex), None) => !a.is_module(),
                (a, b) => a == b,
            }
    })
}

pub(super) fn between<'i>(
    old: &'i Inventory,
    new: &'i Inventory,
    replay: &Replay,
    out: &mut DeploymentComparison,
) -> Matching<'i> {
    for (inventory, is_in_base) in [(new, false), (old, true)] {
        if let Some((cause, at)) = &inventory.cut_off {
            let change = Change::new(
                Action::Undecided,
                Address::default(),
                at.clone(),
                format!("the comparison {}", wording::doubt(cause)),
            );
            out.changes.push(Change {
                is_in_base,
                cause: Some(cause.clone()),
                ..change
            });
            return Matching::default();
        }
    }
    let matching = Matching::of(old, new, replay);
    let unlisted = Unlisted::of(old, new, replay);
    for &(old, new) in &matching.kept {
        out.changes.extend(kept(old, new, replay));
    }
    for (object, address) in &matching.lost {
        out.changes
            .extend(lost(object, address, replay, &unlisted, &matching));
    }
    for object in &matching.created {
        out.changes
            .extend(created(object, replay, &unlisted, &matching));
    }
    for object in &matching.may_be_blocked {
        let reason = "its move fails if the target has objects already";
        out.changes.push(Change {
            is_in_base: true,
            ..Change::new(
                Action::Undecided,
                object.address.clone(),
                object.at.clone(),
                reason,
            )
        });
    }
    failures(old, new, replay, out);
    new_checks(old, new, out);
    matching
}

/// The addresses that stand for objects which are not listed one by one.
struct Unlisted<'i> {
    /// After the moves.
    old: Vec<Address>,
    new: Vec<&'i Address>,
    /// Whether a move takes some of the old ones to addresses that cannot be told.
    are_split: bool,
}

impl<'i> Unlisted<'i> {
    fn of(old: &Inventory, new: &'i Inventory, replay: &Replay) -> Self {
        let olds = unlisted_in(old);
        Self {
            are_split: olds.iter().any(|address| replay.splits(address)),
            old: olds
                .iter()
                .map(|address| replay.final_address(address))
                .collect(),
            new: unlisted_in(new),
        }
    }
}

fn unlisted_in(inventory: &Inventory) -> Vec<&Address> {
    let objects = inventory
        .objects
        .iter()
        .filter(|object| stands_for_others(object))
        .map(|object| &object.address);
    objects
        .chain(inventory.failures.iter().map(|failure| &failure.address))
        .collect()
}

pub(super) fn stands_for_others(object: &Object) -> bool {
    object.kind == ObjectKind::RemoteCall || !object.address.has_known_keys()
}

fn kept(old: &Object, new: &Object, replay: &Replay) -> Vec<Change> {
    let change = |action, reason: &str| Change {
        old_address: Some(old.address.clone()),
        ..Change::new(action, new.address.clone(), new.at.clone(), reason)
    };
    let mut changes = Vec::new();
    if old.address != new.address
        && matches!(new.kind, ObjectKind::Resource | ObjectKind::RemoteCall)
    {
        changes.push(change(Action::Move, IS_MOVED));
    }
    if old.symbol().ty != new.symbol().ty && new.kind == ObjectKind::Resource {
        changes.push(change(
            Action::Undecided,
            "it moves to another type, and what that does is up to the provider",
        ));
        return changes;
    }
    if new.kind == ObjectKind::Resource && replay.removal(&new.address).is_some() {
        changes.push(change(
            Action::Undecided,
            "the new code does not plan: a removed block names it, and it is still declared",
        ));
    }
    if new.kind == ObjectKind::RemoteCall && replay.has_implied_move(&old.address) {
        changes.push(change(Action::Undecided, "OpenTofu moves a call unasked only if its module has resources of its own and no moves"));
    }
    if stands_for_others(old) && replay.splits(&old.address) {
        changes.push(change(Action::Undecided, wording::split(old)));
    }
    if !old.existence.is_same(&new.existence) {
        let mut change = change(
            Action::Undecided,
            match (old.existence.is_certain(), new.existence.is_certain()) {
                (true, _) => "it may be destroyed",
                (_, true) => "it may be created",
                _ => "it may not have the same instances",
            },
        );
        wording::add_existence(
            &mut change,
            if new.existence.is_certain() { old } else { new },
            new.existence.is_certain(),
        );
        changes.push(change);
    }
    for (name, difference) in differences(old, new) {
        changes.push(wording::update(old, new, &name, &difference));
    }
    changes
}

/// Each difference between two objects' settings and providers, with the name of the setting.
pub(super) fn differences(old: &Object, new: &Object) -> Vec<(String, Difference)> {
    let mut found = Vec::new();
    for name in BTreeSet::from_iter(old.settings.keys().chain(new.settings.keys())) {
        let (ours, theirs) = (old.settings.get(name), new.settings.get(name));
        let typing = match ours.or(theirs) {
            Some(setting) if setting.role == SettingRole::Behaviour => Typing::Converted,
            _ if new.kind == ObjectKind::Provider => Typing::Converted,
            _ => attributes::typing(new.symbol()),
        };
        let mut own = values::differences(
            ours.map(|own| &own.value),
            theirs.map(|own| &own.value),
            typing,
        );
        // A module may tell an argument that is null from one that is left out.
        if own.is_empty()
            && ours.is_some() != theirs.is_some()
            && matches!(new.kind, ObjectKind::RemoteCall | ObjectKind::LocalCall)
        {
            own.push(Difference {
                path: Vec::new(),
                old: None,
                new: None,
                how: How::Form("a null, which is not the default"),
            });
        }
        let role = ours.or(theirs).map(|setting| setting.role);
        if new.kind == ObjectKind::Resource
            && typing != Typing::Exact
            && role != Some(SettingRole::Behaviour)
        {
            for difference in &mut own {
                doubt_without_schema(difference, new, name, role == Some(SettingRole::Blocks));
            }
        }
        let is_json = |setting: &Setting| setting.at.file.is_json();
        if let Some((ours, theirs)) = ours.zip(theirs)
            && (ours.role != theirs.role || is_json(ours) != is_json(theirs))
        {
            for difference in &mut own {
                difference.how = How::Form("being blocks or an argument");
            }
        }
        found.extend(own.into_iter().map(|difference| (name.clone(), difference)));
    }
    for (name, ours) in &old.providers {
        found.extend(
            provider_difference(ours, new.providers.get(name))
                .map(|difference| ("provider".to_owned(), difference)),
        );
    }
    for (name, theirs) in &new.providers {
        if !old.providers.contains_key(name) {
            found.extend(
                provider_difference(theirs, None)
                    .map(|difference| ("provider".to_owned(), difference)),
            );
        }
    }
    found
}

/// Only the schema has an argument's default, and tells whether it is sensitive anyway.
fn doubt_without_schema(
    difference: &mut Difference,
    object: &Object,
    setting: &str,
    is_block: bool,
) {
    let values = [&difference.old, &difference.new];
    let is_left_out = values
        .iter()
        .any(|value| value.as_ref().is_none_or(Value::is_null));
    let is_primitive = values
        .into_iter()
        .flatten()
        .any(|value| value.to_text().is_some());
    if is_left_out && is_primitive && (is_block || difference.path.is_empty()) {
        difference.how = How::Form("a value that may be the default");
    } else if difference.how == How::Sensitivity
        && attributes::may_be_secret(object.symbol(), setting)
    {
        difference.how = How::Form("what is marked as sensitive");
    }
}

fn may_be_null_output(object: &Object) -> bool {
    object
        .settings
        .values()
        .any(|setting| setting.role == SettingRole::NullableOutput)
}

/// A change within one configuration is that configuration's own, and is not repeated for each user.
fn provider_difference(ours: &ProviderUse, theirs: Option<&ProviderUse>) -> Option<Difference> {
    let mut how = How::Form("the provider configuration");
    if let Some(theirs) = theirs {
        let mut found = values::differences(
            Some(&ours.settings),
            Some(&theirs.settings),
            Typing::Converted,
        );
        if ours.address == theirs.address {
            found.retain(|difference| {
                difference.path.first() != Some(&PathStep::Key("arguments".to_owned()))
            });
        }
        if found.is_empty() {
            return None;
        }
        if found.iter().any(Difference::is_certain) {
            how = How::Value;
        }
    }
    Some(Difference {
        path: Vec::new(),
        old: Some(ours.address.as_str().into()),
        new: theirs.map(|own| own.address.as_str().into()),
        how,
    })
}

fn lost(
    object: &Object,
    address: &Address,
    replay: &Replay,
    unlisted: &Unlisted<'_>,
    matching: &Matching<'_>,
) -> Option<Change> {
    let is_moved = *address != object.address;
    let (action, reason) = match (object.kind, replay.removal(address)) {
        (ObjectKind::Provider, _) if !is_default_provider(object) => return None,
        (ObjectKind::Provider | ObjectKind::Other, _) => {
            (Action::Undecided, "the block is gone".to_owned())
        }
        _ if may_be_null_output(object) => (
            Action::Undecided,
            "it is gone, unless it was null".to_owned(),
        ),
        _ if stands_for_others(object) && replay.splits(&object.address) => {
            (Action::Undecided, wording::split(object).to_owned())
        }
        _ if let Some(cover) = unlisted.new.iter().find(|cover| covers(cover, address)) => (
            Action::Undecided,
            format!("it is destroyed unless {cover} includes it"),
        ),
        _ if stands_for_others(object)
            && matching
                .created
                .iter()
                .any(|new| may_overlap(address, &new.address)) =>
        {
            (
                Action::Undecided,
                "its objects are destroyed unless they have the new addresses".to_owned(),
            )
        }
        (_, Some(false)) => (
            Action::Forget,
            "a removed block leaves it standing".to_owned(),
        ),
        (_, Some(true)) => (Action::Destroy, "a removed block destroys it".to_owned()),
        _ if is_moved => (
            Action::Destroy,
            format!("it moves to {address}, which is not declared or is taken"),
        ),
        _ if replay.declares(address) => (Action::Destroy, "its key is gone".to_owned()),
        _ => (Action::Destroy, "it is no longer declared".to_owned()),
    };
    let mut change = Change {
        old_address: Some(object.address.clone()),
        is_in_base: true,
        ..Change::new(action, object.address.clone(), object.at.clone(), reason)
    };
    wording::add_existence(&mut change, object, true);
    if change.cause.is_none() && action == Action::Undecided {
        let cover = matching
            .created
            .iter()
            .find(|new| covers(&new.address, address));
        change.cause = cover
            .and_then(|new| new.existence.doubt.clone())
            .map(|(cause, _)| cause);
    }
    Some(change)
}

/// Whether some unlisted objects may include the one at an address. A block that fails has no key of its own.
pub(super) fn covers(unlisted: &Address, address: &Address) -> bool {
    let is_whole_block = unlisted.last_key().is_none()
        && unlisted.0.len() <= address.0.len()
        && *unlisted == Address(address.0[..unlisted.0.len()].to_vec()).without_last_key();
    may_overlap(address, unlisted) || is_whole_block
}

fn is_default_provider(provider: &Object) -> bool {
    matches!(&provider.address.0[..], [only] if only.name.matches('.').count() == 1)
        && !provider.settings.is_empty()
}

fn created(
    object: &Object,
    replay: &Replay,
    unlisted: &Unlisted<'_>,
    matching: &Matching<'_>,
) -> Option<Change> {
    let is_covered = unlisted
        .old
        .iter()
        .any(|cover| covers(cover, &object.address) || may_overlap(cover, &object.address))
        || stands_for_others(object)
            && matching
                .lost
                .iter()
                .any(|(_, address)| may_overlap(address, &object.address));
    let (action, reason) = match object.kind {
        ObjectKind::Provider if !is_default_provider(object) => return None,
        ObjectKind::Provider | ObjectKind::Other => (Action::Undecided, "the block is new"),
        _ if may_be_null_output(object) => (Action::Undecided, "it is new, unless it is null"),
        _ if is_covered || unlisted.are_split && replay.may_move_to(&object.address) => (
            Action::Undecided,
            "it is created unless one of the old objects ends up there",
        ),
        _ if replay.imports(&object.address) => (Action::Import, "an import block names it"),
        _ => (Action::Create, IS_NEW),
    };
    let mut change = Change::new(action, object.address.clone(), object.at.clone(), reason);
    wording::add_existence(&mut change, object, false);
    Some(change)
}

/// A failure that both revisions have is no change, though nothing plans.
fn failures(old: &Inventory, new: &Inventory, replay: &Replay, out: &mut DeploymentComparison) {
    let in_old: BTreeSet<_> = old
        .failures
        .iter()
        .map(|failure| {
            (
                replay.final_address(&failure.address),
                &failure.message,
                &failure.hidden_code,
            )
        })
        .collect();
    let in_new: BTreeSet<_> = new
        .failures
        .iter()
        .map(|failure| {
            (
                failure.address.clone(),
                &failure.message,
                &failure.hidden_code,
            )
        })
        .collect();
    let mut reported = BTreeSet::new();
    let news = new
        .failures
        .iter()
        .map(|failure| (failure, failure.address.clone(), &in_old, false));
    let olds = old.failures.iter().map(|failure| {
        (
            failure,
            replay.final_address(&failure.address),
            &in_new,
            true,
        )
    });
    for (failure, address, in_other, is_in_base) in news.chain(olds) {
        let Failure {
            at,
            message,
            is_certain,
            ..
        } = failure;
        let is_shared = in_other.contains(&(address, message, &failure.hidden_code));
        if !reported.insert((is_shared || is_in_base, is_shared, message)) {
            continue;
        }
        if is_shared && *is_certain {
            out.notes.push(Note::new(
                NoteKind::Other,
                format!("{} fails in both revisions: {message}", failure.address),
                Some(at.clone()),
            ));
        } else if !is_shared {
            let reason = format!(
                "{} {} plan: {message}",
                if is_in_base {
                    "the base"
                } else {
                    "the new code"
                },
                if *is_certain { "does not" } else { "may not" }
            );
            let breaks_the_plan = *is_certain && old.failures.is_empty();
            out.changes.push(Change {
                is_in_base,
                breaks_the_plan,
                ..Change::new(
                    Action::Undecided,
                    failure.address.clone(),
                    at.clone(),
                    reason,
                )
            });
        }
    }
}

fn new_checks(old: &Inventory, new: &Inventory, out: &mut DeploymentComparison) {
    let mut known: FxHashMap<Digest, Vec<&Existence>> = FxHashMap::default();
    for check in &old.checks {
        if let Some(digest) = values::digest(&check.condition) {
            known.entry(digest).or_default().push(&check.existence);
        }
    }
    for Check {
        address,
        at,
        condition,
        existence,
    } in &new.checks
    {
        let mut earlier = values::digest(condition)
            .and_then(|own| known.get(&own))
            .into_iter()
            .flatten();
        if !earlier.any(|old| old.conditions.is_subset(&existence.conditions)) {
            let change = Change::new(
                Action::Undecided,
                address.clone(),
                at.clone(),
                "a new condition may stop the plan",
            );
            out.changes.push(Change {
                cause: condition.cause().cloned(),
                expression: wording::expression_at(at),
                ..change
            });
        }
    }
}
