//! Functions on the text of paths, as Terraform runs them on Unix.

use super::Parameter::Text;
use super::arguments::{Arguments, string};
use super::{Function, Returns, function};
use crate::eval::value::Computed;

pub(super) const FUNCTIONS: &[Function] = &[
    function("basename", &[Text], Returns::String, basename),
    function("dirname", &[Text], Returns::String, dirname),
];

fn basename(call: &Arguments<'_, '_>) -> Computed {
    let path = call.text(0)?;
    let fallback = if path.is_empty() { "." } else { "/" };
    string(
        path.rsplit('/')
            .find(|step| !step.is_empty())
            .unwrap_or(fallback),
    )
}

fn dirname(call: &Arguments<'_, '_>) -> Computed {
    let path = call.text(0)?;
    string(join(&steps(
        &path[..path.rfind('/').map_or(0, |slash| slash + 1)],
    )))
}

/// The shortest steps that lead the same way. An absolute path starts with an empty one.
pub(super) fn steps(path: &str) -> Vec<&str> {
    let mut steps = Vec::from_iter(path.starts_with('/').then_some(""));
    for step in path.split('/') {
        match (step, steps.last()) {
            ("" | ".", _) | ("..", Some(&"")) => {}
            ("..", Some(last)) if *last != ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps
}

pub(super) fn join(steps: &[&str]) -> String {
    match steps {
        [] => ".".to_owned(),
        [""] => "/".to_owned(),
        _ => steps.join("/"),
    }
}

/// The way from `base` to `target`, if their text alone tells it.
pub(super) fn relative(base: &[&str], target: &[&str]) -> Option<String> {
    let shared = base.iter().zip(target).take_while(|(a, b)| a == b).count();
    let ups = base[shared..]
        .iter()
        .map(|step| (!matches!(*step, "" | "..")).then_some(".."));
    let way: Option<Vec<&str>> = ups
        .chain(target[shared..].iter().copied().map(Some))
        .collect();
    Some(join(&way?))
}
