//! `verify` and `fix --verify`, on saved plans and with the real engines.

use serde_json::{Value as Json, json};

use crate::samples::{BY_VARIABLE, COUNTED, WRAPPED};
use crate::support::{Run, Sandbox};

fn resource(address: &str, actions: &[&str], before: Json, after: Json) -> Json {
    let change = json!({ "actions": actions, "before": before, "after": after, "after_unknown": { "id": true } });
    json!({ "address": address, "type": address.split('.').next(), "change": change })
}

fn judge(flags: &str, resources: &[Json]) -> Run {
    let plan =
        json!({ "format_version": "1.2", "planned_values": {}, "resource_changes": resources });
    Sandbox::new([("plan.json", plan.to_string())]).run(&format!("verify --plan plan.json {flags}"))
}

#[test]
fn a_saved_plan_passes_only_on_moves_and_imports() {
    let mut moved = resource("a.new", &["no-op"], json!({}), json!({}));
    moved["previous_address"] = "a.old".into();
    let mut imported = resource("a.found", &["no-op"], json!({}), json!({}));
    imported["change"]["importing"] = json!({ "id": "x" });
    let read = resource("data.a.b", &["read"], Json::Null, json!({}));
    judge("", &[moved.clone(), imported, read])
        .exits(0)
        .says("move    a.old to a.new")
        .says("import  a.found");
    for (actions, word) in [
        (&["update"][..], "update"),
        (&["create", "delete"], "replace"),
        (&["forget"], "forget"),
    ] {
        let mut changed = resource(
            "a.new",
            actions,
            json!({ "key": "hunter2" }),
            json!({ "key": "hunter3" }),
        );
        changed["previous_address"] = "a.old".into();
        judge("", &[changed])
            .exits(2)
            .says(word)
            .says("a.new (key)")
            .never_says("hunter");
    }
    assert_eq!(
        judge("--format json", &[moved]).json()["deployments"][0]["moves"][0]["from"],
        "a.old"
    );
}

#[test]
fn a_move_is_suggested_only_for_one_identical_object() {
    let old = |address, name| {
        resource(
            address,
            &["delete"],
            json!({ "id": "1", "name": name, "tags": {} }),
            Json::Null,
        )
    };
    let new = |address, name| {
        resource(
            address,
            &["create"],
            Json::Null,
            json!({ "name": name, "tags": null }),
        )
    };
    let plan = [
        old("a.x[0]", "p"),
        old("a.x[1]", "q"),
        new("a.x[\"q\"]", "q"),
        new("a.x[\"r\"]", "r"),
        new("b.y", "p"),
    ];
    judge("", &plan)
        .exits(2)
        .says("moved {\n  from = a.x[1]\n  to   = a.x[\"q\"]\n}")
        .never_says("from = a.x[0]");
    judge("", &[old("a.x", "p"), old("a.y", "p"), new("a.z", "p")])
        .exits(2)
        .never_says("moved {");
}

#[test]
fn what_is_no_plan_is_an_error() {
    let sandbox = Sandbox::new([("main.tf", COUNTED)]);
    for text in [
        "PK\u{3}\u{4}",
        "{}",
        r#"{"format_version": "1.0", "values": {}}"#,
    ] {
        sandbox
            .pipe("verify --plan -", text)
            .exits(1)
            .says("show -json");
    }
    sandbox
        .pipe(
            "verify --plan -",
            r#"{"format_version": "1.2", "errored": true}"#,
        )
        .exits(1)
        .says("failed");
}

#[test]
fn a_missing_binary_is_an_error_and_nothing_is_written() {
    let mut sandbox = Sandbox::new([("main.tf", COUNTED)]);
    sandbox.env.insert(
        "PATH".to_owned(),
        sandbox.path("none").display().to_string(),
    );
    sandbox
        .run("verify")
        .exits(1)
        .says("no `terraform` or `tofu` on PATH");
    sandbox
        .run("verify --binary ./absent")
        .exits(1)
        .says("absent");
    sandbox
        .run("fix --verify --engine opentofu")
        .exits(1)
        .says("no `tofu` on PATH");
    assert_eq!(sandbox.tree().len(), 1);
}

fn engine(sandbox: &Sandbox, name: &str, line: &str) {
    Run::of(sandbox.program(name).args(line.split(' '))).exits(0);
}

#[test]
#[ignore = "needs terraform and tofu"]
fn the_real_plan_tells_moves_from_a_missing_move() {
    for name in ["terraform", "tofu"] {
        let mut sandbox = Sandbox::new([
            ("main.tf", COUNTED),
            ("examples/idle/main.tf", BY_VARIABLE),
            ("tmp/.keep", ""),
        ]);
        sandbox.env.insert(
            "TMPDIR".to_owned(),
            sandbox.path("tmp").display().to_string(),
        );
        engine(&sandbox, name, "apply -auto-approve");
        sandbox
            .run(&format!("fix main.tf --verify --binary {name}"))
            .exits(0)
            .says("2 moves, nothing else");
        let fixed = sandbox.tree();
        sandbox
            .run(&format!("verify --binary {name}"))
            .exits(0)
            .says("2 moves")
            .says("examples/idle");
        assert_eq!(sandbox.tree(), fixed);
        std::fs::remove_file(sandbox.path("moved.tf")).unwrap();
        let moves = String::from_utf8_lossy(&fixed["moved.tf"]);
        sandbox
            .run(&format!("verify --binary {name}"))
            .exits(2)
            .says("destroy terraform_data.user[0]")
            .says(&moves);
    }
}

#[test]
#[ignore = "needs terraform"]
fn every_deployment_is_planned_with_its_values_and_workspace() {
    let values = [
        ("dev.tfvars", "users = [\"ada\"]\n"),
        ("prod.tfvars", "users = [\"ada\", \"bo\"]\n"),
    ];
    let sandbox = Sandbox::new(values.into_iter().chain([("main.tf", BY_VARIABLE)]));
    for name in ["dev", "prod"] {
        engine(&sandbox, "terraform", &format!("workspace new {name}"));
        engine(
            &sandbox,
            "terraform",
            &format!("apply -auto-approve -var-file={name}.tfvars"),
        );
    }
    sandbox.run("fix").exits(0);
    sandbox
        .run("verify")
        .exits(0)
        .says("ok . (dev): 1 move,")
        .says("ok . (prod): 2 moves,");
    sandbox
        .run("verify --deployment prod")
        .exits(0)
        .never_says("dev");
    sandbox
        .run("verify --deployment prd")
        .exits(1)
        .says("did you mean `prod`");
    sandbox
        .run("verify --var users=[] --workspace dev")
        .exits(2)
        .says("destroy");
}

#[test]
#[ignore = "needs terraform"]
fn a_fix_that_adds_a_change_is_put_back_and_an_older_change_is_let_be() {
    let sandbox = Sandbox::new([
        ("main.tf", BY_VARIABLE),
        ("terraform.tfvars", "users = [\"ada\", \"bo\"]\n"),
    ]);
    engine(
        &sandbox,
        "terraform",
        "apply -auto-approve -var=users=[\"ada\"]",
    );
    sandbox.write(
        "shout.hcl",
        "description = \"x\"\nrule \"r\" {\n  inside = \"resource.*\"\n  set {\n    key = \"triggers_replace\"\n    value = 1\n  }\n}\n",
    );
    let before = sandbox.tree();
    sandbox
        .run("fix --verify --codemods shout.hcl")
        .exits(2)
        .says("replace")
        .says("put back");
    assert_eq!(sandbox.tree(), before);
    sandbox
        .run("fix --verify")
        .exits(0)
        .says("1 move, nothing else");
    assert_ne!(sandbox.read("main.tf"), BY_VARIABLE);
}

#[test]
#[ignore = "needs terraform"]
fn a_failed_plan_shows_the_engines_message() {
    let sandbox = Sandbox::new([
        ("main.tf", "module \"m\" {\n  source = \"./m\"\n}\n"),
        ("m/main.tf", WRAPPED),
    ]);
    sandbox.run("verify").exits(1).says("Module not installed");
    sandbox
        .run("fix --verify")
        .exits(1)
        .says("Module not installed");
    engine(&sandbox, "terraform", "init");
    sandbox.write(
        "break.hcl",
        "description = \"x\"\nrule \"r\" {\n  match = path.module\n  replace = file(\"absent\")\n}\n",
    );
    sandbox
        .run("fix --verify --codemods break.hcl")
        .exits(1)
        .says("no file exists")
        .says("put back");
    assert_eq!(sandbox.read("m/main.tf"), WRAPPED);
}
