//! The declarations whose values a change may touch. Equal code with equal inputs needs no evaluation.

use std::iter;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::deployments::Pair;
use super::{Revisions, replay};
use crate::model::{Address, Module, Role, Symbol};
use crate::syntax::{Node, SourceFile};

/// The affected part of a module and of those that it calls.
#[derive(Clone)]
pub(super) enum Affected {
    All,
    Only(Rc<Parts>),
}

#[derive(Default)]
pub(super) struct Parts {
    symbols: FxHashSet<String>,
    calls: FxHashMap<String, Affected>,
    /// Whether a block that declares no symbol has changed.
    has_other_changes: bool,
}

struct Search<'r, 'o, 'n> {
    revisions: Revisions<'r, 'o, 'n>,
    /// By directory, for modules whose inputs are the same.
    known: FxHashMap<&'n str, Affected>,
}

impl Affected {
    pub fn in_deployment<'o, 'n>(revisions: Revisions<'_, 'o, 'n>, pair: &Pair<'o, 'n>) -> Self {
        let (Some(old), Some(new)) = (pair.old, pair.new) else {
            return Self::All;
        };
        let workspaces = (
            old.deployment.map(|own| &own.workspace),
            new.deployment.map(|own| &own.workspace),
        );
        if !revisions.changed_data_files().is_empty() || workspaces.0 != workspaces.1 {
            return Self::All;
        }
        let mut inputs = Vec::new();
        if pair.has_new_inputs() {
            inputs.extend(
                new.module
                    .blocks("variable")
                    .filter_map(Symbol::declared_by),
            );
        }
        Search {
            revisions,
            known: FxHashMap::default(),
        }
        .in_module(old.module, new.module, inputs)
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Only(parts) if parts.symbols.is_empty() && parts.calls.is_empty() && !parts.has_other_changes)
    }

    pub fn includes(&self, symbol: Symbol<'_>) -> bool {
        match self {
            Self::All => true,
            Self::Only(parts) => parts.symbols.contains(&symbol.to_string()),
        }
    }

    /// What is affected in the module of a call, if anything is.
    pub fn inside(&self, call: Symbol<'_>) -> Option<&Self> {
        match self {
            Self::All => Some(self),
            Self::Only(parts) => parts.calls.get(&call.to_string()),
        }
    }

    fn includes_an_output(&self) -> bool {
        match self {
            Self::All => true,
            Self::Only(parts) => parts.symbols.iter().any(|name| name.starts_with("output.")),
        }
    }
}

impl<'o, 'n> Search<'_, 'o, 'n> {
    fn in_callee(&mut self, old: &'o Module<'o>, new: &'n Module<'n>) -> Affected {
        if let Some(known) = self.known.get(new.folder)
            && old.folder == new.folder
        {
            return known.clone();
        }
        // A module that calls itself meets this.
        self.known.insert(new.folder, Affected::All);
        let has_new_providers = !are_same(
            old.blocks_in_force("provider"),
            new.blocks_in_force("provider"),
        );
        let affected = if has_new_providers {
            Affected::All
        } else {
            self.in_module(old, new, Vec::new())
        };
        self.known.insert(new.folder, affected.clone());
        affected
    }

    fn in_module(
        &mut self,
        old: &'o Module<'o>,
        new: &'n Module<'n>,
        mut pending: Vec<Symbol<'n>>,
    ) -> Affected {
        if old.folder != new.folder
            || self.may_read_changed_var_file(new)
            || !are_same(old.provider_requirements(), new.provider_requirements())
        {
            return Affected::All;
        }
        let mut parts = Parts {
            has_other_changes: !has_same_code(old, new),
            ..Parts::default()
        };
        let mut gone = Vec::new();
        if parts.has_other_changes {
            pending.extend(new.symbols().into_iter().filter(|symbol| {
                !are_same(
                    old.definitions_in_force(*symbol),
                    new.definitions_in_force(*symbol),
                )
            }));
            gone.extend(
                old.symbols()
                    .into_iter()
                    .filter(|symbol| new.definitions_in_force(*symbol).is_empty())
                    .map(|symbol| symbol.to_string()),
            );
            for (from, to) in replay::new_moves(Some(old), new) {
                gone.extend(
                    from.0
                        .into_iter()
                        .take(1)
                        .chain(to.0.into_iter().take(1))
                        .map(|step| step.name),
                );
            }
            for removed in new.blocks_in_force("removed") {
                gone.extend(
                    removed
                        .get("from")
                        .and_then(Address::from_node)
                        .map(|from| from.0[0].name.clone()),
                );
            }
        }
        let mut changed_values: Vec<String> = gone
            .into_iter()
            .chain(pending.iter().map(Symbol::to_string))
            .collect();
        for name in &changed_values {
            parts.include(name);
        }

        for call in new
            .blocks_in_force("module")
            .filter_map(Symbol::declared_by)
        {
            let name = call.to_string();
            if parts.calls.contains_key(&name) {
                continue;
            }
            let old_callee = old
                .resolve(call)
                .and_then(|call| self.revisions.old.callee(old, call));
            let inside = match (old_callee, self.revisions.new.callee(new, call)) {
                (Some(old), Some(new)) => self.in_callee(old, new),
                (None, None) => continue,
                _ => Affected::All,
            };
            if inside.includes_an_output() {
                changed_values.push(name.clone());
            }
            if !inside.is_nothing() {
                parts.calls.insert(name, inside);
            }
        }

        while let Some(name) = changed_values.pop() {
            let references =
                Symbol::parse(&name).map_or(&[][..], |symbol| new.own_references(symbol));
            for user in references
                .iter()
                .filter_map(|reference| Symbol::enclosing(reference.node))
            {
                let user = user.0.to_string();
                if parts.include(&user) {
                    changed_values.push(user);
                }
            }
        }
        Affected::Only(Rc::new(parts))
    }

    fn may_read_changed_var_file(&self, module: &Module<'_>) -> bool {
        self.revisions
            .changed
            .iter()
            .any(|path| Role::of(path) == Role::VarFile)
            && module
                .files
                .iter()
                .any(|file| file.text().contains(".tfvars"))
    }
}

impl Parts {
    /// A call whose own arguments are affected affects all of its module. True if the symbol is new here.
    fn include(&mut self, symbol: &str) -> bool {
        if symbol.starts_with("module.") {
            self.calls.insert(symbol.to_owned(), Affected::All);
        }
        self.symbols.insert(symbol.to_owned())
    }
}

/// Whether two revisions of a module differ only in layout, comments and older spellings.
pub(super) fn has_same_code(old: &Module<'_>, new: &Module<'_>) -> bool {
    old.files.len() == new.files.len()
        && iter::zip(&old.files, &new.files)
            .all(|(old, new)| old.path() == new.path() && is_same_file(old, new))
}

pub(super) fn is_same_file(old: &Arc<SourceFile>, new: &Arc<SourceFile>) -> bool {
    Arc::ptr_eq(old, new)
        || old.error().or(new.error()).is_none() && is_same(old.root(), new.root())
}

pub(super) fn are_same<'o, 'n>(
    old: impl IntoIterator<Item = Node<'o>>,
    new: impl IntoIterator<Item = Node<'n>>,
) -> bool {
    let (old, new) = (Vec::from_iter(old), Vec::from_iter(new));
    old.len() == new.len() && iter::zip(old, new).all(|(old, new)| is_same(old, new))
}

fn is_same(old: Node<'_>, new: Node<'_>) -> bool {
    old.file().is_json() == new.file().is_json()
        && (old.text() == new.text() && !old.file().is_json() || old.same_code(new))
}
