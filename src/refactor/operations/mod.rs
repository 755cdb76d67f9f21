//! Every operation, in a file or a folder of its own.

pub mod check_move;
pub mod drop_field;
pub mod rename;

use super::operation::Operation;

pub const ALL: &[&Operation] = &[&check_move::OPERATION, &drop_field::OPERATION, &rename::OPERATION];
