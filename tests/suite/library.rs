//! The public API, as another crate sees it.

use tfrefit::{MoveStyle, Options, RefusalCode, Selection, Workspace};

use crate::samples::BY_VARIABLE;
use crate::support::Sandbox;

#[test]
fn a_check_gives_refusals_and_errors() {
    let sandbox = Sandbox::new([("a/main.tf", BY_VARIABLE), ("b/main.tf", "locals {")]);
    let workspace = Workspace::open(sandbox.path(""), &Options::default()).unwrap();
    assert!(
        workspace
            .codemods(&Selection::default().only("nothing"))
            .is_err()
    );
    let codemods = workspace
        .codemods(&Selection::default().only("count-to-for-each"))
        .unwrap();
    assert_eq!(codemods.names().collect::<Vec<_>>(), ["count-to-for-each"]);
    let report = workspace.check(&codemods).unwrap();
    let finding = report.findings().next().unwrap();
    assert_eq!(
        (finding.path(), finding.refusal().unwrap().code()),
        ("a/main.tf", RefusalCode::NoValues)
    );
    assert!(
        report
            .errors()
            .next()
            .unwrap()
            .to_string()
            .starts_with("b/main.tf:1")
    );
}

#[test]
fn a_fix_reaches_the_disk_only_when_it_is_written() {
    let sandbox = Sandbox::new([("main.tf", BY_VARIABLE)]);
    let options = Options::default()
        .var("users", "[\"kim\"]")
        .moves(MoveStyle::Inline);
    let workspace = Workspace::open(sandbox.path("main.tf"), &options).unwrap();
    let report = workspace
        .fix(&workspace.codemods(&Selection::default()).unwrap())
        .unwrap();
    let moves: Vec<_> = report
        .applied()
        .next()
        .unwrap()
        .fix()
        .unwrap()
        .moves()
        .collect();
    assert_eq!(
        moves,
        [(
            "terraform_data.user[0]".to_owned(),
            "terraform_data.user[\"kim\"]".to_owned()
        )]
    );
    let change = report.changes().next().unwrap();
    assert_eq!(change.before(), Some(&*sandbox.read("main.tf")));
    report.write().unwrap();
    assert_eq!(change.after(), sandbox.read("main.tf"));
}
