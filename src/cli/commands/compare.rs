//! `tfrefit compare`

use std::path::PathBuf;

use crate::analysis::comparison::Sameness;
use crate::cli::flags::{Format, WorkspaceFlags};
use crate::cli::session::{Exit, Session, leave};
use crate::engine;
use crate::host::{Git, Result, Selection, Untracked};
use crate::model::Assumption;
use crate::report::{comparison, json};

/// Say what the change since a commit does to each deployment, with no plan, state or account
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit compare --base origin/main
  tfrefit compare --base HEAD live/prod --var-file live/prod/ci.tfvars
  tfrefit compare --base origin/main --format json

Exit codes: 0 for same, 2 for differs, 3 for undecided, 1 for an error.")]
pub struct Compare {
    /// Compare only the deployments that use these directories or files [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The branch or commit that is deployed; the change starts at its merge base with HEAD
    #[arg(long, value_name = "REF", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    base: String,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    workspace: WorkspaceFlags,
}

impl Compare {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let scope = session.origin.scope(&self.paths)?;
        let git = Git::open(&scope.root, "compare")?;
        let mut workspace = session.read(scope, &self.workspace.options())?;
        // Only the codemods know the names of their own assumptions.
        let mut assumptions = workspace.job.settings.assumptions.iter();
        if assumptions.any(|assumption| matches!(assumption, Assumption::Named(_))) {
            workspace.rules(&Selection::default())?;
        }
        workspace.set_base(&git, &self.base, Untracked::AreNew)?;
        let comparison = engine::compare(&workspace.job);
        session.console.print(match self.format {
            Format::Text => comparison::text(&comparison, &self.base, session.console.out),
            Format::Json => json::render(&comparison::json(&comparison)),
        })?;
        let exit = match comparison.sameness() {
            _ if !comparison.unreadable().is_empty() => Exit::Error,
            Sameness::Same => Exit::Success,
            Sameness::Undecided => Exit::Undecided,
            Sameness::Differs => Exit::Findings,
        };
        leave(workspace);
        Ok(exit)
    }
}
