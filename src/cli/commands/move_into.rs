//! `tfrefit move`

use crate::cli::change::{self, RefactorFlags};
use crate::cli::session::{Exit, Session};
use crate::host::Result;
use crate::refactor::Refactoring;

/// Move blocks into a new or an existing local module, and wire its variables and outputs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit move aws_db_instance.main aws_db_subnet_group.main --to module.database
  tfrefit move aws_vpc.main --to module.network --source ../modules/network --diff")]
pub struct Move {
    /// Resources, data sources, module calls or locals
    #[arg(value_name = "ADDR", required = true)]
    addresses: Vec<String>,
    /// The call of the module, which is added if there is none
    #[arg(long, value_name = "module.NAME")]
    to: String,
    /// The folder of a new module [default: ./modules/NAME]
    #[arg(long, value_name = "DIR")]
    source: Option<String>,
    #[command(flatten)]
    flags: RefactorFlags,
}

impl Move {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let refactoring = Refactoring::Move {
            to: &self.to,
            source: self.source.as_deref(),
        };
        change::refactor(session, &self.flags, refactoring, &self.addresses)
    }
}
