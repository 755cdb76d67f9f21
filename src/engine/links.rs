//! A file that is linked into several modules is edited only if each of them needs the same edit.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::change::{Finding, Fix, Refusal, RefusalCode};
use crate::model::{Role, Sources};

/// Makes each fix that edits a linked file carry the fixes of the other modules, or else refuses it.
pub(super) fn unite(sources: &Sources, findings: &mut [Finding]) {
    let mut linked: Vec<(usize, Arc<Fix>)> = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        if let Ok(fix) = &finding.outcome
            && fix
                .paths()
                .into_iter()
                .any(|path| !aliases(sources, path).is_empty())
        {
            linked.push((index, Arc::clone(fix)));
        }
    }
    let mut makers = Makers::default();
    for (_, fix) in &linked {
        for (path, part) in parts(fix) {
            makers.insert((path.to_owned(), part), fix);
        }
    }
    for (index, fix) in &linked {
        findings[*index].outcome = with_peers(sources, &makers, fix);
    }
}

/// The fix that does each thing to each path.
type Makers<'f> = FxHashMap<(String, String), &'f Arc<Fix>>;

/// One fix that does the same under every name of each file that it edits.
fn with_peers<'f>(
    sources: &Sources,
    makers: &Makers<'f>,
    fix: &'f Arc<Fix>,
) -> Result<Arc<Fix>, Refusal> {
    let mut group = vec![fix];
    let mut next = 0;
    while let Some(&member) = group.get(next) {
        next += 1;
        for (path, part) in parts(member) {
            for alias in aliases(sources, path) {
                let Some(peer) = makers.get(&(alias.clone(), part.clone())) else {
                    let reason = format!(
                        "{path} is the same file as {alias}, which is not in line for the same edit"
                    );
                    let remedy = "run tfrefit on all the modules that share the file, or replace the link with a copy";
                    return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy));
                };
                if !group.iter().any(|known| Arc::ptr_eq(known, peer)) {
                    group.push(peer);
                }
            }
        }
    }
    Ok(Arc::new(Fix::union(group.into_iter().map(Arc::as_ref))))
}

/// The other names of a file that Terraform reads.
fn aliases(sources: &Sources, path: &str) -> Vec<String> {
    let mut aliases = sources.storage().aliases(path);
    aliases.retain(|alias| sources.role(alias) != Role::Other);
    aliases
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
