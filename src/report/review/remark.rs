//! What a review says about one place: the findings there, and a suggestion, a patch or a next step.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::command::{Flag, to_apply};
use super::{LONGEST_BODY, marker};
use crate::change::{self, Finding, Fix, Refusal};
use crate::engine::{Diff, Lines, Outcome, Suggestion, lines_of};
use crate::report::fingerprint::Fingerprints;
use crate::report::markdown::{code, fenced, prose};
use crate::report::{MISSING_MOVES, patch};
use crate::syntax::{Location, SourceFile};

/// A patch, or a list of findings, may each take this share of a comment.
const LONGEST_PART: usize = LONGEST_BODY / 3;

/// Its texts are Markdown.
pub struct Remark {
    pub(super) key: String,
    pub(super) path: String,
    /// Lines of one hunk. With a suggestion, they are those that it replaces.
    pub(super) anchor: Option<Lines>,
    /// The words above a suggestion, and its text.
    suggestion: Option<(String, String)>,
    /// Stands alone, with a patch in the place of a suggestion.
    pub(super) in_full: String,
    pub(super) place: String,
    pub(super) headline: String,
    /// The plan would destroy something.
    pub(super) is_urgent: bool,
}

impl Remark {
    /// `info` is the service's word for a suggestion's fence.
    pub(super) fn body(&self, info: &str) -> String {
        let suggested = self
            .suggestion
            .as_ref()
            .map(|(words, text)| format!("{words}\n\n{}", fenced(info, text)));
        marker::marked(suggested.as_ref().unwrap_or(&self.in_full), [&*self.key])
    }
}

pub(super) struct Writer<'w> {
    pub outcome: &'w Outcome,
    pub diff: &'w Diff,
    pub flags: &'w [Flag],
}

impl Writer<'_> {
    pub fn remarks(&self, suggestions: &[Suggestion]) -> Vec<Remark> {
        let findings = &self.outcome.findings;
        let mut fingerprints = Fingerprints::default();
        let keys: Vec<String> = findings
            .iter()
            .map(|it| key(&fingerprints.next(&it.codemod, &it.at), it))
            .collect();
        let suggested: BTreeMap<usize, &Suggestion> = suggestions
            .iter()
            .flat_map(|it| it.findings.iter().map(move |&position| (position, it)))
            .collect();
        // Findings that one suggestion or one fix settles share the remark of the first.
        let (mut groups, mut firsts) = (BTreeMap::<usize, Vec<usize>>::new(), BTreeMap::new());
        for (position, finding) in findings.iter().enumerate() {
            let first = match (suggested.get(&position), &finding.outcome) {
                (Some(suggestion), _) => suggestion.findings[0],
                (None, Ok(fix)) => *firsts.entry(Arc::as_ptr(fix)).or_insert(position),
                (None, Err(_)) => position,
            };
            groups.entry(first).or_default().push(position);
        }
        let remarks = groups.par_iter().map(|(first, group)| {
            let members: Vec<&Finding> =
                group.iter().map(|&position| &findings[position]).collect();
            let key = marker::key(group.iter().map(|&position| keys[position].as_str()));
            self.remark(&members, suggested.get(first).copied(), key)
        });
        let is_explained = |at: &Location| findings.iter().any(|it| it.at.path() == at.path());
        let errors = self
            .outcome
            .errors
            .par_iter()
            .filter(|error| !is_explained(&error.at))
            .map(|error| {
                let key = marker::key([error.at.path(), &error.message]);
                self.plain(
                    &error.at,
                    format!("**error**: {}", prose(&shorten(&error.message))),
                    key,
                )
            });
        remarks.chain(errors).collect()
    }

    fn plain(&self, at: &Location, headline: String, key: String) -> Remark {
        Remark {
            key,
            path: at.path().to_owned(),
            anchor: self.line_for(at),
            suggestion: None,
            in_full: headline.clone(),
            place: code(&at.to_string()),
            headline,
            is_urgent: false,
        }
    }

    fn remark(
        &self,
        findings: &[&Finding],
        suggestion: Option<&Suggestion>,
        key: String,
    ) -> Remark {
        let first = findings[0];
        let mut paragraphs: Vec<String> = findings.iter().map(|it| headline(it)).collect();
        paragraphs.extend(
            findings
                .iter()
                .flat_map(|it| it.outcome.iter())
                .flat_map(|fix| grounds(fix)),
        );
        let words = distinct_within(paragraphs, LONGEST_PART / 2).join("\n\n");
        let next = match (suggestion, &first.outcome) {
            (Some(suggestion), _) => {
                format!(
                    "{}\n\n{}",
                    suggested_patch(suggestion),
                    to_apply(findings, self.flags)
                )
            }
            (None, Ok(fix)) => format!("{}\n\n{}", self.patch(fix), to_apply(findings, self.flags)),
            (None, Err(refusal)) => self.refusal(refusal),
        };
        let plain = self.plain(&first.at, headline(first), key);
        Remark {
            anchor: suggestion
                .map(|it| it.lines.clone())
                .or(plain.anchor.clone()),
            path: suggestion
                .map_or(first.at.path(), |it| it.file.path())
                .to_owned(),
            in_full: format!("{words}\n\n{next}"),
            suggestion: suggestion.map(|it| (words, it.text.clone())),
            is_urgent: findings.iter().any(|it| it.codemod == MISSING_MOVES),
            ..plain
        }
    }

    /// The first line of a place that the diff shows. A service would quote a var file above the comment.
    fn line_for(&self, at: &Location) -> Option<Lines> {
        let shown = self.diff.shown(at.path(), &lines_of(at));
        shown
            .first()
            .filter(|_| !at.file.holds_values())
            .map(|&(line, _)| line..=line)
    }

    fn refusal(&self, refusal: &Refusal) -> String {
        let blockers = refusal.blockers.iter().take(8);
        let blockers: Vec<String> = blockers
            .map(|(at, label)| format!("- {}: {}", code(&at.to_string()), prose(&shorten(label))))
            .collect();
        let parts = [
            format!(
                "Not fixed ({}): {}",
                code(refusal.code.name()),
                prose(&shorten(&refusal.reason))
            ),
            blockers.join("\n"),
            refusal
                .ready
                .as_ref()
                .map(|fix| self.patch(fix))
                .unwrap_or_default(),
            if refusal.remedy.is_empty() {
                String::new()
            } else {
                format!("Next step: {}", prose(&shorten(&refusal.remedy)))
            },
        ];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    fn patch(&self, fix: &Fix) -> String {
        let changes = change::apply(&self.outcome.sources, [fix]);
        let texts: Vec<String> = changes.iter().map(change::FileChange::new_text).collect();
        patch_of(
            changes
                .iter()
                .zip(&texts)
                .map(|(it, new)| (it.path.as_str(), it.old.as_ref(), new.as_str())),
        )
    }
}

/// Other moves make another remark, since the earlier suggestion would now be wrong.
fn key(fingerprint: &str, finding: &Finding) -> String {
    let outcome: String = match &finding.outcome {
        Ok(fix) => fix.state.iter().map(|change| change.text()).collect(),
        Err(refusal) => refusal.code.name().to_owned(),
    };
    marker::key([fingerprint, &outcome])
}

fn headline(finding: &Finding) -> String {
    format!(
        "**{}**: {}",
        prose(&finding.codemod),
        prose(&shorten(&finding.message))
    )
}

/// What a fix rests on.
fn grounds(fix: &Fix) -> Vec<String> {
    let evidence = fix
        .evidence_line()
        .map(|line| format!("It takes its {line}."));
    let assumptions = fix
        .assumptions
        .iter()
        .map(|it| format!("It assumes {}: {}.", it.assumption, it.reason));
    let notes = fix.notes.iter().map(|note| format!("Note: {note}."));
    evidence
        .into_iter()
        .chain(assumptions)
        .chain(notes)
        .map(|line| prose(&shorten(&line)))
        .collect()
}

fn suggested_patch(
    Suggestion {
        file, lines, text, ..
    }: &Suggestion,
) -> String {
    let old: Vec<&str> = file.text().split_inclusive('\n').collect();
    let new = [
        &old[..lines.start() - 1].concat(),
        text,
        &old[*lines.end()..].concat(),
    ]
    .map(String::as_str)
    .concat();
    patch_of([(file.path(), Some(file), new.as_str())])
}

fn patch_of<'f>(
    files: impl IntoIterator<Item = (&'f str, Option<&'f Arc<SourceFile>>, &'f str)>,
) -> String {
    const UNSHOWN: &str = "whose lines may hold secrets and are not shown.";
    let (patch, withheld) = patch::without_values(files);
    let names = distinct_within(withheld.into_iter().map(code).collect(), 2000).join(", ");
    match (patch.is_empty(), names.is_empty()) {
        (_, true) => folded(&patch),
        (true, false) => format!("The fix edits {names}, {UNSHOWN}"),
        (false, false) => format!("{}\n\nIt also edits {names}, {UNSHOWN}", folded(&patch)),
    }
}

fn folded(patch: &str) -> String {
    let block = fenced("diff", patch);
    if block.len() > LONGEST_PART {
        return "The patch is too long to show here.".to_owned();
    }
    format!("<details><summary>Patch</summary>\n\n{block}\n\n</details>")
}

/// Messages may quote code of any length.
fn shorten(text: &str) -> String {
    text.char_indices()
        .nth(500)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{} …", &text[..end]))
}

/// The items without repeats, for as long as they fit.
fn distinct_within(items: Vec<String>, room: usize) -> Vec<String> {
    let (mut kept, mut used) = (Vec::new(), 0);
    for item in items {
        if used < room && !kept.contains(&item) {
            used += item.len();
            kept.push(item);
        }
    }
    kept
}
