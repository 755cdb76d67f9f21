//! Compares the instances of a block in two revisions of its module, or in its source and a state.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashSet;
use serde_json::Value as Json;

use super::{Context, DeployedModule, Proven, Verdict};
use crate::eval::{Marks, Value};
use crate::instance::{Expansion, Instance, Member};
use crate::model::{
    Address, InstanceKey, Instances, META_ARGUMENTS, Module, Symbol, builtin_uses, stored_attribute,
};
use crate::syntax::{Kind, Node, SourceFile};

type Key = Option<InstanceKey>;

/// Each old key with its new one.
pub type Pairing = BTreeMap<Key, Key>;

/// What is known of one instance's arguments, by their paths.
type Known = BTreeMap<String, String>;

/// A block in one revision of the workspace.
#[derive(Clone, Copy)]
pub struct Revision<'c, 'a> {
    pub cx: &'c Context<'a>,
    pub module: &'a Module<'a>,
    pub block: Symbol<'a>,
}

/// The same in one instance of its module.
#[derive(Clone, Copy)]
struct Side<'c, 'a> {
    revision: Revision<'c, 'a>,
    instance: Instance,
}

/// Whether a block has the same keys in both revisions, in every deployment.
pub fn has_same_instances(old: Revision<'_, '_>, new: Revision<'_, '_>) -> Verdict {
    let mut marks = Marks::default();
    match in_both(old, new, &mut marks, |old, new, marks| {
        Some(old.keys(marks)? == new.keys(marks)?)
    }) {
        Some(answers) if answers.contains(&false) => Verdict::Refuted,
        Some(_) => Verdict::Proved(Proven::new((), marks)),
        None => Verdict::Unknown,
    }
}

/// Pairs the instances by their arguments. `None` unless every old one has exactly one successor, and the
/// same one in every deployment.
pub fn pair(old: Revision<'_, '_>, new: Revision<'_, '_>) -> Option<Proven<Pairing>> {
    agreed_pairing(old, new, pair_by_arguments)
}

/// The instances of a `for_each` that are the same under a new key, in every deployment that has them.
pub fn pair_changed_keys(old: Revision<'_, '_>, new: Revision<'_, '_>) -> Option<Proven<Pairing>> {
    let mut marks = Marks::default();
    let mut pairing = agreed_pairing(old, new, pair_by_each)?.add_to(&mut marks);
    pairing.retain(|from, to| from != to);
    if pairing.is_empty() {
        None
    } else {
        Some(Proven::new(pairing, marks))
    }
}

/// Compares a block in the two instances of its module that stand for one another.
type Comparison<T> = fn(Side<'_, '_>, Side<'_, '_>, &mut Marks) -> Option<T>;

/// The one answer for any inputs, or else the answer for each deployed instance, if all of them have one.
fn in_both<T>(
    old: Revision<'_, '_>,
    new: Revision<'_, '_>,
    marks: &mut Marks,
    compare: Comparison<T>,
) -> Option<Vec<T>> {
    let mut generic_marks = Marks::default();
    if let Some(answer) = compare(old.generic(), new.generic(), &mut generic_marks) {
        marks.add(&generic_marks);
        return Some(vec![answer]);
    }
    let before = old.deployed(marks)?;
    let after = new.deployed(marks)?;
    let mut answers = Vec::new();
    for (name, side) in &before {
        answers.push(compare(*side, *after.get(name)?, marks)?);
    }
    if answers.is_empty() {
        None
    } else {
        Some(answers)
    }
}

fn agreed_pairing(
    old: Revision<'_, '_>,
    new: Revision<'_, '_>,
    compare: Comparison<Pairing>,
) -> Option<Proven<Pairing>> {
    let mut marks = Marks::default();
    let mut all = Pairing::new();
    for (from, to) in in_both(old, new, &mut marks, compare)?
        .into_iter()
        .flatten()
    {
        if *all.entry(from).or_insert(to.clone()) != to {
            return None;
        }
    }
    let targets: BTreeSet<&Key> = all.values().collect();
    if targets.len() < all.len() || marks.sensitive {
        return None;
    }
    Some(Proven::new(all, marks))
}

fn pair_by_arguments(old: Side<'_, '_>, new: Side<'_, '_>, marks: &mut Marks) -> Option<Pairing> {
    let (olds, news) = (old.instances(marks)?, new.instances(marks)?);
    let Some((_, first)) = olds.first() else {
        return Some(Pairing::new());
    };
    let is_same_block = old.revision.block == new.revision.block;
    let mut telling = Vec::new();
    for (path, value) in first {
        let is_known = olds
            .iter()
            .chain(&news)
            .all(|(_, known)| known.contains_key(path));
        // An argument that all old instances share tells none apart, and the change may have edited it too.
        let is_shared = is_same_block
            && olds.len() > 1
            && olds.iter().all(|(_, known)| known.get(path) == Some(value));
        if is_known && !is_shared {
            telling.push(path);
        }
    }
    if telling.is_empty() && !is_same_block {
        return None;
    }

    let mut successors: BTreeMap<Vec<&String>, Vec<&Key>> = BTreeMap::new();
    for (key, known) in &news {
        successors
            .entry(values_at(known, &telling))
            .or_default()
            .push(key);
    }
    let mut pairing = Pairing::new();
    for (key, known) in &olds {
        let [successor] = successors.remove(&values_at(known, &telling))?[..] else {
            return None;
        };
        pairing.insert(key.clone(), successor.clone());
    }
    Some(pairing)
}

fn values_at<'k>(known: &'k Known, paths: &[&String]) -> Vec<&'k String> {
    paths.iter().filter_map(|path| known.get(*path)).collect()
}

/// A key that stays is its own successor. One that went has a successor only if all that the block takes from
/// `each` is known, and the same for one new key and no other old one.
fn pair_by_each(old: Side<'_, '_>, new: Side<'_, '_>, marks: &mut Marks) -> Option<Pairing> {
    let (before, after) = (old.expansion()?, new.expansion()?);
    let (kept, gone): (Vec<_>, Vec<_>) = before
        .members
        .iter()
        .partition(|member| after.has(member.key.as_ref()));
    let come: Vec<_> = after
        .members
        .iter()
        .filter(|member| !before.has(member.key.as_ref()))
        .collect();
    let mut pairing: Pairing = kept
        .iter()
        .map(|member| (member.key.clone(), member.key.clone()))
        .collect();
    if gone.is_empty() || come.is_empty() {
        return Some(pairing);
    }
    marks.add(&before.marks);
    marks.add(&after.marks);
    let mut by_values: BTreeMap<Known, (Vec<&Key>, Vec<&Key>)> = BTreeMap::new();
    for member in gone {
        by_values
            .entry(old.values_from_each(member)?)
            .or_default()
            .0
            .push(&member.key);
    }
    for member in come {
        by_values
            .entry(new.values_from_each(member)?)
            .or_default()
            .1
            .push(&member.key);
    }
    for (values, (olds, news)) in by_values {
        if let (&[from], &[to]) = (&olds[..], &news[..])
            && !values.is_empty()
        {
            pairing.insert(from.clone(), to.clone());
        }
    }
    Some(pairing)
}

/// Whether an instance in a state holds in some attribute what the source now gives to another instance.
/// That shows a reordered list even where no attribute spells out the key.
pub(super) fn is_reordered<'a>(
    cx: &Context<'a>,
    instance: Instance,
    block: Symbol<'a>,
    stored: &Instances,
) -> bool {
    let side = Side {
        revision: Revision {
            cx,
            module: cx.module,
            block,
        },
        instance,
    };
    let Some(expansion) = side.expansion() else {
        return false;
    };
    for argument in cx
        .module
        .definitions(block)
        .iter()
        .flat_map(|definition| definition.arguments())
    {
        let written: Vec<Option<Json>> = expansion
            .members
            .iter()
            .map(|member| side.json_of(member, argument.value()))
            .collect();
        let all: FxHashSet<&Json> = written.iter().flatten().collect();
        for (member, own) in expansion.members.iter().zip(&written) {
            if let (Some(attributes), Some(own)) = (stored.get(&member.key), own)
                && let Some(held) = stored_attribute(attributes, argument.name())
                && held != own
                && all.contains(held)
            {
                return true;
            }
        }
    }
    false
}

impl<'c, 'a> Revision<'c, 'a> {
    fn generic(self) -> Side<'c, 'a> {
        Side {
            revision: self,
            instance: self.cx.evaluator.generic(self.module),
        }
    }

    /// The instances of the module, under names that hold on both sides of a change.
    fn deployed(
        self,
        marks: &mut Marks,
    ) -> Option<BTreeMap<(String, String, Address), Side<'c, 'a>>> {
        let mut sides = BTreeMap::new();
        for DeployedModule {
            deployment,
            address,
            instance,
        } in self.cx.deployed(self.module).ok()?.add_to(marks)
        {
            sides.insert(
                (deployment.root.to_owned(), deployment.name.clone(), address),
                Side {
                    revision: self,
                    instance,
                },
            );
        }
        Some(sides)
    }

    /// The arguments that describe the object, at any depth, each with its path.
    fn arguments(self) -> Vec<(String, Node<'a>)> {
        self.module
            .definitions(self.block)
            .iter()
            .flat_map(|block| arguments_in(*block, ""))
            .collect()
    }
}

impl<'a> Side<'_, 'a> {
    /// `None` if the instances cannot be told.
    fn expansion(self) -> Option<Rc<Expansion<'a>>> {
        let expansion = self
            .revision
            .cx
            .evaluator
            .expansion(self.instance, self.revision.block);
        expansion.unknown.is_none().then_some(expansion)
    }

    fn keys(self, marks: &mut Marks) -> Option<Vec<Key>> {
        let expansion = self.expansion()?;
        marks.add(&expansion.marks);
        Some(
            expansion
                .members
                .iter()
                .map(|member| member.key.clone())
                .collect(),
        )
    }

    /// Each instance with what is known of its arguments.
    fn instances(self, marks: &mut Marks) -> Option<Vec<(Key, Known)>> {
        self.revision.cx.refill_budget();
        let expansion = self.expansion()?;
        marks.add(&expansion.marks);
        let arguments = self.revision.arguments();
        let mut instances = Vec::new();
        for member in &expansion.members {
            let mut known = Known::new();
            for (path, argument) in &arguments {
                if let Some(value) = self.value_of(member, argument.value()) {
                    flatten(path, &value, &mut known);
                }
            }
            instances.push((member.key.clone(), known));
        }
        Some(instances)
    }

    /// The values of the arguments that read `each`, if all of them are known.
    fn values_from_each(self, member: &Member<'a>) -> Option<Known> {
        let mut known = Known::new();
        for (path, argument) in self.revision.arguments() {
            if builtin_uses(&[argument], "each").is_empty() {
                continue;
            }
            let value = self.value_of(member, argument.value())?;
            if value.cause().is_some() {
                return None;
            }
            flatten(&path, &value, &mut known);
        }
        Some(known)
    }

    fn value_of(self, member: &Member<'a>, code: Node<'a>) -> Option<Value> {
        self.revision
            .cx
            .evaluator
            .evaluate(self.instance, code, &member.bindings)
            .ok()
    }

    /// A value as a state would hold it.
    fn json_of(self, member: &Member<'a>, code: Node<'a>) -> Option<Json> {
        let encode = SourceFile::expression("jsonencode(value)");
        let bindings = [("value", self.value_of(member, code)?)];
        let text = self
            .revision
            .cx
            .evaluator
            .evaluate(self.instance, encode.root(), &bindings)
            .ok()?;
        serde_json::from_str(text.as_str()?).ok()
    }
}

fn arguments_in<'a>(block: Node<'a>, prefix: &str) -> Vec<(String, Node<'a>)> {
    let mut found = Vec::new();
    let mut seen: BTreeMap<&str, usize> = BTreeMap::new();
    for item in block.items() {
        let name = item.name();
        let position = seen.entry(name).or_default();
        let path = format!("{prefix}{name}#{position}");
        *position += 1;
        match item.kind() {
            _ if prefix.is_empty() && (META_ARGUMENTS.contains(&name) || name == "provider") => {}
            Kind::Argument => found.push((path, item)),
            _ if matches!(name, "lifecycle" | "dynamic") => {}
            _ => found.extend(arguments_in(item, &path)),
        }
    }
    found
}

/// Takes a value apart, so that one unknown tag does not hide the known ones.
fn flatten(path: &str, value: &Value, known: &mut Known) {
    for (index, item) in value.items().unwrap_or_default().iter().enumerate() {
        flatten(&format!("{path}\0{index}"), item, known);
    }
    for (key, entry) in value.entries().into_iter().flatten() {
        flatten(&format!("{path}\0{key}"), entry, known);
    }
    if let Some(text) = value.to_text() {
        known.insert(path.to_owned(), text);
    }
}
