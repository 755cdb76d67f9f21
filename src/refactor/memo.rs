//! What the findings in one module share during one pass.

use std::cell::{OnceCell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Context;
use crate::change::{self, MoveFault};
use crate::model::Symbol;
use crate::syntax::Node;

#[derive(Default)]
pub struct Memo<'a> {
    covered: RefCell<FxHashSet<Symbol<'a>>>,
    move_faults: OnceCell<FxHashMap<Node<'a>, FaultyMove<'a>>>,
}

/// The first fault of a `moved` block.
pub struct FaultyMove<'a> {
    pub fault: MoveFault,
    /// The block that it clashes with.
    pub other: Option<Node<'a>>,
}

impl<'a> Memo<'a> {
    /// Records that another block's finding covers this one, which is then no finding of its own.
    pub fn cover(&self, symbol: Symbol<'a>) {
        self.covered.borrow_mut().insert(symbol);
    }

    pub fn is_covered(&self, symbol: Symbol<'a>) -> bool {
        self.covered.borrow().contains(&symbol)
    }

    pub fn move_fault(&self, cx: &Context<'a>, block: Node<'a>) -> Option<&FaultyMove<'a>> {
        self.move_faults
            .get_or_init(|| faulty_moves(cx))
            .get(&block)
    }
}

fn faulty_moves<'a>(cx: &Context<'a>) -> FxHashMap<Node<'a>, FaultyMove<'a>> {
    let (moves, faults) = change::move_faults(cx.project, cx.module);
    let mut by_block = FxHashMap::default();
    for fault in faults {
        if let Some(block) = moves[fault.index].block {
            let other = fault.other.and_then(|other| moves[other].block);
            by_block.entry(block).or_insert(FaultyMove { fault, other });
        }
    }
    by_block
}
