//! The codemod language: loading and checking files, matching their rules, and filling in their code.
//! It knows nothing of passes.

mod catalogue;
mod check;
mod definition;
mod example;
mod fill;
mod guard;
mod instances;
mod pattern;
mod reading;
mod replace;
mod rule;
mod run;
mod scan;
mod selector;

pub use catalogue::{Catalogue, Choice, RuleSet};
pub use definition::Codemod;
pub use example::Example;
pub use reading::LoadError;
pub use scan::Scanner;
