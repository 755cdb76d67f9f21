//! The code on which a new plan would fail, and the conditions that it newly has to meet.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::inventory::{Check, Existence, Failure, Inventory};
use super::replay::Replay;
use super::{Action, Change, DeploymentComparison, Note, NoteKind, values, wording};
use crate::eval::Digest;

/// A failure that both revisions have is no change, though nothing plans.
pub(super) fn failures(
    old: &Inventory,
    new: &Inventory,
    replay: &Replay,
    out: &mut DeploymentComparison,
) {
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
        if is_shared && !failure.hidden_code.is_empty() {
            // Should the engine accept what is taken to fail, a change in the block would go unseen.
            let reason = format!("its instances cannot be listed in either revision: {message}");
            out.changes.push(Change::new(
                Action::Undecided,
                failure.address.clone(),
                at.clone(),
                reason,
            ));
        } else if is_shared && *is_certain {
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

pub(super) fn new_checks(old: &Inventory, new: &Inventory, out: &mut DeploymentComparison) {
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
