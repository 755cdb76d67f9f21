//! What `verify` found in one deployment's plan. It names addresses and attributes, and never a value.

use anstyle::AnsiColor;
use serde_json::{Value as Json, json};

use super::{Palette, count};
use crate::model::{Plan, PlannedMove};

pub fn text(label: &str, plan: &Plan, palette: Palette) -> String {
    let (verdict, color) = if plan.changes.is_empty() {
        ("ok", AnsiColor::Green)
    } else {
        ("changed", AnsiColor::Red)
    };
    let mut totals = vec![count(plan.moves.len(), "move")];
    totals.extend((!plan.imports.is_empty()).then(|| count(plan.imports.len(), "import")));
    totals.push(match plan.changes.len() {
        0 => "nothing else".to_owned(),
        number => count(number, "other change"),
    });
    let mut lines = vec![format!(
        "{} {label}: {}",
        palette.paint(color.on_default().bold(), verdict),
        totals.join(", ")
    )];
    lines.extend(
        plan.moves
            .iter()
            .map(|it| format!("  move    {} to {}", it.from, it.to)),
    );
    lines.extend(
        plan.imports
            .iter()
            .map(|address| format!("  import  {address}")),
    );
    for change in &plan.changes {
        let action = palette.paint(AnsiColor::Red.on_default(), &format!("{:7}", change.action));
        let attributes = if change.attributes.is_empty() {
            String::new()
        } else {
            format!(" ({})", change.attributes.join(", "))
        };
        lines.push(format!("  {action} {}{attributes}", change.address));
    }
    let missing = plan.missing_moves();
    if !missing.is_empty() {
        lines.push(
            "\nhelp: identical objects are destroyed and created; to keep them, add this to the root module:"
                .to_owned(),
        );
        lines.extend(
            missing
                .iter()
                .map(|it| format!("\nmoved {{\n  from = {}\n  to   = {}\n}}", it.from, it.to)),
        );
    }
    lines.join("\n") + "\n\n"
}

pub fn add_json(plan: &Plan, entry: &mut Json) {
    let moves = |moves: &[PlannedMove]| {
        moves
            .iter()
            .map(|it| json!({ "from": it.from, "to": it.to }))
            .collect::<Json>()
    };
    let changes = (plan.changes.iter()).map(
        |it| json!({ "address": it.address, "action": it.action, "attributes": it.attributes }),
    );
    entry["moves"] = moves(&plan.moves);
    entry["imports"] = json!(plan.imports);
    entry["changes"] = changes.collect();
    entry["missing_moves"] = moves(&plan.missing_moves());
}
