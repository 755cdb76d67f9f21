//! The flags of a batch, and the repositories and report files that they name.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::host::{Error, Origin, Result, Scope};

#[derive(clap::Args)]
#[command(next_help_heading = "Many repositories")]
pub struct BatchFlags {
    /// Also fix the repositories that this file lists, one folder a line; `-` is standard input
    #[arg(long, value_name = "FILE")]
    repos: Option<PathBuf>,
    /// Fix only the I-th of N equal shares of the repositories, counted from 1
    #[arg(long, value_name = "I/N", value_parser = Shard::parse)]
    shard: Option<Shard>,
    /// Make one git commit for each codemod; needs a clean tree, and never pushes
    #[arg(long, conflicts_with = "diff")]
    pub(super) commit: bool,
    /// Commit on a new branch of this name
    #[arg(long, value_name = "NAME", requires = "commit")]
    pub(super) branch: Option<String>,
    /// Write a pull request's description (.md) or a page for the whole run (.html); may be repeated
    #[arg(long = "report", value_name = "FILE")]
    reports: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    of: usize,
}

/// One repository, or why it cannot be found.
pub(super) struct Entry {
    pub name: String,
    pub scope: Result<Scope>,
}

pub(super) enum ReportFile {
    Markdown(PathBuf),
    Html(PathBuf),
}

impl Shard {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, of)| Some((index.parse().ok()?, of.parse().ok()?)));
        let valid = numbers.filter(|(index, of)| (1..=*of).contains(index));
        valid
            .map(|(index, of)| Self { index, of })
            .ok_or("expected I/N with I from 1 to N, such as 2/8")
    }
}

impl BatchFlags {
    pub fn is_used(&self) -> bool {
        self.lists_repositories() || self.commit || !self.reports.is_empty()
    }

    pub(super) fn lists_repositories(&self) -> bool {
        self.repos.is_some() || self.shard.is_some()
    }

    pub(super) fn wants_report(&self) -> bool {
        !self.reports.is_empty()
    }

    /// Whether the paths alone make a batch. Among repositories, one that is missing is a failure of its own.
    pub fn spans_repositories(origin: &Origin, paths: &[PathBuf]) -> bool {
        let is_repository = |path: &PathBuf| {
            origin
                .find(path)
                .is_ok_and(|it| it != origin.base() && it.join(".git").exists())
        };
        paths.len() > 1
            && origin
                .scopes(paths)
                .map_or_else(|_| paths.iter().any(is_repository), |all| all.len() > 1)
    }

    /// In the order given, with the paths of one repository together.
    pub(super) fn entries(&self, origin: &Origin, paths: &[PathBuf]) -> Result<Vec<Entry>> {
        let here = (paths.is_empty() && self.repos.is_none()).then(|| PathBuf::from("."));
        let given = paths
            .iter()
            .cloned()
            .chain(here)
            .map(|path| (origin.scope(std::slice::from_ref(&path)), path));
        let listed = self
            .listed(origin)?
            .into_iter()
            .map(|path| (origin.repository(&path), path));
        let mut found: Vec<(Result<Scope>, PathBuf)> = given.chain(listed).collect();
        if let Some(Shard { index, of }) = self.shard {
            // By name alone, so that every job of a matrix divides the list alike.
            found.sort_by(|a, b| a.1.cmp(&b.1));
            found.dedup_by(|a, b| a.1 == b.1);
            found = found.into_iter().skip(index - 1).step_by(of).collect();
        }
        let (mut entries, mut positions) = (Vec::<Entry>::new(), BTreeMap::new());
        for (scope, path) in found {
            let root = scope
                .as_ref()
                .map_or_else(|_| origin.base().join(&path), |scope| scope.root.clone());
            let position = *positions.entry(root).or_insert(entries.len());
            match (entries.get_mut(position), scope) {
                (
                    Some(Entry {
                        scope: Ok(known), ..
                    }),
                    Ok(scope),
                ) => known.paths.extend(scope.paths),
                (Some(_), _) => {}
                (None, scope) => entries.push(Entry {
                    name: scope
                        .as_ref()
                        .map_or(path.display().to_string(), Scope::name),
                    scope,
                }),
            }
        }
        Ok(entries)
    }

    fn listed(&self, origin: &Origin) -> Result<Vec<PathBuf>> {
        let text = match &self.repos {
            None => String::new(),
            Some(file) if file == "-" => io::read_to_string(io::stdin())
                .map_err(Error::io("read", Path::new("standard input")))?,
            Some(file) => {
                std::fs::read_to_string(origin.find(file)?).map_err(Error::io("read", file))?
            }
        };
        let lines = text.trim_start_matches('\u{FEFF}').lines().map(str::trim);
        Ok(lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(PathBuf::from)
            .collect())
    }

    /// Checked ahead of the work, whose record would otherwise be lost.
    pub(super) fn reports(&self, origin: &Origin) -> Result<Vec<ReportFile>> {
        let report = |file: &PathBuf| {
            let (full, name) = (origin.base().join(file), file.display());
            if !full.parent().is_some_and(Path::is_dir) {
                return Err(Error::new(format!(
                    "cannot write {name}: its folder does not exist"
                )));
            }
            match file.extension().and_then(|it| it.to_str()) {
                Some("md") => Ok(ReportFile::Markdown(full)),
                Some("html") => Ok(ReportFile::Html(full)),
                _ => Err(Error::new(format!(
                    "the report {name} must end in .md or .html"
                ))),
            }
        };
        self.reports.iter().map(report).collect()
    }

    /// Whether a file is this run's list or one of its reports, which leave a tree clean.
    pub(super) fn owns(&self, origin: &Origin, file: &Path) -> bool {
        self.reports
            .iter()
            .chain(&self.repos)
            .any(|own| origin.find(own).is_ok_and(|own| own == file))
    }
}
