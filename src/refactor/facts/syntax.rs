//! Facts about how code is written.

use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::eval::Value;
use crate::model::{Symbol, SymbolKind, Usage, block_name};
use crate::refactor::{Fact, GuardValue, Question};
use crate::syntax::{self, Kind, Node, Precedence};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "kind",
        parameters: &["x"],
        answer: "The kind of syntax, past parentheses and lone `\"${ }\"` wrappers: `null`, `bool`, `number`, `string`, \
                 `template`, `heredoc`, `tuple`, `object`, `variable`, `attribute`, `index`, `legacy-index`, `splat`, \
                 `legacy-splat`, `call`, `unary`, `binary`, `conditional` or `for`. What encloses an expression may \
                 also be an `interpolation`, `directive`, `entry`, `argument` or `block`.",
        ask: |question| Some(kind_name(question.code(0)?.unwrapped().kind()).into()),
    },
    Fact {
        name: "parent",
        parameters: &["x"],
        answer: "The code that encloses `x`, past parentheses and wrappers, or null.",
        ask: |question| Some(code_or_null(parent(question.code(0)?))),
    },
    Fact {
        name: "name",
        parameters: &["x"],
        answer: "The name of a block, a local, an argument, an attribute or a called function.",
        ask: |question| Some(name(question.code(0)?)?.into()),
    },
    Fact {
        name: "type",
        parameters: &["block"],
        answer: "The type of a resource or a data source.",
        ask: |question| Some(Symbol::declared_by(question.code(0)?)?.ty.into()),
    },
    Fact {
        name: "declaration",
        parameters: &["x"],
        answer: "The block or local that `x` names exactly, or null.",
        ask: |question| Some(code_or_null(declaration(question))),
    },
    Fact {
        name: "uses",
        parameters: &["block"],
        answer: "How often a declaration is referred to from outside itself. Giving a variable a value is no use.",
        ask: uses,
    },
    Fact {
        name: "is_assertion",
        parameters: &["local"],
        answer: "Whether a local looks written to stop a plan: a conditional in it hands a sentence to `file`, `tobool` \
                 or `tonumber`, or it can fail and its name starts with `check` or holds `assert` or `validat`.",
        ask: |question| Some(is_assertion(question.code(0)?).into()),
    },
    Fact {
        name: "pairs",
        parameters: &["xs"],
        answer: "An object from alternating keys and values. An odd count is refused.",
        ask: pairs,
    },
];

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Body => "file",
        Kind::Block => "block",
        Kind::Argument => "argument",
        Kind::Name | Kind::Label => "name",
        Kind::Entry => "entry",
        Kind::Text => "text",
        Kind::Interpolation => "interpolation",
        Kind::IfDirective | Kind::ForDirective | Kind::Parts => "directive",
        Kind::Null => "null",
        Kind::Bool => "bool",
        Kind::Number => "number",
        Kind::String => "string",
        Kind::Template => "template",
        Kind::Heredoc => "heredoc",
        Kind::Tuple => "tuple",
        Kind::Object => "object",
        Kind::Variable => "variable",
        Kind::Attribute => "attribute",
        Kind::Index => "index",
        Kind::LegacyIndex => "legacy-index",
        Kind::Splat | Kind::SplatElement => "splat",
        Kind::LegacySplat => "legacy-splat",
        Kind::Call => "call",
        Kind::Unary => "unary",
        Kind::Binary => "binary",
        Kind::Conditional => "conditional",
        Kind::For => "for",
        Kind::Parentheses => "parentheses",
    }
}

fn code_or_null(node: Option<Node<'_>>) -> GuardValue<'_> {
    node.map_or(GuardValue::Value(Value::null()), GuardValue::Code)
}

fn parent(node: Node<'_>) -> Option<Node<'_>> {
    for outer in node.with_wrappers().ancestors() {
        let is_braces = outer.kind() == Kind::Body && outer.parent().is_some();
        let is_own_header = outer.is_block("dynamic") && node.is_block("content");
        if !is_braces && !is_own_header {
            return Some(outer);
        }
    }
    None
}

fn name(node: Node<'_>) -> Option<&str> {
    let name = match node.kind() {
        Kind::Block if node.name() == "content" => block_name(node.enclosing(Kind::Block)?),
        Kind::Block => node.labels().last().unwrap_or(node).name(),
        _ => node.unwrapped().name(),
    };
    if name.is_empty() { None } else { Some(name) }
}

/// In an override or a twin file, the declaration is the one that the code stands in.
fn declaration<'a>(question: &Question<'_, 'a>) -> Option<Node<'a>> {
    let code = question.code(0)?;
    let definitions = question.cx.module.definitions(Symbol::named_by(code)?);
    definitions
        .iter()
        .find(|block| block.encloses(code))
        .or(definitions.first())
        .copied()
}

fn uses<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let declaration = question.code(0)?;
    let symbol = Symbol::declared_by(declaration)?;
    let mut count: usize = 0;
    for reference in question.cx.references(symbol).ok()? {
        if !matches!(reference.usage, Usage::Setting | Usage::History)
            && !declaration.encloses(reference.node)
        {
            count += 1;
        }
    }
    if symbol.kind == SymbolKind::Output {
        count += Reads::of_output(question.cx, question.cx.module, symbol.name)
            .ok()?
            .observers()
            .len();
    }
    Some(count.into())
}

fn is_assertion(local: Node<'_>) -> bool {
    let name = local.name();
    let is_named_so =
        name.starts_with("check") || name.contains("assert") || name.contains("validat");
    let raises_error = |code: Node<'_>| {
        code.kind() == Kind::Call
            && matches!(code.name(), "file" | "tobool" | "tonumber")
            && code.enclosing(Kind::Conditional).is_some()
            && code.descendants().any(|part| {
                matches!(part.kind(), Kind::String | Kind::Text) && part.text().contains(' ')
            })
    };
    let can_fail = local
        .descendants()
        .any(|code| matches!(code.kind(), Kind::Call | Kind::Index));
    is_named_so && can_fail || local.descendants().any(raises_error)
}

fn pairs<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let GuardValue::Pieces(pieces) = &question.arguments[0] else {
        return None;
    };
    let mut entries = Vec::new();
    for pair in pieces.chunks(2) {
        let &[key, value] = pair else {
            let refusal = Refusal::new(
                RefusalCode::NeedsDecision,
                "a key has no value",
                "add its value, or remove it",
            );
            question.refusal = Some(refusal.at(pair[0], "no value follows"));
            return None;
        };
        entries.push(entry(question.draft, key, value));
    }
    Some(GuardValue::Written(
        match pieces.first().and_then(|first| first.parent()) {
            None => "{}".to_owned(),
            Some(call) if call.text().contains('\n') => on_lines(call, pieces, &entries),
            Some(_) => format!("{{ {} }}", entries.join(", ")),
        },
    ))
}

fn entry(draft: &Draft<'_>, key: Node<'_>, value: Node<'_>) -> String {
    let key = match (key.string(), key.unwrapped().kind()) {
        (Some(text), _) => layout::object_key(&text),
        (None, Kind::Template) => draft.code(key.unwrapped()),
        (None, _) => format!("({})", draft.code(key.unwrapped())),
    };
    let value = layout::fit(&draft.code(value), Precedence::Conditional);
    format!("{key} = {}", value.trim_end())
}

/// An object with one entry to a line, and each comment between the call's pairs where it stood.
fn on_lines(call: Node<'_>, pieces: &[Node<'_>], entries: &[String]) -> String {
    let source = call.file().text();
    let mut text = "{".to_owned();
    let mut at = call.name_node().unwrap_or(call).span().end;
    for (pair, entry) in pieces.chunks(2).zip(entries) {
        text += &format!(
            "{}\n{entry}",
            comments_in(&source[at..pair[0].span().start])
        );
        at = pair[1].span().end;
    }
    text + &comments_in(&source[at..call.span().end]) + "\n}"
}

/// The comments between two arguments. One that had a line of its own keeps that.
fn comments_in(gap: &str) -> String {
    let mut text = String::new();
    for comment in syntax::comments(gap) {
        text.push(if gap[..comment.start].contains('\n') {
            '\n'
        } else {
            ' '
        });
        text.push_str(comment.text);
    }
    text
}
