//! Where callers and tests read a module's output, following the call's value through locals and loops.

use rustc_hash::FxHashSet;

use super::module::{Module, Repetition};
use super::project::Project;
use super::reference::{Reference, Usage};
use super::scope::{Binder, binder_of, free_variables};
use super::symbol::{Symbol, SymbolKind};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

/// Bounds the search, since locals may form a cycle.
const MAX_STEPS: usize = 10_000;

impl<'a> Project<'a> {
    pub(super) fn output_reads(&'a self, module: &'a Module<'a>, name: &str) -> Vec<Reference<'a>> {
        let mut found = Vec::new();
        for call in &self.callers(module).calls {
            let depth = depth_of(call.caller, call.symbol);
            let peers = self
                .callers(module)
                .calls
                .iter()
                .filter(|it| it.caller.folder == call.caller.folder);
            let calls: Vec<Symbol<'a>> = peers.map(|it| it.symbol).collect();
            for reference in call.caller.own_references(call.symbol) {
                let mut flow = Flow {
                    caller: call.caller,
                    calls: &calls,
                    output: name,
                    reads: Vec::new(),
                    steps: 0,
                };
                let is_followed = matches!(reference.usage, Usage::Value | Usage::DependsOn)
                    && flow.follow(reference.node, depth).is_some();
                let read = |node| Reference::new(reference.folder, node, name, Usage::OutputRead);
                found.extend(flow.reads.into_iter().map(read));
                if !is_followed && reference.usage == Usage::Value {
                    found.push(Reference {
                        usage: Usage::WholeCall,
                        ..*reference
                    });
                }
            }
        }
        // Calls that are collected together lead to the same reads.
        let mut seen = FxHashSet::default();
        found.retain(|it| {
            seen.insert((
                it.folder,
                it.node.file().path(),
                it.node.span(),
                it.usage == Usage::WholeCall,
            ))
        });
        for run in self.runs_of(module) {
            let reads = run
                .results()
                .into_iter()
                .filter_map(Node::next_step)
                .filter(|it| it.step_name().as_deref() == Some(name));
            found.extend(
                reads.map(|node| Reference::new(module.folder, node, name, Usage::OutputRead)),
            );
        }
        found
    }
}

/// The ways that the instances of one call take through its caller.
struct Flow<'a, 'o> {
    caller: &'a Module<'a>,
    /// All its calls of the module.
    calls: &'o [Symbol<'a>],
    output: &'o str,
    reads: Vec<Node<'a>>,
    steps: usize,
}

impl<'a> Flow<'a, '_> {
    /// Follows a value that holds instances `depth` collections deep. `None` if one is observed whole.
    fn follow(&mut self, value: Node<'a>, depth: usize) -> Option<()> {
        self.steps += 1;
        let (value, user) = (
            value.dressed(),
            value.consumer().filter(|_| self.steps < MAX_STEPS)?,
        );
        match user.expr() {
            Expr::Splat { source, each } if source == value => {
                self.follow(each.traversal_root(), depth.saturating_sub(1))
            }
            Expr::Splat { .. } => self.follow(user, depth + 1),
            _ if user.target() == Some(value) && depth > 0 => self.follow(user, depth - 1),
            _ if user.target() == Some(value) => self.read(user, &user.step_name()?),
            Expr::Call {
                name,
                arguments,
                expands_last: false,
            } => self.through_call(user, name, &arguments.collect::<Vec<_>>(), value, depth),
            Expr::Binary {
                op: BinaryOp::Equal | BinaryOp::NotEqual,
                left,
                right,
            } => [left, right]
                .iter()
                .any(|side| side.kind() == Kind::Null)
                .then_some(()),
            Expr::Conditional { yes, no, .. } if is_nothing(yes) || is_nothing(no) => {
                self.follow(user, depth)
            }
            _ if user.kind() == Kind::Tuple => user
                .children()
                .all(|it| self.is_call(it, depth))
                .then(|| self.follow(user, depth + 1))?,
            _ if user.kind() == Kind::Entry && user.value() == value => {
                let object = user.parent()?;
                object
                    .children()
                    .all(|it| self.is_call(it.value(), depth))
                    .then(|| self.follow(object, depth + 1))?
            }
            _ if user.kind() == Kind::Argument => self.through_argument(user, depth),
            _ => {
                let parts = user.as_loop()?;
                if parts.collection != value {
                    let is_plain = parts.value == value && !parts.groups;
                    return is_plain.then(|| self.follow(user, depth + 1))?;
                }
                let element = depth.checked_sub(1)?;
                Binder {
                    owner: user,
                    name: parts.value_name,
                }
                .uses()
                .try_for_each(|it| self.follow(it, element))
            }
        }
    }

    /// Whether code is a call of the module, with its instances `depth` collections deep.
    fn is_call(&self, code: Node<'a>, depth: usize) -> bool {
        if let Expr::Index { target, .. } = code.expr() {
            return self.is_call(target, depth + 1);
        }
        Symbol::named_by(code)
            .is_some_and(|call| self.calls.contains(&call) && depth_of(self.caller, call) == depth)
    }

    fn read(&mut self, node: Node<'a>, name: &str) -> Option<()> {
        self.reads.extend((name == self.output).then_some(node));
        Some(())
    }

    fn through_call(
        &mut self,
        call: Node<'a>,
        function: &str,
        arguments: &[Node<'a>],
        value: Node<'a>,
        depth: usize,
    ) -> Option<()> {
        let is_alone = || {
            arguments
                .iter()
                .all(|other| *other == value || is_nothing(*other))
        };
        match (function, arguments, depth) {
            ("length" | "can", ..) | ("keys", _, 1..) => Some(()),
            ("lookup", [map, key, ..], 0) if *map == value => self.read(*key, &key.string()?),
            ("values" | "tolist" | "tomap", _, 1..) => self.follow(call, depth),
            ("one" | "element", [list, ..], 1..) if *list == value => self.follow(call, depth - 1),
            ("concat" | "merge", _, 1) if arguments.iter().all(|it| self.is_call(*it, 1)) => {
                self.follow(call, 1)
            }
            ("try", ..) if is_alone() => self.follow(call, depth),
            _ => None,
        }
    }

    fn through_argument(&mut self, argument: Node<'a>, depth: usize) -> Option<()> {
        if let Some(local) = Symbol::declared_by(argument).filter(|it| it.kind == SymbolKind::Local)
        {
            (self.caller.definitions(local).len() == 1).then_some(())?;
            let uses = self
                .caller
                .own_references(local)
                .iter()
                .filter(|it| it.usage == Usage::Value);
            return uses
                .into_iter()
                .try_for_each(|it| self.follow(it.node, depth));
        }
        let block = argument
            .enclosing(Kind::Block)
            .filter(|_| argument.name() == "for_each")?;
        let element = depth.checked_sub(1)?;
        let entries: Vec<Node<'a>> = if block.name() == "dynamic" {
            Binder::of_dynamic(block)?.uses().collect()
        } else {
            let blocks = Symbol::declared_by(block)
                .map_or(vec![block], |it| self.caller.definitions(it).to_vec());
            let variables = blocks.into_iter().flat_map(free_variables);
            variables
                .filter(|it| it.name() == "each" && binder_of(*it).is_none())
                .collect()
        };
        entries.into_iter().try_for_each(|entry| {
            let step = entry.next_step()?;
            if step.step_name()? == "value" {
                self.follow(step, element)
            } else {
                Some(())
            }
        })
    }
}

fn depth_of(caller: &Module<'_>, call: Symbol<'_>) -> usize {
    usize::from(!matches!(caller.repetition(call), Repetition::Single))
}

/// `null`, `[]` or `{}`, which hold no other object with attributes of the same names.
fn is_nothing(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::Null | Kind::Tuple | Kind::Object)
        && node.children().next().is_none()
}
