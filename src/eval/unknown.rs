//! A value that cannot be told, with the reason and whatever is known of its type.

use super::types::{Family, Type};

/// Why a value is unknown. When two meet, the later variant wins, since it is the harder to lift.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// An input that nothing here gives, such as `var.zones`.
    NoValue(String),
    /// `terraform.workspace`, while no workspace is named.
    Workspace,
    /// Known when Terraform plans, but not from these files: a data source, or a file outside the workspace.
    Outside(String),
    /// A function or a construct that is not computed here, or code that cannot be read.
    Unsupported(String),
    /// One of the evaluator's limits was reached.
    Limit(String),
    /// Known only after apply, such as `random_pet.a.id`.
    Apply(String),
}

#[derive(Clone, Debug)]
pub struct Unknown {
    pub cause: Cause,
    /// `Any` where the exact type is not known either.
    pub ty: Type,
    /// May be known where the type is not: a `for` in brackets gives a tuple of some length.
    pub family: Option<Family>,
    /// Set on an instance of a resource or a module, whose attributes [`Scope`](super::Scope) works out on demand.
    pub instance: Option<usize>,
}
