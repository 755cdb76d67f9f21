//! Holds the order of the layers, and keeps the outside world in the last two.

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
