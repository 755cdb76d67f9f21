//! A `for` with `...`, which makes a list of each key's values even where there is only one.

use crate::change::{Draft, Refusal, RefusalCode};
use crate::eval::Value;
use crate::model::Symbol;
use crate::refactor::Context;
use crate::syntax::{self, Dialect, Node, Span};

/// The grouping `for` that some code is, or names through locals.
pub fn source<'a>(cx: &Context<'a>, code: Node<'a>) -> Option<Node<'a>> {
    Some(cx.module.follow_locals(code))
        .filter(|source| source.as_loop().is_some_and(|parts| parts.groups))
}

/// Takes the `...` away if no key repeats and `code` is the only reader of the groups.
pub fn remove<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    code: Node<'a>,
    source: Node<'a>,
) -> bool {
    let Some(parts) = source.as_loop() else {
        return false;
    };
    let has_one_reader = |local: Symbol<'a>| {
        cx.module
            .local(local)
            .is_some_and(|value| value.bare() == source)
            && cx.references(local).is_ok_and(|all| all.len() == 1)
    };
    let are_single = |groups: &Value| {
        let groups = groups.entries().filter(|groups| !groups.is_empty())?;
        Some(
            groups
                .values()
                .all(|group| group.items().is_some_and(|members| members.len() == 1)),
        )
    };
    let keeps_keys = parts
        .key
        .zip(parts.key_name)
        .is_some_and(|(key, name)| key.bare().text() == name.text());
    let proof = if keeps_keys {
        Some((true, Default::default()))
    } else {
        cx.agreed(source, are_single)
    };
    let rest = Span::new(parts.value.span().end, source.span().end);
    let dots = syntax::lex(&source.file().text()[rest.range()], Dialect::Hcl)
        .find(|token| token.is("..."));
    let (Some((true, marks)), Some(dots)) = (proof, dots) else {
        return false;
    };
    if code.bare() != source && !Symbol::named_by(code).is_some_and(has_one_reader) {
        return false;
    }
    let gap = source.file().text()[rest.start..rest.start + dots.start]
        .trim_end_matches(' ')
        .len();
    draft.relies_on(&marks);
    draft.splice(
        source.file(),
        Span::new(rest.start + gap, rest.start + dots.end()),
        "",
    );
    true
}

pub fn refusal(source: Node<'_>, shapes: String, alternative: &str) -> Refusal {
    let head = source
        .as_loop()
        .map(|parts| &source.file().text()[source.span().start + 1..parts.collection.span().end]);
    let form = format!(
        "{{ {} : UNIQUE_KEY => VALUE }}",
        head.unwrap_or_default().trim()
    );
    let remedy = format!(
        "give each element a key of its own, and drop the `...`:\n    {form}\n{alternative}"
    );
    Refusal::new(RefusalCode::NeedsDecision, shapes, remedy)
        .at(source, "`...` puts the values of each key in a list")
}
