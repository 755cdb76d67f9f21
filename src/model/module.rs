//! One folder of configuration, and what it declares once overrides and `.tofu` twins are counted.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::block_name;
use super::companions::Companion;
use super::reference::{self, Reference};
use super::role::{is_override, is_tofu, tofu_twin};
use super::settings::Engine;
use super::symbol::{Symbol, SymbolKind};
use crate::syntax::{Kind, Location, Node, SourceFile};

/// The arguments of a module call that are not its inputs. Resources share some of them.
pub const META_ARGUMENTS: [&str; 6] = [
    "source",
    "version",
    "count",
    "for_each",
    "providers",
    "depends_on",
];

/// Terraform keeps this argument of a call for itself. To OpenTofu it is an input like any other.
pub const IGNORE_DEPRECATIONS: &str = "ignore_nested_deprecations";

/// How many instances a block has, with the expression that says so.
#[derive(Clone, Copy, Debug)]
pub enum Repetition<'a> {
    Single,
    Count(Node<'a>),
    ForEach(Node<'a>),
}

/// Every definition, with the range that each symbol has among them.
type Definitions<'a> = (Vec<Node<'a>>, FxHashMap<Symbol<'a>, Range<usize>>);

pub struct Module<'a> {
    pub folder: &'a str,
    /// In the order that Terraform loads them: by name, overrides last.
    pub files: Vec<&'a Arc<SourceFile>>,
    pub tests: Vec<&'a Arc<SourceFile>>,
    /// Those of the files and tests that do not parse.
    pub broken: Vec<&'a Arc<SourceFile>>,
    companions: Vec<Companion>,
    tofu_files: Vec<&'a Arc<SourceFile>>,
    engine: Option<Engine>,
    blocks: OnceLock<FxHashMap<&'a str, Vec<Node<'a>>>>,
    definitions: OnceLock<Definitions<'a>>,
    references: OnceLock<FxHashMap<Symbol<'a>, Vec<Reference<'a>>>>,
    by_user: OnceLock<reference::ByUser<'a>>,
    by_import_target: OnceLock<reference::ByImportTarget<'a>>,
}

impl<'a> Module<'a> {
    pub(super) fn new(
        folder: &'a str,
        mut files: Vec<&'a Arc<SourceFile>>,
        tests: Vec<&'a Arc<SourceFile>>,
        mut companions: Vec<Companion>,
        engine: Option<Engine>,
    ) -> Self {
        companions.extend(
            files
                .iter()
                .flat_map(|file| Companion::unknown_blocks(file)),
        );
        files.sort_by_key(|file| is_override(file.path()));
        let broken = files
            .iter()
            .chain(&tests)
            .copied()
            .filter(|file| file.error().is_some())
            .collect();
        let tofu_files = files
            .iter()
            .copied()
            .filter(|file| is_tofu(file.path()))
            .collect();
        Self {
            folder,
            files,
            tests,
            broken,
            companions,
            tofu_files,
            engine,
            blocks: OnceLock::new(),
            definitions: OnceLock::new(),
            references: OnceLock::new(),
            by_user: OnceLock::new(),
            by_import_target: OnceLock::new(),
        }
    }

    /// The top-level blocks of one type, in all files.
    pub fn blocks(&self, name: &str) -> impl Iterator<Item = Node<'a>> {
        let by_type = self.blocks.get_or_init(|| {
            let mut by_type: FxHashMap<&str, Vec<Node<'a>>> = FxHashMap::default();
            let items = self.files.iter().flat_map(|file| file.root().items());
            items
                .filter(|item| item.kind() == Kind::Block)
                .for_each(|block| by_type.entry(block.name()).or_default().push(block));
            by_type
        });
        by_type.get(name).into_iter().flatten().copied()
    }

    /// The same, less those in files that the chosen engine does not read.
    pub fn blocks_in_force(&self, name: &str) -> impl Iterator<Item = Node<'a>> {
        self.blocks(name)
            .filter(|block| self.is_in_force(block.file()))
    }

    pub fn is_in_force(&self, file: &SourceFile) -> bool {
        self.engine
            .is_none_or(|engine| self.is_read_by(engine, file))
    }

    /// A symbol's declaration and its overrides, as the chosen engine reads them.
    pub fn definitions_in_force(&self, symbol: Symbol<'_>) -> Vec<Node<'a>> {
        let mut definitions = self.definitions(symbol).to_vec();
        definitions.retain(|definition| self.is_in_force(definition.file()));
        definitions
    }

    /// Each symbol that the chosen engine finds declared.
    pub fn symbols(&self) -> BTreeSet<Symbol<'a>> {
        let in_force = self
            .declarations()
            .filter(|(_, node)| self.is_in_force(node.file()));
        in_force.map(|(symbol, _)| symbol).collect()
    }

    /// The `.tofu` files, and the files that they hide.
    pub fn files_of_one_engine(&self) -> impl Iterator<Item = &'a Arc<SourceFile>> {
        self.files.iter().copied().filter(|file| {
            !self.is_read_by(Engine::Terraform, file) || !self.is_read_by(Engine::OpenTofu, file)
        })
    }

    /// Every block and local that declares something, in loading order.
    pub fn declarations(&self) -> impl Iterator<Item = (Symbol<'a>, Node<'a>)> {
        let blocks = self.files.iter().flat_map(|file| file.root().items());
        let nested = |block: Node<'a>| {
            block
                .items()
                .filter(move |_| matches!(block.name(), "locals" | "check"))
        };
        let nodes = blocks.flat_map(move |block| std::iter::once(block).chain(nested(block)));
        nodes.filter_map(|node| Some((Symbol::declared_by(node)?, node)))
    }

    /// The declaration of a symbol, then any twin of it, then its overrides.
    pub fn definitions(&self, symbol: Symbol<'_>) -> &[Node<'a>] {
        let (nodes, ranges) = self.definitions.get_or_init(|| {
            let mut ranges: FxHashMap<Symbol<'a>, Range<usize>> = FxHashMap::default();
            let mut nodes = Vec::new();
            for (symbol, node) in self.declarations() {
                let range = ranges.entry(symbol).or_default();
                let start = nodes.len();
                // A later definition takes the earlier ones along, so that they stand together.
                nodes.extend_from_within(range.clone());
                nodes.push(node);
                *range = start..nodes.len();
            }
            (nodes, ranges)
        });
        // Narrowed to the lifetime of the question, which may be shorter than the module's.
        let ranges: &FxHashMap<Symbol<'_>, Range<usize>> = ranges;
        ranges
            .get(&symbol)
            .map_or(&[], |range| &nodes[range.clone()])
    }

    pub fn declaration(&self, symbol: Symbol<'_>) -> Option<Node<'a>> {
        self.definitions(symbol).first().copied()
    }

    /// The same symbol as this module declares it, which lives as long as the module does.
    pub fn resolve(&self, symbol: Symbol<'_>) -> Option<Symbol<'a>> {
        Symbol::declared_by(self.declaration(symbol)?)
    }

    /// A provider alias that callers pass in, with its place in `configuration_aliases`.
    pub fn expected_alias(&self, alias: Symbol<'_>) -> Option<(Symbol<'a>, Node<'a>)> {
        let (own, uses) = self
            .reference_index()
            .iter()
            .find(|(own, _)| **own == alias)?;
        let listed = uses.iter().find(|it| {
            it.node
                .top_block()
                .is_some_and(|block| block.name() == "terraform")
        })?;
        Some((*own, listed.node))
    }

    /// The expression in force for an argument of a declaration. For a local, `name` is ignored.
    /// Where the engines would read different code, Terraform's is given: see [`is_contested`](Self::is_contested).
    pub fn argument(&self, symbol: Symbol<'_>, name: &str) -> Option<Node<'a>> {
        let seen_by = |engine| self.argument_for(engine, symbol, name);
        match self.engine {
            _ if self.tofu_files.is_empty() => seen_by(Engine::Terraform),
            Some(engine) => seen_by(engine),
            None => seen_by(Engine::Terraform).or_else(|| seen_by(Engine::OpenTofu)),
        }
    }

    /// Whether Terraform and OpenTofu both count, and read different code for an argument.
    pub fn is_contested(&self, symbol: Symbol<'_>, name: &str) -> bool {
        if self.engine.is_some() || self.tofu_files.is_empty() || self.definitions(symbol).len() < 2
        {
            return false;
        }
        match (
            self.argument_for(Engine::Terraform, symbol, name),
            self.argument_for(Engine::OpenTofu, symbol, name),
        ) {
            (Some(a), Some(b)) => !a.same_code(b),
            (a, b) => a.is_some() != b.is_some(),
        }
    }

    /// Whether two blocks that one engine reads have the same name, and neither is an override.
    pub fn is_declared_twice(&self, symbol: Symbol<'_>) -> bool {
        let blocks = self.definitions_in_force(symbol).into_iter();
        blocks
            .filter(|block| !super::is_override(block.file().path()))
            .count()
            > 1
    }

    fn argument_for(&self, engine: Engine, symbol: Symbol<'_>, name: &str) -> Option<Node<'a>> {
        let mut read = self
            .definitions(symbol)
            .iter()
            .rev()
            .filter(|node| self.is_read_by(engine, node.file()));
        read.find_map(|node| {
            if node.kind() == Kind::Argument {
                Some(node.value())
            } else {
                node.get(name)
            }
        })
    }

    pub fn is_read_by(&self, engine: Engine, file: &SourceFile) -> bool {
        match engine {
            _ if self.tofu_files.is_empty() => true,
            Engine::Terraform => !is_tofu(file.path()),
            Engine::OpenTofu => self.twin_of(file.path()).is_none(),
        }
    }

    /// The `.tofu` file that hides a `.tf` file of this module, whether or not that one exists.
    pub fn twin_of(&self, path: &str) -> Option<&'a Arc<SourceFile>> {
        let twin = self.tofu_files.first().and_then(|_| tofu_twin(path))?;
        self.tofu_files
            .iter()
            .copied()
            .find(|file| file.path() == twin)
    }

    pub fn repetition(&self, symbol: Symbol<'_>) -> Repetition<'a> {
        if symbol.kind == SymbolKind::Local {
            return Repetition::Single;
        }
        let count = self.argument(symbol, "count").map(Repetition::Count);
        count
            .or_else(|| self.argument(symbol, "for_each").map(Repetition::ForEach))
            .unwrap_or(Repetition::Single)
    }

    /// The condition of OpenTofu's `lifecycle { enabled }`, which no override file can set.
    pub fn enabled(&self, symbol: Symbol<'_>) -> Option<Node<'a>> {
        let lifecycles = self
            .definitions(symbol)
            .iter()
            .filter(|block| !super::is_override(block.file().path()))
            .flat_map(|block| block.blocks("lifecycle"));
        lifecycles.filter_map(|it| it.get("enabled")).last()
    }

    /// The `count`, `for_each` or `enabled` of a block that may have other than one instance.
    pub fn repeater(&self, symbol: Symbol<'_>) -> Option<Node<'a>> {
        match self.repetition(symbol) {
            Repetition::Count(node) | Repetition::ForEach(node) => Some(node),
            Repetition::Single => self.enabled(symbol),
        }
    }

    /// Follows an expression through locals and wrappers to the code that gives its value.
    pub fn follow_locals(&self, expression: Node<'a>) -> Node<'a> {
        let mut code = expression.unwrapped();
        let mut seen = Vec::new();
        while let Some(local) = Symbol::named_by(code)
            && let Some(value) = self.local(local)
            && !self.is_contested(local, "value")
            && !seen.contains(&local)
        {
            seen.push(local);
            code = value.unwrapped();
        }
        code
    }

    /// The uses of a symbol in this module's own files and tests.
    pub fn own_references<'s>(&'s self, symbol: Symbol<'s>) -> &'s [Reference<'a>] {
        self.reference_index()
            .get(&symbol)
            .map_or(&[], Vec::as_slice)
    }

    pub fn reference_index(&self) -> &FxHashMap<Symbol<'a>, Vec<Reference<'a>>> {
        self.references.get_or_init(|| reference::index(self))
    }

    /// The references written in a declaration, in order, each with what it names.
    pub fn references_in(&self, user: Symbol<'a>) -> &[(Symbol<'a>, Reference<'a>)] {
        let by_user = self.by_user.get_or_init(|| reference::by_user(self));
        by_user.get(&user).map_or(&[], Vec::as_slice)
    }

    /// What the `import` blocks read, by the address of their target without keys. The target waits for it.
    pub fn import_reads(&self) -> &reference::ByImportTarget<'a> {
        self.by_import_target
            .get_or_init(|| reference::by_import_target(self))
    }

    /// Where a file that does not parse, or code that cannot be followed, may use a name.
    pub fn unreadable_mention(&self, name: &str) -> Option<Location> {
        let in_broken = self
            .broken
            .iter()
            .find_map(|file| Some(file.locate(file.mention(name)?)));
        in_broken.or_else(|| {
            self.companions
                .iter()
                .find_map(|companion| companion.mention(name))
        })
    }

    /// Where such code may give a declaration other arguments.
    pub fn unreadable_override(&self, name: &str) -> Option<Location> {
        let mut overrides = self.broken.iter().filter(|file| is_override(file.path()));
        let in_broken = overrides.find_map(|file| Some(file.locate(file.mention(name)?)));
        in_broken.or_else(|| {
            self.companions
                .iter()
                .find_map(|companion| companion.redefinition(name))
        })
    }

    /// Where such code may give a provider its source.
    pub fn unreadable_requirement(&self, provider: &str) -> Option<Location> {
        self.companions
            .iter()
            .find_map(|companion| companion.foreign_requirement(provider))
    }
}

/// The items of a block once its overrides are laid over it. Each `lifecycle` stays, since those merge by argument.
pub fn merged_items<'a>(definitions: &[Node<'a>]) -> Vec<Node<'a>> {
    let mut items: Vec<Node<'a>> = Vec::new();
    for definition in definitions {
        items.retain(|earlier| {
            earlier.is_block("lifecycle")
                || definition
                    .items()
                    .all(|item| block_name(item) != block_name(*earlier))
        });
        items.extend(definition.items());
    }
    items
}
