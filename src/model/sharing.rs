//! Values that one file gives to several modules at once.

use super::module::Module;
use super::project::Project;
use super::role::Role;
use super::test_run::TestRun;
use crate::syntax::Node;

impl<'a> Project<'a> {
    /// The modules that get a value which is written for a variable. An error is the path of
    /// a file that may pass it to a module outside the workspace.
    pub fn readers_of(&'a self, value: Node<'a>) -> Vec<Result<&'a Module<'a>, &'a str>> {
        let file = value.file();
        match self.sources.role(file.path()) {
            Role::Configuration => Vec::new(),
            Role::Test if TestRun::around(value).is_some() => Vec::new(),
            Role::Test => TestRun::all_in(file)
                .map(|run| self.module_run_by(run).ok_or(file.path()))
                .collect(),
            Role::VarFile => {
                let declared = self.settings.deployments.iter();
                let roots = declared.filter(|it| it.var_files.iter().any(|own| own == file.path()));
                let roots = roots.filter_map(|it| self.module(&it.root));
                roots
                    .chain(self.units_that_pass(file.path()))
                    .map(Ok)
                    .collect()
            }
            _ => self.includers_of(file.path()),
        }
    }

    fn includers_of(&'a self, included: &str) -> Vec<Result<&'a Module<'a>, &'a str>> {
        let mut readers = Vec::new();
        for unit in self.all_units() {
            let is_included = unit.files().any(|file| file.path() == included);
            match unit.root.as_ref().and_then(|root| self.module(root)) {
                Some(root) if is_included => readers.push(Ok(root)),
                None if is_included && unit.has_other_source() => {
                    readers.push(Err(unit.own_file().path()))
                }
                _ if unit.lost_include().is_some() => readers.push(Err(unit.own_file().path())),
                _ => {}
            }
        }
        readers
    }

    /// The modules whose units take a var file.
    fn units_that_pass(&'a self, file: &str) -> impl Iterator<Item = &'a Module<'a>> {
        let units = self
            .all_units()
            .iter()
            .filter(move |unit| unit.var_files().any(|own| own.path() == file));
        units.filter_map(|unit| self.module(unit.root.as_ref()?))
    }
}
