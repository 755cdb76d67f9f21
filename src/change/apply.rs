//! The one path from fixes to new text: the original bytes, with splices.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::finding::Fix;
use super::layout;
use crate::model::{Role, Sources, path};
use crate::syntax::{Dialect, Kind, Node, SourceFile, Span};

type Splice = (Span, String);

/// All that some fixes do to one file.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: String,
    /// `None` for a new file.
    pub old: Option<Arc<SourceFile>>,
    /// Against the old text, in order, with the white space that they move included.
    pub edits: Vec<Splice>,
}

impl FileChange {
    pub fn new_text(&self) -> String {
        spliced(
            self.old.as_ref().map_or("", |file| file.text()),
            &self.edits,
        )
        .0
    }
}

/// The fixes must not overlap. The files come in order of path.
pub fn apply<'f>(sources: &Sources, fixes: impl IntoIterator<Item = &'f Fix>) -> Vec<FileChange> {
    #[derive(Default)]
    struct Work<'f> {
        old: Option<&'f Arc<SourceFile>>,
        splices: Vec<Splice>,
        additions: Vec<String>,
        state: Vec<&'f super::StateChange>,
    }
    let mut files: BTreeMap<&str, Work<'_>> = BTreeMap::new();
    for fix in fixes {
        for edit in &fix.edits {
            let work = files.entry(edit.at.path()).or_default();
            work.old = Some(&edit.at.file);
            work.splices.push((edit.span(), edit.text.clone()));
        }
        fix.additions.iter().for_each(|(path, blocks)| {
            files
                .entry(path)
                .or_default()
                .additions
                .push(blocks.clone())
        });
        fix.state
            .iter()
            .for_each(|change| files.entry(&change.path).or_default().state.push(change));
    }
    let changes = files.into_iter().map(
        |(
            path,
            Work {
                old,
                mut splices,
                mut additions,
                state,
            },
        )| {
            let old = old.or_else(|| sources.file(path)).cloned();
            let text = old.as_ref().map_or("", |file| file.text());
            let is_script = sources.role(path) == Role::Script;
            let mut seen = BTreeSet::new();
            additions.extend(
                state
                    .first()
                    .filter(|_| text.is_empty())
                    .and_then(|change| change.preamble()),
            );
            additions.extend(
                state
                    .iter()
                    .map(|change| change.text())
                    .filter(|text| seen.insert(text.clone())),
            );
            splices.sort_by_key(|(span, _)| *span);
            let dialect = old
                .as_ref()
                .map_or_else(|| sources.role(path).dialect(path), |file| file.dialect());
            let is_hcl = matches!(dialect, Dialect::Hcl | Dialect::HclValues);
            let mut splices = if is_hcl {
                close_gaps(text, splices)
            } else {
                splices
            };
            splices.extend(at_end(
                text,
                &splices,
                &additions,
                if is_script { "\n" } else { "\n\n" },
            ));
            if is_hcl {
                keep_last_break(text, &mut splices);
            }
            if !is_script && uses_crlf(sources, path, text) {
                splices
                    .iter_mut()
                    .for_each(|(_, new)| *new = new.replace("\r\n", "\n").replace('\n', "\r\n"));
            }
            let edits = if is_hcl {
                with_layout(text, surroundings(old.as_ref(), &splices), splices)
            } else {
                splices
            };
            FileChange {
                path: path.to_owned(),
                edits,
                old,
            }
        },
    );
    changes.collect()
}

/// The new text, and each splice's span in the old text and in the new.
fn spliced(text: &str, splices: &[Splice]) -> (String, Vec<(Span, Span)>) {
    let (mut new, mut spans, mut at) = (String::with_capacity(text.len()), Vec::new(), 0);
    for (span, replacement) in splices {
        new.push_str(&text[at..span.start]);
        spans.push((*span, Span::new(new.len(), new.len() + replacement.len())));
        new.push_str(replacement);
        at = span.end;
    }
    (new + &text[at..], spans)
}

/// A file without line breaks of its own follows its module.
pub fn uses_crlf(sources: &Sources, file: &str, text: &str) -> bool {
    let is_mostly_crlf = |text: &str| {
        let lines = text.match_indices('\n').take(200);
        lines
            .map(|(at, _)| if text[..at].ends_with('\r') { 1 } else { -1 })
            .sum::<i32>()
            > 0
    };
    if text.contains('\n') {
        return is_mostly_crlf(text);
    }
    let sibling = path::upwards(path::folder(file)).find_map(|folder| {
        sources.below(folder).find(|(other, role)| {
            *role == Role::Configuration && path::folder(other) == folder && *other != file
        })
    });
    sibling
        .and_then(|(other, _)| sources.file(other))
        .is_some_and(|other| is_mostly_crlf(other.text()))
}

/// Blocks for the end of a file. A missing final line break stays missing.
fn at_end(text: &str, splices: &[Splice], blocks: &[String], separator: &str) -> Option<Splice> {
    let is_near_end = splices
        .last()
        .is_some_and(|(span, _)| text[span.end..].trim().is_empty());
    let edited: Cow<'_, str> = (!blocks.is_empty()).then(|| {
        if is_near_end {
            spliced(text, splices).0.into()
        } else {
            text.into()
        }
    })?;
    let content = edited.trim_start_matches('\u{FEFF}');
    let breaks = content[content.trim_end_matches(['\r', '\n']).len()..]
        .matches('\n')
        .count();
    let lead = if content.is_empty() {
        ""
    } else {
        &separator[breaks.min(separator.len())..]
    };
    let last_break = if breaks > 0 || content.is_empty() {
        "\n"
    } else {
        ""
    };
    let blocks: Vec<&str> = blocks.iter().map(|block| block.trim_end()).collect();
    Some((
        Span::at(text.len()),
        format!("{lead}{}{last_break}", blocks.join(separator)),
    ))
}

/// A file that loses all its code keeps its final line break, as `terraform fmt` prints it.
fn keep_last_break(text: &str, splices: &mut [Splice]) {
    let deleted: usize = splices.iter().map(|(span, _)| span.range().len()).sum();
    let is_emptied = deleted == text.len() && splices.iter().all(|(_, new)| new.is_empty());
    if let Some((_, new)) = splices
        .last_mut()
        .filter(|_| is_emptied && text.ends_with('\n'))
    {
        new.push('\n');
    }
}

/// Where whole lines are deleted, deletes the blank line that would be left doubled or at an edge.
fn close_gaps(text: &str, splices: Vec<Splice>) -> Vec<Splice> {
    let is_line_start = |at: usize| at == 0 || text[..at].ends_with('\n');
    let deletes_lines = |(span, new): &Splice| {
        let ends_line =
            text[span.range()].ends_with('\n') || span.end == text.len() && !span.is_empty();
        new.is_empty() && is_line_start(span.start) && ends_line
    };
    let mut merged: Vec<Splice> = Vec::new();
    for splice in splices {
        match merged.last_mut() {
            Some(last)
                if deletes_lines(last)
                    && deletes_lines(&splice)
                    && text[last.0.end..splice.0.start].trim().is_empty() =>
            {
                let keeps_gap = last.0.end < splice.0.start
                    && !text[..last.0.start].lines().next_back().is_none_or(is_edge)
                    && !text[splice.0.end..].lines().next().is_none_or(is_edge);
                if keeps_gap {
                    merged.push(splice)
                } else {
                    last.0.end = splice.0.end
                }
            }
            _ => merged.push(splice),
        }
    }
    for at in 0..merged.len() {
        let span = merged[at].0;
        let floor = at.checked_sub(1).map_or(0, |before| merged[before].0.end);
        let ceiling = merged.get(at + 1).map_or(text.len(), |next| next.0.start);
        let above = text[..span.start].split_inclusive('\n').next_back();
        let below = text[span.end..].split_inclusive('\n').next();
        let is_blank = |line: &&str| line.trim().is_empty();
        let is_crowded =
            floor == span.start && at > 0 || ceiling == span.end && at + 1 < merged.len();
        if !deletes_lines(&merged[at]) || is_crowded {
            continue;
        }
        if let Some(blank) =
            below.filter(|line| is_blank(line) && above.is_none_or(|it| is_blank(&it) || opens(it)))
        {
            merged[at].0.end = ceiling.min(span.end + blank.len());
        } else if let Some(blank) = above.filter(|line| is_blank(line) && below.is_none_or(closes))
        {
            merged[at].0.start = floor.max(span.start - blank.len());
        }
    }
    // A missing final line break stays missing.
    let floor = merged.iter().rev().nth(1).map_or(0, |(span, _)| span.end);
    if let Some(last) = merged
        .last_mut()
        .filter(|last| deletes_lines(last) && last.0.end == text.len() && !text.ends_with('\n'))
    {
        last.0.start = floor.max(text[..last.0.start].trim_end_matches(['\r', '\n']).len());
    }
    merged
}

fn opens(line: &str) -> bool {
    line.trim_end().ends_with(['{', '[', '('])
}

fn closes(line: &str) -> bool {
    line.trim_start().starts_with(['}', ']', ')'])
}

fn is_edge(line: &str) -> bool {
    line.trim().is_empty() || opens(line) || closes(line)
}

/// The whole blocks around some splices, with enough others to show the file's habits. Reports apply each
/// of a large file's fixes alone, and must not lay out all of it every time.
fn surroundings(file: Option<&Arc<SourceFile>>, splices: &[Splice]) -> Span {
    const MARGIN: usize = 1024;
    let (Some(file), Some((first, _)), Some((last, _))) = (file, splices.first(), splices.last())
    else {
        return Span::at(0);
    };
    let is_cut = |item: &Node<'_>| {
        let before = &file.text()[..item.span().start];
        item.kind() == Kind::Block && (before.ends_with("\n\n") || before.ends_with("\n\r\n"))
    };
    let item_before = |offset: usize, distance| file.item_at(offset.checked_sub(distance)?);
    let start = std::iter::successors(item_before(first.start, MARGIN), |it| {
        item_before(it.span().start, 1)
    })
    .find(is_cut);
    let end = file
        .item_at(last.end + MARGIN)
        .and_then(|item| item.later_siblings().find(is_cut));
    Span::new(
        start.map_or(0, |item| item.span().start),
        end.map_or(file.text().len(), |item| item.span().start),
    )
}

/// Folds the changes of white space that the splices call for into them. They all lie `within` a span.
fn with_layout(text: &str, within: Span, mut splices: Vec<Splice>) -> Vec<Splice> {
    splices.iter_mut().for_each(|(span, _)| {
        *span = Span::new(span.start - within.start, span.end - within.start)
    });
    let mut edits = laid_out(&text[within.range()], splices);
    edits.iter_mut().for_each(|(span, _)| {
        *span = Span::new(span.start + within.start, span.end + within.start)
    });
    edits
}

fn laid_out(text: &str, splices: Vec<Splice>) -> Vec<Splice> {
    let (rough, spans) = spliced(text, &splices);
    let spacing = layout::tidy(text, &rough, &spans);
    let old_length = |span: Span| (span.end - span.start) as isize;
    // Each region of the rough text, with how much longer than the old text it is, and any new spacing.
    let edited = spans
        .iter()
        .map(|&(old, new)| (new, old_length(new) - old_length(old), None));
    let mut regions: Vec<_> = edited
        .chain(spacing.iter().map(|gap| (gap.0, 0, Some(gap))))
        .collect();
    regions.sort_by_key(|region| region.0);
    let (mut edits, mut growth) = (Vec::new(), 0);
    let mut regions = regions.into_iter().peekable();
    while let Some(&(mut whole, ..)) = regions.peek() {
        let (start, mut gaps) = (whole.start.saturating_add_signed(-growth), Vec::new());
        while let Some((span, grown, gap)) = regions.next_if(|(span, ..)| span.start <= whole.end) {
            whole.end = whole.end.max(span.end);
            growth += grown;
            gaps.extend(gap.map(|(gap, space)| {
                (
                    Span::new(gap.start - whole.start, gap.end - whole.start),
                    space.clone(),
                )
            }));
        }
        edits.push((
            Span::new(start, whole.end.saturating_add_signed(-growth)),
            spliced(&rough[whole.range()], &gaps).0,
        ));
    }
    edits
}
