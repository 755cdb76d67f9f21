//! Finds what depends on some code, in any module: other code, and the blocks whose `count`, `for_each` or `enabled` does.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Context;
use super::reads::Reads;
use crate::model::{self, Module, Symbol, SymbolKind, Usage};
use crate::syntax::{Kind, Location, Node};

/// A block with its module.
pub type Block<'a> = (&'a Module<'a>, Symbol<'a>);

/// The blocks whose instances may change when one of these arguments or blocks does.
pub fn repetitions_fed_by<'a>(cx: &Context<'a>, changed: Vec<Node<'a>>) -> Vec<Block<'a>> {
    follow(cx, changed).repetitions
}

/// Some code, and each reference that may read what it gives.
pub fn code_fed_by<'a>(cx: &Context<'a>, code: Vec<Node<'a>>) -> Vec<Node<'a>> {
    follow(cx, code).code
}

#[derive(Default)]
struct Fed<'a> {
    code: Vec<Node<'a>>,
    repetitions: Vec<Block<'a>>,
}

fn follow<'a>(cx: &Context<'a>, changed: Vec<Node<'a>>) -> Fed<'a> {
    let mut pending = VecDeque::from(changed);
    let mut seen = FxHashSet::default();
    let mut fed = Fed::default();
    while let Some(code) = pending.pop_front() {
        fed.code.push(code);
        let (Some(module), Some((symbol, declaration))) = (
            cx.project.module_of(code.file().path()),
            Symbol::enclosing(code),
        ) else {
            continue;
        };
        let item = declaration
            .items()
            .find(|item| item.encloses(code))
            .map_or("", Node::name);
        let is_switch = item == "lifecycle" && is_in_enabled(code);
        if !seen.insert((module.folder, symbol, item, is_switch)) {
            continue;
        }
        if is_switch || matches!(item, "count" | "for_each") && symbol.kind != SymbolKind::Local {
            fed.repetitions.push((module, symbol));
            // The keys may stay as they are while the values change.
            let is_key =
                |each: &Node<'a>| each.next_step().is_some_and(|step| step.name() == "key");
            pending.extend(
                model::builtin_uses(module.definitions(symbol), "each")
                    .into_iter()
                    .filter(|each| !is_key(each)),
            );
        } else {
            pending.extend(readers(cx, module, symbol, item));
        }
    }
    fed
}

fn is_in_enabled(code: Node<'_>) -> bool {
    let mut around = std::iter::once(code).chain(code.ancestors());
    around.any(|node| node.kind() == Kind::Argument && node.name() == "enabled")
}

/// The code that gets what one item of a declaration gives. An empty item is one that is being added.
fn readers<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
    item: &str,
) -> Vec<Node<'a>> {
    match (symbol.kind, item) {
        (SymbolKind::Local, _) => references(cx, module, symbol),
        (_, "description" | "validation" | "precondition")
            if !symbol.kind.has_attributes() && symbol.kind != SymbolKind::Module =>
        {
            Vec::new()
        }
        (_, "lifecycle") => Vec::new(),
        (SymbolKind::Output, _) => places(Reads::of_output(cx, module, symbol.name)),
        (SymbolKind::Resource, attribute) => places(Reads::of(cx, module, symbol, &[], attribute)),
        (SymbolKind::Module, input) => input_readers(cx, module, symbol, input),
        _ => references(cx, module, symbol),
    }
}

fn input_readers<'a>(
    cx: &Context<'a>,
    caller: &'a Module<'a>,
    call: Symbol<'a>,
    input: &str,
) -> Vec<Node<'a>> {
    let Some(callee) = cx.project.callee(caller, call) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for variable in callee.blocks("variable").filter_map(Symbol::declared_by) {
        let may_be_added = input.is_empty() && caller.argument(call, variable.name).is_none();
        if variable.name == input || may_be_added {
            found.extend(references(cx, callee, variable));
        }
    }
    found
}

fn references<'a>(cx: &Context<'a>, module: &'a Module<'a>, symbol: Symbol<'a>) -> Vec<Node<'a>> {
    let all = cx.project.references(module, symbol).unwrap_or_default();
    all.iter()
        .filter(|reference| reference.usage == Usage::Value)
        .map(|reference| reference.node)
        .collect()
}

/// Where an attribute is read, or may be.
fn places(reads: Result<Reads<'_>, Location>) -> Vec<Node<'_>> {
    let reads = reads.unwrap_or_default();
    let mut places = reads.possible;
    places.extend(reads.escapes.iter().map(|escape| escape.at));
    places.retain(|place| !model::is_static(*place));
    places
}
