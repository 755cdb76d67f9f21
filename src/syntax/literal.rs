//! Strings and identifiers: reading their escapes, and writing them back.

use std::borrow::Cow;
use std::fmt::Write;

use super::node::{Kind, Node};
use super::source::Dialect;

impl<'a> Node<'a> {
    /// The value of a string that has no interpolation.
    pub fn string(self) -> Option<Cow<'a, str>> {
        let node = self.unwrapped();
        if node.kind() != Kind::String {
            return None;
        }
        let inner = |quoted: &'a str| &quoted[1..quoted.len() - 1];
        Some(match node.file().dialect() {
            Dialect::JsonValues => unescape_json(inner(node.text())),
            // The engine takes a default as plain text.
            _ if node.is_json()
                && node.is_in_argument("default")
                && node
                    .top_block()
                    .is_some_and(|block| block.is_block("variable")) =>
            {
                unescape_json(inner(node.text()))
            }
            _ if node.is_json() => unescape(&unescape_json(inner(node.text())), false)
                .into_owned()
                .into(),
            _ if node.is_embedded() => {
                let code = node.code();
                unescape(&code[1..code.len() - 1], true).into_owned().into()
            }
            _ => unescape(inner(node.text()), true),
        })
    }

    /// The value of a `Text` node, before strip markers and a heredoc's indentation apply.
    pub fn template_text(self) -> String {
        let template = self
            .ancestors()
            .find(|node| matches!(node.kind(), Kind::Template | Kind::Heredoc));
        let is_quoted = template.is_some_and(|node| {
            node.kind() == Kind::Template && !node.is_json() && !node.is_template_file()
        });
        unescape(&self.code(), is_quoted).into_owned()
    }

    /// Whether this is the root of a template file, which has no quotes.
    pub fn is_template_file(self) -> bool {
        self.parent().is_none() && matches!(self.file().dialect(), Dialect::Template)
    }

    /// The value of a literal whole number that is not negative.
    pub fn index_literal(self) -> Option<usize> {
        let node = self.unwrapped();
        match node.kind() {
            Kind::Number => node.text().parse().ok(),
            _ => node.string()?.parse().ok(),
        }
    }
}

/// Reads `$${` and `%%{`, and in a quoted string the backslash escapes too.
fn unescape(text: &str, is_quoted: bool) -> Cow<'_, str> {
    if !text.contains(['\\', '{']) {
        return text.into();
    }
    let mut value = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (character, length) = match first {
            '$' if rest.starts_with("$${") => ('$', 2),
            '%' if rest.starts_with("%%{") => ('%', 2),
            '\\' if is_quoted => backslash_escape(rest),
            _ => (first, first.len_utf8()),
        };
        value.push(character);
        rest = &rest[length..];
    }
    value.into()
}

fn backslash_escape(text: &str) -> (char, usize) {
    let code_point = |length: usize| {
        let code = text
            .get(2..length)
            .and_then(|digits| u32::from_str_radix(digits, 16).ok());
        code.and_then(char::from_u32)
            .map_or(('\\', 1), |character| (character, length))
    };
    match text.as_bytes().get(1) {
        Some(b'n') => ('\n', 2),
        Some(b'r') => ('\r', 2),
        Some(b't') => ('\t', 2),
        Some(b'u') => code_point(6),
        Some(b'U') => code_point(10),
        Some(&other @ (b'"' | b'\\')) => (char::from(other), 2),
        _ => ('\\', 1),
    }
}

/// Reads the inside of a JSON string.
pub fn unescape_json(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    serde_json::from_str(&format!("\"{text}\"")).map_or(text.into(), Cow::Owned)
}

/// Writes text for the inside of a JSON string.
pub fn escape_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Writes text as a quoted HCL string.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            '$' | '%' if characters.peek() == Some(&'{') => quoted.extend([character, character]),
            _ if character.is_control() => {
                let _ = write!(quoted, "\\u{:04x}", u32::from(character));
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

pub fn is_identifier(text: &str) -> bool {
    hcl_edit::Ident::try_new(text).is_ok()
}
