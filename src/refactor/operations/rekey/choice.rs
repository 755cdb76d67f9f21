//! Chooses a key for a block, and gathers the evidence for it.

use std::collections::BTreeSet;

use super::body::{self, Meaning};
use super::domain::{Domain, Order};
use super::plan::{Guarding, Plan};
use super::states;
use super::witness::{self, Sighting, Witness};
use crate::analysis::Context;
use crate::analysis::repetition::{OnWhen, Source};
use crate::change::{Refusal, RefusalCode, layout, or_list};
use crate::eval::{Family, Type, Value};
use crate::model::{Symbol, SymbolKind, path};
use crate::refactor::conditions;
use crate::syntax::{Kind, Node, SourceFile};

const KEY_FIELDS: [&str; 3] = ["name", "key", "id"];

struct Survey<'s, 'a> {
    cx: &'s Context<'a>,
    symbol: Symbol<'a>,
    source: Source<'a>,
    domain: Domain<'a>,
    sightings: Vec<Sighting>,
    /// The collection as it is for any inputs, where it is known that far.
    generic: Sighting,
}

/// Plans with the first usable one of `keys`. With none given, the elements' own key is looked for.
pub fn plan<'a>(
    cx: &Context<'a>,
    symbol: Symbol<'a>,
    keys: &[String],
) -> Result<Plan<'a>, Refusal> {
    let single = || {
        Refusal::new(
            RefusalCode::NotEquivalent,
            format!("{symbol} has neither count nor for_each"),
            "to give several blocks keys, use tfrefit merge",
        )
    };
    let source = Source::of(cx.module, symbol).ok_or_else(single)?;
    if ["count", "for_each"]
        .iter()
        .any(|name| cx.module.is_contested(symbol, name))
    {
        let reason = format!("the .tf and .tofu files repeat {symbol} differently");
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "name the engine with --engine",
        ));
    }
    let domain = Domain::of(source.basis, keys.is_empty(), |node| family(cx, node));
    let sightings = witness::sightings(cx, &source, domain)?;
    check_one_family(cx, domain, &sightings)?;
    let collection = cx.generic_value(SourceFile::expression(domain.code()).root());
    let generic = Sighting {
        instance: cx.evaluator.generic(cx.module),
        collection,
        dormant: None,
    };
    let survey = Survey {
        cx,
        symbol,
        source,
        domain,
        sightings,
        generic,
    };
    let candidates = if keys.is_empty() {
        survey.own_keys()
    } else {
        keys.to_vec()
    };
    let mut first_refusal: Option<Refusal> = None;
    for key in candidates {
        match survey.witnesses(&key) {
            Ok(witnesses) => return survey.finish(key, witnesses),
            // Another key must not talk its way past a state, or past values that nobody has seen.
            Err(refusal) if matches!(refusal.code, RefusalCode::StateDisagrees) => {
                return Err(refusal);
            }
            Err(refusal)
                if first_refusal
                    .as_ref()
                    .is_none_or(|first| first.code == RefusalCode::NoKeyField) =>
            {
                first_refusal = Some(refusal)
            }
            Err(_) => {}
        }
    }
    Err(survey.advise(first_refusal))
}

/// A list and a set need different code, and a variable without a type may be given both.
fn check_one_family<'a>(
    cx: &Context<'a>,
    domain: Domain<'a>,
    sightings: &[Sighting],
) -> Result<(), Refusal> {
    let is_set = |it: &Sighting| {
        cx.value_in(it.instance, domain.node)
            .family()
            .map(|family| family == Family::Set)
    };
    let kinds: BTreeSet<bool> = sightings.iter().filter_map(is_set).collect();
    if kinds.len() < 2 {
        return Ok(());
    }
    let reason = "the collection is a set for some callers or deployments, and not for others";
    Err(Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "give its variable a type",
    )
    .at(domain.node, "counted here"))
}

/// What sort of collection some code is: for any inputs, or else wherever it is known.
pub fn family<'a>(cx: &Context<'a>, node: Node<'a>) -> Option<Family> {
    cx.generic_value(node).family().or_else(|| {
        let instances = cx.evaluator.instances(cx.module).ok()?;
        instances
            .iter()
            .find_map(|&instance| cx.value_in(instance, node).family())
    })
}

impl<'a> Survey<'_, 'a> {
    fn collections(&self) -> impl Iterator<Item = &Value> {
        self.sightings
            .iter()
            .chain([&self.generic])
            .map(|sighting| &sighting.collection)
    }

    /// The types of the elements, as far as anything tells them.
    fn element_types(&self) -> Vec<Type> {
        let types = self.collections().flat_map(|collection| {
            match (collection.ty().element(), collection.items()) {
                (Some(element), _) => vec![element.clone()],
                (None, items) => items.unwrap_or_default().iter().map(Value::ty).collect(),
            }
        });
        types.filter(|ty| *ty != Type::Any).collect()
    }

    /// The fields that the elements have, or else those that the block reads from them.
    fn fields(&self) -> BTreeSet<String> {
        let items = self
            .collections()
            .flat_map(|collection| collection.items().unwrap_or_default());
        let mut fields: BTreeSet<String> = items
            .filter_map(Value::entries)
            .flat_map(|entries| entries.keys().cloned())
            .collect();
        for ty in self.element_types() {
            if let Type::Object(declared) = ty {
                fields.extend(declared.keys().cloned());
            }
        }
        if fields.is_empty() {
            let items = body::index_uses(self.cx, self.symbol, self.domain)
                .into_iter()
                .filter(|it| it.meaning == Meaning::Item);
            fields.extend(
                items
                    .filter_map(|it| body::field_read(it.whole))
                    .map(|(field, _)| field),
            );
        }
        fields
    }

    fn own_keys(&self) -> Vec<String> {
        let fields = self.fields();
        let is_plain = self
            .element_types()
            .iter()
            .all(|ty| ty.family().is_some_and(Family::is_primitive));
        if fields.is_empty() && is_plain || matches!(self.domain.order, Order::Keys | Order::Range)
        {
            return vec!["_item".to_owned()];
        }
        let named: Vec<&str> = fields
            .iter()
            .map(String::as_str)
            .filter(|field| field.ends_with("_name"))
            .collect();
        let known = KEY_FIELDS
            .into_iter()
            .filter(|field| fields.contains(*field));
        known
            .chain(named.first().copied().filter(|_| named.len() == 1))
            .map(field_key)
            .collect()
    }

    fn witnesses(&self, key: &str) -> Result<Vec<Witness>, Refusal> {
        let parsed = SourceFile::expression(key);
        let read =
            |sighting: &Sighting| sighting.witness(&self.cx.evaluator, self.domain, parsed.root());
        // Keys that hold for any inputs need no deployment to vouch for them.
        let universal = read(&self.generic)
            .ok()
            .filter(|witness| witness.keys.is_ok());
        let each = self.sightings.iter().map(|sighting| {
            let own = read(sighting)?;
            Ok(universal.as_ref().map_or(own.clone(), |it| Witness {
                keys: it.keys.clone(),
                marks: it.marks.clone(),
                ..own
            }))
        });
        let mut witnesses = each.collect::<Result<Vec<_>, Refusal>>()?;
        witnesses = states::consult(self.cx, self.symbol, self.domain, parsed.root(), witnesses)?;
        if let Some(Ok(keys)) = universal.as_ref().map(|it| &it.keys) {
            // No deployment can declare the instances that a state has beyond these.
            let told = witnesses
                .iter_mut()
                .filter_map(|witness| witness.keys.as_mut().ok());
            told.for_each(|told| told.retain(|old, _| keys.contains_key(old)));
        }
        // With no state to move, keys that are unique by nature need not be known.
        let is_unique = key == "_item"
            && (self.domain.order == Order::Keys
                || self.domain.order == Order::Set && self.holds_strings());
        if !self.symbol.kind.has_state() && is_unique {
            witnesses.retain(|witness| witness.keys.is_ok() && !witness.marks.is_assumed());
        }
        let unknown = witnesses
            .iter()
            .filter(|witness| witness.dormant.is_none())
            .filter_map(|it| it.keys.as_ref().err())
            .max();
        let Some(mut refusal) = unknown.map(Refusal::unknown_keys) else {
            return Ok(witnesses);
        };
        if refusal.code == RefusalCode::NoValues
            && witnesses
                .iter()
                .any(|it| it.keys.is_err() && states::has_any(self.cx, it))
        {
            refusal.remedy =
                "pass the values with --var or --var-file. A state tells a key only where an argument \
                              is set to it, and each deployment without values needs its own state"
                    .to_owned();
        }
        Err(refusal)
    }

    fn holds_strings(&self) -> bool {
        self.element_types().iter().all(|ty| *ty == Type::String)
    }

    fn finish(self, key: String, witnesses: Vec<Witness>) -> Result<Plan<'a>, Refusal> {
        // A state shows the keys but not the elements' type, and "80" may have been a number.
        let may_be_converted =
            |key: &String| key.parse::<f64>().is_ok() || key.parse::<bool>().is_ok();
        let mut keys = witnesses
            .iter()
            .flat_map(|it| it.keys.iter().flatten())
            .map(|(_, key)| key);
        let is_doubtful = self.element_types().is_empty() && keys.any(may_be_converted);
        let holds_strings = self.domain.order == Order::Keys
            || self.domain.order != Order::Range && self.holds_strings() && !is_doubtful;
        let is_bare = matches!(&*key, "_item" | "_index") && !(key == "_item" && holds_strings);
        let key = if is_bare {
            format!("tostring({key})")
        } else {
            key
        };
        let guarding = self.guarding(holds_strings)?;
        Ok(Plan {
            symbol: self.symbol,
            source: self.source,
            domain: self.domain,
            key,
            guarding,
            witnesses,
        })
    }

    /// A filter evaluates the collection even when the switch is off, and a conditional may convert its elements.
    fn guarding(&self, holds_strings: bool) -> Result<Guarding, Refusal> {
        let Some(condition) = conditions::of_all(&self.source.switches) else {
            return Ok(Guarding::None);
        };
        let named = Symbol::named_by(self.domain.node)
            .filter(|it| matches!(it.kind, SymbolKind::Variable | SymbolKind::Local));
        let defaults_to_null = |symbol| {
            self.cx
                .module
                .argument(symbol, "default")
                .is_some_and(|it| it.kind() == Kind::Null)
        };
        let is_tested = self.source.switches.iter().any(|switch| {
            let condition = self.cx.module.follow_locals(switch.condition);
            switch.on_when == OnWhen::Evaluates
                || condition.descendants().any(|node| {
                    node.kind() == Kind::Null
                        || node.kind() == Kind::Call && matches!(node.name(), "can" | "try")
                })
        });
        let is_seen = |it: &Sighting| it.collection.items().is_some() || it.dormant.is_none();
        let is_always_there = self.generic.collection.items().is_some()
            || named.is_some_and(|symbol| !defaults_to_null(symbol))
                && !is_tested
                && self.sightings.iter().all(is_seen);
        let is_uniform = |collection: &Value| match (collection.family(), collection.items()) {
            (Some(Family::List), _) => true,
            (_, Some(items)) => items
                .iter()
                .all(|item| item.ty() == items[0].ty() && !item.ty().has_any()),
            _ => collection.is_null(),
        };
        let known = self
            .sightings
            .iter()
            .filter(|it| it.dormant.is_none() || it.collection.items().is_some());
        if is_always_there {
            Ok(Guarding::Filter(condition))
        } else if holds_strings
            || known
                .into_iter()
                .all(|sighting| is_uniform(&sighting.collection))
        {
            Ok(Guarding::Conditional(condition))
        } else {
            let reason = "the collection may be missing while the count is off, and a conditional around it could convert its elements";
            Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "give it a type such as list(object({...}))",
            )
            .at(self.domain.node, "elements of differing types"))
        }
    }

    /// Adds the next step to the refusal of the best key, or makes one if there was no key to try.
    fn advise(&self, refusal: Option<Refusal>) -> Refusal {
        let refusal = refusal.or_else(|| self.witnesses("_index").err());
        let mut refusal = refusal.unwrap_or_else(|| {
            Refusal::new(
                RefusalCode::NoKeyField,
                "the elements have no `name`, `key`, `id` or sole `*_name` field",
                "",
            )
        });
        let is_about_the_key = refusal.remedy.is_empty() || refusal.code == RefusalCode::UnknownKey;
        if !is_about_the_key && refusal.code != RefusalCode::SensitiveKey {
            return refusal;
        }
        let usable: Vec<String> = self
            .fields()
            .into_iter()
            .filter(|field| self.witnesses(&field_key(field)).is_ok())
            .collect();
        let folder = if self.cx.module.folder.is_empty() {
            String::new()
        } else {
            format!(" --chdir {}", path::display(self.cx.module.folder))
        };
        let command = format!("tfrefit rekey{folder} {} --key", self.symbol);
        refusal.remedy = match usable.first() {
            Some(first) => format!(
                "choose {} as the key: {command} 'item{}'",
                or_list(usable.iter().map(|it| format!("`{it}`"))),
                layout::step(first)
            ),
            None if is_about_the_key => {
                format!("choose a key that is unique and known while planning: {command} EXPR")
            }
            None => refusal.remedy,
        };
        refusal
    }
}

fn field_key(field: &str) -> String {
    format!("_item{}", layout::step(field))
}
