//! Every operation, in a file or a folder of its own.

pub mod check_move;
pub mod rename;

use super::operation::Operation;

pub const ALL: &[&Operation] = &[&check_move::OPERATION, &rename::OPERATION];
