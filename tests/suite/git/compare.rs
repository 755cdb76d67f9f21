//! `compare`: its verdicts, and what it says.

use crate::support::Run;
use crate::support::repository::{Files, Repository};

/// Writes `;` as a line break, and `'` as a quote.
fn hcl(text: &str) -> String {
    text.replace("; ", "\n").replace('\'', "\"") + "\n"
}

fn repository(base: Files<'_>, change: Files<'_>) -> Repository {
    let written = |files: Files<'_>| {
        Vec::from_iter(
            files
                .iter()
                .map(|(path, text)| ((*path).to_owned(), hcl(text))),
        )
    };
    let (base, change) = (written(base), written(change));
    let borrowed = |files| {
        Vec::from_iter(
            <[(String, String)]>::iter(files).map(|(path, text)| (path.as_str(), text.as_str())),
        )
    };
    Repository::with_change(&borrowed(&base), &borrowed(&change))
}

fn compare(base: Files<'_>, change: Files<'_>, flags: &str) -> Run {
    repository(base, change).run(&format!("compare --base main {flags}"))
}

const SAME: i32 = 0;
const DIFFERS: i32 = 2;
const UNDECIDED: i32 = 3;

/// What most cases can use.
const SHARED: &str = "variable 'env' { type = string }; variable 'on' { type = bool }; variable 'names' { type = list(string) }; \
    variable 'any' {}; resource 'aws_vpc' 'a' {}; resource 'aws_vpc' 'b' {}; \
    data 'aws_ami' 'a' { name = 'x' }; data 'aws_ami' 'twin' { name = 'x' }; data 'aws_ami' 'other' { name = 'y' }; \
    locals {; prefix = '${var.env}-app'; deep = var.any.x; }";

/// Each case is an old and a new value for one argument of a resource of some type.
fn expect_values(verdict: i32, ty: &str, cases: &[(&str, &str)]) {
    for (old, new) in cases {
        let block = |value| format!("resource '{ty}' 'r' {{; input = {value}; }}");
        let run = compare(
            &[("shared.tf", SHARED), ("main.tf", &block(old))],
            &[("main.tf", &block(new))],
            "",
        );
        assert_eq!(run.code, Some(verdict), "{old} -> {new}\n{}", run.all());
    }
}

/// Each case is the old and the new `main.tf`, with something that the report says.
fn expect_blocks(verdict: i32, cases: &[(&str, &str, &str)]) {
    for (old, new, words) in cases {
        let run = compare(
            &[("shared.tf", SHARED), ("main.tf", old)],
            &[("main.tf", new)],
            "",
        );
        assert!(
            run.code == Some(verdict) && run.all().contains(words),
            "{old}\n->\n{new}\n{}",
            run.all()
        );
    }
}

#[test]
fn a_literal_key_waits_for_one_instance() {
    let reading = |code: &str| {
        format!(
            "resource \"terraform_data\" \"all\" {{ count = 2 }}\nresource \"terraform_data\" \"one\" {{ input = {code} }}\n"
        )
    };
    let old = reading("element(terraform_data.all[*].id, 0)");
    for (code, is_lost) in [
        ("terraform_data.all[0].id", true),
        ("terraform_data.all.0.id", true),
        ("terraform_data.all[(0)].id", false),
        ("(terraform_data.all[*].id)[0]", false),
    ] {
        let report = compare(&[("main.tf", &old)], &[("main.tf", &reading(code))], "").all();
        assert_eq!(
            report.contains("no longer waits for all instances of terraform_data.all"),
            is_lost,
            "{code}\n{report}"
        );
    }
}

#[test]
fn equal_terms_are_the_same_whatever_the_unknowns_are() {
    expect_values(
        SAME,
        "terraform_data",
        &[
            ("'${var.env}-app-db'", "'${local.prefix}-db'"),
            ("var.any.x", "lookup(var.any, 'x')"),
            ("var.any['x']", "local.deep"),
            ("data.aws_ami.a.id", "data.aws_ami.twin.id"),
            (
                "[for a in var.names : upper(a)]",
                "[for b in var.names : upper(b)]",
            ),
            (
                "[for a in var.names : '${a}${local.prefix}']",
                "[for b in var.names : '${b}${local.prefix}']",
            ),
            ("var.on ? 1 : 2", "!var.on ? 2 : 1"),
            ("var.env == 'a' ? 1 : 2", "'a' != var.env ? 2 : 1"),
            (
                "concat([aws_vpc.a.id], [aws_vpc.b.id])",
                "[aws_vpc.a.id, aws_vpc.b.id]",
            ),
            (
                "{ a = { x = 1, y = 2 } }[var.env].x",
                "{ a = { x = 1, y = 3 } }[var.env].x",
            ),
            ("tostring(aws_vpc.a.id)", "aws_vpc.a.id"),
            ("try(var.any.x, 1)", "try(var.any['x'], 1)"),
        ],
    );
}

#[test]
fn other_terms_are_never_the_same() {
    expect_values(
        UNDECIDED,
        "terraform_data",
        &[
            ("aws_vpc.a.id", "aws_vpc.b.id"),
            ("aws_vpc.a.id", "aws_vpc.a.arn"),
            ("data.aws_ami.a.id", "data.aws_ami.other.id"),
            ("var.on", "!var.on"),
            ("var.any", "-var.any"),
            ("var.any", "tostring(var.any)"),
            ("var.any", "nonsensitive(var.any)"),
            ("var.names", "toset(var.names)"),
            ("var.on ? 1 : 2", "var.on ? 2 : 1"),
            ("try(var.any.x, 1)", "try(local.deep, 1)"),
            ("try([var.any.x, 1][1], 2)", "1"),
            (
                "[for a in var.names : [for b in var.names : a]]",
                "[for a in var.names : [for b in var.names : b]]",
            ),
            ("[for i, a in var.names : a]", "[for i, a in var.names : i]"),
            (
                "[for a in var.names : a]",
                "[for a in var.names : a if a != '']",
            ),
            ("var.any[*].x", "var.any[*].y"),
            (
                "'%{for a in var.names}${a},%{endfor}'",
                "'%{for a in var.names}${a}:%{endfor}'",
            ),
            (
                "{ a = { x = 1 } }[var.env].x",
                "{ a = { x = 2 } }[var.env].x",
            ),
            ("'${var.env}${var.any}'", "'${var.any}${var.env}'"),
            ("1", "nosuch.thing.id"),
        ],
    );
}

#[test]
fn known_values_types_and_marks_differ_for_certain() {
    expect_values(
        DIFFERS,
        "terraform_data",
        &[
            ("1", "2"),
            ("80", "'80'"),
            ("['a']", "tolist(['a'])"),
            ("['a', 'b']", "['b', 'a']"),
            ("'a'", "sensitive('a')"),
            ("{ a = aws_vpc.a.id, b = 1 }", "{ a = aws_vpc.a.id, b = 2 }"),
            ("'${var.env}-db'", "'${var.env}-cache'"),
            ("var.env", "'${var.env}-db'"),
        ],
    );
}

#[test]
fn what_only_a_schema_could_tell_is_undecided() {
    expect_values(
        SAME,
        "aws_instance",
        &[
            ("80", "'80'"),
            ("['a']", "tolist(['a'])"),
            ("var.any", "tostring(var.any)"),
        ],
    );
    expect_values(UNDECIDED, "other_thing", &[("80", "'80'")]);
    expect_values(
        UNDECIDED,
        "aws_instance",
        &[
            ("['a', 'b']", "['b', 'a']"),
            ("null", "false"),
            ("jsonencode({ a = 1 })", r"'{ \'a\': 1 }'"),
        ],
    );
}

const A: &str = "resource 'aws_eip' 'a' {}";

#[test]
fn moves_are_replayed_as_the_engine_does() {
    let toggled = |name| {
        format!(
            "resource 'aws_eip' '{name}' {{; count = var.on ? 1 : 0; }}; output 'o' {{ value = try(aws_eip.{name}[0].id, null) }}"
        )
    };
    let listed = |name| {
        format!(
            "resource 'aws_eip' '{name}' {{; for_each = toset(var.names); tags = {{ n = each.key }}; }}; output 'o' {{ value = values(aws_eip.{name})[*].id }}"
        )
    };
    let moved = |from, to| format!("; moved {{; from = aws_eip.{from}; to = aws_eip.{to}; }}");
    let keyed = "resource 'aws_eip' 'a' {; for_each = var.on ? toset(['k']) : toset([]); }; output 'o' { value = try(aws_eip.a['k'].id, null) }";
    expect_blocks(
        SAME,
        &[
            (
                A,
                "resource 'aws_eip' 'a' { count = 1 }",
                "aws_eip.a to aws_eip.a[0]",
            ),
            (
                A,
                &("resource 'aws_eip' 'c' {}".to_owned() + &moved("b", "c") + &moved("a", "b")),
                "aws_eip.a to aws_eip.c",
            ),
            (
                &toggled("a"),
                &(toggled("b") + &moved("a", "b")),
                "1 move, and nothing else",
            ),
            (
                &toggled("a"),
                &(keyed.to_owned() + &moved("a[0]", "a['k']")),
                "aws_eip.a[0] to aws_eip.a[\"k\"]",
            ),
            (
                &listed("a"),
                &(listed("b") + &moved("a", "b")),
                "aws_eip.a[*] to aws_eip.b[*]",
            ),
        ],
    );
    expect_blocks(
        DIFFERS,
        &[
            (A, "", "1 to destroy"),
            (
                &(A.to_owned() + &moved("old", "a")),
                &("resource 'aws_eip' 'a' { count = 1 }".to_owned() + &moved("old", "a")),
                "1 to destroy, 1 to create",
            ),
            (
                A,
                "removed {; from = aws_eip.a; lifecycle { destroy = false }; }",
                "1 to forget",
            ),
            (
                "",
                "resource 'aws_eip' 'a' {}; import {; to = aws_eip.a; id = 'x'; }",
                "1 to import",
            ),
            (
                &format!("{A}; resource 'aws_eip' 'b' {{}}"),
                &("resource 'aws_eip' 'b' {}".to_owned() + &moved("a", "b")),
                "is taken",
            ),
        ],
    );
    expect_blocks(
        UNDECIDED,
        &[
            (
                &toggled("a"),
                "output 'o' { value = var.any }",
                "may destroy",
            ),
            (
                A,
                "resource 'aws_eip' 'a' { count = var.on ? 1 : 0 }",
                "it may be destroyed",
            ),
            (
                &listed("a"),
                &(listed("a") + &moved("a['x']", "a['y']")),
                "moves name some of its keys",
            ),
            (
                A,
                &(A.to_owned() + &moved("a", "b") + "; resource 'aws_eip' 'b' { count = 0 }")
                    .replace("count = 0", "count = var.any"),
                "still declared",
            ),
        ],
    );
}

#[test]
fn blocks_provisioners_and_lifecycle_count() {
    let resource = |body: &str| format!("resource 'aws_instance' 'r' {{; {body}; }}");
    let dynamic = |list| {
        resource(&format!(
            "dynamic 'disk' {{; for_each = {list}; content {{ size = disk.value }}; }}"
        ))
    };
    let command = |text| resource(&format!("provisioner 'local-exec' {{ command = {text} }}"));
    expect_blocks(
        SAME,
        &[
            (
                &resource("disk { size = 1 }; disk { size = 2 }"),
                &dynamic("[1, 2]"),
                "nothing changes",
            ),
            (
                &command("aws_instance.r.id"),
                &command("self.id"),
                "nothing changes",
            ),
            (
                &resource("depends_on = [aws_vpc.a]"),
                &resource(""),
                "aws_instance.r no longer waits for aws_vpc.a",
            ),
        ],
    );
    expect_blocks(
        DIFFERS,
        &[
            (
                &dynamic("[1, 2]"),
                &dynamic("[1, 3]"),
                "disk[1].size: \"2\" -> \"3\"",
            ),
            (
                &command("'a'"),
                &command("'b'"),
                "which a plan does not show",
            ),
            (
                &resource("lifecycle { prevent_destroy = true }"),
                &resource(""),
                "lifecycle.prevent_destroy",
            ),
        ],
    );
    expect_blocks(
        UNDECIDED,
        &[(&dynamic("var.names"), &dynamic("var.any"), "var.any")],
    );
}

#[test]
fn code_that_may_not_plan_is_never_the_same() {
    expect_blocks(
        UNDECIDED,
        &[
            (
                "",
                "locals { unused = [][0] }",
                "the new code does not plan",
            ),
            (
                "",
                "locals { unused = var.nosuch }",
                "var.nosuch would be used but not declared",
            ),
            ("", "variable 'new' {}", "it needs a value now"),
            (
                A,
                "resource 'aws_eip' 'a' { depends_on = [aws_eip.b] }; resource 'aws_eip' 'b' {; count = 0; depends_on = [aws_eip.a]; }",
                "it has a cycle",
            ),
            (
                A,
                "resource 'aws_eip' 'a' {; lifecycle {; precondition {; condition = var.on; error_message = 'x'; }; }; }",
                "a new condition",
            ),
            (
                "action 'a' 'b' { x = 1 }",
                "action 'a' 'b' { x = 2 }",
                "not modelled",
            ),
        ],
    );
}

#[test]
fn a_default_that_stands_in_for_null_counts() {
    let call = "variable 'x' { type = string }; module 'm' {; source = './m'; v = var.x; o = { size = var.x }; }";
    let module = |plain, optional| {
        format!(
            "variable 'v' {{; default = '{plain}'; nullable = false; }}; \
            variable 'o' {{ type = object({{ size = optional(string, '{optional}') }}) }}; \
            resource 'terraform_data' 'a' {{ input = [var.v, var.o.size] }}"
        )
    };
    for change in [module("b", "a"), module("a", "b")] {
        compare(
            &[("main.tf", call), ("m/main.tf", &module("a", "a"))],
            &[("m/main.tf", &change)],
            "",
        )
        .exits(UNDECIDED);
    }
}

#[test]
fn nested_repetitions_are_not_interchangeable() {
    let root = |outer, inner| {
        format!(
            "variable 'a' {{}}; variable 'b' {{}}; module 'm' {{; source = './m'; for_each = var.{outer}; s = var.{inner}; }}"
        )
    };
    let module = "variable 's' {}; resource 'terraform_data' 'r' { for_each = var.s }";
    compare(
        &[("main.tf", &root("a", "b")), ("m/main.tf", module)],
        &[("main.tf", &root("b", "a"))],
        "",
    )
    .exits(UNDECIDED);
}

#[test]
fn what_a_schema_may_add_or_a_plan_may_reject_is_undecided() {
    let secret = "variable 's' {; type = set(string); sensitive = true; }; ";
    let picked = |first| {
        format!("resource 'terraform_data' 'a' {{ input = {{ a = ['{first}'] }}[var.env]['0'] }}")
    };
    let wrapped = "module 'm' {; source = 'a/b/c'; for_each = { a = 1 }; }";
    expect_blocks(
        UNDECIDED,
        &[
            (
                "resource 'random_string' 'a' {}",
                "resource 'random_string' 'a' { special = true }",
                "may be the default",
            ),
            ("", "output 'o' { value = var.any }", "unless it is null"),
            (&picked("x"), &picked("y"), "may differ"),
            (
                A,
                &format!("{A}; removed {{ from = aws_eip.a }}"),
                "still declared",
            ),
            (
                &format!("{secret}output 'o' {{; value = var.s; sensitive = true; }}"),
                &format!("{secret}output 'o' {{ value = var.s }}"),
                "does not say so",
            ),
            (
                "variable 's' { type = set(string) }; resource 'aws_eip' 'a' { for_each = var.s }",
                &format!("{secret}resource 'aws_eip' 'a' {{ for_each = var.s }}"),
                "is sensitive",
            ),
            (
                wrapped,
                &format!(
                    "{wrapped}; moved {{; from = module.m['a']; to = module.m['a'].module.inner; }}"
                ),
                "undecided",
            ),
        ],
    );
}

#[test]
fn a_file_counts_however_its_path_is_put_together() {
    for code in [
        "resource 'aws_s3_object' 'a' { source = var.f }",
        "resource 'aws_s3_object' 'a' { source = '${var.f}/note.txt' }",
        "locals { up = '..' }; resource 'terraform_data' 'a' { input = file('${local.up}/root/note.txt') }",
        "resource 'terraform_data' 'a' { input = templatefile('${var.f}.tpl', {}) }",
    ] {
        let base = [
            ("root/main.tf", &*format!("variable 'f' {{}}; {code}")),
            ("root/note.txt", "old"),
        ];
        assert_ne!(
            compare(&base, &[("root/note.txt", "new")], "").code,
            Some(SAME),
            "{code}"
        );
    }
    let hashing = "resource 'terraform_data' 'a' { input = filemd5('${path.module}/x.tf') }";
    compare(
        &[("main.tf", hashing), ("x.tf", "# Old.")],
        &[("x.tf", "# New.")],
        "",
    )
    .exits(DIFFERS);
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_to_another_module_is_a_change() {
    let repository = repository(
        &[
            ("live/main.tf", "module 'm' { source = './m' }"),
            ("v1/main.tf", A),
            ("v2/main.tf", ""),
        ],
        &[],
    );
    let link = repository.root.join("live/m");
    std::os::unix::fs::symlink("../v1", &link).unwrap();
    repository.commit(&[]);
    std::fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink("../v2", &link).unwrap();
    repository
        .run("compare --base HEAD")
        .exits(UNDECIDED)
        .says("live/m");
}

#[test]
fn providers_backends_and_remote_modules_are_reported() {
    let call = |version, input| {
        format!(
            "module 'm' {{; source = 'a/b/c'; version = '{version}'; x = {input}; }}; output 'o' {{ value = module.m.id }}"
        )
    };
    let versioned = |version| {
        format!("terraform {{; required_providers {{; aws = {{ version = '{version}' }}; }}; }}")
    };
    let aliased = |alias| {
        format!(
            "provider 'aws' {{; alias = '{alias}'; region = 'b'; }}; resource 'aws_eip' 'a' {{ provider = aws.{alias} }}"
        )
    };
    expect_blocks(
        SAME,
        &[
            (&call(1, "var.any.x"), &call(1, "local.deep"), "same"),
            (&aliased("x"), &aliased("y"), "same"),
        ],
    );
    expect_blocks(
        DIFFERS,
        &[
            (
                "provider 'aws' { region = 'a' }",
                "provider 'aws' { region = 'b' }",
                "provider.aws",
            ),
            (
                &aliased("x"),
                &aliased("x").replace("provider = aws.x", ""),
                "provider: \"provider.aws.x\" -> \"provider.aws\"",
            ),
            (
                "terraform {; backend 's3' { key = 'a' }; }",
                "terraform {; backend 's3' { key = 'b' }; }",
                "the backend changes",
            ),
        ],
    );
    expect_blocks(
        UNDECIDED,
        &[
            (
                &call(1, "1"),
                &call(2, "1"),
                "the module is not in the workspace",
            ),
            (
                &versioned("~> 5.0"),
                &versioned("~> 6.0"),
                "another version of the provider",
            ),
        ],
    );
}

const SIZED: &str =
    "variable 'size' { default = 1 }; resource 'terraform_data' 'a' { input = var.size }";

#[test]
fn a_default_is_no_evidence_and_the_help_settles_it() {
    let repository = repository(
        &[("main.tf", SIZED)],
        &[("main.tf", &SIZED.replace('1', "2"))],
    );
    repository
        .run("compare --base main")
        .exits(UNDECIDED)
        .says("in: var.size")
        .says("--assume defaults");
    repository
        .run("compare --base main --assume defaults")
        .exits(DIFFERS)
        .says("input: 1 -> 2");
    repository
        .run("compare --base main --var size=5")
        .exits(SAME);
}

#[test]
fn a_state_settles_what_a_data_source_gives() {
    let code = |value| {
        format!(
            "data 'aws_region' 'here' {{}}; resource 'terraform_data' 'a' {{ input = {value} }}"
        )
    };
    let repository = repository(
        &[("main.tf", &code("data.aws_region.here.name"))],
        &[("main.tf", &code("'eu-west-1'"))],
    );
    repository
        .run("compare --base main")
        .exits(UNDECIDED)
        .says("--state");
    for (region, verdict) in [("eu-west-1", SAME), ("hidden-1", DIFFERS)] {
        let resource = format!(
            "{{'mode': 'data', 'type': 'aws_region', 'name': 'here', 'instances': [{{'attributes': {{'name': '{region}'}}}}]}}"
        );
        repository.write(
            "../pulled.json",
            &hcl(&format!("{{'version': 4, 'resources': [{resource}]}}")),
        );
        repository
            .run("compare --base main --state ../pulled.json")
            .exits(verdict)
            .never_says("hidden-1");
    }
}

#[test]
fn a_changed_module_reaches_each_deployment_that_calls_it_and_no_other() {
    let call = "variable 'size' {}; module 'm' {; source = '../m'; size = var.size; }";
    let base = [
        ("m/main.tf", SIZED),
        ("a/main.tf", call),
        ("a/small.tfvars", "size = 1"),
        ("a/large.tfvars", "size = 9"),
        ("b/main.tf", call),
        ("unrelated/main.tf", A),
        (
            "live/terragrunt.hcl",
            "terraform { source = '../m' }; inputs = { size = 'x' }",
        ),
    ];
    let change = SIZED.replace("= var.size", "= var.size == 9 ? 8 : var.size");
    let report = compare(&base, &[("m/main.tf", &change)], "--format json")
        .exits(DIFFERS)
        .json();
    let verdicts =
        report["deployments"].as_array().unwrap().iter().map(|own| {
            format!("{} {} {}", own["root"], own["name"], own["verdict"]).replace('"', "")
        });
    assert_eq!(
        Vec::from_iter(verdicts),
        [
            "a large differs",
            "a small same",
            "b default undecided",
            "m default same",
            "m live same"
        ]
    );
    let change = &report["deployments"][0]["changes"][0];
    for (field, value) in [
        ("action", "update"),
        ("address", "module.m.terraform_data.a"),
        ("argument", "input"),
        ("old", "9"),
        ("new", "8"),
        ("path", "m/main.tf"),
    ] {
        assert_eq!(change[field], value, "{change:#}");
    }
    compare(&base, &[("a/small.tfvars", "size = 2")], "")
        .exits(DIFFERS)
        .says("a (small)")
        .never_says("large");
    compare(
        &base,
        &[(
            "live/terragrunt.hcl",
            "terraform { source = '../m' }; inputs = { size = 'y' }",
        )],
        "",
    )
    .exits(DIFFERS)
    .says("\"x\" -> \"y\"");
    compare(&base, &[("README.md", "words")], "")
        .exits(SAME)
        .says("reaches no deployment");
}

#[test]
fn a_unit_whose_source_is_elsewhere_is_undecided() {
    let unit = |size| {
        format!(
            "terraform {{ source = 'git::https://example.com/m.git' }}; inputs = {{ size = {size} }}"
        )
    };
    compare(
        &[("live/terragrunt.hcl", &unit(1))],
        &[("live/terragrunt.hcl", &unit(2))],
        "",
    )
    .exits(UNDECIDED)
    .says("terragrunt plan");
}

#[test]
fn a_file_that_code_or_a_provider_may_read_counts() {
    let reading = |code: &str, verdict| {
        let code =
            format!("variable 'env' {{}}; resource 'aws_s3_object' 'a' {{ content = {code} }}");
        let run = compare(
            &[("app/main.tf", &code), ("data/a.txt", "${x} 1")],
            &[("data/a.txt", "${x} 2")],
            "",
        );
        assert_eq!(run.code, Some(verdict), "{code}\n{}", run.all());
    };
    reading("file('${path.module}/../data/a.txt')", DIFFERS);
    reading("templatefile('../data/a.txt', { x = var.env })", DIFFERS);
    reading("file('../data/${var.env}.txt')", UNDECIDED);
    reading(
        "[for x in var.env : templatefile('../data/a.txt', { x = x })]",
        UNDECIDED,
    );
    reading("'../data'", UNDECIDED);
    reading("file('../data/${var.env}.json')", SAME);
}

#[test]
fn each_engine_reads_its_own_files() {
    let base = [("main.tf", SIZED), ("main.tofu", SIZED)];
    let change = [("main.tofu", "variable 'size' { default = 1 }")];
    compare(&base, &change, "").exits(DIFFERS);
    compare(&base, &change, "--engine terraform").exits(SAME);
}

#[test]
fn no_secret_is_printed() {
    let code = |secret| {
        format!(
            "variable 'hidden' {{; sensitive = true; }}; resource 'aws_db_instance' 'a' {{; password = '{secret}'; tags = {{ a = var.hidden, token = '{secret}' }}; }}"
        )
    };
    let base = [
        ("main.tf", &*code("hunter1")),
        ("terraform.tfvars", "hidden = { hunter3 = 'hunter3' }"),
    ];
    let change = [
        ("main.tf", &*code("hunter2")),
        ("terraform.tfvars", "hidden = { hunter4 = 'hunter4' }"),
    ];
    for format in ["text", "json"] {
        compare(&base, &change, &format!("--format {format}"))
            .exits(DIFFERS)
            .says("password")
            .never_says("hunter");
    }
}

#[test]
fn bad_input_gets_a_message_and_is_never_the_same() {
    let broken = "resource 'aws_eip' 'a' {";
    compare(&[("main.tf", A)], &[("main.tf", broken)], "")
        .exits(1)
        .says("main.tf:")
        .never_says("same");
    compare(&[("main.tf", broken)], &[("main.tf", A)], "")
        .exits(1)
        .says("in the base")
        .never_says("same");
    let report = compare(
        &[("main.tf", A), ("other.tf", broken)],
        &[("new.tf", "locals {}")],
        "--format json",
    )
    .exits(1)
    .json();
    assert_eq!(
        (&report["verdict"], &report["errors"][0]["path"]),
        (&"undecided".into(), &"other.tf".into())
    );

    let repository = repository(&[("main.tf", A)], &[]);
    repository
        .run("compare --base nosuch")
        .exits(1)
        .says("git knows no commit `nosuch`");
    repository.git(&format!(
        "clone --quiet --depth 1 file://{} ../shallow",
        repository.root.display()
    ));
    repository
        .run("compare --base HEAD~1 --chdir ../shallow")
        .exits(1)
        .says("this clone is shallow");
}

#[test]
fn line_ends_that_git_converts_are_no_change() {
    let code = |comment| {
        format!(
            "# {comment}\r\nresource \"terraform_data\" \"a\" {{\r\n  input = <<EOT\r\na\r\nEOT\r\n}}\r\n"
        )
    };
    let repository = Repository::with_change(
        &[
            (".gitattributes", "*.tf text eol=crlf\n"),
            ("main.tf", &code("Old.")),
        ],
        &[("main.tf", &code("New."))],
    );
    repository.run("compare --base main").exits(SAME);
}

#[test]
fn a_block_that_is_pasted_with_other_line_ends_is_a_change() {
    let block = "resource \"terraform_data\" \"a\" {\n  input = <<EOT\na\nEOT\n}\n";
    let file = |block: &str| format!("# First.\n# Second.\n{block}");
    let repository = Repository::with_change(
        &[("main.tf", &file(block))],
        &[("main.tf", &file(&block.replace('\n', "\r\n")))],
    );
    repository.run("compare --base main").exits(2);
}

#[test]
fn no_line_is_quoted_of_a_file_outside_that_the_repository_points_to() {
    let repository = Repository::with_change(
        &[("main.tf", "")],
        &[(".tfrefit.hcl", "codemods = [\"../outside.hcl\"]\n")],
    );
    for text in ["TOKEN=hunter2:x\n", "token = \"hunter2\"\n"] {
        repository.write("../outside.hcl", text);
        let printed = repository.run("check --base main").exits(1).all();
        assert!(
            printed.contains("outside.hcl:1") && !printed.contains("hunter2"),
            "{printed}"
        );
    }
}

#[test]
fn it_reads_like_a_short_plan() {
    let base = "variable 'env' {}; resource 'aws_db_instance' 'orders' { identifier = 'orders' }; resource 'aws_eip' 'old' {}; \
                resource 'aws_instance' 'web' {; instance_type = 't3.small'; ami = var.env; }";
    let change = "variable 'env' {}; resource 'aws_s3_bucket' 'logs' {}; resource 'aws_eip' 'new' {}; moved {; from = aws_eip.old; to = aws_eip.new; }; \
                  resource 'aws_instance' 'web' {; instance_type = 't3.large'; ami = lower(var.env); }";
    insta::assert_snapshot!(
        compare(&[("main.tf", base)], &[("main.tf", change)], "")
            .exits(DIFFERS)
            .stdout
    );
}

#[test]
fn terraforms_own_files_may_be_read_as_data() {
    let reader = |code: &str| format!("resource 'terraform_data' 'a' {{; input = {code}; }}");
    for (code, path) in [
        (
            "file('${path.module}/seed/backend.tf')",
            "ci/seed/backend.tf",
        ),
        (
            "filesha1('${path.module}/seed/terragrunt.hcl')",
            "ci/seed/terragrunt.hcl",
        ),
        (
            "filemd5('${path.module}/seed/.terraform.lock.hcl')",
            "ci/seed/.terraform.lock.hcl",
        ),
        (
            "[for name in fileset('../stacks', '*/main.tf') : file('../stacks/${name}')]",
            "stacks/a/main.tf",
        ),
    ] {
        compare(
            &[("ci/main.tf", &reader(code)), (path, "# one")],
            &[(path, "# two")],
            "",
        )
        .exits(DIFFERS);
    }
}

#[test]
fn a_file_counts_that_only_a_value_names() {
    let variable = "variable \"f\" {}\n";
    for (code, values, path) in [
        (
            "file(var.f)",
            "f = \"sizes/prod.tfvars.json\"",
            "sizes/prod.tfvars.json",
        ),
        ("templatestring(var.f, {})", "", "a.txt"),
    ] {
        let reader =
            format!("{variable}resource \"terraform_data\" \"a\" {{\n  input = {code}\n}}\n");
        let base = [
            ("main.tf", reader.as_str()),
            ("terraform.tfvars", values),
            (path, "{}"),
        ];
        let run = compare(&base, &[(path, "{\"size\": 2}")], "");
        assert!(matches!(run.code, Some(2 | 3)), "{code}");
    }
}

#[test]
fn a_path_depends_on_where_the_root_is_and_how_a_source_is_spelled() {
    for code in ["path.cwd", "abspath('out')"] {
        let block = format!("resource 'terraform_data' 'a' {{ input = {code} }}");
        let repository = repository(&[("stage/main.tf", &block)], &[("other.txt", "")]);
        repository.git("mv stage staging");
        repository.run("compare --base main").exits(UNDECIDED);
    }
    let inner = (
        "live/m/main.tf",
        "resource 'terraform_data' 'a' { input = path.module }",
    );
    let (long, short) = (
        "module 'm' { source = '../live/m' }",
        "module 'm' { source = './m' }",
    );
    compare(
        &[inner, ("live/main.tf", long)],
        &[("live/main.tf", short)],
        "",
    )
    .exits(DIFFERS);
}

#[test]
fn a_deployment_outlives_its_default_and_the_name_of_its_var_file() {
    let old = "variable 'e' { default = 'dev' }; resource 'terraform_data' 'b' { count = var.e == 'dev' ? 1 : 0 }";
    let base = [("main.tf", old), ("prod.tfvars", "e = 'prod'")];
    assert_ne!(
        compare(&base, &[("main.tf", "variable 'e' {}")], "").code,
        Some(SAME)
    );

    let repository = repository(&base, &[("other.txt", "")]);
    repository.git("mv prod.tfvars production.tfvars");
    repository.run("compare --base main").exits(SAME);
}

#[cfg(unix)]
#[test]
fn data_is_followed_through_links() {
    for (link, old, new) in [
        ("files", "../one", "../one"),
        ("files/x.txt", "../../one/x.txt", "../../two/x.txt"),
    ] {
        let reader = "resource 'terraform_data' 'a' { input = file('files/x.txt') }";
        let repository = repository(
            &[
                ("prod/main.tf", reader),
                ("one/x.txt", "a"),
                ("two/x.txt", "b"),
            ],
            &[("other.txt", "")],
        );
        let link = repository.root.join("prod").join(link);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(old, &link).unwrap();
        repository.commit(&[]);
        std::fs::remove_file(&link).unwrap();
        std::os::unix::fs::symlink(new, &link).unwrap();
        if old == new {
            repository.write("one/x.txt", "changed");
        }
        assert_ne!(
            repository.run("compare --base HEAD").code,
            Some(SAME),
            "{new}"
        );
    }
}

#[test]
fn a_move_to_an_address_that_has_objects_is_not_made() {
    let keyed =
        |name, key| format!("resource 'terraform_data' '{name}' {{ for_each = toset([{key}]) }}");
    let old = format!("{}; {}", keyed("a", "'x'"), keyed("b", "'y'"));
    let moves = |from, to| {
        format!(
            "{}; moved {{; from = terraform_data.{from}; to = terraform_data.{to}; }}",
            keyed("b", "'x', 'y'")
        )
    };
    expect_blocks(DIFFERS, &[(&old, &moves("a", "b"), "destroy")]);
    expect_blocks(SAME, &[(&old, &moves("a['x']", "b['x']"), "1 move")]);
}

#[test]
fn a_table_of_instances_is_compared_row_by_row() {
    let block = |table, name| {
        format!(
            "resource 'terraform_data' '{name}' {{; for_each = {table}[var.env]; input = each.value; }}"
        )
    };
    let old = block("{ dev = { a = 1 }, prod = { a = 2, b = 3 } }", "r");
    expect_blocks(
        SAME,
        &[(
            &old,
            &block("{ prod = { b = 3, a = 2 }, dev = { a = 1 } }", "r"),
            "same",
        )],
    );
    expect_blocks(
        UNDECIDED,
        &[(
            &old,
            &block("{ dev = { a = 1 }, prod = { a = 2 } }", "r"),
            "r[\"b\"]",
        )],
    );
}

#[test]
fn a_mark_on_a_part_is_not_one_on_the_whole() {
    expect_values(
        UNDECIDED,
        "terraform_data",
        &[(
            "merge(var.any, { a = sensitive(1) })",
            "sensitive(merge(var.any, { a = sensitive(1) }))",
        )],
    );
}

#[test]
fn a_file_for_the_backend_counts_as_its_settings() {
    let root = ("main.tf", "terraform {; backend 's3' {}; }");
    compare(
        &[root, ("prod.tfbackend", "key = 'a'")],
        &[("prod.tfbackend", "key = 'b'")],
        "",
    )
    .exits(UNDECIDED)
    .says("another state");
}

#[test]
fn a_data_file_is_reached_through_the_start_of_its_name() {
    let reader = (
        "live/main.tf",
        "variable 'env' {}; resource 'terraform_data' 'a' { input = file('../data/users-${var.env}.txt') }",
    );
    compare(
        &[reader, ("data/users-prod.txt", "a")],
        &[("data/users-prod.txt", "b")],
        "",
    )
    .exits(UNDECIDED);
}

#[test]
fn a_mark_counts_on_a_null_and_in_a_branch_that_is_skipped() {
    let block = |value| {
        format!(
            "resource 'random_password' 'p' {{ count = length(var.names) }}; resource 'random_pet' 'n' {{ prefix = sensitive('x') }}; resource 'random_id' 'r' {{ prefix = {value} }}"
        )
    };
    for (old, new) in [
        ("null", "sensitive(null)"),
        ("'a'", "true ? 'a' : random_password.p[0].result"),
        ("'a'", "true ? 'a' : '${random_pet.n.prefix}-'"),
    ] {
        let run = compare(
            &[("shared.tf", SHARED), ("main.tf", &block(old))],
            &[("main.tf", &block(new))],
            "",
        );
        assert_ne!(run.code, Some(SAME), "{new}");
    }
}

#[test]
fn an_output_that_may_be_null_is_not_certain_to_come() {
    expect_blocks(
        UNDECIDED,
        &[(
            "",
            "output 'o' { value = var.on ? aws_vpc.a.id : null }",
            "output.o",
        )],
    );
}

#[test]
fn a_data_file_is_reached_through_a_template_that_no_module_owns() {
    let base = [
        (
            "live/main.tf",
            "resource 'terraform_data' 'a' { input = templatefile('../scripts/start.sh', {}) }",
        ),
        ("scripts/start.sh", "${file('../data/a.txt')}"),
        ("data/a.txt", "a"),
    ];
    assert_ne!(compare(&base, &[("data/a.txt", "b")], "").code, Some(SAME));
}

#[test]
fn a_caught_lookup_counts_the_condition_of_its_entry() {
    let block = |condition| {
        format!(
            "locals {{ kept = {{ for k, v in {{ a = 'x' }} : k => v if {condition} }} }}; resource 'terraform_data' 'r' {{ input = try(lookup(local.kept, 'a'), 'd') }}"
        )
    };
    expect_blocks(UNDECIDED, &[(&block("var.on"), &block("!var.on"), "input")]);
}

#[test]
fn typed_outputs_change_the_instances_of_a_call_that_may_exist() {
    let root = (
        "main.tf",
        "variable 'on' { type = bool }; module 'm' {; source = './m'; count = var.on ? 1 : 0; }; resource 'terraform_data' 'r' { input = module.m[*].o }",
    );
    compare(
        &[root, ("m/main.tf", "output 'o' { value = 'x' }")],
        &[("m/main.tf", "output 'o' {; type = string; value = 'x'; }")],
        "",
    )
    .exits(UNDECIDED);
}

#[test]
fn a_secret_without_its_quotes_is_not_shown() {
    let root = (
        "main.tf",
        "variable 'q' { sensitive = true }; resource 'terraform_data' 'r' { input = var.q }",
    );
    let run = compare(
        &[root, ("terraform.tfvars", "q = 'a'")],
        &[("terraform.tfvars", "q = hunter3")],
        "",
    );
    assert!(
        run.code == Some(UNDECIDED) && !run.all().contains("hunter3"),
        "{}",
        run.all()
    );
}

#[test]
#[cfg(unix)]
fn a_link_in_the_base_is_read_as_its_file() {
    let code = "resource \"terraform_data\" \"a\" {}\n";
    let repository = Repository::with_change(&[("common/a.txt", code), ("live/main.tf", "")], &[]);
    let link = repository.root.join("live/a.tf");
    std::os::unix::fs::symlink("../common/a.txt", &link).unwrap();
    repository.commit(&[]);
    std::fs::remove_file(&link).unwrap();
    repository
        .run("compare --base HEAD")
        .exits(DIFFERS)
        .says("destroy");
    repository.write("live/a.tf", code);
    repository.run("compare --base HEAD").exits(SAME);
}

#[test]
fn what_a_unit_reads_or_adds_to_its_module_is_not_left_out() {
    let module = "variable \"v\" {\ndefault = 0\n}\nlocals {\na = 1\n}\nresource \"terraform_data\" \"a\" {}\n";
    let unit = |rest: &str| format!("terraform {{\nsource = \"../app\"\n}}\n{rest}\n");
    let reader = "output \"o\" {\nvalue = [var.v, local.a]\n}\n";
    let generating = format!(
        "generate \"g\" {{\npath = \"g.tf\"\nif_exists = \"overwrite\"\ncontents = <<E\n{reader}E\n}}\n"
    );
    let [one, two] = ["inputs = { v = 1 }", "inputs = { v = 2 }"];
    let reading = "inputs = jsondecode(read_tfvars_file(\"../values/common.tfvars\"))";
    let unit_path = "live/terragrunt.hcl";
    for (base, change) in [
        (
            vec![(unit_path, unit(&(generating.clone() + one)))],
            (unit_path, unit(&(generating.clone() + two))),
        ),
        (
            vec![(unit_path, unit(&generating))],
            ("app/main.tf", module.replace("a = 1", "a = 2")),
        ),
        (
            vec![(unit_path, unit(one)), ("live/own.tf", reader.to_owned())],
            (unit_path, unit(two)),
        ),
        (
            vec![
                (unit_path, unit(one)),
                ("live/own.tf", "variable \"w\" {}\n".to_owned() + reader),
            ],
            ("live/own.tf", String::new()),
        ),
        (
            vec![
                (unit_path, unit(reading)),
                ("app/o.tf", reader.to_owned()),
                ("values/common.tfvars", "v = 1".to_owned()),
            ],
            ("values/common.tfvars", "v = 2".to_owned()),
        ),
    ] {
        let mut files = vec![("app/main.tf", module)];
        files.extend(base.iter().map(|(path, text)| (*path, text.as_str())));
        let run =
            Repository::with_change(&files, &[(change.0, &change.1)]).run("compare --base main");
        assert!(
            matches!(run.code, Some(DIFFERS | UNDECIDED)),
            "{base:?}\n{}",
            run.all()
        );
    }
}

#[test]
fn a_template_of_any_name_may_lead_to_a_changed_file() {
    let base = [
        (
            "app/main.tf",
            "resource 'terraform_data' 'a' { input = templatefile('job.nomad', {}) }",
        ),
        ("app/job.nomad", "${file('../common/key.pub')}"),
        ("common/key.pub", "old"),
    ];
    compare(&base, &[("common/key.pub", "new")], "").exits(DIFFERS);
}

#[test]
fn a_module_with_only_data_sources_may_block_a_move() {
    let call = |name, source| format!("module '{name}' {{; source = './{source}'; }}; ");
    let base = call("net", "lookup") + &call("next", "own");
    let change = call("net", "own") + "moved {; from = module.next; to = module.net; }";
    let modules = [
        ("lookup/main.tf", "data 'aws_vpc' 'a' {}"),
        ("own/main.tf", "resource 'aws_vpc' 'a' {}"),
    ];
    compare(
        &[modules[0], modules[1], ("main.tf", &base)],
        &[("main.tf", &change)],
        "",
    )
    .exits(UNDECIDED);
}

#[test]
fn opentofu_implies_the_move_of_a_call_only_in_the_plain_case() {
    let own = "resource 'aws_vpc' 'a' {}";
    let nested = "resource 'aws_eip' 'off' { count = 0 }; module 'inner' { source = '../inner' }";
    let history = "moved {; from = module.app.aws_eip.old; to = aws_eip.kept; }; resource 'aws_eip' 'kept' {}";
    for (module, more, verdict) in [
        (own, "", SAME),
        (nested, "", DIFFERS),
        (own, history, DIFFERS),
    ] {
        let root = |count| format!("module 'app' {{; source = './app'; {count}; }}; {more}");
        let base = [
            ("app/main.tf", module),
            ("inner/main.tf", own),
            ("main.tf", &root("")),
        ];
        compare(
            &base,
            &[("main.tf", &root("count = 1"))],
            "--engine opentofu",
        )
        .exits(verdict);
    }
}

#[test]
fn the_output_of_terraform_data_drops_the_marks_inside_a_whole_call() {
    let root = |read| {
        format!(
            "module 'db' {{ source = './db' }}; resource 'terraform_data' 'all' {{ input = module.db }}; resource 'terraform_data' 'r' {{ input = {read} }}"
        )
    };
    let module = (
        "db/main.tf",
        "output 'dsn' {; value = 'x'; sensitive = true; }",
    );
    let base = [module, ("main.tf", &root("terraform_data.all.output.dsn"))];
    assert_ne!(
        compare(&base, &[("main.tf", &root("module.db.dsn"))], "").code,
        Some(SAME)
    );
}

#[test]
fn a_sensitive_key_or_fallback_hides_no_change() {
    let shared = "variable 'key' { sensitive = true }; variable 'any' {}; ";
    let with = |table, code| {
        format!("{shared} locals {{ table = {table} }}; resource 'terraform_data' 'a' {{ {code} }}")
    };
    let (two, one) = ("{ dev = { a = 1, b = 2 } }", "{ dev = { a = 1 } }");
    for (base, change) in [
        (
            with(two, "for_each = local.table[var.key]"),
            with(one, "for_each = local.table[var.key]"),
        ),
        (
            with(two, "for_each = try(local.table[var.any], var.key)"),
            with(one, "for_each = try(local.table[var.any], var.key)"),
        ),
        (
            with(one, "input = lookup(local.table, var.key)"),
            with(one, "input = local.table[var.key]"),
        ),
    ] {
        assert_ne!(
            compare(&[("main.tf", &base)], &[("main.tf", &change)], "").code,
            Some(SAME),
            "{change}"
        );
    }
}

#[test]
fn a_state_may_get_another_place_with_no_edit_to_the_backend() {
    let unit = "include 'root' {; path = find_in_parent_folders('root.hcl'); expose = true; }; terraform { source = '../../m' }";
    let state =
        |key| format!("remote_state {{; backend = 'local'; config = {{ path = {key} }}; }}");
    let by_path = state("path_relative_to_include()");
    let by_input = format!("{unit}; {}", state("include.root.inputs.stage"));
    let by_value = format!("{unit}; {}", state("values.stage"));
    let tofu = |stage| {
        format!(
            "locals {{ stage = {stage} }}; terraform {{; backend 'local' {{ path = local.stage }}; }}"
        )
    };
    let by_file = tofu("yamldecode(file('config.yaml')).stage");
    let module = ("m/main.tf", "resource 'terraform_data' 'a' {}");
    let cases: [(Files<'_>, Files<'_>); 4] = [
        (
            &[
                module,
                ("root.hcl", &by_path),
                ("live/a/terragrunt.hcl", unit),
            ],
            &[("live/root.hcl", &by_path)],
        ),
        (
            &[
                module,
                ("root.hcl", "inputs = { stage = 'a' }"),
                ("live/a/terragrunt.hcl", &by_input),
            ],
            &[("root.hcl", "inputs = { stage = 'b' }")],
        ),
        (
            &[
                module,
                ("root.hcl", ""),
                ("live/a/terragrunt.hcl", &by_value),
                ("live/a/terragrunt.values.hcl", "stage = 'a'"),
            ],
            &[("live/a/terragrunt.values.hcl", "stage = 'b'")],
        ),
        (
            &[("main.tf", &by_file), ("config.yaml", "stage: a")],
            &[("config.yaml", "stage: b")],
        ),
    ];
    for (base, change) in cases {
        compare(base, change, "").exits(UNDECIDED);
    }
}

#[test]
fn what_terragrunt_makes_of_a_module_may_hide_a_change() {
    let unit = (
        "live/terragrunt.hcl",
        "terraform { source = '../modules//app' }",
    );
    let (a, b) = (
        "resource 'terraform_data' 'a' {}",
        "resource 'terraform_data' 'b' {}",
    );
    let reads_sibling = "output 'o' { value = try(file('${path.module}/../common.txt'), null) }";
    let cases: [(Files<'_>, Files<'_>); 3] = [
        (
            &[
                unit,
                ("live/iam.tf", ""),
                ("modules/app/main.tf", &format!("{a}; {b}")),
            ],
            &[("modules/app/main.tf", a), ("modules/app/iam.tf", b)],
        ),
        (
            &[
                unit,
                ("live/own.tf", "output 'o' { value = local.x }"),
                ("modules/app/main.tf", "locals { x = 1 }"),
            ],
            &[("modules/app/main.tf", "locals { y = 1 }")],
        ),
        (
            &[
                unit,
                ("modules/common.txt", "x"),
                ("modules/app/main.tf", reads_sibling),
            ],
            &[(
                "live/terragrunt.hcl",
                "terraform { source = '../modules/app' }",
            )],
        ),
    ];
    for (base, change) in cases {
        compare(base, change, "").exits(UNDECIDED);
    }
}

#[test]
fn a_first_or_a_last_constraint_may_choose_another_provider() {
    let free = "resource 'null_resource' 'a' {}";
    let pinned = format!(
        "{free}; terraform {{; required_providers {{ null = {{ version = '~> 2.1' }} }}; }}"
    );
    compare(&[("main.tf", free)], &[("main.tf", &pinned)], "").exits(UNDECIDED);
    compare(&[("main.tf", &pinned)], &[("main.tf", free)], "").exits(UNDECIDED);
}

#[test]
fn a_path_that_a_provider_follows_may_lead_elsewhere() {
    let reader = "data 'local_file' 'a' { filename = 'files/motd' }; output 'o' { value = data.local_file.a.content }";
    let unit = ("live/terragrunt.hcl", "terraform { source = '../m' }");
    compare(
        &[unit, ("m/main.tf", reader), ("live/files/motd", "a")],
        &[("live/files/motd", "b")],
        "",
    )
    .exits(UNDECIDED);

    let moved = repository(
        &[("prod/main.tf", &reader.replace("files", "../files"))],
        &[("envs/README", "")],
    );
    moved.git("mv prod envs/prod");
    moved.run("compare --base main").exits(UNDECIDED);
}

#[test]
fn a_root_that_moves_may_leave_its_files_behind() {
    let code = "variable 'env' {}; terraform {; backend 'http' {}; }; output 'o' { value = fileset(path.module, 'policies/${var.env}/*') }";
    let moved = repository(
        &[("old/main.tf", code), ("old/policies/prod/a.json", "{}")],
        &[("new/README", "")],
    );
    moved.git("mv old/main.tf new/main.tf");
    assert_ne!(moved.run("compare --base main").code, Some(SAME));
}

#[test]
fn code_that_the_engine_cannot_load_is_not_the_same() {
    let with = |body: &str| {
        format!("locals {{ yes = true }}; resource 'terraform_data' 'r' {{; {body}; }}")
    };
    let (base, lifecycle) = (with(""), |setting: &str| {
        with(&format!("lifecycle {{ {setting} }}"))
    });
    let beside = |code: &str| format!("{base}; {code}");
    for (change, words) in [
        (
            lifecycle("prevent_destroy = !local.yes"),
            "`prevent_destroy` would be computed",
        ),
        (
            lifecycle("replace_triggered_by = [local.yes]"),
            "`replace_triggered_by` would be computed",
        ),
        (
            with("depends_on = concat([], [])"),
            "`depends_on` would be computed",
        ),
        (
            with("provisioner 'local-exec' {; when = destroy; command = local.yes; }"),
            "destroy-time",
        ),
        (
            beside("variable 'v' { default = local.yes }"),
            "not be a constant",
        ),
        (
            beside("variable 'version' { default = 1 }"),
            "reserved name",
        ),
        (
            beside("variable 'v' {; default = 1; descripton = 'x'; }"),
            "`descripton`",
        ),
        (
            beside("variable 'v' {; default = []; type = list(optional(string)); }"),
            "type would not be valid",
        ),
        (
            beside("variable 'v' {; default = 1; validation { condition = var.v > 0 }; }"),
            "lack `error_message`",
        ),
        (beside("moved { from = terraform_data.x }"), "two addresses"),
        (
            beside("terraform {; required_providers {}; required_providers {}; }"),
            "second required_providers",
        ),
        (
            beside("check 'c' {; assert {; condition = local.yes.x; error_message = 'x'; }; }"),
            "does not plan",
        ),
        (
            lifecycle("; precondition {; condition = local.yes; error_message = 'a ${[1]}'; };"),
            "does not plan",
        ),
    ] {
        let run = compare(&[("main.tf", &base)], &[("main.tf", &change)], "");
        assert!(
            run.code != Some(SAME) && run.all().contains(words),
            "{change}\n{}",
            run.all()
        );
    }
}

#[test]
fn a_call_that_no_longer_fits_its_module_is_not_the_same() {
    let root = "provider 'null' { alias = 'x' }; module 'm' {; source = './m'; v = null; }";
    let module = "variable 'v' {}; resource 'null_resource' 'a' {}";
    for (path, code, words) in [
        (
            "m/main.tf",
            "variable 'v' { nullable = false }; resource 'null_resource' 'a' {}",
            "not nullable",
        ),
        (
            "m/main.tf",
            "variable 'v' {}; resource 'null_resource' 'a' { provider = null.x }",
            "not pass the provider",
        ),
        (
            "m/a_override.tf",
            "variable 'w' { default = 1 }",
            "no other file declares",
        ),
    ] {
        let run = compare(
            &[("main.tf", root), ("m/main.tf", module)],
            &[(path, code)],
            "",
        );
        assert!(
            run.code != Some(SAME) && run.all().contains(words),
            "{code}\n{}",
            run.all()
        );
    }
}

#[test]
fn a_read_that_newly_needs_an_entry_may_stop_the_plan() {
    let pet = "resource 'random_pet' 'p' { count = var.on ? 1 : 0 }; ";
    let reader = |code: &str| format!("resource 'terraform_data' 'r' {{ {code} }}");
    let table = |rows: &str| {
        format!(
            "locals {{ t = {{ {rows} }} }}; {}",
            reader("for_each = local.t[var.env]")
        )
    };
    let hoisted = |code| {
        format!(
            "{pet}locals {{ id = random_pet.p[0].id }}; {}",
            reader(code)
        )
    };
    expect_blocks(
        UNDECIDED,
        &[
            (
                &(pet.to_owned() + &reader("input = var.on ? random_pet.p[0].id : ''")),
                &hoisted("input = var.on ? local.id : ''"),
                "may stop the plan",
            ),
            (
                &table("dev = { a = 1 }, prod = { a = 1 }"),
                &table("prod = { a = 1 }"),
                "may stop the plan",
            ),
        ],
    );
    expect_blocks(
        SAME,
        &[(
            &(pet.to_owned() + &reader("input = random_pet.p[0].id")),
            &hoisted("input = local.id"),
            "",
        )],
    );
}

#[test]
fn an_instance_that_goes_through_a_function_may_get_another_type_or_mark() {
    let port = "output 'port' { value = 80 }";
    let calls = "module 'a' { source = './a' }; module 'b' { source = './b' }; ";
    for (code, added) in [
        (
            "(true ? module.a : module.b).port",
            "output 'host' { value = 'x' }",
        ),
        (
            "tolist([module.a, module.b])[0].port",
            "output 'host' { value = 'x' }",
        ),
        (
            "one([module.b]).port",
            "output 'key' {; value = 'x'; sensitive = true; }",
        ),
    ] {
        let root = format!("{calls}resource 'terraform_data' 'r' {{ input = {code} }}");
        let run = compare(
            &[("main.tf", &root), ("a/main.tf", port), ("b/main.tf", port)],
            &[("b/more.tf", added)],
            "",
        );
        assert_eq!(run.code, Some(UNDECIDED), "{code}\n{}", run.all());
    }
}

#[test]
fn text_that_names_a_secret_is_not_shown() {
    for code in [
        "jsonencode({ password = 'hunter1' })",
        "'Server=x Password=hunter1'",
        "'u:${var.db_password}@h'",
    ] {
        let root = format!(
            "variable 'db_password' {{}}; resource 'terraform_data' 'r' {{ input = {code} }}"
        );
        let values = "db_password = 'hunter1'";
        let [new_root, new_values] = [&root, values].map(|text| text.replace("hunter1", "hunter2"));
        let run = compare(
            &[("main.tf", &root), ("terraform.tfvars", values)],
            &[("main.tf", &new_root), ("terraform.tfvars", &new_values)],
            "",
        );
        assert!(
            run.code == Some(DIFFERS) && !run.all().contains("hunter"),
            "{}",
            run.all()
        );
    }
}
