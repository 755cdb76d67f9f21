//! What is not understood never counts as absent.

mod callers;
mod states;
mod terragrunt;
mod tests;
mod untrusted;
mod values;

use crate::support::{Run, Sandbox};

const FIX: &str = "fix --only count-to-for-each";

/// Writes `; ` as a line break, and `'` as a quote.
fn hcl(text: &str) -> String {
    text.replace("; ", "\n").replace('\'', "\"") + "\n"
}

fn sandbox(files: &[(&str, &str)]) -> Sandbox {
    Sandbox::new(files.iter().map(|(path, text)| (path, hcl(text))))
}

/// Runs a command that must change nothing.
#[track_caller]
fn refused(sandbox: &Sandbox, line: &str) -> Run {
    let before = sandbox.tree();
    let run = sandbox.run(line);
    assert!(sandbox.tree() == before, "files changed:\n{}", run.all());
    run.says("refused[")
}

/// The new keys in a file of moves.
fn keys(sandbox: &Sandbox, path: &str) -> String {
    let moves = sandbox.read(path);
    let keys = moves
        .lines()
        .filter(|line| line.contains("to "))
        .filter_map(|line| line.split('"').nth(1));
    keys.collect::<Vec<_>>().join(" ")
}
