//! Keeps the comments inside code that a fix replaces, by putting them on or above the same statement.

use rustc_hash::FxHashMap;

use super::finding::Edit;
use crate::syntax::{self, Kind, Location, Node, Span};

/// Adds an insertion for each comment that the edits would otherwise drop, and sorts them all.
pub(super) fn rescue(mut edits: Vec<Edit>, additions: &[(String, String)]) -> Vec<Edit> {
    let mut kept: FxHashMap<String, usize> = FxHashMap::default();
    let new_texts = edits
        .iter()
        .map(|edit| &edit.text)
        .chain(additions.iter().map(|(_, text)| text));
    for comment in new_texts.flat_map(|text| syntax::comments(text)) {
        *kept.entry(words(comment.text)).or_default() += 1;
    }
    let mut insertions = Vec::new();
    for edit in edits.iter().filter(|edit| !edit.at.file.is_json()) {
        let mut is_kept = |comment: &&str| match kept.get_mut(&words(comment)) {
            Some(left @ 1..) => {
                *left -= 1;
                true
            }
            _ => false,
        };
        let lost: Vec<&str> = comments_in(&edit.at)
            .into_iter()
            .filter(|comment| !is_kept(comment))
            .collect();
        insertions.extend(new_home(edit, &lost, &edits));
    }
    edits.extend(insertions);
    edits.sort_by(|a, b| (a.at.path(), a.span()).cmp(&(b.at.path(), b.span())));
    edits
}

/// What a comment says, whichever marker it has.
pub fn words(comment: &str) -> String {
    comment
        .trim_matches(['#', '/', '*'])
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn comments_in(place: &Location) -> Vec<&str> {
    let (file, span) = (&place.file, place.span);
    if !file.text()[span.range()].contains(['#', '/']) {
        return Vec::new();
    }
    // The span may start inside a string, so scan from where its top-level item starts.
    let start = file.item_at(span.start).map_or(0, |item| item.span().start);
    let tokens = syntax::lex(&file.text()[start..span.end], file.dialect());
    tokens
        .filter(|token| token.is_comment() && start + token.start >= span.start)
        .map(|token| token.text)
        .collect()
}

fn new_home(edit: &Edit, lost: &[&str], all: &[Edit]) -> Option<Edit> {
    lost.first()?;
    let (file, span) = (&edit.at.file, edit.span());
    let is_free = |offset: usize| {
        !all.iter()
            .any(|it| it.at.path() == file.path() && it.span().overlaps(Span::at(offset)))
    };
    let mut around: Vec<Node<'_>> = Vec::new();
    let mut node = Some(file.root());
    while let Some(outer) =
        node.filter(|node| !matches!(node.kind(), Kind::Template | Kind::Heredoc))
    {
        around.push(outer);
        node = outer.children().find(|child| child.span().contains(span));
    }
    let line_end = file.line_end(span.end);
    let rest = &file.text()[span.end..line_end];
    if let [comment] = lost
        && node.is_none()
        && !comment.contains('\n')
        && rest.trim_matches([' ', ',', ')', ']', '}']).is_empty()
        && !edit.text.ends_with('\n')
        && is_free(line_end)
    {
        return Some(Edit {
            at: file.locate(Span::at(line_end)),
            text: format!(" {comment}"),
        });
    }
    let starts_its_line = |offset: usize| {
        file.text()[file.line_start(offset)..offset]
            .trim()
            .is_empty()
    };
    let starts = around
        .iter()
        .rev()
        .filter(|node| node.parent().is_some())
        .map(|node| node.span().start);
    let is_code = node.is_none_or(|template| template.span().start == span.start);
    let start = is_code
        .then_some(span.start)
        .into_iter()
        .chain(starts)
        .chain([span.start])
        .find(|&start| starts_its_line(start) && is_free(file.line_start(start)));
    let at = file.line_start(start.unwrap_or(span.start));
    let indent = super::layout::indentation(file, at);
    let text: String = lost
        .iter()
        .map(|comment| format!("{indent}{comment}\n"))
        .collect();
    Some(Edit {
        at: file.locate(Span::at(at)),
        text,
    })
}
