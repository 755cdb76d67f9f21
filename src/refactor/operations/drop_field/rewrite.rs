//! Makes the edits: the field goes from literals and types, and each read of it becomes the key.

use rustc_hash::{FxHashMap, FxHashSet};

use super::carrier::{Carrier, Key, picked_key};
use super::flow::{Flow, Read};
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::eval::Type;
use crate::model::{Binder, binder_of, free_variables, lookup};
use crate::syntax::{BinaryOp, Expr, Kind, Node, Span, quote};

pub fn apply<'a>(flow: &Flow<'_, 'a>, draft: &mut Draft<'a>) -> Result<(), Refusal> {
    let mut seen = FxHashSet::default();
    flow.removals
        .iter()
        .filter(|it| seen.insert(**it))
        .for_each(|item| remove(flow, draft, *item));
    let reads: Vec<&Read<'a>> = flow
        .reads
        .iter()
        .filter(|it| !draft.is_replaced(it.node) && seen.insert(it.node))
        .collect();
    let mut writer = Writer {
        flow,
        draft,
        reads: &reads,
        names: FxHashMap::default(),
        done: FxHashSet::default(),
    };
    // Edits nest outwards, and the head of a loop may lie inside code that a read copies.
    reads.iter().for_each(|read| writer.prepare(&read.from));
    reads.iter().try_for_each(|read| writer.replace(read))
}

/// Removes an item, and with it an object that was only there to `merge` the field in.
fn remove<'a>(flow: &Flow<'_, 'a>, draft: &mut Draft<'a>, item: Node<'a>) {
    let object = item
        .parent()
        .filter(|it| it.kind() == Kind::Object && it.children().count() == 1);
    let merge = object
        .and_then(Node::parent)
        .filter(|it| it.kind() == Kind::Call && it.name() == "merge");
    // On its own, a base that is null would no longer become an empty object.
    let is_object = |base: Node<'a>| {
        let module = flow
            .cx
            .project
            .owner(base.file().path())
            .and_then(|it| flow.cx.project.module(it));
        module.is_some_and(|it| it.follow_locals(base).kind() == Kind::Object)
    };
    match merge.and_then(|call| Some((call, call.call("merge")?))) {
        Some((call, [base, last])) if Some(last) == object && is_object(base) => {
            unwrap(draft, call, base)
        }
        _ => draft.remove(item),
    }
}

/// Leaves only one argument of a call, which other edits may still change.
fn unwrap<'a>(draft: &mut Draft<'a>, call: Node<'a>, argument: Node<'a>) {
    draft.splice(
        call.file(),
        Span::new(call.span().start, argument.span().start),
        "",
    );
    draft.splice(
        call.file(),
        Span::new(argument.span().end, call.span().end),
        "",
    );
}

struct Writer<'w, 'c, 'a> {
    flow: &'w Flow<'c, 'a>,
    draft: &'w mut Draft<'a>,
    reads: &'w [&'w Read<'a>],
    /// The key variable of each loop that has been given one.
    names: FxHashMap<Node<'a>, String>,
    done: FxHashSet<Node<'a>>,
}

impl<'a> Writer<'_, '_, 'a> {
    /// Brings the key into scope.
    fn prepare(&mut self, from: &Carrier<'a>) {
        match from {
            Carrier::Entry(Key::Loop(owner)) => self.name_key(*owner, false),
            Carrier::Entry(Key::Position(_, index)) => {
                if let Key::Loop(owner) = **index {
                    self.name_key(owner, true);
                }
            }
            Carrier::Entry(Key::Iterator(iterator)) => {
                let source = binder_of(*iterator).and_then(|binder| binder.owner.get("for_each"));
                source
                    .filter(|it| self.done.insert(*it))
                    .into_iter()
                    .for_each(|it| self.unwrap_values(it));
            }
            _ => {}
        }
    }

    fn unwrap_values(&mut self, collection: Node<'a>) {
        let call = collection.bare();
        if let Some([map]) = call.call("values") {
            unwrap(self.draft, call, map);
        }
    }

    /// Gives a loop a first variable that every read in it can see.
    fn name_key(&mut self, owner: Node<'a>, is_index: bool) {
        let Some(parts) = owner.as_loop().filter(|_| !self.names.contains_key(&owner)) else {
            return;
        };
        let value = Binder {
            owner,
            name: parts.value_name,
        };
        let is_visible = |name: &Node<'a>| {
            let own = Some(Binder { owner, name: *name });
            let counted = parts.collection.bare().call::<1>("values").is_some() && !is_index;
            !name.name().starts_with('_')
                && !counted
                && value.uses().all(|it| lookup(name.name(), it) == own)
        };
        let kept = parts
            .key_name
            .filter(is_visible)
            .map(|name| name.name().to_owned());
        let name =
            kept.unwrap_or_else(|| self.fresh_name(owner, parts.value_name.name(), is_index));
        let is_read = |it: Node<'a>| {
            it.consumer()
                .is_some_and(|step| self.reads.iter().any(|read| read.node == step))
        };
        let needs_only_keys = parts.key_name.is_none() && !is_index && value.uses().all(is_read);
        let call = parts.collection.bare();
        match parts.key_name {
            Some(old) => (Binder { owner, name: old }.uses().chain([old]))
                .for_each(|it| self.draft.rename(it, &name)),
            None if needs_only_keys => self.draft.rename(parts.value_name, &name),
            None => self.draft.splice(
                owner.file(),
                Span::at(parts.value_name.span().start),
                format!("{name}, "),
            ),
        }
        match call
            .name_node()
            .filter(|_| call.call::<1>("values").is_some())
        {
            Some(function) if needs_only_keys => self.draft.rename(function, "keys"),
            None if needs_only_keys => {
                self.draft.splice(
                    owner.file(),
                    Span::at(parts.collection.span().start),
                    "keys(",
                );
                self.draft
                    .splice(owner.file(), Span::at(parts.collection.span().end), ")");
            }
            _ if is_index => {}
            _ => self.unwrap_values(call),
        }
        self.names.insert(owner, name);
    }

    fn fresh_name(&self, owner: Node<'a>, value: &str, is_index: bool) -> String {
        let is_taken = |name: &str| {
            let is_related = |other: Node<'a>| other.encloses(owner) || owner.encloses(other);
            let binds = |it: Node<'a>| {
                it.parent().and_then(Node::as_loop).is_some() || it.kind() == Kind::Label
            };
            lookup(name, owner).is_some()
                || owner
                    .descendants()
                    .any(|it| (it.kind() == Kind::Variable || binds(it)) && it.text() == name)
                || self
                    .names
                    .iter()
                    .any(|(other, taken)| taken == name && is_related(*other))
        };
        let own = format!("{value}_{}", self.flow.field);
        let wishes = if is_index {
            vec!["i", "index"]
        } else {
            vec![self.flow.field, &own, "key"]
        };
        layout::fresh_name(wishes, is_taken)
    }

    fn replace(&mut self, read: &Read<'a>) -> Result<(), Refusal> {
        if !self.done.insert(read.node) {
            return Ok(());
        }
        self.finish_inside(read.node)?;
        let key = match &read.from {
            Carrier::Entry(key) => key,
            Carrier::Values(call) => {
                let keys = format!("keys({})", self.copy(read, call.child(1))?);
                self.draft.replace(read.node, &keys);
                return Ok(());
            }
            _ => return Ok(()),
        };
        let code = self.key_code(read, key)?;
        if let Key::Picked(step) = *key {
            return self.replace_picked(read, step, &code);
        }
        let node = if matches!(key, Key::Position(..)) {
            read.node
        } else {
            self.with_fallbacks(read.node, &code)?
        };
        self.draft.replace(node, &code);
        Ok(())
    }

    fn finish_inside(&mut self, code: Node<'a>) -> Result<(), Refusal> {
        let reads = self.reads;
        reads
            .iter()
            .filter(|inner| code.encloses(inner.node))
            .try_for_each(|inner| self.replace(inner))
    }

    /// Code from elsewhere, which must mean the same in the place of a read.
    fn copy(&mut self, read: &Read<'a>, code: Option<Node<'a>>) -> Result<String, Refusal> {
        let is_seen = |code: &Node<'a>| {
            free_variables(*code).all(|it| lookup(it.name(), read.node) == binder_of(it))
        };
        let code = code.filter(is_seen).ok_or_else(|| out_of_scope(read))?;
        self.finish_inside(code)?;
        Ok(self.draft.code(code))
    }

    fn key_code(&mut self, read: &Read<'a>, key: &Key<'a>) -> Result<String, Refusal> {
        Ok(match key {
            Key::Iterator(iterator) => format!("{}.key", iterator.name()),
            Key::Variable(name) if self.sees_variables(read.node) => format!("var.{name}"),
            Key::Lost | Key::Variable(_) => return Err(out_of_scope(read)),
            Key::Loop(owner) => self
                .names
                .get(owner)
                .cloned()
                .ok_or_else(|| out_of_scope(read))?,
            Key::Position(values, index) => {
                let keys = format!("keys({})", self.copy(read, values.child(1))?);
                match **index {
                    Key::Picked(step) if step.kind() == Kind::Call => {
                        format!("element({keys}, {})", self.copy(read, picked_key(step))?)
                    }
                    Key::Picked(step) => format!("{keys}[{}]", self.copy(read, picked_key(step))?),
                    _ => format!("{keys}[{}]", self.key_code(read, index)?),
                }
            }
            Key::Picked(step) => match picked_key(*step) {
                Some(key) if matches!(key.kind(), Kind::Name | Kind::Number) => quote(key.text()),
                key => {
                    let (code, cx) = (self.copy(read, key)?, self.flow.cx);
                    let value = key.map(|key| cx.value_in(cx.evaluator.generic(read.module), key));
                    if value.is_some_and(|it| it.ty() == Type::String) {
                        code
                    } else {
                        format!("tostring({code})")
                    }
                }
            },
        })
    }

    /// A validation has to keep to its own variable, and a sensitive entry's field is not its plain key.
    fn sees_variables(&self, at: Node<'a>) -> bool {
        let is_validation = at
            .top_block()
            .is_some_and(|block| block.is_block("variable"));
        lookup("var", at).is_none() && !is_validation && !self.flow.is_sensitive()
    }

    /// The bare key would not fail where the map lacks it, would not be sensitive, and is no reference.
    /// Where one of those matters, the key is looked up among the map's keys instead.
    fn replace_picked(
        &mut self,
        read: &Read<'a>,
        step: Node<'a>,
        key: &str,
    ) -> Result<(), Refusal> {
        let cx = self.flow.cx;
        let is_catching = |it: Node<'a>| {
            it.kind() == Kind::Call && matches!(it.name(), "try" | "can") && it.encloses(step)
        };
        let is_present = || {
            cx.value_in(cx.evaluator.generic(read.module), step)
                .entries()
                .is_some()
        };
        let is_caught = read.node.ancestors().any(is_catching) && !is_present();
        let needs_map = is_needed_reference(read.node, self.flow.field) || self.flow.is_sensitive();
        let call = read.node.consumer().unwrap_or(read.node);
        let (node, code) = match call.call("try") {
            _ if !is_caught && !needs_map => (self.with_fallbacks(read.node, key)?, key.to_owned()),
            Some([_, other]) if !needs_map && other.kind() == Kind::String => (
                call,
                format!(
                    "can({}) ? {key} : {}",
                    self.draft.code(step),
                    self.draft.code(other)
                ),
            ),
            _ if is_caught && call.call::<1>("can").is_some() => (read.node, self.draft.code(step)),
            _ => {
                let map = if step.kind() == Kind::Call {
                    step.child(1)
                } else {
                    step.target()
                };
                let keys = format!("keys({})", self.copy(read, map)?);
                (read.node, format!("{keys}[index({keys}, {key})]"))
            }
        };
        self.draft.replace(node, &code);
        Ok(())
    }

    /// The read, with any code around it that only stands in for a missing field.
    fn with_fallbacks(&mut self, read: Node<'a>, key: &str) -> Result<Node<'a>, Refusal> {
        let Some(outer) = read.consumer() else {
            return Ok(read);
        };
        let is_first = outer.child(1) == Some(read.dressed());
        let is_idle = match outer.expr() {
            Expr::Call { name: "try", .. } => is_first,
            Expr::Call {
                name: "coalesce", ..
            } => is_first && outer.children().skip(2).all(|it| it.text() == key),
            Expr::Conditional { condition, yes, no } => match condition.bare().expr() {
                Expr::Binary { op, left, right }
                    if left.same_code(read) && right.kind() == Kind::Null =>
                {
                    let (present, absent) = if op == BinaryOp::NotEqual {
                        (yes, no)
                    } else {
                        (no, yes)
                    };
                    present.bare() == read && absent.text() == key
                }
                _ => false,
            },
            _ => false,
        };
        if !is_idle {
            return Ok(read);
        }
        self.finish_inside(outer)?;
        self.with_fallbacks(outer, key)
    }
}

/// A validation has to refer to its variable, and any other condition to something.
fn is_needed_reference(read: Node<'_>, field: &str) -> bool {
    let condition = read
        .enclosing(Kind::Argument)
        .filter(|it| it.name() == "condition");
    condition.is_some_and(|condition| {
        let is_picked = |root: Node<'_>| {
            read.encloses(root)
                || root
                    .ancestors()
                    .any(|step| step.step_name().is_some_and(|name| name == field))
        };
        read.top_block()
            .is_some_and(|block| block.is_block("variable"))
            || free_variables(condition).all(is_picked)
    })
}

fn out_of_scope(read: &Read<'_>) -> Refusal {
    let reason = "the field is read from the whole object where the code for its key cannot stand";
    Refusal::new(
        RefusalCode::ValueEscapes,
        reason,
        "change that read by hand, and run again",
    )
    .at(read.node, "read here")
}
