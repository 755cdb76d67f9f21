//! Facts about values and providers that migrations ask before they rewrite.

use crate::eval::Family;
use crate::model::implied_provider;
use crate::refactor::{Context, Fact, Term};
use crate::syntax::Node;

pub const FACTS: &[Fact] = &[
    Fact {
        name: "is_list",
        parameters: &["x"],
        answer: "Whether `x` is known to be a list or a tuple for any inputs, as a block with `count` is.",
        ask: |cx, _, terms| {
            let family = terms[0].node().map(|node| cx.generic_value(node).family());
            Ok(Term::of(
                family.map(|family| family.is_some_and(Family::is_sequence)),
            ))
        },
    },
    Fact {
        name: "is_sensitive",
        parameters: &["x"],
        answer: "Whether `x`, or a part of it, is known to be sensitive in some deployment.",
        ask: |cx, _, terms| {
            Ok(Term::of(
                terms[0].node().map(|node| cx.all_marks(node).sensitive),
            ))
        },
    },
    Fact {
        name: "uses_provider",
        parameters: &["name"],
        answer: "Whether the module has a resource, a data source or a function of that provider, or passes it on.",
        ask: |cx, _, terms| {
            Ok(Term::of(
                terms[0].text().and_then(|name| uses_provider(cx, &name)),
            ))
        },
    },
];

fn uses_provider(cx: &Context<'_>, provider: &str) -> Option<bool> {
    cx.module
        .unreadable_mention(provider)
        .is_none()
        .then_some(())?;
    let function = format!("provider::{provider}::");
    let is_named =
        |node: Node<'_>| node.text().trim_matches('"').split('.').next() == Some(provider);
    let uses = |node: Node<'_>| match node.name() {
        "resource" | "data" | "ephemeral" | "action" => node
            .label(0)
            .is_some_and(|ty| implied_provider(ty) == provider),
        "provider" | "providers" => {
            node.value() != node && node.value().descendants().any(is_named)
        }
        name => name.starts_with(&function),
    };
    Some(
        cx.module
            .files
            .iter()
            .any(|file| file.root().descendants().any(uses)),
    )
}
