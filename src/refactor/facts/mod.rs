//! Every fact, by family.

mod instances;
mod maps;
mod migrations;
mod names;

mod spelling;
mod syntax;
mod templates;
mod values;
mod versions;

pub use syntax::kind_name;

use super::fact::Fact;

#[rustfmt::skip]
const FAMILIES: &[&[Fact]] = &[templates::FACTS, 
    syntax::FACTS,
    values::FACTS,
    instances::FACTS,
    maps::FACTS,
    versions::FACTS,
    names::FACTS,
    
    migrations::FACTS,
    spelling::FACTS,
];

pub fn all() -> impl Iterator<Item = &'static Fact> {
    FAMILIES.iter().copied().flatten()
}
