//! Template directives that stand in code, where there is no text for them to repeat or leave out.

use super::fault::{Choices, FaultKind, Verdict};
use super::scan::{Place, Scan};
use super::{loops, parts, rebuild};
use crate::change::layout;
use crate::syntax::{Kind, Node, Precedence, SourceFile, TokenKind, TokenTree};

const KIND: FaultKind = FaultKind::Directive;
const MESSAGE: &str =
    "A directive works on a template's text, and this one is inside an expression.";

pub fn is_directive(tree: &TokenTree<'_>) -> bool {
    tree.kind() == TokenKind::OpenTemplate && tree.token.text.starts_with('%')
}

/// A directive's keyword, and the code from there on.
pub fn keyword<'n, 'a>(tree: &'n TokenTree<'a>) -> Option<(&'a str, &'n [TokenTree<'a>])> {
    if !is_directive(tree) {
        return None;
    }
    let start = tree.inner.iter().position(|word| !word.is_trivia())?;
    Some((tree.inner[start].token.text, &tree.inner[start..]))
}

/// How many trees the `if` or `for` that starts here takes, with its end marker.
pub fn length(trees: &[TokenTree<'_>]) -> Option<usize> {
    let mut open = 0;
    let last = trees.iter().position(|tree| {
        open += match keyword(tree) {
            Some(("if" | "for", _)) => 1,
            Some(("endif" | "endfor", _)) => -1,
            _ => 0,
        };
        open <= 0
    })?;
    (last > 0).then_some(last + 1)
}

/// What an `if` holds before and after its `else`.
pub fn branches<'n, 'a>(
    content: &'n [TokenTree<'a>],
) -> (&'n [TokenTree<'a>], &'n [TokenTree<'a>]) {
    let mut at = 0;
    while at < content.len() {
        if matches!(keyword(&content[at]), Some(("else", [_]))) {
            return (&content[..at], &content[at + 1..]);
        }
        at += length(&content[at..]).unwrap_or(1);
    }
    (content, &[])
}

/// Whether the directive at a position gives an entry's value, and not entries.
pub fn is_value(trees: &[TokenTree<'_>], position: usize) -> bool {
    trees[..position]
        .iter()
        .rfind(|tree| !tree.is_trivia())
        .is_some_and(|it| it.is_any(&["=", ":", "=>"]))
}

pub fn in_body(scan: &mut Scan<'_, '_>, directive: &TokenTree<'_>) {
    let for_each = match keyword(directive) {
        Some(("if", words)) => format!("{} ? [1] : []", scan.code(&words[1..])),
        Some(("for", words)) => scan.code(
            words
                .splitn(2, |word| word.is("in"))
                .last()
                .unwrap_or_default(),
        ),
        _ => return,
    };
    let forms = [
        (
            "for nested blocks",
            format!("dynamic \"NAME\" {{\n  for_each = {for_each}\n  content {{ ... }}\n}}"),
        ),
        (
            "for an argument",
            "NAME = CONDITION ? VALUE : null".to_owned(),
        ),
        (
            "for a whole resource",
            "count = CONDITION ? 1 : 0".to_owned(),
        ),
    ];
    let choices = Choices::new(
        "blocks and arguments are repeated and left out in other ways",
        &forms,
    );
    scan.explain(
        KIND,
        directive.span,
        "A directive works on a template's text, and this is no template.",
        choices,
    );
}

/// Turns each `if` that picks a value into a conditional.
pub fn as_values(scan: &mut Scan<'_, '_>, trees: &[TokenTree<'_>], place: Place) {
    let mut at = 0;
    while at < trees.len() {
        let has_items = matches!(place, Place::Tuple | Place::Object);
        if !is_directive(&trees[at]) || has_items && !is_value(trees, at) {
            at += 1;
            continue;
        }
        let whole = &trees[at..at + length(&trees[at..]).unwrap_or(trees.len() - at)];
        at += whole.len();
        match (conditional(scan, whole), TokenTree::span_of(whole)) {
            (Some(code), Some(span)) => scan.repair(KIND, span, MESSAGE, code),
            _ => explain(scan, &whole[0]),
        }
    }
}

fn conditional(scan: &Scan<'_, '_>, whole: &[TokenTree<'_>]) -> Option<String> {
    let ([_, content @ .., _], Some(("if", words))) = (whole, keyword(whole.first()?)) else {
        return None;
    };
    let branch = |trees: &[TokenTree<'_>]| {
        let start = trees.iter().position(|tree| !tree.is_trivia())?;
        let code = match length(&trees[start..]) {
            Some(length) if TokenTree::span_of(&trees[start + length..]).is_none() => {
                format!("({})", conditional(scan, &trees[start..start + length])?)
            }
            _ => layout::fit(&scan.code(trees), Precedence::Or),
        };
        Some(SourceFile::expression(code)).filter(|parsed| parsed.error().is_none())
    };
    let (yes, no) = branches(content);
    let (yes, no) = (branch(yes)?, branch(no)?);
    let condition = layout::fit(&scan.code(&words[1..]), Precedence::Or);
    // Unquoted words between directives are text, and no variables.
    let is_text = |node: Node<'_>| {
        let is_free = !scan.is_template() && !scan.bound.contains(&node.name());
        node.kind() == Kind::Variable && is_free
    };
    let is_sound = are_alike(yes.root(), no.root()) && !is_text(yes.root()) && !is_text(no.root());
    is_sound.then(|| format!("{condition} ? {} : {}", yes.text(), no.text()))
}

/// False where a conditional would plainly convert one of its results, or reject the pair.
fn are_alike(a: Node<'_>, b: Node<'_>) -> bool {
    let literal = |node: Node<'_>| match node.kind() {
        Kind::Template | Kind::Heredoc => Some(Kind::String),
        kind @ (Kind::String | Kind::Number | Kind::Bool | Kind::Tuple | Kind::Object) => {
            Some(kind)
        }
        _ => None,
    };
    match (literal(a.unwrapped()), literal(b.unwrapped())) {
        (Some(Kind::Object), Some(Kind::Object))
            if a.children().count() == b.children().count() =>
        {
            let partner = |entry: Node<'_>| b.entry(&entry.key()?);
            a.children()
                .all(|own| partner(own).is_some_and(|other| are_alike(own.value(), other.value())))
        }
        (Some(left @ (Kind::Tuple | Kind::Object)), Some(right)) if left == right => {
            let all: Vec<Node<'_>> = a.children().chain(b.children()).map(Node::value).collect();
            all.windows(2).all(|pair| are_alike(pair[0], pair[1]))
        }
        (left, right) => left.zip(right).is_none_or(|(left, right)| left == right),
    }
}

/// Rebuilds a list or an object that has directives among its items. False if it has none.
pub fn among_items(scan: &mut Scan<'_, '_>, bracket: &TokenTree<'_>) -> bool {
    let (trees, mut at) = (&bracket.inner[..], 0);
    while at < trees.len() && (!is_directive(&trees[at]) || is_value(trees, at)) {
        at += length(&trees[at..]).unwrap_or(1);
    }
    let Some(first) = trees.get(at) else {
        return false;
    };
    let code =
        parts::read(scan, bracket).and_then(|parts| rebuild::collection(scan, bracket, &parts));
    match code.filter(|code| SourceFile::expression(code).error().is_none()) {
        Some(code) => {
            scan.replace(bracket.span, &code);
            scan.report(KIND, first.span, MESSAGE, Verdict::Repaired(code));
        }
        None => explain(scan, first),
    }
    true
}

fn explain(scan: &mut Scan<'_, '_>, directive: &TokenTree<'_>) {
    let forms = match keyword(directive) {
        Some((_, words)) if loops::head(words).is_some() => {
            let head = scan.code(words);
            vec![
                (
                    "for items of a list",
                    format!("concat([...], [{head} : ITEM])"),
                ),
                (
                    "for entries of an object",
                    format!("merge({{...}}, {{ {head} : KEY => VALUE }})"),
                ),
            ]
        }
        other => {
            let words = other
                .filter(|(keyword, _)| *keyword == "if")
                .map(|(_, words)| &words[1..]);
            let condition = words.map_or("CONDITION".to_owned(), |words| scan.code(words));
            vec![
                (
                    "for one of two values of the same type",
                    format!("{condition} ? VALUE : null"),
                ),
                (
                    "for an item of a list",
                    format!("concat([...], {condition} ? [ITEM] : [])"),
                ),
                (
                    "for an entry of an object",
                    format!("merge({{...}}, {condition} ? {{ KEY = VALUE }} : {{}})"),
                ),
            ]
        }
    };

    scan.explain(
        KIND,
        directive.span,
        MESSAGE,
        Choices::new("no one expression says what it encloses", &forms),
    );
}
