//! What is known of a provider's attributes without its schema.

use super::declaration::implied_provider;
use super::symbol::Symbol;
use crate::syntax::{Expr, Node};

/// In these providers every `id` is a string. Some others have numbers.
const STRING_IDS: [&str; 7] = [
    "aws",
    "azurerm",
    "google",
    "local",
    "null",
    "random",
    "terraform",
];

const SECRET_WORDS: [&str; 5] = ["secret", "password", "sensitive", "ssm_parameter", "vault"];

/// Whether an attribute of this name identifies an object, and so is a single value.
pub fn is_identity(attribute: &str) -> bool {
    matches!(attribute, "id" | "arn")
}

/// Whether an attribute of this name is, by convention, no collection.
pub fn is_usually_primitive(attribute: &str) -> bool {
    is_identity(attribute) || attribute == "name"
}

/// Whether an attribute is a string in every schema of its provider.
pub fn is_string(block: Symbol<'_>, attribute: &str) -> bool {
    let provider = implied_provider(block.ty);
    match attribute {
        "id" => STRING_IDS.contains(&provider),
        "arn" => provider == "aws",
        _ => false,
    }
}

/// Whether code reads such an attribute, as `aws_vpc.main.id` and `aws_subnet.a[0].id` do.
pub fn reads_string(code: Node<'_>) -> bool {
    let Expr::Attribute { target, name } = code.expr() else {
        return false;
    };
    let block = match target.expr() {
        Expr::Index { target: all, .. } => Symbol::named_by(all).or(Symbol::named_by(target)),
        _ => Symbol::named_by(target),
    };
    block.is_some_and(|block| is_string(block, name))
}

/// Whether the type of a data source suggests that its provider marks what it reads as sensitive.
pub fn may_hold_secrets(data: Symbol<'_>) -> bool {
    SECRET_WORDS.iter().any(|word| data.ty.contains(word))
}
