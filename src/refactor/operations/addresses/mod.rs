//! Operations that give blocks or their instances other addresses, or look after the moves between them.

pub mod add_moves;
pub mod check_move;
pub mod drop_count;
pub mod merge;
pub mod move_into;
pub mod rekey;
pub mod rename;

mod checks;
