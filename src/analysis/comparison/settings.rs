//! Changes in how a deployment is run: its backend, the values that it needs, and all else that is no object.

use std::collections::BTreeSet;

use super::deployments::{Pair, Side};
use super::moved_root::{files_left_behind, path_from_moved_root};
use super::provider_versions::provider_versions;
use super::unit_settings::unit_settings;
use super::{Action, Change, Revisions, affected};
use crate::eval::Cause;
use crate::model::{
    self, Address, Module, Project, Role, Symbol, SymbolKind, free_variables, path,
};
use crate::syntax::{Kind, Location, Node, SourceFile, Span};

pub(super) fn changes<'o, 'n>(
    revisions: Revisions<'_, 'o, 'n>,
    pair: &Pair<'o, 'n>,
) -> Vec<Change> {
    let (Some(old), Some(new)) = (pair.old, pair.new) else {
        return Vec::new();
    };
    let mut changes = Vec::from_iter(backend(
        revisions,
        old.module,
        new.module,
        pair.has_new_inputs(revisions),
    ));
    changes.extend(changed_backend_file(revisions, new));
    changes.extend(provider_versions(revisions, old, new));
    changes.extend(new_required_variables(revisions, old, new));
    changes.extend(changed_links(revisions, new));
    changes.extend(path_from_moved_root(revisions, old, new));
    changes.extend(files_left_behind(revisions, old, new));
    match (old.unit(), new.unit()) {
        (Some(old), Some(new)) => changes.extend(unit_settings(revisions, old, new)),
        (None, None) => {}
        (old, new) => {
            let file = new
                .map(|unit| unit.own_file().clone())
                .or(old.map(|unit| unit.own_file().clone()));
            changes.extend(file.map(|file| {
                undecided(
                    "terragrunt",
                    file.locate(Span::at(0)),
                    "only one revision is run by Terragrunt",
                )
            }));
        }
    }
    changes
}

pub(super) fn undecided(name: &str, at: Location, reason: impl Into<String>) -> Change {
    Change::new(Action::Undecided, Address::named(name), at, reason)
}

/// The data files and the calls that go through a symbolic link that has changed.
fn changed_links<'n>(revisions: Revisions<'_, '_, 'n>, root: Side<'n>) -> Vec<Change> {
    let project = revisions.new;
    let links: Vec<&String> = revisions
        .changed
        .iter()
        .filter(|path| !project.sources.contains(path))
        .collect();
    let mut changes = Vec::new();
    for link in revisions
        .changed
        .iter()
        .filter(|path| revisions.old.sources.contains(path))
    {
        if project.sources.role(link) == Role::Other
            && project.sources.storage().resolve(link).as_ref() != Some(link)
            && project
                .descendants(root.module)
                .iter()
                .any(|module| project.owner(link) == Some(module.folder))
            && revisions.old.sources.storage().read(link).ok()
                != project.sources.storage().read(link).ok()
        {
            let at = SourceFile::unreadable(link, "it is a link").locate(Span::at(0));
            changes.push(undecided(
                "file",
                at,
                format!("the link {link} may lead to another file now"),
            ));
        }
    }
    if links.is_empty() {
        return changes;
    }
    for module in project.descendants(root.module) {
        for source in module
            .blocks_in_force("module")
            .filter_map(|call| call.get("source"))
        {
            if let Some(folder) = source
                .string()
                .and_then(|text| path::join(module.folder, &text))
                && let Some(link) = links.iter().find(|link| path::is_within(&folder, link))
                && project.sources.storage().resolve(link).as_ref() != Some(link)
            {
                changes.push(undecided(
                    "source",
                    source.location(),
                    format!("it goes through the link {link}, which changed"),
                ));
            }
        }
    }
    changes
}

/// The blocks in `terraform` that say where and how the state is kept.
fn state_settings<'a>(module: &Module<'a>) -> Vec<Node<'a>> {
    let items = module.blocks_in_force("terraform").flat_map(Node::items);
    items
        .filter(|item| {
            matches!(
                item.name(),
                "backend" | "cloud" | "encryption" | "state_store"
            )
        })
        .collect()
}

fn backend(
    revisions: Revisions<'_, '_, '_>,
    old: &Module<'_>,
    new: &Module<'_>,
    has_new_inputs: bool,
) -> Option<Change> {
    let (olds, news) = (state_settings(old), state_settings(new));
    let reason = "the backend changes, so the next plan may read another state";
    let is_written_alike = |is_exact| {
        let spell = |block: &Node<'_>| sorted_spelling(*block, is_exact);
        olds.iter().map(spell).eq(news.iter().map(spell))
    };
    if !is_written_alike(false) {
        let at = news
            .first()
            .map(|block| block.heading())
            .or(olds.first().map(|block| block.heading()))?;
        return Some(Change {
            is_in_base: news.is_empty(),
            ..Change::new(Action::Update, Address::named("backend"), at, reason)
        });
    }
    // OpenTofu evaluates variables and locals there.
    let reference = news
        .iter()
        .flat_map(|block| free_variables(*block))
        .find(|root| matches!(root.name(), "var" | "local"))?;
    let is_unchanged = is_written_alike(true)
        && affected::are_same(
            old.blocks("locals").chain(old.blocks("variable")),
            new.blocks("locals").chain(new.blocks("variable")),
        );
    let mut locals = new.blocks("locals").flat_map(Node::descendants);
    let reads_the_disk = locals
        .any(|code| reads_a_file(code) || code.kind() == Kind::Variable && code.name() == "path");
    let has_other_files = old.folder != new.folder || !revisions.changed_data_files().is_empty();
    (has_new_inputs || !is_unchanged || reads_the_disk && has_other_files).then(|| {
        undecided(
            "backend",
            reference.location(),
            "the backend reads values that may have changed",
        )
    })
}

/// A file for `init -backend-config` that says something else now.
fn changed_backend_file(revisions: Revisions<'_, '_, '_>, root: Side<'_>) -> Option<Change> {
    state_settings(root.module).first()?;
    for path in revisions.changed {
        if model::is_for_backend(path)
            && revisions.new.owner(path) == Some(root.module.folder)
            && let Some(old) = revisions.old.sources.hcl_file(path)
            && let Some(new) = revisions.new.sources.hcl_file(path)
            && !affected::is_same_file(old, new)
        {
            return Some(undecided(
                "backend",
                new.locate(Span::at(0)),
                "the backend's settings change, so the next plan may read another state",
            ));
        }
    }
    None
}

/// The same for blocks whose arguments are only in another order. Unless it is exact, all locals and variables are alike.
fn sorted_spelling(item: Node<'_>, is_exact: bool) -> String {
    if item.kind() != Kind::Block {
        return item.spelling(&|code| {
            let kind = Symbol::named_by(code)?.kind;
            (!is_exact && matches!(kind, SymbolKind::Local | SymbolKind::Variable))
                .then(String::new)
        });
    }
    let inner: BTreeSet<String> = item
        .items()
        .map(|own| sorted_spelling(own, is_exact))
        .collect();
    format!(
        "{} {:?} {inner:?}",
        item.name(),
        Vec::from_iter(item.labels().map(Node::name))
    )
}

fn new_required_variables<'o, 'n>(
    revisions: Revisions<'_, 'o, 'n>,
    old: Side<'o>,
    new: Side<'n>,
) -> Vec<Change> {
    let mut changes = Vec::new();
    for block in new.module.blocks_in_force("variable") {
        let Some(variable) = Symbol::declared_by(block) else {
            continue;
        };
        if is_missing(revisions.new, new, variable) && !is_missing(revisions.old, old, variable) {
            let change = undecided(
                &variable.to_string(),
                block.heading(),
                "it needs a value now, and nothing here gives one",
            );
            changes.push(Change {
                cause: Some(Cause::NoValue(variable.to_string())),
                ..change
            });
        }
    }
    changes
}

fn is_missing<'a>(project: &'a Project<'a>, side: Side<'a>, variable: Symbol<'_>) -> bool {
    side.module.declaration(variable).is_some()
        && side.module.argument(variable, "default").is_none()
        && !side
            .deployment
            .is_some_and(|deployment| project.gives(deployment, variable.name))
}

pub(super) fn reads_a_file(code: Node<'_>) -> bool {
    code.kind() == Kind::Call && (code.name().contains("file") || code.name().starts_with("read_"))
}
