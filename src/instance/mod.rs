//! Values in deployed module instances: follows an expression through locals, variables, callers and
//! outputs, in each deployment. Knows nothing of edits.

mod blocks;
mod body;
mod changed_files;
mod evaluator;
mod expansion;
mod inputs;
mod other_roots;
mod possible;
mod references;
mod symbolic;
mod test_runs;
mod untold_secrets;
mod validation;

pub use body::{Body, NAMED_FILES, ProviderUse, Setting};
pub use evaluator::{CallKey, Evaluator, Instance};
pub use expansion::{Expansion, Member};
pub use inputs::{Given, given_value};
pub use symbolic::{STATE, StoredObjects, Symbolic};
pub use validation::validation_errors;
