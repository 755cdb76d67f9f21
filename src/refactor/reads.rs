//! Finds where one field of a value is read, by following the value through locals, loops and `for_each`.

use rustc_hash::FxHashSet;

use crate::analysis::Context;
use crate::change::{Refusal, RefusalCode};
use crate::model::{Binder, Repetition, Symbol, SymbolKind, Usage, builtin_uses};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

/// Locals may form a cycle that wraps the value once more on each turn.
const MAX_DEPTH: usize = 32;

/// One step on the way from a value to the field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Hop {
    /// Any element of a list or a tuple.
    Item,
    /// Any element of a map.
    Entry,
    Field(String),
}

#[derive(Clone, Copy)]
pub struct Read<'a> {
    /// The step, or the `lookup` call, that gives the field's value.
    pub node: Node<'a>,
    /// The name or the string that picks the field.
    pub name: Node<'a>,
}

#[derive(Default)]
pub struct Reads<'a> {
    pub of_field: Vec<Read<'a>>,
    /// Reads of the fields beside it.
    pub of_others: Vec<Read<'a>>,
    /// Where a value that holds the field is used whole, so that any field may be observed.
    pub escapes: Vec<Node<'a>>,
}

impl<'a> Reads<'a> {
    /// `path` leads to the field from a variable's value, or from one instance of a block.
    pub fn of(cx: &Context<'a>, symbol: Symbol<'a>, path: &[Hop]) -> Result<Self, Refusal> {
        let mut search = Search {
            cx,
            reads: Self::default(),
            seen: FxHashSet::default(),
        };
        let instances = match cx.module.repetition(symbol) {
            Repetition::Single => None,
            Repetition::Count(_) => Some(Hop::Item),
            Repetition::ForEach(_) => Some(Hop::Entry),
        };
        search.symbol(
            symbol,
            &instances
                .into_iter()
                .chain(path.iter().cloned())
                .collect::<Vec<_>>(),
        )?;
        for node in builtin_uses(cx.module.definitions(symbol), "self") {
            search.follow(node, path)?;
        }
        Ok(search.reads)
    }
}

/// Refuses to drop an argument that other code reads as an attribute, or lists in `ignore_changes`.
pub fn check_unread<'a>(cx: &Context<'a>, symbol: Symbol<'a>, name: &str) -> Result<(), Refusal> {
    if !matches!(
        symbol.kind,
        SymbolKind::Resource | SymbolKind::Data | SymbolKind::Ephemeral
    ) {
        return Ok(());
    }
    if let Some(path) = cx.module.ignored_change(symbol, name) {
        let reason = format!("`{name}` of {symbol} is still listed in ignore_changes");
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "make this change by hand",
        )
        .at(path, "ignored here"));
    }
    Reads::of(cx, symbol, &[Hop::Field(name.to_owned())])?
        .of_field
        .first()
        .map_or(Ok(()), |read| {
            let reason = format!("`{name}` of {symbol} is still read");
            Err(
                Refusal::new(RefusalCode::NotEquivalent, reason, "change that read first")
                    .at(read.node, "read here"),
            )
        })
}

struct Search<'c, 'a> {
    cx: &'c Context<'a>,
    reads: Reads<'a>,
    seen: FxHashSet<(Node<'a>, Vec<Hop>)>,
}

impl<'a> Search<'_, 'a> {
    fn symbol(&mut self, symbol: Symbol<'a>, path: &[Hop]) -> Result<(), Refusal> {
        for reference in self.cx.references(symbol)? {
            match reference.usage {
                Usage::Value => self.follow(reference.node, path)?,
                // A whole resource is only watched there, so nothing escapes.
                Usage::ReplaceTrigger => {
                    let escapes = self.reads.escapes.len();
                    self.follow(reference.node, path)?;
                    self.reads.escapes.truncate(escapes);
                }
                Usage::DependsOn
                | Usage::ImportTarget
                | Usage::History
                | Usage::TestTarget
                | Usage::Provider
                | Usage::Quoted
                | Usage::Setting
                | Usage::OutputRead
                | Usage::WholeCall => {}
            }
        }
        Ok(())
    }

    fn escape(&mut self, node: Node<'a>) -> Result<(), Refusal> {
        self.reads.escapes.push(node);
        Ok(())
    }

    fn follow(&mut self, node: Node<'a>, path: &[Hop]) -> Result<(), Refusal> {
        let value = node.dressed();
        let (Some(consumer), Some((hop, rest))) = (value.parent(), path.split_first()) else {
            return Ok(());
        };
        if path.len() > MAX_DEPTH {
            return self.escape(node);
        } else if !self.seen.insert((node, path.to_vec())) {
            return Ok(());
        }
        match consumer.expr() {
            Expr::Attribute { .. } => self.step(consumer, consumer.child(1), path),
            Expr::Index { target, key } if target == value => self.step(consumer, Some(key), path),
            Expr::Splat { source, each } if source == value => self.follow(
                each.traversal_root(),
                if *hop == Hop::Item { rest } else { path },
            ),
            Expr::Splat { .. } => self.follow(consumer, &[&[Hop::Item], path].concat()),
            Expr::Call {
                expands_last: false,
                ..
            } if consumer.child(1) == Some(value) => self.call(consumer, value, path),
            Expr::Binary {
                op: BinaryOp::Equal | BinaryOp::NotEqual,
                left,
                right,
            } if left.kind() == Kind::Null || right.kind() == Kind::Null => Ok(()),
            _ if consumer.as_loop().is_some() => self.in_loop(consumer, value, path),
            _ if consumer.kind() == Kind::Argument => self.argument(consumer, value, path),
            _ => self.escape(node),
        }
    }

    /// `step` picks `key` out of the value.
    fn step(&mut self, step: Node<'a>, key: Option<Node<'a>>, path: &[Hop]) -> Result<(), Refusal> {
        let [Hop::Field(field), rest @ ..] = path else {
            return self.follow(step, &path[1..]);
        };
        let Some(name) = key
            .map(Node::bare)
            .filter(|key| matches!(key.kind(), Kind::Name | Kind::String))
        else {
            return self.escape(step);
        };
        let is_field = name.string().as_deref().unwrap_or(name.name()) == field;
        match (is_field, rest.is_empty()) {
            (true, true) => self.reads.of_field.push(Read { node: step, name }),
            (true, false) => return self.follow(step, rest),
            (false, _) => self.reads.of_others.push(Read { node: step, name }),
        }
        Ok(())
    }

    /// The value is the first argument.
    fn call(&mut self, call: Node<'a>, value: Node<'a>, path: &[Hop]) -> Result<(), Refusal> {
        let has_fallback = call.child(3).is_some();
        match (call.name(), &path[0]) {
            ("lookup", Hop::Field(_)) if path.len() == 1 || !has_fallback => {
                self.step(call, call.child(2), path)
            }
            ("lookup", Hop::Entry) if !has_fallback => self.follow(call, &path[1..]),
            ("length" | "keys", Hop::Item | Hop::Entry) | ("can", _) => Ok(()),
            ("one" | "element", Hop::Item) => self.follow(call, &path[1..]),
            ("values", Hop::Entry) => self.follow(call, &[&[Hop::Item], &path[1..]].concat()),
            _ => self.escape(value),
        }
    }

    fn in_loop(&mut self, owner: Node<'a>, value: Node<'a>, path: &[Hop]) -> Result<(), Refusal> {
        match (owner.as_loop(), &path[0]) {
            (Some(parts), Hop::Item | Hop::Entry) if parts.collection == value => Binder {
                owner,
                name: parts.value_name,
            }
            .uses()
            .try_for_each(|it| self.follow(it, &path[1..])),
            (Some(parts), _) if parts.value == value && !parts.groups => {
                let hop = if parts.key.is_some() {
                    Hop::Entry
                } else {
                    Hop::Item
                };
                self.follow(owner, &[&[hop], path].concat())
            }
            _ => self.escape(value),
        }
    }

    fn argument(
        &mut self,
        argument: Node<'a>,
        value: Node<'a>,
        path: &[Hop],
    ) -> Result<(), Refusal> {
        let module = self.cx.module;
        if let Some(local) = Symbol::declared_by(argument).filter(|it| it.kind == SymbolKind::Local)
        {
            let is_overridden = module.definitions(local).len() > 1;
            return if is_overridden {
                self.escape(value)
            } else {
                self.symbol(local, path)
            };
        }
        let repeats = argument.name() == "for_each" && !matches!(path[0], Hop::Field(_));
        let Some(block) = argument.enclosing(Kind::Block).filter(|_| repeats) else {
            return self.escape(value);
        };
        let iterators: Vec<Node<'a>> = match Symbol::declared_by(block) {
            Some(owner) => builtin_uses(module.definitions(owner), "each"),
            None if block.name() == "dynamic" => Binder::of_dynamic(block)
                .into_iter()
                .flat_map(Binder::uses)
                .collect(),
            None => builtin_uses(&[block], "each"),
        };
        iterators.into_iter().try_for_each(|iterator| {
            let step = iterator.next_step();
            match (step, step.and_then(Node::step_name).as_deref()) {
                (Some(step), Some("value")) => self.follow(step, &path[1..]),
                (_, Some("key")) => Ok(()),
                _ => self.escape(iterator),
            }
        })
    }
}
