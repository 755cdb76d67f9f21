//! Every fact, by family.

use super::fact::Fact;

const FAMILIES: &[&[Fact]] = &[];

pub fn all() -> impl Iterator<Item = &'static Fact> {
    FAMILIES.iter().copied().flatten()
}
