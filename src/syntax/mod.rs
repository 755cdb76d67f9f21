//! Source text, spans and the immutable syntax tree. Knows HCL and JSON, and nothing of Terraform.

mod canonical;
mod json;
mod lex;
mod literal;
mod lower;
mod mask;
mod nest;
mod node;
mod parse;
mod salvage;
mod shape;
mod source;

pub use json::JsonSchema;
pub use lex::{Token, TokenKind, comments, lex};
pub use literal::{escape_json, is_identifier, quote, unescape_json};
pub use nest::Nest;
pub use node::{Kind, Node};
pub use shape::{BinaryOp, Expr, ForExpr, Precedence, UnaryOp};
pub use source::{Dialect, Location, MAX_FILE_BYTES, SourceFile, Span};

#[cfg(test)]
mod tests;
