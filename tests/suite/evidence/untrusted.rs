//! Files that came with a repository, and plans that leave things out.

use serde_json::json;

use super::sandbox;
use crate::samples::COUNTED;
use crate::support::Sandbox;

#[test]
fn a_codemod_uses_only_those_beside_it() {
    let sandbox = sandbox(&[
        ("private.hcl", "token: hunter2"),
        ("mods/a.hcl", "description = 'x'; use '../private' {}"),
        ("main.tf", ""),
    ]);
    sandbox
        .run("check --codemods mods")
        .exits(1)
        .never_says("hunter2");
}

#[test]
fn a_journal_is_not_followed_into_git_or_from_git() {
    // The SHA-256 of an empty file.
    let empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    for (target, is_tracked) in [(".git/keep", false), ("notes.txt", true)] {
        let files = [
            json!({ "path": target, "old": null, "new": empty }),
            json!({ "path": "x", "old": "0", "new": "1" }),
        ];
        let sandbox = sandbox(&[
            ("main.tf", COUNTED),
            (
                ".tfrefit-journal",
                &json!({ "version": 1, "files": files }).to_string(),
            ),
        ]);
        sandbox.git("init -q");
        if is_tracked {
            sandbox.git("add .");
        }
        sandbox.write(target, "");
        sandbox.run("fix").exits(1).says(".tfrefit-journal");
        assert!(sandbox.path(target).exists());
    }
}

#[test]
fn a_partial_plan_does_not_pass() {
    let resources = [json!({ "address": "terraform_data.db", "mode": "managed" })];
    let plans = [
        json!({ "format_version": "1.2", "planned_values": {}, "complete": false }),
        json!({ "format_version": "1.2", "planned_values": {}, "prior_state": { "values": { "root_module": { "resources": resources } } } }),
    ];
    for plan in plans {
        Sandbox::new([("plan.json", plan.to_string())])
            .run("verify --plan plan.json")
            .exits(1)
            .says("only part of a plan");
    }
    for flag in [
        "-target=terraform_data.user",
        "-exclude terraform_data.user",
        "-refresh-only",
    ] {
        let mut sandbox = sandbox(&[("main.tf", COUNTED)]);
        sandbox
            .env
            .insert("TF_CLI_ARGS_plan".to_owned(), flag.to_owned());
        sandbox
            .run("verify")
            .exits(1)
            .says("says nothing of the rest");
    }
}
