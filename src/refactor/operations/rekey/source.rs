//! Reads what a `count` or a `for_each` repeats over, through locals, switches and other blocks.

use super::body::picked_from;
use crate::change::layout;
use crate::eval::Value;
use crate::instance::Instance;
use crate::model::{Module, Repetition, Symbol, SymbolKind};
use crate::refactor::Context;
use crate::syntax::{BinaryOp, Expr, Kind, Node, Precedence, SourceFile};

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
    /// `condition` only has to evaluate, as the length does in `try(length(list), 0)`.
    pub only_evaluates: bool,
}

impl<'a> Source<'a> {
    pub fn of(module: &Module<'a>, symbol: Symbol<'a>) -> Option<Self> {
        let plain = |basis| Self {
            basis,
            switches: Vec::new(),
            follows: None,
        };
        match module.repetition(symbol) {
            Repetition::Single => None,
            Repetition::ForEach(collection) => Some(plain(Basis::ForEach(collection.bare()))),
            Repetition::Count(count) => {
                let source =
                    Self::of_length(module, count).map(|it| it.in_order_of_use(module, symbol));
                source.or(Some(plain(Basis::Number(count.bare()))))
            }
        }
    }

    /// A block that counts a list but picks from `sort(list)` has its instances in the sorted order.
    fn in_order_of_use(self, module: &Module<'a>, symbol: Symbol<'a>) -> Self {
        let Basis::Length(counted) = self.basis else {
            return self;
        };
        let code = module
            .definitions(symbol)
            .iter()
            .flat_map(|block| block.descendants());
        let indexes =
            code.filter(|node| node.kind() == Kind::Attribute && node.text() == "count.index");
        let lists: Vec<Node<'a>> = indexes
            .filter_map(picked_from)
            .map(|(list, _)| list.bare())
            .collect();
        let is_reordered = |list: &Node<'a>| {
            let call = module.follow_locals(*list);
            let inner = call.call("sort").or_else(|| call.call("reverse"));
            inner.is_some_and(|[inner]| is_same(module, inner, counted))
        };
        let is_picked_from = lists.iter().any(|list| is_same(module, *list, counted));
        // Keys and sets of strings are sorted already.
        let is_settled = is_picked_from
            || module.follow_locals(counted).call::<1>("keys").is_some()
            || is_string_set(module, counted)
                && lists
                    .iter()
                    .all(|list| module.follow_locals(*list).name() != "reverse");
        match lists.into_iter().find(is_reordered).filter(|_| !is_settled) {
            Some(list) => Self {
                basis: Basis::Length(list),
                follows: None,
                ..self
            },
            None => self,
        }
    }

    /// `None` unless a count is the length of a collection.
    pub fn of_length(module: &Module<'a>, count: Node<'a>) -> Option<Self> {
        let mut source = Self::read(module, count, 0)?;
        let Basis::Length(collection) = source.basis else {
            return None;
        };
        for switch in source
            .switches
            .iter_mut()
            .filter(|switch| switch.on_when && !switch.only_evaluates)
        {
            if let Expr::Binary {
                op: BinaryOp::And,
                left,
                right,
            } = switch.condition.expr()
            {
                let [left, right] = [left, right].map(|side| Switch::new(side, true));
                let other = [(left, right), (right, left)]
                    .into_iter()
                    .find(|(side, _)| side.asks_for_any(module, collection));
                *switch = other.map_or(*switch, |(_, other)| other);
            }
        }
        source
            .switches
            .retain(|switch| !switch.asks_for_any(module, collection));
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
        if let Expr::Binary {
            op: BinaryOp::Multiply,
            left,
            right,
        } = count.expr()
        {
            let toggle = |factor| {
                Switch::read(module, module.follow_locals(factor))
                    .filter(|(_, on)| on.index_literal() == Some(1))
            };
            return [(left, right), (right, left)]
                .into_iter()
                .find_map(|(factor, other)| switched(toggle(factor)?.0, other));
        }
        if let Some([length, _]) = count
            .call("try")
            .filter(|[_, other]| other.index_literal() == Some(0))
        {
            return switched(
                Switch {
                    only_evaluates: true,
                    ..Switch::new(length, true)
                },
                length,
            );
        }
        let [collection] = count.call("length")?;
        let own = |collection: Node<'a>, switches| Self {
            basis: Basis::Length(collection.bare()),
            switches,
            follows: None,
        };
        if let Some((switch, list)) = Switch::around_list(module, collection) {
            return Some(own(list, vec![switch]));
        }
        let all = module.follow_locals(collection);
        let block = Symbol::named_by(all.splat_source());
        match block
            .and_then(|block| module.resolve(block))
            .map(|block| (block, module.repetition(block)))
        {
            Some((block, Repetition::Count(theirs))) => {
                let followed = Self::read(module, theirs, depth + 1).map(|it| Self {
                    follows: Some((block, true)),
                    ..it.in_order_of_use(module, block)
                });
                // A local that lists an attribute of each instance is a collection in its own right.
                let is_listed = all != collection.bare() && all.modern_kind() == Kind::Splat;
                followed.or_else(|| is_listed.then(|| own(collection, Vec::new())))
            }
            Some((block, Repetition::Single))
                if !matches!(block.kind, SymbolKind::Variable | SymbolKind::Local) =>
            {
                None
            }
            _ => Some(own(collection, Vec::new())),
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
        self.switches
            .iter()
            .map(|switch| switch.condition)
            .chain([node])
    }
}

impl<'a> Switch<'a> {
    fn new(condition: Node<'a>, on_when: bool) -> Self {
        Self {
            condition: condition.bare(),
            on_when,
            only_evaluates: false,
        }
    }

    /// `c ? list : []` or `c ? [] : list`, with its list, if the block picks from that list itself.
    fn around_list(module: &Module<'a>, collection: Node<'a>) -> Option<(Self, Node<'a>)> {
        let Expr::Conditional { condition, yes, no } = collection.bare().expr() else {
            return None;
        };
        let (on_when, list, _) = [(true, yes, no), (false, no, yes)]
            .into_iter()
            .find(|it| is_empty_list(it.2))?;
        let indexes = collection
            .top_block()?
            .descendants()
            .filter(|node| node.text() == "count.index");
        let mut picked = indexes.filter_map(picked_from);
        picked
            .any(|(own, _)| is_same(module, own, list))
            .then(|| (Self::new(condition, on_when), list))
    }

    /// `c ? n : 0` or `c ? 0 : n`, with its `n`.
    pub fn read(module: &Module<'a>, count: Node<'a>) -> Option<(Self, Node<'a>)> {
        let Expr::Conditional { condition, yes, no } = count.expr() else {
            return None;
        };
        let is_zero = |branch| module.follow_locals(branch).index_literal() == Some(0);
        let (on_when, inner) = [(true, yes, no), (false, no, yes)]
            .into_iter()
            .find(|it| is_zero(it.2))
            .map(|it| (it.0, it.1))?;
        Some((Self::new(condition, on_when), inner))
    }

    /// The code that is true while the block is on.
    pub fn code(self) -> String {
        let code = super::code_of(self.condition);
        match (self.only_evaluates, self.on_when) {
            (true, _) => format!("can({code})"),
            (_, true) => code,
            (_, false) => layout::negate(&code),
        }
    }

    /// The value that is compared with `on_when`.
    pub fn value_in(self, cx: &Context<'a>, instance: Instance) -> Value {
        if self.only_evaluates {
            return cx.value_in(instance, SourceFile::expression(self.code()).root());
        }
        cx.value_in(instance, self.condition)
    }

    /// Whether it may be there to keep other code from failing.
    pub fn protects(self) -> bool {
        let is_test = |node: Node<'_>| {
            node.kind() == Kind::Call
                && matches!(node.name(), "can" | "try" | "contains" | "length")
        };
        self.only_evaluates
            || self
                .condition
                .descendants()
                .any(|node| node.kind() == Kind::Null || is_test(node))
    }

    /// Whether it only asks if the collection has elements, which its length says anyway.
    fn asks_for_any(self, module: &Module<'a>, collection: Node<'a>) -> bool {
        let Expr::Binary { op, left, right } = self.condition.expr() else {
            return false;
        };
        let is_length = module
            .follow_locals(left)
            .call("length")
            .is_some_and(|[own]| is_same(module, own, collection));
        let asks = matches!(
            (op, right.index_literal(), self.on_when),
            (BinaryOp::Greater | BinaryOp::NotEqual, Some(0), true)
                | (BinaryOp::GreaterOrEqual, Some(1), true)
                | (BinaryOp::Equal, Some(0), false)
        );
        is_length && asks
    }
}

pub fn is_empty_list(code: Node<'_>) -> bool {
    code.bare().kind() == Kind::Tuple && code.bare().child(0).is_none()
}

/// Whether code is a variable of the type `set(string)`, whose order is that of `sort`.
pub fn is_string_set<'a>(module: &Module<'a>, code: Node<'a>) -> bool {
    let variable =
        Symbol::named_by(module.follow_locals(code)).filter(|it| it.kind == SymbolKind::Variable);
    let element = variable.and_then(|it| module.argument(it, "type")?.call("set"));
    element.is_some_and(|[element]| element.text() == "string")
}

/// Whether two expressions are the same code once locals are followed, and no loop variable is in either.
pub fn is_same<'a>(module: &Module<'a>, a: Node<'a>, b: Node<'a>) -> bool {
    let is_closed = |node| {
        crate::model::free_variables(node).all(|name| crate::model::binder_of(name).is_none())
    };
    module.follow_locals(a).same_code(module.follow_locals(b)) && is_closed(a) && is_closed(b)
}
