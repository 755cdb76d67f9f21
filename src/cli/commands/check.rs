//! `tfrefit check`

use std::path::PathBuf;

use crate::cli::change::{Change, Delivery};
use crate::cli::flags::{Format, SelectionFlags, WorkspaceFlags};
use crate::cli::session::{Exit, Session, leave};
use crate::engine;
use crate::host::{Error, Git, Result, Scope, Untracked};
use crate::report::formats::{annotations, code_quality, rdjson, sarif, xml};
use crate::report::text::Effect;
use crate::report::{json, text};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum CheckFormat {
    #[default]
    Text,
    Json,
    /// SARIF 2.1.0, with fixes
    Sarif,
    /// reviewdog's diagnostics, with suggestions
    Rdjson,
    /// Annotations for GitHub Actions
    Github,
    /// GitLab's Code Quality report
    Gitlab,
    Junit,
    Checkstyle,
}

/// Report findings, each with its fix or its refusal, and write nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit check
  tfrefit check live/prod --only count-to-for-each --var-file live/prod/ci.tfvars
  tfrefit check --base origin/main --format sarif")]
pub struct Check {
    /// The files and folders to report on [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: CheckFormat,
    /// Report only on the change since the merge base with REF, and look for its missing moves
    #[arg(long, value_name = "REF")]
    base: Option<String>,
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
        let mut workspace = session.read(scope, &self.workspace.options())?;
        let rules = workspace.rules(&self.selection.selection())?;
        let outcome = match &self.base {
            Some(base) => {
                let git = Git::open(&workspace.scope.root, "--base")?;
                let diff = workspace.set_base(&git, base, Untracked::AreNew)?.diff;
                workspace.analyse(|job| Ok(engine::check_since(job, &rules, &diff)))?
            }
            None => workspace.analyse(|job| Ok(engine::check(job, &rules)))?,
        };
        let job = &workspace.job;
        session.console.print(match self.format {
            CheckFormat::Text => {
                text::outcome(&outcome, Effect::Shown, session.console.out)
                    + &text::check_summary(&outcome, self.base.as_deref())
            }
            CheckFormat::Json => {
                json::render(&json::outcome(&job.sources, &outcome, Effect::Shown))
            }
            CheckFormat::Sarif => json::render(&sarif::log(&outcome, &rules)),
            CheckFormat::Rdjson => {
                let suggestions =
                    engine::suggestions(job, &rules, &outcome.findings, rdjson::takes);
                json::render(&rdjson::report(&outcome, &suggestions))
            }
            CheckFormat::Github => annotations::render(&outcome),
            CheckFormat::Gitlab => json::render(&code_quality::report(&outcome)),
            CheckFormat::Junit => xml::junit(&outcome),
            CheckFormat::Checkstyle => xml::checkstyle(&outcome),
        })?;
        let exit = Exit::of_findings(&outcome);
        leave((workspace, outcome));
        Ok(exit)
    }

    fn show_patch(&self, session: &Session, scope: Scope) -> Result<Exit> {
        let format = match self.format {
            CheckFormat::Text => Format::Text,
            CheckFormat::Json => Format::Json,
            _ => return Err(Error::new("--diff goes only with --format text or json")),
        };
        let delivery = Delivery {
            diff: true,
            format,
            ..Delivery::default()
        };
        let mut change = Change::open(session, scope, &self.workspace.options(), &delivery)?;
        let rules = change.rules(&self.selection.selection(), self.base.as_deref())?;
        change.finish(|job| engine::fix(job, &rules), Exit::of_anything)
    }
}
