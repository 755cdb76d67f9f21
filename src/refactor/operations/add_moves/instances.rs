//! Pairs the instances of a block before and after a change of `count` or `for_each`, by their arguments.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::Context;
use crate::eval::{Marks, Value};
use crate::instance::{Instance, Member};
use crate::model::{InstanceKey, META_ARGUMENTS, Symbol, free_variables};
use crate::syntax::{Kind, Node};

type Key = Option<InstanceKey>;

/// What is known of one instance's arguments, by their paths.
type Known = BTreeMap<String, String>;

/// A block in one version of its module.
#[derive(Clone, Copy)]
pub(super) struct Block<'c, 'a> {
    pub cx: &'c Context<'a>,
    pub symbol: Symbol<'a>,
}

#[derive(Default)]
pub(super) struct Pairing {
    /// Each old key with its new one.
    pub keys: BTreeMap<Key, Key>,
    /// What the keys rest on.
    pub marks: Marks,
}

impl Pairing {
    pub fn of(from: Key, to: Key) -> Self {
        Self {
            keys: BTreeMap::from([(from, to)]),
            marks: Marks::default(),
        }
    }
}

/// `None` unless every old instance has exactly one successor, and the same one in every deployment.
pub(super) fn pair(old: Block<'_, '_>, new: Block<'_, '_>) -> Option<Pairing> {
    settle(old, new, &|before, after| pair_in(old, before, new, after))
}

/// The instances of a `for_each` that are the same under a new key, in every deployment that has them.
pub(super) fn pair_changed_keys(old: Block<'_, '_>, new: Block<'_, '_>) -> Option<Pairing> {
    let mut pairing = settle(old, new, &|before, after| {
        changed_keys_in(old, before, new, after)
    })?;
    pairing.keys.retain(|from, to| from != to);
    Some(pairing)
}

/// Pairs the instances of a block in one instance of its module.
type Matcher<'m> = &'m dyn Fn(Instance, Instance) -> Option<Pairing>;

fn settle(old: Block<'_, '_>, new: Block<'_, '_>, matcher: Matcher<'_>) -> Option<Pairing> {
    let generic = |block: Block<'_, '_>| block.cx.evaluator.generic(block.cx.module);
    let for_any_inputs = matcher(generic(old), generic(new));
    let pairing = for_any_inputs.or_else(|| pair_in_deployments(old, new, matcher))?;
    let targets: BTreeSet<&Key> = pairing.keys.values().collect();
    (targets.len() == pairing.keys.len() && !pairing.marks.sensitive).then_some(pairing)
}

fn pair_in_deployments(
    old: Block<'_, '_>,
    new: Block<'_, '_>,
    matcher: Matcher<'_>,
) -> Option<Pairing> {
    let (before, after) = (deployed(old.cx)?, deployed(new.cx)?);
    let mut all = Pairing::default();
    for (name, &instance) in &before {
        let Pairing { keys, marks } = matcher(instance, *after.get(name)?)?;
        all.marks.add(&marks);
        for (from, to) in keys {
            if *all.keys.entry(from).or_insert(to.clone()) != to {
                return None;
            }
        }
    }
    (!before.is_empty()).then_some(all)
}

/// The instances of a module, under names that hold on both sides of a change.
fn deployed(cx: &Context<'_>) -> Option<BTreeMap<String, Instance>> {
    let instances = cx.evaluator.instances(cx.module).ok()?;
    let real = instances
        .iter()
        .filter(|it| !cx.evaluator.is_hypothetical(**it));
    real.map(|&instance| {
        let (deployment, address) = (
            cx.evaluator.deployment(instance)?,
            cx.evaluator.address(instance).ok()?,
        );
        Some((
            format!("{}\0{}\0{address}", deployment.root, deployment.name),
            instance,
        ))
    })
    .collect()
}

fn pair_in(
    old: Block<'_, '_>,
    before: Instance,
    new: Block<'_, '_>,
    after: Instance,
) -> Option<Pairing> {
    let mut marks = Marks::default();
    let (olds, news) = (
        members(old, before, &mut marks)?,
        members(new, after, &mut marks)?,
    );
    let Some((_, first)) = olds.first() else {
        return Some(Pairing {
            marks,
            keys: BTreeMap::new(),
        });
    };
    // An argument that all old instances share tells none apart, and the change may have edited it too.
    let is_same_block = old.symbol == new.symbol && olds.len() > 1;
    let telling: Vec<&String> = (first.keys())
        .filter(|path| {
            olds.iter()
                .chain(&news)
                .all(|(_, known)| known.contains_key(*path))
        })
        .filter(|path| !is_same_block || olds.iter().any(|(_, known)| known[*path] != first[*path]))
        .collect();
    if telling.is_empty() && old.symbol != new.symbol {
        return None;
    }
    let signature = |known: &Known| {
        telling
            .iter()
            .map(|path| known[*path].clone())
            .collect::<Vec<_>>()
    };
    let mut successors: BTreeMap<Vec<String>, Vec<&Key>> = BTreeMap::new();
    news.iter()
        .for_each(|(key, known)| successors.entry(signature(known)).or_default().push(key));
    let keys = olds.iter().map(
        |(key, known)| match successors.remove(&signature(known))?[..] {
            [successor] => Some((key.clone(), successor.clone())),
            _ => None,
        },
    );
    Some(Pairing {
        keys: keys.collect::<Option<_>>()?,
        marks,
    })
}

/// A key that stays is its own successor. One that went has a successor only if all that the block takes from
/// `each` is known, and the same for one new key and no other old one.
fn changed_keys_in(
    old: Block<'_, '_>,
    before: Instance,
    new: Block<'_, '_>,
    after: Instance,
) -> Option<Pairing> {
    let (was, is) = (
        old.cx.evaluator.expansion(before, old.symbol),
        new.cx.evaluator.expansion(after, new.symbol),
    );
    (was.unknown.is_none() && is.unknown.is_none()).then_some(())?;
    let (kept, gone): (Vec<_>, Vec<_>) = was.members.iter().partition(|it| is.has(it.key.as_ref()));
    let come: Vec<_> = is
        .members
        .iter()
        .filter(|it| !was.has(it.key.as_ref()))
        .collect();
    let mut pairing = Pairing {
        keys: kept
            .iter()
            .map(|it| (it.key.clone(), it.key.clone()))
            .collect(),
        ..Pairing::default()
    };
    if gone.is_empty() || come.is_empty() {
        return Some(pairing);
    }
    [&was.marks, &is.marks]
        .into_iter()
        .for_each(|marks| pairing.marks.add(marks));
    let mut by_values: BTreeMap<Known, (Vec<Key>, Vec<Key>)> = BTreeMap::new();
    for member in gone {
        by_values
            .entry(own_values(old, before, member)?)
            .or_default()
            .0
            .push(member.key.clone());
    }
    for member in come {
        by_values
            .entry(own_values(new, after, member)?)
            .or_default()
            .1
            .push(member.key.clone());
    }
    for (values, (olds, news)) in by_values {
        if let ([from], [to], false) = (&olds[..], &news[..], values.is_empty()) {
            pairing.keys.insert(from.clone(), to.clone());
        }
    }
    Some(pairing)
}

/// The values of the arguments that read `each`, if all of them are known.
fn own_values<'a>(block: Block<'_, 'a>, instance: Instance, member: &Member<'a>) -> Option<Known> {
    let (Block { cx, symbol }, mut known) = (block, Known::new());
    for (path, argument) in cx
        .module
        .definitions(symbol)
        .iter()
        .flat_map(|it| arguments(*it, ""))
    {
        if free_variables(argument).any(|it| it.name() == "each") {
            let value = cx
                .evaluator
                .evaluate(instance, argument.value(), &member.bindings)
                .ok()?;
            value
                .cause()
                .is_none()
                .then(|| flatten(path, &value, &mut known))?;
        }
    }
    Some(known)
}

fn members<'a>(
    block: Block<'_, 'a>,
    instance: Instance,
    marks: &mut Marks,
) -> Option<Vec<(Key, Known)>> {
    let Block { cx, symbol } = block;
    cx.evaluator.refill_budget();
    let expansion = cx.evaluator.expansion(instance, symbol);
    marks.add(&expansion.marks);
    marks.add(&cx.evaluator.existence(instance));
    let arguments: Vec<_> = cx
        .module
        .definitions(symbol)
        .iter()
        .flat_map(|it| arguments(*it, ""))
        .collect();
    let describe = |member: &Member<'a>| {
        let mut known = Known::new();
        for (path, argument) in &arguments {
            if let Ok(value) = cx
                .evaluator
                .evaluate(instance, argument.value(), &member.bindings)
            {
                flatten(path.clone(), &value, &mut known);
            }
        }
        (member.key.clone(), known)
    };
    expansion
        .unknown
        .is_none()
        .then(|| expansion.members.iter().map(describe).collect())
}

/// The arguments that describe the object, at any depth, each with its path.
fn arguments<'a>(block: Node<'a>, prefix: &str) -> Vec<(String, Node<'a>)> {
    let mut found = Vec::new();
    let mut seen: BTreeMap<&str, usize> = BTreeMap::new();
    for item in block.items() {
        let name = item.name();
        let position = seen
            .entry(name)
            .and_modify(|count| *count += 1)
            .or_default();
        let path = format!("{prefix}{name}#{position}");
        match item.kind() {
            _ if prefix.is_empty() && (META_ARGUMENTS.contains(&name) || name == "provider") => {}
            Kind::Argument => found.push((path, item)),
            _ if matches!(name, "lifecycle" | "dynamic") => {}
            _ => found.extend(arguments(item, &path)),
        }
    }
    found
}

/// Takes a value apart, so that one unknown tag does not hide the known ones.
fn flatten(path: String, value: &Value, known: &mut Known) {
    let items = value
        .items()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, it)| (index.to_string(), it));
    let entries = value
        .entries()
        .into_iter()
        .flatten()
        .map(|(key, it)| (key.clone(), it));
    items
        .chain(entries)
        .for_each(|(step, part)| flatten(format!("{path}\0{step}"), part, known));
    known.extend(value.to_text().map(|text| (path, text)));
}
