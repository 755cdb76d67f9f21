//! `tfrefit rekey`

use crate::cli::change::{self, RefactorFlags};
use crate::cli::session::{Exit, Session};
use crate::host::{Error, Result};
use crate::refactor::Refactoring;
use crate::syntax::SourceFile;

/// Turn count into for_each, or give a for_each new keys, with a key of your choice
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit rekey aws_iam_user.staff --key item.login
  tfrefit rekey aws_instance.shard --key '\"shard-${index}\"'
  tfrefit rekey module.site --key 'lower(key)' --chdir live --diff")]
pub struct Rekey {
    /// Resources, data sources or module calls
    #[arg(value_name = "ADDR", required = true)]
    addresses: Vec<String>,
    /// Each instance's new key; it sees `item`, `index` (count) and `key` (for_each)
    #[arg(long, value_name = "EXPR")]
    key: String,
    #[command(flatten)]
    flags: RefactorFlags,
}

impl Rekey {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        if let Some(error) = SourceFile::expression(&self.key).error() {
            return Err(Error::new(format!(
                "--key is not an expression: {}",
                error.message
            )));
        }
        let rekey = Refactoring::Rekey { key: &self.key };
        change::refactor(session, &self.flags, rekey, &self.addresses)
    }
}
