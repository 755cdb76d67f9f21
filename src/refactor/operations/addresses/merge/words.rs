//! Compares the literal text of strings, word by word.

use crate::syntax::{Kind, Node, Span};

/// Where the first of some strings has its block's label, if they differ in nothing but their labels.
pub fn labels_in(values: &[Node<'_>], labels: &[&str]) -> Option<Vec<Span>> {
    let pattern = |(value, label): (&Node<'_>, &&str)| {
        let (mut text, mut at) = (String::new(), value.span().start);
        for place in places(*value, label) {
            text.extend([&value.file().text()[at..place.start], "${each.key}"]);
            at = place.end;
        }
        text + &value.file().text()[at..value.span().end]
    };
    let patterns: Vec<String> = values.iter().zip(labels).map(pattern).collect();
    let is_label = values[0].string().is_some_and(|it| it == labels[0]);
    (!is_label && patterns.iter().all(|it| *it == patterns[0]))
        .then(|| places(values[0], labels[0]))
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
        let is_word = |at: &usize| {
            !text[..*at].ends_with(|it: char| it.is_alphanumeric() || "\\$%{".contains(it))
                && !text[at + label.len()..].starts_with(char::is_alphanumeric)
        };
        let words = text.match_indices(label).map(|(at, _)| at).filter(is_word);
        found.extend(words.map(|at| Span::new(start + at, start + at + label.len())));
    }
    found
}

/// The length of the words that lines start with alike, and what is left without the shared words at
/// either end. `None` where escapes or indentation would make that mean something else.
pub fn middles<'t>(lines: &[&'t str]) -> Option<(usize, Vec<&'t str>)> {
    let words = |line: &'t str| line.split_inclusive(char::is_whitespace);
    let (mut rest, mut before) = (lines.to_vec(), 0);
    while let Some(word) = words(rest[0])
        .next()
        .filter(|word| rest.iter().all(|line| words(line).next() == Some(word)))
    {
        rest.iter_mut().for_each(|line| *line = &line[word.len()..]);
        before += word.len();
    }
    let last_word = |line: &'t str| line.rfind(char::is_whitespace).map(|at| &line[at..]);
    while let Some(word) =
        last_word(rest[0]).filter(|word| rest.iter().all(|line| line.ends_with(word)))
    {
        rest.iter_mut()
            .for_each(|line| *line = &line[..line.len() - word.len()]);
    }
    let is_plain = |middle: &&str| {
        !middle.starts_with(char::is_whitespace)
            && !middle.is_empty()
            && !middle.contains(['{', '\n'])
    };
    rest.iter().all(is_plain).then_some((before, rest))
}
