//! What waits for what in a root and all its modules, at the grain of Terraform's own graph.
//!
//! `module.m.out` and `module.m[0].out` wait for one output. Any other use of a call waits for all of it.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::{iter, mem};

use rustc_hash::{FxHashMap, FxHashSet};

use super::repetition::is_at_most_one;
use super::visits;
use crate::model::{
    Address, Engine, Module, Project, ProviderConfig, ProviderName, Reference, Repetition, Step,
    Symbol, SymbolKind, Usage,
};
use crate::syntax::{Expr, Kind, Location, Node};

const MAX_FRAMES: usize = 5_000;

/// A declaration in the module that one path of calls leads to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vertex<'a> {
    frame: usize,
    symbol: Symbol<'a>,
    /// For a call: only its `count`, `for_each` and `depends_on`, which all inside it wait for.
    is_start: bool,
    /// For a call of a module that is not in the workspace: only what some of its outputs wait for.
    is_output: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    None,
    /// A call that has one instance or none.
    Toggle,
    Instances,
}

/// Which edges a cycle may use. Not all that a remote module's outputs or an action seem to wait for is so.
#[derive(Clone, Copy, PartialEq)]
pub enum Edges {
    Certain,
    Possible,
}

struct Frame<'a> {
    module: &'a Module<'a>,
    /// From the root down.
    calls: Vec<(&'a Module<'a>, Symbol<'a>)>,
    /// The frames of those calls' modules.
    callers: Vec<usize>,
}

/// Its edges are worked out when they are first asked for.
pub struct Graph<'a> {
    project: &'a Project<'a>,
    frames: Vec<Frame<'a>>,
    children: FxHashMap<(usize, Symbol<'a>), usize>,

    edges: FxHashMap<Vertex<'a>, Rc<[Vertex<'a>]>>,
}

impl<'a> Vertex<'a> {
    /// The same part of a call as another vertex is of its own.
    pub fn like(self, other: Vertex<'_>) -> Self {
        Self {
            is_output: other.is_output && self.symbol.kind == SymbolKind::Module,
            ..self
        }
    }
    fn new(frame: usize, symbol: Symbol<'a>) -> Self {
        Self {
            frame,
            symbol,
            is_start: false,
            is_output: false,
        }
    }
}

impl<'a> Graph<'a> {
    pub fn new(project: &'a Project<'a>, root: &'a Module<'a>) -> Self {
        let (children, edges) = Default::default();
        Self {
            project,
            frames: vec![Frame {
                module: root,
                calls: Vec::new(),
                callers: Vec::new(),
            }],
            children,
            edges,
        }
    }

    /// The declaration at an address without keys.
    pub fn find(&mut self, address: &Address) -> Option<Vertex<'a>> {
        let (last, calls) = address.0.split_last()?;
        let mut frame = 0;
        for call in calls {
            frame = self.child(frame, self.frames[frame].module.resolve(call.symbol()?)?)?;
        }
        Some(Vertex::new(
            frame,
            self.frames[frame].module.resolve(last.symbol()?)?,
        ))
    }

    pub fn address(&self, vertex: Vertex<'a>) -> Address {
        let calls = self.frames[vertex.frame]
            .calls
            .iter()
            .map(|(_, call)| *call);
        Address(
            calls
                .chain([vertex.symbol])
                .map(|symbol| Step::new(symbol, None))
                .collect(),
        )
    }

    pub fn place(&self, vertex: Vertex<'a>) -> Option<Location> {
        Some(
            self.frames[vertex.frame]
                .module
                .declaration(vertex.symbol)?
                .heading(),
        )
    }

    fn child(&mut self, frame: usize, call: Symbol<'a>) -> Option<usize> {
        if let Some(child) = self.children.get(&(frame, call)) {
            return Some(*child);
        }
        let Frame {
            module,
            calls,
            callers,
        } = &self.frames[frame];
        let callee = self.project.callee(module, call)?;
        if callee.folder == module.folder
            || calls
                .iter()
                .any(|(caller, _)| caller.folder == callee.folder)
        {
            return None;
        }
        self.frames.push(Frame {
            module: callee,
            calls: [calls, &[(*module, call)][..]].concat(),
            callers: [callers, &[frame][..]].concat(),
        });
        self.children.insert((frame, call), self.frames.len() - 1);
        Some(self.frames.len() - 1)
    }

    /// Whether a declaration has objects of its own: a resource, or a call of a module that is not in the workspace.
    fn has_objects(&mut self, vertex: Vertex<'a>) -> bool {
        vertex.symbol.kind.has_state()
            && !vertex.is_start
            && self.child(vertex.frame, vertex.symbol).is_none()
    }

    pub fn has_objects_at(&mut self, address: &Address) -> bool {
        self.find(address)
            .is_some_and(|vertex| self.has_objects(vertex))
    }

    /// The call that a frame's module belongs to.
    fn call_of(&self, frame: usize) -> Option<Vertex<'a>> {
        let Frame { calls, callers, .. } = &self.frames[frame];
        Some(Vertex {
            frame: *callers.last()?,
            symbol: calls.last()?.1,
            is_start: true,
            is_output: false,
        })
    }

    /// What the references of a declaration lead to, for those that are wanted.
    fn used_by(
        &mut self,
        frame: usize,
        user: Symbol<'a>,
        is_wanted: impl Fn(&Reference<'a>) -> bool,
    ) -> Vec<Vertex<'a>> {
        let module = self.frames[frame].module;
        let mut used = Vec::new();
        for (symbol, reference) in module.references_in(user) {
            // A block's own provisioners and validations may name it.
            let is_itself = *symbol == user
                && user.kind != SymbolKind::Local
                && user.kind != SymbolKind::Module;
            if is_wanted(reference)
                && !is_itself
                && symbol.kind != SymbolKind::Provider
                && module.is_in_force(reference.node.file())
                && !visits::is_overridden(module, reference.node)
            {
                used.push(
                    self.output_read(frame, *symbol, reference.node)
                        .unwrap_or(Vertex::new(frame, *symbol)),
                );
            }
        }
        used
    }

    fn output_read(
        &mut self,
        frame: usize,
        call: Symbol<'a>,
        reference: Node<'a>,
    ) -> Option<Vertex<'a>> {
        let name = single_output(reference).filter(|_| call.kind == SymbolKind::Module)?;
        let Some(child) = self.child(frame, call) else {
            return Some(Vertex {
                is_output: true,
                ..Vertex::new(frame, call)
            });
        };
        let output = self.frames[child].module.output(name)?;
        Some(Vertex::new(child, output))
    }

    fn edges(&mut self, vertex: Vertex<'a>) -> Rc<[Vertex<'a>]> {
        if let Some(known) = self.edges.get(&vertex) {
            return Rc::clone(known);
        }
        let Vertex {
            frame,
            symbol,
            is_start,
            is_output,
        } = vertex;
        let mut edges = Vec::from_iter(self.call_of(frame));
        match self.child(frame, symbol) {
            _ if is_start => edges.extend(self.used_by(frame, symbol, |reference| {
                matches!(
                    reference.node.top_item_name(),
                    "count" | "for_each" | "depends_on" | "lifecycle"
                )
            })),
            Some(child) => {
                edges.push(Vertex {
                    is_start: true,
                    ..vertex
                });
                edges.extend(
                    self.frames[child]
                        .module
                        .symbols()
                        .into_iter()
                        .map(|inner| Vertex::new(child, inner)),
                );
            }
            None if symbol.kind == SymbolKind::Module && !is_output => edges.push(Vertex {
                is_output: true,
                ..vertex
            }),
            None => edges.extend(self.used_by(frame, symbol, |_| true)),
        }
        if symbol.kind == SymbolKind::Variable
            && let Some(call) = self.call_of(frame)
        {
            edges.extend(self.used_by(call.frame, call.symbol, |reference| {
                reference.node.top_item_name() == symbol.name
            }));
        }
        if symbol.kind.has_attributes() {
            edges.push(self.provider_of(vertex));
        }
        let edges: Rc<[Vertex<'a>]> = edges.into();
        self.edges.insert(vertex, Rc::clone(&edges));
        edges
    }

    fn provider_of(&self, resource: Vertex<'a>) -> Vertex<'a> {
        let Frame {
            module,
            calls,
            callers,
        } = &self.frames[resource.frame];
        let config = ProviderConfig::find(calls, module, &module.provider_name(resource.symbol));
        let frame = callers.get(config.depth).copied().unwrap_or(resource.frame);
        let symbol = config
            .blocks
            .first()
            .and_then(|block| Symbol::user_of(*block));
        Vertex::new(
            frame,
            symbol.unwrap_or(Symbol::untyped(SymbolKind::Provider, "")),
        )
    }

    /// All that some declarations wait for, where the search does not go past those that `stops`.
    fn search(
        &mut self,
        mut pending: Vec<Vertex<'a>>,
        stops: fn(&mut Self, Vertex<'a>) -> bool,
    ) -> BTreeSet<Vertex<'a>> {
        let mut found = FxHashSet::default();
        while let Some(vertex) = pending.pop() {
            for &next in self.edges(vertex).iter() {
                if found.insert(next) && !stops(self, next) {
                    pending.push(next);
                }
            }
        }
        found.into_iter().collect()
    }

    pub fn all_awaited(&mut self, start: Vertex<'a>) -> BTreeSet<Vertex<'a>> {
        self.search(vec![start], |_, _| false)
    }

    /// The resources and the remote calls that some declarations wait for with no other in between.
    pub fn nearest_objects(&mut self, starts: Vec<Vertex<'a>>) -> BTreeSet<Vertex<'a>> {
        let calls = starts.iter().map(|start| Vertex {
            is_output: start.symbol.kind == SymbolKind::Module,
            ..*start
        });
        let mut found = self.search(calls.collect(), Self::has_objects);
        found.retain(|vertex| self.has_objects(*vertex));
        found
    }

    /// The same for one declaration and all inside it, with data sources in the place of what those read.
    pub fn nearest_sources(&mut self, block: &Address) -> BTreeSet<Address> {
        let is_source = |graph: &mut Self, vertex: Vertex<'a>| {
            vertex.symbol.kind.is_read() || graph.has_objects(vertex)
        };
        let (mut pending, mut sources) = (Vec::from_iter(self.find(block)), BTreeSet::new());
        let mut seen = BTreeSet::new();
        while !pending.is_empty() {
            for vertex in self.search(mem::take(&mut pending), is_source) {
                if !is_source(self, vertex) || !seen.insert(vertex) {
                    continue;
                }
                let address = self.address(vertex);
                if address.0.starts_with(&block.0) {
                    pending.push(vertex);
                } else {
                    sources.insert(address);
                }
            }
        }
        sources
    }

    /// The resources whose pending changes put off the reading of a data source, or of those in a remote call: those that it refers to itself,
    /// and those that its own `depends_on` or that of a call above it leads to. With a condition, all that it waits for.
    pub fn delaying(&mut self, data: Vertex<'a>) -> BTreeSet<Vertex<'a>> {
        if data.symbol.kind == SymbolKind::Ephemeral {
            return self.delaying_ephemeral(data);
        }
        let definitions = self.frames[data.frame].module.definitions(data.symbol);
        let lifecycles = definitions
            .iter()
            .flat_map(|block| block.blocks("lifecycle"));
        let has_condition = lifecycles
            .flat_map(Node::items)
            .any(|item| item.name().ends_with("condition"));
        let mut found = if has_condition {
            self.all_awaited(data)
        } else {
            self.behind_depends_on(data)
        };
        let direct = self.used_by(data.frame, data.symbol, |_| data.symbol.kind.is_read());
        found.extend(
            direct
                .into_iter()
                .filter(|used| used.symbol.kind == SymbolKind::Resource),
        );
        found.retain(|vertex| self.has_objects(*vertex));
        found
    }

    /// Only OpenTofu puts one off, and only for a resource that it names itself.
    fn delaying_ephemeral(&mut self, ephemeral: Vertex<'a>) -> BTreeSet<Vertex<'a>> {
        if self.project.settings.engine == Some(Engine::Terraform) {
            return BTreeSet::new();
        }
        let named = self
            .used_by(ephemeral.frame, ephemeral.symbol, |_| true)
            .into_iter();
        named
            .filter(|used| used.symbol.kind == SymbolKind::Resource)
            .collect()
    }

    /// A resource in a data source's own `depends_on` counts alone. All else counts with all that it waits for.
    fn behind_depends_on(&mut self, data: Vertex<'a>) -> BTreeSet<Vertex<'a>> {
        let owners: Vec<_> =
            iter::successors(Some(data), |inner| self.call_of(inner.frame)).collect();
        let (mut alone, mut followed) = (Vec::new(), Vec::new());
        for owner in owners {
            for listed in self.used_by(owner.frame, owner.symbol, |reference| {
                reference.usage != Usage::Value
            }) {
                match listed.symbol.kind {
                    SymbolKind::Data if owner.symbol.kind.is_read() => {}
                    SymbolKind::Resource if owner.symbol.kind.is_read() => alone.push(listed),
                    _ => followed.push(listed),
                }
            }
        }
        let mut found = self.search(followed.clone(), |_, _| false);
        found.extend(alone.into_iter().chain(followed));
        found
    }

    /// The data sources, and the remote calls, which may hold some. Those in the modules past a limit are left out.
    pub fn all_reads(&mut self) -> Vec<Address> {
        let (mut pending, mut found) = (vec![0], Vec::new());
        while let Some(frame) = pending.pop()
            && self.frames.len() < MAX_FRAMES
        {
            for symbol in self.frames[frame].module.symbols() {
                if symbol.kind.is_read() || symbol.kind == SymbolKind::Module {
                    match self.child(frame, symbol) {
                        Some(child) => pending.push(child),
                        None => found.push(self.address(Vertex::new(frame, symbol))),
                    }
                }
            }
        }
        found
    }

    /// The directory of the module that each step of an address lies in, as far as those are known.
    pub fn folders_along(&self, address: &Address) -> Vec<&'a str> {
        let mut module = Some(self.frames[0].module);
        let mut folders = Vec::new();
        for step in &address.0 {
            let Some(holder) = module else { break };
            folders.push(holder.folder);
            module = step
                .symbol()
                .and_then(|call| self.project.callee(holder, holder.resolve(call)?));
        }
        folders
    }

    /// What the root's imports into a resource read. That wait ends with the import, so it counts only for cycles.
    fn read_by_imports(&mut self, target: Vertex<'a>) -> Vec<Vertex<'a>> {
        let imports = self.frames[0].module.import_reads();
        if imports.is_empty() || target.symbol.kind != SymbolKind::Resource {
            return Vec::new();
        }
        let reads = imports.get(&self.address(target)).into_iter().flatten();
        reads
            .map(|(used, reference)| {
                self.output_read(0, *used, reference.node)
                    .unwrap_or(Vertex::new(0, *used))
            })
            .collect()
    }

    /// Over which instances of the calls around both a data source waits for a resource. The engine keeps them apart only within one module.
    pub fn spread(&self, data: Vertex<'a>, resource: Vertex<'a>) -> Spread {
        if data.frame == resource.frame && data.symbol.kind.is_read() {
            return Spread::None;
        }
        let (ours, theirs) = (
            &self.frames[data.frame].calls,
            &self.frames[resource.frame].calls,
        );
        let shared = iter::zip(ours, theirs).take_while(|(ours, theirs)| ours.1 == theirs.1);
        let spreads = shared.map(|((caller, call), _)| match caller.repetition(*call) {
            Repetition::Single => Spread::None,
            Repetition::Count(count) if is_at_most_one(caller, count) => Spread::Toggle,
            Repetition::Count(_) | Repetition::ForEach(_) => Spread::Instances,
        });
        spreads.max().unwrap_or(Spread::None)
    }

    /// A cycle that one of some declarations leads to.
    pub fn cycle(&mut self, starts: &BTreeSet<Address>, allowed: Edges) -> Option<Vec<Vertex<'a>>> {
        let mut finished = FxHashSet::default();
        for start in starts {
            let Some(start) = self.find(start) else {
                continue;
            };
            // Each declaration on the way, with the number of its edges that have been followed.
            let mut path = vec![(start, 0_usize)];
            let mut on_path = FxHashSet::from_iter([start]);
            while let Some((vertex, followed)) = path.pop() {
                let next = if finished.contains(&vertex) {
                    None
                } else {
                    let edges = self.edges(vertex);
                    match followed.checked_sub(edges.len()) {
                        None => Some(edges[followed]),
                        Some(beyond) => self.read_by_imports(vertex).get(beyond).copied(),
                    }
                };
                let Some(next) = next else {
                    finished.insert(vertex);
                    on_path.remove(&vertex);
                    continue;
                };
                path.push((vertex, followed + 1));
                let is_certain = next.symbol.kind != SymbolKind::Action
                    && (!next.is_output || next.symbol == vertex.symbol);
                if allowed == Edges::Certain && !is_certain {
                    continue;
                }
                if !on_path.insert(next) {
                    return Some(
                        path.iter()
                            .map(|(vertex, _)| *vertex)
                            .skip_while(|vertex| *vertex != next)
                            .collect(),
                    );
                }
                path.push((next, 0));
            }
        }
        None
    }
}

/// Whether two revisions of a module certainly put the same edges into any graph. It is far cheaper than two graphs.
pub fn are_unchanged(old: &Module<'_>, new: &Module<'_>) -> bool {
    edge_descriptions(old) == edge_descriptions(new)
}

fn edge_descriptions(module: &Module<'_>) -> BTreeSet<String> {
    let readers = |code: Node<'_>| {
        [Engine::Terraform, Engine::OpenTofu].map(|engine| module.is_read_by(engine, code.file()))
    };
    let mut edges = BTreeSet::new();
    for (symbol, block) in module.declarations() {
        let mut wiring = Vec::new();
        if symbol.kind.has_attributes() || symbol.kind == SymbolKind::Module {
            wiring.extend(
                ["source", "provider", "providers"].map(|name| block.get(name).map(Node::text)),
            );
        }
        edges.insert(format!("{symbol} {wiring:?} {:?}", readers(block)));
    }
    for block in module.blocks("provider") {
        edges.insert(format!(
            "{} {:?}",
            ProviderName::configured_by(block),
            readers(block)
        ));
    }
    for (target, reads) in module.import_reads() {
        for (used, reference) in reads {
            edges.insert(format!(
                "{target} {used} {:?}",
                single_output(reference.node)
            ));
        }
    }
    for (used, references) in module.reference_index() {
        for Reference { node, usage, .. } in references {
            let user = Symbol::user_of(*node);
            let input = user
                .filter(|user| user.kind == SymbolKind::Module)
                .map(|_| node.top_item_name());
            let output = (used.kind == SymbolKind::Module).then(|| single_output(*node));
            let force = (readers(*node), visits::is_overridden(module, *node));
            edges.insert(format!(
                "{user:?} {input:?} {usage:?} {used} {output:?} {force:?}"
            ));
        }
    }
    edges
}

/// The output that a reference to a call waits for, unless it waits for the whole call.
fn single_output(reference: Node<'_>) -> Option<&str> {
    let mut step = reference
        .parent()
        .filter(|step| step.target() == Some(reference))?;
    if let Expr::Index { key, .. } = step.expr()
        && matches!(key.kind(), Kind::Number | Kind::String)
    {
        step = step.parent().filter(|next| next.target() == Some(step))?;
    }
    (step.kind() == Kind::Attribute).then(|| step.name())
}
