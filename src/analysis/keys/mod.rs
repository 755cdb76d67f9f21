//! The key that each instance of a block would get from an expression, and the evidence for it.
//!
//! The keys are worked out from the source in every deployment, checked against the states, and then
//! turned into moves that are right for all of them.

mod domain;
mod evidence;
mod index_uses;
mod placement;
mod positions;
mod probe;
mod problem;
mod search;
mod state_keys;
mod states;
mod stored_address;

pub use domain::{Domain, Order};
pub use index_uses::{IndexUse, Meaning, index_uses};
pub use placement::{MoveHolder, Placement};
pub use problem::{KeyFault, KeyProblem, Party, StateDifference};
pub use search::{KeySearch, Keys};
pub use stored_address::earlier as earlier_addresses;
