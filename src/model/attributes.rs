//! What is known of a provider's attributes without its schema.

use super::SymbolKind;
use super::declaration::implied_provider;
use super::symbol::Symbol;
use crate::eval::{Data, Term, Type, Value};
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
        "result" => matches!(
            block.ty,
            "random_string" | "random_password" | "random_uuid"
        ),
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

/// Whether an argument is, by convention, the path of something that the provider reads.
pub fn names_file(argument: &str) -> bool {
    matches!(
        argument.rsplit('_').next(),
        Some("filename" | "file" | "dir" | "directory")
    ) || matches!(argument, "source" | "source_path" | "file_path" | "chart")
}

/// Whether a provider's schema is known to mark an attribute as sensitive.
pub fn is_sensitive(block: Symbol<'_>, attribute: &str) -> bool {
    sensitive_ones(block).contains(&attribute)
}

pub fn sensitive_ones(block: Symbol<'_>) -> &'static [&'static str] {
    match block.ty {
        "random_password" => &["result", "bcrypt_hash"],
        "random_bytes" => &["base64", "hex"],
        "local_sensitive_file" => &["content", "content_base64"],
        "tls_private_key" => &[
            "private_key_pem",
            "private_key_pem_pkcs8",
            "private_key_openssh",
        ],
        "aws_ssm_parameter" | "azurerm_key_vault_secret" => &["value"],
        "aws_secretsmanager_secret_version" => &["secret_string", "secret_binary"],
        "google_secret_manager_secret_version" => &["secret_data"],
        _ => &[],
    }
}

/// Whether the type of a data source suggests that its provider marks what it reads as sensitive.
pub fn may_hold_secrets(data: Symbol<'_>) -> bool {
    SECRET_WORDS.iter().any(|word| data.ty.contains(word))
}

/// No argument in these providers' schemas takes a value of any type.
const FULLY_TYPED: [&str; 9] = [
    "archive", "aws", "azurerm", "google", "local", "null", "random", "time", "tls",
];

/// Parts of the names that providers give to sensitive arguments.
const SECRET_ARGUMENTS: [&str; 20] = [
    "auth",
    "cert",
    "connection_string",
    "credential",
    "custom_data",
    "key",
    "passphrase",
    "passwd",
    "password",
    "plaintext",
    "protected",
    "psk",
    "pwd",
    "sas",
    "secret",
    "secure",
    "sensitive",
    "signature",
    "token",
    "user_data",
];

/// Whether the type of an argument's value matters.
#[derive(Clone, Copy, PartialEq)]
pub enum Typing {
    /// The value is kept as it is, so `80` is not `"80"`.
    Exact,
    /// The value is converted to the type in the schema.
    Converted,
    Unknown,
}

/// Whether the state holds a block's strings as the code gives them.
pub fn stores_as_written(block: Symbol<'_>) -> bool {
    matches!(
        implied_provider(block.ty),
        "terraform" | "null" | "random" | "local"
    )
}

pub fn typing(block: Symbol<'_>) -> Typing {
    match block.kind {
        SymbolKind::Output => Typing::Exact,
        SymbolKind::Module => Typing::Unknown,
        _ if block.ty == "terraform_data" => Typing::Exact,
        _ if FULLY_TYPED.contains(&implied_provider(block.ty)) => Typing::Converted,
        _ => Typing::Unknown,
    }
}

/// A value without the differences that the conversion to a schema's type removes.
pub fn without_types(value: &Value) -> Value {
    let plain = match (&value.data, value.term()) {
        (_, Some(Term::Converted(inner, ty))) if keeps_all(ty) => without_types(inner),
        (Data::Null(_), _) => Value::null(),
        (Data::Unknown(_), _) => value.clone(),
        _ if let Some(text) = value.to_text() => text.as_str().into(),
        _ if let Some(entries) = value.entries() => Value::object(
            entries
                .iter()
                .map(|(key, entry)| (key.clone(), without_types(entry))),
        ),
        _ => Value::tuple(value.parts().map(without_types)),
    };
    plain.marked(&value.marks)
}

/// Whether converting to a type keeps all that a later conversion could read.
fn keeps_all(ty: &Type) -> bool {
    match ty {
        Type::Any | Type::String => true,
        Type::List(element) | Type::Map(element) => keeps_all(element),
        _ => false,
    }
}

/// Whether a provider may mark an argument as sensitive. `path` has the names that lead to it.
pub fn may_be_secret(block: Symbol<'_>, path: &str) -> bool {
    may_hold_secrets(block)
        || is_secret_name(path)
        || block.kind == SymbolKind::Output && is_secret_name(block.name)
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_ARGUMENTS.iter().any(|word| name.contains(word))
}

/// Whether an argument is, by convention, the name that the object has outside Terraform.
pub fn names_object(block: Symbol<'_>, argument: &str) -> bool {
    let noun = block.ty.rsplit('_').next().unwrap_or_default();
    match argument {
        "name" | "name_prefix" | "identifier" | "alias" | "aliases" => true,
        "filename" => block.ty.starts_with("local_"),
        "domain_name" if noun == "certificate" => true,
        "bucket" | "bucket_name" | "bucket_prefix" => {
            noun == "bucket" || block.kind == SymbolKind::Module
        }
        _ => argument
            .strip_suffix("_name")
            .or(argument.strip_suffix("_identifier"))
            .is_some_and(|start| !noun.is_empty() && start.ends_with(noun)),
    }
}
