//! Every fact, by family.

pub mod names;

use super::fact::Fact;

const FAMILIES: &[&[Fact]] = &[names::FACTS];

pub fn all() -> impl Iterator<Item = &'static Fact> {
    FAMILIES.iter().copied().flatten()
}
