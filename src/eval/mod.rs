//! Values, types and partial evaluation. An answer is either Terraform's own, or unknown with a cause.

mod access;
mod attempt;
mod code;
mod conditional;
mod constraint;
mod convert;
mod describe;
mod digest;
mod estimate;
mod expression;
mod functions;
mod harmonize;
mod identity;
mod loops;
mod marks;
mod number;
mod operators;
mod scope;
mod set;
mod size;
mod template;
mod term;
mod types;
mod unify;
mod unknown;
mod value;

pub use code::to_code;
pub use constraint::parse_type;
pub use convert::{Mismatch, PathStep, convert};
pub use describe::climbs;
pub use digest::{Digest, Digester, Digests, detached, digest_of};
pub use expression::{Bindings, Nothing, constant, evaluate};
pub use functions::{MAX_RANGE, call, differs_on_each_call, function_names};
pub use identity::entry_with_term;
pub use marks::{Marks, Origin, Trust};
pub use operators::{binary, unary};
pub use scope::{Budget, Scope};
pub use term::{Candidate, Term};
pub use types::{Family, Type};
pub use unify::unify;
pub use unknown::{Cause, Unknown};
pub use value::{Data, EvalResult, Invalid, Value};

#[cfg(test)]
mod tests;
