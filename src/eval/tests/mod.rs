//! The evaluator's tests. `cases/` holds expressions with their answers, which `engine` checks against
//! Terraform together with expressions drawn from `grammar.txt`.

mod engine;
mod generate;
mod partial;
mod table;
mod world;
