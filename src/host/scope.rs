//! From the paths on a command line to the workspaces that hold them.

use std::path::{Path, PathBuf};

use super::error::{Error, Result};

/// The folders that a user's paths are relative to.
#[derive(Clone, Debug)]
pub struct Origin {
    current: PathBuf,
    /// `--chdir`, or else the current folder.
    base: PathBuf,
}

/// One workspace, and the part of it that a command acts on.
#[derive(Clone, Debug)]
pub struct Scope {
    /// Absolute, and free of symbolic links.
    pub root: PathBuf,
    /// Relative to the root.
    pub paths: Vec<String>,
    /// False if a folder stands for its own module alone.
    pub is_recursive: bool,
    pub origin: Origin,
}

impl Origin {
    pub fn new(chdir: Option<&Path>) -> Result<Self> {
        let enter = |folder: &Path| folder.canonicalize().map_err(Error::io("enter", folder));
        let current = enter(Path::new("."))?;
        Ok(Self {
            base: chdir.map_or_else(|| Ok(current.clone()), enter)?,
            current,
        })
    }

    pub fn base(&self) -> &Path {
        &self.base
    }

    /// The absolute form of a path that must exist.
    pub fn find(&self, path: &Path) -> Result<PathBuf> {
        let absolute = self.base.join(path);
        absolute.metadata().map_err(Error::io("read", path))?;
        Ok(settle(&absolute))
    }

    /// The workspaces that hold some paths, in the order given. No path at all means `.`.
    pub fn scopes(&self, paths: &[PathBuf]) -> Result<Vec<Scope>> {
        let mut scopes: Vec<Scope> = Vec::new();
        for path in if paths.is_empty() {
            std::slice::from_ref(&self.base)
        } else {
            paths
        } {
            let scope = self.scope_of(&self.find(path)?);
            match scopes.iter_mut().find(|known| known.root == scope.root) {
                Some(known) => known.paths.extend(scope.paths),
                None => scopes.push(scope),
            }
        }
        Ok(scopes)
    }

    /// The one workspace that holds all the paths.
    pub fn scope(&self, paths: &[PathBuf]) -> Result<Scope> {
        <[Scope; 1]>::try_from(self.scopes(paths)?)
            .map(|[scope]| scope)
            .map_err(|scopes| {
                let roots: Vec<_> = scopes
                    .iter()
                    .map(|scope| scope.root.display().to_string())
                    .collect();
                Error::new(format!(
                    "the paths lie in several workspaces ({}); name one at a time",
                    roots.join(", ")
                ))
            })
    }

    /// An entry of a list of repositories. Outside git, its folder is a workspace by itself.
    pub fn repository(&self, path: &Path) -> Result<Scope> {
        let path = self.find(path)?;
        let inside = Self {
            current: path.clone(),
            base: path.clone(),
        };
        let scope = if path.is_dir() {
            inside.scope_of(&path)
        } else {
            self.scope_of(&path)
        };
        Ok(Scope {
            origin: self.clone(),
            ..scope
        })
    }

    /// The module that addresses are relative to.
    pub fn module_scope(&self) -> Scope {
        Scope {
            is_recursive: false,
            ..self.scope_of(&self.base)
        }
    }

    /// The place of an editor's buffer, which may never have been saved.
    pub fn buffer_scope(&self, path: &Path) -> Scope {
        self.scope_of(&settle(&self.base.join(path)))
    }

    fn scope_of(&self, path: &Path) -> Scope {
        let folder = path
            .ancestors()
            .find(|folder| folder.is_dir())
            .unwrap_or(path);
        let repository = folder
            .ancestors()
            .find(|folder| folder.join(".git").exists());
        let holder = [&self.current, &self.base]
            .into_iter()
            .find(|holder| path.starts_with(holder));
        let root = repository
            .or(holder.map(PathBuf::as_path))
            .unwrap_or(folder)
            .to_owned();
        Scope {
            paths: vec![relative(&root, path)],
            root,
            is_recursive: true,
            origin: self.clone(),
        }
    }
}

impl Scope {
    /// The way from the user's folder to the workspace.
    pub fn folder(&self) -> String {
        relative(&self.origin.base, &self.root)
    }

    /// What a report calls the workspace.
    pub fn name(&self) -> String {
        let own = self
            .root
            .file_name()
            .filter(|_| self.origin.base.starts_with(&self.root));
        match own {
            Some(name) => name.to_string_lossy().into_owned(),
            None if self.folder().starts_with("../../") => self.root.display().to_string(),
            None => self.folder(),
        }
    }

    /// A user's path, as seen from the workspace's root.
    pub fn locate(&self, path: &Path) -> Result<String> {
        Ok(crate::model::path::display(&relative(&self.root, &self.origin.find(path)?)).to_owned())
    }
}

/// Resolves the folders of a path. A link to a file stays, since it belongs to the module it lies in.
fn settle(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => settle(folder).join(name),
        _ => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
    }
}

/// An absolute path as the workspace names it. It starts with `..` if it lies outside.
pub(super) fn relative(root: &Path, path: &Path) -> String {
    let shared = root
        .components()
        .zip(path.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = root.components().skip(shared).map(|_| "..".into());
    let down = path
        .components()
        .skip(shared)
        .map(|part| part.as_os_str().to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}
