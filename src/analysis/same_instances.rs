//! Compares the instances of a block in two revisions of its module, or in its source and a state.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use serde_json::Value as Json;

use super::{Context, DeployedModule, Proven, Verdict};
use crate::eval::{Marks, Value};
use crate::instance::{Expansion, Instance, Member};
use crate::model::{Address, InstanceKey, Instances, Module, Symbol, attributes, stored_attribute};
use crate::syntax::{Node, SourceFile};

type Key = Option<InstanceKey>;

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

/// Whether an instance in a state holds in some attribute what the source now gives to another instance, or what it
/// gives to none although the attribute tells them apart. That shows another list even where nothing spells out the key.
pub(super) fn contradicts<'a>(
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
        let tells_apart = attributes::stores_as_written(block)
            && !cx.module.ignores(block, argument.name())
            && all.len() > 1
            && all.iter().all(|own| own.is_string());
        for (member, own) in expansion.members.iter().zip(&written) {
            if let (Some(attributes), Some(own)) = (stored.get(&member.key), own)
                && let Some(held) = stored_attribute(attributes, argument.name())
                && held != own
                && (all.contains(held) || tells_apart && held.is_string())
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
