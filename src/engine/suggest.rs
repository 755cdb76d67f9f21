//! Turns fixes into suggestions: new text for one run of whole lines, which is right if it is accepted alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::Job;
use super::admission::Admission;
use super::diff::Lines;
use super::passes::check_where;
use super::trial::{Extent, Trial};
use crate::change::{self, Finding, Fix};
use crate::codemod::RuleSet;
use crate::model::{Project, Sources};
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
    moves_state: bool,
}

/// The suggestions that a service `takes`, for findings that `check` gave. No two share a line, or depend on one another.
pub fn suggestions(
    job: &Job,
    rules: &RuleSet,
    findings: &[Finding],
    takes: impl Fn(&Suggestion) -> bool + Sync,
) -> Vec<Suggestion> {
    let takes = |suggestion: &Suggestion| !suggestion.text.contains('\r') && takes(suggestion);
    let project = Project::new(&job.sources, &job.settings);
    let mut candidates = candidates(&project, findings, |candidate| {
        candidate.is_plain() && takes(&candidate.suggestion)
    });
    candidates.sort_by(|a, b| a.place().cmp(&b.place()));
    let groups = group(candidates, findings, takes);

    let mut admission = Admission::default();
    let mut independent = Vec::new();
    for group in &groups {
        if group
            .iter()
            .all(|candidate| admission.has_room_for(&candidate.fix))
        {
            for candidate in group {
                admission.add(&candidate.fix);
            }
            independent.push(group);
        }
    }
    let combiner = Combiner {
        job,
        project: &project,
        rules,
        findings,
    };
    independent
        .into_par_iter()
        .map(|group| combiner.suggestion(group, takes))
        .collect()
}

/// Joins the candidates that share lines, or that reach over the same ones.
fn group(
    in_order: Vec<Candidate>,
    findings: &[Finding],
    takes: impl Fn(&Suggestion) -> bool,
) -> Vec<Vec<Candidate>> {
    let reaches = reaches(&in_order, findings, takes);
    let mut groups: Vec<Vec<Candidate>> = Vec::new();
    let mut end = 0;
    for (candidate, reach) in in_order.into_iter().zip(reaches) {
        let Suggestion { file, lines, .. } = &candidate.suggestion;
        match groups.last_mut() {
            Some(group)
                if group[0].suggestion.file.path() == file.path() && *lines.start() <= end =>
            {
                end = end.max(reach);
                group.push(candidate);
            }
            _ => {
                end = reach;
                groups.push(vec![candidate]);
            }
        }
    }
    groups
}

/// The last line of each candidate. One reaches over the next of its codemod in its block, if the service takes
/// the lines between them, since a block with several faults does not plan until the last is repaired.
fn reaches(
    in_order: &[Candidate],
    findings: &[Finding],
    takes: impl Fn(&Suggestion) -> bool,
) -> Vec<usize> {
    let mut reaches: Vec<usize> = in_order
        .iter()
        .map(|candidate| *candidate.suggestion.lines.end())
        .collect();
    let mut latest = BTreeMap::new();
    for (position, Candidate { suggestion, .. }) in in_order.iter().enumerate() {
        let Finding { codemod, at, .. } = &findings[suggestion.findings[0]];
        let Some(block) = at
            .file
            .root()
            .items()
            .find(|block| block.span().contains(at.span) && block.name() != "locals")
        else {
            continue;
        };
        let Some(earlier) = latest.insert((at.path(), block.span(), codemod), position) else {
            continue;
        };
        let last = reaches[earlier].max(reaches[position]);
        let lines = *in_order[earlier].suggestion.lines.start()..=last;
        if takes(&Suggestion {
            lines,
            ..suggestion.clone()
        }) {
            reaches[earlier] = last;
        }
    }
    reaches
}

/// One candidate for each fix that has a form which lies in one file and `fits`.
fn candidates<'a>(
    project: &'a Project<'a>,
    findings: &[Finding],
    fits: impl Fn(&Candidate) -> bool + Sync,
) -> Vec<Candidate> {
    let mut sharing: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (position, finding) in findings.iter().enumerate() {
        if let Ok(fix) = &finding.outcome
            && !finding.at.file.holds_values()
        {
            sharing
                .entry(Arc::as_ptr(fix).addr())
                .or_default()
                .push(position);
        }
    }
    let mut sharing: Vec<Vec<usize>> = sharing.into_values().collect();
    sharing.sort();
    sharing
        .into_par_iter()
        .filter_map(|positions| first_form(project, &findings[positions[0]], &positions, &fits))
        .collect()
}

fn first_form<'a>(
    project: &'a Project<'a>,
    finding: &Finding,
    positions: &[usize],
    fits: impl Fn(&Candidate) -> bool,
) -> Option<Candidate> {
    let fix = finding.outcome.as_ref().ok()?;
    for form in fix.in_one_file(project.sources, &finding.at) {
        let Some(candidate) = Candidate::new(project.sources, form, positions.to_vec()) else {
            continue;
        };
        // `check` has tried the fix, but not with its state blocks in this file.
        let moves_state = !fix.state.is_empty();
        if fits(&candidate)
            && (!moves_state || Trial::of(project, &[&candidate.fix], Extent::Whole).is_sound())
        {
            return Some(Candidate {
                moves_state,
                ..candidate
            });
        }
    }
    None
}

impl Candidate {
    fn new(sources: &Sources, fix: Fix, findings: Vec<usize>) -> Option<Self> {
        let change = change::apply(sources, [&fix]).pop()?;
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
            moves_state: false,
        })
    }

    fn place(&self) -> (&str, Span) {
        (self.suggestion.file.path(), self.region)
    }

    /// A service may change a carriage return or a byte order mark, and with it the value of a heredoc.
    fn is_plain(&self) -> bool {
        !self.suggestion.file.text()[self.region.range()].contains(['\r', '\u{FEFF}'])
    }
}

impl Suggestion {
    /// `None` unless `new` differs from the file only in `region`.
    fn new(file: &Arc<SourceFile>, region: Span, new: &str, findings: Vec<usize>) -> Option<Self> {
        let (before, after) = (&file.text()[..region.start], &file.text()[region.end..]);
        let text = new.strip_prefix(before)?.strip_suffix(after)?.to_owned();
        let lines = file.line(region.start)..=file.line(region.end.checked_sub(1)?);
        let is_whole_lines = text.is_empty() || text.ends_with('\n') || after.is_empty();
        if region.is_empty() || !is_whole_lines {
            return None;
        }
        Some(Self {
            file: Arc::clone(file),
            lines,
            text,
            findings,
        })
    }
}

/// Makes one suggestion of candidates that share lines.
struct Combiner<'c, 'a> {
    job: &'c Job,
    project: &'a Project<'a>,
    rules: &'c RuleSet,
    findings: &'c [Finding],
}

impl Combiner<'_, '_> {
    /// All of a group in one suggestion, or else its first.
    fn suggestion(&self, group: &[Candidate], takes: impl Fn(&Suggestion) -> bool) -> Suggestion {
        let mut group: Vec<&Candidate> = group.iter().collect();
        // As in a pass, a fix that moves state goes first.
        group.sort_by_key(|candidate| !candidate.moves_state);
        if group.len() > 1
            && let Some(combined) = self.combine(&group)
            && takes(&combined)
        {
            return combined;
        }
        group[0].suggestion.clone()
    }

    /// Applies the fixes that can share a pass, and looks for the others again in the result.
    fn combine(&self, group: &[&Candidate]) -> Option<Suggestion> {
        let file = &group[0].suggestion.file;
        let start = group.iter().map(|candidate| candidate.region.start).min()?;
        let end = group.iter().map(|candidate| candidate.region.end).max()?;
        let (mut result, mut fixed) = apply_together(self.project, group.iter().copied())?;
        let mut waiting: Vec<usize> = group
            .iter()
            .flat_map(|candidate| candidate.suggestion.findings.clone())
            .collect();
        waiting.retain(|position| !fixed.contains(position));
        for _ in 0..ROUNDS {
            if waiting.is_empty() {
                break;
            }
            let mut next = Job {
                paths: vec![file.path().to_owned()],
                ..self.job.clone()
            };
            next.sources.write(Arc::clone(&result));
            let region = Span::new(
                start,
                result.text().len().checked_sub(file.text().len() - end)?,
            );
            let codemods: Vec<&String> = waiting
                .iter()
                .map(|position| &self.findings[*position].codemod)
                .collect();
            let found = check_where(&next, self.rules, |finding| {
                region.overlaps(finding.at.span) && codemods.contains(&&finding.codemod)
            })
            .findings;
            let left: Vec<&String> = found.iter().map(|finding| &finding.codemod).collect();
            fixed.extend(waiting.extract_if(.., |position| {
                !left.contains(&&self.findings[*position].codemod)
            }));

            let project = Project::new(&next.sources, &next.settings);
            let inside = candidates(&project, &found, |candidate| {
                region.contains(candidate.region)
            });
            let Some((newer, _)) = apply_together(&project, &inside) else {
                break;
            };
            result = newer;
        }
        fixed.sort_unstable();
        Suggestion::new(file, Span::new(start, end), result.text(), fixed)
    }
}

/// The file after those of some candidates that can be applied together, with the findings that they fix.
/// `None` if nothing changes, or if the result is unsound.
fn apply_together<'a, 'c>(
    project: &'a Project<'a>,
    candidates: impl IntoIterator<Item = &'c Candidate>,
) -> Option<(Arc<SourceFile>, Vec<usize>)> {
    let mut admission = Admission::default();
    let mut fixes = Vec::new();
    let mut fixed = Vec::new();
    for candidate in candidates {
        if admission.admit(&candidate.fix) {
            fixes.push(&candidate.fix);
            fixed.extend(&candidate.suggestion.findings);
        }
    }
    let mut trial = Trial::of(project, &fixes, Extent::Whole);
    if !trial.is_sound() {
        return None;
    }
    Some((trial.files.pop()?, fixed))
}
