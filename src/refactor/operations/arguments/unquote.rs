//! `unquote`: takes the quotes off references, keywords and types, as Terraform 0.11 wrote them.

use crate::analysis::Context;
use crate::change::{Draft, Refusal};
use crate::eval;
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{Expr, Kind, Node, SourceFile};

pub const OPERATION: Operation = Operation {
    name: "unquote",
    doc: "Takes the quotes off the references, keywords or type in a hole.",
    target: Target::Block,
    parameters: &[Parameter::required("value", ParameterKind::Hole)],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

fn run<'a>(
    _: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let Some(value) = request
        .argument("value")
        .and_then(|argument| argument.capture)
    else {
        return Ok(());
    };
    // JSON has no other way to write them.
    if value.file().is_json() {
        return Ok(());
    }
    let is_type = value.parent().map(Node::name) == Some("type");
    for quoted in parts(value) {
        let Some(code) = unquoted(quoted, is_type) else {
            continue;
        };
        if draft.is_idle() {
            draft.at = quoted.location();
        }
        draft.splice(quoted.file(), quoted.span(), code);
    }
    Ok(())
}

/// The elements of a list, the keys and values of a map, or else the value itself.
fn parts(value: Node<'_>) -> Vec<Node<'_>> {
    match value.kind() {
        Kind::Tuple => value.children().collect(),
        Kind::Object => value.children().flat_map(Node::children).collect(),
        _ => vec![value],
    }
}

fn unquoted(node: Node<'_>, is_type: bool) -> Option<String> {
    let code = match node.kind() {
        Kind::String => node.string()?.into_owned(),
        Kind::Template => node.wrapped()?.text().to_owned(),
        _ => return None,
    };
    let parsed = SourceFile::expression(code.as_str());
    let is_valid = if is_type {
        eval::parse_type(parsed.root()).is_ok()
    } else {
        is_static_path(parsed.root())
    };
    (is_valid && parsed.error().is_none()).then_some(code)
}

fn is_static_path(node: Node<'_>) -> bool {
    match node.expr() {
        Expr::Variable(_) => true,
        // Here `null` is the name of a provider.
        _ if node.kind() == Kind::Null => true,
        Expr::Attribute { target, .. } => is_static_path(target),
        Expr::Index { target, key } => {
            matches!(key.kind(), Kind::Number | Kind::String) && is_static_path(target)
        }
        _ => false,
    }
}
