//! Reads what a `count` or a `for_each` repeats over, through locals, switches and other blocks.

use crate::change::layout;
use crate::model::{Module, Repetition, Symbol, SymbolKind};
use crate::syntax::{BinaryOp, Expr, Kind, Node, Precedence};

/// Bounds the search, since counts may form a cycle.
const MAX_DEPTH: usize = 32;

#[derive(Clone)]
pub struct Source<'a> {
    pub basis: Basis<'a>,
    /// All must hold for there to be any instance, outermost first.
    pub switches: Vec<Switch<'a>>,
    /// The counted block whose length is taken, and whether this block adds no switch to that one's.
    pub follows: Option<(Symbol<'a>, bool)>,
}

#[derive(Clone, Copy)]
pub enum Basis<'a> {
    /// `count = length(collection)`.
    Length(Node<'a>),
    /// Any other count.
    Number(Node<'a>),
    ForEach(Node<'a>),
}

#[derive(Clone, Copy)]
pub struct Switch<'a> {
    pub condition: Node<'a>,
    pub on_when: bool,
}

impl<'a> Source<'a> {
    pub fn of(module: &Module<'a>, symbol: Symbol<'a>) -> Option<Self> {
        let plain = |basis| Self { basis, switches: Vec::new(), follows: None };
        match module.repetition(symbol) {
            Repetition::Single => None,
            Repetition::ForEach(collection) => Some(plain(Basis::ForEach(collection.bare()))),
            Repetition::Count(count) => {
                Self::of_length(module, count).or(Some(plain(Basis::Number(count.bare()))))
            }
        }
    }

    /// `None` unless a count is the length of a collection.
    pub fn of_length(module: &Module<'a>, count: Node<'a>) -> Option<Self> {
        let mut source = Self::read(module, count, 0)?;
        let Basis::Length(collection) = source.basis else { return None };
        for switch in source.switches.iter_mut().filter(|switch| switch.on_when) {
            if let Expr::Binary { op: BinaryOp::And, left, right } = switch.condition.expr() {
                let [left, right] =
                    [left, right].map(|side| Switch { condition: side.bare(), on_when: true });
                let other = [(left, right), (right, left)]
                    .into_iter()
                    .find(|(side, _)| side.asks_for_any(module, collection));
                *switch = other.map_or(*switch, |(_, other)| other);
            }
        }
        source.switches.retain(|switch| !switch.asks_for_any(module, collection));
        Some(source)
    }

    fn read(module: &Module<'a>, count: Node<'a>, depth: usize) -> Option<Self> {
        let count = Some(module.follow_locals(count)).filter(|_| depth < MAX_DEPTH)?;
        let switched = |switch, inner| {
            let mut source = Self::read(module, inner, depth + 1)?;
            source.switches.insert(0, switch);
            source.follows = source.follows.map(|(block, _)| (block, false));
            Some(source)
        };
        if let Some((switch, inner)) = Switch::read(module, count) {
            return switched(switch, inner);
        }
        if let Expr::Binary { op: BinaryOp::Multiply, left, right } = count.expr() {
            let toggle = |factor| {
                Switch::read(module, module.follow_locals(factor))
                    .filter(|(_, on)| on.index_literal() == Some(1))
            };
            return [(left, right), (right, left)]
                .into_iter()
                .find_map(|(factor, other)| switched(toggle(factor)?.0, other));
        }
        let [collection] = count.call("length")?;
        let all = module.follow_locals(collection);
        let block =
            Symbol::named_by(all.target().filter(|_| all.modern_kind() == Kind::Splat).unwrap_or(all));
        match block.and_then(|block| module.resolve(block)).map(|block| (block, module.repetition(block))) {
            Some((block, Repetition::Count(theirs))) => {
                Some(Self { follows: Some((block, true)), ..Self::read(module, theirs, depth + 1)? })
            }
            Some((block, Repetition::Single))
                if !matches!(block.kind, SymbolKind::Variable | SymbolKind::Local) =>
            {
                None
            }
            _ => Some(Self { basis: Basis::Length(collection.bare()), switches: Vec::new(), follows: None }),
        }
    }

    /// All the switches as one condition.
    pub fn condition(&self) -> Option<String> {
        self.switches.iter().rev().fold(None, |inner, switch| {
            let own = switch.code();
            Some(match inner {
                None => own,
                // Older engines evaluate both sides of `&&`.
                Some(inner) if switch.protects() => {
                    format!("{} ? {inner} : false", layout::fit(&own, Precedence::Or))
                }
                Some(inner) => format!(
                    "{} && {}",
                    layout::fit(&own, Precedence::And),
                    layout::fit(&inner, Precedence::And)
                ),
            })
        })
    }

    /// The code that the instances depend on.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        let (Basis::Length(node) | Basis::Number(node) | Basis::ForEach(node)) = self.basis;
        self.switches.iter().map(|switch| switch.condition).chain([node])
    }
}

impl<'a> Switch<'a> {
    /// `c ? n : 0` or `c ? 0 : n`, with its `n`.
    fn read(module: &Module<'a>, count: Node<'a>) -> Option<(Self, Node<'a>)> {
        let Expr::Conditional { condition, yes, no } = count.expr() else { return None };
        let is_zero = |branch| module.follow_locals(branch).index_literal() == Some(0);
        let (on_when, inner) = [(true, yes, no), (false, no, yes)]
            .into_iter()
            .find(|it| is_zero(it.2))
            .map(|it| (it.0, it.1))?;
        Some((Self { condition: condition.bare(), on_when }, inner))
    }

    fn code(self) -> String {
        let code = super::code_of(self.condition);
        if self.on_when { code } else { layout::negate(&code) }
    }

    /// Whether it may be there to keep other code from failing.
    pub fn protects(self) -> bool {
        let is_test = |node: Node<'_>| {
            node.kind() == Kind::Call && matches!(node.name(), "can" | "try" | "contains" | "length")
        };
        self.condition.descendants().any(|node| node.kind() == Kind::Null || is_test(node))
    }

    /// Whether it only asks if the collection has elements, which its length says anyway.
    fn asks_for_any(self, module: &Module<'a>, collection: Node<'a>) -> bool {
        let Expr::Binary { op, left, right } = self.condition.expr() else { return false };
        let is_length =
            module.follow_locals(left).call("length").is_some_and(|[own]| is_same(module, own, collection));
        let asks = matches!(
            (op, right.index_literal(), self.on_when),
            (BinaryOp::Greater | BinaryOp::NotEqual, Some(0), true)
                | (BinaryOp::GreaterOrEqual, Some(1), true)
                | (BinaryOp::Equal, Some(0), false)
        );
        is_length && asks
    }
}

/// Whether two expressions are the same code once locals are followed, and no loop variable is in either.
pub fn is_same<'a>(module: &Module<'a>, a: Node<'a>, b: Node<'a>) -> bool {
    let is_closed =
        |node| crate::model::free_variables(node).all(|name| crate::model::binder_of(name).is_none());
    module.follow_locals(a).same_code(module.follow_locals(b)) && is_closed(a) && is_closed(b)
}
