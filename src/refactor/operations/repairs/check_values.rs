//! `check_values`: reports what a deployment gives a root variable that the variable cannot take.
//! It names sources, paths and types, and never a value.

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode, layout, suggest};
use crate::eval::{self, Family, Mismatch, PathStep, Type, Value};
use crate::instance::{Given, given_value};
use crate::model::{Input, Symbol, SymbolKind, free_variables};
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{Kind, Location, Node, SourceFile, quote};

pub const OPERATION: Operation = Operation {
    name: "check_values",
    doc: "Reports the values that deployments give a root variable and that it cannot take.",
    target: Target::Block,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

#[derive(Clone)]
struct Problem {
    /// Such as `TF_VAR_zones` or `prod.tfvars:4`.
    source: String,
    place: Option<Location>,
    reason: String,
    remedy: String,
}

struct Variable<'a> {
    symbol: Symbol<'a>,
    ty: Type,
    is_sensitive: bool,
}

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let symbol = request.symbol()?;
    if symbol.kind != SymbolKind::Variable || !may_be_given(cx, symbol.name) {
        return Ok(());
    }
    let is_first = cx.module.declaration(symbol) == Some(request.target);
    let ty = cx
        .module
        .argument(symbol, "type")
        .map_or(Ok(Type::Any), eval::parse_type);
    let (Ok(ty), true) = (ty, is_first && !cx.module.is_contested(symbol, "type")) else {
        return Ok(());
    };
    let problems = Variable {
        symbol,
        ty,
        is_sensitive: cx.module.is_secret(symbol),
    }
    .problems(cx);
    let Some(first) = problems.first() else {
        return Ok(());
    };
    let declaration = request.target.labels().next().unwrap_or(request.target);
    draft.at = first
        .place
        .clone()
        .unwrap_or_else(|| declaration.location());
    draft.message = Some(format!(
        "{} gives {symbol} a value that it cannot take.",
        first.source
    ));
    let reasons: Vec<String> = problems
        .iter()
        .map(|it| format!("in {}, {}", it.source, it.reason))
        .collect();
    let refusal = Refusal::new(
        RefusalCode::NeedsDecision,
        reasons.join("; "),
        &first.remedy,
    );
    Err(match (&first.place, cx.module.argument(symbol, "type")) {
        (Some(_), Some(ty)) => refusal.at(ty, "the type of the variable"),
        _ => refusal,
    })
}

/// Far cheaper than finding the deployments, which takes the callers.
fn may_be_given<'a>(cx: &Context<'a>, name: &str) -> bool {
    let settings = cx.project.settings;
    settings.environment.contains_key(name)
        || !settings.variables.is_empty()
        || !settings.cli_arguments.is_empty()
        || !settings.deployments.is_empty()
        || cx.project.units(cx.module).next().is_some()
        || cx
            .project
            .own_var_files(cx.module)
            .iter()
            .any(|file| file.root().argument(name).is_some())
}

impl<'a> Variable<'a> {
    /// Only the source that wins in a deployment is read, as in Terraform.
    fn problems(&self, cx: &Context<'a>) -> Vec<Problem> {
        let deployments = cx
            .project
            .root(cx.module)
            .into_iter()
            .flat_map(|root| &root.deployments);
        let mut problems: Vec<Problem> = Vec::new();
        for deployment in deployments {
            let read = |input: &Input<'a>| {
                Some((
                    *input,
                    given_value(cx.project, cx.module, *input, self.symbol)?,
                ))
            };
            let Some((input, given)) = deployment.inputs.iter().rev().find_map(read) else {
                continue;
            };
            let text = match input {
                Input::Environment => cx
                    .project
                    .settings
                    .environment
                    .get(self.symbol.name)
                    .map(String::as_str),
                Input::Flag { text, .. } => Some(text),
                Input::File(_)
                | Input::Terragrunt(_)
                | Input::NullInputs(_)
                | Input::Passed(_)
                | Input::Test(_) => None,
            };
            let problem = match (text, input) {
                (Some(text), _) => self.in_text(text, &given),
                (None, Input::File(_)) => self.in_code(&given).or_else(|| self.misfit(&given)),
                (None, _) => self.misfit(&given),
            };
            problems
                .extend(problem.filter(|new| problems.iter().all(|old| old.source != new.source)));
        }
        problems
    }

    /// A value from the environment or a flag, which is an expression unless the type is primitive.
    fn in_text(&self, text: &str, given: &Given<'a>) -> Option<Problem> {
        let problem = |reason: &str, remedy: String| {
            let reason = format!("{reason}, where {} is expected", self.ty);
            Some(Problem {
                source: given.place.clone(),
                place: None,
                reason,
                remedy,
            })
        };
        let form = format!(":\n    {}='{}'", given.place, example(&self.ty));
        let misfit = self.misfit(given);
        if text.trim().is_empty() && (given.value.is_err() || misfit.is_some()) {
            let remedy = "a protected or secret CI variable is empty on other branches and in forks: check that this job may read it";
            return problem(
                "the value is empty",
                format!("{remedy}\nthen unset it, or give it this form{form}"),
            );
        }
        let parsed = SourceFile::expression(text);
        let parses = |code: String| SourceFile::expression(code).error().is_none();
        let is_sequence = self
            .ty
            .family()
            .is_some_and(|it| it.is_sequence() || it == Family::Set);
        let reason = match () {
            () if given.value.is_ok() => return misfit,
            () if parsed.error().is_none()
                && parsed.root().kind() == Kind::Variable
                && is_sequence =>
            {
                "the value lacks its square brackets and quotes"
            }
            () if parsed.error().is_none() => match foreign_part(parsed.root())?.kind() {
                Kind::Call => "the value calls a function",
                _ => "the value has a word without quotes, which a shell may have removed",
            },
            () if !is_sequence && parses(format!("{{\n{text}\n}}")) => {
                "the value lacks its outer braces"
            }
            () if is_sequence && parses(format!("[\n{text}\n]")) => {
                "the value lacks its square brackets"
            }
            () if text.contains('\'') && parses(text.replace('\'', "\"")) => {
                "the value has single quotes in it"
            }
            () => "the value is neither HCL nor JSON",
        };
        problem(reason, format!("give it this form{form}"))
    }

    fn in_code(&self, given: &Given<'a>) -> Option<Problem> {
        let part = foreign_part(given.node?)?;
        let (reason, remedy) = match part.kind() {
            Kind::Call => (
                "the value calls a function",
                "write out its result, or compute it in a local",
            ),
            _ => (
                "the value has a reference, or a word without quotes",
                "put text in double quotes, and compute anything else in a local",
            ),
        };
        let (place, reason) = (
            part.location(),
            format!("{reason}, but a var file holds only literals"),
        );
        Some(Problem {
            source: place.to_string(),
            place: Some(place),
            reason,
            remedy: remedy.to_owned(),
        })
    }

    fn misfit(&self, given: &Given<'a>) -> Option<Problem> {
        let value = given.value.as_ref().ok()?;
        let Mismatch {
            path,
            expected,
            problem,
        } = eval::convert(value, &self.ty).err()?;
        let place = given.node.map(|code| innermost(code, &path).location());
        let at = self.path(&path);
        let remedy = format!(
            "give {at} this form:\n    {}\nor change the variable's type",
            example(&expected)
        );
        Some(Problem {
            source: place
                .as_ref()
                .map_or_else(|| given.place.clone(), Location::to_string),
            reason: format!(
                "{at} must be {expected}, but {problem}{}",
                self.hint(value, &path, &expected)
            ),
            place,
            remedy,
        })
    }

    /// The keys of a sensitive map are part of its value. Attributes are part of its type.
    fn path(&self, steps: &[PathStep]) -> String {
        let (mut text, mut ty) = (self.symbol.to_string(), Some(&self.ty));
        for step in steps {
            let (shown, inner) = match (step, ty) {
                (PathStep::Key(name), Some(Type::Object(fields))) => {
                    (layout::step(name), fields.get(name).map(|it| &it.ty))
                }
                (PathStep::Index(index), Some(Type::Tuple(elements))) => {
                    (format!("[{index}]"), elements.get(*index))
                }
                (PathStep::Index(index), _) => (format!("[{index}]"), ty.and_then(Type::element)),
                (PathStep::Key(_), _) if self.is_sensitive => {
                    ("[...]".to_owned(), ty.and_then(Type::element))
                }
                (PathStep::Key(key), _) => {
                    (format!("[{}]", quote(key)), ty.and_then(Type::element))
                }
            };
            (text, ty) = (text + &shown, inner);
        }
        text
    }

    /// A "did you mean" where an object has an unknown attribute that is near a missing one.
    fn hint(&self, value: &Value, path: &[PathStep], expected: &Type) -> String {
        let inner = path.iter().try_fold(value, |value, step| match step {
            PathStep::Key(key) => value.entries()?.get(key),
            PathStep::Index(index) => value.items()?.get(*index),
        });
        let (Some(entries), Type::Object(fields), false) =
            (inner.and_then(Value::entries), expected, self.is_sensitive)
        else {
            return String::new();
        };
        let missing: Vec<&String> = fields
            .keys()
            .filter(|name| !entries.contains_key(*name))
            .collect();
        let mut hints = entries
            .keys()
            .filter(|key| !fields.contains_key(*key))
            .map(|key| (key, suggest(key, &missing)));
        hints
            .find(|(_, hint)| !hint.is_empty())
            .map(|(key, hint)| format!(", and `{key}` is not in the type{hint}"))
            .unwrap_or_default()
    }
}

/// A call or a reference. One inside a string is left alone, since another tool may fill it in first.
fn foreign_part(code: Node<'_>) -> Option<Node<'_>> {
    let calls = code.descendants().filter(|node| node.kind() == Kind::Call);
    calls
        .chain(free_variables(code))
        .find(|node| node.enclosing(Kind::Interpolation).is_none())
}

/// The code that a path leads to, as far as it is written out.
fn innermost<'a>(code: Node<'a>, path: &[PathStep]) -> Node<'a> {
    let inner = match (path.first(), code.kind()) {
        (Some(PathStep::Key(key)), Kind::Object) => code.entry(key).map(Node::value),
        (Some(PathStep::Index(index)), Kind::Tuple) => code.child(*index),
        _ => None,
    };
    inner.map_or(code, |inner| innermost(inner, &path[1..]))
}

/// A value of a type, with placeholders.
fn example(ty: &Type) -> String {
    match ty {
        Type::Any | Type::String => "\"...\"".to_owned(),
        Type::Number => "1".to_owned(),
        Type::Bool => "true".to_owned(),
        Type::List(element) | Type::Set(element) => format!("[{}]", example(element)),
        Type::Tuple(elements) => format!(
            "[{}]",
            elements.iter().map(example).collect::<Vec<_>>().join(", ")
        ),
        Type::Map(element) => format!("{{ KEY = {} }}", example(element)),
        Type::Object(fields) => {
            let required = fields.iter().filter(|(_, field)| !field.optional);
            let entries = required.map(|(name, field)| {
                format!(" {} = {}", layout::object_key(name), example(&field.ty))
            });
            format!("{{{} }}", entries.collect::<Vec<_>>().join(","))
        }
    }
}
