//! Source text, spans and the immutable syntax tree. Knows HCL and JSON, and nothing of Terraform.

mod canonical;
mod encryption;
mod json;
mod lex;
mod literal;
mod lower;
mod mask;
mod node;
mod parse;
mod salvage;
mod shape;
mod source;
mod token_tree;

pub use encryption::{has_ciphertext, is_encrypted};
pub use json::JsonSchema;
pub use lex::{Token, TokenKind, comments, lex};
pub use literal::{escape_json, is_identifier, quote, unescape_json};
pub use node::{Kind, Node};
pub use shape::{BinaryOp, Expr, ForExpr, Precedence, UnaryOp};
pub use source::{Dialect, Location, MAX_FILE_BYTES, SourceFile, Span};
pub use token_tree::TokenTree;

#[cfg(test)]
mod tests;
