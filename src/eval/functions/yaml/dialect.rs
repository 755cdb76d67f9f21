//! Keeps out the documents that the YAML 1.2 parser here and Terraform's YAML 1.1 parser may read differently.

use yaml_rust2::scanner::{Scanner, TScalarStyle, Token, TokenType};

use crate::eval::value::{Computed, Stop, unsupported};

/// Terraform looks this far ahead for the colon after a key.
const MAX_KEY_LENGTH: usize = 1000;

pub(super) fn unread() -> Stop {
    unsupported("this form of YAML")
}

/// The text to parse, if both parsers agree on it.
pub(super) fn prepare(text: &str) -> Computed<String> {
    let text = text
        .strip_prefix('\u{FEFF}')
        .unwrap_or(text)
        .replace("\r\n", "\n");
    if text.contains(is_special) || text.lines().any(is_odd_line) {
        return Err(unread());
    }
    let tokens: Vec<Token> = Scanner::new(text.chars()).collect();
    // Terraform rejects the escape `\/`.
    let has_slash = |token: &Token| matches!(&token.1, TokenType::Scalar(TScalarStyle::DoubleQuoted, text) if text.contains('/'));
    if text.contains("\\/") && tokens.iter().any(has_slash) {
        return Err(unread());
    }
    let mut flow_depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        match token.1 {
            TokenType::FlowSequenceStart | TokenType::FlowMappingStart => flow_depth += 1,
            TokenType::FlowSequenceEnd | TokenType::FlowMappingEnd => {
                flow_depth = flow_depth.saturating_sub(1)
            }
            _ => {}
        }
        let (before, after) = (&tokens[..index], &tokens[index + 1..]);
        let is_shared = if flow_depth > 0 {
            is_shared_in_flow(token, before, after)
        } else {
            is_shared_in_block(token, before, after, &text)
        };
        if !is_shared || !is_shared_anywhere(&token.1) {
            return Err(unread());
        }
    }
    Ok(text)
}

/// Line breaks of YAML 1.1, and what it forbids.
fn is_special(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(
            character,
            '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}'
        )
}

/// A directive, the end of a document, or a tab among the indentation.
fn is_odd_line(line: &str) -> bool {
    let content = line.trim_start_matches([' ', '\t', '-', '?', ':']);
    line.starts_with('%')
        || line.starts_with("...")
        || line[..line.len() - content.len()].contains('\t')
}

fn is_shared_anywhere(token: &TokenType) -> bool {
    match token {
        TokenType::Anchor(name) | TokenType::Alias(name) => name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')),
        _ => true,
    }
}

fn is_shared_in_flow(token: &Token, before: &[Token], after: &[Token]) -> bool {
    match &token.1 {
        TokenType::Scalar(TScalarStyle::Plain, text) => {
            !text.contains('?') && !text.starts_with([':', '|', '>']) && !text.ends_with(':')
        }
        TokenType::Scalar(TScalarStyle::Literal | TScalarStyle::Folded, _) | TokenType::Tag(..) => {
            false
        }
        // Terraform wants a key on the line of its colon, and takes a colon with no value for text.
        TokenType::Value => {
            let is_near = |key: &Token| {
                key.0.line() == token.0.line()
                    && token.0.col().saturating_sub(key.0.col()) < MAX_KEY_LENGTH
            };
            let has_key = matches!(before, [.., Token(_, TokenType::Key), key @ Token(_, TokenType::Scalar(..))] if is_near(key));
            let is_end = |next: &Token| {
                matches!(
                    next.1,
                    TokenType::FlowEntry | TokenType::FlowSequenceEnd | TokenType::FlowMappingEnd
                )
            };
            let is_tight =
                |next: &Token| next.0.line() == token.0.line() && next.0.col() == token.0.col() + 1;
            let is_plain_key = matches!(
                before.last(),
                Some(Token(_, TokenType::Scalar(TScalarStyle::Plain, _)))
            );
            has_key
                && !after
                    .first()
                    .is_none_or(|next| is_end(next) || (is_plain_key && is_tight(next)))
        }
        _ => true,
    }
}

fn is_shared_in_block(token: &Token, before: &[Token], after: &[Token], source: &str) -> bool {
    let TokenType::Scalar(TScalarStyle::Literal | TScalarStyle::Folded, text) = &token.1 else {
        return true;
    };
    let is_nested = before
        .iter()
        .any(|outer| matches!(outer.1, TokenType::Value | TokenType::BlockEntry));
    // The parser here supplies a line break that the file's last line lacks.
    let is_last = after
        .iter()
        .all(|next| matches!(next.1, TokenType::BlockEnd | TokenType::StreamEnd));
    let is_cut_short = is_last && text.ends_with('\n') && !source.ends_with('\n');
    is_nested && !is_cut_short && text.contains(|character| character != '\n')
}
