//! `tfrefit merge`

use crate::cli::change::{self, RefactorFlags};
use crate::cli::session::{Exit, Session};
use crate::host::Result;
use crate::refactor::Refactoring;

/// Turn look-alike blocks into one for_each, keyed by their old labels
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit merge aws_sqs_queue.orders aws_sqs_queue.refunds --into aws_sqs_queue.work
  tfrefit merge module.search module.cart --into module.service --diff")]
pub struct Merge {
    /// Resources or data sources of one type, or calls of one module
    #[arg(value_name = "ADDR", required = true, num_args = 2..)]
    addresses: Vec<String>,
    /// The address of the merged block, which may be one of theirs
    #[arg(long, value_name = "ADDR")]
    into: String,
    #[command(flatten)]
    flags: RefactorFlags,
}

impl Merge {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let merge = Refactoring::Merge { into: &self.into };
        change::refactor(session, &self.flags, merge, &self.addresses)
    }
}
