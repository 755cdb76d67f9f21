//! Every fact, by family.

pub mod maps;
pub mod names;

use super::fact::Fact;

const FAMILIES: &[&[Fact]] = &[maps::FACTS, names::FACTS];

pub fn all() -> impl Iterator<Item = &'static Fact> {
    FAMILIES.iter().copied().flatten()
}
