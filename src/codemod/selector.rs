//! A rule's `inside`: the blocks that it looks at.

use super::reading::{self, LoadError, Loaded};
use crate::model::block_name;
use crate::syntax::{Kind, Node};

const KINDS: [&str; 17] = [
    "resource",
    "data",
    "ephemeral",
    "action",
    "module",
    "variable",
    "output",
    "local",
    "locals",
    "provider",
    "terraform",
    "check",
    "moved",
    "import",
    "removed",
    "file",
    "*",
];

/// Paths of words, any of which may end in `*`. With none, every block is selected.
pub(super) struct Selector {
    paths: Vec<Vec<String>>,
}

impl Selector {
    pub fn read(rule: Node<'_>) -> Loaded<Self> {
        let mut paths = Vec::new();
        for node in rule
            .get("inside")
            .into_iter()
            .flat_map(reading::one_or_more)
        {
            let mut words: Vec<String> = reading::string(node)?
                .split('.')
                .map(str::to_owned)
                .collect();
            if words.iter().any(String::is_empty) {
                return Err(LoadError::at(
                    node,
                    "a path is words joined by dots, such as \"resource.*.provisioner\"",
                ));
            }
            // The path of an `also` rule starts inside the matched block.
            if rule.name() == "rule" {
                check_top_path(node, &words)?;
                if words.len() == 1 && has_type(&words[0]) {
                    words.push("*".to_owned());
                }
            }
            paths.push(words);
        }
        Ok(Self { paths })
    }

    pub fn is_everywhere(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn selects_files(&self) -> bool {
        self.paths.iter().any(|path| path[0] == "file")
    }

    /// Whether it selects the block that has this path.
    pub fn selects(&self, words: &[&str]) -> bool {
        self.paths.iter().any(|path| path_matches(path, words))
    }

    pub fn selects_block(&self, block: Node<'_>) -> bool {
        if self.is_everywhere() {
            return true;
        }
        let mut found = Vec::new();
        collect(block.top_block().unwrap_or(block), &[], &mut found);
        found
            .iter()
            .any(|(other, words)| *other == block && self.selects(words))
    }
}

fn check_top_path(node: Node<'_>, words: &[String]) -> Loaded<()> {
    if !KINDS.contains(&words[0].as_str()) {
        let mut error = LoadError::unknown(node, "kind of block", &words[0], &KINDS);
        if words[0].contains('_') {
            error.message += &format!("; for a resource, write \"resource.{}\"", words.join("."));
        }
        return Err(error);
    }
    if names_a_label(words) {
        let advice = format!(
            "write \"{}\", and `when = name(this) == \"{}\"`",
            words[0], words[1]
        );
        return Err(LoadError::at(
            node,
            format!("a path holds no names: {advice}"),
        ));
    }
    Ok(())
}

fn path_matches(path: &[String], words: &[&str]) -> bool {
    path.len() == words.len()
        && path
            .iter()
            .zip(words)
            .all(|(wanted, word)| word_matches(wanted, word))
}

fn word_matches(wanted: &str, word: &str) -> bool {
    match wanted.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        None => wanted == word,
    }
}

/// Whether the second word cannot be a nested block. Those of a provider are its own affair.
fn names_a_label(words: &[String]) -> bool {
    let [kind, second, ..] = words else {
        return false;
    };
    matches!(kind.as_str(), "module" | "variable" | "output" | "local")
        && !matches!(second.as_str(), "lifecycle" | "validation" | "precondition")
        && !second.ends_with('*')
}

fn has_type(kind: &str) -> bool {
    matches!(kind, "resource" | "data" | "ephemeral" | "action")
}

/// A block or a local, with the words of its path.
type Located<'a> = (Node<'a>, Vec<&'a str>);

/// Each block below `holder`, and each local, with its path from there.
pub(super) fn blocks_in(holder: Node<'_>) -> Vec<Located<'_>> {
    let mut found = Vec::new();
    for item in holder.items() {
        collect(item, &[], &mut found);
    }
    found
}

/// Adds an item if it is a block, and then all that is in it. A `dynamic` block counts as its `content`.
fn collect<'a>(block: Node<'a>, outer: &[&'a str], found: &mut Vec<Located<'a>>) {
    if block.kind() != Kind::Block {
        return;
    }
    let mut words = [outer, &[block_name(block)]].concat();
    let is_top = block.parent().is_some_and(|body| body.parent().is_none());
    if is_top && has_type(block.name()) {
        words.push(block.label(0).unwrap_or_default());
    }
    let content = if block.name() == "dynamic" {
        block.blocks("content").next()
    } else {
        Some(block)
    };
    if let Some(content) = content {
        found.push((content, words.clone()));
        for item in content.items() {
            collect(item, &words, found);
        }
    }
    if is_top && block.name() == "locals" {
        for local in block.arguments() {
            found.push((local, vec!["local"]));
        }
    }
}
