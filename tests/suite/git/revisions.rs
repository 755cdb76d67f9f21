//! The pairs of revisions in `fixtures/revisions/`, each with what tfrefit must not say of it.

use crate::support::repository::Repository;

struct Pair {
    name: &'static str,
    /// What follows the name in its first line.
    claim: &'static str,
    repository: Repository,
}

fn pairs(text: &'static str) -> impl Iterator<Item = Pair> {
    text.split("=== ").skip(1).map(|pair| {
        let (head, body) = pair.split_once('\n').unwrap();
        let (name, claim) = head.split_once(" | ").unwrap_or((head, ""));
        let (base, change) = body.split_once(">>>\n").unwrap();
        let repository = Repository::with_change(&files(base), &files(change));
        Pair {
            name,
            claim,
            repository,
        }
    })
}

fn files(text: &str) -> Vec<(&str, &str)> {
    let named = text.split("--- ").skip(1);
    named.map(|file| file.split_once('\n').unwrap()).collect()
}

#[test]
fn a_change_that_alters_or_stops_the_plan_is_not_the_same() {
    for pair in pairs(include_str!("../../../fixtures/revisions/not-same.txt")) {
        let run = pair.repository.run("compare --base main");
        assert!(
            matches!(run.code, Some(2 | 3)),
            "{}\n{}",
            pair.name,
            run.all()
        );
        assert!(
            !run.all().contains("SECRET"),
            "{}\n{}",
            pair.name,
            run.all()
        );
    }
}

#[test]
fn no_object_is_moved_to_the_place_of_another() {
    for pair in pairs(include_str!("../../../fixtures/revisions/wrong-moves.txt")) {
        let fix = pair.repository.run("fix --base main --only missing-moves");
        assert_eq!(fix.code, Some(0), "{}\n{}", pair.name, fix.all());
        let report = pair.repository.run("compare --base main").all();
        assert!(!report.contains(pair.claim), "{}\n{report}", pair.name);
    }
}
