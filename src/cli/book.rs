//! Holds the generated pages of the book to the code. `UPDATE_BOOK=1 cargo test --lib book` rewrites them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use clap::CommandFactory;

use super::Cli;
use crate::change::RefusalCode;
use crate::codemod::Catalogue;
use crate::refactor::{Operation, facts, operations};
use crate::report::reference;

const NOTICE: &str = "<!-- Generated. Rewrite with: UPDATE_BOOK=1 cargo test --lib book -->\n";
/// The lines of `SUMMARY.md` that hold this are generated too.
const LINK: &str = "](reference/";

#[derive(Default)]
struct Reference {
    pages: BTreeMap<String, String>,
    summary: Vec<String>,
}

impl Reference {
    fn add(&mut self, title: &str, path: &str, text: &str) {
        let indent = if path.contains('/') { "  " } else { "" };
        self.summary
            .push(format!("{indent}- [{title}{LINK}{path})"));
        self.pages
            .insert(path.to_owned(), format!("{NOTICE}\n{text}"));
    }

    fn add_commands(&mut self) {
        let mut cli = Cli::command().term_width(100).disable_help_subcommand(true);
        cli.build();
        let mut text = format!("# Commands\n\n```text\n{}```\n", cli.render_help());
        for command in cli.get_subcommands_mut() {
            text += &format!(
                "\n## {}\n\n```text\n{}```\n",
                command.get_name().to_owned(),
                command.render_help()
            );
        }
        self.add("Commands", "commands.md", &text);
    }

    fn add_codemods(&mut self, catalogue: &Catalogue) {
        let table = |opt_in: bool| {
            let rows = catalogue.all().filter(|codemod| codemod.opt_in == opt_in);
            let rows = rows.map(|it| {
                format!(
                    "| [`{0}`](codemods/{0}.md) | {1} |\n",
                    it.name,
                    cell(&it.description)
                )
            });
            format!(
                "| Codemod | Finds |\n|---|---|\n{}",
                rows.collect::<String>()
            )
        };
        let how = "Run these with `--only NAME`, or list them under `enable` in `.tfrefit.hcl`.";
        let index = format!(
            "# Codemods\n\n## On by default\n\n{}\n## Opt-in\n\n{how}\n\n{}",
            table(false),
            table(true)
        );
        self.add("Codemods", "codemods.md", &index);
        for codemod in catalogue.all() {
            self.add(
                &reference::titled(codemod).0,
                &format!("codemods/{}.md", codemod.name),
                &reference::codemod(codemod),
            );
        }
    }

    fn add_refusals(&mut self) {
        let sections = RefusalCode::ALL
            .iter()
            .map(|code| format!("\n#{}", reference::refusal(*code)));
        let lead = "# Refusal codes\n\n`tfrefit explain CODE` prints each of these sections.\n";
        self.add(
            "Refusal codes",
            "refusals.md",
            &format!("{lead}{}", sections.collect::<String>()),
        );
    }

    fn add_facts(&mut self) {
        let mut rows: Vec<String> = facts::all()
            .map(|it| {
                format!(
                    "| `{}({})` | {} |\n",
                    it.name,
                    it.parameters.join(", "),
                    cell(it.answer)
                )
            })
            .collect();
        rows.sort();
        let lead = "A codemod asks these in `when`, in `condition` and inside `eval(...)`. An answer may be unknown.";
        self.add(
            "Facts",
            "facts.md",
            &format!(
                "# Facts\n\n{lead}\n\n| Fact | Answer |\n|---|---|\n{}",
                rows.concat()
            ),
        );
    }

    fn add_operations(&mut self) {
        let mut rows: Vec<String> = operations::ALL.iter().copied().map(operation_row).collect();
        rows.sort();
        let lead = "A rule runs one of these with a block of its name. [The codemod language](../codemod-language.md#operations) has examples.";
        let head = "| Operation | Runs on | Does | Takes |\n|---|---|---|---|";
        self.add(
            "Operations",
            "operations.md",
            &format!("# Operations\n\n{lead}\n\n{head}\n{}", rows.concat()),
        );
    }

    /// A summary with the generated lines in place of the old ones.
    fn merged_into(&self, summary: &str) -> String {
        let mut lines: Vec<&str> = summary.lines().collect();
        let start = lines
            .iter()
            .position(|line| line.contains(LINK))
            .unwrap_or(lines.len());
        lines.retain(|line| !line.contains(LINK));
        lines.splice(start..start, self.summary.iter().map(String::as_str));
        lines.join("\n") + "\n"
    }
}

fn operation_row(operation: &Operation) -> String {
    let (target, takes) = (
        reference::target(operation),
        reference::parameters(operation).join("<br>"),
    );
    format!(
        "| `{}` | {target} | {} | {takes} |\n",
        operation.name,
        cell(operation.doc)
    )
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}

#[test]
fn generated_pages_are_current() {
    let mut reference = Reference::default();
    reference.add_commands();
    reference.add_codemods(&Catalogue::shipped().unwrap());
    reference.add_refusals();
    reference.add_facts();
    reference.add_operations();
    let book = Path::new(env!("CARGO_MANIFEST_DIR")).join("book/src");
    let (folder, summary) = (book.join("reference"), book.join("SUMMARY.md"));
    let old_summary = fs::read_to_string(&summary).unwrap();
    let files = ignore::Walk::new(&folder)
        .flatten()
        .map(|entry| entry.into_path())
        .filter(|path| path.is_file());
    let mut wanted: BTreeMap<_, Option<String>> = files.map(|path| (path, None)).collect();
    wanted.insert(summary, Some(reference.merged_into(&old_summary)));
    wanted.extend(
        reference
            .pages
            .into_iter()
            .map(|(path, text)| (folder.join(path), Some(text))),
    );
    wanted.retain(|path, text| fs::read_to_string(path).ok() != *text);
    if std::env::var_os("UPDATE_BOOK").is_none() {
        return assert!(
            wanted.is_empty(),
            "run `UPDATE_BOOK=1 cargo test --lib book` for {:#?}",
            wanted.keys()
        );
    }
    for (path, text) in wanted {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        text.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text))
            .unwrap();
    }
}
