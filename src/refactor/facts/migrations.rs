//! Facts about values and providers that migrations ask before they rewrite.

use crate::analysis::Sensitivity;
use crate::eval::Family;
use crate::model::{first_word, implied_provider, provider_of_function};
use crate::refactor::{Fact, GuardValue, Question};
use crate::syntax::Node;

pub const FACTS: &[Fact] = &[
    Fact {
        name: "is_list",
        parameters: &["x"],
        answer: "Whether `x` is known to be a list or a tuple for any inputs, as a block with `count` is.",
        ask: is_list,
    },
    Fact {
        name: "is_sensitive",
        parameters: &["x"],
        answer: "Whether `x`, or a part of it, is known to be sensitive in some deployment.",
        ask: is_sensitive,
    },
    Fact {
        name: "uses_provider",
        parameters: &["name"],
        answer: "Whether the module has a resource, a data source or a function of that provider, or passes it on.",
        ask: uses_provider,
    },
];

fn is_list<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let family = question.cx.generic_value(question.code(0)?).family();
    Some(family.is_some_and(Family::is_sequence).into())
}

fn is_sensitive<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let sensitivity = question.cx.sensitivity(question.code(0)?);
    Some((sensitivity == Sensitivity::Sensitive).into())
}

fn uses_provider<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (module, provider) = (question.cx.module, question.text(0)?);
    if module.unreadable_mention(&provider).is_some() {
        return None;
    }
    let mut nodes = module
        .files
        .iter()
        .flat_map(|file| file.root().descendants());
    Some(nodes.any(|node| needs_provider(node, &provider)).into())
}

fn needs_provider(node: Node<'_>, provider: &str) -> bool {
    match node.name() {
        "resource" | "data" | "ephemeral" | "action" => {
            node.label(0).map(implied_provider) == Some(provider)
        }
        "provider" | "providers" => {
            node.value() != node
                && node
                    .value()
                    .descendants()
                    .any(|part| first_word(part) == provider)
        }
        name => provider_of_function(name) == Some(provider),
    }
}
