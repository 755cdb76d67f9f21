//! The tests that mock or configure a provider, and so depend on which providers a module uses.

use crate::model::{Module, Project, Symbol, SymbolKind, Usage, implied_provider};
use crate::syntax::{Kind, Node};

/// A test's block for the provider of a resource, which would not hold if that got another type.
pub fn of_block<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    block: Symbol<'a>,
) -> Option<Node<'a>> {
    let name = module.provider_name(block);
    let provider = name.local_name();
    let mut found = in_tests(project, module, provider)
        .into_iter()
        .map(|(_, found)| found);
    found.find(|found| found.name() == "mock_provider" || !declares(module, provider))
}

/// A test's mock of the provider that a type belongs to.
pub fn of_type<'a>(project: &'a Project<'a>, module: &'a Module<'a>, ty: &str) -> Option<Node<'a>> {
    let mut found = in_tests(project, module, implied_provider(ty))
        .into_iter()
        .map(|(_, found)| found);
    found.find(|found| found.name() == "mock_provider")
}

/// A test's block that holds only while some code uses its provider, which none does without some blocks.
pub fn left_without_provider<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    leaving: &[Symbol<'a>],
) -> Option<Node<'a>> {
    for &block in leaving.iter().filter(|block| block.kind.has_attributes()) {
        let name = module.provider_name(block);
        let provider = name.local_name();
        if uses(module, provider, leaving) {
            continue;
        }
        for (tested, found) in in_tests(project, module, provider) {
            let mut others = project
                .descendants(tested)
                .into_iter()
                .filter(|other| other.folder != module.folder);
            if tested.folder == module.folder || !others.any(|other| uses(other, provider, &[])) {
                return Some(found);
            }
        }
    }
    None
}

/// The values that tests give the attributes of a block: the `defaults` for its type, and the `values` of its overrides.
pub fn values_for<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    block: Symbol<'a>,
) -> Vec<Node<'a>> {
    let kind = if block.kind == SymbolKind::Data {
        "mock_data"
    } else {
        "mock_resource"
    };

    let tests = project
        .with_outer_modules(module)
        .into_iter()
        .flat_map(|tested| project.test_files_of(tested));
    let mocks = tests
        .flat_map(|file| file.root().descendants())
        .filter(|node| node.is_block(kind) && node.label(0) == Some(block.ty));
    let mut found: Vec<Node<'a>> = mocks.filter_map(|mock| mock.get("defaults")).collect();
    for reference in project.references(module, block).unwrap_or_default() {
        if reference.usage == Usage::TestTarget {
            found.extend(
                reference
                    .node
                    .enclosing(Kind::Block)
                    .and_then(|holder| holder.get("values")),
            );
        }
    }
    found
}

/// The `mock_provider` and `provider` blocks in the tests that reach a module, each with the module that is tested.
fn in_tests<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    provider: &str,
) -> Vec<(&'a Module<'a>, Node<'a>)> {
    let mut found = Vec::new();
    for tested in project.with_outer_modules(module) {
        for block in project
            .test_files_of(tested)
            .into_iter()
            .flat_map(|file| file.root().items())
        {
            if matches!(block.name(), "mock_provider" | "provider")
                && block.label(0) == Some(provider)
            {
                found.push((tested, block));
            }
        }
    }
    found
}

fn uses<'a>(module: &Module<'a>, provider: &str, leaving: &[Symbol<'a>]) -> bool {
    let mut staying = module
        .symbols()
        .into_iter()
        .filter(|symbol| symbol.kind.has_attributes() && !leaving.contains(symbol));
    declares(module, provider)
        || staying.any(|symbol| module.provider_name(symbol).local_name() == provider)
}

fn declares(module: &Module<'_>, provider: &str) -> bool {
    module
        .provider_requirements()
        .any(|entry| entry.name() == provider)
        || module
            .blocks("provider")
            .any(|own| own.label(0) == Some(provider))
}
