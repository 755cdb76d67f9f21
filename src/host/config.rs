//! Reads `.tfrefit.hcl`.

use std::fs;
use std::path::{Path, PathBuf};

use globset::Glob;

use super::error::{Error, Result};
use super::exclusions;
use super::scope::Scope;
use crate::change::{or_list, suggest};
use crate::eval;
use crate::model::{DeclaredDeployment, Engine, MoveStyle, path};
use crate::syntax::{Dialect, Kind, Node, SourceFile};

pub(super) const FILE_NAME: &str = ".tfrefit.hcl";

const KEYS: [&str; 9] = [
    "engine",
    "moves",
    "codemods",
    "enable",
    "disable",
    "params",
    "exclude",
    "published",
    "deployment",
];
const DEPLOYMENT_KEYS: [&str; 3] = ["root", "var_files", "workspace"];

/// The keys that hold for a whole run.
#[derive(Clone, Debug, Default)]
pub struct Preferences {
    pub engine: Option<Engine>,
    pub moves: Option<MoveStyle>,
    pub codemods: Vec<PathBuf>,
    pub enable: Vec<String>,
    pub disable: Vec<String>,
    pub params: Vec<(String, String)>,
}

#[derive(Default)]
pub(super) struct Config {
    pub preferences: Preferences,
    pub exclude: Vec<Glob>,
    pub published: Vec<String>,
    pub deployments: Vec<DeclaredDeployment>,
}

impl Preferences {
    /// For commands that need no listing of the workspace.
    pub fn of(scope: &Scope) -> Result<Self> {
        Ok(Config::load(&scope.root, &files_above(scope), &scope.paths)?.preferences)
    }
}

pub(super) fn files_above(scope: &Scope) -> Vec<String> {
    let folders = scope
        .paths
        .iter()
        .take(1)
        .flat_map(|path| path::upwards(path));
    folders
        .map(|folder| path::child(folder, FILE_NAME))
        .filter(|file| scope.root.join(file).is_file())
        .collect()
}

impl Config {
    /// Every file describes the folders below it. The nearest one above all the paths gives the preferences.
    pub fn load(root: &Path, files: &[String], paths: &[String]) -> Result<Self> {
        let mut own: Vec<&String> = files
            .iter()
            .filter(|file| path::file_name(file) == FILE_NAME)
            .collect();
        own.sort_by_key(|file| (file.len(), *file));
        let mut config = Self::default();
        for file in own {
            let folder = path::folder(file);
            let preferences = config
                .read(root, file)
                .map_err(|error| error.unquoted_outside(root, &root.join(file)))?;
            if paths.iter().all(|path| path::is_within(path, folder)) {
                config.preferences = preferences;
            }
        }
        Ok(config)
    }

    fn read(&mut self, root: &Path, file: &str) -> Result<Preferences> {
        let bytes = fs::read(root.join(file)).map_err(Error::io("read", Path::new(file)))?;
        let parsed = SourceFile::decode(file, bytes, Dialect::Hcl);
        if let Some(error) = parsed.error() {
            return Err(Error {
                at: Some(parsed.locate(error.span)),
                message: error.message.clone(),
            });
        }
        let folder = path::folder(file);
        let mut preferences = Preferences::default();
        for item in parsed.root().items() {
            check_key(item, &KEYS)?;
            let value = item.value();
            match item.name() {
                "engine" => preferences.engine = Some(choice(value, &Engine::NAMES)?),
                "moves" => preferences.moves = Some(choice(value, &MoveStyle::NAMES)?),
                "codemods" => {
                    preferences.codemods = list(value, |it| Ok(root.join(folder).join(text(it)?)))?
                }
                "enable" => preferences.enable = list(value, text)?,
                "disable" => preferences.disable = list(value, text)?,
                "params" => preferences.params = params(value)?,
                "exclude" => self.exclude.extend(list(value, |it| {
                    exclusions::glob(folder, &text(it)?).map_err(|message| Error::at(it, message))
                })?),
                "published" => self
                    .published
                    .extend(list(value, |it| existing(root, folder, it))?),
                _ => self.add_deployment(root, folder, item)?,
            }
        }
        Ok(preferences)
    }

    fn add_deployment(&mut self, workspace: &Path, folder: &str, block: Node<'_>) -> Result<()> {
        let (Some(name), None) = (block.label(0), block.label(1)) else {
            return Err(Error::at(
                block,
                "a deployment takes one label: deployment \"NAME\" { ... }",
            ));
        };
        block
            .items()
            .try_for_each(|item| check_key(item, &DEPLOYMENT_KEYS))?;
        let root = block
            .get("root")
            .map_or(Ok(folder.to_owned()), |it| existing(workspace, folder, it))?;
        let var_files = block
            .get("var_files")
            .map(|files| list(files, |it| existing(workspace, &root, it)));
        if self
            .deployments
            .iter()
            .any(|other| other.name == name && other.root == root)
        {
            return Err(Error::at(
                block,
                format!("this root already has a deployment named `{name}`"),
            ));
        }
        self.deployments.push(DeclaredDeployment {
            name: name.to_owned(),
            var_files: var_files.transpose()?.unwrap_or_default(),
            workspace: block.get("workspace").map(text).transpose()?,
            root,
        });
        Ok(())
    }
}

fn check_key(item: Node<'_>, known: &[&str]) -> Result<()> {
    let name = item.name();
    let message = match (
        known.contains(&name),
        name == "deployment",
        item.kind() == Kind::Argument,
    ) {
        (false, ..) => match suggest(name, known) {
            hint if hint.is_empty() => {
                format!("unknown key `{name}`; expected one of {}", known.join(", "))
            }
            hint => format!("unknown key `{name}`{hint}"),
        },
        (true, true, true) => "`deployment` is a block: deployment \"NAME\" { ... }".to_owned(),
        (true, false, false) => format!("`{name}` is an argument: {name} = ..."),
        _ => return Ok(()),
    };
    Err(Error::at(item.name_node().unwrap_or(item), message))
}

fn text(node: Node<'_>) -> Result<String> {
    let value = eval::constant(node).ok();
    value
        .and_then(|it| it.as_str().map(str::to_owned))
        .ok_or_else(|| Error::at(node, "expected a string"))
}

fn list<T>(node: Node<'_>, element: impl Fn(Node<'_>) -> Result<T>) -> Result<Vec<T>> {
    if node.kind() != Kind::Tuple {
        return Err(Error::at(
            node,
            "expected a list of strings, such as [\"a\", \"b\"]",
        ));
    }
    node.children().map(element).collect()
}

fn choice<T: Copy>(node: Node<'_>, choices: &[(&str, T)]) -> Result<T> {
    let written = text(node)?;
    let names = || choices.iter().map(|(name, _)| *name);
    choices
        .iter()
        .find(|(name, _)| *name == written)
        .map(|(_, value)| *value)
        .ok_or_else(|| {
            let expected = or_list(names().map(|name| format!("\"{name}\"")));
            Error::at(
                node,
                format!("expected {expected}{}", suggest(&written, names())),
            )
        })
}

/// Each value as `--param` would take it.
fn params(node: Node<'_>) -> Result<Vec<(String, String)>> {
    let expected = |node| Error::at(node, "expected an object, such as { name = \"value\" }");
    if node.kind() != Kind::Object {
        return Err(expected(node));
    }
    let param = |entry: Node<'_>| {
        let value = text(entry.value()).unwrap_or_else(|_| entry.value().text().to_owned());
        Some((entry.key()?.into_owned(), value))
    };
    node.children()
        .map(|entry| param(entry).ok_or_else(|| expected(entry)))
        .collect()
}

fn existing(root: &Path, folder: &str, node: Node<'_>) -> Result<String> {
    let path = path::join(folder, &text(node)?).ok_or_else(|| {
        Error::at(
            node,
            "expected a relative path that stays inside the workspace",
        )
    })?;
    if root.join(&path).exists() {
        Ok(path)
    } else {
        Err(Error::at(node, format!("{path} does not exist")))
    }
}
