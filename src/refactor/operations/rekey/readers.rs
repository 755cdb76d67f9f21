//! Every reference to a rekeyed block, rewritten so that it keeps its value, its order and its type.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::domain::Order;
use super::edits::Edits;
use super::plan::{Guarding, Plan};
use super::read::Read;
use crate::analysis::Context;
use crate::analysis::repetition::picked_from;
use crate::change::{Refusal, RefusalCode};
use crate::eval::{Type, Value};
use crate::model::{self, Binder, InstanceKey, Reference, Symbol, SymbolKind, Usage};
use crate::syntax::{Expr, Kind, Node, SourceFile};

pub struct Readers<'r, 'a> {
    pub cx: &'r Context<'a>,
    pub plan: Rc<Plan<'a>>,
    /// Every block that the fix converts.
    pub members: &'r FxHashMap<Symbol<'a>, &'r Plan<'a>>,
    /// Those of them that get the same keys as this one.
    pub is_partner: &'r dyn Fn(Symbol<'a>) -> bool,
    pub edits: &'r mut Edits<'a>,
}

impl<'a> Readers<'_, 'a> {
    pub fn rewrite(&mut self, reference: Reference<'a>) -> Result<(), Refusal> {
        let node = reference.node;
        match reference.usage {
            Usage::Value if self.is_in_replaced_count(node) => Ok(()),
            Usage::Value => self.value(node),
            Usage::DependsOn => {
                // An instance in `depends_on` stands for its whole block, so no key is as good as a stale one.
                self.fixed_key(node).or_else(|refusal| {
                    self.edits
                        .replace(node.next_step().ok_or(refusal)?, node.code().into_owned());
                    Ok(())
                })
            }
            Usage::ImportTarget if self.imported_in_loop(node).is_some() => Ok(()),
            Usage::ReplaceTrigger | Usage::ImportTarget | Usage::TestTarget => self.fixed_key(node),
            Usage::Quoted => {
                self.edits
                    .replace(node, crate::syntax::quote(&self.plan.symbol.to_string()));
                Ok(())
            }
            Usage::History | Usage::Provider | Usage::Setting => Ok(()),
        }
    }

    fn is_in_replaced_count(&self, node: Node<'a>) -> bool {
        let argument = node
            .enclosing(Kind::Argument)
            .filter(|argument| argument.name() == "count");
        argument
            .and_then(|it| Symbol::declared_by(it.enclosing(Kind::Block)?))
            .is_some_and(|owner| self.members.contains_key(&owner))
    }

    /// Whether an index is the own position of a block that gets the same keys.
    fn is_paired(&self, index: Node<'a>) -> bool {
        let (object, field) = if self.plan.domain.is_for_each() {
            ("each", "key")
        } else {
            ("count", "index")
        };
        let root = index
            .bare()
            .target()
            .filter(|root| root.text() == object && model::binder_of(*root).is_none());
        let owner = index.top_block().and_then(Symbol::declared_by);
        root.is_some()
            && index.bare().step_name().is_some_and(|name| name == field)
            && owner.is_some_and(self.is_partner)
    }

    /// Rewrites `to = block[each.key]` in an `import` that goes through the same list. An address takes no
    /// function and converts nothing, so the key has to be the element or a field of it, and a string.
    fn imported_in_loop(&mut self, node: Node<'a>) -> Option<()> {
        let (cx, plan, step) = (self.cx, &self.plan, node.next_step()?);
        let is_own = key_of(step)?.bare().text() == "each.key"
            && cx
                .module
                .files
                .iter()
                .any(|file| file.root().encloses(node))
            && plan
                .domain
                .is_listed_by(cx.module, node.top_block()?.get("for_each")?);
        let key = SourceFile::expression(&plan.key);
        let is_plain = key.root().traversal_root().text() == "_item"
            && key
                .root()
                .descendants()
                .all(|it| matches!(it.kind(), Kind::Attribute | Kind::Name | Kind::Variable));
        let keys = SourceFile::expression(format!(
            "[for _item in {} : {}]",
            plan.domain.code(),
            plan.key
        ));
        let are_strings =
            |keys: &Value| Some(keys.items()?.iter().all(|it| it.ty() == Type::String));
        (is_own && is_plain && !cx.agreed(keys.root(), are_strings)?.rules_out(|it| !it))
            .then_some(())?;
        self.edits.replace(
            step,
            format!("{}[{}]", node.code(), plan.key_of("each.value", "each.key")),
        );
        Some(())
    }

    /// A place that takes no expression as a key.
    fn fixed_key(&mut self, node: Node<'a>) -> Result<(), Refusal> {
        let Some((step, index)) = node
            .next_step()
            .and_then(|step| Some((step, key_of(step)?)))
        else {
            return Ok(());
        };
        if self.is_paired(index) {
            self.edits
                .replace(step, format!("{}[each.key]", node.code()));
            return Ok(());
        }
        let old = if self.plan.domain.is_for_each() {
            index.string().map(|key| InstanceKey::Key(key.into()))
        } else {
            index.index_literal().map(InstanceKey::Index)
        };
        let is_trigger = node
            .enclosing(Kind::Argument)
            .is_some_and(|argument| argument.name() == "replace_triggered_by");
        match old.as_ref().and_then(|old| self.plan.literal_key(old)) {
            Some(key) => self.edits.replace(step, format!("{}{key}", node.code())),
            None if old.is_none() && is_trigger => return Err(unpaired_trigger(step)),
            None => {
                let reason = format!(
                    "`{}` needs a literal key, and no one key is right for it everywhere",
                    step.code()
                );
                return Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "remove that reference for now, or convert the block by hand",
                )
                .at(step, "takes no expression"));
            }
        }
        Ok(())
    }

    fn value(&mut self, node: Node<'a>) -> Result<(), Refusal> {
        let is_counted = !self.plan.domain.is_for_each();
        let splat = node
            .next_step()
            .filter(|step| step.modern_kind() == Kind::Splat && is_counted);
        let all = splat.unwrap_or(node);
        if all
            .consumer()
            .is_some_and(|call| call.call::<1>("length").is_some())
        {
            splat
                .into_iter()
                .for_each(|splat| self.edits.replace(splat, node.code().into_owned()));
            return Ok(());
        }
        check_unshadowed(&self.plan, node)?;
        let read = Read {
            plan: Rc::clone(&self.plan),
            block: node,
            steps: splat.and_then(|it| it.child(1)),
        };
        if self.one_instance(&read, all)? || splat.is_none() && self.through_loop(node) {
            return Ok(());
        }
        let call = node
            .consumer()
            .filter(|call| call.kind() == Kind::Call && !is_counted);
        match call.map(|call| (call, call.name())) {
            Some((call, "values")) => self
                .edits
                .replace_later(call, move |draft| read.sequence(draft)),
            Some((call, "keys")) => self.edits.replace(call, read.old_keys()),
            _ if !is_counted => self
                .edits
                .replace_later(all, move |draft| read.mapping(draft)),
            _ if self.has_typed_outputs() => self.edits.replace_later(all, move |draft| {
                format!("tolist({})", read.sequence(draft))
            }),
            _ => self
                .edits
                .replace_later(all, move |draft| read.sequence(draft)),
        }
        Ok(())
    }

    /// Rewrites the code that picks one of `all` the instances. False if there is none, or it needs them all.
    fn one_instance(&mut self, read: &Read<'a>, all: Node<'a>) -> Result<bool, Refusal> {
        let (plan, read) = (Rc::clone(&self.plan), read.clone());
        let Some(whole) = all.next_step().or(all.consumer()) else {
            return Ok(false);
        };
        let named = whole
            .step_name()
            .filter(|_| whole.target() == Some(all.dressed()) && plan.domain.is_for_each());
        if let Some((old, new)) = named.and_then(|old| {
            Some((
                old.clone(),
                plan.literal_key(&InstanceKey::Key(old.into()))?,
            ))
        }) {
            // A literal key stays one, where looking it up would copy a whole loop.
            if plan.domain.node.kind() == Kind::For && !model::may_fail(whole) {
                self.edits
                    .replace(whole, format!("{}{new}", read.block.code()));
                return Ok(true);
            }
            let old = crate::syntax::quote(&old);
            self.edits.replace_later(whole, move |draft| {
                read.instance(draft, &plan.key_of(&plan.domain.item(&old), &old))
            });
            return Ok(true);
        }
        let picks = |index: &Node<'a>| {
            picked_from(index.bare()).is_some_and(|(list, _)| list.bare() == all)
        };
        let Some(index) = key_of(whole).or_else(|| whole.child(2)).filter(picks) else {
            return Ok(false);
        };
        // An old key that does not exist must still fail, even if a new one is spelled the same.
        // Without the first index there is no instance at all, and `element` wraps around.
        let fails_as_before = plan.keeps_gaps()
            || !plan.domain.is_for_each()
                && (index.index_literal() == Some(0) || whole.kind() == Kind::Call);
        if self.is_paired(index) {
            self.edits.reveal_each(whole)?;
            self.edits
                .replace_later(whole, move |draft| read.instance(draft, "each.key"));
        } else if read.steps.is_none()
            && self.is_inside(all)
            && index.descendants().all(|it| it.kind() != Kind::Variable)
        {
            // In the block's own provisioner, only a literal key avoids a cycle.
            self.fixed_key(read.block)?;
        } else if fails_as_before || !model::may_fail(whole) {
            self.edits
                .replace_later(whole, move |draft| read.picked(draft, whole, index));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn is_inside(&self, node: Node<'a>) -> bool {
        self.cx
            .module
            .definitions(self.plan.symbol)
            .iter()
            .any(|block| block.encloses(node))
    }

    /// Terraform makes a list, and no tuple, of the instances of a module whose outputs all have types.
    fn has_typed_outputs(&self) -> bool {
        let callee = self
            .cx
            .project
            .callee(self.cx.module, self.plan.symbol)
            .filter(|_| self.plan.symbol.kind == SymbolKind::Module);
        let outputs: Vec<Node<'a>> = callee
            .into_iter()
            .flat_map(|callee| callee.blocks("output"))
            .collect();
        let is_exact = |ty| crate::eval::parse_type(ty).is_ok_and(|ty| !ty.has_any());
        !outputs.is_empty()
            && outputs
                .iter()
                .all(|output| output.get("type").is_some_and(is_exact))
    }

    /// Lets a `for` over the instances go through the elements instead, if that reads well.
    fn through_loop(&mut self, node: Node<'a>) -> bool {
        let Some((owner, parts)) = node
            .consumer()
            .and_then(|owner| Some((owner, owner.as_loop()?)))
        else {
            return false;
        };
        let plan = &self.plan;
        let item = parts.value_name.name();
        let position = parts
            .key_name
            .map(Node::name)
            .or(Some(item).filter(|_| matches!(plan.domain.order, Order::Range | Order::EachSet)));
        let uses: Vec<Node<'a>> = Binder {
            owner,
            name: parts.value_name,
        }
        .uses()
        .collect();
        let is_clear = |at: &Node<'a>| {
            check_unshadowed(plan, *at).is_ok()
                && model::lookup(node.traversal_root().name(), *at).is_none()
                && position.is_none_or(|name| {
                    model::lookup(name, *at).is_some_and(|binder| binder.owner == owner)
                })
        };
        let takes_filter =
            owner.kind() == Kind::For && parts.condition.is_none() && !owner.text().contains('\n');
        let filter = match &plan.guarding {
            Guarding::None => None,
            Guarding::Filter(condition)
                if takes_filter && check_unshadowed(plan, parts.value).is_ok() =>
            {
                Some(condition.clone())
            }
            Guarding::Filter(_) | Guarding::Conditional(_) => return false,
        };
        let is_plain = parts.collection.bare() == node && !plan.keeps_order();
        if !is_plain
            || item == "each"
            || position.is_none() && plan.key_uses(&["_index", "_key"])
            || !uses.iter().all(is_clear)
        {
            return false;
        }
        let instance = format!(
            "{}[{}]",
            node.code(),
            plan.key_of(item, position.unwrap_or_default())
        );
        uses.into_iter()
            .for_each(|at| self.edits.replace(at, instance.clone()));
        self.edits.replace(node, plan.domain.code());
        if let Some(condition) = filter {
            self.edits.replace_later(owner, move |draft| {
                let code = draft.code(owner);
                let (inside, bracket) = code.split_at(code[..code.len() - 1].trim_end().len());
                format!("{inside} if {condition}{bracket}")
            });
        }
        true
    }
}

fn key_of(step: Node<'_>) -> Option<Node<'_>> {
    match step.expr() {
        Expr::Index { key, .. } => Some(key),
        _ => None,
    }
}

/// Refuses to copy the block's collection to a place where a loop variable would capture a name in it.
pub fn check_unshadowed<'a>(plan: &Plan<'a>, at: Node<'a>) -> Result<(), Refusal> {
    let hiding = plan
        .copied_names()
        .into_iter()
        .find_map(|name| model::lookup(&name, at));
    hiding.map_or(Ok(()), |binder| {
        let reason = format!(
            "a loop variable named `{}` would hide the collection of {}",
            binder.name.name(),
            plan.symbol
        );
        Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "rename the loop variable",
        )
        .at(binder.name, "bound here"))
    })
}

pub fn unpaired_trigger(reference: Node<'_>) -> Refusal {
    let reason = "replace_triggered_by pairs two blocks by position, which works only while both have the same keys";
    let remedy = "let both count the same list, or give both the same key at once: tfrefit rekey ADDRESS ADDRESS --key EXPR";
    Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(reference, "paired here")
}
