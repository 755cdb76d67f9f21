//! Each command's output and exit code.

use serde_json::json;

use crate::samples::{BY_VARIABLE, COUNTED, READER, UNWRAPPED, WRAPPED};
use crate::support::{Run, Sandbox};

#[test]
fn check_exits_by_what_it_finds_and_never_writes() {
    let sandbox = Sandbox::new([
        ("a/main.tf", WRAPPED),
        ("b/main.tf", UNWRAPPED),
        ("c/main.tf", "locals {"),
    ]);
    let before = sandbox.tree();
    sandbox
        .run("check a")
        .exits(2)
        .says("a/main.tf:2:10")
        .says("becomes: here = path.module");
    sandbox
        .run("check a --diff")
        .exits(2)
        .says("+  here = path.module");
    sandbox.run("check b").exits(0);
    sandbox
        .run("check")
        .exits(1)
        .says("c/main.tf:1")
        .says("a/main.tf");
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn usage_errors_exit_1_and_help_exits_0() {
    let sandbox = Sandbox::new([("main.tf", COUNTED)]);
    for line in [
        "",
        "chekc",
        "check --format xml",
        "check --var x",
        "check nowhere",
        "check --chdir nowhere",
    ] {
        sandbox.run(line).exits(1);
    }
    sandbox
        .run("check --only count-to-foreach")
        .exits(1)
        .says("did you mean `count-to-for-each`");
    sandbox
        .run("check --assume default")
        .exits(1)
        .says("did you mean `defaults`");
    sandbox.run("--version").exits(0);
    let help = sandbox.run("--help").exits(0).stdout;
    let listed = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty());
    for name in listed
        .filter_map(|line| line[2..].split(' ').next())
        .filter(|name| !["", "help"].contains(name))
    {
        sandbox
            .run(&format!("{name} --help"))
            .exits(0)
            .says("Examples:\n  ");
    }
}

#[test]
fn json_edits_give_the_result_of_the_fix() {
    let sandbox = Sandbox::new([("main.tf", COUNTED), ("outputs.tf", READER)]);
    let document = sandbox.run("check --format json").exits(2).json();
    let finding = &document["findings"][0];
    assert_eq!(
        (&document["version"], &finding["codemod"]),
        (&json!(1), &json!("count-to-for-each"))
    );
    assert_eq!(
        finding["fix"]["moves"][1]["to"],
        r#"terraform_data.user["bo"]"#
    );
    let mut edited = sandbox.tree();
    for edit in finding["fix"]["edits"].as_array().unwrap().iter().rev() {
        let offset = |name: &str| edit[name].as_u64().unwrap() as usize;
        let file = edited
            .entry(edit["path"].as_str().unwrap().to_owned())
            .or_default();
        file.splice(
            offset("start")..offset("end"),
            edit["text"].as_str().unwrap().bytes(),
        );
    }
    assert_eq!(
        sandbox.run("fix --format json").exits(0).json()["findings"][0]["applied"],
        true
    );
    assert_eq!(sandbox.tree(), edited);
}

#[test]
fn json_gives_a_refusal_its_code_reason_and_remedy() {
    let finding = &Sandbox::new([("main.tf", BY_VARIABLE)])
        .run("check --format json")
        .exits(2)
        .json()["findings"][0];
    assert_eq!(finding["refusal"]["code"], "no-values");
    assert!(finding["refusal"]["reason"].is_string() && finding["refusal"]["remedy"].is_string());
    assert!(finding.get("fix").is_none());
}

#[test]
fn output_is_the_same_at_any_thread_count() {
    let sandbox = Sandbox::new((0..12).map(|at| {
        (
            format!("m{at}/main.tf"),
            [COUNTED, BY_VARIABLE, WRAPPED][at % 3],
        )
    }));
    assert_eq!(
        sandbox.run("fix --diff --threads 1").all(),
        sandbox.run("fix --diff --threads 7").all()
    );
}

#[test]
fn colour_is_off_for_pipes_unless_asked_for() {
    let sandbox = Sandbox::new([("main.tf", WRAPPED)]);
    sandbox.run("check").never_says("\x1b");
    sandbox.run("check --color always").says("\x1b[");
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let sandbox = Sandbox::new([("main.tf", WRAPPED)]);
    for (line, code) in [
        ("check", 2),
        ("fix --diff", 0),
        ("list", 0),
        ("completions bash", 0),
        ("--help", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Run::of(sandbox.command(line).stdout(writer))
            .exits(code)
            .never_says("panicked");
    }
}

#[test]
fn lines_of_var_files_and_sensitive_defaults_are_not_shown() {
    let secret = ["sensitive", "ephemeral"]
        .map(|mark| {
            format!(
                "variable \"{mark}\" {{\n  {mark} = true\n  default   = \"${{\"hunter2\"}}\"\n}}\n"
            )
        })
        .concat();
    let sandbox = Sandbox::new([
        ("main.tf", secret.as_str()),
        ("terraform.tfvars", "token = \"hunter2\" oops\n"),
        (
            "a_override.tf",
            "variable \"sensitive\" {\n  default = \"${\"hunter2\"}\"\n}\n",
        ),
    ]);
    for line in ["check", "check --format json", "fix"] {
        sandbox
            .run(line)
            .says("terraform.tfvars")
            .never_says("hunter2");
    }
}

#[test]
fn defaults_in_a_type_or_in_a_broken_file_are_not_shown() {
    for line in [
        "type = object({ key = optional(string, \"${\"hunter2\"}\") })",
        "default = \"a\\qhunter2\"",
        "default = {\n a = \"hunter2\" b\n}",
        "default = <<EOT\n${KEY:-hunter2}\nEOT",
        "default = {\n    a = \"${\"hunter2\"}\"\n  }",
    ] {
        let sandbox = Sandbox::new([(
            "main.tf",
            format!("variable \"db\" {{\n  sensitive = true\n  {line}\n}}\n"),
        )]);
        sandbox.run("check").never_says("hunter2");
        sandbox.run("check --format rdjson").never_says("hunter2");
    }
}

#[test]
fn ephemeral_defaults_and_test_values_in_a_broken_file_are_not_shown() {
    for (path, code) in [
        (
            "main.tf",
            "variable \"db\" {\n  ephemeral = true\n  default = \"hunter2\" x\n}\n",
        ),
        ("a.tftest.hcl", "variables {\n  db = \"hunter2\" x\n}\n"),
    ] {
        let sandbox = Sandbox::new([("other.tf", ""), (path, code)]);
        sandbox.run("check").exits(1).never_says("hunter2");
    }
}

#[test]
fn standard_input_gets_the_fixes_that_fit_in_it() {
    let sandbox = Sandbox::new([("a/main.tf", "# stale\n"), ("b/outputs.tf", READER)]);
    let before = sandbox.tree();
    for line in [
        "fix -",
        "fix - --stdin-filename a/main.tf",
        "fix - --stdin-filename new/unsaved.tf",
    ] {
        let fixed = sandbox.pipe(line, COUNTED).exits(0).stdout;
        assert!(
            fixed.starts_with("locals {")
                && fixed.contains("for_each")
                && fixed.contains("moved {"),
            "{fixed}"
        );
    }
    let run = sandbox
        .pipe("fix - --stdin-filename b/main.tf", COUNTED)
        .exits(0)
        .says("unreadable-file");
    assert_eq!(run.stdout, COUNTED);
    assert_eq!(
        sandbox
            .pipe("fix - --stdin-filename a/main.tf --exclude a", WRAPPED)
            .exits(0)
            .stdout,
        WRAPPED
    );
    assert_eq!(
        sandbox.pipe("fix -", "locals {").exits(1).stdout,
        "locals {"
    );
    sandbox
        .pipe("fix - --state -", COUNTED)
        .exits(1)
        .says("--state -");
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn git_applies_a_patch_whatever_the_files_are_called() {
    let crlf = COUNTED.trim_end().replace('\n', "\r\n");
    let lone_cr = format!("/* a\rb */\n{WRAPPED}");
    let mut files = vec![("my café/main file.tf", &*crlf), ("c/main.tf", &lone_cr)];
    files.extend(cfg!(unix).then_some(("say \"hi\"/main.tf", COUNTED)));
    let (patched, fixed) = (Sandbox::new(files.clone()), Sandbox::new(files));
    patched.git("init");
    patched.write(".git/fix.patch", patched.run("fix --diff").exits(0).stdout);
    patched.git("apply .git/fix.patch");
    fixed.run("fix").exits(0).says("Fixed");
    assert_eq!(patched.tree(), fixed.tree());
}

#[test]
fn a_replacement_that_matches_its_pattern_is_made_once() {
    for (rule, result) in [
        ("'max(_a, _b)' --replace 'max(_b, _a)'", "max(2, var.n)"),
        ("var.n --replace abs(var.n)", "max(abs(var.n), 2)"),
        (
            "max(_xs...) --replace floor(max(_xs...))",
            "floor(max(var.n, 2))",
        ),
    ] {
        let sandbox = Sandbox::new([(
            "main.tf",
            "variable \"n\" {}\nlocals { a = max(var.n, 2) }\n",
        )]);
        sandbox.run(&format!("search {rule} --write")).exits(0);
        assert_eq!(
            sandbox.read("main.tf").lines().last().unwrap(),
            format!("locals {{ a = {result} }}")
        );
    }
    let sandbox = Sandbox::new([("main.tf", "locals { a = max(max(1, 2), 3) }\n")]);
    sandbox
        .run("search 'max(_a, _b)' --replace 'max(_b, _a)' --write")
        .says("inside another match");
    assert_eq!(
        sandbox.read("main.tf"),
        "locals { a = max(3, max(1, 2)) }\n"
    );
}

#[test]
fn search_finds_shows_and_writes() {
    let sandbox = Sandbox::new([("main.tf", "locals {\n  a = upper(\"x\")\n}\n")]);
    assert_eq!(
        sandbox.run("search upper(_x)").exits(2).stdout,
        "main.tf:2:7: a = upper(\"x\")\n"
    );
    assert_eq!(
        sandbox
            .run("search upper(_x) --format json")
            .exits(2)
            .json()["findings"][0]["line"],
        2
    );
    sandbox.run("search lower(_x)").exits(0);
    sandbox.run("search upper(").exits(1);
    sandbox
        .run("search upper(_x) --replace title(_x)")
        .exits(2)
        .says("+  a = title(\"x\")");
    assert!(sandbox.read("main.tf").contains("upper"));
    sandbox
        .run("search upper(_x) --replace title(_x) --write")
        .exits(0);
    assert!(sandbox.read("main.tf").contains("title(\"x\")"));
}

#[test]
fn a_new_codemod_passes_its_tests_until_it_is_broken() {
    let sandbox = Sandbox::new([
        ("terragrunt.hcl", "inputs = {}\n"),
        ("root.hcl", "locals {}\n"),
    ]);
    sandbox.run("test").exits(1).says("found no codemod");
    sandbox.run("new tools/mine").exits(0);
    sandbox.run("new tools/mine").exits(1);
    sandbox.run("test").exits(0).says("2 passed");
    sandbox
        .run("list --codemods tools")
        .exits(0)
        .says("(tools/mine.hcl)");
    sandbox.write(
        "tools/mine.hcl",
        sandbox
            .read("tools/mine.hcl")
            .replace("replace = _condition", "replace = !_condition"),
    );
    sandbox
        .run("test tools/mine.hcl")
        .exits(2)
        .says("FAILED mine: a bool")
        .says("+  has_a = !");
}

#[test]
fn a_shipped_codemod_can_be_copied_and_explained() {
    let sandbox = Sandbox::new([("main.tf", WRAPPED)]);
    sandbox.run("new ours --from unwrap-interpolation").exits(0);
    sandbox
        .run("fix --codemods ours.hcl --only ours")
        .exits(0)
        .says("fixed ours");
    assert_eq!(sandbox.read("main.tf"), UNWRAPPED);
    sandbox
        .run("explain unwrap-interpolation")
        .exits(0)
        .says("```diff");
    sandbox.run("explain has_type").exits(0).says("# has_type(");
    sandbox.run("explain no-values").exits(0).says("--var-file");
    sandbox
        .run("explain no-value")
        .exits(1)
        .says("did you mean `no-values`");
}

#[test]
fn rekey_is_done_refused_or_an_error() {
    let sandbox = Sandbox::new([("live/main.tf", COUNTED)]);
    sandbox
        .run("rekey terraform_data.usr --key item --chdir live")
        .exits(1)
        .says("did you mean `terraform_data.user`");
    sandbox
        .run("rekey terraform_data.user --key '\"same\"' --chdir live")
        .exits(2)
        .says("duplicate-key");
    assert_eq!(sandbox.read("live/main.tf"), COUNTED);
    sandbox
        .run("--chdir live rekey terraform_data.user --key upper(item)")
        .exits(0);
    assert!(sandbox.read("live/moved.tf").contains("[\"ADA\"]"));
}

#[test]
#[cfg(unix)]
fn fileset_does_not_take_what_the_walk_passes_over_for_absent() {
    let code = |pattern: &str| {
        format!(
            "locals {{\n  all = sort(fileset(\"${{path.module}}/site\", \"{pattern}\"))\n}}\n\nresource \"terraform_data\" \"a\" {{\n  count = length(local.all)\n  input = local.all[count.index]\n}}\n"
        )
    };
    let site = |pattern, more| {
        Sandbox::new([
            ("main.tf", code(pattern).as_str()),
            ("site/b.html", ""),
            (more, ""),
        ])
    };

    site("**", "site/.terragrunt-cache/a")
        .run("fix")
        .says("refused[no-values]");
    site("*", "site/.terragrunt-cache/a")
        .run("fix")
        .says("a[0] to terraform_data.a[\"b.html\"]");
    site("*", "site/.git")
        .run("fix")
        .says("a[1] to terraform_data.a[\"b.html\"]");
    let linked = site("**/*.html", "media/a.html");
    std::os::unix::fs::symlink("../media", linked.path("site/assets")).unwrap();
    linked.run("fix").says("refused[no-values]");
}
