//! `tfrefit explain`

use std::path::PathBuf;

use crate::change::{RefusalCode, suggest};
use crate::cli::session::{Exit, Session};
use crate::host::{Error, Library, Preferences, Result};
use crate::refactor::{facts, operations};
use crate::report::reference;

/// Show the page of a codemod, a refusal code, a fact or an operation
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit explain count-to-for-each
  tfrefit explain deployments-disagree
  tfrefit explain has_type")]
pub struct Explain {
    /// A name that `tfrefit list` shows, the code of a refusal, or a fact or an operation that codemods can use
    #[arg(value_name = "NAME|CODE")]
    name: String,
    /// Load your own codemods
    #[arg(long, value_name = "FILE|DIR")]
    codemods: Vec<PathBuf>,
}

impl Explain {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let page = match (
            RefusalCode::named(&self.name),
            facts::all().find(|it| it.name == self.name),
        ) {
            (Some(code), _) => reference::refusal(code),
            (_, Some(fact)) => reference::fact(fact),
            _ => self.codemod_page(session)?,
        };
        session.console.print(page).map(|()| Exit::Success)
    }

    fn codemod_page(&self, session: &Session) -> Result<String> {
        let preferences = Preferences::of(&session.origin.module_scope())?;
        let catalogue = Library::load(&session.origin, &preferences, &self.codemods)?.catalogue;
        if let Ok(codemod) = catalogue.get(&self.name) {
            return Ok(reference::codemod(codemod));
        }
        if let Some(operation) = operations::ALL
            .iter()
            .find(|operation| operation.name == self.name)
        {
            return Ok(reference::operation(operation));
        }
        let mut known: Vec<&str> = RefusalCode::ALL.iter().map(|code| code.name()).collect();
        known.extend(facts::all().map(|fact| fact.name));
        known.extend(catalogue.all().map(|codemod| codemod.name.as_str()));
        known.extend(operations::ALL.iter().map(|operation| operation.name));
        let hint = suggest(&self.name, known);
        Err(Error::new(format!(
            "no codemod, refusal code, fact or operation is named `{}`{hint}",
            self.name
        )))
    }
}
