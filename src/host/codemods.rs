//! Loads the user's codemod files, and chooses the rules of a run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::config::Preferences;
use super::error::{Error, Result};
use super::options::Selection;
use super::scope::{Origin, relative};
use super::walk::walk;
use super::workspace::Workspace;
use crate::change::suggest;
use crate::codemod::{Catalogue, Choice, LoadError, RuleSet};
use crate::model::{Assumption, Role};
use crate::syntax::{Dialect, Node, SourceFile};

impl From<LoadError> for Error {
    fn from(LoadError { at, message }: LoadError) -> Self {
        Self { at, message }
    }
}

/// The shipped codemods, and then the user's.
pub struct Library {
    pub catalogue: Catalogue,
    loaded: BTreeSet<PathBuf>,
}

impl Library {
    pub fn shipped() -> Result<Self> {
        Ok(Self {
            catalogue: Catalogue::shipped()?,
            loaded: BTreeSet::new(),
        })
    }

    /// With those that the configuration and `--codemods` name.
    pub fn load(origin: &Origin, preferences: &Preferences, paths: &[PathBuf]) -> Result<Self> {
        let mut library = Self::shipped()?;
        for path in preferences.codemods.iter().chain(paths) {
            library.add(origin, path)?;
        }
        Ok(library)
    }

    /// Adds a file, or the codemods at any depth of a folder, and gives their names.
    pub fn add(&mut self, origin: &Origin, path: &Path) -> Result<Vec<String>> {
        let path = origin.find(path)?;
        let mut files = if path.is_dir() {
            codemods_in(&path)
        } else {
            vec![path]
        };
        files.sort();
        files
            .iter()
            .map(|file| self.add_file(origin, file))
            .collect()
    }

    fn add_file(&mut self, origin: &Origin, file: &Path) -> Result<String> {
        let name = file
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let shown = relative(origin.base(), file);
        if let Some(other) = self
            .loaded
            .iter()
            .find(|it| it.file_stem() == file.file_stem() && *it != file)
        {
            let other = relative(origin.base(), other);
            return Err(Error::new(format!(
                "{other} and {shown} are both named `{name}`; rename one"
            )));
        } else if !self.loaded.insert(file.to_owned()) {
            return Ok(name);
        }
        let text = fs::read_to_string(file).map_err(Error::io("read", Path::new(&shown)))?;
        let parsed = SourceFile::parse(&shown, &text, Dialect::Hcl);
        for used in parsed
            .root()
            .blocks("use")
            .filter_map(|block| block.label(0))
        {
            let sibling = file.with_file_name(format!("{used}.hcl"));
            // A label is a name. As a path, it could lead to any file of the machine.
            if !used.contains(['/', '\\', ':']) && sibling.is_file() {
                self.add_file(origin, &sibling)?;
            }
        }
        let added = self.catalogue.add(&shown, text);
        added.map_err(|error| Error::from(error).unquoted_outside(origin.base(), file))
    }

    /// Codemods name assumptions of their own, so only a typing mistake is an error.
    fn check_assumption(&self, assumption: &Assumption) -> Result<()> {
        let Assumption::Named(name) = assumption else {
            return Ok(());
        };
        let mut code = self
            .catalogue
            .all()
            .flat_map(|codemod| codemod.file.root().descendants());
        let is_known = code.any(|node| {
            node.is_block("require")
                && node
                    .get("unless_assumed")
                    .and_then(Node::string)
                    .is_some_and(|own| own == *name)
        });
        let hint = suggest(name, Assumption::BUILT_IN.iter().map(Assumption::name));
        if is_known || hint.is_empty() {
            Ok(())
        } else {
            Err(Error::new(format!("unknown assumption `{name}`{hint}")))
        }
    }
}

/// Other tools keep `.hcl` files too. One that does not parse is taken, so that its error is seen.
fn codemods_in(folder: &Path) -> Vec<PathBuf> {
    let is_named = |file: &String| {
        file.ends_with(".hcl")
            && Role::of(file) == Role::Other
            && !crate::model::path::file_name(file).starts_with('.')
    };
    let is_codemod = |file: &PathBuf| {
        let parsed = SourceFile::decode("", fs::read(file).unwrap_or_default(), Dialect::Hcl);
        let mut names = parsed.root().items().map(|item| item.name());
        parsed.error().is_some()
            || names.any(|name| matches!(name, "description" | "rule" | "use" | "example"))
    };
    walk(folder, "")
        .files
        .into_iter()
        .filter(is_named)
        .map(|file| folder.join(file))
        .filter(is_codemod)
        .collect()
}

impl Workspace {
    /// The rules that the configuration and the flags select.
    pub fn rules(&self, selection: &Selection) -> Result<RuleSet> {
        let library = Library::load(&self.scope.origin, &self.preferences, &selection.codemods)?;
        self.job
            .settings
            .assumptions
            .iter()
            .try_for_each(|name| library.check_assumption(name))?;
        Ok(library
            .catalogue
            .select(&self.preferences.choice(&library.catalogue, selection))?)
    }
}

impl Preferences {
    /// `--only` overrides `enable` and `disable`, and `--param` overrides `params`.
    pub fn choice(&self, catalogue: &Catalogue, selection: &Selection) -> Choice {
        let configured = |names: &[String]| {
            if selection.only.is_empty() {
                names.to_vec()
            } else {
                Vec::new()
            }
        };
        let is_taken = |name: &str| {
            let mut running = catalogue
                .all()
                .filter(|it| selection.only.contains(&it.name));
            let takes =
                |codemod: &str, param: &str| name == param || name == format!("{codemod}.{param}");
            selection.only.is_empty()
                || running.any(|it| it.params.iter().any(|param| takes(&it.name, &param.name)))
        };
        let is_overridden = |name: &str| selection.params.iter().any(|(given, _)| given == name);
        let params = self
            .params
            .iter()
            .filter(|(name, _)| is_taken(name) && !is_overridden(name));
        Choice {
            only: selection.only.clone(),
            enable: configured(&self.enable),
            disable: [configured(&self.disable), selection.skip.clone()].concat(),
            params: params.chain(&selection.params).cloned().collect(),
        }
    }
}
