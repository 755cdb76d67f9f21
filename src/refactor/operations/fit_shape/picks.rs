//! Traces a collection of strings to the code that makes it, to learn what those strings are.

use crate::eval::Family;
use crate::model::{self, Module, Symbol, SymbolKind};
use crate::refactor::Context;
use crate::syntax::{Expr, Kind, Node};

/// Bounds the search, since locals and calls may form a cycle.
const MAX_DEPTH: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Pick<'a> {
    /// The attribute of this name, taken from something.
    Attribute(&'a str),
    /// The key of a map, whose element may be what has the attribute.
    Key,
    Other,
}

/// Whether each string is already the attribute `name`: it was picked as that, or is called that.
pub fn are_attribute<'a>(cx: &Context<'a>, collection: Node<'a>, name: &str) -> bool {
    let mut trace = Trace { cx, picks: Vec::new(), labels: Vec::new() };
    trace.collection(cx.module, collection, 0);
    let plural = format!("{name}s");
    let is_labelled = trace.labels.iter().any(|label| label.rsplit(['_', '-']).next() == Some(&plural));
    let is_own_key = name == "name" && cx.generic_value(collection).family() == Some(Family::Set);
    let fits = |pick: &Pick<'_>| {
        *pick == Pick::Attribute(name) || *pick == Pick::Other && (is_labelled || is_own_key)
    };
    !trace.picks.is_empty() && trace.picks.iter().all(fits)
}

struct Trace<'c, 'a> {
    cx: &'c Context<'a>,
    picks: Vec<Pick<'a>>,
    /// The names that the collection goes by on the way.
    labels: Vec<&'a str>,
}

impl<'a> Trace<'_, 'a> {
    fn collection(&mut self, module: &'a Module<'a>, code: Node<'a>, depth: usize) {
        let code = code.bare();
        let sources: Vec<Node<'a>> = match code.expr() {
            _ if depth > MAX_DEPTH || self.picks.len() > 10_000 => return self.picks.push(Pick::Key),
            _ if matches!(code.kind(), Kind::Tuple | Kind::Object) => {
                return self.picks.extend(code.children().map(|item| pick(module, item.value())));
            }
            Expr::For(parts)
                if model::binder_of(parts.value).is_some_and(|it| it.name == parts.value_name)
                    && parts.value.kind() == Kind::Variable =>
            {
                vec![parts.collection]
            }
            Expr::For(parts) => return self.picks.push(pick(module, parts.value)),
            Expr::Splat { each, .. } => return self.picks.push(pick(module, each)),
            Expr::Conditional { yes, no, .. } => vec![yes, no],
            Expr::Call { name: "keys", .. } => return self.picks.push(Pick::Key),
            Expr::Call { name: "zipmap", arguments, .. } => arguments.skip(1).collect(),
            Expr::Call {
                name:
                    "toset" | "tolist" | "tomap" | "values" | "merge" | "concat" | "distinct" | "sort" | "compact"
                    | "setunion",
                arguments,
                expands_last: false,
            } => arguments.collect(),
            _ => return self.reference(module, code, depth + 1),
        };
        sources.into_iter().for_each(|source| self.collection(module, source, depth + 1));
    }

    fn reference(&mut self, module: &'a Module<'a>, code: Node<'a>, depth: usize) {
        let project = self.cx.project;
        self.labels.push(code.name());
        let given = |holder: &'a Module<'a>, symbol, name| Some((holder, holder.argument(symbol, name)?));
        let call = code.target().and_then(Symbol::named_by).and_then(|call| project.callee(module, call));
        let sources: Vec<_> = match (Symbol::named_by(code), call) {
            (Some(local), _) if local.kind == SymbolKind::Local => Vec::from_iter(given(module, local, "")),
            (Some(variable), _) if variable.kind == SymbolKind::Variable => {
                let calls = project.callers(module).calls.iter();
                calls.filter_map(|call| given(call.caller, call.symbol, variable.name)).collect()
            }
            (_, Some(callee)) => {
                Vec::from_iter(given(callee, Symbol::untyped(SymbolKind::Output, code.name()), "value"))
            }
            _ => Vec::new(),
        };
        self.picks.extend(sources.is_empty().then_some(Pick::Other));
        sources.into_iter().for_each(|(holder, source)| self.collection(holder, source, depth));
    }
}

fn pick<'a>(module: &Module<'a>, element: Node<'a>) -> Pick<'a> {
    let element = module.follow_locals(element);
    match element.kind() {
        Kind::Attribute if Symbol::named_by(element).is_none() => Pick::Attribute(element.name()),
        Kind::Variable => Pick::Key,
        _ => Pick::Other,
    }
}
