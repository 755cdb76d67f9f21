//! The commands that the README and the book print.

use crate::support::{Sandbox, read_tree, repository};

fn pages() -> Vec<(String, String)> {
    let book = read_tree(&repository("book/src"))
        .into_iter()
        .filter(|(path, _)| path.ends_with(".md"));
    let readme = (
        "README.md".to_owned(),
        std::fs::read(repository("README.md")).unwrap(),
    );
    book.chain([readme])
        .map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap()))
        .collect()
}

fn listings<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|listing| listing.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// A line of `...` stands for any lines.
#[test]
fn the_tutorial_prints_what_it_shows() {
    let sandbox = Sandbox::new(read_tree(&repository("fixtures/demo")));
    let page = std::fs::read_to_string(repository("book/src/tutorial.md")).unwrap();
    let steps: Vec<&str> = listings(&page, "console")
        .into_iter()
        .flat_map(|it| it.split("$ tfrefit ").skip(1))
        .collect();
    assert!(steps.len() >= 4);
    for (line, shown) in steps.into_iter().filter_map(|step| step.split_once('\n')) {
        let printed = sandbox.run(line).all();
        let mut rest = printed.as_str();
        for part in shown.split("...\n") {
            let at = rest.find(part).unwrap_or_else(|| {
                panic!("`tfrefit {line}` lacks:\n{part}\nIt prints:\n{printed}")
            });
            rest = &rest[at + part.len()..];
        }
    }
}

#[test]
fn the_readme_shows_the_demo_as_it_is_fixed() {
    let patch = Sandbox::new(read_tree(&repository("fixtures/demo")))
        .run("fix --diff")
        .stdout;
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    for line in listings(&readme, "diff")[0]
        .lines()
        .filter(|line| !line.trim().is_empty())
    {
        assert!(
            patch.lines().any(|own| own == line),
            "the demo's patch lacks `{line}`:\n{patch}"
        );
    }
}

/// `--help` comes last, so a flag or a command that does not exist is an error first.
#[test]
fn every_printed_command_has_only_flags_that_exist() {
    let sandbox = Sandbox::new([("main.tf", "")]);
    let command =
        regex::Regex::new(r#"(?m)(?:^|\| )tfrefit ((?:'[^'\n]*'|"[^"\n]*"|[^\n'"|>#\\])+)"#)
            .unwrap();
    let shard = regex::Regex::new(r"--shard \S+").unwrap();
    let mut count = 0;
    for (path, page) in pages()
        .iter()
        .filter(|(path, _)| !path.starts_with("reference/commands"))
    {
        for found in listings(page, "sh")
            .into_iter()
            .flat_map(|listing| command.captures_iter(listing))
        {
            let line = if found[1].contains('\'') {
                found[1].to_owned()
            } else {
                found[1].replace('"', "'")
            };
            let line = shard.replace(&line, "--shard 1/2");
            let run = sandbox.run(&format!("{line} --help"));
            assert_eq!(run.code, Some(0), "{path}: tfrefit {line}\n{}", run.all());
            count += 1;
        }
    }
    assert!(count > 10);
}
