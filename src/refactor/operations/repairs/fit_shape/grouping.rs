//! A `for` with `...`, which makes a list of each key's values even where there is only one.

use crate::analysis::{Context, Proven};
use crate::change::{Draft, Refusal, RefusalCode};
use crate::eval::Value;
use crate::model::{Binder, Symbol};
use crate::syntax::{self, Dialect, Node, Span};

/// The grouping `for` that some code is, or names through locals.
pub fn source<'a>(cx: &Context<'a>, code: Node<'a>) -> Option<Node<'a>> {
    let source = cx.module.follow_locals(code);
    source.as_loop()?.groups.then_some(source)
}

/// Takes the `...` away if no key repeats and `code` is the only reader of the groups.
pub fn remove<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    code: Node<'a>,
    source: Node<'a>,
) -> bool {
    let Some(dots) = dots_of(source) else {
        return false;
    };
    if !is_only_reader(cx, code, source) {
        return false;
    }
    let Some(proof) = has_unique_keys(cx, source) else {
        return false;
    };
    draft.rely_on(proof);
    draft.splice(source.file(), dots, "");
    true
}

/// The `...` of a grouping `for`, with the spaces before it.
fn dots_of(source: Node<'_>) -> Option<Span> {
    let start = source.as_loop()?.value.span().end;
    let rest = &source.file().text()[start..source.span().end];
    let dots = syntax::lex(rest, Dialect::Hcl).find(|token| token.is("..."))?;
    Some(Span::new(
        start + rest[..dots.start].trim_end_matches(' ').len(),
        start + dots.end(),
    ))
}

fn is_only_reader<'a>(cx: &Context<'a>, code: Node<'a>, source: Node<'a>) -> bool {
    let Some(local) = Symbol::named_by(code) else {
        return code.unwrapped() == source;
    };
    cx.module.local(local).map(Node::unwrapped) == Some(source)
        && cx.references(local).is_ok_and(|all| all.len() == 1)
}

fn has_unique_keys<'a>(cx: &Context<'a>, source: Node<'a>) -> Option<Proven<()>> {
    if let Some(old_key) = Binder::of_key(source)
        && old_key.is_named_by(source.as_loop()?.key?)
    {
        return Some(Proven::certain(()));
    }
    cx.holds(cx.module, |values| has_groups_of_one(&values.of(source)))
        .proof()
}

fn has_groups_of_one(map: &Value) -> Option<bool> {
    let groups = map.entries()?;
    if groups.is_empty() {
        return None;
    }
    Some(
        groups
            .values()
            .all(|group| matches!(group.items(), Some([_]))),
    )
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
