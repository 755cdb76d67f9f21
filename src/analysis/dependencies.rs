//! What each declaration of a module depends on. A module call counts as one node, so a loop seen
//! here may be none to Terraform, but no loop is missed.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Module, Project, Reference, Symbol, SymbolKind, Usage};
use crate::syntax::Node;

pub struct Dependencies<'a> {
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    uses: FxHashMap<Symbol<'a>, Vec<(Symbol<'a>, Reference<'a>)>>,
}

impl<'a> Dependencies<'a> {
    pub fn of(project: &'a Project<'a>, module: &'a Module<'a>) -> Self {
        let mut uses: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (&used, references) in module.reference_index() {
            for reference in references {
                let is_test = module
                    .tests
                    .iter()
                    .any(|file| file.root().encloses(reference.node));
                if !is_test && let Some(user) = user_of(reference.node) {
                    uses.entry(user).or_default().push((used, *reference));
                }
            }
        }
        for list in uses.values_mut() {
            list.sort_by_key(|(_, reference)| {
                (reference.node.file().path(), reference.node.span())
            });
        }
        Self {
            project,
            module,
            uses,
        }
    }

    /// The references written in a declaration, in order.
    pub fn uses(&self, user: Symbol<'a>) -> &[(Symbol<'a>, Reference<'a>)] {
        self.uses.get(&user).map_or(&[], Vec::as_slice)
    }

    /// All that some declarations depend on, at any distance. It holds one of them only if that is depended on.
    pub fn reach(&self, starts: impl IntoIterator<Item = Symbol<'a>>) -> FxHashSet<Symbol<'a>> {
        let mut pending = Vec::from_iter(starts);
        let mut reached = FxHashSet::default();
        while let Some(user) = pending.pop() {
            let implied = default_providers(self.project, self.module, user)
                .into_iter()
                .map(default_provider);
            for used in self.used_by(user).chain(implied) {
                if reached.insert(used) {
                    pending.push(used);
                }
            }
        }
        reached
    }

    /// The declarations that one refers to itself.
    pub fn used_by(&self, user: Symbol<'a>) -> impl Iterator<Item = Symbol<'a>> {
        self.uses(user).iter().map(|(used, _)| *used)
    }

    /// Whether a declaration is another one, or depends on it at any distance.
    pub fn leads_to(&self, start: Symbol<'a>, goal: Symbol<'a>) -> bool {
        start == goal || self.reach([start]).contains(&goal)
    }

    /// Whether a declaration names another in `depends_on`, or elsewhere outside an expression.
    pub fn lists(&self, user: Symbol<'a>, awaited: Symbol<'a>) -> bool {
        self.uses(user)
            .iter()
            .any(|(used, reference)| *used == awaited && reference.usage != Usage::Value)
    }

    /// Whether a symbol's value may be ephemeral, and so cannot pass everywhere.
    pub fn is_ephemeral(&self, symbol: Symbol<'a>) -> bool {
        let (mut pending, mut seen) = (vec![symbol], FxHashSet::default());
        while let Some(symbol) = pending.pop() {
            if !seen.insert(symbol) {
                continue;
            }
            if symbol.kind == SymbolKind::Ephemeral || self.module.is_ephemeral(symbol) {
                return true;
            }
            if symbol.kind == SymbolKind::Local {
                pending.extend(self.used_by(symbol));
            }
            if let Some(callee) = self.project.callee(self.module, symbol) {
                let mut outputs = callee.blocks("output").filter_map(Symbol::declared_by);
                if outputs.any(|output| callee.is_ephemeral(output)) {
                    return true;
                }
            }
        }
        false
    }
}

/// A provider's configuration without an alias.
fn default_provider(name: &str) -> Symbol<'_> {
    Symbol {
        kind: SymbolKind::Provider,
        ty: name,
        name: "",
    }
}

/// The declaration or the provider configuration in which some code stands.
pub fn user_of(code: Node<'_>) -> Option<Symbol<'_>> {
    if let Some((symbol, _)) = Symbol::enclosing(code) {
        return Some(symbol);
    }
    let block = code.top_block()?;
    if !block.is_block("provider") {
        return None;
    }
    Some(default_provider(block.label(0)?))
}

/// The providers whose default configuration a block uses, or hands down. Those that a remote module
/// inherits cannot be seen.
pub fn default_providers<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
) -> Vec<&'a str> {
    let (mut pending, mut seen, mut names) =
        (vec![(module, symbol)], FxHashSet::default(), Vec::new());
    while let Some((module, symbol)) = pending.pop() {
        match symbol.kind {
            SymbolKind::Resource | SymbolKind::Data | SymbolKind::Ephemeral => {
                let name = module.provider_of(symbol);
                if name != "terraform" && !name.contains('.') {
                    names.push(name);
                }
            }
            SymbolKind::Module => {
                if let Some(passed) = module.argument(symbol, "providers") {
                    let values = passed
                        .children()
                        .map(|entry| entry.value().text().trim_matches('"'));
                    names.extend(values.filter(|name| !name.contains('.')));
                } else if let Some(callee) = project.callee(module, symbol)
                    && seen.insert(callee.folder)
                {
                    pending.extend(callee.declarations().map(|(inner, _)| (callee, inner)));
                }
            }
            _ => {}
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// A provider that a called module configures itself, at any depth. Such a call takes neither
/// `for_each` nor `depends_on`.
pub fn own_provider<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    call: Symbol<'a>,
) -> Option<Node<'a>> {
    let mut pending = vec![(module, call)];
    let mut seen = FxHashSet::default();
    while let Some((caller, call)) = pending.pop() {
        let Some(callee) = project.callee(caller, call) else {
            continue;
        };
        if !seen.insert(callee.folder) {
            continue;
        }
        for provider in callee.blocks("provider") {
            if provider.items().any(|item| item.name() != "alias") {
                return Some(provider);
            }
        }
        for inner in callee.blocks("module").filter_map(Symbol::declared_by) {
            pending.push((callee, inner));
        }
    }
    None
}

/// Whether a block is a data source, or a call that may hold one. A `depends_on` delays its reading.
pub fn may_read_data<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
) -> bool {
    let (mut pending, mut seen) = (vec![(module, symbol)], FxHashSet::default());
    while let Some((module, symbol)) = pending.pop() {
        match (symbol.kind, project.callee(module, symbol)) {
            (SymbolKind::Data, _) | (SymbolKind::Module, None) => return true,
            (SymbolKind::Module, Some(callee)) if seen.insert(callee.folder) => {
                pending.extend(callee.declarations().map(|(inner, _)| (callee, inner)));
            }
            _ => {}
        }
    }
    false
}
