//! Code without its layout, wrappers and older spellings, for telling whether two pieces are the same.

use std::borrow::Cow;

use super::{Kind, Node};

/// What a node is, apart from its parts.
#[derive(Debug, PartialEq)]
enum Head<'a> {
    /// `.name` or `["name"]`.
    Step(Cow<'a, str>),
    /// A node that is compared as text.
    Leaf(Kind, Cow<'a, str>),
    /// The text of a heredoc around its interpolations and directives.
    Heredoc(Vec<&'a str>),
    /// Any other node, with its operator or flags.
    Branch(Kind, u8),
}

impl<'a> Node<'a> {
    /// Whether two pieces of code are the same but for layout, wrappers and older spellings.
    /// Names are compared as written, so the caller must know that they mean the same.
    pub fn same_code(self, other: Node<'_>) -> bool {
        let (this, other) = (self.unwrapped(), other.unwrapped());
        let head = this.head();
        if head != other.head() {
            return false;
        }
        let mut theirs = other.parts(&head);
        for ours in this.parts(&head) {
            if !theirs.next().is_some_and(|part| ours.same_code(part)) {
                return false;
            }
        }
        theirs.next().is_none()
    }

    /// A text that is equal for the same code. `rename` may give other text for any part.
    pub fn spelling(self, rename: &dyn Fn(Node<'a>) -> Option<String>) -> String {
        let this = self.unwrapped();
        if let Some(name) = rename(this) {
            return name;
        }
        let head = this.head();
        let parts: Vec<String> = this
            .parts(&head)
            .map(|part| part.spelling(rename))
            .collect();
        format!("{head:?}({})", parts.join(","))
    }

    fn head(self) -> Head<'a> {
        if let Some(name) = self.step_name() {
            return Head::Step(name);
        }
        match self.modern_kind() {
            Kind::String => Head::Leaf(Kind::String, self.string().unwrap_or_default()),
            Kind::Heredoc => Head::Heredoc(self.heredoc_text()),
            Kind::Unary => Head::Branch(Kind::Unary, self.text().as_bytes()[0]),
            kind @ (Kind::Name | Kind::Label) => Head::Leaf(kind, self.name().into()),
            kind @ (Kind::Bool | Kind::Number | Kind::Variable | Kind::Text) => {
                Head::Leaf(kind, self.code())
            }
            // Strip markers are not in the tree.
            kind @ (Kind::Interpolation | Kind::IfDirective | Kind::ForDirective)
                if self.text().contains('~') =>
            {
                Head::Leaf(kind, self.code())
            }
            kind => Head::Branch(kind, self.data().detail),
        }
    }

    /// The children that the head leaves to be compared.
    fn parts(self, head: &Head<'_>) -> impl Iterator<Item = Self> + use<'a> {
        let count = match head {
            Head::Step(_) => 1,
            Head::Leaf(..) => 0,
            Head::Heredoc(_) | Head::Branch(..) => usize::MAX,
        };
        let skips_text = matches!(head, Head::Heredoc(_));
        self.children()
            .take(count)
            .filter(move |child| !(skips_text && child.kind() == Kind::Text))
    }

    fn heredoc_text(self) -> Vec<&'a str> {
        let source = self.file().text();
        let mut pieces = Vec::new();
        let mut start = self.span().start;
        for child in self.children() {
            if child.kind() != Kind::Text {
                pieces.push(&source[start..child.span().start]);
                start = child.span().end;
            }
        }
        pieces.push(&source[start..self.span().end]);
        pieces
    }
}
