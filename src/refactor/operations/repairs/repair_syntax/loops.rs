//! `for` expressions of the wrong form, and brackets that hold a `for` and something more.

use std::collections::BTreeSet;

use super::fault::{Choices, FaultKind, Verdict};
use super::scan::Scan;
use super::{parts, rebuild};
use crate::analysis::Context;
use crate::syntax::{Expr, Kind, Node, SourceFile, Span, TokenKind, TokenTree};

const KIND: FaultKind = FaultKind::For;

/// The one or two variables, if these trees start with the head of a loop.
pub fn head<'a>(trees: &[TokenTree<'a>]) -> Option<Vec<&'a str>> {
    trees.first().filter(|first| first.is("for"))?;
    let words = trees[1..].iter().filter(|tree| !tree.is_trivia()).take(4);
    match words.map(|tree| tree.token.text).collect::<Vec<_>>()[..] {
        [value, "in", ..] => Some(vec![value]),
        [key, ",", value, "in"] => Some(vec![key, value]),
        _ => None,
    }
}

/// The variables of every loop that starts among these trees.
pub fn variables<'a>(trees: &[TokenTree<'a>]) -> Vec<&'a str> {
    (0..trees.len())
        .filter_map(|start| head(&trees[start..]))
        .flatten()
        .collect()
}

/// The first `:` that belongs to no conditional.
pub fn colon(trees: &[TokenTree<'_>]) -> Option<usize> {
    let mut open = 0;
    trees.iter().position(|tree| {
        open += isize::from(tree.is("?")) - isize::from(tree.is(":"));
        open < 0
    })
}

pub fn check(scan: &mut Scan<'_, '_>, bracket: &TokenTree<'_>) {
    let trees = &bracket.inner[..];
    let starts: Vec<usize> = (0..trees.len())
        .filter(|&start| head(&trees[start..]).is_some())
        .collect();
    let Some(&first) = starts.first() else { return };
    if let Some(&second) = starts
        .get(1)
        .filter(|&&second| is_nested(&trees[first..], second - first, bracket))
    {
        return nested(scan, bracket, &trees[first..second], &trees[second..]);
    }
    let clauses: Vec<&[TokenTree<'_>]> = starts
        .iter()
        .map(|&start| &trees[start..start + parts::clause_length(&trees[start..], bracket)])
        .collect();
    let well_formed = clauses
        .iter()
        .filter(|clause| check_form(scan, bracket, clause))
        .count();
    let last = clauses[clauses.len() - 1];
    let rest = &trees[starts[starts.len() - 1] + last.len()..];
    if well_formed == clauses.len()
        && !may_continue(scan, last, rest)
        && TokenTree::span_of(clauses[0]) != TokenTree::span_of(without_last_comma(trees))
    {
        split(
            scan,
            bracket,
            trees[starts.get(1).copied().unwrap_or(first)].span,
        );
    }
}

/// Whether what follows a clause and its comma looks like more of it, as when the comma was meant as a dot.
fn may_continue(scan: &Scan<'_, '_>, clause: &[TokenTree<'_>], rest: &[TokenTree<'_>]) -> bool {
    let is_free = |name: &str| !scan.bound.contains(&name);
    let reads_its_variable = head(clause)
        .unwrap_or_default()
        .iter()
        .any(|name| is_free(name) && mentions(rest, name));
    let touches = matches!(rest, [comma, word, after @ ..]
        if comma.is(",")
            && word.kind() == TokenKind::Identifier
            && comma.span.end == word.span.start
            && is_free(word.token.text)
            && !word.is_any(&["var", "local", "module", "data"])
            && !after.first().is_some_and(|next| next.is_any(&["(", "="])));
    reads_its_variable || touches
}

fn without_last_comma<'n, 'a>(trees: &'n [TokenTree<'a>]) -> &'n [TokenTree<'a>] {
    &trees[..trees
        .iter()
        .rposition(|tree| !tree.is_trivia() && !tree.is(","))
        .map_or(0, |last| last + 1)]
}

/// Whether the loop at `second` stands where the first one's result, or its value, belongs.
fn is_nested(trees: &[TokenTree<'_>], second: usize, bracket: &TokenTree<'_>) -> bool {
    let outer = &trees[..second];
    let ends_open = outer
        .iter()
        .rfind(|tree| !tree.is_trivia())
        .is_some_and(|last| last.is_any(&[":", "=>"]));
    let inner = &trees[second..second + parts::clause_length(&trees[second..], bracket)];
    let own = head(inner).unwrap_or_default();
    let borrowed = |name: &&str| !own.contains(name) && mentions(inner, name);
    ends_open || colon(outer).is_none() || head(outer).unwrap_or_default().iter().any(borrowed)
}

fn mentions(trees: &[TokenTree<'_>], name: &str) -> bool {
    trees.iter().enumerate().any(|(at, tree)| {
        let is_attribute = trees[..at].last().is_some_and(|before| before.is("."));
        let is_key = trees.get(at + 1).is_some_and(|next| next.is("="));
        tree.is(name) && !is_attribute && !is_key || mentions(&tree.inner, name)
    })
}

fn nested(
    scan: &mut Scan<'_, '_>,
    bracket: &TokenTree<'_>,
    outer: &[TokenTree<'_>],
    inner: &[TokenTree<'_>],
) {
    let head = scan.code(without_last_comma(
        &outer[..colon(outer).unwrap_or(outer.len())],
    ));
    let body = scan.code(inner);
    let forms = if bracket.is("{") {
        let key = head.split([' ', ',']).nth(1).unwrap_or("KEY");
        [
            (
                "for one flat map, whose keys must all differ",
                format!("merge([{head} : {{ {body} }}]...)"),
            ),
            (
                "for a map of maps",
                format!("{{ {head} : {key} => {{ {body} }} }}"),
            ),
        ]
    } else {
        [
            ("for one flat list", format!("flatten([{head} : [{body}]])")),
            ("for a list of lists", format!("[{head} : [{body}]]")),
        ]
    };
    let choices = Choices::new("the result may be flat or nested", &forms);
    scan.explain(
        KIND,
        inner[0].span,
        "A `for` inside another needs brackets of its own.",
        choices,
    );
}

/// Whether a clause has, or now has, a `=>` exactly if it is in braces.
fn check_form(scan: &mut Scan<'_, '_>, bracket: &TokenTree<'_>, clause: &[TokenTree<'_>]) -> bool {
    const NO_KEY: &str = "A `for` in braces builds an object, so it needs `KEY => VALUE`.";
    let Some(end) = colon(clause) else {
        return false;
    };
    let (head_code, body) = (scan.code(&clause[..end]), &clause[end + 1..]);
    let arrow = body.iter().position(|tree| tree.is("=>"));
    let signs: Vec<usize> = (0..body.len())
        .filter(|&at| body[at].is("="))
        .chain(colon(body))
        .collect();
    let (message, reason, key, value) = match (bracket.is("{"), arrow, &signs[..]) {
        (true, Some(_), _) | (false, None, _) => return true,
        (true, None, &[sign])
            if varies(&body[..sign], clause) && !tests_a_literal(&body[sign + 1..]) =>
        {
            let gap = if body[sign - 1].span.end == body[sign].span.start {
                " "
            } else {
                ""
            };
            scan.replace(body[sign].span, &format!("{gap}=>"));
            let code = format!("{{ {} }}", scan.code(clause));
            scan.report(KIND, body[sign].span, NO_KEY, Verdict::Repaired(code));
            return true;
        }
        (true, None, signs) => {
            let key = head(clause)
                .and_then(|names| Some(names.first()?.to_string()))
                .unwrap_or_default();
            let value = if signs.is_empty() {
                scan.code(body)
            } else {
                format!("{{ {} }}", scan.code(body))
            };
            (NO_KEY, "it may want a key, or square brackets", key, value)
        }
        (false, Some(arrow), _) => (
            "A `for` in square brackets builds a list, which has no keys.",
            "it may want braces, or no key",
            scan.code(&body[..arrow]),
            scan.code(&body[arrow + 1..]),
        ),
    };
    let forms = [
        ("for a map", format!("{{ {head_code} : {key} => {value} }}")),
        ("for a list", format!("[{head_code} : {value}]")),
    ];
    scan.explain(KIND, clause[0].span, message, Choices::new(reason, &forms));
    false
}

fn varies(key: &[TokenTree<'_>], clause: &[TokenTree<'_>]) -> bool {
    head(clause)
        .unwrap_or_default()
        .iter()
        .any(|name| mentions(key, name))
}

/// Whether a value starts like `"a" ?`, so that the `=` before it was meant as `==`.
fn tests_a_literal(value: &[TokenTree<'_>]) -> bool {
    matches!(value, [first, next, ..] if matches!(first.kind(), TokenKind::OpenQuote | TokenKind::Number) && next.is("?"))
}

/// Gives each `for` brackets of its own, and joins them.
fn split(scan: &mut Scan<'_, '_>, bracket: &TokenTree<'_>, at: Span) {
    const MESSAGE: &str = "A `for` takes its brackets to itself, and these hold more.";
    let Some(code) =
        parts::read(scan, bracket).and_then(|parts| rebuild::collection(scan, bracket, &parts))
    else {
        return;
    };
    scan.replace(bracket.span, &code);
    let verdict = if bracket.is("[") || have_distinct_patterns(SourceFile::expression(&code).root())
    {
        Verdict::Repaired(code)
    } else {
        let forms = [(
            "if the last one may win, or else with a prefix on each key",
            code.clone(),
        )];
        let otherwise = Choices::new(
            "two of the parts may give the same key, and merge() keeps only the last",
            &forms,
        );
        Verdict::IfDisjoint {
            merge: code,
            otherwise,
        }
    };
    scan.report(KIND, at, MESSAGE, verdict);
}

/// The literal text that a key starts and ends with.
struct Pattern {
    prefix: String,
    suffix: String,
    is_exact: bool,
}

impl Pattern {
    fn exact(text: &str) -> Self {
        Self {
            prefix: text.to_owned(),
            suffix: text.to_owned(),
            is_exact: true,
        }
    }

    fn of(key: Node<'_>) -> Self {
        let edge = |part: Option<Node<'_>>| {
            let is_plain = |part: &Node<'_>| part.kind() == Kind::Text && !key.text().contains('~');
            part.filter(is_plain)
                .map(Node::template_text)
                .unwrap_or_default()
        };
        let (prefix, suffix) = (edge(key.child(0)), edge(key.children().last()));
        key.string().map_or(
            Self {
                prefix,
                suffix,
                is_exact: false,
            },
            |text| Self::exact(&text),
        )
    }

    fn may_equal(&self, other: &Self) -> bool {
        let fits = |a: &Self, b: &Self| {
            !b.is_exact && a.prefix.starts_with(&b.prefix) || a.prefix == b.prefix
        };
        let ends = |a: &Self, b: &Self| {
            !b.is_exact && a.suffix.ends_with(&b.suffix) || a.suffix == b.suffix
        };
        (fits(self, other) || fits(other, self)) && (ends(self, other) || ends(other, self))
    }
}

/// Whether the literal text in the keys tells each argument of a `merge` from the others.
fn have_distinct_patterns(merge: Node<'_>) -> bool {
    let of_entry = |entry: Node<'_>| {
        entry
            .key()
            .map(|key| Pattern::exact(&key))
            .or_else(|| Some(Pattern::of(entry.child(0)?)))
    };
    let patterns = |argument: Node<'_>| match argument.as_loop() {
        Some(parts) => Vec::from_iter(parts.key.map(Pattern::of)),
        None => argument.children().filter_map(of_entry).collect(),
    };
    let all: Vec<Vec<Pattern>> = merge.children().skip(1).map(patterns).collect();
    all.iter().enumerate().all(|(position, own)| {
        all[..position]
            .iter()
            .flatten()
            .all(|earlier| own.iter().all(|key| !key.may_equal(earlier)))
    })
}

/// Whether the keys of a `merge`'s arguments are known for any inputs, and all differ.
pub fn have_distinct_keys(cx: &Context<'_>, merge: Node<'_>) -> bool {
    let Expr::Call { mut arguments, .. } = merge.expr() else {
        return false;
    };
    let mut seen = BTreeSet::new();
    arguments.all(|argument| {
        let value = cx.generic_value(argument);
        value
            .entries()
            .is_some_and(|entries| entries.keys().all(|key| seen.insert(key.clone())))
    })
}
