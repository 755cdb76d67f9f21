//! Finds a map whose entries repeat their keys in a field. It reads only code, since it is asked of every
//! declaration, and one such entry is enough.

use super::flow::{Step, types};
use super::origins;
use super::origins::{Reach, Written};
use crate::model::{Module, Project, Symbol, SymbolKind};
use crate::syntax::{Kind, Node};

/// The path from a declaration's value to the first such map. It is empty if the value is that map.
pub fn find<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
    field: &str,
) -> Option<Vec<Step>> {
    let finder = Finder {
        project,
        module,
        field,
    };
    if repeats_key(project, module, symbol, field) {
        return Some(Vec::new());
    }
    match symbol.kind {
        SymbolKind::Local => module
            .own_values(symbol)
            .into_iter()
            .find_map(|value| finder.in_literal(value, false)),
        SymbolKind::Variable => finder.in_type(symbol),
        _ => None,
    }
}

/// Whether a declaration's value is such a map itself.
pub fn repeats_key<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
    field: &str,
) -> bool {
    // The type rules most variables out before their callers and var files are read.
    if symbol.kind == SymbolKind::Variable
        && let Some(ty) = module.argument(symbol, "type")
        && !may_hold(ty, field)
    {
        return false;
    }
    Finder {
        project,
        module,
        field,
    }
    .is_at(symbol, &[])
}

fn may_hold(ty: Node<'_>, field: &str) -> bool {
    let Some([element]) = ty.unwrapped().call("map") else {
        return matches!(ty.unwrapped().text().trim_matches('"'), "any" | "map");
    };
    match element.call("object") {
        Some([attributes]) => attributes.entry(field).is_some(),
        None => element.text() == "any" || element.call::<1>("map").is_some(),
    }
}

#[derive(Clone, Copy)]
struct Finder<'f, 'a> {
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    field: &'f str,
}

impl<'a> Finder<'_, 'a> {
    /// Whether one of the values that a declaration is given has such a map at a path.
    fn is_at(self, symbol: Symbol<'a>, path: &[Step]) -> bool {
        for value in self.module.own_values(symbol) {
            if self.has_map_at(value, path) {
                return true;
            }
        }
        if symbol.kind != SymbolKind::Variable {
            return false;
        }
        let given = self
            .project
            .given_values(self.module, symbol)
            .unwrap_or_default();
        given
            .into_iter()
            .any(|(module, value)| Self { module, ..self }.has_map_at(value, path))
    }

    fn has_map_at(self, value: Node<'a>, path: &[Step]) -> bool {
        self.literals_at(value, path)
            .into_iter()
            .any(|map| self.has_repeating_entry(map))
    }

    fn literals_at(self, value: Node<'a>, path: &[Step]) -> Vec<Node<'a>> {
        let origins = origins::of(self.project, self.module, value, path, Reach::Literals);
        origins
            .written
            .iter()
            .map(|written| written.code.unwrapped())
            .collect()
    }

    fn has_repeating_entry(self, map: Node<'a>) -> bool {
        if !matches!(
            map.unwrapped().kind(),
            Kind::Object | Kind::For | Kind::Conditional | Kind::Call
        ) {
            return false;
        }
        let entries = origins::of(
            self.project,
            self.module,
            map,
            &[Step::Entry],
            Reach::Expression,
        )
        .written;
        entries.iter().any(|entry| self.repeats(entry))
    }

    fn repeats(self, entry: &Written<'a>) -> bool {
        let Some(key) = entry.key else {
            return false;
        };
        if !matches!(
            entry.code.unwrapped().kind(),
            Kind::Object | Kind::Attribute | Kind::Conditional | Kind::Call
        ) {
            return false;
        }
        // A loop that merges the key into each entry is how people add a name on purpose.
        let is_in_loop = key
            .parent()
            .is_some_and(|parent| parent.kind() == Kind::For);
        let reach = if is_in_loop {
            Reach::Literals
        } else {
            Reach::Locals
        };
        let fields = origins::of(
            self.project,
            self.module,
            entry.code,
            &[Step::Attribute(self.field.to_owned())],
            reach,
        )
        .written;
        fields.iter().any(|field| match entry.literal_key() {
            Some(key) if field.code.kind() == Kind::Number => key == field.code.text(),
            Some(key) => field.code.string().as_deref() == Some(&key),
            None => key.same_code(field.code),
        })
    }

    /// The path to the first `map(object({ FIELD = ... }))` inside a variable's type that is given such a map.
    fn in_type(self, variable: Symbol<'a>) -> Option<Vec<Step>> {
        for (path, attributes) in types::objects_in(self.module.argument(variable, "type")?) {
            if let [to_map @ .., Step::Entry] = &path[..]
                && !to_map.is_empty()
                && attributes.entry(self.field).is_some()
                && self.is_at(variable, to_map)
            {
                return Some(to_map.to_vec());
            }
        }
        None
    }

    /// The path to the first such map inside a literal.
    fn in_literal(self, value: Node<'a>, is_inner: bool) -> Option<Vec<Step>> {
        let literal = value.unwrapped();
        if !matches!(literal.kind(), Kind::Object | Kind::Tuple) {
            return None;
        }
        for member in literal.children() {
            let rest = if self.has_repeating_entry(member.value()) {
                Some(Vec::new())
            } else {
                self.in_literal(member.value(), true)
            };
            if let Some(rest) = rest {
                return Some(
                    [
                        vec![self.step_into(literal, member, &rest, is_inner)?],
                        rest,
                    ]
                    .concat(),
                );
            }
        }
        None
    }

    /// An object counts as a map where each of its values leads to entries with the field, unless it only
    /// wraps one such map inside another value.
    fn step_into(
        self,
        literal: Node<'a>,
        member: Node<'a>,
        rest: &[Step],
        is_inner: bool,
    ) -> Option<Step> {
        if literal.kind() == Kind::Tuple {
            return Some(Step::Element);
        }
        let is_wrapper = is_inner && rest.is_empty() && literal.child(1).is_none();
        if !is_wrapper
            && literal
                .children()
                .all(|entry| self.leads_to_field(entry.value(), rest))
        {
            return Some(Step::Entry);
        }
        Some(Step::Attribute(member.key()?.into_owned()))
    }

    fn leads_to_field(self, value: Node<'a>, path: &[Step]) -> bool {
        let maps = self.literals_at(value, path);
        for map in &maps {
            if map.kind() != Kind::Object
                || map
                    .children()
                    .any(|entry| entry.value().unwrapped().entry(self.field).is_none())
            {
                return false;
            }
        }
        !maps.is_empty()
    }
}
