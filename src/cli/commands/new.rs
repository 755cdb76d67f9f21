//! `tfrefit new`

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use crate::cli::session::{Exit, Session};
use crate::host::{Error, Library, Preferences, Result};

const STARTER: &str = include_str!("starter.hcl");

/// Start a codemod of your own, from a small working one or from a copy of a shipped one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit new require-tags
  tfrefit new tools/codemods/our-lookups --from lookup-to-index
  tfrefit new count-to-for-each    A copy, which then runs in place of the shipped one")]
pub struct New {
    /// The codemod's name or path. A bare name goes to the first folder of `codemods` in .tfrefit.hcl, or else here
    name: PathBuf,
    /// The shipped codemod to copy [default: the one of that name, if there is one]
    #[arg(long, value_name = "CODEMOD")]
    from: Option<String>,
}

impl New {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let name = self.name.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(".hcl");
        if name.is_empty()
            || !name
                .chars()
                .all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
        {
            return Err(Error::new(
                "a codemod's name is made of letters, digits, `-` and `_`",
            ));
        }
        let catalogue = Library::shipped()?.catalogue;
        let text = match &self.from {
            Some(original) => catalogue.get(original)?.file.text(),
            None => catalogue
                .get(name)
                .map_or(STARTER, |original| original.file.text()),
        };
        let base = session.origin.base();
        let configured = Preferences::of(&session.origin.module_scope())?.codemods;
        let is_bare = self.name.components().count() == 1;
        let home = configured
            .iter()
            .find(|path| is_bare && path.extension().is_none_or(|it| it != "hcl"));
        let file = home
            .map_or(base, PathBuf::as_path)
            .join(self.name.with_extension("hcl"));
        let shown = file.strip_prefix(base).unwrap_or(&file);
        (file.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| File::create_new(&file)?.write_all(text.as_bytes()))
            .map_err(Error::io("create", shown))?;
        let shown = shown.display();
        session.console.print(format!(
            "Created {shown}. Next:\n  tfrefit test {shown}\n  tfrefit fix --diff --codemods {shown} --only {name}\n"
        ))?;
        Ok(Exit::Success)
    }
}
