//! What `review` and `check --base` say about a change.

use serde_json::Value as Json;

use super::{COUNTED, legacy_outputs};
use crate::support::Run;
use crate::support::repository::{Repository, isolated, tfrefit};

const FROM_VARIABLE: &str = r#"variable "zones" {
  type = list(string)
}

resource "terraform_data" "zone" {
  count = length(var.zones)
  input = var.zones[count.index]
}
"#;

#[track_caller]
fn only_comment(repository: &Repository) -> Json {
    let review = repository.review();
    assert_eq!(
        review["comments"].as_array().unwrap().len(),
        1,
        "{review:#}"
    );
    review["comments"][0].clone()
}

fn body(comment: &Json) -> &str {
    comment["body"].as_str().unwrap()
}

#[test]
fn a_suggestion_carries_its_moves() {
    let rest = "\noutput \"other\" {\n  value = 1\n}\n";
    let repository = Repository::with_change(&[], &[("main.tf", &format!("{COUNTED}{rest}"))]);
    let comment = only_comment(&repository);
    insta::assert_snapshot!(body(&comment));
    repository.commit(&[("main.tf", &repository.accepted(&comment).unwrap())]);
    assert!(
        repository
            .read("main.tf")
            .ends_with(&format!("terraform_data.zone[\"b\"]\n}}\n{rest}"))
    );
    assert_eq!(repository.review()["comments"], Json::Array(Vec::new()));
}

#[test]
fn a_fix_in_two_files_is_a_patch_with_a_command_that_works() {
    let reader = "output \"first\" {\n  value = terraform_data.zone[0].id\n}\n";
    let repository =
        Repository::with_change(&[], &[("net/main.tf", COUNTED), ("net/outputs.tf", reader)]);
    let comment = only_comment(&repository);
    insta::assert_snapshot!(body(&comment));
    repository
        .run(
            body(&comment)
                .lines()
                .find_map(|line| line.strip_prefix("tfrefit "))
                .unwrap(),
        )
        .exits(0);
    assert!(
        repository
            .read("net/moved.tf")
            .contains("terraform_data.zone[\"a\"]")
    );
}

#[test]
fn a_fix_that_leaves_the_hunk_is_no_suggestion() {
    let far = format!(
        "{}output \"first\" {{\n  value = terraform_data.zone[0].id\n}}\n",
        "# Filler.\n".repeat(9)
    );
    let repository = Repository::with_change(
        &[("main.tf", &far)],
        &[("main.tf", &format!("{COUNTED}{far}"))],
    );
    assert_eq!(repository.accepted(&only_comment(&repository)), None);
}

#[test]
fn lines_with_carriage_returns_get_a_patch() {
    let repository = Repository::with_change(&[], &[("main.tf", &COUNTED.replace('\n', "\r\n"))]);
    assert_eq!(repository.accepted(&only_comment(&repository)), None);
}

#[test]
fn fixes_on_the_same_lines_become_one_suggestion() {
    let code = |value| {
        format!(
            "resource \"terraform_data\" \"a\" {{\n  count = 2\n}}\n\noutput \"o\" {{\n  value = {value}\n}}\n"
        )
    };
    let legacy = code(r#"["${terraform_data.a.*.id}", "${upper("a")}"]"#);
    let repository = Repository::with_change(&[], &[("main.tf", &legacy)]);
    assert_eq!(
        repository.accepted(&only_comment(&repository)).unwrap(),
        code(r#"[terraform_data.a[*].id, upper("a")]"#)
    );
}

#[test]
fn only_what_the_change_touched_is_reported() {
    let repository = Repository::with_change(
        &[("main.tf", &legacy_outputs(2))],
        &[("main.tf", &legacy_outputs(3))],
    );
    assert_eq!(only_comment(&repository)["line"], 10);
    repository.git("switch --quiet main");
    repository.commit(&[("later.tf", COUNTED)]);
    repository.git("switch --quiet change");
    repository.git("mv main.tf renamed.tf");
    repository.write("untracked/main.tf", &legacy_outputs(1));
    let findings = repository
        .run("check --base main --format json")
        .exits(2)
        .json()["findings"]
        .clone();
    let paths: Vec<&Json> = findings
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["path"])
        .collect();
    assert_eq!(paths, ["renamed.tf", "untracked/main.tf"]);
}

#[test]
fn a_finding_outside_the_diff_goes_in_the_summary_without_values() {
    let code = "variable \"users\" {\n  type = map(object({ name = string, password = string }))\n}\n\n\
                resource \"terraform_data\" \"user\" {\n  for_each = var.users\n  input    = each.value.name\n}\n";
    let values = |more| {
        format!("users = {{\n  ana = {{ name = \"ana\", password = \"hunter2\" }}\n{more}}}\n")
    };
    let change = values("  bo  = { name = \"bo\", password = \"hunter3\" }\n");
    let repository = Repository::with_change(
        &[("main.tf", code), ("terraform.tfvars", &values(""))],
        &[("terraform.tfvars", &change)],
    );
    let review = repository.review();
    assert!(
        body(&review).contains("redundant-name") && body(&review).contains("`terraform.tfvars`"),
        "{review:#}"
    );
    assert!(!review.to_string().contains("hunter"));
    for format in ["sarif", "rdjson", "github", "gitlab", "junit", "checkstyle"] {
        assert!(
            !repository
                .run(&format!("check --format {format}"))
                .exits(2)
                .says("redundant-name")
                .stdout
                .contains("hunter")
        );
    }
}

#[test]
fn a_list_that_the_change_reorders_is_converted_from_its_old_positions() {
    let change = COUNTED
        .replace("[\"a\",", "[\"z\", \"a\",")
        .replace("input = local", "input =  local");
    let review = Repository::with_change(&[("main.tf", COUNTED)], &[("main.tf", &change)]).review();
    let comments = review["comments"].as_array().unwrap();
    assert!(
        body(&comments[0]).contains("are now those of"),
        "{review:#}"
    );
    assert!(
        body(&comments[1])
            .contains("from = terraform_data.zone[0]\n  to   = terraform_data.zone[\"a\"]"),
        "{review:#}"
    );
    assert!(body(&review).starts_with("**differs**"), "{review:#}");
}

#[test]
fn text_from_the_repository_stays_text() {
    let code = COUNTED.replace("  input", "  /*\n  ```\n  @ana ##[error]x\n  */\n  input");
    let repository = Repository::with_change(&[], &[("main.tf", &code)]);
    assert!(
        repository
            .accepted(&only_comment(&repository))
            .unwrap()
            .contains("  ```\n  @ana ##[error]x\n  */\n  input")
    );
    assert!(
        !repository
            .run("review --base main --to github")
            .stdout
            .contains("##[")
    );
}

#[test]
fn a_review_reads_only_tracked_files() {
    let reading =
        |file: &str| COUNTED.replace("[\"a\", \"b\"]", &format!("[trimspace(file(\"{file}\"))]"));
    let repository = Repository::with_change(
        &[],
        &[("main.tf", &reading("name.txt")), ("name.txt", "public")],
    );
    assert!(
        repository
            .review()
            .to_string()
            .contains("zone[\\\"public\\\"]")
    );
    for file in [".git/note", "untracked.txt", "../outside.txt"] {
        repository.commit(&[("main.tf", &reading(file))]);
        repository.write(file, "hunter2");
        assert!(
            !repository.review().to_string().contains("hunter2"),
            "{file}"
        );
    }
    repository.commit(&[("main.tf", FROM_VARIABLE)]);
    let mut command = tfrefit(&repository.root, "review --base main --to github");
    assert!(
        !Run::of(command.env("TF_VAR_zones", "[\"hunter2\"]"))
            .exits(0)
            .stdout
            .contains("hunter2")
    );
}

#[cfg(unix)]
#[test]
fn a_review_follows_no_link_or_setting_out_of_the_workspace() {
    let repository = Repository::with_change(&[], &[("main.tf", FROM_VARIABLE)]);
    repository.write("../outside/values.hcl", "zones = [\"hunter2\"]\n");
    let is_silent = |code| {
        repository.commit(&[]);
        let run = repository.run("review --base main --to github").exits(code);
        !run.all().contains("hunter2")
    };
    for (link, code) in [
        ("terraform.tfvars", 0),
        ("linked.tf", 0),
        (".tfrefit.hcl", 1),
    ] {
        std::os::unix::fs::symlink("../outside/values.hcl", repository.root.join(link)).unwrap();
        assert!(is_silent(code), "{link}");
        std::fs::remove_file(repository.root.join(link)).unwrap();
    }
    repository.write(".tfrefit.hcl", "codemods = [\"../outside/values.hcl\"]\n");
    assert!(is_silent(1));
}

#[test]
fn a_base_that_cannot_be_found_gets_a_remedy() {
    let repository = Repository::with_change(&[], &[("main.tf", COUNTED)]);
    repository
        .run("review --base nowhere --to github")
        .exits(1)
        .says("git fetch origin nowhere");
    let (outer, url) = (
        repository.root.parent().unwrap(),
        format!("file://{}", repository.root.display()),
    );
    Run::of(isolated("git", outer).args([
        "clone",
        "--depth=1",
        "--no-single-branch",
        &url,
        "shallow",
    ]))
    .exits(0);
    let in_clone = |arguments| Run::of(&mut tfrefit(&outer.join("shallow"), arguments)).exits(1);
    in_clone("check --base main").says("did you mean `origin/main`?");
    in_clone("review --base origin/main --to gitlab").says("git fetch --unshallow");
    let plain = tempfile::tempdir().unwrap();
    Run::of(&mut tfrefit(plain.path(), "review --base main --to github"))
        .exits(1)
        .says("needs a git repository");
}

#[test]
fn a_sensitive_default_is_never_quoted() {
    let code = "variable \"v\" {\n  default   = \"hunter2\"\n  type      = \"string\"\n  sensitive = true\n}\n";
    let repository = Repository::with_change(&[], &[("main.tf", code)]);
    assert!(repository.accepted(&only_comment(&repository)).is_some());
    repository.commit(&[("main.tf", &code.replace('\n', "\r\n"))]);
    repository
        .run("review --base main --to github")
        .says("quoted-types")
        .never_says("hunter2");
    repository.run("fix --report report.html").exits(0);
    assert!(!repository.read("report.html").contains("hunter2"));
}

#[test]
fn a_fix_deep_in_a_large_file_is_aligned() {
    let filler = |name| {
        format!(
            "# {}\nlocals {{\n  {name} = 1\n}}\n\n",
            "Filler. ".repeat(150)
        )
    };
    let code = [
        &filler("a"),
        &filler("b"),
        COUNTED,
        "\n",
        &filler("c"),
        &filler("d"),
    ]
    .concat();
    let repository = Repository::with_change(&[], &[("main.tf", &code)]);
    let accepted = repository.accepted(&only_comment(&repository)).unwrap();
    assert!(
        accepted
            .contains("{\n  for_each = toset(local.zones)\n  input    = each.value\n}\n\nmoved")
    );
}

#[test]
fn a_block_with_several_faults_gets_one_suggestion() {
    let code = |own| {
        let provisioner = format!(
            "\n  provisioner \"local-exec\" {{\n    command = \"echo ${{{own}.id}}\"\n  }}\n"
        );
        format!(
            "resource \"terraform_data\" \"a\" {{\n  count = 2\n{}}}\n",
            provisioner.repeat(3)
        )
    };
    let repository =
        Repository::with_change(&[], &[("main.tf", &code("terraform_data.a[count.index]"))]);
    assert_eq!(
        repository.accepted(&only_comment(&repository)).unwrap(),
        code("self")
    );
}

#[test]
fn a_fix_that_would_break_the_module_is_no_suggestion() {
    let codemod = "description = \"Use the local.\"\n\
                   rule \"r\" {\n  match   = upper(_x)\n  replace = local.missing\n}\n";
    let code = "output \"o\" {\n  value = upper(\"a\")\n}\n";
    let repository = Repository::with_change(&[("tools/mine.hcl", codemod)], &[("main.tf", code)]);
    repository
        .run("review --base main --to github --codemods tools")
        .exits(0)
        .says("Not fixed (`invalid-result`)")
        .never_says("```suggestion");
    repository
        .run("check --codemods tools")
        .says("refused[invalid-result]");
}

#[test]
fn the_command_in_a_comment_has_the_flags_of_the_run_but_no_value_of_a_variable() {
    let codemod = "description = \"Use lower case.\"\nparam \"to\" {\n  default = \"a\"\n}\n\
                   rule \"r\" {\n  match   = upper(_x)\n  replace = lower(_x)\n}\n";
    let code = "output \"o\" {\r\n  value = upper(\"a\")\r\n}\r\n";
    let repository = Repository::with_change(&[("tools/mine.hcl", codemod)], &[("main.tf", code)]);
    let run = repository
        .run("review --base main --to github --codemods tools --param to=b --var v=hunter2")
        .exits(0);
    run.says("--only mine --var v=VALUE --codemods tools --param to=b main.tf")
        .never_says("hunter2");
}

#[test]
fn before_the_first_commit_everything_is_new() {
    let repository = Repository::with_change(&[], &[("main.tf", COUNTED)]);
    repository.git("checkout --quiet --orphan fresh");
    repository
        .run("check --base HEAD")
        .exits(2)
        .says("count-to-for-each");
}
