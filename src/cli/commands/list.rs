//! `tfrefit list`

use std::path::PathBuf;

use anstyle::Style;
use serde_json::json;

use crate::cli::flags::Format;
use crate::cli::session::{Exit, Session};
use crate::codemod::Codemod;
use crate::host::{Library, Preferences, Result, Selection};
use crate::report::{Palette, json};

/// List the codemods, and which of them run here
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit list
  tfrefit list --codemods tools/codemods --format json")]
pub struct List {
    /// Load your own codemods
    #[arg(long, value_name = "FILE|DIR")]
    codemods: Vec<PathBuf>,
    /// The form of the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl List {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let preferences = Preferences::of(&session.origin.module_scope())?;
        let catalogue = Library::load(&session.origin, &preferences, &self.codemods)?.catalogue;
        let choice = preferences.choice(&catalogue, &Selection::default());
        let is_on = |it: &&Codemod| {
            (!it.opt_in || choice.enable.contains(&it.name)) && !choice.disable.contains(&it.name)
        };
        let mut all: Vec<&Codemod> = catalogue.all().collect();
        all.sort_by_key(|codemod| &codemod.name);
        let entry = |it: &&Codemod| json!({ "name": it.name, "description": it.description, "enabled": is_on(it), "shipped": it.is_shipped });
        session.console.print(match self.format {
            Format::Text => {
                let (on, off): (Vec<_>, Vec<_>) = all.into_iter().partition(is_on);
                section("On:", &on, session.console.out)
                    + &section(
                        "Opt-in, with --only NAME or `enable` in .tfrefit.hcl:",
                        &off,
                        session.console.out,
                    )
                    + "`tfrefit explain NAME` says more.\n"
            }
            Format::Json => json::render(
                &json!({ "version": 1, "codemods": all.iter().map(entry).collect::<Vec<_>>() }),
            ),
        })?;
        Ok(Exit::Success)
    }
}

fn section(heading: &str, codemods: &[&Codemod], palette: Palette) -> String {
    let Some(width) = codemods.iter().map(|codemod| codemod.name.len()).max() else {
        return String::new();
    };
    let line = |it: &&Codemod| {
        let home = if it.is_shipped {
            String::new()
        } else {
            format!(" ({})", it.file.path())
        };
        format!(
            "  {}  {}{home}\n",
            palette.paint(Style::new().bold(), &format!("{:width$}", it.name)),
            it.description
        )
    };
    format!(
        "{heading}\n{}\n",
        codemods.iter().map(line).collect::<String>()
    )
}
