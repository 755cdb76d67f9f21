//! `--format json`.

use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::text::Effect;
use crate::change::{self, FileChange, Finding, Fix, Refusal, StateEffect};
use crate::engine::Outcome;
use crate::model::secret_lines::may_hold_secret;
use crate::model::{Role, Sources};
use crate::syntax::{Location, SourceFile, Span, is_identifier};

/// `before` holds the files that the run started from.
pub fn outcome(before: &Sources, outcome: &Outcome, effect: Effect) -> Json {
    let applied = outcome
        .applied
        .par_iter()
        .map(|it| finding(before, it, effect == Effect::Written));
    let left = outcome
        .findings
        .par_iter()
        .map(|it| finding(&outcome.sources, it, false));
    json!({
        "version": 1,
        "findings": applied.chain(left).collect::<Vec<_>>(),
        "errors": errors(outcome),
        "changed": outcome.changes.iter().map(|change| change.new.path()).collect::<Vec<_>>(),
    })
}

/// The matches of `search`, which have neither a fix nor a refusal.
pub fn matches(outcome: &Outcome) -> Json {
    let entry = |it: &Finding| {
        placed(
            &it.at,
            json!({ "codemod": it.codemod, "message": it.message }),
        )
    };
    json!({ "version": 1, "findings": outcome.findings.iter().map(entry).collect::<Json>(), "errors": errors(outcome) })
}

fn errors(outcome: &Outcome) -> Json {
    outcome
        .errors
        .iter()
        .map(|error| placed(&error.at, json!({ "message": error.message })))
        .collect()
}

/// GitHub Actions takes `##[` anywhere in a job's output for the start of a command.
pub fn render(document: &Json) -> String {
    format!("{document:#}\n").replace("##[", "##\\u005b")
}

fn finding(sources: &Sources, finding: &Finding, is_applied: bool) -> Json {
    let mut entry =
        json!({ "codemod": finding.codemod, "message": finding.message, "applied": is_applied });
    match &finding.outcome {
        Ok(own) => entry["fix"] = fix(sources, own),
        Err(own) => entry["refusal"] = refusal(sources, own),
    }
    placed(&finding.at, entry)
}

pub(super) fn placed(at: &Location, mut entry: Json) -> Json {
    entry["path"] = at.path().into();
    entry["line"] = at.line().into();
    entry["column"] = at.column().into();
    entry["end_line"] = at.file.line(at.span.end).into();
    entry["end_column"] = at.file.column(at.span.end).into();
    entry
}

fn refusal(sources: &Sources, refusal: &Refusal) -> Json {
    let blockers = refusal
        .blockers
        .iter()
        .map(|(at, label)| placed(at, json!({ "message": label })));
    let mut entry = json!({
        "code": refusal.code.name(),
        "reason": refusal.reason,
        "remedy": refusal.remedy,
        "blockers": blockers.collect::<Vec<_>>(),
    });
    if let Some(ready) = &refusal.ready {
        entry["ready"] = fix(sources, ready);
    }
    entry
}

fn fix(sources: &Sources, fix: &Fix) -> Json {
    let (mut moves, mut imports, mut removals) = (Vec::new(), Vec::new(), Vec::new());
    for change in &fix.state {
        let (list, mut entry) = match &change.effect {
            StateEffect::Move { from, to } => (
                &mut moves,
                json!({ "from": from.to_string(), "to": to.to_string() }),
            ),
            StateEffect::Import { to, id, .. } => {
                let literal = SourceFile::expression(id).root().string().map(String::from);
                (
                    &mut imports,
                    json!({ "to": to.to_string(), "id": literal.unwrap_or_else(|| format!("${{{id}}}")) }),
                )
            }
            StateEffect::Forget { from } => (&mut removals, json!({ "from": from.to_string() })),
        };
        entry["path"] = change.path.as_str().into();
        list.push(entry);
    }
    let changes = change::apply(sources, [fix]);
    let edits = changes.iter().flat_map(|file| {
        file.edits
            .iter()
            .map(move |(span, text)| edit(file, *span, text))
    });
    let assumptions = fix
        .assumptions
        .iter()
        .map(|it| json!({ "name": it.assumption.name(), "reason": it.reason }));
    json!({
        "edits": edits.collect::<Vec<_>>(),
        "moves": moves,
        "imports": imports,
        "removals": removals,
        "assumptions": assumptions.collect::<Vec<_>>(),
        "evidence": fix.evidence,
        "notes": fix.notes,
    })
}

fn edit(file: &FileChange, span: Span, text: &str) -> Json {
    let text = can_show(file, span, text).then_some(text);
    placed(
        &place(file, span),
        json!({ "start": span.start, "end": span.end, "text": text }),
    )
}

/// Whether the text of an edit cannot hold a secret.
pub(super) fn can_show(file: &FileChange, span: Span, text: &str) -> bool {
    let is_harmless = text.trim().is_empty()
        || is_identifier(text.trim())
        || Role::of(&file.path) == Role::Script;
    is_harmless || !may_hold_secret(&place(file, span))
}

fn place(file: &FileChange, span: Span) -> Location {
    file.old
        .clone()
        .unwrap_or_else(|| SourceFile::unreadable(&file.path, ""))
        .locate(span)
}
