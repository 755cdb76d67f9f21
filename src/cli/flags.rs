//! The flags that several commands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, ValueEnum};

use crate::host::{self, Options, Selection, Variable};
use crate::model::{Engine, MoveStyle};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Codemods")]
pub struct SelectionFlags {
    /// Run exactly these codemods, opt-in ones too
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    only: Vec<String>,
    /// Do not run these codemods
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    skip: Vec<String>,
    /// Load your own codemods
    #[arg(long, value_name = "FILE|DIR")]
    codemods: Vec<PathBuf>,
    /// Give a codemod's parameter a value
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,
}

impl SelectionFlags {
    pub fn selection(&self) -> Selection {
        let Self {
            only,
            skip,
            codemods,
            params,
        } = self.clone();
        Selection {
            only,
            skip,
            codemods,
            params,
        }
    }
}

/// What says which deployments there are.
#[derive(Args, Clone)]
#[command(next_help_heading = "Deployments")]
pub struct DeploymentFlags {
    #[command(flatten)]
    variables: VariableFlags,
    /// Name a Terraform workspace that is deployed; may be repeated
    #[arg(long = "workspace", value_name = "NAME")]
    workspaces: Vec<String>,
    /// The program that runs this code [default: the result must be right for both]
    #[arg(long, value_parser = one_of(&Engine::NAMES))]
    engine: Option<Engine>,
}

impl DeploymentFlags {
    pub fn options(&self) -> Options {
        let Self {
            variables: VariableFlags(variables),
            workspaces,
            engine,
        } = self.clone();
        Options {
            variables,
            workspaces,
            engine,
            environment: host::environment(),
            ..Options::default()
        }
    }
}

/// What every command that analyses a workspace takes.
#[derive(Args, Clone)]
#[command(next_help_heading = "Deployments")]
pub struct WorkspaceFlags {
    #[command(flatten)]
    deployments: DeploymentFlags,
    /// Take keys from a state, raw or from `show -json`; `-` is standard input; may be repeated
    #[arg(long = "state", value_name = "FILE")]
    states: Vec<PathBuf>,
    /// Confirm what the files cannot prove: defaults, callers, or what a refusal names
    #[arg(long = "assume", value_name = "A,B", value_delimiter = ',')]
    assumptions: Vec<String>,
    /// Where moves go: moved.tf, the finding's own file, or one script for each deployment [default: file]
    #[arg(long, value_name = "WHERE", value_parser = one_of(&MoveStyle::NAMES))]
    moves: Option<MoveStyle>,
    /// Read these files, but report nothing in them and never edit them; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl WorkspaceFlags {
    pub fn options(&self) -> Options {
        let Self {
            deployments,
            states,
            assumptions,
            moves,
            exclude,
        } = self.clone();
        Options {
            states,
            assumptions,
            moves,
            exclude,
            ..deployments.options()
        }
    }
}

/// `--var` and `--var-file` in the order given, which the derived parser would lose.
#[derive(Clone)]
struct VariableFlags(Vec<Variable>);

impl Args for VariableFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |name, value, help| {
            Arg::new(name)
                .long(name)
                .value_name(value)
                .help(help)
                .action(ArgAction::Append)
        };
        let value = assignment.map(|(name, text)| Variable::Value { name, text });
        let file = clap::builder::PathBufValueParser::new().map(Variable::File);
        command
            .arg(
                flag("var", "NAME=VALUE", "Set a root variable, as `-var` would")
                    .value_parser(value),
            )
            .arg(
                flag(
                    "var-file",
                    "FILE",
                    "Load root variables, as `-var-file` would",
                )
                .value_parser(file),
            )
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for VariableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let placed = |name| {
            let values = matches
                .get_many::<Variable>(name)
                .into_iter()
                .flatten()
                .cloned();
            matches.indices_of(name).into_iter().flatten().zip(values)
        };
        let mut all: Vec<_> = placed("var").chain(placed("var-file")).collect();
        all.sort_by_key(|(index, _)| *index);
        Ok(Self(
            all.into_iter().map(|(_, variable)| variable).collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| name)).try_map(move |given| {
        choices
            .iter()
            .find(|(name, _)| *name == given)
            .map(|(_, value)| *value)
            .ok_or("unknown value")
    })
}
