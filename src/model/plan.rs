//! A plan as `show -json` prints it, sorted into moves and everything else. No value leaves it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedMove {
    pub from: String,
    pub to: String,
}

/// Something other than a move or an import.
#[derive(Clone)]
pub struct PlannedChange {
    pub address: String,
    /// `create`, `update`, `replace`, `destroy`, `forget` or `invoke`.
    pub action: String,
    /// The names of the attributes that differ, in an update or a replacement.
    pub attributes: Vec<String>,
    /// The resource's type, or `output`.
    kind: String,
    /// Where the object is in the state. Empty for one that is not there yet.
    prior_address: String,
    values: Json,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub moves: Vec<PlannedMove>,
    pub imports: Vec<String>,
    pub changes: Vec<PlannedChange>,
}

impl Plan {
    /// The error completes a sentence about the plan's file.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        const EXPECTED: &str =
            "is not the JSON of a plan; make that with `terraform show -json PLAN`";
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        let json: Json = serde_json::from_slice(bytes).map_err(|_| EXPECTED)?;
        let version = json["format_version"].as_str().ok_or(EXPECTED)?;
        if !version.starts_with("0.") && !version.starts_with("1.") {
            return Err(format!("has the unknown format version {version}"));
        } else if json["errored"] == true {
            return Err("is a plan that failed, so it is incomplete".to_owned());
        } else if json
            .get("planned_values")
            .or(json.get("resource_changes"))
            .is_none()
        {
            return Err(EXPECTED.to_owned());
        }
        let mut plan = Self::default();
        let list = |field: &str| json[field].as_array().into_iter().flatten();
        let deferred = list("deferred_changes").map(|deferred| &deferred["resource_change"]);
        list("resource_changes")
            .chain(deferred)
            .for_each(|resource| plan.add_resource(resource));
        for (name, change) in json["output_changes"].as_object().into_iter().flatten() {
            let address = format!("output.{name}");
            plan.changes
                .extend(PlannedChange::new(&address, "output", &address, change));
        }
        if is_partial(&json) {
            return Err("is only part of a plan, as with -target or -refresh-only, and says nothing of the rest; plan everything".to_owned());
        }
        let invoked = serde_json::json!({ "actions": ["invoke"] });
        let actions = list("action_invocations").filter_map(|action| action["address"].as_str());
        plan.changes
            .extend(actions.filter_map(|at| PlannedChange::new(at, "action", at, &invoked)));
        Ok(plan)
    }

    fn add_resource(&mut self, resource: &Json) {
        let text = |field: &str| resource[field].as_str().unwrap_or_default();
        let (address, change) = (text("address"), &resource["change"]);
        let previous = resource["previous_address"].as_str().unwrap_or(address);
        if previous != address {
            self.moves.push(PlannedMove {
                from: previous.to_owned(),
                to: address.to_owned(),
            });
        }
        if !change["importing"].is_null() {
            self.imports.push(address.to_owned());
        }
        let prior = if change["actions"] == serde_json::json!(["create"]) {
            ""
        } else {
            previous
        };
        self.changes
            .extend(PlannedChange::new(address, text("type"), prior, change));
    }

    /// Drops the changes that an earlier plan of the same state had too, under whatever address.
    pub fn without_changes_of(mut self, earlier: &Plan) -> Self {
        let mut known: BTreeMap<String, usize> = BTreeMap::new();
        earlier
            .changes
            .iter()
            .for_each(|change| *known.entry(change.identity()).or_default() += 1);
        self.changes.retain(|change| {
            known
                .get_mut(&change.identity())
                .filter(|left| **left > 0)
                .map(|left| *left -= 1)
                .is_none()
        });
        self
    }

    /// Each object that is destroyed at one address and created alike at exactly one other.
    pub fn missing_moves(&self) -> Vec<PlannedMove> {
        let with = |action| {
            self.changes
                .iter()
                .filter(move |it| it.action == action && it.kind != "output")
        };
        let is_twin = |old: &PlannedChange, new: &PlannedChange| {
            old.kind == new.kind
                && old.address != new.address
                && is_alike(
                    &old.values["before"],
                    &new.values["after"],
                    &new.values["after_unknown"],
                )
        };
        let pairs = with("destroy").filter_map(|old| {
            let new = sole(with("create").filter(|new| is_twin(old, new)))?;
            sole(with("destroy").filter(|other| is_twin(other, new)))?;
            Some(PlannedMove {
                from: old.address.clone(),
                to: new.address.clone(),
            })
        });
        pairs.collect()
    }
}

impl PlannedChange {
    /// `None` if nothing changes. Reading a data source changes nothing.
    fn new(address: &str, kind: &str, prior_address: &str, change: &Json) -> Option<Self> {
        let actions: Vec<&str> = change["actions"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Json::as_str)
            .collect();
        let action = match actions[..] {
            ["no-op" | "read"] => return None,
            ["delete"] => "destroy".to_owned(),
            ["delete", "create"] | ["create", "delete"] => "replace".to_owned(),
            _ => actions.join("+"),
        };
        let (before, after) = (change["before"].as_object(), change["after"].as_object());
        let pairs = before.filter(|_| kind != "output").zip(after).into_iter();
        let differing = pairs.flat_map(|(old, new)| {
            new.iter()
                .filter(|(name, value)| old.get(*name) != Some(value))
        });
        Some(Self {
            address: address.to_owned(),
            action,
            attributes: differing.map(|(name, _)| name.clone()).collect(),
            kind: kind.to_owned(),
            prior_address: prior_address.to_owned(),
            values: change.clone(),
        })
    }

    fn identity(&self) -> String {
        let Self {
            action,
            kind,
            prior_address,
            values,
            ..
        } = self;
        format!(
            "{action} {kind} {prior_address} {} {}",
            values["after"], values["after_unknown"]
        )
    }
}

/// Terraform says so of a targeted plan. Of others, it shows in an object of the state that the plan passes over.
fn is_partial(plan: &Json) -> bool {
    let mut planned = BTreeSet::new();
    for change in plan["resource_changes"].as_array().into_iter().flatten() {
        planned.extend(
            [&change["address"], &change["previous_address"]]
                .into_iter()
                .filter_map(Json::as_str),
        );
    }
    let mut modules = vec![&plan["prior_state"]["values"]["root_module"]];
    while let Some(module) = modules.pop() {
        for resource in module["resources"].as_array().into_iter().flatten() {
            if resource["mode"] == "managed"
                && !planned.contains(resource["address"].as_str().unwrap_or_default())
            {
                return true;
            }
        }
        modules.extend(module["child_modules"].as_array().into_iter().flatten());
    }
    plan["complete"] == false
        && plan["deferred_changes"]
            .as_array()
            .is_none_or(Vec::is_empty)
}

fn sole<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Whether all that is known of a new object is as it was. Providers store an unset argument as its zero.
fn is_alike(old: &Json, new: &Json, unknown: &Json) -> bool {
    match (old, new) {
        _ if *unknown == true => true,
        (Json::Object(old), Json::Object(entries)) => {
            (old.keys().chain(entries.keys())).all(|name| {
                is_alike(
                    old.get(name).unwrap_or(&Json::Null),
                    &new[name],
                    &unknown[name],
                )
            })
        }
        (Json::Array(old), Json::Array(new)) => {
            old.len() == new.len()
                && old
                    .iter()
                    .zip(new)
                    .enumerate()
                    .all(|(at, (old, new))| is_alike(old, new, &unknown[at]))
        }
        (_, Json::Null) => ["null", "\"\"", "[]", "{}", "false", "0"].contains(&&*old.to_string()),
        _ => old == new,
    }
}
