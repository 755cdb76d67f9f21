//! Tells, with no graph, that an edit leaves all waits alone.

use std::collections::BTreeSet;

use super::{instance_step, single_output};
use crate::analysis::visits;
use crate::model::{Engine, Module, ProviderName, Reference, Symbol, SymbolKind};
use crate::syntax::Node;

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
            let is_instance = instance_step(*node).is_some();
            let force = (readers(*node), visits::is_overridden(module, *node));
            edges.insert(format!(
                "{user:?} {input:?} {usage:?} {used} {output:?} {is_instance} {force:?}"
            ));
        }
    }
    edges
}
