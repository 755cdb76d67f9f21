//! `tfrefit rename`

use crate::cli::change::{self, RefactorFlags};
use crate::cli::session::{Exit, Session};
use crate::host::Result;
use crate::refactor::Refactoring;

/// Rename a declaration and every use of it, and move its state
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit rename aws_s3_bucket.b aws_s3_bucket.logs
  tfrefit rename module.net network --diff
  tfrefit rename var.sz var.size --chdir modules/vm
  tfrefit rename provider.aws.alt provider.aws.standby")]
pub struct Rename {
    /// TYPE.NAME, data.TYPE.NAME, module.NAME, var.NAME, local.NAME, output.NAME or provider.TYPE.ALIAS
    old: String,
    /// The new address, or only its last part
    new: String,
    #[command(flatten)]
    flags: RefactorFlags,
}

impl Rename {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let rename = Refactoring::Rename { to: &self.new };
        change::refactor(
            session,
            &self.flags,
            rename,
            std::slice::from_ref(&self.old),
        )
    }
}
