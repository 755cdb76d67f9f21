//! Fits pieces of code together so that they mean what they meant apart.

use crate::syntax::{
    self, BinaryOp, Dialect, Expr, Kind, Node, Precedence, SourceFile, TokenKind, UnaryOp, quote,
};

/// Parenthesises code that is looser than `required` allows.
pub fn fit(code: &str, required: Precedence) -> String {
    let is_plain = code
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
    let is_loose = || {
        required > Precedence::Conditional
            && SourceFile::expression(code).root().precedence() < required
    };
    if !is_plain && (is_loose() || breaks_outside_brackets(code.trim_end())) {
        format!("({code})")
    } else {
        code.to_owned()
    }
}

fn breaks_outside_brackets(code: &str) -> bool {
    let mut depth = 0;
    code.contains('\n')
        && syntax::lex(code, Dialect::Hcl).any(|token| {
            depth += token.nesting();
            depth == 0 && token.kind == TokenKind::Newline
        })
}

/// Prepares code to stand where `node` stands.
pub fn fit_in_place(code: &str, node: Node<'_>) -> String {
    let parent = node.parent();
    let is_key =
        parent.is_some_and(|parent| parent.kind() == Kind::Entry && parent.child(0) == Some(node));
    let ends_line = node.file().line_end(node.span().end) == node.span().end;
    let code = if ends_line { code.trim_end() } else { code };
    if is_key
        && !matches!(
            SourceFile::expression(code).root().kind(),
            Kind::String | Kind::Template | Kind::Parentheses
        )
    {
        return format!("({code})");
    }
    if runs_together(code, node) {
        return format!("({code})");
    }
    let is_bracketed = parent.is_some_and(|it| {
        matches!(
            it.kind(),
            Kind::Call | Kind::Tuple | Kind::Parentheses | Kind::Interpolation
        )
    });
    if is_bracketed {
        code.to_owned()
    } else {
        fit(code, node.required_precedence())
    }
}

/// Whether code would be read as one with what stands beside `node`: `a-1` is a name, and `[for` opens a loop.
fn runs_together(code: &str, node: Node<'_>) -> bool {
    let is_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-');
    let (before, after) = (
        &node.file().text()[..node.span().start],
        &node.file().text()[node.span().end..],
    );
    let follows_word =
        before.trim_end_matches('-').len() == before.len() && before.ends_with(is_word);
    code.ends_with(is_word) && after.starts_with(is_word)
        || code.starts_with(is_word) && follows_word
        || code.split(|it| !is_word(it)).next() == Some("for") && before.trim_end().ends_with('[')
}

/// The inside of a quoted string, if it can take the place of an interpolation as it is.
pub fn as_template_text(code: &str, interpolation: Node<'_>) -> Option<String> {
    let inner = code.strip_prefix('"')?.strip_suffix('"')?;
    let is_one_string = matches!(
        SourceFile::expression(code).root().kind(),
        Kind::String | Kind::Template
    );
    let template = interpolation
        .parent()
        .filter(|parent| parent.kind() != Kind::Parts)?;
    let is_quoted =
        template.kind() == Kind::Template && !template.is_json() && !template.is_template_file();
    // Markers and indentation would reach text that they did not reach before.
    let is_inert = !template.text().contains('~')
        && !inner.contains("{~")
        && !inner.contains("~}")
        && !inner.starts_with('{')
        && !inner.ends_with(['$', '%']);
    let is_safe =
        is_quoted || !(inner.is_empty() || inner.contains('\\') || inner.starts_with(' '));
    let keeps_type =
        template.wrapped().is_none() || SourceFile::expression(code).root().wrapped().is_none();
    (is_one_string && is_inert && is_safe && keeps_type && !inner.is_empty())
        .then(|| inner.to_owned())
}

/// A key as an object literal writes it.
pub fn object_key(key: &str) -> String {
    if syntax::is_identifier(key) && !matches!(key, "for" | "null" | "true" | "false") {
        key.to_owned()
    } else {
        quote(key)
    }
}

/// The step that picks a key: `.key` or `["a b"]`.
pub fn step(key: &str) -> String {
    if syntax::is_identifier(key) {
        format!(".{key}")
    } else {
        format!("[{}]", quote(key))
    }
}

/// The opposite of a condition.
pub fn negate(condition: &str) -> String {
    let parsed = SourceFile::expression(condition);
    match parsed.root().unwrapped().expr() {
        Expr::Unary {
            op: UnaryOp::Not,
            operand,
        } => operand.unwrapped().text().to_owned(),
        Expr::Binary {
            op: BinaryOp::Equal,
            left,
            right,
        } => format!("{} != {}", left.text(), right.text()),
        Expr::Binary {
            op: BinaryOp::NotEqual,
            left,
            right,
        } => {
            format!("{} == {}", left.text(), right.text())
        }
        _ => format!("!{}", fit(condition, Precedence::Unary)),
    }
}

/// An expression as a JSON value of a `.tf.json` file.
pub fn hcl_as_json(code: &str) -> String {
    let parsed = SourceFile::expression(code);
    match parsed.root().kind() {
        Kind::Null | Kind::Bool => code.to_owned(),
        Kind::Number if code.parse::<serde_json::Number>().is_ok() => code.to_owned(),
        Kind::String if !code.contains(['\\', '{']) => code.to_owned(),
        _ => format!("\"${{{}}}\"", syntax::escape_json(code)),
    }
}

/// A JSON value of a `.tf.json` file as an expression. `code` renders what lies inside it.
pub fn json_as_hcl(value: Node<'_>, code: &dyn Fn(Node<'_>) -> String) -> String {
    let all =
        |render: &dyn Fn(Node<'_>) -> String| value.children().map(render).collect::<Vec<_>>();
    let entry = |entry: Node<'_>| {
        let key = entry
            .key()
            .map(|key| object_key(&key))
            .or_else(|| Some(format!("({})", code(entry.child(0)?))));
        format!("{} = {}", key.unwrap_or_default(), code(entry.value()))
    };
    let part = |part: Node<'_>| match part.kind() {
        Kind::Text => Some(quote(&part.template_text()))
            .map(|quoted| quoted[1..quoted.len() - 1].to_owned())
            .unwrap_or_default(),
        _ => code(part),
    };
    match (value.kind(), value.wrapped()) {
        (_, Some(inner)) => code(inner),
        (Kind::Tuple, _) => format!("[{}]", all(code).join(", ")),
        (Kind::Object, _) => format!("{{ {} }}", all(&entry).join(", ")),
        (Kind::Template, _) => format!("\"{}\"", all(&part).concat()),
        _ => value
            .string()
            .map_or_else(|| value.text().to_owned(), |text| quote(&text)),
    }
}

/// Code to copy elsewhere, as HCL.
pub fn code_of(node: Node<'_>) -> String {
    if node.is_json() {
        return json_as_hcl(node, &code_of);
    }
    let line_break = if node.ends_in_heredoc() { "\n" } else { "" };
    format!("{}{line_break}", node.code())
}
