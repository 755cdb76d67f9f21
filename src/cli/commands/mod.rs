//! The commands, in the order that `--help` lists them.

mod check;
mod compare;
mod completions;
mod explain;
mod fix;
mod list;
mod merge;
mod move_into;
mod new;
mod rekey;
mod rename;
mod review;
mod search;
mod test;
pub mod verify;

use super::session::{Exit, Session};
use crate::host::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Check(check::Check),
    Fix(fix::Fix),
    Rekey(rekey::Rekey),
    Rename(rename::Rename),
    Merge(merge::Merge),
    Move(move_into::Move),
    Compare(compare::Compare),
    Verify(verify::Verify),
    Review(review::Review),
    Search(search::Search),
    New(new::New),
    Test(test::Test),
    List(list::List),
    Explain(explain::Explain),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        match self {
            Self::Check(command) => command.run(session),
            Self::Fix(command) => command.run(session),
            Self::Rekey(command) => command.run(session),
            Self::Rename(command) => command.run(session),
            Self::Merge(command) => command.run(session),
            Self::Move(command) => command.run(session),
            Self::Compare(command) => command.run(session),
            Self::Verify(command) => command.run(session),
            Self::Review(command) => command.run(session),
            Self::Search(command) => command.run(session),
            Self::New(command) => command.run(session),
            Self::Test(command) => command.run(session),
            Self::List(command) => command.run(session),
            Self::Explain(command) => command.run(session),
            Self::Completions(command) => command.run(session),
        }
    }
}
