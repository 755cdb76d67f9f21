//! The commands that work through git, run as a user would: `review`, `check --base` and batch migration.

mod batch;
mod comments;
mod compare;
mod missing_moves;
mod positions;
mod posting;
mod proved;
mod revisions;
mod service;

/// A counted resource whose fix is one range.
const COUNTED: &str = r#"locals {
  zones = ["a", "b"]
}

resource "terraform_data" "zone" {
  count = length(local.zones)
  input = local.zones[count.index]
}
"#;

/// Outputs with one finding each.
fn legacy_outputs(number: usize) -> String {
    (0..number)
        .map(|it| format!("output \"o{it}\" {{\n  value = \"${{upper(\"{it}\")}}\"\n}}\n\n"))
        .collect()
}
