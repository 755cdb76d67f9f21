//! Tells whether an instance with a key stands for an element of a counted list.

use super::secrets::is_generated;
use super::words::{words, words_in_order};
use crate::analysis::comparison::inventory::Object;
use crate::eval::Value;
use crate::model::{Module, Project, Symbol};
use crate::syntax::{Expr, ForExpr, Kind, Node};

pub(super) fn goes_with_key(elements: &[Vec<String>], key: &str, keyed: &Object) -> bool {
    // A word that the argument's own code spells out is there for any key.
    let shows = |text: &str| {
        keyed.settings.values().any(|setting| {
            let code = &setting.at.file.text()[setting.at.span.range()];
            has_text(&setting.value, text) && (words(text).is_empty() || !has_words(code, text))
        })
    };
    // The key of a password is all that tells whose it is.
    let is_in_key = |text: &String| text == key || !is_generated(keyed) && has_words(key, text);
    let fits = |texts: &Vec<String>| {
        texts.iter().any(|text| text == key)
            || texts.iter().all(|text| is_in_key(text) || shows(text))
    };
    elements.iter().all(fits) || shows(key) && elements.iter().flatten().any(is_in_key)
}

/// The `name` in `for_each = { for item in LIST : item.name => item }`.
pub(super) fn key_field<'a>(project: &'a Project<'a>, keyed: &Object) -> Option<&'a str> {
    let module = project.module(&keyed.folder)?;
    let key = for_each_loop(module, module.resolve(keyed.symbol())?)?
        .key?
        .unwrapped();
    (key.kind() == Kind::Attribute).then(|| key.name())
}

/// The `for` that a block repeats over, also by way of a local.
pub(super) fn for_each_loop<'a>(module: &Module<'a>, block: Symbol<'a>) -> Option<ForExpr<'a>> {
    let written = module.repeater(block)?;
    let local = Symbol::named_by(written).and_then(|local| module.declaration(local));
    match local.map_or(written, Node::value).unwrapped().expr() {
        Expr::For(parts) => Some(parts),
        _ => None,
    }
}

/// Whether the words of one text follow each other in another.
fn has_words(whole: &str, part: &str) -> bool {
    let spaced = |text: &str| words_in_order(text).join(" ");
    let part = spaced(part);
    part.is_empty() || format!(" {} ", spaced(whole)).contains(&format!(" {part} "))
}

fn has_text(value: &Value, text: &str) -> bool {
    let mut pieces = value.pieces().into_iter();
    pieces.any(|piece| piece.to_text().is_some_and(|own| has_words(&own, text)))
        || value.parts().any(|part| has_text(part, text))
}
