//! Generates two revisions of a root, and holds what `compare` says of them against the real plan.
//! tfrefit never sees the variables' values, so a verdict must hold for each set of them.

use super::{Deployment, tree};
use crate::support::{Dice, Sandbox, Tree, engines, text};

const VALUES: [[&str; 4]; 2] = [
    [
        "-var=s=Web",
        "-var=n=2",
        "-var=on=true",
        r#"-var=l=["b","a"]"#,
    ],
    ["-var=s=", "-var=n=0", "-var=on=false", "-var=l=[]"],
];

const VARIABLES: &str = r#"variable "s" { type = string }
variable "n" { type = number }
variable "on" { type = bool }
variable "l" { type = list(string) }
"#;

/// In each row, some spellings mean the same, and some nearly do. Only the engine knows which.
const SPELLINGS: [&[&str]; 9] = [
    &[
        r#""${var.s}-a""#,
        r#"format("%s-a", var.s)"#,
        r#"join("-", [var.s, "a"])"#,
        r#""${var.s}${"-"}a""#,
        r#""${lower(var.s)}-a""#,
    ],
    &[
        "var.n",
        r#""${var.n}""#,
        "tostring(var.n)",
        "(var.n)",
        r#""${var.n}${""}""#,
        "var.n * 2",
    ],
    &[
        r#"var.on ? "a" : "b""#,
        r#"!var.on ? "b" : "a""#,
        r#"var.on == true ? "a" : "b""#,
        r#"var.on ? "b" : "a""#,
    ],
    &[
        "var.l",
        "[for x in var.l : x]",
        "var.l[*]",
        "tolist(var.l)",
        "sort(var.l)",
        "concat(var.l, [])",
    ],
    &["1", "2 - 1", r#""1""#, "sensitive(1)", "1.0", "null"],
    &[
        r#"["a"]"#,
        r#"tolist(["a"])"#,
        r#"split(",", "a")"#,
        r#"toset(["a"])"#,
        r#"[for x in ["a"] : x]"#,
    ],
    &[
        "local.id",
        r#""${local.id}""#,
        "tostring(local.id)",
        "[local.id][0]",
        "upper(local.id)",
    ],
    &[
        "{ a = var.s }",
        "merge({}, { a = var.s })",
        "tomap({ a = var.s })",
        r#"{ for k in ["a"] : k => var.s }"#,
    ],
    &[
        r#"try(var.l[0], "x")"#,
        r#"try(var.l.0, "x")"#,
        r#"element(concat(var.l, ["x"]), 0)"#,
        r#"try(var.l[1], "x")"#,
    ],
];

#[derive(Clone, Copy, PartialEq)]
enum Repetition {
    Single,
    Toggle,
    Count,
    ForEach,
    UnknownCount,
    UnknownKeys,
}

const REPETITIONS: [Repetition; 6] = [
    Repetition::Single,
    Repetition::Toggle,
    Repetition::Count,
    Repetition::ForEach,
    Repetition::UnknownCount,
    Repetition::UnknownKeys,
];

#[derive(Clone)]
struct Block {
    label: String,
    is_in_module: bool,
    repetition: Repetition,
    names: Vec<&'static str>,
    row: usize,
    spelling: &'static str,
}

impl Block {
    fn address(&self) -> String {
        let call = if self.is_in_module { "module.m." } else { "" };
        format!("{call}terraform_data.{}", self.label)
    }

    fn code(&self) -> String {
        let Self {
            label,
            names,
            spelling,
            ..
        } = self;
        let (header, own) = match self.repetition {
            Repetition::Single => (String::new(), "0".to_owned()),
            Repetition::Toggle => ("count = var.on ? 1 : 0".to_owned(), "0".to_owned()),
            Repetition::Count => (
                format!("count = {}", names.len()),
                format!("{names:?}[count.index]"),
            ),
            Repetition::ForEach => (
                format!("for_each = toset({names:?})"),
                "each.key".to_owned(),
            ),
            Repetition::UnknownCount => (
                "count = length(var.l)".to_owned(),
                "var.l[count.index]".to_owned(),
            ),
            Repetition::UnknownKeys => {
                ("for_each = toset(var.l)".to_owned(), "each.key".to_owned())
            }
        };
        format!(
            "resource \"terraform_data\" \"{label}\" {{\n  {header}\n  input = {spelling}\n  triggers_replace = {own}\n}}\n"
        )
    }
}

/// Changes a block, and gives the moves that go with that.
fn edit(dice: &mut Dice, block: &mut Block) -> Vec<(String, String)> {
    let old = block.address();
    match dice.below(9) {
        0 | 1 => block.label += "2",
        2 => block.is_in_module ^= true,
        3 if block.repetition == Repetition::Count => {
            block.repetition = Repetition::ForEach;
            let keyed = |(index, name)| (format!("{old}[{index}]"), format!("{old}[{name:?}]"));
            return block.names.iter().enumerate().map(keyed).collect();
        }
        3 => block.repetition = dice.pick(&REPETITIONS),
        4 => block.names.rotate_left(1),
        5 if dice.one_in(2) => _ = block.names.remove(0),
        _ => block.spelling = dice.pick(SPELLINGS[block.row]),
    }
    Vec::from_iter((old != block.address()).then(|| (old, block.address())))
}

fn files(blocks: &[Block], moves: &[(String, String)]) -> Tree {
    let root = "resource \"terraform_data\" \"seed\" {}\nlocals { id = terraform_data.seed.id }\n\
        module \"m\" {\n  source = \"./m\"\n  s = var.s\n  n = var.n\n  on = var.on\n  l = var.l\n  id = local.id\n}\n";
    let module = "variable \"id\" {}\nlocals { id = var.id }\n";
    let mut parts = vec![
        ("main.tf".to_owned(), format!("{VARIABLES}{root}")),
        ("m/main.tf".to_owned(), format!("{VARIABLES}{module}")),
    ];
    for block in blocks {
        let path = if block.is_in_module {
            "m/main.tf"
        } else {
            "main.tf"
        };
        parts.push((path.to_owned(), block.code()));
    }
    for (from, to) in moves {
        parts.push((
            "main.tf".to_owned(),
            format!("moved {{\n  from = {from}\n  to = {to}\n}}\n"),
        ));
    }
    tree(parts)
}

fn revisions(dice: &mut Dice) -> (Tree, Tree) {
    let mut blocks = Vec::new();
    for label in ["a", "b", "c"] {
        let row = dice.below(SPELLINGS.len());
        blocks.push(Block {
            label: label.to_owned(),
            is_in_module: dice.one_in(3),
            repetition: dice.pick(&REPETITIONS),
            names: vec!["x", "y", "z"],
            row,
            spelling: dice.pick(SPELLINGS[row]),
        });
    }
    let before = files(&blocks, &[]);
    let mut moves = Vec::new();
    let edited = 1 + dice.below(2);
    for block in &mut blocks[..edited] {
        moves.extend(edit(dice, block));
    }
    if dice.one_in(3) {
        moves.pop();
    }
    (before, files(&blocks, &moves))
}

pub fn judge(dice: &mut Dice, engine: &str) -> String {
    let (before, after) = revisions(dice);
    let sandbox = Sandbox::new(&before);
    for line in ["init --quiet", "add --all", "commit --quiet --message base"] {
        sandbox.git(line);
    }
    for (path, bytes) in &after {
        sandbox.write(path, bytes);
    }
    let report = sandbox.run("compare --base HEAD --format json").json();
    let verdict = report["verdict"].as_str().unwrap();
    sandbox.run("fix --base HEAD --only missing-moves");
    let mut mended = sandbox.tree();
    mended.retain(|path, _| path.ends_with(".tf"));

    let mut plans_changes = false;
    for values in VALUES {
        let deployment = Deployment {
            args: values.map(String::from).into(),
            ..Deployment::default()
        };
        let changes = engines::planned_changes(engine, &deployment, &before, &after);
        let is_contradicted = verdict
            == if changes.is_empty() {
                "differs"
            } else {
                "same"
            };
        let both = text::diff(&Tree::new(), &before) + &text::diff(&before, &mended);
        assert!(
            !is_contradicted,
            "{verdict}, but {values:?} plans {changes:?}\n{both}"
        );
        if mended != after {
            let left = engines::planned_changes(engine, &deployment, &before, &mended);
            let is_no_worse = left.len() <= changes.len();
            assert!(
                is_no_worse,
                "with the moves, {values:?} plans {left:?}\n{both}"
            );
        }
        plans_changes |= !changes.is_empty();
    }
    let planned = if plans_changes { "changes" } else { "nothing" };
    format!("{verdict}, and the plan has {planned}")
}
