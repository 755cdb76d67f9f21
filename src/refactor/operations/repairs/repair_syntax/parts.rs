//! Reads a list or an object that has directives or `for` clauses among its items.

use super::scan::Scan;
use super::{directives, loops};
use crate::change::layout;
use crate::syntax::{TokenKind, TokenTree};

pub enum Part {
    /// An element or an entry.
    Item(Item),
    /// A whole `for` expression but for its brackets.
    Clause(Item),
    If {
        condition: String,
        yes: Vec<Part>,
        no: Vec<Part>,
    },
    For {
        head: String,
        body: Vec<Part>,
    },
    /// On a line of its own.
    Comment(String),
}

pub struct Item {
    /// Its later lines are indented as if its first were not.
    pub code: String,
    /// What follows it on its last line.
    pub comment: Option<String>,
}

/// `None` if the directives do not pair up.
pub fn read(scan: &Scan<'_, '_>, bracket: &TokenTree<'_>) -> Option<Vec<Part>> {
    sequence(scan, bracket, &bracket.inner)
}

fn sequence(
    scan: &Scan<'_, '_>,
    bracket: &TokenTree<'_>,
    mut trees: &[TokenTree<'_>],
) -> Option<Vec<Part>> {
    let (mut parts, mut is_new_line) = (Vec::new(), true);
    while let Some(first) = trees.first() {
        let mut length = 1;
        if first.token.is_comment() {
            add_comment(&mut parts, first.token.text.trim_end(), is_new_line);
        } else if directives::is_directive(first) {
            length = directives::length(trees)?;
            parts.extend(directive(scan, bracket, &trees[..length])?);
        } else if loops::head(trees).is_some() {
            length = clause_length(trees, bracket);
            parts.push(Part::Clause(item(scan, &trees[..length])));
        } else if !first.is_trivia() && !first.is(",") {
            length = item_length(trees, bracket);
            parts.push(Part::Item(item(scan, &trees[..length])));
        }
        is_new_line = first.kind() == TokenKind::Newline;
        trees = &trees[length..];
    }
    Some(parts)
}

fn add_comment(parts: &mut Vec<Part>, text: &str, is_new_line: bool) {
    match parts.last_mut() {
        Some(Part::Item(item) | Part::Clause(item)) if !is_new_line && item.comment.is_none() => {
            item.comment = Some(text.to_owned());
        }
        _ => parts.push(Part::Comment(text.to_owned())),
    }
}

/// One that holds no item, as around a comma that the last round leaves out, is only its comments.
fn directive(
    scan: &Scan<'_, '_>,
    bracket: &TokenTree<'_>,
    whole: &[TokenTree<'_>],
) -> Option<Vec<Part>> {
    let [open, content @ .., close] = whole else {
        return None;
    };
    let (yes, no) = directives::branches(content);
    let (mut yes, no) = (sequence(scan, bracket, yes)?, sequence(scan, bracket, no)?);
    if yes
        .iter()
        .chain(&no)
        .all(|part| matches!(part, Part::Comment(_)))
    {
        yes.extend(no);
        return Some(yes);
    }
    Some(vec![
        match (directives::keyword(open)?, directives::keyword(close)?.0) {
            (("if", words), "endif") => Part::If {
                condition: scan.code(&words[1..]),
                yes,
                no,
            },
            (("for", words), "endfor") if no.is_empty() => Part::For {
                head: scan.code(words),
                body: yes,
            },
            _ => return None,
        },
    ])
}

fn item(scan: &Scan<'_, '_>, trees: &[TokenTree<'_>]) -> Item {
    let margin = layout::indentation(scan.file, trees[0].span.start);
    Item {
        code: super::rebuild::reindent(&scan.code(trees), margin, ""),
        comment: None,
    }
}

fn item_length(trees: &[TokenTree<'_>], bracket: &TokenTree<'_>) -> usize {
    let mut end = 1;
    while let Some(next) = trees.get(end) {
        let is_value = directives::is_directive(next) && directives::is_value(trees, end);
        let ends_line = next.kind() == TokenKind::Newline && bracket.is("{");
        let ends = next.is(",") || ends_line || directives::is_directive(next);
        if ends && !is_value || loops::head(&trees[end..]).is_some() {
            break;
        }
        end += directives::length(&trees[end..]).unwrap_or(1);
    }
    trimmed(&trees[..end])
}

/// A clause runs to a comma, another `for`, or a line that starts a plain entry.
pub fn clause_length(trees: &[TokenTree<'_>], bracket: &TokenTree<'_>) -> usize {
    let body = loops::colon(trees).map_or(trees.len(), |colon| colon + 1);
    let arrow = if bracket.is("{") {
        trees.iter().position(|tree| tree.is("=>"))
    } else {
        None
    };
    let ends = |&at: &usize| match &trees[at..] {
        [comma, ..] if comma.is(",") => true,
        [_, equals, ..] if equals.is("=") => arrow.is_some_and(|arrow| arrow < at),
        rest => loops::head(rest).is_some(),
    };
    trimmed(&trees[..(body..trees.len()).find(ends).unwrap_or(trees.len())])
}

fn trimmed(trees: &[TokenTree<'_>]) -> usize {
    trees
        .iter()
        .rposition(|tree| !tree.is_trivia())
        .map_or(1, |last| last + 1)
}
