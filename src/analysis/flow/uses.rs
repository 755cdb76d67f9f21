//! What a search finds.

use std::iter::successors;

use rustc_hash::FxHashMap;

use super::{Carrier, Key};
use crate::analysis::Proven;
use crate::eval::Marks;
use crate::model::{Module, Symbol};
use crate::syntax::{Location, Node};

/// All that happens to the objects.
#[derive(Default)]
pub struct Uses<'a> {
    /// Of the field, and of those beside it.
    pub reads: Vec<Read<'a>>,
    pub escapes: Vec<Escape<'a>>,
    pub holders: Vec<Holder<'a>>,
    pub joins: Vec<Join<'a>>,
    /// What it rests on that an object keeps its field through `merge`.
    pub(super) marks: Marks,
    pub(super) stages: Vec<Stage<'a>>,
    /// The stages of each expression that is reached.
    pub(super) reached: FxHashMap<Node<'a>, Vec<StageId>>,
}

/// Code that takes one attribute of an object.
#[derive(Clone)]
pub struct Read<'a> {
    pub module: &'a Module<'a>,
    /// The step or the `lookup` call. For a splat over `values(map)`, the whole splat.
    pub node: Node<'a>,
    pub attribute: String,
    /// What gives the object's key here.
    pub key: Key<'a>,
    pub(super) stage: StageId,
}

/// Code that takes an object whole, and so may see any of its attributes.
#[derive(Clone)]
pub struct Escape<'a> {
    /// The expression that holds the objects.
    pub value: Node<'a>,
    pub how: How<'a>,
    pub(super) stage: StageId,
}

#[derive(Clone)]
pub enum How<'a> {
    /// As an operand, in a template, or in any other way.
    Whole,
    /// By this comparison.
    Compared(Node<'a>),
    /// By this step, whose key cannot be told.
    ComputedName(Node<'a>),
    Iterated,
    /// By this call.
    Function(Node<'a>),
    /// By `merge`. The search goes on in its result, unless a later argument sets the field.
    Merged,
    /// As this argument of a block.
    Argument(Node<'a>),
    /// By this module call, whose code cannot be read.
    OtherModule(Symbol<'a>),
    /// By a variable whose type leaves the field out.
    Discarded,
    /// As an output of a root module.
    RootOutput,
    /// A file that cannot be read may use it here.
    Unreadable(Location),
    /// The search ran out of steps.
    TooFar,
}

/// A variable, a local, an output or a block's `for_each` whose value holds the objects.
#[derive(Clone)]
pub struct Holder<'a> {
    pub module: &'a Module<'a>,
    pub symbol: Symbol<'a>,
    pub carrier: Carrier<'a>,
    pub(super) stage: StageId,
}

/// An expression whose result is made of several values, or is one of them.
pub struct Join<'a> {
    pub module: &'a Module<'a>,
    pub node: Node<'a>,
    pub parts: Vec<Node<'a>>,
    /// What the part that was followed here carries.
    pub carrier: Carrier<'a>,
    pub(super) result: StageId,
}

pub(super) type StageId = usize;

/// One place that the objects reach, in one form.
pub(super) struct Stage<'a> {
    pub module: &'a Module<'a>,
    pub place: Place<'a>,
    pub carrier: Carrier<'a>,
    /// The stage from which this one was first reached.
    pub previous: Option<StageId>,
    pub next: Vec<StageId>,
    /// Other values may arrive here in place of the objects.
    pub is_mixed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place<'a> {
    Code(Node<'a>),
    Declaration(Symbol<'a>),
}

impl<'a> Uses<'a> {
    /// Every expression that is reached, in no order.
    pub fn all_code(&self) -> impl Iterator<Item = Node<'a>> {
        self.reached.keys().copied()
    }

    /// What an expression carries, for each way in which it is reached.
    pub fn carriers_at(&self, code: Node<'a>) -> impl Iterator<Item = &Carrier<'a>> {
        let stages = self.reached.get(&code.unwrapped()).into_iter().flatten();
        stages
            .map(|stage| &self.stages[*stage].carrier)
            .filter(|carrier| !carrier.is_blind)
    }

    /// Whether a read gets nothing but the objects.
    pub fn is_certain(&self, read: &Read<'a>) -> bool {
        !self.stages[read.stage].is_mixed && !self.is_past_escape(read)
    }

    /// Whether a read lies beyond an escape, where it is only a guess that it gets the objects.
    pub fn is_past_escape(&self, read: &Read<'a>) -> bool {
        self.stages[read.stage].carrier.is_blind
    }

    /// Whether other values meet the objects in a join, or before it.
    pub fn is_mixed(&self, join: &Join<'a>) -> bool {
        self.stages[join.result].is_mixed
    }

    /// What the keys of the reads rest on.
    pub fn proof_of_keys(&self) -> Proven<()> {
        Proven::new((), self.marks.clone())
    }

    /// The expressions that lead from a start of the search to a read's object.
    pub fn trail_to_read(&self, read: &Read<'a>) -> Vec<Node<'a>> {
        self.trail(read.stage)
    }

    pub fn trail_to_escape(&self, escape: &Escape<'a>) -> Vec<Node<'a>> {
        self.trail(escape.stage)
    }

    pub fn trail_to_join(&self, join: &Join<'a>) -> Vec<Node<'a>> {
        self.trail(join.result)
    }

    pub fn trail_to_holder(&self, holder: &Holder<'a>) -> Vec<Node<'a>> {
        self.trail(holder.stage)
    }

    fn trail(&self, last: StageId) -> Vec<Node<'a>> {
        let mut trail = Vec::new();
        for stage in successors(Some(last), |stage| self.stages[*stage].previous) {
            if let Place::Code(code) = self.stages[stage].place {
                trail.push(code);
            }
        }
        trail.reverse();
        trail
    }
}
