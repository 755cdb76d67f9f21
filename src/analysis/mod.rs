//! The one answer to each question about code: where a value goes, where it comes from, what a block
//! repeats over, and what holds in every deployment. It knows nothing of edits or refusals.

pub mod branches;
mod budget;
pub mod comparison;
mod context;
pub mod dependencies;
mod deployed;
pub mod feeds;
pub mod flow;
pub mod keyed_maps;
pub mod keys;
pub mod lengths;
pub mod mocks;
pub mod nested_blocks;
mod operands;
pub mod origins;
pub mod partners;
mod proof;
pub mod reads;
pub mod repetition;
pub mod same_instances;
mod sameness;
pub mod schema;
pub mod templates;
pub mod validation;
pub mod visits;
pub mod waits;

pub use context::{Context, Sensitivity, Values, Verdict};
pub use deployed::DeployedModule;
pub use proof::{Proven, Recorder};
pub use sameness::{is_same_code, is_same_value};
