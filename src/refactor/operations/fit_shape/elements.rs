//! Traces a collection to the code that makes its elements, without evaluating anything. That tells what
//! its strings are, and spares nearly all collections the cost of a value.

use crate::analysis::Context;
use crate::model::{self, Module, Symbol, SymbolKind};
use crate::syntax::{Expr, Kind, Node};

/// Bounds the search, since locals and calls may form a cycle.
const MAX_STEPS: usize = 2_000;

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

/// How far a trace goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// To the first type that tells the elements' shape.
    Types,
    /// On to the callers, whatever the type.
    Sources,
}

pub struct Elements<'c, 'a> {
    cx: &'c Context<'a>,
    reach: Reach,
    found: Vec<Element<'a>>,
    /// The names that the collection goes by on the way.
    labels: Vec<&'a str>,
    steps: usize,
}

impl<'c, 'a> Elements<'c, 'a> {
    pub fn of(cx: &'c Context<'a>, collection: Node<'a>, reach: Reach) -> Self {
        let mut elements = Self {
            cx,
            reach,
            found: Vec::new(),
            labels: Vec::new(),
            steps: 0,
        };
        elements.collection(cx.module, collection);
        elements
    }

    /// Whether the code gives a reason to think that an element is no object with all these attributes.
    pub fn may_lack(&self, names: &[&str]) -> bool {
        self.found.iter().any(|element| match element {
            Element::Object(object) => names.iter().any(|name| object.entry(name).is_none()),
            Element::Picked(picked) => {
                names.contains(picked) || matches!(*picked, "id" | "arn" | "name")
            }
            Element::Key | Element::Plain => true,
            Element::Opaque => false,
        })
    }

    /// Whether each element was picked as an `id` or an `arn`, which are strings whatever the provider.
    pub fn are_identifiers(&self) -> bool {
        !self.found.is_empty()
            && self
                .found
                .iter()
                .all(|element| matches!(element, Element::Picked("id" | "arn")))
    }

    /// Whether some elements were picked as the very `id` or `arn` that is asked of them again.
    pub fn include_identifier(&self, name: &str) -> bool {
        matches!(name, "id" | "arn") && self.found.contains(&Element::Picked(name))
    }

    /// Whether each element, a string, is already the attribute `name`: it was picked as that, or is called that.
    pub fn are_attribute(&self, name: &str, is_set: bool) -> bool {
        let plural = format!("{name}s");
        let is_called = is_set && name == "name"
            || self
                .labels
                .iter()
                .any(|label| label.rsplit(['_', '-']).next() == Some(&plural));
        let fits = |element: &Element<'_>| match element {
            Element::Picked(picked) => *picked == name,
            Element::Plain | Element::Opaque => is_called,
            Element::Object(_) | Element::Key => false,
        };
        !self.found.is_empty() && self.steps <= MAX_STEPS && self.found.iter().all(fits)
    }

    fn collection(&mut self, module: &'a Module<'a>, code: Node<'a>) {
        self.steps += 1;
        let code = code.bare();
        let sources: Vec<Node<'a>> = match code.expr() {
            _ if self.steps > MAX_STEPS || code.kind() == Kind::Null => return,
            _ if matches!(code.kind(), Kind::Tuple | Kind::Object) => {
                return self
                    .found
                    .extend(code.children().map(|item| element(module, item.value())));
            }
            Expr::For(parts) if parts.groups => return self.found.push(Element::Plain),
            Expr::For(parts) if parts.value.bare().text() == parts.value_name.text() => {
                vec![parts.collection]
            }
            Expr::For(parts) => return self.found.push(element(module, parts.value)),
            Expr::Splat { each, .. } => return self.found.push(element(module, each)),
            Expr::Conditional { yes, no, .. } => vec![yes, no],
            Expr::Call { name: "keys", .. } => return self.found.push(Element::Key),
            Expr::Call {
                name: "split" | "fileset" | "formatlist" | "range",
                ..
            } => {
                return self.found.push(Element::Plain);
            }
            Expr::Call {
                name: "zipmap",
                arguments,
                ..
            } => arguments.skip(1).collect(),
            Expr::Call {
                name:
                    "toset" | "tolist" | "tomap" | "values" | "merge" | "concat" | "distinct" | "sort"
                    | "compact",
                arguments,
                expands_last: false,
            } => arguments.collect(),
            _ => return self.reference(module, code),
        };
        sources
            .into_iter()
            .for_each(|source| self.collection(module, source));
    }

    fn reference(&mut self, module: &'a Module<'a>, code: Node<'a>) {
        self.labels.push(code.name());
        let outer = code.target().filter(|_| code.kind() == Kind::Attribute);
        let source = match (Symbol::named_by(code), outer.and_then(Symbol::named_by)) {
            (Some(variable), _) if variable.kind == SymbolKind::Variable => {
                return self.variable(module, variable);
            }
            (Some(local), _) if local.kind == SymbolKind::Local => {
                module.local(local).map(|it| (module, it))
            }
            (_, Some(local)) if local.kind == SymbolKind::Local => {
                let entry = module
                    .local(local)
                    .and_then(|object| object.entry(code.name()));
                entry.map(|entry| (module, entry.value()))
            }
            (_, Some(call)) => self.cx.project.callee(module, call).and_then(|callee| {
                Some((
                    callee,
                    callee.argument(Symbol::untyped(SymbolKind::Output, code.name()), "value")?,
                ))
            }),
            _ => None,
        };
        match source {
            Some((holder, source)) => self.collection(holder, source),
            None => self.found.push(Element::Opaque),
        }
    }

    fn variable(&mut self, module: &'a Module<'a>, variable: Symbol<'a>) {
        let ty = module
            .argument(variable, "type")
            .filter(|ty| matches!(ty.name(), "map" | "list" | "set"));
        let declared = ty
            .and_then(|ty| ty.child(1))
            .and_then(|element| match element.name() {
                "any" => None,
                "object" => element.child(1).map(Element::Object),
                "map" => Some(Element::Opaque),
                _ => Some(Element::Plain),
            });
        if let Some(declared) = declared.filter(|_| self.reach == Reach::Types) {
            return self.found.push(declared);
        }
        let project = self.cx.project;
        let calls = project.callers(module).calls.iter();
        let passed =
            calls.filter_map(|it| Some((it.caller, it.caller.argument(it.symbol, variable.name)?)));
        let in_files = project
            .own_var_files(module)
            .into_iter()
            .filter_map(|it| it.root().get(variable.name));
        let own = in_files
            .chain(module.argument(variable, "default"))
            .map(|code| (module, code));
        let before = self.found.len();
        passed
            .chain(own)
            .for_each(|(holder, source)| self.collection(holder, source));
        self.found
            .extend((self.found.len() == before).then_some(Element::Opaque));
    }
}

fn element<'a>(module: &Module<'a>, code: Node<'a>) -> Element<'a> {
    let code = module.follow_locals(code);
    let is_key = || {
        model::binder_of(code).is_some_and(|it| {
            it.owner
                .as_loop()
                .is_some_and(|parts| parts.key_name == Some(it.name))
        })
    };
    match code.kind() {
        Kind::Object => Element::Object(code),
        Kind::Attribute if Symbol::named_by(code).is_none() => Element::Picked(code.name()),
        Kind::Variable if is_key() => Element::Key,
        Kind::String | Kind::Template | Kind::Heredoc | Kind::Number | Kind::Bool | Kind::Tuple => {
            Element::Plain
        }
        _ => Element::Opaque,
    }
}
