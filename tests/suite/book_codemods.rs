//! The codemods that the book's tutorial prints.

use crate::support::{Sandbox, read_tree, repository};

fn tutorial() -> Sandbox {
    let files = read_tree(&repository("book/src/codemods"));
    let codemods = files.into_iter().filter(|(path, _)| path.ends_with(".hcl"));
    Sandbox::new(codemods.map(|(path, text)| (format!("codemods/{path}"), text)))
}

#[test]
fn their_examples_pass() {
    tutorial()
        .run("test codemods")
        .exits(0)
        .says("add-tag")
        .says("bump-module")
        .says("eip-domain");
}

#[test]
fn the_one_that_fills_in_parameters_runs() {
    let page = std::fs::read_to_string(repository("book/src/writing-codemods.md")).unwrap();
    let mut listings = page
        .split("```")
        .filter_map(|part| part.strip_prefix("hcl"));
    let sandbox = tutorial();
    sandbox.write(
        "codemods/net-v2.hcl",
        listings.find(|code| code.contains("use \"")).unwrap(),
    );
    sandbox.write(
        "main.tf",
        "module \"a\" {\n  source  = \"acme/net/aws\"\n  version = \"1.0.0\"\n  cidr    = \"::/0\"\n}\n",
    );
    sandbox
        .run("fix --codemods codemods --only net-v2")
        .exits(0);
    assert!(
        sandbox
            .read("main.tf")
            .contains("  version = \"2.0.0\"\n  cidr_v4 = \"::/0\"\n")
    );
}
