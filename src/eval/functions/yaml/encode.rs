//! Writes a value as YAML, in the layout that Terraform gives it.

use crate::eval::functions::json::to_json;
use crate::eval::value::{Computed, unsupported};
use crate::eval::{Budget, Data, Value};

const INDENT: usize = 2;
/// A quoted string folds at its first space past this column.
const WIDTH: usize = 80;
const MAX_KEY_BYTES: usize = 128;

pub(super) fn encode(value: &Value, budget: &Budget) -> Computed {
    let mut writer = Writer {
        text: String::new(),
        column: 0,
        budget,
    };
    writer.value(value, if value.as_str().is_some() { INDENT } else { 0 })?;
    writer.start_line(0)?;
    if matches!(value.data, Data::Null(_) | Data::Bool(_) | Data::Number(_)) {
        writer.push("...\n")?;
    }
    Ok(writer.text.as_str().into())
}

struct Writer<'b> {
    text: String,
    column: usize,
    budget: &'b Budget,
}

impl Writer<'_> {
    fn push(&mut self, piece: &str) -> Computed<()> {
        self.column = if piece.ends_with('\n') {
            0
        } else {
            self.column + piece.chars().count()
        };
        Ok(self.budget.append(&mut self.text, piece)?)
    }

    fn start_line(&mut self, indent: usize) -> Computed<()> {
        if self.column > 0 {
            self.push("\n")?;
        }
        self.push(&" ".repeat(indent))
    }

    /// Starts where the text ends, and indents further lines by `indent`.
    fn value(&mut self, value: &Value, indent: usize) -> Computed<()> {
        match &value.data {
            Data::String(text) if suits_block(text) => self.block(text, indent),
            Data::String(text) => self.quoted(text, Some(indent)),
            Data::Tuple(items) | Data::List(_, items) | Data::Set(_, items)
                if !items.is_empty() =>
            {
                items.iter().enumerate().try_for_each(|(index, item)| {
                    if index > 0 {
                        self.start_line(indent)?;
                    }
                    self.push("- ")?;
                    self.value(item, indent + INDENT)
                })
            }
            Data::Object(entries) | Data::Map(_, entries) if !entries.is_empty() => entries
                .iter()
                .enumerate()
                .try_for_each(|(index, (key, entry))| {
                    if index > 0 {
                        self.start_line(indent)?;
                    }
                    self.entry(key, entry, indent)
                }),
            _ => self.push(&to_json(value)?),
        }
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> Computed<()> {
        if key.len() > MAX_KEY_BYTES || key.contains(['\n', '\r']) {
            return Err(unsupported("this key in yamlencode"));
        }
        self.quoted(key, None)?;
        self.push(":")?;
        let has_parts = value.parts().next().is_some();
        let indent = if has_parts && value.items().is_some() {
            indent
        } else {
            indent + INDENT
        };
        if has_parts {
            self.start_line(indent)
        } else {
            self.push(" ")
        }?;
        self.value(value, indent)
    }

    fn block(&mut self, text: &str, indent: usize) -> Computed<()> {
        if text == "\n" || text.ends_with("\n\n") {
            return Err(unsupported("trailing blank lines in yamlencode"));
        }
        let indentation = if text.starts_with([' ', '\n']) {
            "2"
        } else {
            ""
        };
        self.push(&format!(
            "|{indentation}{}\n",
            if text.ends_with('\n') { "" } else { "-" }
        ))?;
        text.split_inclusive('\n').try_for_each(|line| {
            self.start_line(if line == "\n" { 0 } else { indent })?;
            self.push(line)
        })
    }

    /// With no indentation for further lines, the text stays on one.
    fn quoted(&mut self, text: &str, indent: Option<usize>) -> Computed<()> {
        self.push("\"")?;
        for (at, character) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
            let may_fold = character == ' '
                && !before.is_empty()
                && !before.ends_with(' ')
                && !after.is_empty();
            match indent.filter(|_| may_fold && self.column > WIDTH) {
                Some(indent) => {
                    self.start_line(indent)?;
                    self.push(if after.starts_with(' ') { "\\" } else { "" })?;
                }
                None => self.push(&escape(character)?)?,
            }
        }
        self.push("\"")
    }
}

fn is_printable(character: char) -> bool {
    matches!(character, ' '..='~' | '\u{A0}'..='\u{2027}' | '\u{202A}'..='\u{D7FF}')
}

fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && text
            .split('\n')
            .all(|line| !line.ends_with(' ') && line.chars().all(is_printable))
}

fn escape(character: char) -> Computed<String> {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' => Ok(character.escape_default().collect()),
        '\u{10000}'.. => Ok(format!("\\U{:08X}", u32::from(character))),
        _ if is_printable(character) => Ok(character.into()),
        _ => Err(unsupported("this character in yamlencode")),
    }
}
