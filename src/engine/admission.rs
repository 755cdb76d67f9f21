//! Picks the fixes that can be applied together: their spans are free, and none writes what another uses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::change::{Claim, Edit, Finding, Fix};
use crate::codemod::RuleSet;
use crate::model::path;
use crate::syntax::Span;

/// The fixes that have been let in so far.
#[derive(Default)]
pub(super) struct Admission<'f> {
    spans: FxHashMap<&'f str, BTreeSet<Span>>,
    reads: FxHashSet<&'f Claim>,
    writes: FxHashSet<&'f Claim>,
}

impl<'f> Admission<'f> {
    /// Lets a fix in, unless it clashes with an earlier one.
    pub fn admit(&mut self, fix: &'f Fix) -> bool {
        let is_free = self.has_room_for(fix);
        if is_free {
            self.add(fix);
        }
        is_free
    }

    pub fn has_room_for(&self, fix: &Fix) -> bool {
        fix.edits.iter().all(|edit| self.is_free(edit))
            && fix
                .writes
                .iter()
                .all(|claim| !self.reads.contains(claim) && !self.writes.contains(claim))
            && fix.reads.iter().all(|claim| !self.writes.contains(claim))
    }

    pub fn add(&mut self, fix: &'f Fix) {
        for edit in &fix.edits {
            self.spans
                .entry(edit.at.path())
                .or_default()
                .insert(edit.span());
        }
        self.reads.extend(&fix.reads);
        self.writes.extend(&fix.writes);
    }

    fn is_free(&self, edit: &Edit) -> bool {
        let Some(spans) = self.spans.get(edit.at.path()) else {
            return true;
        };
        let nearest = spans.range(..Span::at(edit.span().end)).next_back();
        nearest.is_none_or(|other| !other.overlaps(edit.span()))
    }
}

/// Some findings, by their positions, each with its fix. Those with the same edits have the very same fix.
pub(super) type Admitted = Vec<(usize, Arc<Fix>)>;

/// Those of some findings whose fixes can be applied together, in order.
pub(super) fn admit(findings: &[Finding], candidates: &[usize]) -> Admitted {
    let mut fixes: Vec<(usize, &Arc<Fix>)> = candidates
        .iter()
        .filter_map(|&index| Some((index, findings[index].outcome.as_ref().ok()?)))
        .collect();
    // A fix that moves state goes first, since the small fixes inside it may leave it nothing to do.
    fixes.sort_by_key(|(_, fix)| fix.state.is_empty());
    let mut admission = Admission::default();
    let mut by_first_edit: FxHashMap<(&str, Span), &Arc<Fix>> = FxHashMap::default();
    let mut admitted = Admitted::new();
    for (index, fix) in fixes {
        let first_edit = fix.edits.first().map(|edit| (edit.at.path(), edit.span()));
        if let Some(first_edit) = first_edit
            && let Some(same) = by_first_edit.get(&first_edit)
            && same.has_edits_of(fix)
        {
            admitted.push((index, Arc::clone(same)));
        } else if admission.admit(fix) {
            if let Some(first_edit) = first_edit {
                by_first_edit.insert(first_edit, fix);
            }
            admitted.push((index, Arc::clone(fix)));
        }
    }
    admitted.sort_by_key(|(index, _)| *index);
    admitted
}

/// The positions of the findings that have a fix.
pub(super) fn fixable(findings: &[Finding]) -> Vec<usize> {
    (0..findings.len())
        .filter(|index| findings[*index].outcome.is_ok())
        .collect()
}

/// The same, less those whose codemod uses another that still has a fix in the same folder.
pub(super) fn ready(rules: &RuleSet, findings: &[Finding]) -> Vec<usize> {
    let mut indexes = fixable(findings);
    let mut busy: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for &index in &indexes {
        let finding = &findings[index];
        busy.entry(path::folder(finding.at.path()))
            .or_default()
            .insert(&finding.codemod);
    }
    let mut waiting = BTreeSet::new();
    for (&folder, codemods) in &busy {
        for &user in codemods {
            if codemods.iter().any(|used| rules.waits_for(user, used)) {
                waiting.insert((folder, user));
            }
        }
    }
    indexes.retain(|&index| {
        !waiting.contains(&(
            path::folder(findings[index].at.path()),
            &findings[index].codemod,
        ))
    });
    indexes
}
