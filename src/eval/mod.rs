//! Values, types and partial evaluation. An answer is either Terraform's own, or unknown with a cause.

mod marks;
mod scope;
mod types;
mod unknown;
mod value;

pub use marks::{Marks, Origin, Trust};
pub use scope::{Budget, Scope};
pub use types::{Family, Field, Type};
pub use unknown::{Cause, Unknown};
pub use value::{Data, Invalid, Outcome, Value};
