//! `# tfrefit-ignore: NAME` and `# tfrefit-ignore-file` comments.

use std::sync::Arc;

use crate::syntax::{Kind, Location, SourceFile, Span, Token, TokenKind, lex};

const MARKER: &str = "tfrefit-ignore";

/// The rules of tflint whose comments say that code is meant to be as it is, each with its codemod here.
const TFLINT_RULES: [(&str, &str); 2] = [
    ("terraform_unused_declarations", "unused-declarations"),
    ("terraform_naming_convention", "snake-case-names"),
];
const TFLINT_MARKER: &str = "tflint-ignore";

/// The stretches of one file that are silenced, each for some codemods or, with no names, for all.
#[derive(Default)]
pub(super) struct Ignores(Vec<(Span, Vec<String>)>);

impl Ignores {
    pub fn of(file: &Arc<SourceFile>) -> Self {
        if !file.text().contains(MARKER) && !file.text().contains(TFLINT_MARKER) {
            return Self::default();
        }
        let tokens: Vec<Token<'_>> = lex(file.text(), file.dialect()).collect();
        Self(
            (0..tokens.len())
                .filter_map(|position| silenced_by(file, &tokens, position))
                .collect(),
        )
    }

    pub fn covers(&self, codemod: &str, at: &Location) -> bool {
        for (span, names) in &self.0 {
            let touches =
                span.contains(Span::at(at.span.start)) || span.contains(Span::at(at.span.end));
            if touches && (names.is_empty() || names.iter().any(|name| name == codemod)) {
                return true;
            }
        }
        false
    }
}

/// What the token at a position silences, if it is such a comment: the code on its line, or else the next code.
fn silenced_by(
    file: &Arc<SourceFile>,
    tokens: &[Token<'_>],
    position: usize,
) -> Option<(Span, Vec<String>)> {
    let comment = &tokens[position];
    if !comment.is_comment() {
        return None;
    }
    let words = comment.text.trim_matches(['#', '/', '*']).trim();
    let for_tflint = words
        .split_once(TFLINT_MARKER)
        .map(|(_, directive)| directive);
    let directive = words.strip_prefix(MARKER).or(for_tflint)?;
    let mut names = read_names(directive.strip_prefix("-file").unwrap_or(directive))?;
    if !words.starts_with(MARKER) {
        names = codemods_of_tflint_rules(&names)?;
    }
    if directive.starts_with("-file") {
        return Some((Span::new(0, file.text().len()), names));
    }
    let line_start = tokens[..position]
        .iter()
        .rposition(|token| token.kind == TokenKind::Newline)
        .unwrap_or(0);
    let code = tokens[line_start..]
        .iter()
        .find(|token| !token.is_trivia())?;
    Some((reach(file, code.start), names))
}

fn codemods_of_tflint_rules(rules: &[String]) -> Option<Vec<String>> {
    let mut codemods = Vec::new();
    for (rule, codemod) in TFLINT_RULES {
        if rules.iter().any(|own| own == rule || own == "all") {
            codemods.push(codemod.to_owned());
        }
    }
    (!codemods.is_empty()).then_some(codemods)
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
fn reach(file: &Arc<SourceFile>, offset: usize) -> Span {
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
