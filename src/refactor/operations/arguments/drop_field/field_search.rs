//! Finds every declaration and expression that holds the map, and keeps what is learnt on the way.

use rustc_hash::FxHashSet;

use super::literals::Conversion;
use crate::analysis::flow::{Carrier, Place, Search, Start, Step, Uses};
use crate::analysis::{Context, Proven};
use crate::change::{Refusal, RefusalCode};
use crate::model::{Module, Symbol, SymbolKind};
use crate::syntax::Node;

pub struct FieldSearch<'s, 'a> {
    pub cx: &'s Context<'a>,
    pub field: &'s str,
    /// From the declaration that the finding is about to the map, if that lies inside it.
    pub path: &'s [Step],
    pub search: Search<'a>,
    /// The field's entries in literals and in types.
    pub removals: Vec<Node<'a>>,
    pub proofs: Vec<Proven<()>>,
    /// For each field that was compared with its key, whether that gave an answer.
    pub comparisons: Vec<bool>,
    /// The keys that their fields repeat. `None` stands for those that are computed.
    pub repeated_keys: FxHashSet<Option<String>>,
    pub doubts: Vec<Doubt<'a>>,
    pub refusals: Vec<Refusal>,
    /// Whether a declaration marks the map, and so all that is read from it, as sensitive or ephemeral.
    pub is_secret: bool,
    /// The declaration that the finding is about.
    symbol: Symbol<'a>,
    also_matches: &'s dyn Fn(Node<'a>) -> bool,
    held: FxHashSet<(&'a str, Symbol<'a>, Vec<Step>)>,
    is_outranked: bool,
}

/// What can be judged only once all the uses are known.
pub enum Doubt<'a> {
    /// This has to carry the map, and cannot be traced further. It is fine if the map turns out to flow here.
    Untraced(Node<'a>, Carrier<'a>),
    /// This part of an entry may keep the field.
    Kept(&'a Module<'a>, Node<'a>),
    /// Terraform converts entries to one type here.
    Unified(Node<'a>),
}

impl<'s, 'a> FieldSearch<'s, 'a> {
    pub fn new(
        cx: &'s Context<'a>,
        also_matches: &'s dyn Fn(Node<'a>) -> bool,
        symbol: Symbol<'a>,
        field: &'s str,
        path: &'s [Step],
    ) -> Self {
        let search = Search {
            traced_as: Some(Carrier::map_at(path)),
            ..Search::new(field, Vec::new())
        };
        Self {
            cx,
            field,
            path,
            search,
            removals: Vec::new(),
            proofs: Vec::new(),
            comparisons: Vec::new(),
            repeated_keys: FxHashSet::default(),
            doubts: Vec::new(),
            refusals: Vec::new(),
            is_secret: false,
            symbol,
            also_matches,
            held: FxHashSet::default(),
            is_outranked: false,
        }
    }

    /// Goes on past every obstacle, so that each holder of a map finds all the others. One map is one finding,
    /// so this is `None` if it belongs to another of them.
    pub fn run(&mut self) -> Option<Uses<'a>> {
        self.hold(self.cx.module, self.symbol, &Carrier::map_at(self.path));
        while !self.is_outranked {
            let known = self.size();
            let uses = self.search.run(self.cx);
            for holder in &uses.holders {
                self.is_secret |= holder.module.is_secret(holder.symbol);
            }
            for holder in &uses.holders {
                if self.search.is_traced(&holder.carrier) {
                    self.hold(holder.module, holder.symbol, &holder.carrier);
                }
            }
            for join in &uses.joins {
                if join.carrier.is_map() {
                    self.trace_map(join.module, join.node, Conversion::None);
                }
            }
            if self.size() == known && !self.is_outranked {
                return Some(uses);
            }
        }
        None
    }

    fn size(&self) -> usize {
        self.search.starts.len() + self.search.map_literals.len()
    }

    /// Whether the field only looks like the key: every entry is computed from values that cannot be seen.
    pub fn is_only_suspected(&self) -> bool {
        !self.comparisons.is_empty() && !self.comparisons.contains(&true)
    }

    /// Whether one entry happens to repeat its key, and several do not.
    pub fn is_coincidence(&self) -> bool {
        let differing = self
            .refusals
            .iter()
            .filter(|refusal| refusal.code == RefusalCode::NameDiffers);
        self.repeated_keys.len() == 1
            && !self.repeated_keys.contains(&None)
            && differing.count() > 1
    }

    /// Follows a place forwards from the next round on.
    pub fn follow(&mut self, module: &'a Module<'a>, place: Place<'a>, carrier: Carrier<'a>) {
        self.search.starts.push(Start {
            module,
            place,
            carrier,
        });
    }

    /// Records that a declaration holds the map, and traces all the values that it is given.
    pub fn hold(&mut self, module: &'a Module<'a>, symbol: Symbol<'a>, carrier: &Carrier<'a>) {
        let Some(declaration) = module.declaration(symbol) else {
            return;
        };
        if self.is_outranked
            || !self
                .held
                .insert((module.folder, symbol, carrier.path.clone()))
        {
            return;
        }
        // The finding belongs to the first declaration that the rule matches.
        if (module.folder, symbol) < (self.cx.module.folder, self.symbol)
            && (self.also_matches)(declaration)
        {
            self.is_outranked = true;
            return;
        }
        self.is_secret |= module.is_secret(symbol);
        self.follow(module, Place::Declaration(symbol), carrier.clone());
        if symbol.kind == SymbolKind::Variable {
            return self.trace_variable(module, symbol, carrier);
        }
        for value in module.own_values(symbol) {
            self.trace(module, value, carrier, Conversion::None);
        }
    }

    pub fn refuse_opaque(&mut self, code: Node<'a>) {
        let reason = format!(
            "some entries are not written out, so their `{}` cannot be checked or dropped",
            self.field
        );
        let remedy = "write those entries out, or make this change by hand";
        self.refusals.push(
            Refusal::new(RefusalCode::NoValues, reason, remedy).at(code, "they come from here"),
        );
    }

    /// Refuses because of what `node` does with whole entries.
    pub fn refuse_escape(&mut self, node: Node<'a>, how: &str) {
        let reason = format!(
            "the whole object {how}, so dropping `{}` could change a value",
            self.field
        );
        let remedy = "use only the fields that are needed there, and run again";
        self.refusals.push(
            Refusal::new(RefusalCode::ValueEscapes, reason, remedy).at(node, "used whole here"),
        );
    }
}
