//! The record of one repository's migration, for commit messages and reports. It holds no source file, so a
//! fleet's records stay small.

pub mod html;
pub mod markdown;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::text::Effect;
use super::{count, patch};
use crate::change::{Finding, StateEffect};
use crate::engine::{ChangedFile, Outcome};
use crate::model::path;

/// Past this, a repository's diff is left out of a report.
const LONGEST_PATCH: usize = 1 << 20;

#[derive(Default)]
pub struct Migration {
    pub name: String,
    /// Why the work stopped. What the other fields list was done before that.
    pub failure: Option<String>,
    pub branch: Option<String>,
    pub commits: Vec<Commit>,
    /// What the changes do to each deployment, in Markdown.
    pub verdict: Option<String>,
    fixes: Vec<Item>,
    moves: BTreeSet<Move>,
    /// What the fixes assume, or ask of the reader.
    notes: BTreeSet<String>,
    refusals: Vec<Refused>,
    /// Each with its place.
    errors: Vec<(String, String)>,
    files: BTreeSet<String>,
    patch: String,
    /// The changed files that `patch` leaves out.
    withheld: BTreeSet<String>,
}

pub struct Commit {
    pub id: String,
    pub codemod: String,
}

struct Item {
    codemod: String,
    place: String,
    message: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Move {
    /// The module, or the script.
    holder: String,
    position: usize,
    from: String,
    to: String,
    evidence: String,
}

struct Refused {
    item: Item,
    code: &'static str,
    reason: String,
    remedy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It stopped, or some of its files could not be read or written.
    Failed,
    Changed,
    Unchanged,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Changed => "changed",
            Self::Unchanged => "unchanged",
        }
    }
}

impl Migration {
    pub fn new(name: String) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    /// Adds what a run fixed, and what it left.
    pub fn add(&mut self, outcome: &Outcome) {
        self.fixes.extend(outcome.applied.iter().map(Item::of));
        self.moves
            .extend(moves_of(&outcome.applied, self.moves.len()));
        self.notes.extend(notes_of(&outcome.applied));
        self.files.extend(
            outcome
                .changes
                .iter()
                .map(|change| change.new.path().to_owned()),
        );
        self.refusals
            .extend(outcome.findings.iter().filter_map(|finding| {
                let refusal = finding.outcome.as_ref().err()?;
                let (reason, remedy) = (refusal.reason.clone(), refusal.remedy.clone());
                Some(Refused {
                    item: Item::of(finding),
                    code: refusal.code.name(),
                    reason,
                    remedy,
                })
            }));
        self.errors.extend(
            outcome
                .errors
                .iter()
                .map(|error| (error.at.to_string(), error.message.clone())),
        );
    }

    pub fn add_patch<'c>(&mut self, changes: impl IntoIterator<Item = &'c ChangedFile>) {
        for ChangedFile { old, new, .. } in changes {
            match patch::without_values([(new.path(), old.as_ref(), new.text())]) {
                (patch, withheld)
                    if withheld.is_empty() && self.patch.len() + patch.len() <= LONGEST_PATCH =>
                {
                    self.patch += &patch
                }
                _ => drop(self.withheld.insert(new.path().to_owned())),
            }
        }
    }

    pub fn status(&self) -> Status {
        if self.failure.is_some() || !self.errors.is_empty() {
            Status::Failed
        } else if self.files.is_empty() {
            Status::Unchanged
        } else {
            Status::Changed
        }
    }

    /// `3 fixes in 2 files, 4 moves, 1 refusal`
    pub fn tally(&self) -> String {
        let fixed = format!(
            "{} in {}",
            fixes(self.fixes.len()),
            count(self.files.len(), "file")
        );
        let others = [
            (self.moves.len(), "move"),
            (self.commits.len(), "commit"),
            (self.refusals.len(), "refusal"),
            (self.errors.len(), "error"),
        ];
        let others = others
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, noun)| count(number, noun));
        let first = if self.files.is_empty() {
            "no change".to_owned()
        } else {
            fixed
        };
        [first]
            .into_iter()
            .chain(others)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl Item {
    fn of(finding: &Finding) -> Self {
        Self {
            codemod: finding.codemod.clone(),
            place: finding.at.to_string(),
            message: finding.message.clone(),
        }
    }
}

fn fixes(number: usize) -> String {
    format!("{number} {}", if number == 1 { "fix" } else { "fixes" })
}

/// Each once, though findings may share a fix and a block may go to two files.
fn moves_of(applied: &[Finding], first_position: usize) -> Vec<Move> {
    let (mut moves, mut seen) = (Vec::new(), BTreeSet::new());
    for fix in applied.iter().flat_map(|finding| finding.outcome.iter()) {
        for change in &fix.state {
            let (from, to) = match &change.effect {
                StateEffect::Move { from, to } => (from.to_string(), to.to_string()),
                StateEffect::Import { to, .. } => ("(imported)".to_owned(), to.to_string()),
                StateEffect::Forget { from } => (from.to_string(), "(forgotten)".to_owned()),
            };
            let holder = if change.script_for.is_some() {
                &change.path
            } else {
                path::display(&change.folder)
            };
            if seen.insert((holder, from.clone(), to.clone())) {
                let evidence = Vec::from_iter(fix.evidence.iter().map(String::as_str)).join(", ");
                let position = first_position + moves.len();
                moves.push(Move {
                    holder: holder.to_owned(),
                    position,
                    from,
                    to,
                    evidence,
                });
            }
        }
    }
    moves
}

fn notes_of(applied: &[Finding]) -> BTreeSet<String> {
    let mut notes = BTreeSet::new();
    for fix in applied.iter().flat_map(|finding| finding.outcome.iter()) {
        notes.extend(
            fix.assumptions
                .iter()
                .map(|it| format!("Assumes {}: {}", it.assumption, it.reason)),
        );
        notes.extend(fix.notes.iter().cloned());
        let scripts = fix
            .state
            .iter()
            .filter(|change| change.script_for.is_some());
        notes.extend(
            scripts.map(|change| format!("Run {} before anything is applied", change.path)),
        );
    }
    notes
}

/// The message of the commit that holds one codemod's fixes.
pub fn commit_message(codemod: &str, description: &str, outcome: &Outcome) -> String {
    let mut lines = vec![format!("Apply {codemod}"), String::new()];
    lines.extend((!description.is_empty()).then(|| description.to_owned()));
    lines.push(format!(
        "tfrefit made {} in {}.",
        fixes(outcome.applied.len()),
        count(outcome.changes.len(), "file")
    ));
    let mut moves = moves_of(&outcome.applied, 0);
    moves.sort();
    for group in moves.chunk_by(|a, b| a.holder == b.holder) {
        let holder = &group[0].holder;
        lines.push(if holder == "." {
            "\nMoves:".to_owned()
        } else {
            format!("\nMoves in {holder}:")
        });
        lines.extend(group.iter().map(|it| format!("  {} -> {}", it.from, it.to)));
    }
    lines.extend(
        notes_of(&outcome.applied)
            .iter()
            .map(|note| format!("\n{note}.")),
    );
    lines.join("\n") + "\n"
}

/// A line for one repository of a fleet, and one for each thing in it that needs a person.
pub fn lines(migration: &Migration) -> String {
    let failure = migration
        .failure
        .iter()
        .map(|failure| format!("error: {failure}"));
    let errors = migration
        .errors
        .iter()
        .map(|(place, message)| format!("error: {place}: {message}"));
    let refusals = migration.refusals.iter().map(
        |Refused {
             item, code, reason, ..
         }| {
            format!(
                "refused[{code}] {} at {}: {reason}",
                item.codemod, item.place
            )
        },
    );
    let notes = migration.notes.iter().map(|note| format!("note: {note}"));
    let details = failure
        .chain(errors)
        .chain(refusals)
        .chain(notes)
        .map(|line| format!("  {line}"));
    let verdict = if migration.status() == Status::Failed {
        "failed, "
    } else {
        ""
    };
    let all = [format!(
        "{}: {verdict}{}",
        migration.name,
        migration.tally()
    )]
    .into_iter()
    .chain(details);
    all.map(|line| line.replace(char::is_control, " ") + "\n")
        .collect()
}

/// The last line for a repository by itself.
pub fn closing_line(migration: &Migration) -> String {
    let branch = migration
        .branch
        .as_ref()
        .map(|name| format!(" on {name}"))
        .unwrap_or_default();
    let commits = migration
        .commits
        .iter()
        .map(|it| format!("Committed {} as {}{branch}.\n", it.codemod, it.id));
    let is_untouched = migration.failure.is_some() && migration.files.is_empty();
    commits
        .chain((!is_untouched).then(|| format!("{}.\n", capital(migration.tally()))))
        .collect()
}

fn capital(mut text: String) -> String {
    text.get_mut(..1)
        .into_iter()
        .for_each(str::make_ascii_uppercase);
    text
}

pub fn json(migration: &Migration) -> Json {
    let Migration {
        name,
        failure,
        branch,
        commits,
        files,
        ..
    } = migration;
    let commits: Json = commits
        .iter()
        .map(|it| json!({ "id": it.id, "codemod": it.codemod }))
        .collect();
    let status = migration.status().name();
    json!({ "name": name, "status": status, "error": failure, "changed": files, "branch": branch, "commits": commits })
}

/// The totals of a whole run, as its last line.
pub fn fleet_summary(fleet: &[Migration], effect: Effect) -> String {
    let with = |status| fleet.iter().filter(|it| it.status() == status).count();
    let sum = |of: fn(&Migration) -> usize| fleet.iter().map(of).sum::<usize>();
    format!(
        "{}: {} {}, {} unchanged, {} failed. {}, {}, {}.",
        repositories(fleet.len()),
        with(Status::Changed),
        if effect == Effect::Written {
            "changed"
        } else {
            "would change"
        },
        with(Status::Unchanged),
        with(Status::Failed),
        fixes(sum(|it| it.fixes.len())),
        count(sum(|it| it.moves.len()), "move"),
        count(sum(|it| it.refusals.len()), "refusal"),
    )
}

fn repositories(number: usize) -> String {
    format!(
        "{number} {}",
        if number == 1 {
            "repository"
        } else {
            "repositories"
        }
    )
}

/// For each name, how often it occurs and in how many repositories, the commonest first.
fn totals<'m, Names: Iterator<Item = &'m str>>(
    fleet: &'m [Migration],
    names: impl Fn(&'m Migration) -> Names,
) -> Vec<(&'m str, usize, usize)> {
    let mut totals: BTreeMap<&str, (usize, BTreeSet<usize>)> = BTreeMap::new();
    for (position, migration) in fleet.iter().enumerate() {
        for name in names(migration) {
            let (number, holders) = totals.entry(name).or_default();
            *number += 1;
            holders.insert(position);
        }
    }
    let mut rows: Vec<_> = totals
        .into_iter()
        .map(|(name, (number, holders))| (name, number, holders.len()))
        .collect();
    rows.sort_by_key(|(_, number, _)| std::cmp::Reverse(*number));
    rows
}
