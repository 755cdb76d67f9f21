//! The declarations whose values a change may touch. Equal code with equal inputs needs no evaluation.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::deployments::Pair;
use super::{Revisions, replay};
use crate::model::{
    Address, Assumption, META_ARGUMENTS, Module, Role, Symbol, SymbolKind, is_override,
};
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

type Inputs<'n> = BTreeSet<Symbol<'n>>;

struct Search<'r, 'o, 'n> {
    revisions: Revisions<'r, 'o, 'n>,
    /// By directory and affected inputs.
    known: FxHashMap<(&'n str, Inputs<'n>), Affected>,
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
        let mut inputs = Inputs::new();
        if pair.has_new_inputs(revisions) {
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
        .in_module(old.module, new.module, &inputs)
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
    fn in_callee(
        &mut self,
        old: &'o Module<'o>,
        new: &'n Module<'n>,
        inputs: &Inputs<'n>,
    ) -> Affected {
        if old.folder != new.folder {
            return Affected::All;
        }
        let key = (new.folder, inputs.clone());
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        // A module that calls itself meets this.
        self.known.insert(key.clone(), Affected::All);
        let affected = if are_same(
            old.blocks_in_force("provider"),
            new.blocks_in_force("provider"),
        ) {
            self.in_module(old, new, inputs)
        } else {
            Affected::All
        };
        self.known.insert(key, affected.clone());
        affected
    }

    fn in_module(
        &mut self,
        old: &'o Module<'o>,
        new: &'n Module<'n>,
        inputs: &Inputs<'n>,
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
        let mut changed = Vec::from_iter(inputs.iter().map(Symbol::to_string));
        if parts.has_other_changes {
            changed.extend(edited_names(old, new));
        }
        for name in &changed {
            parts.include(name);
        }

        let mut call_inputs: BTreeMap<Symbol<'n>, Inputs<'n>> = BTreeMap::new();
        let mut pending_calls: BTreeSet<Symbol<'n>> = new
            .blocks_in_force("module")
            .filter_map(Symbol::declared_by)
            .collect();
        let mut followed = FxHashSet::default();
        loop {
            while let Some(name) = changed.pop() {
                let Some(symbol) = Symbol::parse(&name).filter(|_| followed.insert(name.clone()))
                else {
                    continue;
                };
                for reference in new.own_references(symbol) {
                    let Some((user, _)) = Symbol::enclosing(reference.node) else {
                        continue;
                    };
                    let item = reference.node.top_item_name();
                    let is_meta = META_ARGUMENTS.contains(&item)
                        || matches!(item, "lifecycle" | "provider" | "");
                    if !is_meta && self.revisions.new.callee(new, user).is_some() {
                        let variable = Symbol::untyped(SymbolKind::Variable, item);
                        if call_inputs.entry(user).or_default().insert(variable) {
                            pending_calls.insert(user);
                        }
                        continue;
                    }
                    parts.include(&user.to_string());
                    if is_meta || self.passes_on_its_arguments(user) {
                        changed.push(user.to_string());
                    }
                }
            }
            let Some(call) = pending_calls.pop_first() else {
                return Affected::Only(Rc::new(parts));
            };
            let name = call.to_string();
            if parts.symbols.contains(&name) {
                continue;
            }
            let old_callee = old
                .resolve(call)
                .and_then(|call| self.revisions.old.callee(old, call));
            let inside = match (old_callee, self.revisions.new.callee(new, call)) {
                (Some(old), Some(new)) => {
                    self.in_callee(old, new, call_inputs.entry(call).or_default())
                }
                (None, None) => continue,
                _ => Affected::All,
            };
            if inside.includes_an_output() {
                changed.push(name.clone());
            }
            if !inside.is_nothing() {
                parts.calls.insert(name, inside);
            }
        }
    }

    /// What is read from a resource or a remote module is mostly known by its address alone.
    fn passes_on_its_arguments(&self, block: Symbol<'_>) -> bool {
        !block.kind.has_state()
            || block.ty == "terraform_data"
            || self
                .revisions
                .new
                .settings
                .assumptions
                .contains(&Assumption::Arguments)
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
    /// All of a module is affected with its call.
    fn include(&mut self, symbol: &str) {
        if symbol.starts_with("module.") {
            self.calls.insert(symbol.to_owned(), Affected::All);
        }
        self.symbols.insert(symbol.to_owned());
    }
}

/// The declarations that are new, gone or rewritten, and those that a new move or a removal names.
fn edited_names(old: &Module<'_>, new: &Module<'_>) -> Vec<String> {
    let mut names = Vec::new();
    for symbol in new.symbols() {
        if !are_same(
            old.definitions_in_force(symbol),
            new.definitions_in_force(symbol),
        ) {
            names.push(symbol.to_string());
        }
    }
    for symbol in old.symbols() {
        if new.definitions_in_force(symbol).is_empty() {
            names.push(symbol.to_string());
        }
    }
    let mut addresses = Vec::new();
    for (from, to) in replay::new_moves(Some(old), new) {
        addresses.extend([from, to]);
    }
    for removed in new.blocks_in_force("removed") {
        addresses.extend(removed.get("from").and_then(Address::from_node));
    }
    names.extend(addresses.iter().map(|address| address.0[0].name.clone()));
    names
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
        && is_override(old.file().path()) == is_override(new.file().path())
        && (old.text() == new.text() && !old.file().is_json() || old.same_code(new))
}
