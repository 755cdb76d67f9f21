//! The reference index: every use of a symbol in a module, classed by what its place allows.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::address::{Address, Step};
use super::module::Module;
use super::scope::binder_of;
use super::symbol::{Symbol, SymbolKind};
use crate::model::TestRun;
use crate::syntax::{Kind, Node, SourceFile, Span};

/// Operations match on this without a wildcard, so that a new kind stops the build until each handles it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// In an expression that is evaluated.
    Value,
    DependsOn,
    /// In `replace_triggered_by`, or the `actions` of an `action_trigger`. Both take only `count.index` or `each.key` as a key.
    ReplaceTrigger,
    /// In an `import` block's `to`, here or in a caller.
    ImportTarget,
    /// In a `moved` or `removed` block, here or in a caller. These are history, and are never edited.
    History,
    /// In a test's `expect_failures`, or the `target` of an override, here or in a caller.
    TestTarget,
    /// A provider alias in `provider`, `providers` or `configuration_aliases`.
    Provider,
    /// An address or an alias inside quotes, as Terraform 0.11 wrote it. The node is the string.
    Quoted,
    /// A variable is given a value by a call, a var file, a test or Terragrunt. The node is the argument or entry.
    Setting,
}

#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    /// The folder of the module in whose scope the code stands.
    pub folder: &'a str,
    /// The code that names the symbol, without any later steps.
    pub node: Node<'a>,
    /// The symbol's last word in that code, without quotes.
    pub name: Span,
    pub usage: Usage,
}

impl<'a> Reference<'a> {
    pub(super) fn new(folder: &'a str, node: Node<'a>, word: &str, usage: Usage) -> Self {
        let holder = if usage == Usage::Setting {
            node.child(0).unwrap_or(node)
        } else {
            node
        };
        let name = escaped_word(holder, word).unwrap_or_else(|| {
            let start = holder.span().start + holder.text().rfind(word).unwrap_or(0);
            Span::new(start, holder.span().end.min(start + word.len()))
        });
        Self {
            folder,
            node,
            name,
            usage,
        }
    }
}

/// How the traversals that stand directly in an argument are read.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    As(Usage),
    /// Types, keywords and attribute paths.
    NoReferences,
}

fn place_of(argument: Node<'_>) -> Place {
    let Some(block) = argument.enclosing(Kind::Block) else {
        return Place::As(Usage::Value);
    };
    let outer = block.enclosing(Kind::Block).map_or("", Node::name);
    Place::As(match (outer, block.name(), argument.name()) {
        ("" | "check", "resource" | "data" | "ephemeral" | "module" | "output", "depends_on") => {
            Usage::DependsOn
        }
        (
            "" | "check",
            "resource" | "data" | "ephemeral" | "import" | "action" | "list",
            "provider",
        )
        | ("", "module" | "run", "providers")
        | ("terraform", "required_providers", _) => Usage::Provider,
        ("resource", "lifecycle", "replace_triggered_by")
        | ("lifecycle", "action_trigger", "actions") => Usage::ReplaceTrigger,
        ("", "import", "to") => Usage::ImportTarget,
        ("", "moved" | "removed", "from" | "to") => Usage::History,
        ("", "run", "expect_failures")
        | ("run", "plan_options", "target" | "replace")
        | (_, "override_resource" | "override_data" | "override_module", "target") => {
            Usage::TestTarget
        }
        ("", "variable" | "output", "type")
        | ("", "terraform", "experiments")
        | (_, "lifecycle", "ignore_changes")
        | (_, "provisioner", "when" | "on_failure")
        | ("lifecycle", "action_trigger", "events" | "on_failure")
        | ("", "language", _)
        | (_, "dynamic", "iterator") => return Place::NoReferences,
        _ => Usage::Value,
    })
}

/// Whether a node lies in a type, a static address or a keyword, where it is not evaluated. The key in
/// an address such as `aws.region[each.key]` is evaluated.
pub fn is_static(node: Node<'_>) -> bool {
    let Some(argument) = node.enclosing(Kind::Argument) else {
        return false;
    };
    match place_of(argument) {
        Place::As(Usage::Value) => is_in_conversion_type(node),
        Place::As(Usage::ImportTarget | Usage::Provider) => !is_in_key(node),
        Place::As(_) | Place::NoReferences => true,
    }
}

/// The argument around some code, if it is a [`Usage::ReplaceTrigger`].
pub fn trigger_around(code: Node<'_>) -> Option<&str> {
    let argument = code.enclosing(Kind::Argument)?;
    (place_of(argument) == Place::As(Usage::ReplaceTrigger)).then(|| argument.name())
}

/// The second argument of `convert` is a type.
fn is_in_conversion_type(node: Node<'_>) -> bool {
    node.ancestors().any(|outer| {
        outer.kind() == Kind::Call
            && outer.name() == "convert"
            && outer.child(2).is_some_and(|ty| ty.encloses(node))
    })
}

fn is_in_key(node: Node<'_>) -> bool {
    node.ancestors().any(|outer| {
        outer.kind() == Kind::Index && outer.child(1).is_some_and(|key| key.encloses(node))
    })
}

pub(super) fn index<'a>(module: &Module<'a>) -> FxHashMap<Symbol<'a>, Vec<Reference<'a>>> {
    let mut index: FxHashMap<_, Vec<_>> = FxHashMap::default();
    let own_tests = module.tests.iter().flat_map(|file| own_parts(file));
    for block in module
        .files
        .iter()
        .flat_map(|file| file.root().items())
        .chain(own_tests)
    {
        collect(module.folder, block, &mut |symbol, reference| {
            index.entry(symbol).or_default().push(reference)
        });
    }
    index
}

/// The blocks of a test file that name things of the file's own module.
fn own_parts(file: &Arc<SourceFile>) -> Vec<Node<'_>> {
    let runs: Vec<TestRun<'_>> = TestRun::all_in(file).collect();
    let runs_only_others = !runs.is_empty() && runs.iter().all(|run| !run.runs_own_module());
    let mut parts = Vec::new();
    for block in file.root().items() {
        if block.blocks("module").next().is_some() {
            // The values that it passes to another module are still read from the file's own variables.
            parts.extend(block.blocks("variables"));
        } else if !runs_only_others || !is_test_double(block) {
            parts.push(block);
        }
    }
    parts
}

/// Whether a block at the top of a test file stands in for something of each module that the file runs.
pub(super) fn is_test_double(block: Node<'_>) -> bool {
    block.name().starts_with("override_") || block.name() == "mock_provider"
}

/// Reports the references in one top-level block.
pub(super) fn collect<'a>(
    folder: &'a str,
    block: Node<'a>,
    found: &mut impl FnMut(Symbol<'a>, Reference<'a>),
) {
    let mut report = |symbol: Symbol<'a>, node, usage| {
        found(symbol, Reference::new(folder, node, symbol.name, usage))
    };
    for argument in block
        .descendants()
        .filter(|node| node.kind() == Kind::Argument)
    {
        let Place::As(usage) = place_of(argument) else {
            continue;
        };
        for node in argument.value().descendants() {
            let usage = if usage != Usage::Value && is_in_key(node) {
                Usage::Value
            } else {
                usage
            };
            match (node.kind(), usage) {
                (Kind::Variable | Kind::String, Usage::Provider) => {
                    provider_use(node)
                        .into_iter()
                        .for_each(|(symbol, node, usage)| report(symbol, node, usage));
                }
                (Kind::String, Usage::DependsOn) => {
                    let address = node
                        .text()
                        .trim_matches('"')
                        .split('[')
                        .next()
                        .unwrap_or_default();
                    let mut words = address.split('.');
                    let symbol = words
                        .next()
                        .and_then(|first| Symbol::from_words(first, || words.next()));
                    symbol
                        .into_iter()
                        .for_each(|symbol| report(symbol, node, Usage::Quoted));
                }
                (Kind::Variable, _) if binder_of(node).is_none() => {
                    Symbol::starting_at(node)
                        .into_iter()
                        .for_each(|(symbol, node)| report(symbol, node, usage));
                }
                _ => {}
            }
        }
    }
}

/// The keys of a `providers` map are the called module's aliases, so they are left to that module.
fn provider_use(node: Node<'_>) -> Option<(Symbol<'_>, Node<'_>, Usage)> {
    let alias = |ty, name| Symbol {
        kind: SymbolKind::Provider,
        ty,
        name,
    };
    let entry = node.enclosing(Kind::Entry);
    if entry
        .and_then(|entry| entry.child(0))
        .is_some_and(|key| key.encloses(node))
    {
        return None;
    }
    if node.kind() == Kind::String {
        let (ty, name) = node.text().trim_matches('"').split_once('.')?;
        return (node.top_block()?.name() != "terraform").then_some((
            alias(ty, name),
            node,
            Usage::Quoted,
        ));
    }
    let step = node
        .next_step()
        .filter(|step| step.kind() == Kind::Attribute)?;
    Some((alias(node.name(), step.name()), step, Usage::Provider))
}

pub(super) type ByUser<'a> = FxHashMap<Symbol<'a>, Vec<(Symbol<'a>, Reference<'a>)>>;

pub(super) fn by_user<'a>(module: &Module<'a>) -> ByUser<'a> {
    let mut uses = ByUser::default();
    for (&used, references) in module.reference_index() {
        for reference in references {
            let is_test = module
                .tests
                .iter()
                .any(|file| file.root().encloses(reference.node));
            if !is_test && let Some(user) = Symbol::user_of(reference.node) {
                uses.entry(user).or_default().push((used, *reference));
            }
        }
    }
    for list in uses.values_mut() {
        list.sort_by_key(|(_, reference)| (reference.node.file().path(), reference.node.span()));
    }
    uses
}

pub(super) type ByImportTarget<'a> = BTreeMap<Address, Vec<(Symbol<'a>, Reference<'a>)>>;

pub(super) fn by_import_target<'a>(module: &Module<'a>) -> ByImportTarget<'a> {
    let mut reads = ByImportTarget::new();
    if module.blocks("import").next().is_none() {
        return reads;
    }
    for (&used, references) in module.reference_index() {
        for reference in references {
            if reference.usage == Usage::Value
                && let Some(import) = reference
                    .node
                    .top_block()
                    .filter(|block| block.is_block("import"))
                && let Some(steps) = import.get("to").and_then(Address::steps_of)
            {
                let steps = steps
                    .into_iter()
                    .map(|(symbol, ..)| Step::new(symbol, None));
                reads
                    .entry(Address(steps.collect()))
                    .or_default()
                    .push((used, *reference));
            }
        }
    }
    for list in reads.values_mut() {
        list.sort_by_key(|(_, reference)| (reference.node.file().path(), reference.node.span()));
    }
    reads
}

/// Where JSON writes a word with escapes.
fn escaped_word(holder: Node<'_>, word: &str) -> Option<Span> {
    if !holder.file().is_json() {
        return None;
    }
    let written = holder.descendants().rfind(|own| own.name() == word)?;
    let quotes = usize::from(written.text().starts_with('"'));
    let inside = Span::new(written.span().start + quotes, written.span().end - quotes);
    written.text().contains('\\').then_some(inside)
}
