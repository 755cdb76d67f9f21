//! The call graph, upwards: who calls a module.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::module::Module;
use super::project::Project;
use super::symbol::Symbol;
use super::test_run::TestRun;
use crate::syntax::{Location, Span};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub caller: &'a Module<'a>,
    pub symbol: Symbol<'a>,
}

#[derive(Default)]
pub struct Callers<'a> {
    pub calls: Vec<Call<'a>>,
    /// `run` blocks in other modules' tests that run this one.
    pub test_runs: Vec<TestRun<'a>>,
    /// Files that do not parse, and seem to call this module.
    pub unreadable: Vec<Location>,
    /// A call that names this module for one engine only, or that gives its inputs in a `_` block.
    pub(super) contested: Option<Location>,
}

/// For each module, the files whose text has a path to it, with their modules.
pub(super) type Mentions<'a> = FxHashMap<&'a str, BTreeSet<(&'a str, &'a str)>>;

impl<'a> Project<'a> {
    pub fn callers(&'a self, module: &Module<'a>) -> &'a Callers<'a> {
        self.entry(module).callers.get_or_init(|| {
            let mut callers = Callers::default();
            let mut seen = BTreeSet::new();
            let mentions = self
                .mentions
                .get_or_init(|| self.scan_for_paths())
                .get(module.folder);
            for &(folder, path) in mentions.into_iter().flatten() {
                let (Some(caller), Some(file)) = (self.module(folder), self.sources.file(path))
                else {
                    continue;
                };
                let is_this = |callee: Option<&Module<'_>>| {
                    callee.is_some_and(|it| it.folder == module.folder)
                };
                callers.unreadable.extend(
                    file.error()
                        .map(|error| file.locate(Span::at(error.span.start))),
                );
                for block in file.root().blocks("module") {
                    let Some(symbol) = Symbol::declared_by(block) else {
                        continue;
                    };
                    if is_this(self.callee(caller, symbol)) {
                        if let Some(escaped) = block.blocks("_").next() {
                            callers.contested = Some(escaped.heading());
                        }
                        if seen.insert((folder, symbol)) {
                            callers.calls.push(Call { caller, symbol });
                        }
                    } else if caller.is_contested(symbol, "source")
                        && let Some(source) = block.get("source")
                        && is_this(self.module_at(caller, source))
                    {
                        callers.contested = Some(source.location());
                    }
                }
                for run in TestRun::all_in(file) {
                    if !run.runs_own_module() && is_this(self.module_run_by(run)) {
                        callers.test_runs.push(run);
                    }
                }
            }
            callers
        })
    }

    /// Parses the modules that may call some others, all at once, where `callers` would take them one by one.
    pub fn load_callers<'f>(&'a self, folders: impl Iterator<Item = &'f str>) {
        let mut callers = BTreeSet::new();
        for folder in folders {
            let mentions = self.mentions.get_or_init(|| self.scan_for_paths());
            callers.extend(
                mentions
                    .get(folder)
                    .into_iter()
                    .flatten()
                    .map(|(caller, _)| *caller),
            );
        }
        let files: Vec<&str> = callers
            .into_iter()
            .flat_map(|caller| self.sources.configuration_in(caller))
            .collect();
        files
            .par_iter()
            .for_each(|file| _ = self.sources.file(file));
    }

    /// Searching text is far cheaper than parsing, so a fix in one file need not parse the workspace.
    fn scan_for_paths(&self) -> Mentions<'a> {
        let files: Vec<(&str, &str)> = self.module_files().collect();
        // Plain threads, since a pool's worker that waits here could pick up a job that waits for this very scan.
        std::thread::scope(|scope| {
            for share in files
                .chunks(files.len().div_ceil(rayon::current_num_threads()).max(500))
                .skip(1)
            {
                let search = move || {
                    share
                        .iter()
                        .for_each(|(_, file)| _ = self.sources.written_sources(file))
                };
                // A thread that cannot start leaves its share to the loop below.
                let _ = std::thread::Builder::new().spawn_scoped(scope, search);
            }
            files
                .iter()
                .for_each(|(_, file)| _ = self.sources.written_sources(file));
        });
        let mut mentions = Mentions::default();
        for (folder, file) in files {
            for target in self.folders_named_in(folder, file) {
                mentions.entry(target).or_default().insert((folder, file));
            }
        }
        mentions
    }

    /// The modules whose paths a file spells out, or builds from locals.
    fn folders_named_in(&self, folder: &str, path: &str) -> Vec<&'a str> {
        let Some(written) = self.sources.written_sources(path) else {
            return Vec::new();
        };
        let mut named: Vec<&str> = written
            .local
            .iter()
            .filter_map(|source| self.source_folder(folder, source))
            .collect();
        if written.has_computed()
            && written.may_have_calls
            && let Some(file) = self.sources.file(path)
        {
            let sources = file
                .root()
                .blocks("module")
                .filter_map(|call| call.get("source"));
            named.extend(
                sources.filter_map(|source| {
                    Some(self.module_at(self.module(folder)?, source)?.folder)
                }),
            );
        }
        named
    }

    /// Every call through which a module is reached, at any height, each once.
    pub fn ancestry(&'a self, module: &'a Module<'a>) -> Vec<(&'a Module<'a>, Symbol<'a>)> {
        let mut seen = BTreeSet::from([module.folder]);
        let (mut pending, mut calls) = (vec![module], Vec::new());
        while let Some(callee) = pending.pop() {
            for call in &self.callers(callee).calls {
                calls.push((call.caller, call.symbol));
                pending.extend(seen.insert(call.caller.folder).then_some(call.caller));
            }
        }
        calls
    }

    /// The modules from which one is reached, at any height, and last itself.
    pub fn with_outer_modules(&'a self, module: &'a Module<'a>) -> Vec<&'a Module<'a>> {
        let mut seen = BTreeSet::from([module.folder]);
        let mut modules: Vec<_> = self
            .ancestry(module)
            .into_iter()
            .map(|(caller, _)| caller)
            .collect();
        modules.retain(|caller| seen.insert(caller.folder));
        modules.push(module);
        modules
    }
}
