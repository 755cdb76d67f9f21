//! Puts the problems with a block's keys into words.

use super::plan::elements_code;
use crate::analysis::keys::{Domain, KeyFault, KeyProblem, Party, StateDifference};
use crate::change::{Refusal, RefusalCode, layout, or_list};
use crate::eval::{Cause, MAX_RANGE};
use crate::model;
use crate::model::{DeploymentKind, InstanceKey, Symbol};
use crate::syntax::{Node, quote};

/// The refusal for a problem with the keys that `key` gives a block. Where another key would help, it has no remedy yet.
pub fn of_problem<'a>(
    problem: KeyProblem<'a>,
    block: Symbol<'a>,
    domain: Domain<'a>,
    written_key: &str,
) -> Refusal {
    let key = describe(written_key);
    match problem {
        KeyProblem::Unknown { cause, has_state } => unknown_keys(&cause, has_state),
        KeyProblem::SensitiveCondition(condition) => {
            sensitive("the condition of the count").at(condition, "sensitive")
        }
        KeyProblem::SensitiveKey => sensitive(&key),
        KeyProblem::SensitiveInState(state) => Refusal::new(
            RefusalCode::SensitiveKey,
            format!(
                "{state} marks {key} as sensitive, and keys appear in plans and in `moved` blocks"
            ),
            "",
        ),
        KeyProblem::InTest(run, problem) => {
            let refusal = of_problem(*problem, block, domain, written_key);
            let reason = format!(
                "in the test run {}, {}",
                quote(run.label(0).unwrap_or_default()),
                refusal.reason
            );
            Refusal { reason, ..refusal }.at(run, "gives other values")
        }
        KeyProblem::EditedList { index, key, places } => {
            let list = if places.is_empty() {
                "the list".to_owned()
            } else {
                or_list(places)
            };
            let reason = format!(
                "{list} was edited since the last commit, so {block}{index} may not be deployed as {}",
                quote(&key)
            );
            let remedy = "if the last commit is what is deployed, run again with --base HEAD. If the edit is applied, commit it first";
            Refusal::new(RefusalCode::StateDisagrees, reason, remedy)
        }
        KeyProblem::OnlyInState { state, address } => {
            let reason = format!(
                "{state} holds {address}, and the source has no such instance of its module"
            );
            Refusal::new(
                RefusalCode::StateDisagrees,
                reason,
                "give the values that it is deployed with, or apply the pending changes first",
            )
        }
        KeyProblem::CountTooLarge => {
            let reason = format!("range() stops at {MAX_RANGE} numbers, and the count is larger");
            Refusal::new(
                RefusalCode::LimitReached,
                reason,
                "keep count for this block",
            )
        }
        KeyProblem::SometimesSet => {
            let reason =
                "the collection is a set for some callers or deployments, and not for others";
            Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "give its variable a type",
            )
            .at(domain.node, "counted here")
        }
        KeyProblem::NoCollection(found) => {
            let reason = format!(
                "{} is {found}, where a list was expected",
                elements_code(domain)
            );
            Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "give it a collection, or keep count",
            )
            .at(domain.node, "counted here")
        }
        KeyProblem::Unusable { old, fault, places } => unusable(&key, &old, fault, &places),
        KeyProblem::Duplicate {
            key: repeated,
            instances: [first, second],
        } => {
            let reason = format!(
                "{key} would be the duplicate key {} of the instances {first} and {second}",
                quote(&repeated)
            );
            Refusal::new(RefusalCode::DuplicateKey, reason, "")
        }
        KeyProblem::UnreadableState(error) => Refusal::new(
            RefusalCode::UnreadableFile,
            error,
            "pass a readable state with --state, or move that file away",
        ),
        KeyProblem::StateCollision { state, old, new } => {
            let reason = format!(
                "{state} already holds {block}{new}, so {block}{old} would be destroyed and not moved"
            );
            let remedy =
                "apply the code as it is, or take the stray instance out with `terraform state rm`";
            Refusal::new(RefusalCode::NameTaken, reason, remedy)
        }
        KeyProblem::StateDisagrees {
            state,
            places,
            difference,
        } => state_disagrees(block, &state, &or_list(places), difference),
        KeyProblem::TwoKeys { old, keys, parties } => {
            let [first, second] = keys.map(|key| quote(&key));
            let [one, other] = parties.each_ref().map(name);
            disagreement(
                format!(
                    "{block}{old} would need two keys: {one} gives {first}, and {other} gives {second}"
                ),
                &parties,
            )
        }
        KeyProblem::TwoSources {
            new,
            olds: [first, second],
            parties,
        } => {
            let [one, other] = parties.each_ref().map(name);
            disagreement(
                format!(
                    "{block}{new} would come from {first} in {one}, and from {second} in {other}"
                ),
                &parties,
            )
        }
        KeyProblem::OldAndNew(address) => {
            let reason = format!(
                "{address} is both an old and a new address, and Terraform would move it on"
            );
            Refusal::new(
                RefusalCode::NameTaken,
                reason,
                "choose keys that differ from the old ones, for example with a prefix",
            )
        }
        KeyProblem::UnknownCallers => Refusal::new(
            RefusalCode::NoValues,
            "the module's callers cannot be told, so its states cannot be either",
            "write `moved` blocks instead",
        ),
    }
}

pub fn unpaired_trigger(reference: Node<'_>) -> Refusal {
    let argument = model::trigger_around(reference).unwrap_or_default();
    let reason = format!(
        "{argument} pairs two blocks by position, which works only while both have the same keys"
    );
    let remedy = "let both count the same list, or give both the same key at once: tfrefit rekey ADDRESS ADDRESS --key EXPR";
    Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(reference, "paired here")
}

/// A key as the user would write it for `rekey`.
fn describe(key: &str) -> String {
    if key == "_item" {
        return "the element".to_owned();
    }
    format!(
        "`{}`",
        layout::substitute(
            key,
            &[("_item", "item"), ("_index", "index"), ("_key", "key")]
        )
    )
}

fn unknown_keys(cause: &Cause, has_state: bool) -> Refusal {
    let mut refusal = Refusal::unknown_keys(cause);
    if refusal.code == RefusalCode::NoValues && has_state {
        refusal.remedy =
            "pass the values with --var or --var-file. A state tells a key only where an argument \
    is set to it, and each deployment without values needs its own state"
                .to_owned();
    }
    refusal
}

fn sensitive(what: &str) -> Refusal {
    Refusal::new(
        RefusalCode::SensitiveKey,
        format!("{what} is sensitive, and for_each rejects that"),
        "if it is no secret, wrap it in nonsensitive()",
    )
}

fn unusable(key: &str, old: &InstanceKey, fault: KeyFault, places: &[String]) -> Refusal {
    let (code, fault) = match fault {
        KeyFault::Null => (RefusalCode::NullKey, "is null".to_owned()),
        KeyFault::Fails(error) => (RefusalCode::NullKey, format!("has no value: {error}")),
        KeyFault::NotPrimitive => (
            RefusalCode::NoKeyField,
            "is neither a string nor a number".to_owned(),
        ),
    };
    let mut reason = format!("for the instance {old}, {key} {fault}");
    if !places.is_empty() {
        reason += &format!(" (see {})", or_list(places));
    }
    Refusal::new(code, reason, "")
}

fn state_disagrees(
    block: Symbol<'_>,
    state: &str,
    places: &str,
    difference: StateDifference,
) -> Refusal {
    let reason = match difference {
        StateDifference::Key { old, held, given } => format!(
            "{state} holds {} at {block}{old}, but {places} gives {}",
            quote(&held),
            quote(&given)
        ),
        StateDifference::Order => {
            format!("{state} holds the instances of {block} in another order than {places} gives")
        }
        StateDifference::Count { held, given } => {
            format!("{state} holds {held} instances of {block}, but {places} gives {given}")
        }
    };
    Refusal::new(
        RefusalCode::StateDisagrees,
        reason,
        "put the list back as it was applied, or pass the deployed values with --var or --var-file",
    )
}

fn name(party: &Party<'_>) -> String {
    let deployment = party
        .deployment
        .map_or("default", |deployment| &deployment.name);
    match or_list(&party.places) {
        places if places.contains(deployment) => places,
        places if places.is_empty() => format!("the deployment {deployment}"),
        places => format!("{places} (deployment {deployment})"),
    }
}

fn disagreement(reason: String, parties: &[Party<'_>; 2]) -> Refusal {
    let deployments = parties.each_ref().map(|party| party.deployment);
    let remedy = match deployments {
        [Some(a), Some(b)] if std::ptr::eq(a, b) && parties.iter().any(|party| party.has_state) => {
            "name each workspace in a deployment block of .tfrefit.hcl, and pass --moves script"
        }
        _ if deployments
            .iter()
            .flatten()
            .any(|deployment| deployment.kind == DeploymentKind::Bare) =>
        {
            "if the bare defaults are never deployed, --var-file or a deployment block in .tfrefit.hcl \
    settles it; otherwise move each state on its own: tfrefit fix --moves script"
        }
        _ => "move each state on its own: tfrefit fix --moves script",
    };
    Refusal::new(RefusalCode::DeploymentsDisagree, reason, remedy)
}
