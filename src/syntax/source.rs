//! A file's text with its tree, and places in it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::json::JsonSchema;
use super::literal::unescape_json;
use super::node::{Kind, Node, NodeData};
use super::{parse, salvage};

/// The largest file that is parsed.
pub const MAX_FILE_BYTES: usize = 32 << 20;

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// Whether the two share a byte, or one is a point strictly inside the other.
    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self::new(range.start, range.end)
    }
}

/// The grammar that a file is read with.
#[derive(Clone, Copy, Debug)]
pub enum Dialect {
    /// Blocks and arguments.
    Hcl,
    /// The same grammar, in a file of values that may be secrets.
    HclValues,
    /// One expression.
    Expression,
    /// Text with interpolations and directives.
    Template,
    /// Blocks and arguments written as JSON, where strings are templates.
    JsonBlocks(&'static JsonSchema),
    /// Arguments written as JSON, where strings are only text.
    JsonValues,
    /// Not parsed at all.
    Text,
}

/// Why a file has no tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
}

impl SyntaxError {
    pub(super) fn at(offset: usize, message: impl Into<String>) -> Self {
        Self {
            span: Span::at(offset),
            message: message.into(),
        }
    }
}

/// How much of a file's content is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Content {
    Exact,
    /// Decoded from another encoding: good for searching, never for writing back.
    Transcoded,
    Missing,
    /// Missing on purpose, and so no fault of the file.
    Encrypted,
}

/// One file. If it does not parse, its root has no children and [`error`](Self::error) says why.
pub struct SourceFile {
    path: String,
    text: String,
    dialect: Dialect,
    content: Content,
    pub(super) nodes: Box<[NodeData]>,
    error: Option<SyntaxError>,
    line_starts: OnceLock<Vec<usize>>,
    /// The names that JSON writes with escapes, by their start.
    escaped_names: OnceLock<BTreeMap<usize, String>>,
}

impl SourceFile {
    pub fn parse(path: impl Into<String>, text: impl Into<String>, dialect: Dialect) -> Arc<Self> {
        let text = text.into();
        if text.len() > MAX_FILE_BYTES {
            return Self::unreadable(
                path,
                format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20),
            );
        }
        let tree = parse::parse(&text, dialect);
        Self::assemble(path.into(), text, dialect, Content::Exact, tree)
    }

    /// Parses the bytes if they are UTF-8, and otherwise names their encoding.
    pub fn decode(path: impl Into<String>, bytes: Vec<u8>, dialect: Dialect) -> Arc<Self> {
        if super::is_encrypted(&bytes) {
            return Self::encrypted(path);
        }
        let is_utf16 = matches!(
            bytes[..],
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..]
        );
        let (text, offset, encoding) = match String::from_utf8(bytes) {
            Ok(text) if !is_utf16 => return Self::parse(path, text, dialect),
            Ok(text) => (text.replace('\0', ""), 0, "UTF-16"),
            Err(error) if is_utf16 => (
                String::from_utf8_lossy(error.as_bytes()).replace(['\0', '\u{FFFD}'], ""),
                0,
                "UTF-16",
            ),
            Err(error) => {
                let text = String::from_utf8_lossy(error.as_bytes()).into_owned();
                (
                    text,
                    error.utf8_error().valid_up_to(),
                    "Latin-1 or another legacy encoding",
                )
            }
        };
        let error = SyntaxError::at(
            offset,
            format!("the file is in {encoding}; save it as UTF-8"),
        );
        Self::assemble(path.into(), text, dialect, Content::Transcoded, Err(error))
    }

    /// A file whose content is not known at all.
    pub fn unreadable(path: impl Into<String>, reason: impl Into<String>) -> Arc<Self> {
        let error = SyntaxError::at(0, reason);
        Self::assemble(
            path.into(),
            String::new(),
            Dialect::Hcl,
            Content::Missing,
            Err(error),
        )
    }

    pub fn encrypted(path: impl Into<String>) -> Arc<Self> {
        let error = SyntaxError::at(0, "the file is encrypted");
        Self::assemble(
            path.into(),
            String::new(),
            Dialect::HclValues,
            Content::Encrypted,
            Err(error),
        )
    }

    /// One expression that belongs to no file, such as a flag's value or generated code.
    pub fn expression(text: impl Into<String>) -> Arc<Self> {
        Self::parse("<expression>", text, Dialect::Expression)
    }

    fn assemble(
        path: String,
        text: String,
        dialect: Dialect,
        content: Content,
        tree: Result<Vec<NodeData>, SyntaxError>,
    ) -> Arc<Self> {
        let (nodes, error) = match tree {
            Ok(nodes) => (nodes, None),
            Err(error) => (
                vec![NodeData::lone(Kind::Body, Span::new(0, text.len()))],
                Some(error),
            ),
        };
        let nodes = nodes.into_boxed_slice();
        Arc::new(Self {
            path,
            text,
            dialect,
            content,
            nodes,
            error,
            line_starts: OnceLock::new(),
            escaped_names: OnceLock::new(),
        })
    }

    /// Relative to the workspace, with forward slashes.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn is_json(&self) -> bool {
        matches!(self.dialect, Dialect::JsonBlocks(_) | Dialect::JsonValues)
    }

    /// Whether this is a var file or its like, whose lines are never shown.
    pub fn holds_values(&self) -> bool {
        match self.dialect {
            Dialect::HclValues | Dialect::JsonValues | Dialect::Text => true,
            Dialect::JsonBlocks(schema) => schema.holds_values,
            Dialect::Hcl | Dialect::Expression | Dialect::Template => false,
        }
    }

    /// Whether all of the file is encrypted, or some of its values. Neither kind can be edited.
    pub fn is_encrypted(&self) -> bool {
        self.content == Content::Encrypted
            || self.holds_values() && super::has_ciphertext(&self.text)
    }

    pub fn error(&self) -> Option<&SyntaxError> {
        self.error.as_ref()
    }

    /// Whether [`text`](Self::text) is byte for byte what the file holds.
    pub fn is_exact(&self) -> bool {
        self.content == Content::Exact
    }

    pub fn root<'a>(self: &'a Arc<Self>) -> Node<'a> {
        Node::new(self, 0)
    }

    /// The last top-level item that starts at or before an offset. JSON's nodes are in another order, so it has none.
    pub fn item_at<'a>(self: &'a Arc<Self>, offset: usize) -> Option<Node<'a>> {
        let after = self
            .nodes
            .partition_point(|node| node.start as usize <= offset);
        let node = Node::new(
            self,
            after.checked_sub(1).filter(|_| !self.is_json())? as u32,
        );
        let is_item = |node: &Node<'_>| {
            node.parent()
                .is_some_and(|it| it.parent().is_none() && it.kind() == Kind::Body)
        };
        std::iter::once(node).chain(node.ancestors()).find(is_item)
    }

    pub fn locate(self: &Arc<Self>, span: Span) -> Location {
        Location {
            file: Arc::clone(self),
            span,
        }
    }

    /// Where this file, which is not understood, may use `name` outside its comments.
    pub fn mention(&self, name: &str) -> Option<Span> {
        self.mention_within(name, Span::new(0, self.text.len()))
    }

    /// The same in a part of the file.
    pub fn mention_within(&self, name: &str, part: Span) -> Option<Span> {
        if matches!(self.content, Content::Missing | Content::Encrypted) {
            return Some(Span::at(0));
        }
        let text = &self.text[part.range()];
        let escaped = || {
            let start = text.find("\\u").filter(|_| self.is_json())?;
            salvage::mention(&unescape_json(text), name).and(Some(Span::at(start)))
        };
        let found = salvage::mention(text, name).or_else(escaped)?;
        Some(Span::new(part.start + found.start, part.start + found.end))
    }

    pub(super) fn escaped_name(&self, start: usize) -> Option<&str> {
        if !self.is_json() {
            return None;
        }
        let names = self.escaped_names.get_or_init(|| {
            let mut names = BTreeMap::new();
            for node in &self.nodes {
                let span = Span::new(node.start as usize, node.end as usize);
                let text = self.text[span.range()].trim_matches('"');
                if matches!(node.kind, Kind::Name | Kind::Label | Kind::Variable)
                    && text.contains('\\')
                {
                    names.insert(span.start, unescape_json(text).into_owned());
                }
            }
            names
        });
        names.get(&start).map(String::as_str)
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0)
                .chain(self.text.match_indices('\n').map(|(at, _)| at + 1))
                .collect()
        })
    }

    /// The line of an offset, from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The column of an offset in characters, from 1. A byte order mark takes no column.
    pub fn column(&self, offset: usize) -> usize {
        self.text[self.line_start(offset)..offset]
            .trim_start_matches('\u{FEFF}')
            .chars()
            .count()
            + 1
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |at| at + 1)
    }

    /// Where the line of an offset ends, ahead of its line break.
    pub fn line_end(&self, offset: usize) -> usize {
        let Some(length) = self.text[offset..].find('\n') else {
            return self.text.len();
        };
        offset
            + self.text[offset..offset + length]
                .trim_end_matches('\r')
                .len()
    }

    /// Where the line after an offset starts.
    pub fn next_line_start(&self, offset: usize) -> usize {
        self.text[offset..]
            .find('\n')
            .map_or(self.text.len(), |at| offset + at + 1)
    }
}

impl fmt::Debug for SourceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)
    }
}

/// A span with its file. It displays as `path:line`.
#[derive(Clone, Debug)]
pub struct Location {
    pub file: Arc<SourceFile>,
    pub span: Span,
}

impl Location {
    pub fn path(&self) -> &str {
        self.file.path()
    }

    pub fn line(&self) -> usize {
        self.file.line(self.span.start)
    }

    pub fn column(&self) -> usize {
        self.file.column(self.span.start)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path(), self.line())
    }
}
