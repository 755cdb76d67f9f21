//! Selects fixes, applies them to a copy of the files, checks the result and repeats. It knows no
//! operation, and writes nothing.

mod admission;

mod command;
mod compare;
mod defects;
mod diff;
mod example;
mod gate;
mod history;
mod ignores;
mod invalid_code;
mod links;
mod load_errors;
mod outcome;
mod passes;
mod scan;
mod settle;
mod since;
mod suggest;
mod trial;

pub use command::{Command, refactor};
pub use compare::{compare, compare_run};
pub use diff::{Diff, Lines, lines_of};
pub use example::{ExampleFailure, run_example};
pub use outcome::{ChangedFile, FileError, Job, Outcome};
pub use passes::{check, fix, fix_once};
pub use since::{baseline, check_since};
pub use suggest::{Suggestion, suggestions};

/// Runs work on threads whose stacks hold the deepest nesting that is read. Memory that they do not
/// touch costs nothing.
pub fn in_pool<T: Send>(threads: Option<usize>, work: impl FnOnce() -> T + Send) -> T {
    const STACK_BYTES: usize = if cfg!(debug_assertions) {
        256 << 20
    } else {
        64 << 20
    };
    match rayon::ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(0))
        .stack_size(STACK_BYTES)
        .build()
    {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}
