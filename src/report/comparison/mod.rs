//! What `compare` found: as a short plan, as JSON, and as Markdown for a pull request.

mod json;
mod markdown;
mod text;

use std::collections::{BTreeMap, BTreeSet};

pub use self::json::json;
pub use self::markdown::markdown;
pub use self::text::text;
use super::count;
use crate::analysis::comparison::{
    Action, Change, Comparison, DeploymentComparison, Sameness, Unreadable,
};
use crate::model::{Address, path};
use crate::syntax::Location;

/// Such as `live/prod` or `network (staging)`.
fn label(deployment: &DeploymentComparison) -> String {
    let root = path::display(&deployment.root);
    match deployment.name.as_str() {
        "default" => root.to_owned(),
        name if name == root => root.to_owned(),
        name => format!("{root} ({name})"),
    }
}

/// What is done to an object, or may be.
fn verb(change: &Change) -> String {
    match change.action {
        Action::Undecided => "undecided".to_owned(),
        action if change.is_certain => action.name().to_owned(),
        action => format!("may {}", action.name()),
    }
}

/// Such as `1 to destroy, 2 undecided, 3 moves`. An object counts once for each action.
fn tally(deployment: &DeploymentComparison) -> String {
    let mut objects: BTreeMap<Action, BTreeSet<&Address>> = BTreeMap::new();
    for change in &deployment.changes {
        let action = if change.is_certain {
            change.action
        } else {
            Action::Undecided
        };
        objects.entry(action).or_default().insert(&change.address);
    }
    let mut parts = Vec::new();
    for (action, addresses) in objects {
        parts.push(match action {
            Action::Move => count(addresses.len(), "move"),
            Action::Undecided => format!("{} undecided", addresses.len()),
            _ => format!("{} to {}", addresses.len(), action.name()),
        });
    }
    match deployment.sameness() {
        _ if !deployment.unreadable.is_empty() => "a file cannot be read".to_owned(),
        Sameness::Same if parts.is_empty() => "nothing changes".to_owned(),
        Sameness::Same => format!("{}, and nothing else", parts.concat()),
        _ => parts.join(", "),
    }
}

/// Such as `3 deployments: 1 differs, 2 same`.
fn totals(comparison: &Comparison) -> String {
    let mut parts = Vec::new();
    for sameness in [Sameness::Differs, Sameness::Undecided, Sameness::Same] {
        match (
            comparison
                .deployments
                .iter()
                .filter(|own| own.sameness() == sameness)
                .count(),
            sameness,
        ) {
            (0, _) => {}
            (number @ 2.., Sameness::Differs) => parts.push(format!("{number} differ")),
            (number, _) => parts.push(format!("{number} {}", sameness.name())),
        }
    }
    format!(
        "{}: {}",
        count(comparison.deployments.len(), "deployment"),
        parts.join(", ")
    )
}

/// The deployments, those with the weightiest change first.
fn by_weight(comparison: &Comparison) -> Vec<&DeploymentComparison> {
    let mut deployments: Vec<&DeploymentComparison> = comparison.deployments.iter().collect();
    deployments.sort_by_key(|deployment| {
        (
            std::cmp::Reverse(deployment.sameness()),
            deployment
                .changes
                .first()
                .map_or(Action::Move, |change| change.action),
        )
    });
    deployments
}

fn place(change: &Change) -> String {
    if change.is_in_base {
        format!("{} in the base", change.at)
    } else {
        change.at.to_string()
    }
}

/// The place where a file stops making sense, and why.
fn error_of(Unreadable { file, is_in_base }: &Unreadable) -> Option<(Location, String)> {
    let error = file.error()?;
    Some((
        file.locate(error.span),
        if *is_in_base {
            format!("in the base: {}", error.message)
        } else {
            error.message.clone()
        },
    ))
}
