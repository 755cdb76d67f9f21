//! Makes the edits: the field goes from literals and types, and each read of it becomes the key.

use rustc_hash::{FxHashMap, FxHashSet};

use super::field_search::FieldSearch;
use crate::analysis::dependencies::carries_a_wait;
use crate::analysis::flow::{Key, Read, Uses, picked_key};
use crate::analysis::{Context, Sensitivity, Values, Verdict};
use crate::change::{Draft, Refusal, RefusalCode};
use crate::eval::{self, Cause, Type};
use crate::model::{Binder, binder_of, free_variables, lookup};
use crate::refactor::operations::arguments::drop_field::{Symbol, SymbolKind};
use crate::syntax::{BinaryOp, Expr, ForExpr, Kind, Node, Span, quote};

pub fn apply<'a>(
    found: &FieldSearch<'_, 'a>,
    uses: &Uses<'a>,
    draft: &mut Draft<'a>,
) -> Result<(), Refusal> {
    let mut seen = FxHashSet::default();
    for &item in &found.removals {
        if seen.insert(item) {
            remove(found.cx, draft, item);
        }
    }
    let mut reads = found.reads(uses);
    reads.retain(|read| !draft.is_replaced(read.node) && seen.insert(read.node));
    let mut writer = Writer {
        found,
        draft,
        reads: &reads,
        names: FxHashMap::default(),
        done: FxHashSet::default(),
        waits: Vec::new(),
    };
    // Edits nest outwards, and the head of a loop may lie inside code that a read copies.
    for read in &reads {
        writer.bring_into_scope(&read.key);
    }
    for read in &reads {
        writer.replace(read)?;
    }
    for (block, awaited) in writer.waits {
        draft.set_list(block, "depends_on", &awaited);
    }
    Ok(())
}

/// Removes an item, and with it an object that was only there to `merge` the field in.
fn remove<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, item: Node<'a>) {
    if let Some(object) = item.parent() && object.kind() == Kind::Object && object.children().count() == 1
&& let Some(call) = object.parent() && let Some([base, last]) = call.call("merge") && last == object
&& let Some(module) = cx.project.module_of(base.file().path())
// On its own, a base that is null would no longer become an empty object.
&& module.follow_locals(base).kind() == Kind::Object
    {
        unwrap(draft, call, base);
    } else {
        draft.remove(item);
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

/// What the first variable of a loop has to give.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Key,
    /// The position in `values(map)`.
    Index,
}

struct Writer<'w, 's, 'a> {
    found: &'w FieldSearch<'s, 'a>,
    draft: &'w mut Draft<'a>,
    reads: &'w [&'w Read<'a>],
    /// The first variable of each loop that has been given one.
    names: FxHashMap<Node<'a>, String>,
    done: FxHashSet<Node<'a>>,
    /// The blocks that have to go on waiting for a map that they no longer read.
    waits: Vec<(Node<'a>, Vec<String>)>,
}

impl<'a> Writer<'_, '_, 'a> {
    fn bring_into_scope(&mut self, key: &Key<'a>) {
        match key {
            Key::Loop(owner) => self.name_key(*owner, Wanted::Key),
            Key::Position(_, index) => {
                if let Key::Loop(owner) = **index {
                    self.name_key(owner, Wanted::Index);
                }
            }
            Key::Iterator(iterator) => {
                if let Some(binder) = binder_of(*iterator)
                    && let Some(collection) = binder.owner.get("for_each")
                    && self.done.insert(collection)
                {
                    self.unwrap_values(collection);
                }
            }
            _ => {}
        }
    }

    fn unwrap_values(&mut self, collection: Node<'a>) {
        let call = collection.unwrapped();
        if let Some([map]) = call.call("values") {
            unwrap(self.draft, call, map);
        }
    }

    /// Gives a loop a first variable that every read in it can see.
    fn name_key(&mut self, owner: Node<'a>, wanted: Wanted) {
        let (Some(parts), Some(entry)) = (owner.as_loop(), Binder::of_value(owner)) else {
            return;
        };
        if self.names.contains_key(&owner) {
            return;
        }
        let name = self.choose_name(parts, entry, wanted);
        if let Some(old) = Binder::of_key(owner) {
            self.draft.rename_binder(old, &name);
        } else if wanted == Wanted::Key && entry.uses().all(|variable| self.is_read_there(variable))
        {
            self.loop_over_keys(parts, &name);
            self.names.insert(owner, name);
            return;
        } else {
            self.draft.splice(
                owner.file(),
                Span::at(parts.value_name.span().start),
                format!("{name}, "),
            );
        }
        if wanted == Wanted::Key {
            self.unwrap_values(parts.collection);
        }
        self.names.insert(owner, name);
    }

    /// The name that the loop's first variable has, if that will do, or else a new one.
    fn choose_name(&mut self, parts: ForExpr<'a>, entry: Binder<'a>, wanted: Wanted) -> String {
        let was_position =
            wanted == Wanted::Key && parts.collection.unwrapped().call::<1>("values").is_some();
        if let Some(old) = Binder::of_key(entry.owner)
            && let name = old.name.name()
            && !name.starts_with('_')
            && !was_position
            && entry
                .uses()
                .all(|variable| lookup(name, variable) == Some(old))
        {
            return name.to_owned();
        }
        let field = self.found.field;
        match wanted {
            Wanted::Index => self.draft.fresh_name(&["i", "index"], entry.owner),
            Wanted::Key => self.draft.fresh_name(
                &[field, &format!("{}_{field}", entry.name.name()), "key"],
                entry.owner,
            ),
        }
    }

    fn is_read_there(&self, entry: Node<'a>) -> bool {
        self.reads
            .iter()
            .any(|read| Some(read.node) == entry.consumer())
    }

    /// A loop that reads nothing but the field needs only the keys.
    fn loop_over_keys(&mut self, parts: ForExpr<'a>, name: &str) {
        self.draft.rename(parts.value_name, name);
        let (call, span) = (parts.collection.unwrapped(), parts.collection.span());
        if call.call::<1>("values").is_some()
            && let Some(function) = call.name_node()
        {
            self.draft.rename(function, "keys");
        } else {
            self.draft
                .splice(call.file(), Span::at(span.start), "keys(");
            self.draft.splice(call.file(), Span::at(span.end), ")");
        }
    }

    fn replace(&mut self, read: &Read<'a>) -> Result<(), Refusal> {
        if !self.done.insert(read.node) {
            return Ok(());
        }
        self.finish_inside(read.node)?;
        if matches!(read.key, Key::Picked(_))
            && read.node.traversal_root().kind() == Kind::SplatElement
        {
            return Err(out_of_scope(read));
        }
        let code = self.key_code(read, &read.key)?;
        let node = match read.key {
            Key::Picked(step) => return self.replace_picked(read, step, &code),
            Key::Values(_) | Key::Position(..) => read.node,
            _ => self.with_fallbacks(read.node, &code)?,
        };
        self.draft.replace(node, &code);
        Ok(())
    }

    fn finish_inside(&mut self, code: Node<'a>) -> Result<(), Refusal> {
        for inner in self.reads {
            if code.encloses(inner.node) {
                self.replace(inner)?;
            }
        }
        Ok(())
    }

    /// Code from elsewhere, which must mean the same in the place of a read.
    fn copy(&mut self, read: &Read<'a>, code: Option<Node<'a>>) -> Result<String, Refusal> {
        let code = code.ok_or_else(|| out_of_scope(read))?;
        self.finish_inside(code)?;
        self.draft.copy(code, read.node)
    }

    fn key_code(&mut self, read: &Read<'a>, key: &Key<'a>) -> Result<String, Refusal> {
        match key {
            Key::Iterator(iterator) => Ok(format!("{}.key", iterator.name())),
            Key::Variable(name) if self.sees_variables(read.node) => Ok(format!("var.{name}")),
            Key::Loop(owner) if let Some(name) = self.names.get(owner) => Ok(name.clone()),
            Key::Lost | Key::Own | Key::Variable(_) | Key::Loop(_) => Err(out_of_scope(read)),
            Key::Values(call) => Ok(format!("keys({})", self.copy(read, call.child(1))?)),
            Key::Position(call, index) => {
                let keys = self.key_code(read, &Key::Values(*call))?;
                Ok(match **index {
                    Key::Picked(step) if step.kind() == Kind::Call => {
                        format!("element({keys}, {})", self.copy(read, picked_key(step))?)
                    }
                    Key::Picked(step) => format!("{keys}[{}]", self.copy(read, picked_key(step))?),
                    _ => format!("{keys}[{}]", self.key_code(read, index)?),
                })
            }
            Key::Picked(step) => {
                self.picked_code(read, picked_key(*step).ok_or_else(|| out_of_scope(read))?)
            }
        }
    }

    /// The key that picks an entry, as a string.
    fn picked_code(&mut self, read: &Read<'a>, key: Node<'a>) -> Result<String, Refusal> {
        if matches!(key.kind(), Kind::Name | Kind::Number)
            && let Ok(value) = eval::constant(key)
            && let Some(text) = value.to_text()
        {
            return Ok(quote(&text));
        }
        let code = self.copy(read, Some(key))?;
        let is_string = self.found.cx.generic_value_in(read.module, key).ty() == Type::String;
        Ok(if is_string {
            code
        } else {
            format!("tostring({code})")
        })
    }

    /// A validation has to keep to its own variable, and a sensitive entry's field is not its plain key.
    fn sees_variables(&self, at: Node<'a>) -> bool {
        lookup("var", at).is_none() && !is_in_variable(at) && !self.found.is_secret
    }

    /// The key alone would not fail where the map lacks it, would not be sensitive, and is no reference.
    /// Where one of those matters, the key is looked up among the map's keys instead.
    fn replace_picked(
        &mut self,
        read: &Read<'a>,
        step: Node<'a>,
        key: &str,
    ) -> Result<(), Refusal> {
        let is_caught = self.is_failure_caught(read, step);
        if self.would_convert_other_branch(read, step) {
            let reason = "this read fails for a missing key, and so has no type; a string in its place would convert the other branch";
            let remedy = "make the other branch a string, and run again";
            return Err(
                Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(read.node, "read here")
            );
        }
        let needs_map = is_needed_reference(read.node, self.found.field)
            || self.needs_mark_of_map(read, step)?
            || !self.keep_wait(read);
        let call = read.node.consumer().unwrap_or(read.node);
        let is_known = !self.has_unknown_entries(read, step);
        let (node, code) = match call.call("try") {
            _ if !is_caught && !needs_map => (self.with_fallbacks(read.node, key)?, key.to_owned()),
            Some([_, other]) if !needs_map && is_known && other.kind() == Kind::String => (
                call,
                format!(
                    "can({}) ? {key} : {}",
                    self.draft.code(step),
                    self.draft.code(other)
                ),
            ),
            _ if is_caught && is_known && call.call::<1>("can").is_some() => {
                (read.node, self.draft.code(step))
            }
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

    /// Whether a read gets a sensitive mark from its map. A sensitive key marks what it picks from a map, and
    /// not what it picks from an object.
    fn needs_mark_of_map(&self, read: &Read<'a>, step: Node<'a>) -> Result<bool, Refusal> {
        let is_sensitive =
            |code| self.found.cx.sensitivity_in(read.module, code) == Sensitivity::Sensitive;
        let is_unmarked = read
            .node
            .descendants()
            .any(|node| node.call::<1>("nonsensitive").is_some());
        if is_unmarked || !self.found.is_secret && picked_key(step).is_some_and(is_sensitive) {
            let reason =
                "the key in the place of this read may not be as sensitive as the field is";
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "change that read by hand, and run again",
            )
            .at(read.node, "read here"));
        }
        Ok(self.found.is_secret || is_sensitive(read.node))
    }

    /// `can` of an entry has no answer while any of its fields waits for apply.
    fn has_unknown_entries(&self, read: &Read<'a>, step: Node<'a>) -> bool {
        let map = if step.kind() == Kind::Call {
            step.child(1)
        } else {
            step.target()
        };
        let is_known = |values: &Values<'_, 'a>| match values.of(map?).cause() {
            Some(Cause::Apply(_)) => Some(false),
            Some(_) => None,
            None => Some(true),
        };
        matches!(self.found.cx.holds(read.module, is_known), Verdict::Refuted)
    }

    /// Has a block go on waiting for what the map waits for. False if only a read of the map can do that.
    fn keep_wait(&mut self, read: &Read<'a>) -> bool {
        let (project, module) = (self.found.cx.project, read.module);
        let root = read.node.descendants().find_map(Symbol::starting_at);
        let (Some((map, _)), Some((user, block))) = (root, Symbol::enclosing(read.node)) else {
            return true;
        };
        let stays = |code: Node<'a>| {
            block.encloses(code) && !self.reads.iter().any(|own| own.node.encloses(code))
        };
        // Each input of a call has waits of its own.
        let is_still_read = user.kind != SymbolKind::Module
            && module
                .own_references(map)
                .iter()
                .any(|reference| stays(reference.node));
        if is_still_read
            || module.declaration(map).is_none()
            || !carries_a_wait(project, module, map)
        {
            return true;
        }
        if user.kind != SymbolKind::Resource
            || block.is_json()
            || module.definitions(user).len() > 1
        {
            return false;
        }
        let position = self
            .waits
            .iter()
            .position(|(own, _)| *own == block)
            .unwrap_or(self.waits.len());
        if position == self.waits.len() {
            let listed = block.get("depends_on").into_iter().flat_map(Node::children);
            self.waits.push((
                block,
                listed.map(|element| element.text().to_owned()).collect(),
            ));
        }
        let awaited = &mut self.waits[position].1;
        if !awaited.contains(&map.to_string()) {
            awaited.push(map.to_string());
        }
        true
    }

    /// Whether the step that picks an entry may fail inside the `try` or `can` around a read.
    fn is_failure_caught(&self, read: &Read<'a>, step: Node<'a>) -> bool {
        let is_inside = read.node.ancestors().any(|outer| {
            outer.kind() == Kind::Call
                && matches!(outer.name(), "try" | "can")
                && outer.encloses(step)
        });
        is_inside
            && self
                .found
                .cx
                .generic_value_in(read.module, step)
                .entries()
                .is_none()
    }

    /// A branch that fails has no type. The key alone would not fail, and would make a string of the other branch.
    fn would_convert_other_branch(&self, read: &Read<'a>, step: Node<'a>) -> bool {
        let value_of = |code| self.found.cx.generic_value_in(read.module, code);
        for outer in read.node.ancestors() {
            if matches!(outer.kind(), Kind::Template | Kind::Heredoc) && outer.wrapped().is_none() {
                return false;
            }
            if let Expr::Conditional { condition, yes, no } = outer.expr()
                && !condition.encloses(read.node)
                && outer.encloses(step)
            {
                let other = if yes.encloses(read.node) { no } else { yes };
                let is_string = value_of(other).ty() == Type::String
                    || self.reads.iter().any(|own| own.node == other.unwrapped());
                if !is_string && value_of(step).entries().is_none() {
                    return true;
                }
            }
        }
        false
    }

    /// The read, with any code around it that only stands in for a missing field.
    fn with_fallbacks(&mut self, read: Node<'a>, key: &str) -> Result<Node<'a>, Refusal> {
        let mut whole = read;
        while let Some(outer) = whole.consumer()
            && is_needless_fallback(outer, whole, key)
        {
            self.finish_inside(outer)?;
            whole = outer;
        }
        Ok(whole)
    }
}

fn is_needless_fallback<'a>(outer: Node<'a>, read: Node<'a>, key: &str) -> bool {
    let is_first = outer.child(1) == Some(read.with_wrappers());
    match outer.expr() {
        Expr::Call { name: "try", .. } => is_first,
        Expr::Call {
            name: "coalesce",
            arguments,
            ..
        } => is_first && arguments.skip(1).all(|other| other.text() == key),
        Expr::Conditional { condition, yes, no } => match condition.unwrapped().expr() {
            Expr::Binary { op, left, right }
                if left.same_code(read) && right.kind() == Kind::Null =>
            {
                let (present, absent) = if op == BinaryOp::NotEqual {
                    (yes, no)
                } else {
                    (no, yes)
                };
                present.unwrapped() == read && absent.text() == key
            }
            _ => false,
        },
        _ => false,
    }
}

fn is_in_variable(code: Node<'_>) -> bool {
    code.top_block()
        .is_some_and(|block| block.is_block("variable"))
}

/// A validation has to refer to its variable, and any other condition to something.
fn is_needed_reference(read: Node<'_>, field: &str) -> bool {
    let Some(condition) = read.enclosing(Kind::Argument) else {
        return false;
    };
    if condition.name() != "condition" {
        return false;
    }
    is_in_variable(read)
        || free_variables(condition).all(|root| read.encloses(root) || leads_to_field(root, field))
}

fn leads_to_field(root: Node<'_>, field: &str) -> bool {
    for step in root.ancestors() {
        let name = match step.child(2) {
            Some(key) if step.name() == "lookup" => key.string(),
            _ => step.step_name(),
        };
        if name.as_deref() == Some(field) {
            return true;
        }
    }
    false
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
