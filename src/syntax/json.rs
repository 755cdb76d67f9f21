//! Reads HCL's JSON syntax into the same tree as its native one. serde_json finds the values, and
//! their place in the text gives their spans.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::literal::unescape_json;
use super::node::{Kind, NodeData, TreeBuilder};
use super::parse::{parse_hcl, too_deep};
use super::source::{Dialect, Span, SyntaxError};

const MAX_JSON_DEPTH: usize = 300;

/// What JSON cannot say for itself. Both functions get the enclosing block's type, empty at the top
/// level, and a property's name.
#[derive(Debug)]
pub struct JsonSchema {
    /// How many labels the property takes, if it is a block.
    pub labels: fn(&str, &str) -> Option<usize>,
    /// How the property's strings are read, if it is an argument. `None` is plain text.
    pub strings: fn(&str, &str) -> Option<Dialect>,
    /// The file's values may be secrets.
    pub holds_values: bool,
}

pub(super) fn parse(text: &str, schema: Option<&JsonSchema>) -> Result<Vec<NodeData>, SyntaxError> {
    let content = text.trim_start_matches('\u{FEFF}');
    let root: &RawValue = serde_json::from_str(content).map_err(|error| located(text, &error))?;
    let mut reader = Reader {
        text,
        schema,
        tree: TreeBuilder::default(),
    };
    reader.body(root.get(), "", Span::new(0, text.len()))?;
    Ok(reader.tree.nodes)
}

fn located(text: &str, error: &serde_json::Error) -> SyntaxError {
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    let offset = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
    SyntaxError::at(offset, format!("invalid JSON: {cause}"))
}

struct Reader<'a> {
    text: &'a str,
    schema: Option<&'a JsonSchema>,
    tree: TreeBuilder,
}

impl<'a> Reader<'a> {
    /// `part` is always a slice of the file's text.
    fn span(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        Span::new(start, start + part.len())
    }

    fn members(&self, object: &'a str) -> Result<Vec<(&'a str, &'a str)>, SyntaxError> {
        let members = serde_json::Deserializer::from_str(object).deserialize_map(Members);
        members
            .map_err(|_| SyntaxError::at(self.span(object).start, "a JSON object is required here"))
    }

    fn body(&mut self, object: &'a str, block: &str, span: Span) -> Result<(), SyntaxError> {
        self.tree.open(Kind::Body, span);
        for (key, value) in self.members(object)? {
            let name = key.trim_matches('"');
            if let Some(labels) = self.schema.and_then(|schema| (schema.labels)(block, name)) {
                self.blocks(&[key], labels, value)?;
            } else if name != "//" {
                self.tree.open(
                    Kind::Argument,
                    Span::new(self.span(key).start, self.span(value).end),
                );
                self.tree.leaf(Kind::Name, self.span(key));
                self.value(
                    value,
                    self.schema.and_then(|schema| (schema.strings)(block, name)),
                )?;
                self.tree.close();
            }
        }
        self.tree.close();
        Ok(())
    }

    /// `head` holds the block's type and the labels found so far.
    fn blocks(
        &mut self,
        head: &[&'a str],
        labels: usize,
        value: &'a str,
    ) -> Result<(), SyntaxError> {
        self.check_depth(value)?;
        if value.starts_with('[') {
            let blocks = elements(value)
                .into_iter()
                .filter(|element| !element.starts_with('['));
            return blocks
                .into_iter()
                .try_for_each(|element| self.blocks(head, labels, element));
        }
        if value == "null" {
            return Ok(());
        }
        if head.len() <= labels {
            let members = self
                .members(value)?
                .into_iter()
                .filter(|(key, _)| *key != "\"//\"");
            return members
                .into_iter()
                .try_for_each(|(key, inner)| self.blocks(&[head, &[key]].concat(), labels, inner));
        }
        self.tree.open(
            Kind::Block,
            Span::new(self.span(head[labels]).start, self.span(value).end),
        );
        for (position, part) in head.iter().enumerate() {
            self.tree.leaf(
                if position == 0 {
                    Kind::Name
                } else {
                    Kind::Label
                },
                self.span(part),
            );
        }
        self.body(value, head[0].trim_matches('"'), self.span(value))?;
        self.tree.close();
        Ok(())
    }

    fn check_depth(&self, value: &str) -> Result<(), SyntaxError> {
        if self.tree.depth() > MAX_JSON_DEPTH {
            Err(too_deep(self.span(value).start))
        } else {
            Ok(())
        }
    }

    fn value(&mut self, value: &'a str, strings: Option<Dialect>) -> Result<(), SyntaxError> {
        self.check_depth(value)?;
        let span = self.span(value);
        match value.as_bytes().first() {
            Some(b'"') => self.string(value, strings)?,
            Some(b'[') => {
                self.tree.open(Kind::Tuple, span);
                elements(value)
                    .into_iter()
                    .try_for_each(|element| self.value(element, strings))?;
                self.tree.close();
            }
            Some(b'{') => {
                self.tree.open(Kind::Object, span);
                for (key, inner) in self.members(value)? {
                    self.tree.open(
                        Kind::Entry,
                        Span::new(self.span(key).start, self.span(inner).end),
                    );
                    self.string(key, strings)?;
                    self.value(inner, strings)?;
                    self.tree.close();
                }
                self.tree.close();
            }
            Some(b'n') => self.tree.leaf(Kind::Null, span),
            Some(b't' | b'f') => self.tree.leaf(Kind::Bool, span),
            _ => self.tree.leaf(Kind::Number, span),
        }
        Ok(())
    }

    fn string(&mut self, quoted: &'a str, strings: Option<Dialect>) -> Result<(), SyntaxError> {
        let (span, raw) = (self.span(quoted), &quoted[1..quoted.len() - 1]);
        let decoded = unescape_json(raw);
        let is_template = matches!(strings, Some(Dialect::Template));
        let Some(dialect) =
            strings.filter(|_| !is_template || decoded.contains("${") || decoded.contains("%{"))
        else {
            self.tree.leaf(Kind::String, span);
            return Ok(());
        };
        let offsets = raw_offsets(raw, &decoded);
        let in_file = |offset: u32| (span.start + 1 + offsets[offset as usize]) as u32;
        let nodes = parse_hcl(&decoded, dialect, self.tree.depth()).map_err(|error| {
            SyntaxError::at(in_file(error.span.start as u32) as usize, error.message)
        })?;
        let root = self.tree.nodes.len();
        self.tree.graft(nodes, |node| {
            (node.start, node.end, node.embedded) = (in_file(node.start), in_file(node.end), true);
        });
        if is_template {
            let template = &mut self.tree.nodes[root];
            (template.start, template.end, template.embedded) =
                (span.start as u32, span.end as u32, false);
        }
        Ok(())
    }
}

/// For each byte of a decoded string, and for its end, the offset in the string as written.
fn raw_offsets(raw: &str, decoded: &str) -> Vec<usize> {
    let mut offsets = Vec::with_capacity(decoded.len() + 1);
    let mut at = 0;
    for character in decoded.chars() {
        offsets.extend(std::iter::repeat_n(at, character.len_utf8()));
        at += match raw.as_bytes()[at..] {
            _ if raw.len() == decoded.len() => character.len_utf8(),
            [b'\\', b'u', ..] => 6 * character.len_utf16(),
            [b'\\', ..] => 2,
            _ => character.len_utf8(),
        };
    }
    offsets.push(raw.len());
    offsets
}

fn elements(array: &str) -> Vec<&str> {
    let elements: Vec<&RawValue> = serde_json::from_str(array).unwrap_or_default();
    elements.into_iter().map(RawValue::get).collect()
}

/// Collects an object's members as written, in order and with repeats.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(&'de str, &'de str)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            members.push((key.get(), value.get()));
        }
        Ok(members)
    }
}
