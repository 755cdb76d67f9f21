//! Facts about template files.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::templates;
use crate::analysis::visits::Visit;
use crate::eval::Value;
use crate::model::free_variables;
use crate::refactor::{Fact, GuardValue, Question};
use crate::syntax::{Kind, Node, SourceFile, is_identifier};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "template_names",
        parameters: &["path"],
        answer: "The names that the template file at `path` reads and does not bind itself, in order.",
        ask: template_names,
    },
    Fact {
        name: "is_one_expression",
        parameters: &["path"],
        answer: "Whether a template at `path` is known to be one interpolation of more than a name, so that it may give no string.",
        ask: is_one_expression,
    },
    Fact {
        name: "has_unusable_key",
        parameters: &["map"],
        answer: "Whether the map is known to have a key that cannot be the name of a template's variable.",
        ask: has_unusable_key,
    },
];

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

fn is_one_expression<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let found = templates::named_by(question.cx, question.cx.module, question.code(0)?);
    let is_lone = |file: &Arc<SourceFile>| {
        let inner = file.root().unwrapped();
        file.error().is_none() && inner != file.root() && inner.kind() != Kind::Variable
    };
    Some(
        found
            .rules_out(|found| found.iter().any(|(file, _)| is_lone(file)))
            .into(),
    )
}

fn has_unusable_key<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (cx, map) = (question.cx, question.code(0)?);
    let answers = cx.answers(cx.module, |values| {
        Some(
            !values
                .outline_of(map)
                .entries()?
                .keys()
                .all(|key| is_identifier(key)),
        )
    });
    Some(
        answers
            .is_some_and(|own| own.rules_out(|all| all.contains(&true)))
            .into(),
    )
}
