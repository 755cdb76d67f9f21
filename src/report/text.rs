//! Findings, errors and summaries for people: the place, the excerpt, the cause, the next step.

use std::collections::BTreeSet;

use annotate_snippets::Level;
use anstyle::AnsiColor;
use rayon::prelude::*;

use super::excerpt::{Message, can_show};
use super::{Palette, count};
use crate::change::{Finding, Fix, Refusal, StateEffect};
use crate::engine::Outcome;
use crate::syntax::{Location, Span, is_identifier};

/// A longer reason goes below the excerpt, where it has the whole width.
const LONGEST_LABEL: usize = 60;
const SHOWN_BLOCKERS: usize = 8;
const SHOWN_STATE_CHANGES: usize = 4;

type Note = (Option<&'static str>, String);

/// Whether a run's changes reached the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Written,
    Shown,
}

pub fn error(at: Option<&Location>, message: &str, palette: Palette) -> String {
    let text = Message::new(Level::ERROR, message, at).render(palette);
    if at.is_some() {
        text
    } else {
        format!("{}\n", text.trim_end())
    }
}

pub fn warning(message: &str, palette: Palette) -> String {
    format!(
        "{}\n",
        Message::new(Level::WARNING, message, None)
            .render(palette)
            .trim_end()
    )
}

/// What was fixed, what is left, and the files that could not be read.
pub fn outcome(outcome: &Outcome, effect: Effect, palette: Palette) -> String {
    let verb = if effect == Effect::Written {
        "fixed"
    } else {
        "fixable"
    };
    let applied = outcome
        .applied
        .par_iter()
        .map(|it| describe(it, verb, palette));
    let left = outcome.findings.par_iter().map(|it| finding(it, palette));
    let errors = outcome
        .errors
        .par_iter()
        .map(|it| error(Some(&it.at), &it.message, palette));
    applied.chain(left).chain(errors).collect()
}

pub fn finding(finding: &Finding, palette: Palette) -> String {
    describe(finding, "fixable", palette)
}

/// The matches of `search`, one line each, as `grep` would print them.
pub fn matches(outcome: &Outcome, palette: Palette) -> String {
    let line = |Finding { at, .. }: &Finding| {
        let place = palette.paint(
            AnsiColor::Magenta.on_default(),
            &format!("{at}:{}", at.column()),
        );
        if !can_show(at) {
            return format!("{place}\n");
        }
        let (text, start, end) = (
            at.file.text(),
            at.span.start,
            at.file.line_end(at.span.start),
        );
        let middle = at.span.end.clamp(start, end.max(start));
        let found = palette.paint(AnsiColor::Red.on_default().bold(), &text[start..middle]);
        let before =
            text[at.file.line_start(start)..start].trim_start_matches([' ', '\t', '\u{FEFF}']);
        format!(
            "{place}: {before}{found}{}\n",
            &text[middle..end.max(middle)]
        )
    };
    let errors = outcome
        .errors
        .iter()
        .map(|it| error(Some(&it.at), &it.message, palette));
    outcome.findings.iter().map(line).chain(errors).collect()
}

fn describe(finding: &Finding, verb: &str, palette: Palette) -> String {
    let Finding {
        codemod,
        at,
        message: title,
        outcome,
        ..
    } = finding;
    let message = match outcome {
        Ok(fix) => {
            let level = Level::NOTE.with_name(format!("{verb} {codemod}"));
            let assumed = fix
                .assumptions
                .iter()
                .map(|it| (Some("assumes"), format!("{}: {}", it.assumption, it.reason)));
            let notes = fix_notes(at, fix).into_iter().chain(assumed).collect();
            Message {
                notes,
                ..Message::new(level, title, Some(at))
            }
        }
        Err(refusal) => {
            let level = Level::WARNING.with_name(format!("refused[{}] {codemod}", refusal.code));
            refused(level, finding, refusal)
        }
    };
    message.render(palette)
}

fn refused<'a>(level: Level<'a>, finding: &'a Finding, refusal: &'a Refusal) -> Message<'a> {
    let reason = if refusal.reason == finding.message {
        ""
    } else {
        &refusal.reason
    };
    let is_label = reason.len() <= LONGEST_LABEL && !reason.contains('\n');
    let mut places = vec![(&finding.at, if is_label { reason } else { "" })];
    let mut notes: Vec<Note> = Vec::new();
    for (at, label) in refusal.blockers.iter().take(SHOWN_BLOCKERS) {
        let is_main = at.path() == finding.at.path() && at.span == finding.at.span;
        if is_main && places[0].1.is_empty() {
            places[0].1 = label
        } else {
            places.push((at, label))
        }
    }
    let hidden = refusal.blockers.len().saturating_sub(SHOWN_BLOCKERS);
    notes.extend((hidden > 0).then(|| (None, format!("and {}", count(hidden, "more place")))));
    notes.extend(
        refusal
            .ready
            .iter()
            .flat_map(|fix| fix_notes(&finding.at, fix)),
    );
    notes.extend((!refusal.remedy.is_empty()).then(|| (Some("help"), refusal.remedy.clone())));
    Message {
        level,
        title: &finding.message,
        places,
        cause: (!is_label).then_some(reason),
        notes,
    }
}

fn fix_notes(at: &Location, fix: &Fix) -> Vec<Note> {
    let mut notes: Vec<Note> = new_line(at, fix)
        .map(|line| (Some("becomes"), line))
        .into_iter()
        .collect();
    let mut seen = BTreeSet::new();
    let mut changes: Vec<Note> = fix
        .state
        .iter()
        .map(|change| state_note(&change.effect))
        .collect();
    changes.retain(|note| seen.insert(note.clone()));
    if changes.len() > SHOWN_STATE_CHANGES {
        let hidden = changes.drain(SHOWN_STATE_CHANGES - 1..).count();
        changes.push((None, format!("and {hidden} more")));
    }
    notes.extend(changes);
    notes.extend(fix.evidence_line().map(|line| (None, line)));
    let others: Vec<&str> = fix
        .paths()
        .into_iter()
        .filter(|path| *path != at.path())
        .collect();
    notes.extend((!others.is_empty()).then(|| (Some("also edits"), others.join(", "))));
    notes.extend(fix.notes.iter().map(|note| (Some("note"), note.clone())));
    notes
}

fn state_note(effect: &StateEffect) -> Note {
    match effect {
        StateEffect::Move { from, to } => (Some("moves"), format!("{from} to {to}")),
        StateEffect::Import { to, .. } => (Some("imports"), to.to_string()),
        StateEffect::Forget { from } => (Some("forgets"), from.to_string()),
    }
}

/// The finding's line after the fix, where it stays one short line.
fn new_line(at: &Location, fix: &Fix) -> Option<String> {
    let file = &at.file;
    let line = Span::new(file.line_start(at.span.start), file.line_end(at.span.start));
    let (mut new, mut done) = (String::new(), line.start);
    let own = fix
        .edits
        .iter()
        .filter(|edit| edit.at.path() == file.path());
    for edit in own.filter(|edit| line.overlaps(edit.span())) {
        new += file
            .text()
            .get(done..edit.span().start)
            .filter(|_| line.contains(edit.span()))?;
        new += &edit.text;
        done = edit.span().end;
    }
    let new = (new + &file.text()[done..line.end])
        .trim_start_matches('\u{FEFF}')
        .trim()
        .to_owned();
    // The padding that aligned it with other lines means nothing here.
    let new = match new
        .split_once("  =")
        .filter(|(name, _)| is_identifier(name.trim_end()))
    {
        Some((name, value)) => format!("{} ={value}", name.trim_end()),
        None => new,
    };
    let is_short = (1..=120).contains(&new.len()) && !new.contains('\n');
    (done > line.start && is_short && can_show(at)).then_some(new)
}

/// The last line of `check`.
pub fn check_summary(outcome: &Outcome, base: Option<&str>) -> String {
    let command = base.map_or("`tfrefit fix`".to_owned(), |base| {
        format!("`tfrefit fix --base {base}`")
    });
    let fixable = outcome
        .findings
        .iter()
        .filter(|finding| finding.outcome.is_ok())
        .count();
    let found = match (outcome.findings.len(), fixable) {
        (0, _) => "Found nothing to fix".to_owned(),
        (all, 0) => format!("{}, refused", count(all, "finding")),
        (all, _) if all == fixable => format!("{}, which {command} fixes", count(all, "finding")),
        (all, _) => {
            format!(
                "{}: {command} fixes {fixable} and refuses {}",
                count(all, "finding"),
                all - fixable
            )
        }
    };
    format!("{found}.{}\n", error_count(outcome))
}

/// The last line of a command that changes files.
pub fn fix_summary(outcome: &Outcome, effect: Effect) -> String {
    let (fixes, files) = (
        count(outcome.applied.len(), "finding"),
        count(outcome.changes.len(), "file"),
    );
    let done = match effect {
        _ if outcome.changes.is_empty() => "Changed nothing".to_owned(),
        Effect::Written => format!("Fixed {fixes} in {files}"),
        Effect::Shown => format!("Would fix {fixes} in {files}"),
    };
    let refused = match outcome.findings.len() {
        0 => String::new(),
        number => format!(
            " Refused {}; `tfrefit explain CODE` says more.",
            count(number, "finding")
        ),
    };
    format!("{done}.{refused}{}\n", error_count(outcome))
}

fn error_count(outcome: &Outcome) -> String {
    match outcome.errors.len() {
        0 => String::new(),
        number => format!(" {}.", count(number, "error")),
    }
}
