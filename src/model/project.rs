//! One frozen view of a workspace. Modules are parsed and indexed when something first asks for them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::callers::{Callers, Mentions};
use super::copied_code::CodeRead;
use super::data_paths::DataPath;
use super::deployment::Root;
use super::module::Module;
use super::possible_calls::PossibleCalls;
use super::role::{Role, is_for_backend, is_of_unknown_kind};
use super::settings::Settings;
use super::source_address::is_local;
use super::sources::Sources;
use super::symbol::{Symbol, SymbolKind};
use super::terragrunt::Unit;
use super::unseen_callers::UnseenCaller;
use super::{Step, path, spelling};
use crate::model::{Deployment, TestRun};
use crate::syntax::{Node, SourceFile};

/// The files that belong to one module, and what has been worked out about it.
#[derive(Default)]
pub(super) struct Folder<'a> {
    configuration: Vec<&'a str>,
    tests: Vec<&'a str>,
    /// In the folder, and in its subfolders that hold no module.
    pub var_files: Vec<&'a str>,
    pub states: Vec<&'a str>,
    /// Files of a kind that is not known.
    others: Vec<&'a str>,
    module: OnceLock<Module<'a>>,
    pub callers: OnceLock<Callers<'a>>,
    pub unseen_caller: OnceLock<Option<UnseenCaller>>,
    pub root: OnceLock<Option<Root<'a>>>,
    pub test_deployments: OnceLock<Vec<(TestRun<'a>, Deployment<'a>)>>,
}

pub struct Project<'a> {
    pub sources: &'a Sources,
    pub settings: &'a Settings,
    folders: BTreeMap<&'a str, Folder<'a>>,
    unit_paths: Vec<&'a str>,
    pub(super) ownerless_var_files: Vec<&'a str>,
    pub(super) stray_var_files: OnceLock<Vec<&'a str>>,
    units: OnceLock<Vec<Unit<'a>>>,
    pub(super) mentions: OnceLock<Mentions<'a>>,
    pub(super) code_reads: OnceLock<Vec<CodeRead>>,
    pub(super) data_paths: OnceLock<Vec<(&'a str, &'a DataPath)>>,
    pub(super) possible_calls: OnceLock<PossibleCalls<'a>>,
    /// Each module's folder with a test file.
    pub(super) tests_from_elsewhere: OnceLock<Vec<(&'a str, &'a str)>>,
    earlier: OnceLock<Box<Project<'a>>>,
}

impl<'a> Project<'a> {
    pub fn new(sources: &'a Sources, settings: &'a Settings) -> Self {
        let mut folders: BTreeMap<&str, Folder<'_>> = BTreeMap::new();
        let mut others = Vec::new();
        for (file, role) in sources.below("") {
            match role {
                Role::Configuration => folders
                    .entry(path::folder(file))
                    .or_default()
                    .configuration
                    .push(file),
                Role::Other if is_of_unknown_kind(file) || is_for_backend(file) => {
                    others.push((file, role))
                }
                Role::Other | Role::Script => {}
                _ => others.push((file, role)),
            }
        }
        let mut unit_paths = Vec::new();
        let mut ownerless_var_files = Vec::new();
        for (file, role) in others {
            let owner =
                path::upwards(path::folder(file)).find(|folder| folders.contains_key(folder));
            match (role, owner.and_then(|owner| folders.get_mut(owner))) {
                (Role::Terragrunt, _) => unit_paths.push(file),
                (Role::Test, Some(owner)) => owner.tests.push(file),
                (Role::VarFile, Some(owner)) => owner.var_files.push(file),
                (Role::VarFile, None) => ownerless_var_files.push(file),
                (Role::State, Some(owner)) => owner.states.push(file),
                (Role::Other, Some(owner)) => owner.others.push(file),
                _ => {}
            }
        }
        Self {
            sources,
            settings,
            folders,
            unit_paths,
            units: OnceLock::new(),
            ownerless_var_files,
            stray_var_files: OnceLock::new(),
            mentions: OnceLock::new(),
            code_reads: OnceLock::new(),
            data_paths: OnceLock::new(),
            possible_calls: OnceLock::new(),
            tests_from_elsewhere: OnceLock::new(),
            earlier: OnceLock::new(),
        }
    }

    /// The workspace as the states are taken to hold it.
    pub fn earlier(&self) -> Option<&Self> {
        let baseline = self.settings.deployed()?;
        Some(
            self.earlier
                .get_or_init(|| Box::new(Self::new(&baseline.sources, self.settings))),
        )
    }

    /// The folders that hold a module, in order.
    pub fn folders(&self) -> impl Iterator<Item = &'a str> {
        self.folders.keys().copied()
    }

    /// The folder of the module that a file or a folder belongs to.
    pub fn owner(&self, path: &str) -> Option<&'a str> {
        path::upwards(path)
            .find_map(|folder| self.folders.get_key_value(folder))
            .map(|(folder, _)| *folder)
    }

    /// The module that a file or a folder belongs to.
    pub fn module_of(&self, path: &str) -> Option<&Module<'a>> {
        self.module(self.owner(path)?)
    }

    pub fn module(&self, folder: &str) -> Option<&Module<'a>> {
        let (folder, entry) = self.folders.get_key_value(folder)?;
        Some(entry.module.get_or_init(|| {
            let tests = self.load(&entry.tests);
            let companions = self.companions(folder, &entry.others, &tests);
            Module::new(
                folder,
                self.load(&entry.configuration),
                tests,
                companions,
                self.settings.engine,
            )
        }))
    }

    /// Every module comes from a folder, so the entry is there.
    pub(super) fn entry(&self, module: &Module<'a>) -> &Folder<'a> {
        &self.folders[module.folder]
    }

    pub(super) fn load(&self, paths: &[&str]) -> Vec<&'a Arc<SourceFile>> {
        paths
            .iter()
            .filter_map(|path| self.sources.file(path))
            .collect()
    }

    /// The configuration and test files of every module, with that module's folder.
    pub(super) fn module_files(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.folders.iter().flat_map(|(folder, entry)| {
            entry
                .configuration
                .iter()
                .chain(&entry.tests)
                .map(move |file| (*folder, *file))
        })
    }

    /// The var files that a module's folder holds, or a folder below it.
    pub(super) fn owned_var_files(&self) -> impl Iterator<Item = &'a str> {
        self.folders
            .values()
            .flat_map(|entry| &entry.var_files)
            .copied()
    }

    /// The module that a call runs, if it is in the workspace.
    pub fn callee(&self, caller: &Module<'a>, call: Symbol<'_>) -> Option<&Module<'a>> {
        let source = caller
            .argument(call, "source")
            .filter(|_| call.kind == SymbolKind::Module)?;
        self.module_at(caller, source)
    }

    /// The module that a `source` names, if it is a local path that no variable has a say in.
    pub fn module_at(&self, caller: &Module<'a>, source: Node<'a>) -> Option<&Module<'a>> {
        let written = source
            .string()
            .unwrap_or_else(|| spelling::only(caller.spellings(source)).into());
        self.module(self.source_folder(caller.folder, &written)?)
    }

    /// The module folder that a `source` names from `base`, if it is a local path.
    pub(super) fn source_folder(&self, base: &str, source: &str) -> Option<&'a str> {
        if !is_local(source) {
            return None;
        }
        let written = path::join(base, source)?;
        let known = |folder: &str| {
            self.folders
                .get_key_value(folder)
                .map(|(folder, _)| *folder)
        };
        known(&written).or_else(|| known(&self.sources.storage().resolve(&written)?))
    }

    /// The Terragrunt units that deploy a module.
    pub fn units(&self, module: &Module<'a>) -> impl Iterator<Item = &Unit<'a>> {
        self.all_units()
            .iter()
            .filter(|unit| unit.root.as_deref() == Some(module.folder))
    }

    /// Every unit, whether or not its source is in the workspace.
    pub fn all_units(&self) -> &[Unit<'a>] {
        self.units.get_or_init(|| {
            let files = self.load(&self.unit_paths);
            files
                .into_iter()
                .map(|file| Unit::read(self.sources, file))
                .collect()
        })
    }

    /// The unit that a folder holds.
    pub fn unit_in(&self, folder: &str) -> Option<&Unit<'a>> {
        self.all_units().iter().find(|unit| unit.folder == folder)
    }

    /// A module and all that it calls, at any depth.
    pub fn descendants(&'a self, module: &'a Module<'a>) -> Vec<&'a Module<'a>> {
        let mut found = vec![module];
        let mut next = 0;
        while let Some(&caller) = found.get(next) {
            for call in caller.blocks("module").filter_map(Symbol::declared_by) {
                if let Some(callee) = self.callee(caller, call)
                    && found.iter().all(|known| known.folder != callee.folder)
                {
                    found.push(callee);
                }
            }
            next += 1;
        }
        found
    }

    /// The module that some calls lead to, each inside the one before it.
    pub fn callee_along(
        &'a self,
        module: &'a Module<'a>,
        calls: &[Step],
    ) -> Option<&'a Module<'a>> {
        calls.iter().try_fold(module, |outer, call| {
            self.callee(outer, outer.resolve(call.symbol()?)?)
        })
    }

    /// Whether a call, or one below it, has a source that is not in the workspace.
    pub fn runs_remote_module(&'a self, caller: &'a Module<'a>, call: Symbol<'_>) -> bool {
        let Some(callee) = self.callee(caller, call) else {
            return true;
        };
        self.descendants(callee).into_iter().any(|module| {
            let mut calls = module.blocks("module").filter_map(Symbol::declared_by);
            calls.any(|call| self.callee(module, call).is_none())
        })
    }
}
