//! `tfrefit rename`

use crate::change::{Refusal, RefusalCode};
use crate::cli::change::{self, RefactorFlags};
use crate::cli::session::{Exit, Session};
use crate::host::Result;
use crate::model::{Address, Symbol};
use crate::refactor::operations::rename::rename;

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
        change::refactor(
            session,
            &self.flags,
            "rename",
            std::slice::from_ref(&self.old),
            |cx, draft, symbols| {
                let (old, new) = (symbols[0], change::new_address(&self.new, symbols[0]));
                draft.message = Some(format!("rename {old} to {}", self.new));
                check_same_module(old, &self.new)?;
                draft.message = Some(format!("rename {old} to {new}"));
                check_same_type(old, new)?;
                rename(cx, draft, old, new)
            },
        )
    }
}

fn check_same_module(old: Symbol<'_>, new: &str) -> Result<(), Refusal> {
    let Some(Address(steps)) = Address::parse(new).filter(|it| it.0.len() > 1) else {
        return Ok(());
    };
    let remedy = format!("run tfrefit move {old} --to {}", steps[0].name);
    Err(Refusal::new(
        RefusalCode::InvalidName,
        format!("{new} is in another module"),
        remedy,
    ))
}

/// Another type has other arguments, which only a codemod's author can vouch for.
fn check_same_type(old: Symbol<'_>, new: Symbol<'_>) -> Result<(), Refusal> {
    if old.kind != new.kind || old.ty == new.ty {
        return Ok(());
    }
    let reason = format!("nothing shows that {} means the same as {}", new.ty, old.ty);
    let remedy =
        "keep the type, or change it with a codemod such as null-resource-to-terraform-data";
    Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy))
}
