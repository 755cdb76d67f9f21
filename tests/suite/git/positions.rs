//! A counted list that has been edited since it was deployed.

use crate::support::Run;
use crate::support::repository::Repository;

const BLOCK: &str = "resource \"terraform_data\" \"a\" {\n  count = length(local.names)\n  input = local.names[count.index]\n}\n";

/// The list is in another file than the block, and its edit is not committed.
fn edited(old: &str, new: &str) -> Repository {
    let locals = |names: &str| {
        format!(
            "locals {{\n  names = {:?}\n}}\n",
            Vec::from_iter(names.split(' '))
        )
    };
    let repository =
        Repository::with_change(&[("main.tf", BLOCK), ("locals.tf", &locals(old))], &[]);
    repository.write("locals.tf", &locals(new));
    repository
}

fn moves(repository: &Repository) -> String {
    let text = repository.read("moved.tf");
    Vec::from_iter(text.split(['[', ']']).skip(1).step_by(2))
        .join(" ")
        .replace('"', "")
}

#[test]
fn with_a_base_the_moves_start_from_its_positions() {
    for (old, new, expected) in [
        ("a b c", "b c", "1 b 2 c"),
        ("a b c", "c a b", "0 a 1 b 2 c"),
        ("a b", "n a b", "0 a 1 b"),
        ("a b c", "x c", "0 x 2 c"),
        ("a a b", "a b", "0 a 2 b"),
    ] {
        let repository = edited(old, new);
        repository
            .run("fix --only count-to-for-each")
            .says("refused[state-disagrees]")
            .says("--base HEAD");
        repository
            .run("fix --only count-to-for-each --base HEAD")
            .exits(0);
        assert_eq!(moves(&repository), expected, "{old} -> {new}");
    }
    let repository = edited("a b", "b a");
    repository.run("rekey terraform_data.a --key item").exits(2);
    repository
        .run("rekey terraform_data.a --key item --base HEAD")
        .exits(0);
    assert_eq!(moves(&repository), "0 a 1 b");
}

#[test]
fn an_edit_that_keeps_the_positions_needs_no_base() {
    for (old, new, expected) in [
        ("a", "a b", "0 a 1 b"),
        ("a b", "a", "0 a"),
        ("a b", "x b", "0 x 1 b"),
    ] {
        let repository = edited(old, new);
        repository.run("fix --only count-to-for-each").exits(0);
        assert_eq!(moves(&repository), expected, "{old} -> {new}");
    }
}

#[test]
fn an_editors_buffer_is_held_against_the_last_commit() {
    let code = |names| format!("locals {{\n  names = {names}\n}}\n\n{BLOCK}");
    let repository = Repository::with_change(&[("main.tf", &code(r#"["a", "b"]"#))], &[]);
    let mut command =
        crate::support::repository::tfrefit(&repository.root, "fix - --stdin-filename main.tf");
    let run = Run::with_input(&mut command, code(r#"["b", "a"]"#).as_bytes())
        .says("refused[state-disagrees]");
    assert!(!run.stdout.contains("moved"));
}

#[test]
fn an_edit_is_still_seen_after_the_block_has_moved() {
    let repository = edited("a b", "b a");
    repository
        .run("move terraform_data.a --to module.m")
        .exits(0);
    repository
        .run("fix --only count-to-for-each")
        .says("refused[state-disagrees]");
}

#[test]
fn a_block_that_has_just_got_its_count_keeps_its_object() {
    let single = "resource \"terraform_data\" \"a\" {\n  input = \"a\"\n}\n";
    let repository = Repository::with_change(
        &[
            ("main.tf", single),
            ("locals.tf", "locals {\n  names = [\"a\"]\n}\n"),
        ],
        &[],
    );
    repository.write("main.tf", BLOCK);
    repository.run("fix --only count-to-for-each").exits(0);
    assert!(
        repository
            .read("moved.tf")
            .contains("from = terraform_data.a\n")
    );
}

#[test]
fn an_edit_is_still_seen_after_several_renames_and_in_a_new_file() {
    let repository = edited("a b", "b a");
    repository.run("rename terraform_data.a b").exits(0);
    repository.run("rename terraform_data.b c").exits(0);
    repository
        .run("fix --only count-to-for-each")
        .says("refused[state-disagrees]");

    let repository = edited("a b", "a b");
    repository.write("override.tf", "locals {\n  names = [\"b\", \"a\"]\n}\n");
    repository
        .run("fix --only count-to-for-each")
        .says("refused[state-disagrees]");
}

#[test]
fn a_count_that_was_a_number_had_the_positions_of_its_list() {
    let repository = edited("a b", "a b");
    repository.commit(&[("main.tf", &BLOCK.replace("length(local.names)", "2"))]);
    repository.write("main.tf", BLOCK);
    repository.write("locals.tf", "locals {\n  names = [\"b\", \"a\"]\n}\n");
    repository
        .run("fix --only count-to-for-each")
        .says("refused[state-disagrees]");
}
