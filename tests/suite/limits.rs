//! Runaway input ends in a clear refusal or error. None of these would end by itself in a lifetime.

use crate::support::{Run, Sandbox};

const BLOCK: &str = "resource \"terraform_data\" \"a\" {\n  count = length(local.items)\n}\n";

/// Runs `fix` with its address space limited where a shell can do that, and checks that nothing changed.
fn fix(files: &[(&str, &str)]) -> Run {
    let sandbox = Sandbox::new(files.iter().copied());
    let before = sandbox.tree();
    let run = if cfg!(target_os = "linux") {
        let line = "ulimit -v 4000000; exec \"$0\" fix --threads 2 --only count-to-for-each";
        Run::of(
            sandbox
                .program("sh")
                .args(["-c", line, env!("CARGO_BIN_EXE_tfrefit")]),
        )
    } else {
        sandbox.run("fix --only count-to-for-each")
    };
    assert!(sandbox.tree() == before, "{}", run.all());
    run.never_says("panicked")
}

fn with_locals(locals: &str) -> Run {
    fix(&[("main.tf", &format!("locals {{\n{locals}\n}}\n\n{BLOCK}"))])
}

#[test]
fn deep_nesting_is_an_error_with_its_place() {
    for (open, close) in [
        ("[", "]"),
        ("(", ")"),
        ("{ a = ", " }"),
        ("\"${", "}\""),
        ("f(", ")"),
        ("!", ""),
        ("a ? b : ", ""),
    ] {
        let code = format!("items = {}1{}", open.repeat(50_000), close.repeat(50_000));
        with_locals(&code).exits(1).says("main.tf:2").says("nest");
    }
    let json = format!(
        "{{\"locals\": {{\"a\": {}{}}}}}",
        "[".repeat(50_000),
        "]".repeat(50_000)
    );
    fix(&[("main.tf.json", &json)])
        .exits(1)
        .says("main.tf.json:1")
        .says("nest");
}

#[test]
fn collections_that_blow_up_are_refused() {
    let products = "r = range(1000)\nitems = setproduct(local.r, local.r, local.r, local.r)";
    let loops = "r = range(1000)\nitems = flatten([for a in local.r : [for b in local.r : [for c in local.r : [for d in local.r : d]]]])";
    for locals in [products, loops] {
        with_locals(locals).exits(0).says("refused[limit-reached]");
    }
}

#[test]
fn locals_that_double_are_refused() {
    for (first, twice) in [
        ("[\"a\"]", "concat(X, X)"),
        ("[\"a\"]", "[X, X]"),
        ("\"a\"", "\"${X}${X}\""),
    ] {
        let steps = (1..200).map(|n| {
            format!(
                "v{n} = {}\n",
                twice.replace('X', &format!("local.v{}", n - 1))
            )
        });
        let locals = format!(
            "v0 = {first}\n{}items = flatten([local.v199])",
            steps.collect::<String>()
        );
        with_locals(&locals).exits(0).says("refused[limit-reached]");
    }
}

#[test]
fn cycles_are_refused() {
    with_locals("items = local.other\nother = concat(local.items, [\"a\"])")
        .exits(0)
        .says("a cycle through");
    let module = |callee: &str| {
        format!(
            "variable \"items\" {{}}\nlocals {{ items = var.items }}\nmodule \"next\" {{\n  source = \"../{callee}\"\n  items = var.items\n}}\n{BLOCK}"
        )
    };
    fix(&[("a/main.tf", &module("b")), ("b/main.tf", &module("a"))])
        .exits(0)
        .says("a cycle of module calls");
}

#[test]
fn module_instances_that_multiply_are_refused() {
    let level = |n: usize| {
        let call = format!(
            "module \"next\" {{\n  source = \"../m{}\"\n  count = 50\n  items = [\"a\"]\n}}\n",
            n + 1
        );
        (
            format!("m{n}/main.tf"),
            format!("variable \"items\" {{ default = [] }}\n{call}"),
        )
    };
    let mut files: Vec<(String, String)> = (0..12).map(level).collect();
    files.push((
        "m12/main.tf".to_owned(),
        format!("variable \"items\" {{}}\nlocals {{ items = var.items }}\n{BLOCK}"),
    ));
    let files: Vec<(&str, &str)> = files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect();
    fix(&files).exits(0).says("refused[limit-reached]");
}
