//! Expressions by their parts, and their precedence.

use super::node::{Children, Kind, Node, detail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Not,
    Negate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

impl BinaryOp {
    /// In the order of the variants, so that a node can store the position.
    const ALL: [(Self, &'static str, Precedence); 13] = [
        (Self::Or, "||", Precedence::Or),
        (Self::And, "&&", Precedence::And),
        (Self::Equal, "==", Precedence::Equality),
        (Self::NotEqual, "!=", Precedence::Equality),
        (Self::Less, "<", Precedence::Comparison),
        (Self::LessOrEqual, "<=", Precedence::Comparison),
        (Self::Greater, ">", Precedence::Comparison),
        (Self::GreaterOrEqual, ">=", Precedence::Comparison),
        (Self::Add, "+", Precedence::Sum),
        (Self::Subtract, "-", Precedence::Sum),
        (Self::Multiply, "*", Precedence::Product),
        (Self::Divide, "/", Precedence::Product),
        (Self::Modulo, "%", Precedence::Product),
    ];

    pub fn from_symbol(symbol: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|entry| entry.1 == symbol)
            .map(|entry| entry.0)
    }

    pub fn precedence(self) -> Precedence {
        Self::ALL[self as usize].2
    }
}

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Conditional,
    Or,
    And,
    Equality,
    Comparison,
    Sum,
    Product,
    Unary,
    /// Ends in a splat, which would swallow a step written after it.
    Splat,
    Term,
}

impl Precedence {
    fn tighter(self) -> Self {
        match self {
            Self::Conditional => Self::Or,
            Self::Or => Self::And,
            Self::And => Self::Equality,
            Self::Equality => Self::Comparison,
            Self::Comparison => Self::Sum,
            Self::Sum => Self::Product,
            Self::Product => Self::Unary,
            Self::Unary => Self::Splat,
            Self::Splat | Self::Term => Self::Term,
        }
    }
}

/// A `for` expression, or the head of a `for` directive.
#[derive(Clone, Copy)]
pub struct ForExpr<'a> {
    pub key_name: Option<Node<'a>>,
    pub value_name: Node<'a>,
    pub collection: Node<'a>,
    /// Present when the result is an object.
    pub key: Option<Node<'a>>,
    /// For a directive, its `Parts`.
    pub value: Node<'a>,
    pub condition: Option<Node<'a>>,
    pub groups: bool,
}

/// An expression taken apart. Kinds that need no taking apart are `Other`.
#[derive(Clone)]
pub enum Expr<'a> {
    Variable(&'a str),
    Attribute {
        target: Node<'a>,
        name: &'a str,
    },
    /// `target[key]` and `target.0`.
    Index {
        target: Node<'a>,
        key: Node<'a>,
    },
    /// `source[*].a` and `source.*.a`.
    Splat {
        source: Node<'a>,
        each: Node<'a>,
    },
    Call {
        name: &'a str,
        arguments: Children<'a>,
        expands_last: bool,
    },
    Unary {
        op: UnaryOp,
        operand: Node<'a>,
    },
    Binary {
        op: BinaryOp,
        left: Node<'a>,
        right: Node<'a>,
    },
    Conditional {
        condition: Node<'a>,
        yes: Node<'a>,
        no: Node<'a>,
    },
    For(ForExpr<'a>),
    Other,
}

impl<'a> Node<'a> {
    pub fn expr(self) -> Expr<'a> {
        self.take_apart().unwrap_or(Expr::Other)
    }

    fn take_apart(self) -> Option<Expr<'a>> {
        let mut parts = self.children();
        let stored = self.data().detail;
        Some(match self.kind() {
            Kind::Variable => Expr::Variable(self.text()),
            Kind::Attribute => Expr::Attribute {
                target: parts.next()?,
                name: parts.next()?.text(),
            },
            Kind::Index | Kind::LegacyIndex => Expr::Index {
                target: parts.next()?,
                key: parts.next()?,
            },
            Kind::Splat | Kind::LegacySplat => Expr::Splat {
                source: parts.next()?,
                each: parts.next()?,
            },
            Kind::Call => {
                let name = parts.next()?.text().trim_start_matches("core::");
                Expr::Call {
                    name,
                    arguments: parts,
                    expands_last: stored & detail::EXPANDS_LAST != 0,
                }
            }
            Kind::Unary => {
                let op = if self.text().starts_with('!') {
                    UnaryOp::Not
                } else {
                    UnaryOp::Negate
                };
                Expr::Unary {
                    op,
                    operand: parts.next()?,
                }
            }
            Kind::Binary => {
                let op = BinaryOp::ALL[usize::from(stored)].0;
                Expr::Binary {
                    op,
                    left: parts.next()?,
                    right: parts.next()?,
                }
            }
            Kind::Conditional => Expr::Conditional {
                condition: parts.next()?,
                yes: parts.next()?,
                no: parts.next()?,
            },
            Kind::For => Expr::For(self.as_loop()?),
            _ => Expr::Other,
        })
    }

    /// The parts of a `for` expression or directive.
    pub fn as_loop(self) -> Option<ForExpr<'a>> {
        if !matches!(self.kind(), Kind::For | Kind::ForDirective) {
            return None;
        }
        let stored = self.data().detail;
        let mut parts = self.children().peekable();
        let first = parts.next()?;
        let (key_name, value_name) = match parts.next_if(|part| part.kind() == Kind::Name) {
            Some(second) => (Some(first), second),
            None => (None, first),
        };
        let collection = parts.next()?;
        let key = if stored & detail::MAKES_OBJECT != 0 {
            parts.next()
        } else {
            None
        };
        let (value, condition) = (parts.next()?, parts.next());
        let groups = stored & detail::GROUPS != 0;
        Some(ForExpr {
            key_name,
            value_name,
            collection,
            key,
            value,
            condition,
            groups,
        })
    }

    /// The arguments, if this calls `function` with exactly `N` of them.
    pub fn call<const N: usize>(self, function: &str) -> Option<[Self; N]> {
        match self.expr() {
            Expr::Call {
                name,
                arguments,
                expands_last: false,
            } if name == function => arguments.collect::<Vec<_>>().try_into().ok(),
            _ => None,
        }
    }

    /// The expression in `"${ }"` or in parentheses, which add nothing to its value.
    pub fn wrapped(self) -> Option<Self> {
        match self.kind() {
            Kind::Parentheses => self.child(0),
            Kind::Template => {
                let only = self.child(0).filter(|_| self.child(1).is_none())?;
                only.child(0).filter(|_| only.kind() == Kind::Interpolation)
            }
            _ => None,
        }
    }

    /// This expression without any wrappers.
    pub fn unwrapped(self) -> Self {
        self.wrapped().map_or(self, Self::unwrapped)
    }

    /// This expression with every wrapper that it has.
    pub fn with_wrappers(self) -> Self {
        let wrapper = self
            .ancestors()
            .take(2)
            .find(|outer| outer.wrapped() == Some(self));
        wrapper.map_or(self, Self::with_wrappers)
    }

    /// The node that consumes this expression's value: its parent, past any wrappers.
    pub fn consumer(self) -> Option<Self> {
        self.with_wrappers().parent()
    }

    /// What an attribute, an index or a splat is applied to.
    pub fn target(self) -> Option<Self> {
        match self.kind() {
            Kind::Attribute | Kind::Index | Kind::LegacyIndex | Kind::Splat | Kind::LegacySplat => {
                self.child(0)
            }
            _ => None,
        }
    }

    /// The attribute, index or splat that is applied to this expression.
    pub fn next_step(self) -> Option<Self> {
        let wrapped = self.with_wrappers();
        wrapped
            .parent()
            .filter(|parent| parent.target() == Some(wrapped))
    }

    /// What a splat is applied to. Any other node is returned as it is.
    pub fn splat_source(self) -> Self {
        self.target()
            .filter(|_| self.modern_kind() == Kind::Splat)
            .unwrap_or(self)
    }

    /// The step in `list[*].name`, if this is a splat that takes one attribute and no more.
    pub fn splat_attribute(self) -> Option<Self> {
        let Expr::Splat { each, .. } = self.expr() else {
            return None;
        };
        (each.kind() == Kind::Attribute && each.target()?.kind() == Kind::SplatElement)
            .then_some(each)
    }

    /// Whether a copy of this code needs a line break after it, since a heredoc's delimiter must end its line.
    pub fn ends_in_heredoc(self) -> bool {
        self.descendants()
            .any(|inner| inner.kind() == Kind::Heredoc && inner.span().end == self.span().end)
    }

    /// The expression that a traversal starts from.
    pub fn traversal_root(self) -> Self {
        self.target().map_or(self, Self::traversal_root)
    }

    /// The name in `target.name` or `target["name"]`.
    pub fn step_name(self) -> Option<std::borrow::Cow<'a, str>> {
        match self.expr() {
            Expr::Attribute { name, .. } => Some(name.into()),
            Expr::Index { key, .. } => key.string(),
            _ => None,
        }
    }

    pub fn precedence(self) -> Precedence {
        match self.expr() {
            Expr::Conditional { .. } => Precedence::Conditional,
            Expr::Binary { op, .. } => op.precedence(),
            Expr::Unary { .. } => Precedence::Unary,
            Expr::Splat { .. } => Precedence::Splat,
            _ if self.kind() == Kind::Number && self.text().starts_with('-') => Precedence::Unary,
            _ => Precedence::Term,
        }
    }

    /// The loosest expression that can stand in this node's place without parentheses.
    pub fn required_precedence(self) -> Precedence {
        let Some(parent) = self.parent() else {
            return Precedence::Conditional;
        };
        match parent.expr() {
            Expr::Binary { op, left, .. } if left == self => op.precedence(),
            Expr::Binary { op, .. } => op.precedence().tighter(),
            Expr::Unary { .. } => Precedence::Unary,
            Expr::Conditional { condition, .. } if condition == self => Precedence::Or,
            _ if parent.target() == Some(self) => Precedence::Term,
            _ => Precedence::Conditional,
        }
    }

    /// The kind, with older spellings counted as today's.
    pub fn modern_kind(self) -> Kind {
        match self.kind() {
            Kind::LegacyIndex => Kind::Index,
            Kind::LegacySplat => Kind::Splat,
            kind => kind,
        }
    }
}
