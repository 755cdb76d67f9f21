//! Works around the valid HCL that hcl-edit misreads, by handing it a copy of the same length in which
//! those spots are rewritten. Spans hold, and all text is taken from the original.

use super::lex::{Token, TokenKind, lex};
use super::shape::BinaryOp;
use super::source::{Dialect, Span};

/// A masked copy of some text.
pub(super) struct Mask {
    pub text: String,
    /// Expressions that are blanked to a name here, and have to be parsed on their own.
    pub cutouts: Vec<Span>,
    dialect: Dialect,
}

/// Whether hcl-edit might accept `text` and still misread it.
pub(super) fn needs_masking(text: &str) -> bool {
    text.contains("<<")
}

impl Mask {
    pub fn new(source: &str, dialect: Dialect) -> Self {
        let tokens: Vec<Token<'_>> = lex(source, dialect).collect();
        let mut mask = Self {
            text: source.to_owned(),
            cutouts: Vec::new(),
            dialect,
        };
        if source.starts_with('\u{FEFF}') {
            mask.fill(Span::new(0, 3), ' ');
        }
        let mut ignores_newlines = vec![matches!(dialect, Dialect::Expression)];
        for (position, token) in tokens.iter().enumerate() {
            let rest = &tokens[position + 1..];
            match token.kind {
                TokenKind::Open | TokenKind::OpenTemplate => {
                    ignores_newlines.push(!token.is("{") || starts_loop(rest));
                }
                TokenKind::Close | TokenKind::CloseTemplate => drop(ignores_newlines.pop()),
                TokenKind::Newline | TokenKind::LineComment
                    if ignores_newlines.last() == Some(&true) =>
                {
                    mask.fill(token.span(), ' ');
                }
                TokenKind::Newline => mask.end_entry(&tokens[..position], token, rest),
                TokenKind::Number
                    if token.text.contains(['e', 'E']) || token.text.starts_with('0') =>
                {
                    mask.fill(token.span(), '1');
                }
                TokenKind::OpenHeredoc => mask.heredoc(token, rest),
                _ => {}
            }
        }
        mask
    }

    fn fill(&mut self, span: Span, filler: char) {
        self.text.replace_range(
            span.range(),
            &String::from(filler).repeat(span.end - span.start),
        );
    }

    /// After a bracket hcl-edit reads on past the line's end, into a key that starts with `-`.
    fn end_entry(&mut self, before: &[Token<'_>], newline: &Token<'_>, rest: &[Token<'_>]) {
        let follows_bracket = before
            .last()
            .is_some_and(|token| token.kind == TokenKind::Close);
        if follows_bracket
            && matches!(rest, [minus, _, equals, ..] if minus.is("-") && equals.is("="))
        {
            self.fill(Span::new(newline.start, newline.start + 1), ',');
        }
    }

    /// hcl-edit reads past the end of an empty heredoc, and ends any other at the first line that starts
    /// with the delimiter.
    fn heredoc(&mut self, open: &Token<'_>, rest: &[Token<'_>]) {
        if let Some(close) = rest
            .first()
            .filter(|token| token.kind == TokenKind::CloseHeredoc)
        {
            let span = Span::new(open.start, close.end());
            self.text.replace_range(
                span.range(),
                &format!("\"{}\"", " ".repeat(span.end - span.start - 2)),
            );
            return;
        }
        let delimiter = open.text.trim_start_matches(['<', '-']).trim_end();
        for token in rest
            .iter()
            .take(balanced_length(rest))
            .filter(|token| token.kind == TokenKind::Text)
        {
            let line = token.text.trim_start();
            if line.starts_with(delimiter) {
                let start = token.end() - line.len();
                self.fill(Span::new(start, start + delimiter.len()), '.');
            }
        }
    }

    /// Gets past a refusal of valid code at `offset`. Returns false if the error is a real one.
    pub fn work_around(&mut self, message: &str, offset: usize) -> bool {
        let text = self.text.clone();
        let tokens: Vec<Token<'_>> = lex(&text, self.dialect)
            .filter(|token| !token.is_comment())
            .collect();
        let at = tokens.partition_point(|token| token.start < offset);
        let mut around = (0..=at)
            .rev()
            .filter_map(|start| expression_at(&tokens, start));
        let holds_error = |expression: &&[Token<'_>]| span_of(expression).end > offset;
        let cutouts = if message.contains("redefined object key") {
            Vec::from_iter(tokens.get(at..at + expression_length(&tokens[at..])))
        } else if message.contains("nested levels") {
            // Far enough out that the name left in its place is not too deep itself.
            Vec::from_iter(around.filter(holds_error).nth(3))
        } else if message.contains("chained binary operators") {
            around
                .find(holds_error)
                .map(split_chain)
                .unwrap_or_default()
        } else {
            Vec::new()
        };
        let cutouts: Vec<Span> = cutouts
            .into_iter()
            .filter(|part| !part.is_empty())
            .map(span_of)
            .collect();
        for &span in &cutouts {
            self.cut(span);
        }
        !cutouts.is_empty()
    }

    /// Each cut-out gets another name, since its neighbours may be keys of the same object.
    fn cut(&mut self, span: Span) {
        let mut serial = self.cutouts.len();
        let name: String = span
            .range()
            .map(|_| {
                let letter = char::from(b'A' + (serial % 26) as u8);
                serial /= 26;
                letter
            })
            .collect();
        self.text.replace_range(span.range(), &name);
        self.cutouts.push(span);
    }
}

fn span_of(tokens: &[Token<'_>]) -> Span {
    Span::new(
        tokens.first().map_or(0, |token| token.start),
        tokens.last().map_or(0, Token::end),
    )
}

/// Whether the tokens after a brace are `for a in` or `for a,`, and no argument called `for`.
fn starts_loop(rest: &[Token<'_>]) -> bool {
    let mut code = rest.iter().filter(|token| !token.is_trivia());
    code.next().is_some_and(|token| token.is("for"))
        && code
            .next()
            .is_some_and(|token| token.kind == TokenKind::Identifier)
        && code
            .next()
            .is_some_and(|token| token.is("in") || token.is(","))
}

/// Each token with the depth of brackets around it, up to the first closer that has no opener.
fn with_depth<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (&'t Token<'a>, isize)> {
    tokens.iter().scan(0, |depth, token| {
        let before = *depth;
        *depth += token.nesting();
        (*depth >= 0).then_some((token, before.max(*depth)))
    })
}

fn balanced_length(tokens: &[Token<'_>]) -> usize {
    with_depth(tokens).count()
}

fn expression_length(tokens: &[Token<'_>]) -> usize {
    let mut open_conditionals = 0;
    with_depth(tokens)
        .take_while(|&(token, depth)| {
            if depth == 0 {
                open_conditionals += isize::from(token.is("?")) - isize::from(token.is(":"));
            }
            let ends = token.kind == TokenKind::Newline
                || [",", "=", "=>", "...", "if"].contains(&token.text);
            depth > 0 || (open_conditionals >= 0 && !ends)
        })
        .count()
}

/// The expression that starts at a token, if one can start there.
fn expression_at<'t, 'a>(tokens: &'t [Token<'a>], start: usize) -> Option<&'t [Token<'a>]> {
    let rest = tokens.get(start..)?;
    let can_start = tokens[..start].last().is_none_or(|before| {
        ["(", "[", ",", "=", "=>", "?", ":", "${", "${~", "in", "if"]
            .iter()
            .any(|code| before.is(code))
    });
    (can_start && !rest.first()?.is("for")).then(|| &rest[..expression_length(rest)])
}

/// The two operands of a chain's outermost operator.
fn split_chain<'t, 'a>(expression: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let length = with_depth(expression)
        .take_while(|&(token, depth)| depth > 0 || !token.is("?"))
        .count();
    let chain = &expression[..length];
    let operators = with_depth(chain)
        .enumerate()
        .filter_map(|(position, (token, depth))| {
            let follows_operand = chain[..position].last()?.kind != TokenKind::Punctuation;
            let op = BinaryOp::from_symbol(token.text).filter(|_| depth == 0 && follows_operand)?;
            Some((op.precedence(), std::cmp::Reverse(position)))
        });
    operators.min().map_or(Vec::new(), |(_, last)| {
        vec![&chain[..last.0], &chain[last.0 + 1..]]
    })
}
