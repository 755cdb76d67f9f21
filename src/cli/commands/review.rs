//! `tfrefit review`

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;

use crate::analysis::comparison::Comparison;
use crate::cli::flags::{SelectionFlags, WorkspaceFlags, one_of};
use crate::cli::session::{Console, Exit, Session};
use crate::codemod::RuleSet;
use crate::engine::{self, Outcome, Suggestion};
use crate::host::forge::{Destination, Failure, FailureKind, Service, Target};
use crate::host::{Error, Git, Result, SinceBase, Untracked, Workspace};
use crate::model::{Engine, MoveStyle, Role, VariableFlag};
use crate::report::formats::annotations;
use crate::report::review::{self, Flag, Posted, github, gitlab};
use crate::report::{count, json};

/// Print, or post, review comments for the change since a commit
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit review --base origin/main --to github
  tfrefit review --base \"$CI_MERGE_REQUEST_DIFF_BASE_SHA\" --to gitlab --post

It exits with 0 whatever it finds. To fail a job, run `tfrefit check --base REF`.")]
pub struct Review {
    /// The files and folders to comment on [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The branch or commit that the change will be merged into
    #[arg(long, value_name = "REF", value_parser = NonEmptyStringValueParser::new())]
    base: String,
    /// The service that holds the pull request
    #[arg(long, value_name = "SERVICE", value_parser = one_of(&Service::NAMES))]
    to: Service,
    #[command(flatten)]
    posting: Posting,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    workspace: WorkspaceFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Posting")]
struct Posting {
    /// Send the comments that the pull request does not have yet
    #[arg(long)]
    post: bool,
    /// The API's address [default: $GITHUB_API_URL, or $CI_API_V4_URL]
    #[arg(long, value_name = "URL", requires = "post")]
    api_url: Option<String>,
    /// OWNER/NAME, or a GitLab project's number [default: $GITHUB_REPOSITORY, or $CI_MERGE_REQUEST_PROJECT_ID]
    #[arg(long, value_name = "NAME", requires = "post")]
    repository: Option<String>,
    /// The pull request's number [default: from the workflow's event, or $CI_MERGE_REQUEST_IID]
    #[arg(long, value_name = "NUMBER", requires = "post")]
    request: Option<u64>,
    /// The token; other processes can see a flag, so prefer the variable [default: $GITHUB_TOKEN, or $GITLAB_TOKEN]
    #[arg(long, requires = "post")]
    token: Option<String>,
}

impl Review {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let scope = session.origin.scope(&self.paths)?;
        let git = Git::open(&scope.root, "review")?;
        let mut workspace = Workspace::open_untrusted(scope, &self.workspace.options(), &git)?;
        let SinceBase { revisions, diff } =
            workspace.set_base(&git, &self.base, Untracked::AreLeftOut)?;
        let target = self
            .posting
            .post
            .then(|| self.target(&git, &revisions.head))
            .transpose()?;
        let rules = workspace.rules(&self.selection.selection())?;
        let outcome = workspace.analyse(|job| Ok(engine::check_since(job, &rules, &diff)))?;
        let takes = |suggestion: &Suggestion| match self.to {
            Service::Github => github::takes(suggestion, &diff),
            Service::Gitlab => gitlab::takes(suggestion, &diff),
        };
        let suggestions = engine::suggestions(&workspace.job, &rules, &outcome.findings, takes);
        let review = review::Review::new(
            &outcome,
            &suggestions,
            &diff,
            &self.fix_flags(&workspace, &rules)?,
        );
        let comparison = engine::compare(&workspace.job);
        if let Some(target) = target {
            let posted = target.post(&review, &revisions.head);
            if !posted
                .as_ref()
                .is_err_and(|failure| failure.kind != FailureKind::ReadOnly)
            {
                self.post_verdict(session.console, &target, &comparison, &revisions.head)?;
            }
            return self.conclude(session.console, posted, &outcome);
        }
        let round = review.round(&Posted::new());
        let version = gitlab::Version {
            base: revisions.merge_base,
            start: revisions.target,
            head: revisions.head,
        };
        let mut requests = match self.to {
            Service::Github => github::review(&round, &version.head),
            Service::Gitlab => gitlab::threads(&round, &version).into(),
        };
        if self.to == Service::Github && !comparison.deployments.is_empty() {
            requests["body"] = format!(
                "{}\n\n{}",
                review::short_verdict(&comparison),
                requests["body"].as_str().unwrap_or_default()
            )
            .into();
        }
        session.console.print(json::render(&requests))?;
        Ok(Exit::Success)
    }

    fn target(&self, git: &Git, head: &str) -> Result<Target> {
        let Posting {
            api_url,
            repository,
            request,
            token,
            ..
        } = &self.posting;
        let (api_url, repository, token) = (api_url.clone(), repository.clone(), token.clone());
        let target = Target::new(
            self.to,
            Destination {
                api_url,
                repository,
                request: *request,
                token,
            },
            head,
        )?;
        match git
            .uncommitted()?
            .iter()
            .find(|file| Role::of(file) != Role::Other)
        {
            Some(file) => Err(Error::new(format!(
                "{} has uncommitted changes, so its lines are not the pull request's: commit or stash them",
                file.escape_debug()
            ))),
            None => Ok(target),
        }
    }

    /// The remarks matter more, so a verdict that cannot be posted is printed, and is no error.
    fn post_verdict(
        &self,
        console: Console,
        target: &Target,
        comparison: &Comparison,
        head: &str,
    ) -> Result<()> {
        match target.post_verdict(
            &review::verdict_comment(comparison, head),
            !comparison.deployments.is_empty(),
        ) {
            Ok(true) => console.print(format!(
                "Posted the verdict: {}.\n",
                comparison.sameness().name()
            )),
            Ok(false) => Ok(()),
            Err(failure) => {
                console.warn(&format!(
                    "the verdict is {}, and could not be posted: {}",
                    comparison.sameness().name(),
                    failure.message
                ));
                Ok(())
            }
        }
    }

    fn conclude(
        &self,
        console: Console,
        posted: Result<usize, Failure>,
        outcome: &Outcome,
    ) -> Result<Exit> {
        match posted {
            Ok(0) => console.print("Nothing new to say.\n")?,
            Ok(new) => console.print(format!("Posted {}.\n", count(new, "remark")))?,
            // A pull request from a fork gets such a token whatever the workflow asks for.
            Err(Failure {
                kind: FailureKind::ReadOnly,
                message,
            }) => {
                console.warn(&format!(
                    "the token may not comment, so the findings are printed instead: {message}"
                ));
                console.print(match self.to {
                    Service::Github => annotations::render(outcome),
                    Service::Gitlab => crate::report::text::outcome(
                        outcome,
                        crate::report::text::Effect::Shown,
                        console.out,
                    ),
                })?;
            }
            Err(failure) => return Err(Error::new(failure.message)),
        }
        Ok(Exit::Success)
    }

    /// What makes `tfrefit fix`, in the repository's root, see what this run saw. No value is repeated.
    fn fix_flags(&self, workspace: &Workspace, rules: &RuleSet) -> Result<Vec<Flag>> {
        let (options, selection, scope) = (
            self.workspace.options(),
            self.selection.selection(),
            &workspace.scope,
        );
        let mut flags = vec![Flag::for_missing_moves("--base", &self.base)];
        flags.extend(
            workspace
                .job
                .settings
                .variables
                .iter()
                .map(|variable| match variable {
                    VariableFlag::Value { name, .. } => {
                        Flag::new("--var", &format!("{name}=VALUE"))
                    }
                    VariableFlag::File(file) => Flag::new("--var-file", file),
                }),
        );
        flags.extend(options.states.iter().map(|_| Flag::new("--state", "STATE")));
        flags.extend(
            options
                .workspaces
                .iter()
                .map(|name| Flag::new("--workspace", name)),
        );
        flags.extend(
            options
                .assumptions
                .iter()
                .map(|name| Flag::new("--assume", name)),
        );
        flags.extend(
            Engine::NAMES
                .iter()
                .filter(|it| Some(it.1) == options.engine)
                .map(|it| Flag::new("--engine", it.0)),
        );
        flags.extend(
            MoveStyle::NAMES
                .iter()
                .filter(|it| Some(it.1) == options.moves)
                .map(|it| Flag::new("--moves", it.0)),
        );
        for path in &selection.codemods {
            flags.push(Flag::new("--codemods", &scope.locate(path)?));
        }
        for (name, value) in &selection.params {
            let takers = rules
                .names()
                .filter_map(|codemod| rules.codemod(codemod))
                .filter(|codemod| {
                    codemod.params.iter().any(|it| {
                        *name == it.name || *name == format!("{}.{}", codemod.name, it.name)
                    })
                });
            flags.extend(
                takers
                    .map(|it| Flag::new("--param", &format!("{name}={value}")).only_for(&it.name)),
            );
        }
        Ok(flags)
    }
}
