//! Every operation, in a file or a folder of its own.

pub mod check_move;
mod drop_count;
pub mod drop_field;
mod extract;
mod hash_comments;
mod inline;
mod lift_defaults;
pub mod merge;
pub mod move_into;
pub mod rekey;
mod remove;
pub mod rename;
mod rename_argument;
mod set;
mod unquote;

use super::operation::Operation;

pub const ALL: &[&Operation] = &[
    &check_move::OPERATION,
    &drop_field::OPERATION,
    &merge::OPERATION,
    &move_into::OPERATION,
    &rename::OPERATION,
    &drop_count::OPERATION,
    &extract::OPERATION,
    &hash_comments::OPERATION,
    &inline::OPERATION,
    &lift_defaults::OPERATION,
    &rekey::OPERATION,
    &remove::OPERATION,
    &rename_argument::OPERATION,
    &set::OPERATION,
    &unquote::OPERATION,
];
