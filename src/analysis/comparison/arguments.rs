//! How the arguments and the providers of two objects differ.

use std::collections::BTreeSet;

use super::inventory::{Object, ObjectKind, Setting, SettingRole};
use super::values;
use super::values::{Difference, How};
use crate::eval::{PathStep, Value};
use crate::instance::ProviderUse;
use crate::model::attributes;
use crate::model::attributes::Typing;

/// Each difference between two objects' settings and providers, with the name of the setting.
pub(super) fn differences(old: &Object, new: &Object) -> Vec<(String, Difference)> {
    let mut found = Vec::new();
    for name in BTreeSet::from_iter(old.settings.keys().chain(new.settings.keys())) {
        let (ours, theirs) = (old.settings.get(name), new.settings.get(name));
        let typing = match ours.or(theirs) {
            Some(setting) if setting.role == SettingRole::Behaviour => Typing::Converted,
            _ if new.kind == ObjectKind::Provider => Typing::Converted,
            _ => attributes::typing(new.symbol()),
        };
        let mut own = values::differences(
            ours.map(|own| &own.value),
            theirs.map(|own| &own.value),
            typing,
        );
        // A module may tell an argument that is null from one that is left out.
        if own.is_empty()
            && ours.is_some() != theirs.is_some()
            && matches!(new.kind, ObjectKind::RemoteCall | ObjectKind::LocalCall)
        {
            own.push(Difference {
                path: Vec::new(),
                old: None,
                new: None,
                how: How::Form("a null, which is not the default"),
            });
        }
        let role = ours.or(theirs).map(|setting| setting.role);
        if new.kind == ObjectKind::Resource
            && typing != Typing::Exact
            && role != Some(SettingRole::Behaviour)
        {
            for difference in &mut own {
                doubt_without_schema(difference, new, name, role == Some(SettingRole::Blocks));
            }
        }
        let is_json = |setting: &Setting| setting.at.file.is_json();
        if let Some((ours, theirs)) = ours.zip(theirs)
            && (ours.role != theirs.role || is_json(ours) != is_json(theirs))
        {
            for difference in &mut own {
                difference.how = How::Form("being blocks or an argument");
            }
        }
        found.extend(own.into_iter().map(|difference| (name.clone(), difference)));
    }
    for (name, ours) in &old.providers {
        found.extend(
            provider_difference(ours, new.providers.get(name))
                .map(|difference| ("provider".to_owned(), difference)),
        );
    }
    for (name, theirs) in &new.providers {
        if !old.providers.contains_key(name) {
            found.extend(
                provider_difference(theirs, None)
                    .map(|difference| ("provider".to_owned(), difference)),
            );
        }
    }
    found
}

/// Only the schema has an argument's default, and tells whether it is sensitive anyway.
fn doubt_without_schema(
    difference: &mut Difference,
    object: &Object,
    setting: &str,
    is_block: bool,
) {
    let values = [&difference.old, &difference.new];
    let is_left_out = values
        .iter()
        .any(|value| value.as_ref().is_none_or(Value::is_null));
    let is_primitive = values
        .into_iter()
        .flatten()
        .any(|value| value.to_text().is_some());
    if is_left_out && is_primitive && (is_block || difference.path.is_empty()) {
        difference.how = How::Form("a value that may be the default");
    } else if difference.how == How::Sensitivity
        && attributes::may_be_secret(object.symbol(), setting)
    {
        difference.how = How::Form("what is marked as sensitive");
    }
}

pub(super) fn may_be_null_output(object: &Object) -> bool {
    object
        .settings
        .values()
        .any(|setting| setting.role == SettingRole::NullableOutput)
}

/// A change within one configuration is that configuration's own, and is not repeated for each user.
fn provider_difference(ours: &ProviderUse, theirs: Option<&ProviderUse>) -> Option<Difference> {
    let mut how = How::Form("the provider configuration");
    if let Some(theirs) = theirs {
        let mut found = values::differences(
            Some(&ours.settings),
            Some(&theirs.settings),
            Typing::Converted,
        );
        if ours.address == theirs.address {
            found.retain(|difference| {
                difference.path.first() != Some(&PathStep::Key("arguments".to_owned()))
            });
        }
        if found.is_empty() {
            return None;
        }
        if found.iter().any(Difference::is_certain) {
            how = How::Value;
        }
    }
    Some(Difference {
        path: Vec::new(),
        old: Some(ours.address.as_str().into()),
        new: theirs.map(|own| own.address.as_str().into()),
        how,
    })
}
