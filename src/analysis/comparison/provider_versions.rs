//! Changes in what decides the version of a provider.

use std::collections::{BTreeMap, BTreeSet};

use super::deployments::Side;
use super::settings::undecided;
use super::{Change, Revisions};
use crate::model::{self, LOCK_FILE, Project, path};
use crate::syntax::{Location, Node, quote};

/// By source: what decides a provider's version, with a place that says so.
type Versions = BTreeMap<String, (BTreeSet<String>, Location)>;

pub(super) fn provider_versions<'o, 'n>(
    revisions: Revisions<'_, 'o, 'n>,
    old: Side<'o>,
    new: Side<'n>,
) -> Vec<Change> {
    let (mut olds, mut news) = (versions(revisions.old, old), versions(revisions.new, new));
    if olds.keys().ne(news.keys()) {
        add_implied_providers(&mut olds, revisions.old, old);
        add_implied_providers(&mut news, revisions.new, new);
    }
    let mut changes = Vec::new();
    for (source, (versions, at)) in &news {
        let Some((old_versions, _)) = olds.get(source) else {
            continue;
        };
        if versions != old_versions {
            let mut change = undecided(
                &format!("provider[{}]", quote(source)),
                at.clone(),
                "another version of the provider may be chosen",
            );
            change.argument = Some("version".to_owned());
            [change.old_value, change.new_value] = [old_versions, versions]
                .map(|all| Some(quote(&Vec::from_iter(all.iter().cloned()).join(", "))));
            changes.push(change);
        }
    }
    changes
}

/// The version in the lock file, or else the constraints of all the modules.
fn versions<'a>(project: &'a Project<'a>, side: Side<'a>) -> Versions {
    let mut versions = Versions::new();
    for module in project.descendants(side.module) {
        for entry in module.provider_requirements() {
            let constraint = entry
                .value()
                .entry("version")
                .map_or(entry.value(), Node::value)
                .string()
                .unwrap_or_default();
            let (constraints, at) = versions
                .entry(module.provider_source(entry.name()))
                .or_insert((BTreeSet::new(), entry.location()));
            if constraints.is_empty() {
                *at = entry.location();
            }
            constraints.extend(
                constraint
                    .split(',')
                    .map(|part| part.replace(' ', ""))
                    .filter(|part| !part.is_empty()),
            );
        }
        for block in module.blocks_in_force("provider") {
            if let (Some(name), Some(version)) = (block.label(0), block.get("version")) {
                let (constraints, _) = versions
                    .entry(module.provider_source(name))
                    .or_insert((BTreeSet::new(), version.location()));
                constraints.extend(
                    version
                        .string()
                        .unwrap_or_default()
                        .split(',')
                        .map(|part| part.replace(' ', "")),
                );
            }
        }
    }
    let folder = side.unit().map_or(side.module.folder, |unit| unit.folder);
    for block in project
        .sources
        .hcl_file(&path::child(folder, LOCK_FILE))
        .into_iter()
        .flat_map(|file| file.root().blocks("provider"))
    {
        if let Some((_, source)) = block.label(0).and_then(|address| address.split_once('/'))
            && let Some(version) = block.get("version")
        {
            // Constraints that shut the locked version out make `init` choose again.
            let (constraints, at) = versions
                .entry(source.to_owned())
                .or_insert((BTreeSet::new(), version.location()));
            let locked = version.string().unwrap_or_default();
            if constraints
                .iter()
                .all(|constraint| model::allows(constraint, &locked))
            {
                (*constraints, *at) = (BTreeSet::from([locked.into_owned()]), version.location());
            }
        }
    }
    versions
}

/// A provider that only its resources ask for may have any version.
fn add_implied_providers<'a>(versions: &mut Versions, project: &'a Project<'a>, side: Side<'a>) {
    for module in project.descendants(side.module) {
        for (symbol, block) in module.declarations() {
            if symbol.kind.has_attributes() {
                let name = module
                    .provider_of(symbol)
                    .split('.')
                    .next()
                    .unwrap_or_default();
                versions
                    .entry(module.provider_source(name))
                    .or_insert_with(|| (BTreeSet::new(), block.heading()));
            }
        }
    }
}
