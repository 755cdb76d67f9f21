//! Applies fixes to a copy of the files, and checks that they broke nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::defects::DefectSearch;
use super::gate;
use crate::change::{self, FileChange, Fix, Refusal, RefusalCode, comment_words};
use crate::model::{Project, Sources};
use crate::syntax::{self, Dialect, SourceFile};

/// Whether the files are a whole configuration, or a snippet that may use names it does not declare.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole,
    Snippet,
}

/// The files after some fixes, and what is wrong with them.
pub(super) struct Trial {
    pub sources: Sources,
    /// Those that differ from before.
    pub files: Vec<Arc<SourceFile>>,
    /// What went wrong, by the folder of the module whose change caused it.
    faults: BTreeMap<String, Fault>,
}
#[derive(Clone)]
pub(super) struct Fault {
    pub text: String,
    pub remedy: &'static str,
}

impl Fault {
    pub const OF_THE_FIX: &str =
        "if the codemod is your own, correct it; otherwise please report this as a bug";
    /// No operation can foresee these in other modules.
    pub const OF_ORDER: &str = "if the order does not matter there, make this change by hand";
    pub const OF_A_READER: &str =
        "that code reads the edited file as data; if it may change, make this edit by hand";
    fn of_the_fix(text: String) -> Self {
        Self {
            text,
            remedy: Self::OF_THE_FIX,
        }
    }
}

impl Trial {
    pub fn of<'a>(before: &'a Project<'a>, fixes: &[&Fix], extent: Extent) -> Self {
        let (sources, files) = applied(before, fixes);
        let after = Project::new(&sources, before.settings);
        let mut faults = faults(before, &after, &files, extent);
        let gated: Vec<&Fix> = fixes
            .iter()
            .copied()
            .filter(|fix| gate::applies_to(fix))
            .collect();
        if faults.is_empty() && gated.len() == fixes.len() {
            faults = gate::faults(before, &after, &files, &gated);
        } else if faults.is_empty() && !gated.is_empty() {
            let (sources, files) = applied(before, &gated);
            faults = gate::faults(
                before,
                &Project::new(&sources, before.settings),
                &files,
                &gated,
            );
        }
        Self {
            sources,
            files,
            faults,
        }
    }

    pub fn is_sound(&self) -> bool {
        self.faults.is_empty()
    }

    /// Whether one of the fixes may be the cause of a fault. A new file may belong to a module that is new too.
    pub fn may_blame(&self, before: &Project<'_>, fix: &Fix) -> bool {
        for path in fix.paths() {
            if !before.sources.contains(path)
                || before
                    .owner(path)
                    .is_none_or(|folder| self.faults.contains_key(folder))
            {
                return true;
            }
        }
        false
    }

    pub fn refusal(&self) -> Option<Refusal> {
        let fault = self.faults.values().next()?;
        Some(Refusal::new(
            RefusalCode::InvalidResult,
            format!("after this fix, {}", fault.text),
            fault.remedy,
        ))
    }
}

/// The workspace after some fixes, and the files in it that differ.
fn applied(before: &Project<'_>, fixes: &[&Fix]) -> (Sources, Vec<Arc<SourceFile>>) {
    let changes = change::apply(before.sources, fixes.iter().copied());
    let files: Vec<Arc<SourceFile>> = changes
        .par_iter()
        .filter_map(|change| new_file(before.sources, change))
        .collect();
    let mut sources = before.sources.clone();
    for file in &files {
        sources.write(Arc::clone(file));
    }
    (sources, files)
}

/// A changed file, parsed. `None` if its text is as it was.
fn new_file(sources: &Sources, change: &FileChange) -> Option<Arc<SourceFile>> {
    let text = change.new_text();
    if change.old.as_ref().is_some_and(|old| old.text() == text) {
        return None;
    }
    Some(sources.parse(&change.path, text))
}

fn faults<'a, 'b>(
    before: &'a Project<'a>,
    after: &'b Project<'b>,
    files: &[Arc<SourceFile>],
    extent: Extent,
) -> BTreeMap<String, Fault> {
    let folder_of = |file: &SourceFile| after.owner(file.path()).unwrap_or_default().to_owned();
    let mut faults = BTreeMap::new();
    for file in lost_comments(before.sources, files) {
        faults.insert(
            folder_of(file),
            Fault::of_the_fix(format!("a comment of {} would be lost", file.path())),
        );
    }
    for file in files {
        if let Some(error) = file.error() {
            faults.insert(
                folder_of(file),
                Fault::of_the_fix(format!(
                    "{} would not parse: {}",
                    file.path(),
                    error.message
                )),
            );
        }
    }
    let mut folders: BTreeSet<String> = files.iter().map(|file| folder_of(file)).collect();
    folders.retain(|folder| !faults.contains_key(folder));
    let change = DefectSearch {
        before,
        after,
        extent,
    };
    faults.par_extend(
        folders
            .into_par_iter()
            .filter_map(|folder| Some((folder.clone(), change.new_defect(&folder)?))),
    );
    faults
}

/// The files that held a comment which none of the new files holds in its stead.
fn lost_comments<'f>(before: &Sources, files: &'f [Arc<SourceFile>]) -> Vec<&'f Arc<SourceFile>> {
    let both: Vec<_> = files
        .par_iter()
        .map(|file| (old_comments(before, file.path()), comments(file)))
        .collect();
    let mut balance: FxHashMap<&str, isize> = FxHashMap::default();
    for (old, new) in &both {
        for words in old {
            *balance.entry(words).or_default() -= 1;
        }
        for words in new {
            *balance.entry(words).or_default() += 1;
        }
    }
    let mut losers = Vec::new();
    for (file, (old, _)) in files.iter().zip(&both) {
        if old.iter().any(|words| balance[words.as_str()] < 0) {
            losers.push(file);
        }
    }
    losers
}

/// In a file that does not parse, what looks like a comment may be none.
fn old_comments(before: &Sources, path: &str) -> Vec<String> {
    match before.file(path) {
        Some(file) if file.error().is_none() => comments(file),
        _ => Vec::new(),
    }
}

/// The words of each line of a file's comments.
fn comments(file: &SourceFile) -> Vec<String> {
    if !matches!(file.dialect(), Dialect::Hcl | Dialect::HclValues) {
        return Vec::new();
    }
    let lines = syntax::comments(file.text()).flat_map(|comment| comment.text.lines());
    lines
        .map(|line| comment_words(line.trim()))
        .filter(|words| !words.is_empty())
        .collect()
}
