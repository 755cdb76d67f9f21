//! One block's new keys, and the code that goes from old positions to them.

use super::domain::{Domain, Order};
use super::witness::Witness;
use crate::analysis::repetition;
use crate::analysis::repetition::Source;
use crate::change::layout;
use crate::change::layout::code_of;
use crate::eval;
use crate::model::{InstanceKey, Module, Symbol, free_variables};
use crate::refactor::conditions;
use crate::syntax::{Kind, Node, Precedence, SourceFile, quote};

pub struct Plan<'a> {
    pub symbol: Symbol<'a>,
    pub source: Source<'a>,
    pub domain: Domain<'a>,
    /// Code over `_item`, and over `_index` or `_key` for the old position.
    pub key: String,
    pub guarding: Guarding,
    pub witnesses: Vec<Witness>,
}

/// How a `for` leaves everything out while the block's switch is off.
pub enum Guarding {
    None,
    /// `for x in X : ... if c`
    Filter(String),
    /// `for x in (c ? X : []) : ...`
    Conditional(String),
}

/// The variables of one new `for`.
pub struct Names {
    pub item: String,
    pub position: String,
}

impl<'a> Plan<'a> {
    /// Whether equal old positions get equal keys in both blocks.
    pub fn is_keyed_like(&self, module: &Module<'a>, other: &Self) -> bool {
        self.key == other.key && self.domain.is_same(module, other.domain)
    }

    /// Whether each element is a string that is its own key.
    pub fn is_own_key(&self) -> bool {
        self.key == "_item"
    }

    /// Whether `for_each` will list the instances in their old order.
    pub fn keeps_order(&self) -> bool {
        self.is_own_key() && matches!(self.domain.order, Order::Set | Order::Keys)
            || self.has_one_key()
    }

    /// Whether the key is the same for any element, so that there is at most one instance.
    fn has_one_key(&self) -> bool {
        !self.key_uses(&["_item", "_index", "_key"])
    }

    /// The condition of a `count = c ? 1 : 0` whose instance gets a fixed name.
    pub fn toggle(&self, module: &Module<'a>) -> Option<String> {
        if self.domain.order != Order::Range
            || SourceFile::expression(&self.key).root().string().is_none()
        {
            return None;
        }
        repetition::toggle(module, self.domain.node).map(conditions::of_switch)
    }

    /// Whether an old position that has no instance is sure to get a key that has none either.
    pub fn keeps_gaps(&self) -> bool {
        let key = SourceFile::expression(&self.key);
        let is_spelled_out = |it: Node<'_>| match it.kind() {
            Kind::Call | Kind::Name => it.name() == "tostring",
            kind => matches!(
                kind,
                Kind::Template | Kind::Text | Kind::Interpolation | Kind::Variable
            ),
        };
        let picks_element = !matches!(self.domain.order, Order::Range | Order::EachSet)
            && self.key_uses(&["_item"]);
        picks_element
            || !self.domain.is_for_each()
                && !self.has_one_key()
                && key.root().descendants().all(is_spelled_out)
    }

    pub fn key_uses(&self, holes: &[&str]) -> bool {
        free_variables(SourceFile::expression(&self.key).root())
            .any(|name| holes.contains(&name.name()))
    }

    /// The key of an element at a position.
    pub fn key_of(&self, item: &str, position: &str) -> String {
        let key = layout::substitute(
            &self.key,
            &[("_item", item), ("_index", position), ("_key", position)],
        );
        let constant = eval::constant(SourceFile::expression(&key).root())
            .ok()
            .and_then(|value| value.to_text());
        constant.map_or(key, |text| quote(&text))
    }

    /// The key that an old one has in every deployment that has it.
    pub fn literal_key(&self, old: &InstanceKey) -> Option<InstanceKey> {
        let mut keys = self
            .witnesses
            .iter()
            .filter_map(|witness| witness.keys.as_ref().ok()?.get(old));
        let first = keys.next()?;
        keys.all(|other| other == first)
            .then(|| InstanceKey::Key(first.clone()))
    }

    /// The free names of all the code that is copied to other places.
    pub fn copied_names(&self) -> Vec<String> {
        let key = SourceFile::expression(&self.key);
        let own = self
            .source
            .nodes()
            .flat_map(free_variables)
            .map(|name| name.name().to_owned());
        own.chain(free_variables(key.root()).map(|name| name.name().to_owned()))
            .collect()
    }

    pub fn names(&self, is_taken: impl Fn(&str) -> bool) -> Names {
        let key = SourceFile::expression(&self.key);
        let is_in_key = |name: &str| {
            key.root().descendants().any(|node| {
                node.parent().is_some_and(|it| it.as_loop().is_some()) && node.name() == name
            })
        };
        let is_taken = |name: &str| is_taken(name) || is_in_key(name);
        let item = self.domain.item_name(is_taken);
        let wishes = if self.domain.is_for_each() {
            ["key", "k"]
        } else {
            ["index", "i"]
        };
        let position = match self.domain.order {
            Order::Range | Order::EachSet => item.clone(),
            _ => layout::fresh_name(wishes, |name| is_taken(name) || name == item),
        };
        Names { item, position }
    }

    /// The inside of a `for` over the elements, which yields `result`. `needs_position` is true if that names the position.
    pub fn for_loop(&self, names: &Names, needs_position: bool, result: &str) -> String {
        let Names { item, position } = names;
        let has_position =
            position != item && (needs_position || self.key_uses(&["_index", "_key"]));
        let variables = if has_position {
            format!("{position}, {item}")
        } else {
            item.clone()
        };
        // A set is gone through in order as it is, but only a list has indexes.
        let all = if self.domain.order == Order::Set && !has_position {
            code_of(self.domain.node)
        } else {
            self.domain.code()
        };
        match &self.guarding {
            Guarding::None => format!(
                "for {variables} in {} : {result}",
                layout::fit(&all, Precedence::Or)
            ),
            Guarding::Filter(condition) => format!(
                "for {variables} in {} : {result} if {}",
                layout::fit(&all, Precedence::Or),
                layout::fit(condition, Precedence::Or)
            ),
            Guarding::Conditional(_) => {
                format!("for {variables} in ({}) : {result}", self.switched(&all))
            }
        }
    }

    /// A list, or an empty one while the block's switch is off.
    pub fn switched(&self, list: &str) -> String {
        match &self.guarding {
            Guarding::None => list.to_owned(),
            Guarding::Filter(condition) | Guarding::Conditional(condition) => {
                format!(
                    "{} ? {} : []",
                    layout::fit(condition, Precedence::Or),
                    layout::fit(list, Precedence::Or)
                )
            }
        }
    }
}
