//! What git ignores, worked out only for the files that are asked about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::model::{Role, path};

pub(super) struct GitIgnore {
    root: PathBuf,
    /// By the folder of each `.gitignore`.
    rules: BTreeMap<String, OnceLock<Gitignore>>,
    /// The repository's own exclude file, and the user's.
    private: OnceLock<Gitignore>,
    /// The paths that the user named, which count even inside an ignored folder.
    named: Vec<String>,
    tracked: OnceLock<BTreeSet<String>>,
}

impl GitIgnore {
    pub fn new(root: &Path, files: &[String], named: &[String]) -> Self {
        let own = files
            .iter()
            .filter(|file| path::file_name(file) == ".gitignore");
        let rules = own
            .map(|file| (path::folder(file).to_owned(), OnceLock::new()))
            .collect();
        let (root, named) = (root.to_owned(), named.to_vec());
        Self {
            root,
            rules,
            private: OnceLock::new(),
            named,
            tracked: OnceLock::new(),
        }
    }

    /// Whether a file is an ignored var file, lies in an ignored folder, or would be new and never committed.
    /// A lone ignored `override.tf` is not protected: it has to follow its module.
    pub fn protects(&self, file: &str) -> bool {
        let role = Role::of(file);
        let is_named = |folder: &str| {
            self.named
                .iter()
                .any(|named| path::is_within(named, folder))
        };
        let is_ignored = self.matches(file, false)
            && (role == Role::VarFile || self.is_new_beside_tracked(file))
            || path::upwards(path::folder(file))
                .any(|folder| !is_named(folder) && self.matches(folder, true));
        role != Role::Script
            && is_ignored
            && !self
                .tracked
                .get_or_init(|| self.list_tracked())
                .contains(file)
    }

    fn is_new_beside_tracked(&self, file: &str) -> bool {
        if self.root.join(file).exists() {
            return false;
        }
        let mut tracked = self.tracked.get_or_init(|| self.list_tracked()).iter();
        tracked.any(|other| {
            path::folder(other) == path::folder(file) && Role::of(other) == Role::Configuration
        })
    }

    pub fn ignores_folder(&self, folder: &str) -> bool {
        path::upwards(folder).any(|outer| !outer.is_empty() && self.matches(outer, true))
    }

    /// The nearest rule decides.
    fn matches(&self, path: &str, is_folder: bool) -> bool {
        let absolute = self.root.join(path);
        let shared = path::upwards(path::folder(path)).filter_map(|folder| {
            Some(
                self.rules
                    .get(folder)?
                    .get_or_init(|| Gitignore::new(self.root.join(folder).join(".gitignore")).0),
            )
        });
        let private = std::iter::once_with(|| self.private.get_or_init(|| self.private_rules()));
        let mut verdicts = shared
            .chain(private)
            .map(|rules| rules.matched(&absolute, is_folder));
        verdicts
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }

    fn private_rules(&self) -> Gitignore {
        let mut builder = GitignoreBuilder::new(&self.root);
        if self.root.join(".git").exists() {
            let users = ignore::gitignore::gitconfig_excludes_path();
            for file in users
                .into_iter()
                .chain([self.root.join(".git/info/exclude")])
            {
                builder.add(file);
            }
        }
        builder.build().unwrap_or_else(|_| Gitignore::empty())
    }

    /// Git does not ignore what it tracks. Without git, the rules alone decide.
    fn list_tracked(&self) -> BTreeSet<String> {
        let mut git = Command::new("git");
        git.args(["-c", "core.fsmonitor=false", "ls-files", "-z"])
            .current_dir(&self.root)
            .stdin(Stdio::null());
        let listed = git.output().map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&listed)
            .split('\0')
            .map(str::to_owned)
            .collect()
    }
}
