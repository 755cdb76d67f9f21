//! The place of a nested block in its declaration, and the other blocks in the same place.

use crate::analysis::flow::Step;
use crate::model::{Module, Symbol, block_name};
use crate::syntax::{Kind, Node};

/// The names of the nested blocks that lead from a declaration to this block.
pub fn nesting(block: Node<'_>) -> Vec<&str> {
    let mut names = Vec::new();
    for outer in std::iter::once(block).chain(block.ancestors()) {
        if Symbol::declared_by(outer).is_some() {
            break;
        }
        let is_content = outer
            .enclosing(Kind::Block)
            .is_some_and(|holder| holder.name() == "dynamic");
        if outer.kind() == Kind::Block && !is_content {
            names.insert(0, block_name(outer));
        }
    }
    names
}

/// Whether a nested block is Terraform's own, and so no attribute of its resource.
pub fn is_meta(nesting: &[&str]) -> bool {
    matches!(
        nesting.first(),
        Some(&("lifecycle" | "provisioner" | "connection"))
    )
}

/// A nested block is read as a list of objects.
pub fn path_to(nesting: &[&str]) -> Vec<Step> {
    let mut path = Vec::new();
    for name in nesting {
        path.extend([Step::Attribute((*name).to_owned()), Step::Element]);
    }
    path
}

/// A block with those that reads cannot tell from it: the others of its name, and its overrides.
pub fn counterparts<'a>(module: &Module<'a>, block: Node<'a>) -> Vec<Node<'a>> {
    let Some((owner, _)) = Symbol::enclosing(block) else {
        return vec![block];
    };
    let mut blocks = module.definitions(owner).to_vec();
    for name in nesting(block) {
        let mut nested = Vec::new();
        for item in blocks.iter().flat_map(|outer| items_named(*outer, name)) {
            if item.is_block("dynamic") {
                nested.extend(item.blocks("content"));
            } else if item.kind() == Kind::Block {
                nested.push(item);
            }
        }
        blocks = nested;
    }
    blocks
}

pub fn items_named<'a>(block: Node<'a>, name: &str) -> Vec<Node<'a>> {
    block
        .items()
        .filter(|item| block_name(*item) == name)
        .collect()
}
