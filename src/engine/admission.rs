//! Picks the fixes that can share a pass: their spans are free, and none writes what another uses.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::change::{Claim, Finding, Fix};
use crate::codemod::RuleSet;
use crate::model::path;
use crate::syntax::Span;

#[derive(Default)]
struct Taken<'f> {
    spans: FxHashMap<&'f str, BTreeSet<Span>>,
    reads: FxHashSet<&'f Claim>,
    writes: FxHashSet<&'f Claim>,
    /// By the place of their first edit, to find a fix that several findings share.
    fixes: FxHashMap<(&'f str, Span), &'f Arc<Fix>>,
}

/// The positions of the admitted findings. Those that share a fix are given the very same one.
pub(super) fn admit(rules: &RuleSet, findings: &mut [Finding]) -> Vec<usize> {
    let fixable = || {
        findings
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, it, it.outcome.as_ref().ok()?)))
    };
    let busy: BTreeSet<(&str, &str)> = fixable()
        .map(|(_, it, _)| (path::folder(it.at.path()), it.codemod.as_str()))
        .collect();
    let must_wait = |&(folder, user): &(&str, &str)| {
        busy.range((folder, "")..)
            .take_while(|(own, _)| *own == folder)
            .any(|(_, used)| rules.waits_for(user, used))
    };
    let waiting: BTreeSet<(&str, &str)> = busy.iter().copied().filter(must_wait).collect();
    let mut order: Vec<_> = fixable()
        .filter(|(_, it, _)| !waiting.contains(&(path::folder(it.at.path()), &it.codemod)))
        .collect();
    // A fix that moves state goes first, since the small fixes inside it may leave it nothing to do.
    order.sort_by_key(|(_, _, fix)| fix.state.is_empty());
    let mut taken = Taken::default();
    let admitted: Vec<(usize, Arc<Fix>)> = order
        .into_iter()
        .filter_map(|(index, _, fix)| Some((index, Arc::clone(taken.admit(fix)?))))
        .collect();
    let mut indexes = Vec::new();
    for (index, fix) in admitted {
        findings[index].outcome = Ok(fix);
        indexes.push(index);
    }
    indexes.sort_unstable();
    indexes
}

impl<'f> Taken<'f> {
    fn admit(&mut self, fix: &'f Arc<Fix>) -> Option<&'f Arc<Fix>> {
        let first = fix.edits.first().map(|edit| (edit.at.path(), edit.span()));
        if let Some(same) = first
            .and_then(|first| self.fixes.get(&first))
            .filter(|other| other.has_edits_of(fix))
        {
            return Some(same);
        }
        let is_free = fix
            .edits
            .iter()
            .all(|edit| self.is_free(edit.at.path(), edit.span()))
            && fix
                .writes
                .iter()
                .all(|claim| !self.reads.contains(claim) && !self.writes.contains(claim))
            && fix.reads.iter().all(|claim| !self.writes.contains(claim));
        if !is_free {
            return None;
        }
        for edit in &fix.edits {
            self.spans
                .entry(edit.at.path())
                .or_default()
                .insert(edit.span());
        }
        self.reads.extend(&fix.reads);
        self.writes.extend(&fix.writes);
        self.fixes.extend(first.map(|first| (first, fix)));
        Some(fix)
    }

    fn is_free(&self, path: &str, span: Span) -> bool {
        let Some(spans) = self.spans.get(path) else {
            return true;
        };
        spans
            .range(..Span::at(span.end))
            .next_back()
            .is_none_or(|other| !other.overlaps(span))
    }
}
