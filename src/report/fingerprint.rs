//! Names for findings that stay the same when other lines of their file come and go.

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use crate::model::Symbol;
use crate::syntax::Location;

/// Hands out a different fingerprint for each finding of a run.
#[derive(Default)]
pub(super) struct Fingerprints(FxHashMap<String, usize>);

impl Fingerprints {
    pub fn next(&mut self, rule: &str, at: &Location) -> String {
        let blocks = at.file.root().items();
        let block = blocks
            .take_while(|block| block.span().start <= at.span.start)
            .last();
        let owner = block
            .and_then(Symbol::declared_by)
            .map(|symbol| symbol.to_string())
            .unwrap_or_default();
        // A short secret could be guessed from its digest.
        let code = if at.file.holds_values() {
            ""
        } else {
            &at.file.text()[at.span.range()]
        };
        let common = digest(
            [rule, at.path(), &owner]
                .into_iter()
                .chain(code.split_whitespace()),
        );
        let earlier = self
            .0
            .entry(common.clone())
            .and_modify(|count| *count += 1)
            .or_default();
        digest([&*common, &earlier.to_string()])
    }
}

/// 32 hexadecimal digits.
pub(super) fn digest<'p>(parts: impl IntoIterator<Item = &'p str>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), |hash, part| {
        hash.chain_update(part).chain_update([0])
    });
    hash.finalize()[..16]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
