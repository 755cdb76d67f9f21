//! `add_instance_key`: names the instance in `BLOCK.attribute`, where the block has `count` or `for_each`.

mod pairing;

use crate::change::{Draft, Refusal, RefusalCode, or_list};
use crate::model::{
    self, Feature, InstanceKey, Repetition, Support, Symbol, SymbolKind, attributes,
};
use crate::refactor::{Context, Operation, Request, Target, visits};
use crate::syntax::{Expr, Kind, Node, Span, quote};

pub const OPERATION: Operation = Operation {
    name: "add_instance_key",
    target: Target::Expression,
    required: &[],
    optional: &[],
    holes: &[],
    run: |cx, draft, request: &Request<'_, '_>| match Read::faulty(cx, request.target) {
        Some(read) => read.repair(cx, draft),
        None => Ok(()),
    },
};

/// Before this, `a.b.id` read the only instance of a counted resource.
const STRICT_KEYS: Feature = Feature::since("instance keys", [0, 12, 0], [1, 6, 0]);

/// An attribute that is read from all the instances of a block at once.
struct Read<'a> {
    step: Node<'a>,
    /// The code that names the block.
    block: Node<'a>,
    symbol: Symbol<'a>,
    /// The block's `count` or `for_each`.
    repeater: Node<'a>,
    is_counted: bool,
}

impl<'a> Read<'a> {
    fn faulty(cx: &Context<'a>, step: Node<'a>) -> Option<Self> {
        let block = step
            .target()
            .filter(|it| it.kind() == Kind::Attribute && step.kind() == Kind::Attribute)?;
        let symbol = Symbol::named_by(block)
            .filter(|it| !matches!(it.kind, SymbolKind::Variable | SymbolKind::Local))?;
        let (repeater, is_counted) = match cx.module.repetition(symbol) {
            Repetition::Single => return None,
            Repetition::Count(count) => (count, true),
            Repetition::ForEach(collection) => (collection, false),
        };
        let read = Self {
            step,
            block,
            symbol,
            repeater,
            is_counted,
        };
        let is_excused = ["count", "for_each"]
            .iter()
            .any(|name| cx.module.is_contested(symbol, name))
            || visits::is_overridden(cx.module, step)
            || symbol.kind == SymbolKind::Module && !read.fails_on_call(cx)
            || matches!(
                cx.project.support(cx.module, &STRICT_KEYS),
                Support::Missing(..)
            );
        (!is_excused).then_some(read)
    }

    /// Terraform rejects the form outright for a resource. For a call it is an ordinary lookup, which may find a key.
    fn fails_on_call(&self, cx: &Context<'a>) -> bool {
        let visits = visits::in_instance(cx, cx.evaluator.generic(cx.module), self.step);
        let has_output = |step: Node<'a>| {
            let output = Symbol::untyped(SymbolKind::Output, step.name());
            cx.project
                .callee(cx.module, self.symbol)
                .is_some_and(|it| it.declaration(output).is_some())
        };
        let is_output = || has_output(self.step) && !self.step.next_step().is_some_and(has_output);
        !visits.is_empty()
            && match self.keys(cx) {
                _ if self.is_counted => true,
                Some(keys) if keys.iter().any(|key| key == self.step.name()) => false,
                keys => {
                    is_output()
                        || keys.is_some_and(|it| !it.is_empty())
                            && visits.iter().any(|it| it.is_certain)
                }
            }
    }

    /// The keys that the block has in any deployment, if all are known and none is secret.
    fn keys(&self, cx: &Context<'a>) -> Option<Vec<String>> {
        let of = |instance| {
            let expansion = cx.evaluator.expansion(instance, self.symbol);
            let keys = expansion
                .members
                .iter()
                .filter_map(|member| match &member.key {
                    Some(InstanceKey::Key(key)) => Some(key.clone()),
                    _ => None,
                });
            (expansion.unknown.is_none() && !expansion.marks.sensitive)
                .then(|| keys.collect::<Vec<_>>())
        };
        let deployed = || {
            cx.evaluator
                .instances(cx.module)
                .ok()?
                .iter()
                .map(|it| of(*it))
                .collect::<Option<Vec<_>>>()
        };
        let mut keys =
            of(cx.evaluator.generic(cx.module)).or_else(|| Some(deployed()?.concat()))?;
        keys.sort();
        keys.dedup();
        Some(keys)
    }

    fn repair(&self, cx: &Context<'a>, draft: &mut Draft<'a>) -> Result<(), Refusal> {
        let (symbol, name) = (self.symbol, self.step.name());
        let argument = if self.is_counted { "count" } else { "for_each" };
        draft.message = Some(format!(
            "{symbol} has `{argument}`, so `.{name}` needs the key of one instance."
        ));

        let keys = self.keys(cx).unwrap_or_default();
        let partners = pairing::partners(cx, self.symbol, self.step);
        let is_key = keys.iter().any(|key| key == name);
        if is_key && (partners.is_empty() || self.step.next_step().is_some()) {
            let written = Span::new(self.block.span().end, self.step.span().end);
            draft.splice_in(self.step, written, &format!("[{}]", quote(name)));
            return Ok(());
        }
        let is_own = cx
            .module
            .definitions(symbol)
            .iter()
            .any(|block| block.encloses(self.step));
        let is_single = self.is_counted && self.repeater.index_literal() == Some(1);
        let key = match &partners[..] {
            _ if is_own => return Err(self.own_attribute()),
            _ if is_key || name == "count" || self.is_used_as_collection() => None,
            _ if keys.is_empty() && self.may_be_key(cx) => None,
            [only] => {
                draft.relies_on(&only.marks);
                Some(only.key.as_str())
            }
            _ => is_single.then_some("0"),
        };
        let key = key.ok_or_else(|| self.choices(cx, &keys, &partners))?;
        draft.splice_in(
            self.step,
            Span::at(self.block.span().end),
            &format!("[{key}]"),
        );
        Ok(())
    }

    /// In `a.b.primary.id`, it is more likely a key that lacks its brackets than an attribute with an `id`.
    fn may_be_key(&self, cx: &Context<'a>) -> bool {
        let name = self.step.name();
        !self.is_counted
            && self.symbol.kind != SymbolKind::Module
            && self
                .step
                .next_step()
                .is_some_and(|next| attributes::is_identity(next.name()))
            && !matches!(name, "input" | "output" | "outputs" | "result")
            && cx.module.argument(self.symbol, name).is_none()
    }

    /// Whether one instance's attribute, which is a string, stands where a collection belongs.
    fn is_used_as_collection(&self) -> bool {
        let takes_collection = |user: Node<'_>| match user.expr() {
            Expr::Call { name, .. } => {
                matches!(
                    name,
                    "join" | "toset" | "tolist" | "concat" | "element" | "length"
                )
            }
            Expr::For(parts) => parts.collection.encloses(self.step),
            Expr::Index { target, .. } | Expr::Splat { source: target, .. } => {
                target.encloses(self.step)
            }
            _ => {
                user.kind() == Kind::Argument
                    && (user.name() == "for_each"
                        || user.name().ends_with("_ids")
                        || user.name().ends_with("_arns"))
            }
        };
        attributes::is_usually_primitive(self.step.name())
            && self.step.consumer().is_some_and(takes_collection)
    }

    fn own_attribute(&self) -> Refusal {
        let remedy = format!(
            "in a provisioner, a connection or a postcondition, write:\n    self.{}\nelsewhere, repeat the value that it is given",
            self.step.name()
        );
        Refusal::new(
            RefusalCode::NeedsDecision,
            format!("{} cannot read itself, whatever the key", self.symbol),
            remedy,
        )
    }

    fn choices(&self, cx: &Context<'a>, keys: &[String], partners: &[pairing::Partner]) -> Refusal {
        let (block, name) = (self.block.text(), self.step.name());
        let read = |key: &str| format!("{block}[{key}].{name}");
        let mut forms: Vec<_> = partners
            .iter()
            .map(|it| ("for its partner", read(&it.key)))
            .collect();
        let mut reason = format!("nothing tells which instance of {} is meant", self.symbol);
        let unproved =
            match visits::repeated_owner(cx.module, self.step).filter(|_| partners.is_empty()) {
                Some((_, Repetition::Count(_))) if self.is_counted => Some("count.index"),
                Some((_, Repetition::ForEach(_))) if !self.is_counted => Some("each.key"),
                _ => None,
            };
        if let Some(key) = unproved.filter(|_| model::lookup("each", self.step).is_none()) {
            reason += ", or shows that it has every key of this block";
            forms.push(("if it has them", read(key)));
        }
        let (one, all, repeated) = if self.is_counted {
            forms.extend(
                (name == "count").then(|| ("for their number", format!("length({block})"))),
            );
            forms.push((
                "for the only one, or null",
                format!("one({block}[*].{name})"),
            ));
            let repeated = format!("count = length({block})\n    ... {}", read("count.index"));
            (read("0"), format!("{block}[*].{name}"), repeated)
        } else {
            let repeated = format!("for_each = {block}\n    ... each.value.{name}");
            (
                read(&quote(keys.first().map_or("KEY", String::as_str))),
                format!("values({block})[*].{name}"),
                repeated,
            )
        };
        forms.extend([("for one instance", one), ("for all of them", all)]);
        let can_repeat = self
            .step
            .top_block()
            .is_some_and(|it| matches!(it.name(), "resource" | "data" | "module"));
        forms.extend(can_repeat.then_some(("to repeat this block for each of them", repeated)));
        let remedy: Vec<_> = forms
            .iter()
            .map(|(purpose, code)| format!("{purpose}:\n    {code}"))
            .collect();
        let label = match keys {
            [] => "repeated here".to_owned(),
            _ => format!(
                "the key may be {}",
                or_list(keys.iter().map(|key| quote(key)))
            ),
        };
        Refusal::new(RefusalCode::NeedsDecision, reason, remedy.join("\nor "))
            .at(self.repeater, label)
    }
}
