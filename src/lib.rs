pub mod change;
pub mod engine;
pub mod eval;
pub mod instance;
pub mod model;
pub mod refactor;
pub mod syntax;
