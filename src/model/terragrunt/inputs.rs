//! The `inputs` of a unit, merged with those of the files that it includes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::reader::Reader;
use super::{Merge, Unit};
use crate::eval::{Cause, Value};
use crate::model::{Symbol, SymbolKind};
use crate::syntax::{Expr, Kind, Location, Node, SourceFile};

/// The longest chain of locals that is followed.
const MAX_LOCALS: usize = 16;

/// What a unit passes for one variable.
#[derive(Clone, Debug)]
pub struct UnitInput<'a> {
    pub value: Value,
    pub at: Location,
    /// The code, where all of the value is written under the variable's name.
    pub node: Option<Node<'a>>,
}

/// `inputs` in one file, or one operand of its `merge`.
#[derive(Debug)]
pub(super) struct InputPart<'a> {
    code: Node<'a>,
    value: Value,
}

impl<'a> Unit<'a> {
    pub fn input(&self, name: &str) -> Option<UnitInput<'a>> {
        let parts = self.inputs.get_or_init(|| {
            self.layers
                .iter()
                .map(|layer| parts_in(&self.reader(layer.file)))
                .collect()
        });
        let mut found: Option<UnitInput<'a>> = None;
        for (layer, parts) in self.layers.iter().zip(parts).rev() {
            let Some(earlier) = input_in(layer.file, parts, name) else {
                continue;
            };
            found = Some(match found {
                None => earlier,
                Some(later) if layer.merge == Merge::Shallow => later,
                Some(later) => UnitInput {
                    value: merged_deeply(&earlier.value, &later.value),
                    node: None,
                    ..later
                },
            });
        }
        found
    }

    /// A part of `inputs` that may give a variable a value, and has no entry of its name to edit.
    pub fn unwritten_input(&self, name: &str) -> Option<Location> {
        for file in self.files() {
            for part in input_parts(file) {
                // The file behind it has its own turn.
                let is_of_merged_file = part.traversal_root().name() == "include"
                    && part.name() == "inputs"
                    && self.unmerged.is_empty();
                let is_written_out = part.kind() == Kind::Object
                    && part.children().all(|entry| entry.key().is_some());
                if !is_of_merged_file
                    && !is_written_out
                    && self.reader(file).value(part).has_key(name) != Some(false)
                {
                    return Some(part.location());
                }
            }
        }
        None
    }
}

/// The code that makes up a file's `inputs`, through `merge` and the locals that nothing else reads.
pub(in crate::model) fn input_parts(file: &Arc<SourceFile>) -> Vec<Node<'_>> {
    file.root()
        .get("inputs")
        .map(|inputs| parts_of(inputs, 0))
        .unwrap_or_default()
}

fn parts_of(code: Node<'_>, depth: usize) -> Vec<Node<'_>> {
    let code = code.unwrapped();
    match code.expr() {
        Expr::Call {
            name: "merge",
            arguments,
            ..
        } => arguments.flat_map(|part| parts_of(part, depth)).collect(),
        _ if depth < MAX_LOCALS
            && let Some(local) = private_local(code) =>
        {
            parts_of(local, depth + 1)
        }
        _ => vec![code],
    }
}

/// The code behind a local of a Terragrunt file that nothing else in that file reads.
pub(in crate::model) fn private_local(code: Node<'_>) -> Option<Node<'_>> {
    let local = Symbol::named_by(code)?;
    if local.kind != SymbolKind::Local || !code.file().holds_values() {
        return None;
    }
    let root = code.file().root();
    let reads = root.descendants().filter_map(Symbol::starting_at);
    if reads.filter(|(read, _)| *read == local).count() != 1 {
        return None;
    }
    root.blocks("locals")
        .find_map(|block| block.get(local.name))
}

fn parts_in<'a>(reader: &Reader<'a>) -> Vec<InputPart<'a>> {
    let mut parts = Vec::new();
    for code in reader
        .root()
        .get("inputs")
        .into_iter()
        .flat_map(|all| reader.merged_parts(all))
    {
        // One entry that fails says nothing of the others.
        let entry =
            |entry: Node<'a>| Some((entry.key()?.into_owned(), reader.value(entry.value())));
        let entries: Option<Vec<_>> = (code.kind() == Kind::Object)
            .then(|| code.children().map(entry).collect())
            .flatten();
        let value = entries.map_or_else(|| reader.value(code), Value::object);
        parts.push(InputPart { code, value });
    }
    parts
}

fn input_in<'a>(
    file: &Arc<SourceFile>,
    parts: &[InputPart<'a>],
    name: &str,
) -> Option<UnitInput<'a>> {
    if file.error().is_some() {
        // What it merges in from elsewhere cannot be told either.
        let at = file.locate(file.mention(name).or(file.mention("inputs"))?);
        let value = Value::unknown(Cause::Unreadable(at.to_string()));
        return Some(UnitInput {
            value,
            at,
            node: None,
        });
    }
    for InputPart { code, value } in parts.iter().rev() {
        let own = value.entries().and_then(|entries| entries.get(name));
        if let Some(value) = own.or(value.as_unknown().map(|_| value)) {
            let node = code.entry(name).map(Node::value);
            return Some(UnitInput {
                value: value.clone(),
                at: node.unwrap_or(*code).location(),
                node,
            });
        }
    }
    None
}

/// Lists are joined, maps are merged by key, and anything else is replaced.
fn merged_deeply(earlier: &Value, later: &Value) -> Value {
    if let (Some(first), Some(second)) = (earlier.items(), later.items()) {
        return Value::tuple(first.iter().chain(second).cloned());
    }
    if let (Some(first), Some(second)) = (earlier.entries(), later.entries()) {
        let mut entries: BTreeMap<String, Value> = first.clone();
        for (key, value) in second {
            let merged = first
                .get(key)
                .map_or_else(|| value.clone(), |own| merged_deeply(own, value));
            entries.insert(key.clone(), merged);
        }
        return Value::object(entries);
    }
    if earlier.as_unknown().is_some() && later.to_text().is_none() {
        return earlier.clone();
    }
    if later.is_null()
        || later.as_unknown().is_none() && earlier.to_text().is_some() != later.to_text().is_some()
    {
        return Value::unknown(Cause::Unsupported(
            "a deep merge of different types".to_owned(),
        ));
    }
    later.clone()
}
