//! A comparison for a pull request. It shows no value, since those may come from a flag or a var file.

use std::collections::{BTreeMap, BTreeSet};

use super::{by_weight, error_of, label, place, tally, totals, verb};
use crate::analysis::comparison::{Action, Comparison, DeploymentComparison};
use crate::report::markdown::{code, prose, table};

/// Deployments with the same changes share a row, which names this many of them.
const MOST_NAMES: usize = 8;
const MOST_ROWS: usize = 25;
const MOST_CHANGES: usize = 15;

/// The verdict, a table of the deployments, and their changes as far as `limit` bytes allow.
pub fn markdown(comparison: &Comparison, limit: usize) -> String {
    if comparison.deployments.is_empty() {
        return "**same**: this change reaches no deployment.".to_owned();
    }
    let mut text = format!(
        "**{}**. {}.\n",
        comparison.sameness().name(),
        totals(comparison)
    );
    let groups = groups(comparison);
    let rows = groups.iter().take(MOST_ROWS).map(|group| {
        [
            names(group, MOST_NAMES),
            group[0].sameness().name().to_owned(),
            tally(group[0]),
        ]
    });
    let mut sections = vec![format!(
        "\n{}",
        table(["Deployment", "Verdict", "Changes"], rows)
    )];
    if groups.len() > MOST_ROWS || groups.iter().any(|group| group.len() > MOST_NAMES) {
        sections.push(all_names(comparison));
    }
    for (at, message) in comparison.unreadable().into_iter().filter_map(error_of) {
        sections.push(format!(
            "\n{} cannot be read: {}\n",
            code(&at.to_string()),
            prose(&message)
        ));
    }
    sections.extend(groups.iter().filter_map(|group| details(group)));
    for section in sections {
        if text.len() + section.len() > limit {
            return text + "\nThere is no room for more. `tfrefit compare --base` lists it all.";
        }
        text += &section;
    }
    text.trim_end().to_owned()
}

fn groups(comparison: &Comparison) -> Vec<Vec<&DeploymentComparison>> {
    let mut groups: Vec<Vec<&DeploymentComparison>> = Vec::new();
    let mut positions = BTreeMap::new();
    for deployment in by_weight(comparison) {
        let position = *positions
            .entry((deployment.sameness(), lines(deployment)))
            .or_insert(groups.len());
        groups.resize(groups.len().max(position + 1), Vec::new());
        groups[position].push(deployment);
    }
    groups
}

fn names(deployments: &[&DeploymentComparison], most: usize) -> String {
    let shown: Vec<String> = deployments
        .iter()
        .take(most)
        .map(|deployment| code(&label(deployment)))
        .collect();
    match deployments.len() - shown.len() {
        0 => shown.join(", "),
        hidden => format!("{} and {hidden} more", shown.join(", ")),
    }
}

fn all_names(comparison: &Comparison) -> String {
    let mut lists = Vec::new();
    for deployments in by_weight(comparison).chunk_by(|a, b| a.sameness() == b.sameness()) {
        lists.push(format!(
            "**{}**: {}",
            deployments[0].sameness().name(),
            names(deployments, usize::MAX)
        ));
    }
    folded("All deployments", &lists.join("\n\n"))
}

fn details(group: &[&DeploymentComparison]) -> Option<String> {
    let mut lines = lines(group[0]);
    if lines.len() > MOST_CHANGES {
        let hidden = lines.drain(MOST_CHANGES..).count();
        lines.push(format!("- and {hidden} more"));
    }
    let list = format!("{}\n\n{}", names(group, 1), lines.join("\n"));
    match group[0].changes.first().map(|change| change.action) {
        _ if lines.is_empty() => None,
        Some(Action::Destroy) => Some(format!("\n{list}\n")),
        _ => Some(folded(&tally(group[0]), &list)),
    }
}

/// The summary holds none of the repository's text.
fn folded(summary: &str, body: &str) -> String {
    format!("\n<details><summary>{summary}</summary>\n\n{body}\n\n</details>\n")
}

fn lines(deployment: &DeploymentComparison) -> Vec<String> {
    let mut lines = Vec::new();
    for change in &deployment.changes {
        let address = code(&change.address.to_string());
        let mut line = match (change.action, &change.old_address, &change.argument) {
            (Action::Move, Some(from), _) => {
                format!("- move {} to {address}", code(&from.to_string()))
            }
            (_, _, Some(argument)) => {
                format!("- **{}** {} of {address}", verb(change), code(argument))
            }
            _ if change.address.0.is_empty() => {
                format!("- **{}** at {}", verb(change), code(&place(change)))
            }
            _ => format!("- **{}** {address}", verb(change)),
        };
        if !change.is_self_evident() {
            line += &format!(": {}", prose(&change.reason));
        }
        lines.push(line);
    }
    lines.extend(
        deployment
            .notes
            .iter()
            .map(|note| format!("- note: {}", prose(&note.text))),
    );
    let remedies: BTreeSet<&String> = deployment
        .changes
        .iter()
        .flat_map(|change| &change.remedy)
        .collect();
    lines.extend(
        remedies
            .into_iter()
            .map(|remedy| format!("- to settle it: {}", prose(remedy))),
    );
    lines
}
