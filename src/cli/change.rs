//! What the commands that change files share: run the engine, then show or write the result, and report it.

use clap::Args;

use super::commands::verify::{self, PlanFlags};
use super::flags::{Format, WorkspaceFlags};
use super::session::{Console, Exit, Session, leave};
use crate::codemod::RuleSet;
use crate::engine::{self, Job, Outcome};
use crate::host::{Git, Lock, Options, Result, Scope, Selection, Untracked, Workspace};
use crate::model::Role;
use crate::refactor::Refactoring;
use crate::report::text::Effect;
use crate::report::{Palette, json, patch, text};

/// What happens to a change.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct Delivery {
    /// Print a patch that `git apply` takes, and write nothing
    #[arg(long)]
    pub diff: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Plan before and after with the real engine, and put the files back if the plan gained a change
    #[arg(long, conflicts_with = "diff", help_heading = "Verification")]
    pub verify: bool,
    #[command(flatten)]
    pub plan: PlanFlags,
}

impl Delivery {
    pub fn effect(&self) -> Effect {
        if self.diff {
            Effect::Shown
        } else {
            Effect::Written
        }
    }
}

/// One workspace that is open for a change.
pub struct Change<'a> {
    pub workspace: Workspace,
    console: Console,
    delivery: &'a Delivery,
    /// `None` if nothing will be written.
    lock: Option<Lock>,
}

impl<'a> Change<'a> {
    pub fn open(
        session: &Session,
        scope: Scope,
        options: &Options,
        delivery: &'a Delivery,
    ) -> Result<Self> {
        let lock = (!delivery.diff).then(|| session.lock(&scope)).transpose()?;
        Ok(Self {
            workspace: session.read(scope, options)?,
            console: session.console,
            delivery,
            lock,
        })
    }

    /// The rules to run. With a base, they act only on the files that have changed since.
    pub fn rules(&mut self, selection: &Selection, base: Option<&str>) -> Result<RuleSet> {
        let rules = self.workspace.rules(selection)?;
        self.set_base(base)?;
        Ok(rules)
    }

    fn set_base(&mut self, base: Option<&str>) -> Result<()> {
        if let Some(base) = base {
            let git = Git::open(&self.workspace.scope.root, "--base")?;
            self.workspace.set_base(&git, base, Untracked::AreNew)?;
        }
        Ok(())
    }

    /// Runs the engine, and writes its result unless that is only to be shown.
    /// `None` if `--verify` took the change back.
    pub fn make(&self, run: impl Fn(&Job) -> Result<Outcome, String>) -> Result<Option<Outcome>> {
        let Some(lock) = &self.lock else {
            return self.workspace.analyse(run).map(Some);
        };
        let outcome = self.workspace.prepare(run)?;
        if self.delivery.verify && !outcome.changes.is_empty() {
            let is_kept = verify::commit(
                self.console,
                &self.workspace,
                lock,
                &outcome,
                &self.delivery.plan,
            )?;
            return Ok(is_kept.then_some(outcome));
        }
        self.workspace
            .commit(lock, &outcome.changes)
            .map(|()| Some(outcome))
    }

    /// Takes back what [`make`](Self::make) wrote.
    pub fn revert(&self, outcome: &Outcome) -> Result<()> {
        self.lock
            .iter()
            .try_for_each(|lock| self.workspace.revert(lock, &outcome.changes))
    }

    pub fn report(&self, outcome: &Outcome) -> Result<()> {
        let (console, sources) = (self.console, &self.workspace.job.sources);
        let effect = self.delivery.effect();
        let patch = |palette| patch::patch(sources.storage(), &outcome.changes, palette);
        let report =
            |palette| text::outcome(outcome, effect, palette) + &text::fix_summary(outcome, effect);
        match (self.delivery.format, effect) {
            (Format::Text, Effect::Written) => console.print(report(console.out))?,
            (Format::Text, Effect::Shown) => {
                console.print(patch(console.out))?;
                console.eprint(&report(console.err));
            }
            (Format::Json, _) => {
                let mut document = json::outcome(sources, outcome, effect);
                if effect == Effect::Shown {
                    document["patch"] = patch(Palette::Plain).into();
                }
                console.print(json::render(&document))?;
            }
        }
        let changed = outcome.changes.iter().map(|change| change.new.path());
        for script in changed.filter(|path| Role::of(path) == Role::Script) {
            console.warn(&format!(
                "run {script} before anything is applied in its deployment"
            ));
        }
        Ok(())
    }

    /// Makes and reports the change, as the last thing that the process does.
    pub fn finish(
        self,
        run: impl Fn(&Job) -> Result<Outcome, String>,
        exit: fn(&Outcome) -> Exit,
    ) -> Result<Exit> {
        let Some(outcome) = self.make(run)? else {
            return Ok(Exit::Findings);
        };
        self.report(&outcome)?;
        let exit = exit(&outcome);
        leave((self.workspace, outcome));
        Ok(exit)
    }
}

/// The flags of a command that acts on addresses.
#[derive(Args)]
pub struct RefactorFlags {
    /// The commit that is deployed, if the code has been edited since
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    workspace: WorkspaceFlags,
    #[command(flatten)]
    delivery: Delivery,
}

/// Runs one refactoring on some addresses of the module in `--chdir`.
pub fn refactor(
    session: &Session,
    flags: &RefactorFlags,
    refactoring: Refactoring<'_>,
    addresses: &[String],
) -> Result<Exit> {
    let scope = session.origin.module_scope();
    let folder = scope.paths.concat();
    let mut change = Change::open(session, scope, &flags.workspace.options(), &flags.delivery)?;
    change.set_base(flags.base.as_deref())?;
    let command = engine::Command {
        refactoring,
        folder: &folder,
        addresses,
    };
    change.finish(|job| engine::refactor(job, &command), Exit::of_findings)
}
