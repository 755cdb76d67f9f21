//! `tfrefit move`

use crate::change::{Refusal, RefusalCode, and_list};
use crate::cli::change::{self, RefactorFlags};
use crate::cli::session::{Exit, Session};
use crate::host::Result;
use crate::model::{Address, Symbol, SymbolKind};
use crate::refactor::operations::move_into::move_into;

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
        let call = change::new_address(&self.to, Symbol::untyped(SymbolKind::Module, ""));
        change::refactor(
            session,
            &self.flags,
            "move",
            &self.addresses,
            |cx, draft, symbols| {
                if let Some(Address(steps)) = Address::parse(&self.to).filter(|it| it.0.len() > 1) {
                    draft.message = Some(format!("move {} into {}", and_list(symbols), self.to));
                    let reason = "blocks go down one module at a time";
                    let remedy = format!(
                        "move them to {}, and from there on with --chdir",
                        steps[0].name
                    );
                    return Err(Refusal::new(RefusalCode::InvalidName, reason, remedy));
                }
                draft.message = Some(format!("move {} into {call}", and_list(symbols)));
                move_into(cx, draft, symbols, call, self.source.as_deref())
            },
        )
    }
}
