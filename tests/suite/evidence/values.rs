//! Values that are not the deployed ones.

use super::{FIX, keys, refused, sandbox};
use crate::samples::{BY_VARIABLE, COUNTED, WRAPPED};

const SEALED: &str = "'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]'";

#[test]
fn ciphertext_is_never_a_key() {
    let cases = [
        (
            "prod.tfvars.json",
            format!("{{'users': [{SEALED}], 'sops': {{}}}}"),
        ),
        ("prod.tfvars", format!("{{; 'data': {SEALED}; }}")),
        ("secret.auto.tfvars", "\0GITCRYPT\0".to_owned()),
        ("secret.auto.tfvars", "$ANSIBLE_VAULT;1.1;AES256".to_owned()),
        ("prod.tfvars.gpg", "anything".to_owned()),
    ];
    for (path, text) in cases {
        let sandbox = sandbox(&[("main.tf", BY_VARIABLE), (path, &text)]);
        refused(&sandbox, FIX)
            .exits(0)
            .says(&format!("the encrypted file {path}"));
        refused(&sandbox, "rename var.users people").says("encrypted");
    }
    let from_file = COUNTED.replace(r#"["ada", "bo"]"#, "yamldecode(file('users.yaml'))");
    refused(
        &sandbox(&[
            ("main.tf", &from_file),
            ("users.yaml", &format!("- {SEALED}")),
        ]),
        FIX,
    )
    .says("encrypted");
}

#[test]
fn a_plain_value_beside_ciphertext_counts() {
    let values = format!("{{'users': ['a'], 'token': {SEALED}}}");
    let sandbox = sandbox(&[("main.tf", BY_VARIABLE), ("terraform.tfvars.json", &values)]);
    sandbox.run(FIX).exits(0);
    assert_eq!(keys(&sandbox, "moved.tf"), "a");
}

#[test]
fn the_flags_in_the_environment_rank_as_in_a_plan() {
    let cases: [(&[_], _); 6] = [
        (&[("TF_CLI_ARGS", "-no-color")], Some("auto")),
        (&[("TF_CLI_ARGS_plan", "-var-file ci.values")], Some("file")),
        (
            &[
                ("TF_CLI_ARGS_plan", "-var-file=ci.values"),
                ("TF_CLI_ARGS", r#"-var 'users=["flag"]'"#),
            ],
            Some("flag"),
        ),
        (&[("TF_CLI_ARGS_plan", "-var-file=missing.tfvars")], None),
        (
            &[
                ("TF_CLI_ARGS_plan", "-var-file=ci.values"),
                ("TF_CLI_ARGS_apply", "-var users=[]"),
            ],
            None,
        ),
        (&[("TF_CLI_ARGS", "-var 'unclosed")], None),
    ];
    for (environment, expected) in cases {
        let mut sandbox = sandbox(&[
            ("main.tf", BY_VARIABLE),
            ("terraform.tfvars", "users = ['auto']"),
            ("ci.values", "users = ['file']"),
        ]);
        sandbox.env.extend(
            environment
                .iter()
                .map(|(name, value)| ((*name).to_owned(), (*value).to_owned())),
        );
        let Some(expected) = expected else {
            refused(&sandbox, FIX).says("TF_CLI_ARGS");
            continue;
        };
        sandbox.run(FIX).exits(0);
        assert_eq!(keys(&sandbox, "moved.tf"), expected);
    }
}

#[test]
fn installed_modules_are_not_the_users_code() {
    let sandbox = sandbox(&[
        ("main.tf", ""),
        ("data/modules/modules.json", "{'Modules':[]}"),
        ("data/modules/a/main.tf", WRAPPED),
    ]);
    sandbox.run("check").exits(0);
}

#[test]
fn a_test_with_a_repeated_element_would_lose_an_instance() {
    let test = "run 'twice' {; variables { users = ['a', 'a'] }; }";
    let sandbox = sandbox(&[
        ("main.tf", BY_VARIABLE),
        ("terraform.tfvars", "users = ['a']"),
        ("a.tftest.hcl", test),
    ]);
    refused(&sandbox, FIX)
        .says("duplicate-key")
        .says("in the test run \"twice\"");
}

#[test]
fn the_constraints_in_force_decide_what_may_be_written() {
    let old = "terraform { required_version = '~> 0.14.0' }";
    let new = "terraform { required_version = '>= 1.5' }";
    let lifted = sandbox(&[
        ("main.tf", COUNTED),
        ("versions.tf", old),
        ("override.tf", new),
    ]);
    lifted.run(FIX).says("Fixed 1 finding");
    refused(
        &sandbox(&[
            ("main.tf", COUNTED),
            ("versions.tf", new),
            ("override.tf", old),
        ]),
        FIX,
    )
    .says("old-version");

    let drop = "description = 'Forget it.'; rule 'r' {; inside = 'resource'; remove {}; }";
    for constraint in [
        "terraform { required_version = '~> 1.9.0' }",
        "language {; compatible_with { opentofu = '< 1.10' }; }",
    ] {
        let sandbox = sandbox(&[
            ("main.tf", "resource 'terraform_data' 'a' {}"),
            ("versions.tf", constraint),
            ("drop.hcl", drop),
        ]);
        refused(
            &sandbox,
            "fix --engine opentofu --codemods drop.hcl --only drop",
        )
        .says("OpenTofu 1.10");
    }
}

#[test]
fn a_bucket_is_split_only_where_that_is_safe() {
    let bucket = |body: &str| format!("resource 'aws_s3_bucket' 'a' {{; bucket = 'a'; {body}; }}");
    let versioned = bucket("versioning { enabled = true }");
    let lock = "provider 'registry.terraform.io/hashicorp/aws' { version = '3.76.1' }";
    let replication =
        "resource 'aws_s3_bucket_replication_configuration' 'r' { bucket = aws_s3_bucket.a.id }";
    let cases = [
        (bucket("acl = 'private'"), ("other.tf", ""), "acls-enabled"),
        (
            bucket("region = 'eu-west-1'; policy = '{}'"),
            ("other.tf", ""),
            "region",
        ),
        (
            bucket("versioning { enabled = true }; replication_configuration {}"),
            ("other.tf", ""),
            "replication",
        ),
        (versioned.clone(), ("other.tf", replication), "replication"),
        (versioned, (".terraform.lock.hcl", lock), "old-version"),
    ];
    for (code, other, words) in cases {
        refused(
            &sandbox(&[("main.tf", &code), other]),
            "fix --only aws-s3-v4",
        )
        .says(words);
    }
}

#[test]
fn what_is_read_is_not_dropped_from_a_nested_block() {
    let code = "resource 'acme_a' 'a' {; rule { port = 1 }; }; output 'o' { value = acme_a.a.rule[0].port }";
    for action in ["match { port = _x }; replace {}", "remove {}"] {
        let codemod = format!(
            "description = 'Drop it.'; rule 'r' {{; inside = 'resource.acme_a.rule'; {action}; }}"
        );
        refused(
            &sandbox(&[("main.tf", code), ("drop.hcl", &codemod)]),
            "fix --codemods drop.hcl --only drop",
        )
        .says("is still read");
    }
}

#[test]
fn a_var_file_counts_wherever_it_lies_and_whatever_is_in_its_name() {
    for path in [
        "envs/prod.tfvars",
        "app/loadtests/prod.tfvars",
        "app/example.org.tfvars",
    ] {
        let sandbox = sandbox(&[
            ("app/main.tf", BY_VARIABLE),
            ("app/dev.tfvars", "users = ['a', 'b']"),
            (path, "users = ['b', 'a']"),
        ]);
        refused(&sandbox, FIX)
            .says("deployments-disagree")
            .says(path);
    }
    refused(
        &sandbox(&[
            ("app/main.tf", BY_VARIABLE),
            ("envs/prod.tfvars", "users = ['a']"),
        ]),
        FIX,
    )
    .says("no-values");
}

#[test]
fn a_var_file_that_its_owner_has_no_use_for_may_be_another_roots() {
    let sandbox = sandbox(&[
        ("main.tf", "locals {}"),
        ("stacks/app/main.tf", BY_VARIABLE),
        ("stacks/app/terraform.tfvars", "users = ['a', 'b']"),
        ("envs/prod.tfvars", "users = ['b', 'a']"),
    ]);
    refused(&sandbox, FIX).says("envs/prod.tfvars");
}

#[test]
fn a_stray_var_file_is_not_edited_for_one_of_its_roots() {
    let sandbox = sandbox(&[
        ("app/main.tf", "variable 'users' {}; variable 'size' {}"),
        ("db/main.tf", "variable 'users' {}"),
        ("envs/prod.tfvars", "users = ['a']; size = 1"),
    ]);
    refused(&sandbox, "rename var.users people --chdir app").says("also sets var.users for db");
}

#[test]
fn moves_are_not_written_where_git_would_leave_them_out() {
    let sandbox = sandbox(&[
        ("main.tf", crate::samples::COUNTED),
        (".gitignore", "moved.tf"),
    ]);
    sandbox.git("init -q");
    sandbox.git("add .");
    refused(&sandbox, FIX).says("git ignores it");
}

#[test]
fn a_module_that_is_called_keeps_its_own_var_files() {
    let sandbox = sandbox(&[
        ("app/main.tf", BY_VARIABLE),
        ("app/prod.tfvars", "users = ['b', 'a']"),
        (
            "all/main.tf",
            "module 'app' {; source = '../app'; users = ['a', 'b']; }",
        ),
    ]);
    refused(&sandbox, FIX).says("app/prod.tfvars");
}

#[test]
fn a_workspace_without_a_var_file_may_have_any() {
    let module = BY_VARIABLE.replace("var.users", "local.users")
        + "locals { users = terraform.workspace == 'dev' ? var.users : reverse(var.users) }";
    let sandbox = sandbox(&[("main.tf", &module), ("dev.tfvars", "users = ['a', 'b']")]);
    refused(
        &sandbox,
        &format!("{FIX} --workspace dev --workspace preview"),
    )
    .says("deployments-disagree");
}

#[test]
fn a_default_in_json_is_plain_text() {
    let module = BY_VARIABLE.split_once("}\n").unwrap().1;
    let sandbox = sandbox(&[
        ("main.tf", module),
        (
            "v.tf.json",
            "{'variable': {'users': {'default': ['$${a}']}}}",
        ),
    ]);
    sandbox.run(&format!("{FIX} --assume defaults")).exits(0);
    assert_eq!(keys(&sandbox, "moved.tf"), "$$${a}");
}

#[test]
fn a_change_reaches_keys_through_the_value_of_another_for_each() {
    let sandbox = sandbox(&[
        (
            "main.tf",
            "locals { envs = { prod = ['old'] } }; module 'm' {; source = './m'; for_each = local.envs; zones = each.value; }",
        ),
        (
            "m/main.tf",
            "variable 'zones' {}; resource 'terraform_data' 'z' { for_each = toset(var.zones) }",
        ),
        (
            "zone.hcl",
            "description = 'Renames a zone.'; rule 'r' {; match = 'old'; replace = 'new'; }",
        ),
    ]);
    refused(&sandbox, "fix --codemods zone.hcl --only zone").says("not-equivalent");
}
