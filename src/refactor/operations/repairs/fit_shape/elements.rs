//! What the code says about the elements of a collection. That tells what its strings are, and spares
//! nearly all collections the cost of a value.

use crate::analysis::flow::Step;
use crate::analysis::origins::{Reach, Reason, Written};
use crate::analysis::{Context, origins};
use crate::model::{Binder, Symbol, attributes, binder_of};
use crate::syntax::{Kind, Node};

#[derive(Clone, Copy, PartialEq)]
enum Element<'a> {
    /// An object literal, or the object of an `object({...})` type.
    Object(Node<'a>),
    /// The attribute of this name, taken from something.
    Picked(&'a str),
    /// The key of a map, whose element may be what has the attribute.
    Key,
    /// Plainly a string, a number or a list.
    Plain,
    Opaque,
}

pub struct Elements<'a> {
    found: Vec<Element<'a>>,
    /// The names that the collection goes by on the way.
    names: Vec<&'a str>,
}

impl<'a> Elements<'a> {
    pub fn of(cx: &Context<'a>, collection: Node<'a>, reach: Reach) -> Self {
        let origins = origins::of(cx.project, cx.module, collection, &[Step::Element], reach);
        let mut found: Vec<Element<'a>> = origins.written.iter().map(written_element).collect();
        for stop in origins.stops {
            match stop.reason {
                Reason::Null => {}
                Reason::Keys => found.push(Element::Key),
                Reason::Made => found.push(Element::Plain),
                Reason::Typed(ty) => found.push(typed_element(ty)),
                Reason::Opaque => found.push(Element::Opaque),
            }
        }
        Self {
            found,
            names: origins.names,
        }
    }

    /// Whether the code gives a reason to think that an element is no object with all these attributes.
    pub fn may_lack(&self, names: &[&str]) -> bool {
        self.found.iter().any(|element| match element {
            Element::Object(object) => names.iter().any(|name| object.entry(name).is_none()),
            Element::Picked(picked) => {
                names.contains(picked) || attributes::is_usually_primitive(picked)
            }
            Element::Key | Element::Plain => true,
            Element::Opaque => false,
        })
    }

    /// Whether each element was picked as an `id` or an `arn`, which is no object whatever the provider.
    pub fn are_identifiers(&self) -> bool {
        !self.found.is_empty()
            && self.found.iter().all(
                |element| matches!(element, Element::Picked(name) if attributes::is_identity(name)),
            )
    }

    /// Whether some elements were picked as the very `id` or `arn` that is asked of them again.
    pub fn include_identifier(&self, name: &str) -> bool {
        attributes::is_identity(name) && self.found.contains(&Element::Picked(name))
    }

    /// Whether each element, a string, is already the attribute `name`: it was picked as that, or is called that.
    pub fn are_attribute(&self, name: &str, is_set: bool) -> bool {
        let plural = format!("{name}s");
        let is_called = is_set && name == "name"
            || self
                .names
                .iter()
                .any(|own| own.rsplit(['_', '-']).next() == Some(&plural));
        !self.found.is_empty()
            && self.found.iter().all(|element| match element {
                Element::Picked(picked) => *picked == name,
                Element::Plain | Element::Opaque => is_called,
                Element::Object(_) | Element::Key => false,
            })
    }
}

fn written_element<'a>(written: &Written<'a>) -> Element<'a> {
    let code = written.module.follow_locals(written.code);
    match code.kind() {
        Kind::Object => Element::Object(code),
        Kind::Attribute if Symbol::named_by(code).is_none() => Element::Picked(code.name()),
        Kind::Variable
            if binder_of(code)
                .is_some_and(|binder| Binder::of_key(binder.owner) == Some(binder)) =>
        {
            Element::Key
        }
        Kind::String | Kind::Template | Kind::Heredoc | Kind::Number | Kind::Bool | Kind::Tuple => {
            Element::Plain
        }
        _ => Element::Opaque,
    }
}

fn typed_element(ty: Node<'_>) -> Element<'_> {
    match ty.call("object") {
        Some([attributes]) => Element::Object(attributes),
        None if ty.name() == "map" => Element::Opaque,
        None => Element::Plain,
    }
}
