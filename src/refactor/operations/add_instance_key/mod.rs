//! `add_instance_key`: names the instance in `BLOCK.attribute`, where the block has `count` or `for_each`.

mod pairing;

use crate::change::{Draft, Refusal, RefusalCode, or_list};
use crate::model::{Feature, InstanceKey, Repetition, Support, Symbol, SymbolKind};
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
    repetition: Repetition<'a>,
}

impl<'a> Read<'a> {
    fn faulty(cx: &Context<'a>, step: Node<'a>) -> Option<Self> {
        let block =
            step.target().filter(|it| it.kind() == Kind::Attribute && step.kind() == Kind::Attribute)?;
        let symbol = Symbol::named_by(block)
            .filter(|it| !matches!(it.kind, SymbolKind::Variable | SymbolKind::Local))?;
        let repetition = Some(cx.module.repetition(symbol)).filter(|it| !matches!(it, Repetition::Single))?;
        let read = Self { step, block, symbol, repetition };
        let is_excused = ["count", "for_each"].iter().any(|name| cx.module.is_contested(symbol, name))
            || visits::is_overridden(cx.module, step)
            || symbol.kind == SymbolKind::Module && !read.fails_on_call(cx)
            || matches!(cx.project.support(cx.module, &STRICT_KEYS), Support::Missing(..));
        (!is_excused).then_some(read)
    }

    /// Terraform rejects the form outright for a resource. For a call it is an ordinary lookup, which may find a key.
    fn fails_on_call(&self, cx: &Context<'a>) -> bool {
        let visits = visits::in_instance(cx, cx.evaluator.generic(cx.module), self.step);
        let output = Symbol::untyped(SymbolKind::Output, self.step.name());
        let is_output =
            || cx.project.callee(cx.module, self.symbol).is_some_and(|it| it.declaration(output).is_some());
        !visits.is_empty()
            && match (self.repetition, self.keys(cx)) {
                (Repetition::Count(_), _) => true,
                (_, Some(keys)) if keys.iter().any(|key| key == self.step.name()) => false,
                (_, keys) => {
                    is_output()
                        || keys.is_some_and(|it| !it.is_empty()) && visits.iter().any(|it| it.is_certain)
                }
            }
    }

    /// The keys that the block has in any deployment, if all are known and none is secret.
    fn keys(&self, cx: &Context<'a>) -> Option<Vec<String>> {
        let of = |instance| {
            let expansion = cx.evaluator.expansion(instance, self.symbol);
            let keys = expansion.members.iter().filter_map(|member| match &member.key {
                Some(InstanceKey::Key(key)) => Some(key.clone()),
                _ => None,
            });
            (expansion.unknown.is_none() && !expansion.marks.sensitive).then(|| keys.collect::<Vec<_>>())
        };
        let deployed =
            || cx.evaluator.instances(cx.module).ok()?.iter().map(|it| of(*it)).collect::<Option<Vec<_>>>();
        let mut keys = of(cx.evaluator.generic(cx.module)).or_else(|| Some(deployed()?.concat()))?;
        keys.sort();
        keys.dedup();
        Some(keys)
    }

    fn repair(&self, cx: &Context<'a>, draft: &mut Draft<'a>) -> Result<(), Refusal> {
        let (symbol, name) = (self.symbol, self.step.name());
        let argument = if let Repetition::Count(_) = self.repetition { "count" } else { "for_each" };
        draft.message =
            Some(format!("{symbol} has `{argument}`, so `.{name}` needs the key of one instance."));
        draft.reserves(self.step);
        let keys = self.keys(cx).unwrap_or_default();
        let partners = pairing::partners(cx, self.symbol, self.step);
        let is_key = keys.iter().any(|key| key == name);
        if is_key && (partners.is_empty() || self.step.next_step().is_some()) {
            let written = Span::new(self.block.span().end, self.step.span().end);
            draft.splice_in(self.step, written, &format!("[{}]", quote(name)));
            return Ok(());
        }
        let is_own = cx.module.definitions(symbol).iter().any(|block| block.encloses(self.step));
        let is_single =
            matches!(self.repetition, Repetition::Count(count) if count.index_literal() == Some(1));
        let key = match &partners[..] {
            _ if is_own => return Err(self.own_attribute()),
            _ if is_key || name == "count" || self.is_used_as_collection() => None,
            [only] => {
                draft.relies_on(&only.marks);
                Some(only.key.as_str())
            }
            _ => is_single.then_some("0"),
        };
        let key = key.ok_or_else(|| self.choices(cx, &keys, &partners))?;
        draft.splice_in(self.step, Span::at(self.block.span().end), &format!("[{key}]"));
        Ok(())
    }

    /// Whether one instance's attribute, which is a string, stands where a collection belongs.
    fn is_used_as_collection(&self) -> bool {
        let takes_collection = |user: Node<'_>| match user.expr() {
            Expr::Call { name, .. } => {
                matches!(name, "join" | "toset" | "tolist" | "concat" | "element" | "length")
            }
            Expr::For(parts) => parts.collection.encloses(self.step),
            Expr::Index { target, .. } | Expr::Splat { source: target, .. } => target.encloses(self.step),
            _ => {
                user.kind() == Kind::Argument
                    && (user.name() == "for_each"
                        || user.name().ends_with("_ids")
                        || user.name().ends_with("_arns"))
            }
        };
        matches!(self.step.name(), "id" | "arn" | "name")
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
        let (symbol, block, name) = (self.symbol, self.block.text(), self.step.name());
        let mut forms: Vec<(&str, String)> =
            partners.iter().map(|it| ("for its partner", format!("{block}[{}].{name}", it.key))).collect();
        let (Repetition::Count(code) | Repetition::ForEach(code)) = self.repetition else {
            return self.own_attribute();
        };
        let is_block = Symbol::enclosing(self.step)
            .is_some_and(|(_, it)| matches!(it.name(), "resource" | "data" | "module"));
        if let Repetition::Count(_) = self.repetition {
            forms.extend((name == "count").then(|| ("for their number", format!("length({block})"))));
            forms.push(("for the first instance", format!("{block}[0].{name}")));
            forms.push(("for the only one, or null", format!("one({block}[*].{name})")));
            forms.push(("for all of them", format!("{block}[*].{name}")));
            let paired = format!("count = length({block})\n    ... {block}[count.index].{name}");
            forms.extend(is_block.then_some(("to repeat this block for each of them", paired)));
        } else {
            let key = quote(keys.first().map_or("KEY", String::as_str));
            forms.push(("for one instance", format!("{block}[{key}].{name}")));
            forms.push(("for all of them", format!("values({block})[*].{name}")));
            let paired = format!("for_each = {block}\n    ... each.value.{name}");
            forms.extend(is_block.then_some(("to repeat this block for each of them", paired)));
        }
        let remedy: Vec<String> =
            forms.iter().map(|(purpose, code)| format!("{purpose}:\n    {code}")).collect();
        let mut reason = format!("nothing tells which instance of {symbol} is meant");
        if partners.is_empty() && visits::repeated_owner(cx.module, self.step).is_some() {
            reason += ", since this block is not repeated over the same keys";
        }
        let label = if keys.is_empty() {
            "repeated here".to_owned()
        } else {
            format!("the key may be {}", or_list(keys.iter().map(|key| quote(key))))
        };
        Refusal::new(RefusalCode::NeedsDecision, reason, remedy.join("\nor ")).at(code, label)
    }
}
