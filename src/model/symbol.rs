//! The names that a module declares.

use std::fmt;

use crate::syntax::{Kind, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SymbolKind {
    Resource,
    Data,
    Ephemeral,
    Action,
    Module,
    Variable,
    Local,
    Output,
    /// An aliased provider configuration.
    Provider,
}

impl SymbolKind {
    /// The kind that a reference's first word announces. A resource needs none.
    fn from_prefix(word: &str) -> Option<Self> {
        Some(match word {
            "resource" => Self::Resource,
            "data" => Self::Data,
            "ephemeral" => Self::Ephemeral,
            "action" => Self::Action,
            "module" => Self::Module,
            "var" => Self::Variable,
            "local" => Self::Local,
            "output" => Self::Output,
            "provider" => Self::Provider,
            _ => return None,
        })
    }

    fn has_type(self) -> bool {
        matches!(
            self,
            Self::Resource | Self::Data | Self::Ephemeral | Self::Action | Self::Provider
        )
    }

    /// Whether its instances live in the state, and have to be moved.
    pub fn has_state(self) -> bool {
        matches!(self, Self::Resource | Self::Module)
    }

    /// Whether its arguments can be read back as attributes. Those of a module call are its outputs instead.
    pub fn has_attributes(self) -> bool {
        matches!(self, Self::Resource | Self::Data | Self::Ephemeral)
    }

    /// Whether the engine reads it while it plans, unless it has to wait for a change.
    pub fn is_read(self) -> bool {
        matches!(self, Self::Data | Self::Ephemeral)
    }
}

/// It displays as it is referred to: `aws_vpc.main`, `var.zones`, `provider.aws.east`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol<'a> {
    pub kind: SymbolKind,
    /// A resource's type or a provider's name. Empty for the other kinds.
    pub ty: &'a str,
    pub name: &'a str,
}

/// Empty, but at a real address. Comparing the literal `""` makes `memcmp` touch an unmapped page, which
/// on some processors takes a hundred times as long.
const NO_TYPE: &str = "-".split_at(0).0;

impl<'a> Symbol<'a> {
    pub fn untyped(kind: SymbolKind, name: &'a str) -> Self {
        Self {
            kind,
            ty: NO_TYPE,
            name,
        }
    }

    pub fn parse(text: &'a str) -> Option<Self> {
        let mut words = text.split('.');
        Self::from_words(words.next()?, || words.next()).filter(|_| words.next().is_none())
    }

    pub(super) fn from_words(
        first: &'a str,
        mut next: impl FnMut() -> Option<&'a str>,
    ) -> Option<Self> {
        let Some(kind) = SymbolKind::from_prefix(first) else {
            return Some(Self {
                kind: SymbolKind::Resource,
                ty: first,
                name: next()?,
            });
        };
        let ty = if kind.has_type() { next()? } else { NO_TYPE };
        Some(Self {
            kind,
            ty,
            name: next()?,
        })
    }

    /// The symbol that a traversal names from its `root` on, and the part of the traversal that names it.
    pub fn starting_at(root: Node<'a>) -> Option<(Self, Node<'a>)> {
        if root.kind() != Kind::Variable || super::is_builtin(root.name()) {
            return None;
        }
        let mut end = root;
        let symbol = Self::from_words(root.name(), || {
            end = end.parent().filter(|step| step.target() == Some(end))?;
            match end.kind() {
                Kind::Attribute => Some(end.name()),
                Kind::Index => end
                    .child(1)
                    .filter(|key| key.kind() == Kind::String)
                    .map(|key| key.text().trim_matches(['"', '\\'])),
                _ => None,
            }
        })?;
        Some((symbol, end))
    }

    /// The symbol that an expression names exactly, unless a loop variable hides it.
    pub fn named_by(expression: Node<'a>) -> Option<Self> {
        let root = expression.unwrapped().traversal_root();
        let (symbol, node) = Self::starting_at(root)?;
        (node == expression.unwrapped() && super::binder_of(root).is_none()).then_some(symbol)
    }

    /// What a block, or an argument of `locals`, declares.
    pub fn declared_by(node: Node<'a>) -> Option<Self> {
        let outer = node.enclosing(Kind::Block);
        if node.kind() == Kind::Argument {
            let is_local = outer?.name() == "locals" && outer?.enclosing(Kind::Block).is_none();
            return is_local.then(|| Self::untyped(SymbolKind::Local, node.name()));
        }
        if node.kind() != Kind::Block || outer.is_some_and(|outer| outer.name() != "check") {
            return None;
        }
        let kind = match node.name() {
            "variable" => SymbolKind::Variable,
            "var" | "local" => return None,
            other => SymbolKind::from_prefix(other)?,
        };
        Some(match kind {
            SymbolKind::Provider => {
                let alias = node
                    .get("alias")
                    .filter(|alias| alias.kind() == Kind::String)?;
                Self {
                    kind,
                    ty: node.label(0)?,
                    name: alias.text().trim_matches('"'),
                }
            }
            _ if kind.has_type() => Self {
                kind,
                ty: node.label(0)?,
                name: node.label(1)?,
            },
            _ => Self::untyped(kind, node.label(0)?),
        })
    }

    /// The declaration that is, or holds, a node.
    pub fn enclosing(node: Node<'a>) -> Option<(Self, Node<'a>)> {
        std::iter::once(node)
            .chain(node.ancestors())
            .find_map(|outer| Some((Self::declared_by(outer)?, outer)))
    }

    /// The declaration or the provider configuration in which some code stands.
    pub fn user_of(code: Node<'a>) -> Option<Self> {
        if let Some((symbol, _)) = Self::enclosing(code) {
            return Some(symbol);
        }
        let block = code.top_block()?;
        if !block.is_block("provider") {
            return None;
        }
        Some(Self::default_provider(block.label(0)?))
    }

    /// A provider's configuration without an alias.
    pub fn default_provider(name: &'a str) -> Self {
        Self {
            kind: SymbolKind::Provider,
            ty: name,
            name: "",
        }
    }
}

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, ty, name } = self;
        match kind {
            SymbolKind::Resource => write!(f, "{ty}.{name}"),
            SymbolKind::Data => write!(f, "data.{ty}.{name}"),
            SymbolKind::Ephemeral => write!(f, "ephemeral.{ty}.{name}"),
            SymbolKind::Action => write!(f, "action.{ty}.{name}"),
            SymbolKind::Provider => write!(f, "provider.{ty}.{name}"),
            SymbolKind::Module => write!(f, "module.{name}"),
            SymbolKind::Variable => write!(f, "var.{name}"),
            SymbolKind::Local => write!(f, "local.{name}"),
            SymbolKind::Output => write!(f, "output.{name}"),
        }
    }
}
