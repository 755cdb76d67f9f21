//! A file that is linked into several modules is edited only if each of them needs the same edit.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::change::{Finding, Fix, Refusal, RefusalCode};
use crate::model::{Role, Sources};

/// Makes each fix that edits a linked file carry the fixes of the other modules, or else refuses it.
pub(super) fn unite(sources: &Sources, findings: &mut [Finding]) {
    let aliases = |path: &str| {
        let mut aliases = sources.storage().aliases(path);
        aliases.retain(|alias| sources.role(alias) != Role::Other);
        aliases
    };
    let fixes = findings
        .iter()
        .enumerate()
        .filter_map(|(index, it)| Some((index, Arc::clone(it.outcome.as_ref().ok()?))));
    let linked: Vec<(usize, Arc<Fix>)> = fixes
        .filter(|(_, fix)| {
            fix.paths()
                .into_iter()
                .any(|path| !aliases(path).is_empty())
        })
        .collect();
    let mut makers = FxHashMap::default();
    for (_, fix) in &linked {
        makers.extend(parts(fix).map(|(path, part)| ((path.to_owned(), part), fix)));
    }
    for (index, fix) in &linked {
        let (mut group, mut next) = (vec![fix], 0);
        let mut unmatched = None;
        while let Some(member) = group.get(next).copied() {
            next += 1;
            for (path, part) in parts(member) {
                for alias in aliases(path) {
                    match makers.get(&(alias.clone(), part.clone())) {
                        Some(peer) if group.iter().any(|known| Arc::ptr_eq(known, peer)) => {}
                        Some(peer) => group.push(peer),
                        None => {
                            unmatched = Some(format!(
                                "{path} is the same file as {alias}, which is not in line for the same edit"
                            ))
                        }
                    }
                }
            }
        }
        let remedy =
            "run tfrefit on all the modules that share the file, or replace the link with a copy";
        findings[*index].outcome = match unmatched {
            Some(reason) => Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)),
            None => Ok(Arc::new(Fix::union(group.into_iter().map(|fix| &**fix)))),
        };
    }
}

/// Each thing that a fix does to a file, in a form that is equal for the same thing in a linked one.
fn parts(fix: &Fix) -> impl Iterator<Item = (&str, String)> {
    let edits = fix
        .edits
        .iter()
        .map(|edit| (edit.at.path(), format!("{:?}{}", edit.span(), edit.text)));
    let additions = fix
        .additions
        .iter()
        .map(|(path, text)| (path.as_str(), text.clone()));
    edits.chain(additions).chain(
        fix.state
            .iter()
            .map(|change| (change.path.as_str(), change.text())),
    )
}
