//! Rewrites parts of an expression that exists only as text.

use super::code::{as_template_text, fit_in_place};
use crate::model::binder_of;
use crate::syntax::{Kind, Node, SourceFile};

/// Replaces each outermost part for which `replacement` gives code, with the parentheses that it needs.
pub fn rewrite(code: &str, mut replacement: impl FnMut(Node<'_>) -> Option<String>) -> String {
    let parsed = SourceFile::expression(code);
    let (mut text, mut at) = (String::new(), 0);
    for node in parsed
        .root()
        .descendants()
        .filter(|node| node.kind().is_expression())
    {
        let Some(new) = (node.span().start >= at)
            .then(|| replacement(node))
            .flatten()
        else {
            continue;
        };
        let interpolation = node
            .parent()
            .filter(|parent| parent.kind() == Kind::Interpolation);
        let merged =
            interpolation.and_then(|outer| Some((outer.span(), as_template_text(&new, outer)?)));
        let (span, new) = merged.unwrap_or_else(|| (node.span(), fit_in_place(&new, node)));
        text.extend([&code[at..span.start], &new]);
        at = span.end;
    }
    text + &code[at..]
}

/// Puts code in place of free variables.
pub fn substitute(code: &str, bindings: &[(&str, &str)]) -> String {
    rewrite(code, |node| {
        let bound = bindings
            .iter()
            .find(|(name, _)| node.kind() == Kind::Variable && node.name() == *name)?;
        binder_of(node).is_none().then(|| bound.1.to_owned())
    })
}
