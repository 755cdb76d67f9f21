//! Facts about the versions of engines and providers that a module allows.

use crate::change::{Draft, Refusal};
use crate::model::{Engine, Feature, Version, provider_allows};
use crate::refactor::{Context, Fact, Term};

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
        answer: "Whether the module and its callers allow that version of a provider, or a later one.",
        ask: |cx, _, terms| {
            let floor = terms[1].text().and_then(|text| Version::parse(&text));
            let callers = cx
                .project
                .ancestry(cx.module)
                .into_iter()
                .map(|(caller, _)| caller);
            let modules: Vec<_> = callers.chain([cx.module]).collect();
            let allows = |(name, floor): (String, _)| {
                modules
                    .iter()
                    .all(|outer| provider_allows(&[cx.module, outer], &name, floor))
            };
            Ok(Term::of(terms[0].text().zip(floor).map(allows)))
        },
    },
];

fn engine_at_least<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    terms: &[Term<'a>],
) -> Result<Term<'a>, Refusal> {
    let Term::Value(versions) = &terms[0] else {
        return Ok(Term::unknown());
    };
    let [terraform, opentofu] =
        Engine::NAMES.map(|(name, _)| Version::parse(&versions.entries()?.get(name)?.to_text()?));
    let feature = Feature {
        name: "the changes of this fix",
        terraform,
        opentofu,
    };
    Ok(Term::Value(
        draft.requires(cx.module, &feature).is_ok().into(),
    ))
}
