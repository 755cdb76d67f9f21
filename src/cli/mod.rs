//! The command line, with one file for each command. It knows no internals of the layers before it.

mod batch;
#[cfg(test)]
mod book;
mod change;
mod commands;
mod flags;
mod session;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ColorChoice, Parser};
use commands::Command;
use session::{Console, Exit, Session};

use crate::engine;
use crate::host::Origin;

/// Refactors Terraform and OpenTofu code and writes the moved blocks, so that the plan shows only moves
#[derive(Parser)]
#[command(
    name = "tfrefit",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  tfrefit check         See what can be fixed
  tfrefit fix --diff    Read the patch
  tfrefit fix           Apply it
  tfrefit verify        Have the real plan confirm it

Exit codes: 0 for success, 2 for findings or a refusal, 1 for an error, 3 if compare is undecided."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Read paths and addresses relative to this folder
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        help_heading = "Global options"
    )]
    chdir: Option<PathBuf>,
    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", help_heading = "Global options")]
    threads: Option<NonZeroUsize>,
    /// When to colour the output; auto leaves out pipes and respects NO_COLOR
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Global options"
    )]
    color: ColorChoice,
}

/// Runs the command that the process was started with.
pub fn run_command_line() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            // clap would exit with 2, which here means findings.
            return if usage.use_stderr() {
                Exit::Error
            } else {
                Exit::Success
            }
            .into();
        }
    };
    let console = Console::new(cli.color);
    let result = Origin::new(cli.chdir.as_deref()).and_then(|origin| {
        let session = Session { origin, console };
        engine::in_pool(cli.threads.map(NonZeroUsize::get), || {
            cli.command.run(&session)
        })
    });
    result.unwrap_or_else(|error| console.error(&error)).into()
}
