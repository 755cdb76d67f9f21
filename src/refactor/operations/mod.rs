//! Every operation, in a file or a folder of its own.

use super::operation::Operation;

pub const ALL: &[&Operation] = &[];
