//! `review --post`, against the server on loopback.

use super::service::{Fault, Service, TOKEN};
use super::{COUNTED, legacy_outputs};
use crate::support::Run;
use crate::support::repository::{Repository, tfrefit};

fn start(findings: usize) -> (Repository, Service) {
    let repository = Repository::with_change(&[], &[("main.tf", &legacy_outputs(findings))]);
    let service = Service::start(&repository);
    (repository, service)
}

fn post_with(repository: &Repository, service: &Service, to: &str, token: &str) -> Run {
    let variables = [
        ("GITHUB_API_URL", &*service.url),
        ("GITHUB_REPOSITORY", "team/infra"),
        ("GITHUB_REF", "refs/pull/7/merge"),
        ("GITHUB_TOKEN", token),
        ("CI_API_V4_URL", &service.url),
        ("CI_PROJECT_ID", "team/infra"),
        ("CI_MERGE_REQUEST_IID", "7"),
        ("GITLAB_TOKEN", token),
    ];
    let run = Run::of(
        tfrefit(
            &repository.root,
            &format!("review --base main --to {to} --post"),
        )
        .envs(variables),
    );
    assert!(token.is_empty() || !run.all().contains(token));
    run
}

fn post(repository: &Repository, service: &Service, to: &str) -> Run {
    post_with(repository, service, to, TOKEN)
}

const SERVICES: [(&str, &str); 2] = [("github", "comments"), ("gitlab", "discussions")];

#[test]
fn nothing_is_posted_twice_though_lines_shift() {
    for (to, list) in SERVICES {
        let (repository, service) = start(5);
        post(&repository, &service, to)
            .exits(0)
            .says("Posted 5 remarks");
        let writes = service.state().writes;
        post(&repository, &service, to).exits(0).says("Nothing new");
        assert_eq!((service.count(list), service.state().writes), (5, writes));

        repository.commit(&[("main.tf", &format!("{COUNTED}\n{}", legacy_outputs(5)))]);
        service.push(&repository);
        post(&repository, &service, to)
            .exits(0)
            .says("Posted 1 remark");
        assert_eq!(service.count(list), 6);
    }
}

#[test]
fn a_huge_review_stays_within_the_limits_and_is_posted_once() {
    let repository = Repository::with_change(
        &[],
        &[(&format!("{}.tf", "long".repeat(50)), &legacy_outputs(250))],
    );
    let service = Service::start(&repository);
    post(&repository, &service, "github").exits(0);
    post(&repository, &service, "github").exits(0);
    assert_eq!((service.count("comments"), service.state().writes), (30, 1));
    assert!(
        service.state().lists["reviews"][0]["body"]
            .as_str()
            .unwrap()
            .contains("There is no room for")
    );
}

#[test]
fn gitlab_gets_both_numbers_of_an_unchanged_line() {
    let change = format!(
        "# Zones.\n{}",
        COUNTED.replace(
            "input = local.zones[count.index]",
            "input = upper(local.zones[count.index])"
        )
    );
    let repository = Repository::with_change(&[("main.tf", COUNTED)], &[("main.tf", &change)]);
    let service = Service::start(&repository);
    post(&repository, &service, "gitlab").exits(0);
    let note = service.state().lists["discussions"][0]["notes"][0].clone();
    assert_eq!(
        (&note["position"]["old_line"], &note["position"]["new_line"]),
        (&6.into(), &7.into())
    );
    assert!(
        note["body"]
            .as_str()
            .unwrap()
            .contains("```suggestion:-0+2\n")
    );
}

#[test]
fn a_rejected_anchor_moves_to_the_summary() {
    for (to, list) in [("github", "reviews"), ("gitlab", "discussions")] {
        let (repository, service) = start(1);
        service.state().lines.clear();
        post(&repository, &service, to).exits(0);
        post(&repository, &service, to).exits(0);
        assert_eq!(service.count(list), 1);
        let summary = service.state().lists[list][0].to_string();
        assert!(
            summary.contains("main.tf:2") && !summary.contains("```suggestion"),
            "{summary}"
        );
    }
}

#[test]
fn rate_limits_are_waited_out_but_not_for_ever() {
    let (repository, service) = start(1);
    service
        .state()
        .faults
        .extend([Fault::Refuse(429, "Retry-After: 0\r\n"); 9]);
    post(&repository, &service, "github")
        .exits(1)
        .says("rate limit");
    assert_eq!(service.state().writes, 4);

    service.state().faults = [Fault::Refuse(429, "Retry-After: 86400\r\n")].into();
    post(&repository, &service, "github")
        .exits(1)
        .says("rate limit");

    let spent = "X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: 1\r\n";
    service.state().faults = [
        Fault::Refuse(403, "Retry-After: 0\r\n"),
        Fault::Refuse(403, spent),
    ]
    .into();
    post(&repository, &service, "github").exits(0);
    assert_eq!(service.count("comments"), 1);
}

#[test]
fn a_write_whose_answer_was_lost_is_not_repeated() {
    for (to, list) in SERVICES {
        let (repository, service) = start(3);
        service.state().faults.push_back(Fault::LoseAnswer);
        post(&repository, &service, to)
            .exits(0)
            .says("Posted 3 remarks");
        assert_eq!(service.count(list), 3);
    }
}

#[test]
fn a_read_only_token_falls_back() {
    for (to, shown) in [
        ("github", "::warning file=main.tf,line=2"),
        ("gitlab", "main.tf:2"),
    ] {
        let (repository, service) = start(1);
        service.state().faults.push_back(Fault::Refuse(403, ""));
        post(&repository, &service, to)
            .exits(0)
            .says("may not comment")
            .says(shown);
    }
}

#[test]
fn each_failure_names_its_remedy() {
    let (repository, service) = start(1);
    post_with(&repository, &service, "github", "")
        .exits(1)
        .says("set GITHUB_TOKEN");
    post_with(&repository, &service, "gitlab", "")
        .exits(1)
        .says("a job token cannot comment");
    post_with(&repository, &service, "github", "echoed-back")
        .exits(1)
        .says("wrong or has expired");
    repository
        .run("review --base main --to github --post")
        .exits(1)
        .says("set GITHUB_API_URL");
    let flags = format!(
        "--api-url {} --repository team/other --request 7 --token {TOKEN}",
        service.url
    );
    repository
        .run(&format!("review --base main --to github --post {flags}"))
        .exits(1)
        .says("check --repository");

    service.state().faults.extend([Fault::Refuse(500, ""); 4]);
    post(&repository, &service, "github")
        .exits(1)
        .says("run again later");

    repository.write("main.tf", COUNTED);
    post(&repository, &service, "github")
        .exits(1)
        .says("main.tf has uncommitted changes");
    repository.commit(&[]);
    post(&repository, &service, "gitlab")
        .exits(1)
        .says("push it");
}

#[test]
fn a_trial_merge_is_not_reviewed() {
    let (repository, service) = start(1);
    repository.write(
        "event.json",
        r#"{ "pull_request": { "number": 7, "head": { "sha": "0123" } } }"#,
    );
    let flags = format!(
        "--api-url {} --repository team/infra --token {TOKEN}",
        service.url
    );
    let mut command = tfrefit(
        &repository.root,
        &format!("review --base main --to github --post {flags}"),
    );
    Run::of(command.env("GITHUB_EVENT_PATH", "event.json"))
        .exits(1)
        .says("pull_request.head.sha");
}

#[test]
fn one_comment_has_the_verdict_and_each_push_rewrites_it() {
    for (to, _) in SERVICES {
        let repository = Repository::with_change(
            &[("main.tf", COUNTED)],
            &[("main.tf", &format!("# Zones.\n{COUNTED}"))],
        );
        let service = Service::start(&repository);
        let stranger = serde_json::json!({ "id": 9, "type": "User" });
        let forged = serde_json::json!({ "id": 0, "body": "same\n\n<!-- tfrefit verdict -->", "user": stranger, "author": stranger });
        service.state().lists.insert("plain", vec![forged.clone()]);
        let verdict = || {
            service.state().lists["plain"][1]["body"]
                .as_str()
                .unwrap()
                .to_owned()
        };

        post(&repository, &service, to)
            .exits(0)
            .says("Posted the verdict: same");
        post(&repository, &service, to)
            .exits(0)
            .never_says("verdict");
        assert!(verdict().contains("**same**"), "{}", verdict());

        repository.commit(&[("main.tf", "locals {}\n")]);
        service.push(&repository);
        post(&repository, &service, to)
            .exits(0)
            .says("Posted the verdict: differs");
        assert!(
            verdict().contains("**destroy** `terraform_data.zone[0]`"),
            "{}",
            verdict()
        );
        assert_eq!((service.count("plain"), service.state().rewrites), (2, 1));
        assert_eq!(service.state().lists["plain"][0], forged);
    }
}

#[test]
fn the_verdict_stays_short_with_two_hundred_deployments() {
    let code = |more: &str| {
        format!(
            "variable \"size\" {{}}\n\nresource \"terraform_data\" \"a\" {{\n  input = var.size{more}\n}}\n"
        )
    };
    let mut base = vec![("main.tf".to_owned(), code(""))];
    base.extend((0..200).map(|number| {
        (
            format!("env/site-{number}.tfvars"),
            format!("size = {number}\n"),
        )
    }));
    let base: Vec<(&str, &str)> = base.iter().map(|(path, text)| (&**path, &**text)).collect();
    let repository =
        Repository::with_change(&base, &[("main.tf", &code(" > 196 ? 7654321 : var.size"))]);
    let service = Service::start(&repository);
    post(&repository, &service, "github").exits(0);
    let verdict = service.state().lists["plain"][0]["body"]
        .as_str()
        .unwrap()
        .to_owned();
    let unfolded = verdict.split("<details>").next().unwrap();
    assert!(
        unfolded.contains("200 deployments: 3 differ, 197 same") && unfolded.lines().count() < 12,
        "{verdict}"
    );
    assert!(
        verdict.contains("site-123") && !verdict.contains("7654321"),
        "{verdict}"
    );
}
