//! Turns fixes into suggestions: new text for one run of whole lines, which is right if it is accepted alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::diff::Lines;
use super::validation::{Extent, Trial};
use super::{Job, check};
use crate::change::{self, Finding, Fix};
use crate::codemod::RuleSet;
use crate::model::Project;
use crate::syntax::{SourceFile, Span};

/// How often fixes that stood in one another's way are looked for again.
const ROUNDS: usize = 8;

#[derive(Clone, Debug)]
pub struct Suggestion {
    pub file: Arc<SourceFile>,
    pub lines: Lines,
    /// Whole lines, or nothing.
    pub text: String,
    /// The positions of the findings that it fixes.
    pub findings: Vec<usize>,
}

/// One fix in the form that fits its file, with the whole lines that it changes.
struct Candidate {
    fix: Fix,
    region: Span,
    suggestion: Suggestion,
}

/// The suggestions that a service `takes`. No two share a line, or depend on one another.
pub fn suggestions(
    job: &Job,
    rules: &RuleSet,
    findings: &[Finding],
    takes: impl Fn(&Suggestion) -> bool + Sync,
) -> Vec<Suggestion> {
    // A service may change a carriage return or a byte order mark, and with it the value of a heredoc.
    let is_plain =
        |it: &Candidate| !it.suggestion.file.text()[it.region.range()].contains(['\r', '\u{FEFF}']);
    let takes = |it: &Suggestion| !it.text.contains('\r') && takes(it);
    let mut candidates = candidates(job, rules, findings, |it| {
        is_plain(it) && takes(&it.suggestion)
    });
    candidates.sort_by(|a, b| {
        (a.suggestion.file.path(), a.region).cmp(&(b.suggestion.file.path(), b.region))
    });
    let mut groups = group(candidates, findings, takes);
    let mut claims = Fix::default();
    groups.retain(|group| {
        let is_independent = !group.iter().any(|it| claims_clash(&it.fix, &claims));
        for Candidate { fix, .. } in group.iter().filter(|_| is_independent) {
            claims.reads.extend(fix.reads.iter().cloned());
            claims.writes.extend(fix.writes.iter().cloned());
        }
        is_independent
    });
    let combined = groups.into_par_iter().map(|mut group| {
        // As in a pass, a fix that moves state goes first.
        group.sort_by_key(|it| {
            findings[it.suggestion.findings[0]]
                .outcome
                .iter()
                .all(|fix| fix.state.is_empty())
        });
        combine(job, rules, findings, &group)
            .filter(takes)
            .unwrap_or_else(|| group.swap_remove(0).suggestion)
    });
    combined.collect()
}

/// Joins the candidates that share lines. Those of one codemod in one block join too if the service takes
/// the lines between them, since a block with several faults does not plan until the last is repaired.
fn group(
    in_order: Vec<Candidate>,
    findings: &[Finding],
    takes: impl Fn(&Suggestion) -> bool,
) -> Vec<Vec<Candidate>> {
    let mut reaches: Vec<usize> = in_order
        .iter()
        .map(|it| *it.suggestion.lines.end())
        .collect();
    let mut latest = BTreeMap::new();
    for (position, Candidate { suggestion, .. }) in in_order.iter().enumerate() {
        let Finding { codemod, at, .. } = &findings[suggestion.findings[0]];
        let block = at
            .file
            .root()
            .items()
            .find(|block| block.span().contains(at.span) && block.name() != "locals");
        let Some(earlier) =
            block.and_then(|block| latest.insert((at.path(), block.span(), codemod), position))
        else {
            continue;
        };
        let lines =
            *in_order[earlier].suggestion.lines.start()..=reaches[earlier].max(reaches[position]);
        if takes(&Suggestion {
            lines: lines.clone(),
            ..suggestion.clone()
        }) {
            reaches[earlier] = *lines.end();
        }
    }
    let (mut groups, mut end) = (Vec::<Vec<Candidate>>::new(), 0);
    for (candidate, reach) in in_order.into_iter().zip(reaches) {
        let Suggestion { file, lines, .. } = &candidate.suggestion;
        match groups
            .last_mut()
            .filter(|group| group[0].suggestion.file.path() == file.path() && *lines.start() <= end)
        {
            Some(group) => {
                end = end.max(reach);
                group.push(candidate);
            }
            None => {
                end = reach;
                groups.push(vec![candidate]);
            }
        }
    }
    groups
}

fn candidates(
    job: &Job,
    rules: &RuleSet,
    findings: &[Finding],
    fits: impl Fn(&Candidate) -> bool + Sync,
) -> Vec<Candidate> {
    let mut sharing: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (position, finding) in findings
        .iter()
        .enumerate()
        .filter(|(_, it)| !it.at.file.holds_values())
    {
        finding.outcome.iter().for_each(|fix| {
            sharing
                .entry(Arc::as_ptr(fix).addr())
                .or_default()
                .push(position)
        });
    }
    let mut sharing: Vec<Vec<usize>> = sharing.into_values().collect();
    sharing.sort();
    let project = Project::new(&job.sources, &job.settings);
    // A trial is slow, so the shipped codemods' fixes of one expression go without.
    let is_sound = |codemod: &str, fix: &Fix| {
        rules.codemod(codemod).is_some_and(|it| it.is_shipped) && fix.writes.is_empty()
            || Trial::of(&project, &[fix], Extent::Whole).faults.is_empty()
    };
    let candidate = |positions: Vec<usize>| {
        let Finding {
            codemod,
            at,
            outcome,
            ..
        } = &findings[positions[0]];
        let forms = outcome.as_ref().ok()?.in_one_file(&job.sources, at);
        forms
            .into_iter()
            .filter_map(|fix| Candidate::new(job, fix, positions.clone()))
            .find(|it| fits(it) && is_sound(codemod, &it.fix))
    };
    sharing.into_par_iter().filter_map(candidate).collect()
}

impl Candidate {
    fn new(job: &Job, fix: Fix, findings: Vec<usize>) -> Option<Self> {
        let change = change::apply(&job.sources, [&fix]).pop()?;
        let new = change.new_text();
        let (file, (first, _), (last, _)) =
            (change.old?, change.edits.first()?, change.edits.last()?);
        let (old, start) = (file.text(), file.line_start(first.start));
        let new_end = new.len() - (old.len() - last.end);
        let ends_line = |text: &str, end: usize| end == start || text[..end].ends_with('\n');
        let is_whole = last.end > start && ends_line(old, last.end) && ends_line(&new, new_end);
        let region = Span::new(
            start,
            if is_whole {
                last.end
            } else {
                file.next_line_start(last.end)
            },
        );
        let suggestion = Suggestion::new(&file, region, &new, findings)?;
        Some(Self {
            fix,
            region,
            suggestion,
        })
    }
}

impl Suggestion {
    /// `None` unless `new` differs from the file only in `region`.
    fn new(file: &Arc<SourceFile>, region: Span, new: &str, findings: Vec<usize>) -> Option<Self> {
        let (before, after) = (&file.text()[..region.start], &file.text()[region.end..]);
        let text = new.strip_prefix(before)?.strip_suffix(after)?.to_owned();
        let lines = file.line(region.start)..=file.line(region.end.checked_sub(1)?);
        let is_whole_lines = text.is_empty() || text.ends_with('\n') || after.is_empty();
        (!region.is_empty() && is_whole_lines).then(|| Self {
            file: Arc::clone(file),
            lines,
            text,
            findings,
        })
    }
}

/// Applies the fixes that can share a pass, and looks for the others again in the result.
fn combine(
    job: &Job,
    rules: &RuleSet,
    findings: &[Finding],
    group: &[Candidate],
) -> Option<Suggestion> {
    let file = &group.get(1)?.suggestion.file;
    let start = group.iter().map(|it| it.region.start).min()?;
    let region = Span::new(start, group.iter().map(|it| it.region.end).max()?);
    let (admitted, deferred) = admit(group);
    let mut text = change::apply(&job.sources, admitted.iter().map(|it| &it.fix))
        .pop()?
        .new_text();
    let mut fixed: Vec<usize> = admitted
        .iter()
        .flat_map(|it| it.suggestion.findings.clone())
        .collect();
    let mut waiting: Vec<usize> = deferred
        .iter()
        .flat_map(|it| it.suggestion.findings.clone())
        .collect();
    for _ in 0..ROUNDS {
        if waiting.is_empty() {
            break;
        }
        let mut next = Job {
            paths: vec![file.path().to_owned()],
            ..job.clone()
        };
        next.sources
            .write(job.sources.parse(file.path(), text.clone()));
        let now = Span::new(
            start,
            text.len().checked_sub(file.text().len() - region.end)?,
        );
        let mut found = check(&next, rules).findings;
        found.retain(|it| {
            now.overlaps(it.at.span) && waiting.iter().any(|&at| findings[at].codemod == it.codemod)
        });
        let is_gone = |at: &mut usize| found.iter().all(|it| it.codemod != findings[*at].codemod);
        fixed.extend(waiting.extract_if(.., is_gone));
        let inside = candidates(&next, rules, &found, |it| now.contains(it.region));
        let Some(change) =
            change::apply(&next.sources, admit(&inside).0.iter().map(|it| &it.fix)).pop()
        else {
            break;
        };
        text = change.new_text();
    }
    fixed.sort_unstable();
    Suggestion::new(file, region, &text, fixed)
}

fn admit(candidates: &[Candidate]) -> (Vec<&Candidate>, Vec<&Candidate>) {
    let (mut admitted, mut deferred) = (Vec::<&Candidate>::new(), Vec::new());
    for candidate in candidates {
        let is_free = admitted.iter().all(|it| {
            !edits_meet(&it.fix, &candidate.fix) && !claims_clash(&it.fix, &candidate.fix)
        });
        if is_free {
            admitted.push(candidate)
        } else {
            deferred.push(candidate)
        }
    }
    (admitted, deferred)
}

fn edits_meet(a: &Fix, b: &Fix) -> bool {
    let meet = |a: Span, b: Span| a.start <= b.end && b.start <= a.end;
    a.edits
        .iter()
        .any(|one| b.edits.iter().any(|other| meet(one.span(), other.span())))
}

fn claims_clash(a: &Fix, b: &Fix) -> bool {
    !(a.writes.is_disjoint(&b.writes)
        && a.writes.is_disjoint(&b.reads)
        && a.reads.is_disjoint(&b.writes))
}
