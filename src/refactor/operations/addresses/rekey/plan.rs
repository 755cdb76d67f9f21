//! One block's new keys, and the code that goes from old positions to them.

use std::collections::BTreeSet;

use super::refusals;
use crate::analysis::keys::{Domain, Keys, Order, Placement};
use crate::analysis::repetition::Source;
use crate::analysis::{Context, Proven, repetition};
use crate::change::layout::code_of;
use crate::change::{Refusal, RefusalCode, layout, names};
use crate::eval;
use crate::eval::Type;
use crate::model::{Module, Symbol, TestRun, free_variables};
use crate::refactor::conditions;
use crate::syntax::{Kind, Node, Precedence, SourceFile, quote};

pub struct Plan<'a> {
    pub symbol: Symbol<'a>,
    pub source: Source<'a>,
    pub domain: Domain<'a>,
    /// Code over `_item`, and over `_index` or `_key` for the old position.
    pub key: String,
    pub guarding: Guarding,
    pub keys: Keys<'a>,
}

/// How a `for` leaves everything out while the block's switch is off.
#[derive(Clone)]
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

    /// The moves to the new keys, with all that the keys rest on.
    pub fn placement(&self, cx: &Context<'a>) -> Result<Proven<Placement<'a>>, Refusal> {
        self.keys
            .placement(cx)
            .map_err(|problem| refusals::of_problem(*problem, self.symbol, self.domain, &self.key))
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
        let picks_element = !self.is_own_position() && self.key_uses(&["_item"]);
        let spells_index = !self.domain.is_for_each()
            && !self.has_one_key()
            && SourceFile::expression(&self.key)
                .root()
                .descendants()
                .all(is_spelled_out);
        picks_element || spells_index
    }

    /// Whether each element is its own old index or key.
    pub fn is_own_position(&self) -> bool {
        matches!(self.domain.order, Order::Range | Order::EachSet)
    }

    /// The element at an old index or key.
    pub fn item_at(&self, old: &str) -> String {
        if self.is_own_position() {
            return old.to_owned();
        }
        format!(
            "{}[{old}]",
            layout::fit(&elements_code(self.domain), Precedence::Term)
        )
    }

    /// Refuses a place where a copy of the collection's code would mean something else.
    pub fn check_copy_to(&self, at: Node<'a>) -> Result<(), Refusal> {
        for variable in self.source.nodes().flat_map(free_variables) {
            names::check_name(variable.name(), at)?;
        }
        // In OpenTofu, an assertion sees the null that a run gives, and not the default that takes its place.
        let read: Vec<Symbol<'a>> = self
            .source
            .nodes()
            .flat_map(free_variables)
            .filter_map(Symbol::starting_at)
            .map(|(symbol, _)| symbol)
            .collect();
        let run = TestRun::around(at);
        let mut given = run.into_iter().flat_map(TestRun::given_variables);
        if let Some(null) = given.find(|own| {
            own.value().kind() == Kind::Null && read.iter().any(|symbol| symbol.name == own.name())
        }) {
            let reason = "a test would read the collection, to which it gives null";
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "leave that variable out of the run",
            )
            .at(null, "set here"));
        }
        if run.is_some_and(|run| run.expected_failures().contains(&self.symbol)) {
            let reason =
                "a test expects an instance to fail, and its assertion would then miss that key";
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "move that assertion to another run",
            )
            .at(at, "read here"));
        }
        let mut code = self.source.nodes().flat_map(Node::descendants);
        if let Some(call) =
            code.find(|code| code.kind() == Kind::Call && eval::differs_on_each_call(code.name()))
        {
            let reason = format!(
                "the collection would be copied, and each {}() gives another value",
                call.name()
            );
            let remedy = "put the collection in a local, and run again";
            return Err(
                Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(call, "called here")
            );
        }
        names::check_code(&self.key, at)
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
        match eval::constant(SourceFile::expression(&key).root())
            .ok()
            .and_then(|value| value.to_text())
        {
            Some(text) => quote(&text),
            None => key,
        }
    }

    /// The variables of a new `for`, other than those that are `taken`.
    pub fn names(&self, mut taken: BTreeSet<String>) -> Names {
        taken.extend(names::used_in(SourceFile::expression(&self.key).root()));
        let item = match self.domain.order {
            Order::Range => names::first_free(&["index", "i"], &taken),
            Order::Keys => names::first_free(&["key", "k"], &taken),
            _ => names::first_free(&[&element_name(self.domain.node), "item"], &taken),
        };
        if self.is_own_position() {
            return Names {
                position: item.clone(),
                item,
            };
        }
        taken.insert(item.clone());
        let wishes = if self.domain.is_for_each() {
            ["key", "k"]
        } else {
            ["index", "i"]
        };
        Names {
            item,
            position: names::first_free(&wishes, &taken),
        }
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
            elements_code(self.domain)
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

/// What a `for` goes through to meet the elements in their old order.
pub fn elements_code(domain: Domain<'_>) -> String {
    match domain.listing_function() {
        Some(function) => format!("{function}({})", code_of(domain.node)),
        None => code_of(domain.node),
    }
}

/// What to call one element, going by the names in the collection's code.
fn element_name(collection: Node<'_>) -> String {
    let attributes = collection
        .descendants()
        .filter(|node| node.kind() == Kind::Name)
        .filter_map(Node::parent)
        .filter(|step| step.target().is_some());
    let mut names = std::iter::once(collection)
        .chain(attributes)
        .filter_map(Node::step_name);
    names
        .find_map(|name| layout::singular(&name))
        .unwrap_or_else(|| "item".to_owned())
}

/// Whether a part of a key puts its value into a string as it is.
fn is_spelled_out(part: Node<'_>) -> bool {
    match part.kind() {
        Kind::Call | Kind::Name => part.name() == "tostring",
        kind => matches!(
            kind,
            Kind::Template | Kind::Text | Kind::Interpolation | Kind::Variable
        ),
    }
}

/// Whether a list that some code computes holds only strings, in every deployment.
pub fn holds_only_strings(cx: &Context<'_>, list: &str) -> Option<Proven<()>> {
    let list = SourceFile::expression(list);
    cx.holds(cx.module, |values| {
        Some(
            values
                .of(list.root())
                .items()?
                .iter()
                .all(|item| item.ty() == Type::String),
        )
    })
    .proof()
}
