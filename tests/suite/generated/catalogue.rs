//! Generates code for a few codemods and commands at once, with values that are unknown, sensitive or of mixed
//! types, and with readers that notice a changed type, mark or caught error.

use super::{Case, tree};
use crate::support::{Dice, Tree};

/// Code as it is given to tfrefit, and how it would be written if it had to apply.
struct Piece {
    written: String,
    valid: String,
    /// An expression over it.
    result: String,
    command: String,
}

fn piece(code: String, result: &str, command: &str) -> Piece {
    Piece {
        valid: code.clone(),
        written: code,
        result: result.to_owned(),
        command: command.to_owned(),
    }
}

/// `@` in the code stands for the part that does not apply as it is written.
fn repair(code: String, (written, valid): (&str, &str), result: &str, command: &str) -> Piece {
    Piece {
        written: code.replace('@', written),
        valid: code.replace('@', valid),
        ..piece(code, result, command)
    }
}

const SHARED: &str = r#"variable "stage" {
  type = string
}

variable "secret" {
  type      = string
  sensitive = true
}

variable "names" {
  type = NAMES_TYPE
}

resource "terraform_data" "first" {
  provisioner "local-exec" {
    when    = destroy
    command = "echo SAY gone"
  }
}
"#;

const VALUES: &str = "stage = \"a\"\nsecret = \"b\"\nnames = [\"b\", \"a\", \"10\"]\n";

const CHILD: &str = r#"variable "name" {}

resource "terraform_data" "inner" {
  input = var.name
}

output "name" {
  value = var.name
}
"#;

/// Each is a string that is the same in every deploy.
const TEXTS: [&str; 6] = [
    "\"a\"",
    "var.stage",
    "var.secret",
    "\"x-${var.stage}\"",
    "(terraform_data.first.id == \"\" ? \"b\" : \"a\")",
    "try(local.partly.known, \"a\")",
];
const OTHERS: [&str; 5] = ["1", "true", "null", "[1, \"a\"]", "{ a = 1 }"];
const LISTS: [&str; 5] = [
    "var.names",
    "[\"b\", \"a\"]",
    "[\"b\", var.stage]",
    "[for name in var.names : upper(name)]",
    "sort(var.names)",
];

fn any_value(dice: &mut Dice) -> &'static str {
    if dice.one_in(3) {
        dice.pick(&OTHERS)
    } else {
        dice.pick(&TEXTS)
    }
}

fn resource(name: &str, body: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n{body}\n}}\n")
}

fn call(name: &str, body: &str) -> String {
    format!("module \"{name}\" {{\nsource = \"./child\"\n{body}\n}}\n")
}

fn local(name: &str, value: &str) -> String {
    format!("locals {{\n{name} = {value}\n}}\n")
}

/// Small rewrites of one expression.
fn expression(dice: &mut Dice, n: &str) -> Piece {
    let (text, value, list) = (dice.pick(&TEXTS), any_value(dice), dice.pick(&LISTS));
    let rows = local(
        n,
        &format!(
            "[{{ size = {value} }}, {{ {} = {text} }}]",
            dice.pick(&["size", "other"])
        ),
    );
    let calls = call(n, &format!("count = 2\nname = {text}"));
    match dice.below(10) {
        0 => piece(
            local(n, &format!("{{ a = {value}, b = 2, \"x-a\" = 3 }}")),
            &format!("lookup(local.{n}, {text})"),
            "fix --only lookup-to-index",
        ),
        1 => piece(
            rows,
            &format!("try(element(local.{n}[*].size, 0), \"none\")"),
            "fix --only element-to-index",
        ),
        2 => piece(
            rows,
            &format!("try(local.{n}.*.size[0], \"none\")"),
            "fix --only legacy-splat",
        ),
        3 => piece(
            calls,
            &format!("element(module.{n}[*].name, 0)"),
            "fix --only element-to-index",
        ),
        4 => piece(
            calls,
            &format!("module.{n}.*.name[1]"),
            "fix --only legacy-splat",
        ),
        5 => piece(
            local(n, list),
            &format!("local.{n}.0"),
            "fix --only legacy-index",
        ),
        6 => piece(
            local(n, &format!("\"${{{value}}}\"")),
            &format!("\"${{local.{n}}}\""),
            "fix --only unwrap-interpolation",
        ),
        7 => piece(
            local(
                n,
                &format!("{text} == \"a\" ? {list} : {}", dice.pick(&["null", "[]"])),
            ),
            &format!("local.{n} != []"),
            "fix --only empty-list-equality",
        ),
        8 => piece(
            format!("// A note.\n{}", local(n, value)),
            &format!("local.{n}"),
            "fix --only comment-syntax",
        ),
        _ => piece(
            local(n, value) + &local(&format!("{n}_unused"), text),
            &format!("local.{n}"),
            "fix --only unused-declarations",
        ),
    }
}

/// Changes of address, and of what a block holds.
fn block(dice: &mut Dice, n: &str, engine: &str) -> Piece {
    let (text, value, list) = (dice.pick(&TEXTS), any_value(dice), dice.pick(&LISTS));
    let wait = dice.pick(&["", "\ndepends_on = [terraform_data.first]"]);
    let single = resource(n, &format!("input = {value}{wait}"));
    let own = format!("terraform_data.{n}");
    let counted = format!("count = length({list})\nNAME = [{list}[count.index], {value}]{wait}");
    let pick = dice.pick(&["[*].NAME", "[1].NAME"]);
    match dice.below(13) {
        0 => piece(
            resource(n, &counted.replace("NAME", "input")),
            &format!("{own}{}", pick.replace("NAME", "input")),
            "fix --only count-to-for-each",
        ),
        1 => piece(
            call(n, &counted.replace("NAME", "name")),
            &format!("module.{n}{}", pick.replace("NAME", "name")),
            "fix --only count-to-for-each",
        ),
        2 => piece(
            resource(n, &counted.replace("NAME", "input")),
            &format!("element({own}[*].input, -1)"),
            &format!("rekey {own} --key '\"k${{index}}\"'"),
        ),
        3 => piece(
            single,
            &format!("{own}.input"),
            &format!("rename {own} {own}_new"),
        ),
        4 => piece(
            single,
            &format!("{own}.output"),
            &format!("move {own} --to module.{n}"),
        ),
        5 => piece(
            single + &resource(&format!("{n}_b"), &format!("input = {text}")),
            &format!("[{own}.input, {own}_b.input]"),
            &format!("merge {own} {own}_b --into {own}_all"),
        ),
        6 => piece(
            ["x", "y", "z"]
                .map(|end| {
                    call(
                        &format!("{n}_{end}"),
                        &format!("name = [{}]", any_value(dice)),
                    )
                })
                .concat(),
            &format!("module.{n}_y.name"),
            "fix --only merge-siblings",
        ),
        7 => piece(
            local(
                n,
                &format!(
                    "{{ a = {{ name = \"a\", size = {value} }}, b = {{ name = \"b\", size = {text} }} }}"
                ),
            ),
            &dice
                .pick(&[
                    "local.N[\"a\"].name",
                    "[for it in local.N : it.name]",
                    "try(local.N[var.stage].name, 0)",
                ])
                .replace('N', n),
            "fix --only redundant-name",
        ),
        8 => piece(
            format!(
                "resource \"null_resource\" \"{n}\" {{\ntriggers = {{ a = {} }}{wait}\n}}\n",
                dice.pick(&[text, "1"])
            ),
            &format!("null_resource.{n}.triggers"),
            "fix --only null-resource-to-terraform-data",
        ),
        9 => piece(
            resource(&format!("{n}-Old"), &format!("input = {value}")),
            &format!("{own}-Old.input"),
            "fix --only snake-case-names",
        ),
        10 if engine == "tofu" => piece(
            resource(
                n,
                &format!(
                    "count = var.stage == {} ? 1 : 0\ninput = {value}",
                    dice.pick(&["\"a\"", "\"b\""])
                ),
            ),
            &format!("{own}[*].input"),
            "fix --only toggle-to-enabled --engine opentofu",
        ),
        11 => piece(
            resource(
                n,
                &format!(
                    "input = {text}\nprovisioner \"local-exec\" {{\ncommand = \"echo SAY ${{{own}.input}}\"\n}}"
                ),
            ),
            &format!("{own}.input"),
            "fix --only self-in-provisioner",
        ),
        _ => piece(
            resource(
                n,
                &format!("input = {value}\ndepends_on = [\"terraform_data.first\"]"),
            ),
            &format!("{own}.input"),
            "fix --only quoted-references",
        ),
    }
}

/// Repairs, and code for versions that are gone.
fn broken(dice: &mut Dice, n: &str) -> Piece {
    let (text, own) = (dice.pick(&TEXTS), format!("local.{n}"));
    let each = "for_each = toset(var.names)";
    match dice.below(8) {
        0 => repair(
            local(n, "@"),
            (&format!("list({text}, 1)"), &format!("tolist([{text}, 1])")),
            &own,
            "fix --only legacy-collections",
        ),
        1 => repair(
            local(n, "@"),
            ("\"n-\"var.stage", "\"n-${var.stage}\""),
            &own,
            "fix --only expression-syntax",
        ),
        2 => repair(
            format!("variable \"{n}\" {{\ntype = @\ndefault = [1]\n}}\n"),
            ("\"list\"", "list(any)"),
            &format!("tostring(var.{n}[0])"),
            "fix --only quoted-types",
        ),
        3 => repair(
            resource(n, &format!("{each}\ninput = {text}"))
                + &resource(
                    &format!("{n}_b"),
                    &format!("{each}\ninput = terraform_data.{n}@.input"),
                ),
            ("", "[each.key]"),
            &format!("terraform_data.{n}_b[\"a\"].input"),
            "fix --only missing-instance-key",
        ),
        4 => repair(
            local(n, "[\n@\n]"),
            (
                "%{ for name in var.names }\nname,\n%{ endfor }",
                "for name in var.names : name",
            ),
            &own,
            "fix --only directive-in-expression",
        ),
        5 => repair(
            local(n, "templatefile(\"${path.module}/stage.tpl\", {@})"),
            ("", " stage = var.stage "),
            &own,
            "fix --only template-variables",
        ),
        6 => repair(
            "@".to_owned(),
            (
                &(format!(
                    "data \"template_file\" \"{n}\" {{\ntemplate = file(\"${{path.module}}/stage.tpl\")\nvars = {{ stage = {text} }}\n}}\n"
                ) + &local(n, &format!("data.template_file.{n}.rendered"))),
                &local(
                    n,
                    &format!("templatefile(\"${{path.module}}/stage.tpl\", {{ stage = {text} }})"),
                ),
            ),
            &own,
            "fix --only template-file-to-templatefile",
        ),
        _ => repair(
            resource(n, "for_each = toset([\"a\"])\ninput = each.value@"),
            (".name", ""),
            &format!("terraform_data.{n}[\"a\"].input"),
            "fix --only each-value-shape",
        ),
    }
}

/// Code that depends on the value, the type and the marks of an expression.
fn reader(dice: &mut Dice, n: &str, result: &str) -> String {
    let name = format!("{n}_reader");
    let exposed = format!("output \"{n}\" {{\nvalue = {result}\nsensitive = true\n}}\n");
    exposed
        + &match dice.below(6) {
            0 => resource(&name, &format!("triggers_replace = [{result}]")),
            1 => resource(
                &name,
                &format!("input = can({result}) ? jsonencode({result}) : 0"),
            ),
            2 => call(&name, &format!("name = [{result}]")),
            3 => format!(
                "data \"local_file\" \"{name}\" {{\nfilename = length([{result}]) > 0 ? \"${{path.module}}/stage.tpl\" : \"\"\n}}\n"
            ),
            _ => resource(&name, &format!("input = {result}")),
        }
}

/// The case as it is written, and its files in a form that applies.
pub fn case(dice: &mut Dice, engine: &str) -> (Case, Tree) {
    let folder = dice.pick(&["", "", "outer/"]);
    let names_type = dice.pick(&["list(string)", "any", "tuple([string, string, string])"]);
    let mut written = SHARED.replace("NAMES_TYPE", names_type)
        + &local("partly", "{ known = \"a\", id = terraform_data.first.id }");
    let mut valid = written.clone();
    let (mut run, mut names) = (Vec::new(), Vec::new());
    for position in 0..2 + dice.below(2) {
        let n = format!("p{position}");
        // A command refuses a module that does not parse, so a repair comes first.
        let own = match dice.below(5) {
            0 if position == 0 => broken(dice, &n),
            0 | 1 => expression(dice, &n),
            _ => block(dice, &n, engine),
        };
        let reader = reader(dice, &n, &own.result);
        written += &format!("\n{}\n{reader}", own.written);
        valid += &format!("\n{}\n{reader}", own.valid);
        run.push(if folder.is_empty() {
            own.command
        } else {
            format!("{} --chdir {folder}", own.command)
        });
        names.push(n);
    }

    let mut files = vec![
        (format!("{folder}child/main.tf"), CHILD.to_owned()),
        (format!("{folder}stage.tpl"), "in ${stage}".to_owned()),
        ("terraform.tfvars".to_owned(), VALUES.to_owned()),
    ];
    if !folder.is_empty() {
        files.push(("main.tf".to_owned(), caller(&names)));
    }
    if dice.one_in(4) {
        let test = "run \"other_names\" {\nvariables {\nnames = [\"a\", \"z\", \"y\"]\n}\n}\n";
        files.push(("tests/names.tftest.hcl".to_owned(), test.to_owned()));
    }
    let with_code = |code| tree([&files[..], &[(format!("{folder}main.tf"), code)]].concat());
    (
        Case {
            run,
            files: with_code(written),
            ..Case::default()
        },
        with_code(valid),
    )
}

fn caller(outputs: &[String]) -> String {
    let mut code =
        "variable \"stage\" {}\nvariable \"secret\" {}\nvariable \"names\" {}\n".to_owned();
    code += "module \"outer\" {\nsource = \"./outer\"\nstage = var.stage\nsecret = var.secret\nnames = var.names\n}\n";
    for name in outputs {
        code +=
            &format!("output \"{name}\" {{\nvalue = module.outer.{name}\nsensitive = true\n}}\n");
    }
    code
}
