//! Which files are read and which may be edited, and what the configuration and the flags add.

use crate::samples::{BY_VARIABLE, COUNTED, READER, UNWRAPPED, WRAPPED};
use crate::support::Sandbox;

const NAMED: &str = r#"variable "queues" {
  type = map(object({ name = string, size = number }))
}

resource "terraform_data" "queue" {
  for_each = var.queues
  input    = "${each.value.name}-${each.value.size}"
}
"#;
const QUEUES: &str = "queues = { a = { name = \"a\", size = 1 } }\n";
const STATE: &str = r#"{"version": 4, "resources": [{"mode": "managed", "type": "terraform_data", "name": "user",
  "instances": [{"index_key": 0, "attributes": {"input": {"value": "kim", "type": "string"}}}]}]}"#;

#[test]
fn a_path_narrows_the_findings_but_not_the_edits() {
    let sandbox = Sandbox::new([
        ("main.tf", COUNTED),
        ("outputs.tf", READER),
        ("other.tf", WRAPPED),
    ]);
    sandbox
        .run("fix main.tf")
        .exits(0)
        .says("also edits: moved.tf, outputs.tf");
    assert_ne!(sandbox.read("outputs.tf"), READER);
    assert_eq!(sandbox.read("other.tf"), WRAPPED);
}

#[test]
fn the_workspace_is_the_enclosing_repository() {
    let caller = "module \"m\" {\n  source = \"./m\"\n  users  = [\"kim\"]\n}\n";
    let sandbox = Sandbox::new([("main.tf", caller), ("m/main.tf", BY_VARIABLE)]);
    let from_inside =
        || crate::support::Run::of(sandbox.command("check").current_dir(sandbox.path("m")));
    from_inside().says("no-values");
    sandbox.run("check --chdir m").says("[\"kim\"]");
    sandbox.write(".git/HEAD", "");
    from_inside().says("[\"kim\"]");
}

#[test]
fn caches_are_skipped_and_hidden_folders_are_not() {
    let skipped = [
        ".terraform/modules/a/main.tf",
        "x/.terragrunt-cache/main.tf",
        ".git/main.tf",
    ];
    let sandbox = Sandbox::new(
        skipped
            .into_iter()
            .chain([".infra/main.tf"])
            .map(|path| (path, WRAPPED)),
    );
    sandbox
        .run("check")
        .exits(2)
        .says(".infra/main.tf")
        .says("1 finding");
}

#[test]
fn excluded_files_are_read_but_never_edited() {
    let sandbox = Sandbox::new([
        ("main.tf", COUNTED),
        ("outputs.gen.tf", READER),
        ("legacy/a/main.tf", WRAPPED),
    ]);
    sandbox.write(".tfrefit.hcl", "exclude = [\"legacy/**\"]\n");
    let before = sandbox.tree();
    sandbox
        .run("fix --exclude *.gen.tf")
        .exits(0)
        .says("unreadable-file")
        .never_says("legacy");
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_path_that_can_give_no_finding_gets_a_warning() {
    let sandbox = Sandbox::new([("main.tf", WRAPPED), ("docs/README.md", "")]);
    sandbox
        .run("check docs")
        .exits(0)
        .says("docs holds no Terraform files");
    sandbox
        .run("fix main.tf --exclude main.tf")
        .exits(0)
        .says("main.tf is skipped, since it is excluded");
    sandbox.run("check").exits(2).never_says("warning");
}

#[test]
fn what_git_ignores_is_read_but_never_edited() {
    let sandbox = Sandbox::new([
        ("main.tf", NAMED),
        ("terraform.tfvars", QUEUES),
        ("vendor/a/main.tf", WRAPPED),
    ]);
    sandbox.write(".gitignore", "*.tfvars\nvendor/\n");
    let before = sandbox.tree();
    sandbox
        .run("fix")
        .exits(0)
        .says("git ignores it")
        .never_says("vendor");
    assert_eq!(sandbox.tree(), before);
    sandbox.run("fix vendor/a").exits(0);
    assert_eq!(sandbox.read("vendor/a/main.tf"), UNWRAPPED);
}

#[test]
fn a_tracked_file_is_not_ignored() {
    let sandbox = Sandbox::new([
        ("main.tf", NAMED),
        ("terraform.tfvars", QUEUES),
        (".gitignore", "*.tfvars\n"),
    ]);
    sandbox.git("init");
    sandbox.git("add --force .");
    sandbox.run("fix").exits(0);
    assert!(!sandbox.read("terraform.tfvars").contains("name"));
}

#[test]
fn the_configuration_selects_codemods_and_deployments() {
    let sandbox = Sandbox::new([
        ("live/main.tf", BY_VARIABLE),
        ("live/a.tf", WRAPPED),
        ("ci/values", "users = [\"kim\"]"),
    ]);
    sandbox.write(
        ".tfrefit.hcl",
        "disable = [\"unwrap-interpolation\"]\nmoves = \"script\"\n\n\
         deployment \"prod\" {\n  root = \"live\"\n  var_files = [\"../ci/values\"]\n}\n",
    );
    sandbox.run("check --only unwrap-interpolation").exits(2);
    sandbox
        .run("fix")
        .exits(0)
        .says("keys from ci/values:1")
        .says("run live/tfrefit-moves/prod.sh before");
    assert_eq!(sandbox.read("live/a.tf"), WRAPPED);
}

#[test]
fn a_configuration_in_a_subfolder_describes_that_folder() {
    let sandbox = Sandbox::new([
        ("infra/old/main.tf", WRAPPED),
        ("old/main.tf", UNWRAPPED),
        ("infra/main.tf", COUNTED),
    ]);
    sandbox.write(
        "infra/.tfrefit.hcl",
        "exclude = [\"old/**\"]\ndisable = [\"count-to-for-each\"]\n",
    );
    sandbox.run("check infra").exits(0);
    sandbox.run("check --skip count-to-for-each").exits(0);
}

#[test]
fn a_faulty_configuration_is_shown_with_its_cause() {
    for (text, cause) in [
        ("exlude = []", "did you mean `exclude`?"),
        (
            "engine = \"tofu\"",
            "expected \"terraform\" or \"opentofu\"",
        ),
        ("enable = \"a\"", "expected a list of strings"),
        ("exclude = [\"[\"]", "not a valid glob"),
        ("published = [\"nowhere\"]", "nowhere does not exist"),
        (
            "deployment \"a\" { var_file = [] }",
            "did you mean `var_files`?",
        ),
        ("deployment \"a\" { root = \"..\" }", "inside the workspace"),
        ("deployment = 1", "is a block"),
        ("engine {}", "is an argument"),
        ("engine = = 1", "error"),
    ] {
        Sandbox::new([(".tfrefit.hcl", text)])
            .run("check")
            .exits(1)
            .says(cause)
            .says(".tfrefit.hcl:1:")
            .says(text);
    }
}

#[test]
fn variables_come_from_the_environment_and_then_from_flags_in_order() {
    let mut sandbox = Sandbox::new([("main.tf", BY_VARIABLE)]);
    let outside = Sandbox::new([("values.txt", "users = [\"file\"]\n")]);
    let (file, flag) = (
        format!("--var-file '{}'", outside.path("values.txt").display()),
        "--var users=[\"flag\"]",
    );
    sandbox
        .env
        .insert("TF_VAR_users".to_owned(), "[\"env\"]".to_owned());
    sandbox.run("check").says("user[\"env\"]");
    sandbox
        .run(&format!("check {file} {flag}"))
        .says("user[\"flag\"]");
    sandbox
        .run(&format!("check {flag} {file}"))
        .says("user[\"file\"]");
    sandbox
        .run("check --var-file .")
        .exits(1)
        .says("is a folder");
    sandbox
        .run("check --var-file missing.tfvars")
        .exits(1)
        .says("missing.tfvars");
}

#[test]
fn a_state_needs_one_root() {
    let sandbox = Sandbox::new([
        ("a/main.tf", BY_VARIABLE),
        ("b/main.tf", BY_VARIABLE),
        ("pulled.json", STATE),
    ]);
    sandbox
        .run("check --state pulled.json")
        .exits(1)
        .says("a or b");
    sandbox
        .run("check a --state pulled.json")
        .exits(2)
        .says("user[\"kim\"]");
    sandbox
        .pipe("check b/main.tf --state -", STATE)
        .exits(2)
        .says("user[\"kim\"]");
    sandbox
        .pipe("check a --state -", "")
        .exits(1)
        .says("nothing on standard input");
    sandbox
        .pipe("check a --state -", "{\"encrypted_data\": \"\"}")
        .exits(1)
        .says("encrypted");
}

#[test]
fn a_file_in_another_encoding_is_an_error_and_the_rest_is_fixed() {
    let sandbox = Sandbox::new([
        ("a/main.tf", &b"# caf\xe9\n"[..]),
        ("b/main.tf", WRAPPED.as_bytes()),
    ]);
    sandbox.run("fix").exits(1).says("Latin-1");
    assert_eq!(sandbox.read("b/main.tf"), UNWRAPPED);
}
