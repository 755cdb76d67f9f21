//! `tfrefit explain`

use std::path::PathBuf;

use crate::change::{RefusalCode, suggest};
use crate::cli::session::{Exit, Session};
use crate::host::{Error, Library, Preferences, Result};
use crate::report::reference;

/// Show the page of a codemod or of a refusal code
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit explain count-to-for-each
  tfrefit explain deployments-disagree")]
pub struct Explain {
    /// A name that `tfrefit list` shows, or the code of a refusal
    #[arg(value_name = "NAME|CODE")]
    name: String,
    /// Load your own codemods
    #[arg(long, value_name = "FILE|DIR")]
    codemods: Vec<PathBuf>,
}

impl Explain {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let page = match RefusalCode::named(&self.name) {
            Some(code) => reference::refusal(code),
            None => self.codemod_page(session)?,
        };
        session.console.print(page).map(|()| Exit::Success)
    }

    fn codemod_page(&self, session: &Session) -> Result<String> {
        let preferences = Preferences::of(&session.origin.module_scope())?;
        let catalogue = Library::load(&session.origin, &preferences, &self.codemods)?.catalogue;
        catalogue.get(&self.name).map(reference::codemod).map_err(|_| {
            let codes = RefusalCode::ALL.iter().map(|code| code.name());
            let hint = suggest(&self.name, catalogue.all().map(|it| it.name.as_str()).chain(codes));
            Error::new(format!("no codemod or refusal code is named `{}`{hint}", self.name))
        })
    }
}
