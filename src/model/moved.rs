//! The `moved` blocks of a module.

use super::{Address, Module};
use crate::syntax::Node;

#[derive(Clone, Debug)]
pub struct Move<'a> {
    pub from: Address,
    pub to: Address,
    /// `None` for a move that is not written yet.
    pub block: Option<Node<'a>>,
}

impl<'a> Move<'a> {
    pub fn all_in(module: &Module<'a>) -> Vec<Self> {
        module
            .blocks("moved")
            .filter_map(Self::from_block)
            .collect()
    }

    pub fn from_block(block: Node<'a>) -> Option<Self> {
        Some(Self {
            from: Address::from_node(block.get("from")?)?,
            to: Address::from_node(block.get("to")?)?,
            block: Some(block),
        })
    }
}
