//! The `run` blocks of test files: which module each runs, and what it sets.

use std::sync::Arc;

use super::module::Module;
use super::project::Project;
use super::scope::free_variables;
use super::{Address, Symbol, Usage};
use crate::syntax::{Kind, Node, SourceFile};

/// One `run` block.
#[derive(Clone, Copy, Debug)]
pub struct TestRun<'a> {
    pub block: Node<'a>,
}

impl<'a> TestRun<'a> {
    pub fn all_in(file: &'a Arc<SourceFile>) -> impl Iterator<Item = Self> {
        file.root().blocks("run").map(|block| Self { block })
    }

    /// The run that some code stands in.
    pub fn around(code: Node<'a>) -> Option<Self> {
        let block = code.top_block()?;
        block.is_block("run").then_some(Self { block })
    }

    /// Whether it runs the module that its file belongs to, and names no other.
    pub fn runs_own_module(self) -> bool {
        self.block.blocks("module").next().is_none()
    }

    /// The arguments of its own `variables` blocks.
    pub fn variables(self) -> impl Iterator<Item = Node<'a>> {
        self.block.blocks("variables").flat_map(Node::arguments)
    }

    /// Those, and the ones of its file that it does not set again.
    pub fn given_variables(self) -> impl Iterator<Item = Node<'a>> {
        let shared = self
            .block
            .file()
            .root()
            .blocks("variables")
            .flat_map(Node::arguments);
        self.variables()
            .chain(shared.filter(move |own| !self.sets(own.name())))
    }

    pub fn sets(self, variable: &str) -> bool {
        self.variables().any(|argument| argument.name() == variable)
    }

    /// The `override_module` block of it, or else of its file, for one instance of a call.
    pub fn override_of(self, call: &Address) -> Option<Node<'a>> {
        let blocks = self
            .block
            .blocks("override_module")
            .chain(self.block.file().root().blocks("override_module"));
        let mut matching = Vec::new();
        for block in blocks {
            if let Some(target) = block.get("target").and_then(Address::from_node)
                && target.0.len() == call.0.len()
                && target.0.iter().zip(&call.0).all(|(own, step)| {
                    own.name == step.name && (own.key.is_none() || own.key == step.key)
                })
            {
                matching.push((target == *call, block));
            }
        }
        matching
            .iter()
            .find(|(is_exact, _)| *is_exact)
            .or(matching.first())
            .map(|(_, block)| *block)
    }

    /// The blocks that its `plan_options` confine it to.
    pub fn targets(self) -> Vec<Symbol<'a>> {
        named_in(
            self.block
                .blocks("plan_options")
                .find_map(|options| options.get("target")),
        )
    }

    pub fn expected_failures(self) -> Vec<Symbol<'a>> {
        named_in(self.block.get("expect_failures"))
    }

    pub fn only_refreshes(self) -> bool {
        let mut modes = self
            .block
            .blocks("plan_options")
            .filter_map(|options| options.get("mode"));
        modes.any(|mode| mode.text().contains("refresh"))
    }

    pub fn has_assertions(self) -> bool {
        self.block.blocks("assert").next().is_some()
    }

    /// Whether it expects a validation to reject a variable, which ends its plan early.
    pub fn expects_invalid_variable(self) -> bool {
        let mut expected = self
            .block
            .get("expect_failures")
            .into_iter()
            .flat_map(Node::children);
        expected.any(|target| target.traversal_root().name() == "var")
    }

    /// Each `run.NAME` in its file, which holds the outputs of this run.
    pub fn results(self) -> Vec<Node<'a>> {
        let mut results = Vec::new();
        for variable in free_variables(self.block.file().root()) {
            if variable.name() == "run"
                && let Some(step) = variable.next_step()
                && step.step_name().as_deref() == self.block.label(0)
            {
                results.push(step);
            }
        }
        results
    }
}

impl<'a> Module<'a> {
    /// The runs in this module's test files, whichever module they run.
    pub fn test_runs(&self) -> impl Iterator<Item = TestRun<'a>> {
        self.tests.iter().copied().flat_map(TestRun::all_in)
    }
}

impl<'a> Project<'a> {
    /// The runs that run a module, in its own test files and in those of others.
    pub fn runs_of(&'a self, module: &Module<'a>) -> Vec<TestRun<'a>> {
        let mut runs: Vec<TestRun<'a>> = module
            .test_runs()
            .filter(|run| run.runs_own_module())
            .collect();
        runs.extend(&self.callers(module).test_runs);
        runs
    }

    /// The entries of `override_module` blocks that stand in for an output of a module.
    pub fn overrides_of_output(&'a self, module: &Module<'a>, output: &str) -> Vec<Node<'a>> {
        let all = self.overridden_outputs(module).into_iter();
        all.filter_map(|outputs| outputs.entry(output)).collect()
    }

    /// The `outputs` of each `override_module` block for a call of a module.
    pub fn overridden_outputs(&'a self, module: &Module<'a>) -> Vec<Node<'a>> {
        let mut found = Vec::new();
        for call in &self.callers(module).calls {
            for reference in self
                .references(call.caller, call.symbol)
                .unwrap_or_default()
            {
                if reference.usage == Usage::TestTarget
                    && let Some(block) = reference
                        .node
                        .enclosing(Kind::Block)
                        .filter(|block| block.name() == "override_module")
                    && let Some((_, last_step, _)) = block
                        .get("target")
                        .and_then(Address::steps_of)
                        .and_then(|mut steps| steps.pop())
                    && last_step == reference.node
                {
                    found.extend(block.get("outputs"));
                }
            }
        }
        found
    }

    /// The test files whose own `variables` block reaches a module.
    pub fn test_files_of(&'a self, module: &Module<'a>) -> Vec<&'a Arc<SourceFile>> {
        let mut files = module.tests.clone();
        for run in &self.callers(module).test_runs {
            files.push(run.block.file());
        }
        files.sort_by_key(|file| file.path());
        files.dedup_by_key(|file| file.path());
        files
    }

    /// The module that a run runs, if it is in the workspace.
    pub fn module_run_by(&self, run: TestRun<'a>) -> Option<&Module<'a>> {
        let owner = self.owner(run.block.file().path())?;
        match run.block.blocks("module").next() {
            Some(block) => self.module_at(self.module(owner)?, block.get("source")?),
            None => self.module(owner),
        }
    }
}

fn named_in(list: Option<Node<'_>>) -> Vec<Symbol<'_>> {
    let roots = list.into_iter().flat_map(free_variables);
    roots
        .filter_map(Symbol::starting_at)
        .map(|(symbol, _)| symbol)
        .collect()
}
