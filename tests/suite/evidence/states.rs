//! What a state does and does not tell.

use serde_json::{Value as Json, json};

use super::{FIX, keys, refused, sandbox};
use crate::samples::BY_VARIABLE;

fn state(serial: u64, instance: &Json) -> String {
    let resource = json!({ "mode": "managed", "type": "terraform_data", "name": "user", "instances": [instance] });
    json!({ "version": 4, "lineage": "one", "serial": serial, "resources": [resource] }).to_string()
}

fn holding(input: &str) -> Json {
    json!({ "index_key": 0, "attributes": { "input": { "value": input, "type": "string" } } })
}

#[test]
fn a_local_state_beside_a_backend_tells_nothing() {
    let stale = state(1, &holding("old"));
    let settings = [
        ("backend.tf", "terraform {; backend 's3' {}; }"),
        (
            "backend.tf",
            "terraform {; backend 'local' { path = '../real.json' }; }",
        ),
        ("backend.tf", "terraform {; cloud {}; }"),
        ("terragrunt.hcl", "remote_state { backend = 's3' }"),
    ];
    for backend in settings {
        refused(
            &sandbox(&[
                ("main.tf", BY_VARIABLE),
                backend,
                ("terraform.tfstate", &stale),
            ]),
            FIX,
        )
        .says("no-values");
    }
}

#[test]
fn the_newest_state_of_a_lineage_counts() {
    let sandbox = sandbox(&[
        ("main.tf", BY_VARIABLE),
        ("a.json", &state(2, &holding("new"))),
        ("b.json", &state(1, &holding("old"))),
    ]);
    sandbox
        .run(&format!("{FIX} --state a.json --state b.json"))
        .exits(0);
    assert_eq!(keys(&sandbox, "moved.tf"), "new");
}

#[test]
fn what_a_state_marks_as_sensitive_is_neither_a_key_nor_printed() {
    let mut instance = holding("hunter2");
    instance["sensitive_attributes"] = json!([[{ "type": "get_attr", "value": "input" }]]);
    let resource = json!({ "address": "terraform_data.user[0]", "index": 0, "values": { "input": "hunter2" }, "sensitive_values": { "input": true } });
    let shown = json!({ "format_version": "1.0", "values": { "root_module": { "resources": [resource] } } });
    for text in [state(1, &instance), shown.to_string()] {
        let sandbox = sandbox(&[("main.tf", BY_VARIABLE), ("state.json", &text)]);
        for flags in ["", r#"--var 'users=["other"]'"#] {
            refused(&sandbox, &format!("{FIX} --state state.json {flags}"))
                .says("sensitive-key")
                .never_says("hunter2");
        }
    }
}

#[test]
fn a_string_that_went_through_a_number_is_not_told() {
    let call = "variable 'users' { type = list(string) }; module 'user' {; source = './user'; count = length(var.users); id = var.users[count.index]; }";
    for input in ["var.id", "'n${var.id}'"] {
        let inner = format!(
            "variable 'id' {{ type = number }}; resource 'terraform_data' 'user' {{ input = {input} }}"
        );
        let stored = if input == "var.id" {
            json!(7)
        } else {
            json!("n7")
        };
        let resource = json!({ "module": "module.user[0]", "mode": "managed", "type": "terraform_data", "name": "user", "instances": [{ "attributes": { "input": stored } }] });
        let state = json!({ "version": 4, "resources": [resource] }).to_string();
        refused(
            &sandbox(&[
                ("main.tf", call),
                ("user/main.tf", &inner),
                ("terraform.tfstate", &state),
            ]),
            FIX,
        )
        .says("no-values");
    }
}

#[test]
fn a_state_does_not_lift_a_data_source_that_waits() {
    for wait in [
        "filename = terraform_data.first.input",
        "depends_on = [terraform_data.first]",
    ] {
        let code = BY_VARIABLE.replace("var.users", "[data.local_file.a.content]");
        let more = format!(
            "resource 'terraform_data' 'first' {{ input = 'a' }}; data 'local_file' 'a' {{ {wait} }}"
        );
        let sandbox = sandbox(&[
            ("main.tf", &code),
            ("more.tf", &more),
            ("terraform.tfstate", &state(1, &holding("a"))),
        ]);
        refused(&sandbox, FIX).says("unknown-key");
    }
}

#[test]
fn one_state_in_two_forms_does_not_stand_for_two_deployments() {
    let mut instance = holding("a");
    instance["attributes"]["id"] = json!("1");
    let resource = json!({ "address": "terraform_data.user[0]", "index": 0, "values": { "id": "1", "input": "a" } });
    let shown = json!({ "format_version": "1.0", "values": { "root_module": { "resources": [resource] } } }).to_string();
    let code = BY_VARIABLE.to_owned() + "variable 'stage' {}";
    let files = [
        ("main.tf", code.as_str()),
        ("a.tfvars", "stage = 1"),
        ("b.tfvars", "stage = 2"),
        ("raw.json", &state(1, &instance)),
        ("shown.json", &shown),
    ];
    refused(
        &sandbox(&files),
        &format!("{FIX} --state raw.json --state shown.json"),
    )
    .says("no-values");
}

#[test]
fn an_argument_whose_changes_are_ignored_does_not_tell_a_key() {
    let module = BY_VARIABLE.replace(
        "index]\n",
        "index]\nlifecycle { ignore_changes = [input] }\n",
    );
    let sandbox = sandbox(&[("main.tf", &module)]);
    sandbox.write("terraform.tfstate", state(1, &holding("first")));
    refused(&sandbox, FIX);
}

#[test]
fn a_state_is_read_through_the_moves_that_it_has_not_applied() {
    let call = "module 'app' {; source = './app'; users = ['a']; }";
    let moved = |from, to| format!("moved {{; from = {from}; to = {to}; }}");
    let into_call = moved("terraform_data.user", "module.app.terraform_data.user");
    let through_two = format!(
        "{}; {}",
        moved("terraform_data.user", "module.old.terraform_data.user"),
        moved("module.old", "module.app")
    );
    for moves in [into_call, through_two] {
        let sandbox = sandbox(&[
            ("main.tf", call),
            ("moved.tf", &moves),
            ("app/main.tf", BY_VARIABLE),
        ]);
        sandbox.write("terraform.tfstate", state(1, &holding("other")));
        refused(&sandbox, FIX).says("state-disagrees");
    }
}

#[test]
fn a_state_that_keeps_the_case_of_a_key_disagrees_on_it() {
    let sandbox = sandbox(&[
        ("main.tf", BY_VARIABLE),
        ("terraform.tfvars", "users = ['a']"),
    ]);
    sandbox.write("terraform.tfstate", state(1, &holding("A")));
    refused(&sandbox, FIX).says("state-disagrees");
}

#[test]
fn a_state_with_other_values_disagrees_though_it_tells_no_key() {
    let module = BY_VARIABLE.replace("var.users[count.index]", "upper(var.users[count.index])");
    let sandbox = sandbox(&[
        ("main.tf", &module),
        ("terraform.tfvars", "users = ['a', 'b']"),
    ]);
    sandbox.write("terraform.tfstate", state(1, &holding("X")));
    refused(&sandbox, FIX).says("state-disagrees");
}

#[test]
fn an_instance_in_a_call_that_the_source_does_not_make_disagrees() {
    let call = "module 'app' {; source = './app'; count = 1; users = ['a']; }";
    let sandbox = sandbox(&[("main.tf", call), ("app/main.tf", BY_VARIABLE)]);
    let mut stored: Json = serde_json::from_str(&state(1, &holding("b"))).unwrap();
    stored["resources"][0]["module"] = "module.app[1]".into();
    sandbox.write("terraform.tfstate", stored.to_string());
    refused(&sandbox, FIX).says("module.app[1].terraform_data.user[0]");
}

#[test]
fn a_script_also_moves_what_waits_for_a_rename() {
    let moved = "moved {; from = terraform_data.old; to = terraform_data.user; }";
    let sandbox = sandbox(&[
        ("main.tf", BY_VARIABLE),
        ("moved.tf", moved),
        ("prod.tfvars", "users = ['a']"),
    ]);
    sandbox.run(&format!("{FIX} --moves script")).exits(0);
    assert!(
        sandbox
            .read("tfrefit-moves/prod.sh")
            .contains("terraform_data.old[\"a\"]")
    );
}

#[test]
fn a_backend_may_keep_its_other_workspaces_elsewhere() {
    let code = "terraform {; backend 'local' {; path = 'terraform.tfstate'; workspace_dir = 'states'; }; }; \
                locals { users = [terraform.workspace] }; \
                resource 'terraform_data' 'user' {; count = length(local.users); input = local.users[count.index]; }";
    let sandbox = sandbox(&[
        ("main.tf", code),
        ("terraform.tfstate", "{'version': 4, 'resources': []}"),
    ]);
    refused(&sandbox, FIX).says("terraform.workspace");
}
