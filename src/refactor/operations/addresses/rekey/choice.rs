//! Chooses a key for a block, and the form of the loop that makes it.

use super::plan::{Guarding, Plan};
use super::refusals;
use crate::analysis::keys::{Domain, KeySearch, Keys, Meaning, Order, index_uses};
use crate::analysis::repetition::Source;
use crate::analysis::{Context, origins};
use crate::change::{Refusal, RefusalCode, layout, or_list};
use crate::eval::Family;
use crate::model::{Symbol, SymbolKind};
use crate::refactor::conditions;
use crate::syntax::{Kind, Node};

const KEY_FIELDS: [&str; 3] = ["name", "key", "id"];

/// Plans with the first usable one of `keys`. With none given, the elements' own key is looked for.
pub fn plan<'a>(
    cx: &Context<'a>,
    symbol: Symbol<'a>,
    keys: &[String],
) -> Result<Plan<'a>, Refusal> {
    let Some(mut source) = Source::of(cx.module, symbol) else {
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            format!("{symbol} has neither count nor for_each"),
            "to give several blocks keys, use tfrefit merge",
        ));
    };
    if cx.module.is_contested(symbol, "count") || cx.module.is_contested(symbol, "for_each") {
        let reason = format!("the .tf and .tofu files repeat {symbol} differently");
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "name the engine with --engine",
        ));
    }
    // An empty collection may be all that keeps the rest of the condition from being asked.
    if source
        .switches
        .iter()
        .any(|switch| cx.may_be_undecided(switch.condition))
    {
        source.switches = source.written_switches.clone();
    }
    let search = match KeySearch::new(cx, symbol, &source, keys.is_empty()) {
        Ok(search) => search,
        Err(problem) => {
            let counted = Domain {
                order: Order::List,
                node: source.basis.code(),
            };
            return Err(refusals::of_problem(*problem, symbol, counted, "_item"));
        }
    };
    let choice = Choice {
        cx,
        symbol,
        source,
        search,
    };

    let candidates = if keys.is_empty() {
        choice.own_keys()
    } else {
        keys.to_vec()
    };
    let mut best: Option<Refusal> = None;
    for key in candidates {
        match choice.try_key(&key) {
            Ok(keys) => return choice.finish(key, keys),
            // Another key must not get past a state that contradicts the source.
            Err(refusal) if refusal.code == RefusalCode::StateDisagrees => return Err(refusal),
            Err(refusal) => {
                if best
                    .as_ref()
                    .is_none_or(|best| best.code == RefusalCode::NoKeyField)
                {
                    best = Some(refusal);
                }
            }
        }
    }
    Err(choice.advise(best))
}

struct Choice<'c, 'a> {
    cx: &'c Context<'a>,
    symbol: Symbol<'a>,
    source: Source<'a>,
    search: KeySearch<'c, 'a>,
}

impl<'a> Choice<'_, 'a> {
    fn try_key(&self, key: &str) -> Result<Keys<'a>, Refusal> {
        if let Some(call) = self.uses_of(key).into_iter().find_map(marking_call) {
            let reason = "the key would be a value that this block marks as sensitive";
            return Err(Refusal::new(RefusalCode::SensitiveKey, reason, "").at(call, "marked here"));
        }
        if let Some(input) = self.secret_input(key) {
            let reason = format!(
                "the key would be the value of {input}, which its module marks as sensitive"
            );
            return Err(Refusal::new(RefusalCode::SensitiveKey, reason, ""));
        }

        self.search
            .keys(key)
            .map_err(|problem| refusals::of_problem(*problem, self.symbol, self.search.domain, key))
    }

    /// The sensitive variable of a called module that is given a key as it is.
    fn secret_input(&self, key: &str) -> Option<Symbol<'a>> {
        let callee = self.cx.project.callee(self.cx.module, self.symbol)?;
        let mut variables = self
            .uses_of(key)
            .into_iter()
            .filter_map(|code| callee.variable(code.top_item_name()));
        variables.find(|variable| callee.is_secret(*variable))
    }

    /// Where the block reads the element, or the field of it, that would be the key.
    fn uses_of(&self, key: &str) -> Vec<Node<'a>> {
        let mut uses = Vec::new();
        for found in index_uses(self.cx.module, self.symbol, self.search.domain) {
            let field = found.whole.next_step().and_then(Node::step_name);
            let passed = field.map_or("_item".to_owned(), |field| field_key(&field));
            if found.meaning == Meaning::Item && passed == key {
                uses.push(found.whole);
            }
        }
        uses
    }

    /// The keys that the elements have by nature, the best first.
    fn own_keys(&self) -> Vec<String> {
        let fields = self.search.fields();
        let are_primitive = self
            .search
            .element_types()
            .iter()
            .all(|ty| ty.family().is_some_and(Family::is_primitive));
        if fields.is_empty() && are_primitive
            || matches!(self.search.domain.order, Order::Keys | Order::Range)
        {
            return vec!["_item".to_owned()];
        }
        let mut candidates: Vec<&str> = KEY_FIELDS
            .into_iter()
            .filter(|field| fields.contains(*field))
            .collect();
        let named: Vec<&String> = fields
            .iter()
            .filter(|field| field.ends_with("_name"))
            .collect();
        if let [only] = named[..] {
            candidates.push(only);
        }
        candidates.into_iter().map(field_key).collect()
    }

    fn finish(self, key: String, keys: Keys<'a>) -> Result<Plan<'a>, Refusal> {
        let holds_strings = self.holds_strings(&keys);
        let needs_conversion = key == "_index" || key == "_item" && !holds_strings;
        let key = if needs_conversion {
            format!("tostring({key})")
        } else {
            key
        };
        let guarding = self.guarding(holds_strings)?;
        Ok(Plan {
            symbol: self.symbol,
            source: self.source,
            domain: self.search.domain,
            key,
            guarding,
            keys,
        })
    }

    fn holds_strings(&self, keys: &Keys<'a>) -> bool {
        match self.search.domain.order {
            Order::Keys => true,
            Order::Range => false,
            // A state shows the keys but not the elements' type, and "80" may have been a number.
            _ if self.search.element_types().is_empty() => keys
                .pairs()
                .all(|(_, key)| key.parse::<f64>().is_err() && key.parse::<bool>().is_err()),
            _ => self.search.holds_strings(),
        }
    }

    /// A filter evaluates the collection even when the switch is off, and a conditional may convert its elements.
    fn guarding(&self, holds_strings: bool) -> Result<Guarding, Refusal> {
        let Some(condition) = conditions::of_all(&self.source.switches) else {
            return Ok(Guarding::None);
        };
        if self.is_always_there() {
            return Ok(Guarding::Filter(condition));
        }
        if holds_strings || self.search.is_uniform() {
            return Ok(Guarding::Conditional(condition));
        }
        let reason = "the collection may be missing while the count is off, and a conditional around it could convert its elements";
        Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "give it a type such as list(object({...}))",
        )
        .at(self.search.domain.node, "elements of differing types"))
    }

    /// Whether the collection can be gone through while the block is off.
    fn is_always_there(&self) -> bool {
        let module = self.cx.module;
        if self.search.is_constant() {
            return true;
        }
        let Some(symbol) = Symbol::named_by(self.search.domain.node) else {
            return false;
        };
        matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Local)
            && module.argument(symbol, "default").map(Node::kind) != Some(Kind::Null)
            && !self
                .source
                .switches
                .iter()
                .any(|switch| switch.tests_presence(module))
            && !origins::may_pick_null(self.cx, self.search.domain.node)
            && self.search.is_there_when_off()
    }

    /// Adds the next step to the refusal of the best key, or makes one if there was no key to try.
    fn advise(&self, refusal: Option<Refusal>) -> Refusal {
        let mut refusal = match refusal.or_else(|| self.try_key("_index").err()) {
            Some(refusal) => refusal,
            None => Refusal::new(
                RefusalCode::NoKeyField,
                "the elements have no `name`, `key`, `id` or sole `*_name` field",
                "",
            ),
        };
        let is_about_the_key = refusal.remedy.is_empty() || refusal.code == RefusalCode::UnknownKey;
        if !is_about_the_key && refusal.code != RefusalCode::SensitiveKey {
            return refusal;
        }
        let mut usable = self.search.fields();
        usable.retain(|field| self.try_key(&field_key(field)).is_ok());
        let command = match self.cx.module.folder {
            "" => format!("tfrefit rekey {} --key", self.symbol),
            folder => format!("tfrefit rekey --chdir {folder} {} --key", self.symbol),
        };
        if let Some(first) = usable.first() {
            let fields = or_list(usable.iter().map(|field| format!("`{field}`")));
            refusal.remedy = format!(
                "choose {fields} as the key: {command} 'item{}'",
                layout::step(first)
            );
        } else if is_about_the_key {
            refusal.remedy =
                format!("choose a key that is unique and known while planning: {command} EXPR");
        }
        refusal
    }
}

fn field_key(field: &str) -> String {
    format!("_item{}", layout::step(field))
}

/// The `sensitive` call that is given some code as it is.
fn marking_call(code: Node<'_>) -> Option<Node<'_>> {
    let call = code.next_step().unwrap_or(code).consumer()?;
    call.call::<1>("sensitive").map(|_| call)
}
