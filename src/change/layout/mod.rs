//! How new code is written: parentheses, keys, fresh names, indentation and alignment.

mod code;
mod lines;
mod substitute;
mod tidy;
mod words;

pub use code::{
    as_template_text, code_of, fit, fit_in_place, hcl_as_json, json_as_hcl, negate, object_key,
    step,
};
pub use substitute::{rewrite, substitute};
pub(super) use tidy::tidy;
pub use words::{singular, snake_case};

use crate::syntax::{Dialect, SourceFile, TokenKind, lex};

/// The spaces and tabs that start the line of an offset.
pub fn indentation(file: &SourceFile, offset: usize) -> &str {
    let line = &file.text()[file.line_start(offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Code that takes the indentation of wherever it is put. Heredocs and comments keep their inner lines.
pub fn without_indentation(code: &str) -> String {
    let (mut text, mut at) = (String::new(), 0);
    for line_break in lex(code, Dialect::Hcl).filter(|token| token.kind == TokenKind::Newline) {
        text.push_str(&code[at..line_break.end()]);
        at = code.len()
            - code[line_break.end()..]
                .trim_start_matches([' ', '\t'])
                .len();
    }
    text + &code[at..]
}

/// Code without the blank lines that removing items has left doubled, or just inside brackets.
pub fn without_stray_blank_lines(code: &str) -> String {
    let tokens: Vec<_> = lex(code, Dialect::Hcl).collect();
    let (mut text, mut at) = (String::new(), 0);
    for around in tokens.windows(4) {
        let [before, first, second, after] = [0, 1, 2, 3].map(|position| around[position].kind);
        let is_needless =
            matches!(before, TokenKind::Open | TokenKind::Newline) || after == TokenKind::Close;
        if first == TokenKind::Newline && second == TokenKind::Newline && is_needless {
            text.push_str(&code[at..around[1].end()]);
            at = around[2].end();
        }
    }
    text + &code[at..]
}
