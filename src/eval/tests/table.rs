//! Runs the tables in `cases/`, where each line reads `expression  =>  answer`.

use super::world::{Sight, answer, describe};
use crate::eval::function_names;
use crate::syntax::{Kind, SourceFile};

const TABLES: &[&str] = &[
    include_str!("cases/collections.txt"),
    include_str!("cases/documents.txt"),
    include_str!("cases/files.txt"),
    include_str!("cases/language.txt"),
    include_str!("cases/numbers.txt"),
    include_str!("cases/strings.txt"),
];

pub fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = TABLES.iter().flat_map(|table| table.lines());
    lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| line.split_once("  =>  ").expect(line))
}

#[test]
fn every_case_gives_its_answer() {
    let check = |(code, expected): (&str, &str)| {
        let found = describe(&answer(code, Sight::Values));
        (found != expected).then(|| format!("{code}  =>  {found}"))
    };
    let wrong: Vec<String> = cases().filter_map(check).collect();
    assert!(
        wrong.is_empty(),
        "these answers differ from the tables:\n{}",
        wrong.join("\n")
    );
}

#[test]
fn every_function_has_a_case_with_a_known_answer() {
    let mut untested: Vec<&str> = function_names().collect();
    for (code, _) in
        cases().filter(|(_, expected)| *expected != "error" && !expected.contains("unknown"))
    {
        for call in SourceFile::expression(code)
            .root()
            .descendants()
            .filter(|node| node.kind() == Kind::Call)
        {
            untested.retain(|name| *name != call.name());
        }
    }
    assert_eq!(untested, [""; 0]);
}
