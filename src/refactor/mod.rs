//! Facts about code, and operations on it. Every codemod and command reaches the same ones, and none
//! of them knows a codemod by name.

mod addresses;
mod conditions;
mod fact;
pub mod facts;
mod memo;
mod operation;
pub mod operations;
mod unread;

pub use fact::{Fact, Question, Term};
pub use memo::Memo;
pub use operation::{Argument, Operation, Request, Target};
pub use unread::check_unread;
