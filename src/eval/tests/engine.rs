//! Requires each answer to be that of `terraform console`, in value, type and sensitivity, or unknown.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::generate::{Generator, TOPICS};
use super::table::cases;
use super::world::{FILES, LOCALS, Sight, answer, describe};
use crate::eval::{Type, function_names};

const BATCH: usize = 3000;

const BRANCHES_THAT_LOSE_THEIR_TYPE: [&str; 4] = [
    r#"true ? ["b", "a"] : coalescelist([""], local.ports)"#,
    r#"true ? 1 : coalescelist([""], local.ports)[0]"#,
    "coalesce(local.flag ? sensitive(null) : local.flag, {})",
    r#"coalesce(!local.flag ? "a" : sensitive(null), [])"#,
];

/// These depend on the machine or the moment, or are not worth computing.
const NOT_COMPUTED: &str =
    "abspath base64gzip bcrypt ephemeralasnull pathexpand plantimestamp rsadecrypt timestamp uuid";

/// What Terraform makes of an expression that does not fail.
#[derive(Debug)]
struct Verdict {
    /// `None` for a value that has no JSON, such as infinity.
    json: Option<String>,
    ty: String,
    sensitive: bool,
}

fn terraform(folder: &Path, arguments: &[&str], input: &str) -> String {
    let mut command = Command::new("terraform");
    command
        .args(arguments)
        .current_dir(folder)
        .env("CHECKPOINT_DISABLE", "1");
    let started = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = started.expect("terraform must be on PATH");
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Each expression goes into a tuple that is empty if it fails, so one run answers them all.
fn write_module(folder: &Path, codes: &[String]) {
    for (path, bytes) in FILES {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), bytes).unwrap();
    }
    let locals: String = LOCALS
        .iter()
        .map(|(name, code)| format!("{name} = {code}\n"))
        .collect();
    let results: String = codes
        .iter()
        .map(|code| format!("{{ result_of_case = try([{code}], []) }},\n"))
        .collect();
    fs::write(
        folder.join("main.tf"),
        format!("locals {{\n{locals}results = [\n{results}]\n}}\n"),
    )
    .unwrap();
}

fn ask(codes: &[String]) -> Vec<Option<Verdict>> {
    let folder = tempfile::tempdir().unwrap();
    write_module(folder.path(), codes);
    let console = |input: &str| terraform(folder.path(), &["console", "-no-color"], input);
    let encoded = console(concat!(
        "base64encode(jsonencode([for result in local.results : try(",
        "[nonsensitive(jsonencode(result.result_of_case)), issensitive(jsonencode(result))], [null, false])]))",
    ));
    let decoded = STANDARD
        .decode(encoded.trim().trim_matches('"'))
        .expect(&encoded);
    let values: Vec<(Option<String>, bool)> = serde_json::from_slice(&decoded).unwrap();
    let types = squeeze(&console("type(local.results)"));
    let types: Vec<&str> = types
        .strip_suffix("])")
        .unwrap()
        .split("object({result_of_case:tuple([")
        .skip(1)
        .collect();
    assert_eq!((values.len(), types.len()), (codes.len(), codes.len()));
    let verdict = |((json, sensitive), ty): (_, &str)| {
        let ty = ty.strip_suffix("])})").unwrap().to_owned();
        (!ty.is_empty()).then_some(Verdict {
            json,
            ty,
            sensitive,
        })
    };
    values.into_iter().zip(types).map(verdict).collect()
}

fn squeeze(text: &str) -> String {
    text.replace(
        |character: char| character.is_whitespace() || character == ',',
        "",
    )
}

/// A type as the console writes it, before [`squeeze`].
fn spell(ty: &Type) -> String {
    match ty {
        Type::Any => "dynamic".to_owned(),
        Type::List(element) => format!("list({})", spell(element)),
        Type::Set(element) => format!("set({})", spell(element)),
        Type::Map(element) => format!("map({})", spell(element)),
        Type::Tuple(elements) => format!(
            "tuple([{}])",
            elements.iter().map(spell).collect::<String>()
        ),
        Type::Object(fields) => {
            let fields: String = fields
                .iter()
                .map(|(name, field)| format!("{name}:{}", spell(&field.ty)))
                .collect();
            format!("object({{{fields}}})")
        }
        Type::String | Type::Number | Type::Bool => ty.to_string(),
    }
}

fn agrees(code: &str, sight: Sight, verdict: Option<&Verdict>) -> bool {
    let (value, verdict) = match (answer(code, sight), verdict) {
        (Ok(value), Some(verdict)) => (value, verdict),
        (Err(_), verdict) => return verdict.is_none(),
        // A part that is unknown here may yet fail, even where the result does not rest on it.
        (Ok(value), None) => {
            let is_hidden = sight != Sight::Values && code.contains("local.");
            return is_hidden
                || value.cause().is_some()
                || answer(&format!("can({code})"), sight)
                    .unwrap()
                    .cause()
                    .is_some();
        }
    };
    let has_type = squeeze(&spell(&value.ty())) == verdict.ty;
    if value.cause().is_some() {
        // As in Terraform, an unknown has the type that it would have if neither branch failed.
        return has_type || value.ty().has_any() || code.contains(" ? ");
    }
    let json = answer(&format!("jsonencode([{code}])"), sight)
        .unwrap()
        .to_text();
    // Hiding too much is harmless.
    has_type && json == verdict.json && value.all_marks().sensitive >= verdict.sensitive
}

fn compare(codes: &[String]) {
    let (mut wrong, mut known) = (Vec::new(), 0);
    for (code, verdict) in codes.iter().zip(codes.chunks(BATCH).flat_map(ask)) {
        let mut sights = [Sight::Values, Sight::Types, Sight::Nothing].into_iter();
        if let Some(sight) = sights.find(|sight| !agrees(code, *sight, verdict.as_ref())) {
            wrong.push(format!(
                "{code}\n    {sight:?}: {}\n    {verdict:?}",
                describe(&answer(code, sight))
            ));
        }
        known +=
            usize::from(answer(code, Sight::Values).map_or(true, |value| value.cause().is_none()));
    }
    println!(
        "{} expressions compared, {known} with a known answer",
        codes.len()
    );
    wrong.sort_by_key(String::len);
    assert!(
        wrong.is_empty(),
        "{} answers are not Terraform's:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
    assert!(known * 10 > codes.len() * 8, "too many answers are unknown");
}

#[test]
#[ignore = "needs terraform"]
fn the_tables_agree_with_terraform() {
    let mut codes: Vec<String> = cases().map(|(code, _)| code.to_owned()).collect();
    codes.extend(BRANCHES_THAT_LOSE_THEIR_TYPE.map(str::to_owned));
    compare(&codes);
}

/// Set `TFREFIT_SEED` to draw other expressions.
#[test]
#[ignore = "needs terraform"]
fn generated_expressions_agree_with_terraform() {
    let mut generator =
        Generator::new(std::env::var("TFREFIT_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut codes: Vec<String> = TOPICS
        .repeat(BATCH)
        .into_iter()
        .map(|topic| generator.draw(topic))
        .collect();
    codes.sort();
    codes.dedup();
    compare(&codes);
}

#[test]
#[ignore = "needs terraform"]
fn every_function_of_terraform_is_accounted_for() {
    let metadata = terraform(
        &std::env::temp_dir(),
        &["metadata", "functions", "-json"],
        "",
    );
    let metadata: serde_json::Value = serde_json::from_str(&metadata).unwrap();
    let ours: Vec<&str> = function_names().chain(NOT_COMPUTED.split(' ')).collect();
    let names = metadata["function_signatures"].as_object().unwrap().keys();
    let missing: Vec<_> = names
        .filter(|name| !name.contains("::") && !ours.contains(&name.as_str()))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}
