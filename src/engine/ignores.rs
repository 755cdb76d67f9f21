//! `# tfrefit-ignore: NAME` and `# tfrefit-ignore-file` comments.

use crate::syntax::{Kind, Location, SourceFile, Span, Token, TokenKind, lex};

const MARKER: &str = "tfrefit-ignore";

/// The stretches of one file that are silenced, each for some codemods or, with no names, for all.
#[derive(Default)]
pub(super) struct Ignores(Vec<(Span, Vec<String>)>);

impl Ignores {
    pub fn of(file: &std::sync::Arc<SourceFile>) -> Self {
        if !file.text().contains(MARKER) {
            return Self::default();
        }
        let tokens: Vec<Token<'_>> = lex(file.text(), file.dialect()).collect();
        let comments = tokens
            .iter()
            .enumerate()
            .filter(|(_, token)| token.is_comment());
        let stretches = comments.filter_map(|(at, comment)| {
            let directive = comment
                .text
                .trim_matches(['#', '/', '*'])
                .trim()
                .strip_prefix(MARKER)?;
            if let Some(names) = directive.strip_prefix("-file") {
                return Some((Span::new(0, file.text().len()), read_names(names)?));
            }
            let line = tokens[..at]
                .iter()
                .rev()
                .take_while(|token| token.kind != TokenKind::Newline);
            let code = line
                .filter(|token| !token.is_trivia())
                .last()
                .or_else(|| tokens[at..].iter().find(|token| !token.is_trivia()))?;
            Some((reach(file, code.start), read_names(directive)?))
        });
        Self(stretches.collect())
    }

    pub fn covers(&self, codemod: &str, at: &Location) -> bool {
        let is_named =
            |names: &[String]| names.is_empty() || names.iter().any(|name| name == codemod);
        let touches = |span: &Span| {
            [at.span.start, at.span.end]
                .iter()
                .any(|edge| span.contains(Span::at(*edge)))
        };
        self.0
            .iter()
            .any(|(span, names)| touches(span) && is_named(names))
    }
}

/// The names after the colon. Words after a name are the author's reason.
fn read_names(rest: &str) -> Option<Vec<String>> {
    let Some(list) = rest.trim_start().strip_prefix(':') else {
        return (rest.is_empty() || rest.starts_with(' ')).then(Vec::new);
    };
    Some(
        list.split(',')
            .filter_map(|part| part.split_whitespace().next())
            .map(str::to_owned)
            .collect(),
    )
}

/// A line, with all of each block, argument or entry that starts on it.
fn reach(file: &std::sync::Arc<SourceFile>, offset: usize) -> Span {
    let line = Span::new(file.line_start(offset), file.line_end(offset));
    let starting = file
        .root()
        .descendants()
        .filter(|node| node.kind() != Kind::Body && line.contains(Span::at(node.span().start)));
    Span::new(
        line.start,
        starting
            .map(|node| node.span().end)
            .fold(line.end, usize::max),
    )
}
