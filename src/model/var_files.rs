//! The var files that belong to a module, and what their names say of them.

use std::sync::Arc;

use super::deployment::{Input, Root};
use super::module::Module;
use super::path;
use super::project::Project;
use super::role::{decrypted_path, is_auto_loaded};
use crate::syntax::SourceFile;

impl<'a> Project<'a> {
    /// Every var file that may set a module's variables, whether or not it is a deployment.
    pub fn var_files(&'a self, module: &'a Module<'a>) -> Vec<&'a Arc<SourceFile>> {
        let tested = self
            .test_deployments(module)
            .iter()
            .map(|(_, deployment)| deployment);
        let deployments = self
            .root(module)
            .into_iter()
            .flat_map(Root::all)
            .chain(tested);
        let inputs = deployments.flat_map(|it| &it.inputs);
        let mut files = self.own_var_files(module);
        files.extend(inputs.filter_map(|input| {
            if let Input::File(file) = input {
                Some(*file)
            } else {
                None
            }
        }));
        files.sort_by_key(|file| file.path());
        files.dedup_by_key(|file| file.path());
        files
    }

    /// The var files in a module's folder, and in its subfolders that hold neither a module nor a unit.
    pub fn own_var_files(&self, module: &Module<'a>) -> Vec<&'a Arc<SourceFile>> {
        let in_a_unit = |file: &str| {
            let mut folders =
                path::upwards(path::folder(file)).take_while(|folder| *folder != module.folder);
            folders.any(|folder| self.unit_in(folder).is_some())
        };
        let is_decrypted =
            |file: &str| decrypted_path(file).is_some_and(|plain| self.sources.contains(plain));
        let mut paths = self.entry(module).var_files.clone();
        paths.retain(|file| !in_a_unit(file) && !is_decrypted(file));
        self.load(&paths)
    }

    /// `terraform.tfvars`, its JSON form, then `*.auto.tfvars[.json]` by name.
    pub(super) fn auto_loaded(&self, module: &Module<'a>) -> Vec<&'a Arc<SourceFile>> {
        let mut files = self.own_var_files(module);
        files.retain(|file| {
            path::folder(file.path()) == module.folder && is_auto_loaded(file.path())
        });
        files.sort_by_key(|file| file.path().contains(".auto.tfvars"));
        files
    }
}

const SAMPLE_WORDS: [&str; 4] = ["sample", "example", "template", "fixture"];

pub(super) fn is_sample(module: &Module<'_>, file: &SourceFile) -> bool {
    is_sample_path(&path::relative(module.folder, file.path()))
}

pub(super) fn is_sample_path(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_domain = ["example.com", "example.org", "example.net"]
        .iter()
        .any(|domain| path.contains(domain));
    let mut words = path.split(|letter: char| !letter.is_alphabetic());
    path.split('/').any(|part| part == "tests")
        || !is_domain && words.any(|word| SAMPLE_WORDS.contains(&word.trim_end_matches('s')))
}

pub(super) fn stem(file: &str) -> &str {
    let name = path::file_name(decrypted_path(file).unwrap_or(file)).trim_end_matches(".json");
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
