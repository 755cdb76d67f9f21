//! Compares the literal text of strings, word by word.

use crate::syntax::{Kind, Node, Span};

/// Where the first of some strings has its block's label, if they differ in nothing but their labels.
pub fn labels_in(values: &[Node<'_>], labels: &[&str]) -> Option<Vec<Span>> {
    if values[0].string().as_deref() == Some(labels[0]) {
        return None;
    }
    let pattern = with_key_for_label(values[0], labels[0]);
    for (value, label) in values.iter().zip(labels) {
        if with_key_for_label(*value, label) != pattern {
            return None;
        }
    }
    Some(places(values[0], labels[0]))
}

fn with_key_for_label(value: Node<'_>, label: &str) -> String {
    let source = value.file().text();
    let mut text = String::new();
    let mut copied_to = value.span().start;
    for place in places(value, label) {
        text += &source[copied_to..place.start];
        text += "${each.key}";
        copied_to = place.end;
    }
    text + &source[copied_to..value.span().end]
}

/// Where a label stands in a string as a word of its own, outside any escape.
fn places(value: Node<'_>, label: &str) -> Vec<Span> {
    let texts = match value.kind() {
        Kind::String => vec![value],
        Kind::Template | Kind::Heredoc => value
            .children()
            .filter(|it| it.kind() == Kind::Text)
            .collect(),
        _ => Vec::new(),
    };
    let mut found = Vec::new();
    for node in texts {
        let (text, start) = (node.text(), node.span().start);
        for (at, _) in text.match_indices(label) {
            let end = at + label.len();
            if !text[..at].ends_with(joins_next_word)
                && !text[end..].starts_with(char::is_alphanumeric)
            {
                found.push(Span::new(start + at, start + end));
            }
        }
    }
    found
}

fn joins_next_word(character: char) -> bool {
    character.is_alphanumeric() || "\\$%{".contains(character)
}

/// The length of the words that lines start with alike, and what is left without the shared words at
/// either end. `None` where escapes or indentation would make that mean something else.
pub fn middles<'t>(lines: &[&'t str]) -> Option<(usize, Vec<&'t str>)> {
    let mut rest = lines.to_vec();
    let mut before = 0;
    while let Some(word) = first_word(rest[0])
        && rest.iter().all(|line| first_word(line) == Some(word))
    {
        for line in &mut rest {
            *line = &line[word.len()..];
        }
        before += word.len();
    }
    while let Some(word) = last_word(rest[0])
        && rest.iter().all(|line| line.ends_with(word))
    {
        for line in &mut rest {
            *line = &line[..line.len() - word.len()];
        }
    }
    for middle in &rest {
        if middle.is_empty()
            || middle.starts_with(char::is_whitespace)
            || middle.contains(['{', '\n'])
        {
            return None;
        }
    }
    Some((before, rest))
}

/// With the space after it.
fn first_word(line: &str) -> Option<&str> {
    line.split_inclusive(char::is_whitespace).next()
}

/// With the space before it.
fn last_word(line: &str) -> Option<&str> {
    Some(&line[line.rfind(char::is_whitespace)?..])
}
