//! The texts that an expression may give, where some of their parts cannot be told.

use crate::eval::{self, Nothing, Scope};
use crate::syntax::{Dialect, Expr, Kind, Node, SourceFile};

/// Stands for any text. It is one of the characters that Unicode sets aside for a program's own use.
pub(super) const UNKNOWN: char = '\u{FDD0}';

const MAX_SPELLINGS: usize = 32;
const MAX_DEPTH: usize = 8;

/// A scope that also has the code of its locals.
pub(super) trait Locals<'a>: Scope<'a> + Sized {
    fn code_of_local(&self, name: &str) -> Option<Node<'a>>;
}

/// One text for each way that the code's conditions may go.
pub(super) fn spellings<'a>(code: Node<'a>, scope: &impl Locals<'a>) -> Vec<String> {
    spell(code, scope, 0)
}

/// The one text that stands for all of some spellings.
pub(super) fn only(spellings: Vec<String>) -> String {
    match <[String; 1]>::try_from(spellings) {
        Ok([text]) => text,
        Err(_) => UNKNOWN.to_string(),
    }
}

fn spell<'a>(code: Node<'a>, scope: &impl Locals<'a>, depth: usize) -> Vec<String> {
    let code = code.unwrapped();
    if code.kind() == Kind::Text {
        return vec![code.template_text()];
    }
    if code.kind().is_expression()
        && let Ok(value) = eval::evaluate(code, scope, &[])
        && let Some(text) = value.to_text()
    {
        return vec![text];
    }
    let inner = |part| spell(part, scope, depth + 1);
    let found = match (code.kind(), code.expr()) {
        _ if depth > MAX_DEPTH => Vec::new(),
        (Kind::Template | Kind::Heredoc | Kind::Interpolation, _) => {
            joined(code.children().map(inner))
        }
        (Kind::Parts, _) => joined(code.children().map(inner)),
        // A loop counts as a condition, since one round has all the names that it can write.
        (Kind::IfDirective | Kind::ForDirective, _) => {
            let mut branches: Vec<Vec<String>> = code
                .children()
                .filter(|part| part.kind() == Kind::Parts)
                .map(inner)
                .collect();
            branches.resize(2, vec![String::new()]);
            if branches.iter().any(Vec::is_empty) {
                Vec::new()
            } else {
                branches.concat()
            }
        }
        (_, Expr::Call { .. }) if let Some([path, _]) = code.call("templatefile") => {
            spell_template(&only(inner(path)), scope)
        }
        (_, Expr::Conditional { yes, no, .. }) => [inner(yes), inner(no)].concat(),
        (_, Expr::Attribute { target, name }) if target.text() == "local" => {
            scope.code_of_local(name).map(inner).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    if found.is_empty() || found.len() > MAX_SPELLINGS {
        return vec![UNKNOWN.to_string()];
    }
    found
}

/// A template file, whatever it is given.
fn spell_template<'a>(path: &str, scope: &impl Locals<'a>) -> Vec<String> {
    let Ok(Some((bytes, _))) = scope.read_file(path) else {
        return Vec::new();
    };
    let template = SourceFile::decode(path, bytes, Dialect::Template);
    if template.error().is_some() {
        return Vec::new();
    }
    spellings(template.root(), &Nothing::default())
}

impl<'a> Locals<'a> for Nothing {
    fn code_of_local(&self, _name: &str) -> Option<Node<'a>> {
        None
    }
}

/// Each way to take one spelling of every part. None if there are too many.
fn joined(parts: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let mut texts = vec![String::new()];
    for endings in parts {
        let mut longer = Vec::new();
        for text in &texts {
            longer.extend(endings.iter().map(|ending| format!("{text}{ending}")));
        }
        if longer.len() > MAX_SPELLINGS {
            return Vec::new();
        }
        texts = longer;
    }
    texts
}
