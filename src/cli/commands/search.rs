//! `tfrefit search`

use std::path::PathBuf;

use crate::cli::change::{Change, Delivery};
use crate::cli::flags::{Format, WorkspaceFlags};
use crate::cli::session::{Exit, Session, leave};
use crate::codemod::RuleSet;
use crate::engine;
use crate::host::Result;
use crate::report::{json, text};

/// Find expressions by a pattern, and optionally replace them
#[derive(clap::Args)]
#[command(after_help = "\
In a pattern, _x matches any expression and _xs... the remaining arguments.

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
        if self.replace.is_some() {
            let delivery = Delivery { diff: !self.write, format: self.format, ..Delivery::default() };
            let exit = if self.write { Exit::of_errors } else { Exit::of_anything };
            return Change::open(session, scope, &options, &delivery)?
                .finish(|job| engine::fix(job, &rules), exit);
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
