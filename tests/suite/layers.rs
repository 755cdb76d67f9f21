//! Holds the order of the layers, and keeps the outside world in the last two.

use std::collections::BTreeSet;

use regex::Regex;

use crate::support::{read_tree, repository};

const LAYERS: [&str; 12] = [
    "syntax", "eval", "model", "instance", "analysis", "change", "refactor", "codemod", "engine",
    "report", "host", "cli",
];

/// Each layer's files with its position, less their tests.
fn sources() -> Vec<(usize, String, String)> {
    let files = read_tree(&repository("src"))
        .into_iter()
        .filter(|(path, _)| path.ends_with(".rs") && !path.contains("tests"));
    let placed = files.filter_map(|(path, bytes)| {
        let folder = path
            .split_once('/')
            .map(|(folder, _)| folder)
            .filter(|folder| *folder != "api")?;
        let position = LAYERS
            .iter()
            .position(|layer| *layer == folder)
            .unwrap_or_else(|| panic!("{folder} is no layer"));
        let text = String::from_utf8(bytes).unwrap();
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .to_owned();
        Some((position, path, code))
    });
    placed.collect()
}

#[test]
fn a_layer_uses_only_those_before_it() {
    let path = Regex::new(r"\bcrate::(\{|\w+)").unwrap();
    for (position, file, code) in sources() {
        for used in path.captures_iter(&code) {
            assert!(
                LAYERS[..=position].contains(&&used[1]),
                "src/{file} uses `{}`",
                &used[0]
            );
        }
    }
}

#[test]
fn only_the_host_and_the_command_line_reach_outside() {
    let outside = Regex::new(r"\bstd::(fs|env|process)\b|\b(Tcp|Udp)[A-Z]|\be?println!").unwrap();
    for (_, file, code) in sources()
        .iter()
        .filter(|(position, ..)| !matches!(LAYERS[*position], "host" | "cli"))
    {
        assert!(
            !outside.is_match(code),
            "src/{file} uses `{}`",
            outside.find(code).unwrap().as_str()
        );
    }
}

/// The operation that a file belongs to, if any.
fn operation_of(file: &str) -> Option<&str> {
    let name = file
        .strip_prefix("refactor/operations/")?
        .split('/')
        .nth(1)?
        .trim_end_matches(".rs");
    (!matches!(name, "mod" | "checks")).then_some(name)
}

#[test]
fn an_operation_uses_no_other_and_no_fact() {
    let sources = sources();
    let operations: BTreeSet<&str> = sources
        .iter()
        .filter_map(|(_, file, _)| operation_of(file))
        .collect();
    assert!(operations.contains("rekey") && operations.contains("set"));
    let paths = Regex::new(r"\b(crate::refactor|super)::[^;(]*").unwrap();
    let words = Regex::new(r"\w+").unwrap();
    for (_, file, code) in &sources {
        let own = operation_of(file);
        let is_fact = file.starts_with("refactor/facts/");
        if own.is_none() && !is_fact {
            continue;
        }
        for path in paths.find_iter(code) {
            for word in words.find_iter(path.as_str()).map(|word| word.as_str()) {
                let is_other_operation = operations.contains(word) && own != Some(word);
                assert!(
                    !is_other_operation && (is_fact || word != "facts"),
                    "src/{file} uses `{}`",
                    path.as_str()
                );
            }
        }
    }
}

/// The two ways to take the answer out of a proof without a draft belong to one file each.
#[test]
fn only_a_draft_and_a_guard_open_a_proof() {
    let doors = [
        ("impl Recorder for", "change/draft.rs"),
        ("into_marked_value", "refactor/fact.rs"),
    ];
    for (door, owner) in doors {
        let users: Vec<String> = sources()
            .into_iter()
            .filter(|(_, file, code)| code.contains(door) && file != "analysis/proof.rs")
            .map(|(_, file, _)| file)
            .collect();
        assert_eq!(users, [owner], "{door}");
    }
}
