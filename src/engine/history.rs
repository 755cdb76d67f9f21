//! What the passes of a run have done, and whether they still get anywhere.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::trial::Trial;
use super::{ChangedFile, Outcome};
use crate::change::Finding;
use crate::model::Sources;

/// How many passes in a row may leave neither fewer findings nor less text than any before them.
const MAX_IDLE_PASSES: usize = 100;

/// All that the passes have done so far.
pub(super) struct History<'s> {
    first: &'s Sources,
    pub sources: Sources,
    applied: Vec<Finding>,
    changed: BTreeMap<String, ChangedFile>,
    passes: Vec<Pass>,
    best: Best,
}

struct Pass {
    /// Of the changed files after the pass.
    digest: u64,
    /// How many fixes had been applied by then.
    applied: usize,
}

/// The least of any pass so far.
struct Best {
    findings: usize,
    growth: isize,
    /// The last pass that improved on either.
    pass: usize,
}

impl<'s> History<'s> {
    pub fn new(first: &'s Sources) -> Self {
        Self {
            first,
            sources: first.clone(),
            applied: Vec::new(),
            changed: BTreeMap::new(),
            passes: Vec::new(),
            best: Best {
                findings: usize::MAX,
                growth: isize::MAX,
                pass: 0,
            },
        }
    }

    pub fn record(&mut self, findings: impl IntoIterator<Item = Finding>, trial: Trial) {
        let start = self.applied.len();
        self.applied.extend(findings);
        let fixes = self.applied[start..]
            .iter()
            .filter_map(|finding| finding.outcome.as_ref().ok());
        let with_state: BTreeSet<&str> = fixes
            .flat_map(|fix| &fix.state)
            .map(|change| change.path.as_str())
            .collect();
        for new in trial.files {
            let path = new.path().to_owned();
            let holds_state = with_state.contains(path.as_str())
                || self.changed.get(&path).is_some_and(|file| file.holds_state);
            self.changed.insert(
                path.clone(),
                ChangedFile {
                    old: self.first.file(&path).cloned(),
                    new,
                    holds_state,
                },
            );
        }
        self.sources = trial.sources;
    }

    /// Ends a pass. The error names rules that never come to rest.
    pub fn check_progress(&mut self, fixable: usize) -> Result<(), String> {
        let (old_size, growth) = self.sizes();
        let pass = self.passes.len();
        if fixable < self.best.findings || growth < self.best.growth {
            self.best = Best {
                findings: self.best.findings.min(fixable),
                growth: self.best.growth.min(growth),
                pass,
            };
        }
        let texts: Vec<&str> = self.changed.values().map(|file| file.new.text()).collect();
        let digest = FxBuildHasher.hash_one(texts);
        if let Some(earlier) = self.passes.iter().find(|earlier| earlier.digest == digest) {
            return Err(self.blame(earlier, "undo each other"));
        }
        let has_run_away = pass > 2 && growth > 8 * old_size + (1 << 20);
        if has_run_away || pass > self.best.pass + MAX_IDLE_PASSES {
            return Err(self.blame(&self.passes[pass - 2], "keep matching their own results"));
        }
        self.passes.push(Pass {
            digest,
            applied: self.applied.len(),
        });
        Ok(())
    }

    /// The size that the changed code had at first, and how much it has grown. State blocks are left out.
    fn sizes(&self) -> (isize, isize) {
        let (mut old_size, mut new_size) = (0, 0);
        for file in self.changed.values().filter(|file| !file.holds_state) {
            old_size += file.old.as_ref().map_or(0, |old| old.text().len() as isize);
            new_size += file.new.text().len() as isize;
        }
        (old_size, new_size - old_size)
    }

    /// Names the rules that were applied since a pass.
    fn blame(&self, since: &Pass, fault: &str) -> String {
        let mut culprits = BTreeSet::new();
        let mut place = String::new();
        for finding in &self.applied[since.applied..] {
            culprits.insert(format!("{} (rule \"{}\")", finding.codemod, finding.rule));
            place = finding.at.to_string();
        }
        format!(
            "these rules {fault} at {place}, so nothing was written: {}",
            Vec::from_iter(culprits).join(", ")
        )
    }

    pub fn outcome(self, findings: Vec<Finding>) -> Outcome {
        let changes = self.changed.into_values().filter(|file| {
            file.old
                .as_ref()
                .is_none_or(|old| old.text() != file.new.text())
        });
        Outcome {
            findings,
            applied: self.applied,
            errors: Vec::new(),
            changes: changes.collect(),
            sources: self.sources,
        }
    }
}
