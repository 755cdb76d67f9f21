//! Facts about template files.

use std::collections::BTreeSet;

use crate::eval::Value;
use crate::model::free_variables;
use crate::refactor::{Context, Fact, Term, templates};
use crate::syntax::Node;

pub const FACTS: &[Fact] = &[Fact {
    name: "template_names",
    parameters: &["path"],
    answer: "The names that the template file at `path` reads and does not bind itself, in order.",
    ask: |cx, _, terms| Ok(Term::of(terms[0].node().and_then(|path| names(cx, path)))),
}];

/// Unknown unless the path leads to one template, which parses.
fn names<'a>(cx: &Context<'a>, path: Node<'a>) -> Option<Value> {
    let found = templates::named_by(cx, cx.module, path);
    let (file, _) = found.first().filter(|(file, _)| file.error().is_none())?;
    let names: BTreeSet<&str> = free_variables(file.root()).map(Node::name).collect();
    let is_only = found.iter().all(|(other, _)| other.path() == file.path());
    is_only.then(|| Value::tuple(names.into_iter().map(Value::from)))
}
