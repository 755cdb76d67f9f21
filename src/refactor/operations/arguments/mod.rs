//! Operations that change what is inside a block.

pub mod block_to_argument;
pub mod drop_field;
pub mod end_experiment;
pub mod extract;
pub mod hash_comments;
pub mod inline;
pub mod lift_defaults;
pub mod remove;
pub mod rename_argument;
pub mod set;
pub mod unquote;
