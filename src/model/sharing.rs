//! Values that one file gives to several modules at once.

use super::module::Module;
use super::path;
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
                roots
                    .filter_map(|it| self.module(&it.root))
                    .map(Ok)
                    .collect()
            }
            _ => self.includers_of(file.path()),
        }
    }

    fn includers_of(&'a self, included: &str) -> Vec<Result<&'a Module<'a>, &'a str>> {
        let units = self
            .sources
            .below("")
            .filter(|(_, role)| *role == Role::Terragrunt);
        let reader = |(own, _): (&'a str, _)| {
            let unit = self
                .all_units()
                .iter()
                .find(|unit| unit.folder == path::folder(own));
            match unit.and_then(|unit| Some((unit, self.module(&unit.root)?))) {
                Some((unit, root)) => unit
                    .files
                    .iter()
                    .any(|it| it.path() == included)
                    .then_some(Ok(root)),
                None => {
                    let is_below =
                        path::upwards(own).any(|folder| folder == path::folder(included));
                    let is_named = |include: Node<'_>| {
                        is_below
                            || include.text().contains(path::file_name(included))
                                && path::file_name(included) != "terragrunt.hcl"
                    };
                    self.sources
                        .file(own)?
                        .root()
                        .blocks("include")
                        .any(is_named)
                        .then_some(Err(own))
                }
            }
        };
        units.filter_map(reader).collect()
    }
}
