//! Reads a list or an object that has directives or `for` clauses among its items.

use super::scan::Scan;
use super::{directives, loops};
use crate::change::layout;
use crate::syntax::{Nest, TokenKind};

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
pub fn read(scan: &Scan<'_, '_>, bracket: &Nest<'_>) -> Option<Vec<Part>> {
    sequence(scan, bracket, &bracket.inner)
}

fn sequence(scan: &Scan<'_, '_>, bracket: &Nest<'_>, mut nests: &[Nest<'_>]) -> Option<Vec<Part>> {
    let (mut parts, mut is_new_line) = (Vec::new(), true);
    while let Some(first) = nests.first() {
        let mut length = 1;
        if first.token.is_comment() {
            add_comment(&mut parts, first.token.text.trim_end(), is_new_line);
        } else if directives::is_directive(first) {
            length = directives::length(nests)?;
            parts.extend(directive(scan, bracket, &nests[..length])?);
        } else if loops::head(nests).is_some() {
            length = clause_length(nests, bracket);
            parts.push(Part::Clause(item(scan, &nests[..length])));
        } else if !first.is_trivia() && !first.is(",") {
            length = item_length(nests, bracket);
            parts.push(Part::Item(item(scan, &nests[..length])));
        }
        is_new_line = first.kind() == TokenKind::Newline;
        nests = &nests[length..];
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
fn directive(scan: &Scan<'_, '_>, bracket: &Nest<'_>, whole: &[Nest<'_>]) -> Option<Vec<Part>> {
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

fn item(scan: &Scan<'_, '_>, nests: &[Nest<'_>]) -> Item {
    let margin = layout::indentation(scan.file, nests[0].span.start);
    Item {
        code: super::rebuild::reindent(&scan.code(nests), margin, ""),
        comment: None,
    }
}

fn item_length(nests: &[Nest<'_>], bracket: &Nest<'_>) -> usize {
    let mut end = 1;
    while let Some(next) = nests.get(end) {
        let is_value = directives::is_directive(next) && directives::is_value(nests, end);
        let ends_line = next.kind() == TokenKind::Newline && bracket.is("{");
        let ends = next.is(",") || ends_line || directives::is_directive(next);
        if ends && !is_value || loops::head(&nests[end..]).is_some() {
            break;
        }
        end += directives::length(&nests[end..]).unwrap_or(1);
    }
    trimmed(&nests[..end])
}

/// A clause runs to a comma, another `for`, or a line that starts a plain entry.
pub fn clause_length(nests: &[Nest<'_>], bracket: &Nest<'_>) -> usize {
    let body = loops::colon(nests).map_or(nests.len(), |colon| colon + 1);
    let arrow = nests
        .iter()
        .position(|nest| nest.is("=>"))
        .filter(|_| bracket.is("{"));
    let ends = |&at: &usize| match &nests[at..] {
        [comma, ..] if comma.is(",") => true,
        [_, equals, ..] if equals.is("=") => arrow.is_some_and(|arrow| arrow < at),
        rest => loops::head(rest).is_some(),
    };
    trimmed(&nests[..(body..nests.len()).find(ends).unwrap_or(nests.len())])
}

fn trimmed(nests: &[Nest<'_>]) -> usize {
    nests
        .iter()
        .rposition(|nest| !nest.is_trivia())
        .map_or(1, |last| last + 1)
}
