//! Asks the real `terraform` or `tofu` for the plan of each deployment. It never applies.

mod binary;
mod targets;

pub use targets::{Target, Targets};
