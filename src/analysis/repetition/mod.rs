//! What a `count` or a `for_each` repeats over, and under which conditions.

mod indexes;
mod source;
mod switch;

pub use indexes::{
    indexed_by, is_at_most_one, is_first_index, is_own_index, is_own_instance, picked_from,
    repeated_owner,
};
pub use source::{Basis, Leader, Source, is_string_set, lists_picked_from};
pub use switch::{OnWhen, Switch, is_empty_list, toggle};
