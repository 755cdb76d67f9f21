//! What a file is to Terraform, by its name, and what its JSON form means.

use super::path;
use crate::syntax::{Dialect, JsonSchema, Node};

/// What is added to the name of a var file when it is encrypted.
const ENCRYPTED_SUFFIXES: [&str; 7] = [
    ".age",
    ".asc",
    ".enc",
    ".encrypted",
    ".gpg",
    ".secret",
    ".sops",
];

/// Mock and query files count as tests: they name the module's blocks, and no plan reads them.
const TEST_SUFFIXES: [&str; 8] = [
    ".tfmock.hcl",
    ".tfmock.json",
    ".tfquery.hcl",
    ".tfquery.json",
    ".tftest.hcl",
    ".tftest.json",
    ".tofutest.hcl",
    ".tofutest.json",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `.tf` and `.tofu`, with their JSON forms.
    Configuration,
    Test,
    VarFile,
    Terragrunt,
    State,
    Script,
    /// Anything else. It is parsed only if `templatefile` names it.
    Other,
}

impl Role {
    pub fn of(path: &str) -> Self {
        let name = path::file_name(path);
        let is_loaded = !name.starts_with('.');
        let ends = |suffix: &str| name.strip_suffix(".json").unwrap_or(name).ends_with(suffix);
        match name {
            "terraform.tfstate" => Self::State,
            "terragrunt.hcl" | "terragrunt.hcl.json" => Self::Terragrunt,
            _ if ends(".tfvars") || decrypted_path(name).is_some() => Self::VarFile,
            _ if is_loaded && (ends(".tf") || ends(".tofu")) => Self::Configuration,
            _ if is_loaded && TEST_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) => {
                Self::Test
            }
            _ if name.ends_with(".sh")
                && path::file_name(path::folder(path)) == "tfrefit-moves" =>
            {
                Self::Script
            }
            _ => Self::Other,
        }
    }

    pub fn dialect(self, path: &str) -> Dialect {
        match (self, path.ends_with(".json")) {
            (Self::Configuration | Self::Test, true) => Dialect::JsonBlocks(&SCHEMA),
            (Self::VarFile, true) => Dialect::JsonValues,
            (Self::Terragrunt, true) => Dialect::JsonBlocks(&TERRAGRUNT_SCHEMA),
            (Self::Configuration | Self::Test, false) => Dialect::Hcl,
            (Self::VarFile | Self::Terragrunt, _) => Dialect::HclValues,
            (Self::State | Self::Script, _) => Dialect::Text,
            (Self::Other, _) => Dialect::Template,
        }
    }
}

/// The var file that an encrypted one, such as `prod.tfvars.gpg`, stands for.
pub(super) fn decrypted_path(path: &str) -> Option<&str> {
    let stem = path.trim_end_matches(".json").trim_end_matches(".yaml");
    let plain = ENCRYPTED_SUFFIXES
        .iter()
        .find_map(|suffix| stem.strip_suffix(suffix))?;
    plain
        .trim_end_matches(".json")
        .ends_with(".tfvars")
        .then_some(plain)
}

/// Whether a file is named as those for `init -backend-config` are.
pub fn is_for_backend(path: &str) -> bool {
    let has_ending = [".hcl", ".conf", ".config", ".tfvars"]
        .iter()
        .any(|ending| path.ends_with(ending));
    path.ends_with(".tfbackend") || path.contains("backend") && has_ending
}

/// Whether a file's name says that it belongs to a module, in a way that is not known here.
pub(super) fn is_of_unknown_kind(path: &str) -> bool {
    let name = path::file_name(path);
    let Some(stem) = name.strip_suffix(".hcl").or(name.strip_suffix(".json")) else {
        return name.ends_with(".tm");
    };
    let kind = stem.rsplit_once('.').map_or("", |(_, kind)| kind);
    let is_output = matches!(kind, "tfplan" | "tfstate" | "tfsec" | "tflint" | "tfdocs");
    !name.starts_with('.')
        && !is_output
        && (kind.starts_with("tf") || kind.starts_with("tofu") || kind == "tm")
}

pub fn is_override(path: &str) -> bool {
    let stem = path::file_name(path)
        .trim_end_matches(".json")
        .trim_end_matches(".tf")
        .trim_end_matches(".tofu");
    stem == "override" || stem.ends_with("_override")
}

pub fn is_auto_loaded(path: &str) -> bool {
    let name = path::file_name(decrypted_path(path).unwrap_or(path)).trim_end_matches(".json");
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

pub(super) fn is_tofu(path: &str) -> bool {
    path.trim_end_matches(".json").ends_with(".tofu")
}

/// The file that OpenTofu reads in place of this one, if it exists.
pub(super) fn tofu_twin(path: &str) -> Option<String> {
    let plain = path.strip_suffix(".tf").map(|stem| format!("{stem}.tofu"));
    plain.or_else(|| {
        path.strip_suffix(".tf.json")
            .map(|stem| format!("{stem}.tofu.json"))
    })
}

/// A nested block's name, which for a `dynamic` block is its label.
pub fn block_name(block: Node<'_>) -> &str {
    if block.name() == "dynamic" {
        block.label(0).unwrap_or_default()
    } else {
        block.name()
    }
}

static SCHEMA: JsonSchema = JsonSchema {
    labels: json_labels,
    strings: json_strings,
    holds_values: false,
};
static TERRAGRUNT_SCHEMA: JsonSchema = JsonSchema {
    labels: terragrunt_labels,
    strings: |_, _| Some(Dialect::Template),
    holds_values: true,
};

fn terragrunt_labels(block: &str, name: &str) -> Option<usize> {
    match (block, name) {
        ("", "include" | "dependency" | "generate" | "feature")
        | ("terraform", "extra_arguments" | "before_hook" | "after_hook" | "error_hook") => Some(1),
        ("", "terraform" | "locals" | "remote_state" | "dependencies") => Some(0),
        _ => None,
    }
}

fn json_labels(block: &str, name: &str) -> Option<usize> {
    match (block, name) {
        ("", "resource" | "data" | "ephemeral" | "action" | "list") | ("check", "data") => Some(2),
        ("", "module" | "variable" | "output" | "provider" | "check" | "run" | "mock_provider")
        | ("resource" | "removed", "provisioner")
        | ("resource" | "data" | "provider" | "provisioner" | "content", "dynamic")
        | ("mock_provider", "mock_resource" | "mock_data")
        | ("terraform", "backend") => Some(1),
        ("", "locals" | "terraform" | "moved" | "import" | "removed")
        | ("" | "run", "variables" | "override_resource" | "override_data" | "override_module")
        | ("resource" | "data" | "ephemeral" | "removed", "lifecycle")
        | ("resource" | "provisioner", "connection")
        | ("lifecycle", "action_trigger")
        | ("action" | "list", "config")
        | ("", "language")
        | ("language", "compatible_with")
        | ("lifecycle" | "output", "precondition" | "postcondition")
        | ("terraform", "required_providers" | "cloud")
        | ("check" | "run", "assert")
        | ("run", "module" | "plan_options")
        | ("mock_provider", "override_resource" | "override_data")
        | ("variable", "validation")
        | ("dynamic", "content") => Some(0),
        _ => None,
    }
}

fn json_strings(block: &str, name: &str) -> Option<Dialect> {
    match (block, name) {
        ("terraform", "encryption") => Some(Dialect::Template),
        ("variable", "default" | "description") | ("output", "description") | ("terraform", _) => {
            None
        }
        ("resource" | "data" | "ephemeral" | "module" | "output", "depends_on")
        | ("resource" | "data" | "ephemeral" | "import" | "action" | "list", "provider")
        | ("action_trigger", "actions" | "events" | "on_failure")
        | ("module" | "run", "providers")
        | ("moved" | "import" | "removed", "from" | "to")
        | ("lifecycle", "replace_triggered_by" | "ignore_changes")
        | ("provisioner", "when" | "on_failure")
        | ("override_resource" | "override_data" | "override_module", "target")
        | ("run", "expect_failures")
        | ("plan_options", "target" | "replace")
        | ("dynamic", "iterator")
        | ("variable" | "output", "type") => Some(Dialect::Expression),
        _ => Some(Dialect::Template),
    }
}
