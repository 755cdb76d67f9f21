//! Finds a map that repeats its keys inside the value of a typed variable or a local.

use std::fmt;

use super::maps::{given_values, has_repeating_entry};
use crate::change::layout;
use crate::model::{Module, Project, Symbol, SymbolKind};
use crate::syntax::{Kind, Node};

/// One step from a value to those inside it.
#[derive(Clone)]
pub enum Level {
    Attribute(String),
    /// Every value of a map.
    Values,
    /// Every element of a list.
    Elements,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attribute(name) => f.write_str(&layout::step(name)),
            Self::Values | Self::Elements => f.write_str("[*]"),
        }
    }
}

/// The way to the first such map.
pub fn nested_map<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
    field: &str,
) -> Option<Vec<Level>> {
    if symbol.kind == SymbolKind::Local {
        return module
            .own_values(symbol)
            .into_iter()
            .find_map(|value| in_literal(module, value, field, false));
    }
    let ty = module
        .argument(symbol, "type")
        .filter(|_| symbol.kind == SymbolKind::Variable)?;
    let mut ways = Vec::new();
    in_type(ty, field, &mut Vec::new(), &mut ways);
    ways.into_iter().filter(|way| !way.is_empty()).find(|way| {
        let given = given_values(project, module, symbol).unwrap_or_default();
        let mut values = module
            .own_values(symbol)
            .into_iter()
            .map(|value| (module, value))
            .chain(given);
        values.any(|(module, value)| {
            ends(value, way)
                .into_iter()
                .any(|map| has_repeating_entry(module, map, field))
        })
    })
}

/// Collects the ways to each `map(object({ FIELD = ... }))`.
fn in_type(ty: Node<'_>, field: &str, way: &mut Vec<Level>, found: &mut Vec<Vec<Level>>) {
    let Some(inner) = ty
        .bare()
        .child(1)
        .filter(|_| ty.bare().kind() == Kind::Call)
    else {
        return;
    };
    if ty.bare().name() == "map"
        && inner
            .call("object")
            .is_some_and(|[all]| all.entry(field).is_some())
    {
        found.push(way.clone());
    }
    let mut descend = |level, inner| {
        way.push(level);
        in_type(inner, field, way, found);
        way.pop();
    };
    match ty.bare().name() {
        "map" => descend(Level::Values, inner),
        "list" => descend(Level::Elements, inner),
        "object" => (inner
            .children()
            .filter_map(|it| Some((it.key()?, it.value()))))
        .for_each(|(name, ty)| descend(Level::Attribute(name.into_owned()), ty)),
        "optional" => in_type(inner, field, way, found),
        _ => {}
    }
}

/// An object counts as a map where each of its values leads to entries with the field, unless it
/// only wraps one such map inside another value.
fn in_literal<'a>(
    module: &Module<'a>,
    value: Node<'a>,
    field: &str,
    is_inner: bool,
) -> Option<Vec<Level>> {
    let value = Some(value.bare()).filter(|it| matches!(it.kind(), Kind::Object | Kind::Tuple))?;
    let (member, rest) = value.children().find_map(|member| {
        let inner = if value.kind() == Kind::Object {
            member.value()
        } else {
            member
        };
        let is_the_map = has_repeating_entry(module, inner, field);
        Some((
            member,
            if is_the_map {
                Vec::new()
            } else {
                in_literal(module, inner, field, true)?
            },
        ))
    })?;
    let has_entries = |map: &Node<'a>| {
        map.kind() == Kind::Object
            && map
                .children()
                .all(|it| it.value().bare().entry(field).is_some())
    };
    let leads_on = |member: Node<'a>| {
        let maps = ends(member.value(), &rest);
        !maps.is_empty() && maps.iter().all(has_entries)
    };
    let is_wrapper = is_inner && rest.is_empty() && value.child(1).is_none();
    let level = match value.kind() {
        Kind::Tuple => Level::Elements,
        _ if !is_wrapper && value.children().all(leads_on) => Level::Values,
        _ => Level::Attribute(member.key()?.into_owned()),
    };
    Some([vec![level], rest].concat())
}

/// The code at the end of a way, as far as the value is written out.
fn ends<'a>(value: Node<'a>, way: &[Level]) -> Vec<Node<'a>> {
    let Some((level, rest)) = way.split_first() else {
        return vec![value.bare()];
    };
    level
        .parts(value)
        .into_iter()
        .flatten()
        .flat_map(|inner| ends(inner, rest))
        .collect()
}

impl Level {
    /// The parts of a literal that this step leads to. `None` if the code is no literal that tells them.
    pub fn parts<'a>(&self, literal: Node<'a>) -> Option<Vec<Node<'a>>> {
        let literal = literal.bare();
        match (self, literal.kind()) {
            (_, Kind::Null) => Some(Vec::new()),
            (Self::Elements, Kind::Tuple) => Some(literal.children().collect()),
            (Self::Values, Kind::Object) => Some(literal.children().map(Node::value).collect()),
            (Self::Attribute(name), Kind::Object)
                if literal.children().all(|it| it.key().is_some()) =>
            {
                Some(literal.entry(name).map(Node::value).into_iter().collect())
            }
            _ => None,
        }
    }
}
