//! Values in deployed module instances: follows an expression through locals, variables, callers and
//! outputs, in each deployment. Knows nothing of edits.

mod evaluator;
mod expansion;
mod inputs;
mod references;
mod terragrunt;

pub use evaluator::{CallKey, Evaluator, Instance};
pub use expansion::{Expansion, Member};
pub use inputs::{Given, given_value};
