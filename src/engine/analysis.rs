//! One look at a snapshot: every rule on every selected module, in parallel.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::ignores::Ignores;
use super::outcome::FileError;
use crate::analysis::Context;
use crate::change::Finding;
use crate::codemod::Scanner;
use crate::model::{Project, path};
use crate::syntax::{Location, Node, SourceFile};

#[derive(Default)]
pub(super) struct Analysis {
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
            .filter(|it| project.sources.contains(it))
            .filter_map(|file| project.owner(file));
        project
            .folders()
            .filter(|folder| self.holds(folder))
            .chain(owners)
            .collect()
    }
}

impl Analysis {
    pub fn of<'a>(
        project: &'a Project<'a>,
        scanner: &Scanner<'_>,
        selection: &Selection<'_>,
        folders: &BTreeSet<&str>,
    ) -> Self {
        // With every module parsed first, no thread waits while another reads files to find callers.
        folders
            .par_iter()
            .for_each(|folder| _ = project.module(folder));
        let parts: Vec<Self> = Vec::from_iter(folders)
            .par_iter()
            .with_max_len(1)
            .filter_map(|folder| Self::of_module(project, scanner, selection, folder))
            .collect();
        let mut all = Self::default();
        for part in parts {
            all.findings.extend(part.findings);
            all.broken.extend(part.broken);
        }
        fn key(finding: &Finding) -> (&str, usize, std::cmp::Reverse<usize>, &str, &str) {
            (
                finding.at.path(),
                finding.at.span.start,
                std::cmp::Reverse(finding.at.span.end),
                &finding.codemod,
                &finding.message,
            )
        }
        all.findings.sort_by(|a, b| key(a).cmp(&key(b)));
        // Of a codemod's rules that match the same code, the first is the one that counts.
        all.findings.dedup_by(|later, first| {
            key(later) == key(first) && later.outcome.is_ok() == first.outcome.is_ok()
        });
        all
    }

    fn of_module<'a>(
        project: &'a Project<'a>,
        scanner: &Scanner<'_>,
        selection: &Selection<'_>,
        folder: &str,
    ) -> Option<Self> {
        let module = project.module(folder)?;
        let cx = Context::new(project, module);
        let ignores: RefCell<FxHashMap<String, Ignores>> = RefCell::default();
        let is_open = |file: &str| {
            selection.holds(file) && project.sources.storage().protection(file).is_none()
        };
        let wanted = |codemod: &str, at: &Location| {
            let mut ignores = ignores.borrow_mut();
            is_open(at.path())
                && !ignores
                    .entry(at.path().to_owned())
                    .or_insert_with(|| Ignores::of(&at.file))
                    .covers(codemod, at)
        };
        // A finding in a template or a var file comes from a match in any of the module's own files.
        let is_own = |file: &str| module.files.iter().any(|own| own.path() == file);
        let scans_all = selection
            .0
            .iter()
            .any(|it| project.owner(it) == Some(folder) && !is_own(it));
        let scanned = module
            .files
            .iter()
            .filter(|file| scans_all || is_open(file.path()));
        let roots: Vec<Node<'a>> = scanned.map(|file| file.root()).collect();
        let findings = scanner.scan(&cx, &roots, &wanted);
        let own = module
            .files
            .iter()
            .chain(&module.tests)
            .copied()
            .chain(project.own_var_files(module));
        let files = own.chain(findings.iter().map(|finding| &finding.at.file));
        let broken = files
            .filter(|file| file.error().is_some() && is_open(file.path()))
            .cloned()
            .collect();
        Some(Self { findings, broken })
    }

    /// The broken files that no fix would repair.
    pub fn errors(&self) -> Vec<FileError> {
        let fixes = self
            .findings
            .iter()
            .filter_map(|finding| finding.outcome.as_ref().ok());
        let repaired: BTreeSet<&str> = fixes
            .filter(|_| !self.broken.is_empty())
            .flat_map(|fix| fix.paths())
            .collect();
        let left = self
            .broken
            .iter()
            .filter(|file| !repaired.contains(file.path()));
        let mut errors: Vec<FileError> = left.filter_map(FileError::of).collect();
        errors.sort_by(|a, b| a.at.path().cmp(b.at.path()));
        errors.dedup_by(|a, b| a.at.path() == b.at.path());
        errors
    }
}
