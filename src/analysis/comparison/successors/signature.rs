//! What tells one object from another: its values, its code, or the name that it has outside Terraform.

use std::collections::{BTreeMap, BTreeSet};

use super::Declaration;
use crate::analysis::comparison::inventory::{Object, ObjectKind, Setting, without_sensitivity};
use crate::analysis::comparison::values;
use crate::eval::{Digest, Digester, Nothing, Value};
use crate::model::{Project, Symbol, SymbolKind, Usage, attributes, merged_items};
use crate::syntax::{Node, quote};

/// The settings whose `name` entry names the whole object.
const NAME_HOLDERS: [&str; 5] = ["metadata", "manifest", "tags", "input", "triggers_replace"];

/// What two objects must share for a move to keep one as the other: a resource's type, or a call's source.
pub(super) fn class(object: &Object) -> String {
    match object.kind {
        ObjectKind::Resource => object.symbol().ty.to_owned(),
        _ => {
            let source = object
                .settings
                .get("source")
                .and_then(|source| source.value.as_str())
                .unwrap_or_default();
            format!("module {}", source.split('?').next().unwrap_or_default())
        }
    }
}

fn arguments(object: &Object) -> impl Iterator<Item = (&String, &Setting)> {
    object.settings.iter().filter(|(name, _)| {
        object.kind == ObjectKind::Resource || !matches!(name.as_str(), "source" | "version")
    })
}

pub(super) fn loose_digest(value: &Value) -> Option<Digest> {
    values::digest(&attributes::without_types(&without_sensitivity(value)))
}

/// Equal for objects of one class in which no argument differs.
pub(super) fn of_values(object: &Object) -> Option<Digest> {
    let scope = Nothing::default();
    let mut digester = Digester::new(&scope, &class(object));
    for (name, setting) in arguments(object) {
        digester.text(name).digest(loose_digest(&setting.value));
    }
    for (name, provider) in &object.providers {
        digester.text(name).digest(loose_digest(&provider.settings));
    }
    digester.finish()
}

/// Equal for objects of one class that have the same name outside Terraform.
pub(super) fn of_name(object: &Object) -> Option<Digest> {
    let scope = Nothing::default();
    let mut digester = Digester::new(&scope, &class(object));
    for (argument, name) in names(object)? {
        digester.text(argument).digest(loose_digest(name));
    }
    digester.finish()
}

fn names(object: &Object) -> Option<Vec<(&str, &Value)>> {
    let mut names: Vec<(&str, &Value)> = Vec::new();
    for (name, setting) in arguments(object) {
        if attributes::names_object(object.symbol(), name) && is_given(&setting.value) {
            names.push((name, &setting.value));
        }
    }
    if names.is_empty() {
        let holder = NAME_HOLDERS
            .into_iter()
            .find_map(|holder| Some((holder, name_inside(&object.settings.get(holder)?.value)?)));
        names.push(holder?);
    }
    Some(names)
}

/// Whether no part of an object's name is known. Many objects may take theirs from one variable.
pub(super) fn has_unknown_name(object: &Object) -> bool {
    let is_unknown = |name: &Value| name.pieces().iter().all(|piece| piece.cause().is_some());
    names(object).is_some_and(|names| names.iter().all(|(_, name)| is_unknown(name)))
}

pub(super) fn is_named(object: &Object, name: &str) -> bool {
    names(object).is_some_and(|names| names.iter().any(|(_, own)| own.as_str() == Some(name)))
}

/// Whether a called module spells out the name of its object, which is then the same for each caller.
pub(super) fn has_fixed_name<'a>(project: &'a Project<'a>, object: &Object) -> bool {
    let Some((module, names)) = project.module(&object.folder).zip(names(object)) else {
        return false;
    };
    let is_spelled = |name: &str| {
        module
            .files
            .iter()
            .any(|file| file.text().contains(&quote(name)))
    };
    object.address.0.len() > 1
        && names
            .iter()
            .all(|(_, name)| name.as_str().is_some_and(is_spelled))
}

/// Whether another block of an object's module and type gives its name by the same code, which then names no one object.
pub(super) fn has_written_namesake<'a>(project: &'a Project<'a>, object: &Object) -> bool {
    let Some(module) = project.module(&object.folder) else {
        return false;
    };
    let own = object.symbol();
    let name_of = |block| {
        let definitions = module.definitions(block).iter();
        let nested = definitions
            .flat_map(|own| own.blocks("metadata"))
            .filter_map(|metadata| metadata.get("name"));
        let holders = NAME_HOLDERS
            .iter()
            .filter_map(|holder| module.argument(block, holder));
        let inside = holders
            .filter_map(|holder| holder.entry("name").or(holder.entry("Name")))
            .map(Node::value);
        module
            .argument(block, "name")
            .into_iter()
            .chain(inside)
            .chain(nested)
            .next()
    };
    let mut others = module
        .symbols()
        .into_iter()
        .filter(|other| (other.kind, other.ty) == (own.kind, own.ty) && *other != own);
    let source = |block| module.argument(block, "source").map(Node::text);
    let Some(name) = name_of(own) else {
        return false;
    };
    let gives_name = |other| match name_of(other) {
        Some(theirs) if theirs.same_code(name) => true,
        // A repeated block may take it from its table.
        _ => {
            name.string().is_some()
                && module
                    .repeater(other)
                    .is_some_and(|table| module.follow_locals(table).text().contains(name.text()))
        }
    };
    others.any(|other| source(other) == source(own) && gives_name(other))
}

/// A prefix is often the same for many objects.
pub(super) fn has_only_prefix(object: &Object) -> bool {
    let mut names = arguments(object)
        .filter(|(name, setting)| {
            attributes::names_object(object.symbol(), name) && is_given(&setting.value)
        })
        .peekable();
    names.peek().is_some() && names.all(|(name, _)| name.ends_with("_prefix"))
}

pub(super) fn share_name(old: &Object, new: &Object) -> bool {
    of_name(old).is_some_and(|name| of_name(new) == Some(name))
}

/// Whether both objects have a name, and not the same one.
pub(super) fn names_differ(old: &Object, new: &Object) -> bool {
    let names = of_name(old).zip(of_name(new));
    names.is_some_and(|(before, after)| before != after)
}

fn is_given(name: &Value) -> bool {
    !name.is_null() && name.as_str() != Some("")
}

fn name_inside(value: &Value) -> Option<&Value> {
    if let Some([block]) = value.items() {
        return name_inside(block);
    }
    let entries = value.entries()?;
    entries
        .get("name")
        .or(entries.get("Name"))
        .filter(|name| is_given(name))
        .or_else(|| name_inside(entries.get("metadata")?))
}

/// Equal for blocks whose code is the same, but for layout, repetition, the order of arguments, and the
/// references to blocks that were renamed.
pub(super) fn of_code<'a>(
    project: &'a Project<'a>,
    object: &Object,
    renames: &BTreeMap<Declaration, String>,
) -> Option<Digest> {
    let own = object.symbol();
    let name_now = |code| {
        let symbol = Symbol::named_by(code)?;
        if symbol == own {
            return Some("self".to_owned());
        }
        Some(
            renames
                .get(&(object.folder.clone(), symbol.to_string()))
                .cloned()
                .unwrap_or(symbol.to_string()),
        )
    };
    let mut items = BTreeSet::new();
    for item in merged_items(project.module(&object.folder)?.definitions(own)) {
        let is_source =
            own.kind == SymbolKind::Module && matches!(item.name(), "source" | "version");
        if !is_source && !matches!(item.name(), "count" | "for_each" | "depends_on") {
            // A change of line ends is no change of code.
            items.insert(item.spelling(&name_now).replace("\\r", ""));
        }
    }
    Some(Digest::of_bytes(
        format!("{} {items:?}", class(object)).as_bytes(),
    ))
}

/// Equal for blocks of one class in one module that the same arguments of the same declarations read.
pub(super) fn of_readers<'a>(
    project: &'a Project<'a>,
    object: &Object,
    renames: &BTreeMap<Declaration, String>,
) -> Option<Digest> {
    let module = project.module(&object.folder)?;
    let mut readers = BTreeSet::new();
    for reference in module
        .own_references(object.symbol())
        .iter()
        .filter(|reference| reference.usage == Usage::Value)
    {
        let user = Symbol::user_of(reference.node)?.to_string();
        let user = renames
            .get(&(object.folder.clone(), user.clone()))
            .cloned()
            .unwrap_or(user);
        readers.insert((user, reference.node.top_item_name()));
    }
    let text = format!("{} {} {readers:?}", object.folder, class(object));
    (!readers.is_empty()).then(|| Digest::of_bytes(text.as_bytes()))
}

/// From 0 to 2: how alike two objects are in their labels and in their arguments.
pub(super) fn likeness(old: &Object, new: &Object) -> f64 {
    let label = |object: &Object| {
        Vec::from_iter(
            object
                .address
                .0
                .iter()
                .filter_map(|step| Some(step.symbol()?.name.replace('-', "_"))),
        )
        .join("_")
    };
    let mut agreeing = 0.0;
    for (name, setting) in arguments(old) {
        if let Some(other) = new.settings.get(name) {
            agreeing += if loose_digest(&setting.value) == loose_digest(&other.value) {
                1.0
            } else {
                0.25
            };
        }
    }
    strsim::sorensen_dice(&label(old), &label(new))
        + agreeing / old.settings.len().max(new.settings.len()).max(1) as f64
}
