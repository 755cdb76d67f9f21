//! The changed data files that code or a provider may read, which make a value's term differ.

use std::collections::BTreeSet;

use super::{Evaluator, Instance};
use crate::eval::{self, Cause, Digest, Digester, Term, Value};
use crate::model::path;

impl<'a> Evaluator<'a> {
    pub(super) fn digest_of_files<'p>(
        &self,
        instance: Instance,
        paths: impl IntoIterator<Item = &'p String>,
    ) -> Option<Digest> {
        let (scope, sources) = (self.scope(instance), self.project.sources);
        let mut digester = Digester::new(&scope, "files");
        for path in paths {
            let real = sources
                .storage()
                .resolve(path)
                .unwrap_or_else(|| path.clone());
            if sources.contains(path) || sources.contains(&real) {
                digester
                    .text(path)
                    .digest(sources.peek(path, Digest::of_bytes).ok());
            }
        }
        digester.finish()
    }

    /// The changed files that a path with this start and end may name.
    pub(super) fn changed_files_like(
        &self,
        instance: Instance,
        start: &str,
        end: &str,
    ) -> Vec<&String> {
        let Some(symbolic) = &self.symbolic else {
            return Vec::new();
        };
        let folder = match (self.working_directory(instance), start.rsplit_once('/')) {
            (Some(root), Some((folder, _))) => path::join(root, folder),
            _ => Some(String::new()),
        };
        let Some(folder) = folder else {
            return Vec::new();
        };
        let end = end.rsplit('/').next().unwrap_or_default();
        symbolic
            .changed_files
            .iter()
            .filter(|file| path::is_within(file, &folder) && file.ends_with(end))
            .collect()
    }

    /// The changed files that the strings in a value name, or whose directories they name. A provider may read those.
    pub(super) fn changed_files_in<'e>(
        &'e self,
        instance: Instance,
        value: &Value,
        found: &mut BTreeSet<&'e String>,
    ) {
        let Some(symbolic) = &self.symbolic else {
            return;
        };
        if symbolic.changed_files.is_empty() {
            return;
        }
        for part in value.parts() {
            self.changed_files_in(instance, part, found);
        }
        match (&value.pieces()[..], value.term()) {
            ([_], Some(Term::Choice { yes, no, .. })) => {
                self.changed_files_in(instance, yes, found);
                self.changed_files_in(instance, no, found);
            }
            ([only], _)
                if let Some(text) = only.as_str()
                    && !text.is_empty() =>
            {
                if let Some(root) = self.working_directory(instance)
                    && let Some(named) = path::join(root, text)
                {
                    found.extend(
                        symbolic
                            .changed_files
                            .iter()
                            .filter(|file| path::is_within(file, &named)),
                    );
                }
            }
            ([first, rest @ ..], _)
                if let Some(start) = first.as_str()
                    && start.contains('/') =>
            {
                let start = if eval::climbs(rest.iter().cloned()) {
                    ""
                } else {
                    start
                };
                found.extend(self.changed_files_like(instance, start, ""))
            }
            // A path from `path.cwd`, `abspath` or the like may lead anywhere.
            ([first, rest @ ..], _) if first.cause().is_some_and(is_directory) => {
                let known = rest
                    .iter()
                    .filter_map(Value::as_str)
                    .flat_map(|text| text.split('/'));
                let name = known.rev().find(|name| !matches!(*name, "" | "." | ".."));
                found.extend(
                    symbolic
                        .changed_files
                        .iter()
                        .filter(|file| name.is_none_or(|name| file.contains(name))),
                );
            }
            _ => {}
        }
    }
}

fn is_directory(cause: &Cause) -> bool {
    matches!(cause, Cause::Outside(source) | Cause::NoValue(source) if matches!(source.as_str(), "path.cwd" | "path.module" | "abspath()"))
}
