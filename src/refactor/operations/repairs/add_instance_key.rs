//! `add_instance_key`: names the instance in `BLOCK.attribute`, where the block has `count` or `for_each`.

use std::collections::BTreeSet;

use crate::analysis::origins::WrittenKeys;
use crate::analysis::partners::Partner;
use crate::analysis::{Context, Proven, branches, partners, repetition, visits};
use crate::change::{Draft, Refusal, RefusalCode, or_list};
use crate::instance::Expansion;
use crate::model::{
    self, Assumption, Feature, InstanceKey, Repetition, Support, Symbol, SymbolKind, attributes,
};
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{Expr, Kind, Node, Span, quote};

pub const OPERATION: Operation = Operation {
    name: "add_instance_key",
    doc: "Names the instance in `BLOCK.attribute`, where the block has `count` or `for_each`.",
    target: Target::Expression,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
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
        let block = step.target()?;
        if step.kind() != Kind::Attribute || block.kind() != Kind::Attribute {
            return None;
        }
        let symbol = Symbol::named_by(block)?;
        if matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Local) {
            return None;
        }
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
        let is_excused = cx.module.is_contested(symbol, "count")
            || cx.module.is_contested(symbol, "for_each")
            || cx.module.is_declared_twice(symbol)
            || visits::is_overridden(cx.module, step)
            || symbol.kind == SymbolKind::Module && !read.fails_on_call(cx)
            || matches!(
                cx.project.support(cx.module, &STRICT_KEYS),
                Support::Missing(..)
            );
        if is_excused { None } else { Some(read) }
    }

    /// Terraform rejects the form outright for a resource. For a call it is an ordinary lookup, which may find a key.
    fn fails_on_call(&self, cx: &Context<'a>) -> bool {
        let visits = visits::for_any_inputs(cx, self.step);
        if visits.is_empty() {
            return false;
        }
        if self.is_counted {
            return true;
        }
        let keys = self.keys(cx);
        let written = WrittenKeys::of(cx.project, cx.module, self.repeater);
        if keys.rules_out(|keys| keys.contains(self.step.name()))
            || written.contains(self.step.name()) == Some(true)
        {
            return false;
        }
        let is_output = self.is_output(cx, self.step)
            && !self
                .step
                .next_step()
                .is_some_and(|next| self.is_output(cx, next));
        is_output
            || !keys.rules_out(BTreeSet::is_empty) && visits.iter().any(|visit| visit.is_certain)
    }

    fn is_output(&self, cx: &Context<'a>, step: Node<'a>) -> bool {
        let output = Symbol::untyped(SymbolKind::Output, step.name());
        cx.project
            .callee(cx.module, self.symbol)
            .is_some_and(|callee| callee.declaration(output).is_some())
    }

    /// The keys that the block has in any deployment. There are none unless all are known and none is secret.
    fn keys(&self, cx: &Context<'a>) -> Proven<BTreeSet<String>> {
        match cx.answers(cx.module, |values| {
            known_keys(&values.expansion(self.symbol))
        }) {
            Some(keys) => keys.map(|keys| keys.into_iter().flatten().collect()),
            None => Proven::certain(BTreeSet::new()),
        }
    }

    fn repair(&self, cx: &Context<'a>, draft: &mut Draft<'a>) -> Result<(), Refusal> {
        let (symbol, name) = (self.symbol, self.step.name());
        let argument = if self.is_counted { "count" } else { "for_each" };
        draft.message = Some(format!(
            "{symbol} has `{argument}`, so `.{name}` needs the key of one instance."
        ));

        if symbol.kind == SymbolKind::Module
            && branches::repair_may_convert_other_branch(cx, self.step)
        {
            let reason = "while this branch is not taken the code plans, and the repair could change the type of the other";
            draft.assume(Assumption::Named("same-types".to_owned()), reason);
        }
        let keys = self.keys(cx);
        let partners = partners::around(cx, symbol, self.step);
        let is_key = keys.rules_out(|keys| keys.contains(name));
        if is_key && (partners.is_empty() || self.step.next_step().is_some()) {
            // `["a"]` means what `.a` does, so this is right whatever the keys are.
            let written = Span::new(self.block.span().end, self.step.span().end);
            draft.splice_in(self.step, written, &format!("[{}]", quote(name)));
            return Ok(());
        }
        if cx
            .module
            .definitions(symbol)
            .iter()
            .any(|block| block.encloses(self.step))
        {
            return Err(self.own_attribute());
        }

        // A call's attribute is a lookup, so only its keys show that the code is faulty.
        let is_lookup = symbol.kind == SymbolKind::Module && !self.is_counted;
        if is_lookup {
            draft.rely_on(self.keys(cx));
        }
        let is_ambiguous = is_key
            || name == "count"
            || self.is_used_as_collection()
            || keys.rules_out(BTreeSet::is_empty) && (is_lookup || self.may_be_key(cx));
        let has_one_instance = self.is_counted && self.repeater.index_literal() == Some(1);
        let key = match &partners[..] {
            [only] if !is_ambiguous => {
                draft.rely_on(only.proof.clone());
                only.key.as_str()
            }
            _ if has_one_instance && !is_ambiguous => "0",
            _ => return Err(self.choices(cx, &draft.rely_on(keys), &partners)),
        };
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
        let Some(user) = self.step.consumer() else {
            return false;
        };
        let takes_collection = match user.expr() {
            Expr::Call { name, .. } => matches!(
                name,
                "join" | "toset" | "tolist" | "concat" | "element" | "length"
            ),
            Expr::For(parts) => parts.collection.encloses(self.step),
            Expr::Index { target, .. } | Expr::Splat { source: target, .. } => {
                target.encloses(self.step)
            }
            _ => {
                let name = user.name();
                user.kind() == Kind::Argument
                    && (name == "for_each" || name.ends_with("_ids") || name.ends_with("_arns"))
            }
        };
        takes_collection && attributes::is_usually_primitive(self.step.name())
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

    /// The refusal that shows each form that may have been meant.
    fn choices(&self, cx: &Context<'a>, keys: &BTreeSet<String>, partners: &[Partner]) -> Refusal {
        let mut reason = format!("nothing tells which instance of {} is meant", self.symbol);
        let mut forms = Vec::new();
        for partner in partners {
            forms.push(("for its partner", self.with_key(&partner.key)));
        }
        if partners.is_empty()
            && let Some(key) = self.unproved_key(cx)
        {
            reason += ", or shows that it has every key of this block";
            forms.push(("if it has them", self.with_key(key)));
        }
        forms.extend(self.usual_forms(keys));
        let remedy: Vec<String> = forms
            .iter()
            .map(|(purpose, code)| format!("{purpose}:\n    {code}"))
            .collect();
        let label = if keys.is_empty() {
            "repeated here".to_owned()
        } else {
            format!(
                "the key may be {}",
                or_list(keys.iter().map(|key| quote(key)))
            )
        };
        Refusal::new(RefusalCode::NeedsDecision, reason, remedy.join("\nor "))
            .at(self.repeater, label)
    }

    fn with_key(&self, key: &str) -> String {
        format!("{}[{key}].{}", self.block.text(), self.step.name())
    }

    /// The key of the reader's own instance, if it is of the right kind.
    fn unproved_key(&self, cx: &Context<'a>) -> Option<&'static str> {
        if model::lookup("each", self.step).is_some() {
            return None;
        }
        match repetition::repeated_owner(cx.module, self.step)? {
            (_, Repetition::Count(_)) if self.is_counted => Some("count.index"),
            (_, Repetition::ForEach(_)) if !self.is_counted => Some("each.key"),
            _ => None,
        }
    }

    /// The ways to read a repeated block, each with its purpose.
    fn usual_forms(&self, keys: &BTreeSet<String>) -> Vec<(&'static str, String)> {
        let (block, name) = (self.block.text(), self.step.name());
        let mut forms = Vec::new();
        let repeated = if self.is_counted {
            if name == "count" {
                forms.push(("for their number", format!("length({block})")));
            }
            forms.push((
                "for the only one, or null",
                format!("one({block}[*].{name})"),
            ));
            forms.push(("for one instance", self.with_key("0")));
            forms.push(("for all of them", format!("{block}[*].{name}")));
            format!(
                "count = length({block})\n    ... {}",
                self.with_key("count.index")
            )
        } else {
            let key = quote(keys.first().map_or("KEY", String::as_str));
            forms.push(("for one instance", self.with_key(&key)));
            forms.push(("for all of them", format!("values({block})[*].{name}")));
            format!("for_each = {block}\n    ... each.value.{name}")
        };
        if matches!(
            self.step.top_block().map(Node::name),
            Some("resource" | "data" | "module")
        ) {
            forms.push(("to repeat this block for each of them", repeated));
        }
        forms
    }
}

fn known_keys(expansion: &Expansion<'_>) -> Option<Vec<String>> {
    if expansion.unknown.is_some() || expansion.marks.sensitive {
        return None;
    }
    let mut keys = Vec::new();
    for member in &expansion.members {
        if let Some(InstanceKey::Key(key)) = &member.key {
            keys.push(key.clone());
        }
    }
    Some(keys)
}
