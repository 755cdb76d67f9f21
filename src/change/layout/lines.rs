//! A file as `terraform fmt` sees it: lines of tokens, with the space that it would put before each.

use std::borrow::Cow;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::syntax::{Dialect, Token, TokenKind, lex};

/// The two things that are lined up over neighbouring lines.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Equals,
    Comment,
}

/// A heredoc counts as part of the line that opens it.
pub(super) struct Line {
    /// With the line break, if there is one.
    pub tokens: Range<usize>,
    pub level: usize,
    equals: Option<usize>,
    comment: Option<usize>,
}

impl Line {
    pub fn cell(&self, column: Column) -> Option<usize> {
        match column {
            Column::Equals => self.equals,
            Column::Comment => self.comment,
        }
    }
}

pub(super) struct Page<'t> {
    pub tokens: Vec<Token<'t>>,
    /// The space before each token, and where it stood in the text.
    pub gaps: Vec<(Cow<'t, str>, Range<usize>)>,
    pub lines: Vec<Line>,
}

impl<'t> Page<'t> {
    pub fn new(text: &'t str) -> Self {
        let tokens: Vec<Token<'t>> = lex(text, Dialect::Hcl).collect();
        let first = text.len() - text.trim_start_matches('\u{FEFF}').len();
        let ends = std::iter::once(first).chain(tokens.iter().map(Token::end));
        let gaps = ends
            .zip(&tokens)
            .map(|(end, token)| (text[end..token.start].into(), end..token.start))
            .collect();
        let (mut lines, mut open, mut start) = (Vec::new(), Vec::new(), 0);
        for line in tokens.split_inclusive(|token| token.kind == TokenKind::Newline) {
            lines.push(read_line(line, start, &mut open));
            start += line.len();
        }
        Self {
            tokens,
            gaps,
            lines,
        }
    }

    pub fn is_blank(&self, line: &Line) -> bool {
        self.tokens[line.tokens.start].kind == TokenKind::Newline
    }

    pub fn indent(&self, line: &Line) -> &str {
        &self.gaps[line.tokens.start].0
    }

    pub fn line_at(&self, offset: usize) -> usize {
        let before = self
            .lines
            .partition_point(|line| self.gaps[line.tokens.start].1.start <= offset);
        before.saturating_sub(1)
    }

    /// The gaps inside a line that are not aligned, each with the space that it should have.
    pub fn inner_gaps(&self, line: &Line) -> impl Iterator<Item = (usize, &'static str)> {
        let inner = (line.tokens.start + 1..line.tokens.end)
            .filter(|&at| Some(at) != line.equals && Some(at) != line.comment);
        inner.map(|at| {
            let cell_start = line
                .equals
                .filter(|&equals| equals < at)
                .unwrap_or(line.tokens.start);
            let before = (at >= cell_start + 2).then(|| &self.tokens[at - 2]);
            (
                at,
                if is_spaced(before, &self.tokens[at - 1], &self.tokens[at]) {
                    " "
                } else {
                    ""
                },
            )
        })
    }

    /// The runs of neighbouring lines that have a column, as ranges of lines.
    pub fn runs(&self, column: Column) -> Vec<Range<usize>> {
        let mut start = 0;
        let chunks = self
            .lines
            .chunk_by(|a, b| a.cell(column).is_some() == b.cell(column).is_some());
        let ranges = chunks.map(|chunk| {
            start += chunk.len();
            start - chunk.len()..start
        });
        ranges
            .filter(|run| self.lines[run.start].cell(column).is_some())
            .collect()
    }

    /// For each line of a run, its gap before the column and the spaces that would align it.
    pub fn alignment(&self, run: Range<usize>, column: Column) -> Vec<(usize, String)> {
        let cells = self.lines[run]
            .iter()
            .filter_map(|line| Some((line.tokens.start, line.cell(column)?)));
        let width = |at: usize| self.gaps[at].0.len() + columns(self.tokens[at].text);
        let widths: Vec<(usize, usize)> = cells
            .map(|(start, cell)| (cell, (start..cell).map(width).sum()))
            .collect();
        let widest = widths.iter().map(|(_, width)| *width).max().unwrap_or(0);
        widths
            .into_iter()
            .map(|(cell, width)| (cell, " ".repeat(widest - width + 1)))
            .collect()
    }
}

fn columns(text: &str) -> usize {
    if text.is_ascii() && !text.contains('\r') {
        text.len()
    } else {
        text.graphemes(true).count()
    }
}

/// Quotes and heredocs do not count as brackets here.
fn bracket(token: &Token<'_>) -> isize {
    match token.kind {
        TokenKind::Open | TokenKind::OpenTemplate => 1,
        TokenKind::Close | TokenKind::CloseTemplate => -1,
        _ => 0,
    }
}

/// `open` holds, for each level of indentation, how many brackets its line left open.
fn read_line(tokens: &[Token<'_>], start: usize, open: &mut Vec<isize>) -> Line {
    let net = |tokens: &[Token<'_>]| tokens.iter().map(bracket).sum::<isize>();
    let comment = tokens
        .iter()
        .position(|token| token.kind == TokenKind::LineComment)
        .filter(|&at| at > 0);
    let equals = tokens
        .iter()
        .skip(1)
        .position(|token| token.is("="))
        .map(|at| at + 1)
        .filter(|&at| net(&tokens[at..]) == 0);
    let heredoc = tokens
        .iter()
        .position(|token| token.kind == TokenKind::OpenHeredoc);
    let opened = net(&tokens[..equals
        .into_iter()
        .chain(heredoc)
        .min()
        .unwrap_or(tokens.len())]);
    let mut closed = -opened;
    while closed > 0
        && let Some(innermost) = open.pop()
    {
        open.extend((innermost > closed).then_some(innermost - closed));
        closed -= innermost;
    }
    let level = open.len();
    open.extend((opened > 0).then_some(opened));
    Line {
        tokens: start..start + tokens.len(),
        level,
        equals: equals.map(|at| start + at),
        comment: comment.map(|at| start + at),
    }
}

fn is_spaced(before: Option<&Token<'_>>, left: &Token<'_>, right: &Token<'_>) -> bool {
    use TokenKind::*;
    let is_operand_end = |token: &Token<'_>| !matches!(token.kind, Punctuation | Open);
    match (left.kind, right.kind) {
        (_, Newline) => false,
        (Identifier, _) if right.is("(") => false,
        _ if [".", "::"]
            .iter()
            .any(|joint| left.is(joint) || right.is(joint)) =>
        {
            false
        }
        _ if right.is(",") || right.is("...") => false,
        _ if left.is(",") => true,
        (Text | OpenQuote | OpenHeredoc, _) | (_, Text | CloseQuote | CloseHeredoc) => false,
        _ if left.is("in") && before.is_some_and(|token| token.kind == Identifier) => true,
        (Identifier | Number | Close | CloseTemplate, _) if right.is("[") => false,
        _ if left.is("!") => false,
        _ if left.is("-") => before.is_some_and(|token| is_operand_end(token) || token.is("=>")),
        (Open, Close) if left.is("{") && right.is("}") => false,
        (Open, _) if left.is("{") => true,
        (_, Close) if right.is("}") => true,
        (OpenTemplate, _) => right.is("{"),
        (Close, CloseTemplate) => left.is("}"),
        (CloseTemplate, OpenTemplate) => false,
        _ => bracket(left) <= 0 && bracket(right) >= 0,
    }
}
