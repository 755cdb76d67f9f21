//! What each declaration of a module depends on. A module call counts as one node, so a loop seen
//! here may be none to Terraform, but no loop is missed.

use rustc_hash::FxHashSet;

use crate::model::{
    Address, Module, Project, Reference, Repetition, Symbol, SymbolKind, Usage, builtin_uses,
    free_variables,
};
use crate::syntax::{Kind, Node};

pub struct Dependencies<'a> {
    project: &'a Project<'a>,
    module: &'a Module<'a>,
}

impl<'a> Dependencies<'a> {
    pub fn of(project: &'a Project<'a>, module: &'a Module<'a>) -> Self {
        Self { project, module }
    }

    /// The references written in a declaration, in order.
    pub fn uses(&self, user: Symbol<'a>) -> &[(Symbol<'a>, Reference<'a>)] {
        self.module.references_in(user)
    }

    /// All that some declarations depend on, at any distance. It holds one of them only if that is depended on.
    pub fn reach(&self, starts: impl IntoIterator<Item = Symbol<'a>>) -> FxHashSet<Symbol<'a>> {
        let mut pending = Vec::from_iter(starts);
        let mut reached = FxHashSet::default();
        while let Some(user) = pending.pop() {
            let implied = default_providers(self.project, self.module, user)
                .into_iter()
                .map(Symbol::default_provider);
            for used in self
                .used_by(user)
                .chain(implied)
                .chain(self.read_by_imports(user))
            {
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

    /// What the imports into a resource or a call read.
    fn read_by_imports(&self, target: Symbol<'a>) -> impl Iterator<Item = Symbol<'a>> {
        let name = Address::of(target, None);
        let imports = self.module.import_reads().range(name..);
        imports
            .take_while(move |(address, _)| address.starts_at(target))
            .flat_map(|(_, reads)| reads)
            .map(|(used, _)| *used)
            .filter(move |used| *used != target)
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

    /// Whether what some code reads of a symbol may be ephemeral, and so cannot pass everywhere.
    pub fn is_ephemeral(&self, symbol: Symbol<'a>, code: Node<'a>) -> bool {
        let (mut pending, mut seen) = (vec![(symbol, code)], FxHashSet::default());
        while let Some((symbol, code)) = pending.pop() {
            if symbol.kind == SymbolKind::Ephemeral || self.module.is_ephemeral(symbol) {
                return true;
            }
            let entry = self.entry_read_by(symbol, code);
            if symbol.kind == SymbolKind::Local && seen.insert((symbol, entry)) {
                let is_read = |code: Node<'a>| {
                    stays_ephemeral(code) && entry.is_none_or(|entry| entry.encloses(code))
                };
                let engines = ["terraform", "tofu"]
                    .map(|name| builtin_uses(self.module.definitions(symbol), name));
                let phases = engines.into_iter().flatten().filter_map(Node::next_step);
                if phases.filter(|step| step.name() == "applying").any(is_read) {
                    return true;
                }
                let uses = self
                    .uses(symbol)
                    .iter()
                    .map(|(used, reference)| (*used, reference.node));
                pending.extend(uses.filter(|(_, code)| is_read(*code)));
            }
            let callees = match self.project.callee(self.module, symbol) {
                Some(callee) => vec![callee],
                None => self.project.possible_callees(self.module, symbol),
            };
            for callee in callees {
                let read = self.output_read_by(symbol, code);
                let outputs = callee.blocks("output").filter_map(Symbol::declared_by);
                if outputs
                    .filter(|output| read.is_none_or(|name| name == output.name))
                    .any(|output| callee.is_ephemeral(output))
                {
                    return true;
                }
            }
        }
        false
    }

    /// The part of a local's object that a traversal ends at, if that is written out.
    pub fn entry_read_by(&self, local: Symbol<'a>, code: Node<'a>) -> Option<Node<'a>> {
        let object = match code.target() {
            Some(target)
                if Symbol::named_by(target) == Some(local)
                    && self.module.definitions(local).len() == 1 =>
            {
                self.module.local(local)?
            }
            Some(target) => self.entry_read_by(local, target)?,
            None => return None,
        };
        if object.kind() != Kind::Object || object.children().any(|entry| entry.key().is_none()) {
            return None;
        }
        Some(object.entry(&code.step_name()?)?.value())
    }

    /// The one output that a traversal takes from a call.
    fn output_read_by(&self, call: Symbol<'a>, code: Node<'a>) -> Option<&'a str> {
        let (_, reference) = Symbol::starting_at(code.traversal_root())?;
        let step = reference.next_step()?;
        let read = match (step.modern_kind(), self.module.repetition(call)) {
            (Kind::Splat, _) => step.splat_attribute()?,
            (_, Repetition::Single) => step,
            _ => step.next_step()?,
        };
        (read.kind() == Kind::Attribute).then(|| read.name())
    }

    /// Whether `init` has to know a declaration: for a module's source or version, a provider's instances, or the backend.
    pub fn is_needed_at_init(&self, symbol: Symbol<'a>) -> bool {
        let repeaters = self
            .module
            .blocks("provider")
            .filter_map(|block| block.get("for_each"));
        let mut static_reads = repeaters
            .chain(self.module.blocks("terraform"))
            .flat_map(free_variables)
            .filter_map(Symbol::starting_at);
        if self.module.is_constant(symbol)
            || static_reads.any(|(used, _)| self.leads_to(used, symbol))
        {
            return true;
        }
        for call in self.module.blocks("module").filter_map(Symbol::declared_by) {
            for (used, reference) in self.uses(call) {
                if self.leads_to(*used, symbol)
                    && is_read_at_init(
                        self.project,
                        self.module,
                        call,
                        reference.node.top_item_name(),
                    )
                {
                    return true;
                }
            }
        }
        false
    }
}

fn stays_ephemeral(code: Node<'_>) -> bool {
    code.ancestors()
        .all(|outer| outer.call::<1>("ephemeralasnull").is_none())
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
            SymbolKind::Resource
            | SymbolKind::Data
            | SymbolKind::Ephemeral
            | SymbolKind::Action => {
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
            (SymbolKind::Data | SymbolKind::Ephemeral, _) | (SymbolKind::Module, None) => {
                return true;
            }
            (SymbolKind::Module, Some(callee)) if seen.insert(callee.folder) => {
                pending.extend(callee.declarations().map(|(inner, _)| (callee, inner)));
            }
            _ => {}
        }
    }
    false
}

/// Whether `init` evaluates an argument of a module call.
pub fn is_read_at_init<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    call: Symbol<'a>,
    argument: &str,
) -> bool {
    if matches!(argument, "source" | "version") {
        return true;
    }
    let Some(callee) = project.callee(module, call) else {
        return false;
    };
    let is_circular = project
        .descendants(callee)
        .iter()
        .any(|inner| inner.folder == module.folder);
    !is_circular
        && callee
            .variable(argument)
            .is_some_and(|variable| Dependencies::of(project, callee).is_needed_at_init(variable))
}

/// Whether the instances of a block depend on a resource, so that other inputs may leave their keys open until apply.
pub fn repeats_over_a_wait<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    block: Symbol<'a>,
) -> bool {
    let mut read = module
        .repeater(block)
        .into_iter()
        .flat_map(free_variables)
        .filter_map(Symbol::starting_at);
    read.any(|(symbol, _)| carries_a_wait(project, module, symbol))
}

/// Whether reading a symbol makes code wait for a resource, in its module or in a caller.
pub fn carries_a_wait<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
) -> bool {
    let (mut pending, mut seen) = (vec![(module, symbol)], FxHashSet::default());
    while let Some((module, start)) = pending.pop() {
        if !seen.insert((module.folder, start)) {
            continue;
        }
        for used in Dependencies::of(project, module)
            .reach([start])
            .into_iter()
            .chain([start])
        {
            if used.kind.has_state() {
                return true;
            }
            if used.kind != SymbolKind::Variable {
                continue;
            }
            for call in &project.callers(module).calls {
                let variables = call
                    .caller
                    .argument(call.symbol, used.name)
                    .into_iter()
                    .flat_map(free_variables);
                pending.extend(
                    variables
                        .filter_map(Symbol::starting_at)
                        .map(|(outer, _)| (call.caller, outer)),
                );
            }
        }
    }
    false
}
