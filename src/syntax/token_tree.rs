//! Tokens grouped by their brackets, quotes and template markers: all the structure that broken code has.

use super::lex::{Token, TokenKind, lex};
use super::source::{Dialect, Span};

const MAX_DEPTH: usize = 200;

/// A token, with all that it encloses if it opens something.
#[derive(Clone, Debug)]
pub struct TokenTree<'a> {
    pub token: Token<'a>,
    /// Without the closing token.
    pub inner: Vec<TokenTree<'a>>,
    /// Up to the end of the closing token.
    pub span: Span,
}

impl<'a> TokenTree<'a> {
    /// The outermost trees of a text. `None` if its brackets do not pair up.
    pub fn read(text: &'a str, dialect: Dialect) -> Option<Vec<Self>> {
        let (mut open, mut current) = (Vec::new(), Vec::new());
        for token in lex(text, dialect) {
            match token.nesting() {
                0 => current.push(Self {
                    token,
                    inner: Vec::new(),
                    span: token.span(),
                }),
                1 if open.len() < MAX_DEPTH => open.push((token, std::mem::take(&mut current))),
                _ => {
                    let (opener, outer) =
                        open.pop().filter(|(opener, _)| closes(&token, opener))?;
                    let inner = std::mem::replace(&mut current, outer);
                    current.push(Self {
                        token: opener,
                        inner,
                        span: Span::new(opener.start, token.end()),
                    });
                }
            }
        }
        open.is_empty().then_some(current)
    }

    pub fn kind(&self) -> TokenKind {
        self.token.kind
    }

    pub fn is(&self, code: &str) -> bool {
        self.token.is(code)
    }

    pub fn is_any(&self, codes: &[&str]) -> bool {
        codes.iter().any(|code| self.is(code))
    }

    pub fn is_trivia(&self) -> bool {
        self.token.is_trivia()
    }

    /// The span from the first of some neighbours to the last, without comments and line breaks at its ends.
    pub fn span_of(trees: &[Self]) -> Option<Span> {
        let mut code = trees.iter().filter(|tree| !tree.is_trivia());
        let first = code.next()?;
        Some(Span::new(
            first.span.start,
            code.next_back().unwrap_or(first).span.end,
        ))
    }
}

fn closes(closer: &Token<'_>, opener: &Token<'_>) -> bool {
    use TokenKind::*;
    match (opener.kind, closer.kind) {
        (Open, Close) => matches!(
            (opener.text, closer.text),
            ("(", ")") | ("[", "]") | ("{", "}")
        ),
        (OpenTemplate, CloseTemplate) | (OpenQuote, CloseQuote) | (OpenHeredoc, CloseHeredoc) => {
            true
        }
        _ => false,
    }
}
