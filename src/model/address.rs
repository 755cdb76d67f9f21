//! Addresses as `moved` blocks, plans and states write them.

use std::fmt;

use super::symbol::{Symbol, SymbolKind};
use crate::eval::Value;
use crate::syntax::{Expr, Kind, Node, SourceFile, quote};

/// `0` and `"0"` are different keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstanceKey {
    Index(usize),
    Key(String),
    /// Stands for each index of a `count` that cannot be told. Only a comparison has such keys.
    AnyIndex,
    /// The same for a `for_each`.
    AnyKey,
}

impl InstanceKey {
    pub fn is_known(&self) -> bool {
        matches!(self, Self::Index(_) | Self::Key(_))
    }

    /// Whether two keys may turn out to be the same.
    pub fn may_equal(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::AnyIndex, Self::Index(_)) | (Self::Index(_), Self::AnyIndex) => true,
            (Self::AnyKey, Self::Key(_)) | (Self::Key(_), Self::AnyKey) => true,
            _ => self == other,
        }
    }
}

/// A module call or a resource, with an instance key or without.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step {
    /// As a [`Symbol`] displays.
    pub name: String,
    pub key: Option<InstanceKey>,
}

impl Step {
    pub fn new(symbol: Symbol<'_>, key: Option<InstanceKey>) -> Self {
        Self {
            name: symbol.to_string(),
            key,
        }
    }

    pub fn symbol(&self) -> Option<Symbol<'_>> {
        Symbol::parse(&self.name)
    }

    pub fn is_module(&self) -> bool {
        self.name.starts_with("module.")
    }
}

/// Module calls, and perhaps a resource at the end. Empty for the module that it is relative to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub Vec<Step>);

impl Address {
    pub fn of(symbol: Symbol<'_>, key: Option<InstanceKey>) -> Self {
        Self(vec![Step::new(symbol, key)])
    }

    /// Stands for something that has no address of its own, such as a provider configuration.
    pub fn named(name: impl Into<String>) -> Self {
        Self(vec![Step {
            name: name.into(),
            key: None,
        }])
    }

    pub fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            Some(Self::default())
        } else {
            Self::from_node(SourceFile::expression(text).root())
        }
    }

    /// Reads a traversal whose keys are all literal.
    pub fn from_node(node: Node<'_>) -> Option<Self> {
        let steps = Self::steps_of(node)?.into_iter().map(|(symbol, _, key)| {
            let key = match key {
                Some(key) if key.kind() == Kind::Number => {
                    Some(InstanceKey::Index(key.index_literal()?))
                }
                Some(key) => Some(InstanceKey::Key(Value::from(&*key.string()?).to_text()?)),
                None => None,
            };
            Some(Step::new(symbol, key))
        });
        steps.collect::<Option<_>>().map(Self)
    }

    /// Each step of a written address: its symbol, the prefix that ends in its name, and its key.
    pub fn steps_of(address: Node<'_>) -> Option<Vec<(Symbol<'_>, Node<'_>, Option<Node<'_>>)>> {
        let mut nodes: Vec<Node<'_>> =
            std::iter::successors(Some(address), |node| node.target()).collect();
        let mut steps = Vec::new();
        while let Some(mut end) = nodes.pop() {
            let symbol = Symbol::from_words(end.name(), || {
                end = nodes.pop_if(|node| node.kind() == Kind::Attribute)?;
                Some(end.name())
            })?;
            let key = nodes
                .pop_if(|node| matches!(node.expr(), Expr::Index { .. }))
                .and_then(|index| index.child(1));
            if symbol.kind != SymbolKind::Module && !nodes.is_empty() {
                return None;
            }
            steps.push((symbol, end, key));
        }
        Some(steps)
    }

    /// `inner`, seen from outside the module instance that this addresses.
    pub fn join(&self, inner: &Address) -> Self {
        Self([&self.0[..], &inner.0[..]].concat())
    }

    /// Whether its first step is this resource or module call, with any key.
    pub fn starts_at(&self, symbol: Symbol<'_>) -> bool {
        self.0.first().and_then(Step::symbol) == Some(symbol)
    }

    /// The block that this is an instance of, in the same instance of its module.
    pub fn without_last_key(&self) -> Self {
        self.with_last_key(None)
    }

    pub fn with_last_key(&self, key: Option<InstanceKey>) -> Self {
        let mut address = self.clone();
        if let Some(last) = address.0.last_mut() {
            last.key = key;
        }
        address
    }

    /// The block as the configuration has it.
    pub fn without_keys(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|step| Step {
                    name: step.name.clone(),
                    key: None,
                })
                .collect(),
        )
    }

    pub fn last_key(&self) -> Option<&InstanceKey> {
        self.0.last()?.key.as_ref()
    }

    pub fn has_known_keys(&self) -> bool {
        self.0
            .iter()
            .flat_map(|step| &step.key)
            .all(InstanceKey::is_known)
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Key(key) => write!(f, "[{}]", quote(key)),
            Self::AnyIndex | Self::AnyKey => f.write_str("[*]"),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            write!(f, "{}{}", if position == 0 { "" } else { "." }, step.name)?;
            step.key.iter().try_for_each(|key| key.fmt(f))?;
        }
        Ok(())
    }
}
