//! Reads and writes type constraints.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::code::{key_code, to_code};
use super::convert::convert;
use super::expression::constant;
use super::types::{Field, Type};
use super::value::Invalid;
use crate::syntax::{Expr, Kind, Node};

/// Reads a variable's `type`, in today's form or in the quoted form of Terraform 0.11.
pub fn parse_type(node: Node<'_>) -> Result<Type, Invalid> {
    let quoted = node.string();
    match quoted
        .as_deref()
        .or((node.kind() == Kind::Variable).then(|| node.text()))
    {
        Some("string") => Ok(Type::String),
        Some("list") => Ok(Type::list(Type::Any)),
        Some("map") => Ok(Type::map(Type::Any)),
        _ => read_type(node),
    }
}

fn read_type(node: Node<'_>) -> Result<Type, Invalid> {
    let node = node.unwrapped();
    let not_a_type = || Invalid("a type is required, such as string or list(string)".to_owned());
    match node.expr() {
        Expr::Variable("any") => Ok(Type::Any),
        Expr::Variable("string") => Ok(Type::String),
        Expr::Variable("number") => Ok(Type::Number),
        Expr::Variable("bool") => Ok(Type::Bool),
        Expr::Call { name, .. } => {
            let [inner] = node.call(name).ok_or_else(not_a_type)?;
            match (name, inner.kind()) {
                ("list", _) => read_type(inner).map(Type::list),
                ("set", _) => read_type(inner).map(Type::set),
                ("map", _) => read_type(inner).map(Type::map),
                ("tuple", Kind::Tuple) => inner
                    .children()
                    .map(read_type)
                    .collect::<Result<_, _>>()
                    .map(Type::Tuple),
                ("object", Kind::Object) => {
                    read_fields(inner).map(|fields| Type::Object(Arc::new(fields)))
                }
                _ => Err(not_a_type()),
            }
        }
        _ => Err(not_a_type()),
    }
}

fn read_fields(object: Node<'_>) -> Result<BTreeMap<String, Field>, Invalid> {
    let field = |entry: Node<'_>| {
        let name = entry
            .key()
            .ok_or_else(|| Invalid("an attribute of an object type needs a name".to_owned()))?;
        Ok((name.into_owned(), read_field(entry.value())?))
    };
    object.children().map(field).collect()
}

fn read_field(node: Node<'_>) -> Result<Field, Invalid> {
    if let Some([ty]) = node.call("optional") {
        return Ok(Field {
            ty: read_type(ty)?,
            optional: true,
            default: None,
        });
    }
    let Some([ty, default]) = node.call("optional") else {
        return Ok(Field {
            ty: read_type(node)?,
            optional: false,
            default: None,
        });
    };
    let ty = read_type(ty)?;
    let default = convert(&constant(default)?, &ty)?;
    Ok(Field {
        ty,
        optional: true,
        default: Some(default),
    })
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any"),
            Self::String => f.write_str("string"),
            Self::Number => f.write_str("number"),
            Self::Bool => f.write_str("bool"),
            Self::List(element) => write!(f, "list({element})"),
            Self::Set(element) => write!(f, "set({element})"),
            Self::Map(element) => write!(f, "map({element})"),
            Self::Tuple(elements) => {
                write!(
                    f,
                    "tuple([{}])",
                    elements
                        .iter()
                        .map(Self::to_string)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
            Self::Object(fields) if fields.is_empty() => f.write_str("object({})"),
            Self::Object(fields) => {
                let fields: Vec<String> = fields
                    .iter()
                    .map(|(name, field)| format!("{} = {field}", key_code(name)))
                    .collect();
                write!(f, "object({{ {} }})", fields.join(", "))
            }
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.default.as_ref().and_then(to_code) {
            Some(default) => write!(f, "optional({}, {default})", self.ty),
            None if self.optional => write!(f, "optional({})", self.ty),
            None => self.ty.fmt(f),
        }
    }
}
