//! A state, raw or as `show -json` prints it. It is only ever read, and only keys leave it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value as Json;

use super::address::{Address, InstanceKey};
use super::secrets;

pub type Instances = BTreeMap<Option<InstanceKey>, Json>;

pub struct State {
    /// The file's path, for messages.
    pub label: String,
    pub workspace: Option<String>,
    /// Whether it was found beside its root, and not named with `--state`.
    pub is_local: bool,
    /// The copies of one state share a lineage, and the newest has the highest serial.
    lineage: Option<(String, u64)>,
    /// The attributes of each instance, by the address of its resource.
    resources: BTreeMap<Address, Instances>,
}

impl State {
    /// The error is a whole message, and holds nothing of the content.
    pub fn parse(label: &str, bytes: &[u8], workspace: Option<&str>) -> Result<Self, String> {
        let mut state = Self {
            label: label.to_owned(),
            workspace: workspace.map(str::to_owned),
            is_local: false,
            lineage: None,
            resources: BTreeMap::new(),
        };
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        if bytes.trim_ascii().is_empty() {
            return Ok(state);
        }
        if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
            return Err(format!("{label} is in UTF-16; save it as UTF-8"));
        }
        let json: Json = serde_json::from_slice(bytes).map_err(|error| {
            format!(
                "{label}:{} is not a state: its JSON is not valid",
                error.line()
            )
        })?;
        if json.get("encrypted_data").is_some() {
            return Err(format!(
                "{label} is encrypted; pass the plain state with `tofu state pull | tfrefit fix --state -`"
            ));
        } else if json["version"] == 4 {
            let lineage = json["lineage"]
                .as_str()
                .filter(|lineage| !lineage.is_empty());
            state.lineage =
                lineage.map(|lineage| (lineage.to_owned(), json["serial"].as_u64().unwrap_or(0)));
            list(&json["resources"]).for_each(|resource| state.add_raw(resource));
        } else if json["format_version"].is_string() && json.get("planned_values").is_none() {
            state.add_shown(&json["values"]["root_module"]);
        } else {
            return Err(format!(
                "{label} is in an unknown format; expected a version 4 state or the output of `show -json`"
            ));
        }
        Ok(state)
    }

    fn add_raw(&mut self, resource: &Json) {
        let text = |field: &str| resource[field].as_str().unwrap_or_default();
        let parts = [
            text("module"),
            if text("mode") == "data" { "data" } else { "" },
            text("type"),
            text("name"),
        ];
        let written: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        let Some(address) = Address::parse(&written.join(".")) else {
            return;
        };
        for instance in
            list(&resource["instances"]).filter(|instance| instance.get("deposed").is_none())
        {
            let mut attributes = instance["attributes"].clone();
            for path in list(&instance["sensitive_attributes"]) {
                secrets::hide_path(&mut attributes, path);
            }
            self.add(address.clone(), &instance["index_key"], attributes);
        }
    }

    fn add_shown(&mut self, module: &Json) {
        for resource in
            list(&module["resources"]).filter(|resource| resource.get("deposed_key").is_none())
        {
            if let Some(mut address) = resource["address"].as_str().and_then(Address::parse) {
                address
                    .0
                    .last_mut()
                    .into_iter()
                    .for_each(|step| step.key = None);
                let mut attributes = resource["values"].clone();
                secrets::hide_marked(&mut attributes, &resource["sensitive_values"]);
                self.add(address, &resource["index"], attributes);
            }
        }
        list(&module["child_modules"]).for_each(|child| self.add_shown(child));
    }

    fn add(&mut self, resource: Address, key: &Json, mut attributes: Json) {
        secrets::hide_copy(&mut attributes);
        let index = key
            .as_u64()
            .and_then(|index| usize::try_from(index).ok())
            .map(InstanceKey::Index);
        let key = index.or_else(|| key.as_str().map(|key| InstanceKey::Key(key.to_owned())));
        self.resources
            .entry(resource)
            .or_default()
            .insert(key, attributes);
    }

    pub fn is_empty(&self) -> bool {
        self.resources.is_empty()
    }

    /// Leaves out the states that are empty, and all but the newest copy of each.
    pub(super) fn distinct(
        states: impl Iterator<Item = Result<Arc<Self>, String>>,
    ) -> Vec<Result<Arc<Self>, String>> {
        let mut kept: Vec<Result<Arc<Self>, String>> = Vec::new();
        for found in states {
            match &found {
                Ok(state)
                    if let Some(copy) =
                        kept.iter_mut().flatten().find(|own| own.is_copy_of(state)) =>
                {
                    if state.lineage > copy.lineage {
                        *copy = Arc::clone(state);
                    }
                }
                _ => kept.push(found),
            }
        }
        kept.retain(|found| !found.as_ref().is_ok_and(|state| state.is_empty()));
        kept
    }

    /// A workspace may start from another's state, and is still a state of its own.
    fn is_copy_of(&self, other: &Self) -> bool {
        match (&self.lineage, &other.lineage) {
            _ if self.is_local && other.is_local => false,
            (Some((ours, _)), Some((theirs, _))) => ours == theirs,
            _ => self.ids().eq(other.ids()),
        }
    }

    /// What tells its objects from those of another state, in whichever form it was read. Without an id, that is everything.
    fn ids(&self) -> impl Iterator<Item = (&Address, &Option<InstanceKey>, &Json)> {
        self.resources.iter().flat_map(|(address, instances)| {
            instances.iter().map(move |(key, attributes)| {
                (address, key, attributes.get("id").unwrap_or(attributes))
            })
        })
    }

    /// The same as [`parse`](Self::parse), for a state that lies beside its root.
    pub(super) fn parse_local(label: &str, bytes: &[u8], workspace: &str) -> Result<Self, String> {
        Ok(Self {
            is_local: true,
            ..Self::parse(label, bytes, Some(workspace))?
        })
    }

    /// The instances of a resource, given its address from the root without its own key.
    pub fn instances(&self, resource: &Address) -> Option<&Instances> {
        self.resources.get(resource)
    }

    pub fn resources(&self) -> impl Iterator<Item = (&Address, &Instances)> {
        self.resources.iter()
    }
}

/// One of an instance's attributes. A raw state wraps one that may have any type in an object with its type.
pub fn stored_attribute<'s>(attributes: &'s Json, name: &str) -> Option<&'s Json> {
    let json = attributes.get(name)?;
    match json.as_object() {
        Some(object) if object.len() == 2 && object.contains_key("type") => {
            object.get("value").or(Some(json))
        }
        _ => Some(json),
    }
}

fn list(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

/// Attributes are secrets, so they stay out of debug output too.
impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}
