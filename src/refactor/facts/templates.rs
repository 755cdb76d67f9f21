//! Facts about template files.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::templates;
use crate::analysis::visits::Visit;
use crate::eval::Value;
use crate::model::free_variables;
use crate::refactor::{Fact, GuardValue, Question};
use crate::syntax::{Node, SourceFile};

pub const FACTS: &[Fact] = &[Fact {
    name: "template_names",
    parameters: &["path"],
    answer: "The names that the template file at `path` reads and does not bind itself, in order.",
    ask: template_names,
}];

/// Unknown unless the path leads to one template, which parses.
fn template_names<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let found = templates::named_by(question.cx, question.cx.module, question.code(0)?);
    Some(GuardValue::proven(
        found.map(|found| names_in(&found)).transpose()?,
    ))
}

fn names_in(found: &[(&Arc<SourceFile>, Visit<'_>)]) -> Option<Value> {
    let (file, _) = found.first()?;
    if file.error().is_some() || found.iter().any(|(other, _)| other.path() != file.path()) {
        return None;
    }
    let names: BTreeSet<&str> = free_variables(file.root()).map(Node::name).collect();
    Some(Value::tuple(names.into_iter().map(Value::from)))
}
