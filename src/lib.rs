pub mod change;
mod cli;
pub mod codemod;
pub mod engine;
pub mod eval;
pub mod host;
pub mod instance;
pub mod model;
pub mod refactor;
pub mod report;
pub mod syntax;

#[doc(hidden)]
pub use cli::run_command_line;
