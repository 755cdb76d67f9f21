//! `tfrefit fix`

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::cli::batch::{BatchFlags, Task};
use crate::cli::change::{Change, Delivery};
use crate::cli::flags::{Format, SelectionFlags, WorkspaceFlags};
use crate::cli::session::{Exit, Session, leave};
use crate::engine;
use crate::host::{Buffer, Error, Options, Result, Workspace};
use crate::model::MoveStyle;
use crate::report::text::Effect;
use crate::report::{json, patch, text};

/// Apply fixes until none is left, then list what changed and what was refused
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit fix --diff
  tfrefit fix modules/vpc --only count-to-for-each
  tfrefit fix --verify
  tfrefit fix repos/* --commit --branch tfrefit --report fleet.html
  terraform state pull | tfrefit fix --state -
  tfrefit fix - --stdin-filename main.tf < main.tf")]
pub struct Fix {
    /// The files and folders whose findings are fixed, or `-` to fix standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The file that standard input stands for
    #[arg(long, value_name = "FILE")]
    stdin_filename: Option<PathBuf>,
    /// Fix only the files that changed since the merge base with REF, and write their missing moves
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    workspace: WorkspaceFlags,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    batch: BatchFlags,
}

impl Fix {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        if self.paths.iter().any(|path| path == "-") || self.stdin_filename.is_some() {
            return self.fix_input(session);
        }
        let (options, selection, base) = (
            self.workspace.options(),
            self.selection.selection(),
            self.base.as_deref(),
        );
        if self.batch.is_used() || BatchFlags::spans_repositories(&session.origin, &self.paths) {
            let task = Task {
                session,
                flags: &self.batch,
                options,
                selection,
                delivery: &self.delivery,
                base,
            };
            return task.run(&self.paths);
        }
        let mut change = Change::open(
            session,
            session.origin.scope(&self.paths)?,
            &options,
            &self.delivery,
        )?;
        let rules = change.rules(&selection, base)?;
        change.finish(|job| engine::fix(job, &rules), Exit::of_errors)
    }

    /// Standard output gets the text alone, since an editor puts it in place of its buffer.
    fn fix_input(&self, session: &Session) -> Result<Exit> {
        let options = self.input_options()?;
        let mut bytes = Vec::new();
        io::stdin()
            .read_to_end(&mut bytes)
            .map_err(Error::io("read", Path::new("standard input")))?;
        let workspace = match &self.stdin_filename {
            Some(file) => {
                let scope = session.origin.buffer_scope(file);
                let buffer = Buffer {
                    path: scope.paths.concat(),
                    bytes: bytes.clone(),
                };
                Workspace::open_with(scope, &options, Some(buffer))?
            }
            None => Workspace::open_alone(session.origin.module_scope(), &options, bytes.clone())?,
        };
        let rules = workspace.rules(&self.selection.selection())?;
        let outcome = workspace.analyse(|job| engine::fix(job, &rules))?;
        let (console, sources) = (session.console, &workspace.job.sources);
        match outcome.changes.first() {
            _ if self.delivery.diff => console.print(patch::patch(
                sources.storage(),
                &outcome.changes,
                console.out,
            )),
            Some(change) => console.print(change.new.text()),
            None => console.print(bytes),
        }?;
        console.eprint(&match self.delivery.format {
            Format::Text => text::outcome(&outcome, Effect::Written, console.err),
            Format::Json => json::render(&json::outcome(sources, &outcome, Effect::Written)),
        });
        let is_broken = outcome
            .errors
            .iter()
            .any(|error| workspace.scope.paths == [error.at.path()]);
        leave((workspace, outcome));
        Ok(if is_broken {
            Exit::Error
        } else {
            Exit::Success
        })
    }

    fn input_options(&self) -> Result<Options> {
        let options = self.workspace.options();
        let clash = if self.paths.len() > 1 || self.paths.iter().any(|path| path != "-") {
            "another PATH"
        } else if options.states.iter().any(|state| state == "-") {
            "--state -"
        } else if options
            .moves
            .is_some_and(|moves| moves != MoveStyle::Inline)
        {
            "moves in another file"
        } else if self.delivery.verify {
            "--verify"
        } else if self.base.is_some() || self.batch.is_used() {
            "--base, --commit, --report or a list of repositories"
        } else {
            return Ok(Options {
                moves: Some(MoveStyle::Inline),
                ..options
            });
        };
        Err(Error::new(format!(
            "fixing standard input does not go with {clash}"
        )))
    }
}
