//! Callers that cannot be followed.

use super::{FIX, keys, refused, sandbox};
use crate::samples::{BY_VARIABLE, COUNTED};
use crate::support::Sandbox;

const SEEN: &str = "module 'a' {; source = '../modules/app'; users = ['a', 'b']; }";

fn with(path: &str, text: &str) -> Sandbox {
    sandbox(&[
        ("modules/app/main.tf", BY_VARIABLE),
        ("dev/main.tf", SEEN),
        (path, text),
    ])
}

fn call(source: &str) -> String {
    format!(
        "variable 'v' {{}}; locals {{ dir = '../modules' }}; module 'a' {{; source = {source}; users = ['b', 'a']; }}"
    )
}

#[test]
fn a_possible_caller_is_named_and_can_be_ruled_out() {
    let unit = |source: &str| format!("terraform {{ source = {source} }}");
    let cases = [
        ("prod/main.tf", call("var.v")),
        ("prod/main.tf", call("'../modules/${var.v}'")),
        (
            "prod/main.tf",
            call("var.v == 1 ? '../modules/app' : './other'"),
        ),
        (
            "prod/main.tf",
            call("'git::https://example.com/infra.git//modules/app?ref=v1'"),
        ),
        ("prod/main.tf", call("'/srv/infra/modules/app'")),
        ("prod/main.tf", call("var.v") + "; broken {"),
        (
            "prod/app.tfcomponent.hcl",
            "component 'a' { source = '../modules/app' }".to_owned(),
        ),
        (
            "prod/terragrunt.stack.hcl",
            "unit 'a' { source = '${get_repo_root()}/modules/app' }".to_owned(),
        ),
        ("prod/terragrunt.hcl", unit("'git::..//modules/app?ref=v1'")),
        ("prod/terragrunt.hcl", unit("'${get_env('MODULES')}//app'")),
        (
            "prod/terragrunt.hcl",
            "include { path = get_env('COMMON') }".to_owned(),
        ),
        ("prod/main.tf", "\0GITCRYPT\0".to_owned()),
("prod/main.tf.j2", "module 'a' {; source = './modules/app'; users = {{ users }}; }".to_owned()),
("prod/terragrunt.hcl", "generate 'g' {; path = 'main.tf'; contents = <<EOF; module 'a' { source = '../modules/app' }; EOF; }".to_owned()),
    ];
    for (path, text) in cases {
        let sandbox = with(path, &text);
        refused(&sandbox, FIX).says(path).says("--assume callers");
        refused(&sandbox, "rename var.users people --chdir modules/app").says(path);
        sandbox.run(&format!("{FIX} --assume callers"));
        assert_eq!(keys(&sandbox, "modules/app/moved.tf"), "a b", "{text}");
    }
}

#[test]
fn a_source_that_cannot_lead_to_a_module_does_not_stop_it() {
    for source in [
        "'../other/${var.v}'",
        "'${var.v}/db'",
        "'git::https://example.com/infra.git//modules/db'",
        "'acme/app/aws'",
    ] {
        let sandbox = with("prod/main.tf", &call(source));
        sandbox.run(FIX).exits(0);
        assert_eq!(keys(&sandbox, "modules/app/moved.tf"), "a b", "{source}");
    }
}

#[test]
fn the_remotes_tell_whether_an_address_is_this_repository() {
    for (remote, is_this) in [
        ("git@example.com:acme/infra.git", true),
        ("https://example.com/acme/other", false),
    ] {
        let sandbox = with(
            "prod/main.tf",
            &call("'git::https://example.com/acme/infra.git//modules/app'"),
        );
        sandbox.git("init -q");
        sandbox.git(&format!("remote add origin {remote}"));
        assert_eq!(
            sandbox.run(FIX).all().contains("--assume callers"),
            is_this,
            "{remote}"
        );
    }
}

#[test]
fn a_source_from_a_local_is_a_caller() {
    let sandbox = with("prod/main.tf", &call("'${local.dir}/app'"));
    sandbox.run(FIX).exits(0);
    assert_eq!(
        [
            keys(&sandbox, "dev/moved.tf"),
            keys(&sandbox, "prod/moved.tf")
        ],
        ["a b", "b a"]
    );
}

#[test]
fn a_call_for_one_engine_is_a_possible_caller() {
    let sandbox = with("prod/main.tofu", &call("'../modules/app'"));
    sandbox.write("prod/main.tf", super::hcl(&call("'acme/app/aws'")));
    refused(&sandbox, FIX).says("prod/main.tofu");
}

#[test]
fn an_unknown_caller_leaves_constants_and_plain_roots_alone() {
    let sandbox = sandbox(&[
        ("odd/main.tf", &call("var.v")),
        ("constant/main.tf", COUNTED),
        ("root/main.tf", BY_VARIABLE),
        ("root/terraform.tfvars", "users = ['x']"),
    ]);
    sandbox.run(FIX).exits(0);
    assert_eq!(
        [
            keys(&sandbox, "constant/moved.tf"),
            keys(&sandbox, "root/moved.tf")
        ],
        ["ada bo", "x"]
    );
}

#[test]
fn a_caller_that_is_not_checked_out_is_read_from_git() {
    for (source, is_fixed) in [(SEEN.to_owned(), true), (call("'../modules/app'"), false)] {
        let sandbox = with("prod/main.tf", &source);
        for line in [
            "init -q",
            "add .",
            "commit -qm base",
            "sparse-checkout set modules dev",
        ] {
            sandbox.git(line);
        }
        let run = sandbox.run(FIX);
        assert_eq!(
            sandbox.path("modules/app/moved.tf").exists(),
            is_fixed,
            "{}",
            run.all()
        );
        assert_eq!(run.all().contains("not checked out"), !is_fixed);
        assert!(!sandbox.path("prod").exists());
    }
}

#[test]
fn code_of_an_unknown_kind_may_use_any_name_in_it() {
    let cases = [
        ("new.tf", "watch 'a' { target = terraform_data.user[0] }"),
        ("a.tfpolicy.hcl", "rule { on = terraform_data.user[0] }"),
        (
            "a.tm.hcl",
            "generate_hcl 'a.tf' { content { x = terraform_data.user[0] } }",
        ),
    ];
    for (path, text) in cases {
        refused(&sandbox(&[("main.tf", COUNTED), (path, text)]), FIX)
            .says("unreadable-file")
            .says(path);
        let unrelated = sandbox(&[("main.tf", COUNTED), (path, &text.replace("user", "other"))]);
        unrelated.run(FIX).exits(0).says("Fixed 1 finding");
    }
}

#[test]
fn a_query_follows_a_rename_and_a_shared_mock_stops_it() {
    let sandbox = sandbox(&[
        (
            "app/main.tf",
            "provider 'aws' { alias = 'east' }; resource 'aws_vpc' 'a' {}",
        ),
        (
            "app/find.tfquery.hcl",
            "list 'aws_vpc' 'all' { provider = aws.east }",
        ),
        (
            "app/a.tftest.hcl",
            "mock_provider 'aws' { source = '../mocks' }",
        ),
        (
            "mocks/aws.tfmock.hcl",
            "override_resource { target = aws_vpc.a }",
        ),
    ]);
    sandbox
        .run("rename provider.aws.east west --chdir app")
        .exits(0);
    assert!(sandbox.read("app/find.tfquery.hcl").contains("aws.west"));
    refused(&sandbox, "rename aws_vpc.a b --chdir app").says("mocks/aws.tfmock.hcl");
}

#[test]
fn a_submodule_that_is_not_checked_out_may_hold_a_caller() {
    let sandbox = with(".gitmodules", "[submodule 'prod']; path = prod");
    std::fs::create_dir(sandbox.path("prod")).unwrap();
    refused(&sandbox, FIX).says("unreadable-file").says("prod");
}

#[test]
fn a_path_that_leaves_the_workspace_may_come_back() {
    refused(
        &with("prod/main.tf", &call("'../../checkout/modules/app'")),
        FIX,
    )
    .says("prod/main.tf");
}

#[test]
fn inputs_in_an_escaping_block_are_not_absent() {
    let call = "module 'm' {; source = '../modules/app'; users = ['a', 'b']; _ { size = 1 }; }";
    refused(&with("prod/main.tf", call), FIX).says("prod/main.tf");
}

#[test]
fn text_in_a_heredoc_does_not_end_a_call() {
    let call = "module 'a' {; note = <<E; resource 'x'; E; source = var.v; users = ['b', 'a']; }";
    refused(&with("prod/main.tf", call), FIX).says("prod/main.tf");
}
