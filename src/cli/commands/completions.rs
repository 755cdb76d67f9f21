//! `tfrefit completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::cli::session::{Exit, Session};
use crate::host::Result;

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit completions bash > ~/.local/share/bash-completion/completions/tfrefit
  tfrefit completions zsh > ~/.zfunc/_tfrefit")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "tfrefit", &mut script);
        session.console.print(script).map(|()| Exit::Success)
    }
}
