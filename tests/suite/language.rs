//! The codemod language: what it does, and how it tells an author of a mistake.

use crate::support::{Run, Sandbox, read_tree, repository};

#[test]
fn it_does_what_the_examples_in_its_fixtures_show() {
    let sandbox = Sandbox::new(read_tree(&repository("fixtures/language")));
    sandbox
        .run("test")
        .exits(0)
        .says("holes: fitting")
        .says(" 0 failed");
}

/// Tests a codemod whose lines are written with `;` between them.
fn test(items: &str) -> Run {
    let text = format!("description = \"d\"\n{}\n", items.replace(';', "\n"));
    Sandbox::new([("mine.hcl", text)]).run("test mine.hcl")
}

#[test]
fn a_mistake_in_a_rule_fails_at_load_with_its_place() {
    let mistakes = [
        (r#"inside = "aws_eip""#, r#"write "resource.aws_eip""#),
        ("inside = resource.aws_eip", r#"write "resource.aws_eip""#),
        (r#"inside = "resources""#, "did you mean `resource`?"),
        (r#"inside = "module.vpc""#, r#"name(this) == "vpc""#),
        ("match = _x", "needs a `when`"),
        ("match = f(_x); replace = _y", "`_y` is not bound"),
        (
            "match_any = [f(_x), g(_y)]; replace = _x",
            "not bound by every pattern",
        ),
        (
            "match = f(_m, _k); replace = _m._k",
            "`_k` is a literal name",
        ),
        (
            "match = f(_x); replace = eval(value(_x))",
            "may be a secret",
        ),
        ("match = f(_x); replace { a = _x }", "needs a block"),
        (
            "match { a = 1 }; replace = 2",
            "needs an expression pattern",
        ),
        (r#"when = hass(this, "a")"#, "did you mean `has`?"),
        (r#"when = has("a")"#, "`has(x, key)`"),
        ("when = this.ttl == 1", "match { ttl = _ttl }"),
        ("when = param.x", "unknown parameter `x`"),
        ("when = [for x in [] : x] == []", "cannot evaluate `for`"),
        ("rename_arguments {}", "did you mean `rename_argument`?"),
        (r#"rename_argument { from = "a" }"#, "needs `to`"),
        (
            r#"rename_argument {; from = a; to = "b"; }"#,
            r#"write "a""#,
        ),
        ("rename {}", "needs `name` or `type`"),
        (
            r#"block_to_argument {; name = "a"; list = "yes"; }"#,
            "`list` takes `true` or `false`",
        ),
        (
            r#"end_experiment {; name = "a"; concluded = "soon"; }"#,
            "`concluded` takes a version in quotes",
        ),
        (
            "merge { at_least = 1.5 }",
            "`at_least` takes a whole number",
        ),
        (
            r#"repair_file { faults = ["typo"] }"#,
            "`faults` takes a list of",
        ),
        ("unquote { value = 1 }", "`value` takes a hole"),
        (
            r#"require {; condition = true; message = "x"; }"#,
            "did you mean `error_message`?",
        ),
    ];
    for (items, advice) in mistakes {
        test(&format!("rule \"r\" {{;{items};}}"))
            .exits(1)
            .says("--> mine.hcl:")
            .says(advice);
    }
}

#[test]
fn a_wrong_use_is_named() {
    test(r#"use "legacy-indx" {}"#)
        .exits(1)
        .says("did you mean `legacy-index`?");
    test(r#"use "mine" {}; example "e" { before = "" }"#)
        .exits(2)
        .says("mine -> mine");
}

#[test]
fn rules_that_never_settle_are_named() {
    let example = r#"example "e" { before = "locals { a = f(1) }" }"#;
    let rule = |name: &str, from: &str, to: &str| {
        format!("rule \"{name}\" {{;match = {from};replace = {to};}};")
    };
    test(&(rule("there", "f(_x)", "g(_x)") + &rule("back", "g(_x)", "f(_x)") + example))
        .exits(2)
        .says("undo each other")
        .says(r#"rule "there""#)
        .says(r#"rule "back""#);
    test(&(rule("grow", "f(_x)", "f(f(_x))") + example))
        .exits(2)
        .says("keep matching their own results");
}

#[test]
fn an_operation_is_explained() {
    let sandbox = Sandbox::new([("main.tf", "")]);
    sandbox
        .run("explain rename_argument")
        .exits(0)
        .says("Renames an argument")
        .says("`read_as`");
}

#[test]
fn a_codemod_asks_for_the_comparison_with_one_line() {
    let code = "output \"o\" {\n  value = upper(\"a\")\n}\n";
    let rule =
        "description = \"d\"\nrule \"r\" {\n  match   = upper(_x)\n  replace = lower(_x)\n}\n";
    let fix = |codemod: &str| {
        Sandbox::new([("main.tf", code), ("mine.hcl", codemod)]).run("fix --codemods mine.hcl")
    };
    fix(rule).says("Fixed 1 finding");
    fix(&format!("same_plan = true\n{rule}"))
        .says("refused[invalid-result]")
        .says("`value` of output.o would change");
}
