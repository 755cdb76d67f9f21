//! Facts about the versions of engines and providers that a module allows.

use crate::model::{Engine, Feature, Version, provider_allows};
use crate::refactor::{Fact, GuardValue, Question};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "engine_at_least",
        parameters: &["versions"],
        answer: "Whether, for each target engine, some allowed version is at least the one given, as in \
                 `{ terraform = \"1.9\", opentofu = \"1.10\" }`. An engine that is left out never qualifies.",
        ask: engine_at_least,
    },
    Fact {
        name: "provider_at_least",
        parameters: &["provider", "version"],
        answer: "Whether the module, its callers and their lock files allow that version of a provider, or a later one.",
        ask: provider_at_least,
    },
];

fn engine_at_least<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let GuardValue::Value(versions) = &question.arguments[0] else {
        return None;
    };
    let [terraform, opentofu] =
        Engine::NAMES.map(|(name, _)| Version::parse(&versions.entries()?.get(name)?.to_text()?));
    let feature = Feature {
        name: "the changes of this fix",
        terraform,
        opentofu,
    };
    Some(
        question
            .draft
            .requires(question.cx.module, &feature)
            .is_ok()
            .into(),
    )
}

fn provider_at_least<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let cx = question.cx;
    let provider = question.text(0)?;
    let floor = Version::parse(&question.text(1)?)?;

    let is_allowed = cx
        .project
        .with_outer_modules(cx.module)
        .into_iter()
        .all(|outer| provider_allows(&[cx.module, outer], &provider, floor));
    let is_locked_below = cx
        .project
        .locked_versions(cx.module, &provider)
        .any(|locked| locked < floor);
    Some((is_allowed && !is_locked_below).into())
}
