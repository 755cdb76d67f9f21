//! The tests that mock a provider, and so depend on which providers a module uses.

use crate::model::{Module, Project, ProviderName, Symbol};
use crate::syntax::Node;

/// The `mock_provider` blocks that stand in for a block's provider, each with the module of its test.
pub fn of_block<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    block: Symbol<'a>,
) -> Vec<(&'a Module<'a>, Node<'a>)> {
    let provider = module.provider_name(block);
    let mut found = Vec::new();
    for outer in project
        .ancestry(module)
        .into_iter()
        .map(|(caller, _)| caller)
        .chain([module])
    {
        let mocks = outer
            .tests
            .iter()
            .flat_map(|file| file.root().blocks("mock_provider"));
        found.extend(
            mocks
                .filter(|mock| mock.label(0) == Some(provider.local_name()))
                .map(|mock| (outer, mock)),
        );
    }
    found
}

/// A mock that holds only while a module uses its provider, which it no longer does without some blocks.
pub fn left_without_provider<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    leaving: &[Symbol<'a>],
) -> Option<Node<'a>> {
    for &block in leaving.iter().filter(|block| block.kind.has_attributes()) {
        let provider = module.provider_name(block);
        let is_same = |other: ProviderName<'_>| other.local_name() == provider.local_name();
        let mut staying = module
            .declarations()
            .map(|(symbol, _)| symbol)
            .filter(|symbol| symbol.kind.has_attributes() && !leaving.contains(symbol));
        let is_kept = staying.any(|symbol| is_same(module.provider_name(symbol)))
            || module
                .provider_requirements()
                .any(|entry| entry.name() == provider.local_name())
            || module
                .blocks("provider")
                .any(|own| own.label(0) == Some(provider.local_name()));
        if !is_kept
            && let Some((_, mock)) = of_block(project, module, block)
                .into_iter()
                .find(|(own, _)| own.folder == module.folder)
        {
            return Some(mock);
        }
    }
    None
}
