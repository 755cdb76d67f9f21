//! A tolerant scanner, for the work that needs tokens and no tree: comments, layout and masking.

use super::source::{Dialect, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Identifier,
    Number,
    Newline,
    /// From `#` or `//` up to the line break.
    LineComment,
    BlockComment,
    OpenQuote,
    CloseQuote,
    /// `<<NAME` with its line break.
    OpenHeredoc,
    /// The delimiter with its indentation.
    CloseHeredoc,
    /// Literal text in a string, a heredoc or a template file.
    Text,
    /// `${` or `%{`, with any `~`.
    OpenTemplate,
    CloseTemplate,
    /// `(`, `[` or `{`.
    Open,
    Close,
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub start: usize,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn span(&self) -> Span {
        Span::new(self.start, self.end())
    }

    pub fn is_comment(&self) -> bool {
        matches!(self.kind, TokenKind::LineComment | TokenKind::BlockComment)
    }

    pub fn is_trivia(&self) -> bool {
        self.is_comment() || self.kind == TokenKind::Newline
    }

    /// Whether this is the given piece of code, and not literal text that looks like it.
    pub fn is(&self, code: &str) -> bool {
        self.text == code && self.kind != TokenKind::Text
    }

    /// 1 for what opens a bracket, a string or a heredoc, and -1 for what closes one.
    pub fn nesting(&self) -> isize {
        use TokenKind::*;
        match self.kind {
            Open | OpenTemplate | OpenQuote | OpenHeredoc => 1,
            Close | CloseTemplate | CloseQuote | CloseHeredoc => -1,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode<'a> {
    Braces,
    Interpolation,
    Quoted,
    Heredoc(&'a str),
    TemplateFile,
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    modes: Vec<Mode<'a>>,
}

/// Every token of `text`, without spaces. Any input gives tokens, whether or not it parses.
pub fn lex(text: &str, dialect: Dialect) -> impl Iterator<Item = Token<'_>> {
    let is_template = matches!(dialect, Dialect::Template);
    let at = if text.starts_with('\u{FEFF}') && !is_template {
        '\u{FEFF}'.len_utf8()
    } else {
        0
    };
    Lexer {
        text,
        at,
        modes: if is_template {
            vec![Mode::TemplateFile]
        } else {
            Vec::new()
        },
    }
}

/// The comments in a piece of HCL.
pub fn comments(code: &str) -> impl Iterator<Item = Token<'_>> {
    let may_have_any = code.contains(['#', '/']);
    lex(if may_have_any { code } else { "" }, Dialect::Hcl).filter(Token::is_comment)
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let mode = self.modes.last().copied().unwrap_or(Mode::Braces);
        let in_code = matches!(mode, Mode::Braces | Mode::Interpolation);
        if in_code {
            self.at += self
                .rest()
                .bytes()
                .take_while(|byte| matches!(byte, b' ' | b'\t'))
                .count();
        }
        if self.rest().is_empty() {
            return None;
        }
        let (kind, length) = if in_code {
            self.code(mode)
        } else {
            self.template(mode)
        };
        let token = Token {
            kind,
            start: self.at,
            text: &self.rest()[..length],
        };
        self.at += length;
        Some(token)
    }
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn enter(&mut self, mode: Mode<'a>, kind: TokenKind, length: usize) -> (TokenKind, usize) {
        self.modes.push(mode);
        (kind, length)
    }

    fn leave(&mut self, kind: TokenKind, length: usize) -> (TokenKind, usize) {
        self.modes.pop();
        (kind, length)
    }

    fn code(&mut self, mode: Mode<'a>) -> (TokenKind, usize) {
        use TokenKind::*;
        let rest = self.rest();
        if let Some((delimiter, length)) = heredoc_start(rest) {
            return self.enter(Mode::Heredoc(delimiter), OpenHeredoc, length);
        }
        match rest.as_bytes() {
            [b'\n', ..] => (Newline, 1),
            [b'\r', b'\n', ..] => (Newline, 2),
            [b'#', ..] | [b'/', b'/', ..] => (LineComment, first_line(rest).len()),
            [b'/', b'*', ..] => (
                BlockComment,
                rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
            ),
            [b'"', ..] => self.enter(Mode::Quoted, OpenQuote, 1),
            [b'{', ..] => self.enter(Mode::Braces, Open, 1),
            // A directive is illegal here, but reading it as one keeps the rest of the file in step.
            [b'%', b'{', ..] => self.open_template(),
            [b'~', b'}', ..] if mode == Mode::Interpolation => self.leave(CloseTemplate, 2),
            [b'}', ..] if mode == Mode::Interpolation => self.leave(CloseTemplate, 1),
            [b'}', ..] => self.leave(Close, 1),
            [b'(' | b'[', ..] => (Open, 1),
            [b')' | b']', ..] => (Close, 1),
            [b'.', b'.', b'.', ..] => (Punctuation, 3),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => (Punctuation, 2),
            [b'&', b'&', ..] | [b'|', b'|', ..] | [b':', b':', ..] => (Punctuation, 2),
            [b'0'..=b'9', ..] => (Number, number_length(rest.as_bytes())),
            [first, ..] if *first != b'-' && is_word_byte(*first) => {
                (Identifier, word_length(rest))
            }
            _ => (Punctuation, 1),
        }
    }

    fn open_template(&mut self) -> (TokenKind, usize) {
        let length = if self.rest()[2..].starts_with('~') {
            3
        } else {
            2
        };
        self.enter(Mode::Interpolation, TokenKind::OpenTemplate, length)
    }

    fn template(&mut self, mode: Mode<'a>) -> (TokenKind, usize) {
        let rest = self.rest();
        if let Mode::Heredoc(delimiter) = mode
            && self.text[..self.at].ends_with('\n')
            && first_line(rest).trim() == delimiter
        {
            return self.leave(TokenKind::CloseHeredoc, first_line(rest).len());
        }
        match (rest.as_bytes(), mode) {
            ([b'$' | b'%', b'{', ..], _) => self.open_template(),
            ([b'"', ..], Mode::Quoted) => self.leave(TokenKind::CloseQuote, 1),
            ([b'\n', ..], Mode::Quoted) => self.leave(TokenKind::Newline, 1),
            _ => (
                TokenKind::Text,
                text_length(rest.as_bytes(), mode == Mode::Quoted),
            ),
        }
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-') || !byte.is_ascii()
}

fn word_length(text: &str) -> usize {
    text.bytes().take_while(|&byte| is_word_byte(byte)).count()
}

fn heredoc_start(text: &str) -> Option<(&str, usize)> {
    let marker = text.strip_prefix("<<")?;
    let (delimiter, rest) = marker.split_at(word_length(marker));
    let body = rest
        .strip_prefix('\n')
        .or_else(|| rest.strip_prefix("\r\n"))?;
    Some((
        delimiter.strip_prefix('-').unwrap_or(delimiter),
        text.len() - body.len(),
    ))
}

fn number_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match bytes[length..] {
            [b'0'..=b'9', ..] => 1,
            [b'.' | b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] | [b'.', b'e' | b'E', b'0'..=b'9', ..] => 3,
            _ => return length,
        };
    }
}

/// Literal text runs to the next marker, or to the end of its line.
fn text_length(bytes: &[u8], is_quoted: bool) -> usize {
    let mut length = 0;
    loop {
        length += match bytes[length..] {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [] | [b'$' | b'%', b'{', ..] => return length,
            [b'"' | b'\n', ..] if is_quoted => return length,
            [b'\n', ..] => return length + 1,
            [b'\\', b'"' | b'\\', ..] if is_quoted => 2,
            _ => 1,
        };
    }
}
