//! The uses of a symbol across the workspace: its module's own, and those in callers, var files and tests.

use super::address::Address;
use super::is_auto_loaded;
use super::module::Module;
use super::project::Project;
use super::reference::{self, Reference, Usage};
use super::symbol::{Symbol, SymbolKind};
use super::terragrunt::{input_parts, private_local};
use crate::model::Unit;
use crate::syntax::{Kind, Location, Node};

impl<'a> Project<'a> {
    /// Every use of a symbol. The error is where a file that cannot be read may hold another.
    /// A caller reads an output through the value of its call, so those reads are not among these.
    pub fn references(
        &'a self,
        module: &'a Module<'a>,
        symbol: Symbol<'_>,
    ) -> Result<Vec<Reference<'a>>, Location> {
        if let Some(place) = module.unreadable_mention(symbol.name) {
            return Err(place);
        }
        let mut found = module.own_references(symbol).to_vec();
        found.extend(self.uses_in_other_tests(module, symbol));
        match symbol.kind {
            SymbolKind::Local => return Ok(found),
            SymbolKind::Variable => found.extend(self.settings_of(module, symbol.name)?),
            SymbolKind::Output => {}
            SymbolKind::Provider => found.extend(self.passed_providers(module, symbol)),
            SymbolKind::Resource
            | SymbolKind::Data
            | SymbolKind::Ephemeral
            | SymbolKind::Action
            | SymbolKind::Module => {
                found.extend(self.outer_addresses(module, symbol));
            }
        }
        let shared = found
            .iter()
            .find(|reference| self.is_shared_target(reference));
        if let Some(place) = shared
            .map(|shared| shared.node.location())
            .or_else(|| self.mention_in_tests(module, symbol))
            .or_else(|| self.address_in_possible_caller(module, symbol))
        {
            return Err(place);
        }
        let callers = self.callers(module);
        // An address reaches down from any height.
        let mut above: Vec<&Module<'a>> = callers.calls.iter().map(|call| call.caller).collect();
        if symbol.kind.has_state() {
            above.extend(self.ancestry(module).into_iter().map(|(caller, _)| caller));
        }
        let unreadable = above
            .iter()
            .find_map(|caller| caller.unreadable_mention(symbol.name));
        let suspect = || {
            callers
                .unreadable
                .iter()
                .find_map(|at| Some(at.file.locate(at.file.mention(symbol.name)?)))
        };
        unreadable.or_else(suspect).map_or(Ok(found), Err)
    }

    /// The uses of a symbol in the tests of other modules that run this one.
    fn uses_in_other_tests(
        &'a self,
        module: &'a Module<'a>,
        symbol: Symbol<'_>,
    ) -> Vec<Reference<'a>> {
        let mut blocks: Vec<Node<'a>> = Vec::new();
        for run in &self.callers(module).test_runs {
            blocks.push(run.block);
            let doubles = run
                .block
                .file()
                .root()
                .items()
                .filter(|block| reference::is_test_double(*block));
            blocks.extend(Vec::from_iter(
                doubles.filter(|block| !blocks.contains(block)),
            ));
        }
        let mut found = Vec::new();
        for block in blocks {
            reference::collect(module.folder, block, &mut |used, reference| {
                let is_passed = used.kind == SymbolKind::Variable
                    && reference.node.top_item_name() == "variables";
                found.extend((used == symbol && !is_passed).then_some(reference));
            });
        }
        found
    }

    /// Each place that gives a variable a value.
    pub fn settings_of(
        &'a self,
        module: &'a Module<'a>,
        name: &str,
    ) -> Result<Vec<Reference<'a>>, Location> {
        let mut found = Vec::new();
        let mut add = |folder, setting: Option<Node<'a>>| {
            found.extend(setting.map(|node| Reference::new(folder, node, name, Usage::Setting)));
        };
        let callers = self.callers(module);
        for call in &callers.calls {
            if let Some(place) = call.caller.unreadable_override(call.symbol.name) {
                return Err(place);
            }
            for block in call.caller.definitions(call.symbol) {
                add(call.caller.folder, block.argument(name));
            }
        }
        for file in self.var_files(module) {
            if let Some(span) = file.error().and_then(|_| file.mention(name)) {
                return Err(file.locate(span));
            }
            add(module.folder, file.root().argument(name));
        }
        for file in self.test_files_of(module) {
            for block in file.root().blocks("variables") {
                add(module.folder, block.argument(name));
            }
        }
        for run in self.runs_of(module) {
            add(
                module.folder,
                run.variables().find(|argument| argument.name() == name),
            );
        }
        if let Some(place) = self
            .units(module)
            .find_map(|unit| unit.hidden_setting(name))
            .or_else(|| self.read_of_input(module, name))
        {
            return Err(place);
        }
        let mut unit_files: Vec<_> = self.units(module).flat_map(Unit::files).collect();
        unit_files.sort_by_key(|file| file.path());
        unit_files.dedup_by_key(|file| file.path());
        for file in unit_files {
            if let Some(span) = file.error().and_then(|_| file.mention(name)) {
                return Err(file.locate(span));
            }
            for part in input_parts(file) {
                add(module.folder, part.entry(name));
            }
        }
        let second_reader = found.iter().find_map(|setting| {
            self.second_reader(setting.node)
                .or_else(|| self.read_by_test(module, setting.node))
        });
        second_reader.map_or(Ok(found), Err)
    }

    /// What callers, var files, tests and Terragrunt give a variable, each with the module that it stands in.
    pub fn given_values(
        &'a self,
        module: &'a Module<'a>,
        variable: Symbol<'a>,
    ) -> Result<Vec<(&'a Module<'a>, Node<'a>)>, Location> {
        let mut given = Vec::new();
        for setting in self.settings_of(module, variable.name)? {
            let value = setting.node.value();
            if let Some(giver) = self.module(setting.folder) {
                given.push((giver, private_local(value).unwrap_or(value)));
            }
        }
        Ok(given)
    }

    /// Another module whose variable of the same name gets its value from the same place in a var file or a Terragrunt file.
    pub fn also_set_by(
        &'a self,
        module: &Module<'a>,
        variable: Symbol<'a>,
        setting: Node<'a>,
    ) -> Option<&'a Module<'a>> {
        if !setting.file().holds_values() {
            return None;
        }
        // The tests of a module load its var files for every module that they run.
        if is_auto_loaded(setting.file().path()) {
            let runs = module.test_runs().filter(|run| !run.sets(variable.name));
            let mut others = runs.filter_map(|run| self.module_run_by(run));
            if let Some(other) = others.find(|other| {
                other.folder != module.folder && other.declaration(variable).is_some()
            }) {
                return Some(other);
            }
        }
        let is_stray = self
            .stray_var_files()
            .iter()
            .any(|file| file.path() == setting.file().path());
        let is_set_here = |other| {
            self.settings_of(other, variable.name)
                .is_ok_and(|settings| settings.iter().any(|own| own.node == setting))
        };
        let folders = self.folders().filter(|folder| *folder != module.folder);
        let mut others = folders.filter_map(|folder| self.module(folder));
        others.find(|other| {
            other.declaration(variable).is_some()
                && (is_stray && self.root(other).is_some() || is_set_here(*other))
        })
    }

    /// Code that takes all the instances of a repeated call as one value. Typed outputs make that a list or a map.
    pub fn read_of_all_instances(&self, caller: &Module<'a>, call: Symbol<'a>) -> Option<Node<'a>> {
        caller.repeater(call)?;
        let values = caller
            .own_references(call)
            .iter()
            .filter(|reference| reference.usage == Usage::Value);
        values.map(|reference| reference.node).find(|node| {
            node.next_step()
                .is_none_or(|step| step.modern_kind() == Kind::Splat)
                && node.consumer().is_none_or(|user| user.name() != "length")
        })
    }

    /// The same, if the outputs of the called module have types.
    pub fn typed_read_of_all_instances(
        &self,
        caller: &Module<'a>,
        call: Symbol<'a>,
    ) -> Option<Node<'a>> {
        self.callee(caller, call)
            .filter(|callee| callee.has_typed_outputs())?;
        self.read_of_all_instances(caller, call)
    }

    fn passed_providers(&'a self, module: &'a Module<'a>, alias: Symbol<'_>) -> Vec<Reference<'a>> {
        let written = format!("{}.{}", alias.ty, alias.name);
        let mut found = Vec::new();
        for call in &self.callers(module).calls {
            let maps = call
                .caller
                .definitions(call.symbol)
                .iter()
                .filter_map(|block| block.get("providers"));
            let keys = maps
                .flat_map(Node::children)
                .filter_map(|entry| entry.child(0));
            let keys = keys.filter(|key| key.text().trim_matches('"') == written);
            found.extend(
                keys.map(|key| {
                    Reference::new(call.caller.folder, key, alias.name, Usage::Provider)
                }),
            );
        }
        found
    }

    /// Addresses such as `module.a.aws_vpc.main` in the `import`, `moved` and test blocks of callers.
    fn outer_addresses(&'a self, module: &'a Module<'a>, symbol: Symbol<'_>) -> Vec<Reference<'a>> {
        let mut found = Vec::new();
        for (outer, call) in self.ancestry(module) {
            let in_other_tests = self.uses_in_other_tests(outer, call);
            let uses = outer.own_references(call).iter().chain(&in_other_tests);
            for reference in uses.filter(|it| {
                matches!(
                    it.usage,
                    Usage::ImportTarget | Usage::History | Usage::TestTarget
                )
            }) {
                let whole =
                    std::iter::successors(Some(reference.node), |node| node.next_step()).last();
                let mut holder = Some(outer);
                for (step, node, _) in whole.and_then(Address::steps_of).unwrap_or_default() {
                    if step == symbol && holder.is_some_and(|holder| holder.folder == module.folder)
                    {
                        found.push(Reference::new(
                            outer.folder,
                            node,
                            symbol.name,
                            reference.usage,
                        ));
                    }
                    holder = holder.and_then(|holder| self.callee(holder, step));
                }
            }
        }
        found
    }
}
