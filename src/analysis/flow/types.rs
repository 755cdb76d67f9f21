//! What the type of a variable or an output does with a field of the objects that pass through it.

use super::Step;
use crate::model::{Module, Symbol};
use crate::syntax::Node;

pub enum Effect<'a> {
    /// Passes it on as it is.
    Keeps,
    /// Converts it to this type. An object type names it in an entry.
    Converts {
        ty: Node<'a>,
        entry: Option<Node<'a>>,
    },
    Discards,
    /// Works out one type from all the fields, or compares whole objects.
    Observes,
}

/// Each type that a declaration and its overrides have, with its effect on the objects at a path.
pub fn effects<'a>(
    module: &Module<'a>,
    symbol: Symbol<'_>,
    path: &[Step],
    field: &str,
) -> Vec<(Node<'a>, Effect<'a>)> {
    let types = module
        .definitions(symbol)
        .iter()
        .filter_map(|block| block.get("type"));
    types.map(|ty| (ty, effect(ty, path, field))).collect()
}

/// Whether the field never gets past a declaration's type.
pub fn discards(module: &Module<'_>, symbol: Symbol<'_>, path: &[Step], field: &str) -> bool {
    let effects = effects(module, symbol, path, field);
    !effects.is_empty()
        && effects
            .iter()
            .all(|(_, effect)| matches!(effect, Effect::Discards))
}

fn effect<'a>(ty: Node<'a>, path: &[Step], field: &str) -> Effect<'a> {
    let ty = without_optional(ty);
    if ty.text() == "any" {
        return Effect::Keeps;
    }
    if let Some([attributes]) = ty.call("object") {
        return match path {
            [] => match attributes.entry(field) {
                Some(entry) => Effect::Converts {
                    ty: without_optional(entry.value()),
                    entry: Some(entry),
                },
                None => Effect::Discards,
            },
            [Step::Attribute(name), rest @ ..] => match attributes.entry(name) {
                Some(entry) => effect(entry.value(), rest, field),
                None => Effect::Discards,
            },
            _ => Effect::Observes,
        };
    }
    let Some(element) = element_type(ty) else {
        return Effect::Observes;
    };
    let inner = match path {
        [_, rest @ ..] => effect(element, rest, field),
        [] if element.text() == "any" => Effect::Observes,
        [] => Effect::Converts {
            ty: element,
            entry: None,
        },
    };
    match inner {
        Effect::Keeps => Effect::Observes,
        Effect::Converts { .. } if ty.name() == "set" => Effect::Observes,
        other => other,
    }
}

/// The `T` in `map(T)`, `list(T)` or `set(T)`.
pub fn element_type(ty: Node<'_>) -> Option<Node<'_>> {
    let [element] = ty.call("map").or(ty.call("list")).or(ty.call("set"))?;
    Some(element)
}

/// The `T` in `optional(T)`. Any other type is returned as it is.
fn without_optional(ty: Node<'_>) -> Node<'_> {
    let ty = ty.unwrapped();
    match ty.child(1) {
        Some(inner) if ty.name() == "optional" => inner.unwrapped(),
        _ => ty,
    }
}

/// Each object type inside a type, with the path to it and the object of its attributes, outer ones first.
/// Sets are left out, since a change to their elements could make two of them equal.
pub fn objects_in(ty: Node<'_>) -> Vec<(Vec<Step>, Node<'_>)> {
    let mut found = Vec::new();
    let mut pending = vec![(Vec::new(), ty)];
    while let Some((path, ty)) = pending.pop() {
        let ty = without_optional(ty);
        if let Some([element]) = ty.call("list") {
            pending.push(([&path[..], &[Step::Element]].concat(), element));
        } else if let Some([element]) = ty.call("map") {
            pending.push(([&path[..], &[Step::Entry]].concat(), element));
        } else if let Some([attributes]) = ty.call("object") {
            let entries: Vec<Node<'_>> = attributes.children().collect();
            for entry in entries.into_iter().rev() {
                if let Some(name) = entry.key() {
                    pending.push((
                        [&path[..], &[Step::Attribute(name.into_owned())]].concat(),
                        entry.value(),
                    ));
                }
            }
            found.push((path, attributes));
        }
    }
    found
}
