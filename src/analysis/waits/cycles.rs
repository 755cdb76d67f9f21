//! Declarations that wait for one another.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Graph, Vertex};
use crate::model::{Address, SymbolKind};

/// Which edges a cycle may use. Not all that a remote module's outputs or an action seem to wait for is so.
#[derive(Clone, Copy, PartialEq)]
pub enum Edges {
    Certain,
    Possible,
}

impl<'a> Graph<'a> {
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
}
