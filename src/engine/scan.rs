//! One look at a snapshot: every rule on every selected module, in parallel.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::ignores::Ignores;
use super::outcome::FileError;
use crate::analysis::Context;
use crate::analysis::comparison::successors::MissingMoves;
use crate::change::Finding;
use crate::codemod::Scanner;
use crate::model::{Project, Role, path};
use crate::syntax::{Location, Node, SourceFile};

#[derive(Default)]
pub(super) struct Scan {
    /// In order of place.
    pub findings: Vec<Finding>,
    /// The selected files that do not parse, whether or not a finding repairs them.
    broken: Vec<Arc<SourceFile>>,
}

/// The files and folders that the user asked about.
pub(super) struct Selection<'p>(pub &'p [String]);

impl Selection<'_> {
    pub fn holds(&self, file: &str) -> bool {
        self.0.is_empty()
            || self
                .0
                .iter()
                .any(|selected| path::is_within(file, selected))
    }

    pub fn folders<'a>(&self, project: &Project<'a>) -> BTreeSet<&'a str> {
        let owners = self
            .0
            .iter()
            .filter(|path| project.sources.contains(path))
            .filter_map(|file| project.owner(file));
        project
            .folders()
            .filter(|folder| self.holds(folder))
            .chain(owners)
            .collect()
    }
}

impl Scan {
    pub fn of<'a>(
        project: &'a Project<'a>,
        scanner: &Scanner<'_>,
        selection: &Selection<'_>,
        folders: &BTreeSet<&str>,
        missing_moves: Option<&'a MissingMoves>,
    ) -> Self {
        // With every module parsed first, no thread waits while another reads files to find callers.
        folders
            .par_iter()
            .for_each(|folder| _ = project.module(folder));
        let parts: Vec<Self> = Vec::from_iter(folders)
            .par_iter()
            .with_max_len(1)
            .filter_map(|folder| {
                Self::of_module(project, scanner, selection, folder, missing_moves)
            })
            .collect();
        let mut all = Self::default();
        for part in parts {
            all.findings.extend(part.findings);
            all.broken.extend(part.broken);
        }

        all.findings.sort_by(|a, b| sort_key(a).cmp(&sort_key(b)));
        // Of a codemod's rules that match the same code, the first is the one that counts.
        all.findings.dedup_by(|later, first| {
            sort_key(later) == sort_key(first) && later.outcome.is_ok() == first.outcome.is_ok()
        });
        all
    }

    fn of_module<'a>(
        project: &'a Project<'a>,
        scanner: &Scanner<'_>,
        selection: &Selection<'_>,
        folder: &str,
        missing_moves: Option<&'a MissingMoves>,
    ) -> Option<Self> {
        let module = project.module(folder)?;
        let mut cx = Context::new(project, module);
        cx.missing_moves = missing_moves;
        let filter = Filter {
            project,
            selection,
            ignores: RefCell::default(),
        };
        // A finding in a template or a var file comes from a match in any of the module's own files.
        let is_own = |file: &str| module.files.iter().any(|own| own.path() == file);
        let scans_all = selection
            .0
            .iter()
            .any(|path| project.owner(path) == Some(folder) && !is_own(path));
        let scanned = module
            .files
            .iter()
            .filter(|file| scans_all || filter.is_open(file.path()));
        let roots: Vec<Node<'a>> = scanned.map(|file| file.root()).collect();
        let findings = scanner.scan(&cx, &roots, &|codemod, at| filter.wants(codemod, at));
        let own = module
            .files
            .iter()
            .chain(&module.tests)
            .copied()
            .chain(project.own_var_files(module));
        let files = own.chain(findings.iter().map(|finding| &finding.at.file));
        let broken = files
            .filter(|file| {
                file.error().is_some()
                    && !is_encrypted_var_file(project, file)
                    && filter.is_open(file.path())
            })
            .cloned()
            .collect();
        Some(Self { findings, broken })
    }

    /// The broken files that no fix of these findings would repair.
    pub fn errors<'f>(&self, findings: impl IntoIterator<Item = &'f Finding>) -> Vec<FileError> {
        let mut broken: BTreeMap<&str, &Arc<SourceFile>> =
            self.broken.iter().map(|file| (file.path(), file)).collect();
        for fix in findings.into_iter().flat_map(|finding| &finding.outcome) {
            for path in fix.paths() {
                broken.remove(path);
            }
        }
        broken.into_values().filter_map(FileError::of).collect()
    }
}

/// A repository is meant to hold such a file, so it is no error.
fn is_encrypted_var_file(project: &Project<'_>, file: &SourceFile) -> bool {
    file.is_encrypted() && project.sources.role(file.path()) == Role::VarFile
}

/// Findings are in order of place, the outer one first.
fn sort_key(finding: &Finding) -> (&str, usize, Reverse<usize>, &str, &str) {
    let span = finding.at.span;
    (
        finding.at.path(),
        span.start,
        Reverse(span.end),
        &finding.codemod,
        &finding.message,
    )
}

/// Tells the places where the user wants findings.
struct Filter<'f, 'a> {
    project: &'a Project<'a>,
    selection: &'f Selection<'f>,
    /// By the path of their file.
    ignores: RefCell<FxHashMap<String, Ignores>>,
}

impl Filter<'_, '_> {
    fn is_open(&self, file: &str) -> bool {
        self.selection.holds(file) && self.project.sources.storage().protection(file).is_none()
    }

    fn wants(&self, codemod: &str, at: &Location) -> bool {
        if !self.is_open(at.path()) {
            return false;
        }
        let mut by_file = self.ignores.borrow_mut();
        let ignores = by_file
            .entry(at.path().to_owned())
            .or_insert_with(|| Ignores::of(&at.file));
        !ignores.covers(codemod, at)
    }
}
