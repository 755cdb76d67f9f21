//! `fix` on many repositories, with commits and reports.

use std::fs;

use tempfile::TempDir;

use super::{COUNTED, legacy_outputs};
use crate::support::Run;
use crate::support::repository::{Repository, tfrefit};

const REFUSED: &str = "variable \"v\" {\n  type = list(string)\n}\n\n\
                       resource \"terraform_data\" \"v\" {\n  count = length(var.v)\n  input = var.v[count.index]\n}\n";

struct Fleet(TempDir);

impl Fleet {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn add(&self, name: &str) -> Repository {
        Repository::at(
            self.0.path().join(name),
            &[("main.tf", COUNTED), ("outputs.tf", &legacy_outputs(1))],
        )
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut tfrefit(self.0.path(), arguments))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn is_converted(repository: &Repository) -> bool {
    repository.read("main.tf").contains("for_each")
}

#[test]
fn each_repository_has_its_own_settings_and_fails_alone() {
    let fleet = Fleet::new();
    let [broken, plain, configured] = ["broken", "plain", "configured"].map(|name| fleet.add(name));
    broken.commit(&[(".tfrefit.hcl", "engine = ")]);
    configured.commit(&[
        (".tfrefit.hcl", "disable = [\"count-to-for-each\"]\n"),
        ("a<b>.tf", &legacy_outputs(2)),
    ]);
    plain.commit(&[("refused.tf", REFUSED)]);
    let run = fleet
        .run("fix broken missing plain configured --report fleet.html --report fleet.md")
        .exits(1);
    run.says("4 repositories: 2 changed, 0 unchanged, 2 failed. 5 fixes, 2 moves, 1 refusal.");
    assert_eq!(
        [&broken, &plain, &configured].map(is_converted),
        [false, true, false]
    );
    let page = fleet.read("fleet.html");
    assert!(
        page.contains("a&lt;b&gt;.tf")
            && !page.contains("a<b>")
            && page.contains("<code>no-values</code>")
    );
    assert!(fleet.read("fleet.md").contains("## `missing`"));
}

#[test]
fn shards_divide_a_list_in_any_order() {
    let fleet = Fleet::new();
    let repositories = ["a", "b", "c"].map(|name| fleet.add(name));
    fs::write(
        fleet.0.path().join("list"),
        "# The fleet.\r\nc\r\n\r\na\r\nb\r\n",
    )
    .unwrap();
    fleet.run("fix --repos list --shard 1/2").exits(0);
    assert_eq!(
        repositories.each_ref().map(is_converted),
        [true, false, true]
    );
    Run::with_input(
        &mut tfrefit(fleet.0.path(), "fix --repos - --shard 2/2"),
        b"b\nc\na\n",
    )
    .exits(0)
    .says("1 repository: 1 changed");
    assert!(is_converted(&repositories[1]));
    fleet.run("fix a --shard 0/2").exits(1).says("from 1 to N");
}

#[test]
fn an_empty_list_fixes_nothing() {
    let repository = Fleet::new();
    let repository = repository.add("a");
    repository
        .run("fix --repos -")
        .exits(0)
        .says("0 repositories");
    assert!(!is_converted(&repository));
}

#[test]
fn each_codemod_gets_a_commit_on_the_branch() {
    let fleet = Fleet::new();
    let repository = fleet.add("a");
    repository.commit(&[("refused.tf", REFUSED)]);
    fleet
        .run("fix a --commit --branch refit --report pr.md")
        .exits(0);
    assert_eq!(
        (
            &*repository.git("branch --show-current"),
            &*repository.git("status --porcelain")
        ),
        ("refit", "")
    );
    insta::assert_snapshot!(
        "commits",
        repository.git("log --reverse --name-only --format=%B main..")
    );
    insta::assert_snapshot!("description", fleet.read("pr.md"));
    fleet.run("fix a --commit --branch refit").exits(0);
    assert_eq!(repository.git("rev-list --count main.."), "2");
}

#[test]
fn a_commit_needs_a_clean_tree_and_a_free_name() {
    let fleet = Fleet::new();
    let [edited, untracked, taken] = ["edited", "untracked", "taken"].map(|name| fleet.add(name));
    edited.write("outputs.tf", "");
    untracked.write("notes.txt", "");
    taken.git("branch refit");
    let run = fleet
        .run("fix edited untracked taken --commit --branch refit")
        .exits(1);
    run.says("outputs.tf")
        .says("notes.txt")
        .says("the branch refit exists");
    assert_eq!([&edited, &untracked, &taken].map(is_converted), [false; 3]);
}

#[test]
fn a_repository_with_nothing_to_fix_gets_no_branch() {
    let fleet = Fleet::new();
    let repository = fleet.add("a");
    fleet
        .run("fix a --only self-in-provisioner --commit --branch refit")
        .exits(0);
    assert_eq!(repository.git("branch"), "* main");
}

#[cfg(unix)]
#[test]
fn a_commit_that_a_hook_rejects_is_taken_back() {
    use std::os::unix::fs::PermissionsExt;
    let fleet = Fleet::new();
    let repository = fleet.add("a");
    repository.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\necho not today >&2\nexit 1\n",
    );
    fs::set_permissions(
        repository.root.join(".git/hooks/pre-commit"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    fleet
        .run("fix a --commit --report pr.md")
        .exits(1)
        .says("not today");
    assert_eq!(repository.git("status --porcelain"), "");
    assert!(fleet.read("pr.md").contains("No change"));
}

#[test]
fn a_dry_run_reports_and_writes_nothing() {
    let fleet = Fleet::new();
    let repositories = ["a", "b"].map(|name| fleet.add(name));
    fleet
        .run("fix a b --diff --report fleet.html")
        .says("+++ b/b/moved.tf")
        .says("2 would change");
    assert_eq!(repositories.each_ref().map(is_converted), [false; 2]);
    assert!(fleet.read("fleet.html").contains("dry run"));
    fleet
        .run("fix a --report fleet.txt")
        .exits(1)
        .says(".md or .html");
}
