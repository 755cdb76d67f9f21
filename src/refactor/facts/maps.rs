//! Facts about maps of objects. They read only syntax, since they are asked of every declaration.

use super::nested_maps::nested_map;
use crate::model::{Module, Project, Role, Symbol, SymbolKind};
use crate::refactor::{Fact, Question, Term};
use crate::syntax::{Expr, Kind, Location, Node};

pub const FACTS: &[Fact] = &[Fact {
    name: "repeats_key",
    parameters: &["x", "field"],
    answer: "Whether an entry that is written out for this variable, local or `for_each` has its own key in that field. The map may lie inside a local or a typed variable.",
    ask: ask_repeats_key,
}];

pub fn repeats_key<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
    field: &str,
) -> bool {
    let repeats = |(module, map)| has_repeating_entry(module, map, field);
    if symbol.kind != SymbolKind::Variable {
        return module
            .own_values(symbol)
            .into_iter()
            .any(|map| repeats((module, map)));
    }
    // The type rules most variables out before their callers and var files are read.
    module
        .argument(symbol, "type")
        .is_none_or(|ty| may_hold(ty, field))
        && (module
            .own_values(symbol)
            .into_iter()
            .any(|map| repeats((module, map)))
            || given_values(project, module, symbol)
                .is_ok_and(|given| given.into_iter().any(repeats)))
}

/// What callers, var files, tests and Terragrunt give a variable, each with the module that it stands in.
pub fn given_values<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    variable: Symbol<'a>,
) -> Result<Vec<(&'a Module<'a>, Node<'a>)>, Location> {
    let settings = project.settings_of(module, variable.name)?.into_iter();
    Ok(settings
        .filter_map(|it| Some((project.module(it.folder)?, unit_local(it.node.value()))))
        .collect())
}

/// The code behind an input of Terragrunt that is a local which nothing else in its file reads.
fn unit_local(input: Node<'_>) -> Node<'_> {
    let root = input.file().root();
    let local = Symbol::named_by(input).filter(|it| {
        it.kind == SymbolKind::Local && Role::of(input.file().path()) == Role::Terragrunt
    });
    let is_read_once = |local: &Symbol<'_>| {
        let reads = root.descendants().filter_map(Symbol::starting_at);
        reads.filter(|(read, _)| read == local).count() == 1
    };
    let code = |local: Symbol<'_>| {
        root.blocks("locals")
            .find_map(|block| block.get(local.name))
    };
    local.filter(is_read_once).and_then(code).unwrap_or(input)
}

/// The expressions that another one picks from or unites, if that is all it does.
pub fn alternatives(node: Node<'_>) -> Option<Vec<Node<'_>>> {
    match node.bare().expr() {
        Expr::Conditional { yes, no, .. } => Some(vec![yes, no]),
        Expr::Call {
            name: "merge" | "try" | "coalesce" | "tomap" | "nonsensitive",
            arguments,
            expands_last: false,
        } => Some(arguments.collect()),
        _ => None,
    }
}

fn may_hold(ty: Node<'_>, field: &str) -> bool {
    let Some([element]) = ty.bare().call("map") else {
        return matches!(ty.bare().text().trim_matches('"'), "any" | "map");
    };
    match element.call("object") {
        Some([attributes]) => attributes.entry(field).is_some(),
        None => element.text() == "any" || element.call::<1>("map").is_some(),
    }
}

pub(super) fn has_repeating_entry<'a>(module: &Module<'a>, map: Node<'a>, field: &str) -> bool {
    let map = map.bare();
    if let Some(parts) = map.as_loop() {
        return parts
            .key
            .is_some_and(|key| !parts.groups && has_key_in(parts.value.bare(), field, key));
    }
    if map.kind() != Kind::Object {
        return alternatives(map)
            .into_iter()
            .flatten()
            .any(|part| has_repeating_entry(module, part, field));
    }
    map.children()
        .filter_map(|entry| Some((entry.child(0)?, entry.value())))
        .any(|(key, value)| {
            let parts = alternatives(value).unwrap_or_else(|| vec![value]);
            parts
                .into_iter()
                .any(|part| has_key_in(module.follow_locals(part), field, key))
        })
}

fn has_key_in(object: Node<'_>, field: &str, key: Node<'_>) -> bool {
    let entry = Some(object)
        .filter(|it| it.kind() == Kind::Object)
        .and_then(|it| it.entry(field));
    entry.map(Node::value).is_some_and(|value| {
        match (key.parent().and_then(Node::key), value.kind()) {
            (Some(key), Kind::Number) => key == value.text(),
            (Some(key), _) => value.string() == Some(key),
            (None, _) => key.same_code(value),
        }
    })
}

fn ask_repeats_key<'a>(question: &mut Question<'_, 'a>) -> Option<Term<'a>> {
    let (cx, code, field) = (question.cx, question.code(0)?, question.text(1)?);
    let symbol = Symbol::declared_by(code).or(Symbol::named_by(code))?;
    Some(
        (repeats_key(cx.project, cx.module, symbol, &field)
            || nested_map(cx.project, cx.module, symbol, &field).is_some())
        .into(),
    )
}
