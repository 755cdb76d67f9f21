//! Changes in what Terragrunt does around a module.

use std::collections::BTreeSet;
use std::iter;
use std::sync::Arc;

use super::settings::{reads_a_file, undecided};
use super::{Action, Change, DeploymentComparison, Revisions, affected};
use crate::model::{Address, Project, Role, Unit, path};
use crate::syntax::{Kind, Node, Span};

/// All that a unit says apart from its inputs and its source is Terragrunt's to work out.
pub(super) fn unit_settings<'o, 'n>(
    revisions: Revisions<'_, 'o, 'n>,
    old: &Unit<'o>,
    new: &Unit<'n>,
) -> Option<Change> {
    let (olds, news) = (settings_of(old), settings_of(new));
    let at = |item: Option<&Node<'_>>| {
        item.map_or(new.own_file().locate(Span::at(0)), |item| item.heading())
    };
    let is_backend = |item: &&Node<'_>| item.name() == "remote_state";
    if !affected::are_same(
        olds.iter().filter(is_backend).copied(),
        news.iter().filter(is_backend).copied(),
    ) {
        return Some(Change::new(
            Action::Update,
            Address::named("backend"),
            at(news.iter().find(is_backend)),
            "remote_state changes, so the next plan may read another state",
        ));
    }
    if !affected::are_same(olds.iter().copied(), news.iter().copied()) {
        let changed = news
            .iter()
            .find(|item| olds.iter().all(|old| !old.same_code(**item)));
        return Some(undecided(
            "terragrunt",
            at(changed),
            "a setting of Terragrunt changes",
        ));
    }
    if let Some((_, file)) =
        iter::zip(old.files(), new.files()).find(|(old, new)| old.path() != new.path())
    {
        return Some(undecided(
            "terragrunt",
            file.locate(Span::at(0)),
            "the unit includes this file from another place now, so the paths that it works out may change",
        ));
    }
    // A setting can read the inputs of an included file.
    let values = |item: &Node<'_>| {
        item.name() == "locals"
            || item.name() == "inputs"
                && !Arc::ptr_eq(item.file(), new.own_file())
                && !Arc::ptr_eq(item.file(), old.own_file())
                && exposes_includes(new)
    };
    let has_new_values = !affected::are_same(
        old.files()
            .flat_map(|file| file.root().items())
            .filter(values),
        new.files()
            .flat_map(|file| file.root().items())
            .filter(values),
    ) || revisions
        .changed_data_files()
        .iter()
        .any(|file| new.may_read(file))
        || !revisions.changed_var_files_of(new).is_empty();
    let reader = news
        .iter()
        .find(|item| !item.is_block("include") && item.descendants().any(reads_values))?;
    has_new_values.then(|| {
        undecided(
            "terragrunt",
            reader.heading(),
            "this setting of Terragrunt reads values that may have changed",
        )
    })
}

fn exposes_includes(unit: &Unit<'_>) -> bool {
    let mut includes = unit.own_file().root().blocks("include");
    includes.any(|include| include.get("expose").is_some())
}

fn reads_values(code: Node<'_>) -> bool {
    code.kind() == Kind::Variable && code.name() != "dependency" || reads_a_file(code)
}

fn settings_of<'a>(unit: &Unit<'a>) -> Vec<Node<'a>> {
    let mut items = Vec::new();
    for item in unit.files().flat_map(|file| file.root().items()) {
        match item.name() {
            "inputs" | "locals" => {}
            "terraform" => items.extend(item.items().filter(|inner| inner.name() != "source")),
            _ => items.push(item),
        }
    }
    items
}

/// The units that the change may reach, and whose code is not in the workspace.
pub(super) fn units_with_other_sources(
    revisions: Revisions<'_, '_, '_>,
) -> Vec<DeploymentComparison> {
    let Revisions {
        old, new, changed, ..
    } = revisions;
    let mut found = Vec::new();
    if changed
        .iter()
        .all(|file| new.sources.role(file) == Role::Configuration && !has_unit_beside(new, file))
    {
        return found;
    }
    let olds = old
        .all_units()
        .iter()
        .filter(|unit| unit.has_other_source())
        .map(|unit| unit.own_file().path());
    let news = new
        .all_units()
        .iter()
        .filter(|unit| unit.has_other_source())
        .map(|unit| unit.own_file().path());
    for own_path in BTreeSet::from_iter(olds.chain(news)) {
        let folder = path::folder(own_path);
        let is_reached = |file: &&String| match old
            .sources
            .hcl_file(file)
            .zip(new.sources.hcl_file(file))
        {
            Some((old, new)) if file.ends_with(".hcl") && affected::is_same_file(old, new) => false,
            _ if Role::of(file) == Role::Terragrunt => path::is_within(folder, path::folder(file)),
            _ => {
                path::folder(file) == folder && !file.ends_with(".md")
                    || [".hcl", ".yaml", ".yml", ".json", ".tfvars"]
                        .iter()
                        .any(|ending| file.ends_with(ending))
                        && !is_in_other_unit(new, file, folder)
            }
        };
        let Some(file) = changed.iter().find(is_reached) else {
            continue;
        };
        let Some(own) = new.sources.file(own_path).or(old.sources.file(own_path)) else {
            continue;
        };
        let mut compared = DeploymentComparison::new(folder, folder);
        let mut change = undecided(
            "terragrunt",
            own.locate(Span::at(0)),
            format!("{file} changes, and the unit's source is not in the workspace"),
        );
        change.remedy = Some("only a plan can tell: run `terragrunt plan`".to_owned());
        compared.changes.push(change);
        found.push(compared);
    }
    found
}

fn has_unit_beside(project: &Project<'_>, file: &str) -> bool {
    project.unit_in(path::folder(file)).is_some()
}

fn is_in_other_unit(project: &Project<'_>, file: &str, folder: &str) -> bool {
    has_unit_beside(project, file) && !path::is_within(folder, path::folder(file))
}
