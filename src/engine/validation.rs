//! Applies fixes to a copy of the files, and checks that they broke nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::change::{self, FileChange, Fix, Refusal, RefusalCode, comment_words, move_faults};
use crate::model::{Module, Project, Sources, SymbolKind, Usage};
use crate::syntax::{Dialect, SourceFile, lex};

/// Whether the files are a whole configuration, or a snippet that may use names it does not declare.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole,
    Snippet,
}

pub(super) struct Trial {
    pub sources: Sources,
    pub files: Vec<Arc<SourceFile>>,
    /// What went wrong, by the folder of its module.
    pub faults: BTreeMap<String, String>,
}

impl Trial {
    pub fn of<'a>(before: &'a Project<'a>, fixes: &[&Fix], extent: Extent) -> Self {
        let mut sources = before.sources.clone();
        let changes = change::apply(before.sources, fixes.iter().copied());
        let parse = |change: &FileChange| {
            let new = change.new_text();
            change
                .old
                .as_ref()
                .is_none_or(|old| old.text() != new)
                .then(|| before.sources.parse(&change.path, new))
        };
        let files: Vec<Arc<SourceFile>> = changes.par_iter().filter_map(parse).collect();
        files
            .iter()
            .for_each(|file| sources.write(Arc::clone(file)));
        let faults = Self::judge(
            before,
            &Project::new(&sources, before.settings),
            &files,
            extent,
        );
        Self {
            sources,
            files,
            faults,
        }
    }

    fn judge<'a, 'b>(
        before: &'a Project<'a>,
        after: &'b Project<'b>,
        files: &[Arc<SourceFile>],
        extent: Extent,
    ) -> BTreeMap<String, String> {
        let folder = |file: &SourceFile| after.owner(file.path()).unwrap_or_default().to_owned();
        let mut faults: BTreeMap<String, String> = lost_comments(before.sources, files)
            .map(|file| {
                (
                    folder(file),
                    format!("a comment of {} would be lost", file.path()),
                )
            })
            .collect();
        for file in files {
            faults.extend(file.error().map(|error| {
                (
                    folder(file),
                    format!("{} would not parse: {}", file.path(), error.message),
                )
            }));
        }
        let folders: BTreeSet<String> = files
            .iter()
            .map(|file| folder(file))
            .filter(|it| !faults.contains_key(it))
            .collect();
        let introduced = |folder: String| {
            let old = before.module(&folder);
            if old.is_some_and(|module| module.files.iter().any(|file| file.error().is_some())) {
                return None;
            }
            let new = defects(after, after.module(&folder)?, extent);
            let known = old
                .filter(|_| !new.is_empty())
                .map(|module| defects(before, module, extent))
                .unwrap_or_default();
            // A rename rewords the defects that were there, so only more of them are the fix's own.
            let fresh = new
                .iter()
                .find(|defect| !known.contains(defect))
                .filter(|_| new.len() > known.len())?;
            Some((folder, fresh.clone()))
        };
        faults.extend(
            folders
                .into_par_iter()
                .filter_map(introduced)
                .collect::<Vec<_>>(),
        );
        faults
    }

    pub fn refusal(&self) -> Option<Refusal> {
        let remedy =
            "if the codemod is your own, correct it; otherwise please report this as a bug";
        self.faults.values().next().map(|fault| {
            Refusal::new(
                RefusalCode::InvalidResult,
                format!("after this fix, {fault}"),
                remedy,
            )
        })
    }
}

/// The files that held a comment which none of the new files holds in its stead.
fn lost_comments<'f>(
    before: &Sources,
    files: &'f [Arc<SourceFile>],
) -> impl Iterator<Item = &'f Arc<SourceFile>> {
    let comments = |file: &SourceFile| -> Vec<String> {
        let is_hcl = matches!(file.dialect(), Dialect::Hcl | Dialect::HclValues);
        let tokens = lex(if is_hcl { file.text() } else { "" }, file.dialect())
            .filter(|token| token.is_comment());
        tokens
            .flat_map(|comment| comment.text.lines().map(|line| comment_words(line.trim())))
            .filter(|words| !words.is_empty())
            .collect()
    };
    let old = |file: &SourceFile| {
        before
            .file(file.path())
            .filter(|old| old.error().is_none())
            .map(|old| comments(old))
            .unwrap_or_default()
    };
    let both: Vec<_> = files
        .par_iter()
        .map(|file| (old(file), comments(file)))
        .collect();
    let mut balance: FxHashMap<&str, isize> = FxHashMap::default();
    for (old, new) in &both {
        old.iter()
            .for_each(|words| *balance.entry(words).or_default() -= 1);
        new.iter()
            .for_each(|words| *balance.entry(words).or_default() += 1);
    }
    let has_lost: Vec<bool> = both
        .iter()
        .map(|(old, _)| old.iter().any(|words| balance[words.as_str()] < 0))
        .collect();
    files
        .iter()
        .zip(has_lost)
        .filter_map(|(file, has_lost)| has_lost.then_some(file))
}

/// References to nothing, and faulty moves.
fn defects<'a>(project: &'a Project<'a>, module: &'a Module<'a>, extent: Extent) -> Vec<String> {
    let is_checked = |usage| {
        matches!(
            usage,
            Usage::Value | Usage::DependsOn | Usage::ReplaceTrigger | Usage::ImportTarget
        )
    };
    let used = module
        .reference_index()
        .iter()
        .filter(|(_, uses)| uses.iter().any(|it| is_checked(it.usage)));
    let is_dangling = |symbol: &&crate::model::Symbol<'_>| {
        symbol.kind != SymbolKind::Provider && module.declaration(**symbol).is_none()
    };
    let dangling = used
        .map(|(symbol, _)| symbol)
        .filter(|_| extent == Extent::Whole)
        .filter(is_dangling);
    let mut defects: Vec<String> = dangling
        .map(|symbol| format!("{symbol} would be used but not declared"))
        .collect();
    defects.sort();
    defects.extend(
        move_faults(project, module)
            .1
            .into_iter()
            .map(|fault| fault.message),
    );
    defects
}
