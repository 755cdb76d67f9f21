//! `--report FILE.html`: one page for a whole fleet, with no script and nothing to fetch.

use super::{Migration, Refused, Status, fleet_summary, totals};
use crate::change::RefusalCode;
use crate::report::count;
use crate::report::formats::xml::escape;
use crate::report::text::Effect;

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<title>tfrefit migration report</title>\n<style>\n",
    include_str!("report.css"),
    "</style>\n"
);

pub fn render(fleet: &[Migration], effect: Effect) -> String {
    let caveat = if effect == Effect::Shown {
        " This was a dry run, and nothing was written."
    } else {
        ""
    };
    let mut ordered: Vec<&Migration> = fleet.iter().collect();
    ordered.sort_by_key(|migration| (migration.status(), migration.refusals.is_empty()));
    let repositories: String = ordered
        .iter()
        .map(|it| repository(it, effect, fleet.len() == 1))
        .collect();
    format!(
        "{HEAD}<main>\n<h1>Migration report</h1>\n<p class=\"lead\">{}{caveat}</p>\n{}{}<h2>By repository</h2>\n\
         <div class=\"list\">\n<div class=\"row heading\"><span>Repository</span><span>Status</span><span>Fixes</span>\
         <span>Files</span><span>Moves</span><span>Refused</span></div>\n{repositories}</div>\n</main>\n</html>\n",
        fleet_summary(fleet, effect),
        by_codemod(fleet),
        by_refusal(fleet),
    )
}

fn by_codemod(fleet: &[Migration]) -> String {
    let totals = totals(fleet, |it| it.fixes.iter().map(|fix| &*fix.codemod));
    let rows = totals
        .iter()
        .map(|(name, fixes, holders)| [code(name), fixes.to_string(), holders.to_string()]);
    table(
        "<h2>By codemod</h2>",
        "totals",
        ["Codemod", "Fixes", "Repositories"],
        rows,
    )
}

fn by_refusal(fleet: &[Migration]) -> String {
    let totals = totals(fleet, |it| it.refusals.iter().map(|refusal| refusal.code));
    let rows = totals.iter().map(|(name, refusals, holders)| {
        let meaning = RefusalCode::named(name)
            .map(RefusalCode::summary)
            .unwrap_or_default();
        [
            format!("{} <small>{}</small>", code(name), prose(meaning)),
            refusals.to_string(),
            holders.to_string(),
        ]
    });
    table(
        "<h2>By refusal</h2>",
        "totals",
        ["Refusal", "Findings", "Repositories"],
        rows,
    )
}

fn repository(migration: &Migration, effect: Effect, is_alone: bool) -> String {
    let class = migration.status().name();
    let status = if (migration.status(), effect) == (Status::Changed, Effect::Shown) {
        "would change"
    } else {
        class
    };
    let numbers = [
        migration.fixes.len(),
        migration.files.len(),
        migration.moves.len(),
        migration.refusals.len(),
    ];
    let numbers: String = numbers
        .iter()
        .map(|number| format!("<span>{number}</span>"))
        .collect();
    let open = if is_alone { " open" } else { "" };
    format!(
        "<details{open}><summary class=\"row\"><span>{}</span><span class=\"{class}\">{status}</span>{numbers}</summary>\n\
         <div class=\"body\">{}</div></details>\n",
        escape(&migration.name),
        details(migration),
    )
}

fn details(migration: &Migration) -> String {
    let failure = migration.failure.iter().map(|failure| prose(failure));
    let errors = migration
        .errors
        .iter()
        .map(|(place, message)| format!("{}: {}", code(place), prose(message)));
    let commits = migration
        .commits
        .iter()
        .map(|it| format!("{} {}", code(&it.id), escape(&it.codemod)));
    let branch = migration
        .branch
        .as_ref()
        .map(|name| format!(" on {}", code(name)))
        .unwrap_or_default();
    let fixes = migration
        .fixes
        .iter()
        .map(|it| [code(&it.place), escape(&it.codemod), prose(&it.message)]);
    let moves = migration.moves.iter().map(|it| {
        [
            code(&it.holder),
            code(&it.from),
            code(&it.to),
            escape(&it.evidence),
        ]
    });
    let parts = [
        list("Errors", failure.chain(errors)),
        list(
            "Before you apply",
            migration.notes.iter().map(|note| prose(note)),
        ),
        table(
            "<h3>Refused</h3>",
            "",
            ["Place", "Code", "Why", "Next step"],
            migration.refusals.iter().map(refusal),
        ),
        table("<h3>Fixes</h3>", "", ["Place", "Codemod", "Finding"], fixes),
        table(
            "<h3>Moves</h3>",
            "",
            ["In", "From", "To", "Evidence"],
            moves,
        ),
        list(&format!("Commits{branch}"), commits),
        diff(migration),
    ];
    Some(parts.concat())
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "<p>Nothing to fix.</p>".to_owned())
}

fn refusal(
    Refused {
        item,
        code: name,
        reason,
        remedy,
    }: &Refused,
) -> [String; 4] {
    let why = format!(
        "{}: {}<br><small>{}</small>",
        escape(&item.codemod),
        prose(&item.message),
        prose(reason)
    );
    [code(&item.place), code(name), why, prose(remedy)]
}

fn diff(migration: &Migration) -> String {
    if migration.files.is_empty() {
        return String::new();
    }
    let mut is_header = false;
    let lines = migration.patch.lines().filter_map(|line| {
        is_header = line.starts_with("diff ") || is_header && !line.starts_with("@@");
        let (class, text) = match line.bytes().next() {
            _ if is_header => (
                "file",
                line.strip_prefix("+++ ")
                    .map(|it| it.strip_prefix("b/").unwrap_or(it))?,
            ),
            Some(b'+') => ("added", line),
            Some(b'-') => ("removed", line),
            Some(b'@') => ("hunk", line),
            _ => ("kept", line),
        };
        Some(format!("<span class=\"{class}\">{}\n</span>", escape(text)))
    });
    let withheld: Vec<String> = migration.withheld.iter().map(|path| code(path)).collect();
    let note = match &withheld[..] {
        [] => String::new(),
        names => format!(
            "<p><small>Left out, for their size or the secrets that they may hold: {}</small></p>",
            names.join(", ")
        ),
    };
    let (files, lines) = (
        count(migration.files.len(), "file"),
        lines.collect::<String>(),
    );
    format!(
        "<details class=\"diff\"><summary>Diff of {files}</summary><pre>{lines}</pre>{note}</details>\n"
    )
}

/// Nothing, if there are no rows. The cells are HTML.
fn table<const N: usize>(
    title: &str,
    class: &str,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows: String = rows
        .map(|cells| format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>")))
        .collect();
    if rows.is_empty() {
        return rows;
    }
    let headings = headings.join("</th><th>");
    format!(
        "{title}\n<div class=\"table {class}\"><table>\n<tr><th>{headings}</th></tr>\n{rows}</table></div>\n"
    )
}

fn list(title: &str, items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| format!("<li>{item}</li>\n")).collect();
    if items.is_empty() {
        items
    } else {
        format!("<h3>{title}</h3>\n<ul>\n{items}</ul>\n")
    }
}

fn code(text: &str) -> String {
    format!("<code>{}</code>", escape(text))
}

/// Messages quote code in backticks.
fn prose(message: &str) -> String {
    let part = |(position, part): (usize, &str)| {
        if position % 2 == 1 {
            code(part)
        } else {
            escape(part)
        }
    };
    message.split('`').enumerate().map(part).collect()
}
