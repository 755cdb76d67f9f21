//! Strings that stand beside references, and interpolations in the wrong place.

use super::fault::{Choices, FaultKind};
use super::scan::{Place, Scan};
use crate::change::layout;
use crate::eval::{self, Cause, Nothing, Value};
use crate::model::is_builtin;
use crate::syntax::{Precedence, Span, TokenKind, TokenTree};

const KIND: FaultKind = FaultKind::Interpolation;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Quoted,
    Reference,
    /// `${ }` outside a string.
    Marked,
}

struct Operand {
    form: Form,
    span: Span,
    /// What goes between the quotes, or between `${` and `}`.
    content: String,
    /// How many trees it takes.
    length: usize,
}

pub fn check(scan: &mut Scan<'_, '_>, trees: &[TokenTree<'_>], place: Place) {
    let mut start = 0;
    while start < trees.len() {
        let (mut run, mut end) = (Vec::new(), start);
        while let Some(next) = operand(scan, trees, end) {
            end += next.length;
            run.push(next);
        }
        let after = trees[end..].first();
        // In `{ a = "x" b = 1 }` it is a comma that is missing.
        let is_key = trees[..start]
            .last()
            .is_none_or(|before| before.is_trivia() || before.is(","))
            && run
                .windows(2)
                .all(|pair| pair[0].span.end == pair[1].span.start)
            && matches!(place, Place::Object);
        if run.len() > 1 && (is_key || !after.is_some_and(|next| next.is("="))) {
            join(scan, &run, place, trees[..start].last(), after);
        } else if let [only] = &run[..] {
            unmark(scan, only, trees[..start].last(), after);
        }
        start = end.max(start + 1);
    }
}

fn operand(scan: &Scan<'_, '_>, trees: &[TokenTree<'_>], start: usize) -> Option<Operand> {
    let inside = |tree: &TokenTree<'_>| Span::new(tree.span.start + 1, tree.span.end - 1);
    let (form, length, content) = match trees.get(start..)? {
        _ if trees[..start]
            .last()
            .is_some_and(|before| before.is_any(&[".", "::"])) =>
        {
            return None;
        }
        [quoted, ..] if quoted.kind() == TokenKind::OpenQuote => (Form::Quoted, 1, inside(quoted)),
        [dollar, braces, ..] if dollar.is("$") && braces.is("{") => {
            (Form::Marked, 2, inside(braces))
        }
        rest => {
            let reference = &rest[..reference_length(scan, rest)?];
            (
                Form::Reference,
                reference.len(),
                TokenTree::span_of(reference)?,
            )
        }
    };
    let span = TokenTree::span_of(&trees[start..start + length])?;
    Some(Operand {
        form,
        span,
        content: scan.text(content),
        length,
    })
}

/// Only what is surely a reference or a call counts: other words come from quotes that were not escaped.
fn reference_length(scan: &Scan<'_, '_>, trees: &[TokenTree<'_>]) -> Option<usize> {
    let root = trees
        .first()
        .filter(|it| it.kind() == TokenKind::Identifier && !it.is_any(&["if", "in"]))?;
    let mut length = 1;
    loop {
        length += match &trees[length..] {
            [dot, name, ..] if dot.is(".") && name.token.nesting() == 0 && !name.is_trivia() => 2,
            [next, ..]
                if next.is_any(&["[", "("]) && next.span.start == trees[length - 1].span.end =>
            {
                1
            }
            _ => break,
        };
    }
    let name = root.token.text;
    let is_known_root = is_builtin(name) || matches!(name, "var" | "local" | "data" | "module");
    let is_call = length > 1 && trees[1].is("(");
    let is_resource = name.contains('_') && length >= 5;
    let is_in_quotes = trees
        .get(length)
        .is_some_and(|next| next.kind() == TokenKind::OpenQuote);
    let may_be_passed = scan.is_template() && !is_in_quotes && name != "for";
    (is_known_root && length > 1
        || is_call
        || is_resource
        || may_be_passed
        || scan.bound.contains(&name))
    .then_some(length)
}

fn join(
    scan: &mut Scan<'_, '_>,
    run: &[Operand],
    place: Place,
    before: Option<&TokenTree<'_>>,
    after: Option<&TokenTree<'_>>,
) {
    const MESSAGE: &str =
        "A string stands beside a reference, but only `${ }` inside the quotes joins them.";
    let quoted = run
        .iter()
        .filter(|operand| operand.form == Form::Quoted)
        .count();
    let ([first, .., last], true) = (run, (1..run.len()).contains(&quoted)) else {
        return;
    };
    let span = Span::new(first.span.start, last.span.end);
    let joined = template(run);
    let is_spaced = run
        .windows(2)
        .any(|pair| pair[0].span.end != pair[1].span.start);
    let may_lack_comma = is_spaced || starts_call_of_several(scan, first, before, after);
    let choices = if may_lack_comma && matches!(place, Place::Tuple | Place::Arguments) {
        let items: Vec<String> = run.iter().map(|operand| scan.text(operand.span)).collect();
        Choices::new(
            "a comma may be missing",
            &[
                ("for one string", joined),
                ("for several", items.join(", ")),
            ],
        )
    } else if is_spaced || is_in_condition(before, after) {
        let items: Vec<String> = run.iter().map(|operand| scan.text(operand.span)).collect();
        Choices::new(
            "an operator may be missing",
            &[
                ("for one string", joined),
                ("for a comparison", items.join(" == ")),
            ],
        )
    } else if may_be_inner_quotes(run) {
        let escaped = scan
            .text(Span::new(span.start + 1, span.end - 1))
            .replace('"', "\\\"");
        let forms = [
            ("without them", joined),
            ("with them", format!("\"{escaped}\"")),
        ];
        Choices::new("the inner quotes may be meant as text", &forms)
    } else if let Some(operator) = after.filter(|next| next.is_any(&["+", "-", "*", "/", "%"])) {
        let reason = format!(
            "`{}` may belong to the reference, or to the text",
            operator.token.text
        );
        Choices::new(
            reason,
            &[(
                "put all the arithmetic between the braces, and all the text outside",
                joined,
            )],
        )
    } else {
        return scan.repair(KIND, span, MESSAGE, joined);
    };
    scan.explain(KIND, span, MESSAGE, choices);
}

/// Whether what stands between two strings may be text in quotes that were not escaped, as in a shell command.
fn may_be_inner_quotes(run: &[Operand]) -> bool {
    let quoted = (0..run.len())
        .filter(|at| run[*at].form == Form::Quoted)
        .collect::<Vec<_>>();
    quoted.windows(2).any(|pair| {
        let (before, after) = (&run[pair[0]].content, &run[pair[1]].content);
        let is_word =
            before.ends_with([' ', '=']) && (after.is_empty() || after.starts_with([' ', ';']));
        run[pair[0] + 1..pair[1]].iter().any(|inner| {
            let root = inner.content.split('.').next().unwrap_or_default();
            inner.form == Form::Marked
                || is_word && !matches!(root, "var" | "each" | "count" | "self")
        })
    })
}

/// Whether the operands are all that stands in a call which is of no use with one argument.
fn starts_call_of_several(
    scan: &Scan<'_, '_>,
    first: &Operand,
    before: Option<&TokenTree<'_>>,
    after: Option<&TokenTree<'_>>,
) -> bool {
    let ahead = scan.text(Span::new(
        scan.file.line_start(first.span.start),
        first.span.start,
    ));
    let Some(call) = ahead
        .strip_suffix('(')
        .filter(|_| before.is_none() && after.is_none())
    else {
        return false;
    };
    let name = call
        .rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .next()
        .unwrap_or_default();
    let argument = [Value::unknown(Cause::NoValue(String::new()))];
    matches!(
        name,
        "coalesce" | "concat" | "format" | "formatlist" | "join" | "max" | "min" | "try"
    ) || eval::call(name, &argument, &Nothing::default()).is_err()
}

/// Whether the operands stand where a bool is wanted, which no string is.
fn is_in_condition(before: Option<&TokenTree<'_>>, after: Option<&TokenTree<'_>>) -> bool {
    before.is_some_and(|tree| tree.is_any(&["&&", "||", "!", "if"]))
        || after.is_some_and(|tree| tree.is_any(&["&&", "||", "?"]))
}

fn template(run: &[Operand]) -> String {
    let mut text = String::new();
    for operand in run {
        // `$${` would be an escape, and `${` or `%{` from two strings a marker.
        let is_marker = operand.form != Form::Quoted && text.ends_with('$')
            || operand.content.starts_with('{') && text.ends_with(['$', '%']);
        if is_marker {
            let signs = text.split_off(text.trim_end_matches(['$', '%']).len());
            text += &format!("${{\"{signs}\"}}");
        }
        match operand.form {
            Form::Quoted => text += &operand.content,
            Form::Reference | Form::Marked => text += &format!("${{{}}}", operand.content.trim()),
        }
    }
    format!("\"{text}\"")
}

/// `${a}` as a whole value is `a`.
fn unmark(
    scan: &mut Scan<'_, '_>,
    operand: &Operand,
    before: Option<&TokenTree<'_>>,
    after: Option<&TokenTree<'_>>,
) {
    const MESSAGE: &str = "`${ }` belongs inside a string. Here the expression stands by itself.";
    let is_edge = |tree: &TokenTree<'_>| {
        tree.is_trivia()
            || tree.is_any(&[",", "=", "?", ":", "=>", "==", "!=", "&&", "||", "if", "in"])
    };
    if operand.form != Form::Marked || !before.is_none_or(is_edge) || !after.is_none_or(is_edge) {
        return;
    }
    let code = operand.content.trim();
    let is_key = after.is_some_and(|next| next.is_any(&["=", ":"]))
        && before.is_none_or(|before| before.is_trivia() || before.is(","));
    let code = if is_key {
        format!("({code})")
    } else {
        layout::fit(code, Precedence::Unary)
    };
    scan.repair(KIND, operand.span, MESSAGE, code);
}

/// Reports `${NAME:-default}` and `${NAME[@]}`, which are meant for a shell.
pub fn is_shell_expansion(scan: &mut Scan<'_, '_>, marker: &TokenTree<'_>) -> bool {
    let is_shell = match &marker.inner[..] {
        [name, ..] if !marker.is("${") || name.kind() != TokenKind::Identifier => false,
        [_, next, ..] => {
            next.is(":") || next.is("[") && next.inner.first().is_some_and(|key| key.is("@"))
        }
        _ => false,
    };
    if is_shell {
        let forms = [
            (
                "to leave it to the shell",
                format!("${}", scan.text(marker.span)),
            ),
            (
                "to have Terraform fill it in",
                format!("${{{}}}", marker.inner[0].token.text),
            ),
        ];
        let choices = Choices::new("the value may be the shell's or Terraform's", &forms);
        scan.explain(
            KIND,
            marker.span,
            "This is a shell's syntax, but Terraform reads every `${` itself.",
            choices,
        );
    }
    is_shell
}
