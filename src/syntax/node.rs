//! The tree: nodes in one array in source order, and a cheap handle that walks them.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::literal;
use super::source::{Location, SourceFile, Span};

/// What a node is. Each comment lists the children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Blocks and arguments.
    Body,
    /// `Name`, any `Label`s, `Body`.
    Block,
    /// `Name`, value.
    Argument,
    /// An identifier that is no reference: a key, an attribute, a function or a loop variable.
    Name,
    Label,
    /// Key, value: one entry of an `Object`.
    Entry,
    /// Literal text in a template.
    Text,
    /// The expression in `${ }`.
    Interpolation,
    /// Condition, `Parts`, and `Parts` for `else`.
    IfDirective,
    /// One or two `Name`s, collection, `Parts`.
    ForDirective,
    /// The content of a directive.
    Parts,
    Null,
    Bool,
    Number,
    /// A quoted string with no interpolation.
    String,
    /// `Text`, `Interpolation` and directives: a quoted string, or a whole template file.
    Template,
    /// The same children as `Template`.
    Heredoc,
    Tuple,
    Object,
    Variable,
    /// Target, `Name`.
    Attribute,
    /// Target, key.
    Index,
    /// Target, `Number`: `list.0`.
    LegacyIndex,
    /// Source, and the traversal applied to each element, which starts at a `SplatElement`.
    Splat,
    /// The same children as `Splat`: `list.*.id`.
    LegacySplat,
    /// The `[*]` or `.*` itself, which stands for each element.
    SplatElement,
    /// `Name`, arguments.
    Call,
    Unary,
    Binary,
    Conditional,
    /// One or two `Name`s, collection, a key in braces, value, and a condition if there is one.
    For,
    Parentheses,
}

impl Kind {
    pub const COUNT: usize = Kind::Parentheses as usize + 1;

    #[rustfmt::skip]
    pub const EXPRESSIONS: [Self; 21] = {
        use Kind::*;
        [
            Null, Bool, Number, String, Template, Heredoc, Tuple, Object, Variable, Attribute, Index, LegacyIndex,
            Splat, LegacySplat, SplatElement, Call, Unary, Binary, Conditional, For, Parentheses,
        ]
    };

    pub fn is_expression(self) -> bool {
        self as u8 >= Kind::Null as u8
    }
}

/// Bits of [`NodeData::detail`]. An operator's node keeps the operator there instead.
pub(super) mod detail {
    pub const EXPANDS_LAST: u8 = 1;
    pub const MAKES_OBJECT: u8 = 1;
    pub const GROUPS: u8 = 2;
}

#[derive(Clone, Copy)]
pub(super) struct NodeData {
    pub kind: Kind,
    pub detail: u8,
    /// The node is HCL inside a JSON string, so its text carries JSON's escapes.
    pub embedded: bool,
    pub start: u32,
    pub end: u32,
    pub parent: u32,
    /// One past the node's last descendant.
    pub after: u32,
}

impl NodeData {
    pub fn lone(kind: Kind, span: Span) -> Self {
        let (start, end) = (span.start as u32, span.end as u32);
        Self {
            kind,
            detail: 0,
            embedded: false,
            start,
            end,
            parent: 0,
            after: 1,
        }
    }
}

/// Appends nodes in source order.
#[derive(Default)]
pub(super) struct TreeBuilder {
    pub nodes: Vec<NodeData>,
    open: Vec<u32>,
}

impl TreeBuilder {
    pub fn open(&mut self, kind: Kind, span: Span) -> &mut NodeData {
        let index = self.nodes.len();
        let parent = self.open.last().copied().unwrap_or(0);
        self.open.push(index as u32);
        self.nodes.push(NodeData {
            parent,
            ..NodeData::lone(kind, span)
        });
        &mut self.nodes[index]
    }

    pub fn close(&mut self) {
        if let Some(index) = self.open.pop() {
            self.nodes[index as usize].after = self.nodes.len() as u32;
        }
    }

    pub fn leaf(&mut self, kind: Kind, span: Span) {
        self.open(kind, span);
        self.close();
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Appends a whole tree that was parsed from other text, letting `adjust` move its spans.
    pub fn graft(&mut self, tree: Vec<NodeData>, adjust: impl Fn(&mut NodeData)) {
        let base = self.nodes.len() as u32;
        let parent = self.open.last().copied().unwrap_or(0);
        for (index, mut node) in tree.into_iter().enumerate() {
            node.parent = if index == 0 {
                parent
            } else {
                node.parent + base
            };
            node.after += base;
            adjust(&mut node);
            self.nodes.push(node);
        }
    }
}

/// A node of a file's tree. Two handles are equal if they are the same node of the same file.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    file: &'a Arc<SourceFile>,
    index: u32,
}

impl<'a> Node<'a> {
    pub(super) fn new(file: &'a Arc<SourceFile>, index: u32) -> Self {
        Self { file, index }
    }

    pub(super) fn data(self) -> &'a NodeData {
        &self.file.nodes[self.index as usize]
    }

    pub fn file(self) -> &'a Arc<SourceFile> {
        self.file
    }

    pub fn kind(self) -> Kind {
        self.data().kind
    }

    pub fn span(self) -> Span {
        Span::new(self.data().start as usize, self.data().end as usize)
    }

    pub fn location(self) -> Location {
        self.file.locate(self.span())
    }

    /// The header of a block, or the name of an argument. For any other node, all of it.
    pub fn heading(self) -> Location {
        let last = match self.kind() {
            Kind::Block => self.labels().last().or(self.name_node()),
            Kind::Argument => self.name_node(),
            _ => None,
        };
        let last = last.unwrap_or(self).span();
        // In JSON, the labels stand ahead of the block's own text.
        self.file
            .locate(Span::new(self.span().start.min(last.start), last.end))
    }

    /// The bytes as they are in the file.
    pub fn text(self) -> &'a str {
        &self.file.text()[self.span().range()]
    }

    /// The node as HCL: its text, less JSON's escapes where it sits in a JSON string.
    pub fn code(self) -> Cow<'a, str> {
        if self.is_embedded() {
            literal::unescape_json(self.text())
        } else {
            self.text().into()
        }
    }

    /// Whether this is HCL inside a JSON string.
    pub fn is_embedded(self) -> bool {
        self.data().embedded
    }

    /// Whether this is JSON's own syntax.
    pub fn is_json(self) -> bool {
        self.file.is_json() && !self.is_embedded()
    }

    pub fn parent(self) -> Option<Self> {
        (self.index != 0).then(|| Self::new(self.file, self.data().parent))
    }

    /// The parent, its parent and so on, to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    pub fn children(self) -> Children<'a> {
        Children {
            file: self.file,
            next: self.index + 1,
            after: self.data().after,
        }
    }

    /// The parent's children after this one.
    pub fn later_siblings(self) -> Children<'a> {
        let after = self.parent().map_or(0, |parent| parent.data().after);
        Children {
            file: self.file,
            next: self.data().after,
            after,
        }
    }

    pub fn previous_sibling(self) -> Option<Self> {
        self.parent()?
            .children()
            .take_while(|sibling| *sibling != self)
            .last()
    }

    pub fn child(self, position: usize) -> Option<Self> {
        self.children().nth(position)
    }

    /// This node and all below it, in source order.
    pub fn descendants(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.index..self.data().after).map(move |index| Self::new(self.file, index))
    }

    /// Whether `other` is this node or lies below it.
    pub fn encloses(self, other: Node<'_>) -> bool {
        Arc::ptr_eq(self.file, other.file) && (self.index..self.data().after).contains(&other.index)
    }

    /// The identifier that names this node: a block's type, an argument, an attribute, a function,
    /// a variable or a bare key. Empty for other nodes.
    pub fn name(self) -> &'a str {
        match self.kind() {
            Kind::Name | Kind::Label | Kind::Variable
                if let Some(name) = self.file().escaped_name(self.span().start) =>
            {
                name
            }
            Kind::Name | Kind::Label | Kind::Variable => self.text().trim_matches('"'),
            // `core::try` is `try`.
            Kind::Call => self
                .name_node()
                .map_or("", Self::name)
                .trim_start_matches("core::"),
            _ => self.name_node().map_or("", Self::name),
        }
    }

    /// The child that holds [`name`](Self::name).
    pub fn name_node(self) -> Option<Self> {
        match self.kind() {
            Kind::Block | Kind::Argument | Kind::Call => self.child(0),
            Kind::Attribute => self.child(1),
            _ => None,
        }
    }

    pub fn labels(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.kind() == Kind::Label)
    }

    pub fn label(self, position: usize) -> Option<&'a str> {
        self.labels().nth(position).map(Self::name)
    }

    /// A block's body, braces included. Any other node is returned as it is.
    pub fn body(self) -> Self {
        if self.kind() == Kind::Block {
            self.children().last().unwrap_or(self)
        } else {
            self
        }
    }

    /// The arguments and blocks of a block or a body, or the entries of an object.
    pub fn items(self) -> Children<'a> {
        self.body().children()
    }

    pub fn arguments(self) -> impl Iterator<Item = Self> {
        self.items().filter(|item| item.kind() == Kind::Argument)
    }

    pub fn argument(self, name: &str) -> Option<Self> {
        self.arguments().find(|argument| argument.name() == name)
    }

    /// The expression given to the argument `name`.
    pub fn get(self, name: &str) -> Option<Self> {
        self.argument(name).map(Self::value)
    }

    pub fn blocks(self, name: &str) -> impl Iterator<Item = Self> {
        self.items().filter(move |item| item.is_block(name))
    }

    pub fn is_block(self, name: &str) -> bool {
        self.kind() == Kind::Block && self.name() == name
    }

    /// The right-hand side of an argument or an entry. Any other node is returned as it is.
    pub fn value(self) -> Self {
        match self.kind() {
            Kind::Argument | Kind::Entry => self.child(1).unwrap_or(self),
            _ => self,
        }
    }

    /// The key of an argument or an entry, where it is written literally.
    pub fn key(self) -> Option<Cow<'a, str>> {
        let key = self
            .child(0)
            .filter(|_| matches!(self.kind(), Kind::Argument | Kind::Entry))?;
        match key.kind() {
            Kind::Name => Some(key.name().into()),
            Kind::Number => Some(key.text().into()),
            _ => key.string(),
        }
    }

    /// The entry of an object that sets `key`. The last one wins, as in Terraform.
    pub fn entry(self, key: &str) -> Option<Self> {
        self.children()
            .filter(|entry| entry.key().is_some_and(|own| own == key))
            .last()
    }

    pub fn enclosing(self, kind: Kind) -> Option<Self> {
        self.ancestors().find(|ancestor| ancestor.kind() == kind)
    }

    /// Whether the nearest argument around this node has this name.
    pub fn is_in_argument(self, name: &str) -> bool {
        self.enclosing(Kind::Argument).map(Self::name) == Some(name)
    }

    /// The outermost block that is, or holds, this node.
    pub fn top_block(self) -> Option<Self> {
        std::iter::once(self)
            .chain(self.ancestors())
            .filter(|node| node.kind() == Kind::Block)
            .last()
    }

    /// The name of the argument or nested block of a top-level block in which this code stands.
    pub fn top_item_name(self) -> &'a str {
        let item = self
            .top_block()
            .and_then(|block| block.items().find(|item| item.encloses(self)));
        item.map_or("", Node::name)
    }
}

#[derive(Clone)]
pub struct Children<'a> {
    file: &'a Arc<SourceFile>,
    next: u32,
    after: u32,
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        let node = (self.next < self.after).then(|| Node::new(self.file, self.next))?;
        self.next = node.data().after;
        Some(node)
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && Arc::ptr_eq(self.file, other.file)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Arc::as_ptr(self.file), self.index).hash(state);
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {}", self.kind(), self.location())
    }
}
