//! Every operation that changes a field finds its reads, however the code gets to them.

use crate::support::Sandbox;

/// Ways to read `FIELD` from the entries of `MAP`, which has the key `a`.
const READS: [&str; 14] = [
    r#"MAP["a"].FIELD"#,
    r#"MAP["a"]["FIELD"]"#,
    r#"lookup(MAP["a"], "FIELD", null)"#,
    r#"lookup(MAP, "a").FIELD"#,
    r#"try(MAP["a"].FIELD, null)"#,
    r#"local.alias["a"].FIELD"#,
    r#"local.wrapper.inner["a"].FIELD"#,
    r#"[for entry in MAP : entry.FIELD]"#,
    r#"{ for key, entry in MAP : key => entry.FIELD }"#,
    r#"[for key in keys(MAP) : MAP[key].FIELD]"#,
    r#"values(MAP)[*].FIELD"#,
    r#"merge(MAP, {})["a"].FIELD"#,
    r#"{ for key, entry in MAP : key => entry if key != "b" }["a"].FIELD"#,
    r#""%{for entry in MAP}${entry.FIELD}%{endfor}""#,
];

/// Runs a command once for each read, and lists the reads that still name the field.
fn missed(files: &[(&str, &str)], map: &str, field: &str, command: &str) -> Vec<String> {
    let mut missed = Vec::new();
    for read in READS {
        let mut code = format!("output \"read\" {{\n  value = {read}\n}}\n");
        if read.contains("local.") {
            code += "locals {\n  alias   = MAP\n  wrapper = { inner = MAP }\n}\n";
        }
        let sandbox = Sandbox::new(files.iter().copied());
        sandbox.write("read.tf", code.replace("MAP", map).replace("FIELD", field));
        let run = sandbox.run(command);
        let code = sandbox.read("read.tf");
        let is_still_read =
            code.contains(&format!(".{field}")) || code.contains(&format!("\"{field}\""));
        if run.code != Some(0) || is_still_read {
            missed.push(format!("{read}\n{}", run.all()));
        }
    }
    missed
}

#[test]
fn a_field_that_repeats_its_key_is_read_from_the_key() {
    let code = "locals {\n  users = {\n    a = { name = \"a\", size = 1 }\n    b = { name = \"b\", size = 2 }\n  }\n}\n";
    let missed = missed(
        &[("main.tf", code)],
        "local.users",
        "name",
        "fix --only redundant-name",
    );
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn a_renamed_output_is_read_by_its_new_name() {
    let call = "module \"m\" {\n  source   = \"./m\"\n  for_each = toset([\"a\"])\n}\n";
    let output = "output \"before\" {\n  value = \"x\"\n}\n";
    let files = [("main.tf", call), ("m/main.tf", output)];
    let missed = missed(
        &files,
        "module.m",
        "before",
        "rename output.before output.after --chdir m",
    );
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn a_renamed_argument_is_read_by_its_new_name() {
    let code = "resource \"thing\" \"t\" {\n  for_each = toset([\"a\"])\n  before   = \"x\"\n}\n";
    let codemod = "description = \"d\"\nrule \"r\" {\n  inside = \"resource.thing\"\n  \
                   rename_argument {\n    from = \"before\"\n    to = \"after\"\n  }\n}\n";
    let files = [("main.tf", code), ("mine.hcl", codemod)];
    let missed = missed(
        &files,
        "thing.t",
        "before",
        "fix --codemods mine.hcl --only mine",
    );
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}
