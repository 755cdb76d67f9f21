//! Breaks the fixes of real operations on purpose, and expects the trial to refuse them.

use std::collections::BTreeMap;

use crate::change::{Fix, RefusalCode, StateEffect};
use crate::codemod::{Catalogue, Choice};
use crate::engine::trial::{Extent, Trial};
use crate::engine::{Job, check};
use crate::model::{Project, Settings, Sources};

const COUNTED: &str = r#"
locals {
  names = ["web", "api"]
}

resource "terraform_data" "net" {}

resource "terraform_data" "a" {
  count      = length(local.names)
  input      = local.names[count.index]
  depends_on = [terraform_data.net]
}

data "local_file" "f" {
  filename = "f"
}

output "all" {
  value = terraform_data.a[*].input
}
"#;

/// The reason for refusing the conversion of `COUNTED`, once it has been spoiled.
fn refusal_of(spoil: impl FnOnce(&mut Fix)) -> Option<String> {
    let sources = Sources::in_memory(BTreeMap::from([("main.tf".to_owned(), COUNTED.to_owned())]));
    let job = Job {
        sources,
        settings: Settings::default(),
        paths: Vec::new(),
    };
    let choice = Choice {
        only: vec!["count-to-for-each".to_owned()],
        ..Choice::default()
    };
    let rules = Catalogue::shipped().unwrap().select(&choice).unwrap();
    let mut fix = Fix::clone(check(&job, &rules).findings[0].outcome.as_ref().unwrap());
    spoil(&mut fix);
    let project = Project::new(&job.sources, &job.settings);
    let refusal = Trial::of(&project, &[&fix], Extent::Whole).refusal()?;
    assert_eq!(refusal.code, RefusalCode::InvalidResult);
    Some(refusal.reason)
}

fn rewrite(fix: &mut Fix, old: &str, new: &str) {
    let texts: Vec<&str> = fix.edits.iter().map(|edit| edit.text.as_str()).collect();
    let Some(at) = texts.iter().position(|text| text.contains(old)) else {
        panic!("`{old}` is not in {texts:?}");
    };
    fix.edits[at].text = texts[at].replace(old, new);
}

fn also_replace(fix: &mut Fix, old: &str, new: &str) {
    let mut edit = fix.edits[0].clone();
    edit.at.span.start = COUNTED.find(old).unwrap();
    edit.at.span.end = edit.at.span.start + old.len();
    edit.text = new.to_owned();
    fix.edits.push(edit);
}

fn cross_moves(fix: &mut Fix) {
    let [first, second] = &mut fix.state[..] else {
        panic!("there are two moves")
    };
    if let (StateEffect::Move { to: ours, .. }, StateEffect::Move { to: theirs, .. }) =
        (&mut first.effect, &mut second.effect)
    {
        std::mem::swap(ours, theirs);
    }
}

#[test]
fn each_kind_of_fault_is_refused() {
    type Spoil = fn(&mut Fix);
    let faults: [(Spoil, &str); 10] = [
        (
            |fix| drop(fix.state.pop()),
            "would destroy terraform_data.a[1]",
        ),
        (cross_moves, "`input` of terraform_data.a"),
        (
            |fix| rewrite(fix, "each.value", "upper(each.value)"),
            "`input` of terraform_data.a",
        ),
        (
            |fix| rewrite(fix, "each.value", "sensitive(each.value)"),
            "would change",
        ),
        (
            |fix| rewrite(fix, "in local.names", "in sort(local.names)"),
            "of output.all",
        ),
        (
            |fix| also_replace(fix, "\"api\"]", "\"api\", \"db\"]"),
            "would create",
        ),
        (
            |fix| rewrite(fix, "each.value", "each.value.name"),
            "would fail",
        ),
        (
            |fix| also_replace(fix, "[terraform_data.net]", "[]"),
            "no longer waits for terraform_data.net",
        ),
        (
            |fix| {
                also_replace(
                    fix,
                    "\"net\" {}",
                    "\"net\" { depends_on = [terraform_data.a] }",
                )
            },
            "wait for one another",
        ),
        (
            |fix| {
                also_replace(
                    fix,
                    "filename = \"f\"",
                    "filename = \"f\"\ndepends_on = [terraform_data.net]",
                )
            },
            "is now read only after",
        ),
    ];
    assert_eq!(refusal_of(|_| {}), None);
    for (spoil, words) in faults {
        let reason = refusal_of(spoil).unwrap_or_default();
        assert!(reason.contains(words), "`{words}` is not in `{reason}`");
    }
}

#[test]
fn a_fix_that_claims_nothing_is_not_compared() {
    let reason = refusal_of(|fix| {
        cross_moves(fix);
        fix.keeps_the_plan = false;
    });
    assert_eq!(reason, None);
}
