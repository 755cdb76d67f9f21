//! `tfrefit search`

use std::path::PathBuf;

use crate::cli::change::{Change, Delivery};
use crate::cli::flags::{Format, WorkspaceFlags};
use crate::cli::session::{Exit, Session, leave};
use crate::codemod::RuleSet;
use crate::engine::{self, Job};
use crate::host::Result;
use crate::model::{Settings, Sources};
use crate::report::{json, text};

/// Find expressions by a pattern, and optionally replace them
#[derive(clap::Args)]
#[command(after_help = "\
In a pattern, _x matches any expression and _xs... the remaining arguments. A replacement that
matches the pattern itself, such as a swap or a wrapper, is made once.

Examples:
  tfrefit search 'element(_list, _index)'
  tfrefit search 'join(\"\", _xs)' --replace 'one(_xs)'
  tfrefit search 'var.old' modules --replace 'local.new' --write")]
pub struct Search {
    /// An expression with holes
    pattern: String,
    /// The files and folders to search [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print the patch that puts this code in place of each match
    #[arg(long, value_name = "CODE", allow_hyphen_values = true)]
    replace: Option<String>,
    /// Apply that patch
    #[arg(long, requires = "replace")]
    write: bool,
    /// Print that patch, as happens without --write
    #[arg(long, requires = "replace", conflicts_with = "write")]
    diff: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    workspace: WorkspaceFlags,
}

impl Search {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let rules = RuleSet::search(&self.pattern, self.replace.as_deref())?;
        let (scope, options) = (session.origin.scope(&self.paths)?, self.workspace.options());
        if let Some(replacement) = &self.replace {
            let delivery = Delivery {
                diff: !self.write,
                format: self.format,
                ..Delivery::default()
            };
            let exit = if self.write {
                Exit::of_errors
            } else {
                Exit::of_anything
            };
            let is_endless = matches_itself(&self.pattern, replacement)?;
            let run = |job: &Job| {
                if is_endless {
                    Ok(engine::fix_once(job, &rules))
                } else {
                    engine::fix(job, &rules)
                }
            };
            return Change::open(session, scope, &options, &delivery)?.finish(run, exit);
        }
        let workspace = session.read(scope, &options)?;
        let outcome = workspace.analyse(|job| Ok(engine::check(job, &rules)))?;
        session.console.print(match self.format {
            Format::Text => text::matches(&outcome, session.console.out),
            Format::Json => json::render(&json::matches(&outcome)),
        })?;
        let exit = Exit::of_findings(&outcome);
        leave((workspace, outcome));
        Ok(exit)
    }
}

fn matches_itself(pattern: &str, replacement: &str) -> Result<bool> {
    let files = [(
        "main.tf".to_owned(),
        format!("locals {{\n  it = (\n{replacement}\n)\n}}\n"),
    )];
    let job = Job {
        sources: Sources::in_memory(files.into()),
        settings: Settings::default(),
        paths: Vec::new(),
    };
    Ok(!engine::check(&job, &RuleSet::search(pattern, None)?)
        .findings
        .is_empty())
}
