//! `repair_file` and `repair_template`: repair code that does not parse, or show the forms that it may have meant.
//! One fix repairs every fault of a file, since a file is written only if it then parses.

mod adjacent;
mod branches;
mod directives;
mod fault;
mod loops;
mod parts;
mod rebuild;
mod scan;

use std::sync::Arc;

use self::fault::{Fault, FaultKind, Verdict};
use self::scan::Scan;
use crate::analysis::{Context, templates};
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::secret_lines::may_hold_secret;
use crate::model::{Project, path};
use crate::refactor::unread::check_only_rendered;
use crate::refactor::{Operation, Parameter, ParameterKind, Request, Rewrites, Target};
use crate::syntax::{Location, SourceFile, Span};

pub const FILE: Operation = Operation {
    name: "repair_file",
    doc: "Repairs syntax errors of these kinds in a file.",
    target: Target::File,
    parameters: &[Parameter::required(
        "faults",
        ParameterKind::Words(&FaultKind::NAMES),
    )],
    holes: &[],
    rewrites: Rewrites::Proved,
    run: repair_file,
};

pub const TEMPLATE: Operation = Operation {
    name: "repair_template",
    doc: "Repairs syntax errors of these kinds in the file that a `templatefile` call renders.",
    target: Target::Expression,
    parameters: &[Parameter::required(
        "faults",
        ParameterKind::Words(&FaultKind::NAMES),
    )],
    holes: &[],
    rewrites: Rewrites::Proved,
    run: repair_templates,
};

/// A template need not parse as configuration, whatever its name.
fn repair_file<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let file = request.target.file();
    repair(cx, draft, request, file)?;
    if draft.is_idle() {
        return Ok(());
    }
    let mut readers = cx.project.readers_of_code(file.path());
    match readers.find(|reader| *reader != path::folder(file.path())) {
        Some(reader) => {
            let reason = format!(
                "the module in {} may read {} as a template",
                path::display(reader),
                file.path()
            );
            let remedy = "give a template a name that ends in .tftpl, or repair the file by hand";
            Err(Refusal::new(RefusalCode::NeedsDecision, reason, remedy))
        }
        None => Ok(()),
    }
}

fn repair_templates<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    for file in templates::broken_files(cx, request.target) {
        repair(cx, draft, request, file)?;
        if !draft.is_idle() {
            check_only_rendered(cx, file)?;
        }
    }
    Ok(())
}

fn repair<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
    file: &'a Arc<SourceFile>,
) -> Result<(), Refusal> {
    if file.error().is_none() || !file.is_exact() || file.is_json() {
        return Ok(());
    }
    let kinds = request.list("faults");
    let mut repaired = draft.clone();
    let mut faults = Scan::run(file, &mut repaired);
    let result = cx.project.sources.parse(
        file.path(),
        repaired.text(file, Span::new(0, file.text().len())),
    );
    settle(cx, &result, &mut faults);
    let (own, others): (Vec<_>, Vec<_>) = faults.iter().partition(|fault| {
        kinds
            .iter()
            .any(|kind| kind.trim_matches('"') == fault.kind.name())
    });
    let Some(first) = own
        .iter()
        .find(|fault| fault.choices().is_some())
        .or(own.first())
    else {
        return Ok(());
    };
    draft.at = file.locate(first.span);
    draft.message = Some(first.message.clone());
    let has_secret = own
        .iter()
        .any(|fault| may_hold_secret(&file.locate(fault.span)));
    let discreet = |refusal| {
        if has_secret {
            Refusal {
                remedy: "correct it by hand; the code is not shown, since it may hold a secret"
                    .to_owned(),
                ..refusal
            }
        } else {
            refusal
        }
    };
    if let Some(refusal) = undecided(file, &own) {
        return Err(discreet(refusal));
    }
    let obstacle = others
        .iter()
        .find(|fault| fault.choices().is_some())
        .map(|fault| file.locate(fault.span));
    if let Some(place) = obstacle.or_else(|| remaining_error(file, &result)) {
        return Err(discreet(blocked(first, place)));
    }
    (repaired.at, repaired.message) = (draft.at.clone(), draft.message.take());
    *draft = repaired;
    Ok(())
}

/// Accepts each `merge` whose keys prove distinct, now that the file can be evaluated.
fn settle(cx: &Context<'_>, result: &Arc<SourceFile>, faults: &mut [Fault]) {
    if !faults
        .iter()
        .any(|fault| matches!(fault.verdict, Verdict::IfDisjoint { .. }))
    {
        return;
    }
    let mut sources = cx.project.sources.clone();
    sources.write(Arc::clone(result));
    let project = Project::new(&sources, cx.project.settings);
    let Some(module) = project.module(cx.module.folder) else {
        return;
    };
    let repaired = Context::new(&project, module);
    for fault in faults {
        if let Verdict::IfDisjoint { merge, .. } = &fault.verdict
            && let Some(call) = result
                .root()
                .descendants()
                .find(|node| node.text() == merge)
            && loops::have_distinct_keys(&repaired, call)
        {
            fault.verdict = Verdict::Repaired(merge.clone());
        }
    }
}

fn undecided(file: &Arc<SourceFile>, faults: &[&Fault]) -> Option<Refusal> {
    let mut open = faults
        .iter()
        .filter_map(|fault| Some((fault, fault.choices()?)));
    let (_, first) = open.next()?;
    let mut refusal = Refusal::new(RefusalCode::NeedsDecision, &first.reason, &first.remedy);
    for (fault, choices) in open {
        let place = file.locate(fault.span);
        refusal.remedy += &format!("\nand at {place}, {}", choices.remedy);
        refusal = refusal.located(place, &fault.message);
    }
    Some(refusal)
}

/// Where the repaired text still fails to parse, as a line of the original.
fn remaining_error(file: &Arc<SourceFile>, result: &SourceFile) -> Option<Location> {
    let line = result.line(result.error()?.span.start) - 1;
    let diff = similar::TextDiff::from_lines(file.text(), result.text());
    let change = diff
        .ops()
        .iter()
        .rfind(|change| change.new_range().start <= line)?;
    let old = change.old_range();
    let old_line = (old.start + line - change.new_range().start).min(old.end.saturating_sub(1));
    let start = file
        .text()
        .split_inclusive('\n')
        .take(old_line)
        .map(str::len)
        .sum();
    Some(file.locate(Span::new(start, file.line_end(start))))
}

fn blocked(fault: &Fault, error: Location) -> Refusal {
    let reason = format!("the file would still not parse, because of the error at {error}");
    let mut remedy = "correct that error, and run again".to_owned();
    if let Verdict::Repaired(code) = &fault.verdict {
        remedy += &format!("; this one then becomes:{}", fault::display(code));
    }
    Refusal::new(RefusalCode::NeedsDecision, reason, remedy).located(error, "another syntax error")
}
