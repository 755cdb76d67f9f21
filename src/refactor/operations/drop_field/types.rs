//! Type constraints: which ones name the field, which discard it, and which depend on it.

use super::carrier::{Carrier, Key};
use super::flow::{Flow, Holder};
use super::uses::is_vacant;
use crate::change::{Refusal, RefusalCode};
use crate::model::{Module, Symbol};
use crate::syntax::Node;

/// What a type constraint does with the field.
enum Effect<'a> {
    /// Passes it on as it is.
    Keeps,
    /// Converts it to this type. An object type names it in an entry.
    Converts {
        ty: Node<'a>,
        entry: Option<Node<'a>>,
    },
    Discards,
    /// Works out one type from all the fields, or compares whole entries.
    Observes,
}

fn effect<'a>(ty: Node<'a>, carrier: &Carrier<'_>, field: &str) -> Effect<'a> {
    let ty = attribute_type(ty);
    if ty.text() == "any" {
        return Effect::Keeps;
    }
    if let Some([attributes]) = ty.call("object") {
        return match carrier {
            Carrier::Entry(_) => {
                attributes
                    .entry(field)
                    .map_or(Effect::Discards, |entry| Effect::Converts {
                        ty: attribute_type(entry.value()),
                        entry: Some(entry),
                    })
            }
            Carrier::Attribute(name, value) => {
                attributes.entry(name).map_or(Effect::Discards, |entry| {
                    effect(entry.value(), value, field)
                })
            }
            _ => Effect::Observes,
        };
    }
    let Some([element_type]) = ty.call("map").or(ty.call("list")).or(ty.call("set")) else {
        return Effect::Observes;
    };
    let inner = match carrier.element(Key::Lost) {
        Some(element) => effect(element_type, &element, field),
        None if element_type.text() == "any" => Effect::Observes,
        None => Effect::Converts {
            ty: element_type,
            entry: None,
        },
    };
    match inner {
        Effect::Keeps => Effect::Observes,
        Effect::Converts { .. } if ty.name() == "set" => Effect::Observes,
        other => other,
    }
}

fn attribute_type(ty: Node<'_>) -> Node<'_> {
    let ty = ty.bare();
    ty.child(1)
        .filter(|_| ty.name() == "optional")
        .map_or(ty, Node::bare)
}

/// The default of an `optional` around a type's field, if it may bring entries of its own.
fn filling_default(field: Node<'_>) -> Option<Node<'_>> {
    let mut defaults = field
        .ancestors()
        .filter_map(|outer| outer.call("optional"))
        .map(|[_, default]| default);
    defaults.find(|default| !is_vacant(*default, &Carrier::Map))
}

impl<'a> Flow<'_, 'a> {
    fn effects(
        &self,
        module: &'a Module<'a>,
        symbol: Symbol<'a>,
        carrier: &Carrier<'a>,
    ) -> Vec<(Node<'a>, Effect<'a>)> {
        let types = module
            .definitions(symbol)
            .iter()
            .filter_map(|block| block.get("type"));
        types
            .map(|ty| (ty, effect(ty, carrier, self.field)))
            .collect()
    }

    /// Whether the field never gets past a variable's type, so that the module needs no change.
    pub fn is_discarded(
        &self,
        module: &'a Module<'a>,
        symbol: Symbol<'a>,
        carrier: &Carrier<'a>,
    ) -> bool {
        let effects = self.effects(module, symbol, carrier);
        !effects.is_empty()
            && effects
                .iter()
                .all(|(_, effect)| matches!(effect, Effect::Discards))
    }

    /// Whether a variable's type makes a string of the field.
    pub fn converts_field(
        &self,
        module: &'a Module<'a>,
        variable: Symbol<'a>,
        carrier: &Carrier<'a>,
    ) -> bool {
        let effects = self.effects(module, variable, carrier);
        !effects.is_empty()
            && effects
                .iter()
                .all(|(_, it)| matches!(it, Effect::Converts { ty, .. } if ty.text() == "string"))
    }

    pub fn edit_types(&mut self, holder: &Holder<'a>) {
        let (field, symbol) = (self.field, holder.symbol);
        for (whole, effect) in self.effects(holder.module, symbol, &holder.carrier) {
            match effect {
                Effect::Keeps => {}
                Effect::Converts { ty, entry } if matches!(ty.text(), "string" | "any") => {
                    if let Some(default) = entry
                        .filter(|_| self.is_traceable(&holder.carrier))
                        .and_then(filling_default)
                    {
                        self.opaque(default);
                    }
                    self.removals.extend(entry)
                }
                Effect::Converts { ty, .. } => {
                    let reason =
                        format!("`{field}` is not a string in {symbol}, and a key always is");
                    let refusal =
                        Refusal::new(RefusalCode::NameDiffers, reason, "make this change by hand");
                    self.refuse(refusal.at(ty, "its type"));
                }
                Effect::Discards | Effect::Observes => {
                    let reason = format!(
                        "the type of {symbol} converts each whole object, so dropping `{field}` could change the other fields"
                    );
                    let remedy = "spell the type out as map(object({ ... })), and run again";
                    self.refuse(
                        Refusal::new(RefusalCode::ValueEscapes, reason, remedy)
                            .at(whole, "this type"),
                    );
                }
            }
        }
    }
}
