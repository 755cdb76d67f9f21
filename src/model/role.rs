//! What a file is to Terraform, by its name, and what its JSON form means.

use super::path;
use crate::syntax::{Dialect, JsonSchema, Node};

const TEST_SUFFIXES: [&str; 4] = [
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
            "terragrunt.hcl" => Self::Terragrunt,
            _ if ends(".tfvars") => Self::VarFile,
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
            (Self::Configuration | Self::Test, false) => Dialect::Hcl,
            (Self::VarFile | Self::Terragrunt, _) => Dialect::HclValues,
            (Self::State | Self::Script, _) => Dialect::Text,
            (Self::Other, _) => Dialect::Template,
        }
    }
}

pub fn is_override(path: &str) -> bool {
    let stem = path::file_name(path)
        .trim_end_matches(".json")
        .trim_end_matches(".tf")
        .trim_end_matches(".tofu");
    stem == "override" || stem.ends_with("_override")
}

pub fn is_auto_loaded(path: &str) -> bool {
    let name = path::file_name(path).trim_end_matches(".json");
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
};

fn json_labels(block: &str, name: &str) -> Option<usize> {
    match (block, name) {
        ("", "resource" | "data" | "ephemeral" | "action") | ("check", "data") => Some(2),
        ("", "module" | "variable" | "output" | "provider" | "check" | "run" | "mock_provider")
        | ("resource" | "removed", "provisioner")
        | ("resource" | "data" | "provider" | "provisioner" | "content", "dynamic")
        | ("terraform", "backend") => Some(1),
        ("", "locals" | "terraform" | "moved" | "import" | "removed")
        | ("" | "run", "variables" | "override_resource" | "override_data" | "override_module")
        | ("resource" | "data" | "ephemeral" | "removed", "lifecycle")
        | ("resource" | "provisioner", "connection")
        | ("lifecycle" | "output", "precondition" | "postcondition")
        | ("terraform", "required_providers" | "cloud")
        | ("check" | "run", "assert")
        | ("run", "module")
        | ("variable", "validation")
        | ("dynamic", "content") => Some(0),
        _ => None,
    }
}

fn json_strings(block: &str, name: &str) -> Option<Dialect> {
    match (block, name) {
        ("variable", "default" | "description")
        | ("output", "description")
        | ("terraform" | "backend", _) => None,
        ("resource" | "data" | "ephemeral" | "module" | "output", "depends_on")
        | ("resource" | "data" | "ephemeral" | "import", "provider")
        | ("module" | "run", "providers")
        | ("moved" | "import" | "removed", "from" | "to")
        | ("lifecycle", "replace_triggered_by" | "ignore_changes")
        | ("provisioner", "when" | "on_failure")
        | ("override_resource" | "override_data" | "override_module", "target")
        | ("run", "expect_failures")
        | ("dynamic", "iterator")
        | ("variable", "type") => Some(Dialect::Expression),
        _ => Some(Dialect::Template),
    }
}
