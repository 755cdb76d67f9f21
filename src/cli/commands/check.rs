//! `tfrefit check`

use std::path::PathBuf;

use crate::cli::change::{Change, Delivery};
use crate::cli::flags::{Format, SelectionFlags, WorkspaceFlags};
use crate::cli::session::{Exit, Session, leave};
use crate::engine::{self, Outcome};
use crate::host::{Result, Scope, Workspace};
use crate::report::text::Effect;
use crate::report::{json, text};

/// Report findings, each with its fix or its refusal, and write nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit check
  tfrefit check live/prod --only count-to-for-each --var-file live/prod/ci.tfvars
  tfrefit check --format json")]
pub struct Check {
    /// The files and folders to report on [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also print the patch of `fix --diff`
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    workspace: WorkspaceFlags,
}

impl Check {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let scope = session.origin.scope(&self.paths)?;
        if self.diff {
            return self.show_patch(session, scope);
        }
        let (workspace, outcome) = self.check(session, scope)?;
        session.console.print(match self.format {
            Format::Text => {
                text::outcome(&outcome, Effect::Shown, session.console.out) + &text::check_summary(&outcome)
            }
            Format::Json => json::render(&json::outcome(&workspace.job.sources, &outcome, Effect::Shown)),
        })?;
        let exit = Exit::of_findings(&outcome);
        leave((workspace, outcome));
        Ok(exit)
    }

    /// One workspace's findings.
    fn check(&self, session: &Session, scope: Scope) -> Result<(Workspace, Outcome)> {
        let workspace = session.read(scope, &self.workspace.options())?;
        let rules = workspace.rules(&self.selection.selection())?;
        let outcome = workspace.analyse(|job| Ok(engine::check(job, &rules)))?;
        Ok((workspace, outcome))
    }

    fn show_patch(&self, session: &Session, scope: Scope) -> Result<Exit> {
        let delivery = Delivery { diff: true, format: self.format, ..Delivery::default() };
        let change = Change::open(session, scope, &self.workspace.options(), &delivery)?;
        let rules = change.workspace.rules(&self.selection.selection())?;
        change.finish(|job| engine::fix(job, &rules), Exit::of_anything)
    }
}
