//! The values and the code that Terragrunt gives a module.

use super::{FIX, keys, refused, sandbox};
use crate::samples::BY_VARIABLE;
use crate::support::{Run, Sandbox};

const SOURCE: &str = "terraform { source = '../../app' }";
const INCLUDE: &str = "include 'root' { path = find_in_parent_folders('root.hcl') }";

type Files = Vec<(&'static str, String)>;

fn with(files: &Files) -> Sandbox {
    let mut all = vec![("app/main.tf", BY_VARIABLE)];
    all.extend(files.iter().map(|(path, text)| (*path, text.as_str())));
    let sandbox = sandbox(&all);
    sandbox.git("init -q");
    sandbox
}

fn unit(text: &str) -> (&'static str, String) {
    ("live/prod/terragrunt.hcl", text.to_owned())
}

fn file(path: &'static str, text: &str) -> (&'static str, String) {
    (path, text.to_owned())
}

fn generate(path: &str, contents: &str) -> String {
    format!(
        "generate 'g' {{; path = '{path}'; if_exists = 'overwrite'; disable_signature = true; contents = {contents}; }}"
    )
}

fn extra(arguments: &str) -> String {
    format!(
        "terraform {{; source = '../../app'; extra_arguments 'e' {{; commands = get_terraform_commands_that_need_vars(); {arguments}; }}; }}; inputs = {{ users = ['input'] }}"
    )
}

/// Layouts whose values can be worked out, each with its keys.
fn known() -> Vec<(Files, &'static str)> {
    let root = file("live/root.hcl", "inputs = { users = ['root'] }");
    let merged = |strategy| {
        format!(
            "include {{; path = '../root.hcl'; merge_strategy = '{strategy}'; }}; {SOURCE}; inputs = {{ users = ['own'] }}"
        )
    };
    let exposed = "include 'a' {; path = '../root.hcl'; expose = true; }; terraform { source = include.a.locals.app }; inputs = { users = include.a.locals.users }";
    let provider = generate(
        "extra.tf",
        "'locals { account = \\'${get_env('HOME')}\\' }'",
    );
    vec![
        (
            vec![root.clone(), unit(&format!("{INCLUDE}; {SOURCE}"))],
            "root",
        ),
        (vec![root.clone(), unit(&merged("shallow"))], "own"),
        (vec![root.clone(), unit(&merged("deep"))], "root own"),
        (vec![root, unit(&merged("no_merge"))], "own"),
        (
            vec![
                file(
                    "live/root.hcl",
                    "locals {; app = '${get_repo_root()}//app'; users = [path_relative_to_include()]; }",
                ),
                unit(exposed),
            ],
            "prod",
        ),
        (
            vec![unit(&format!(
                "{SOURCE}; inputs = {{ users = [basename(get_terragrunt_dir())] }}"
            ))],
            "prod",
        ),
        (
            vec![unit(&format!(
                "{SOURCE}; inputs = merge(jsondecode(get_env('NONE', '{{}}')), {{ users = ['last'] }})"
            ))],
            "last",
        ),
        (
            vec![
                file(
                    "live/env.hcl",
                    "locals { users = yamldecode(file('users.yaml')) }",
                ),
                file("live/users.yaml", "- read"),
                unit(&format!(
                    "{SOURCE}; inputs = read_terragrunt_config(find_in_parent_folders('env.hcl')).locals"
                )),
            ],
            "read",
        ),
        (
            vec![file(
                "live/prod/terragrunt.hcl.json",
                "{'terraform': {'source': '../../app'}, 'inputs': {'users': ['json']}}",
            )],
            "json",
        ),
        (
            vec![unit(&format!(
                "{SOURCE}; {}",
                generate("a.auto.tfvars.json", "jsonencode({ users = ['made'] })")
            ))],
            "made",
        ),
        (
            vec![unit(&format!(
                "{SOURCE}; {provider}; inputs = {{ users = ['plain'] }}"
            ))],
            "plain",
        ),
        (
            vec![unit(&extra("arguments = ['-var', 'users=[\\'flag\\']']"))],
            "flag",
        ),
        (
            vec![unit(&extra(
                "env_vars = { TF_VAR_users = jsonencode(['env']) }",
            ))],
            "env",
        ),
        (
            vec![unit(&extra(
                "optional_var_files = ['${get_terragrunt_dir()}/none.tfvars']",
            ))],
            "input",
        ),
        (
            vec![
                unit(&extra(
                    "required_var_files = [find_in_parent_folders('all.tfvars')]",
                )),
                file("live/all.tfvars", "users = ['file']"),
            ],
            "file",
        ),
    ]
}

#[test]
fn the_keys_are_those_of_the_value_that_wins() {
    for (files, expected) in known() {
        let sandbox = with(&files);
        sandbox.run(FIX).exits(0).says("Fixed 1 finding");
        assert_eq!(keys(&sandbox, "app/moved.tf"), expected, "{files:?}");
    }
}

#[test]
#[ignore = "needs terragrunt and terraform"]
fn terragrunt_passes_the_same_values() {
    for (files, expected) in known() {
        let sandbox = with(&files);
        sandbox.write(
            "app/outputs.tf",
            "output \"users\" {\n  value = \"<${join(\" \", var.users)}>\"\n}\n",
        );
        let mut terragrunt = sandbox.program("terragrunt");
        terragrunt
            .args(["plan", "-no-color"])
            .current_dir(sandbox.path("live/prod"));
        terragrunt
            .env("TG_TF_PATH", "terraform")
            .env("TG_NON_INTERACTIVE", "true");
        Run::of(&mut terragrunt)
            .exits(0)
            .says(&format!("<{expected}>"));
    }
}

#[test]
fn a_value_that_cannot_be_told_is_not_guessed() {
    let inputs = "inputs = { users = ['input'] }";
    let cases = [
        format!("{SOURCE}; inputs = {{ users = [get_repo_root()] }}"),
        format!("{SOURCE}; inputs = {{ users = [split('/', get_terragrunt_dir())[1]] }}"),
        format!("{SOURCE}; inputs = merge({{ users = ['first'] }}, dependency.a.outputs)"),
        format!(
            "{SOURCE}; {inputs}; {}",
            generate("a.auto.tfvars", "run_cmd('values')")
        ),
        format!("{SOURCE}; {inputs}; include {{ path = get_env('COMMON') }}"),
        extra("arguments = ['-var=users=${get_env('USERS')}']"),
        extra("optional_var_files = ['${get_env('STAGE')}.tfvars']"),
        extra("required_var_files = ['missing.tfvars']"),
"terraform {; source = '../../app'; after_hook 'h' {; commands = ['init']; execute = ['cp', 'x', 'a.auto.tfvars']; }; }".to_owned(),
format!("{SOURCE}; locals {{; a = read_terragrunt_config('.'); b = read_terragrunt_config('.'); }}; inputs = local.a.inputs"),
    ];
    for text in cases {
        refused(&with(&vec![unit(&text)]), FIX).says("no-values");
    }
}

#[test]
fn a_null_input_hides_an_included_one_and_the_var_file() {
    let sandbox = with(&vec![
        file("live/root.hcl", "inputs = { users = ['root'] }"),
        file("live/prod/terraform.tfvars", "users = ['file']"),
        unit(&format!("{INCLUDE}; {SOURCE}; inputs = {{ users = null }}")),
    ]);
    sandbox.write(
        "app/main.tf",
        BY_VARIABLE.replace(
            "list(string)",
            "list(string)\n  default = [\"default\"]\n  nullable = false",
        ),
    );
    sandbox.run(FIX).exits(0);
    assert_eq!(keys(&sandbox, "app/moved.tf"), "default");
}

#[test]
fn code_beside_the_module_stops_a_fix_of_what_it_uses() {
    let plain = format!("{SOURCE}; inputs = {{ users = ['a'] }}");
    let reader = "output 'first' { value = terraform_data.user[0].input }";
    let cases = [
        vec![unit(&plain), file("live/prod/extra.tf", reader)],
        vec![unit(&format!(
            "{plain}; {}",
            generate("extra.tf", &format!("<<EOF; {reader}; EOF"))
        ))],
        vec![unit(&format!(
            "{plain}; {}",
            generate("extra.tf", "run_cmd('code')")
        ))],
    ];
    for files in cases {
        refused(&with(&files), FIX)
            .says("unreadable-file")
            .says("live/prod/");
    }
}

#[test]
fn the_reads_of_a_dependency_follow_a_rename_or_stop_it() {
    let rename = "rename output.id net_id --chdir app";
    let with_reader = |inputs: &str| {
        let reader = format!("dependency 'net' {{ config_path = '../prod' }}; inputs = {inputs}");
        with(&vec![
            unit(SOURCE),
            file("app/outputs.tf", "output 'id' { value = 1 }"),
            file("live/web/terragrunt.hcl", &reader),
        ])
    };
    for read in [
        "dependency.net.outputs.id",
        "dependency.net.outputs['id']",
        "lookup(dependency.net.outputs, 'id', 0)",
    ] {
        let sandbox = with_reader(&format!("{{ a = {read} }}"));
        sandbox.run(rename).exits(0);
        assert!(
            sandbox.read("live/web/terragrunt.hcl").contains("net_id"),
            "{read}"
        );
    }
    refused(&with_reader("dependency.net.outputs"), rename).says("value-escapes");
    refused(
        &with_reader("{ a = local.common.dependency.net.outputs.id }"),
        rename,
    )
    .says("cannot follow");
}

#[test]
fn a_units_own_file_of_moves_does_not_replace_the_modules() {
    let sandbox = with(&vec![
        unit(&format!("{SOURCE}; inputs = {{ users = ['a'] }}")),
        file("live/prod/moved.tf", ""),
    ]);
    sandbox.run(FIX).exits(0);
    assert_eq!(keys(&sandbox, "app/module_moved.tf"), "a");
}

#[test]
fn generated_code_with_conditions_is_still_read() {
    let contents = "<<EOF; locals {; %{ if get_env('CI') == '' }; profile = 1; %{ endif }; }; EOF";
    let sandbox = with(&vec![unit(&format!(
        "{SOURCE}; inputs = {{ users = ['a'] }}; {}",
        generate("extra.tf", contents)
    ))]);
    sandbox.run(FIX).says("Fixed 1 finding");
}

#[test]
fn a_unit_that_also_runs_elsewhere_is_a_possible_caller() {
    let plain = unit(&format!("{SOURCE}; inputs = {{ users = ['a'] }}"));
    for other in [
        file(
            "stack/terragrunt.stack.hcl",
            "unit 'a' { source = '../live/prod' }",
        ),
        file("live/prod/other.hcl", "inputs = {}"),
    ] {
        refused(&with(&vec![plain.clone(), other.clone()]), FIX).says(other.0);
    }
}

#[test]
fn an_input_is_not_renamed_while_something_else_needs_its_name() {
    let root = file("live/root.hcl", "inputs = { users = ['a'] }");
    let own = unit(&format!("{INCLUDE}; {SOURCE}"));
    let cases = [
        vec![
            own.clone(),
            file(
                "live/db/terragrunt.hcl",
                &format!("{INCLUDE}; terraform {{ source = 'tfr:///acme/db/aws' }}"),
            ),
        ],
        vec![
            own,
            file(
                "live/db/terragrunt.hcl",
                "inputs = { a = read_terragrunt_config('../root.hcl').inputs.users }",
            ),
        ],
        vec![unit(&format!(
            "{INCLUDE}; {SOURCE}; inputs = zipmap(['people'], [1])"
        ))],
    ];
    for mut files in cases {
        files.push(root.clone());
        refused(&with(&files), "rename var.users people --chdir app");
    }
}

/// A module that takes its list from the files in `users`, or from the lines of `users.txt`.
fn reading_files(list: &str, files: &[(&str, &str)]) -> Sandbox {
    let module = format!(
        "variable 'env' {{}}; locals {{ users = {list} }}; resource 'terraform_data' 'user' {{; count = length(local.users); input = local.users[count.index]; }}"
    );
    let base = [
        ("app/main.tf", module.as_str()),
        ("app/users/b", ""),
        ("app/users.txt", "b"),
        ("live/prod/terragrunt.hcl", SOURCE),
    ];
    sandbox(&[&base, files].concat())
}

#[test]
fn data_files_are_read_from_the_copy_that_terragrunt_makes() {
    let (listed, read) = ("sort(fileset('users', '*'))", "[chomp(file('users.txt'))]");
    for (list, path, expected) in [
        (listed, "live/prod/users/a", "a b"),
        (listed, "app/users/.keep", "b"),
        (read, "live/prod/users.txt", "a"),
    ] {
        let sandbox = reading_files(list, &[(path, "a")]);
        sandbox.run(FIX).exits(0);
        assert_eq!(keys(&sandbox, "app/moved.tf"), expected, "{path}");
    }
    for (list, own) in [
        (read, format!("{SOURCE}; {}", generate("users.txt", "'a'"))),
        (
            listed,
            "terraform {; source = '../../app'; exclude_from_copy = ['users/b']; }".to_owned(),
        ),
    ] {
        refused(
            &reading_files(list, &[("live/prod/terragrunt.hcl", &own)]),
            FIX,
        )
        .says("what Terragrunt makes of");
    }
}

#[test]
fn a_hidden_var_file_is_not_copied() {
    let sandbox = with(&vec![
        unit(&format!("{SOURCE}; inputs = {{ users = ['a'] }}")),
        file("live/prod/.own.auto.tfvars", "users = ['b']"),
    ]);
    sandbox.run(FIX).exits(0);
    assert_eq!(keys(&sandbox, "app/moved.tf"), "a");
}

#[test]
fn a_setting_with_a_second_reader_is_not_renamed() {
    let own = unit(&format!("{SOURCE}; inputs = {{ users = ['a'] }}"));
    let other = |text: &str| file("live/db/terragrunt.hcl", text);
    let cases = [
        vec![
            own,
            other("inputs = read_terragrunt_config('../prod/terragrunt.hcl').inputs"),
        ],
        vec![
            file(
                "live/root.hcl",
                "locals {; common = { users = ['a'] }; }; inputs = local.common",
            ),
            unit(&format!(
                "include 'root' {{; path = '../root.hcl'; expose = true; }}; {SOURCE}; inputs = {{ first = include.root.locals.common.users[0] }}"
            )),
        ],
        vec![
            unit(SOURCE),
            file("live/prod/terraform.tfvars", "users = ['a']"),
            other("inputs = jsondecode(read_tfvars_file('../prod/terraform.tfvars'))"),
        ],
        vec![
            file("live/root.hcl", "inputs = { users = ['a'] }"),
            file("live/prod/own.yaml", "users: [b]"),
            unit(&format!(
                "{INCLUDE}; {SOURCE}; inputs = yamldecode(file('own.yaml'))"
            )),
        ],
    ];
    for files in cases {
        refused(&with(&files), "rename var.users people --chdir app");
    }
}

#[test]
fn what_a_unit_lays_over_its_module_or_names_in_it_stops_a_fix() {
    let plain = unit(&format!("{SOURCE}; inputs = {{ users = ['a'] }}"));
    let cases = [
        vec![plain.clone(), file("live/prod/main.tf", "")],
        vec![
            plain.clone(),
            file(
                "live/prod/types_override.tf",
                "variable 'users' { type = set(string) }",
            ),
        ],
        vec![unit(&extra(
            "arguments = ['-target=terraform_data.user[0]']",
        ))],
    ];
    for files in cases {
        refused(&with(&files), FIX);
    }
    let inner = vec![
        plain,
        file("app/call.tf", "module 'm' { source = './m' }"),
        file("app/m/main.tf", "resource 'terraform_data' 'a' {}"),
        file(
            "live/prod/m/more.tf",
            "output 'id' { value = terraform_data.a.id }",
        ),
    ];
    refused(&with(&inner), "rename terraform_data.a b --chdir app/m").says("live/prod/m/more.tf");
}

#[test]
fn blocks_move_only_where_a_unit_can_follow() {
    let moving = "move terraform_data.user --to module.m --chdir app --source ../common";
    refused(&with(&vec![unit(SOURCE)]), moving).says("would not copy common");
    with(&vec![unit("terraform { source = '../..//app' }")])
        .run(moving)
        .exits(0);

    let requirement =
        "<<EOF; terraform {; required_providers {; acme = { source = 'acme/acme' }; }; }; EOF";
    let files = vec![
        unit(&format!(
            "{SOURCE}; {}",
            generate("versions.tf", requirement)
        )),
        file("app/more.tf", "resource 'acme_thing' 'a' {}"),
    ];
    refused(&with(&files), "move acme_thing.a --to module.m --chdir app").says("terragrunt.hcl");
}

#[test]
fn a_var_file_that_may_not_be_loaded_is_unknown() {
    let other = "users = ['b']";
    let excluding = "terraform {; source = '../../app'; exclude_from_copy = ['*.tfvars']; }";
    let cases = [
        vec![unit(excluding), file("app/terraform.tfvars", other)],
        vec![
            unit(&extra("optional_var_files = ['own.tfvars']")),
            file("app/own.tfvars", other),
        ],
        vec![
            unit(&format!("{SOURCE}; inputs = {{ users = ['a'] }}")),
            file("live/prod/eu.tfvars", other),
        ],
    ];
    for files in cases {
        refused(&with(&files), FIX);
    }
}

#[test]
fn moves_go_to_a_file_that_is_copied() {
    let sandbox = with(&vec![unit(
        "terraform {; source = '../../app'; exclude_from_copy = ['moved.tf']; }; inputs = { users = ['a'] }",
    )]);
    sandbox.run(FIX).exits(0);
    assert_eq!(keys(&sandbox, "app/module_moved.tf"), "a");
}

#[test]
fn the_files_of_a_unit_are_only_a_part_of_its_module() {
    let own = BY_VARIABLE
        .replace("users", "people")
        .replace("\"user\"", "\"person\"")
        .replace("list(string)", "list(string)\ndefault = ['a']");
    let files = vec![
        unit(&format!("{SOURCE}; inputs = {{ people = ['b'] }}")),
        file("live/prod/own.tf", &own),
    ];
    refused(&with(&files), &format!("{FIX} --assume defaults live/prod"));
}

#[test]
fn an_input_that_generated_code_takes_is_not_renamed() {
    let generated = generate("own.tf", "'variable \\'users\\' {}'");
    let files = vec![
        file("live/root.hcl", "inputs = { users = ['a'] }"),
        unit(&format!("{INCLUDE}; {SOURCE}")),
        file("db/main.tf", ""),
        file(
            "live/db/terragrunt.hcl",
            &format!("{INCLUDE}; terraform {{ source = '../../db' }}; {generated}"),
        ),
    ];
    refused(&with(&files), "rename var.users people --chdir app").says("live/db/terragrunt.hcl");
}

#[test]
fn generated_declarations_have_marks_and_dependencies() {
    let generating = |code| {
        unit(&format!(
            "{SOURCE}; {}",
            generate("g.tf", &format!("<<E; {code}; E; "))
        ))
    };
    let secret = with(&vec![
        generating("variable 'key' { sensitive = true }"),
        file(
            "app/null.tf",
            "resource 'null_resource' 'n' { triggers = { key = var.key } }",
        ),
    ]);
    refused(&secret, "fix --only null-resource-to-terraform-data").says("sensitive");
    let bridged = with(&vec![
        generating("locals { bridge = local.first }"),
        file(
            "app/pair.tf",
            "locals { first = terraform_data.a.id }; resource 'terraform_data' 'a' { input = 1 }; resource 'terraform_data' 'b' { input = local.bridge }",
        ),
    ]);
    refused(
        &bridged,
        "merge terraform_data.a terraform_data.b --into terraform_data.c --chdir app",
    )
    .says("terragrunt.hcl");
}

#[test]
fn an_escape_inside_a_collection_is_not_guessed() {
    refused(
        &with(&vec![unit(&format!(
            "{SOURCE}; inputs = {{ users = ['a$$${{b}}'] }}"
        ))]),
        FIX,
    )
    .says("no-values");
}
