//! Calls Terraform's built-in functions. Each family's file has a table of signatures, and what all
//! calls share is done here: checking and converting arguments, unknowns, marks and limits.

mod arguments;
mod conversion;
mod csv;
mod dates;
mod encoding;
mod files;
mod format;
mod hashes;
mod json;
mod mappings;
mod networks;
mod numbers;
mod paths;
mod patterns;
mod re2;
mod sequences;
mod sets;
mod strings;
mod templates;
mod timestamp;
mod yaml;

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use self::arguments::{Arguments, Parameter};
pub use self::sequences::MAX_RANGE;
use super::operators::all_known;
use super::scope::Scope;
use super::types::Type;
use super::unknown::{Cause, Inputs, Shape};
use super::value::{Computed, EvalResult, Invalid, Stop, Value, invalid};

const FAMILIES: &[&[Function]] = &[
    conversion::FUNCTIONS,
    csv::FUNCTIONS,
    dates::FUNCTIONS,
    encoding::FUNCTIONS,
    files::FUNCTIONS,
    format::FUNCTIONS,
    hashes::FUNCTIONS,
    json::FUNCTIONS,
    mappings::FUNCTIONS,
    networks::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    patterns::FUNCTIONS,
    sequences::FUNCTIONS,
    sets::FUNCTIONS,
    strings::FUNCTIONS,
    templates::FUNCTIONS,
    yaml::FUNCTIONS,
];

static BY_NAME: LazyLock<FxHashMap<&str, &Function>> = LazyLock::new(|| {
    FAMILIES
        .iter()
        .copied()
        .flatten()
        .map(|function| (function.name, function))
        .collect()
});

/// How much of its arguments a function reads.
#[derive(Clone, Copy, PartialEq)]
enum Reads {
    /// It runs only if all is known, and its result takes every mark.
    Everything,
    /// It moves elements, known or not, with their own marks. Its result takes the outer marks.
    Structure,
    /// It looks at one spot, so it costs little however large they are. It passes marks on by itself.
    OneSpot,
}

/// What is known of a result that cannot be computed.
#[derive(Clone, Copy)]
enum Returns {
    String,
    Number,
    Bool,
    Strings,
    Anything,
    /// It must cope with any number of arguments, even none.
    Shaped(fn(&[Value]) -> Shape),
}

type Body = fn(&Arguments<'_, '_>) -> Computed;

struct Function {
    name: &'static str,
    parameters: &'static [Parameter],
    /// Takes any further arguments.
    rest: Option<Parameter>,
    returns: Returns,
    reads: Reads,
    body: Body,
}

const fn function(
    name: &'static str,
    parameters: &'static [Parameter],
    returns: Returns,
    body: Body,
) -> Function {
    Function {
        name,
        parameters,
        rest: None,
        returns,
        reads: Reads::Everything,
        body,
    }
}

impl Function {
    const fn rest(self, parameter: Parameter) -> Self {
        Self {
            rest: Some(parameter),
            ..self
        }
    }

    const fn reads(self, reads: Reads) -> Self {
        Self { reads, ..self }
    }

    fn shape(&self, arguments: &[Value]) -> Shape {
        match self.returns {
            Returns::String => Type::String.into(),
            Returns::Number => Type::Number.into(),
            Returns::Bool => Type::Bool.into(),
            Returns::Strings => Type::list(Type::String).into(),
            Returns::Anything => Shape::default(),
            Returns::Shaped(shape) => shape(arguments),
        }
    }

    fn accept(&self, given: &[Value]) -> Computed<Vec<Value>> {
        if given.len() < self.parameters.len()
            || (given.len() > self.parameters.len() && self.rest.is_none())
        {
            return Err(invalid("the number of arguments is wrong"));
        }
        let parameters = self.parameters.iter().chain(self.rest.iter().cycle());
        given
            .iter()
            .zip(parameters)
            .map(|(value, parameter)| parameter.accept(value))
            .collect()
    }

    fn run(&self, values: &[Value], scope: &dyn Scope<'_>) -> Computed {
        if self.reads == Reads::Everything {
            all_known(values)?;
        }
        let mut result = scope
            .budget()
            .descend(|| (self.body)(&Arguments { values, scope }))??;
        if self.reads == Reads::OneSpot {
            return Ok(result);
        }
        scope.budget().weigh([&result])?;
        scope.budget().reserve_items(result.parts().count())?;
        for value in values {
            result.marks.add(&if self.reads == Reads::Everything {
                value.all_marks()
            } else {
                value.marks.clone()
            });
        }
        Ok(result)
    }

    fn call(&self, given: &[Value], scope: &dyn Scope<'_>) -> Computed {
        if self.reads != Reads::OneSpot {
            scope.budget().weigh(given)?;
        }
        let values = self.accept(given)?;
        match self.run(&values, scope) {
            Err(Stop::Unknown(cause)) => {
                scope.budget().weigh(&values)?;
                Ok(Inputs::of(&values).unknown(cause, self.shape(&values)))
            }
            result => result,
        }
    }
}

/// Compiles a pattern that is written in this crate.
fn fixed_pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Calls a function on values. `try`, `can` and `convert` take expressions, so only the evaluator has them.
pub fn call(name: &str, arguments: &[Value], scope: &dyn Scope<'_>) -> EvalResult {
    let name = name.strip_prefix("core::").unwrap_or(name);
    let Some(function) = BY_NAME.get(name) else {
        return Ok(not_computed(name, arguments, scope));
    };
    function.call(arguments, scope).or_else(|stop| {
        let unknown = |cause| {
            let mut inputs = Inputs::default();
            for argument in arguments {
                inputs.marks.add(&argument.marks);
                argument
                    .as_unknown()
                    .inspect(|unknown| inputs.add_cause(&unknown.cause));
            }
            inputs.unknown(cause, function.shape(&[]))
        };
        stop.or_unknown(unknown)
            .map_err(|Invalid(problem)| Invalid(format!("{name}: {problem}")))
    })
}

fn not_computed(name: &str, arguments: &[Value], scope: &dyn Scope<'_>) -> Value {
    let other = || Cause::Unsupported(format!("the function {name}"));
    let (cause, ty) = match name {
        _ if differs_on_each_call(name) => (Cause::Apply(format!("{name}()")), Type::String),
        "plantimestamp" | "abspath" | "pathexpand" => {
            (Cause::Outside(format!("{name}()")), Type::String)
        }
        "base64gzip" | "rsadecrypt" => (other(), Type::String),
        _ => (other(), Type::Any),
    };
    match scope.budget().weigh(arguments) {
        Ok(()) => Inputs::of(arguments).unknown(cause, ty),
        Err(limit) => Value::unknown_of(cause.max(limit), ty),
    }
}

/// An argument as the parameter at its position takes it.
pub(super) fn accept(name: &str, position: usize, argument: &Value) -> Option<Value> {
    let function = BY_NAME.get(name)?;
    let parameter = function
        .parameters
        .get(position)
        .or(function.rest.as_ref())?;
    parameter.accept(argument).ok()
}

/// What a function gives whatever its arguments are.
pub(super) fn expanded_shape(name: &str) -> Shape {
    BY_NAME
        .get(name)
        .map(|function| function.shape(&[]))
        .unwrap_or_default()
}

/// Every function that is computed here.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    FAMILIES
        .iter()
        .copied()
        .flatten()
        .map(|function| function.name)
        .chain(["can", "convert", "try"])
}

pub fn differs_on_each_call(function: &str) -> bool {
    matches!(function, "timestamp" | "uuid" | "bcrypt")
}
