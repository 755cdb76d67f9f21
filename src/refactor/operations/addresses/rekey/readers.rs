//! Every reference to a rekeyed block, rewritten so that it keeps its value, its order and its type.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::edits::Edits;
use super::group::Partners;
use super::plan::{Guarding, Plan, elements_code, holds_only_strings};
use super::read::Read;
use super::{copies, refusals};
use crate::analysis::repetition::picked_from;
use crate::analysis::{Context, Proven, Sensitivity, waits};
use crate::change::{Draft, Refusal, RefusalCode};
use crate::eval::Type;
use crate::model::{
    self, Binder, InstanceKey, Module, Reference, Role, Symbol, SymbolKind, Usage, free_variables,
    is_builtin_field,
};
use crate::refactor::operations::addresses::checks::check_has_outputs;
use crate::syntax::{Expr, Kind, Node, SourceFile, quote};

pub struct Readers<'r, 'a> {
    pub cx: &'r Context<'a>,
    pub draft: &'r mut Draft<'a>,
    pub plan: Rc<Plan<'a>>,
    /// Every block that the fix converts.
    pub members: &'r FxHashSet<Symbol<'a>>,
    /// Those of them that get the same keys as this one.
    pub partners: &'r Partners<'a>,
    pub edits: &'r mut Edits<'a>,
}

impl<'a> Readers<'_, 'a> {
    pub fn rewrite(&mut self, reference: Reference<'a>) -> Result<(), Refusal> {
        let node = reference.node;
        match reference.usage {
            Usage::Value if self.is_in_replaced_count(node) => {}
            Usage::Value => self.value(node)?,
            // An instance in `depends_on` stands for its whole block, so no key is as good as a stale one.
            Usage::DependsOn => {
                if self.fixed_key(node).is_err()
                    && let Some(step) = node.next_step()
                {
                    self.edits.replace(step, node.code().into_owned());
                }
            }
            Usage::ImportTarget if let Some((step, proof)) = self.imported_in_loop(node) => {
                self.draft.rely_on(proof);
                self.edits.replace(
                    step,
                    format!(
                        "{}[{}]",
                        node.code(),
                        self.plan.key_of("each.value", "each.key")
                    ),
                );
            }
            Usage::ReplaceTrigger | Usage::ImportTarget | Usage::TestTarget => {
                self.fixed_key(node)?
            }
            Usage::Quoted => self
                .edits
                .replace(node, quote(&self.plan.symbol.to_string())),
            Usage::History | Usage::Provider | Usage::Setting => {}
        }
        Ok(())
    }

    fn is_in_replaced_count(&self, node: Node<'a>) -> bool {
        let owner = node.enclosing(Kind::Block).and_then(Symbol::declared_by);
        node.is_in_argument("count") && owner.is_some_and(|owner| self.members.contains(&owner))
    }

    /// Whether an index is the own position of a block that gets the same keys.
    fn is_paired(&self, index: Node<'a>) -> bool {
        let (object, field) = if self.plan.domain.is_for_each() {
            ("each", "key")
        } else {
            ("count", "index")
        };
        let owner = index.top_block().and_then(Symbol::declared_by);
        is_builtin_field(index, object, field)
            && owner.is_some_and(|owner| self.partners.contains(&owner))
    }

    /// The step in `to = block[each.key]`, in an `import` that goes through the same list. An address takes no
    /// function and converts nothing, so the new key has to be the element or a field of it, and a string.
    fn imported_in_loop(&self, node: Node<'a>) -> Option<(Node<'a>, Proven<()>)> {
        let (module, plan, step) = (self.cx.module, &self.plan, node.next_step()?);
        let is_own = is_builtin_field(key_of(step)?, "each", "key")
            && module.files.iter().any(|file| file.root().encloses(node))
            && plan
                .domain
                .is_listed_by(module, node.top_block()?.get("for_each")?);
        let key = SourceFile::expression(&plan.key);
        let is_plain = key.root().traversal_root().text() == "_item"
            && key
                .root()
                .descendants()
                .all(|part| matches!(part.kind(), Kind::Attribute | Kind::Name | Kind::Variable));
        if !is_own || !is_plain {
            return None;
        }
        let all_keys = format!(
            "[for _item in {} : {}]",
            elements_code(plan.domain),
            plan.key
        );
        Some((step, holds_only_strings(self.cx, &all_keys)?))
    }

    /// Rewrites the key in a place that takes no expression as one.
    fn fixed_key(&mut self, node: Node<'a>) -> Result<(), Refusal> {
        let Some(step) = node.next_step() else {
            return Ok(());
        };
        let Some(index) = key_of(step) else {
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
        if old.is_none() && model::trigger_around(node).is_some() {
            return Err(refusals::unpaired_trigger(step));
        }
        let key = match old {
            Some(old) if self.cx.project.sources.role(node.file().path()) == Role::Test => {
                self.plan.keys.literal_key_in_test(node, &old)
            }
            Some(old) => self.plan.keys.literal_key(&old),
            None => None,
        };
        let Some(key) = key else {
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
        };
        self.edits.replace(step, format!("{}{key}", node.code()));
        Ok(())
    }

    /// Rewrites a reference in an expression.
    fn value(&mut self, node: Node<'a>) -> Result<(), Refusal> {
        let splat = match node.next_step() {
            Some(step) if step.modern_kind() == Kind::Splat && !self.plan.domain.is_for_each() => {
                Some(step)
            }
            _ => None,
        };
        let all = splat.unwrap_or(node);
        // A splat fails if it does for any instance, which only a first attribute is sure not to.
        let needs_all = splat.is_some_and(|splat| {
            model::may_fail(splat)
                && splat.splat_attribute().is_none()
                && splat.child(1).is_some_and(|each| each.target().is_some())
        });
        if !needs_all
            && all
                .consumer()
                .is_some_and(|call| call.call::<1>("length").is_some())
        {
            if let Some(splat) = splat {
                self.edits.replace(splat, node.code().into_owned());
            }
            return Ok(());
        }
        check_has_outputs(self.cx, self.plan.symbol, node)?;
        self.plan.check_copy_to(node)?;
        copies::check_conversion_in_test(self.cx, &self.plan, node)?;
        copies::check_files_stay(self.cx, &self.plan)?;
        let read = Read {
            plan: Rc::clone(&self.plan),
            block: node,
            steps: splat.and_then(|splat| splat.child(1)),
            keeps_wait: waits::instance_step(node).is_none()
                && (self.plan.symbol.kind == SymbolKind::Module
                    || waits::has_several_instances(self.cx.module, self.plan.symbol))
                && waits::is_awaited(self.cx, node),
        };
        let is_done = self.named_instance(&read, all)
            || !needs_all && self.indexed_instance(&read, all)?
            || splat.is_none() && self.through_loop(node);
        if !is_done {
            self.check_refresh_only_runs(node)?;
            self.all_instances(read, all);
        }
        Ok(())
    }

    /// Rebuilds the list or the map that the block was.
    fn all_instances(&mut self, read: Read<'a>, all: Node<'a>) {
        if self.plan.domain.is_for_each() {
            match all.consumer() {
                Some(call) if call.call::<1>("values").is_some() => self
                    .edits
                    .replace_later(call, move |draft| read.sequence(draft)),
                Some(call) if call.call::<1>("keys").is_some() => {
                    self.edits.replace(call, read.old_keys())
                }
                _ => self
                    .edits
                    .replace_later(all, move |draft| read.mapping(draft)),
            }
        } else if self.has_typed_outputs() {
            self.edits.replace_later(all, move |draft| {
                format!("tolist({})", read.sequence(draft))
            });
        } else {
            self.edits
                .replace_later(all, move |draft| read.sequence(draft));
        }
    }

    /// Rewrites the code that picks one of `all` the instances by an old key that is written out. False if there is none.
    fn named_instance(&mut self, read: &Read<'a>, all: Node<'a>) -> bool {
        let Some(step) = all.next_step() else {
            return false;
        };
        let Some(old) = step.step_name() else {
            return false;
        };
        let Some(new) = self
            .plan
            .keys
            .literal_key(&InstanceKey::Key(old.to_string()))
        else {
            return false;
        };
        // A literal key stays one, where looking it up would copy a whole loop.
        if self.plan.domain.node.kind() == Kind::For && !model::may_fail(step) && !read.keeps_wait {
            self.edits
                .replace(step, format!("{}{new}", read.block.code()));
            return true;
        }
        let (read, old) = (read.clone(), quote(&old));
        let key = self.plan.key_of(&self.plan.item_at(&old), &old);

        self.edits
            .replace_later(step, move |draft| read.instance(draft, &key));
        true
    }

    /// Rewrites the code that picks one of `all` the instances by any other index. False if there is none, or it needs them all.
    fn indexed_instance(&mut self, read: &Read<'a>, all: Node<'a>) -> Result<bool, Refusal> {
        let Some((whole, index)) = index_into(all) else {
            return Ok(false);
        };
        let read = read.clone();
        if self.is_paired(index) {
            self.edits.reveal_each(whole)?;
            self.edits
                .replace_later(whole, move |draft| read.instance(draft, "each.key"));
        } else if read.steps.is_none()
            && (self.is_inside(all) || self.feeds_own_call(all))
            && free_variables(index).next().is_none()
        {
            // In the block's own provisioner, only a literal key avoids a cycle.
            self.fixed_key(read.block)?;
        } else if self.cx.sensitivity(index) == Sensitivity::Sensitive {
            // A tuple passes the mark of its index on, and an object does not.
            return Ok(false);
        } else if !model::may_fail_unseen(whole) || self.fails_as_before(whole, index) {
            let conversion = self.conversion_of(whole, index);

            self.edits.replace_later(whole, move |draft| {
                read.instance(draft, &read.picked_key(draft, whole, index, conversion))
            });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Indexing converts its index, and a key that is computed from the old position has to do so itself.
    fn conversion_of(&self, whole: Node<'a>, index: Node<'a>) -> Option<&'static str> {
        let plan = &self.plan;
        let (ty, function) = if plan.domain.is_for_each() {
            (Type::String, "tostring")
        } else {
            (Type::Number, "tonumber")
        };
        let uses_position = plan.is_own_position() || plan.key_uses(&["_index", "_key"]);
        (whole.kind() != Kind::Call && uses_position && self.cx.generic_value(index).ty() != ty)
            .then_some(function)
    }

    /// A refresh-only run makes no instances, so an output that looks each one up would fail in it.
    fn check_refresh_only_runs(&self, reference: Node<'a>) -> Result<(), Refusal> {
        let (module, graph) = (self.cx.module, self.cx.dependencies());
        let Some(run) = self
            .cx
            .project
            .runs_of(module)
            .into_iter()
            .find(|run| run.only_refreshes())
        else {
            return Ok(());
        };
        let mut outputs = module.blocks("output").filter_map(Symbol::declared_by);
        let reaches_output = Symbol::user_of(reference).is_some_and(|user| {
            outputs.any(|output| output == user || graph.leads_to(output, user))
        });
        if self.plan.keeps_order() || self.plan.symbol.kind == SymbolKind::Module || !reaches_output
        {
            return Ok(());
        }
        let reason = format!(
            "an output would look up each instance of {}, and a refresh-only test run may have none",
            self.plan.symbol
        );
        Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "convert the block by hand, with that test",
        )
        .at(run.block, "this run"))
    }

    /// An old key that does not exist must still fail, even if a new one is spelled the same.
    /// Without the first index there is no instance at all, and `element` wraps around.
    fn fails_as_before(&self, whole: Node<'a>, index: Node<'a>) -> bool {
        self.plan.keeps_gaps()
            || !self.plan.domain.is_for_each()
                && (index.index_literal() == Some(0) || whole.kind() == Kind::Call)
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
        let callee = self.cx.project.callee(self.cx.module, self.plan.symbol);
        callee.is_some_and(Module::has_typed_outputs)
    }

    /// Whether a module call is given a value that comes from this code. A literal key waits for one output alone,
    /// and any other for the whole call.
    fn feeds_own_call(&self, node: Node<'a>) -> bool {
        self.plan.symbol.kind == SymbolKind::Module
            && Symbol::user_of(node)
                .is_some_and(|user| self.cx.dependencies().leads_to(self.plan.symbol, user))
    }

    /// Lets a `for` over the instances go through the elements instead, if that reads well.
    fn through_loop(&mut self, node: Node<'a>) -> bool {
        let plan = &self.plan;
        let Some(owner) = node.consumer() else {
            return false;
        };
        let (Some(parts), Some(element)) = (owner.as_loop(), Binder::of_value(owner)) else {
            return false;
        };
        let item = element.name.name();
        // Without a use of the element, nothing would wait for the block.
        if parts.collection.unwrapped() != node
            || plan.keeps_order()
            || item == "each"
            || element.uses().next().is_none()
        {
            return false;
        }
        let position = match Binder::of_key(owner) {
            None if plan.is_own_position() => Some(element),
            None if plan.key_uses(&["_index", "_key"]) => return false,
            position => position,
        };
        if !element
            .uses()
            .all(|at| self.can_look_up_at(at, node, position))
        {
            return false;
        }
        let takes_filter =
            owner.kind() == Kind::For && parts.condition.is_none() && !owner.text().contains('\n');
        match plan.guarding.clone() {
            Guarding::None => {}
            Guarding::Filter(condition)
                if takes_filter && plan.check_copy_to(parts.value).is_ok() =>
            {
                self.edits.replace_later(owner, move |draft| {
                    with_filter(&draft.code(owner), &condition)
                })
            }
            Guarding::Filter(_) | Guarding::Conditional(_) => return false,
        }

        let position = position.map_or("", |binder| binder.name.name());
        let instance = format!("{}[{}]", node.code(), plan.key_of(item, position));
        for at in element.uses() {
            self.edits.replace(at, instance.clone());
        }
        self.edits.replace(node, elements_code(plan.domain));
        true
    }

    /// Whether the block, its collection and the loop's position can all be named at a place inside the loop.
    fn can_look_up_at(&self, at: Node<'a>, block: Node<'a>, position: Option<Binder<'a>>) -> bool {
        self.plan.check_copy_to(at).is_ok()
            && self.draft.copy(block, at).is_ok()
            && position.is_none_or(|binder| model::lookup(binder.name.name(), at) == Some(binder))
    }
}

fn key_of(step: Node<'_>) -> Option<Node<'_>> {
    match step.expr() {
        Expr::Index { key, .. } => Some(key),
        _ => None,
    }
}

/// The whole of `list[index]` or `element(list, index)` around a list, with the index.
pub fn index_into(list: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let whole = list.consumer()?;
    let index = key_of(whole).or(whole.child(2))?;
    let (picked, _) = picked_from(index.unwrapped())?;
    (picked.unwrapped() == list).then_some((whole, index))
}

/// A `for` on one line, with an `if` at its end.
fn with_filter(code: &str, condition: &str) -> String {
    let (inside, bracket) = code.split_at(code[..code.len() - 1].trim_end().len());
    format!("{inside} if {condition}{bracket}")
}
