//! `--report FILE.md`: a pull request's description.

use super::{Migration, Refused, Status, capital, fixes, fleet_summary, totals};
use crate::report::markdown::{code, prose, table};
use crate::report::text::Effect;

/// The most bytes for one section, so that all of a repository's fit GitHub's 65,536 characters.
pub const LONGEST_LIST: usize = 10_500;

/// With several repositories, each that has something to tell gets a section.
pub fn render(fleet: &[Migration], effect: Effect) -> String {
    let caveat = if effect == Effect::Shown {
        " This was a dry run, and nothing was written."
    } else {
        ""
    };
    if let [only] = fleet {
        return format!(
            "## Refactoring by tfrefit\n\n{}.{caveat}\n{}",
            capital(only.tally()),
            sections(only)
        );
    }
    let mut text = format!(
        "# Refactoring by tfrefit\n\n{}{caveat}\n",
        fleet_summary(fleet, effect)
    );
    for migration in fleet
        .iter()
        .filter(|it| it.status() != Status::Unchanged || !it.refusals.is_empty())
    {
        let (name, tally) = (code(&migration.name), capital(migration.tally()));
        text += &format!("\n## {name}\n\n{tally}.\n{}", sections(migration));
    }
    text
}

fn sections(migration: &Migration) -> String {
    let errors = migration
        .errors
        .iter()
        .map(|(place, message)| format!("- {}: {}\n", code(place), prose(message)));
    let failure = migration
        .failure
        .iter()
        .map(|failure| format!("- {}\n", prose(failure)));
    let notes = migration
        .notes
        .iter()
        .map(|note| format!("- {}\n", prose(note)));
    let parts = [
        ("Errors", within_limit(failure.chain(errors))),
        (
            "Verdict",
            migration
                .verdict
                .as_ref()
                .map(|verdict| format!("{verdict}\n"))
                .unwrap_or_default(),
        ),
        ("What changed", changes(migration)),
        ("Moves", moves(migration)),
        ("Before you apply", within_limit(notes)),
        (
            "Refused",
            within_limit(migration.refusals.iter().map(refusal)),
        ),
    ];
    let parts = parts.into_iter().filter(|(_, body)| !body.is_empty());
    parts
        .map(|(title, body)| format!("\n### {title}\n\n{body}"))
        .collect()
}

fn changes(migration: &Migration) -> String {
    let by_codemod = totals(std::slice::from_ref(migration), |it| {
        it.fixes.iter().map(|fix| &*fix.codemod)
    });
    let lines = by_codemod.into_iter().flat_map(|(codemod, number, _)| {
        const SHOWN: usize = 10;
        let own = migration
            .fixes
            .iter()
            .filter(move |fix| fix.codemod == codemod)
            .take(SHOWN);
        let own = own.map(|fix| format!("  - {}: {}\n", code(&fix.place), prose(&fix.message)));
        let rest = (number > SHOWN).then(|| format!("  - and {} more\n", number - SHOWN));
        [format!("- **{}**: {}\n", prose(codemod), fixes(number))]
            .into_iter()
            .chain(own)
            .chain(rest)
    });
    within_limit(lines)
}

fn moves(migration: &Migration) -> String {
    if migration.moves.is_empty() {
        return String::new();
    }
    let rows = migration.moves.iter().map(|it| {
        [
            code(&it.holder),
            code(&it.from),
            code(&it.to),
            prose(&it.evidence),
        ]
    });
    let table = table(["In", "From", "To", "Evidence"], rows);
    let lines = within_limit(table.split_inclusive('\n').map(str::to_owned));
    format!(
        "`terraform plan` should show these and nothing else; `tfrefit verify` checks that.\n\n{lines}"
    )
}

fn refusal(
    Refused {
        item,
        code: name,
        reason,
        remedy,
    }: &Refused,
) -> String {
    let next = if remedy.is_empty() {
        String::new()
    } else {
        format!("  - Next step: {}\n", prose(remedy))
    };
    let (codemod, place, message) = (
        prose(&item.codemod),
        code(&item.place),
        prose(&item.message),
    );
    format!(
        "- **{codemod}** at {place}: {message}\n  - {}: {}\n{next}",
        code(name),
        prose(reason)
    )
}

fn within_limit(mut items: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    while let Some(item) = items.next() {
        if text.len() + item.len() > LONGEST_LIST {
            return format!(
                "{text}\nAnd {} more, which `--report FILE.html` lists.\n",
                items.count() + 1
            );
        }
        text += &item;
    }
    text
}
