//! Blocks that a change renames, or gives other keys, by hand.

use crate::support::Tree;
use crate::support::case::{Case, Deployment};
use crate::support::engines::judge;
use crate::support::repository::{Files, Repository};

fn block(name: &str, body: &str) -> String {
    format!(
        "resource \"terraform_data\" \"{name}\" {{\n  {}\n}}\n\n",
        body.replace("; ", "\n  ")
    )
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = terraform_data.{from}\n  to   = terraform_data.{to}\n}}\n")
}

const COUNT: &str = r#"count = 2; input = ["b", "a"][count.index]"#;
const FOR_EACH: &str = r#"for_each = toset(["a", "b"]); input    = each.key"#;

fn keyed(rows: &str) -> String {
    format!("for_each = {{ {rows} }}; input    = each.value")
}

/// For each finding, its moves or its refusal.
fn verdicts_in(base: Files<'_>, change: Files<'_>) -> Vec<String> {
    let report = Repository::with_change(base, change)
        .run("check --base main --only missing-moves --format json")
        .json();
    let verdict = |finding: &serde_json::Value| match finding["fix"]["moves"].as_array() {
        Some(moves) => moves
            .iter()
            .map(|it| format!("{}>{}", it["from"], it["to"]))
            .collect::<Vec<_>>()
            .join(" "),
        None => finding["refusal"]["code"].to_string(),
    };
    let verdicts = report["findings"].as_array().unwrap().iter().map(verdict);
    verdicts
        .map(|it| it.replace("terraform_data.", "").replace(['"', '\\'], ""))
        .collect()
}

fn verdicts(base: &str, change: &str) -> Vec<String> {
    verdicts_in(&[("main.tf", base)], &[("main.tf", change)])
}

#[track_caller]
fn assert_no_move(base: &str, change: &str) {
    let verdicts = verdicts(base, change);
    assert!(
        verdicts.iter().all(|verdict| !verdict.contains('>')),
        "{change}{verdicts:?}"
    );
}

/// Changes whose moves are certain: before, after, and the moves.
fn certain() -> Vec<(String, String, &'static str)> {
    let history = moved("old", "a");
    vec![
        (
            block("a", "input = 1; triggers_replace = 2"),
            block("b", "triggers_replace = 2 # Why.; input            = 1"),
            "a>b",
        ),
        (block("a", COUNT), block("b", COUNT), "a>b"),
        (
            block("a", COUNT),
            block("a", FOR_EACH),
            "a[0]>a[b] a[1]>a[a]",
        ),
        (
            block("a", FOR_EACH),
            block("a", COUNT),
            "a[a]>a[1] a[b]>a[0]",
        ),
        (
            block("a", COUNT),
            block("b", FOR_EACH),
            "a[0]>b[b] a[1]>b[a]",
        ),
        (
            block("a", "input = \"k\""),
            block("a", "for_each = { k = 1 }; input    = each.key"),
            "a>a[k]",
        ),
        (
            block("a", "input = 1") + &history,
            block("a", "count = 1; input = 1") + &history,
            "a>a[0]",
        ),
        (
            block("a", &keyed("x = 1, y = 2")),
            block("a", &keyed("p = 1, y = 2")),
            "a[x]>a[p]",
        ),
        (
            block("a", COUNT),
            block("a", FOR_EACH) + &moved("a[0]", "a[\"b\"]"),
            "a[1]>a[a]",
        ),
    ]
}

#[test]
fn a_certain_pairing_is_suggested() {
    for (base, change, moves) in certain() {
        assert_eq!(verdicts(&base, &change), [moves], "{change}");
        let repository = Repository::with_change(&[("main.tf", &base)], &[("main.tf", &change)]);
        let comment = &repository.review()["comments"][0];
        assert!(
            comment["body"]
                .as_str()
                .unwrap()
                .contains("the plan will destroy")
        );
        repository.commit(&[("main.tf", &repository.accepted(comment).unwrap())]);
        repository
            .run("check --base main --only missing-moves")
            .exits(0);
    }
}

#[test]
fn renames_are_followed_through_references() {
    let code = |[a, b, c, d]: [&str; 4]| {
        let reader = |name, read| block(name, &format!("input = terraform_data.{read}.id"));
        block(a, "input = 1") + &block(b, "input = 2") + &reader(c, a) + &reader(d, b)
    };
    assert_eq!(
        verdicts(&code(["a", "b", "c", "d"]), &code(["z", "y", "x", "w"])),
        ["a>z", "b>y", "c>x", "d>w"]
    );
}

#[test]
fn merged_blocks_are_paired_by_their_arguments() {
    let base = block("a", "input = \"a\"") + &block("b", "input = \"b\"");
    assert_eq!(
        verdicts(&base, &block("all", FOR_EACH)),
        ["a>all[a] b>all[b]"]
    );
}

#[test]
fn a_doubtful_pairing_is_only_a_warning() {
    let twins = |a, b| block(a, "input = 1") + &block(b, "input = 1");
    assert_eq!(
        verdicts(&twins("a", "b"), &twins("c", "d")),
        ["needs-decision"]
    );
    for (base, change) in [
        (block("a", "input = 1 + 2"), block("b", "input = 1 - 2")),
        (
            block("a", "count = 2"),
            block("a", "for_each = toset([\"a\", \"b\"])"),
        ),
    ] {
        assert_eq!(verdicts(&base, &change), ["needs-decision"], "{change}");
    }
}

#[test]
fn keys_need_evidence_from_every_deployment() {
    let code = |variable: &str, body| {
        format!(
            "variable \"v\" {{\n  {variable}\n}}\n\n{}",
            block("a", body)
        )
    };
    let versions = |variable| {
        (
            code(
                variable,
                "count = length(var.v); input = var.v[count.index]",
            ),
            code(variable, "for_each = toset(var.v); input = each.key"),
        )
    };
    let (base, change) = versions("type = list(string)");
    let with = |dev| {
        verdicts_in(
            &[
                ("main.tf", &base),
                ("prod.tfvars", "v = [\"x\", \"y\"]"),
                ("dev.tfvars", dev),
            ],
            &[("main.tf", &change)],
        )
    };
    assert_eq!(with("v = [\"x\"]"), ["a[0]>a[x] a[1]>a[y]"]);
    assert_eq!(with("v = [\"y\"]"), ["needs-decision"]);
    let (base, change) = versions("default = [\"x\"]");
    assert_eq!(verdicts(&base, &change), ["needs-assumption"]);
}

#[test]
fn what_keeps_its_objects_or_means_to_drop_them_is_no_finding() {
    let (a, b) = (block("a", "input = 1"), block("b", "input = 1"));
    for change in [
        String::new(),
        b.clone() + &moved("a", "b"),
        b.clone() + "removed {\n  from = terraform_data.a\n}\n",
        format!("# tfrefit-ignore: missing-moves\n{b}"),
        block("a", "count = 1; input = 1"),
        "resource \"null_resource\" \"b\" {}\n".to_owned(),
    ] {
        assert_eq!(verdicts(&a, &change), [""; 0], "{change}");
    }
    assert_eq!(
        verdicts_in(&[("main.tf", &a)], &[("main.tf", ""), ("other.tf", &a)]),
        [""; 0]
    );
}

#[test]
fn an_old_move_does_not_cover_a_new_rename() {
    let history = moved("a[0]", "a[\"a\"]");
    assert_eq!(
        verdicts(
            &(block("a", FOR_EACH) + &history),
            &(block("b", FOR_EACH) + &history)
        )
        .len(),
        1
    );
}

#[test]
fn modules_are_compared_too() {
    let call = |name, more| format!("module \"{name}\" {{\n  source = \"./child\"\n{more}}}\n");
    let (a, b) = (block("a", "input = 1"), block("b", "input = 1"));
    let base = [("main.tf", &*call("m", "")), ("child/main.tf", &a)];
    assert_eq!(
        verdicts_in(&base, &[("main.tf", &call("n", ""))]),
        ["module.m>module.n"]
    );
    assert_eq!(
        verdicts_in(&base, &[("main.tf", &call("m", "  count  = 1\n"))]),
        ["module.m>module.m[0]"]
    );
    assert_eq!(verdicts_in(&base, &[("child/main.tf", &b)]), ["a>b"]);
    let from_caller = moved("a", "b").replace("terraform_data", "module.m.terraform_data");
    assert_eq!(
        verdicts_in(&base, &[("child/main.tf", &b), ("moved.tf", &from_caller)]),
        [""; 0]
    );
    assert_eq!(verdicts_in(&[("main.tf", &a)], &base), ["a>module.m.a"]);
}

fn call(name: &str, source: &str, more: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n  {more}\n}}\n")
}

#[test]
fn objects_are_followed_between_modules_and_across_sources() {
    let (a, b) = (block("a", "input = 1"), block("b", "input = 1"));
    let other = block("other", "input = 2");
    let both = call("x", "./x", "") + &call("y", "./y", "");
    assert_eq!(
        verdicts_in(
            &[
                ("main.tf", &both),
                ("x/main.tf", &(a.clone() + &other)),
                ("y/main.tf", "")
            ],
            &[("x/main.tf", &other), ("y/main.tf", &a)]
        ),
        ["module.x.a>module.y.a"]
    );
    let base = [
        ("main.tf", &*call("m", "./x", "")),
        ("x/main.tf", &a),
        ("y/main.tf", &b),
    ];
    assert_eq!(
        verdicts_in(&base, &[("main.tf", &call("m", "./y", ""))]),
        ["module.m.a>module.m.b"]
    );
    assert_eq!(verdicts_in(&base, &[("main.tf", &a)]), ["module.m.a>a"]);
}

#[test]
fn each_caller_gets_the_moves_for_its_own_keys() {
    let calls = call("x", "./m", r#"names = ["a", "b"]"#) + &call("y", "./m", r#"names = ["b"]"#);
    let module = |body| format!("variable \"names\" {{}}\n{}", block("r", body));
    assert_eq!(
        verdicts_in(
            &[
                ("main.tf", &calls),
                (
                    "m/main.tf",
                    &module("count = length(var.names); input = var.names[count.index]")
                )
            ],
            &[(
                "m/main.tf",
                &module("for_each = toset(var.names); input = each.key")
            )]
        ),
        [
            "module.x.r[0]>module.x.r[a] module.x.r[1]>module.x.r[b]",
            "module.y.r[0]>module.y.r[b]"
        ]
    );
}

#[test]
fn shared_code_does_not_make_one_call_the_successor_of_another() {
    let module = format!("variable \"v\" {{}}\n{}", block("r", "input = var.v"));
    assert_eq!(
        verdicts_in(
            &[
                ("main.tf", &call("x", "./m", "v = 1")),
                ("m/main.tf", &module)
            ],
            &[("main.tf", &call("y", "./m", "v = 2"))]
        ),
        ["needs-decision"]
    );
}

#[test]
fn objects_that_only_look_alike_are_not_paired() {
    let users = |second| {
        block(
            "p",
            &format!("for_each = toset([\"carol\", \"{second}\"]); input = 8"),
        )
    };
    assert_eq!(verdicts(&users("alice"), &users("bob")), ["needs-decision"]);

    let module = format!(
        "variable \"v\" {{}}\n{}{}",
        block("r", "input = var.v"),
        block("p", "input = 8")
    );
    let base = [
        ("main.tf", &*call("prod", "./m", "v = 1")),
        ("m/main.tf", &module),
    ];
    assert_eq!(
        verdicts_in(&base, &[("main.tf", &call("staging", "./m", "v = 2"))]),
        ["needs-decision"]
    );

    let from_local = |name, value| {
        format!(
            "locals {{ v = {value} }}\n{}",
            block(name, "input = local.v")
        )
    };
    assert_eq!(
        verdicts(&from_local("a", 1), &from_local("b", 2)),
        ["needs-decision"]
    );

    let import = "import {\n  to = terraform_data.b\n  id = \"x\"\n}\n";
    assert_eq!(
        verdicts(&block("a", ""), &(block("b", "") + import)),
        ["needs-decision"]
    );
}

#[test]
fn a_call_and_what_it_holds_may_both_get_new_names() {
    let base = [
        ("main.tf", &*call("x", "./m", "")),
        ("m/main.tf", &block("a", "input = 1")),
    ];
    let change = [
        ("main.tf", &*call("y", "./m", "")),
        ("m/main.tf", &block("b", "input = 1")),
    ];
    let mut found = verdicts_in(&base, &change);
    found.sort();
    assert_eq!(found, ["a>b", "module.x>module.y"]);
}

#[test]
fn objects_that_would_change_places_are_reported() {
    let listed = |names| {
        block(
            "a",
            &format!("count = length({names}); input = {names}[count.index]"),
        )
    };
    let pair = |first, second| block(first, "input = 1") + &block(second, "input = 2");
    let crossed = pair("c", "d") + &moved("a", "d") + &moved("b", "c");
    for (base, change) in [
        (listed(r#"["x", "y", "z"]"#), listed(r#"["y", "z"]"#)),
        (pair("a", "b"), pair("b", "a")),
        (pair("a", "b"), crossed),
    ] {
        assert!(
            verdicts(&base, &change).contains(&"needs-decision".to_owned()),
            "{change}"
        );
    }
    assert_eq!(
        verdicts(&listed(r#"["x"]"#), &listed(r#"["x", "y"]"#)),
        [""; 0]
    );
}

#[test]
fn a_resource_taken_to_another_root_is_reported() {
    let (a, other) = (block("a", "input = 1"), block("other", ""));
    Repository::with_change(
        &[("x/main.tf", &(a.clone() + &other)), ("y/main.tf", &other)],
        &[("x/main.tf", &other), ("y/main.tf", &(a + &other))],
    )
    .run("check --base main --only missing-moves")
    .exits(2)
    .says("terraform_data.a")
    .says("removed");
}

#[test]
fn one_shared_file_does_not_make_a_directory_the_successor_of_another() {
    let versions = "terraform {\n  required_version = \">= 1.4\"\n}\n";
    let repository = Repository::with_change(
        &[
            ("x/versions.tf", versions),
            ("x/main.tf", &block("a", "input = 1")),
            ("x/outputs.tf", "# None.\n"),
        ],
        &[
            ("y/versions.tf", versions),
            ("y/queue.tf", &block("something_else_altogether", "input=1")),
        ],
    );
    repository.git("rm -r --quiet x");
    repository
        .run("fix --base main --only missing-moves")
        .says("Changed nothing");
}

#[test]
fn fix_writes_the_moves() {
    let repository = Repository::with_change(
        &[("main.tf", &block("a", COUNT))],
        &[("main.tf", &block("b", COUNT))],
    );
    repository
        .run("fix --only missing-moves --base main main.tf")
        .exits(0);
    assert_eq!(repository.read("moved.tf"), moved("a", "b"));
    repository
        .run("fix --only missing-moves --base main")
        .exits(0)
        .says("Changed nothing");
}

#[test]
fn a_key_that_goes_with_its_values_gets_no_move() {
    let named = |rows| keyed(rows) + "; triggers_replace = \"${terraform.workspace}-${each.key}\"";
    for (base, change) in [
        (keyed("x = 1"), keyed("p = 2")),
        (keyed("x = 1, y = 1"), keyed("p = 1")),
        (named("x = 1"), named("p = 1")),
    ] {
        assert_eq!(
            verdicts(&block("a", &base), &block("a", &change)),
            ["needs-decision"],
            "{change}"
        );
    }
}

#[test]
fn moves_to_each_others_keys_are_reported() {
    let swapped = moved("a[0]", "a[\"a\"]") + &moved("a[1]", "a[\"b\"]");
    assert_eq!(
        verdicts(&block("a", COUNT), &(block("a", FOR_EACH) + &swapped)),
        ["needs-decision"]
    );
}

#[test]
#[ignore = "needs terraform"]
fn suggested_moves_keep_what_was_renamed_by_hand() {
    for (base, change, expected) in certain() {
        let repository = Repository::with_change(&[("main.tf", &base)], &[("main.tf", &change)]);
        let case = Case {
            files: Tree::from([("main.tf".to_owned(), base.into_bytes())]),
            ..Case::default()
        };
        let (results, _) = repository.accepted_alone(&case, "--only missing-moves", &Tree::new());
        assert!(
            judge("terraform", &case, &Deployment::default(), &results[0]) > 0,
            "{expected}"
        );
    }
}

#[test]
fn each_warning_says_why_no_move_is_written() {
    let check = |base: &str, change: Files<'_>| {
        Repository::with_change(&[("main.tf", base)], change)
            .run("check --base main --only missing-moves")
            .exits(2)
    };
    let single = block("a", "input = 1");
    check(&single, &[("main.tf", &block("b", "input = 2"))])
        .says("terraform_data.b may be a new name for terraform_data.a, but the code does not settle that");
    let call = "module \"m\" {\n  source = \"./child\"\n}\n";
    check(
        &single,
        &[
            ("main.tf", call),
            ("child/main.tf", &block("a", "input = 2")),
        ],
    )
    .says("module.m.terraform_data.a may take the place of terraform_data.a, in another module");
    check(
        &block("a", "count = 2"),
        &[("main.tf", &block("a", "for_each = toset([\"a\", \"b\"])"))],
    )
    .says("the files do not tell for certain which new instance each old one becomes");
    let swapped = moved("a[0]", "a[\"a\"]") + &moved("a[1]", "a[\"b\"]");
    check(
        &block("a", COUNT),
        &[("main.tf", &(block("a", FOR_EACH) + &swapped))],
    )
    .says("the plan will change or replace the object, to make it the other instance");
}

#[test]
fn other_code_for_unknown_keys_is_a_warning() {
    let variable = "variable \"l\" { type = list(string) }\n";
    let rows = |key: &str| {
        format!("{variable}locals {{ rows = [for n in var.l : {{ key = \"${{n}}{key}\" }}] }}\n")
    };
    let by_field = block("a", "for_each = { for row in local.rows : row.key => row }");
    let over =
        |collection: &str| variable.to_owned() + &block("a", &format!("for_each = {collection}"));
    let cases = [
        (over("{ for i, n in var.l : i => n }"), over("toset(var.l)")),
        (rows("-a") + &by_field, rows("/a") + &by_field),
    ];
    for (old, new) in cases {
        assert_eq!(verdicts(&old, &new), ["needs-decision"], "{new}");
    }
}

#[test]
fn objects_that_would_be_replaced_or_serve_another_are_not_paired() {
    let user = |name: &str, secret: &str| {
        block(secret, "input = 16")
            + &block(
                name,
                &format!("input = {{ name = \"{name}\", secret = terraform_data.{secret}.id }}"),
            )
    };
    let cases = [
        (
            block("a", r#"count = length(["alice"]); input = 16"#),
            block("a", r#"for_each = toset(["bob"]); input = 16"#),
        ),
        (user("db", "x"), user("api", "y")),
        (
            block("a", r#"triggers_replace = { name = "n", role = "ci" }"#),
            block("b", r#"triggers_replace = { name = "n", role = "web" }"#),
        ),
        (
            block("a", "triggers_replace = { port = 80 }"),
            block("b", r#"triggers_replace = { port = "80" }"#),
        ),
    ];
    for (old, new) in cases {
        let found = verdicts(&old, &new);
        assert!(
            !found.is_empty() && found.iter().all(|verdict| !verdict.contains('>')),
            "{found:?} for {new}"
        );
    }
}

#[test]
fn a_block_that_takes_over_all_the_readers_of_another_is_its_successor() {
    let code = |name: &str, input: &str| {
        format!("variable \"{input}\" {{}}\n")
            + &block(name, &format!("input = var.{input}; triggers_replace = 1"))
            + &block("reader", &format!("input = terraform_data.{name}.id"))
    };
    assert_eq!(verdicts(&code("a", "v"), &code("new_a", "w")), ["a>new_a"]);
    assert_no_move(&code("a", "v"), &code("b", "w"));
    let (w, v) = ("variable \"w\" {}\n", "variable \"v\" {}\n");
    assert_no_move(&(code("a", "v") + w), &(code("new_a", "w") + v));
}

#[test]
fn a_password_is_not_handed_to_another_owner() {
    let password = "resource \"random_password\" \"NAME\" {\nlength = 8\n}\n";
    let output = "output \"NAME\" {\nvalue = random_password.NAME.result\nsensitive = true\n}\n";
    let user = block(
        "NAME",
        "input = { name = \"NAME\", secret = random_password.NAME.result }",
    );
    let through_local = block("NAME", "input = { name = \"NAME\", secret = local.NAME }")
        + "locals {\nNAME = random_password.NAME.result\n}\n";
    let file = "resource \"local_file\" \"NAME\" {\nfilename = \"NAME.txt\"\ncontent = random_password.NAME.result\n}\n";
    let mut changes = Vec::new();
    for readers in [output, &(user + output), &through_local, file] {
        changes
            .push(["ada", "bo"].map(|name| format!("{password}{readers}").replace("NAME", name)));
    }
    changes.push(["bo", "cy"].map(|name| format!("resource \"random_password\" \"all\" {{\nfor_each = {{ ada = 8, {name} = 8 }}\nlength = each.value\n}}\n")));
    changes.push([("a", r#"["ada", "bo"]"#), ("b", r#"["bo", "ada"]"#)].map(|(name, list)| format!("resource \"random_password\" \"{name}\" {{\ncount = length({list})\nlength = 8\n}}\n")));
    for [base, change] in changes {
        let verdicts = verdicts(&base, &change);
        assert!(
            verdicts.iter().all(|verdict| !verdict.contains('>')),
            "{change}{verdicts:?}"
        );
    }
}

#[test]
fn a_resource_that_runs_other_commands_is_not_the_old_one() {
    let running = |name, command| {
        block(
            name,
            &format!("provisioner \"local-exec\" {{ command = \"{command}\" }}"),
        )
    };
    assert_eq!(
        verdicts(&running("a", "migrate"), &running("b", "migrate")),
        ["a>b"]
    );
    assert_eq!(
        verdicts(&running("a", "migrate"), &running("b", "warm")),
        ["needs-decision"]
    );
}

#[test]
fn a_password_under_another_key_of_a_map_is_another() {
    let secret = |name| {
        format!("resource \"random_password\" \"{name}\" {{\nlength = 8\n}}\n")
            + &block(
                "app",
                &format!("input = {{ {name} = random_password.{name}.result }}"),
            )
    };
    assert_eq!(
        verdicts(&secret("cache"), &secret("session")),
        ["needs-decision"]
    );
}

#[test]
fn unknown_keys_that_come_from_other_code_are_warned_about() {
    let keyed = |entry| {
        format!(
            "variable \"m\" {{}}\n{}",
            block(
                "a",
                &format!("for_each = {{ for k, v in var.m : {entry} }}")
            )
        )
    };
    assert_eq!(verdicts(&keyed("k => v"), &keyed("v => k")).len(), 1);
}

#[test]
fn one_look_alike_does_not_take_its_call_along() {
    let module = "variable \"user\" {}\n".to_owned()
        + &block("policy", "input = { name = \"default\" }")
        + &block("user", "input = { name = var.user }");
    let call = |name| format!("module \"{name}\" {{\nsource = \"./m\"\nuser = \"{name}\"\n}}\n");
    let verdicts = verdicts_in(
        &[("m/main.tf", &module), ("main.tf", &call("ada"))],
        &[("main.tf", &call("bo"))],
    );
    assert_eq!(verdicts, ["needs-decision"]);
}

#[test]
fn a_null_name_and_a_command_behind_a_local_tell_nothing_alike() {
    let unnamed = |name| {
        block(
            name,
            &format!("input = {{ name = null, prefix = \"{name}\" }}"),
        )
    };
    let running = |name| {
        format!("locals {{\n{name} = \"{name}\"\n}}\n")
            + &block(
                name,
                &format!("provisioner \"local-exec\" {{ command = local.{name} }}"),
            )
    };
    for [base, change] in [["a", "b"].map(unnamed), ["a", "b"].map(running)] {
        assert_no_move(&base, &change);
    }
}

#[test]
fn a_block_that_is_split_by_an_unknown_flag_is_not_moved() {
    let flag = "variable \"large\" {\ntype = bool\n}\n";
    let split = block("large", "count = var.large ? 1 : 0; input = 1")
        + &block("small", "count = var.large ? 0 : 1; input = 2");
    let verdicts = verdicts(&(block("db", "input = 1") + flag), &(split + flag));
    assert_eq!(verdicts, ["needs-decision"]);
}

#[test]
fn a_shifted_list_is_seen_where_arguments_depend_on_the_position() {
    let unnamed = |list| block("a", &format!("count = length({list}); input = count.index"));
    assert_eq!(
        verdicts(&unnamed(r#"["a", "b", "c"]"#), &unnamed(r#"["a", "c"]"#)).len(),
        1
    );
    let counted = |list| {
        block(
            "a",
            &format!(
                "count = length({list}); input = {{ name = {list}[count.index], number = count.index }}"
            ),
        )
    };
    assert_eq!(
        verdicts(&counted(r#"["a", "b", "c"]"#), &counted(r#"["a", "c"]"#)).len(),
        1
    );
}

#[test]
fn a_password_keeps_to_its_element_and_to_its_argument() {
    let password = |name, body| {
        format!("resource \"random_password\" \"{name}\" {{\nlength = 8\n{body}\n}}\n")
    };
    let app = |argument, name| {
        block(
            "app",
            &format!("{argument} = random_password.{name}.result"),
        )
    };
    for (base, change) in [
        (
            password("p", r#"count = length([{ name = "admin" }])"#),
            password("p", r#"for_each = toset(["admin_ro"])"#),
        ),
        (
            password("db", "") + &app("input", "db"),
            password("cache", "") + &app("triggers_replace", "cache"),
        ),
    ] {
        assert_no_move(&base, &change);
    }
}

#[test]
fn a_password_moves_only_if_a_reader_keeps_its_value() {
    let password = "resource \"random_password\" \"NAME\" {\nlength = 8\n}\n";
    let readers = [
        block("app", "input = \"OWNER:${random_password.NAME.result}\""),
        block("app", "input = { OWNER = local.secret }")
            + "locals {\nsecret = random_password.NAME.result\n}\n",
        call("app", "./m", "OWNER = random_password.NAME.result"),
    ];
    let module = "variable \"ada\" {\ndefault = 1\n}\nvariable \"bo\" {\ndefault = 1\n}\n"
        .to_owned()
        + &block("user", "input = [var.ada, var.bo]");
    for reader in readers {
        let code = |name, owner| {
            format!("{password}{reader}")
                .replace("NAME", name)
                .replace("OWNER", owner)
        };
        let base = code("a", "ada");
        let verdicts = |owner| {
            verdicts_in(
                &[("m/main.tf", &module), ("main.tf", &base)],
                &[("main.tf", &code("b", owner))],
            )
        };
        assert_eq!(
            verdicts("ada"),
            ["random_password.a>random_password.b"],
            "{base}"
        );
        assert_eq!(verdicts("bo"), ["needs-decision"], "{base}");
    }
}

#[test]
fn a_name_that_all_instances_share_pairs_none_of_them() {
    let records = |zones| {
        block(
            "a",
            &format!("for_each = toset({zones}); input = {{ name = \"www\", zone = each.key }}"),
        )
    };
    let verdicts = verdicts(&records(r#"["a", "b"]"#), &records(r#"["a", "c"]"#));
    assert!(
        verdicts.iter().all(|verdict| !verdict.contains('>')),
        "{verdicts:?}"
    );
}

#[test]
fn values_that_pass_to_a_neighbour_do_not_take_the_object_along() {
    let pool = block("pool", &keyed("api = 2, web = 3"));
    let sized = |name, size| call(name, "./m", &format!("size = {size}"));
    let module = "variable \"size\" {}\n".to_owned() + &block("vm", "input = var.size");
    for (base, change) in [
        (block("p", &keyed("api = 1, web = 2")), pool.clone()),
        (
            block("api", "input = 1") + &block("web", "input = 2"),
            pool.clone(),
        ),
        (
            block("api_vm", "input = 1") + &block("web_vm", "input = 2"),
            pool,
        ),
        (
            block("p", &keyed("api = 1, web = 2, db = 3")),
            block("pool", &keyed("apiServer = 2, webServer = 3, dbServer = 4")),
        ),
        (
            sized("api", 1) + &sized("web", 2),
            sized("api_server", 2) + &sized("web_server", 3),
        ),
    ] {
        let verdicts = verdicts_in(
            &[("m/main.tf", &module), ("main.tf", &base)],
            &[("main.tf", &change)],
        );
        let crosses = |moved: &str| {
            moved
                .split_once('>')
                .is_some_and(|(from, to)| from.contains("web") != to.contains("web"))
        };
        assert!(
            !verdicts.is_empty() && !verdicts.join(" ").split(' ').any(crosses),
            "{change}{verdicts:?}"
        );
    }
}

#[test]
fn a_move_of_a_whole_block_does_not_shift_its_elements() {
    let disks = |name, list| block(name, &format!("count = length({list}); input = 10"));
    let verdicts = verdicts(
        &disks("a", r#"["x", "y", "z"]"#),
        &disks("b", r#"["x", "z"]"#),
    );
    assert!(verdicts.contains(&"a[0]>b[0]".to_owned()), "{verdicts:?}");
}

#[test]
fn twins_that_other_blocks_read_are_not_one_another() {
    let token = |name| block(name, "input = 1");
    let base =
        token("a") + &block("db", "input = terraform_data.a.id") + &block("cache", "input = 0");
    let change =
        token("b") + &block("db", "input = 0") + &block("cache", "input = terraform_data.b.id");
    assert!(
        verdicts(&base, &change)
            .iter()
            .all(|verdict| verdict == "needs-decision")
    );
}

#[test]
fn a_secret_and_its_helper_do_not_vouch_for_each_other() {
    let password = "resource \"random_password\" \"NAME\" {\nlength = 8\n}\n";
    let helper = block(
        "NAME_rotation",
        "triggers_replace = random_password.NAME.result",
    );
    let [base, change] =
        ["ada", "bo"].map(|name| format!("{password}{helper}").replace("NAME", name));
    assert_no_move(&base, &change);

    let output = "output \"secret\" {\nvalue = random_password.NAME.result\nsensitive = true\n}\n";
    let [base, change] = ["a", "b"].map(|name| format!("{password}{output}").replace("NAME", name));
    assert_eq!(
        verdicts(&base, &change),
        ["random_password.a>random_password.b"]
    );
}

#[test]
fn a_module_gets_no_move_to_where_a_caller_moves_another_object() {
    let extracted = call("p", "./m", "")
        + "moved {\nfrom = terraform_data.old\nto = module.p.terraform_data.this\n}\n";
    let verdicts = verdicts_in(
        &[
            ("main.tf", &block("old", "")),
            ("m/main.tf", &block("a", "")),
            ("other/main.tf", &call("q", "../m", "")),
        ],
        &[("main.tf", &extracted), ("m/main.tf", &block("this", ""))],
    );
    assert_eq!(verdicts, ["module.q.a>module.q.this"]);
}

#[test]
fn a_new_key_in_one_deployment_is_no_move_for_the_others() {
    let code = "variable \"on\" {}\nvariable \"sites\" {}\n".to_owned()
        + &block(
            "a",
            "for_each = var.on ? var.sites : {}; input = each.value",
        );
    for prod in ["sites = { web = 1 }", "on = true\nsites = { web = 1 }"] {
        let verdicts = verdicts_in(
            &[
                ("main.tf", &code),
                ("prod.tfvars", prod),
                ("dev.tfvars", "on = true\nsites = { web = 1 }"),
            ],
            &[("dev.tfvars", "on = true\nsites = { www = 1 }")],
        );
        assert_eq!(verdicts, ["needs-decision"], "{prod}");
    }
}

#[test]
fn a_caller_gets_no_move_to_where_its_module_moves_another_object() {
    let module = block("this", "input = 1") + &moved("old", "this");
    let verdicts = verdicts_in(
        &[
            ("main.tf", &block("a", "input = 1")),
            ("m/main.tf", &module),
        ],
        &[("main.tf", &call("m", "./m", ""))],
    );
    assert_eq!(verdicts, ["needs-decision"]);
}

#[test]
fn a_call_is_not_moved_if_that_puts_one_object_in_the_place_of_another() {
    let named = |label, name| block(label, &format!("input = {{ name = \"{name}\" }}"));
    let verdicts = verdicts_in(
        &[
            ("app/main.tf", &named("this", "data")),
            ("logs/main.tf", &named("this", "logs")),
            (
                "main.tf",
                &(call("app", "./app", "") + &call("logs", "./logs", "")),
            ),
        ],
        &[
            (
                "app/main.tf",
                &(named("data", "data") + &named("this", "logs")),
            ),
            ("main.tf", &call("service", "./app", "")),
        ],
    );
    let moves = verdicts.join(" ");
    assert!(
        moves.contains("module.app.this>module.service.data"),
        "{moves}"
    );
    assert!(!moves.contains("module.app>"), "{moves}");
}

#[test]
fn a_move_from_a_switched_off_block_spells_out_the_implied_one() {
    let input = r#"input = { name = "n" }"#;
    let verdicts = verdicts(
        &block("a", input),
        &(block("a", &format!("count = 0; {input}")) + &block("b", input)),
    );
    assert_eq!(verdicts, ["a>a[0] a[0]>b"]);
}

#[test]
fn the_values_of_a_deployment_outweigh_code_that_looks_alike() {
    let variables = "variable \"name\" {}\nvariable \"old_name\" {\ndefault = \"\"\n}\n";
    let named = |label, variable| block(label, &format!("input = {{ name = var.{variable} }}"));
    let verdicts = verdicts_in(
        &[
            ("main.tf", &(named("db", "name") + variables)),
            ("terraform.tfvars", "name = \"a\""),
        ],
        &[
            (
                "main.tf",
                &(named("legacy", "old_name") + &named("next", "name") + variables),
            ),
            ("terraform.tfvars", "name = \"b\"\nold_name = \"a\""),
        ],
    );
    assert_eq!(verdicts, ["db>legacy"]);
}

#[test]
fn a_call_that_runs_other_commands_is_not_the_old_one() {
    let module = "variable \"name\" {}\nvariable \"command\" {}\n".to_owned()
        + &block(
            "run",
            "provisioner \"local-exec\" { command = var.command }",
        );
    let running = |label| {
        call(
            label,
            "./m",
            &format!("name = \"orders\"\ncommand = \"{label}\""),
        )
    };
    let verdicts = verdicts_in(
        &[("m/main.tf", &module), ("main.tf", &running("migrate"))],
        &[("main.tf", &running("seed"))],
    );
    assert_eq!(verdicts, ["needs-decision"]);
}

#[test]
fn a_move_of_a_whole_block_takes_no_other_object_along() {
    let servers = |label, names: &str| {
        block(
            label,
            &format!("count = length({names}); input = {{ name = {names}[count.index] }}"),
        )
    };
    let change = servers("web", r#"["w1", "w2"]"#) + &block("db", "input = { name = \"d1\" }");
    let moves = verdicts(&servers("all", r#"["w1", "d1"]"#), &change);
    assert_eq!(moves, ["all[0]>web[0]", "all[1]>db"]);

    let change = block("kept", &keyed("prod = 1")) + &block("scratch", &keyed("dev = 3"));
    let moves = verdicts(&block("db", &keyed("prod = 1, dev = 2")), &change);
    assert!(
        moves.contains(&"db[prod]>kept[prod]".to_owned()),
        "{moves:?}"
    );
}

#[test]
fn one_shared_helper_does_not_join_two_calls() {
    let module =
        |name| block("ready", "") + &block("this", &format!("input = {{ name = \"{name}\" }}"));
    let moves = verdicts_in(
        &[
            ("a/main.tf", &module("orders")),
            ("b/main.tf", &module("mail")),
            ("main.tf", &call("orders", "./a", "")),
        ],
        &[("main.tf", &call("mail", "./b", ""))],
    );
    assert!(
        !moves.contains(&"module.orders>module.mail".to_owned()),
        "{moves:?}"
    );
}

#[test]
fn a_call_is_not_moved_out_of_the_reach_of_a_removed_block() {
    let removed =
        "removed {\nfrom = module.app.terraform_data.old\nlifecycle {\ndestroy = false\n}\n}\n";
    let kept = block("this", "input = 1");
    let moves = verdicts_in(
        &[
            ("m/main.tf", &(block("old", "input = 2") + &kept)),
            ("main.tf", &call("app", "./m", "")),
        ],
        &[
            ("m/main.tf", &kept),
            ("main.tf", &(call("api", "./m", "") + removed)),
        ],
    );
    assert_eq!(moves, ["needs-decision"]);
}

#[test]
fn a_name_does_not_join_the_objects_of_two_calls_that_stay() {
    let module = "variable \"on\" {}\nvariable \"server\" {}\n".to_owned()
        + &block(
            "replica",
            "count = var.on; input = { name = \"replica\", server = var.server }",
        );
    let calls = |first, second| {
        call("a", "./m", &format!("on = {first}\nserver = 1"))
            + &call("b", "./m", &format!("on = {second}\nserver = 2"))
    };
    let moves = verdicts_in(
        &[("m/main.tf", &module), ("main.tf", &calls(1, 0))],
        &[("main.tf", &calls(0, 1))],
    );
    assert!(
        moves.iter().all(|verdict| !verdict.contains('>')),
        "{moves:?}"
    );
}

#[test]
fn an_edited_element_keeps_its_block_from_being_moved_whole() {
    let hosts = |label, list: &str| {
        block(
            label,
            &format!("count = length({list}); input = {list}[count.index]"),
        )
    };
    let moves = verdicts(
        &hosts("s", r#"["a", "b", "c1"]"#),
        &hosts("t", r#"["a", "c2"]"#),
    );
    assert!(moves.contains(&"s[0]>t[0]".to_owned()), "{moves:?}");
}

#[test]
fn a_name_that_an_untouched_block_has_too_pairs_nothing() {
    let admin = |database| {
        block(
            database,
            &format!("input = {{ name = \"admin\", database = \"{database}\" }}"),
        )
    };
    assert_eq!(
        verdicts(
            &(admin("users") + &admin("orders")),
            &(admin("users") + &admin("billing"))
        ),
        ["needs-decision"]
    );
}

#[test]
fn a_block_that_deployments_take_to_different_blocks_is_not_moved() {
    let variable = "variable \"large\" {}\n";
    let split = block("small", "count = var.large ? 0 : 1; input = 1")
        + &block("big", "count = var.large ? 1 : 0; input = 2");
    let moves = verdicts_in(
        &[
            ("main.tf", &(block("db", "count = 1; input = 1") + variable)),
            ("dev.tfvars", "large = false"),
            ("prod.tfvars", "large = true"),
        ],
        &[("main.tf", &(split + variable))],
    );
    assert!(
        !moves.is_empty() && moves.iter().all(|verdict| !verdict.contains('>')),
        "{moves:?}"
    );
}

#[test]
fn a_pair_with_a_rival_is_left_to_the_author() {
    let disk = |label, size| block(label, &format!("input = {{ size = {size} }}"));
    let user = |label, name, database| {
        block(
            label,
            &format!("input = {{ name = \"{name}\", database = \"{database}\" }}"),
        )
    };
    let changes = [
        (disk("a", 10), disk("b", 20) + &disk("aa", 10)),
        (disk("a", 10) + &disk("b", 20), disk("c", 20)),
        (
            user("a", "app", "orders"),
            user("b", "reader", "orders") + &user("c", "app", "billing"),
        ),
    ];
    for (base, change) in changes {
        assert_no_move(&base, &change);
        assert!(!verdicts(&base, &change).is_empty(), "{change}");
    }
}

#[test]
fn a_name_or_an_owner_rules_a_rival_out() {
    let named = |label, name| block(label, &format!("input = {{ name = \"{name}\" }}"));
    assert_eq!(
        verdicts(&named("a", "x"), &(named("b", "x") + &named("c", "y"))),
        ["a>b"]
    );

    let owners = named("x", "x") + &named("y", "y");
    let part = |label, owner| block(label, &format!("input = terraform_data.{owner}.id"));
    let change = owners.clone() + &part("b", "x") + &part("c", "y");
    assert_eq!(verdicts(&(owners + &part("a", "x")), &change), ["a>b"]);
}

#[test]
fn an_object_without_a_name_is_known_by_its_neighbours() {
    let disk = |label| block(label, "input = { size = 10 }");
    let host = |name: &str, disk: &str| {
        block(
            name,
            &format!("input = {{ name = \"{name}\", disk = {disk} }}"),
        )
    };
    let grants = |label, region| {
        let parents = block("eu", &keyed("a = 1")) + &block("us", &keyed("a = 2"));
        parents
            + &block(
                label,
                &format!("for_each = terraform_data.{region}; input = each.value.id"),
            )
    };
    let sized = |label, size| {
        block(
            label,
            &format!("input = {{ size = {size}, net = terraform_data.net.id }}"),
        )
    };
    let net = block("net", "");
    let changes = [
        (
            disk("a") + &host("orders", "terraform_data.a.id") + &host("ci", "null"),
            disk("b") + &host("ci", "terraform_data.b.id"),
        ),
        (
            disk("a") + "locals { id = terraform_data.a.id }\n" + &host("orders", "local.id"),
            disk("b") + &host("orders", "null") + &host("ci", "terraform_data.b.id"),
        ),
        (grants("a", "eu"), grants("b", "us")),
        (
            net.clone() + &sized("web", 1) + &sized("batch", 2),
            net + &sized("server", 2),
        ),
        (
            block("vm", &keyed("web = 1, batch = 2")),
            block("server", &keyed("web = 2")),
        ),
    ];
    for (base, change) in changes {
        assert_no_move(&base, &change);
    }
}

#[test]
fn a_name_under_another_key_and_parent_is_another_object() {
    let users = |database| {
        block(
            "user",
            &keyed(&format!(
                "{database}_bob = {{ name = \"bob\", database = \"{database}\" }}"
            )),
        )
    };
    assert_no_move(&users("orders"), &users("billing"));
}

#[test]
fn an_instance_or_a_part_of_a_variable_tells_whose_an_object_is() {
    let host = |disk| {
        block(
            "db",
            &format!("input = {{ name = \"db\", disk = terraform_data.{disk}.id }}"),
        )
    };
    let admin = |label, database| {
        block("db", &keyed("orders = 1, billing = 2"))
            + &block(
                label,
                &format!(
                    "input = {{ name = \"admin\", of = terraform_data.db[\"{database}\"].id }}"
                ),
            )
    };
    let grant = |label| {
        "variable \"team\" {}\n".to_owned()
            + &block(
                label,
                &format!("for_each = var.team.{label}; input = each.key"),
            )
    };
    assert_no_move(
        &(block("disk", "input = 10") + &host("disk")),
        &(block("disk", &keyed("data = 20, logs = 10")) + &host("disk[\"data\"]")),
    );
    assert_no_move(&admin("a", "orders"), &admin("b", "billing"));
    assert_no_move(&grant("readers"), &grant("auditors"));
}

#[test]
fn a_caller_or_another_root_may_have_the_successor() {
    let (cache, logs) = (block("cache", "input = 10"), block("logs", "input = 10"));
    let caller = call("app", "./m", "");
    let hoisted = verdicts_in(
        &[("main.tf", &caller), ("m/main.tf", &cache)],
        &[
            ("main.tf", &(caller.clone() + &cache)),
            ("m/main.tf", &logs),
        ],
    );
    let taken = verdicts_in(
        &[("a/main.tf", &cache), ("b/main.tf", &block("other", ""))],
        &[
            ("a/main.tf", &logs),
            ("b/main.tf", &(block("other", "") + &cache)),
        ],
    );
    for found in [hoisted, taken] {
        assert!(
            !found.is_empty() && !found.contains(&"cache>logs".to_owned()),
            "{found:?}"
        );
    }
}

#[test]
fn a_protected_object_is_moved_though_it_is_edited() {
    let database = |label, size| {
        block(
            label,
            &format!(
                "input = {{ name = \"db\", size = {size} }}; lifecycle {{ prevent_destroy = true }}"
            ),
        )
    };
    assert_eq!(verdicts(&database("a", 1), &database("b", 2)), ["a>b"]);
}

#[test]
fn no_move_turns_an_import_off() {
    let import = "import {\nto = terraform_data.b[\"y\"]\nid = \"other\"\n}\n";
    let rows = keyed("x = 1, y = 2");
    assert_no_move(&block("a", &rows), &(block("b", &rows) + import));
}

#[test]
fn a_counted_element_goes_only_to_its_own_key() {
    let counted = |list: &str| {
        format!("locals {{ all = {list} }}\n")
            + &block(
                "a",
                "count = length(local.all); input = local.all[count.index].size",
            )
    };
    let cases = [
        (
            r#"[{ host = "web", size = 1 }, { host = "api", size = 2 }]"#,
            "web = 2, api = 1",
        ),
        (r#"[{ host = "web", zone = "eu", size = 1 }]"#, "eu-db = 1"),
        ("[{ tenant = 1001, size = 5 }]", "2002 = 5"),
    ];
    for (list, rows) in cases {
        assert_no_move(&counted(list), &block("a", &keyed(rows)));
    }
    assert_eq!(
        verdicts(
            &counted(r#"[{ host = "web", size = 1 }]"#),
            &block("a", &keyed("web = 1"))
        ),
        ["a[0]>a[web]"]
    );
}

#[test]
fn a_list_that_is_unknown_and_edited_keeps_no_position() {
    let users = |label, list| {
        format!("variable \"users\" {{}}\nlocals {{ all = {list} }}\n")
            + &block(
                label,
                "count = length(local.all); input = local.all[count.index]",
            )
    };
    assert_no_move(
        &users("a", "var.users"),
        &users("b", "concat([\"root\"], var.users)"),
    );
}

#[test]
fn a_prefix_or_a_name_under_another_parent_is_no_name() {
    let admin = |label, key| {
        block("db", &keyed("orders = 1, billing = 2"))
            + &block(
                label,
                &format!("input = {{ name = \"admin\", of = terraform_data.db[\"{key}\"].input }}"),
            )
    };
    assert_no_move(&admin("a", "orders"), &admin("b", "billing"));
    let login = |user| {
        call(
            user,
            "example/login/aws",
            &format!("name_prefix = \"acme\"\nuser = \"{user}\""),
        )
    };
    assert_no_move(&login("alice"), &login("bob"));
}

#[test]
fn what_only_looks_alike_is_not_paired_however_it_is_spelled() {
    let variables = "variable \"user\" {}\nvariable \"zones\" {}\nvariable \"nets\" {}\n";
    let user = |database: &str| {
        block(
            database,
            &format!("input = {{ name = var.user, database = \"{database}\" }}"),
        )
    };
    let record = |zone: &str| {
        block(
            zone,
            &format!("input = {{ name = \"www\", zone = var.zones.{zone} }}"),
        )
    };
    let filters = "locals {\npublic = { for k, v in var.nets : k => v if v.public }\nprivate = { for k, v in var.nets : k => v if !v.public }\n}\n";
    let token = |label: &str| {
        filters.to_owned()
            + &block(
                label,
                &format!("for_each = local.{label}; input = each.key"),
            )
    };
    let disk = |label: &str, first: &str, second: &str| {
        block(label, "input = 10")
            + &format!("output \"a\" {{ value = {first} }}\noutput \"b\" {{ value = {second} }}\n")
    };
    let queue = |label, provider| {
        format!(
            "provider \"aws\" {{ region = var.user }}\nprovider \"aws\" {{\nalias = \"far\"\nregion = var.zones\n}}\nresource \"aws_sqs_queue\" \"{label}\" {{\nprovider = {provider}\nname = \"jobs\"\n}}\n"
        )
    };
    let changes = [
        (
            user("orders") + &user("users"),
            user("billing") + &user("users"),
        ),
        (record("public"), record("private")),
        (token("public"), token("private")),
        (
            disk("x", "terraform_data.x.id", "1"),
            disk("y", "1", "terraform_data.y.id"),
        ),
        (queue("a", "aws"), queue("b", "aws.far")),
    ];
    for (base, change) in changes {
        assert_no_move(&(base + variables), &(change + variables));
    }
}

#[test]
fn the_key_of_a_call_tells_whose_its_objects_are() {
    let home = |key| call("home", "./m", &format!("for_each = toset([\"{key}\"])"));
    let module = block("this", "input = 10");
    let found = verdicts_in(
        &[("m/main.tf", &module), ("main.tf", &home("alice"))],
        &[("main.tf", &home("bob"))],
    );
    assert_eq!(found, ["needs-decision"]);
}

#[test]
fn a_call_that_gains_count_keeps_its_first_instance_whatever_is_edited() {
    let named = |more: &str| call("app", "./m", more);
    let module =
        "variable \"name\" {}\n".to_owned() + &block("this", "input = { name = var.name }");
    // Of an unknown number of instances that differ, any may be the old one.
    for (code, verdict) in [
        (
            "count = 1\nname = \"b-${count.index}\"",
            "module.app>module.app[0]",
        ),
        (
            "count = length(timestamp())\nname = \"b\"",
            "module.app>module.app[0]",
        ),
        (
            "count = length(timestamp())\nname = \"b-${count.index}\"",
            "needs-decision",
        ),
    ] {
        let found = verdicts_in(
            &[("m/main.tf", &module), ("main.tf", &named("name = \"a\""))],
            &[("main.tf", &named(code))],
        );
        assert_eq!(found, [verdict], "{code}");
    }
    for twin in [
        call("primary", "./m", "name = \"a\""),
        block("primary", "input = { name = \"a\" }"),
    ] {
        let change = named("count = 1\nname = \"replica\"") + &twin;
        let found = verdicts_in(
            &[("m/main.tf", &module), ("main.tf", &named("name = \"a\""))],
            &[("main.tf", &change)],
        );
        assert!(!found.concat().contains("module.app[0]"), "{found:?}");
    }
}

#[test]
fn a_call_that_gains_count_does_not_take_the_first_instance_over_a_closer_one() {
    let module = "variable \"env\" {}\n".to_owned() + &block("this", "input = var.env");
    let change = call(
        "app",
        "./m",
        "count = 2\nenv = [\"dev\", \"prod\"][count.index]",
    );
    let base = [
        ("m/main.tf", module.as_str()),
        ("main.tf", &call("app", "./m", "env = \"prod\"")),
    ];
    let found = verdicts_in(&base, &[("main.tf", &change)]);
    assert!(
        found.iter().all(|verdict| !verdict.contains("[0]")),
        "{found:?}"
    );
}

#[test]
fn any_part_of_a_reference_may_name_the_parent() {
    let shared = "variable \"all\" {}\ndata \"terraform_remote_state\" \"db\" {}\nlocals {\norders = data.terraform_remote_state.db.outputs.orders\nbilling = data.terraform_remote_state.db.outputs.billing\n}\n";
    for parent in [
        "var.all.dbs.NAME",
        "lookup(var.all, \"NAME\", null)",
        "data.terraform_remote_state.db.outputs.NAME",
        "local.NAME",
    ] {
        let admin = |name| {
            shared.to_owned()
                + &block(
                    "NAME",
                    &format!("input = {{ name = \"admin\", of = {parent} }}"),
                )
                .replace("NAME", name)
        };
        assert_no_move(&admin("orders"), &admin("billing"));
    }
}

#[test]
fn a_move_into_a_block_spells_out_the_implied_one_of_its_sibling() {
    let base = block("web", "input = 1") + &block("other", "input = { name = \"b\" }");
    let change = block(
        "web",
        "count = 2; input = [2, { name = \"b\" }][count.index]",
    );
    let moves = verdicts(&base, &change).join(" ");
    assert!(
        moves.contains("other>web[1]") && moves.contains("web>web[0]"),
        "{moves}"
    );
}

#[test]
fn a_parent_may_be_new_or_show_only_in_a_local_or_a_trigger() {
    let admin = |label, parent| {
        block(
            label,
            &format!("input = {{ name = \"admin\", of = {parent} }}"),
        )
    };
    let seed = |name| {
        block(
            &format!("seed_{name}"),
            &format!("lifecycle {{ replace_triggered_by = [terraform_data.{name}] }}"),
        )
    };
    let shared = block("orders", "input = 1") + "locals { dbs = { orders = 1, billing = 2 } }\n";
    let billing = block("billing", "input = 2");
    let changes = [
        (
            admin("a", "terraform_data.orders.id"),
            admin("b", "terraform_data.billing.id") + &billing,
        ),
        (
            admin("a", "local.dbs.orders"),
            admin("b", "local.dbs.billing"),
        ),
        (seed("orders") + &billing, seed("billing") + &billing),
    ];
    for (base, change) in changes {
        assert_no_move(&(base + &shared), &(change + &shared));
    }
}

#[test]
fn a_deployment_in_which_a_whole_move_takes_another_object_stops_it() {
    let passwords = |label| {
        format!(
            "variable \"users\" {{}}\nresource \"random_password\" \"{label}\" {{\ncount = length(var.users)\nlength = 8\n}}\n"
        )
    };
    let shifted = verdicts_in(
        &[
            ("main.tf", &passwords("a")),
            ("terraform.tfvars", "users = [\"al\", \"bo\", \"cy\"]"),
        ],
        &[
            ("main.tf", &passwords("b")),
            ("terraform.tfvars", "users = [\"al\", \"cy\"]"),
        ],
    );
    assert!(
        shifted
            .iter()
            .all(|verdict| !verdict.contains("a>") && !verdict.contains("[1]>")),
        "{shifted:?}"
    );

    let root = |label, variable| {
        "variable \"a\" {}\nvariable \"b\" {}\n".to_owned()
            + &call(label, "./m", &format!("name = var.{variable}"))
    };
    let module =
        "variable \"name\" {}\n".to_owned() + &block("this", "input = { name = var.name }");
    let base = [
        ("m/main.tf", module.as_str()),
        ("main.tf", &root("orders", "a")),
        ("dev.tfvars", "a = \"x\"\nb = \"x\""),
        ("prod.tfvars", "a = \"orders\"\nb = \"reports\""),
    ];
    let found = verdicts_in(&base, &[("main.tf", &root("reports", "b"))]);
    assert!(
        !found.is_empty() && found.iter().all(|verdict| !verdict.contains('>')),
        "{found:?}"
    );
}

/// `db` and `db_protected`, of which a flag picks one.
fn variants() -> String {
    "variable \"protected\" {}\n".to_owned()
        + &block(
            "db",
            "count = var.protected ? 0 : 1; input = { name = \"orders\" }",
        )
        + &block(
            "db_protected",
            "count = var.protected ? 1 : 0; input = { name = \"orders\" }",
        )
}

#[test]
fn no_move_turns_off_the_implied_one_of_another_deployment() {
    let merged =
        "variable \"protected\" {}\n".to_owned() + &block("db", "input = { name = \"orders\" }");
    let base = [
        ("main.tf", &*variants()),
        ("dev.tfvars", "protected = false"),
        ("prod.tfvars", "protected = true"),
    ];
    assert_eq!(
        verdicts_in(&base, &[("main.tf", &merged)]),
        ["needs-decision"]
    );
}

#[test]
fn a_module_gets_no_move_from_what_a_new_caller_or_a_test_declares() {
    let module = "variable \"protected\" {}\n".to_owned()
        + &block("db", "count = 1; input = { name = \"orders\" }");
    let protected = call("a", "./m", "protected = true");
    let second = protected.clone() + &call("b", "./m", "protected = false");
    let test = "run \"plain\" {\nvariables { protected = false }\n}\n";
    let base = [("m/main.tf", &*module), ("main.tf", &protected)];
    for other in [("main.tf", &*second), ("m/tests/a.tftest.hcl", test)] {
        assert_eq!(
            verdicts_in(&base, &[("m/main.tf", &variants()), other]),
            ["module.a.db[0]>module.a.db_protected[0]"]
        );
    }
}

#[test]
fn a_default_that_hides_a_rival_is_no_evidence() {
    let flag = "variable \"on\" { default = false }\n";
    let optional = |name| flag.to_owned() + &block(name, "count = var.on ? 1 : 0; input = 1");
    assert_no_move(
        &block("old", "input = 1"),
        &(optional("old") + &block("new", "input = 1")),
    );
    assert_no_move(
        &(optional("cache") + &block("tmp", "input = 1")),
        &(flag.to_owned() + &block("main", "input = 1")),
    );
}

#[test]
fn calls_that_only_a_description_tells_apart_are_not_paired() {
    let root = |name| {
        call(name, "./m", &format!("description = \"{name}\""))
            + &format!("output \"o\" {{ value = module.{name} }}\n")
    };
    let module =
        "variable \"description\" {}\n".to_owned() + &block("rule", "input = var.description");
    let base = [("m/main.tf", &*module), ("main.tf", &root("ssh"))];
    assert_eq!(
        verdicts_in(&base, &[("main.tf", &root("web"))]),
        ["needs-decision"]
    );
}

#[test]
fn an_implied_move_is_one_finding_with_the_move_that_turns_it_off() {
    let root = call("m", "./m", "");
    let base = [
        ("m/main.tf", &*block("db", "input = { name = 1 }")),
        (
            "main.tf",
            &(root.clone() + &block("standby", "input = { name = 2 }")),
        ),
    ];
    let change = [
        (
            "m/main.tf",
            &*block("db", "count = 2; input = { name = count.index + 1 }"),
        ),
        ("main.tf", &root),
    ];
    assert_eq!(
        verdicts_in(&base, &change),
        ["module.m.db>module.m.db[0] standby>module.m.db[1]"]
    );
}

#[test]
fn no_move_is_written_from_what_a_unit_names_in_its_own_code() {
    let unit = ("live/terragrunt.hcl", "terraform { source = \"../m\" }\n");
    for code in [
        moved("old", "own") + &block("own", "input = 2"),
        block("old", "input = 1"),
    ] {
        let base = [unit, ("m/main.tf", &block("old", "input = 1"))];
        let found = verdicts_in(
            &base,
            &[
                ("m/main.tf", &block("new", "input = 1")),
                ("live/own.tf", &code),
            ],
        );
        assert!(
            found.contains(&"needs-decision".to_owned()) && !found.contains(&"old>new".to_owned()),
            "{found:?}"
        );
    }
}

#[test]
fn a_reader_or_a_name_does_not_outweigh_other_inputs() {
    let inputs = "variable \"a\" {}\nvariable \"b\" {}\n";
    let read = |name, code| {
        format!("{inputs}output \"o\" {{ value = terraform_data.{name}.id }}\n")
            + &block(name, code)
    };
    assert_no_move(
        &read("blue", "input = lower(var.a)"),
        &read("green", "input = upper(var.a)"),
    );
    let record = |key| {
        inputs.to_owned()
            + &block(
                "record",
                &format!(
                    "for_each = {{ {key} = var.{key} }}; input = {{ name = \"www\", zone = each.value }}"
                ),
            )
    };
    assert_no_move(&record("a"), &record("b"));
}

#[test]
fn a_newcomer_with_the_old_values_is_not_taken_over_an_edited_successor() {
    let table = |name, rows| {
        block(
            name,
            &format!("for_each = {{ {rows} }}; input = each.value"),
        )
    };
    let users = |keys| {
        "variable \"users\" {}\n".to_owned()
            + &block("user", &format!("for_each = {keys}; input = 1"))
    };
    let remote = call("db_v2", "example/db/null", "");
    let changes = [
        (
            table("service_instance", "api = 1"),
            table("service_instance", "web = 1") + &block("api", "input = 2"),
        ),
        (
            block("primary", "input = 1"),
            table("node", "live = 2, test = 1"),
        ),
        (
            block("blue", "input = 1") + &block("green", "input = 0"),
            table("slot", "blue = 0, green = 1"),
        ),
        (
            users("var.users") + &block("alice", "input = 1"),
            users("setunion(var.users, [\"alice\"])") + &block("ci", "input = 1"),
        ),
        (
            block("db", "input = 1"),
            remote + &block("cache", "input = 1"),
        ),
    ];
    for (base, change) in changes {
        assert_no_move(&base, &change);
    }
}

#[test]
fn a_renamed_call_is_held_to_the_removals_and_imports_in_it() {
    let kept = block("a", "input = 1");
    let base = [
        ("m/main.tf", &*(kept.clone() + &block("b", "input = 2"))),
        ("main.tf", &call("old", "./m", "")),
    ];
    let root = call("new", "./m", "") + "removed { from = module.old.terraform_data.b }\n";
    assert_eq!(
        verdicts_in(&base, &[("m/main.tf", &kept), ("main.tf", &root)]),
        ["needs-decision"]
    );

    let keyed = |name| {
        "variable \"keys\" {}\n".to_owned() + &block(name, "for_each = var.keys; input = each.key")
    };
    assert_no_move(
        &keyed("old"),
        &(keyed("new") + "import {\nto = terraform_data.new[\"a\"]\nid = \"a\"\n}\n"),
    );
}

#[test]
fn a_reader_or_a_parent_of_any_kind_may_tell_objects_apart() {
    let shared = "variable \"vpc\" {}\n".to_owned() + &block("shared", "input = var.vpc");
    let output = |name| format!("{shared}output \"disk\" {{ value = terraform_data.{name}.id }}\n");
    assert_no_move(
        &(output("logs") + &block("logs", "input = 1")),
        &(output("shared") + &block("scratch", "input = 1")),
    );
    let group = |name, parent| {
        shared.clone()
            + &block(
                name,
                &format!("input = {{ name = \"web\", vpc = {parent} }}"),
            )
    };
    assert_no_move(
        &group("legacy", "var.vpc"),
        &group("new", "terraform_data.shared.id"),
    );
}

#[test]
fn a_removed_block_holds_whichever_module_renames_the_call() {
    let db = block("main", "input = 1");
    let removed =
        |from| format!("removed {{\nfrom = {from}\nlifecycle {{ destroy = false }}\n}}\n");
    let (root, app) = (call("app", "./app", ""), call("db", "../db", ""));
    let base = [
        ("main.tf", &*root),
        ("app/main.tf", &app),
        ("db/main.tf", &(db.clone() + &block("archive", "input = 2"))),
    ];
    let by_caller = [
        (
            "main.tf",
            &*(root.clone() + &removed("module.app.module.db.terraform_data.archive")),
        ),
        ("app/main.tf", &call("database", "../db", "")),
        ("db/main.tf", &db),
    ];
    assert!(!verdicts_in(&base, &by_caller).contains(&"module.db>module.database".to_owned()));
    let by_module = [
        ("app/main.tf", &*call("database", "../db", "")),
        (
            "db/main.tf",
            &(db.clone() + &block("fresh", "input = 2") + &removed("terraform_data.archive")),
        ),
    ];
    let found = verdicts_in(&base, &by_module);
    assert!(
        found.iter().all(|verdict| !verdict.contains("archive>")),
        "{found:?}"
    );
}

#[test]
fn a_shared_parent_or_part_of_a_word_rules_no_rival_out() {
    let host = block("host", "count = 1");
    let probe = |name, code| block(name, &format!("input = {code}"));
    let (id, url) = (
        "terraform_data.host[0].id",
        "\"${terraform_data.host[0].id}:443\"",
    );
    assert_no_move(
        &(host.clone() + &probe("probe", id)),
        &(host + &probe("health", url) + &probe("backup", id)),
    );
    assert_no_move(
        &block("prod", "input = 1"),
        &block(
            "env",
            "for_each = { preprod = 1, live = 2 }; input = each.value",
        ),
    );
}

#[test]
fn a_child_does_not_pass_to_a_parent_with_another_name() {
    let service = |label: &str, name: &str| {
        block(label, &format!("input = {{ name = \"{name}\" }}"))
            + &block(
                &format!("{label}_user"),
                &format!("input = {{ name = \"admin\", db = terraform_data.{label}.id }}"),
            )
    };
    assert_no_move(&service("a", "billing"), &service("b", "search"));
}

#[test]
fn a_label_that_changes_with_a_value_names_another_object() {
    let user = |stage| {
        block(
            &format!("{stage}_admin"),
            &format!("input = {{ name = \"admin\", db = \"{stage}\" }}"),
        )
    };
    assert_no_move(&user("staging"), &user("prod"));
}

#[test]
fn a_reader_that_gets_another_user_does_not_keep_the_password() {
    let login = |label, user| {
        format!("resource \"random_password\" \"{label}\" {{ length = 16 }}\n")
            + &block(
                "login",
                &format!("input = {{ user = \"{user}\", key = random_password.{label}.result }}"),
            )
    };
    assert_no_move(&login("a", "alice"), &login("b", "bob"));
}

#[test]
fn a_move_that_is_written_is_not_written_again() {
    let change = block("a", "input = 1") + &moved("a", "a[0]") + &moved("a[0]", "a");
    assert_no_move(&block("a", "count = 1; input = 1"), &change);
}

#[test]
fn an_import_that_follows_a_rename_is_no_obstacle() {
    let code = |name: &str, id: &str| {
        format!("import {{\nto = terraform_data.{name}\nid = \"{id}\"\n}}\n")
            + &block(name, "input = 1")
    };
    assert_eq!(verdicts(&code("a", "one"), &code("b", "one")), ["a>b"]);
    assert_no_move(&code("a", "one"), &code("b", "two"));
}

#[test]
fn an_instance_whose_name_becomes_its_key_moves_though_what_it_reads_does_not() {
    let old = block("disk", "count = 2")
        + &block(
            "u",
            r#"count = 2; input = { name = ["amy", "zed"][count.index], disk = terraform_data.disk[count.index].id }"#,
        );
    let keys = r#"for_each = toset(["amy", "zed"])"#;
    let new = block("disk", keys)
        + &block(
            "u",
            &format!(
                "{keys}; input = {{ name = each.key, disk = terraform_data.disk[each.key].id }}"
            ),
        );
    assert_eq!(
        verdicts(&old, &new),
        ["needs-decision", "u[0]>u[amy] u[1]>u[zed]"]
    );
}

#[test]
fn objects_follow_a_call_that_gains_or_loses_a_wrapper() {
    let (core, wrapper) = (
        block("a", r#"input = { name = "a" }"#) + &block("b", "input = 2"),
        call("core", "../core", ""),
    );
    let (plain, wrapped) = (call("app", "./core", ""), call("app", "./wrap", ""));
    for (before, after, expected) in [
        (&plain, &wrapped, "module.app.a>module.app.module.core.a"),
        (&wrapped, &plain, "module.app.module.core.a>module.app.a"),
    ] {
        let base = [
            ("main.tf", &**before),
            ("core/main.tf", &*core),
            ("wrap/main.tf", &*wrapper),
        ];
        let found = verdicts_in(&base, &[("main.tf", after)]).join(" ");
        assert!(
            found.contains(expected) && found.matches('>').count() == 2,
            "{found}"
        );
    }
}
