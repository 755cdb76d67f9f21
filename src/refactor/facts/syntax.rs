//! Facts about how code is written.

use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::eval::Value;
use crate::model::{Symbol, Usage, block_name};
use crate::refactor::{Context, Fact, Term};
use crate::syntax::{self, Kind, Node};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "kind",
        parameters: &["x"],
        answer: "The kind of syntax, past parentheses and lone `\"${ }\"` wrappers: `null`, `bool`, `number`, `string`, \
                 `template`, `heredoc`, `tuple`, `object`, `variable`, `attribute`, `index`, `legacy-index`, `splat`, \
                 `legacy-splat`, `call`, `unary`, `binary`, `conditional` or `for`. What encloses an expression may \
                 also be an `interpolation`, `directive`, `entry`, `argument` or `block`.",
        ask: |_, _, terms| {
            Ok(Term::of(
                terms[0].node().map(|node| kind_name(node.bare().kind())),
            ))
        },
    },
    Fact {
        name: "parent",
        parameters: &["x"],
        answer: "The code that encloses `x`, past parentheses and wrappers, or null.",
        ask: |_, _, terms| {
            Ok(terms[0]
                .node()
                .map_or_else(Term::unknown, |node| code_or_null(parent(node))))
        },
    },
    Fact {
        name: "name",
        parameters: &["x"],
        answer: "The name of a block, a local, an argument, an attribute or a called function.",
        ask: |_, _, terms| {
            Ok(Term::of(
                terms[0].node().map(name).filter(|name| !name.is_empty()),
            ))
        },
    },
    Fact {
        name: "type",
        parameters: &["block"],
        answer: "The type of a resource or a data source.",
        ask: |_, _, terms| Ok(Term::of(declared(&terms[0]).map(|symbol| symbol.ty))),
    },
    Fact {
        name: "declaration",
        parameters: &["x"],
        answer: "The block or local that `x` names exactly, or null.",
        ask: |cx, _, terms| {
            Ok(code_or_null(
                terms[0].node().and_then(|node| declaration(cx, node)),
            ))
        },
    },
    Fact {
        name: "uses",
        parameters: &["block"],
        answer: "How often a declaration is referred to from outside itself. Giving a variable a value is no use.",
        ask: |cx, _, terms| Ok(Term::of(terms[0].node().and_then(|node| uses(cx, node)))),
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

fn code_or_null(node: Option<Node<'_>>) -> Term<'_> {
    node.map_or(Term::Value(Value::null()), Term::Code)
}

fn declared<'a>(term: &Term<'a>) -> Option<Symbol<'a>> {
    Symbol::declared_by(term.node()?)
}

fn parent(node: Node<'_>) -> Option<Node<'_>> {
    let is_structure = |outer: &Node<'_>| {
        outer.kind() == Kind::Body && outer.parent().is_some()
            || outer.is_block("dynamic") && node.is_block("content")
    };
    node.dressed()
        .ancestors()
        .find(|outer| !is_structure(outer))
}

fn name(node: Node<'_>) -> &str {
    match node.kind() {
        Kind::Block if node.name() == "content" => {
            node.enclosing(Kind::Block).map_or("", block_name)
        }
        Kind::Block => node.labels().last().map_or(node.name(), Node::name),
        _ => node.bare().name(),
    }
}

/// In an override or a twin file, the declaration is the one that the code stands in.
fn declaration<'a>(cx: &Context<'a>, node: Node<'a>) -> Option<Node<'a>> {
    let definitions = cx.module.definitions(Symbol::named_by(node)?);
    definitions
        .iter()
        .find(|block| block.encloses(node))
        .or(definitions.first())
        .copied()
}

fn uses<'a>(cx: &Context<'a>, declaration: Node<'a>) -> Option<usize> {
    let references = cx.references(Symbol::declared_by(declaration)?).ok()?;
    let is_use = |usage| !matches!(usage, Usage::Setting | Usage::History);
    Some(
        references
            .iter()
            .filter(|it| is_use(it.usage) && !declaration.encloses(it.node))
            .count(),
    )
}

fn pairs<'a>(
    _: &Context<'a>,
    draft: &mut Draft<'a>,
    terms: &[Term<'a>],
) -> Result<Term<'a>, Refusal> {
    let Term::Pieces(pieces) = &terms[0] else {
        return Ok(Term::unknown());
    };
    if let (1, Some(last)) = (pieces.len() % 2, pieces.last()) {
        let refusal = Refusal::new(
            RefusalCode::NeedsDecision,
            "a key has no value",
            "add its value, or remove it",
        );
        return Err(refusal.at(*last, "no value follows"));
    }
    let key = |key: Node<'_>| match (key.string(), key.bare().kind()) {
        (Some(text), _) => layout::object_key(&text),
        (None, Kind::Template) => draft.code(key.bare()),
        (None, _) => format!("({})", draft.code(key.bare())),
    };
    let value = |value| layout::fit(&draft.code(value), syntax::Precedence::Conditional);
    let entries: Vec<String> = pieces
        .chunks(2)
        .map(|pair| format!("{} = {}", key(pair[0]), value(pair[1]).trim_end()))
        .collect();
    let call = pieces.first().and_then(|first| first.parent());
    Ok(Term::Written(match call {
        None => "{}".to_owned(),
        Some(call) if call.text().contains('\n') => on_lines(call, pieces, &entries),
        Some(_) => format!("{{ {} }}", entries.join(", ")),
    }))
}

/// An object with one entry to a line, and each comment between the call's pairs where it stood.
fn on_lines(call: Node<'_>, pieces: &[Node<'_>], entries: &[String]) -> String {
    let comments = |from: usize, to: usize| -> String {
        let gap = &call.file().text()[from..to];
        let lead = |start: usize| {
            if gap[..start].contains('\n') {
                "\n"
            } else {
                " "
            }
        };
        syntax::comments(gap)
            .map(|comment| format!("{}{}", lead(comment.start), comment.text))
            .collect()
    };
    let (mut text, mut at) = ("{".to_owned(), call.name_node().unwrap_or(call).span().end);
    for (pair, entry) in pieces.chunks(2).zip(entries) {
        text += &format!("{}\n{entry}", comments(at, pair[0].span().start));
        at = pair[1].span().end;
    }
    text + &comments(at, call.span().end) + "\n}"
}
