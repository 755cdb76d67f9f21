//! Damages valid files by one token. A repair must give back what the file was, or change nothing.

use regex::Regex;

use crate::support::case::Case;
use crate::support::{Dice, Sandbox};

const REPAIRS: &str =
    "fix --only expression-syntax,directive-in-expression,missing-instance-key,each-value-shape";

const CONDITIONS: &str = r#"locals {
  a = var.env == "prod" ? 1 : 0
  b = var.on && var.env != "prod" || local.a > 0
  c = ["x", var.env, upper(var.env), "y-${var.env}"]
  d = format("%s-%s", var.env, "z")
  e = { for name in var.names : name => "n-${name}" if name != "" }
  f = var.on ? "a" : var.env
  g = { name = "x", env = var.env }
}
"#;

fn tokens(text: &str) -> Vec<regex::Match<'_>> {
    let pattern = Regex::new(r"[\w-]+|[=!<>]=|=>|&&|\|\||\.\.\.|[$%]\{|\S").unwrap();
    pattern.find_iter(text).collect()
}

fn words(text: &str) -> Vec<&str> {
    tokens(text).iter().map(regex::Match::as_str).collect()
}

/// The text with one token left out, doubled, or replaced by another of the file.
fn damaged(text: &str, all: &[regex::Match<'_>], at: usize, dice: &mut Dice) -> String {
    let instead = match dice.below(4) {
        0 => all[at].as_str().repeat(2),
        // A new `count` is no damage that shows: it gives another block, whose readers then need a key.
        1 => dice
            .pick(all)
            .as_str()
            .replace("count", "other")
            .replace("for_each", "other"),
        _ => String::new(),
    };
    [&text[..all[at].start()], &instead, &text[all[at].end()..]].concat()
}

#[test]
fn a_repair_restores_the_file_or_leaves_it() {
    let mut dice = Dice::new(std::env::var("TFREFIT_SEED").map_or(0, |seed| seed.parse().unwrap()));
    let mut mutants = Vec::new();
    let all = tokens(CONDITIONS);
    for at in (0..all.len()).cycle().take(4 * all.len()) {
        mutants.push((
            CONDITIONS.to_owned(),
            damaged(CONDITIONS, &all, at, &mut dice),
        ));
    }
    for name in Case::names()
        .iter()
        .filter(|name| !name.starts_with("repairs/"))
    {
        let case = Case::read(name);
        let Some(Ok(text)) = case
            .files
            .get("main.tf")
            .filter(|_| !case.broken)
            .map(|bytes| str::from_utf8(bytes))
        else {
            continue;
        };
        let all = tokens(text);
        for _ in 0..all.len().min(10) {
            mutants.push((
                text.to_owned(),
                damaged(text, &all, dice.below(all.len()), &mut dice),
            ));
        }
    }
    assert!(mutants.len() > 4000, "only {} mutants", mutants.len());

    let path = |number| format!("m{number}/main.tf");
    let sandbox = Sandbox::new(
        mutants
            .iter()
            .enumerate()
            .map(|(number, (_, mutant))| (path(number), mutant)),
    );
    sandbox
        .run(REPAIRS)
        .exits(1)
        .says("refused[needs-decision]");
    let mut wrong = Vec::new();
    for (number, (original, mutant)) in mutants.iter().enumerate() {
        let result = sandbox.read(&path(number));
        if result != *mutant && words(&result) != words(original) {
            let lines = original.lines().zip(mutant.lines()).zip(result.lines());
            wrong.extend(
                lines
                    .filter(|((_, mutant), result)| mutant != result)
                    .map(|lines| format!("{lines:?}")),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_comma_in_the_place_of_a_dot_does_not_end_a_for() {
    for result in ["app,name", "app, name == key"] {
        let code = format!("locals {{\n  all = [for key, app in var.apps : {result}]\n}}\n");
        let sandbox = Sandbox::new([("main.tf", &code)]);
        sandbox.run(REPAIRS).exits(1);
        assert_eq!(sandbox.read("main.tf"), code);
    }
}
