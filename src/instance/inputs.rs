//! The value of a variable: from its caller, or from a deployment's inputs in Terraform's order.

use std::sync::Arc;

use super::evaluator::{Evaluator, Instance, Parent};
use crate::eval::{self, Cause, EvalResult, Invalid, Marks, Origin, Trust, Type, Value};
use crate::model::{
    Deployment, DeploymentKind, Input, Module, PassedValues, Project, Symbol, TestRun, Unit,
    free_variables,
};
use crate::syntax;
use crate::syntax::{Kind, Node, SourceFile};

/// What one input gives a variable, before its type applies.
pub struct Given<'a> {
    pub value: EvalResult,
    /// Such as `env/prod.tfvars:4` or `TF_VAR_zones`.
    pub place: String,
    /// The code, where the input is a file.
    pub node: Option<Node<'a>>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn variable(&self, instance: Instance, variable: Symbol<'a>) -> EvalResult {
        let frame = self.frame(instance);
        let module = frame.module;
        if let Some(place) = module.unreadable_override(variable.name) {
            return Ok(Value::unknown(Cause::Unreadable(place.to_string()))
                .marked(&marks_set_elsewhere(module, variable)));
        }
        let ty = module.declared_type(variable);
        let missing = || Ok(Value::unknown(Cause::NoValue(variable.to_string())));
        let default = || {
            let mut value = self.argument(instance, variable, "default", &[])?;
            // Each override converts what the declaration has made of it.
            if let [first, _, ..] = module.definitions(variable)
                && first.get("default") == module.argument(variable, "default")
                && let Some(Ok(ty)) = first.get("type").map(eval::parse_type)
            {
                value = value.map(|value| eval::convert(&value, &ty).unwrap_or(value));
            }
            Some(value)
        };
        let given = match &frame.parent {
            Parent::Generic if self.symbolic.is_some() => {
                return Ok(self.open_variable(instance, variable));
            }
            Parent::Generic => missing(),
            Parent::Root(deployment) => {
                match self.root_value(instance, deployment, variable, default) {
                    Some(Ok(value)) if self.is_left_open(&value) => {
                        return Ok(self.open_variable(instance, variable));
                    }
                    None if self.symbolic.is_some() => {
                        return Ok(self.open_variable(instance, variable));
                    }
                    given => given.unwrap_or_else(missing),
                }
            }
            Parent::Call {
                caller,
                call,
                bindings,
                ..
            } => self
                .argument(*caller, *call, variable.name, bindings)
                .or_else(default)
                .unwrap_or_else(missing),
        }?;
        let given = match default() {
            Some(default) if given.may_be_null() && !module.is_nullable(variable) => {
                let default = default?;
                given.or_default(&eval::convert(&default, &ty).unwrap_or(default))
            }
            _ => given,
        };
        if given.is_null() && !module.is_nullable(variable) {
            return Err(Invalid(format!(
                "{variable} is not nullable, and is given null"
            )));
        }
        // A collection gives its elements one type, which takes all the outputs of a call.
        let given = match ty.element() {
            Some(element)
                if element.has_any() && self.symbolic.is_some() && given.holds_instance() =>
            {
                eval::detached(&given, &self.scope(instance))
            }
            _ => given,
        };
        let mut value = eval::convert(&given, &ty)
            .map_err(|_| Invalid(format!("the value of {variable} does not fit its type")))?;
        if module.is_secret(variable) {
            value.marks.add(&Marks::SENSITIVE);
        }
        if let Some(block) = module.declaration(variable) {
            value
                .marks
                .add(&self.marks_of_caller(instance, variable, block));
        }
        Ok(value)
    }

    /// Whether a comparison takes a root's value for unknown, since a pipeline may pass another.
    fn is_left_open(&self, value: &Value) -> bool {
        let is_default = value
            .marks
            .origins()
            .iter()
            .any(|origin| origin.trust == Trust::Default);
        is_default
            && self
                .symbolic
                .as_ref()
                .is_some_and(|symbolic| !symbolic.takes_defaults)
    }

    fn root_value(
        &self,
        instance: Instance,
        deployment: &Deployment<'a>,
        variable: Symbol<'a>,
        default: impl Fn() -> Option<EvalResult>,
    ) -> Option<EvalResult> {
        let module = self.module(instance);
        let traced = |value: EvalResult, place, trust| {
            value.map(|value| {
                value.marked(
                    &Origin {
                        place,
                        subject: variable.to_string(),
                        trust,
                    }
                    .into(),
                )
            })
        };
        let read = |input| given_value(self.project, module, input, variable);
        for &input in deployment.inputs.iter().rev() {
            let Some(mut given) = read(input) else {
                continue;
            };
            if let Input::Terragrunt(unit) | Input::NullInputs(unit) = input {
                given.value = given
                    .value
                    .map(|value| self.unit_value(instance, unit, variable, value));
            }
            return Some(traced(given.value, given.place, Trust::Evidence));
        }
        if deployment.kind == DeploymentKind::Test {
            return default();
        }
        let root = self.project.root(module)?;
        let is_given_elsewhere = root
            .deployments
            .iter()
            .any(|other| self.project.gives(other, variable.name));
        if let Some(value) = default() {
            let is_evidence = is_given_elsewhere || deployment.kind == DeploymentKind::Declared;
            let place = module
                .argument(variable, "default")
                .map(|node| node.location().to_string())
                .unwrap_or_default();
            return Some(traced(
                value,
                place,
                if is_evidence {
                    Trust::Evidence
                } else {
                    Trust::Default
                },
            ));
        }
        let mut samples = root
            .samples
            .iter()
            .filter(|_| !is_given_elsewhere)
            .filter_map(|file| read(Input::File(file)));
        let first = samples.next()?;
        let agree = samples.all(|other| other.value.ok() == first.value.clone().ok());
        agree.then(|| traced(first.value, first.place, Trust::Default))
    }
}

/// What one input says about a variable, if anything.
pub fn given_value<'a>(
    project: &Project<'a>,
    module: &Module<'a>,
    input: Input<'a>,
    variable: Symbol<'a>,
) -> Option<Given<'a>> {
    let name = variable.name;
    let from_text = |text: &str, place| Given {
        value: read_text(module, variable, text),
        place,
        node: None,
    };
    match input {
        Input::Environment => Some(from_text(
            project.settings.environment.get(name)?,
            format!("TF_VAR_{name}"),
        )),
        Input::Flag { name: own, text } => {
            (own == name).then(|| from_text(text, format!("--var {name}")))
        }
        Input::File(file) => unreadable(file, name).or_else(|| {
            let node = file.root().get(name)?;
            Some(Given {
                // A name in a var file may be a secret that has lost its quotes.
                value: match free_variables(node).next() {
                    Some(_) => Err(Invalid(format!(
                        "the value of {variable} is not a constant"
                    ))),
                    None => {
                        eval::constant(node).map(|value| without_ciphertext(&value, file.path()))
                    }
                },
                place: node.location().to_string(),
                node: Some(node),
            })
        }),
        Input::Passed(passed) => {
            let value = match &passed.values {
                _ if !passed.may_set(name) => return None,
                PassedValues::One {
                    text: Some(text), ..
                } => read_text(module, variable, text),
                PassedValues::File(file) => passed.value_of(file.root().get(name)?),
                PassedValues::One { text: None, .. } | PassedValues::Unknown => {
                    Ok(passed.unknown())
                }
            };
            Some(Given {
                value,
                place: passed.place.clone(),
                node: None,
            })
        }
        Input::Terragrunt(unit) => unit_input(module, unit, variable),
        Input::Test(block) => {
            let node = block.get(name)?;
            let marks = if reads_secret_result(project, node) {
                Marks::SENSITIVE
            } else {
                Marks::default()
            };
            Some(Given {
                value: test_value(node).map(|value| value.marked(&marks)),
                place: node.location().to_string(),
                node: Some(node),
            })
        }
        // An input that cannot be told is far likelier to have a value than to be null.
        Input::NullInputs(unit) => unit_input(module, unit, variable)
            .filter(|given| given.value.as_ref().is_ok_and(Value::is_null)),
    }
}

/// In a run, `var` has the values of its file's `variables` block.
fn test_value(code: Node<'_>) -> EvalResult {
    if TestRun::around(code).is_none() {
        return eval::constant(code);
    }
    let mut variables = Vec::new();
    for (symbol, _) in free_variables(code).filter_map(Symbol::starting_at) {
        let shared = code
            .file()
            .root()
            .blocks("variables")
            .find_map(|block| block.get(symbol.name));
        let unknown = Ok(Value::unknown(Cause::NoValue(symbol.to_string())));
        variables.push((
            symbol.name.to_owned(),
            shared.map_or(unknown, eval::constant)?,
        ));
    }
    eval::evaluate(
        code,
        &eval::Nothing::default(),
        &[("var", Value::object(variables))],
    )
}

/// Whether a test's value is a sensitive output of an earlier run.
fn reads_secret_result<'a>(project: &Project<'a>, value: Node<'a>) -> bool {
    TestRun::all_in(value.file()).any(|run| {
        let mut outputs = run
            .results()
            .into_iter()
            .filter(|result| value.encloses(*result))
            .filter_map(Node::next_step);
        let module = project.module_run_by(run);
        outputs.any(|step| {
            module.is_some_and(|module| {
                module
                    .output(step.name())
                    .is_some_and(|output| module.is_secret(output))
            })
        })
    })
}

/// Terragrunt passes each input as `TF_VAR_*` text, which only a typed variable decodes.
fn unit_input<'a>(module: &Module<'a>, unit: &Unit<'a>, variable: Symbol<'a>) -> Option<Given<'a>> {
    let input = unit.input(variable.name)?;
    let is_collection = !input.value.is_null() && input.value.as_unknown().is_none();
    let value = match input.value.to_text() {
        Some(text) => read_text(module, variable, &text),
        None if is_collection && takes_text(module, variable) => {
            eval::call("jsonencode", &[input.value], &eval::Nothing::default())
        }
        // Terragrunt escapes `${` for the engine, but leaves a `$${` as it is.
        None if has_escaped_marker(&input.value) => Ok(Value::unknown(Cause::Unsupported(
            "`$${` inside an input".to_owned(),
        ))),
        None => Ok(input.value),
    };
    Some(Given {
        value,
        place: input.at.to_string(),
        node: input.node,
    })
}

fn has_escaped_marker(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains("$${")) || value.parts().any(has_escaped_marker)
}

fn unreadable<'a>(file: &Arc<SourceFile>, name: &str) -> Option<Given<'a>> {
    let place = file
        .locate(file.error().and_then(|_| file.mention(name))?)
        .to_string();
    let cause = if file.is_encrypted() {
        encrypted(file.path())
    } else {
        Cause::Unreadable(place.clone())
    };
    Some(Given {
        value: Ok(Value::unknown(cause)),
        place,
        node: None,
    })
}

/// SOPS leaves the names and the shape of a value as they are, and encrypts each string and number.
fn without_ciphertext(value: &Value, file: &str) -> Value {
    if value.as_str().is_some_and(syntax::has_ciphertext) {
        return Value::unknown(encrypted(file));
    }
    value.with_parts(|part| without_ciphertext(part, file))
}

fn encrypted(file: &str) -> Cause {
    Cause::Outside(format!("the encrypted file {file}"))
}

/// Whether text from the environment or a flag is the value itself, and not an expression.
pub(super) fn takes_text<'a>(module: &Module<'a>, variable: Symbol<'a>) -> bool {
    let ty = module.argument(variable, "type").map(eval::parse_type);
    matches!(
        ty,
        None | Some(Ok(Type::String | Type::Number | Type::Bool))
    )
}

fn read_text<'a>(module: &Module<'a>, variable: Symbol<'a>, text: &str) -> EvalResult {
    if takes_text(module, variable) {
        return Ok(text.into());
    }
    let parsed = SourceFile::expression(text);
    let is_literal = parsed
        .root()
        .descendants()
        .all(|node| !matches!(node.kind(), Kind::Call | Kind::Variable));
    if parsed.error().is_some() || !is_literal {
        return Err(Invalid(format!(
            "the value given to {variable} is not a valid expression"
        )));
    }
    eval::constant(parsed.root())
}

/// Code that cannot be followed may declare a variable sensitive.
pub(super) fn marks_set_elsewhere(module: &Module<'_>, symbol: Symbol<'_>) -> Marks {
    match module.unreadable_override(symbol.name) {
        Some(place) if place.file.mention("sensitive").is_some() => Marks::SENSITIVE,
        _ => Marks::default(),
    }
}
