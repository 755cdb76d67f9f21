//! Reads what a block repeats over, through locals, switches and the counts of other blocks.

use super::{OnWhen, Switch, picked_from, toggle};
use crate::analysis::budget::search_budget;
use crate::analysis::is_same_value;
use crate::eval::{Budget, Type};
use crate::model::{Module, Repetition, Symbol, SymbolKind, builtin_uses};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

/// Where the instances of a block come from.
#[derive(Clone)]
pub struct Source<'a> {
    pub basis: Basis<'a>,
    /// All must be on for there to be any instance, outermost first.
    pub switches: Vec<Switch<'a>>,
    /// The same with their tests for whether the collection has elements.
    pub written_switches: Vec<Switch<'a>>,
    pub leader: Option<Leader<'a>>,
}

#[derive(Clone, Copy)]
pub enum Basis<'a> {
    /// `count = length(collection)`.
    Length(Node<'a>),
    /// Any other count.
    Number(Node<'a>),
    ForEach(Node<'a>),
}

/// The counted block whose length another block takes as its count.
#[derive(Clone, Copy)]
pub struct Leader<'a> {
    pub block: Symbol<'a>,
    /// False if the other block adds a switch of its own.
    pub has_same_instances: bool,
}

impl<'a> Source<'a> {
    /// `None` for a block with neither `count` nor `for_each`.
    pub fn of(module: &Module<'a>, block: Symbol<'a>) -> Option<Self> {
        match module.repetition(block) {
            Repetition::Single => None,
            Repetition::ForEach(collection) => {
                Some(Self::plain(Basis::ForEach(collection.unwrapped())))
            }
            Repetition::Count(count) => match Self::of_length(module, count) {
                Some(source) => Some(source.in_order_of_use(module, block)),
                None => Some(Self::plain(Basis::Number(count.unwrapped()))),
            },
        }
    }

    /// `None` unless a count is the length of a collection.
    pub fn of_length(module: &Module<'a>, count: Node<'a>) -> Option<Self> {
        let mut source = Reader {
            module,
            budget: search_budget(),
        }
        .read(count)?;
        let collection = source.basis.code();
        let mut switches: Vec<Switch<'a>> = Vec::new();
        source.written_switches.clone_from(&source.switches);
        for switch in source.switches.into_iter().rev() {
            // The test may be what keeps an inner switch from failing.
            if switches.iter().any(|inner| inner.may_fail()) {
                switches.push(switch);
            } else {
                switches.extend(switch.without_test_of(module, collection));
            }
        }
        switches.reverse();
        source.switches = switches;
        Some(source)
    }

    /// The code that the instances depend on.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.switches
            .iter()
            .map(|switch| switch.condition)
            .chain([self.basis.code()])
    }

    fn plain(basis: Basis<'a>) -> Self {
        Self {
            basis,
            switches: Vec::new(),
            written_switches: Vec::new(),
            leader: None,
        }
    }

    fn under(mut self, switch: Switch<'a>) -> Self {
        self.switches.insert(0, switch);
        if let Some(leader) = &mut self.leader {
            leader.has_same_instances = false;
        }
        self
    }

    /// A block that counts a list but picks from `sort(list)` has its instances in the sorted order.
    fn in_order_of_use(self, module: &Module<'a>, block: Symbol<'a>) -> Self {
        let counted = self.basis.code();
        let lists = lists_picked_from(module.definitions(block));
        if lists
            .iter()
            .any(|list| is_same_value(module, *list, counted))
        {
            return self;
        }
        // Keys and sets of strings are sorted already.
        let is_reversed = lists
            .iter()
            .any(|list| module.follow_locals(*list).name() == "reverse");
        if module.follow_locals(counted).call::<1>("keys").is_some()
            || is_string_set(module, counted) && !is_reversed
        {
            return self;
        }
        for list in lists {
            let call = module.follow_locals(list);
            if let Some([inner]) = call.call("sort").or(call.call("reverse"))
                && is_same_value(module, inner, counted)
            {
                return Self {
                    basis: Basis::Length(list),
                    leader: None,
                    ..self
                };
            }
        }
        self
    }
}

impl<'a> Basis<'a> {
    pub fn code(self) -> Node<'a> {
        match self {
            Self::Length(code) | Self::Number(code) | Self::ForEach(code) => code,
        }
    }
}

struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    budget: Budget,
}

impl<'a> Reader<'_, 'a> {
    fn read(&self, count: Node<'a>) -> Option<Source<'a>> {
        let count = self.module.follow_locals(count);
        self.budget.descend(|| self.read_count(count)).ok()?
    }

    fn read_count(&self, count: Node<'a>) -> Option<Source<'a>> {
        if let Some((switch, inner)) = Switch::around_count(self.module, count) {
            return Some(self.read(inner)?.under(switch));
        }
        if let Expr::Binary {
            op: BinaryOp::Multiply,
            left,
            right,
        } = count.expr()
        {
            for (factor, other) in [(left, right), (right, left)] {
                if factor.unwrapped().index_literal() == Some(1)
                    && factor.unwrapped().kind() == Kind::Number
                {
                    return self.read(other);
                }
                if let Some(switch) = toggle(self.module, factor)
                    && let Some(source) = self.read(other)
                {
                    return Some(source.under(switch));
                }
            }
            return None;
        }
        if let Some([length, fallback]) = count.call("try")
            && fallback.index_literal() == Some(0)
        {
            return Some(
                self.read(length)?
                    .under(Switch::new(length, OnWhen::Evaluates)),
            );
        }
        let [collection] = count.call("length")?;
        self.read_collection(collection.unwrapped())
    }

    fn read_collection(&self, collection: Node<'a>) -> Option<Source<'a>> {
        let module = self.module;
        // The switch is taken off a list only if the block picks from that list itself.
        if let Some((switch, list)) = Switch::around_list(collection)
            && let Some(block) = collection.top_block()
            && lists_picked_from(&[block])
                .into_iter()
                .any(|own| is_same_value(module, own, list))
        {
            return Some(Source::plain(Basis::Length(list.unwrapped())).under(switch));
        }
        let own = Source::plain(Basis::Length(collection));
        let all = module.follow_locals(collection);
        let Some(block) =
            Symbol::named_by(all.splat_source()).and_then(|block| module.resolve(block))
        else {
            return Some(own);
        };
        match module.repetition(block) {
            Repetition::Count(theirs) => match self.read(theirs) {
                Some(source) => Some(Source {
                    leader: Some(Leader {
                        block,
                        has_same_instances: true,
                    }),
                    ..source.in_order_of_use(module, block)
                }),
                // A local that lists an attribute of each instance is a collection in its own right.
                None if all != collection && all.modern_kind() == Kind::Splat => Some(own),
                None => None,
            },
            Repetition::Single
                if !matches!(block.kind, SymbolKind::Variable | SymbolKind::Local) =>
            {
                None
            }
            Repetition::Single | Repetition::ForEach(_) => Some(own),
        }
    }
}

/// The lists that some blocks index with `count.index`.
pub fn lists_picked_from<'a>(blocks: &[Node<'a>]) -> Vec<Node<'a>> {
    let mut lists = Vec::new();
    for index in builtin_uses(blocks, "count")
        .into_iter()
        .filter_map(Node::next_step)
    {
        if let Some((list, _)) = picked_from(index) {
            lists.push(list.unwrapped());
        }
    }
    lists
}

/// Whether code is a variable of the type `set(string)`, whose order is that of `sort`.
pub fn is_string_set<'a>(module: &Module<'a>, code: Node<'a>) -> bool {
    match Symbol::named_by(module.follow_locals(code)) {
        Some(symbol) if symbol.kind == SymbolKind::Variable => {
            module.declared_type(symbol) == Type::set(Type::String)
        }
        _ => false,
    }
}
