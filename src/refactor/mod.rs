//! Facts about code, and operations on it. Every codemod and command reaches the same ones, and none
//! of them knows a codemod by name.

mod addresses;
mod context;
mod dependencies;
mod fact;
pub mod facts;
mod operation;
pub mod operations;
pub mod reads;
mod templates;
mod visits;

pub use context::Context;
pub use fact::{Fact, Term};
pub use operation::{Argument, Operation, Request, Target};
