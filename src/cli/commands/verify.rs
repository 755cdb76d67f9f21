//! `tfrefit verify`, and `--verify` on the commands that change files.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::change::StateEffect;
use crate::cli::flags::{DeploymentFlags, Format};
use crate::cli::session::{Console, Exit, Session};
use crate::engine::Outcome;
use crate::host::{Error, Lock, Result, Target, Targets, Workspace};
use crate::model::{Plan, Role};
use crate::report::{self, count};

/// Plan every deployment with the real terraform or tofu, and pass only on moves and imports
#[derive(clap::Args)]
#[command(after_help = "\
It never applies, and keeps no plan file. Each root must have had its `init`.

Examples:
  tfrefit verify
  tfrefit verify live --deployment prod --engine opentofu
  terraform show -json saved.tfplan | tfrefit verify --plan -")]
pub struct Verify {
    /// The root module, or a folder of them [default: .]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Judge this output of `show -json` instead of planning; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "folder")]
    plan: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    flags: PlanFlags,
    #[command(flatten)]
    deployments: DeploymentFlags,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Verification")]
pub struct PlanFlags {
    /// The program to plan with [default: terraform or tofu, from PATH]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Plan only this deployment; may be repeated
    #[arg(long = "deployment", value_name = "NAME")]
    names: Vec<String>,
}

impl Verify {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let mut verdicts = Verdicts {
            console: session.console,
            format: self.format,
            entries: Vec::new(),
            exit: Exit::Success,
        };
        if let Some(file) = &self.plan {
            verdicts.add(
                &file.display().to_string(),
                json!({ "plan": file }),
                Ok(saved_plan(session, file)?),
            )?;
            return verdicts.finish();
        }
        let scope = session.origin.scope(self.folder.as_slice())?;
        let workspace = session.read(scope, &self.deployments.options())?;
        for target in announce(
            session.console,
            Targets::in_scope(&workspace, &self.flags.names)?,
        ) {
            let entry =
                json!({ "root": target.root, "name": target.name, "workspace": target.workspace });
            verdicts.add(
                &target.label(),
                entry,
                self.flags.plan(session.console, &target),
            )?;
        }
        verdicts.finish()
    }
}

impl PlanFlags {
    fn plan(&self, console: Console, target: &Target) -> Result<Plan> {
        console.eprint(&format!("Planning {}\n", target.label()));
        target.plan(self.binary.as_deref())
    }
}

/// Text is printed plan by plan, since each takes a while.
struct Verdicts {
    console: Console,
    format: Format,
    entries: Vec<Json>,
    exit: Exit,
}

impl Verdicts {
    fn add(&mut self, label: &str, mut entry: Json, plan: Result<Plan>) -> Result<()> {
        entry["passed"] = plan
            .as_ref()
            .is_ok_and(|plan| plan.changes.is_empty())
            .into();
        match plan {
            Ok(plan) => {
                self.exit = self.exit.max(if plan.changes.is_empty() {
                    Exit::Success
                } else {
                    Exit::Findings
                });
                if self.format == Format::Text {
                    self.console
                        .print(report::plan::text(label, &plan, self.console.out))?;
                }
                report::plan::add_json(&plan, &mut entry);
            }
            Err(error) => {
                self.exit = self.console.error(&error);
                entry["error"] = error.message.into();
            }
        }
        self.entries.push(entry);
        Ok(())
    }

    fn finish(self) -> Result<Exit> {
        let passed = self
            .entries
            .iter()
            .filter(|entry| entry["passed"] == true)
            .count();
        self.console.print(match self.format {
            Format::Text => format!(
                "{passed} of {} passed.\n",
                count(self.entries.len(), "plan")
            ),
            Format::Json => {
                report::json::render(&json!({ "version": 1, "deployments": self.entries }))
            }
        })?;
        Ok(self.exit)
    }
}

fn saved_plan(session: &Session, file: &Path) -> Result<Plan> {
    let mut bytes = Vec::new();
    let read = match file == "-" {
        true => io::stdin().read_to_end(&mut bytes).map(|_| bytes),
        false => std::fs::read(session.origin.base().join(file)),
    };
    let name = if file == "-" {
        Path::new("standard input")
    } else {
        file
    };
    Plan::parse(&read.map_err(Error::io("read", name))?)
        .map_err(|why| Error::new(format!("{} {why}", name.display())))
}

fn announce(console: Console, Targets { planned, skipped }: Targets) -> Vec<Target> {
    if !skipped.is_empty() {
        console.warn(&format!(
            "not planned, for want of a backend, a state or an `init`: {}",
            skipped.join(", ")
        ));
    }
    planned
}

/// Commits a change between two rounds of plans, and takes it back unless the second shows nothing new.
/// Says whether it was kept.
pub fn commit(
    console: Console,
    workspace: &Workspace,
    lock: &Lock,
    outcome: &Outcome,
    flags: &PlanFlags,
) -> Result<bool> {
    if outcome
        .changes
        .iter()
        .any(|change| Role::of(change.new.path()) == Role::Script)
    {
        return Err(Error::new(
            "--verify cannot see moves that wait in scripts; run those, then `tfrefit verify`",
        ));
    }
    let targets = announce(
        console,
        Targets::reached_by(workspace, &outcome.changes, &flags.names)?,
    );
    let before = targets
        .iter()
        .map(|target| flags.plan(console, target))
        .collect::<Result<Vec<_>>>()?;
    workspace.commit(lock, &outcome.changes)?;
    let mut effects = outcome
        .applied
        .iter()
        .flat_map(|finding| &finding.outcome)
        .flat_map(|fix| &fix.state);
    let may_forget = effects.any(|change| matches!(change.effect, StateEffect::Forget { .. }));
    let is_clean = targets
        .iter()
        .zip(&before)
        .try_fold(true, |is_clean, (target, before)| {
            let mut added = flags.plan(console, target)?.without_changes_of(before);
            added
                .changes
                .retain(|change| !(may_forget && change.action == "forget"));
            console.eprint(&report::plan::text(&target.label(), &added, console.err));
            Ok(is_clean && added.changes.is_empty())
        });
    if !matches!(is_clean, Ok(true)) {
        workspace.revert(lock, &outcome.changes)?;
        let cause = if is_clean.is_ok() {
            "added changes to the plan"
        } else {
            "could not be planned"
        };
        console.warn(&format!("the fix {cause}, so the files were put back"));
    }
    is_clean
}
