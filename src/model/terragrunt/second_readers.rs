//! The Terragrunt code that reads a variable's setting for a purpose of its own, and would miss it after an edit.

use std::sync::Arc;

use crate::model::{Module, Project, Role, path};
use crate::syntax::{Kind, Location, Node, SourceFile};

impl<'a> Project<'a> {
    /// Where some file reads an input of another by its name, as `include.root.inputs.NAME` does.
    pub(in crate::model) fn read_of_input(
        &self,
        module: &Module<'a>,
        name: &str,
    ) -> Option<Location> {
        self.units(module).next()?;
        let mut nodes = self
            .terragrunt_files_with(".inputs")
            .flat_map(|file| file.root().descendants());
        nodes
            .find(|node| is_step(*node, "inputs") && key_read_from(*node).as_deref() == Some(name))
            .map(Node::location)
    }

    /// Where the file of a setting is read as data.
    pub(in crate::model) fn second_reader(&self, setting: Node<'a>) -> Option<Location> {
        let file = setting.file();
        match self.sources.role(file.path()) {
            Role::VarFile if self.readers_of_code(file.path()).next().is_some() => {
                Some(setting.location())
            }
            Role::VarFile => self.reader_of_var_file(file),
            _ if file.holds_values() => self
                .reader_of_holder(setting)
                .or_else(|| self.reader_beside_unit(setting)),
            _ => None,
        }
    }

    /// The code that a unit with this input copies or generates, and that may declare the variable.
    fn reader_beside_unit(&self, input: Node<'a>) -> Option<Location> {
        let name = input.key()?;
        let mut units = self.all_units().iter().filter(|unit| unit.holds(input));
        units.find_map(|unit| self.module(unit.root.as_ref()?)?.unreadable_override(&name))
    }

    fn reader_of_var_file(&self, var_file: &SourceFile) -> Option<Location> {
        let name = path::file_name(var_file.path());
        for file in self.terragrunt_files_with(".tfvars") {
            for call in file
                .root()
                .descendants()
                .filter(|node| node.kind() == Kind::Call)
            {
                let may_name_it = call.text().contains(name)
                    || call.text().contains("}.tfvars")
                    || !call.text().contains('"');
                if matches!(call.name(), "read_tfvars_file" | "file") && may_name_it {
                    return Some(call.location());
                }
            }
        }
        None
    }

    /// A read of all the `inputs`, or of the local, that a setting stands in.
    fn reader_of_holder(&self, setting: Node<'a>) -> Option<Location> {
        let own = setting.file();
        let mut locals = own.root().blocks("locals").flat_map(Node::arguments);
        let local = locals.find(|local| local.encloses(setting));
        for file in self
            .terragrunt_files_with("")
            .filter(|file| !Arc::ptr_eq(file, own))
        {
            let units = || {
                self.all_units()
                    .iter()
                    .filter(|unit| unit.holds(file.root()))
            };
            let is_merged = units().any(|unit| unit.holds(setting));
            let is_included = units().any(|unit| unit.includes(own.path()));
            let is_read = file
                .root()
                .descendants()
                .any(|call| may_read_configuration(call, own.path()));
            if !is_included && !is_read {
                continue;
            }
            for node in file.root().descendants() {
                let key = key_read_from(node);
                let takes_inputs = is_step(node, "inputs") && key.is_none() && !is_merged;
                let takes_local = local.is_some_and(|local| {
                    is_step(node, "locals") && key.is_none_or(|key| key == local.name())
                });
                if takes_inputs || takes_local {
                    return Some(node.location());
                }
            }
        }
        None
    }
}

/// Whether code is a call of `read_terragrunt_config` that may name a file, or the unit that it belongs to.
fn may_read_configuration(call: Node<'_>, file: &str) -> bool {
    let Some(argument) = call
        .child(1)
        .filter(|_| call.kind() == Kind::Call && call.name() == "read_terragrunt_config")
    else {
        return false;
    };
    let text = argument.text();
    let names_other_file = text.contains(".hcl") && !text.contains("}.hcl");
    text.contains(path::file_name(file)) || !names_other_file
}

fn is_step(node: Node<'_>, name: &str) -> bool {
    node.kind() == Kind::Attribute && node.name() == name
}

/// The key in `map.key`, `map["key"]` or `lookup(map, "key")`.
fn key_read_from(map: Node<'_>) -> Option<String> {
    let user = map
        .next_step()
        .or(map.consumer().filter(|call| call.name() == "lookup"))?;
    Some(
        user.step_name()
            .or_else(|| user.child(2)?.string())?
            .into_owned(),
    )
}
