//! Findings, fixes and refusals; the layout of new code; checking and writing moves. Knows no codemod.

mod apply;
mod codes;
mod comments;
mod draft;
mod finding;
mod inline;
mod items;
pub mod layout;
mod move_faults;
mod move_order;
mod moves;
pub mod names;
mod script;
mod state;

pub use apply::{FileChange, apply, uses_crlf};
pub use codes::RefusalCode;
pub use comments::words as comment_words;
pub use draft::Draft;
pub use finding::{Claim, Edit, Finding, Fix, Refusal, and_list, or_list, suggest};
pub use items::{Margins, margins};
pub use move_faults::move_faults;
pub use moves::{MoveFault, MoveFaultKind};
pub use state::{StateChange, StateEffect};
