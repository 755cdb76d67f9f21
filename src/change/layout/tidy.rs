//! Indents, spaces and aligns the lines that edits touch, as far as those lines were tidy before.
//! A file that passed `terraform fmt` still passes, and any other keeps its habits.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::lines::{Column, Line, Page};
use crate::syntax::Span;

/// The changes of white space that `new` needs. Each pair in `edited` is an edit's span in `old` and in `new`.
pub fn tidy(old: &str, new: &str, edited: &[(Span, Span)]) -> Vec<(Span, String)> {
    let (old, mut page) = (Page::new(old), Page::new(new));
    let history: Vec<History> = page
        .lines
        .iter()
        .map(|line| History::of(line, &page, &old, edited))
        .collect();
    indent(&mut page, &old, &history);
    space(&mut page, &old, &history);
    align(&mut page, &old, &history, Column::Equals);
    align(&mut page, &old, &history, Column::Comment);
    let changed = page
        .gaps
        .into_iter()
        .filter(|(gap, range)| **gap != new[range.clone()]);
    changed
        .map(|(gap, range)| (range.into(), gap.into_owned()))
        .collect()
}

struct History {
    /// The old line that this one continues, unless it is all new.
    origin: Option<usize>,
    is_touched: bool,
}

impl History {
    fn of(line: &Line, page: &Page<'_>, old: &Page<'_>, edited: &[(Span, Span)]) -> Self {
        let tokens = &page.tokens[line.tokens.clone()];
        let start = page.gaps[line.tokens.start].1.start;
        let end = tokens.last().map_or(start, |token| token.end());
        let next_edit = edited
            .get(edited.partition_point(|(_, new)| {
                new.end < start || new.end == start && !new.is_empty()
            }));
        let is_touched = next_edit.is_some_and(|(_, new)| {
            new.start < end || new.start == end && line.tokens.end == page.tokens.len()
        });
        let old_offset = |offset: usize| match edited
            .partition_point(|(_, new)| new.start <= offset)
            .checked_sub(1)
            .map(|at| edited[at])
        {
            None => Some(offset),
            Some((old, new)) if offset >= new.end => Some(old.end + (offset - new.end)),
            Some((old, new)) => (offset == new.start && !old.is_empty()).then_some(old.start),
        };
        let origin = tokens
            .iter()
            .find_map(|token| old_offset(token.start))
            .map(|offset| old.line_at(offset));
        Self {
            origin: origin.filter(|_| !old.lines.is_empty()),
            is_touched,
        }
    }
}

/// One level of indentation as most of a file's lines have it. A mix of tabs and spaces is no habit.
fn indentation_unit<'p>(page: &'p Page<'_>) -> &'p str {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let indents = page
        .lines
        .iter()
        .filter(|line| line.level == 1 && !page.is_blank(line))
        .map(|line| page.indent(line));
    for indent in indents.filter(|indent| indent.contains(' ') != indent.contains('\t')) {
        *counts.entry(indent).or_default() += 1;
    }
    counts
        .into_iter()
        .max_by_key(|&(unit, count)| (count, unit == "  "))
        .map_or("  ", |(unit, _)| unit)
}

/// For each line, whether all of its top-level block is indented by the unit.
fn regular_lines(page: &Page<'_>, unit: &str) -> Vec<bool> {
    let fits = |line: &Line| page.is_blank(line) || page.indent(line) == unit.repeat(line.level);
    let blocks = page.lines.chunk_by(|_, next| next.level > 0);
    blocks
        .flat_map(|block| std::iter::repeat_n(block.iter().all(fits), block.len()))
        .collect()
}

fn indent(page: &mut Page<'_>, old: &Page<'_>, history: &[History]) {
    let unit = indentation_unit(old);
    let regular = regular_lines(old, unit);
    let mut is_regular = true;
    // The indentation last seen at each level.
    let mut levels: Vec<String> = Vec::new();
    for (line, history) in page.lines.iter().zip(history) {
        if page.is_blank(line) {
            continue;
        }
        let own = page.indent(line).to_owned();
        let origin = history.origin.map(|at| &old.lines[at]);
        is_regular = history.origin.map_or(is_regular, |at| regular[at]);
        let is_as_before =
            origin.is_some_and(|origin| origin.level == line.level && old.indent(origin) == own);
        while levels.len() <= line.level {
            levels.push(
                levels
                    .last()
                    .map_or(String::new(), |outer| format!("{outer}{unit}")),
            );
        }
        levels.truncate(line.level + 1);
        if is_as_before || !is_regular && !own.is_empty() {
            levels[line.level] = own;
        } else {
            page.gaps[line.tokens.start].0 = levels[line.level].clone().into();
        }
    }
}

fn space(page: &mut Page<'_>, old: &Page<'_>, history: &[History]) {
    let was_tidy = |at: usize| {
        old.inner_gaps(&old.lines[at])
            .all(|(gap, wanted)| old.gaps[gap].0 == wanted)
    };
    let lines = page
        .lines
        .iter()
        .zip(history)
        .filter(|(_, history)| history.is_touched && history.origin.is_none_or(was_tidy));
    let wanted: Vec<(usize, &str)> = lines.flat_map(|(line, _)| page.inner_gaps(line)).collect();
    for (gap, space) in wanted {
        page.gaps[gap].0 = Cow::Borrowed(space);
    }
}

fn align(page: &mut Page<'_>, old: &Page<'_>, history: &[History], column: Column) {
    let mut was_aligned = vec![true; old.lines.len()];
    for run in old.runs(column) {
        let is_aligned = old
            .alignment(run.clone(), column)
            .iter()
            .all(|(gap, wanted)| old.gaps[*gap].0 == *wanted);
        was_aligned[run].fill(is_aligned);
    }
    for run in page.runs(column) {
        if history[run.clone()]
            .iter()
            .filter_map(|history| history.origin)
            .all(|origin| was_aligned[origin])
        {
            for (gap, wanted) in page.alignment(run, column) {
                page.gaps[gap].0 = wanted.into();
            }
        }
    }
}
