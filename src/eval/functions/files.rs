//! Functions that read files, which they do through the scope.

use globset::{GlobBuilder, GlobMatcher};

use super::Parameter::Text;
use super::arguments::{Arguments, string};
use super::encoding::{to_base64, utf8};
use super::{Function, Returns, function, paths};
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Cause, Marks, Type, Value, set};

pub(super) const FUNCTIONS: &[Function] = &[
    function("file", &[Text], Returns::String, |call| read(call, utf8)),
    function("filebase64", &[Text], Returns::String, |call| {
        read(call, |bytes| string(to_base64(&bytes)))
    }),
    function("fileexists", &[Text], Returns::Bool, fileexists),
    function(
        "fileset",
        &[Text, Text],
        Returns::Shaped(|_| Type::set(Type::String).into()),
        fileset,
    ),
];

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];
const MAX_GLOB_BYTES: usize = 500;
const STEPS_PER_ACCESS: usize = 200;

/// A scope's cause may quote the path, which must not show if it is a secret.
fn discreet(call: &Arguments<'_, '_>, cause: Cause) -> Cause {
    let is_secret = call.values.iter().any(|value| value.marks.sensitive);
    if is_secret {
        Cause::Outside("a file with a sensitive path".to_owned())
    } else {
        cause
    }
}

fn open(call: &Arguments<'_, '_>) -> Computed<Option<(Vec<u8>, Marks)>> {
    let path = call.text(0)?;
    if path.starts_with('~') {
        return Err(Cause::Outside("a file in the home folder".to_owned()).into());
    }
    call.budget().spend(STEPS_PER_ACCESS)?;
    let file = call
        .scope
        .read_file(path)
        .map_err(|cause| discreet(call, cause))?;
    call.budget()
        .reserve_text(file.as_ref().map_or(0, |(bytes, _)| bytes.len()))?;
    Ok(file)
}

fn list_files(call: &Arguments<'_, '_>, folder: &str) -> Computed<Vec<String>> {
    let files = call
        .scope
        .list_files(folder)
        .map_err(|cause| discreet(call, cause))?;
    call.budget().spend(STEPS_PER_ACCESS + files.len())?;
    Ok(files)
}

/// Makes a value of the file that the first argument names, and gives it the file's marks.
pub(super) fn read(
    call: &Arguments<'_, '_>,
    interpret: impl FnOnce(Vec<u8>) -> Computed,
) -> Computed {
    let (bytes, marks) = open(call)?.ok_or_else(|| invalid("there is no such file"))?;
    Ok(interpret(bytes)?.marked(&marks))
}

fn fileexists(call: &Arguments<'_, '_>) -> Computed {
    match open(call)? {
        Some((_, marks)) => Ok(Value::from(true).marked(&marks.provenance())),
        None if list_files(call, call.text(0)?)?.is_empty() => Ok(false.into()),
        None => Err(invalid("the path is that of a folder")),
    }
}

fn fileset(call: &Arguments<'_, '_>) -> Computed {
    let odd = || unsupported("this pattern of fileset");
    let folder = Some(call.text(0)?)
        .filter(|folder| !folder.is_empty())
        .unwrap_or(".");
    // Terraform matches the two as one pattern.
    let whole = format!("{folder}/{}", call.text(1)?);
    let (base, steps) = (paths::steps(folder), paths::steps(&whole));
    if folder.contains(WILDCARDS) || call.text(0)?.is_empty() && call.text(1)?.starts_with('/') {
        return Err(odd());
    }
    let last = steps.len().checked_sub(1).ok_or_else(odd)?;
    let (fixed, wild) = steps.split_at(
        steps
            .iter()
            .position(|step| step.contains(WILDCARDS))
            .unwrap_or(last),
    );
    let pattern = wild.join("/");
    let matcher = matcher(&pattern).ok_or_else(odd)?;
    let mut found = Vec::new();
    for file in list_files(call, &paths::join(fixed))? {
        if let Some(unlisted) = file.strip_suffix('/') {
            if may_match_below(wild, unlisted) {
                return Err(
                    discreet(call, Cause::Outside(format!("the files in {unlisted}"))).into(),
                );
            }
            continue;
        }
        // The matcher takes a byte where Terraform takes a character.
        if !file.is_ascii() && pattern.contains(['?', '[']) {
            return Err(odd());
        }
        if matcher.is_match(&file) {
            let target: Vec<&str> = fixed.iter().copied().chain(file.split('/')).collect();
            found.push(
                paths::relative(&base, &target)
                    .ok_or_else(odd)?
                    .as_str()
                    .into(),
            );
        }
    }
    // A build may write the files, and git keeps no empty directory.
    if found.is_empty() && call.scope.may_lack_files() {
        let source = format!("files in {folder} that are not here");
        return Err(discreet(call, Cause::Outside(source)).into());
    }
    Ok(set::build(Type::String, found))
}

/// Whether the steps of a pattern may lead into a folder. No file of git's own has an extension that code asks for.
fn may_match_below(steps: &[&str], folder: &str) -> bool {
    if folder.ends_with(".git")
        && steps
            .last()
            .is_some_and(|last| last.starts_with("*.") && !last.ends_with('*'))
    {
        return false;
    }
    let names: Vec<&str> = folder.split('/').collect();
    for (step, name) in steps.iter().zip(&names) {
        if step.contains("**") {
            return true;
        }
        if matcher(step).is_some_and(|glob| !glob.is_match(name)) {
            return false;
        }
    }
    steps.len() > names.len()
}

/// `None` for the forms that globset and Terraform read differently.
fn matcher(pattern: &str) -> Option<GlobMatcher> {
    let inside = |open: char, close: char| {
        pattern
            .split(open)
            .skip(1)
            .map(move |rest| rest.split_once(close).map(|(inside, _)| inside))
    };
    let is_plain_class = |class: &str| {
        let is_range = |range: &[u8]| {
            range[1] != b'-' || range[0].is_ascii_digit() == range[2].is_ascii_digit()
        };
        class
            .split('-')
            .all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric()))
            && class.matches('-').count() * 3 <= class.len()
            && class.as_bytes().windows(3).all(is_range)
    };
    let is_plain_choice = |choices: &str| !choices.contains(['*', '/', '[']);
    let is_shared = pattern.len() <= MAX_GLOB_BYTES
        && !pattern.contains('\\')
        && !pattern.contains("***")
        && inside('[', ']').all(|class| class.is_some_and(is_plain_class))
        && inside('{', '}').all(|choices| choices.is_some_and(is_plain_choice));
    let glob = is_shared.then(|| {
        GlobBuilder::new(pattern)
            .literal_separator(true)
            .empty_alternates(true)
            .build()
    })?;
    Some(glob.ok()?.compile_matcher())
}
