//! `tfrefit test`

use std::path::PathBuf;

use anstyle::AnsiColor;
use rayon::prelude::*;

use crate::cli::session::{Exit, Session};
use crate::engine::{self, ExampleFailure};
use crate::host::{Error, Library, Preferences, Result};
use crate::report::{Palette, count, patch};

/// Run the examples inside codemod files
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfrefit test
  tfrefit test tools/codemods/add-tag.hcl")]
pub struct Test {
    /// Codemod files, or folders of them [default: `codemods` in .tfrefit.hcl, or else .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// More codemods to test, or for the others to `use`
    #[arg(long, value_name = "FILE|DIR")]
    codemods: Vec<PathBuf>,
}

impl Test {
    pub fn run(&self, session: &Session) -> Result<Exit> {
        let (library, names) = self.load(session)?;
        let (catalogue, console) = (&library.catalogue, session.console);
        let codemods: Vec<_> = catalogue
            .all()
            .filter(|codemod| names.contains(&codemod.name))
            .collect();
        codemods
            .iter()
            .try_for_each(|codemod| catalogue.check_uses(codemod))?;
        for codemod in codemods
            .iter()
            .filter(|codemod| codemod.examples.is_empty())
        {
            console.warn(&format!("{} has no example", codemod.file.path()));
        }
        let examples: Vec<_> = codemods
            .iter()
            .flat_map(|it| it.examples.iter().map(move |one| (it, one)))
            .collect();
        let results: Vec<_> = examples
            .par_iter()
            .map(|(it, one)| engine::run_example(catalogue, it, one))
            .collect();
        for ((codemod, example), result) in examples.iter().zip(&results) {
            console.print(describe(
                &format!("{}: {}", codemod.name, example.name),
                result,
                console.out,
            ))?;
        }
        let failed = results.iter().filter(|result| result.is_err()).count();
        console.print(format!(
            "\n{}: {} passed, {failed} failed.\n",
            count(results.len(), "example"),
            results.len() - failed
        ))?;
        Ok(if failed == 0 {
            Exit::Success
        } else {
            Exit::Findings
        })
    }

    /// Every codemod that may be used, and the names of those to test.
    fn load(&self, session: &Session) -> Result<(Library, Vec<String>)> {
        let preferences = Preferences::of(&session.origin.module_scope())?;
        let mut library = Library::load(&session.origin, &preferences, &self.codemods)?;
        let here = vec![PathBuf::from(".")];
        let candidates = [&self.paths, &self.codemods, &preferences.codemods];
        let mut names = Vec::new();
        for path in candidates
            .into_iter()
            .find(|paths| !paths.is_empty())
            .unwrap_or(&here)
        {
            names.extend(library.add(&session.origin, path)?);
        }
        if names.is_empty() {
            return Err(Error::new(
                "found no codemod to test; start one with `tfrefit new NAME`",
            ));
        }
        Ok((library, names))
    }
}

fn describe(name: &str, result: &Result<(), ExampleFailure>, palette: Palette) -> String {
    let Err(failure) = result else {
        return format!(
            "{} {name}\n",
            palette.paint(AnsiColor::Green.on_default(), "ok    ")
        );
    };
    let diffs = failure.files.iter().map(|(path, expected, actual)| {
        format!(
            "--- {path}, expected\n+++ {path}, actual\n{}",
            patch::hunks(expected, actual, palette)
        )
    });
    let verdict = palette.paint(AnsiColor::Red.on_default().bold(), "FAILED");
    format!(
        "{verdict} {name}: {}\n{}",
        failure.problem,
        diffs.collect::<String>()
    )
}
