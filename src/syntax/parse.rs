//! Drives the parsers: hcl-edit on the text as it is where that works, and on a masked copy otherwise.

use hcl_edit::parser;

use super::json;
use super::lower::{Lowering, Parsed};
use super::mask::{self, Mask};
use super::node::{Kind, NodeData};
use super::source::{Dialect, Span, SyntaxError};

/// How deep a tree may be, so that code that recurses over it has the stack it needs.
pub(super) const MAX_DEPTH: usize = 1000;
const MAX_CUTOUTS: usize = 500;

pub(super) fn parse(text: &str, dialect: Dialect) -> Result<Vec<NodeData>, SyntaxError> {
    match dialect {
        Dialect::JsonBlocks(schema) => json::parse(text, Some(schema)),
        Dialect::JsonValues => json::parse(text, None),
        Dialect::Text => Ok(vec![NodeData::lone(Kind::Text, Span::new(0, text.len()))]),
        _ => parse_hcl(text, dialect, 0),
    }
}

/// `depth` is that of the node under which the result will hang.
pub(super) fn parse_hcl(
    text: &str,
    dialect: Dialect,
    depth: usize,
) -> Result<Vec<NodeData>, SyntaxError> {
    if depth > MAX_DEPTH {
        return Err(too_deep(0));
    }
    if !mask::needs_masking(text)
        && let Ok(parsed) = read(text, dialect)
        && let Ok(nodes) = Lowering::new(text, &[], depth).finish(&parsed)
    {
        return Ok(nodes);
    }
    let mut mask = Mask::new(text, dialect);
    loop {
        let error = match read(&mask.text, dialect) {
            Ok(parsed) => return Lowering::new(text, &mask.cutouts, depth).finish(&parsed),
            Err(error) => error,
        };
        let is_whole = |span: &Span| span.end - span.start >= text.trim().len();
        if mask.cutouts.len() > MAX_CUTOUTS
            || !mask.work_around(&error.message, error.span.start)
            || mask.cutouts.last().is_some_and(is_whole)
        {
            return Err(SyntaxError::at(
                text.floor_char_boundary(error.span.start),
                error.message,
            ));
        }
    }
}

pub(super) fn too_deep(offset: usize) -> SyntaxError {
    SyntaxError::at(
        offset,
        format!("the code is nested more than {MAX_DEPTH} levels deep"),
    )
}

fn read(text: &str, dialect: Dialect) -> Result<Parsed, SyntaxError> {
    let parsed = match dialect {
        Dialect::Expression => return read_expression(text),
        Dialect::Template => parser::parse_template(text).map(Parsed::Template),
        _ => parser::parse_body(text).map(Parsed::Body),
    };
    parsed.map_err(|error| SyntaxError::at(error.location().offset(), error.message()))
}

fn read_expression(text: &str) -> Result<Parsed, SyntaxError> {
    let offset = text.len() - text.trim_start().len();
    match parser::parse_expr(text.trim()) {
        Ok(expression) => Ok(Parsed::Expression { expression, offset }),
        Err(error) => Err(SyntaxError::at(
            offset + error.location().offset(),
            error.message(),
        )),
    }
}
