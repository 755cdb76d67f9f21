//! Reads the arguments and blocks of a codemod file, with errors that point at the mistake.

use std::fmt;

use crate::change::{or_list, suggest};
use crate::eval::{self, Value};
use crate::syntax::{Kind, Location, Node};

#[derive(Clone, Debug)]
pub struct LoadError {
    pub at: Option<Location>,
    pub message: String,
}

pub(super) type Loaded<T> = Result<T, LoadError>;

impl LoadError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            at: None,
            message: message.into(),
        }
    }

    pub(super) fn at(node: Node<'_>, message: impl Into<String>) -> Self {
        let head = match node.kind() {
            Kind::Block | Kind::Argument => node.name_node(),
            _ => None,
        };
        Self {
            at: Some(head.unwrap_or(node).location()),
            message: message.into(),
        }
    }

    /// Names the nearest of the known names, or else all of them.
    pub(super) fn unknown(node: Node<'_>, what: &str, name: &str, known: &[&str]) -> Self {
        let hint = match suggest(name, known) {
            hint if hint.is_empty() && (1..=6).contains(&known.len()) => {
                format!(
                    "; expected {}",
                    or_list(known.iter().map(|name| format!("`{name}`")))
                )
            }
            hint => hint,
        };
        Self::at(node, format!("unknown {what} `{name}`{hint}"))
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.at.iter().try_for_each(|at| write!(f, "{at}: "))?;
        f.write_str(&self.message)
    }
}

/// Checks that a body holds only these arguments and blocks.
pub(super) fn allow(holder: Node<'_>, arguments: &[&str], blocks: &[&str]) -> Loaded<()> {
    for item in holder.items() {
        let name = item.name();
        match item.kind() {
            Kind::Block if blocks.contains(&name) => {}
            Kind::Block if arguments.contains(&name) => {
                return Err(LoadError::at(
                    item,
                    format!("`{name}` is an argument: write `{name} = ...`"),
                ));
            }
            Kind::Block => return Err(LoadError::unknown(item, "block", name, blocks)),
            _ if arguments.contains(&name) => {}
            _ if blocks.contains(&name) => {
                return Err(LoadError::at(
                    item,
                    format!("`{name}` is a block: write `{name} {{ ... }}`"),
                ));
            }
            _ => return Err(LoadError::unknown(item, "argument", name, arguments)),
        }
    }
    Ok(())
}

pub(super) fn required<'c>(holder: Node<'c>, name: &str) -> Loaded<Node<'c>> {
    holder
        .get(name)
        .ok_or_else(|| LoadError::at(holder, format!("`{}` needs `{name}`", holder.name())))
}

pub(super) fn label(block: Node<'_>) -> Loaded<&str> {
    if let (Some(name), None) = (block.label(0), block.label(1)) {
        return Ok(name);
    }
    let message = format!("`{0}` needs one label: `{0} \"name\"`", block.name());
    Err(LoadError::at(block, message))
}

pub(super) fn constant(node: Node<'_>) -> Loaded<Value> {
    let value = eval::constant(node).map_err(|invalid| LoadError::at(node, invalid.0))?;
    match value.cause() {
        Some(_) => Err(LoadError::at(node, "a constant is required here")),
        None => Ok(value),
    }
}

pub(super) fn string(node: Node<'_>) -> Loaded<String> {
    if node.traversal_root().kind() == Kind::Variable {
        return Err(unquoted(node));
    }
    constant(node)?
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| LoadError::at(node, "a string is required here"))
}

pub(super) fn unquoted(node: Node<'_>) -> LoadError {
    LoadError::at(
        node,
        format!(
            "a string is required here: write {}",
            crate::syntax::quote(node.text())
        ),
    )
}

/// The elements of a tuple, or any other expression alone.
pub(super) fn one_or_more(node: Node<'_>) -> Vec<Node<'_>> {
    if node.kind() == Kind::Tuple {
        node.children().collect()
    } else {
        vec![node]
    }
}

pub(super) fn strings(holder: Node<'_>, name: &str) -> Loaded<Vec<String>> {
    holder
        .get(name)
        .into_iter()
        .flat_map(one_or_more)
        .map(string)
        .collect()
}

pub(super) fn flag(holder: Node<'_>, name: &str) -> Loaded<bool> {
    let Some(node) = holder.get(name) else {
        return Ok(false);
    };
    constant(node)?
        .as_bool()
        .ok_or_else(|| LoadError::at(node, "`true` or `false` is required here"))
}
