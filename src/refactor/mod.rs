//! Facts about code, and operations on it. Every codemod and command reaches the same ones, and none
//! of them knows a codemod by name.

mod conditions;
mod fact;
pub mod facts;
mod memo;
mod operation;
pub mod operations;
mod parameter;
mod refactoring;
mod unread;

pub use fact::{Fact, GuardValue, Question};
pub use memo::Memo;
pub use operation::{Argument, Operation, Request, Rewrites, Target};
pub use parameter::{Need, Parameter, ParameterKind};
pub use refactoring::Refactoring;
pub use unread::check_unread;
