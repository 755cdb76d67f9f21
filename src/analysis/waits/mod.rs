//! What waits for what in a root and all its modules, at the grain of Terraform's own graph.
//!
//! `module.m.out` and `module.m[0].out` wait for one output. Any other use of a call waits for all of it.

mod cycles;
mod delays;
mod instances;
mod unchanged;

use std::collections::BTreeSet;
use std::mem;
use std::rc::Rc;

pub use cycles::Edges;
pub use delays::Spread;
pub use instances::{
    has_literal_key, has_several_instances, instance_step, is_awaited, narrows_wait,
};
use rustc_hash::{FxHashMap, FxHashSet};
pub use unchanged::are_unchanged;

use crate::analysis::visits;
use crate::model::{Address, Module, Project, ProviderConfig, Reference, Step, Symbol, SymbolKind};
use crate::syntax::{Kind, Location, Node};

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
    /// For a resource with several instances: only one of them.
    is_instance: bool,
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
    /// Only one instance of this resource.
    pub fn one_instance(self) -> Self {
        Self {
            is_instance: true,
            ..self
        }
    }

    fn new(frame: usize, symbol: Symbol<'a>) -> Self {
        Self {
            frame,
            symbol,
            is_start: false,
            is_output: false,
            is_instance: false,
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

    /// Whether a vertex stands for more than one instance of a resource.
    pub fn spans_instances(&self, vertex: Vertex<'a>) -> bool {
        !vertex.is_instance
            && has_several_instances(self.frames[vertex.frame].module, vertex.symbol)
    }

    /// The call that a frame's module belongs to.
    fn call_of(&self, frame: usize) -> Option<Vertex<'a>> {
        let Frame { calls, callers, .. } = &self.frames[frame];
        Some(Vertex {
            frame: *callers.last()?,
            symbol: calls.last()?.1,
            is_start: true,
            is_output: false,
            is_instance: false,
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
        let has_override = module.definitions(user).len() > 1;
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
                && !(has_override && visits::is_overridden(module, reference.node))
            {
                let is_instance = instance_step(reference.node).is_some()
                    && has_several_instances(module, *symbol);
                used.push(
                    self.output_read(frame, *symbol, reference.node)
                        .unwrap_or(Vertex {
                            is_instance,
                            ..Vertex::new(frame, *symbol)
                        }),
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
            ..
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
}

/// The output that a reference to a call waits for, unless it waits for the whole call.
fn single_output(reference: Node<'_>) -> Option<&str> {
    let instance = instance_step(reference).unwrap_or(reference);
    let step = instance
        .parent()
        .filter(|step| step.target() == Some(instance))?;
    (step.kind() == Kind::Attribute).then(|| step.name())
}
