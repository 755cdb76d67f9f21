//! A comparison for the terminal.

use std::iter;

use anstyle::AnsiColor;

use super::{by_weight, error_of, label, place, tally, totals, verb};
use crate::analysis::comparison::{
    Action, Change, Comparison, DeploymentComparison, Note, Sameness,
};
use crate::report::Palette;

/// Past this many lines of one kind in a deployment, the rest are counted. Destroyed objects are all listed.
const MOST_OF_A_KIND: usize = 20;

pub fn text(comparison: &Comparison, base: &str, palette: Palette) -> String {
    let mut text = String::new();
    for (at, message) in comparison.unreadable().into_iter().filter_map(error_of) {
        text += &crate::report::text::error(Some(&at), &message, palette);
    }
    for deployment in by_weight(comparison) {
        text += &section(deployment, palette);
    }
    if comparison.deployments.is_empty() {
        return format!(
            "{}: the change since {base} reaches no deployment.\n",
            verdict(Sameness::Same, palette)
        );
    }
    if !text.ends_with("\n\n") {
        text.push('\n');
    }
    text + &format!(
        "{} since {base}. {}.\n",
        verdict(comparison.sameness(), palette),
        totals(comparison)
    )
}

fn verdict(sameness: Sameness, palette: Palette) -> String {
    let color = match sameness {
        Sameness::Same => AnsiColor::Green,
        Sameness::Undecided => AnsiColor::Yellow,
        Sameness::Differs => AnsiColor::Red,
    };
    palette.paint(color.on_default().bold(), sameness.name())
}

fn section(deployment: &DeploymentComparison, palette: Palette) -> String {
    let mut lines = vec![format!(
        "{} {}: {}",
        verdict(deployment.sameness(), palette),
        plain(&label(deployment)),
        tally(deployment)
    )];
    let mut remedies = Vec::new();
    for changes in deployment.changes.chunk_by(|a, b| a.action == b.action) {
        let shown = if changes[0].action == Action::Destroy {
            changes.len()
        } else {
            changes.len().min(MOST_OF_A_KIND)
        };
        for change in &changes[..shown] {
            lines.extend(entry(change, palette));
        }
        if shown < changes.len() {
            lines.push(format!(
                "  and {} more, which --format json lists",
                changes.len() - shown
            ));
        }
        for remedy in changes.iter().flat_map(|change| &change.remedy) {
            if !remedies.contains(&remedy) {
                remedies.push(remedy);
            }
        }
    }
    for Note { text, at, .. } in &deployment.notes {
        lines.push(plain(&format!(
            "  note: {text}{}",
            at.as_ref().map(|at| format!(" ({at})")).unwrap_or_default()
        )));
    }
    lines.extend(
        remedies
            .into_iter()
            .take(MOST_OF_A_KIND)
            .map(|remedy| plain(&format!("  help: {remedy}"))),
    );
    lines.join("\n") + if lines.len() > 1 { "\n\n" } else { "\n" }
}

fn entry(change: &Change, palette: Palette) -> Vec<String> {
    let color = match change.action {
        Action::Destroy | Action::Forget => AnsiColor::Red,
        Action::Update | Action::Undecided => AnsiColor::Yellow,
        Action::Create | Action::Import => AnsiColor::Green,
        Action::Move => AnsiColor::Cyan,
    };
    let verb = palette.paint(color.on_default(), &format!("{:11}", verb(change)));
    if let (Action::Move, Some(from)) = (change.action, &change.old_address) {
        return vec![format!(
            "  {verb} {}",
            plain(&format!("{from} to {}", change.address))
        )];
    }
    let mut details = Vec::new();
    if let Some(argument) = &change.argument {
        details.push(match (&change.old_value, &change.new_value) {
            (None, None) => format!("{argument}: {}", change.reason),
            (old, new) => format!(
                "{argument}: {} -> {}",
                old.as_deref().unwrap_or("(unknown)"),
                new.as_deref().unwrap_or("(unknown)")
            ),
        });
    }
    let is_said =
        change.argument.is_some() && change.old_value.is_none() && change.new_value.is_none();
    if !is_said && !change.is_self_evident() {
        details.push(change.reason.clone());
    }
    details.extend(change.expression.iter().map(|code| format!("in: {code}")));

    let heading = plain(format!("{}  ({})", change.address, place(change)).trim_start());
    iter::once(format!("  {verb} {heading}"))
        .chain(
            details
                .iter()
                .map(|detail| format!("{:14}{}", "", plain(detail))),
        )
        .collect()
}

/// Text from the repository cannot move the cursor or start a line of its own.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ").replace("##[", "# #[")
}
