//! What a unit passes to the engine beside its `inputs`: var files, `-var` flags and `TF_VAR_*`.

use std::collections::BTreeMap;

use super::Unit;
use super::generate::Generated;
use super::reader::{CHECKOUT, Reader};
use crate::model::passed::{Passed, PassedValues, Supply};
use crate::model::role::decrypted_path;
use crate::model::spelling::UNKNOWN;
use crate::model::terragrunt::Arc;
use crate::model::{Role, VariableFlag, is_auto_loaded, path};
use crate::syntax::{Location, Node, SourceFile, Span};

/// Terragrunt cannot pass a null in the environment, so it writes this file.
const NULL_FILE: &str = ".terragrunt-null-vars.auto.tfvars.json";

impl<'a> Unit<'a> {
    /// In the order that the engine takes them, after the environment. A later one wins.
    pub(in crate::model) fn supplies(&self) -> &Supplies<'a> {
        self.supplies.get_or_init(|| {
            let mut supplies = Supplies::default();
            for (reader, block) in self.extra_arguments() {
                self.add_extra_arguments(&reader, block, &mut supplies);
            }
            supplies.files.extend(self.auto_loaded());
            supplies
                .flags
                .extend(self.hidden_supply().map(Supply::unknown));
            supplies
        })
    }

    /// The var files of the workspace that it is run with.
    pub fn var_files(&self) -> impl Iterator<Item = &'a Arc<SourceFile>> {
        self.supplies().all().filter_map(|supply| match supply {
            Supply::File(file) => Some(*file),
            Supply::Passed(_) | Supply::NullInputs => None,
        })
    }

    /// The var files below it that only a `-var-file` flag would load.
    pub(in crate::model) fn unused_var_files(&self) -> Vec<&'a Arc<SourceFile>> {
        let mut files = Vec::new();
        for (file, role) in self.workspace.below(self.folder) {
            if role == Role::VarFile
                && !is_auto_loaded(file)
                && self.var_files().all(|own| own.path() != file)
            {
                files.extend(self.workspace.file(file));
            }
        }
        files
    }

    /// Where it may set a variable in a way that cannot be edited.
    pub fn hidden_setting(&self, variable: &str) -> Option<Location> {
        self.supplies().all().find_map(|supply| match supply {
            Supply::Passed(passed) if passed.may_set(variable) => passed.at.clone(),
            _ => None,
        })
    }

    /// The code that may name blocks of its module in `extra_arguments`.
    pub(in crate::model) fn arguments_with_addresses(&self) -> Vec<Location> {
        let has_flag = |text: &str| {
            ["-target", "-replace", "-exclude"]
                .iter()
                .any(|flag| text.contains(flag))
        };
        let mut found = Vec::new();
        for (reader, block) in self.extra_arguments() {
            let words = block
                .get("arguments")
                .map(|code| reader.words(code))
                .unwrap_or_default();
            if has_flag(block.text()) || words.iter().any(|word| has_flag(word)) {
                found.push(block.location());
                found.extend(reader.root().blocks("locals").map(Node::location));
            }
        }
        found
    }

    /// The unit's files are copied over the module's, and what it generates comes last.
    fn auto_loaded(&self) -> Vec<Supply<'a>> {
        let mut by_name = BTreeMap::from([(NULL_FILE.to_owned(), Supply::NullInputs)]);
        for folder in self.root.as_deref().into_iter().chain([self.folder]) {
            for (file, _) in self.workspace.below(folder) {
                let is_decrypted =
                    decrypted_path(file).is_some_and(|plain| self.workspace.contains(plain));
                if path::folder(file) == folder
                    && is_auto_loaded(file)
                    && !is_decrypted
                    && let Some(own) = self.workspace.file(file)
                {
                    let supply = match self.is_in_copy(file) {
                        Some(true) => Supply::File(own),
                        Some(false) => continue,
                        None => Supply::unknown(own.locate(Span::at(0))),
                    };
                    by_name.insert(path::file_name(file).to_owned(), supply);
                }
            }
        }
        for generated in &self.generated {
            if let Some(name) = &generated.path
                && generated.may_be(Role::VarFile)
                && is_auto_loaded(name)
                && !(generated.skips_existing && by_name.contains_key(name))
            {
                by_name.insert(name.clone(), generated_values(generated));
            }
        }
        let mut files = Vec::from_iter(by_name);
        files.sort_by_key(|(name, _)| name.contains(".auto.tfvars"));
        files.into_iter().map(|(_, supply)| supply).collect()
    }

    /// Something that may set any variable: a file that cannot be followed, or a hook that handles var files.
    fn hidden_supply(&self) -> Option<Location> {
        let generated = self
            .generated
            .iter()
            .find(|generated| generated.path.is_none());
        let broken = self
            .layers
            .iter()
            .filter(|layer| layer.file.error().is_some())
            .find_map(|layer| {
                let span = ["extra_arguments", "generate", "include"]
                    .iter()
                    .find_map(|word| layer.file.mention(word))?;
                Some(layer.file.locate(span))
            });
        self.lost_include
            .clone()
            .or(generated.map(|own| own.at.clone()))
            .or(self.hook_that_handles(".tfvars"))
            .or(broken)
    }

    /// A block takes the place of an included one with its label.
    pub(super) fn extra_arguments(&self) -> Vec<(Reader<'a>, Node<'a>)> {
        let mut found: Vec<(Reader<'a>, Node<'a>)> = Vec::new();
        for layer in &self.layers {
            for block in layer
                .file
                .root()
                .blocks("terraform")
                .flat_map(|settings| settings.blocks("extra_arguments"))
            {
                let own = (self.reader(layer.file), block);
                match found.iter_mut().find(|(_, earlier)| {
                    earlier.label(0) == block.label(0) && !Arc::ptr_eq(earlier.file(), layer.file)
                }) {
                    Some(earlier) => *earlier = own,
                    None => found.push(own),
                }
            }
        }
        found
    }

    fn add_extra_arguments(
        &self,
        reader: &Reader<'a>,
        block: Node<'a>,
        supplies: &mut Supplies<'a>,
    ) {
        let words = |name| {
            block
                .get(name)
                .map(|code| reader.words(code))
                .unwrap_or_default()
        };
        let at = block.heading();
        let mut flags = Vec::new();
        match VariableFlag::all_in(&words("arguments")) {
            Some(found) => flags.extend(found.iter().map(|flag| {
                match flag {
                    VariableFlag::Value { name, text } => one_value(name, text, &at),
                    VariableFlag::File(file) => self
                        .var_file(reader, file, &at)
                        .unwrap_or(Supply::unknown(at.clone())),
                }
            })),
            None => flags.push(Supply::unknown(at.clone())),
        }
        for file in words("required_var_files") {
            flags.push(
                self.var_file(reader, &file, &at)
                    .unwrap_or(Supply::unknown(at.clone())),
            );
        }
        for file in words("optional_var_files") {
            // Terragrunt looks for it beside the unit, and the engine in the copy.
            let is_beside_unit = reader
                .scope
                .locate(self.folder, &file)
                .is_some_and(|own| self.workspace.contains(&own));
            let supply = self.var_file(reader, &file, &at);
            flags.extend(supply.map(|supply| {
                if is_beside_unit {
                    supply
                } else {
                    Supply::unknown(at.clone())
                }
            }));
        }
        let environment = block
            .get("env_vars")
            .map(|code| environment(reader, code))
            .unwrap_or_default();

        let commands = words("commands");
        let is_used = |command: &String| {
            matches!(command.as_str(), "plan" | "apply") || command.contains(UNKNOWN)
        };
        if !commands.iter().any(is_used) {
            return;
        }
        // A plan that is saved carries its values to apply. The other way round, the two may differ.
        if commands.iter().any(|command| command == "plan") {
            supplies.environment.extend(environment);
            supplies.flags.extend(flags);
        } else if !flags.is_empty() || !environment.is_empty() {
            supplies.flags.push(Supply::unknown(at));
        }
    }

    /// `None` if there is no such file. The engine runs in a copy of the module that also has the unit's files.
    fn var_file(&self, reader: &Reader<'a>, written: &str, at: &Location) -> Option<Supply<'a>> {
        let is_absolute = written.starts_with(CHECKOUT);
        let leaves_the_copy = !is_absolute && written.contains("..");
        let Some(beside_unit) = reader
            .scope
            .locate(self.folder, written)
            .filter(|_| !leaves_the_copy)
        else {
            return Some(Supply::unknown(at.clone()));
        };
        let name = written.trim_start_matches("./");
        if let Some(generated) = self
            .generated
            .iter()
            .find(|own| own.path.as_deref() == Some(name))
        {
            return Some(generated_values(generated));
        }
        let beside_module = self
            .root
            .as_ref()
            .and_then(|root| path::join(root, written));
        let file = [Some(beside_unit.clone()), beside_module]
            .into_iter()
            .flatten()
            .find_map(|path| self.workspace.hcl_file(&path));
        let is_encrypted = |(own, _): (&str, _)| decrypted_path(own) == Some(&beside_unit);
        if file.is_none()
            && (self.workspace.is_unlisted(&beside_unit)
                || self
                    .workspace
                    .below(path::folder(&beside_unit))
                    .any(is_encrypted))
        {
            return Some(Supply::unknown(at.clone()));
        }
        file.map(Supply::File)
    }
}

#[derive(Debug, Default)]
pub(in crate::model) struct Supplies<'a> {
    pub environment: Vec<Supply<'a>>,
    /// Those that are loaded by their names.
    pub files: Vec<Supply<'a>>,
    pub flags: Vec<Supply<'a>>,
}

impl<'a> Supplies<'a> {
    pub fn all(&self) -> impl Iterator<Item = &Supply<'a>> {
        self.environment
            .iter()
            .chain(&self.files)
            .chain(&self.flags)
    }
}

fn environment<'a>(reader: &Reader<'a>, code: Node<'a>) -> Vec<Supply<'a>> {
    let at = code.location();
    let value = reader.value(code);
    let Some(entries) = value.entries() else {
        return vec![Supply::unknown(at)];
    };
    let mut supplies = Vec::new();
    for (name, value) in entries {
        if let Some(variable) = name.strip_prefix("TF_VAR_") {
            supplies.push(one_value(
                variable,
                &value.to_text().unwrap_or(UNKNOWN.to_string()),
                &at,
            ));
        } else if name.starts_with("TF_CLI_ARGS")
            && value.as_str().is_none_or(|words| words.contains("-var"))
        {
            supplies.push(Supply::unknown(at.clone()));
        }
    }
    supplies
}

fn one_value<'a>(name: &str, text: &str, at: &Location) -> Supply<'a> {
    let is_known = !text.contains(UNKNOWN) && !text.contains(CHECKOUT);
    Supply::Passed(Passed::at(
        at.clone(),
        PassedValues::One {
            name: name.to_owned(),
            text: is_known.then(|| text.to_owned()),
        },
    ))
}

fn generated_values<'a>(generated: &Generated) -> Supply<'a> {
    let values = match generated.code().as_deref() {
        Some([file]) if !generated.may_be_disabled => PassedValues::File(Arc::clone(file)),
        _ => PassedValues::Unknown,
    };
    Supply::Passed(Passed::at(generated.at.clone(), values))
}
