//! The lines of a file that may hold a secret, and that no message shows.

use std::sync::Arc;

use super::{Role, is_override};
use crate::syntax::{Kind, Location, Node, SourceFile};

/// A line of a var file, of a test's `variables`, or of a sensitive variable's default.
pub fn may_hold_secret(at: &Location) -> bool {
    let file = &at.file;
    let line = file.line_start(at.span.start)..file.line_end(at.span.start);
    let is_on_line =
        |default: Node<'_>| default.span().start < line.end && line.start < default.span().end;
    match file.item_at(line.end) {
        _ if file.holds_values() => true,
        _ if file.error().is_some() && may_be_in_secret_block(file, line.end) => true,
        Some(item) if Role::of(file.path()) == Role::Test => item.descendants().any(|node| {
            (node.is_block("variables") || node.is_block("variable")) && is_on_line(node)
        }),
        Some(item) => sensitive_default(item).into_iter().any(is_on_line),
        None => sensitive_defaults(file).any(is_on_line),
    }
}

/// A file that does not parse has only the lines that start its blocks to go by.
fn may_be_in_secret_block(file: &SourceFile, offset: usize) -> bool {
    let has_secrets = Role::of(file.path()) == Role::Test
        || ["sensitive", "ephemeral"]
            .iter()
            .any(|word| file.mention(word).is_some());
    let starts = [
        "variable",
        "resource ",
        "data ",
        "module ",
        "locals ",
        "output ",
        "assert ",
    ];
    let mut lines = file.text()[..offset].lines().rev().map(str::trim_start);
    let last = lines.find(|line| {
        starts.iter().any(|start| line.starts_with(start))
            && line.contains('{')
            && !line.split('{').next().unwrap_or_default().contains('=')
    });
    has_secrets && (file.is_json() || last.is_some_and(|line| line.starts_with("variable")))
}

/// Whether some text from a file, such as a patch, may repeat a secret of it.
pub fn may_quote_secret(file: &Arc<SourceFile>, text: &str) -> bool {
    let lines = sensitive_defaults(file)
        .flat_map(|default| default.value().text().lines())
        .map(str::trim);
    let mut telling = lines.filter(|line| *line != "null" && line.contains(char::is_alphanumeric));
    file.holds_values() || telling.any(|line| text.contains(line))
}

pub fn sensitive_defaults(file: &Arc<SourceFile>) -> impl Iterator<Item = Node<'_>> {
    let body = Some(file.root()).filter(|root| root.kind() == Kind::Body);
    body.into_iter()
        .flat_map(Node::items)
        .flat_map(sensitive_default)
}

/// The `default` of a sensitive variable, and its `type` if that gives a string to an optional attribute.
fn sensitive_default(item: Node<'_>) -> Vec<Node<'_>> {
    let is_set = |name| {
        item.get(name)
            .is_some_and(|flag| flag.text().contains("true"))
    };
    // In an override, the declaration that says so is in another file.
    let is_sensitive = item.is_block("variable")
        && (is_set("sensitive") || is_set("ephemeral") || is_override(item.file().path()));
    if !is_sensitive {
        return Vec::new();
    }
    let ty = item
        .argument("type")
        .filter(|ty| ty.text().contains("optional") && ty.text().contains('"'));
    item.argument("default").into_iter().chain(ty).collect()
}
