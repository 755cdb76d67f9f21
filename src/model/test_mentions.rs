//! The places in test files that may name a module's symbol, where no fix can follow it.

use std::sync::Arc;

use super::companions::Companion;
use super::reference::{Reference, Usage};
use super::role::is_auto_loaded;
use super::{Address, Module, Project, Role, Symbol, SymbolKind, TestRun, free_variables, path};
use crate::syntax::{Kind, Location, Node, SourceFile};

impl<'a> Project<'a> {
    pub(super) fn mention_in_tests(
        &'a self,
        module: &'a Module<'a>,
        symbol: Symbol<'_>,
    ) -> Option<Location> {
        if symbol.kind == SymbolKind::Output {
            return self.computed_override(module, symbol.name);
        }
        if !symbol.kind.has_attributes() && symbol.kind != SymbolKind::Module {
            return None;
        }
        if symbol.kind.has_state()
            && let Some(key) = self.shared_state_key(module, symbol)
        {
            return Some(key.location());
        }

        let mut tests = self
            .with_outer_modules(module)
            .into_iter()
            .flat_map(|tested| self.test_files_of(tested));
        tests.find_map(|test| self.target_in_mock_files(test, symbol))
    }

    /// The `state_key` by which a run of another module, with a block of the same name, works on a module's state.
    fn shared_state_key(&'a self, module: &Module<'a>, symbol: Symbol<'_>) -> Option<Node<'a>> {
        for key in self
            .runs_of(module)
            .iter()
            .filter_map(|run| run.block.get("state_key"))
        {
            for run in TestRun::all_in(key.file()) {
                if run
                    .block
                    .get("state_key")
                    .is_some_and(|other| other.same_code(key))
                    && self.module_run_by(run).is_some_and(|other| {
                        other.folder != module.folder && other.declaration(symbol).is_some()
                    })
                {
                    return Some(key);
                }
            }
        }
        None
    }

    /// A mock file applies to every module that a test runs, and only follows a fix of the one that owns it.
    fn target_in_mock_files(
        &self,
        test: &'a Arc<SourceFile>,
        symbol: Symbol<'_>,
    ) -> Option<Location> {
        if TestRun::all_in(test).all(TestRun::runs_own_module) {
            return None;
        }
        let mocks = self.mock_files(self.owner(test.path())?, test);
        let mut targets = mocks
            .iter()
            .flat_map(|file| file.root().items())
            .filter_map(|block| block.get("target"));
        targets
            .find(|target| has_step(*target, symbol))
            .map(Node::location)
    }

    /// The mock files that a test takes, when it runs in a folder.
    pub(super) fn mock_files(
        &self,
        folder: &str,
        test: &Arc<SourceFile>,
    ) -> Vec<&'a Arc<SourceFile>> {
        let mut found = Vec::new();
        for source in test
            .root()
            .blocks("mock_provider")
            .filter_map(|block| block.get("source")?.string())
        {
            let Some(named) = path::join(folder, &source) else {
                continue;
            };
            let paths = self
                .sources
                .below(&named)
                .map(|(path, _)| path)
                .chain([named.as_str()]);
            found.extend(
                paths
                    .filter(|path| path.contains(".tfmock."))
                    .filter_map(|path| self.sources.file(path)),
            );
        }
        found
    }

    /// The `outputs` of an `override_module` that are not written out, and may hold this one.
    fn computed_override(&'a self, module: &Module<'a>, output: &str) -> Option<Location> {
        let mut all = self.overridden_outputs(module).into_iter();
        all.find(|outputs| {
            outputs.unwrapped().kind() != Kind::Object && outputs.file().mention(output).is_some()
        })
        .map(Node::location)
    }

    /// Whether an override at the top of a test also applies to another block, in another module that the file runs.
    pub(super) fn is_shared_target(&'a self, reference: &Reference<'a>) -> bool {
        if reference.usage != Usage::TestTarget || TestRun::around(reference.node).is_some() {
            return false;
        }
        let steps = Address::steps_of(reference.node).unwrap_or_default();
        let declaration_from = |start: &'a Module<'a>| {
            let ((last, ..), calls) = steps.split_last()?;
            let holder = calls
                .iter()
                .try_fold(start, |outer, (call, ..)| self.callee(outer, *call))?;
            holder.declaration(*last)
        };
        let own = self.module(reference.folder).and_then(declaration_from);
        let modules =
            TestRun::all_in(reference.node.file()).filter_map(|run| self.module_run_by(run));
        modules
            .filter_map(declaration_from)
            .any(|theirs| Some(theirs) != own)
    }

    /// Where a test reads a value straight from a var file, and not as a variable of the module.
    pub(super) fn read_by_test(&self, module: &Module<'a>, setting: Node<'a>) -> Option<Location> {
        if !is_auto_loaded(setting.file().path()) {
            return None;
        }
        let owner = self.module_of(setting.file().path())?;
        let variable = Symbol::untyped(SymbolKind::Variable, setting.name());
        let is_own = owner.folder == module.folder;
        for file in &owner.tests {
            if file
                .root()
                .blocks("variables")
                .any(|block| block.argument(variable.name).is_some())
            {
                continue;
            }
            for (symbol, read) in free_variables(file.root()).filter_map(Symbol::starting_at) {
                let run = TestRun::around(read)
                    .filter(|run| run.variables().all(|argument| !argument.encloses(read)));
                let is_followed = match run {
                    Some(run) => self
                        .module_run_by(run)
                        .is_some_and(|run| run.declaration(variable).is_some()),
                    None => is_own,
                };
                if symbol == variable && !is_followed {
                    return Some(read.location());
                }
            }
        }
        None
    }

    /// The tests that run a module, but only when they are started in another folder than that of their own module.
    pub(super) fn tests_from_elsewhere(&self, folder: &str) -> Vec<Companion> {
        let found =
            self.tests_from_elsewhere.get_or_init(|| {
                let mut found = Vec::new();
                for (test, _) in self
                    .sources
                    .below("")
                    .filter(|(_, role)| *role == Role::Test)
                {
                    for source in self
                        .sources
                        .written_sources(test)
                        .iter()
                        .flat_map(|written| &written.local)
                    {
                        if self
                            .owner(test)
                            .is_none_or(|owner| self.source_folder(owner, source).is_none())
                        {
                            let starts = path::upwards(path::folder(test));
                            found.extend(starts.filter_map(|start| {
                                Some((self.source_folder(start, source)?, test))
                            }));
                        }
                    }
                }
                found
            });
        let own = found.iter().filter(|(tested, _)| *tested == folder);
        own.filter_map(|(_, test)| {
            Some(Companion::Words(self.sources.file(test)?.root().location()))
        })
        .collect()
    }
}

pub(super) fn has_step(address: Node<'_>, symbol: Symbol<'_>) -> bool {
    Address::steps_of(address).is_some_and(|steps| steps.iter().any(|(step, ..)| *step == symbol))
}
