//! `compare --format json`.

use serde_json::{Value as Json, json};

use super::error_of;
use crate::analysis::comparison::{Action, Change, Comparison, DeploymentComparison, Note};
use crate::model::{Address, path};
use crate::report::json::placed;

pub fn json(comparison: &Comparison) -> Json {
    let errors = comparison
        .unreadable()
        .into_iter()
        .filter_map(error_of)
        .map(|(at, message)| placed(&at, json!({ "message": message })));
    json!({
        "version": 1,
        "verdict": comparison.sameness().name(),
        "deployments": comparison.deployments.iter().map(deployment).collect::<Json>(),
        "errors": errors.collect::<Json>(),
    })
}

fn deployment(deployment: &DeploymentComparison) -> Json {
    json!({
        "root": path::display(&deployment.root),
        "name": deployment.name,
        "verdict": deployment.sameness().name(),
        "changes": deployment.changes.iter().map(change).collect::<Json>(),
        "notes": deployment.notes.iter().map(note).collect::<Json>(),
    })
}

fn change(change: &Change) -> Json {
    let is_doubtful = !change.is_certain && change.action != Action::Undecided;
    let stays = !matches!(change.action, Action::Destroy | Action::Forget);
    let entry = json!({
        "action": if is_doubtful { Action::Undecided } else { change.action }.name(),
        "possible_action": is_doubtful.then_some(change.action.name()),
        "address": change.address.to_string(),
        "from": change.old_address.as_ref().map(Address::to_string),
        "to": stays.then(|| change.address.to_string()),
        "argument": change.argument,
        "old": change.old_value,
        "new": change.new_value,
        "expression": change.expression,
        "in_base": change.is_in_base,
        "reason": change.reason,
        "remedy": change.remedy,
    });
    placed(&change.at, entry)
}

fn note(note: &Note) -> Json {
    let entry = json!({ "message": note.text });
    match &note.at {
        Some(at) => placed(at, entry),
        None => entry,
    }
}
