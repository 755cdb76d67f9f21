//! Changes in how a deployment is run: its backend, its providers' versions, and what Terragrunt does around it.

use crate::model::LOCK_FILE;
use std::collections::{BTreeMap, BTreeSet};

use super::deployments::{Pair, Side};
use super::{Action, Change, DeploymentComparison, Revisions, affected};
use crate::eval::Cause;
use crate::model::{self, Address, Module, Project, Role, Symbol, Unit, free_variables, path};
use crate::syntax::{Kind, Location, Node, SourceFile, Span, quote};
use std::iter;
use std::sync::Arc;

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

fn undecided(name: &str, at: Location, reason: impl Into<String>) -> Change {
    Change::new(Action::Undecided, Address::named(name), at, reason)
}

/// A file that stays in a root's old directory, and that its code may still name.
fn files_left_behind<'n>(
    revisions: Revisions<'_, '_, 'n>,
    old: Side<'_>,
    new: Side<'n>,
) -> Option<Change> {
    let (sources, before) = (revisions.new.sources, old.module.folder);
    if before == new.module.folder || new.unit().is_some() {
        return None;
    }
    for (file, _) in sources.below(before) {
        let inside = path::relative(before, file);
        if sources.role(file) == Role::Other
            && !path::is_within(file, new.module.folder)
            && !sources.contains(&path::child(new.module.folder, &inside))
            && let Some(start) = inside.split('/').next()
            && let Some(code) = new
                .module
                .files
                .iter()
                .find(|code| code.text().contains(start))
        {
            return Some(undecided(
                "file",
                code.locate(Span::at(0)),
                format!("the root has moved, and {file} has not"),
            ));
        }
    }
    None
}

fn reads_a_known_file(code: Node<'_>) -> bool {
    reads_a_file(code)
        && code
            .child(1)
            .is_some_and(|file| free_variables(file).all(|variable| variable.name() == "path"))
        && code.name() != "fileset"
}

/// A path that leaves a root leads elsewhere once the root has another parent. A backend or a provider may follow it.
fn path_from_moved_root<'n>(
    revisions: Revisions<'_, '_, 'n>,
    old: Side<'_>,
    new: Side<'n>,
) -> Option<Change> {
    if path::folder(old.module.folder) == path::folder(new.module.folder) {
        return None;
    }
    let modules = revisions.new.descendants(new.module).into_iter();
    let files = modules
        .flat_map(|module| module.files.iter().copied())
        .chain(new.input_files());
    let leaves = |code: &Node<'_>| {
        matches!(code.kind(), Kind::String | Kind::Text)
            && (code.text().contains("../") || code.text().contains("/.."))
            && !code
                .top_block()
                .is_some_and(|block| block.is_block("module") && code.is_in_argument("source"))
            && !code.ancestors().any(reads_a_known_file)
    };
    let found = files
        .filter(|file| Role::of(file.path()) != Role::Terragrunt)
        .flat_map(|file| file.root().descendants())
        .find(leaves)?;
    Some(undecided(
        "path",
        found.location(),
        "the root has moved, so this path may lead to another place",
    ))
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
    if olds
        .iter()
        .map(|block| sorted_spelling(*block))
        .ne(news.iter().map(|block| sorted_spelling(*block)))
    {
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
    let is_unchanged = affected::are_same(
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

/// The same for blocks whose arguments are only in another order.
fn sorted_spelling(item: Node<'_>) -> String {
    if item.kind() != Kind::Block {
        return item.spelling(&|_| None);
    }
    let inner: BTreeSet<String> = item.items().map(sorted_spelling).collect();
    format!(
        "{} {:?} {inner:?}",
        item.name(),
        Vec::from_iter(item.labels().map(Node::name))
    )
}

/// By source: what decides a provider's version, with a place that says so.
type Versions = BTreeMap<String, (BTreeSet<String>, Location)>;

fn provider_versions<'o, 'n>(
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

/// All that a unit says apart from its inputs and its source is Terragrunt's to work out.
fn unit_settings<'o, 'n>(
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

fn reads_a_file(code: Node<'_>) -> bool {
    code.kind() == Kind::Call && (code.name().contains("file") || code.name().starts_with("read_"))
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
