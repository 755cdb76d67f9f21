//! What Terraform cannot confirm: causes, origins, limits and messages.

use super::world::{Sight, answer, describe};
use crate::eval::Cause;

fn cause(code: &str, sight: Sight) -> Option<Cause> {
    answer(code, sight).unwrap().cause().cloned()
}

#[test]
fn an_unknown_argument_gives_its_cause() {
    for code in [
        r#"format("%s", local.name)"#,
        r#"regexall("a", local.name)"#,
        "yamlencode({ a = [local.name] })",
        "jsondecode(file(local.name))",
        r#"templatefile("templates/list.tftpl", { items = [local.name] })"#,
    ] {
        assert_eq!(
            cause(code, Sight::Types),
            Some(Cause::NoValue("name".to_owned())),
            "{code}"
        );
    }
}

#[test]
fn what_does_not_rest_on_an_unknown_is_known() {
    for (code, expected) in [
        (
            r#"length(formatlist("%s-%s", ["a", "b"], local.name))"#,
            "2",
        ),
        (r#"formatlist("%s!", ["a", local.name])[0]"#, r#""a!""#),
        ("false ? local.zones : []", "[] :: list(string)"),
        (
            "keys(merge({ a = local.name }, { b = 1 }))",
            r#"["a", "b"]"#,
        ),
        (
            r#"templatefile("data/a.txt", { unused = local.name })"#,
            r#""hello\n""#,
        ),
    ] {
        assert_eq!(describe(&answer(code, Sight::Types)), expected, "{code}");
    }
}

#[test]
fn a_skipped_branch_that_may_fail_settles_no_type() {
    for code in [
        r#"false ? { a = ["a"][local.count], b = 1 } : { a = 1 }"#,
        r#"false ? coalesce("a", local.name) : []"#,
    ] {
        assert!(cause(code, Sight::Types).is_some(), "{code}");
    }
}

#[test]
fn origins_travel_through_functions() {
    for (code, expected) in [
        (
            r#"yamldecode(file("data/teams.yaml")).teams[0].name"#,
            &["data/teams.yaml"][..],
        ),
        (
            r#"formatlist("%s%s", local.zones, [local.name, 1])[1]"#,
            &["name", "zones"],
        ),
        (
            r#"templatefile("templates/list.tftpl", { items = local.zones })"#,
            &["templates/list.tftpl", "zones"],
        ),
        (r#"nonsensitive(md5(sensitive(local.name)))"#, &["name"]),
        (r#"can(regex("^x", local.name))"#, &["name"]),
        (r#"try(jsondecode(file("data/a.txt")), 1)"#, &["data/a.txt"]),
    ] {
        let marks = answer(code, Sight::Values).unwrap().all_marks();
        assert_eq!(
            marks
                .origins()
                .iter()
                .map(|origin| &origin.place)
                .collect::<Vec<_>>(),
            expected,
            "{code}"
        );
    }
}

#[test]
fn no_message_holds_a_secret() {
    let calls = "file(S) fileset(S,S) jsondecode(S) regex(S,\"\") cidrhost(S,1) format(S,1) base64decode(S) timeadd(S,S)";
    for call in calls.split(' ') {
        let message = match answer(
            &call.replace('S', r#"sensitive("/hunter2")"#),
            Sight::Values,
        ) {
            Ok(value) => format!("{:?}", value.cause().expect(call)),
            Err(invalid) => invalid.0,
        };
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn runaway_results_reach_a_limit() {
    let wide = r#"format("%60000s", "")"#;
    let aliases: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\\n", n - 1))
        .collect();
    let nested = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
    let codes = [
        format!(r#"replace({wide}, " ", {wide})"#),
        format!(r#"replace({wide}, "/ /", {wide})"#),
        r#"formatlist("%60000s%60000s", range(1000), "")"#.to_owned(),
        format!(r#"yamldecode("a0: &a0 1\n{aliases}")"#),
        format!(r#"yamldecode("{}")"#, "- ".repeat(5000)),
        format!(r#"jsondecode("{nested}")"#),
        "setproduct(range(1000), range(1000), range(1000))".to_owned(),
    ];
    let check = move || {
        for code in codes {
            assert!(
                matches!(cause(&code, Sight::Values), Some(Cause::Limit(_))),
                "{code}"
            );
        }
    };
    std::thread::Builder::new()
        .stack_size(64 << 20)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}
