//! Has `compare` judge the result of every fixture that is fixed.

use std::collections::BTreeMap;

use crate::support::case::{Case, Outcome};
use crate::support::repository;

/// Repairs, the codemods of users, and changes to a root's variables and outputs may change the plan.
fn may_change_the_plan(name: &str, case: &Case, printed: &str) -> bool {
    let allowed = [
        "--codemods",
        "--replace",
        "root-interface",
        "meant-empty",
        "aws-s3-v4",
    ];
    case.broken
        || name.starts_with("repairs/")
        || printed.contains("must now")
        || printed.contains("imports:")
        || case
            .run
            .iter()
            .any(|line| allowed.iter().any(|flag| line.contains(flag)))
}

/// The flags of a command that say what is deployed.
fn deployment_flags(line: &str) -> String {
    let flag =
        regex::Regex::new(r"--(var|var-file|state|workspace|engine|assume) (?:'[^']*'|[^\s'])+")
            .unwrap();
    Vec::from_iter(flag.find_iter(line).map(|found| found.as_str())).join(" ")
}

fn verdict(name: &str) -> Option<String> {
    let case = Case::read(name);
    if case.outcome != Outcome::Fixed {
        return None;
    }
    let sandbox = case.sandbox(&case.files);
    for line in [
        "init --quiet",
        "add --all --force",
        "commit --quiet --message base",
    ] {
        sandbox.git(line);
    }
    let printed: String = case
        .run
        .iter()
        .map(|line| sandbox.run(line).all())
        .collect();
    if may_change_the_plan(name, &case, &printed) {
        return None;
    }
    let run = sandbox.run(&format!(
        "compare --base HEAD --format json {}",
        deployment_flags(&case.run[0])
    ));
    let verdict = run.json()["verdict"].as_str().unwrap().to_owned();
    assert!(verdict != "differs", "{name}\n{}", run.all());
    Some(verdict)
}

#[test]
fn no_fix_differs_and_the_book_says_how_many_are_proved_the_same() {
    let names = Case::names();
    let mut by_verdict: BTreeMap<String, Vec<&String>> = BTreeMap::new();
    std::thread::scope(|scope| {
        let judge = |share| {
            Vec::from_iter(<[String]>::iter(share).filter_map(|name| Some((verdict(name)?, name))))
        };
        let workers: Vec<_> = names
            .chunks(names.len().div_ceil(4))
            .map(|share| scope.spawn(move || judge(share)))
            .collect();
        for (verdict, name) in workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
        {
            by_verdict.entry(verdict).or_default().push(name);
        }
    });
    let (same, all) = (
        by_verdict["same"].len(),
        by_verdict.values().map(Vec::len).sum::<usize>(),
    );
    let figure = format!("{same} of the {all} fixtures");
    let book = std::fs::read_to_string(repository("book/src/measurements.md")).unwrap();
    assert!(
        book.contains(&figure),
        "the book should say: {figure}\nundecided: {:#?}",
        by_verdict.get("undecided")
    );
}
