//! The Markdown pages of codemods, refusal codes, facts and operations, for `explain` and the book.

use std::collections::BTreeSet;

use super::patch;
use crate::change::{RefusalCode, or_list};
use crate::codemod::{Codemod, Example};
use crate::eval::to_code;
use crate::refactor::{Fact, Need, Operation, Target};

pub fn refusal(code: RefusalCode) -> String {
    format!("# {code}\n\n{}\n\n{}\n", code.summary(), code.advice())
}

pub fn fact(fact: &Fact) -> String {
    format!(
        "# {}({})\n\n{}\n",
        fact.name,
        fact.parameters.join(", "),
        fact.answer
    )
}

pub fn operation(operation: &Operation) -> String {
    let mut page = format!(
        "# {}\n\n{} It runs on {}.\n",
        operation.name,
        operation.doc,
        target(operation)
    );
    let parameters = parameters(operation);
    if !parameters.is_empty() {
        page += &format!("\n- {}\n", parameters.join("\n- "));
    }
    page
}

/// What a rule must match to run an operation.
pub fn target(operation: &Operation) -> &'static str {
    match operation.target {
        Target::Block => "a block",
        Target::Expression => "an expression",
        Target::File => "a file",
    }
}

/// A line for each thing that an operation takes.
pub fn parameters(operation: &Operation) -> Vec<String> {
    let mut lines = Vec::new();
    for parameter in operation.parameters {
        let need = match parameter.need {
            Need::Required => "",
            Need::Optional => " (optional)",
            Need::OneOf => " (at least one of these)",
        };
        lines.push(format!(
            "`{}`: {}{need}",
            parameter.name,
            parameter.kind.describe()
        ));
    }
    if !operation.holes.is_empty() {
        let holes = or_list(operation.holes.iter().map(|hole| format!("`{hole}`")));
        lines.push(format!("Its code may use {holes}."));
    }
    lines
}

pub fn codemod(codemod: &Codemod) -> String {
    let Codemod {
        name, description, ..
    } = codemod;
    let (title, doc) = titled(codemod);
    let state = if codemod.opt_in {
        "Opt-in"
    } else {
        "On by default"
    };
    let mut parts = vec![format!("# {title}"), description.clone()];
    parts.push(format!(
        "{state}. Run it alone with `tfrefit fix --only {name}`."
    ));
    parts.extend((!doc.trim().is_empty()).then(|| doc.trim().to_owned()));
    if !codemod.params.is_empty() {
        let rows = codemod.params.iter().map(|param| {
            let default = param.default.as_ref().and_then(to_code);
            let default = default.map_or("required".to_owned(), |code| {
                format!("`{}`", code.replace('\n', " "))
            });
            format!(
                "\n| `{}` | `{}` | {default} | {} |",
                param.name, param.ty, param.description
            )
        });
        let rows: String = rows.collect();
        parts.push(format!(
            "## Parameters\n\n| Name | Type | Default | Meaning |\n|---|---|---|---|{rows}"
        ));
    }
    parts.extend((!codemod.examples.is_empty()).then(|| "## Examples".to_owned()));
    parts.extend(codemod.examples.iter().flat_map(example));
    parts.join("\n\n") + "\n"
}

/// A page's title and the rest of its `doc`. An opening heading, such as an error's text, joins the title.
pub fn titled(codemod: &Codemod) -> (String, &str) {
    match codemod
        .doc
        .trim_start()
        .strip_prefix("# ")
        .and_then(|doc| doc.split_once('\n'))
    {
        Some((heading, rest)) => (format!("{}: {heading}", codemod.name), rest),
        None => (codemod.name.clone(), &codemod.doc),
    }
}

fn example(example: &Example) -> Vec<String> {
    let mut parts = vec![format!("### {}", example.name)];
    let paths: BTreeSet<&String> = example.before.keys().chain(example.after.keys()).collect();
    for path in &paths {
        let before = example.before.get(*path).map_or("", String::as_str);
        let after = example.after.get(*path).map_or(before, String::as_str);
        let (language, text) = match before == after {
            true => ("hcl", before.trim_end().to_owned()),
            false => ("diff", patch::whole(before, after)),
        };
        let fence = if text.contains("```") { "`````" } else { "```" };
        parts.extend((paths.len() > 1).then(|| format!("`{path}`")));
        parts.push(format!("{fence}{language}\n{text}\n{fence}"));
    }
    if !example.reports.is_empty() {
        let reports: Vec<String> = example
            .reports
            .iter()
            .map(|report| format!("``{report}``"))
            .collect();
        parts.push(format!("Reported: {}", reports.join(", ")));
    } else if example.after.is_empty() || example.after == example.before {
        parts.push("This is left alone.".to_owned());
    }
    parts
}
