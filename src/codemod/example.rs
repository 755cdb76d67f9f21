//! The examples in a codemod file, which are its tests.

use std::collections::BTreeMap;

use super::reading::{self, LoadError, Loaded};
use crate::eval::Value;
use crate::model::{Engine, Version};
use crate::syntax::{Kind, Location, Node};

pub struct Example {
    pub name: String,
    pub at: Location,
    /// From path to text.
    pub before: BTreeMap<String, String>,
    /// Every file, changed or not.
    pub after: BTreeMap<String, String>,
    /// A part of each finding that is left unfixed.
    pub reports: Vec<String>,
    pub params: Vec<(String, Value)>,
    pub assume: Vec<String>,
    pub engines: BTreeMap<Engine, Version>,
}

impl Example {
    pub(super) fn read(block: Node<'_>) -> Loaded<Self> {
        reading::allow(
            block,
            &["before", "after", "reports", "params", "assume", "engines"],
            &[],
        )?;
        let before = files(reading::required(block, "before")?)?;
        let mut after = before.clone();
        after.extend(
            block
                .get("after")
                .map(files)
                .transpose()?
                .unwrap_or_default(),
        );
        let params = block
            .get("params")
            .map(|params| entries(params, reading::constant));
        Ok(Self {
            name: reading::label(block)?.to_owned(),
            at: block.labels().next().unwrap_or(block).location(),
            before,
            after,
            reports: reading::strings(block, "reports")?,
            params: params.transpose()?.unwrap_or_default(),
            assume: reading::strings(block, "assume")?,
            engines: block
                .get("engines")
                .map(engines)
                .transpose()?
                .unwrap_or_default(),
        })
    }
}

fn entries<'c, T>(
    object: Node<'c>,
    read: impl Fn(Node<'c>) -> Loaded<T>,
) -> Loaded<Vec<(String, T)>> {
    if object.kind() != Kind::Object {
        return Err(LoadError::at(object, "an object is required here"));
    }
    let entry = |entry: Node<'c>| {
        let key = entry
            .key()
            .ok_or_else(|| LoadError::at(entry, "the key must be a name or a quoted string"))?;
        Ok((key.into_owned(), read(entry.value())?))
    };
    object.children().map(entry).collect()
}

fn files(node: Node<'_>) -> Loaded<BTreeMap<String, String>> {
    match node.kind() {
        Kind::Object => entries(node, verbatim).map(BTreeMap::from_iter),
        _ => Ok(BTreeMap::from([("main.tf".to_owned(), verbatim(node)?)])),
    }
}

fn engines(object: Node<'_>) -> Loaded<BTreeMap<Engine, Version>> {
    let version = |node| {
        Version::parse(&reading::string(node)?)
            .ok_or_else(|| LoadError::at(node, "a version is required here"))
    };
    let engine = |name: &str| {
        Engine::named(name).ok_or_else(|| {
            LoadError::unknown(object, "engine", name, &Engine::NAMES.map(|it| it.0))
        })
    };
    entries(object, version)?
        .into_iter()
        .map(|(name, version)| Ok((engine(&name)?, version)))
        .collect()
}

/// A string's text with its interpolations left as they are written. Text that is no valid template
/// cannot stand in an HCL file, so it is written with `$${` and `%%{`, inside `unescape(...)`.
pub(super) fn verbatim(node: Node<'_>) -> Loaded<String> {
    if let Some([escaped]) = node.call("unescape") {
        return Ok(verbatim(escaped)?.replace("$${", "${").replace("%%{", "%{"));
    }
    match node.kind() {
        Kind::Heredoc => Ok(heredoc_lines(node.text())),
        Kind::String | Kind::Template => {
            let inner = &node.text()[1..node.text().len() - 1];
            Ok(crate::syntax::unescape_json(inner).into_owned())
        }
        _ => Err(LoadError::at(
            node,
            "a string or a heredoc is required here",
        )),
    }
}

fn heredoc_lines(heredoc: &str) -> String {
    let mut lines: Vec<&str> = heredoc.lines().skip(1).collect();
    lines.pop();
    let filled = lines
        .iter()
        .filter(|line| !line.trim().is_empty() && heredoc.starts_with("<<-"));
    let margin = filled
        .map(|line| line.len() - line.trim_start_matches([' ', '\t']).len())
        .min()
        .unwrap_or(0);
    lines
        .iter()
        .flat_map(|line| [line.get(margin..).unwrap_or_default(), "\n"])
        .collect()
}
