//! The words of an address and the code of a block are its marks. If a mark turns up on an object with other values, or on
//! a block that is switched off, that may be the true successor.

use std::collections::{BTreeMap, BTreeSet};

use super::pairing::{Leftovers, Placed};
use super::{declaration_of, signature, words};
use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::inventory::ObjectKind;
use crate::eval::Digest;
use crate::model::{Address, InstanceKey, Project, Step, Symbol, SymbolKind};

/// So that `dev` and `development`, or `disk` and `disks`, are one word.
const STEM_LENGTH: usize = 3;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Stem(String),
    Code(Digest),
}

/// A resource's type, or `None` for a call.
type Class = Option<String>;

struct Bearer {
    class: Class,
    /// `None` for a block that is switched off.
    values: Option<Digest>,
    marks: BTreeSet<Mark>,
}

type Bearers = BTreeMap<Address, Bearer>;

/// For the old and the new revision.
pub(super) struct StrayMarks {
    bearers: [Bearers; 2],
    /// The marks that something has there, and nothing with its values has in the other revision.
    stray: [BTreeSet<(Class, Mark)>; 2],
    /// Those of calls that are switched off, which may hold an object of any type.
    on_closed_calls: [BTreeSet<Mark>; 2],
}

impl StrayMarks {
    pub fn of(revisions: Revisions<'_, '_, '_>, leftovers: &Leftovers<'_>) -> Self {
        let old = bearers(revisions.old, &leftovers.lost, &leftovers.switched_off[0]);
        let new = bearers(
            revisions.new,
            &leftovers.created,
            &leftovers.switched_off[1],
        );
        let stray = [stray(&old, &new), stray(&new, &old)];
        let on_closed_calls = [0, 1].map(|side| {
            let calls = leftovers.switched_off[side]
                .iter()
                .filter(|block| class_of(block).is_none());
            let mut marks = BTreeSet::from_iter(calls.flat_map(|call| stems(call)));
            marks.retain(|mark| stray[side].contains(&(None, mark.clone())));
            marks
        });
        Self {
            bearers: [old, new],
            stray,
            on_closed_calls,
        }
    }

    /// Whether one of a pair has a mark that its partner lacks, and that strays in the partner's revision.
    pub fn lead_elsewhere(&self, from: &Address, to: &Address) -> bool {
        let Some((old, new)) = self.bearers[0].get(from).zip(self.bearers[1].get(to)) else {
            return false;
        };
        [(old, new, 1), (new, old, 0)]
            .into_iter()
            .any(|(own, partner, side)| {
                own.marks.difference(&partner.marks).any(|mark| {
                    self.stray[side].contains(&(own.class.clone(), mark.clone()))
                        || self.on_closed_calls[side].contains(mark)
                })
            })
    }
}

fn bearers<'a>(
    project: &'a Project<'a>,
    objects: &[Placed<'_>],
    switched_off: &[&Address],
) -> Bearers {
    let mut bearers = Bearers::new();
    let mut codes = BTreeMap::new();
    for Placed { object, address } in objects {
        let mut marks = stems(address);
        if object.kind != ObjectKind::LocalCall || object.settings.len() > 1 {
            let code = codes
                .entry(declaration_of(object))
                .or_insert_with(|| signature::of_code(project, object, &BTreeMap::new()));
            marks.extend(code.map(Mark::Code));
        }
        bearers.insert(
            address.clone(),
            Bearer {
                class: class_of(address),
                values: signature::of_values(object),
                marks,
            },
        );
    }
    for &block in switched_off {
        bearers.insert(
            block.clone(),
            Bearer {
                class: class_of(block),
                values: None,
                marks: stems(block),
            },
        );
    }
    bearers
}

fn stray(own: &Bearers, others: &Bearers) -> BTreeSet<(Class, Mark)> {
    let marks = |bearers: &Bearers| -> BTreeSet<(Class, Mark, Option<Digest>)> {
        let each = |bearer: &Bearer| {
            Vec::from_iter(
                bearer
                    .marks
                    .iter()
                    .map(|mark| (bearer.class.clone(), mark.clone(), bearer.values)),
            )
        };
        bearers.values().flat_map(each).collect()
    };
    let unmatched = &marks(own) - &marks(others);
    unmatched
        .into_iter()
        .map(|(class, mark, _)| (class, mark))
        .collect()
}

fn class_of(address: &Address) -> Class {
    match address.0.last().and_then(Step::symbol)? {
        Symbol {
            kind: SymbolKind::Module,
            ..
        } => None,
        Symbol {
            ty: "null_resource",
            ..
        } => Some("terraform_data".to_owned()),
        resource => Some(resource.ty.to_owned()),
    }
}

fn stems(address: &Address) -> BTreeSet<Mark> {
    let mut found = BTreeSet::new();
    for step in &address.0 {
        found.extend(
            step.symbol()
                .into_iter()
                .flat_map(|symbol| words::words(symbol.name)),
        );
        if let Some(InstanceKey::Key(key)) = &step.key {
            found.extend(words::words(key));
        }
    }
    found.retain(|word| word.starts_with(char::is_alphabetic));
    found
        .iter()
        .map(|word| Mark::Stem(word.chars().take(STEM_LENGTH).collect()))
        .collect()
}
