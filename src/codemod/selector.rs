//! A rule's `inside`: the blocks that it looks at.

use super::reading::{self, LoadError, Loaded};
use crate::model::{Symbol, block_name};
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
            if rule.name() == "rule" && !KINDS.contains(&words[0].as_str()) {
                let mut error = LoadError::unknown(node, "kind of block", &words[0], &KINDS);
                if words[0].contains('_') {
                    error.message +=
                        &format!("; for a resource, write \"resource.{}\"", words.join("."));
                }
                return Err(error);
            }
            if rule.name() == "rule" && names_a_label(&words) {
                let advice = format!(
                    "write \"{}\", and `when = name(this) == \"{}\"`",
                    words[0], words[1]
                );
                return Err(LoadError::at(
                    node,
                    format!("a path holds no names: {advice}"),
                ));
            }
            if rule.name() == "rule" && words.len() == 1 && has_type(&words[0]) {
                words.push("*".to_owned());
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

    pub fn selects(&self, words: &[&str]) -> bool {
        let fits = |(wanted, word): (&String, &&str)| {
            wanted
                .strip_suffix('*')
                .map_or(wanted == word, |start| word.starts_with(start))
        };
        self.paths
            .iter()
            .any(|path| path.len() == words.len() && path.iter().zip(words).all(fits))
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

/// Shows `visit` each block below `holder`, and each local, with its path from there.
pub(super) fn walk<'a>(
    holder: Node<'a>,
    words: &mut Vec<&'a str>,
    visit: &mut impl FnMut(Node<'a>, &[&'a str]),
) {
    holder
        .items()
        .filter(|item| item.kind() == Kind::Block)
        .for_each(|block| enter(block, words, visit));
}

/// Shows `visit` one block, and then all that is in it.
pub(super) fn enter<'a>(
    block: Node<'a>,
    words: &mut Vec<&'a str>,
    visit: &mut impl FnMut(Node<'a>, &[&'a str]),
) {
    let depth = words.len();
    words.push(block_name(block));
    if block.parent().is_some_and(|body| body.parent().is_none()) && has_type(block.name()) {
        words.push(block.label(0).unwrap_or_default());
    }
    let is_dynamic = block.name() == "dynamic";
    let content = if is_dynamic {
        block.blocks("content").next()
    } else {
        Some(block)
    };
    if let Some(content) = content {
        visit(content, words);
        walk(content, words, visit);
    }
    if block.name() == "locals" {
        block
            .arguments()
            .filter(|local| Symbol::declared_by(*local).is_some())
            .for_each(|local| visit(local, &["local"]));
    }
    words.truncate(depth);
}
