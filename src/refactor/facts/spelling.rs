//! Facts that give a piece of code back in another form, for `eval` to write.

use crate::analysis::{Context, Verdict};
use crate::change::{Draft, layout};
use crate::eval::{Family, Type};
use crate::model::attributes;
use crate::refactor::{Fact, GuardValue, Question};
use crate::syntax::{Kind, Node, Precedence, Span, quote, unescape_json};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "as_strings",
        parameters: &["map"],
        answer: "The map as an object of strings: each value that may be something else gets `tostring`.",
        ask: as_strings,
    },
    Fact {
        name: "with_brackets",
        parameters: &["x"],
        answer: "The code with each `.0` written as `[0]`, except after `.*`, where the two differ, and in JSON.",
        ask: with_brackets,
    },
];

/// A node's text with some of its parts, given in order, replaced.
fn patched(node: Node<'_>, patches: impl IntoIterator<Item = (Span, String)>) -> String {
    let (text, mut at, mut code) = (node.file().text(), node.span().start, String::new());
    for (span, new) in patches {
        code.extend([&text[at..span.start], &new]);
        at = span.end;
    }
    code + &text[at..node.span().end]
}

fn as_strings<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (cx, map) = (question.cx, question.code(0)?.unwrapped());
    let Some(values) = written_values(map) else {
        return Some(GuardValue::Written(converted_in_loop(
            cx,
            question.draft,
            map,
        )));
    };
    let patches = values
        .into_iter()
        .filter_map(|value| Some((value.span(), as_string(cx, value)?)));
    Some(GuardValue::Written(patched(map, patches)))
}

/// The code for a map's values, if it is written out in HCL.
fn written_values(map: Node<'_>) -> Option<Vec<Node<'_>>> {
    if map.file().is_json() {
        return None;
    }
    match map.kind() {
        Kind::Object => Some(map.children().map(Node::value).collect()),
        Kind::For => Some(vec![map.as_loop()?.value]),
        Kind::Null => Some(Vec::new()),
        _ => None,
    }
}

fn converted_in_loop<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, map: Node<'a>) -> String {
    let (code, value) = (draft.code(map), cx.generic_value(map));
    if value.family() == Some(Family::Object)
        && let Some(entries) = value.entries()
        && entries.values().all(|entry| entry.ty() == Type::String)
    {
        return code;
    }
    let element = if value.ty() == Type::map(Type::String) {
        "value"
    } else {
        "tostring(value)"
    };
    let object = format!("{{ for key, value in {code} : key => {element} }}");
    if map.is_json() || map.name() == "merge" || is_never_null(cx, draft, map) {
        return object;
    }
    format!(
        "{} == null ? null : {object}",
        layout::fit(&code, Precedence::Equality)
    )
}

/// Whether no deployment, and no caller, leaves the map null.
fn is_never_null<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, map: Node<'a>) -> bool {
    match cx.holds(cx.module, |values| {
        values.outline_of(map).entries().map(|_| true)
    }) {
        Verdict::Proved(proof) => draft.rely_if_granted(cx, proof).is_some(),
        Verdict::Refuted | Verdict::Unknown => false,
    }
}

/// `None` if the value is a string already.
fn as_string<'a>(cx: &Context<'a>, node: Node<'a>) -> Option<String> {
    let (code, value) = (node.unwrapped(), cx.generic_value(node));
    match (code.kind(), value.to_text()) {
        _ if value.ty() == Type::String || attributes::reads_string(code) => None,
        (Kind::Number | Kind::Bool, Some(text)) => Some(quote(&text)),
        _ => Some(format!("tostring({})", code.text())),
    }
}

fn with_brackets<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let code = question.code(0)?;
    if code.is_json() {
        return Some(GuardValue::Code(code));
    }
    let mut patches: Vec<(Span, String)> = code.descendants().filter_map(bracket_patch).collect();
    patches.sort();
    let text = patched(code, patches);
    Some(GuardValue::Written(if code.is_embedded() {
        unescape_json(&text).into_owned()
    } else {
        text
    }))
}

/// The span of a `.0` with its new text.
fn bracket_patch(index: Node<'_>) -> Option<(Span, String)> {
    if index.kind() != Kind::LegacyIndex {
        return None;
    }
    let root = index.traversal_root();
    if root.kind() == Kind::SplatElement && root.text().starts_with('.') {
        return None;
    }
    let (target, key) = (index.child(0)?, index.child(1)?);
    let dot =
        target.span().end + index.file().text()[target.span().end..key.span().start].rfind('.')?;
    Some((Span::new(dot, key.span().end), format!("[{}]", key.text())))
}
