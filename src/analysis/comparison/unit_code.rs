//! The code that Terragrunt copies or generates beside a module. Its objects are not listed, so a change that reaches it is undecided.

use super::affected::{self, Affected};
use super::deployments::Pair;
use super::{Action, Change, Revisions};
use crate::model::{Address, Module, Role, Symbol, SymbolKind, Unit, free_variables, path};
use crate::syntax::{Location, Span};

pub(super) fn change<'o, 'n>(
    revisions: Revisions<'_, 'o, 'n>,
    pair: &Pair<'o, 'n>,
    affected: &Affected,
) -> Option<Change> {
    let (old, new) = pair.old.zip(pair.new)?;
    let units = old.unit().zip(new.unit())?;
    let undecided = |at: Location, reason: String| {
        Some(Change::new(
            Action::Undecided,
            Address::named("terragrunt"),
            at,
            reason,
        ))
    };
    if let Some(file) = revisions
        .changed
        .iter()
        .find(|file| is_copied(units.1, file))
    {
        let reason = format!("{file} changes, which Terragrunt copies beside the module");
        return undecided(units.1.own_file().locate(Span::at(0)), reason);
    }
    for file in revisions.changed {
        if [old.module.folder, new.module.folder].contains(&path::folder(file))
            && units.1.root.as_deref() != Some(units.1.folder)
            && let Some(at) = units.1.own_version_of(path::file_name(file))
        {
            return undecided(
                at,
                format!("{file} changes, and Terragrunt puts another file in its place"),
            );
        }
    }
    for file in revisions.changed_data_files() {
        if units.1.root.as_deref() != Some(units.1.folder) && path::is_within(&file, units.1.folder)
        {
            let inside = path::relative(units.1.folder, &file);
            let start = inside.split('/').next().unwrap_or_default();
            if let Some(code) = new
                .module
                .files
                .iter()
                .find(|code| code.text().contains(start))
            {
                return undecided(
                    code.locate(Span::at(0)),
                    format!("{file} changes, which Terragrunt copies beside the module"),
                );
            }
        }
    }
    let reaches_up =
        |module: &Module<'_>| module.files.iter().any(|file| file.text().contains(".."));
    if units.0.depth_in_copy() != units.1.depth_in_copy()
        && revisions
            .new
            .descendants(new.module)
            .into_iter()
            .any(reaches_up)
    {
        return undecided(
            units.1.own_file().locate(Span::at(0)),
            "Terragrunt copies other directories with the module now".to_owned(),
        );
    }
    let is_changed = |symbol: Symbol<'_>| match symbol.kind {
        SymbolKind::Variable => {
            !affected::are_same(
                old.module.definitions_in_force(symbol),
                new.module.definitions_in_force(symbol),
            ) || pair.has_new_inputs(revisions) && !has_same_input(revisions, units, symbol.name)
        }
        _ => {
            (old.module.declaration(symbol).is_some() || new.module.declaration(symbol).is_some())
                && (affected.includes(symbol) || affected.inside(symbol).is_some())
        }
    };
    for (code, at) in units.1.added_code() {
        let Some(file) = code else {
            if affected.is_nothing() && !pair.has_new_inputs(revisions) {
                continue;
            }
            return undecided(at, "the code that this generates cannot be told".to_owned());
        };
        let read = free_variables(file.root())
            .filter_map(Symbol::starting_at)
            .map(|(symbol, _)| symbol);
        let declared = file
            .root()
            .blocks("variable")
            .filter_map(Symbol::declared_by);
        if let Some(symbol) = read.chain(declared).find(|symbol| is_changed(*symbol)) {
            return undecided(
                at,
                format!("Terragrunt adds this code to the module, and {symbol} in it may change"),
            );
        }
    }
    None
}

/// Whether a file is configuration that a unit lays over the module of its `source`.
pub(super) fn is_copied(unit: &Unit<'_>, file: &str) -> bool {
    Role::of(file) == Role::Configuration
        && path::folder(file) == unit.folder
        && unit.root.as_deref() != Some(unit.folder)
}

fn has_same_input(
    revisions: Revisions<'_, '_, '_>,
    (old, new): (&Unit<'_>, &Unit<'_>),
    name: &str,
) -> bool {
    let [before, after] = [
        old.input(name).map(|input| input.value),
        new.input(name).map(|input| input.value),
    ];
    before == after
        && after.is_none_or(|value| value.cause().is_none())
        && revisions
            .changed
            .iter()
            .all(|file| Role::of(file) != Role::VarFile)
}
