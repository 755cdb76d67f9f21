//! Facts that give a piece of code back in another form, for `eval` to write.

use crate::change::layout;
use crate::eval::{Family, Trust, Type};
use crate::model::attributes;
use crate::refactor::{Context, Fact, Term};
use crate::syntax::{Kind, Node, Precedence, Span, quote, unescape_json};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "as_strings",
        parameters: &["map"],
        answer: "The map as an object of strings: each value that may be something else gets `tostring`.",
        ask: |cx, draft, terms| {
            let code = |node: Node<'_>| draft.code(node);
            Ok(terms[0].node().map_or_else(Term::unknown, |map| {
                Term::Written(as_strings(cx, map, &code))
            }))
        },
    },
    Fact {
        name: "with_brackets",
        parameters: &["x"],
        answer: "The code with each `.0` written as `[0]`, except after `.*`, where the two differ, and in JSON.",
        ask: |_, _, terms| {
            Ok(terms[0].node().map_or_else(Term::unknown, |x| {
                if x.is_json() {
                    Term::Code(x)
                } else {
                    Term::Written(with_brackets(x))
                }
            }))
        },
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

fn as_strings<'a>(cx: &Context<'a>, map: Node<'a>, code: &dyn Fn(Node<'_>) -> String) -> String {
    let map = map.bare();
    let values: Option<Vec<Node<'a>>> = match (map.kind(), map.as_loop()) {
        _ if map.file().is_json() => None,
        (Kind::Object, _) => Some(map.children().map(Node::value).collect()),
        (Kind::For, Some(parts)) => Some(vec![parts.value]),
        (Kind::Null, _) => Some(Vec::new()),
        _ => None,
    };
    if let Some(values) = values {
        return patched(
            map,
            values
                .into_iter()
                .filter_map(|it| Some((it.span(), as_string(cx, it)?))),
        );
    }
    let value = cx.generic_value(map);
    let is_object = value.family() == Some(Family::Object);
    if is_object
        && value
            .entries()
            .is_some_and(|all| all.values().all(|it| it.ty() == Type::String))
    {
        return code(map);
    }
    let element = if value.ty() == Type::map(Type::String) {
        "value"
    } else {
        "tostring(value)"
    };
    let object = format!("{{ for key, value in {} : key => {element} }}", code(map));
    let is_never_null =
        value.entries().is_some() || map.is_json() || map.name() == "merge" || is_required(cx, map);
    if is_never_null {
        return object;
    }
    format!(
        "{} == null ? null : {object}",
        layout::fit(&code(map), Precedence::Equality)
    )
}

/// Whether no deployment, and no caller, leaves the map null.
fn is_required<'a>(cx: &Context<'a>, map: Node<'a>) -> bool {
    let is_set = cx.agreed(map, |value| value.entries().map(|_| ()));
    is_set.is_some_and(|((), marks)| marks.origins().iter().all(|it| it.trust != Trust::Callers))
}

/// `None` if the value is a string already.
fn as_string<'a>(cx: &Context<'a>, node: Node<'a>) -> Option<String> {
    let (bare, value) = (node.bare(), cx.generic_value(node));
    match (bare.kind(), value.to_text()) {
        _ if value.ty() == Type::String || attributes::reads_string(bare) => None,
        (Kind::Number | Kind::Bool, Some(text)) => Some(quote(&text)),
        _ => Some(format!("tostring({})", bare.text())),
    }
}

fn with_brackets(code: Node<'_>) -> String {
    let is_free = |index: &Node<'_>| {
        let root = index.traversal_root();
        !(root.kind() == Kind::SplatElement && root.text().starts_with('.'))
    };
    let mut patches: Vec<(Span, String)> = code
        .descendants()
        .filter(|node| node.kind() == Kind::LegacyIndex && is_free(node))
        .filter_map(|index| {
            let (target, key) = (index.child(0)?, index.child(1)?);
            let dot = target.span().end
                + code.file().text()[target.span().end..key.span().start].rfind('.')?;
            Some((Span::new(dot, key.span().end), format!("[{}]", key.text())))
        })
        .collect();
    patches.sort();
    let text = patched(code, patches);
    if code.is_embedded() {
        unescape_json(&text).into_owned()
    } else {
        text
    }
}
