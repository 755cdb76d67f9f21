//! The one limit on searches through code. Locals and counts may form a cycle, so each search needs it.

use crate::eval::Budget;

const SEARCH_STEPS: usize = 1_000_000;

/// The work that one search may do. Past it, the answer is "cannot tell".
pub(super) fn search_budget() -> Budget {
    Budget::of(SEARCH_STEPS)
}
